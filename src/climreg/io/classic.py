"""The length that a NetCDF 3 file must have. The library reads zeros past its end, in silence.

The header's layout is that of the NetCDF Classic Format Specification.
"""

import math
import os
from pathlib import Path
from typing import IO, NamedTuple

# The bytes in one value, by the number that the header gives its type.
_ITEM_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}
# Tags and types take one word, and names and data are padded to whole words.
_WORD_BYTES = 4
# The header gives this length for the dimension that grows record by record.
_UNLIMITED = 0


def missing_bytes(path: Path) -> int:
    """Count the bytes of data that a file's header promises and the file lacks."""
    with path.open("rb") as file:
        return max(0, _HeaderReader(file).end_of_data() - path.stat().st_size)


class _Extent(NamedTuple):
    """Where a variable's data start, and their size: in one record, if it has records."""

    start: int
    n_bytes: int
    has_records: bool


class _HeaderReader:
    """Reads through a header once. Every method moves on in the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        version = file.read(4)[3]  # It follows the letters CDF.
        self._count_bytes = 8 if version == 5 else 4
        self._offset_bytes = 4 if version == 1 else 8

    def end_of_data(self) -> int:
        """Give the offset just past the last value of any variable."""
        n_records = self._read_count()
        if n_records == 256**self._count_bytes - 1:
            n_records = 0  # The file is still being written, so its records are not counted.
        dim_sizes = [self._read_dimension() for _ in range(self._read_list_length())]
        self._skip_attributes()
        extents = [self._read_variable(dim_sizes) for _ in range(self._read_list_length())]

        record_parts = [extent.n_bytes for extent in extents if extent.has_records]
        # Each variable's part of a record is padded, unless it is the only one.
        if len(record_parts) > 1:
            record_parts = [_padded(n_bytes) for n_bytes in record_parts]
        record_bytes = sum(record_parts)
        ends = []
        for extent in extents:
            if not extent.has_records:
                ends.append(extent.start + extent.n_bytes)
            elif n_records:
                ends.append(extent.start + (n_records - 1) * record_bytes + extent.n_bytes)
        return max(ends, default=0)

    def _read_integer(self, n_bytes: int) -> int:
        return int.from_bytes(self._file.read(n_bytes))

    def _read_count(self) -> int:
        return self._read_integer(self._count_bytes)

    def _read_item_bytes(self) -> int:
        return _ITEM_BYTES[self._read_integer(_WORD_BYTES)]

    def _read_list_length(self) -> int:
        self._read_integer(_WORD_BYTES)  # This tag says what the list holds.
        return self._read_count()

    def _read_dimension(self) -> int:
        self._skip_name()
        return self._read_count()

    def _read_variable(self, dim_sizes: list[int]) -> _Extent:
        self._skip_name()
        n_dims = self._read_count()
        shape = [dim_sizes[self._read_count()] for _ in range(n_dims)]
        self._skip_attributes()
        item_bytes = self._read_item_bytes()
        self._read_count()  # This is its padded size, which overflows for a large variable.
        start = self._read_integer(self._offset_bytes)
        n_items = math.prod(size for size in shape if size != _UNLIMITED)
        return _Extent(start, item_bytes * n_items, has_records=_UNLIMITED in shape)

    def _skip(self, n_bytes: int) -> None:
        self._file.seek(_padded(n_bytes), os.SEEK_CUR)

    def _skip_name(self) -> None:
        self._skip(self._read_count())

    def _skip_attributes(self) -> None:
        for _ in range(self._read_list_length()):
            self._skip_name()
            item_bytes = self._read_item_bytes()
            self._skip(item_bytes * self._read_count())


def _padded(n_bytes: int) -> int:
    """Round up to whole words."""
    return (n_bytes + _WORD_BYTES - 1) // _WORD_BYTES * _WORD_BYTES
