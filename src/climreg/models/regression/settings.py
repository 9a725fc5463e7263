"""What a fit records of how it was made."""

from dataclasses import dataclass

from climreg.results.settings import ModelSettings

LEAST_SQUARES = "ols"


@dataclass(frozen=True, kw_only=True)
class FitSettings(ModelSettings):
    """`method` names the estimator, unless that is least squares. `bandwidth` is that of "hac"."""

    method: str | None = None
    bandwidth: int | None = None

    @property
    def estimator(self) -> str:
        """The estimator's name in the table of families."""
        return self.method or LEAST_SQUARES

    @property
    def model(self) -> str:
        """What the coefficients describe. Fits can be compared only where this is the same."""
        return "the mean"
