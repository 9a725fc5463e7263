"""What a correlation records of how it was made."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from climreg.errors import plural
from climreg.results.settings import Settings, saved_as_text


class Names(tuple[str, ...]):
    """Names of variables, which are written with commas between them."""

    __slots__ = ()

    def __str__(self) -> str:
        return ", ".join(self)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Undo `str`."""
        return cls(text.split(", "))


class Duration(NamedTuple):
    """A length of time, such as 6 hours. The `unit` is singular."""

    length: float
    unit: str

    def __str__(self) -> str:
        return f"{self.length:g} {plural(self.unit, self.length)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Undo `str`."""
        length, unit = text.split()
        return cls(float(length), unit.removesuffix("s"))


@dataclass(frozen=True, kw_only=True)
class CorrelationSettings(Settings):
    """The settings of a correlation.

    Attributes
    ----------
    method
        "pearson" or "spearman".
    predictor
        The name of x, or the names of several.
    symmetric
        Set if the serial test treated y and x alike.
    lag_step
        The length of one lag, where the rows lie along time.
    given
        The terms that were held fixed.
    leads
        The time steps by which x leads, where there is one lag and it is not zero.
    searched
        In words, the lags among which each cell's best was chosen.
    """

    method: str
    predictor: str
    symmetric: bool | None = None
    lag_step: Duration | None = saved_as_text(Duration.parse)
    given: Names | None = saved_as_text(Names.parse)
    leads: int | None = None
    searched: str | None = None

    def lasting(self, n_lags: float) -> Duration:
        """Give the length of some lags."""
        step = self.lag_step or Duration(1, "step")
        return Duration(n_lags * step.length, step.unit)
