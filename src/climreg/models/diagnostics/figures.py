"""Figures of a fit's checks."""

import numpy as np
from scipy import special

from climreg.core.arrays import Floats
from climreg.models.diagnostics.result import Diagnostics
from climreg.results.figures.labels import period, refuse_blank, time_axis, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show.charts import choices, series
from climreg.show.charts.series import Axis

_MOST_LAGS = 36
_NORMAL_95 = 1.96


def figures(_: Diagnostics) -> dict[str, Drawer]:
    """Give the one figure of the checks."""
    return {"diagnostics": draw_checks}


def draw_checks(checks: Diagnostics, options: FigureOptions) -> None:
    """Draw the residuals of a series, or else the share of the cells that fail each check."""
    if not checks.status.ndim and "leverage" in checks.dataset:
        draw_residuals(checks, Axis(checks.leverage.to_numpy(), "leverage"), options)
        return
    shares = checks.shares_in_doubt()
    choices.shares(
        options.canvas,
        f"Assumptions in doubt, {y_name(checks.settings)}",
        "share of the cells",
        shares["check"].to_numpy().tolist(),
        shares.to_numpy(),
    )


def draw_residuals(checks: Diagnostics, against: Axis, options: FigureOptions) -> None:
    """Draw a series' residuals along time, `against` something else, by quantile and by lag."""
    studentised = checks.dataset["studentised"]
    residuals = studentised.to_numpy()
    refuse_blank(residuals)
    known = residuals[~np.isnan(residuals)]
    normal_quantiles = special.ndtri((np.arange(len(known)) + 0.5) / len(known))
    white_noise_limit = _NORMAL_95 / len(known) ** 0.5
    rows = time_axis(studentised.indexes.get(studentised.dims[0]), len(residuals))
    series.residuals(
        options.canvas,
        f"Residuals of {y_name(checks.settings)}{period(checks.settings)}",
        rows,
        against,
        residuals,
        normal_quantiles,
        _autocorrelations(known),
        white_noise_limit,
    )


def _autocorrelations(values: Floats) -> Floats:
    """Correlate a series with itself from lag 1, up to a quarter of its length."""
    centred = values - values.mean()
    n_lags = max(1, min(_MOST_LAGS, len(values) // 4))
    products = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, n_lags + 1)])
    return np.asarray(products / (centred @ centred))
