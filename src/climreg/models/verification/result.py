"""The result of `verify`."""

from typing import Self

import xarray as xr

from climreg.core.status import Status, has_flag
from climreg.errors import ClimregError, OptionError
from climreg.labelled.grid.joint_dims import Over
from climreg.models.hindcast import curves
from climreg.models.verification.area_scores import over_area
from climreg.models.verification.settings import VerificationSettings
from climreg.results.options import check_count
from climreg.results.result import Result
from climreg.results.significance import significant_cells


class Verification(Result[VerificationSettings]):
    """The scores of a forecast in each cell. docs/verification.md defines them.

    Attributes
    ----------
    r, spearman, two_afc, rmse, bias, msss, r_detrended
        These are the scores of values, or of an ensemble's mean.
    r_anomaly
        For data finer than yearly: r once the annual cycle is taken out of both.
    crps
        The continuous ranked probability score of an ensemble.
    rps, rpss, roc_area, roc_area_below, roc_area_above, generalised_roc, reliability
        These are the scores of tercile probabilities, or of an ensemble's shares of members.
    pvalue
        One-sided, for `r_anomaly` where there is one, and else for `r`. For probabilities it is of
        `r_category`.
    observed, predicted, climatology, probability, threshold
        What was scored, at each time.
    """

    settings_type = VerificationSettings

    @property
    def tested(self) -> str:
        """The name of the correlation that `pvalue` is of."""
        return next(name for name in ("r_category", "r_anomaly", "r") if name in self.dataset)

    def significant(
        self, alpha: float | None = None, *, method: str = "fdr", over: Over = None
    ) -> xr.DataArray:
        """Mark the cells whose correlation is above zero. `Fit.significant` has the options."""
        return significant_cells(self, self["pvalue"], alpha, method, over)

    def area_scores(self) -> xr.Dataset:
        """Give the scores over all cells, weighted by area, and the share that is `significant`.

        `rmse`, `msss` and `rpss` pool the cells' errors, and the others are means.
        """
        result = self.compute()
        return over_area(result.dataset, result.significant())

    def reliability_curve(self, bins: int = 5) -> xr.Dataset:
        """Give, for each category and bin of probability, what was forecast and what happened."""
        check_count("bins", bins, least=1)
        return curves.reliability_curve(self._with_probabilities(), bins)

    def roc_curve(self) -> xr.Dataset:
        """Give the rates of hits and false alarms, for a warning issued at each probability."""
        return curves.roc_curve(self._with_probabilities())

    def tabulated(self) -> xr.Dataset:
        """Give the scores, without the values at each time."""
        return self.dataset.drop_dims(
            [dim for dim in self.dataset.dims if dim not in self.cell_dims]
        )

    def _with_probabilities(self) -> xr.Dataset:
        if "probability" not in self.dataset:
            raise OptionError("Single values have no such curve. Verify members or probabilities.")
        return self.compute().dataset

    def _completed(self) -> Self:
        result = super()._completed()
        is_wrong = has_flag(result.cell_flags(), Status.OUT_OF_RANGE)
        if is_wrong.any() and not result["nobs"].any():
            raise ClimregError(
                "The forecast's probabilities are not shares from 0 to 1 that sum to one. Divide "
                "percentages by 100, or give them the units '%'."
            )
        return result
