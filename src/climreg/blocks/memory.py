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
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError

SETTING = "CLIMREG_MEMORY"
_DEFAULT_BUDGET = "1GB"
_LEAST_BUDGET = 10**6
_SIZE = re.compile(r"(?P<number>\d+\.?\d*) ?(?P<prefix>[KMGT])(?P<binary>I?)B?")
_POWERS = {"K": 1, "M": 2, "G": 3, "T": 4}

# A block or a slab is in use while the next is read, and each has its work space.
_BLOCKS_IN_BUDGET = 6
# A scratch file is kept out of the page cache from this share of the machine's memory on.
_MOST_CACHED_SHARE = 0.25
# The allocator itself reuses arrays that are smaller than this.
_LEAST_RECYCLED_BYTES = 2**20
# The pages of arrays on disk are handed back this often, so few can pile up in between.
_TRIM_SECONDS = 0.02

# The mappings of the arrays that `on_disk` has made, for as long as those arrays live.
_mapped: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()


def budget() -> int:
    """Give the bytes that data read from files, and their results, may take at once."""
    setting = os.environ.get(SETTING) or _DEFAULT_BUDGET
    n_bytes = _parse_size(setting)
    if n_bytes is None or n_bytes < _LEAST_BUDGET:
        raise OptionError(
            f"The memory {setting!r} (--memory, {SETTING}) is not a size of 1MB or more. Write it "
            "as 500MB or 4GB."
        )
    return n_bytes


def most_block_bytes() -> int:
    """Give the size of the largest block or slab."""
    return budget() // _BLOCKS_IN_BUDGET


def most_tile_bytes() -> int:
    """Give the size from which a tile of several blocks goes through a scratch file."""
    return budget() // 2


def most_result_bytes() -> int:
    """Give the part of the budget that results may take, beyond which they go to disk."""
    return budget() // 3


def check_scratch(n_bytes: int) -> None:
    """Refuse at once what the scratch folder has no room for."""
    # tempfile would pass over a bad folder in silence, and might fill the memory through a tmpfs.
    folder = os.environ.get("TMPDIR")
    if folder and not (Path(folder).is_dir() and os.access(folder, os.W_OK)):
        raise ClimregError(
            f"TMPDIR is {folder}, which is not a folder that scratch files can be written in. "
            "Create it, or set another."
        )
    free_bytes = shutil.disk_usage(tempfile.gettempdir()).free
    if free_bytes < n_bytes:
        raise _no_room(f"it needs {n_bytes / 1e9:,.1f} GB, and {free_bytes / 1e9:,.1f} GB are free")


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
    if not hasattr(os, "posix_fadvise"):
        return
    machine_bytes = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
    if n_bytes > _MOST_CACHED_SHARE * machine_bytes:
        # The first stops the system from reading ahead, and the second drops what it has cached.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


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


class _Recycler:
    """Hands out the memory of blocks and slabs that are no longer in use, while a job streams.

    The system must find and clear each page of new memory. For a compressed file that can take
    as long as unpacking it, above all in a virtual machine.
    """

    def __init__(self) -> None:
        self._n_jobs = 0
        self._lock = threading.Lock()
        self._spare: list[AnyArray] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._n_jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_jobs -= 1
                self._spare.clear()

    def empty(self, shape: Sequence[int], dtype: Any) -> AnyArray:
        """Do as `numpy.empty`."""
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if not self._n_jobs or n_bytes < _LEAST_RECYCLED_BYTES:
            return np.empty(shape, dtype)
        with self._lock:
            room = self._spare.pop() if self._spare else None
        if room is None or not n_bytes <= len(room) <= 2 * n_bytes:
            room = np.empty(n_bytes, np.uint8)
        # Through a memoryview, so that every view keeps this very array alive, and not only `room`.
        values = np.frombuffer(room.data[:n_bytes], dtype)
        weakref.finalize(values, self._take_back, room)
        return values.reshape(shape)

    def _take_back(self, room: AnyArray) -> None:
        # This may run inside `empty`, in a collection of garbage, so it takes no lock.
        if self._n_jobs:
            self._spare.append(room)


recycling = _Recycler()


def is_on_disk(array: Any) -> bool:
    """Tell whether an array is a view of a mapped file."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


@contextmanager
def releasing_pages() -> Iterator[None]:
    """Keep handing the pages of `on_disk` arrays back, since batch systems count them as memory.

    A page stays with the process once it is touched, for as long as the machine has memory to
    spare. Handing it back loses nothing, since its values are in the file.

    It takes a thread, since writing a result touches all of its pages within one call of a library.
    Under a budget of 200 MB, the command peaks at 0.9 GB as it fits and saves a trend map of 4.6
    million cells. It peaks at 2.5 GB without this, and also if the pages are handed back only after
    each block. The time is the same.
    """
    if not hasattr(mmap, "MADV_DONTNEED"):
        yield
        return
    done = threading.Event()

    def trim() -> None:
        while not done.wait(_TRIM_SECONDS):
            for pages in list(_mapped):
                pages.madvise(mmap.MADV_DONTNEED)

    thread = threading.Thread(target=trim, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _parse_size(text: str) -> int | None:
    """Give the bytes of a size such as 500MB or 4GiB, or None if the text is no size."""
    match = _SIZE.fullmatch(text.strip().upper())
    if match is None:
        return None
    base = 1024 if match["binary"] else 1000
    return int(float(match["number"]) * base ** _POWERS[match["prefix"]])


def _no_room(cause: str) -> ClimregError:
    return ClimregError(
        f"There is no room for scratch files in {tempfile.gettempdir()}: {cause}. Set TMPDIR to a "
        f"folder with more, or raise --memory ({SETTING})."
    )
