"""The data that a command line names, in the roles that the commands need.

`source_files` opens each source, `preparation` prepares it, and `source_options` holds and checks
the options of both.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from climreg.cli import resources
from climreg.cli.preparation import Preparation
from climreg.cli.source_files import SourceFiles, is_file_or_address, split_source
from climreg.cli.source_options import UNNAMED, SourceOptions
from climreg.design.formula import names_in
from climreg.errors import OptionError
from climreg.io.read import pick_variable
from climreg.labelled.align import side_by_side
from climreg.labelled.inputs import measured_names
from climreg.labelled.predictors import as_predictors
from climreg.labelled.time.rows import sample_dimension

# The NAME by which options about reading are given to the control run.
_NOISE = "noise"


class Sources:
    """Opens and prepares y and its predictors, reading each file once.

    Parameters
    ----------
    source
        y's PATH[:VARIABLE], or None where the command has no y.
    given
        The command's options. Those about resources, files and their preparation are removed.
    """

    def __init__(self, source: str | None, given: dict[str, Any]) -> None:
        on_cluster = resources.acquire(given)
        self._dim = given.get("dim")
        self._columns_are_cells = given.pop("each", False)
        self._options = SourceOptions.take(given)
        self._files = SourceFiles(source, self._options, on_cluster=on_cluster)
        self._preparation = Preparation(self._options, self._dim)

    @property
    def paths(self) -> list[Path]:
        """The files read so far."""
        return self._files.paths

    @property
    def year_lags(self) -> dict[str, int]:
        """For each source that was reduced to a season, the years by which it leads y."""
        return self._preparation.year_lags

    @property
    def season_keywords(self) -> Mapping[str, Any]:
        """What --weighted and --min-valid say of every season."""
        return self._options.season_keywords

    def dataset(self) -> xr.Dataset:
        """Open y's whole file, or the one variable named, without preparing it."""
        y_file = self._files.y_file()
        if self._files.y_variable is None:
            return y_file
        return self._files.y().to_dataset().assign_attrs(y_file.attrs)

    def predictand(self) -> xr.DataArray:
        """Open y: one variable, or with --each every column as a cell."""
        if self._columns_are_cells:
            columns = self._measurements()
            if len(columns) > 1:
                return self._as_cells(columns).rename(Path(self._files.y_path).stem)
        return self._preparation.prepare_as_y(self._files.y())

    def predictors(self, sources: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open each `[NAME=]SOURCE`. One without a NAME takes that of its variable."""
        predictors: dict[str, xr.DataArray] = {}
        for argument in sources:
            given_name, source = self._split_name(argument)
            data = self._files.read(source, given_name)
            name = given_name or str(data.name)
            if name in predictors:
                raise OptionError(f"Two predictors are named {name!r}. Write -x NAME={source}.")
            # Only now is the variable's name known, and so the options that were given for it.
            if source == argument and self._options.has_reading_options(name):
                data = self._files.read(source, name)
            predictors[name] = self._preparation.prepare(data, name)
        return predictors

    def columns(self, names: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open those of these variables that y's own file has.

        Where one name is asked for and the source is one variable, the names need not agree.
        """
        if not self._files.y_path:
            return {}
        if len(names) == 1 and self._y_stands_for(names[0]):
            return {names[0]: self._preparation.prepare(self._files.y(), names[0])}
        return {
            name: self._preparation.prepare(self._files.read(name, name), name)
            for name in names
            if self._files.is_in_y_file(name)
        }

    def columns_in_formula(self, formula: str) -> dict[str, xr.DataArray]:
        """Open the variables of y's own file that a formula uses."""
        y_file = self._files.y_file()
        available = [str(name) for name in y_file.data_vars]
        self._preparation.responses = names_in(formula.partition("~")[0], available)
        return {
            name: self._preparation.prepare(pick_variable(y_file, name, self._files.y_path), name)
            for name in names_in(formula, available)
        }

    def table(self, without: Sequence[str]) -> xr.DataArray | dict[str, xr.DataArray]:
        """Open every measurement of y's own file, or the stations of its one variable."""
        columns = {name: data for name, data in self._measurements().items() if name not in without}
        if len(columns) > 1:
            return columns
        return self.predictand()

    def other_columns(self, without: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open the other numeric variables of y's own file as predictors."""
        y_file = self._files.y_file()
        dim = sample_dimension(self._files.y())
        names = [str(name) for name in measured_names(y_file, dim) if _is_numeric(y_file[name])]
        return self.predictors([name for name in names if name not in without])

    def times(self) -> xr.DataArray | None:
        """Give the times of y's own file."""
        dataset = self.dataset()
        dim = sample_dimension(dataset)
        return None if dim is None else dataset[dim]

    def weights(self, source: str | None) -> xr.DataArray | None:
        """Open the weights, without preparing them."""
        if source is None:
            return None
        return self._files.read(source, UNNAMED)

    def noise(self, source: str) -> xr.DataArray:
        """Open a control run, prepared as y is. A table's several columns are an ensemble."""
        path, variable = split_source(source)
        if variable is None and is_file_or_address(path):
            dataset = self._files.open(path, _NOISE)
            is_table = "climreg_form" in dataset.attrs
            if is_table and len(measured_names(dataset)) > 1:
                return self._ensemble(dataset, path)
        return self.like_y(source, _NOISE)

    def like_y(self, source: str, name: str) -> xr.DataArray:
        """Open another record of what y measures, and prepare it as y is."""
        return self._preparation.prepare_as_y(self._files.read(source, name))

    def check_options_used(self, names: Sequence[str]) -> None:
        """Refuse an option that names none of these predictors, or that found nothing to act on."""
        self._options.check_names(names)
        self._options.check_applied(self._preparation.applied)

    def _split_name(self, argument: str) -> tuple[str, str]:
        """Split `[NAME=]SOURCE`, where a path or a column may hold an "=" of its own."""
        name, _, source = argument.partition("=")
        if not source:
            return UNNAMED, argument
        path, _ = split_source(argument)
        if is_file_or_address(path) or self._files.is_in_y_file(argument):
            return UNNAMED, argument
        return name, source

    def _y_stands_for(self, name: str) -> bool:
        """Tell whether y's source is a single variable, which may then serve under this name."""
        if self._files.y_variable:
            return True
        return not self._files.is_in_y_file(name) and len(self._files.y_file().data_vars) == 1

    def _measurements(self) -> dict[str, xr.DataArray]:
        """Open and prepare the numeric variables of y's own file, but for constant series."""
        dataset = self.dataset()
        # Taken from a dataset of its own, since xarray scans all variables for each that it gives.
        coords = dataset.coords.to_dataset()
        columns = [
            pick_variable(
                coords.assign({name: dataset.variables[name]}), str(name), self._files.y_path
            )
            for name in measured_names(dataset)
        ]
        return {
            str(column.name): self._preparation.prepare(column, UNNAMED)
            for column in columns
            if _is_numeric(column) and not _is_constant_series(column)
        }

    def _ensemble(self, table: xr.Dataset, path: str) -> xr.DataArray:
        """Prepare each column of a table as y is, and join them as the members of an ensemble."""
        names = [str(name) for name in measured_names(table)]
        members = {
            name: self._preparation.prepare_as_y(pick_variable(table, name, path)) for name in names
        }
        ensemble = self._as_cells(members)
        ensemble.encoding["source"] = members[names[0]].encoding.get("source", "")
        if sample_dimension(ensemble) is None:
            # The rows of a control run follow each other in time, even where they have no dates.
            row_dim = ensemble.dims[1]
            ensemble = ensemble.rename({row_dim: "time"})
        return ensemble.rename(Path(path).stem)

    def _as_cells(self, columns: Mapping[str, xr.DataArray]) -> xr.DataArray:
        """Join columns into one array, in which each is a cell."""
        samples = as_predictors(columns, None, self._dim)
        return side_by_side(list(samples.values()))


def _is_numeric(data: xr.DataArray) -> bool:
    return data.dtype.kind in "iuf"


def _is_constant_series(data: xr.DataArray) -> bool:
    return data.ndim <= 1 and data.to_series().nunique() <= 1
