"""What `regress` and `trend` do by least squares."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from climreg.blocks.source import Source
from climreg.core.linear.regression import FitOptions
from climreg.errors import OptionError
from climreg.models.linear.control import control_run, place_noise
from climreg.models.linear.kernel import fit_least_squares
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.estimation import EstimatorOptions, label_fit, prepare_fit
from climreg.models.regression.settings import FitSettings
from climreg.results.kernel import Kernel
from climreg.results.origin import Origin
from climreg.results.prepared import Prepared
from climreg.results.problem import Problem


class LeastSquares(NamedTuple):
    """A fit that is ready to run. Its `kernel` takes the `noise` as further fields."""

    kernel: Kernel
    noise: Sequence[Source]
    settings: FitSettings
    origin: Origin


def estimate(problem: Problem, options: EstimatorOptions) -> LeastSquaresFit:
    """Fit by least squares, with the errors from the residuals or from a control run."""
    prepared = prepare_fit(problem)
    job = least_squares(prepared, options)
    values = prepared.state.run(job.kernel, fields=job.noise)
    dataset, state = label_fit(prepared, values, job.settings)
    return LeastSquaresFit(dataset, state, job.origin).finished()


def least_squares(prepared: Prepared, options: EstimatorOptions) -> LeastSquares:
    """Settle the model of the errors, and line up any control run."""
    problem = prepared.problem
    n_rows = prepared.matrix.n_rows
    if options.bandwidth is not None and 2 * options.bandwidth > n_rows:
        raise OptionError(f"bandwidth={options.bandwidth} is over half of the {n_rows} rows.")
    settings = FitSettings.extending(prepared.model_settings(), bandwidth=options.bandwidth)
    origin = prepared.origin

    noise = None
    if options.noise is not None:
        run = control_run(options.noise, problem, options.dim)
        noise = place_noise(run, prepared)
        reason = f"the noise is {noise.description}"
        settings = replace(settings, errors="control", errors_reason=reason)
        origin = Origin.of([*problem.variables, run])
        prepared.notes.lines.extend(noise.notes)

    kernel = functools.partial(
        fit_least_squares,
        options=FitOptions(settings.errors, settings.min_count, settings.bandwidth),
        is_series=not prepared.state.grid.ndim,
        control_of=None if noise is None else noise.controller(),
    )
    return LeastSquares(kernel, () if noise is None else noise.runs, settings, origin)
