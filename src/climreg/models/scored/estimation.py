"""The steps from a problem to a fit, for any estimator whose tests rest on its scores."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from climreg.core.linear.regression import FitOptions
from climreg.core.scored.engine import Estimator, fit_scored
from climreg.errors import OptionError
from climreg.models.regression.estimation import label_fit, prepare_fit
from climreg.models.regression.kernel import with_breaks_inside
from climreg.models.scored.result import ScoredFit
from climreg.results.kernel import Arrays, Work
from climreg.results.problem import Problem
from climreg.results.settings import AS_ASKED
from climreg.results.statistics import Statistic

AnyFit = TypeVar("AnyFit", bound=ScoredFit)


def fit_as(
    kind: type[AnyFit],
    problem: Problem,
    statistics: Mapping[str, Statistic],
    *,
    linear_units: str | None = None,
    **own_settings: Any,
) -> AnyFit:
    """Fit every cell. `linear_units` are those of X b, where they are not y's."""
    if problem.options.errors not in ("auto", "serial", "classical"):
        raise OptionError(
            f"errors={problem.options.errors!r} is for least squares. Use 'serial' or 'classical'."
        )
    y = problem.y
    if linear_units is not None:
        problem = replace(problem, y=replace(y, array=y.array.assign_attrs(units=linear_units)))
    prepared = prepare_fit(problem)
    settings: Any = kind.settings_type.extending(
        prepared.model_settings(), predictand_units=y.units, **own_settings
    )
    if settings.errors == "classical" and settings.errors_reason != AS_ASKED:
        settings = replace(settings, errors="quasi")
    if settings.trials is not None:
        settings = replace(settings, weighted=False)

    options = FitOptions(settings.errors, settings.min_count)
    kernel = functools.partial(
        _fit_cells, kind.estimator_of(settings), options, not prepared.state.grid.ndim
    )
    values = prepared.state.run(with_breaks_inside(kernel, prepared.matrix.spec))
    dataset, state = label_fit(prepared, values, settings, statistics)
    fit: AnyFit = kind(dataset, kind.state_type.extending(state), prepared.origin)
    return fit.finished()


def _fit_cells(estimator: Estimator, options: FitOptions, is_series: bool, work: Work) -> Arrays:
    values = fit_scored(work.y, work.design, estimator, options, work.schedule)
    if not is_series:
        values.pop("pvalue_classical", None)
    return values
