"""Races of the whole command, from file to file. The files go to the scratch folder."""

import compileall
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

import climreg as cr
from timing import Race

CLIMREG = str(Path(sys.executable).with_name("climreg"))
STATSMODELS = """
import pandas, statsmodels.formula.api as smf
print(smf.ols("y ~ a + b + c", pandas.read_csv("small.csv")).fit().summary())
"""


def write_field(path: Path, months: int, rows: int, columns: int, *, compressed: bool) -> None:
    """Write monthly float32 temperatures: in one piece, or compressed a time step to a chunk."""
    rng = np.random.default_rng(0)
    land = rng.random((rows, columns)) < 0.3
    with netCDF4.Dataset(path, "w") as file:
        axes = {
            "time": (
                15 + 30 * np.arange(months),
                {"units": "days since 1979-01-01", "calendar": "360_day"},
            ),
            "lat": (np.linspace(-90, 90, rows), {"units": "degrees_north"}),
            "lon": (np.arange(columns) * 360 / columns, {"units": "degrees_east"}),
        }
        for name, (values, attrs) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name).setncatts(attrs)
            file[name][:] = values
        layout = (
            {"zlib": True, "complevel": 1, "chunksizes": (1, rows, columns)} if compressed else {}
        )
        tas = file.createVariable("tas", "f4", tuple(axes), fill_value=np.float32(np.nan), **layout)
        tas.units = "K"
        for month in range(months):
            # To a 64th of a degree, so that it compresses about as well as real data do.
            step = np.round(64 * rng.standard_normal((rows, columns), np.float32)) / 64 + 288
            tas[month] = np.where(land, np.nan, step + np.float32(month // 60 / 8))


def commands() -> Iterator[Race]:
    compileall.compile_dir(Path(cr.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*words: str) -> None:
            subprocess.run(words, cwd=folder, capture_output=True, check=True)

        table = np.random.default_rng(0).normal(size=(100, 4))
        pd.DataFrame(table, columns=list("yabc")).to_csv(folder / "small.csv", index=False)
        regress = [CLIMREG, "regress", "small.csv:y", "-x", "a", "-x", "b", "-x", "c"]
        for job, words, target in [
            ("`climreg regress` on a small CSV", regress, 1),
            ("`climreg --help`", [CLIMREG, "--help"], 5),
        ]:
            yield Race(
                job, "a statsmodels script", lambda words=words: run(*words),
                lambda: run(sys.executable, "-c", STATSMODELS), target, check=lambda *_: None,
            )  # fmt: skip
        if not shutil.which("cdo"):
            return
        write_field(folder / "tas.nc", 540, 721, 1440, compressed=False)

        def same_slopes(*_: object) -> None:
            theirs = 120 * xr.load_dataset(folder / "b.nc")["tas"][0]
            np.testing.assert_allclose(cr.load(folder / "fit.nc")["trend"], theirs, atol=1e-5)

        classical = ["--errors", "classical", "--no-cycle"]
        for job, more, target in [("classical", classical, 1 / 1.5), ("default", [], None)]:
            yield Race(
                f"`climreg trend`, {job}, 2.2 GB",
                "`cdo trend`, with no errors",
                lambda more=more: run(CLIMREG, "trend", "tas.nc", "-o", "fit.nc", *more),
                lambda: run("cdo", "trend", "tas.nc", "a.nc", "b.nc"),
                target,
                check=same_slopes if more else lambda *_: None,
            )
