"""What needs a process of its own: compiling, threading layers, full disks and signals."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import climreg as cr
import climreg.core.compile

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
VALUES = np.sin(np.arange(4000.0) ** 2).reshape(50, 80)
TREND = """
import numpy as np, xarray as xr, climreg as cr
y = xr.DataArray(np.sin(np.arange(4000.0) ** 2).reshape(50, 80), dims=["time", "cell"])
"""
PRINT = "print(cr.trend(y).compute().pvalue.values.tolist())"


def start(script, folder, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-c", script], cwd=folder, env=os.environ | environment, **pipes
    )


def assert_prints_the_trend(process):
    printed, said = process.communicate()
    assert process.returncode == 0, said
    np.testing.assert_allclose(json.loads(printed), cr.trend(VALUES).pvalue)
    return said


def test_dask_threads_work_on_the_workqueue_layer(tmp_path):
    script = f"{TREND}import dask; dask.config.set(num_workers=8); y = y.chunk(cell=5)\n{PRINT}"

    assert_prints_the_trend(start(script, tmp_path, NUMBA_THREADING_LAYER="workqueue"))


TOY_HELPER = """
from toy.compile import helper

@helper
def factor():
    return {}
"""
TOY_KERNEL = """
from toy.compile import kernel
from toy.inner.helpers import factor

@kernel("(i8,)")
def scaled(value):
    return value * factor()
"""
TOY_IMPORT = "from toy.kernels import scaled\n"
TOY_CALL = "print(scaled(10))"


@pytest.fixture
def toy(tmp_path):
    """A package whose kernel multiplies by 2, through a helper in another folder."""
    package = tmp_path / "toy"
    (package / "inner").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(climreg.core.compile.__file__, package)
    (package / "kernels.py").write_text(TOY_KERNEL)
    (package / "inner/helpers.py").write_text(TOY_HELPER.format(2))
    return package


def run_toy(toy, script=TOY_IMPORT + TOY_CALL):
    """Give what the kernel returned, whether it was compiled, and the files in its cache."""
    # Python's own cache could miss an edit that is made within a second.
    process = start(script, toy.parent, NUMBA_CACHE_DIR="", PYTHONDONTWRITEBYTECODE="1")
    printed, said = process.communicate()
    assert process.returncode == 0, said
    return int(printed), "compiling" in said, set(toy.rglob("*.nb[ic]"))


def test_editing_a_helper_in_another_file_recompiles_and_removes_stale_files(toy):
    value, compiled, first_files = run_toy(toy)
    assert (value, compiled, len(first_files)) == (20, True, 2)
    assert run_toy(toy) == (20, False, first_files)
    not_ours = toy / "__pycache__/other.function-1.py311.nbi"
    not_ours.touch()

    (toy / "inner/helpers.py").write_text(TOY_HELPER.format(3))
    value, compiled, files = run_toy(toy)

    assert (value, compiled, len(files)) == (30, True, 3)
    assert not_ours in files
    assert files.isdisjoint(first_files)


def test_a_process_whose_sources_have_changed_spares_the_newer_cache(toy):
    edit_and_compile = f"""
import pathlib, subprocess, sys
pathlib.Path("toy/inner/helpers.py").write_text({TOY_HELPER.format(3)!r})
subprocess.run([sys.executable, "-c", {TOY_IMPORT + TOY_CALL!r}], check=True, capture_output=True)
"""

    value, _, files = run_toy(toy, TOY_IMPORT + edit_and_compile + TOY_CALL)

    assert (value, len(files)) == (20, 2)
    assert run_toy(toy) == (30, False, files)


def test_processes_that_compile_at_once_leave_one_sound_cache(toy):
    stale = {toy / f"__pycache__/kernels.old{n}_src{'0' * 12}-1.py311.nbi" for n in range(200)}
    (toy / "__pycache__").mkdir()
    for path in stale:
        path.touch()

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(run_toy, [toy] * 3))

    assert [value for value, _, _ in runs] == [20] * 3
    assert any(compiled for _, compiled, _ in runs)
    value, compiled, files = run_toy(toy)
    assert (value, compiled) == (20, False)
    assert files.isdisjoint(stale)


def test_an_install_with_nowhere_to_write_works(toy):
    # Files stand where the folders of a cache would go, which stops even the superuser.
    for folder in (toy, toy / "inner"):
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(toy / "__pycache__"))
    before = set(toy.parent.rglob("*"))

    printed, said = start(TOY_IMPORT + TOY_CALL, toy.parent, **blocked).communicate()

    assert printed == "20\n", said
    assert set(toy.parent.rglob("*")) == before


def run_forked(script):
    """Give a script's status and errors, from a process that starts with its imports done."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["climreg.models.regression.run_command", "dask.array", "distributed", "netCDF4", "zarr"]
    )
    said, errors = context.Pipe(duplex=False)
    script = f"import os; os.dup2(errors.fileno(), 2)\n{script}"
    process = context.Process(target=exec, args=(script, {"errors": errors}))
    process.start()
    errors.close()
    process.join(90)
    process.kill()
    with said, open(said.fileno(), closefd=False) as text:
        return process.exitcode, text.read()


FAULTS = {
    "full disk": "resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))",
    **{
        name: f"""
def then_signal(write):
    def wrapped(*args, **options):
        write(*args, **options)
        os.kill(os.getpid(), signal.{name})
        time.sleep(1)
    return wrapped
for method in ("to_netcdf", "to_zarr", "to_csv"):
    owner = pandas.DataFrame if method == "to_csv" else xarray.Dataset
    setattr(owner, method, then_signal(getattr(owner, method)))
"""
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")
    },
    "SIGINT while a lock is taken": """
locks = xarray.backends.locks.CombinedLock
def acquire(lock, *args, take=locks.acquire, to_send=[signal.SIGINT]):
    take(lock, *args)
    if to_send and sys._getframe(2).f_code.co_name == "__setitem__":
        os.kill(os.getpid(), to_send.pop())
        time.sleep(0.5)
locks.acquire = acquire
""",
}


@posix
@pytest.mark.xdist_group("forked")
@pytest.mark.parametrize(
    ("fault", "suffix"),
    [
        ("full disk", "nc"),
        ("full disk", "zarr"),
        ("full disk", "csv"),
        ("SIGINT", "zarr"),
        ("SIGTERM", "csv"),
        ("SIGHUP", "nc"),
        ("SIGINT while a lock is taken", "nc"),
        ("SIGKILL", "nc"),
        ("SIGKILL", "zarr"),
    ],
)
def test_a_failed_write_leaves_the_earlier_result(command, field, tmp_path, fault, suffix):
    def contents():
        return {each: each.read_bytes() for each in [target, *target.rglob("*")] if each.is_file()}

    field.to_netcdf("tas.nc")
    target = tmp_path / f"fit.{suffix}"
    command("trend", "tas.nc", "-o", target)
    before = contents()
    script = f"""import os, resource, signal, sys, time, pandas, xarray
os.chdir({str(tmp_path)!r})
from climreg.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
{FAULTS[fault]}
main(["trend", "tas.nc", "--period", "1993:", "-o", "{target.name}"])"""

    status, said = run_forked(script)

    assert contents() == before
    assert "Traceback" not in said
    if fault == "SIGKILL":
        assert status == -signal.SIGKILL
    else:
        assert status == 1
        assert "earlier file is unchanged" in said if fault == "full disk" else "Aborted" in said
        assert {each.name for each in tmp_path.iterdir()} == {"tas.nc", target.name}


def test_a_store_is_replaced_only_if_all_of_it_is_ours(command, field, tmp_path):
    field.to_netcdf("tas.nc")
    command("trend", "tas.nc", "-o", "fit.zarr")

    assert command("trend", "tas.nc", "--per", "year", "-o", "fit.zarr").exit_code == 0
    assert cr.load("fit.zarr")["trend"].units == "K year-1"
    shutil.move("tas.nc", "fit.zarr")
    assert command("trend", "fit.zarr/tas.nc", "-o", "fit.zarr").exit_code == 1
    assert (tmp_path / "fit.zarr/tas.nc").exists()


def test_nothing_is_written_inside_an_input_store(command, field, tmp_path):
    field.to_zarr("tas.zarr", zarr_format=2)

    done = command("trend", "tas.zarr", "-o", "tas.zarr/fit.nc")

    assert "inside the input tas.zarr" in done.stderr
    assert not (tmp_path / "tas.zarr/fit.nc").exists()
