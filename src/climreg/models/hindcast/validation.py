"""Which years are withheld: the options, and the folds that they make."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from climreg.core.arrays import Integers
from climreg.core.hindcast.folds import SCHEMES, Fold, make_folds
from climreg.core.hindcast.run import LEAST_VERIFIED
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.time.axis import TimeAxis
from climreg.results.options import check_count

USUAL_WINDOW = 5
_BLOCK_GAP = 2
_MOST_FOLDS = 2000
_ADVISED_FOLDS = 20


class Folds(NamedTuple):
    """The folds, and those of the `HindcastSettings` that record them."""

    folds: list[Fold]
    recorded: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Validation:
    """`climreg.hindcast` describes the options. `scheme` is its `validation`."""

    scheme: str
    leave_out: int
    gap: int | None
    min_years: int | None

    def __post_init__(self) -> None:
        check_choice("validation", self.scheme, SCHEMES)
        check_count("leave_out", self.leave_out, 1)
        if self.gap is not None:
            check_count("gap", self.gap, 0)
        if self.min_years is not None:
            check_count("min_years", self.min_years, 2)
        if self.scheme == "window" and self.leave_out % 2 == 0:
            raise OptionError(
                f"A window of {self.leave_out} years has no middle year. Make leave_out= "
                "(--leave-out) odd, or use the validation 'blocks'."
            )
        if self.scheme == "window" and self.gap is not None:
            raise OptionError(
                "gap= goes with the validation 'blocks' or 'forward'. To widen a window, raise "
                "leave_out=."
            )
        if self.scheme == "forward" and self.leave_out != USUAL_WINDOW:
            raise OptionError("leave_out= does not go with validation='forward'. Use gap=.")
        if self.scheme != "forward" and self.min_years is not None:
            raise OptionError("min_years= goes with validation='forward'. Leave it out.")

    def folds(self, axis: TimeAxis | None, rows: Integers) -> Folds:
        """Cut the `rows` used into folds of whole years. Rows without dates count as years."""
        years, unit = _years(axis, rows)
        n_years = len(np.unique(years))
        gap = self.gap
        if gap is None:
            gap = _BLOCK_GAP if self.scheme == "blocks" else 0
        min_years = self.min_years or max(2, n_years // 2)

        n_folds = {
            "window": n_years,
            "blocks": n_years // self.leave_out,
            "forward": n_years - min_years,
        }
        if n_folds[self.scheme] > _MOST_FOLDS:
            raise ClimregError(
                f"{n_years:,} {unit}s would make over {_MOST_FOLDS:,} folds. Use the validation "
                f"'blocks', with leave_out= (--leave-out) of {math.ceil(n_years / _ADVISED_FOLDS)} "
                "or so."
            )
        folds = make_folds(years, self.scheme, self.leave_out, gap, min_years)
        if sum(len(fold.tests) for fold in folds) < LEAST_VERIFIED:
            remedy = "Use a longer period"
            if self.scheme == "forward":
                remedy += ", or lower min_years= or gap="
            raise ClimregError(
                f"Of {n_years} {unit}s, this validation would predict fewer than {LEAST_VERIFIED} "
                f"values. {remedy}."
            )

        recorded = {"validation": self.scheme, "validation_unit": unit, "outer_folds": len(folds)}
        if self.scheme == "forward":
            recorded["min_years"] = min_years
        else:
            recorded["leave_out"] = self.leave_out
        if self.scheme != "window":
            recorded["gap"] = gap
        return Folds(folds, recorded)


def _years(axis: TimeAxis | None, rows: Integers) -> tuple[Integers, str]:
    """Give the year of each row, or what stands for one, and its name."""
    if axis is None:
        return rows, "row"
    if axis.unit == "step":
        return axis.steps, "row"
    if axis.unit == "year":
        return axis.keys, "year"
    return axis.dates.year, "year"
