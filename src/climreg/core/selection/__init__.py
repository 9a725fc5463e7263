"""Variable selection. See "Selection" in docs/methods.md.

The base (cycle, intercept, forced terms) is taken out of y and of the candidates first, so that
every method works on what is left.

`run` goes through a field's cells, `reduced` takes the base out, and a `method` chooses. That is
either `subsets`, with its kernels in `search`, or `penalised`, with `training` for its folds and
`paths`, `active_set`, `rows` and `wide` for the lasso. `resampling` repeats a selection on other
rows.
"""
