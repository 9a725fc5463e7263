"""The same model in many windows of a record. See "Running trends" in docs/methods.md."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.flags import survey_cells
from climreg.core.linear.regression import TERM_STATISTICS, FitOptions, fit_cells
from climreg.core.linear.running_sums import SummedWindows
from climreg.core.status import Status, is_fitted

# Windows that share a design are fitted in one call, as so many cells at the most.
_MOST_CELLS = 250_000
# Two windows' columns of time that agree to so many decimals differ by rounding alone.
_TIME_DECIMALS = 9


class Windows(NamedTuple):
    """Runs of rows. Each array is (window,).

    Attributes
    ----------
    first, stop
        A window's first row, and the one after its last. They are equal where it has no rows.
    least_count
        The values that it needs to stand for its period.
    """

    first: Integers
    stop: Integers
    least_count: Floats


def fit_windows(
    y: Cells, design: Design, windows: Windows, options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    """Fit each window of each cell, as if it were the whole record.

    Gives the `TERM_STATISTICS` (slope, window, cell), `nobs` and `status` (window, cell), and
    `n_markers` (cell,). The slopes are the columns after the base.
    """
    shape = (len(windows.first), y.n_cells)
    n_slopes = len(design.columns) - design.n_base
    results: dict[str, AnyArray] = {name: np.empty((n_slopes, *shape)) for name in TERM_STATISTICS}
    results["nobs"] = np.empty(shape, np.int32)
    results["status"] = np.empty(shape, np.int16)
    has_rows = windows.stop > windows.first
    _blank(results, np.flatnonzero(~has_rows), slice(None))
    places = np.flatnonzero(has_rows)

    coverage, status, n_markers = survey_cells(y, design, schedule)
    is_due = status != Status.EMPTY
    summed = SummedWindows.of(design, windows.first[places], windows.stop[places], options)
    if summed is None:
        _blank(results, slice(None), np.flatnonzero(~is_due))
    else:
        is_whole = (status == 0) & (coverage.count == design.n_rows)
        is_due &= ~summed.fill(y, is_whole, places, results, schedule)

    cells = np.flatnonzero(is_due)
    if len(cells):
        for alike in _sharing_a_design(y, design, windows, places):
            _fit_alike(y, design, windows, alike, cells, options, results, schedule)
    return results | {"n_markers": n_markers}


def _blank(
    results: dict[str, AnyArray], windows: Integers | slice, cells: Integers | slice
) -> None:
    for name in TERM_STATISTICS:
        results[name][:, windows, cells] = np.nan
    results["nobs"][windows, cells] = 0
    results["status"][windows, cells] = Status.EMPTY


def _sharing_a_design(
    y: Cells, design: Design, windows: Windows, places: Integers
) -> Sequence[Integers]:
    """Group the windows at `places` that differ only by a shift in time and in y's memory."""
    is_in_time = len(design.timed) == len(design.columns) - design.n_cycle
    if not (is_in_time and design.intercept):
        return list(places[:, None])
    groups: dict[int, list[int]] = {}
    for place in places:
        rows = slice(windows.first[place], windows.stop[place])
        slopes = design.columns[design.n_base :, rows]
        parts = [
            y.row_offsets[rows] - y.row_offsets[rows.start],
            design.steps[rows] - design.steps[rows.start],
            (slopes - slopes[:, :1]).round(_TIME_DECIMALS),
            design.root_weights[rows],
            design.columns[: 0 if design.indicators else design.n_cycle, rows],
        ]
        if design.seasons is not None:
            parts.append(design.seasons[rows])
        groups.setdefault(hash(tuple(part.tobytes() for part in parts)), []).append(place)
    return [np.array(group) for group in groups.values()]


def _fit_alike(
    y: Cells,
    design: Design,
    windows: Windows,
    alike: Integers,
    cells: Integers,
    options: FitOptions,
    results: dict[str, AnyArray],
    schedule: Scheduler,
) -> None:
    """Fit windows that share a design, each of each cell as a cell of its own."""
    rows = np.arange(windows.first[alike[0]], windows.stop[alike[0]])
    window_design = design.at_rows(rows).at_cells(cells)
    in_first = y.at_rows(rows).at_cells(cells)
    targets: Integers | slice = slice(None) if len(cells) == y.n_cells else cells
    for span in spans(len(alike), max(1, _MOST_CELLS // len(cells))):
        places = alike[span]
        shifts = y.row_offsets[windows.first[places]] - y.row_offsets[rows[0]]
        shifted = replace(
            in_first, cell_offsets=np.add.outer(shifts, in_first.cell_offsets).ravel()
        )
        fitted = fit_cells(shifted, window_design, options, schedule)
        for place, part in zip(places, spans(shifted.n_cells, len(cells)), strict=True):
            for name in TERM_STATISTICS:
                results[name][:, place, targets] = fitted[name][int(design.intercept) :, part]
            nobs = fitted["nobs"][part]
            status = fitted["status"][part]
            falls_short: Booleans = is_fitted(status) & (nobs < windows.least_count[place])
            status[falls_short] |= Status.PARTIAL_RECORD.value
            results["nobs"][place, targets] = nobs
            results["status"][place, targets] = status
