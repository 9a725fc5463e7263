"""Which cells are tested together, so that the false discovery rate is controlled over them all."""

import re
from collections.abc import Hashable, Iterable

import xarray as xr

from climreg.errors import OptionError, listing
from climreg.labelled.grid.places import find_axis, rotated_axis

Over = Hashable | Iterable[Hashable] | None
_MEMBERS = r"(ens(emble)?[_ ]?)?(member|mem|reali[sz]ation|run|number)s?([_ ]?id)?|ens(emble)?"
_MODELS = r"(model|source)s?([_ ]?id)?|gcms?"
# Each entry along one of these dimensions is a map of its own, as each member is.
_OTHER_MAPS = (
    rf"{_MODELS}|(scenario|scen|experiment|dataset)s?([_ ]?id)?|rcm|ssp|rcp"
    r"|seasons?|months?|lead([_ ]?time)?|predictor"
)


def is_member(dim: Hashable) -> bool:
    """Tell whether a dimension is named as an ensemble's members are."""
    return bool(re.fullmatch(_MEMBERS, str(dim), re.IGNORECASE))


def is_model(dim: Hashable) -> bool:
    """Tell whether a dimension is named as an ensemble's models are."""
    return bool(re.fullmatch(_MODELS, str(dim), re.IGNORECASE))


def jointly_tested_dims(pvalue: xr.DataArray, over: Over) -> list[Hashable]:
    """Give the dimensions whose tests are controlled together: those in `over`, or else a map's.

    See "False discovery rate" in docs/methods.md.
    """
    if over is not None:
        return _named_dims(pvalue, over)
    if map_dims := _map_dims(pvalue):
        return [dim for dim in pvalue.dims if dim in (*map_dims, "lag", "variable", "other")]
    # The predictors of one series are a search, as its lags are.
    if set(pvalue.dims) <= {"predictor", "lag"}:
        return list(pvalue.dims)
    return [dim for dim in pvalue.dims if not _holds_maps(dim)]


def _named_dims(pvalue: xr.DataArray, over: Over) -> list[Hashable]:
    if isinstance(over, str) or not isinstance(over, Iterable):
        over = [over]
    named = list(over)
    for dim in named:
        if dim not in pvalue.dims:
            raise OptionError(
                f"over= names {dim!r}, which is not a dimension of the result. It has "
                f"{listing(pvalue.dims) or 'none'}."
            )
    return [dim for dim in pvalue.dims if dim in named]


def _map_dims(data: xr.DataArray) -> set[Hashable]:
    """Give the dimensions of the latitude and the longitude, if both vary from cell to cell."""
    latitude = find_axis(data, "latitude")
    longitude = find_axis(data, "longitude")
    if latitude is None or longitude is None:
        latitude = rotated_axis(data, "latitude")
        longitude = rotated_axis(data, "longitude")
    if latitude is None or longitude is None or not latitude.ndim or not longitude.ndim:
        return set()
    return {*latitude.dims, *longitude.dims}


def _holds_maps(dim: Hashable) -> bool:
    return is_member(dim) or bool(re.fullmatch(_OTHER_MAPS, str(dim), re.IGNORECASE))
