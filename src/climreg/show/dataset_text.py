"""Any table of statistics as text: an analysis of variance, a test, predictions."""

from collections.abc import Collection, Hashable, Sequence
from math import prod

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.core.significance import median
from climreg.show import text

_MOST_ROWS = 40
_MOST_CELLS_LISTED = 40
_DEFAULT_ALPHA = 0.05


def tabulate(
    title: str,
    table: xr.Dataset,
    cells: Collection[Hashable] = (),
    *,
    list_cells: bool = False,
    digits: int = 4,
) -> text.Text:
    """Write a column for each variable, and a row for each combination of labels.

    The dimensions `cells` get no rows. Over them, a number is summed up by its median, a flag by
    the share of cells that have it, and a p-value by the share that is significant. With
    `list_cells`, a few stations get a row each instead.
    """
    cell_dims = list(cells)
    if list_cells and len(cell_dims) == 1 and table.sizes[cell_dims[0]] <= _MOST_CELLS_LISTED:
        cell_dims = []
    if cell_dims:
        title += " (medians and shares of the cells with values, not weighted by area)"
    first_variable = next(iter(table.data_vars.values()))
    row_dims = [dim for dim in first_variable.dims if dim not in cell_dims]
    n_rows = prod(table.sizes[dim] for dim in row_dims)
    alpha = table.attrs.get("alpha", _DEFAULT_ALPHA)

    columns = _label_columns(table, row_dims)
    for name, variable in table.data_vars.items():
        values = variable.transpose(*row_dims, *cell_dims).to_numpy().reshape(n_rows, -1)
        if name == "pvalue" and cell_dims:
            shares = [_share_significant(pvalues, alpha) for pvalues in values]
            columns[f"p <= {alpha:g}"] = [text.percent(share) for share in shares]
        else:
            columns[str(name)] = [
                _entry(name, row, digits, over_cells=bool(cell_dims)) for row in values
            ]
    shown = {heading: text.abridged(column, _MOST_ROWS) for heading, column in columns.items()}
    return text.lines(title, text.table(shown, left=len(row_dims)))


def _label_columns(table: xr.Dataset, row_dims: Sequence[Hashable]) -> dict[str, list[str]]:
    """Give a column of labels for each dimension. Together they run through every combination."""
    if not row_dims:
        return {}
    labels = xr.Dataset(coords={dim: table[dim].variable for dim in row_dims})
    index = labels.coords.to_index()
    return {
        str(dim): [text.label(value) for value in index.get_level_values(level)]
        for level, dim in enumerate(row_dims)
    }


def _entry(name: Hashable, values: AnyArray, digits: int, *, over_cells: bool) -> str:
    """Write one row of a variable from its values (cell,). A series has just one."""
    if values.dtype.kind == "b":
        if over_cells:
            return text.percent(values.mean())
        return "yes" if values[0] else ""
    if name == "pvalue":
        return text.pvalue(median(values))
    return text.number(median(values), digits)


def _share_significant(pvalues: Floats, alpha: float) -> float:
    """Give the share of the cells with a p-value (cell,) in which it is at most `alpha`."""
    n_tested = np.count_nonzero(~np.isnan(pvalues))
    if n_tested == 0:
        return np.nan
    return float(np.count_nonzero(pvalues <= alpha) / n_tested)
