"""The result of checking a fit's assumptions."""

import xarray as xr

from climreg.models.diagnostics.verdicts import verdicts
from climreg.models.regression.settings import FitSettings
from climreg.results.result import Result


class Diagnostics(Result[FitSettings]):
    """A check of each assumption of a fit, in every cell, on its weighted least-squares residuals.

    Each test has a variable for its p-value too, such as `reset_pvalue`. Under serial errors, the
    checks of variance, normality, linearity and the cycle allow for serial correlation, which would
    otherwise fail them.

    Attributes
    ----------
    failed : (check, ...)
        Where an assumption is in doubt. That is where p is under alpha, unless said otherwise.
    lag1, durbin_watson, ljung_box : (...)
        Independence, which is in doubt if either p is under alpha / 2. Durbin-Watson's is
        one-sided, from its exact mean and variance. Ljung-Box takes up to 10 lags.
    breusch_pagan : (...)
        Constant variance, by the studentised test.
    jarque_bera : (...)
        Normality.
    reset : (...)
        Linearity, against squares and cubes.
    cycle : (...)
        An annual cycle of two harmonics, if none was fitted.
    vif, condition_number : (predictor, ...) and (...)
        Collinearity of the centred and scaled predictors. It is in doubt if a VIF is over 10.
    max_leverage : (...)
        It is in doubt if over both 0.2 and 3 p / n, for p terms and n values.
    outlier : (...)
        The largest studentised residual, with Bonferroni's p.
    max_cooks_distance : (...)
        The influence of one row, which is in doubt if over 1.
    leverage, studentised, cooks_distance : (time, ...)
        Those of each row: for a series, or with per_row=True.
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
