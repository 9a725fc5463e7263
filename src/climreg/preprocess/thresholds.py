"""The values that pass a threshold, which a season's count adds up."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.errors import ClimregError, OptionError
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.periods import Period

_PERCENTILE = re.compile(r"p?(\d+\.?\d*)%|p(\d+\.?\d*)")
# A value stored in single precision, such as 30.1, must not pass the threshold 30.1 by rounding.
_ROUNDING = 2e-7


@dataclass(frozen=True)
class Threshold:
    """What a count is of. `value` is in the data's units, or is a percentile of the `base`."""

    side: str
    value: float
    is_percentile: bool
    base: Period | None

    @classmethod
    def of(cls, how: str, above: object, below: object, base: Period | None) -> Self | None:
        """Read the options of `seasons`. Gives None unless they ask for a count."""
        sides = {
            side: value for side, value in (("above", above), ("below", below)) if value is not None
        }
        if len(sides) != (how == "count"):
            raise OptionError(
                "how='count' needs one of above= and below=, and they go with no other."
            )
        side, given = next(iter(sides.items()), ("", 0))
        percentile = _PERCENTILE.fullmatch(given.strip()) if isinstance(given, str) else None
        if base is not None and percentile is None:
            raise OptionError(
                "base= is the period of a percentile, as in above='90%'. Leave it out."
            )
        if not sides:
            return None
        if percentile is not None and float(percentile[1] or percentile[2]) <= 100:
            return cls(side, float(percentile[1] or percentile[2]), True, base)
        if isinstance(given, bool) or not (isinstance(given, Real) and np.isfinite(float(given))):
            raise OptionError(f"{side}= takes one number, or a percentile such as '90%'.")
        return cls(side, float(given), False, None)

    def counting(self, axis: TimeAxis, name: str) -> tuple[Callable[[Floats], Floats], str]:
        """Give what marks the values (cell, row) at these times as 1, 0 or NaN; and its words."""
        words = f"count {self.side} {self.value:g}"
        in_base = np.ones(len(axis), np.bool_) if self.base is None else axis.within(self.base)
        if not in_base.any():
            raise ClimregError(
                f"{name} runs from {axis.span()}, outside the base period {self.base!r}. Choose "
                "one within it."
            )
        if self.is_percentile:
            span = axis.at(np.flatnonzero(in_base)).span()
            words = f"count {self.side} percentile {self.value:g} of {span}"
        return functools.partial(self._marks, in_base), words

    def _marks(self, in_base: Booleans, series: Floats) -> Floats:
        limit: Floats | float = self.value
        if self.is_percentile:
            limit = _percentiles(series[:, in_base], self.value)[:, None]
        beyond = series - limit if self.side == "above" else limit - series
        return np.where(np.isnan(beyond), np.nan, beyond > _ROUNDING * np.abs(limit))


def _percentiles(series: Floats, percent: float) -> Floats:
    """Give the linear percentile of each series' values that are not NaN."""
    ordered = np.sort(series, axis=1)
    rank = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0) * percent / 100
    cells = np.arange(len(ordered))
    low = ordered[cells, np.floor(rank).astype(np.int64)]
    high = ordered[cells, np.ceil(rank).astype(np.int64)]
    return np.asarray(low + (high - low) * (rank % 1))
