"""Compiled searches over subsets of the candidates. See "Selection" in docs/methods.md.

The candidates and y have unit length here, so a residual sum of squares (RSS) is a share of y's.

`problem` says what one cell's search is given, `cholesky` fits a subset, `criteria` scores it, and
`leaders` keeps the best so far. The searches themselves are `stepwise`, `enumeration` and
`branch_and_bound`, which leaves PRESS and cross-validation to `growing`, with the updates in
`held_out`. `batch` runs one of them on every cell of a batch that `side_by_side` has not decided.
"""
