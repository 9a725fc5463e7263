"""Stored values turned into measurements, lazily."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.stored import Key
from climreg.core.arrays import AnyArray, spans
from climreg.errors import ClimregError
from climreg.labelled.declared import flag_codes

PACKING = ("scale_factor", "add_offset", "_Unsigned")
VALIDITY = ("_FillValue", "missing_value", "valid_range", "valid_min", "valid_max")
# What the netCDF library leaves in values that were never written. Bytes have too few to spare one.
_DEFAULT_FILL = {
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
}
# Values unpacked at a time: the masks stay in cache, and add nothing to the peak of memory.
_SLAB = 1 << 17
_MOST_RUNS = 4


class Unpacked:
    """A variable with its packing undone, and NaN for every value that is declared missing.

    xarray's own decoding overlooks valid ranges, flags, default fills and markers in text.
    """

    def __init__(self, raw: xr.Variable, missing: Sequence[float], label: str) -> None:
        self._raw, self._label, self._missing, self.shape = raw, label, missing, raw.shape
        attrs = {key: _numbers(raw.attrs.get(key)) for key in PACKING[:2] + VALIDITY}
        unsigned = str(raw.attrs.get("_Unsigned")).lower() == "true" and raw.dtype.kind == "i"
        self._stored = (
            np.dtype(f"u{raw.dtype.itemsize}") if unsigned else raw.dtype.newbyteorder("=")
        )
        self._scale, self._offset = attrs["scale_factor"][:1], attrs["add_offset"][:1]
        packing = [each for each in (self._scale, self._offset) if each.size]
        self.dtype = np.result_type(self._stored, np.float32, *packing)

        markers = np.concatenate([attrs["_FillValue"], attrs["missing_value"]], dtype=np.float64)
        if not attrs["_FillValue"].size and raw.dtype.str[1:] in _DEFAULT_FILL:
            markers = np.append(markers, _DEFAULT_FILL[raw.dtype.str[1:]] * 1.0)
        flags = flag_codes(raw, packed=bool(packing))
        self.has_flags = bool(flags.size)
        if packing and self._stored.kind != "f" and (flags % 1).any():  # given unpacked
            self._missing = [*missing, *flags]
        else:
            markers = np.append(markers, flags)
        limits = [attrs["valid_range"][:1], attrs["valid_range"][1:2]]
        limits = [
            a if a.size else b
            for a, b in zip(limits, (attrs["valid_min"], attrs["valid_max"]), strict=True)
        ]
        # Limits are meant to be packed like the values, but some publishers give them unpacked.
        self._limits_unpacked = (
            bool(packing)
            and self._stored.kind != "f"
            and any(each.size and each.dtype.kind == "f" for each in limits)
        )
        self._markers = np.unique(self._as_stored(markers[~np.isnan(markers)]))
        self._limits = (
            limits if self._limits_unpacked else [self._as_stored(each) for each in limits]
        )

    def read(self, key: Key) -> AnyArray:
        """Read part of the variable, with a slice or rising positions along each axis."""
        for axis, each in enumerate(key):
            if isinstance(each, slice) or not len(each):
                continue
            # The library reads listed positions one by one, and unpacks their chunks for each.
            runs = np.split(each, 1 + np.flatnonzero(np.diff(each) != 1))
            before, after = key[:axis], key[axis + 1 :]
            if axis and len(runs) > _MOST_RUNS:
                whole = self.read((*before, slice(each.min(), each.max() + 1), *after))
                return np.asarray(whole.take(each - each.min(), axis))
            if len(runs) <= _MOST_RUNS or len(np.unique(np.diff(each))) > 1:
                parts = [self.read((*before, slice(run[0], run[-1] + 1), *after)) for run in runs]
                return np.concatenate(parts, axis) if len(parts) > 1 else parts[0]
        try:
            stored = self._raw[key].to_numpy().astype(self._stored, copy=False)
        except (OSError, RuntimeError) as error:
            raise ClimregError(
                f"{self._label} cannot be read ({error}). The file is damaged: fetch it again."
            ) from error
        values = np.require(stored, self.dtype, ["W", "C"])
        flat_stored, flat = np.ravel(stored), values.reshape(-1)
        for slab in spans(flat.size, _SLAB):
            self._unpack(flat_stored[slab], flat[slab])
        return values

    def _unpack(self, stored: AnyArray, values: AnyArray) -> None:
        absent = [stored == marker for marker in self._markers]
        if not self._limits_unpacked:
            absent += self._outside(stored)
        if self._scale.size:
            values *= self._scale[0]
        if self._offset.size:
            values += self._offset[0]
        if self._limits_unpacked:
            absent += self._outside(values)
        absent += [np.isclose(values, marker, rtol=1e-6, atol=0) for marker in self._missing]
        for mask in absent:
            if mask.any():
                np.putmask(values, mask, np.nan)

    def _outside(self, values: AnyArray) -> list[AnyArray]:
        low, high = self._limits
        return [values < each for each in low] + [values > each for each in high]

    def _as_stored(self, numbers: AnyArray) -> AnyArray:
        """Round as the values were: 1e20 as a double differs from 1e20 as a float."""
        if self._stored.kind == "f":
            with np.errstate(over="ignore"):
                return numbers.astype(self._stored)
        wraps = (self._stored.kind == "u") & (numbers < 0)
        return np.where(wraps, numbers + 2.0 ** (8 * self._stored.itemsize), numbers)


def _numbers(attribute: Any) -> AnyArray:
    """Read an attribute that holds numbers, perhaps as text such as "-999.f"."""
    if isinstance(attribute, bytes):
        attribute = attribute.decode("ascii", "replace")
    if not isinstance(attribute, str):
        return np.atleast_1d(() if attribute is None else attribute)
    try:
        return np.array(
            [float(word.rstrip("fFsS")) for word in attribute.replace(",", " ").split()]
        )
    except ValueError:
        return np.empty(0)
