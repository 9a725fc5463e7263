"""Continuing the historical runs of climate models with a scenario."""

from collections.abc import Hashable

import xarray as xr

from climreg.blocks.stored import first_known, is_stored
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.derived import with_step

_HISTORICAL = ("historical", "hist")


def splice(data: xr.DataArray, scenario: str) -> xr.DataArray:
    """Join each historical run to its continuation under one scenario.

    Parameters
    ----------
    data
        Runs along a dimension of experiments, one of which is labelled "historical".
    scenario
        The label of the experiment that continues it, such as "rcp45".

    Returns
    -------
    xarray.DataArray
        Without that dimension. It has the scenario's values, and elsewhere the historical ones.

    Examples
    --------
    >>> import xarray as xr
    >>> import climreg as cr
    >>> nan = float("nan")
    >>> labels = {"scen": ["historical", "rcp45"], "year": [2004, 2005, 2006]}
    >>> runs = xr.DataArray([[1, 2, nan], [nan, nan, 3]], labels)
    >>> cr.splice(runs, "rcp45").values.tolist()
    [1.0, 2.0, 3.0]
    """
    if not isinstance(data, xr.DataArray):
        raise OptionError(
            f"splice takes a DataArray, not a {type(data).__name__}. Pick one variable."
        )
    dim = experiment_dimension(data)
    if dim is None:
        raise ClimregError(
            f"{data.name} has no dimension with the label 'historical', so there is nothing to "
            f"splice. Its dimensions are {listing(data.dims)}."
        )
    labels = [str(label) for label in data[dim].to_numpy()]
    past = next(place for place, label in enumerate(labels) if label.lower() in _HISTORICAL)
    if scenario not in labels or scenario == labels[past]:
        others = labels[:past] + labels[past + 1 :]
        raise ClimregError(f"{data.name} has no scenario {scenario!r}. It has {listing(others)}.")
    later = data.isel({dim: labels.index(scenario)}, drop=True)
    earlier = data.isel({dim: past}, drop=True).variable
    if is_stored(earlier):
        values = first_known([later.variable, earlier])
    else:
        values = later.variable.fillna(earlier)
    spliced = xr.DataArray(values, later.coords, name=data.name, attrs=data.attrs)
    spliced.encoding = data.encoding | values.encoding
    return spliced.assign_attrs(climreg_steps=with_step(data, f"historical, then {scenario}"))


def experiment_dimension(data: xr.DataArray) -> Hashable | None:
    """Find the dimension that has the label "historical"."""
    for dim in data.dims:
        is_text = dim in data.indexes and data[dim].dtype.kind in "OUT"
        if is_text and any(str(label).lower() in _HISTORICAL for label in data[dim].to_numpy()):
            return dim
    return None
