"""Estimators other than least squares, whose tests rest on their scores.

See "Counts, quantiles and extremes" in docs/methods.md. `engine` runs any of `glm`, `quantile` and
`gev` on every cell, and puts their scores through the serial test. `prediction` goes back to the
fitted cells. `counts` has the distribution of a new count, and `profile` the intervals of extremes.
"""
