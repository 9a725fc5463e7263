"""The one place that starts threads."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from climreg.core.arrays import Task, in_turn
from climreg.errors import OptionError

_DONE = object()
_LIMITS = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")


def thread_count() -> int:
    """Count the threads to use: CLIMREG_THREADS, or every core that the process is allowed."""
    if setting := os.environ.get("CLIMREG_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise OptionError(f"CLIMREG_THREADS is {setting!r}. Set it to 1 or more, or unset it.")
        return int(setting)
    # OMP_NUM_THREADS may list a count for each level of nesting.
    limits = [os.environ.get(name, "").partition(",")[0].strip() for name in _LIMITS]
    return min(
        [_allowed_cores(), *(int(each) for each in limits if each.isdecimal() and int(each))]
    )


@functools.cache
def _allowed_cores() -> int:
    """Count the cores that the process's affinity and its container's quota leave it."""
    import joblib

    return int(joblib.cpu_count())


def over_threads(work: Callable[[Task], object], tasks: Iterable[Task], /) -> None:
    """Run tasks on all cores. An error or Ctrl-C stops the rest after their current task."""
    waiting = iter(tasks)
    first = list(islice(waiting, 2))
    # A lone task need not count the cores, which imports a library.
    n_threads = thread_count() if len(first) > 1 else 1
    first += islice(waiting, max(0, n_threads - 2))
    waiting = chain(first, waiting)
    if n_threads < 2:
        return in_turn(work, waiting)
    lock, stop = threading.Lock(), threading.Event()

    def drain() -> None:
        try:
            while not stop.is_set():
                with lock:
                    task = next(waiting, _DONE)
                if task is _DONE:
                    return
                work(cast(Task, task))
        finally:
            stop.set()

    with serial_blas(), ThreadPoolExecutor(len(first) - 1) as pool:
        others = [pool.submit(drain) for _ in first[1:]]
        drain()
    for other in others:
        other.result()
    return None


class _BlasLimit:
    """Holds BLAS to one thread for as long as any caller needs it. The limit is process-wide."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limiter: Any = None

    @functools.cached_property
    def _controller(self) -> Any:
        return ThreadpoolController()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limiter = self._controller.limit(limits=1, user_api="blas")
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limiter.restore_original_limits()


serial_blas = _BlasLimit()
