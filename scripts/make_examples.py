"""Cut the demo's data from the packages iris-sample-data and statsmodels.

Run from the project's root, with both installed: python scripts/make_examples.py
"""

from pathlib import Path

import iris_sample_data
import pandas as pd
import xarray as xr
from statsmodels.datasets import elnino

FOLDER = Path("src/climreg/examples")
MET_OFFICE = "British Crown copyright, Met Office. Open Government Licence. From iris-sample-data."


def cut(source: str, target: str, title: str, **selection: slice) -> None:
    """Write part of a sample file, compressed and without its forecast bookkeeping."""
    with xr.open_dataset(Path(iris_sample_data.path) / source, decode_times=False) as whole:
        part = whole.isel(selection).load()
    part = part.drop_vars([name for name in part.variables if str(name).startswith("forecast")])
    for each in part.variables.values():
        each.encoding = {"zlib": True} if each.ndim == 3 else {"_FillValue": None}
    part.assign_attrs(title=title, license=MET_OFFICE).to_netcdf(FOLDER / target, unlimited_dims=())


def main() -> None:
    """Write the three files."""
    cut(
        "A1B_north_america.nc",
        "north_america.nc",
        "Yearly air temperature from the Met Office Unified Model, scenario A1B, 1950-2009",
        time=slice(90, 150),
    )
    cut(
        "ostia_monthly.nc",
        "tropical_sst.nc",
        "Monthly OSTIA sea surface temperature, every second point, 2006-2010",
        latitude=slice(None, None, 2),
        longitude=slice(None, None, 2),
    )
    sst = elnino.load_pandas().data.set_index("YEAR").to_numpy().ravel()
    months = pd.period_range("1950-01", periods=len(sst), freq="M", name="date")
    pd.Series(sst, months, name="sst (degC)").to_csv(FOLDER / "nino12.csv")


if __name__ == "__main__":
    main()
