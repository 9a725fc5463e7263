"""The climates in which an extreme is judged: a time, or values of the predictors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from climreg.blocks.source import Source
from climreg.core.arrays import Floats
from climreg.design.spec import DesignSpec
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.rows import Rows, rows_of_index
from climreg.models.regression.cells import FittedCells
from climreg.models.regression.prediction import new_rows

EXTRAPOLATED = "(extrapolated)"
_TIME_KEYS = ("time", "year")


class Climates(NamedTuple):
    """The design at some rows.

    Attributes
    ----------
    columns : (column, row)
    fields
        Those that differ from cell to cell, by position.
    rows
        Their labels; or None for one climate, which gets no dimension.
    name
        That one climate, in words.
    """

    columns: Floats
    fields: Mapping[int, Source]
    rows: Rows | None = None
    name: str = ""


def climates_of(fit: FittedCells, x: Any, at: Any) -> Climates:
    """Read `x` and `at` as `predict` does, but one time or one set of numbers as one climate."""
    if x is None or (at is None and np.isscalar(x) and not fit.spec.variables):
        when = at if x is None else x
        if when is None or np.ndim(when) == 0:
            return one_climate(fit, when, usual_row=-1)
    if isinstance(x, Mapping) and not any(map(np.ndim, [*x.values(), at])):
        return one_climate(fit, {**x, **({} if at is None else {"time": at})}, usual_row=-1)
    design, fields, rows = new_rows(fit, x, at, 1.0)
    return Climates(design.columns, dict(zip(design.field_columns, fields, strict=True)), rows)


def one_climate(fit: FittedCells, given: Any, *, usual_row: int) -> Climates:
    """Read values of the predictors, with any "time"; or a time; or None for the `usual_row`."""
    spec = fit.spec
    if isinstance(given, Mapping):
        return _of_values(fit, dict(given))
    axis = _used_axis(fit)
    if given is None:
        return _of_row(fit, usual_row % fit.state.matrix.n_rows, axis)
    if np.ndim(given):
        raise OptionError(
            f"{given!r} is not one climate. Give a year, or a value of each predictor."
        )
    if not spec.variables:
        return _of_values(fit, {"time": given})
    rows = np.empty(0, np.int64)
    if axis is not None and not isinstance(given, float):
        rows = np.flatnonzero(axis.within(given))
    if not len(rows):
        raise ClimregError(
            f"The fit has no row at {given}, to take {listing(spec.variables)} from. Give their "
            f"values, as in {{{spec.variables[0]!r}: 1.2}} ({spec.variables[0]}=1.2)."
        )
    return _of_row(fit, int(rows[-1]), axis)


def _used_axis(fit: FittedCells) -> TimeAxis | None:
    matrix = fit.state.matrix
    if matrix.labels is None or fit.settings.period is None:
        return None
    return rows_of_index(matrix.labels[matrix.used]).axis


def _of_row(fit: FittedCells, row: int, axis: TimeAxis | None) -> Climates:
    matrix = fit.state.matrix
    spec = matrix.spec
    fields = {position: field.at_rows(np.array([row])) for position, field in matrix.fields.items()}
    name = f"row {row + 1}" if axis is None else axis.label(row)
    values = [
        f"{term.name} = {matrix.columns[position, row]:.3g}"
        for position, term in enumerate(spec.terms, spec.cycle.size)
        if not term.is_timed and position not in fields
    ]
    return Climates(
        matrix.columns[:, [row]], fields, name=f"{name} ({listing(values, 4)})" if values else name
    )


def _of_values(fit: FittedCells, values: dict[str, Any]) -> Climates:
    spec = fit.spec
    times = [values.pop(key) for key in _TIME_KEYS if key in values and key not in spec.variables]
    _check_values(spec, values)
    at = times[:1] or None
    if at is None and (spec.cycle.size or any(term.parts and term.is_timed for term in spec.terms)):
        raise OptionError("The model has a trend, so a climate needs a 'time' too, such as 2020.")
    words = [*map(str, times[:1]), *(f"{name} = {value}" for name, value in values.items())]
    if len(fit.state.matrix.columns) == 1:
        return Climates(fit.state.matrix.columns[:, :1], {}, name=listing(words))
    design, _, _ = new_rows(fit, values or None, at, 1.0)
    column = design.columns[:, :1]
    fitted = fit.state.matrix.columns
    name = listing(words)
    if (column[:, 0] != column[:, 0].clip(fitted.min(axis=1), fitted.max(axis=1))).any():
        name += f" {EXTRAPOLATED}"
    return Climates(column, {}, name=name)


def _check_values(spec: DesignSpec, values: Mapping[str, Any]) -> None:
    if values.keys() != set(spec.variables) or any(map(np.ndim, values.values())):
        raise OptionError(
            "A climate needs one value of each predictor: "
            f"{listing(spec.variables) or 'there are none'}. It was given "
            f"{listing(values) or 'none'}. A trend takes a 'time' as well."
        )
