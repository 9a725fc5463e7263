"""Verifying a forecast in every cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.correlation import Lagged, correlate_cells
from climreg.core.design import DOUBLE_PRECISION, Design
from climreg.core.given_forecast import kinds
from climreg.core.given_forecast.reference import Base, Reference
from climreg.core.hindcast.terciles import ABOVE, BELOW
from climreg.core.linear.regression import FitOptions
from climreg.core.markers import without_markers
from climreg.core.status import Status, flag_where, has_flag
from climreg.core.verification.scores import crps_of_members

VALUES = "values"
MEMBERS = "members"
PROBABILITIES = "probabilities"
# A batch of cells holds about so many values of the forecast and the observations.
_BATCH_VALUES = 400_000
# These flags of a correlation hold for a verification too.
_KEPT_FLAGS = Status.SHORT_RECORD | Status.TOO_SHORT_TO_TEST | Status.PARTIAL_RECORD


@dataclass(frozen=True)
class Plan:
    """How to verify.

    Attributes
    ----------
    kind
        VALUES, MEMBERS or PROBABILITIES.
    base
        The climatology's rows. Unless `has_own_base`, they are the verified ones.
    whole
        What probabilities sum to: 1, or 100.
    """

    kind: str
    base: Base
    has_own_base: bool
    whole: float
    errors: str
    min_count: int | None


def verify_cells(
    series: Sequence[Cells], design: Design, plan: Plan, schedule: Scheduler
) -> dict[str, AnyArray]:
    """Give each cell's scores, and the rows that they were made from.

    `series` are the observations, those of any base period of its own, and then the forecast: its
    values, or each member, or each category.
    """
    n_cells = series[0].n_cells
    batch_cells = max(1, _BATCH_VALUES // sum(field.n_rows for field in series))
    results: dict[str, AnyArray] = {}

    def run_batch(span: slice) -> None:
        with np.errstate(all="ignore"):
            batch = _verify([field.at_cells(span) for field in series], design, plan)
        for name, values in batch.items():
            if name not in results:
                # Of the threads that may get here at once, the first one's array stays.
                results.setdefault(name, np.empty((*values.shape[:-1], n_cells), values.dtype))
            results[name][..., span] = values

    schedule(run_batch, spans(n_cells, batch_cells))
    return results


def _verify(series: Sequence[Cells], design: Design, plan: Plan) -> dict[str, AnyArray]:
    (observed, *others), n_markers = _screened(series)
    is_infinite = np.any([np.isinf(values).any(axis=0) for values in (observed, *others)], axis=0)
    for values in (observed, *others):
        values[:, is_infinite] = np.nan
    reference = Reference(others.pop(0) if plan.has_own_base else observed, plan.base)
    forecast = np.stack(others, axis=1)
    status = flag_where(is_infinite, Status.NOT_FINITE)

    results: dict[str, AnyArray] = {}
    if plan.kind != VALUES:
        thresholds, shares, coincide = reference.terciles()
        status |= flag_where(coincide, Status.MOSTLY_TIED)
        if plan.kind == MEMBERS:
            probability = kinds.shares_of_members(forecast, thresholds)
            results["crps"] = crps_of_members(observed, forecast)
        else:
            probability, is_wrong = kinds.as_shares(forecast, plan.whole)
            status |= flag_where(is_wrong, Status.OUT_OF_RANGE)
            probability = np.where(is_wrong | np.isnan(thresholds[:, :1]), np.nan, probability)
        results |= kinds.tercile_scores(observed, probability, thresholds, shares)
        results |= {"probability": probability, "threshold": thresholds}

    if plan.kind == PROBABILITIES:
        outcome = kinds.observed_category(observed, thresholds)
        predicted = probability[:, ABOVE] - probability[:, BELOW]
    else:
        outcome = observed
        predicted = kinds.ensemble_mean(forecast)
        climatology = reference.mean()
        results |= kinds.value_scores(observed, predicted, climatology, design)
        results |= {"predicted": predicted, "climatology": climatology}
        if plan.base.design.n_cycle and not design.n_cycle:
            outcome = outcome - climatology
            predicted = predicted - climatology

    r, pvalue, flags = _tested(outcome, predicted, design, plan.errors)
    results["pvalue"] = pvalue
    if plan.kind == PROBABILITIES:
        results["r_category"] = r
    elif plan.base.design.n_cycle:
        results["r_anomaly"] = r

    nobs = (~np.isnan(outcome + predicted)).sum(axis=0)
    too_few = nobs < (plan.min_count or 0)
    status |= np.where(too_few, Status.TOO_FEW_VALUES.value, flags) * (nobs > 0)
    status[(nobs == 0) & (status == 0)] = Status.EMPTY
    for values in results.values():
        values[..., too_few] = np.nan
    return results | {
        "observed": observed,
        "nobs": nobs.astype(np.int32),
        "status": status.astype(np.int16),
        "n_markers": n_markers,
    }


def _screened(series: Sequence[Cells]) -> tuple[list[Floats], Integers]:
    """Copy each field as (row, cell) without its markers, whose count goes to the first cell."""
    copies = []
    n_markers = np.zeros(series[0].n_cells, np.int64)
    for field in series:
        values = field.gather(slice(None))
        if field.screen:
            values, count = without_markers(values)
            n_markers[0] += count
        copies.append(values.T)
    return copies, n_markers


def _tested(
    outcome: Floats, predicted: Floats, design: Design, errors: str
) -> tuple[Floats, Floats, Integers]:
    """Correlate the two beyond any cycle, and give r, its one-sided p-value and the flags."""
    with_forecast = replace(
        design,
        columns=np.vstack([design.columns, np.zeros(design.n_rows)]),
        precision=np.append(design.precision, DOUBLE_PRECISION),
    )
    forecast = Lagged(Cells.of_series(predicted.T), np.ones(design.n_rows, np.bool_))
    options = FitOptions(errors, None)
    found = correlate_cells(Cells.of_series(outcome.T), with_forecast, [forecast], options, in_turn)
    r = found["r"][0]
    status = found["status"][0]
    two_sided = np.where(has_flag(status, Status.EXACT_FIT), 0, found["pvalue"][0])
    pvalue = np.where(r > 0, two_sided / 2, 1 - two_sided / 2)
    too_few = has_flag(status, Status.TOO_FEW_VALUES)
    flags = status & _KEPT_FLAGS.value | flag_where(too_few, Status.TOO_SHORT_TO_TEST)
    flags |= flag_where(np.isnan(r) & ~too_few, Status.CONSTANT)
    return r, np.where(np.isnan(r), np.nan, pvalue), flags
