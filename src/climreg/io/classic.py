"""The length that a NetCDF 3 file must have. The library reads zeros past its end, in silence.

The header's layout is that of the NetCDF Classic Format Specification.
"""

import math
from pathlib import Path
from typing import IO

_ITEM_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}


def missing_bytes(path: Path) -> int:
    """Count the bytes of data that a file's header promises and the file lacks."""
    with path.open("rb") as file:
        return max(0, _Header(file).end_of_data() - path.stat().st_size)


class _Header:
    """Reads through a header once."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        version = file.read(4)[3]
        self._count_bytes = 8 if version == 5 else 4
        self._offset_bytes = 4 if version == 1 else 8

    def end_of_data(self) -> int:
        n_records = self._count()
        sizes = [self._dimension() for _ in self._list()]
        self._skip_attributes()
        variables = [self._variable(sizes) for _ in self._list()]
        in_records = [size for _, size, is_record in variables if is_record]
        # Each variable's part of a record is padded to four bytes, unless it is the only one.
        record_bytes = sum(in_records if len(in_records) == 1 else map(_padded, in_records))
        if n_records == 256**self._count_bytes - 1:  # still being written, so not counted
            n_records = 0
        ends = [
            start + size + is_record * (n_records - 1) * record_bytes
            for start, size, is_record in variables
            if n_records or not is_record
        ]
        return max(ends, default=0)

    def _number(self, n_bytes: int) -> int:
        return int.from_bytes(self._file.read(n_bytes))

    def _count(self) -> int:
        return self._number(self._count_bytes)

    def _list(self) -> range:
        self._number(4)  # its tag
        return range(self._count())

    def _skip(self, n_bytes: int) -> None:
        self._file.seek(_padded(n_bytes), 1)

    def _dimension(self) -> int:
        self._skip(self._count())
        return self._count()

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._skip(self._count())
            item_bytes = _ITEM_BYTES[self._number(4)]
            self._skip(item_bytes * self._count())

    def _variable(self, sizes: list[int]) -> tuple[int, int, bool]:
        """Give where its data start, their bytes in all or in a record, and which of those."""
        self._skip(self._count())
        shape = [sizes[self._count()] for _ in range(self._count())]
        self._skip_attributes()
        n_bytes = _ITEM_BYTES[self._number(4)] * math.prod(filter(None, shape))
        self._count()  # its padded size, which overflows for a large variable
        return self._number(self._offset_bytes), n_bytes, 0 in shape


def _padded(n_bytes: int) -> int:
    return -(-n_bytes // 4) * 4
