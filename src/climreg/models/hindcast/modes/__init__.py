"""Predicting from the modes of a field: principal components, and canonical correlation."""
