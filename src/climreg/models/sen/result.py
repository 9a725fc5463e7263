"""The result of a Theil-Sen trend."""

import functools

import xarray as xr

from climreg.core.linear.regression import FitOptions
from climreg.core.status import Status
from climreg.models.regression import notes
from climreg.models.regression.cells import FittedCells
from climreg.models.regression.result import Fit
from climreg.models.sen.kernel import fit_slopes
from climreg.results.kernel import Kernel


class SenFit(Fit):
    """A Theil-Sen trend in every cell of y.

    It assumes no law for the errors. So R2 and the like are NaN, and so are the intervals of a
    prediction.

    It takes no weights or predictors, and its errors are serial or classical. See "The Theil-Sen
    trend" in docs/methods.md.

    Where half of the values are the series' least or greatest, as dry days are, the median slope is
    zero whatever the mean does. The same holds where several months are always dry. Such a cell is
    flagged MOSTLY_TIED, and has no estimate; use least squares, or seasonal totals.
    """

    def _without_method(self, name: str) -> str:
        return f"A Theil-Sen trend has no {name}. Fit it by least squares."

    @property
    def cells(self) -> FittedCells:
        """No covariance is kept, and a sigma2 of NaN leaves a prediction's intervals blank."""
        return FittedCells(self.dataset, self.state, errors="classical")

    def _kernel(self, options: FitOptions) -> Kernel:
        return functools.partial(fit_slopes, options=options)

    def _interval_offsets(self, places: list[int]) -> xr.DataArray:
        """The bounds are slopes of given ranks, so they do not lie evenly about the median."""
        skew = xr.Variable(self.coef.dims, self.state.cells["skew"].data[places])
        return super()._interval_offsets(places) + skew

    def _notes_on_cells(self) -> list[str]:
        lines = notes.on_aliased_terms(self.cells)
        if (self.status.to_numpy() & Status.MOSTLY_TIED).any():
            lines.append(
                "Where half of the values are the same, as dry days are, the median slope says "
                "nothing of the trend, and none is given. Use least squares, or seasonal totals "
                "(--season)."
            )
        if (self.stderr.to_numpy() == 0).any():
            lines.append(
                "Where most pairs of values tie, the median slope and its interval collapse to one "
                "number, whatever the rank test finds. Least squares measures such a trend better."
            )
        return lines + notes.on_serial_test(self.cells)
