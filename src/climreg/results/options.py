"""The options that mean the same in every family, and their checks."""

from dataclasses import dataclass

import numpy as np

from climreg.core.linear.error_models import ERROR_MODELS
from climreg.design.clock import YEARS_PER
from climreg.errors import OptionError, check_choice, check_fraction
from climreg.labelled import regridding
from climreg.labelled.inputs import Predictand
from climreg.labelled.time.periods import Period

# These models of the errors need the rows in order of time.
_ALONG_TIME = ("serial", "neff", "hac", "gls")


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    """Which rows to use, and what to assume of them. `climreg.regress` describes each option."""

    errors: str = "auto"
    time: bool | None = None
    cycle: bool | str = "auto"
    period: Period | None = None
    per: str = "decade"
    weights: Predictand | None = None
    min_count: int | None = None
    coverage: float | None = None
    screen: bool = True
    regrid: str | None = None
    alpha: float = 0.05
    level: float = 0.95

    def __post_init__(self) -> None:
        check_choice("errors", self.errors, ["auto", *ERROR_MODELS])
        check_choice("cycle", self.cycle, ["auto", True, False])
        check_choice("per", self.per, YEARS_PER)
        check_fraction("alpha", self.alpha)
        check_fraction("level", self.level)
        if self.time is not None:
            check_choice("time", self.time, [True, False])
        if self.regrid is not None:
            check_choice("regrid", self.regrid, regridding.METHODS)
        if self.min_count is not None:
            _check_min_count(self.min_count)
        if self.coverage is not None:
            _check_coverage(self.coverage)
        if self.time is False and self.errors in _ALONG_TIME:
            raise OptionError(
                f"time=False declares the rows independent. Drop it, or errors={self.errors!r}."
            )

    @property
    def need_time(self) -> bool:
        """Whether these options make sense only along a time axis."""
        return self.cycle is True or self.errors in _ALONG_TIME

    @property
    def cycle_wanted(self) -> bool | str:
        """The option `cycle`. Rows that are declared independent get one only if they ask."""
        if self.time is False and self.cycle == "auto":
            return False
        return self.cycle


def check_count(name: str, value: object, least: int) -> None:
    """Refuse what is not a whole number of `least` or more."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise OptionError(f"{name}={value!r} is not a whole number of {least} or more.")


def _check_min_count(min_count: object) -> None:
    if not (isinstance(min_count, int | np.integer) and min_count > 0):
        raise OptionError(f"min_count={min_count!r} is not a whole number above zero.")


def _check_coverage(coverage: object) -> None:
    if not (isinstance(coverage, int | float | np.number) and 0 <= coverage <= 1):
        raise OptionError(f"coverage={coverage!r} is not a share from 0 to 1, such as 0.7.")
