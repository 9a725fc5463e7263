"""The terms of a line that bends or jumps."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from climreg.core.searched.candidates import BreakShape
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import BREAK_NAMES, Part, Term
from climreg.design.terms import TREND_TERM
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.time.axis import TimeAxis

# The values of `breaks` that leave the times to a search.
SEARCHES = ("best", "auto")
_MOST_BREAKS = 100


def is_search(breaks: object) -> bool:
    """Tell whether the option `breaks` asks for a search."""
    return isinstance(breaks, str) and breaks in SEARCHES


def break_shapes(jump: object) -> tuple[BreakShape, ...]:
    """Give the shapes that each break has, by the option `jump`."""
    check_choice("jump", jump, [False, True, "only"])
    if jump == "only":
        return ("jump",)
    return ("bend", "jump") if jump else ("bend",)


def break_times(breaks: object, axis: TimeAxis | None) -> list[float]:
    """Read one time or several, in rising order. A date stands for the first row from then on."""
    listed = [breaks] if isinstance(breaks, str) else np.ravel(np.asarray(breaks, object)).tolist()
    if not 0 < len(listed) <= _MOST_BREAKS:
        raise OptionError(f"breaks= takes from 1 to {_MOST_BREAKS} times, or 'best' or 'auto'.")
    return sorted({_time_of(when, axis) for when in listed})


def with_breaks(
    terms: Sequence[Term], times: Sequence[float | None], shapes: Sequence[BreakShape]
) -> list[Term]:
    """Put the terms of breaks after the trend. A time of None is left for each cell to choose."""
    terms = list(terms)
    place = int(bool(terms) and not terms[0].parts)
    if TREND_TERM in terms:
        place = terms.index(TREND_TERM) + 1
    elif "bend" in shapes:
        terms.insert(place, TREND_TERM)
        place += 1
    added = []
    for shape in shapes:
        for time in times:
            term = Term(
                BREAK_NAMES[shape], (Part(None, shape=shape, since=time),), BREAK_NAMES[shape]
            )
            if len(times) > 1:
                term = replace(term, name=f"{term.name}[{time:.7g}]")
            added.append(term)
    return [*terms[:place], *added, *terms[place:]]


def check_breaks_inside(matrix: DesignMatrix, axis: TimeAxis) -> None:
    """Refuse a break that has no rows on one side. `axis` is that of the rows used."""
    for term in matrix.spec.terms:
        since = term.parts[0].since if term.shape else None
        if since is None:
            continue
        rows_after = axis.times > since if term.shape == "bend" else axis.times >= since
        if not (rows_after.any() and (axis.times < since).any()):
            raise ClimregError(
                f"The break at {since:.7g} does not lie inside the rows used, {axis.span()}. "
                "Choose a time within them, or 'best' to search for one."
            )


def _time_of(when: object, axis: TimeAxis | None) -> float:
    not_a_time = OptionError(
        f"The break {when!r} is not a time. Write a year such as 1998, a date such as '1998-06', "
        "or in place of any times 'best' or 'auto'."
    )
    if isinstance(when, bool):
        raise not_a_time
    if isinstance(when, Real | str):
        try:
            time = float(when)
        except ValueError:
            pass
        else:
            if not np.isfinite(time):
                raise not_a_time
            return time
    if axis is None:
        raise not_a_time
    try:
        from_then_on = axis.within((when, None))
    except OptionError:
        raise not_a_time from None
    if not from_then_on.any():
        raise ClimregError(
            f"The break {when} comes after the record, {axis.span()}. Choose another."
        )
    return float(axis.times[from_then_on].min())
