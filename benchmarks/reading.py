"""Races for reading files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import climreg as cr
from timing import Race


def tables() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    hours = pd.date_range("1900", periods=1_000_000, freq="h", name="time")
    for n_columns, ending in [(1, "\n"), (4, "\r\n")]:
        values = rng.normal(10, 8, (len(hours), n_columns)).round(2)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "hourly.csv"
            pd.DataFrame(values, hours, list("abcd"[:n_columns])).to_csv(
                path, lineterminator=ending
            )
            yield Race(
                f"CSV of 1,000,000 dates and {n_columns} column{'s' * (n_columns > 1)}",
                "pandas.read_csv",
                lambda path=path: [cr.read(path, "a").values],
                lambda path=path: [pd.read_csv(path, parse_dates=["time"])["a"]],
            )
