"""Numerics on blocks of cells. A series is a block of one cell."""
