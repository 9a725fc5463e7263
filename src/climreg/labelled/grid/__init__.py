"""Cells: their places, identities, bounds and areas."""
