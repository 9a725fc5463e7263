"""The data that a command line names, read and prepared as its options say."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from climreg.cli import resources, values
from climreg.design.formula import names_in
from climreg.errors import ClimregError, OptionError, listing
from climreg.io.grids import in_chunks
from climreg.io.locate import File, files_of, is_address, matching_paths
from climreg.io.read import find_variable, is_read_in_place, pick, read_files
from climreg.labelled.align import side_by_side
from climreg.labelled.grid.areas import cell_areas
from climreg.labelled.grid.places import find_axis
from climreg.labelled.inputs import as_predictand, measured
from climreg.labelled.predictors import as_predictors
from climreg.labelled.time.rows import sample_dimension
from climreg.preprocess.anomalies import anomalies
from climreg.preprocess.area_mean import area_mean
from climreg.preprocess.regions import crop
from climreg.preprocess.seasons import seasons

# The key of an option that names no predictor.
OWN = ""
# The name by which a season or a region is given to y alone.
_Y = "y"
_READING: dict[str, Callable[[str], object]] = {
    "time": values.time_columns,
    "missing": values.markers,
    "by": str,
    "sheet": str,
    "lines": values.line_range,
    "header": values.yes_or_no,
    "separator": values.separator,
    "decimal": str,
    "first_year": values.whole_number,
    "calendar": str,
    "time_units": str,
}


class Sources:
    """Opens y and its predictors, reading each file once.

    Takes from `given` the options that are about files and their preparation.
    """

    def __init__(self, source: str | None, given: dict[str, Any]) -> None:
        self._on_cluster = resources.acquire(given)
        self._own_path, self._own_variable = split_source(source) if source else ("", None)
        self._dayfirst, self._dim = given.pop("dayfirst"), given.get("dim")
        self._options = {
            key: _by_name(key, given.pop(key, ())) for key in (*_READING, "season", "region")
        }
        self._averaged = {*given.pop("area_mean_of", ()), *[OWN] * given.pop("area_mean", False)}
        self._anomalies, self._each = given.pop("anomalies", False), given.pop("each", False)
        self._base = given.pop("base", None)
        self._anomalies |= self._base is not None
        asked = {key: given.pop(key, None) for key in ("weighted", "min_valid")}
        self._of_seasons = {key: value for key, value in asked.items() if value}
        if self._of_seasons and not self._options["season"]:
            raise OptionError("--weighted and --min-valid describe a season. Add --season.")
        self._fetched: dict[str, list[File]] = {}
        self._opened: dict[tuple[str, str], xr.Dataset] = {}
        self._applied: set[str] = set()
        self.year_lags: dict[str, int] = {}

    @property
    def paths(self) -> list[Path]:
        """The files read so far."""
        return [each for path, _ in self._opened for each in matching_paths(path)]

    def dataset(self) -> xr.Dataset:
        """Open y's whole file, or the one variable named."""
        whole = self._open(self._own_path, OWN)
        if self._own_variable is None:
            return whole
        return (
            pick(whole, self._own_variable, self._own_path).to_dataset().assign_attrs(whole.attrs)
        )

    def predictand(self) -> xr.DataArray:
        """Open y: one variable, or with --each every column as a cell."""
        if self._each and len(table := self._measurements()) > 1:
            joined = side_by_side(list(as_predictors(table, None, self._dim).values()))
            return joined.rename(Path(self._own_path).stem)
        own = pick(self._open(self._own_path, OWN), self._own_variable, self._own_path)
        return self._prepared_as_y(own)

    def predictors(self, sources: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open each `[NAME=]SOURCE`."""
        found: dict[str, xr.DataArray] = {}
        for source in sources:
            name, _, rest = source.partition("=")
            if not rest or _names_data(split_source(source)[0]) or self._is_own(source):
                name, rest = OWN, source
            data = self._read(rest, name)
            if (name := name or str(data.name)) in found:
                raise OptionError(f"Two predictors are named {name!r}. Write -x NAME={rest}.")
            if rest == source and any(name in self._options[key] for key in _READING):
                data = self._read(rest, name)
            found[name] = self._prepared(data, name)
        return found

    def columns(self, names: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open variables of y's own file. A lone one serves for a lone name."""
        if not self._own_path:
            return {}
        if len(names) == 1 and (self._own_variable or not self._is_own(names[0])):
            whole = self._open(self._own_path, OWN)
            if self._own_variable or len(whole.data_vars) == 1:
                return {
                    names[0]: self._prepared(
                        pick(whole, self._own_variable, self._own_path), names[0]
                    )
                }
        return {
            name: self._prepared(self._read(name, name), name)
            for name in names
            if self._is_own(name)
        }

    def named_in(self, formula: str) -> dict[str, xr.DataArray]:
        """Open the variables of y's own file that a formula uses."""
        whole = self._open(self._own_path, OWN)
        return {
            name: self._prepared(pick(whole, name, self._own_path), name)
            for name in names_in(formula, list(map(str, whole.data_vars)))
        }

    def table(self, without: Sequence[str]) -> xr.DataArray | dict[str, xr.DataArray]:
        """Open every measurement of y's own file, or the stations of its one variable."""
        table = {name: each for name, each in self._measurements().items() if name not in without}
        return table if len(table) > 1 else self.predictand()

    def others(self, without: Sequence[str]) -> dict[str, xr.DataArray]:
        """Open the other numeric variables of y's own file as predictors."""
        whole = self._open(self._own_path, OWN)
        dim = sample_dimension(pick(whole, self._own_variable, self._own_path))
        names = [str(name) for name in measured(whole, dim) if whole[name].dtype.kind in "iuf"]
        return self.predictors([name for name in names if name not in without])

    def times(self) -> xr.DataArray | None:
        """Give the times of y's own file."""
        whole = self.dataset()
        dim = sample_dimension(whole)
        return None if dim is None else whole[dim]

    def weights(self, source: str | None) -> xr.DataArray | None:
        """Open the weights, as they are."""
        return None if source is None else self._read(source, OWN)

    def noise(self, source: str) -> xr.DataArray:
        """Open a control run, prepared as y is. A table's several columns are taken together."""
        path, variable = split_source(source)
        if variable is None and _names_data(path):
            whole = self._open(path, "noise")
            if "climreg_form" in whole.attrs and len(names := list(measured(whole))) > 1:
                columns = {str(n): self._prepared_as_y(pick(whole, str(n), path)) for n in names}
                joined = side_by_side(list(as_predictors(columns, None, self._dim).values()))
                joined.encoding |= {
                    "source": next(iter(columns.values())).encoding.get("source", "")
                }
                undated = sample_dimension(joined) is None
                return joined.rename({joined.dims[1]: "time"} if undated else {}).rename(
                    Path(path).stem
                )
        return self._prepared_as_y(self._read(source, "noise"))

    def check_options_used(self, names: Sequence[str]) -> None:
        """Refuse an option that names no predictor, or that found nothing to act on."""
        for option, by_name in (self._options | {"area_mean_of": self._averaged}).items():
            if unknown := [
                name
                for name in by_name
                if name not in (OWN, *names, *[_Y] * (option in ("season", "region")))
            ]:
                raise OptionError(
                    f"--{option.replace('_', '-')} names {unknown[0]!r}, which is not a predictor. "
                    f"The predictors are: {listing(names) or 'none'}."
                )
        for option, asked, need in [
            ("season", self._options["season"], "data finer than yearly"),
            ("region", self._options["region"], "latitudes and longitudes"),
            ("area-mean", self._averaged, "latitudes and longitudes"),
        ]:
            if asked and option not in self._applied:
                raise ClimregError(
                    f"--{option} needs {need}, and no source has them. Leave it out."
                )

    def _measurements(self) -> dict[str, xr.DataArray]:
        whole = self.dataset()
        # Taken from a dataset of its own, since xarray scans all variables for each that it gives.
        coords = whole.coords.to_dataset()
        columns = [
            pick(coords.assign({name: whole.variables[name]}), str(name), self._own_path)
            for name in measured(whole)
        ]
        return {
            str(each.name): self._prepared(each, OWN)
            for each in columns
            if each.dtype.kind in "iuf" and (each.ndim > 1 or each.to_series().nunique() > 1)
        }

    def _is_own(self, source: str) -> bool:
        return (
            bool(self._own_path)
            and find_variable(self._open(self._own_path, OWN), source) is not None
        )

    def _read(self, source: str, name: str) -> xr.DataArray:
        path, variable = split_source(source)
        if self._is_own(source):
            path, variable = self._own_path, source
        elif self._own_path and not _names_data(path):
            columns = listing(self._open(self._own_path, OWN).data_vars, 30)
            raise ClimregError(f"There is no file {path}, nor such a column among y's: {columns}.")
        return pick(self._open(path, name), variable, path)

    def _open(self, path: str, name: str) -> xr.Dataset:
        owners = [OWN] * (path == self._own_path) + [name] * (name != OWN)
        options: dict[str, Any] = {
            key: parse(self._options[key][owner])
            for key, parse in _READING.items()
            for owner in owners
            if owner in self._options[key]
        }
        options |= {} if self._dayfirst is None else {"dayfirst": self._dayfirst}
        if (key := (path, repr(options))) not in self._opened:
            # A pipe can be read only once, whatever options its columns are then read with.
            if path not in self._fetched and not is_read_in_place(path):
                self._fetched[path] = files_of(path)
            dataset = read_files(path, self._fetched.get(path), **options)
            self._opened[key] = in_chunks(dataset, {}) if self._on_cluster else dataset
        return self._opened[key]

    def _prepared_as_y(self, data: xr.DataArray) -> xr.DataArray:
        is_named = any(_Y in self._options[key] for key in ("season", "region"))
        return self._prepared(data, _Y if is_named else OWN)

    def _prepared(self, data: xr.DataArray, name: str) -> xr.DataArray:
        """Apply a source's own options and, where they suit it, those that name no source."""
        boxes, months = self._options["region"], self._options["season"]
        latitude = find_axis(data, "latitude")
        placed = (latitude is not None and latitude.ndim) or cell_areas(data) is not None
        shared = [OWN] if placed else []
        if box := next((boxes[key] for key in [name] * bool(name) + shared if key in boxes), None):
            try:
                data = crop(data, **values.region(box))
            except ClimregError as error:
                hint = " To crop y alone, write --region y=BOX." * bool(name and name not in boxes)
                raise type(error)(f"{error}{hint}") from None
            self._applied.add("region")
        if self._anomalies:
            data = anomalies(data, base=self._base, dim=self._dim)
        if self._averaged.intersection([name] * bool(name) + shared):
            data = area_mean(data, dim=self._dim)
            self._applied.add("area-mean")
        if (name and name in months) or (OWN in months and not self._is_yearly(data)):
            season, how, offset = values.season(months.get(name, months.get(OWN, "")))
            if offset and name not in months.keys() - {OWN, _Y}:
                raise OptionError(
                    "Only a predictor's season takes a year offset: --season NAME=OND-1."
                )
            data = seasons(data, season, how=how, dim=self._dim, **self._of_seasons)
            self.year_lags[name] = -offset
            self._applied.add("season")
        return data

    def _is_yearly(self, data: xr.DataArray) -> bool:
        axis = as_predictand(data, self._dim if self._dim in data.dims else None).rows.axis
        return axis is None or axis.unit in ("year", "step")


def split_source(source: str) -> tuple[str, str | None]:
    """Split PATH[:VARIABLE]. Either may hold colons of its own."""
    if is_address(source):
        # The colon of a port comes before the path.
        named = re.fullmatch(r"(.*://[^/]*/[^:]*):(.*)", source)
        return (named[1], named[2] or None) if named else (source, None)
    for cut in [len(source), *(colon.start() for colon in re.finditer(":", source))]:
        if matching_paths(source[:cut]):
            return source[:cut], source[cut + 1 :] or None
    path, _, variable = source.rpartition(":")
    return (path, variable) if len(path) > 1 else (source, None)


def _names_data(path: str) -> bool:
    return is_address(path) or bool(matching_paths(path))


def _by_name(option: str, given: Sequence[str]) -> Mapping[str, str]:
    """Sort an option's `[NAME=]VALUE`s by name."""
    found: dict[str, str] = {}
    for each in given:
        name, _, value = each.rpartition("=")
        if name in found and option != "missing":
            raise OptionError(
                f"--{option} is given twice for {name or 'y'}. For a predictor, write NAME={value}."
            )
        found[name] = f"{found[name]},{value}" if name in found else value
    return found
