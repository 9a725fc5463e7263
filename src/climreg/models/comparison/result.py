"""The result of comparing two fits."""

from dataclasses import dataclass

import xarray as xr

from climreg.results.estimates.result import Estimates
from climreg.results.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ComparisonSettings(Settings):
    """What was compared, and how.

    Attributes
    ----------
    first_name, second_name
        Each record, in words that tell it from the other.
    paired, pairing_reason
        Whether their difference was fitted, and why or why not.
    """

    first_name: str
    second_name: str
    paired: bool
    pairing_reason: str


class Comparison(Estimates[ComparisonSettings]):
    """The differences between the slopes of two fits, and their tests.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, ...)
        Those of the difference: the first fit's slope less the second's.
    first, second : (term, ...)
        The two slopes. For a paired comparison, they are those of the values that both have.
    nobs, status : (...)
        The number of values, and the flags.
    """

    settings_type = ComparisonSettings

    @property
    def difference(self) -> xr.DataArray:
        """The first slope less the second, which is `coef`."""
        return self.dataset["coef"]
