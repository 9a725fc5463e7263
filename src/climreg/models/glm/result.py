"""The result of a Poisson, binomial or gamma regression."""

from typing import Literal

import numpy as np

from climreg.core.scored.glm import GLM
from climreg.core.status import Status
from climreg.models.glm.law import GLMLaw
from climreg.models.scored.result import ScoredFit, ScoredSettings

RANGES = {
    "poisson": "Counts cannot be below zero.",
    "binomial": "It takes zeros and ones, shares from 0 to 1, or counts with trials= (--trials).",
    "gamma": "Amounts must be above zero. Set dry values to NaN, or use family='poisson'.",
}
# Beyond this, the textbook's errors for counts are plainly too small.
_OVERDISPERSED = 1.5


class GLMFit(ScoredFit):
    """A generalised linear model in every cell of y. `effects` gives its slopes in plain terms.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, ...)
        On the scale of the link.
    dispersion, deviance, nobs, status : (...)
        `dispersion` is the variance over that of the law itself. The default errors grow with it.
    """

    @property
    def effect_kind(self) -> Literal["percent", "odds ratio", "plain", "other"]:
        """How a slope is read."""
        match self.settings.link:
            case "log":
                return "percent"
            case "logit":
                return "odds ratio"
            case "identity":
                return "plain"
        return "other"

    @classmethod
    def estimator_of(cls, settings: ScoredSettings) -> GLM:
        """Give the estimator that some settings describe."""
        return GLM(str(settings.method), str(settings.link), has_trials=settings.trials is not None)

    @property
    def law(self) -> GLMLaw:
        """How y is spread about the fit."""
        return GLMLaw(self.estimator_of(self.settings), self.settings.errors == "classical")

    def _notes_on_cells(self) -> list[str]:
        settings = self.settings
        lines = super()._notes_on_cells()
        if (self.status.to_numpy() & Status.OUT_OF_RANGE).any():
            lines.append(
                f"Some cells lie outside the {settings.method} family. "
                f"{RANGES[str(settings.method)]}"
            )
        is_spread = np.nan_to_num(self.dataset["dispersion"].to_numpy()) > _OVERDISPERSED
        if settings.errors == "classical" and settings.method != "gamma" and is_spread.mean() > 0.5:
            lines.append(
                f"The counts vary more than the {settings.method} law allows, so the classical p "
                "is too small. The default errors allow for that."
            )
        return lines
