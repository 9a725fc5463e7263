"""Empirical orthogonal functions: the leading patterns of a field, and their scores."""
