"""Races for breaks, running trends and groups."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

import climreg as cr
from default_test import months, noise
from selection import in_r
from timing import Race, Timed, different_jobs

CELLS = 64_800
CELLS_IN_R = 200


def yearly_noise(n: int, cells: int) -> xr.DataArray:
    return noise(pd.date_range("1880", periods=n, freq="YS"), cells)


def races() -> Iterator[Race]:
    yearly = yearly_noise(140, CELLS)
    yield from _breaks(yearly)
    monthly = noise(months(540), CELLS)
    for name, y in [
        ("540 months", monthly),
        ("140 years", yearly),
        ("140 years, one series", yearly[:, 0]),
    ]:
        yield Race(
            f"15-year running trends, {name}, classical",
            "climreg, one trend",
            lambda y=y: cr.trend(y, window=15, errors="classical"),
            lambda y=y: cr.trend(y, errors="classical"),
            check=different_jobs,
        )
    for errors in ("serial", "classical"):
        yield Race(
            f"twelve monthly trend maps, 540 months, {errors}",
            "climreg, one map",
            lambda errors=errors: cr.trend(monthly, group="month", errors=errors)["trend"],
            lambda errors=errors: cr.trend(monthly, errors=errors)["trend"],
            check=different_jobs,
        )


def _breaks(y: xr.DataArray) -> Iterator[Race]:
    """R gives no p-value, and its time is scaled up from a sample of the cells."""
    sample = in_r(
        "strucchange",
        "apply(y, 2, function(v) Fstats(v ~ seq_along(v), from = 14, to = 125)$breakpoint)",
        "fit",
        y=y.values[:, :CELLS_IN_R].astype(np.float64),
    )
    if sample is None:
        return

    def in_a_loop() -> Timed:
        seconds, result = sample()
        return Timed(seconds * CELLS / CELLS_IN_R, result)

    def same_rows(ours: xr.DataArray, theirs: list[np.ndarray]) -> None:
        np.testing.assert_array_equal(ours[:CELLS_IN_R] - 1880, theirs[0])

    for name, jump, check in [("bend", False, different_jobs), ("bend and jump", True, same_rows)]:
        yield Race(
            f"best {name} with p, 140 years x {CELLS:,}",
            "`strucchange::Fstats` in a loop",
            lambda jump=jump: cr.trend(y, breaks="best", jump=jump).break_time,
            in_a_loop,
            check=check,
        )
