"""Long runs: their progress bar, their time limit, and Ctrl-C."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar

from climreg.core.progress import AbandonedError, Progress

Outcome = TypeVar("Outcome")

# A run shows no bar until it has lasted this long.
_QUIET_SECONDS = 3.0
# A watched run is looked at this often.
_GLANCE_SECONDS = 0.1
# A terminal redraws the bar, and a log gets a new line of it, this often.
_TERMINAL_SECONDS = 0.5
_LOG_SECONDS = 15


class Meter:
    """Counts the bytes that threads have dealt with, and shows them once a run has lasted."""

    def __init__(self, title: str, total: int) -> None:
        self._title = title
        self._total = total
        self._done = 0
        self._stopped = False
        self._started = time.monotonic()
        self._lock = threading.Lock()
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
        """Count some more bytes as done."""
        if self._stopped:
            raise AbandonedError
        with self._lock:
            self._done += n_bytes
            has_lasted = time.monotonic() - self._started > _QUIET_SECONDS
            if self._bar is None and has_lasted and self._done < self._total:
                self._bar = _progress_bar(
                    self._title, self._total, unit="B", unit_scale=True, initial=self._done
                )
            if self._bar is not None:
                self._bar.update(self._done - self._bar.n)


def watched(
    run: Callable[[Progress], Outcome], time_limit: float | None, *, title: str | None
) -> Outcome:
    """Call `run` on another thread, since a kernel cannot hear Ctrl-C, and give what it gives.

    After `time_limit` seconds its searches settle for what they have. A run that lasts shows a
    progress bar under `title`, unless that is None.
    """
    progress = Progress()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, progress)
        try:
            _watch(running, progress, time_limit or math.inf, title)
        except BaseException:
            progress.abandoned = True
            progress.stop_searching()
            raise
    return running.result()


def _watch(running: Future[Any], progress: Progress, time_limit: float, title: str | None) -> None:
    """Wait for a run, while holding it to its time limit and showing its progress."""
    started = time.monotonic()
    bar = None
    with ExitStack() as open_bars:
        while not wait([running], min(_GLANCE_SECONDS, time_limit)).done:
            if not progress.begun:
                # Compiling is no part of a search's time.
                started = time.monotonic()
            elapsed = time.monotonic() - started
            if elapsed >= time_limit:
                progress.stop_searching()
            if bar is None and title and elapsed > _QUIET_SECONDS:
                bar = open_bars.enter_context(
                    _progress_bar(
                        title, progress.cells_due, unit=" fits", initial=progress.cells_done
                    )
                )
            if bar is not None:
                _show_progress(bar, progress)


def _show_progress(bar: Any, progress: Progress) -> None:
    steps = f"{progress.work:,} search steps" if progress.work else ""
    bar.set_postfix_str(steps, refresh=False)
    bar.total = progress.cells_due
    bar.update(progress.cells_done - bar.n)


def _progress_bar(title: str, total: int, **options: Any) -> Any:
    from tqdm import tqdm

    interval = _TERMINAL_SECONDS if sys.stderr.isatty() else _LOG_SECONDS
    return tqdm(desc=title, total=total, leave=False, mininterval=interval, miniters=0, **options)
