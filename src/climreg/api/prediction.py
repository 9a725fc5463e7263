"""Predictions from a fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.arrays import AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.inference import predictions
from climreg.core.significance import t_critical
from climreg.design.matrix import seasons_of
from climreg.design.new_rows import design_at
from climreg.design.state import FitState
from climreg.errors import OptionError
from climreg.labelled.inputs import Predictors
from climreg.labelled.metadata import described
from climreg.labelled.time.rows import Rows

_STATISTICS = 9


def new_weights(weights: ArrayLike, n_rows: int) -> Floats:
    """Give the weights of new rows as a column."""
    weight = np.asarray(weights, np.float64).reshape(-1, 1)
    if len(weight) not in (1, n_rows) or not (weight > 0).all():
        raise OptionError("weights= takes one number above zero, or one for each new row.")
    return weight


def predict(
    state: FitState,
    dataset: xr.Dataset,
    x: Predictors | None,
    *,
    level: float,
    at: Any,
    weights: ArrayLike,
) -> xr.Dataset:
    """Give the mean and both intervals at new rows, or at those of the fit."""
    model, rows = state.matrix, None
    columns, fields, seasons = model.columns, model.fields, model.seasons
    if x is not None or at is not None:
        rows, columns, fields = design_at(model.spec, state.like(dataset), x, at)
        seasons = seasons_of(rows.axis if rows.timed else None)
    places, weight = list(fields), new_weights(weights, columns.shape[1])

    def job(fitted: Fitted, new: Sequence[Cells], schedule: Scheduler) -> Mapping[str, AnyArray]:
        found = predictions(fitted, columns, dict(zip(places, new, strict=True)), seasons, schedule)
        mean, stderr, df = found["mean"], found["stderr"], found["df"]
        noise = found["noise"] / weight
        variance, new_df = noise + stderr**2, df
        if fitted.errors in ("serial", "neff", "control"):
            # Satterthwaite: the noise is known far better than the mean's few df would say.
            with np.errstate(all="ignore"):
                new_df = variance**2 / (noise**2 / found["noise_df"] + stderr**4 / df)
        of_mean, of_new = (
            t_critical(df, level) * stderr,
            t_critical(new_df, level) * np.sqrt(variance),
        )
        bounds = {"lower": mean - of_new, "upper": mean + of_new}
        bounds |= {"mean_lower": mean - of_mean, "mean_upper": mean + of_mean}
        return {
            "mean": mean,
            **bounds,
            "stderr": stderr,
            "extrapolated": found["extrapolated"] == 1,
        }

    found = state.revisit(dataset, job, list(fields.values()), _STATISTICS * columns.shape[1])
    units, share = dataset.attrs["predictand_units"], f"{100 * level:g}%"
    own = {
        "mean_lower": described(f"lower {share} bound for the mean", units),
        "mean_upper": described(f"upper {share} bound for the mean", units),
        "stderr": described("standard error of the mean", units),
        "extrapolated": described("outside the predictors' range, or far from their joint values"),
    }
    return labelled_prediction(state, dataset, rows, found, level, own)


def row_labels(
    state: FitState, dataset: xr.Dataset, rows: Rows | None
) -> tuple[str, dict[str, Any]]:
    """Give the dimension of new `rows`, or of the fit's, and its coordinate if it has one."""
    model, dim = state.matrix, str(state.dim)
    if rows is None:
        labels = None if model.labels is None else model.labels[model.used]
    else:
        labels, dim = rows.labels, dim if rows.timed or "sample" in dataset.dims else "sample"
    return dim, {} if labels is None else {dim: labels.rename(dim)}


def labelled_prediction(
    state: FitState,
    dataset: xr.Dataset,
    rows: Rows | None,
    found: Mapping[str, Any],
    level: float,
    own: Mapping[str, dict[str, Any]],
) -> xr.Dataset:
    """Label `mean`, `lower`, `upper` and those described in `own`, at new `rows` or the fit's."""
    dim, coords = row_labels(state, dataset, rows)
    units, share = dataset.attrs["predictand_units"], f"{100 * level:g}%"
    descriptions = {
        "mean": described(f"predicted {dataset.attrs['predictand']}", units),
        "lower": described(f"lower {share} bound for a new observation", units),
        "upper": described(f"upper {share} bound for a new observation", units),
        **own,
    }
    variables = {name: ((dim,), found[name], attrs) for name, attrs in descriptions.items()}
    return state.on_grid(dataset, variables, coords).assign_attrs(level=level)
