"""How much memory the data may take, and the scratch space on disk for what does not fit."""

import errno
import math
import mmap
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError

SETTING = "CLIMREG_MEMORY"
_USUAL, _LEAST = "1GB", 10**6
_TRIM_SECONDS = 0.02
_mapped: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()


def budget() -> int:
    """Give the bytes that data read from files, and their results, may take at once."""
    setting = os.environ.get(SETTING) or _USUAL
    match = re.fullmatch(r"(\d+\.?\d*) ?([KMGT])(I?)B?", setting.strip().upper())
    size = match and float(match[1]) * (1024 if match[3] else 1000) ** (1 + "KMGT".index(match[2]))
    if not size or size < _LEAST:
        raise OptionError(
            f"The memory {setting!r} (--memory, {SETTING}) is not a size of 1MB or more. Write it "
            "as 500MB or 4GB."
        )
    return int(size)


def room_for_results() -> int:
    """Give the part of the budget that results may take, beyond which they go to disk."""
    return budget() // 3


def check_scratch(n_bytes: int) -> None:
    """Refuse at once what the scratch folder has no room for."""
    # tempfile would pass over it in silence, and might fill the memory through a tmpfs.
    if (asked := os.environ.get("TMPDIR")) and not (
        Path(asked).is_dir() and os.access(asked, os.W_OK)
    ):
        raise ClimregError(
            f"TMPDIR is {asked}, which is not a folder that scratch files can be written in. "
            "Create it, or set another."
        )
    if (free := shutil.disk_usage(tempfile.gettempdir()).free) < n_bytes:
        raise _no_room(f"it needs {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free")


@contextmanager
def scratch_errors() -> Iterator[None]:
    """Explain a disk that fills up on the way."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise _no_room(str(error.strerror)) from error


def spare_the_cache(file: IO[bytes], n_bytes: int) -> None:
    """Keep a scratch file out of the page cache, if it would fill much of the memory."""
    if hasattr(os, "posix_fadvise") and 4 * n_bytes > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
        for advice in (os.POSIX_FADV_RANDOM, os.POSIX_FADV_DONTNEED):
            os.posix_fadvise(file.fileno(), 0, 0, advice)


def on_disk(shape: tuple[int, ...], dtype: Any) -> AnyArray:
    """Give an array whose pages the system can put away. Its file has no name, and goes with it."""
    n_bytes = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
    check_scratch(n_bytes)
    with scratch_errors(), tempfile.TemporaryFile() as file:
        file.truncate(n_bytes)
        # A mapped page that the disk has no room for would kill the process.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, n_bytes)
        pages = mmap.mmap(file.fileno(), n_bytes)
    _mapped.add(pages)
    return np.ndarray(shape, dtype, pages)


def is_on_disk(array: Any) -> bool:
    """Tell whether an array is a view of a mapped file."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


@contextmanager
def trimmed() -> Iterator[None]:
    """Keep handing the pages of `on_disk` arrays back, since batch systems count them as memory."""
    done = threading.Event()

    def trim() -> None:
        while not done.wait(_TRIM_SECONDS):
            for pages in list(_mapped) if hasattr(mmap, "MADV_DONTNEED") else ():
                pages.madvise(mmap.MADV_DONTNEED)

    thread = threading.Thread(target=trim, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _no_room(cause: str) -> ClimregError:
    return ClimregError(
        f"There is no room for scratch files in {tempfile.gettempdir()}: {cause}. Set TMPDIR to a "
        f"folder with more, or raise --memory ({SETTING})."
    )
