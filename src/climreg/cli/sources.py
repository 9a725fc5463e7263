"""The data that a command line names."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from climreg.errors import OptionError
from climreg.io.read import pick, read_dataset


class Sources:
    """Opens `PATH[:VARIABLE]`, reading each file once."""

    def __init__(self, source: str) -> None:
        self._own_path, self._own_variable = _split(source)
        self._opened: dict[str, xr.Dataset] = {}

    @property
    def paths(self) -> list[str]:
        """The files read so far."""
        return list(self._opened)

    def predictand(self) -> xr.DataArray:
        """Open y."""
        return pick(self._open(self._own_path), self._own_variable, self._own_path)

    def predictors(self, sources: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open each `[NAME=]SOURCE`."""
        found: dict[str, xr.DataArray] = {}
        for source in sources:
            name, _, rest = source.partition("=")
            if not rest or Path(_split(source)[0]).exists():
                name, rest = "", source
            values = self.variable(rest)
            if (name := name or str(values.name)) in found:
                raise OptionError(f"Two predictors are named {name!r}. Write -x NAME={rest}.")
            found[name] = values
        return found

    def variable(self, source: str) -> xr.DataArray:
        """Open a source, or a column of y's own file."""
        if source in self._open(self._own_path).variables:
            return self._open(self._own_path)[source]
        path, variable = _split(source)
        return pick(self._open(path), variable, path)

    def _open(self, path: str) -> xr.Dataset:
        if path not in self._opened:
            self._opened[path] = read_dataset(path)
        return self._opened[path]


def _split(source: str) -> tuple[str, str | None]:
    path, _, variable = source.rpartition(":")
    return (path, variable) if path and not Path(source).exists() else (source, None)
