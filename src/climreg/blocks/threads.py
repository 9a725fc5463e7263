"""Spreading tasks over the cores, and holding BLAS to one thread meanwhile."""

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

_NO_MORE_TASKS = object()
# The variables by which users and batch systems limit a process's threads.
_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")


def thread_count() -> int:
    """Count the threads to use: CLIMREG_THREADS, or every core that the process is allowed."""
    setting = os.environ.get("CLIMREG_THREADS")
    if setting:
        if not setting.isdecimal() or int(setting) < 1:
            raise OptionError(f"CLIMREG_THREADS is {setting!r}. Set it to 1 or more, or unset it.")
        return int(setting)
    count = _allowed_cores()
    for name in _LIMIT_VARIABLES:
        # OMP_NUM_THREADS may list a count for each level of nesting.
        limit = os.environ.get(name, "").partition(",")[0].strip()
        if limit.isdecimal() and int(limit) > 0:
            count = min(count, int(limit))
    return count


@functools.cache
def _allowed_cores() -> int:
    """Count the cores that the process's affinity and its container's quota leave it."""
    import joblib

    return int(joblib.cpu_count())


def over_threads(work: Callable[[Task], object], tasks: Iterable[Task], /) -> None:
    """Run tasks on all cores. An error or Ctrl-C stops the rest after their current task."""
    # Tasks may be costly to make, so only as many are taken as show how many threads have work.
    later_tasks = iter(tasks)
    first_tasks = list(islice(later_tasks, 2))
    # A lone task need not count the cores, which imports a library.
    if len(first_tasks) < 2:
        in_turn(work, first_tasks)
        return
    most_threads = thread_count()
    if most_threads == 1:
        in_turn(work, chain(first_tasks, later_tasks))
        return
    first_tasks.extend(islice(later_tasks, most_threads - 2))
    _share_tasks(work, chain(first_tasks, later_tasks), n_threads=len(first_tasks))


def _share_tasks(work: Callable[[Task], object], tasks: Iterator[Task], *, n_threads: int) -> None:
    """Let so many threads, of which the caller's is one, each take the next task until the end."""
    lock = threading.Lock()
    stop = threading.Event()

    def take_tasks() -> None:
        try:
            while not stop.is_set():
                with lock:
                    task = next(tasks, _NO_MORE_TASKS)
                if task is _NO_MORE_TASKS:
                    return
                work(cast(Task, task))
        finally:
            stop.set()

    with serial_blas(), ThreadPoolExecutor(n_threads - 1) as pool:
        other_threads = [pool.submit(take_tasks) for _ in range(n_threads - 1)]
        take_tasks()
    # This raises any error that another thread met.
    for thread in other_threads:
        thread.result()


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
