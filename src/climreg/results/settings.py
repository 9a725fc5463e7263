"""How a result was made, as typed values. A dataset's `attrs` are written from them."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from climreg._version import __version__

# The reason for a model of the errors that the user named.
AS_ASKED = "as asked"


def saved_as_text(parse: Callable[[str], Any]) -> Any:
    """Declare an optional setting that `str` turns into an attribute, and `parse` turns back."""
    return field(default=None, metadata={"parse": parse})


class Span(NamedTuple):
    """The labels of the first and the last time used."""

    first: str
    last: str

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Undo `str`."""
        first, last = text.split(" to ")
        return cls(first, last)

    def overlaps(self, other: "Span") -> bool:
        """Tell whether two spans have a time in common."""
        return self.first <= other.last and other.first <= self.last


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all results record. Each is an attribute of the same name, unless it is None.

    Attributes
    ----------
    predictand, predictand_units
        The name of y, and its units or "".
    predictand_long_name
        What its file calls y in full, which figures prefer.
    rows
        How many rows of y were used. A cell may lack some of them.
    period, time_step
        Where the rows lie along time: their span, and the step's name, such as "monthly".
    stamped_month
        The month in which all of y's yearly rows are dated, if they may hold that month alone.
    cycle
        In words, the annual cycle that was fitted with the model.
    least_coverage
        The share of the period that a cell needs to count in a map.
    prepared
        In words, what `seasons` and the like had done to the data.
    errors, errors_reason
        The model of the errors, and why that one.
    source
        The program and version that computed the result.
    """

    predictand: str
    predictand_units: str
    predictand_long_name: str | None = None
    rows: int
    weighted: bool = False
    period: Span | None = saved_as_text(Span.parse)
    time_step: str | None = None
    stamped_month: str | None = None
    cycle: str | None = None
    min_count: int | None = None
    least_coverage: float | None = None
    prepared: str | None = None
    errors: str
    errors_reason: str
    alpha: float = 0.05
    level: float
    source: str = f"climreg {__version__}"

    @property
    def step_in_words(self) -> str:
        """The time step, with any month in which all rows are dated."""
        if self.stamped_month:
            return f"{self.time_step} (dated in {self.stamped_month})"
        return str(self.time_step)

    @classmethod
    def extending(cls, settings: "Settings", **more: Any) -> Self:
        """Add a family's own settings to the shared ones."""
        return cls(**vars(settings) | more)

    def to_attrs(self) -> dict[str, Any]:
        """Give the settings in types that NetCDF can hold."""
        attrs = {}
        for setting in dataclasses.fields(self):
            value = getattr(self, setting.name)
            if value is None:
                continue
            if "parse" in setting.metadata:
                value = str(value)
            elif isinstance(value, bool):
                value = int(value)
            attrs[setting.name] = value
        return attrs

    @classmethod
    def from_attrs(cls, attrs: Mapping[Any, Any]) -> Self:
        """Undo `to_attrs`, passing over other attributes. Raises TypeError if some are lacking."""
        values = {}
        for setting in dataclasses.fields(cls):
            if setting.name not in attrs:
                continue
            value = attrs[setting.name]
            if "parse" in setting.metadata:
                value = setting.metadata["parse"](value)
            values[setting.name] = value
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    """What a result with coefficients records besides.

    Attributes
    ----------
    trend_origin
        The time at which the trend's column is zero, if there is a trend.
    lags
        In words, how far each lagged predictor leads.
    """

    trend_origin: float | None = None
    lags: str | None = None
