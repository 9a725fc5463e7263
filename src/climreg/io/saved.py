"""The layout of a saved result. docs/saved-results.md describes it.

In memory, a result's statistics may have a dimension `term`. The file is flat: each term and
statistic is a variable of its own, and the attribute `climreg_layout` tells how to stack them.
"""

import json
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from climreg.errors import ClimregError
from climreg.io.opening import open_raw
from climreg.labelled.declared import mapping_names
from climreg.labelled.grid.areas import area_coordinate
from climreg.labelled.grid.bounds import with_bounds

FORMAT = 2
# The prefix of the variables and attributes that only `climreg.load` needs.
_PRIVATE = "climreg_"
# The statistics that have the units of their term. The others are pure numbers.
_IN_TERM_UNITS = ("coef", "stderr", "first", "second", "mean", "spread", "observed", "runs")
_LONGEST_NAME = 100


def pack(kind: str, dataset: xr.Dataset, state: xr.Dataset) -> xr.Dataset:
    """Give each term and statistic a variable of its own, as CDO and ncview need.

    `kind` names the class of the result, and `dataset` is what users see of it. `state` is whatever
    else its methods need after loading.
    """
    # A file cannot hold a MultiIndex, so its levels become plain coordinates.
    levels_by_dim = {
        str(dim): list(index.names)
        for dim, index in dataset.indexes.items()
        if index.nlevels > 1 and dim in dataset.dims
    }
    dataset = dataset.reset_index(list(levels_by_dim))
    statistics = [str(name) for name, array in dataset.data_vars.items() if "term" in array.dims]

    flat = dataset.drop_dims("term", errors="ignore")
    renamed = _safe_label_names(flat)
    flat = flat.rename(renamed)
    term_by_stem = {}
    if statistics:
        terms = dataset["term"].values.tolist()
        suffixes = [_suffix(statistic) for statistic in statistics]
        stems = _safe_names(terms, taken=[*flat.variables, *flat.dims], suffixes=suffixes)
        term_by_stem = dict(zip(stems, terms, strict=True))
        per_term = _split_by_term(dataset, stems, statistics, renamed)
        flat = xr.Dataset(per_term | dict(flat.data_vars), flat.coords)
    flat, grid_variables = _with_grid_variables(flat)
    for name, array in state.data_vars.items():
        flat[f"{_PRIVATE}{name}"] = _private_variable(array, renamed)

    layout = {
        "terms": term_by_stem,
        "statistics": {name: dataset[name].attrs.get("long_name") for name in statistics},
        "variables": list(dataset.data_vars),
        "renamed": {safe_name: str(name) for name, safe_name in renamed.items()},
        "stacked": levels_by_dim,
        "coordinates": grid_variables,
    }
    header = {"result": kind, "format": FORMAT, "layout": json.dumps(layout)} | state.attrs
    flat.attrs = dataset.attrs | {_PRIVATE + key: value for key, value in header.items()}
    return flat


def is_saved_result(dataset: xr.Dataset) -> bool:
    """Tell whether a file, as it was read, is a result that climreg saved."""
    return f"{_PRIVATE}result" in dataset.attrs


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
        time_coder = xr.coders.CFDatetimeCoder(time_unit="us")
        decoded = xr.decode_cf(raw, decode_times=time_coder, decode_timedelta=False)
        flat = decoded.load().drop_encoding()
    for variable in flat.variables.values():
        if "climreg_units" in variable.attrs:
            variable.attrs["units"] = variable.attrs.pop("climreg_units")
    return with_bounds(flat)


def unpack(flat: xr.Dataset) -> tuple[str, xr.Dataset, xr.Dataset]:
    """Undo `pack`, and give the kind of result, its dataset and its state."""
    header = _private_entries(flat.attrs)
    layout = json.loads(header.pop("layout"))
    flat = flat.set_coords(layout["coordinates"]).rename(layout["renamed"])
    for variable in flat.variables.values():
        variable.attrs.pop("cell_measures", None)
    private = _private_entries(flat.data_vars)
    state = xr.Dataset(
        {name: (array.dims, array.data) for name, array in private.items()}, attrs=header
    )

    stems = list(layout["terms"])
    variables = {}
    for name in layout["variables"]:
        if name in layout["statistics"]:
            variables[name] = _stack_terms(flat, stems, name, long_name=layout["statistics"][name])
        else:
            variables[name] = flat[name].variable
    settings = {
        key: value.item() if isinstance(value, np.generic) else value
        for key, value in flat.attrs.items()
        if not str(key).startswith(_PRIVATE)
    }
    # The terms come first, as in a fresh result, so that its table has the same columns.
    terms = {}
    if stems:
        in_units = next(name for name in _IN_TERM_UNITS if name in layout["statistics"])
        units = [flat[stem + _suffix(in_units)].attrs.get("units", "") for stem in stems]
        terms = {"term": list(layout["terms"].values()), "units": ("term", units)}
    dataset = xr.Dataset(variables, terms, settings).assign_coords(flat.coords)
    return header["result"], dataset.set_index(layout["stacked"]), state


def _private_entries(entries: Mapping[Any, Any]) -> dict[str, Any]:
    """Pick the attributes or variables that have the private prefix, and drop that."""
    return {
        str(name).removeprefix(_PRIVATE): value
        for name, value in entries.items()
        if str(name).startswith(_PRIVATE)
    }


def _private_variable(array: xr.DataArray, renamed: Mapping[Hashable, str]) -> xr.Variable:
    dims = [renamed.get(dim, dim) for dim in array.dims]
    # CDO passes over variables that are marked so.
    attrs = {"cdi": "ignore", "long_name": f"{array.name}, for climreg.load"}
    return xr.Variable(dims, array.data, attrs, encoding={"coordinates": None})


def _with_grid_variables(flat: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    """Make the cell area and the grid mapping plain variables that others name, as CF has it.

    Their names are given too, so that loading can make them coordinates again.
    """
    area = area_coordinate(flat)
    flat = flat.copy()
    names = [name for name in (area, *mapping_names(flat["status"].variable)) if name]
    if area:
        for array in flat.data_vars.values():
            array.attrs["cell_measures"] = f"area: {area}"
    flat = flat.reset_coords(names)
    for name in names:
        flat[name].encoding["coordinates"] = None
    return flat, names


def _suffix(statistic: str) -> str:
    """Give what follows a term's stem in the name of a statistic, as in `trend_pvalue`."""
    return "" if statistic == "coef" else f"_{statistic}"


def _split_by_term(
    dataset: xr.Dataset, stems: list[str], statistics: list[str], renamed: Mapping[Hashable, str]
) -> dict[Hashable, xr.Variable]:
    """Cut each (term, ...) statistic into a variable for each term."""
    variables: dict[Hashable, xr.Variable] = {}
    for position, stem in enumerate(stems):
        term = str(dataset["term"].values[position])
        units = str(dataset["units"].values[position])
        for statistic in statistics:
            part = dataset.variables[statistic][position]
            attrs = part.attrs | {"long_name": f"{term}: {part.attrs['long_name']}", "term": term}
            if units and statistic in _IN_TERM_UNITS:
                attrs["units"] = units
            dims = [renamed.get(dim, dim) for dim in part.dims]
            variables[stem + _suffix(statistic)] = xr.Variable(dims, part.data, attrs)
    return variables


def _stack_terms(
    flat: xr.Dataset, stems: list[str], statistic: str, *, long_name: str
) -> xr.Variable:
    """Undo `_split_by_term` for one statistic."""
    parts = [flat.variables[stem + _suffix(statistic)] for stem in stems]
    attrs = parts[0].attrs | {"long_name": long_name}
    attrs.pop("term", None)
    if statistic in _IN_TERM_UNITS:
        attrs.pop("units", None)
    values = np.stack([part.to_numpy() for part in parts])
    return xr.Variable(("term", *parts[0].dims), values, attrs)


def _safe_label_names(flat: xr.Dataset) -> dict[Hashable, str]:
    """Give a safe name for each coordinate and dimension that needs another."""
    names = dict.fromkeys([*flat.coords, *flat.dims])
    safe_names = _safe_names(names, taken=flat.data_vars)
    return {name: safe for name, safe in zip(names, safe_names, strict=True) if name != safe}


def _safe_names(
    names: Iterable[Hashable], taken: Iterable[Hashable], suffixes: Sequence[str] = ("",)
) -> list[str]:
    """Make names that every reader accepts and that differ, with any suffix, even in case."""
    in_use = {str(name).lower() for name in taken}
    safe_names = []
    for name in names:
        stem = _ascii_identifier(str(name))
        candidate = stem
        copy_number = 1
        while any((candidate + suffix).lower() in in_use for suffix in suffixes):
            copy_number += 1
            candidate = f"{stem}_{copy_number}"
        in_use |= {(candidate + suffix).lower() for suffix in suffixes}
        safe_names.append(candidate)
    return safe_names


def _ascii_identifier(name: str) -> str:
    """Spell a name in letters, digits and underscores, unlike the private names."""
    in_ascii = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    identifier = re.sub(r"\W+", "_", in_ascii).strip("_")[:_LONGEST_NAME]
    if not identifier[:1].isalpha() or identifier.startswith(_PRIVATE.rstrip("_")):
        return f"x_{identifier}".rstrip("_")
    return identifier
