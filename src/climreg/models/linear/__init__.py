"""Least squares. It is built on `regression`, and has its residuals checked by `diagnostics`."""
