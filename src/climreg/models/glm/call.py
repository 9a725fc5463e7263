"""What `regress` and `trend` do for the families "poisson", "binomial" and "gamma"."""

from dataclasses import replace
from numbers import Real

import numpy as np
import xarray as xr

from climreg.core.scored.glm import LINKS
from climreg.core.status import Status
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled import units
from climreg.labelled.derived import all_coords
from climreg.labelled.inputs import as_predictand
from climreg.models.glm.result import RANGES, GLMFit
from climreg.models.regression.estimation import EstimatorOptions
from climreg.models.scored.estimation import fit_as
from climreg.results.problem import Problem
from climreg.results.statistics import Statistic

_STATISTICS = {
    "dispersion": Statistic("Pearson's dispersion"),
    "deviance": Statistic("residual deviance"),
}


def estimate(problem: Problem, options: EstimatorOptions) -> GLMFit:
    """Fit by maximum likelihood, and by default estimate the dispersion."""
    law = options.law
    family = str(law.family)
    law.refuse_all_but("family", "link", *(["trials"] if family == "binomial" else []))
    link = LINKS[family][0] if law.link is None else law.link
    check_choice("link", link, LINKS[family])
    problem, trials = _with_trials(problem, law.trials)
    if family == "binomial":
        # `tasmax > 30` inherits the units of tasmax.
        unitless = problem.y.array.assign_attrs(units="1")
        problem = replace(problem, y=replace(problem.y, array=unitless))
    y_units = problem.y.units
    linear_units = {"identity": y_units, "inverse": units.power(y_units, -1), "sqrt": ""}.get(
        link, "1"
    )
    fit = fit_as(
        GLMFit,
        problem,
        _STATISTICS,
        linear_units=linear_units,
        method=family,
        link=link,
        trials=trials,
    )
    if not (fit.lazy or fit.cell_dims) and int(fit.status) & Status.OUT_OF_RANGE:
        raise ClimregError(
            f"{problem.y.name} has a value outside the {family} family. {RANGES[family]}"
        )
    return fit


def _with_trials(problem: Problem, trials: object) -> tuple[Problem, str | None]:
    """Make the trials the rows' weights, and describe them."""
    if trials is None:
        return problem, None
    if problem.options.weights is not None:
        raise OptionError("trials= are the weights of a binomial fit. Leave out weights=.")
    y = problem.y
    if isinstance(trials, Real):
        if isinstance(trials, bool) or not (float(trials) >= 1 and float(trials).is_integer()):
            raise OptionError(f"trials={trials!r} is not a whole number of 1 or more.")
        if trials == 1:
            return problem, None
        rows = {name: coord for name, coord in all_coords(y).items() if coord.dims == (y.dim,)}
        weights = xr.DataArray(np.full(y.rows.size, float(trials)), rows, [y.dim], "trials")
        described = f"{float(trials):g}"
    else:
        given = as_predictand(trials, None, "trials")  # type: ignore[arg-type]
        if given.array.ndim > 1 or (given.array % 1 > 0).any():
            raise OptionError(
                "trials= takes one whole number, or one series of them for all cells."
            )
        weights = trials  # type: ignore[assignment]
        described = f"as in {given.name}"
    return replace(problem, options=replace(problem.options, weights=weights)), described
