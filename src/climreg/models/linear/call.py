"""What `regress` and `trend` do by least squares."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from climreg.blocks.source import Source
from climreg.core.arrays import AnyArray
from climreg.core.linear.counts import WHOLE_NUMBERS, ZEROS_AND_ONES
from climreg.core.linear.regression import FitOptions
from climreg.errors import OptionError
from climreg.models.linear.control import control_run, place_noise
from climreg.models.linear.kernel import fit_least_squares
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.estimation import EstimatorOptions, label_fit, prepare_fit
from climreg.models.regression.kernel import with_breaks_inside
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
    name = prepared.settings.predictand
    prepared.notes.of(
        functools.partial(_note_on_counts, name), values["count_kind"].max(keepdims=True)
    )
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
    checked = with_breaks_inside(kernel, prepared.matrix.spec)
    return LeastSquares(checked, () if noise is None else noise.runs, settings, origin)


def _note_on_counts(name: str, kind: AnyArray) -> list[str]:
    """Name the family that suits y, if least squares leaves its range in any cell."""
    if kind.item() == WHOLE_NUMBERS:
        return [
            f"{name} holds whole numbers from zero up, and the interval of a new value goes below "
            "zero. If they are counts, family='poisson' (--family poisson) fits them."
        ]
    if kind.item() == ZEROS_AND_ONES:
        return [
            f"{name} holds zeros and ones, and the interval of a new value leaves that range. "
            "family='binomial' (--family binomial) fits the probability of a one."
        ]
    return []
