"""Which cells make one family of tests, over which the false discovery rate is held."""

import re
from collections.abc import Hashable, Iterable

import xarray as xr

from climreg.errors import OptionError, listing
from climreg.labelled.grid.places import AXES, find_axis, rotated_axis

Over = Hashable | Iterable[Hashable] | None
_MEMBERS = r"(ens(emble)?[_ ]?)?(member|mem|reali[sz]ation|run|number)s?([_ ]?id)?|ens(emble)?"
_OTHER_MAPS = (
    r"(model|source|scenario|scen|experiment|dataset)s?([_ ]?id)?|gcm|rcm|ssp|rcp"
    r"|seasons?|months?|lead([_ ]?time)?|predictor"
)


def is_member(dim: Hashable) -> bool:
    """Tell whether a dimension is named as an ensemble's members are."""
    return bool(re.fullmatch(_MEMBERS, str(dim), re.IGNORECASE))


def family_dims(pvalue: xr.DataArray, over: Over) -> list[Hashable]:
    """Give the dimensions that one family spans: those named in `over`, or else a map's."""
    if over is not None:
        named = list(over) if isinstance(over, Iterable) and not isinstance(over, str) else [over]
        if unknown := [dim for dim in named if dim not in pvalue.dims]:
            raise OptionError(
                f"over= names {unknown[0]!r}, which is not a dimension of the result. It has "
                f"{listing(pvalue.dims) or 'none'}."
            )
        return [dim for dim in pvalue.dims if dim in named]
    places = [find_axis(pvalue, axis) for axis in AXES]
    if any(each is None for each in places):
        places = [rotated_axis(pvalue, axis) for axis in AXES]
    if all(each is not None and each.ndim for each in places):
        spanned = {dim for each in places if each is not None for dim in each.dims}
        return [dim for dim in pvalue.dims if dim in (*spanned, "lag", "variable", "other")]
    # The predictors of one series are a search, as its lags are.
    if set(pvalue.dims) <= {"predictor", "lag"}:
        return list(pvalue.dims)
    return [dim for dim in pvalue.dims if not _holds_maps(dim)]


def _holds_maps(dim: Hashable) -> bool:
    return is_member(dim) or bool(re.fullmatch(_OTHER_MAPS, str(dim), re.IGNORECASE))
