"""The windows of a record: where each starts, and which rows it has."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from climreg.core.arrays import AnyArray, Integers
from climreg.core.linear.running import Windows
from climreg.errors import ClimregError, OptionError
from climreg.labelled.time.axis import TimeAxis
from climreg.results.options import check_count

# With window="all", the shortest is the shortest that the default test takes.
_SHORTEST_OF_ALL = 10
_MOST_WINDOWS = 250_000
# A first or a last year with a smaller share of the usual rows is not whole.
_WHOLE_YEAR = 0.95


@dataclass(frozen=True)
class WindowGrid:
    """Windows of some lengths, from some starts.

    Attributes
    ----------
    periods : (row,)
        The year of each row; or for an undated record, its time step.
    starts, labels : (start,)
        The first period of each window, and what users call it.
    last
        The last period that a window may have.
    rows_in_period
        How many rows a period usually has.
    """

    periods: Integers
    starts: Integers
    labels: AnyArray
    lengths: Integers
    is_one_length: bool
    last: int
    rows_in_period: float
    unit: str
    notes: list[str]

    @classmethod
    def of(cls, axis: TimeAxis, window: object) -> Self:
        """Lay out the windows that the option `window` asks for, along the rows used."""
        is_dated = axis.unit != "step"
        if not is_dated:
            periods = axis.steps
        elif axis.unit == "year":
            periods = axis.keys
        else:
            periods = np.floor(axis.times).astype(np.int64)
        distinct, first_rows, counts = np.unique(periods, return_index=True, return_counts=True)
        spacing = np.median(np.diff(distinct)) if len(distinct) > 1 else 1
        usual_count = np.median(counts[1:-1] if len(counts) > 2 else counts)

        is_whole = np.ones(len(distinct), np.bool_)
        if axis.step.regular:
            is_whole[[0, -1]] = counts[[0, -1]] >= _WHOLE_YEAR * usual_count
        notes = [f"{year} is not whole, so no window has it." for year in distinct[~is_whole]]
        whole = distinct[is_whole]
        labels = whole if is_dated else axis.times[first_rows[is_whole]]
        # A row of a decadal record stands for the years up to the next.
        last = int(whole[-1] + max(spacing - 1, 0))

        unit = "year" if is_dated else "step"
        span = last - int(whole[0]) + 1
        lengths = _lengths(window, span)
        if lengths[-1] > span:
            raise ClimregError(
                f"A window of {lengths[-1]} {unit}s is longer than the {span} whole {unit}s of the "
                f"record, {axis.span()}. Choose a shorter one."
            )
        fits = whole + lengths[0] - 1 <= last
        if len(lengths) * fits.sum() > _MOST_WINDOWS:
            raise OptionError(
                f"That makes {len(lengths) * fits.sum():,} windows, and the limit is "
                f"{_MOST_WINDOWS:,}. List fewer lengths, or take a shorter period."
            )
        return cls(
            periods=periods,
            starts=whole[fits],
            labels=labels[fits],
            lengths=lengths,
            is_one_length=not isinstance(window, Iterable),
            last=last,
            rows_in_period=float(usual_count / spacing),
            unit=unit,
            notes=notes,
        )

    @property
    def dims(self) -> tuple[str, ...]:
        """The dimensions along which the windows lie."""
        return ("start",) if self.is_one_length else ("window", "start")

    @property
    def shape(self) -> tuple[int, ...]:
        """Their sizes."""
        return (len(self.lengths), len(self.starts))[-len(self.dims) :]

    @property
    def coords(self) -> dict[str, Any]:
        """Their labels. One length is a scalar."""
        length_attrs = {"long_name": f"length of the window, in {self.unit}s"}
        window = ((), self.lengths[0]) if self.is_one_length else ("window", self.lengths)
        return {
            "window": (*window, length_attrs),
            "start": ("start", self.labels, {"long_name": f"first {self.unit} of the window"}),
        }

    def windows(self, coverage: float) -> Windows:
        """Give the rows of every window, in the order of `shape`. One past the record has none."""
        lengths, starts = np.meshgrid(self.lengths, self.starts, indexing="ij")
        first = np.searchsorted(self.periods, starts)
        stop = np.searchsorted(self.periods, starts + lengths)
        stop = np.where(starts + lengths - 1 <= self.last, stop, first)
        least_count = (coverage * self.rows_in_period * lengths).round(9)
        return Windows(first.ravel(), stop.ravel(), least_count.ravel().astype(np.float64))


def _lengths(window: object, span: int) -> Integers:
    """Read one length, several or "all" as rising whole numbers."""
    if isinstance(window, str):
        if window != "all":
            raise OptionError(f"window={window!r} is not known. Give a length, a list, or 'all'.")
        return np.arange(_SHORTEST_OF_ALL, max(span, _SHORTEST_OF_ALL) + 1)
    listed = list(islice(window, _MOST_WINDOWS + 1)) if isinstance(window, Iterable) else [window]
    for length in listed or [window]:
        check_count("window", length, least=2)
    return np.unique(np.minimum(np.array(listed, object), np.iinfo(np.int32).max).astype(np.int64))
