"""Long runs: their progress bar, their time limit, and Ctrl-C."""

import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import TypeVar

from climreg.core.select.settings import Progress

Outcome = TypeVar("Outcome")
_QUIET_SECONDS, _GLANCE_SECONDS = 3.0, 0.1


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
                    from tqdm import tqdm

                    bar = shown.enter_context(
                        tqdm(
                            desc=title,
                            total=progress.due,
                            unit=" fits",
                            leave=False,
                            mininterval=0.5 if sys.stderr.isatty() else 15,
                            miniters=0,
                        )
                    )
                if bar is not None:
                    bar.set_postfix_str(
                        f"{progress.work:,} search steps" * bool(progress.work), refresh=False
                    )
                    bar.total = progress.due
                    bar.update(progress.cells_done - bar.n)
        except BaseException:
            progress.abandoned = True
            progress.stop_searching()
            raise
    return running.result()
