"""Marking the cells of a map that are significant."""

from typing import Any

import xarray as xr

from climreg.core.significance import discoveries
from climreg.errors import check_choice, check_fraction
from climreg.labelled.grid.joint_dims import Over, jointly_tested_dims
from climreg.labelled.metadata import described
from climreg.results.area import on_the_map
from climreg.results.result import Result


def significant_cells(
    result: Result[Any], pvalue: xr.DataArray, alpha: float | None, method: str, over: Over
) -> xr.DataArray:
    """Mark where one of a result's p-values is significant. `Fit.significant` has the options."""
    if alpha is None:
        alpha = result.settings.alpha
    check_fraction("alpha", alpha)
    check_choice("method", method, ["fdr", "pointwise"])
    pvalue = on_the_map(pvalue, result.status)
    axes = pvalue.get_axis_num(jointly_tested_dims(pvalue, over))
    if method == "pointwise":
        marks = pvalue <= alpha
        rule = f"p <= {alpha:g}"
    else:
        marks = pvalue.copy(data=_discoveries(pvalue, alpha, axes))
        rule = f"false discovery rate {alpha:g}"
    marks.attrs = pvalue.attrs | described(f"significant at {rule}")
    return marks.rename("significant")


def _discoveries(pvalue: xr.DataArray, alpha: float, axes: tuple[int, ...]) -> Any:
    if pvalue.chunks:
        # The threshold depends on every p-value, so they go in one chunk.
        return pvalue.chunk(-1).data.map_blocks(discoveries, alpha, axes, dtype=bool)
    return discoveries(pvalue.to_numpy(), alpha, axes)
