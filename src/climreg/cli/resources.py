"""The memory and the cluster that a command may use."""

import gc
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from climreg.blocks import memory
from climreg.blocks.threads import thread_count
from climreg.errors import ClimregError, OptionError

_CONNECT_SECONDS = 10


def acquire(given: dict[str, Any]) -> bool:
    """Remove --memory, --scheduler and --workers from `given`, and apply them to the command.

    They hold until the command ends. Returns whether the work is to be done on a Dask cluster.
    """
    memory_size = given.pop("memory", None)
    address = given.pop("scheduler", None)
    n_workers = given.pop("workers", None)
    if address and n_workers:
        raise OptionError("--scheduler joins a cluster, and --workers starts one. Drop one.")
    _resume_garbage_collection()
    context = click.get_current_context()
    if memory_size:
        context.with_resource(_environment_variable(memory.SETTING, memory_size))
    memory.budget()  # refuses a size that is not understood, before any file is read
    context.with_resource(memory.releasing_pages())
    # Python lets only the main thread handle signals.
    if threading.current_thread() is threading.main_thread():
        context.with_resource(_termination_as_interrupt())
    on_cluster = bool(address or n_workers)
    if on_cluster:
        context.with_resource(_cluster(address, n_workers))
    return on_cluster


def _resume_garbage_collection() -> None:
    """Turn on the collector that the program's start turned off, sparing it what imports made."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


@contextmanager
def _environment_variable(name: str, value: str) -> Iterator[None]:
    """Set a variable of the environment for a while."""
    earlier_value = os.environ.get(name, "")
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ[name] = earlier_value


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """Treat a batch system's SIGTERM and a lost terminal as Ctrl-C, so that drafts are removed."""
    # Windows has no SIGHUP.
    terminations = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    # A signal that is ignored, as under nohup, stays so.
    fatal_signals = [each for each in terminations if signal.getsignal(each) == signal.SIG_DFL]
    for fatal_signal in fatal_signals:
        signal.signal(fatal_signal, signal.default_int_handler)
    try:
        yield
    finally:
        for fatal_signal in fatal_signals:
            signal.signal(fatal_signal, signal.SIG_DFL)


@contextmanager
def _cluster(address: str | None, n_workers: int | None) -> Iterator[None]:
    """Send Dask's work to the scheduler at `address`, or to `n_workers` new local processes."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ClimregError(
            "A cluster needs Dask. Run: pip install 'dask[array,distributed]'"
        ) from None
    try:
        if n_workers:
            client = _start_local_cluster(n_workers)
        else:
            client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, RuntimeError, ValueError) as error:
        raise ClimregError(
            f"No Dask scheduler answers at {address or 'this machine'} ({error}). Check the "
            "address, as in tcp://HOST:8786."
        ) from error
    # On Ctrl-C, each result that was awaited would log a traceback.
    logging.getLogger("asyncio").disabled = True
    with client:
        if not n_workers and not client.nthreads():
            click.echo(f"Waiting for workers to join {address}.", err=True)
        try:
            yield
        except (KilledWorker, ImportError, FileNotFoundError) as error:
            raise ClimregError(
                f"The cluster could not do the work ({error}). Its workers need this version of "
                "climreg, the files at the same paths, and enough memory."
            ) from error


def _start_local_cluster(n_workers: int) -> Any:
    """Start processes that share this machine's cores, and give their Dask client."""
    from distributed import Client

    client = Client(
        n_workers=n_workers,
        threads_per_worker=max(1, thread_count() // n_workers),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs="CRITICAL",
    )
    # A terminal sends Ctrl-C to the workers too, but it is for this process to stop them.
    client.run(_ignore_interrupts)
    return client


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
