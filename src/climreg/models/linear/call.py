"""What `regress` and `trend` do by least squares."""

import functools
from dataclasses import replace

from climreg.core.linear.regression import FitOptions
from climreg.errors import OptionError
from climreg.models.linear.control import control_run, place_noise
from climreg.models.linear.kernel import fit_least_squares
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.estimation import EstimatorOptions, label_fit, prepare_fit
from climreg.models.regression.settings import FitSettings
from climreg.results.origin import Origin
from climreg.results.problem import Problem


def estimate(problem: Problem, options: EstimatorOptions) -> LeastSquaresFit:
    """Fit by least squares, with the errors from the residuals or from a control run."""
    prepared = prepare_fit(problem)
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
    values = prepared.state.run(kernel, fields=() if noise is None else noise.runs)
    dataset, state = label_fit(prepared, values, settings)
    return LeastSquaresFit(dataset, state, origin).finished()
