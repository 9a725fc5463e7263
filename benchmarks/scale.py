"""Time the default trend map of files that are larger than its memory, beside reading them once.

Usage: python benchmarks/scale.py FOLDER, which needs about 25 GB free, the scratch files included.
Files that are already there are used again.
"""

import os
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

import climreg as cr
from files import CLIMREG, measured
from timing import best_time

# Months, rows and columns: a long record, a fine grid, and a tenth of that.
SHAPES = {"long": (2424, 721, 1440), "fine": (540, 1520, 3050), "tenth": (540, 480, 966)}


def write_field(path: Path, months: int, rows: int, columns: int) -> None:
    """Write monthly float32 temperatures, compressed, a time step to a chunk."""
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
        layout = {"zlib": True, "complevel": 1, "chunksizes": (1, rows, columns)}
        tas = file.createVariable("tas", "f4", tuple(axes), fill_value=np.float32(np.nan), **layout)
        tas.units = "K"
        for month in range(months):
            # To a 64th of a degree, so that it compresses about as well as real data do.
            step = np.round(64 * rng.standard_normal((rows, columns), np.float32)) / 64 + 288
            tas[month] = np.where(land, np.nan, step + np.float32(month // 60 / 8))


def read_once(path: Path) -> float:
    start = time.perf_counter()
    with xr.open_dataset(path, decode_cf=False, cache=False) as file:
        for first in range(0, file.sizes["time"], 8):
            file["tas"][first : first + 8].to_numpy()
    return time.perf_counter() - start


def in_memory(path: Path) -> float:
    """Scale up the time of a fit to a part that is held in memory."""
    whole = cr.read(path)
    part = whole[:, : whole.sizes["lat"] * 10**9 // max(whole.nbytes, 10**9)].load()
    return best_time(lambda: cr.trend(part))[0] * whole.size / part.size


def main(folder: Path) -> None:
    print("| input | values | climreg | peak memory | one read | in memory | time over their sum |")
    print("| --- " * 7 + "|")
    for name, shape in SHAPES.items():
        paths = [folder / f"{name}.nc", folder / f"{name}.zarr"]
        if not paths[0].exists():
            write_field(paths[0], *shape)
        if not paths[1].exists():
            with xr.open_dataset(paths[0], chunks={"time": 1}) as file:
                file.drop_encoding().to_zarr(paths[1], zarr_format=2)
        os.sync()
        computing = in_memory(paths[1])
        for path in paths:
            reading = read_once(path)
            seconds, peak = measured([CLIMREG, "trend", path.name, "-o", "fit.nc"], folder)
            print(
                f"| {'Zarr' if path.is_dir() else 'NetCDF'}, {' x '.join(f'{n:,}' for n in shape)} "
                f"| {4e-9 * shape[0] * shape[1] * shape[2]:.1f} GB | {seconds:.1f} s | "
                f"{peak / 1e9:.2f} GB "
                f"| {reading:.1f} s | {computing:.1f} s | {seconds / (reading + computing):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
