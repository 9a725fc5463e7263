"""Any table of statistics as text: an analysis of variance, a test, predictions."""

from collections.abc import Collection, Hashable

import numpy as np
import xarray as xr

from climreg.core.significance import median
from climreg.show import text

_MOST_ROWS = _LISTED_CELLS = 40


def tabulate(
    title: str, table: xr.Dataset, cells: Collection[Hashable] = (), *, list_cells: bool = False
) -> text.Text:
    """Write a column for each variable. Over the dimensions `cells`, give medians and shares.

    With `list_cells`, a few stations get a row each instead.
    """
    alpha = table.attrs.get("alpha", 0.05)
    if len(cells) == 1 and table.sizes[next(iter(cells))] <= _LISTED_CELLS and list_cells:
        cells = ()
    if cells:
        title += " (medians and shares of the cells with values, not weighted by area)"
    dims = [dim for dim in next(iter(table.data_vars.values())).dims if dim not in cells]
    index = (
        xr.Dataset(coords={dim: table[dim].variable for dim in dims}).coords.to_index()
        if dims
        else None
    )
    columns: dict[str, list[str]] = {}
    for place, dim in enumerate(dims):
        assert index is not None
        columns[str(dim)] = [text.label(each) for each in index.get_level_values(place)]
    for name, each in table.data_vars.items():
        values = (
            each.transpose(*dims, *cells)
            .to_numpy()
            .reshape(len(index) if index is not None else 1, -1)
        )
        if name == "pvalue" and cells:
            columns[f"p <= {alpha:g}"] = [
                text.percent(_share(row <= alpha, ~np.isnan(row))) for row in values
            ]
        elif values.dtype.kind == "b":
            columns[str(name)] = [
                text.percent(row.mean()) if cells else "yes" * bool(row[0]) for row in values
            ]
        else:
            form = text.pvalue if name == "pvalue" else text.number
            columns[str(name)] = [form(median(row)) for row in values]
    if len(next(iter(columns.values()))) > _MOST_ROWS:
        half = _MOST_ROWS // 2
        columns = {name: [*each[:half], "...", *each[-half:]] for name, each in columns.items()}
    return text.lines(title, text.table(columns, left=len(dims)))


def _share(marked: np.typing.NDArray[np.bool_], among: np.typing.NDArray[np.bool_]) -> float:
    return float(marked.sum() / among.sum()) if among.any() else np.nan
