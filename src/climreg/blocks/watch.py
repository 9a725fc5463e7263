"""Long runs: their progress bar, their time limit, and Ctrl-C."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar

from climreg.core.progress import AbandonedError, Progress

Outcome = TypeVar("Outcome")
_QUIET_SECONDS, _GLANCE_SECONDS = 3.0, 0.1


def _bar(title: str, total: int, **options: Any) -> Any:
    from tqdm import tqdm

    # A log gets a line now and then, where a terminal redraws one.
    interval = 0.5 if sys.stderr.isatty() else 15
    return tqdm(desc=title, total=total, leave=False, mininterval=interval, miniters=0, **options)


class Meter:
    """Counts the bytes that threads have dealt with, and shows them once a run has lasted."""

    def __init__(self, title: str, total: int) -> None:
        self._title, self._total, self._done, self._stopped = title, total, 0, False
        self._started, self._lock = time.monotonic(), threading.Lock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """On the way out, make any thread that is still reading give up at its next `add`."""
        try:
            yield
        finally:
            self._stopped = True

    def add(self, n_bytes: int) -> None:
        """Count some more."""
        if self._stopped:
            raise AbandonedError
        with self._lock:
            self._done += n_bytes
            lasting = time.monotonic() - self._started > _QUIET_SECONDS
            if self._bar is None and lasting and self._done < self._total:
                self._bar = _bar(
                    self._title, self._total, unit="B", unit_scale=True, initial=self._done
                )
            if self._bar is not None:
                self._bar.update(self._done - self._bar.n)


def watched(
    run: Callable[[Progress], Outcome], time_limit: float | None, *, title: str | None
) -> Outcome:
    """Run on another thread, since a kernel cannot hear Ctrl-C.

    A run that lasts shows its way under `title`, unless that is None.
    """
    progress, bar, limit = Progress(), None, time_limit or math.inf
    with ThreadPoolExecutor(1) as pool, ExitStack() as shown:
        running, started = pool.submit(run, progress), time.monotonic()
        try:
            while not wait([running], min(_GLANCE_SECONDS, limit)).done:
                # Compiling is no part of a search's time.
                started = started if progress.begun else time.monotonic()
                if time.monotonic() - started >= limit:
                    progress.stop_searching()
                if bar is None and title and time.monotonic() - started > _QUIET_SECONDS:
                    bar = shown.enter_context(
                        _bar(title, progress.due, unit=" fits", initial=progress.cells_done)
                    )
                if bar is not None:
                    steps = f"{progress.work:,} search steps" * bool(progress.work)
                    bar.set_postfix_str(steps, refresh=False)
                    bar.total = progress.due
                    bar.update(progress.cells_done - bar.n)
        except BaseException:
            progress.abandoned = True
            progress.stop_searching()
            raise
    return running.result()
