"""Races in which the cost of each cell outweighs that of its values."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

import climreg as cr
from regression import tuned_by_hand
from timing import Race

# The peer lists the slopes of this many cells at a time, which stay in the cache.
CELLS_AT_ONCE = 128


def _field(n_rows: int, step: str, n_lat: int, name: str, seed: int) -> xr.DataArray:
    """Make float32 noise with 1,000 longitudes."""
    coords = {
        "time": pd.date_range("1979-01", periods=n_rows, freq=step),
        "lat": np.linspace(-89, 89, n_lat),
        "lon": np.arange(1000) * 0.36,
    }
    values = np.random.default_rng(seed).standard_normal((n_rows, n_lat, 1000), np.float32)
    return xr.DataArray(values, coords, name=name)


def _decades(n_years: int) -> np.ndarray:
    return (np.arange(n_years) - (n_years - 1) / 2) / 10


def _median_slopes(values: np.ndarray) -> list[np.ndarray]:
    """List and sort the slopes of yearly values (year, ...), with no test."""
    series = values.reshape(len(values), -1).T
    decades = _decades(len(values))
    earlier, later = np.triu_indices(len(values), 1)
    inverse_run = 1 / (decades[later] - decades[earlier])
    middle = [(len(later) - 1) // 2, len(later) // 2]
    medians = np.empty(len(series))
    for start in range(0, len(series), CELLS_AT_ONCE):
        part = series[start : start + CELLS_AT_ONCE].astype(np.float64, order="C")
        slopes = part.take(later, axis=1)
        slopes -= part.take(earlier, axis=1)
        slopes *= inverse_run
        # NumPy's vectorised sort is faster here than its median.
        slopes.sort()
        medians[start : start + CELLS_AT_ONCE] = slopes[:, middle].mean(axis=1)
    return [medians.reshape(values.shape[1:])]


def _line_by_hand(y: np.ndarray, x: np.ndarray) -> Callable[[np.ndarray], list[np.ndarray]]:
    """Fit each cell's line, and give a function for its mean and both classical intervals."""
    n_rows = len(y)
    x_mean = x.mean(axis=0, dtype=np.float64)
    y_mean = y.mean(axis=0, dtype=np.float64)
    x_squares = np.square(x - x_mean).sum(axis=0)
    slope = ((x - x_mean) * y).sum(axis=0) / x_squares
    sigma2 = np.square(y - y_mean - slope * (x - x_mean)).sum(axis=0) / (n_rows - 2)
    reach = stdtrit(n_rows - 2, 0.975) * np.sqrt(sigma2)

    def predict(new: np.ndarray) -> list[np.ndarray]:
        departure = new - x_mean
        mean = y_mean + slope * departure
        leverage = 1 / n_rows + departure**2 / x_squares
        of_mean = reach * np.sqrt(leverage)
        of_value = reach * np.sqrt(1 + leverage)
        return [mean, mean - of_mean, mean + of_mean, mean - of_value, mean + of_value]

    return predict


def _trends() -> Iterator[Race]:
    y = _field(30, "YS", 500, "tas", seed=0)
    line = np.column_stack([np.ones(30), _decades(30)])

    def classical() -> list[xr.DataArray]:
        fit = cr.trend(y, errors="classical")
        return [fit.coef, fit.pvalue]

    yield Race(
        "trend map, 30 years x 500,000, classical",
        "NumPy, tuned",
        classical,
        partial(tuned_by_hand, y.values, line),
    )
    yield Race(
        "trend map, 30 years x 500,000, default test",
        "NumPy, tuned, classical",
        lambda: [cr.trend(y).coef],
        lambda: tuned_by_hand(y.values, line)[:1],
    )


def _median_trends() -> Iterator[Race]:
    y = _field(45, "YS", 500, "tas", seed=1)
    yield Race(
        "Sen's slope, 45 years x 500,000, default test",
        "NumPy, tuned, no test",
        lambda: [cr.trend(y, method="sen")["trend"]],
        partial(_median_slopes, y.values),
    )


def _predictions() -> Iterator[Race]:
    y = _field(540, "MS", 5, "tas", seed=2)
    x = _field(540, "MS", 5, "sst", seed=3)
    by_hand = _line_by_hand(y.values, x.values)

    def predicted(fit: cr.Fit, names: list[str]) -> list[xr.DataArray]:
        prediction = fit.predict(x)
        return [prediction[name] for name in names]

    job = "prediction from a predictor field, 540 months x 5,000"
    classical = cr.regress(y, x, cycle=False, errors="classical")
    yield Race(
        f"{job}, classical",
        "NumPy, closed form",
        partial(predicted, classical, ["mean", "mean_lower", "mean_upper", "lower", "upper"]),
        partial(by_hand, x.values),
    )
    yield Race(
        f"{job}, default test",
        "NumPy, closed form, classical",
        partial(predicted, cr.regress(y, x, cycle=False), ["mean"]),
        lambda: by_hand(x.values)[:1],
    )


def short_records() -> Iterator[Race]:
    yield from _trends()
    yield from _median_trends()
    yield from _predictions()
