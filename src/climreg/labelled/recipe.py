"""A design described as plain data, so that it can be saved and applied to new predictors."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from climreg.labelled.cycle import Cycle
from climreg.labelled.time import Unit

INTERCEPT = "intercept"
TREND = "trend"


@dataclass(frozen=True)
class Part:
    """One variable as a term uses it: lagged, put through `functions`, raised to a `power`.

    With a `level`, it is instead 1 where the variable has that value and 0 elsewhere. A
    `variable` of None is time, as the trend measures it.
    """

    variable: str | None
    lag: int = 0
    functions: tuple[str, ...] = ()
    power: int = 1
    categorical: bool = False
    level: str | None = None


@dataclass(frozen=True)
class Term:
    """One column: the product of its parts. The intercept has none.

    The columns of one category, or of one polynomial, share a `group`.
    """

    name: str
    parts: tuple[Part, ...]
    group: str
    units: str = ""


@dataclass(frozen=True)
class Clock:
    """The time axis of a fit. The trend's column is (time - origin) / span."""

    unit: Unit
    stride: float
    origin: float
    span: float
    per: str


@dataclass(frozen=True)
class Recipe:
    """All that turns predictors into the columns of a design.

    Attributes
    ----------
    levels
        The values of each categorical variable. The first is the reference.
    """

    terms: tuple[Term, ...]
    cycle: Cycle
    clock: Clock | None
    levels: dict[str, tuple[str, ...]]

    @property
    def names(self) -> list[str]:
        """The names of the terms."""
        return [term.name for term in self.terms]

    @property
    def intercept(self) -> bool:
        """Whether the first term is the constant."""
        return not self.terms[0].parts

    def to_dict(self) -> dict[str, Any]:
        """Give the recipe in the types of JSON."""
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Undo `to_dict`."""
        terms = tuple(
            Term(**term | {"parts": tuple(Part(**_with_tuples(part)) for part in term["parts"])})
            for term in saved["terms"]
        )
        clock = Clock(**saved["clock"]) if saved["clock"] else None
        return cls(
            terms, Cycle(**_with_tuples(saved["cycle"])), clock, _with_tuples(saved["levels"])
        )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
