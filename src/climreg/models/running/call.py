"""What `regress` and `trend` do with `window`."""

import functools
from dataclasses import replace
from typing import Any

from climreg.core.linear.regression import FitOptions
from climreg.core.linear.running import Windows, fit_windows
from climreg.design.spec import TREND
from climreg.errors import OptionError
from climreg.models.regression.estimation import EstimatorOptions, prepare_fit, trend_notes
from climreg.models.running.result import Running, RunningSettings
from climreg.models.running.windows import WindowGrid
from climreg.results.estimates.result import TERM_STATISTICS
from climreg.results.kernel import Arrays, Work
from climreg.results.problem import Problem
from climreg.results.statistics import NOBS, STATUS

# Five doubles for each slope, a count and a status.
_BYTES_A_SLOPE = 46
# Where y is held whole, so are results of up to one slope's bytes for each of its values.
_ROOM_BESIDE_Y = _BYTES_A_SLOPE
# The share of a window's time steps that it needs by default, in a series as in a map.
_USUAL_COVERAGE = 0.7


def estimate(problem: Problem, options: EstimatorOptions) -> Running:
    """Fit every window of the lengths asked for."""
    _check_model(problem, options)
    prepared = prepare_fit(replace(problem, options=replace(problem.options, coverage=0.0)))
    matrix = prepared.matrix
    if prepared.axis is None:
        raise OptionError("window= needs a time axis. Give y one, or pass time=True.")
    grid = WindowGrid.of(prepared.axis, options.window)
    coverage = problem.options.coverage
    coverage = _USUAL_COVERAGE if coverage is None else coverage
    shared = replace(prepared.model_settings(), trend_origin=None, least_coverage=coverage or None)
    settings = RunningSettings.extending(shared, window_unit=grid.unit)

    fit_options = FitOptions(settings.errors, settings.min_count, options.bandwidth)
    windows = grid.windows(coverage)
    slopes = matrix.spec.terms[1:]
    bytes_a_cell = _BYTES_A_SLOPE * len(slopes) * len(windows.first)
    if prepared.state.in_memory and bytes_a_cell < _ROOM_BESIDE_Y * matrix.n_rows:
        bytes_a_cell = 0
    values = prepared.state.run(
        functools.partial(_fit_cells, windows, grid.shape, fit_options),
        bytes_a_cell=bytes_a_cell,
    )
    statistics = {
        name: replace(statistic, along=(*statistic.along, *grid.dims))
        for name, statistic in (TERM_STATISTICS | {"nobs": NOBS, "status": STATUS}).items()
    }
    coords: dict[str, Any] = {
        "term": [term.name for term in slopes],
        "units": ("term", [term.units for term in slopes]),
        **grid.coords,
    }
    prepared.notes.lines += trend_notes(problem.y, matrix) + grid.notes
    return Running(prepared.label(values, statistics, coords, settings), prepared.origin).finished()


def _check_model(problem: Problem, options: EstimatorOptions) -> None:
    if options.noise is not None or options.search:
        raise OptionError(
            "window= goes with neither noise= nor a search. Fit one period for those."
        )
    slopes = [term for term in problem.terms if term.parts]
    if not slopes or len(slopes) == len(problem.terms):
        raise OptionError("window= needs an intercept, and a trend or a predictor.")
    for term in slopes:
        if term.name != TREND and any(part.variable is None for part in term.parts):
            raise OptionError(
                f"The term {term.name} would mean something else in each window. With window=, "
                "time can be only the trend."
            )


def _fit_cells(windows: Windows, shape: tuple[int, ...], options: FitOptions, work: Work) -> Arrays:
    values = fit_windows(work.y, work.design, windows, options, work.schedule)
    for name in values.keys() - {"n_markers"}:
        values[name] = values[name].reshape(*values[name].shape[:-2], *shape, work.y.n_cells)
    return values
