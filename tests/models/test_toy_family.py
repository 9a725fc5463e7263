"""A new family is one module and one line of the table."""

import numpy as np
import pytest
import xarray as xr

import climreg as cr
from climreg.models import table


@pytest.fixture
def registered(monkeypatch):
    line = table.Family("toy_family", verbs=("level",), types=("Level",))
    monkeypatch.setattr(table, "FAMILIES", [*table.FAMILIES, line])


def test_without_its_line_a_family_is_unknown(command):
    assert not hasattr(cr, "level")
    assert "No such command" in command("level", "y.nc").output


def test_a_registered_family_fits_prints_plots_reports_saves_and_loads(registered, field, tmp_path):
    result = cr.level(field, period="1992:")

    assert isinstance(result, cr.Level)
    xr.testing.assert_allclose(result["mean"], field.sel(time=slice("1992", None)).mean("time"))
    assert str(result).startswith("Level of tas (K)\nData:   1992-01 to 1999-12, monthly")
    assert cr.plot(result).axes[0].get_title("left") == "tas: mean, 1992-01 to 1999-12"
    page = cr.report(result, tmp_path / "level.html").read_text("utf-8")
    assert "We averaged tas (K) in each cell." in page
    assert "cr.level(y, period=" in page
    result.save(tmp_path / "level.nc")
    loaded = cr.load(tmp_path / "level.nc")
    assert type(loaded) is cr.Level
    xr.testing.assert_identical(loaded.dataset, result.dataset)


def test_a_registered_family_has_a_command(registered, field, command, tmp_path):
    field.to_netcdf(tmp_path / "tas.nc")

    done = command("level", "tas.nc", "--season", "JJA", "-o", "level.nc", "--plot", "level.png")

    assert done.exit_code == 0, done.output
    assert "level" in command("--help").output
    summers = field.sel(time=field.time.dt.season == "JJA").groupby("time.year").mean(skipna=False)
    np.testing.assert_allclose(cr.load(tmp_path / "level.nc")["mean"], summers.mean("year"))
    assert (tmp_path / "level.png").stat().st_size
    assert command("report", "level.nc").exit_code == 0
