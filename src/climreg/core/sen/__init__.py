"""The Theil-Sen slope."""
