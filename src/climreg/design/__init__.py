"""From terms and data to a design matrix."""
