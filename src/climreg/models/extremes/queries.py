"""Asking an extreme-value fit for return levels and the like, in every cell."""

import functools
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from climreg.blocks.source import Source
from climreg.core.arrays import Floats
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.linear.prediction import rows_of_batch
from climreg.core.scored import profile
from climreg.core.scored.gev import GEV
from climreg.core.scored.prediction import inflation, of_scores
from climreg.core.significance import t_critical
from climreg.errors import OptionError
from climreg.models.extremes.climates import Climates
from climreg.models.regression.cells import FittedCells
from climreg.results.estimates.pairing import on_cells_of
from climreg.results.kernel import Arrays, Work

RECORD = "record"
# Each takes a fraction of a millisecond in each cell.
_MOST_QUERIES = 10**8
# Cells take so long that batches are kept this many times smaller, for the threads to share.
_SPREADING = 30


class Query(NamedTuple):
    """One of `profile`'s kinds, in the climates at two rows.

    `gumbel` is the argument of a level; the other kinds take the event's value.
    """

    kind: int
    now: int
    then: int
    gumbel: float = np.nan
    has_bounds: bool = True


def gumbel_variate(period: float) -> float:
    """Give the level of Gumbel's standard law that is passed once in a `period`."""
    return float(-np.log(-np.log1p(-1 / period)))


def event_source(fit: FittedCells, value: Any) -> Source:
    """Place an event's value on the fit's cells. NaN stands for each cell's own record."""
    if isinstance(value, str) and value == RECORD:
        return Source(xr.Variable("event", [np.nan]))
    if isinstance(value, xr.DataArray):
        # A gap must not be taken for the record.
        return on_cells_of(
            value.astype(np.float64).fillna(np.inf).expand_dims("event"), fit.dataset["status"]
        )
    if isinstance(value, bool) or not (isinstance(value, Real) and np.isfinite(float(value))):
        raise OptionError(
            f"{value!r} is no event. Give a number in y's units, a map of them, or 'record'."
        )
    return Source(xr.Variable("event", [float(value)]))


def ask(
    fit: FittedCells,
    gev: GEV,
    climates: Sequence[Climates],
    queries: Sequence[Query],
    event: Source,
    level: float,
) -> dict[str, Any]:
    """Answer queries whose rows count through all the `climates`.

    Gives `found` (query, estimate and bounds, ...), the `event`, and the `climates` themselves as
    (row times column, ...).
    """
    if len(queries) * fit.state.grid.size > _MOST_QUERIES:
        raise OptionError(
            f"That makes {len(queries):,} intervals in each cell, and the limit is "
            f"{_MOST_QUERIES:,} in all. Ask for fewer climates or periods."
        )
    layout = [(each.columns, list(each.fields)) for each in climates]
    fields = [field for each in climates for field in each.fields.values()]
    kernel = functools.partial(_answer, gev, layout, queries, level)
    return fit.revisit(
        kernel, [fit.state.predictand, event, *fields], values_a_cell=3 * len(queries)
    )


def _answer(
    gev: GEV,
    layout: Sequence[tuple[Floats, list[int]]],
    queries: Sequence[Query],
    level: float,
    fitted: Fitted,
    work: Work,
) -> Arrays:
    y, event, *sources = work.series
    remaining = iter(sources)
    designs = [
        (columns, {position: next(remaining) for position in positions})
        for columns, positions in layout
    ]
    textbook_drop = special.chdtri(1, 1 - level) / 2

    def answer_batch(fits: FittedBatch) -> dict[str, Floats]:
        found = gev.maximum(fits.factor, fits.batch.take(y))
        rows = np.hstack([rows_of_batch(fits, columns, fields) for columns, fields in designs])
        vectors = (rows @ fits.factor.estimator).swapaxes(1, 2)
        value = gev.sign * event.gather(fits.batch.cells)[:, 0]
        value = np.where(np.isnan(value), found.series.max(axis=1), value)
        value[np.isinf(value) | (found.flags != 0)] = np.nan
        answers = []
        for query in queries:
            # Serial correlation counts as it does for the location, or for its change.
            contrast = rows[:, [query.now]] - (query.then != query.now) * rows[:, [query.then]]
            factor, df = inflation(fits, contrast)
            drop = np.broadcast_to(
                factor * t_critical(df, level) ** 2 / 2, (*fits.layout, 1)
            ).ravel()
            drop = (
                np.maximum(drop, textbook_drop) if query.has_bounds else np.full(len(drop), np.nan)
            )
            pair = vectors[..., [query.now, query.then]]
            climates = gev.maps(pair, np.ones_like(pair[:, :1]))
            argument = np.full(len(value), query.gumbel) if query.kind == profile.LEVEL else value
            answer = profile.bounded(
                found,
                fits.factor.counts,
                climates,
                query.kind,
                argument,
                drop,
                is_proportional=gev.is_proportional,
            )
            answers.append(_in_users_terms(answer, query.kind, gev.sign))
        return {
            "found": fits.by_design(np.moveaxis(np.array(answers), -1, 0)),
            "event": fits.by_design(gev.sign * value),
            "climates": rows.reshape(len(rows), 1, -1),
        }

    n_values = sum(columns.size for columns, _ in layout)
    shapes = {"found": (len(queries), 3), "event": (), "climates": (n_values,)}
    per_design = 4 * fitted.design.columns.size
    return of_scores(fitted).revisit(
        answer_batch, shapes, work.schedule, per_cell=_SPREADING * y.n_rows, per_design=per_design
    )


def _in_users_terms(answer: Floats, kind: int, sign: int) -> Floats:
    """Undo the logarithm of (estimate, lower, upper), or the mirroring of minima."""
    if kind in (profile.LOG_PERIOD, profile.LOG_RATIO):
        return np.exp(answer)
    return answer if sign > 0 else -answer[[0, 2, 1]]
