"""Finding and opening what a SOURCE names: PATH, PATH:VARIABLE, or a column of y's own file."""

import re
from pathlib import Path

import xarray as xr

from climreg.cli.source_options import UNNAMED, SourceOptions
from climreg.errors import ClimregError, listing
from climreg.io.grids import in_chunks
from climreg.io.locate import File, files_of, is_address, matching_paths
from climreg.io.read import find_variable, is_read_in_place, pick_variable, read_files

# The colon of a port comes before the path, so only a later one can start a variable's name.
_ADDRESS_AND_VARIABLE = re.compile(r"(?P<address>.*://[^/]*/[^:]*):(?P<variable>.*)")
_MOST_COLUMNS_LISTED = 30


class SourceFiles:
    """Opens the files of a command, each once for each way in which it is to be read.

    Attributes
    ----------
    y_path
        The path or address of y's own file. It is empty where the command has no y.
    y_variable
        The variable that y's source names in that file, if it names one.
    """

    def __init__(self, y_source: str | None, options: SourceOptions, *, on_cluster: bool) -> None:
        self.y_path, self.y_variable = split_source(y_source) if y_source else ("", None)
        self._options = options
        self._on_cluster = on_cluster
        self._files_by_path: dict[str, list[File]] = {}
        # The key is a path and the keywords that it was read with.
        self._datasets: dict[tuple[str, str], xr.Dataset] = {}

    @property
    def paths(self) -> list[Path]:
        """The files read so far."""
        return [path for pattern, _ in self._datasets for path in matching_paths(pattern)]

    def y_file(self) -> xr.Dataset:
        """Open the whole of y's own file."""
        return self.open(self.y_path, UNNAMED)

    def y(self) -> xr.DataArray:
        """Open the variable that y's source names, or else the main one of its file."""
        return pick_variable(self.y_file(), self.y_variable, self.y_path)

    def is_in_y_file(self, variable: str) -> bool:
        """Tell whether y's own file has this variable."""
        return bool(self.y_path) and find_variable(self.y_file(), variable) is not None

    def read(self, source: str, name: str) -> xr.DataArray:
        """Open the one variable of a source, with the options that were given for `name`."""
        if self.is_in_y_file(source):
            return pick_variable(self.open(self.y_path, name), source, self.y_path)
        path, variable = split_source(source)
        if self.y_path and not is_file_or_address(path):
            columns = listing(self.y_file().data_vars, _MOST_COLUMNS_LISTED)
            raise ClimregError(f"There is no file {path}, nor such a column among y's: {columns}.")
        return pick_variable(self.open(path, name), variable, path)

    def open(self, path: str, name: str) -> xr.Dataset:
        """Open a whole file, with the options that were given for `name`.

        The options that name no source hold for y's own file, whichever source is read from it.
        """
        names = []
        if path == self.y_path:
            names.append(UNNAMED)
        if name != UNNAMED:
            names.append(name)
        keywords = self._options.reading_keywords(names)
        key = (path, repr(keywords))
        if key not in self._datasets:
            dataset = read_files(path, self._fetch(path), **keywords)
            if self._on_cluster:
                dataset = in_chunks(dataset, {})
            self._datasets[key] = dataset
        return self._datasets[key]

    def _fetch(self, path: str) -> list[File] | None:
        """Give the files of a path, or None for an address whose data are fetched as they are used.

        They are kept, since a pipe can be read only once, whatever options its columns are then
        read with.
        """
        if path not in self._files_by_path and not is_read_in_place(path):
            self._files_by_path[path] = files_of(path)
        return self._files_by_path.get(path)


def split_source(source: str) -> tuple[str, str | None]:
    """Split PATH[:VARIABLE]. Either may hold colons of its own."""
    if is_address(source):
        match = _ADDRESS_AND_VARIABLE.fullmatch(source)
        if match is None:
            return source, None
        return match["address"], match["variable"] or None
    # The files that exist decide where the path ends.
    colons = [colon.start() for colon in re.finditer(":", source)]
    for end in [len(source), *colons]:
        if matching_paths(source[:end]):
            return source[:end], source[end + 1 :] or None
    path, _, variable = source.rpartition(":")
    # A single letter before the colon is a drive on Windows.
    if len(path) <= 1:
        return source, None
    return path, variable


def is_file_or_address(path: str) -> bool:
    """Tell whether a path is an address, or matches any file."""
    return is_address(path) or bool(matching_paths(path))
