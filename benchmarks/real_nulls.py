"""Print the default test's false-positive rate and power on control runs and on awkward records.

Usage: python benchmarks/real_nulls.py [DATA], where the folder DATA holds nulls/ and tables/.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import signal

import climreg as cr
from calibration import EFFECT, autoregression, markdown

Row = tuple[str, float, float]
DATA = Path(__file__).parents[2] / "shared" / "data"
REDRAWS = 200
GLOBAL_MEANS = {
    "GISTEMP": "GLB.Ts+dSST.csv",
    "HadCRUT5": "HadCRUT.5.0.2.0.analysis.summary_series.global.monthly.csv",
}


def low_pass(values: np.ndarray, period: int = 10) -> np.ndarray:
    """Filter along the first axis, forwards and backwards, with a Butterworth of order 4."""
    return signal.filtfilt(*signal.butter(4, 2 / period), values, axis=0)


def segments(runs: np.ndarray, n: int, stride: int) -> np.ndarray:
    """Cut runs (time, run) into overlapping records (time, record), each of unit variance."""
    runs = runs / np.nanstd(runs, axis=0)
    windows = np.lib.stride_tricks.sliding_window_view(runs, n, axis=0)[::stride].reshape(-1, n)
    return windows[~np.isnan(windows).any(axis=1)].T


def trend_rates(noise: np.ndarray, /, step: str = "YS", **options: object) -> tuple[float, float]:
    """Give the size, and the power for a trend that a test which knew the noise finds in 80%."""
    dates = pd.date_range("1850", periods=len(noise), freq=step)
    null = cr.trend(pd.DataFrame(noise, dates), **options)
    line = EFFECT * float(np.sqrt((null["trend"] ** 2).mean()))
    line *= np.asarray((dates - dates.mean()).days)[:, None] / 3652.5
    real = cr.trend(pd.DataFrame(noise + line, dates), **options)
    return tuple(100 * float((each.pvalue[1] <= 0.05).mean()) for each in (null, real))


def simulated_trends(size: int) -> Iterator[Row]:
    rng = np.random.default_rng(2031)
    for share, slow in [(0.2, 0.997), (0.1, 0.999)]:
        shape = (18262, size // 2)
        noise = autoregression(rng, 0.7, *shape) + share * autoregression(rng, slow, *shape)
        yield f"50 years, daily: AR 0.7 + {share} AR {slow}", *trend_rates(noise, "D")
    for name, lag1 in [("white", 0), ("AR 0.8", 0.8)]:
        yield (
            f"480 values, {name}",
            *trend_rates(autoregression(rng, lag1, 480, size), "MS", cycle=False),
        )


def real_trends(data: Path) -> Iterator[Row]:
    ocean = _table(data, "mpi_ocean_monthly")
    ocean = (ocean - ocean.groupby(ocean.index % 12).transform("mean")).to_numpy()
    yield "40 years, monthly: MPI-ESM ocean", *trend_rates(segments(ocean, 480, 12), "MS")
    with xr.open_dataset(data / "nulls" / "ipsl_diff_monthly.nc") as file:
        air = file["tas"].transpose(..., "lat", "lon").to_numpy().reshape(-1, 400)
    yield "30 years, monthly: IPSL cells", *trend_rates(segments(air, 360, 24), "MS")
    regional = _table(data, "cmip5_ens_tas_pnw").to_numpy()
    yield "70 years: CMIP5, Pacific Northwest", *trend_rates(segments(regional, 70, 2))
    yield (
        "the same, from runs through a 10-year low-pass",
        *trend_rates(segments(low_pass(regional), 70, 2)),
    )
    yield (
        "the same, each record through the filter",
        *trend_rates(low_pass(segments(regional, 70, 2))),
    )
    for n in (30, 70, 150):
        found = segments(_table(data, "cmip6_gmst").to_numpy(), n, 10)
        yield f"{n} years: CMIP6 global means", *trend_rates(found)


def index_rates(draw: Callable[[], tuple[np.ndarray, np.ndarray]], step: str = "YS") -> list[float]:
    """Give the size with x as a predictor of y's cells, and with x and y as equals."""
    rates = []
    for _ in range(REDRAWS):
        y, x = draw()
        dates = pd.date_range("1700", periods=len(y), freq=step)
        y, field = (pd.DataFrame(each, dates) for each in (y, np.broadcast_to(x[:, None], y.shape)))
        tests = (
            cr.regress(y, pd.Series(x, dates)).pvalue[1],
            cr.correlate(y, {"x": xr.DataArray(field, dims=("time", "cell"))}).pvalue,
        )
        rates.append([100 * float((each <= 0.05).mean()) for each in tests])
    return np.mean(rates, axis=0).tolist()


def simulated_indices(size: int) -> Iterator[Row]:
    rng, size = np.random.default_rng(2032), size // REDRAWS
    for name, rise, own_rise, smooth in [
        ("both low-passed", lambda _: 0, 0, low_pass),
        ("y rises by 10 sd", lambda time: 10 * time, 0, np.asarray),
        ("y rises by 10 sd, as a parabola", lambda time: 10 * time**2, 0, np.asarray),
        ("y and x each rise by 2 sd", lambda time: 2 * time, 2, np.asarray),
    ]:
        for n in (60, 120, 480):
            time = np.linspace(0, 1, n)
            yield (
                f"{name}, n = {n}",
                *index_rates(_draws(rng, size, rise(time[:, None]), own_rise * time, smooth)),
            )


def _draws(
    rng: np.random.Generator, size: int, rise: np.ndarray, own_rise: np.ndarray, smooth: Callable
) -> Callable:
    def draw() -> tuple[np.ndarray, np.ndarray]:
        y, x = (
            autoregression(rng, 0.3, len(own_rise), size),
            autoregression(rng, 0.5, len(own_rise)),
        )
        return smooth(y) + rise, smooth(x) + own_rise

    return draw


def india(data: Path) -> xr.DataArray:
    """Read India's monthly rain, 1901 to 2015."""
    return cr.read(data / "tables" / "rainfall_area-wt_India_1901-2015.csv")


def monsoon(data: Path, size: int) -> Row:
    rng, rain = np.random.default_rng(2033), india(data).to_numpy().reshape(-1, 12)

    def draw() -> tuple[np.ndarray, np.ndarray]:
        shuffled = np.array([rng.permutation(rain).ravel() for _ in range(size // REDRAWS + 1)])
        return shuffled[1:].T, shuffled[0]

    return "India's monthly rain, the years of both shuffled", *index_rates(draw, "MS")


def monthly_coverage(data: Path) -> pd.Series:
    """Give the percentage of India's rain within its 95% interval, each year being withheld."""
    rain = india(data)
    years = rain["time.year"].to_numpy()
    withheld = years[:, None] == np.unique(years)
    bounds = cr.trend(
        pd.DataFrame(np.where(withheld, np.nan, rain.to_numpy()[:, None]), rain.indexes["time"])
    ).predict()
    lower, upper = (bounds[side].to_numpy()[withheld] for side in ("lower", "upper"))
    return 100 * ((lower <= rain) & (rain <= upper)).groupby("time.month").mean().to_series()


def standard_errors(data: Path, name: str, first: int) -> list[float]:
    """Give the standard error of a global mean's trend to 2022, from months and from years."""
    table = cr.read_dataset(data / "tables" / GLOBAL_MEANS[name])
    monthly = next(iter(table.data_vars.values()))
    both = monthly, cr.seasons(monthly, "annual")
    return [float(cr.trend(each, period=(first, 2022)).stderr[1]) for each in both]


def with_control(data: Path, n: int) -> tuple[float, float]:
    """Give the size and power in one half of each run, with the other half as `noise`."""
    found = []
    for _, run in _table(data, "cmip6_gmst").items():
        halves = np.array_split(run.dropna().to_numpy(), 2)
        for control, other in (halves, halves[::-1]) if len(halves[1]) > n else ():
            records = np.lib.stride_tricks.sliding_window_view(other, n)[::2].T
            noise = pd.Series(control, pd.RangeIndex(1000, 1000 + len(control), name="year"))
            found.append((*trend_rates(records, noise=noise), records.shape[1]))
    size, power, count = np.transpose(found)
    return np.average(size, weights=count), np.average(power, weights=count)


def map_power(size: int) -> pd.DataFrame:
    """Give the percentage found of real trends, by one test and under the false discovery rate."""
    rng, rows = np.random.default_rng(2034), []
    for n, lag1, share in [(n, a, s) for n, a in [(45, 0.3), (480, 0.6)] for s in (0.1, 0.5, 1)]:
        noise, real = autoregression(rng, lag1, n, size), np.arange(size) < share * size
        line = EFFECT * np.polyfit(np.arange(n), noise, 1)[0].std() * np.arange(n)[:, None]
        row = {"n": n, "AR": lag1, "cells with a trend, %": 100 * share}
        for errors, name in [("serial", "default"), ("neff", "neff")]:
            fit = cr.trend(noise + line * real, errors=errors)
            marks = fit.significant().to_numpy()
            row[f"{name}, one test"] = 100 * float((fit.pvalue[1, real] <= 0.05).mean())
            row[f"{name}, map"] = 100 * marks[real].mean()
            row[f"{name}, false marks"] = 100 * marks[~real].sum() / max(1, marks.sum())
        rows.append(row)
    return pd.DataFrame(rows).set_index(["n", "AR"])


def _table(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "nulls" / f"{name}.csv", index_col="step")


def _printed(rows: list[Row], *columns: str, digits: int = 1) -> str:
    return markdown(pd.DataFrame(rows, columns=columns).set_index(columns[0]), digits)


def main(data: Path, size: int = 10_000) -> None:
    real = (data / "nulls").is_dir()
    if not real:
        print(f"There are no control runs in {data}, so their rows are left out.\n")
    trends = [*(real_trends(data) if real else ()), *simulated_trends(size)]
    print(_printed(trends, "trend in", "size", "power"))
    indices = [*([monsoon(data, size)] if real else ()), *simulated_indices(size)]
    print(_printed(indices, "an unrelated index", "regression", "two series or two fields"))
    if real:
        print(
            _printed([(n, *with_control(data, n)) for n in (20, 30, 70)], "years", "size", "power")
        )
        print(markdown(monthly_coverage(data).to_frame("covered").T))
        errors = [
            (f"{name}, {first}-2022", *standard_errors(data, name, first))
            for name in GLOBAL_MEANS
            for first in (1880, 1970)
        ]
        print(_printed(errors, "trend of", "monthly", "annual", digits=4))
    print(markdown(map_power(size)))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DATA)
