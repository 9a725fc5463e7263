import importlib
import pkgutil
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

from climreg import core
from climreg.cli.main import main
from climreg.core.compile import compile_group, kernel_groups
from samples import months

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
matplotlib.use("agg")


@pytest.fixture(scope="session", autouse=True)
def kernels_shared_out(tmp_path_factory, worker_id):
    """Have each group of kernels compiled by one worker, where all would compile every group."""
    if worker_id == "master":
        return
    for module in pkgutil.walk_packages(core.__path__, "climreg.core."):
        importlib.import_module(module.name)
    # These take longest, so they go first.
    for group in dict.fromkeys(["search", "regression", "quantile", *kernel_groups()]):
        try:
            (tmp_path_factory.getbasetemp().parent / f"compiling {group}").touch(exist_ok=False)
        except FileExistsError:
            continue
        compile_group(group)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the published data in ../shared/data are absent")
    return SHARED


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def field(rng):
    """Ten years of a warming grid, with land and gaps that differ from cell to cell."""
    values = 280 + rng.normal(size=(120, 4, 6)) + np.linspace(0, 1, 120)[:, None, None]
    values[:, :2][rng.random((120, 2, 6)) < 0.1] = np.nan
    values[:, 0, 0] = np.nan
    coords = {"time": months(120), "lat": [-45.0, -15, 15, 45], "lon": np.arange(0.0, 360, 60)}
    return xr.DataArray(values, coords, name="tas", attrs={"units": "K"})


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run `climreg ...` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
