"""Checks of the assumptions of a fit by least squares. It is built on `regression`."""
