"""Fits in which each cell chooses some of its columns: the time of a break, or a predictor's lag.

See "Breaks" and "Lags chosen together" in docs/methods.md.

`breaks` and `lags` make the choice, and `combinations` finds the best of several columns for both.
`candidates` puts the choices into a design, which is then fitted like any other. `pvalues` makes
that fit's tests allow for the search.
"""
