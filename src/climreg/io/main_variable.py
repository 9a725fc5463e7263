"""Which of a file's variables is meant, where the user names none."""

import re
from collections.abc import Hashable

import xarray as xr

from climreg.errors import ClimregError, listing
from climreg.io.saved import is_saved_result
from climreg.io.spelling import folded
from climreg.io.table.time.roles import names_a_date
from climreg.labelled.grid.places import axis_of
from climreg.labelled.time.rows import sample_dimension

# Columns that describe another one, and so are never a file's main variable.
_ANCILLARY = re.compile(
    r"confidence|uncertaint|(?<![a-z])(lower|upper|unc|err(or)?|sd|sdev|std(ev)?|flags?|qc|qn"
    r"|quality|attributes|bnds|bounds)(?![a-z])"
)
MOST_NAMES_LISTED = 40


def main_variable(dataset: xr.Dataset, path: object) -> Hashable:
    """Name a file's only measurement, or raise if it has none or several.

    Numeric variables are sifted in turn: those without time go, then those that describe others,
    then constant columns. A step that would leave none is passed over.
    """
    if is_saved_result(dataset):
        raise ClimregError(
            f"{path} is a saved result. Open it with climreg.load, or climreg inspect."
        )
    time_dim = sample_dimension(dataset)
    numeric = [array for array in dataset.data_vars.values() if _is_meant_as_numbers(array)]
    if not numeric:
        raise ClimregError(
            f"{path} has no measurements, only {listing(dataset.variables)}. Check the file."
        )
    if len(numeric) == 1:
        return numeric[0].name

    def has_time(array: xr.DataArray) -> bool:
        # The variable of a group may have a time dimension of its own.
        return time_dim in array.dims or "/" in str(array.name)

    candidates = numeric
    for passes in (has_time, _is_measurement, _may_vary):
        candidates = [array for array in candidates if passes(array)] or candidates
    if len(candidates) > 1:
        names = listing([str(array.name) for array in numeric], MOST_NAMES_LISTED)
        raise ClimregError(
            f"{path} holds several variables: {names}. Name one, as in "
            f"read(path, {candidates[0].name!r}) or, on the command line, PATH:NAME; "
            "--each takes them all."
        )
    return candidates[0].name


def _is_meant_as_numbers(array: xr.DataArray) -> bool:
    """Tell an array of numbers, or a column that would be one but for a bad cell."""
    return array.ndim > 0 and (array.dtype.kind in "iuf" or "climreg_problem" in array.attrs)


def _is_measurement(array: xr.DataArray) -> bool:
    """Tell whether a variable is neither an uncertainty, a flag, a date nor a place."""
    name = str(array.name)
    return not (_ANCILLARY.search(folded(name)) or names_a_date(name) or axis_of(array))


def _may_vary(array: xr.DataArray) -> bool:
    """Tell anything but a table's constant column. A grid is not read to find out."""
    return "climreg_columns" not in array.attrs or array.to_series().nunique() > 1
