"""The result of checking a fit's assumptions."""

import xarray as xr

from climreg.models.diagnostics.verdicts import verdicts
from climreg.models.regression.settings import FitSettings
from climreg.results.result import Result


class Diagnostics(Result[FitSettings]):
    """A check of each assumption of a fit, in every cell.

    Attributes
    ----------
    failed : (check, ...)
        Where an assumption is in doubt.
    durbin_watson, ljung_box, breusch_pagan, jarque_bera, reset, cycle, outlier : (...)
        Each has a `_pvalue` too.
    lag1, condition_number, max_leverage, max_cooks_distance : (...)
    vif : (predictor, ...)
    leverage, studentised, cooks_distance : (time, ...)
        For a series, or on request.
    """

    settings_type = FitSettings

    @property
    def verdicts(self) -> dict[str, str]:
        """Say in plain words what each check found."""
        return verdicts(self.compute().dataset, self.settings)

    def shares_in_doubt(self) -> xr.DataArray:
        """Give, for each check, the share of the checked cells that fail it."""
        n_checked = int(self.dataset["lag1"].count())
        return self.dataset["failed"].sum(self.status.dims) / max(1, n_checked)

    def tabulated(self) -> xr.Dataset:
        """Give the variables that have one value for each cell."""
        cells = set(self.status.dims)
        names = [name for name, variable in self.dataset.items() if set(variable.dims) == cells]
        return self.dataset[names]

    def _notes_on_statistics(self) -> list[str]:
        """Every cell is checked, however little of the period it has."""
        return []
