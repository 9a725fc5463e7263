"""What `regress` and `trend` do with `quantile`."""

from typing import Any

import numpy as np

from climreg.errors import OptionError, check_fraction
from climreg.models import table
from climreg.models.quantile.result import QuantileFit
from climreg.models.regression.estimation import EstimatorOptions
from climreg.models.scored.estimation import fit_as
from climreg.results.problem import Problem
from climreg.results.statistics import Statistic

_MOST_QUANTILES = 200


def estimate(problem: Problem, options: EstimatorOptions) -> Any:
    """Fit one quantile; or each of several, as groups along a dimension `quantile`."""
    options.law.refuse_all_but("quantile")
    asked = options.law.quantile
    quantiles = np.ravel(np.asarray(asked, object)).tolist()
    if not 0 < len(quantiles) <= _MOST_QUANTILES:
        raise OptionError(f"quantile= takes from 1 to {_MOST_QUANTILES} shares, such as 0.9.")
    for quantile in quantiles:
        check_fraction("quantile", quantile)
    statistics = {"objective": Statistic("sum of the tilted absolute residuals", problem.y.units)}
    fits = {
        quantile: fit_as(QuantileFit, problem, statistics, method="quantile", quantile=quantile)
        for quantile in sorted(set(map(float, quantiles)))
    }
    if not np.ndim(asked):
        return next(iter(fits.values()))
    return table.types()["Grouped"].result_type().along("quantile", fits)
