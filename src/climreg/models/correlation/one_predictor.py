"""The correlation of every cell of y with one x, at each of some lags."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import materialised
from climreg.core.arrays import Booleans, Floats
from climreg.core.linear.regression import FitOptions
from climreg.design.columns import Columns
from climreg.design.matrix import DesignMatrix, LostRowsNote
from climreg.design.spec import Part, Term
from climreg.design.terms import terms_from_options
from climreg.errors import ClimregError, OptionError
from climreg.labelled.samples import Samples
from climreg.models.correlation.kernel import LaggedPredictor, correlate_lags
from climreg.models.correlation.settings import CorrelationSettings, Duration, Names
from climreg.results import shared_trend
from climreg.results.options import SharedOptions
from climreg.results.prepared import Prepared, prepare
from climreg.results.problem import Problem
from climreg.results.statistics import STATUS, Statistic

_LAG = ("lag",)
_STATISTICS = {
    "r": Statistic("correlation coefficient", along=_LAG),
    "pvalue": Statistic("two-sided p-value", along=_LAG),
    shared_trend.DETRENDED: Statistic(shared_trend.DETRENDED_MEANING, along=_LAG),
    "df": Statistic("degrees of freedom", along=_LAG),
    "z_stderr": Statistic("standard error of Fisher's z", along=_LAG),
    "nobs": Statistic("number of pairs used", along=_LAG),
    "status": replace(STATUS, along=_LAG),
}
# With fewer spare rows than this, the lags are taken to be unrelated.
_LEAST_SPARE_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class CorrelationOptions:
    """`climreg.correlate` describes these. `in_pairs` says that x is one of y's own columns."""

    shared: SharedOptions
    method: str
    held: Mapping[str, Samples]
    trend: bool
    in_pairs: bool


def correlate_with(
    y: Samples, x: Samples, lags: Sequence[int], options: CorrelationOptions
) -> xr.Dataset:
    """Give the statistics along a dimension `lag`, and the `similarity` of neighbouring lags."""
    if x.name in options.held:
        raise OptionError(f"{x.name!r} is both correlated and held fixed. Rename one, or drop it.")
    series_with_field = y.array.ndim == 1 and x.array.ndim > 1
    if series_with_field and _can_swap(y, lags, options):
        swapped = correlate_with(x, y, [-lag for lag in reversed(lags)], options)
        return _swapped_back(swapped, y, x)
    symmetric = options.in_pairs or y.array.ndim == 1 or x.array.ndim > 1
    if series_with_field:
        y = _repeated_over(y, x)
    if x.array.ndim > 1 and len(lags) > 1 and x.array.chunks is None:
        # Each lag would read the field from its file again.
        x = replace(x, array=x.array.copy(data=materialised(Source(x.array.variable)).data))

    parts = [Part(x.name, lag) for lag in lags]
    base = terms_from_options(options.held, intercept=True, trend=options.trend, lags=None)
    problem = Problem(y, {**options.held, x.name: x}, base, options.shared)
    prepared = prepare(
        problem, other_parts=parts, also_needed=functools.partial(_at_any_lag, parts)
    )
    settings = _settings(prepared, x, options, symmetric=symmetric)
    lagged, fields = _lagged(prepared, parts)

    kernel = functools.partial(
        correlate_lags,
        x=lagged,
        options=FitOptions(settings.errors, settings.min_count),
        ranked=options.method == "spearman",
        symmetric=symmetric,
    )
    values = prepared.state.run(kernel, fields=fields)
    if options.in_pairs:
        # A column's gaps are no loss to the table, whose other pairs keep those rows.
        lines = prepared.notes.lines
        lines[:] = [note for note in lines if not isinstance(note, LostRowsNote)]
    similarity = (
        _similarity(prepared.matrix, lagged.shared) if lagged.shared else np.zeros(len(lags))
    )
    coords = {"lag": list(lags), "similarity": ("lag", similarity)}
    return prepared.label(values, _STATISTICS, coords, settings)


def _can_swap(y: Samples, lags: Sequence[int], options: CorrelationOptions) -> bool:
    """Tell whether y and x may change places, so that the series is shared by all cells."""
    shared = options.shared
    # At a lag, what is held fixed, the weights and the period all go by y's times.
    goes_by_y = bool(options.held) or shared.weights is not None or shared.period is not None
    return not (any(lags) and goes_by_y) and y.name not in options.held


def _swapped_back(swapped: xr.Dataset, y: Samples, x: Samples) -> xr.Dataset:
    """Restate the correlation of x with y as that of y with x."""
    # Each lag's similarity is with the one before it, which is now the one after.
    similarity = np.roll(swapped["similarity"].to_numpy()[::-1], 1)
    dataset = swapped.isel(lag=slice(None, None, -1))
    dataset = dataset.assign_coords(lag=-dataset["lag"].to_numpy(), similarity=("lag", similarity))
    settings = replace(
        CorrelationSettings.from_attrs(swapped.attrs),
        predictand=y.name,
        predictand_units=y.units,
        predictand_long_name=y.long_name,
        predictor=x.name,
    )
    dataset.attrs.pop("predictand_long_name", None)
    return dataset.assign_attrs(settings.to_attrs())


def _repeated_over(series: Samples, field: Samples) -> Samples:
    """Give a series the cells of a field, without copying it."""
    values = series.array.variable.set_dims({series.dim: series.rows.size, **field.grid.sizes})
    array = xr.DataArray(values, field.grid.coords, attrs=series.array.attrs)
    return replace(series, array=array, bare=field.bare)


def _available(parts: Sequence[Part], columns: Columns) -> Booleans:
    """Tell, as (lag, row), at which of y's rows x has a time."""
    return np.stack([columns.available(part) for part in parts])


def _at_any_lag(parts: Sequence[Part], columns: Columns) -> dict[str, Booleans]:
    name = str(parts[0].variable)
    if columns.is_categorical(parts[0]):
        raise ClimregError(f"{name} holds text, which has no correlation. Use regress.")
    return {name: np.asarray(_available(parts, columns).any(axis=0))}


def _lagged(prepared: Prepared, parts: Sequence[Part]) -> tuple[LaggedPredictor, list[Source]]:
    """Give x at each lag, at the rows used. Those of a field come as sources, still unread."""
    columns = prepared.columns
    name = str(parts[0].variable)
    rows = np.flatnonzero(prepared.matrix.used)
    available = _available(parts, columns)[:, rows]
    if not available.any(axis=1).all():
        raise ClimregError(f"y and {name} have no time in common at some lags. Use shorter ones.")
    terms = [Term(name, (part,), name) for part in parts]
    shared = []
    fields = []
    if columns.is_field(parts[0]):
        fields = [columns.field(term, None, rows) for term in terms]
    else:
        shared = [columns.shared(term, None)[rows] for term in terms]
    return LaggedPredictor(shared, available, columns.precision(terms[0], None)), fields


def _settings(
    prepared: Prepared, x: Samples, options: CorrelationOptions, *, symmetric: bool
) -> CorrelationSettings:
    clock = prepared.matrix.spec.clock
    held = Names(term.name for term in prepared.problem.terms if term.parts)
    return CorrelationSettings.extending(
        prepared.settings,
        method=options.method,
        predictor=x.name,
        symmetric=(symmetric and prepared.settings.errors == "serial") or None,
        lag_step=None if clock is None else Duration.parse(clock.duration(1)),
        given=held or None,
    )


def _similarity(matrix: DesignMatrix, lagged: Sequence[Floats]) -> Floats:
    """Correlate x at each lag with x at the one before, once the base is taken out of both.

    The more alike they are, the less a search among the lags costs. Red noise in y only makes
    their tests more alike, so this errs on the safe side. The first lag gets zero.
    """
    values = np.array(lagged)
    common = ~np.isnan(values).any(axis=0)
    if len(values) < 2 or common.sum() < len(matrix.columns) + _LEAST_SPARE_ROWS:
        return np.zeros(len(values))
    base = matrix.columns[:, common].T
    x = values[:, common].T
    residuals = x - base @ np.linalg.lstsq(base, x)[0]
    lengths = np.maximum(np.linalg.norm(residuals, axis=0), 1e-150)
    r = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=0) / (lengths[1:] * lengths[:-1])
    return np.concatenate([[0], np.clip(r, 0, 1)])
