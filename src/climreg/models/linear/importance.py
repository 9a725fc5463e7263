"""How much each term matters: standardised coefficients, and shares of R2."""

import functools

import xarray as xr

from climreg.core.linear import importance as core
from climreg.core.linear.fitted import Fitted
from climreg.errors import OptionError, check_choice
from climreg.models.regression.cells import FittedCells
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import Statistic

# Shapley shares take a fit of every subset of the groups.
_MOST_SHAPLEY_GROUPS = 12


def importance(fit: FittedCells, method: str) -> xr.Dataset:
    """Give `standardised` coefficients along `term`, and each `share` of R2 along `source`."""
    check_choice("method", method, ["shapley", "product"])
    groups = fit.spec.slope_groups
    if fit.settings.errors == "gls" or not groups:
        raise OptionError("This needs least-squares slopes. Fit a predictor, without errors='gls'.")
    if method == "shapley" and len(groups) > _MOST_SHAPLEY_GROUPS:
        raise OptionError(
            f"Shapley shares of {len(groups)} terms would take too long; the limit is "
            f"{_MOST_SHAPLEY_GROUPS}. Use method='product'."
        )
    first_slope = int(fit.spec.intercept)
    members = [[place - first_slope for place in places] for places in groups.values()]
    values = fit.revisit(functools.partial(_importance_of_cells, members, method))
    statistics = {
        "standardised": Statistic("standardised coefficient", along=("term",)),
        "share": Statistic(f"share of R2 ({method})", along=("source",)),
    }
    coords = {"term": fit.spec.names[first_slope:], "source": list(groups)}
    return fit.label(values, statistics, coords)


def deviations(fit: FittedCells) -> xr.DataArray:
    """Give each slope's predictor's standard deviation, less any cycle, along `term`."""
    if not fit.spec.slope_groups:
        raise OptionError("This needs slopes. Fit a predictor, or a trend.")
    statistics = {"deviation": Statistic("standard deviation of the predictor", "", ("term",))}
    coords = {"term": fit.spec.names[int(fit.spec.intercept) :]}
    return fit.label(fit.revisit(_deviations_of_cells), statistics, coords)["deviation"]


def _deviations_of_cells(fitted: Fitted, work: Work) -> Arrays:
    return {"deviation": core.predictor_deviations(fitted, work.schedule)}


def _importance_of_cells(
    members: list[list[int]], method: str, fitted: Fitted, work: Work
) -> Arrays:
    return core.importance(fitted, members, method, work.schedule)
