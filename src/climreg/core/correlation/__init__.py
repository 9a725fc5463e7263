"""Correlation as a regression: y on a base (cycle, intercept, what is held fixed) and then on x.

See "Correlation" in docs/methods.md. `run` chooses among three paths: `predictor` for one lag of
an x that predicts y, `scan` for many lags of such an x at once, and `equals` for two series or two
fields, whose test is in `coherence`.
"""

from climreg.core.correlation.lags import Lagged, searched_pvalue
from climreg.core.correlation.run import correlate_cells

__all__ = ["Lagged", "correlate_cells", "searched_pvalue"]
