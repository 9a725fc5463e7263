"""Small inputs that several tests build on."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import signal

# Values from R, and results that released versions saved.
REFERENCE = Path(__file__).parent / "reference"


def months(n, start="1990-01"):
    return pd.date_range(start, periods=n, freq="MS", name="time")


def monthly(values, start="1990-01", name=None, **attrs):
    return xr.DataArray(values, {"time": months(len(values), start)}, name=name, attrs=attrs)


def yearly(values, start=1950, name=None):
    return pd.Series(values, pd.Index(start + np.arange(len(values)), name="year"), name=name)


def red_noise(rng, lag1, *shape):
    shocks = rng.standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - lag1**2)
    return signal.lfilter([1], [1, -lag1], shocks, axis=0)
