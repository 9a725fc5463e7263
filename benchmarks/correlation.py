"""Races for correlation and for Sen's slope."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy import stats

import climreg as cr
from regression import DECADES, MONTHS, field
from timing import Race

PLAIN = {"cycle": False, "errors": "classical"}


def maps() -> Iterator[Race]:
    y = field()
    index = xr.DataArray(np.random.default_rng(1).normal(size=540), {"time": MONTHS})
    yield Race(
        "correlation map, classical p",
        "xarray.corr, no p",
        lambda: [cr.correlate(y, index, **PLAIN).r],
        lambda: [xr.corr(y, index, "time")],
        atol=1e-6,
        input_bytes=y.nbytes,
    )
    for name, options in [
        ("classical", PLAIN),
        ("classical, with the cycle", {"errors": "classical"}),
    ]:
        yield Race(
            f"25 lags, {name}",
            "climreg, one lag",
            lambda options=options: [cr.correlate(y, index, lags=range(-12, 13), **options).r[12]],
            lambda options=options: [cr.correlate(y, index, **options).r],
        )
    part = y[:, 0]
    yield Race(
        "Sen's slope at 720 cells, default test",
        "SciPy in a loop, no p",
        lambda: [cr.trend(part, method="sen", cycle=False)["trend"].dropna("lon")],
        lambda: [
            [
                stats.theilslopes(each, DECADES).slope
                for each in part.dropna("lon").values.T.astype(float)
            ]
        ],
    )
