"""Empirical orthogonal functions. See "Methods" in docs/eof.md."""
