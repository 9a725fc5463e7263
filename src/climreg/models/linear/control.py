"""Errors from a control run or an ensemble: reading the option `noise`, and doubts about it."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from climreg.core.significance import median
from climreg.core.status import Status
from climreg.design.columns import transformed_response
from climreg.design.control import Noise, member_dimension
from climreg.labelled.align import Timeline
from climreg.labelled.inputs import Predictand, as_predictand
from climreg.labelled.samples import Samples
from climreg.models.regression.cells import FittedCells
from climreg.preprocess.anomalies import anomalies
from climreg.results.prepared import Prepared
from climreg.results.problem import Problem
from climreg.show import text

# Noise with less than this share of the variance of the record's residuals is suspect.
_LEAST_NOISE = 0.1


def control_run(noise: Predictand, problem: Problem, dim: Hashable | None) -> Samples:
    """Put the noise through y's functions, and take a single run's mean cycle out of it."""
    run = as_predictand(noise, dim if dim in getattr(noise, "dims", ()) else None, "noise")
    run = transformed_response(run, problem.response, screen=True)
    if member_dimension(run, problem.y) is not None:
        return run
    axis = Timeline.of(run, [], needs_time=True).whole_axis
    assert axis is not None
    dated = run.array.assign_coords({run.dim: axis.labels.rename(run.dim)})
    return replace(run, array=anomalies(dated, dim=run.dim))


def place_noise(run: Samples, prepared: Prepared) -> Noise:
    """Line the noise up with y's cells and time step."""
    axis = prepared.columns.timeline.axis
    assert axis is not None
    return Noise.of(run, prepared.problem.y, axis, prepared.matrix)


def notes_on_noise(fit: FittedCells) -> list[str]:
    """Say where a control run gave no test, and if it is too quiet to be believed."""
    if fit.settings.errors != "control":
        return []
    notes = []
    status = fit.dataset["status"].to_numpy()
    n_untested = int(np.count_nonzero(status & Status.TOO_SHORT_TO_TEST))
    if n_untested:
        where = f" in {text.counted(n_untested, 'cell')}" if status.ndim else ""
        notes.append(
            f"There is no test{where}: noise= has no stretch as long as the record that starts in "
            "its first month, with finite values that vary. An ensemble needs two members there."
        )
    # The last column's variance over the classical one, from the units that the fit keeps it in.
    last_variance = fit.state.cells["covariance"].to_numpy()[-1]
    ratio = last_variance * fit.dataset["nobs"].to_numpy() / fit.dataset["df"].to_numpy()[-1]
    if median(ratio) < _LEAST_NOISE:
        notes.append(
            "noise= is far weaker than the record's own residuals, so p is too small. Check its "
            "units, and that it is neither smoothed nor a mean of many runs."
        )
    return notes
