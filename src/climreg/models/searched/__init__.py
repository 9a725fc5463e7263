"""Least squares after a search: for the time of a break, or for the lags of predictors.

`breaks.py` and `lags.py` set each search up, and `kernel.py` runs it in every cell.
"""
