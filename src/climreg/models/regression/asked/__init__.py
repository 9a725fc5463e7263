"""What the options of `trend` and `regress` ask of a fit, beyond its coefficients."""
