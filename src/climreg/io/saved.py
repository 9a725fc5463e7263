"""The layout of a saved result. docs/saved-results.md describes it."""

import json
import re
import unicodedata
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np
import xarray as xr

from climreg.errors import ClimregError
from climreg.io.opening import open_raw
from climreg.labelled.declared import mapping_names
from climreg.labelled.grid.areas import area_coordinate
from climreg.labelled.grid.bounds import with_bounds

FORMAT = 2
_PRIVATE = "climreg_"
_IN_TERM_UNITS = ("coef", "stderr")
_LONGEST_NAME = 100


def pack(kind: str, dataset: xr.Dataset, state: xr.Dataset) -> xr.Dataset:
    """Give each term and statistic a variable of its own, as CDO and ncview need."""
    stacked = {
        str(dim): list(index.names)
        for dim, index in dataset.indexes.items()
        if index.nlevels > 1 and dim in dataset.dims
    }
    dataset = dataset.reset_index(list(stacked))
    per_term = [str(name) for name, each in dataset.data_vars.items() if "term" in each.dims]
    flat = dataset.drop_dims("term", errors="ignore")
    labels = dict.fromkeys([*flat.coords, *flat.dims])
    safe = dict(zip(labels, _safe_names(labels, taken=flat.data_vars), strict=True))
    renamed = {name: new for name, new in safe.items() if name != new}
    flat, terms = flat.rename(renamed), {}
    if per_term:
        names = dataset["term"].values.tolist()
        suffixes = [_suffix(statistic) for statistic in per_term]
        stems = _safe_names(names, taken=[*flat.variables, *flat.dims], suffixes=suffixes)
        terms = dict(zip(stems, names, strict=True))
        flat = xr.Dataset(
            _by_term(dataset, stems, per_term, renamed) | dict(flat.data_vars), flat.coords
        )
    flat, described = _with_grid_variables(flat)
    for name, each in state.data_vars.items():
        # CDO passes over variables that are marked so.
        dims = [renamed.get(dim, dim) for dim in each.dims]
        attrs = {"cdi": "ignore", "long_name": f"{name}, for climreg.load"}
        flat[_PRIVATE + str(name)] = xr.Variable(dims, each.data, attrs, {"coordinates": None})
    layout = {
        "terms": terms,
        "statistics": {name: dataset[name].attrs.get("long_name") for name in per_term},
        "variables": list(dataset.data_vars),
        "renamed": {new: str(name) for name, new in renamed.items()},
        "stacked": stacked,
        "coordinates": described,
    }
    header = {"result": kind, "format": FORMAT, "layout": json.dumps(layout)} | state.attrs
    flat.attrs = dataset.attrs | {_PRIVATE + key: value for key, value in header.items()}
    return flat


def open_result(path: Path) -> xr.Dataset:
    """Read a saved result into memory, and check that this version knows its format."""
    if path.suffix.lower() in (".csv", ".xlsx"):
        raise ClimregError(
            f"{path} is a table, which holds no model. Save the result as .nc or .zarr."
        )
    with open_raw(path) as raw:
        version = raw.attrs.get(f"{_PRIVATE}format")
        if version is None:
            raise ClimregError(f"{path} is not a saved climreg result. Open it with climreg.read.")
        if version not in range(1, FORMAT + 1):
            raise ClimregError(
                f"{path} has format {version}, and this climreg reads up to {FORMAT}. Upgrade it."
            )
        times = xr.coders.CFDatetimeCoder(time_unit="us")
        flat = xr.decode_cf(raw, decode_times=times, decode_timedelta=False).load().drop_encoding()
    for each in flat.variables.values():
        if "climreg_units" in each.attrs:
            each.attrs["units"] = each.attrs.pop("climreg_units")
    return with_bounds(flat)


def unpack(flat: xr.Dataset) -> tuple[str, xr.Dataset, xr.Dataset]:
    """Undo `pack`."""
    header = {
        str(key).removeprefix(_PRIVATE): value
        for key, value in flat.attrs.items()
        if str(key).startswith(_PRIVATE)
    }
    layout = json.loads(header.pop("layout"))
    flat = flat.set_coords(layout["coordinates"]).rename(layout["renamed"])
    for each in flat.variables.values():
        each.attrs.pop("cell_measures", None)
    state = xr.Dataset(
        {
            str(name).removeprefix(_PRIVATE): (each.dims, each.data)
            for name, each in flat.data_vars.items()
            if str(name).startswith(_PRIVATE)
        },
        attrs=header,
    )
    stems = list(layout["terms"])
    variables = {
        name: _stacked(flat, stems, name, layout["statistics"][name])
        if name in layout["statistics"]
        else flat[name].variable
        for name in layout["variables"]
    }
    settings = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in flat.attrs.items()
        if not str(key).startswith(_PRIVATE)
    }
    dataset = xr.Dataset(variables, flat.coords, settings)
    if stems:
        units = [flat[stem].attrs.get("units", "") for stem in stems]
        dataset = dataset.assign_coords(term=list(layout["terms"].values()), units=("term", units))
    return header["result"], dataset.set_index(layout["stacked"]), state


def _with_grid_variables(flat: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    """Make the cell area and the grid mapping plain variables that others name, as CF has it."""
    area, flat = area_coordinate(flat), flat.copy()
    names = [each for each in (area, *mapping_names(flat["status"].variable)) if each]
    for each in flat.data_vars.values():
        each.attrs |= {"cell_measures": f"area: {area}"} if area else {}
    flat = flat.reset_coords(names)
    for name in names:
        flat[name].encoding["coordinates"] = None
    return flat, names


def _suffix(statistic: str) -> str:
    return "" if statistic == "coef" else f"_{statistic}"


def _by_term(
    dataset: xr.Dataset, stems: list[str], statistics: list[str], renamed: dict[Hashable, str]
) -> dict[Hashable, xr.Variable]:
    variables: dict[Hashable, xr.Variable] = {}
    for place, stem in enumerate(stems):
        term, units = str(dataset["term"].values[place]), str(dataset["units"].values[place])
        for statistic in statistics:
            each = dataset.variables[statistic][place]
            attrs = each.attrs | {"long_name": f"{term}: {each.attrs['long_name']}", "term": term}
            attrs |= {"units": units} if units and statistic in _IN_TERM_UNITS else {}
            dims = [renamed.get(dim, dim) for dim in each.dims]
            variables[stem + _suffix(statistic)] = xr.Variable(dims, each.data, attrs)
    return variables


def _stacked(flat: xr.Dataset, stems: list[str], statistic: str, long_name: str) -> xr.Variable:
    parts = [flat.variables[stem + _suffix(statistic)] for stem in stems]
    own = {"term", "units"} if statistic in _IN_TERM_UNITS else {"term"}
    attrs = {key: value for key, value in parts[0].attrs.items() if key not in own}
    values = np.stack([part.to_numpy() for part in parts])
    return xr.Variable(("term", *parts[0].dims), values, attrs | {"long_name": long_name})


def _safe_names(
    names: Iterable[Hashable], taken: Iterable[Hashable], suffixes: Iterable[str] = ("",)
) -> list[str]:
    """Make names that every reader accepts and that differ, with any suffix, even in case."""
    used, safe = {str(name).lower() for name in taken}, []
    for name in names:
        plain = unicodedata.normalize("NFKD", str(name)).encode("ascii", "ignore").decode()
        stem = re.sub(r"\W+", "_", plain).strip("_")[:_LONGEST_NAME]
        if not stem[:1].isalpha() or stem.startswith(_PRIVATE.rstrip("_")):
            stem = f"x_{stem}".rstrip("_")
        candidate, copy = stem, 1
        while any((candidate + suffix).lower() in used for suffix in suffixes):
            copy += 1
            candidate = f"{stem}_{copy}"
        used |= {(candidate + suffix).lower() for suffix in suffixes}
        safe.append(candidate)
    return safe
