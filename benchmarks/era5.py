"""Time `climreg trend` beside `cdo trend`, from file to file, on ERA5's layout.

Usage: python benchmarks/era5.py FOLDER, which needs 6 GB free. Files that are already there are
used again. The commands take turns, and each time is the median of five runs.
"""

import compileall
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

import climreg as cr
from files import CLIMREG, measured

MONTHS = pd.date_range("1980-01", periods=516, freq="MS")
N_RUNS = 5
COMMANDS = {
    "`cdo trend`, with no errors": ["cdo", "-s", "trend", "{}", "out.nc", "slope.nc"],
    "`climreg trend --errors classical`": [
        CLIMREG,
        "trend",
        "{}",
        "-o",
        "out.nc",
        "--errors=classical",
    ],
    "`climreg trend`": [CLIMREG, "trend", "{}", "-o", "out.nc"],
}


def write_file(path: Path, *, compressed: bool) -> None:
    """Write float32 temperatures with an annual cycle, a trend and noise, a month to a chunk."""
    rng = np.random.default_rng(0)
    latitudes = np.linspace(90, -90, 721)
    axes = {
        "valid_time": ((MONTHS - MONTHS[0]).days.to_numpy(), "days since 1980-01-01"),
        "latitude": (latitudes, "degrees_north"),
        "longitude": (np.arange(1440) / 4, "degrees_east"),
    }
    mean = 250 + 50 * np.cos(np.radians(latitudes))[:, None]
    amplitude = 15 * np.sin(np.radians(latitudes))[:, None]
    with netCDF4.Dataset(path, "w") as file:
        for name, (values, units) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name).units = units
            file[name][:] = values
        packing = {"zlib": compressed, "shuffle": compressed, "complevel": 1}
        t2m = file.createVariable(
            "t2m", "f4", tuple(axes), fill_value=np.nan, chunksizes=(1, 721, 1440), **packing
        )
        t2m.units = "K"
        for month in range(len(MONTHS)):
            noise = rng.standard_normal((721, 1440), np.float32)
            values = mean + amplitude * np.cos(month * np.pi / 6) + month / 600 + noise
            # ERA5's values come from GRIB, which keeps 16 bits.
            t2m[month] = np.round(512 * values) / 512


def check_slopes(path: Path) -> None:
    """CDO fits no annual cycle, and counts time in steps."""
    subprocess.run(
        [CLIMREG, "trend", path, "--no-cycle", "-o", path.with_name("line.nc")],
        capture_output=True,
        check=True,
    )
    theirs = 120 * xr.load_dataset(path.with_name("slope.nc"))["t2m"][0]
    np.testing.assert_allclose(cr.load(path.with_name("line.nc"))["trend"], theirs, atol=1e-5)


def main(folder: Path) -> None:
    compileall.compile_dir(Path(cr.__file__).parent, quiet=1)
    print("| file | command | time | least to most | ratio | peak memory |")
    print("| --- " * 6 + "|")
    for name in ("compressed", "uncompressed"):
        path = folder.resolve() / f"{name}.nc"
        if not path.exists():
            write_file(path, compressed=name == "compressed")
        runs = {label: [] for label in COMMANDS}
        # The first round brings the file into the page cache, and is not counted.
        for _ in range(1 + N_RUNS):
            for label, words in COMMANDS.items():
                path.with_name("out.nc").unlink(missing_ok=True)
                runs[label].append(measured([word.format(path) for word in words], folder))
        check_slopes(path)

        peer_seconds = None
        for label, measures in runs.items():
            seconds, peaks = np.transpose(measures[1:])
            median = np.median(seconds)
            peer_seconds = peer_seconds or median
            print(
                f"| {name}, {path.stat().st_size / 1e9:.1f} GB | {label} | {median:.2f} s "
                f"| {seconds.min():.2f} to {seconds.max():.2f} s | {peer_seconds / median:.2f}x "
                f"| {peaks.max() / 1e9:.2f} GB |",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
