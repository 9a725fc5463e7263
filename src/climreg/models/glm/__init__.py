"""Poisson, binomial and gamma regression."""
