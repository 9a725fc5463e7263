"""The rows that two fits share, and the fit of their difference there."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import AnyArray, Floats, Integers, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.linear.regression import TERM_STATISTICS, FitOptions, fit_cells
from climreg.core.markers import without_markers
from climreg.errors import ClimregError, NoCommonTimeError, OptionError
from climreg.labelled.align import Timeline
from climreg.results.estimates.pairing import on_cells_of
from climreg.results.kernel import Arrays, Work
from climreg.results.modelled import Modelled
from climreg.results.settings import AS_ASKED, Span

AnyFit = Modelled[Any, Any]
# Periods that share no more than this of the shorter one, as at a common end, count as separate.
_SLIGHT_OVERLAP = 0.1
# The difference is made for so many values at a time.
_BATCH_VALUES = 1_000_000
_SAME_VALUES = 1e-6
_ROWS_SAMPLED = 32


@dataclass(frozen=True)
class SharedRows:
    """How two fits are to be compared.

    Attributes
    ----------
    reason
        Why they are paired, or are not.
    rows, other_rows : (shared row,)
        Where they are paired, the places of the shared rows among those that each fit used.
    """

    is_paired: bool
    reason: str
    rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    other_rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    period: Span | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, one: AnyFit, other: AnyFit, paired: bool | None) -> Self:
        """Find the shared rows, and decide as `Fit.compare` describes."""
        if paired is False:
            return cls(False, AS_ASKED)
        if paired is None and not (one.settings.period and other.settings.period):
            return cls(False, "the samples have no time axis")
        timeline = Timeline.of(
            one.state.stand_in(one.dataset), [], needs_time=bool(one.settings.period), time=False
        )
        rows, other_rows = _common_rows(timeline, one, other)
        shortest = min(one.settings.rows, other.settings.rows)
        if paired is None and not len(rows):
            return cls(False, "they share no time")
        if paired is None and len(rows) <= max(1, _SLIGHT_OVERLAP * shortest):
            return cls(False, f"they share only {len(rows):,} of their times")
        if not len(rows):
            raise ClimregError(
                "The two fits share no row, so they cannot be paired. Drop paired=True."
            )
        if not _have_same_predictors(one, other, rows, other_rows):
            if paired:
                raise ClimregError(
                    "The two fits have other values of their predictors, or other breaks, so no "
                    "one model fits their difference. Drop paired=True."
                )
            note = (
                "The fits share times but not predictors. If their noise is related, as that of "
                "two records of one climate is, p is too large."
            )
            return cls(False, "their predictors differ", notes=(note,))

        period = None
        if timeline.axis is not None:
            period = Span(*timeline.axis.at(np.flatnonzero(one.state.matrix.used)[rows]).ends())
        notes: tuple[str, ...] = ()
        if len(rows) < max(one.settings.rows, other.settings.rows):
            notes = (
                f"The fits have {one.settings.rows:,} and {other.settings.rows:,} rows, and are "
                f"compared on the {len(rows):,} that they share.",
            )
        reason = AS_ASKED if paired else "they share their times"
        return cls(True, reason, rows, other_rows, period, notes)


def fit_difference(one: AnyFit, other: AnyFit, shared: SharedRows, errors: str) -> dict[str, Any]:
    """Fit the model to one y less the other, and each alone on the values that both have."""
    for fit in (one, other):
        if fit.settings.method is not None:
            raise OptionError(
                "Records of the same times are compared by least squares. Fit both so, or fit "
                "their difference yourself."
            )
        if fit.state.y is None:
            raise OptionError("A loaded fit of a field does not hold y. Give it back with with_y.")
    if _is_same_record(one, other, shared):
        raise ClimregError(
            f"Both fits are of the same values in {shared.period or 'their shared rows'}, so there "
            "is no difference to test. Compare periods that do not overlap, or fit a bend "
            "(breaks=)."
        )
    other_y = other.state.predictand
    at_rows = _at_rows(other_y, shared.other_rows)
    labelled = xr.DataArray(at_rows.to_base_variable(), _cell_coords(other)).rename(
        {at_rows.dims[0]: one.state.dim}
    )
    weights = 1 / (
        1 / one.state.matrix.weights[shared.rows]
        + 1 / other.state.matrix.weights[shared.other_rows]
    )
    options = FitOptions(errors, one.settings.min_count, one.settings.bandwidth)
    kernel = functools.partial(_fit_cells, shared.rows, np.sqrt(weights), options)
    return dict(
        one.state.run(kernel, fields=[on_cells_of(labelled, one.status, screen=other_y.screen)])
    )


def _cell_coords(fit: AnyFit) -> Any:
    """Give the coordinates of a fit's cells, without those of one cell alone."""
    return {name: coord for name, coord in fit.status.coords.items() if coord.ndim}


def _common_rows(timeline: Timeline, one: AnyFit, other: AnyFit) -> tuple[Integers, Integers]:
    """Give the places of the shared rows among the rows that each fit used."""
    name = f"the other fit's {other.settings.predictand}"
    try:
        positions = timeline.pair(replace(other.state.stand_in(other.dataset), name=name))
    except NoCommonTimeError:
        positions = np.full(len(timeline.order), -1)
    positions = positions[one.state.matrix.used]
    other_used = other.state.matrix.used
    rows = np.flatnonzero((positions >= 0) & other_used[positions])
    return rows, (np.cumsum(other_used) - 1)[positions[rows]]


def _at_rows(source: Source, rows: Integers) -> xr.Variable:
    return source.at_rows(rows).picked()


def _have_same_predictors(one: AnyFit, other: AnyFit, rows: Integers, other_rows: Integers) -> bool:
    own = one.state.matrix
    others = other.state.matrix
    if own.fields.keys() != others.fields.keys():
        return False
    for place, term in enumerate(own.spec.terms):
        other_term = others.spec.terms[place]
        if term.is_timed:
            # Time is the same in both, however each record stamps its rows.
            if term.parts != other_term.parts:
                return False
            continue
        position = own.spec.cycle.size + place
        other_position = others.spec.cycle.size + place
        if position in own.fields:
            field = _at_rows(own.fields[position], rows)
            if not field.equals(_at_rows(others.fields[other_position], other_rows)):
                return False
        else:
            column = own.columns[position, rows]
            if np.ptp(column - others.columns[other_position, other_rows]) > _SAME_VALUES * np.ptp(
                column
            ):
                return False
    return True


def _is_same_record(one: AnyFit, other: AnyFit, shared: SharedRows) -> bool:
    """Tell, by a sample of the shared rows, whether two fits in memory are of one y."""
    own = one.state.predictand
    others = other.state.predictand
    if own.lazy or others.lazy or own.extent[1][1:] != others.extent[1][1:]:
        return False
    sample = np.linspace(0, len(shared.rows) - 1, _ROWS_SAMPLED).astype(np.int64)
    values = _at_rows(own, shared.rows[sample]).to_numpy()
    other_values = _at_rows(others, shared.other_rows[sample]).to_numpy()
    varies = len(np.unique(values[~np.isnan(values)])) > 2
    return varies and np.array_equal(values, other_values, equal_nan=True)


def _series(cells: Cells, span: slice) -> Floats:
    series = cells.gather(span)
    return without_markers(series)[0] if cells.screen else series


def _fit_cells(rows: Integers, root_weights: Floats, options: FitOptions, work: Work) -> Arrays:
    own, other = work.series
    own = own.at_rows(rows)
    design = replace(work.design.at_rows(rows), root_weights=root_weights)
    slopes = slice(int(design.intercept and len(design.columns) > design.n_base), None)
    # Of the models of the errors, only that one changes the estimates.
    plain = replace(options, errors="gls" if options.errors == "gls" else "classical")
    batches = spans(own.n_cells, max(1, _BATCH_VALUES // len(rows)))
    results: dict[int, dict[str, AnyArray]] = {}

    def fit_batch(span: slice) -> None:
        def fit(series: Floats, how: FitOptions) -> dict[str, AnyArray]:
            return fit_cells(Cells.of_series(series), design.at_cells(span), how, in_turn)

        first = _series(own, span)
        with np.errstate(invalid="ignore"):
            difference = first - _series(other, span)
        tested = fit(difference, options)
        first_coef = fit(np.where(np.isnan(difference), np.nan, first), plain)["coef"][slopes]
        results[span.start] = {name: tested[name][slopes] for name in TERM_STATISTICS} | {
            "first": first_coef,
            "second": first_coef - tested["coef"][slopes],
            "nobs": tested["nobs"],
            "status": tested["status"],
        }

    work.schedule(fit_batch, batches)
    ordered = [results[span.start] for span in batches]
    return {
        name: np.concatenate([batch[name] for batch in ordered], axis=-1) for name in ordered[0]
    }
