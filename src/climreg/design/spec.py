"""A design described as plain data, so that it can be saved and applied to new predictors."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from climreg.design.cycle import Cycle
from climreg.errors import OptionError
from climreg.labelled.time.steps import Step, Unit

INTERCEPT = "intercept"
TREND = "trend"
MOST_TERMS = 20_000


def check_term_count(count: int) -> None:
    """Refuse a model of too many terms, before they are made."""
    if count > MOST_TERMS:
        raise OptionError(
            f"The model would have over {MOST_TERMS:,} terms, which is the limit. Cross fewer "
            "variables, or lower the degree of poly; many candidates can be given as a pool."
        )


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

    @property
    def is_timed(self) -> bool:
        """Whether it is a function of time alone."""
        return all(part.variable is None for part in self.parts)


@dataclass(frozen=True)
class Clock:
    """The time axis of a fit. The trend's column is (time - origin) / span."""

    unit: Unit
    stride: float
    origin: float
    span: float
    per: str
    offset: int = 0
    regular: bool = True

    @property
    def step(self) -> Step:
        """The time step."""
        return Step(self.unit, self.stride, self.offset, self.regular)

    @property
    def steps_per_year(self) -> int:
        """The number of time steps in a year, to the nearest."""
        return max(1, round(1 / self.stride if self.unit == "step" else 365.25 / self.step.days))

    def duration(self, steps: int) -> str:
        """Write a number of time steps, such as "4 months"."""
        count, unit = steps * self.stride, str(self.unit)
        if unit in ("step", "composite") or not self.regular:
            count, unit = steps, "year" if self.step.name == "yearly" else "step"
        elif unit == "second" and not count % 3600:
            count, unit = count / 3600, "hour"
        return f"{count:g} {unit}{'s' * (abs(count) != 1)}"


@dataclass(frozen=True)
class DesignSpec:
    """All that turns predictors into the columns of a design.

    Attributes
    ----------
    levels
        The values of each categorical variable. The first is the reference.
    response
        The functions that y is put through.
    prepared
        For each predictor made by `seasons` and the like: the steps, and its file's name.
    units
        Those that each predictor declared.
    """

    terms: tuple[Term, ...]
    cycle: Cycle
    clock: Clock | None
    levels: dict[str, tuple[str, ...]]
    response: tuple[str, ...] = ()
    prepared: dict[str, tuple[str, str]] = dataclasses.field(default_factory=dict)
    units: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def variables(self) -> list[str]:
        """The names of the predictors that the terms are made of."""
        names = (part.variable for term in self.terms for part in term.parts)
        return list(dict.fromkeys(name for name in names if name is not None))

    @property
    def groups(self) -> dict[str, list[int]]:
        """The positions of the terms that belong together, as a category's do."""
        groups: dict[str, list[int]] = {}
        for place, term in enumerate(self.terms):
            groups.setdefault(term.group, []).append(place)
        return groups

    @property
    def slope_groups(self) -> dict[str, list[int]]:
        """The groups other than the intercept."""
        return {name: places for name, places in self.groups.items() if self.terms[places[0]].parts}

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
        cycle, levels = Cycle(**_with_tuples(saved["cycle"])), _with_tuples(saved["levels"])
        return cls(
            terms,
            cycle,
            clock,
            levels,
            tuple(saved["response"]),
            _with_tuples(saved["prepared"]),
            saved["units"],
        )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
