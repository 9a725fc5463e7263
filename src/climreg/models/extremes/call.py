"""What `regress` and `trend` do for family="gev"."""

import re
from dataclasses import replace

from climreg.core.scored.gev import SCALES
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.models.extremes.result import GEVFit
from climreg.models.regression.estimation import EstimatorOptions
from climreg.models.scored.estimation import fit_as
from climreg.results.problem import Problem
from climreg.results.statistics import Statistic


def estimate(problem: Problem, options: EstimatorOptions) -> GEVFit:
    """Fit by maximum likelihood."""
    law = options.law
    law.refuse_all_but("family", "scale", "tail")
    y = problem.y
    scale = "constant" if law.scale is None else law.scale
    check_choice("scale", scale, SCALES)
    tail = law.tail
    if tail is None:
        tail = "lower" if re.search(r"\bminimum\b", y.steps) else "upper"
        if tail == "lower":
            note = f"{y.name} is taken as minima. If you have changed its sign, give tail='upper'."
            noted = y.array.assign_attrs(climreg_notes="\n".join([*y.notes, note]))
            problem = replace(problem, y=replace(y, array=noted))
    check_choice("tail", tail, ["upper", "lower"])
    if tail == "lower" and scale == "proportional":
        raise OptionError(
            "scale='proportional' is for the maxima of amounts. For minima, use 'varying'."
        )
    if problem.options.weights is not None or all(term.parts for term in problem.terms):
        raise OptionError("family='gev' needs an intercept, and takes no weights.")
    axis = y.rows.axis
    is_timed = problem.options.time is not False
    if is_timed and axis is not None and axis.unit not in ("year", "step") and axis.step.regular:
        raise ClimregError(
            f"{y.name} is {axis.frequency}, and family='gev' is for the extremes of "
            "years. Take those first: seasons(y, 'annual', how='max'), or --season annual:max."
        )
    linear_units = "1" if scale == "proportional" else None
    return fit_as(
        GEVFit,
        problem,
        _statistics(y.units),
        linear_units=linear_units,
        method="gev",
        scale=scale,
        tail=tail,
    )


def _statistics(units: str) -> dict[str, Statistic]:
    term = ("term",)
    return {
        "scale": Statistic("scale, at the mean of the rows", units),
        "scale_stderr": Statistic("its standard error, if the rows were independent", units),
        "shape": Statistic("shape, which is above zero for a heavy tail"),
        "shape_stderr": Statistic("its standard error, if the rows were independent"),
        "scale_coef": Statistic("coefficient of the logarithm of the scale", "", term),
        "scale_coef_stderr": Statistic("standard error of that coefficient", "", term),
        "scale_pvalue": Statistic("two-sided p-value of that coefficient", along=term),
        "loglik": Statistic("log-likelihood"),
    }
