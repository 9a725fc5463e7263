"""The steps that every estimator takes, before and after its own kernel.

An estimator's `call.py` has `estimate(problem, options)`, which gives its fit.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xarray as xr

from climreg.design.breaks import check_breaks_inside
from climreg.design.clock import YEARS_PER
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import TREND
from climreg.errors import ClimregError, OptionError
from climreg.labelled import units
from climreg.labelled.inputs import Predictand
from climreg.labelled.samples import Samples
from climreg.models.regression.settings import FitSettings
from climreg.models.regression.state import FitState
from climreg.results import shared_trend
from climreg.results.estimates.result import TERM_STATISTICS
from climreg.results.prepared import Prepared, prepare
from climreg.results.problem import Problem
from climreg.results.statistics import NOBS, STATUS, Statistic

_BELONGS = {
    "family": "without quantile=",
    "quantile": "without family=",
    "link": "with family='poisson', 'binomial' or 'gamma'",
    "trials": "with family='binomial'",
    "scale": "with family='gev'",
    "tail": "with family='gev'",
}


class LawOptions(NamedTuple):
    """The options of `climreg.regress` for errors that are not Gaussian."""

    family: str | None = None
    link: str | None = None
    trials: Any = None
    quantile: Any = None
    scale: str | None = None
    tail: str | None = None

    def refuse_all_but(self, *names: str) -> None:
        """Raise if an option was given that is not among those named."""
        for name, value in self._asdict().items():
            if value is not None and name not in names:
                raise OptionError(f"{name}= goes {_BELONGS[name]}. Leave it out.")


@dataclass(frozen=True, kw_only=True)
class EstimatorOptions:
    """The options of `climreg.regress` that only some estimators use.

    `search` is "lags", or the value of `breaks` that asks for one.
    """

    noise: Predictand | None = None
    bandwidth: int | None = None
    dim: Hashable | None = None
    window: object = None
    search: str | None = None
    law: LawOptions = field(default_factory=LawOptions)


def prepare_fit(problem: Problem) -> Prepared:
    """Line the data up, and refuse a model that has more terms than its rows can determine."""
    prepared = prepare(problem)
    check_model(prepared)
    return prepared


def check_model(prepared: Prepared) -> None:
    """Refuse a model of too many terms, or with a break outside its rows."""
    _check_size(prepared.matrix, prepared.problem.options.min_count)
    if any(term.shape for term in prepared.matrix.spec.terms):
        assert prepared.axis is not None
        check_breaks_inside(prepared.matrix, prepared.axis)


def label_fit(
    prepared: Prepared,
    values: Mapping[str, Any],
    settings: FitSettings,
    more: Mapping[str, Statistic] | None = None,
) -> tuple[xr.Dataset, FitState]:
    """Sort what a kernel gave into a fit's statistics, with any `more`, and its state."""
    y = prepared.problem.y
    prepared.notes.lines.extend(trend_notes(y, prepared.matrix))
    described = statistics(y.units) | dict(more or {})
    dataset = prepared.label(values, described, term_coords(prepared.matrix), settings)
    return dataset, FitState.after_run(prepared.state, values)


def term_coords(matrix: DesignMatrix) -> dict[str, Any]:
    """Give the names and the units of the terms."""
    spec = matrix.spec
    return {"term": spec.names, "units": ("term", [term.units for term in spec.terms])}


def statistics(y_units: str) -> dict[str, Statistic]:
    """Describe every statistic that a fit may have."""
    squared = units.power(y_units, 2)
    term = ("term",)
    return {
        **TERM_STATISTICS,
        "pvalue_classical": Statistic("p-value if the errors were independent", along=term),
        shared_trend.DETRENDED: Statistic(shared_trend.DETRENDED_MEANING, along=term),
        "nobs": NOBS,
        "r2": Statistic("share of variance explained"),
        "r2_adj": Statistic("adjusted share of variance explained"),
        "sigma2": Statistic("residual variance, RSS / (n - p)", squared),
        "sigma2_ml": Statistic("maximum-likelihood residual variance, RSS / n", squared),
        "loglik": Statistic("Gaussian log-likelihood"),
        "aic": Statistic("Akaike information criterion"),
        "bic": Statistic("Bayesian information criterion"),
        "rho": Statistic("lag-1 autocorrelation of the errors"),
        "status": STATUS,
    }


def _check_size(matrix: DesignMatrix, min_count: int | None) -> None:
    n_terms = len(matrix.spec.terms)
    if min_count is not None and min_count < n_terms:
        raise OptionError(
            f"min_count={min_count!r} must be no less than the model's {n_terms} terms."
        )
    # A record too short for a mere line is a bad cell, and flagged like one in a field.
    if n_terms <= 2:
        return
    n_parameters = matrix.n_parameters
    n_needed = n_parameters + 1 if min_count is None else n_parameters
    if matrix.n_rows < n_needed:
        raise ClimregError(
            f"{matrix.n_rows} rows cannot determine {n_parameters} terms and their errors: least "
            f"squares needs {n_parameters + 1}. Use a longer record or fewer predictors; to choose "
            "among many, use select (lasso or ridge)."
        )


def trend_notes(y: Samples, matrix: DesignMatrix) -> list[str]:
    """Say where the units of a trend are not those that a reader would expect."""
    clock = matrix.spec.clock
    if clock is None or TREND not in matrix.spec.names:
        return []
    if clock.per not in YEARS_PER:
        return [f"{y.name} has no dates, so its trend is per {clock.per.replace('_', ' ')}."]
    if not y.units:
        return [f"{y.name} declares no units, so its trend is in {clock.per}-1."]
    return []
