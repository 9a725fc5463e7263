"""What `regress` and `trend` do for breaks="best", breaks="auto" and best_lags=True."""

from climreg.models.regression.estimation import EstimatorOptions
from climreg.models.searched import breaks, lags
from climreg.models.searched.result import SearchedFit
from climreg.results.problem import Problem

_SEARCHES = {"best": breaks.best_break, "auto": breaks.several_bends, "lags": lags.best_lags}


def estimate(problem: Problem, options: EstimatorOptions) -> SearchedFit:
    """Search, fit, and make the tests allow for the search."""
    assert options.search is not None
    return _SEARCHES[options.search](problem, options).finished()
