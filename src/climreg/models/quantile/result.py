"""The result of a quantile regression."""

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Floats
from climreg.core.scored.quantile import Quantile
from climreg.core.status import Status
from climreg.errors import NoSuchMethodError
from climreg.models.scored.law import AtRows
from climreg.models.scored.result import ScoredFit, ScoredSettings


class _NoLaw:
    """A quantile is the linear predictor, and says nothing of the rest of the distribution."""

    def fitted(self, at: AtRows) -> Floats:
        return at.linear

    def mean(self, at: AtRows) -> Floats:
        return at.linear

    def quantiles(self, at: AtRows, stderr: Floats, tails: Floats) -> list[Floats]:
        return [np.full(at.linear.shape, np.nan) for _ in tails]

    def probabilities(self, at: AtRows, values: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError


class QuantileFit(ScoredFit):
    """A quantile of y as a linear function of the predictors, in every cell.

    A prediction's `mean` is that quantile, and it has no bounds for a new value. Nor are there
    diagnostics, since no law is assumed. Several quantiles are each fitted alone, so their lines
    may cross.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, ...)
        As for any `Fit`.
    objective, nobs, status : (...)
        `objective` is the sum of tilted absolute residuals, of which the fit is the exact minimum.
    """

    @classmethod
    def estimator_of(cls, settings: ScoredSettings) -> Quantile:
        """Give the estimator that some settings describe."""
        assert settings.quantile is not None
        return Quantile(settings.quantile)

    @property
    def law(self) -> _NoLaw:
        """What can be said of y's spread about the fit."""
        return _NoLaw()

    def _by_law(self, what: str, y: Source | None) -> xr.Variable:
        if what == "quantile residuals":
            raise NoSuchMethodError(
                "A quantile regression assumes no law, so it has no quantile residuals to check. "
                "Look at its residuals, or fit several quantiles."
            )
        return super()._by_law(what, y)

    def _notes_on_cells(self) -> list[str]:
        lines = super()._notes_on_cells()
        flags = self.status.to_numpy()
        if (flags & Status.MOSTLY_TIED).any():
            lines.append(
                "Where many values tie at the quantile, as dry days do at zero, its slope is zero "
                "whatever the rest do, and none is given. Take a higher quantile, or count the "
                "days."
            )
        if ((flags & Status.TOO_FEW_VALUES != 0) & (self.dataset["nobs"].to_numpy() > 0)).any():
            lines.append(
                "A quantile needs at least as many values beyond it as the model has terms."
            )
        return lines
