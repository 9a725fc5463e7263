"""The array types that the core passes around, and how its work is cut up and handed out."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
AnyArray = NDArray[Any]

Task = TypeVar("Task")

# Stands in for a divisor of zero, and changes no other.
TINY = 1e-300

_CACHE_LINE_BYTES = 64
_DOUBLE_BYTES = 8


class Scheduler(Protocol):
    """Runs independent tasks, in any order and on any threads, and waits for them."""

    def __call__(self, work: Callable[[Task], object], tasks: Iterable[Task], /) -> None:
        """Call `work` on each task."""


def in_turn(work: Callable[[Task], object], tasks: Iterable[Task], /) -> None:
    """Run tasks one after another on the calling thread."""
    for task in tasks:
        work(task)


def aligned_empty(*shape: int) -> Floats:
    """Allocate doubles from the start of a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    padded = np.empty(size + _CACHE_LINE_BYTES // _DOUBLE_BYTES - 1)
    bytes_to_next_line = -padded.ctypes.data % _CACHE_LINE_BYTES
    start = bytes_to_next_line // _DOUBLE_BYTES
    return padded[start : start + size].reshape(shape)


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def as_slice(positions: Integers) -> slice | Integers:
    """Give a run of neighbours as a slice, and other positions as they are."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions
