"""Correlation as a regression: y on a base (cycle, intercept, what is held fixed) and then on x."""

from climreg.core.correlation.lags import Lagged, searched_pvalue
from climreg.core.correlation.run import correlate_cells

__all__ = ["Lagged", "correlate_cells", "searched_pvalue"]
