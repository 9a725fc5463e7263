"""Correlation: Pearson, Spearman and partial, at one lag or many."""

import functools
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from climreg.api import request
from climreg.api.calls import recorded
from climreg.api.correlation import Correlation
from climreg.api.result import Origin
from climreg.blocks.source import Source
from climreg.blocks.split import materialised, over_cells
from climreg.core.arrays import AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.correlation import Lagged, correlate_cells
from climreg.core.linear.regression import FitOptions
from climreg.design.columns import Columns
from climreg.design.matrix import DesignMatrix, build_matrix
from climreg.design.spec import Part, Term
from climreg.design.terms import check_lag_count, terms_from_options
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.align import side_by_side
from climreg.labelled.inputs import Predictand, Predictors, as_pandas, as_predictand
from climreg.labelled.metadata import (
    DETRENDED,
    DETRENDED_ATTRS,
    STATUS_ATTRS,
    described,
    labelled_result,
)
from climreg.labelled.notes import Notes, marker_note
from climreg.labelled.predictors import as_predictors
from climreg.labelled.samples import Samples
from climreg.labelled.time.periods import Period

_DESCRIPTIONS = {
    "r": described("correlation coefficient"),
    "pvalue": described("two-sided p-value"),
    DETRENDED: DETRENDED_ATTRS,
    "df": described("degrees of freedom"),
    "z_stderr": described("standard error of Fisher's z"),
    "nobs": described("number of pairs used"),
    "status": STATUS_ATTRS,
}


@recorded
def correlate(
    y: Predictand,
    x: Predictors | None = None,
    *,
    method: str = "pearson",
    lags: int | Iterable[int] | None = None,
    given: Predictors | None = None,
    dim: Hashable | None = None,
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    weights: Predictand | None = None,
    errors: str = "auto",
    time: bool | None = None,
    period: Period | None = None,
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Correlation:
    """Correlate every cell of y with x, once the cycle and anything `given` are taken out of both.

    Parameters
    ----------
    y
        A series, a table or a field.
    x
        A series or a field, or several. Without it, y's columns or variables are correlated in
        pairs. The test treats two series, or two fields, alike; a field is the predictand of a
        series, in either order. A table is a field as y, and several series as x.
    method
        "pearson" or "spearman".
    lags
        The time steps by which x leads y: one number, or several for a dimension `lag`.
    given
        Variables to hold fixed, for a partial correlation.
    trend
        Hold a linear trend fixed too.
    dim, cycle, weights, errors, time, period, min_count, coverage, screen, alpha, level
        As for `regress`, except that `errors` cannot be "gls".

    Examples
    --------
    >>> round(float(correlate([1.0, 3.0, 2.0, 5.0, 4.0], [1, 2, 3, 4, 5]).r), 6)
    0.8
    """
    check_choice("method", method, ["pearson", "spearman"])
    if errors == "gls":
        raise OptionError("errors='gls' changes the estimate, so it gives no r. Use regress.")
    asked = request.Request(
        errors, time, cycle, period, min_count, screen, alpha, level, weights, coverage
    )
    check_choice("trend", trend, [True, False])
    steps = _checked_lags(lags)
    if x is None and lags is not None:
        raise OptionError("A table of pairs has no lags. Pass y and x.")
    y = as_pandas(y)
    if isinstance(given, str) and isinstance(y, pd.DataFrame | xr.Dataset) and given in y:
        given, y = (
            y[given],
            y.drop(columns=given) if isinstance(y, pd.DataFrame) else y.drop_vars(given),
        )
    predictand = as_predictand(y if x is not None else _side_by_side(y, dim), dim)
    held = as_predictors(given, predictand, predictand.dim)
    candidates = (
        as_predictors(x, predictand, predictand.dim, keep_time=False)
        if x is not None
        else _columns(predictand)
    )
    if not candidates:
        raise OptionError("x holds no variable to correlate with.")
    counted = Notes()
    parts = [
        _correlate(predictand, each, held, steps, asked, trend, method, counted, paired=x is None)
        for each in candidates.values()
    ]
    dataset = parts[0] if len(parts) == 1 and x is not None else _together(parts, list(candidates))
    if not isinstance(lags, Iterable):
        dataset = dataset.isel(lag=0, drop=True).assign_attrs(
            {"leads": steps[0]} if steps[0] else {}
        )
    if x is None:
        dataset = _as_pairs(dataset, predictand.array.dims[1])
    variables = [predictand, *candidates.values(), *held.values()]
    return Correlation(dataset, Origin.of(variables, counted.pending))


def _checked_lags(lags: object) -> list[int]:
    check_lag_count(lags)
    try:
        given = (
            lags if isinstance(lags, Iterable) and not isinstance(lags, Mapping) else [lags or 0]
        )
        steps = sorted({operator.index(each) for each in given})  # type: ignore[arg-type]
    except TypeError:
        steps = []
    if not steps:
        raise OptionError(f"lags={lags!r} is not a whole number, or several such as range(-6, 7).")
    return steps


def _side_by_side(table: Any, dim: Hashable | None) -> Any:
    """Give the numeric variables of a table along a second dimension."""
    if not isinstance(table, Mapping):
        return table
    found = as_predictors(table, None, dim, keep_time=False)
    variables = [
        each
        for each in found.values()
        if each.array.dtype.kind in "iuf" or "climreg_problem" in each.array.attrs
    ]
    if len(variables) < 2:
        raise OptionError("Without x, y must hold two or more numeric variables.")
    return side_by_side(variables)


def _columns(table: Samples) -> dict[str, Samples]:
    if (
        table.array.ndim < 2
        or table.array.shape[1] < 2
        or (table.array.ndim > 2 and table.array.dims[1] != "variable")
    ):
        raise OptionError(
            "Without x, y must be a table of two or more variables, to be correlated in pairs."
        )
    dim = table.array.dims[1]
    return {
        str(label): Samples(str(label), table.array.isel({dim: place}, drop=True), table.rows)
        for place, label in enumerate(table.array[dim].values)
    }


def _correlate(
    y: Samples,
    x: Samples,
    held: Mapping[str, Samples],
    steps: list[int],
    asked: request.Request,
    trend: bool,
    method: str,
    counted: Notes,
    *,
    paired: bool = False,
) -> xr.Dataset:
    if x.name in held:
        raise OptionError(f"{x.name!r} is both correlated and held fixed. Rename one, or drop it.")
    # At a lag, what is held fixed, the weights and the period all go by y's times.
    tied_to_y = any(steps) and (held or asked.weights is not None or asked.period is not None)
    if y.array.ndim == 1 < x.array.ndim and not tied_to_y and y.name not in held:
        turned = _correlate(
            x, y, held, [-lag for lag in steps[::-1]], asked, trend, method, counted
        )
        return _turned_back(turned, y, x)
    symmetric = paired or y.array.ndim == 1 or x.array.ndim > 1
    if y.array.ndim == 1 < x.array.ndim:
        spread_out = y.array.variable.set_dims({y.dim: y.rows.size, **x.grid.sizes})
        y = replace(
            y, array=xr.DataArray(spread_out, x.grid.coords, attrs=y.array.attrs), bare=x.bare
        )
    if x.array.ndim > 1 and len(steps) > 1 and x.array.chunks is None:
        x = replace(x, array=x.array.copy(data=materialised(Source(x.array.variable)).data))
    predictors = {**held, x.name: x}
    timeline = asked.timeline(y, predictors.values(), needs_time=trend or any(steps))
    columns = Columns(
        y,
        predictors,
        timeline,
        asked.screen,
        [n for each in (y, *predictors.values()) for n in each.notes],
    )
    lagged = [Term(x.name, (Part(x.name, lag),), x.name) for lag in steps]
    if columns.is_categorical(lagged[0].parts[0]):
        raise ClimregError(f"{x.name} holds text, which has no correlation. Use regress.")
    base = terms_from_options(held, intercept=True, trend=trend, lags=None)
    reach = np.stack([columns.available(term.parts[0]) for term in lagged])
    model = build_matrix(
        columns,
        base,
        cycle=asked.cycle_wanted,
        per="decade",
        weights=asked.weight_samples,
        also={x.name: np.asarray(reach.any(axis=0))},
    )
    model = asked.with_coverage(model, y, timeline)
    rows = np.flatnonzero(model.used)
    if not reach[:, rows].any(axis=1).all():
        raise ClimregError(f"y and {x.name} have no time in common at some lags. Use shorter ones.")
    is_field = x.array.ndim > 1
    fields = [columns.field(term, None, rows) for term in lagged] if is_field else []
    shared = [] if is_field else [columns.shared(term, None)[rows] for term in lagged]
    precision = columns.precision(lagged[0], None)
    chosen, settings = asked.settings(y, timeline, model, [y, *predictors.values()])
    options = FitOptions(chosen, asked.min_count)
    compute = _job(
        model,
        shared,
        reach[:, rows],
        precision,
        options,
        ranked=method == "spearman",
        symmetric=symmetric,
    )
    found = over_cells(
        compute, [asked.source(y, timeline, model), *model.fields.values(), *fields], y.grid.sizes
    )
    counted.counted(functools.partial(marker_note, y.name), found["n_markers"])
    columns.notes += counted.lines
    settings |= {
        "method": method,
        "predictor": x.name,
        "notes": "\n".join(dict.fromkeys(columns.notes)),
    }
    settings |= {"symmetric": 1} if symmetric and chosen == "serial" else {}
    settings |= {"lag_step": model.spec.clock.duration(1)} if model.spec.clock else {}
    settings |= {"given": ", ".join(term.name for term in base[1:])} if base[1:] else {}
    variables = {
        name: (("lag",), found[name], attrs)
        for name, attrs in _DESCRIPTIONS.items()
        if name in found
    }
    similarity = _similarity(model, shared) if shared else np.zeros(len(steps))
    return labelled_result(
        y, variables, {"lag": steps, "similarity": ("lag", similarity)}, settings
    )


def _turned_back(turned: xr.Dataset, y: Samples, x: Samples) -> xr.Dataset:
    """Restate the correlation of x with y as that of y with x."""
    similarity = np.roll(turned["similarity"].to_numpy()[::-1], 1)
    dataset = turned.isel(lag=slice(None, None, -1))
    dataset = dataset.assign_coords(lag=-dataset["lag"].to_numpy(), similarity=("lag", similarity))
    return dataset.assign_attrs(predictand=y.name, predictand_units=y.units, predictor=x.name)


def _job(
    model: DesignMatrix,
    shared: list[Floats],
    reach: AnyArray,
    precision: float,
    options: FitOptions,
    *,
    ranked: bool,
    symmetric: bool,
) -> Any:
    design_of, n_held = model.designer(), len(model.fields)
    n_cycle = model.spec.cycle.size

    def compute(cells: Sequence[Cells], _: object, schedule: Scheduler) -> dict[str, AnyArray]:
        base = design_of(cells[1 : 1 + n_held])
        design = replace(
            base,
            columns=np.vstack([base.columns, np.zeros(base.n_rows)]),
            precision=np.append(base.precision, precision),
            ranked=tuple(range(n_cycle + 1, len(base.columns) + 1)) if ranked else (),
        )
        values: Sequence[Floats | Cells] = shared or cells[1 + n_held :]
        if symmetric and shared and options.errors != "classical":
            places = [np.arange(base.n_rows), np.zeros(cells[0].n_cells, np.int64)]
            values = [Cells.view(each[:, None], places, screen=False) for each in shared]
        lags = [Lagged(*each) for each in zip(values, reach, strict=True)]
        return correlate_cells(cells[0], design, lags, options, schedule)

    return compute


def _similarity(model: DesignMatrix, shared: list[Floats]) -> Floats:
    """Correlate x at each lag with x at the one before, less the base. Red noise only raises it."""
    values = np.array(shared)
    common = ~np.isnan(values).any(axis=0)
    if len(values) < 2 or common.sum() < len(model.columns) + 10:
        return np.zeros(len(values))
    base, values = model.columns[:, common].T, values[:, common].T
    values = values - base @ np.linalg.lstsq(base, values)[0]
    lengths = np.maximum(np.linalg.norm(values, axis=0), 1e-150)
    alike = (values[:, 1:] * values[:, :-1]).sum(axis=0) / (lengths[1:] * lengths[:-1])
    return np.concatenate([[0], np.clip(alike, 0, 1)])


def _together(parts: list[xr.Dataset], names: list[str]) -> xr.Dataset:
    similarity = np.min([part["similarity"].to_numpy() for part in parts], axis=0)
    index = pd.Index(np.array(names, str), name="predictor")
    joined = xr.concat(parts, index, data_vars="all", coords="minimal", compat="override")
    agreed = {
        key: value
        for key, value in joined.attrs.items()
        if all(p.attrs.get(key) == value for p in parts)
    }
    notes = dict.fromkeys(note for part in parts for note in part.attrs["notes"].splitlines())
    joined.attrs = agreed | {"predictor": ", ".join(names), "notes": "\n".join(notes)}
    longest = max((part.attrs for part in parts), key=lambda attrs: attrs["rows"])
    joined.attrs |= {key: longest[key] for key in ("rows", "period") if key in longest}
    return joined.assign_coords(similarity=("lag", similarity))


def _as_pairs(dataset: xr.Dataset, dim: Hashable) -> xr.Dataset:
    """Give each pair the very same numbers in both directions, which differ only by rounding."""
    names = dataset["predictor"].to_numpy()
    table = dataset.drop_vars([name for name, each in dataset.coords.items() if dim in each.dims])
    table = table.rename({dim: "variable"} if dim != "variable" else {}).rename(predictor="other")
    table = table.transpose("variable", "other", ...).assign_coords(variable=names, other=names)
    flipped = {name: each.data.swapaxes(0, 1) for name, each in table.items()}
    keep = table["pvalue"].data >= flipped["pvalue"]
    merged = {name: np.where(keep, each.data, flipped[name]) for name, each in table.items()}
    itself = np.eye(len(names), dtype=bool).reshape(len(names), len(names), *[1] * (keep.ndim - 2))
    merged["status"] = np.where(itself, 0, merged["status"]).astype(np.int16)
    notes = [
        note for note in dataset.attrs["notes"].splitlines() if "rows are left out" not in note
    ]
    return table.copy(data=merged).assign_attrs(notes="\n".join(notes))
