"""Correlation: Pearson, Spearman and partial, at one lag or many."""
