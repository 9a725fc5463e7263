"""Notes that count something in the data, which for lazy data is known only on computing.

Such a note stands as a line of its own until then. What replaces it travels in the `encoding`
of the array or the result, so that one pass over the data gives both.
"""

import functools
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from climreg.errors import plural

PENDING = "climreg_pending"
_STAND_IN = "A note may follow once this is computed"

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


class Notes:
    """Collects lines, and the lazy texts that some of them stand for."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.pending: dict[str, Any] = {}

    def counted(self, write: Callable[[int], list[str]], counts: Any) -> None:
        """Add what `write` says of the sum of `counts`, which may be a Dask array."""
        self.of(lambda total: write(int(total)), counts.sum())

    def of(self, write: Callable[[Any], list[str]], value: Any) -> None:
        """Add what `write` says of a small array, which may be Dask's."""
        if not hasattr(value, "dask"):
            self.lines += write(value)
            return
        # With dask.delayed, the work behind the value would be renamed, and so done a second time.
        text = value.rechunk(-1).map_blocks(
            functools.partial(_as_text, write),
            drop_axis=range(value.ndim),
            meta=np.empty((), object),
        )
        line = f"{_STAND_IN} ({uuid.uuid4().hex[:8]})."
        self.lines.append(line)
        self.pending[line] = text


def _as_text(write: Callable[[Any], list[str]], value: Any) -> Any:
    return np.array("\n".join(write(value)), object)


def marker_note(name: str, count: int) -> list[str]:
    """Say how many undeclared markers were dropped, if any were."""
    if not count:
        return []
    return [
        f"{name} has {count:,} {plural('value', count)} far outside the rest, like -999, 1e20 or a "
        "repeated code, taken as missing."
    ]


def pending_of(data: xr.DataArray | xr.Dataset) -> dict[str, Any]:
    """Give the lazy texts that go with an array or a result."""
    return dict(data.encoding.get(PENDING, {}))


def known_lines(text: object, pending: Iterable[str]) -> list[str]:
    """Split notes into lines, leaving out stand-ins whose text was lost with the encoding."""
    lines = str(text).splitlines()
    return [line for line in lines if not line.startswith(_STAND_IN) or line in pending]


def computed(data: Labelled) -> Labelled:
    """Compute an array or a result together with its notes."""
    pending = pending_of(data)
    if not pending:
        return data.compute()
    # As scalar coordinates, the texts are computed in the same pass as the values.
    coord_names = {line: f"{PENDING}_{position}" for position, line in enumerate(pending)}
    lazy_texts = {coord_names[line]: ((), text) for line, text in pending.items()}
    with_texts = data.assign_coords(lazy_texts).compute()
    texts = {line: str(with_texts[name].item()) for line, name in coord_names.items()}
    result = with_texts.drop_vars(coord_names.values())
    key = "notes" if isinstance(data, xr.Dataset) else "climreg_notes"
    result.attrs = result.attrs | {key: _filled_in(str(result.attrs.get(key, "")), texts)}
    result.encoding = {name: value for name, value in data.encoding.items() if name != PENDING}
    return result


def _filled_in(notes: str, texts: Mapping[str, str]) -> str:
    """Replace each stand-in by its text, which may be any number of lines, and drop repeats."""
    lines = []
    for line in notes.splitlines():
        lines += texts.get(line, line).splitlines()
    return "\n".join(dict.fromkeys(lines))
