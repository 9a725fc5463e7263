"""Verifying a forecast that was made elsewhere. See "Methods" in docs/verification.md."""
