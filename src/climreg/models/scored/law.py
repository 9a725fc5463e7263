"""How y is spread about a fit, and the kernels that need to know."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Booleans, Floats, spans
from climreg.core.cells import Cells
from climreg.core.coverage import unpack_rows
from climreg.core.linear.fitted import Fitted
from climreg.core.refit import predicted
from climreg.core.scored.prediction import linear_predictions
from climreg.core.significance import t_critical
from climreg.core.status import is_fitted
from climreg.models.regression.prediction import NewRows
from climreg.results.kernel import Arrays, Work

_BATCH_VALUES = 200_000
# A probability is kept this far from zero and one, so that its normal score is finite.
_LEAST_TAIL = 1e-15


class AtRows(NamedTuple):
    """A fit at some rows.

    Attributes
    ----------
    linear : (row, cell)
        X b.
    weights : (row or 1, 1)
    kept
        What the fit keeps of these cells.
    """

    linear: Floats
    columns: Floats
    fields: Mapping[int, Cells]
    weights: Floats
    kept: Mapping[str, AnyArray]


class Law(Protocol):
    """The distribution of y, given a fit. Arrays are (row, cell)."""

    def fitted(self, at: AtRows) -> Floats:
        """Give what the linear predictor stands for, in y's units."""

    def mean(self, at: AtRows) -> Floats:
        """Give the prediction. It rises or falls steadily with the linear predictor."""

    def quantiles(self, at: AtRows, stderr: Floats, tails: Floats) -> list[Floats]:
        """Give some quantiles of a new value, where the mean has a standard error."""

    def probabilities(self, at: AtRows, values: Floats) -> tuple[Floats, Floats]:
        """Give the probabilities of less than each value, and of no more than it."""


def predict_cells(law: Law, rows: NewRows, level: float, fitted: Fitted, work: Work) -> Arrays:
    """Give each statistic of a prediction as (row, cell)."""
    fields = dict(zip(rows.field_columns, work.series, strict=True))
    found = linear_predictions(fitted, rows.columns, fields, rows.seasons, work.schedule)
    at = AtRows(found["linear"], rows.columns, fields, rows.weights, fitted.kept)

    def mean_at(shift: Floats) -> Floats:
        return law.mean(at._replace(linear=at.linear + shift))

    with np.errstate(all="ignore"):
        reach = t_critical(found["df"], level) * found["stderr"]
        ends = np.array([mean_at(-reach), mean_at(reach)])
        step = 1e-3 * found["stderr"]
        stderr = np.abs(mean_at(step) - mean_at(-step)) / 2e-3
        lower, upper = law.quantiles(at, stderr, np.array([1 - level, 1 + level]) / 2)
        return {
            "mean": law.mean(at),
            "lower": lower,
            "upper": upper,
            "mean_lower": ends.min(axis=0),
            "mean_upper": ends.max(axis=0),
            "stderr": stderr,
            "extrapolated": found["extrapolated"] == 1,
        }


def along_rows(law: Law, what: str, used: Booleans, fitted: Fitted, work: Work) -> Arrays:
    """Give the "fitted" values, the "residuals" or the "quantile residuals", as (row, cell)."""
    design = fitted.design
    n_cells = len(fitted.kept["status"])
    results = np.full((len(used), n_cells), np.nan)
    # Where a value has a probability of its own, its place within that is drawn, alike in all
    # cells.
    draws = np.random.default_rng(0).random((design.n_rows, 1))

    def fill_span(span: slice) -> None:
        kept = {name: values[..., span] for name, values in fitted.kept.items()}
        own = design.at_cells(span)
        coef = np.vstack([kept["cycle_coef"], np.nan_to_num(kept["coef"])])
        has_fit = is_fitted(kept["status"]) & ~np.isnan(kept["coef"]).all(axis=0)
        known = unpack_rows(kept["present"], design.n_rows) & has_fit
        with np.errstate(all="ignore"):
            linear = np.where(known, predicted(coef, own.columns, own.fields), np.nan)
            at = AtRows(linear, own.columns, own.fields, design.root_weights[:, None] ** 2, kept)
            if what == "fitted":
                values = law.fitted(at)
            elif what == "residuals":
                values = work.y.gather(span).T - law.fitted(at)
            else:
                below, within = law.probabilities(at, work.y.gather(span).T)
                place = below + draws * (within - below)
                values = special.ndtri(place.clip(_LEAST_TAIL, 1 - _LEAST_TAIL))
        results[used, span] = values

    work.schedule(fill_span, spans(n_cells, max(1, _BATCH_VALUES // design.n_rows)))
    return {"values": results}
