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
    """Take these options from `given` and apply them while the command runs. Tell of a cluster."""
    size, address, workers = (given.pop(name, None) for name in ("memory", "scheduler", "workers"))
    if address and workers:
        raise OptionError("--scheduler joins a cluster, and --workers starts one. Drop one.")
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
    context = click.get_current_context()
    if size:
        context.with_resource(_setting(memory.SETTING, size))
    memory.budget()
    context.with_resource(memory.trimmed())
    if threading.current_thread() is threading.main_thread():
        context.with_resource(_tidy_termination())
    if address or workers:
        context.with_resource(_client(address, workers))
    return bool(address or workers)


@contextmanager
def _setting(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name, ""), value
    try:
        yield
    finally:
        os.environ[name] = before


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Treat a batch system's SIGTERM and a lost terminal as Ctrl-C, so that drafts are removed."""
    # One that is ignored, as under nohup, stays so.
    fatal = [
        each
        for each in signal.Signals
        if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) == signal.SIG_DFL
    ]
    for each in fatal:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _client(address: str | None, workers: int | None) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ClimregError(
            "A cluster needs Dask. Run: pip install 'dask[array,distributed]'"
        ) from None
    try:
        if workers:
            threads = max(1, thread_count() // workers)
            client = Client(
                n_workers=workers,
                threads_per_worker=threads,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs="CRITICAL",
            )
            # A terminal sends Ctrl-C to the workers too, but it is for this process to stop them.
            client.run(_ignore_interrupts)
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
        if not workers and not client.nthreads():
            click.echo(f"Waiting for workers to join {address}.", err=True)
        try:
            yield
        except (KilledWorker, ImportError, FileNotFoundError) as error:
            raise ClimregError(
                f"The cluster could not do the work ({error}). Its workers need this version of "
                "climreg, the files at the same paths, and enough memory."
            ) from error
