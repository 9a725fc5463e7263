"""Timing climreg beside a peer."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Timed(NamedTuple):
    """What a peer gives that has timed itself, in another process."""

    seconds: float
    result: Any


@dataclass(frozen=True)
class Race:
    """One job, done by climreg and by a peer. Both return arrays that agree, or pass `check`."""

    job: str
    peer: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    rtol: float = 1e-6
    atol: float = 1e-9
    input_bytes: int | None = None
    check: Callable[[Any, Any], None] | None = None


def different_jobs(ours: object, theirs: object) -> None:
    """Stand as the `check` where the two sides use different methods, and so cannot agree."""


def best_time(run: Callable[[], Any], seconds: float = 3.0) -> tuple[float, Any]:
    """Give the fastest of at least two runs, repeating for about `seconds`, and the result."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        result = run()
        if isinstance(result, Timed):
            return result
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_memory(run: Callable[[], Any]) -> int:
    """Give the most memory that a run holds at once, its result included."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def report(race: Race) -> str:
    """Time both, check that they agree, and give a row of a Markdown table."""
    ours, our_result = best_time(race.ours)
    theirs, their_result = best_time(race.theirs)
    if race.check:
        race.check(our_result, their_result)
    for mine, other in () if race.check else zip(our_result, their_result, strict=True):
        np.testing.assert_allclose(mine, other, rtol=race.rtol, atol=race.atol, err_msg=race.job)
    memory = f"{peak_memory(race.ours) / race.input_bytes:.0%}" if race.input_bytes else ""
    ratio = float(f"{theirs / ours:.3g}")
    times = f"{ours:.3g} s | {race.peer} | {theirs:.3g} s | {ratio:,g}x"
    return f"| {race.job} | {times} | {memory} |"


HEADER = "| job | climreg | peer | its time | ratio | extra memory |\n" + "| --- " * 6 + "|"
