"""Least-squares regression: estimates, models of the errors, and what follows from a fit."""
