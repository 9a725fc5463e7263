"""Choosing predictors: best subsets, steps, and penalties."""
