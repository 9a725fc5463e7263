"""Searching for the best break in every cell, and for up to three bends in a series."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.searched.bends import MOST_BENDS, best_bends
from climreg.core.searched.breaks import least_side, search_of
from climreg.core.searched.candidates import Candidates
from climreg.core.searched.pvalues import Search
from climreg.core.searched.remainder import without
from climreg.design.breaks import with_breaks
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import TREND
from climreg.errors import OptionError
from climreg.models.linear.call import least_squares
from climreg.models.regression.estimation import EstimatorOptions, prepare_fit
from climreg.models.searched.kernel import Timing, fit_best_break, fit_found_bends
from climreg.models.searched.result import SearchedFit
from climreg.results.kernel import Arrays, Work
from climreg.results.prepared import Prepared
from climreg.results.problem import Problem
from climreg.results.statistics import Statistic

# Each further bend divides the level at which all must be significant by this. It is empirical.
_STRICTER = 10


def best_break(problem: Problem, options: EstimatorOptions) -> SearchedFit:
    """Fit the one break that leaves the least sum of squares in each cell."""
    prepared = prepare_fit(problem)
    job = least_squares(prepared, options)
    timing = _timing(prepared, job.settings.errors)
    searches = _searches(prepared.matrix, timing.search)
    kernel = functools.partial(fit_best_break, job.kernel, timing, searches)
    values = prepared.state.run(kernel, fields=job.noise)
    found = _statistics(timing.level, along=())
    return SearchedFit.labelled(
        prepared, job, values, found, candidates=timing.candidates, searches=searches
    )


def several_bends(problem: Problem, options: EstimatorOptions) -> SearchedFit:
    """Fit the most bends of which every one is significant. See "Breaks" in docs/methods.md."""
    if problem.y.array.ndim > 1:
        raise OptionError(
            "breaks='auto' is for one series, since cells would differ in their terms. Use 'best', "
            "or take one cell or an area mean."
        )
    if any(term.shape == "jump" for term in problem.terms):
        raise OptionError("breaks='auto' finds bends alone. For a jump, use breaks='best'.")
    with_one = prepare_fit(problem)
    one_bend = _timing(with_one, errors="")
    found = np.asarray(with_one.state.run(functools.partial(_bend_times, one_bend))["times"])
    straight = replace(problem, terms=[term for term in problem.terms if not term.shape])
    for n_bends in range(MOST_BENDS, 0, -1):
        times = found[n_bends - 1, :n_bends]
        if np.isnan(times).any():
            continue
        fit = _with_bends(straight, options, times.tolist(), one_bend)
        # Several bends take up so much slow noise that what is left understates it.
        if (
            fit.dataset["break_pvalue"] <= problem.options.alpha / _STRICTER ** (n_bends - 1)
        ).all():
            return fit
    return _with_bends(straight, options, [], one_bend)


def _timing(prepared: Prepared, errors: str) -> Timing:
    """Describe the one break of a design, whose columns are still time itself."""
    matrix = prepared.matrix
    assert prepared.axis is not None
    candidates = {
        position: Candidates(term.shape, matrix.columns[[position]])
        for position, term in enumerate(matrix.spec.terms, matrix.spec.cycle.size)
        if term.shape
    }
    search = search_of(matrix.shared_design(), candidates)
    return Timing(candidates, search, errors, prepared.settings.level, prepared.axis.times)


def _searches(matrix: DesignMatrix, search: Search) -> dict[int, Search]:
    """Give the search to each term that moves with a break's time: its own, and the trend."""
    terms = matrix.spec.terms
    if not any(term.shape for term in terms):
        return {}
    return {place: search for place, term in enumerate(terms) if term.shape or term.name == TREND}


def _bend_times(one_bend: Timing, work: Work) -> Arrays:
    """Give the `times` (number of bends, bend, cell) of one series, or NaN for none."""
    ((position, column),) = one_bend.candidates.items()
    times = np.full((MOST_BENDS, MOST_BENDS, 1), np.nan)
    for found in best_bends(work.y, without(work.design, [position]), column.values[0]):
        times[len(found) - 1, : len(found), 0] = one_bend.as_known(found)
    return {"times": times}


def _with_bends(
    straight: Problem, options: EstimatorOptions, times: Sequence[float], one_bend: Timing
) -> SearchedFit:
    """Fit bends at `times`, and judge each as the result of a search."""
    prepared = prepare_fit(replace(straight, terms=with_breaks(straight.terms, times, ["bend"])))
    job = least_squares(prepared, options)
    spec = prepared.matrix.spec
    (column,) = one_bend.candidates.values()
    rows = np.searchsorted(one_bend.times, times)
    positions = [
        position for position, term in enumerate(spec.terms, spec.cycle.size) if term.shape
    ]
    bends = []
    for bend, position in enumerate(positions):
        timing = one_bend._replace(
            candidates={position: column},
            errors=job.settings.errors,
            within=_between_neighbours(column.values[0], rows, bend),
        )
        bends.append((timing, column.values[0, rows[bend]]))
    searches = _searches(prepared.matrix, one_bend.search)
    kernel = functools.partial(fit_found_bends, job.kernel, bends, searches)
    values = prepared.state.run(kernel, fields=job.noise)
    found = _statistics(one_bend.level, along=("bend",))
    return SearchedFit.labelled(prepared, job, values, found, searches=searches)


def _between_neighbours(times: Floats, rows: np.typing.NDArray[np.intp], bend: int) -> Floats:
    """Give the first and the last of `times` (row,) that one of the bends at `rows` could have."""
    side = least_side(len(times))
    first = rows[bend - 1] + side if bend else 0
    last = rows[bend + 1] - side if bend + 1 < len(rows) else len(times) - 1
    return times[[min(first, rows[bend]), max(last, rows[bend])]]


def _statistics(level: float, along: tuple[str, ...]) -> dict[str, Statistic]:
    return {
        "break_time": Statistic("time of the break", "", along),
        "break_lower": Statistic(f"lower {100 * level:g}% bound of that time", "", along),
        "break_upper": Statistic(f"upper {100 * level:g}% bound of that time", "", along),
        "break_pvalue": Statistic("p-value of the break, allowing for the search", along=along),
    }
