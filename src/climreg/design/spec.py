"""A design described as plain data, so that it can be saved and applied to new predictors.

The names of the fields of these classes, and of `Cycle`, are part of the saved format.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from climreg.core.searched.candidates import BreakShape
from climreg.design.cycle import Cycle
from climreg.errors import OptionError, plural
from climreg.labelled.time.dates import HOUR, MEAN_YEAR
from climreg.labelled.time.steps import Step, Unit

INTERCEPT = "intercept"
TREND = "trend"
# The names of the terms of a break, by its shape.
BREAK_NAMES: dict[BreakShape, str] = {"bend": "change", "jump": "jump"}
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
    `variable` of None is time, as the trend measures it. With a `shape`, that is made a bend or a
    jump at the time `since`; it stays time itself where each cell is to choose its own.
    """

    variable: str | None
    lag: int = 0
    functions: tuple[str, ...] = ()
    power: int = 1
    categorical: bool = False
    level: str | None = None
    shape: BreakShape | None = None
    since: float | None = None

    @property
    def name(self) -> str:
        """The part as a formula writes it, such as "log(lag(flow, 2))"."""
        if self.shape is not None:
            return BREAK_NAMES[self.shape]
        name = TREND if self.variable is None else self.variable
        if self.lag:
            name = f"lag({name}, {self.lag})"
        for function in self.functions:
            name = f"{function}({name})"
        if self.power != 1:
            name = f"{name}^{self.power}"
        return name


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

    @property
    def shape(self) -> BreakShape | None:
        """That of its break, if it is one."""
        return self.parts[0].shape if self.parts else None


@dataclass(frozen=True)
class Clock:
    """The time axis of a fit. The trend's column is (time - origin) / span.

    Attributes
    ----------
    unit, stride, offset, regular
        The fields of the time step, as `Step` describes them.
    origin
        The middle of the record.
    span, per
        The length and the name of the period that the trend is given for, such as 10 and "decade".
    """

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
        steps = 1 / self.stride if self.unit == "step" else MEAN_YEAR / self.step.days
        return max(1, round(steps))

    def column(self, times: Any) -> Any:
        """Give the trend's column at some times."""
        return (times - self.origin) / self.span

    def time(self, column: Any) -> Any:
        """Undo `column`."""
        return self.origin + self.span * column

    def duration(self, steps: float) -> str:
        """Write a number of time steps, such as "4 months"."""
        if self.unit in ("step", "composite") or not self.regular:
            return _quantity(steps, "year" if self.step.name == "yearly" else "step")
        count = steps * self.stride
        if self.unit == "second" and count % HOUR == 0:
            return _quantity(count / HOUR, "hour")
        return _quantity(count, self.unit)


@dataclass(frozen=True)
class DesignSpec:
    """All that turns predictors into the columns of a design.

    Attributes
    ----------
    terms, cycle
        The columns. Those of the annual cycle come first.
    clock
        The time axis, or None where the model takes no account of time.
    levels
        The values of each categorical variable. The first is the reference.
    response
        The functions that y is put through.
    prepared
        For each predictor made by `seasons` and the like: the steps, and its file's name.
    units
        The units that each predictor declared.
    season, seasons
        The months of each year that y holds, and those of each predictor, where they are known.
    issued
        The calendar months in which each predictor that is a seasonal forecast was issued.
    regrid
        How predictor fields are interpolated to y's cells, if they are.
    """

    terms: tuple[Term, ...]
    cycle: Cycle
    clock: Clock | None
    levels: dict[str, tuple[str, ...]]
    response: tuple[str, ...] = ()
    prepared: dict[str, tuple[str, str]] = dataclasses.field(default_factory=dict)
    units: dict[str, str] = dataclasses.field(default_factory=dict)
    season: tuple[int, ...] = ()
    seasons: dict[str, tuple[int, ...]] = dataclasses.field(default_factory=dict)
    issued: dict[str, tuple[int, ...]] = dataclasses.field(default_factory=dict)
    regrid: str | None = None

    @property
    def variables(self) -> list[str]:
        """The names of the predictors that the terms are made of."""
        names = (part.variable for term in self.terms for part in term.parts)
        return list(dict.fromkeys(name for name in names if name is not None))

    @property
    def groups(self) -> dict[str, list[int]]:
        """The positions of the terms that belong together, as a category's do."""
        groups: dict[str, list[int]] = {}
        for position, term in enumerate(self.terms):
            groups.setdefault(term.group, []).append(position)
        return groups

    @property
    def slope_groups(self) -> dict[str, list[int]]:
        """The groups other than the intercept."""
        return {
            name: positions
            for name, positions in self.groups.items()
            if self.terms[positions[0]].parts
        }

    @property
    def names(self) -> list[str]:
        """The names of the terms."""
        return [term.name for term in self.terms]

    @property
    def intercept(self) -> bool:
        """Whether the first term is the constant."""
        return not self.terms[0].parts

    def to_dict(self) -> dict[str, Any]:
        """Give the specification in the types of JSON."""
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Undo `to_dict`."""
        return cls(
            terms=tuple(_term_from_dict(term) for term in saved["terms"]),
            cycle=Cycle(**_with_tuples(saved["cycle"])),
            clock=Clock(**saved["clock"]) if saved["clock"] else None,
            levels=_with_tuples(saved["levels"]),
            response=tuple(saved["response"]),
            prepared=_with_tuples(saved["prepared"]),
            units=saved["units"],
            season=tuple(saved.get("season", ())),
            seasons=_with_tuples(saved.get("seasons", {})),
            issued=_with_tuples(saved.get("issued", {})),
            regrid=saved.get("regrid"),
        )


def _quantity(count: float, unit: str) -> str:
    return f"{count:g} {plural(unit, count)}"


def _term_from_dict(saved: dict[str, Any]) -> Term:
    parts = tuple(Part(**_with_tuples(part)) for part in saved["parts"])
    fields: dict[str, Any] = {**saved, "parts": parts}
    return Term(**fields)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """Turn back into tuples the values that JSON has made lists."""
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
