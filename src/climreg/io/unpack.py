"""Stored values turned into measurements, lazily.

docs/reading.md lists what counts as missing, under "Missing values".
"""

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
# Up to so many runs of adjacent positions are always read one by one, as slices.
_MOST_RUNS = 4
# A marker that is compared after unpacking has been rounded, perhaps to single precision.
_MARKER_TOLERANCE = 1e-6


class Unpacked:
    """A variable with its packing undone, and NaN for every value that is declared missing.

    xarray's own decoding overlooks valid ranges, flags, default fills and markers in text.

    Parameters
    ----------
    raw
        The variable as it is stored, with its attributes.
    missing
        Further markers, in the units of the measurements.
    label
        What to call the variable in an error.
    """

    def __init__(self, raw: xr.Variable, missing: Sequence[float], label: str) -> None:
        self._raw = raw
        self._label = label
        self.shape = raw.shape
        self._stored_dtype = _stored_dtype(raw)
        # Each of these, like each limit below, is an array of one number or of none.
        self._scale = _numbers(raw, "scale_factor")[:1]
        self._offset = _numbers(raw, "add_offset")[:1]
        packing = [number for number in (self._scale, self._offset) if number.size]
        self.dtype = np.result_type(self._stored_dtype, np.float32, *packing)

        # Flags and limits are meant to be packed like the values, but some publishers give them
        # unpacked. That shows where the values are packed as integers, and they are not integers.
        is_packed_as_integers = bool(packing) and self._stored_dtype.kind != "f"

        fill_values = _fill_values(raw)
        flags = flag_codes(raw, packed=bool(packing))
        self.has_flags = bool(flags.size)
        if is_packed_as_integers and (flags % 1).any():
            self._unpacked_markers = [*missing, *flags]
            markers = fill_values
        else:
            self._unpacked_markers = list(missing)
            markers = np.append(fill_values, flags)
        self._stored_markers = np.unique(self._as_stored(markers[~np.isnan(markers)]))

        self._low, self._high = _valid_range(raw)
        self._limits_are_unpacked = is_packed_as_integers and any(
            limit.size and limit.dtype.kind == "f" for limit in (self._low, self._high)
        )
        if not self._limits_are_unpacked:
            self._low = self._as_stored(self._low)
            self._high = self._as_stored(self._high)

    def read(self, key: Key) -> AnyArray:
        """Read part of the variable, with a slice or rising positions along each axis."""
        # The library reads listed positions one by one, and unpacks their chunks for each, so
        # lists are turned into slices.
        for axis, positions in enumerate(key):
            if isinstance(positions, slice) or not len(positions):
                continue
            steps = np.diff(positions)
            runs = np.split(positions, 1 + np.flatnonzero(steps != 1))
            has_many_runs = len(runs) > _MOST_RUNS
            if has_many_runs and axis > 0:
                covering = self._read_run(key, axis, positions.min(), positions.max())
                return np.asarray(covering.take(positions - positions.min(), axis))
            if has_many_runs and len(np.unique(steps)) == 1:
                continue  # The library takes even steps as one strided slice.
            parts = [self._read_run(key, axis, run[0], run[-1]) for run in runs]
            return np.concatenate(parts, axis) if len(parts) > 1 else parts[0]
        return self._read_and_unpack(key)

    def _read_run(self, key: Key, axis: int, first: int, last: int) -> AnyArray:
        """Read as `key` says, but every position from `first` to `last` along one axis."""
        return self.read((*key[:axis], slice(first, last + 1), *key[axis + 1 :]))

    def _read_and_unpack(self, key: Key) -> AnyArray:
        try:
            stored = self._raw[key].to_numpy().astype(self._stored_dtype, copy=False)
        except (OSError, RuntimeError) as error:
            raise ClimregError(
                f"{self._label} cannot be read ({error}). The file is damaged: fetch it again."
            ) from error
        values = np.require(stored, self.dtype, ["WRITEABLE", "C_CONTIGUOUS"])
        flat_stored = np.ravel(stored)
        flat_values = values.reshape(-1)
        for slab in spans(flat_values.size, _SLAB):
            self._unpack(flat_stored[slab], flat_values[slab])
        return values

    def _unpack(self, stored: AnyArray, values: AnyArray) -> None:
        """Scale `values` in place, and blank the missing ones.

        They start equal to `stored` and may share its memory, so that is examined first.
        """
        masks = [stored == marker for marker in self._stored_markers]
        if not self._limits_are_unpacked:
            masks += self._beyond_limits(stored)
        if self._scale.size:
            values *= self._scale[0]
        if self._offset.size:
            values += self._offset[0]
        if self._limits_are_unpacked:
            masks += self._beyond_limits(values)
        for marker in self._unpacked_markers:
            masks.append(np.isclose(values, marker, rtol=_MARKER_TOLERANCE, atol=0))
        for mask in masks:
            if mask.any():
                np.putmask(values, mask, np.nan)

    def _beyond_limits(self, values: AnyArray) -> list[AnyArray]:
        """Give a mask for each limit that is declared."""
        return [values < low for low in self._low] + [values > high for high in self._high]

    def _as_stored(self, numbers: AnyArray) -> AnyArray:
        """Round or wrap as the values were: 1e20 as a double differs from 1e20 as a float."""
        if self._stored_dtype.kind == "f":
            with np.errstate(over="ignore"):
                return numbers.astype(self._stored_dtype)
        wraps = (self._stored_dtype.kind == "u") & (numbers < 0)
        n_bits = 8 * self._stored_dtype.itemsize
        return np.where(wraps, numbers + 2.0**n_bits, numbers)


def _stored_dtype(raw: xr.Variable) -> np.dtype[Any]:
    """Give the type that the stored bytes are meant to have. NetCDF 3 has no unsigned integers."""
    if raw.dtype.kind == "i" and str(raw.attrs.get("_Unsigned")).lower() == "true":
        return np.dtype(f"u{raw.dtype.itemsize}")
    native: np.dtype[Any] = raw.dtype.newbyteorder("=")
    return native


def _fill_values(raw: xr.Variable) -> AnyArray:
    """Give the stored numbers that stand for no value, as doubles."""
    declared_fill = _numbers(raw, "_FillValue")
    markers = np.concatenate([declared_fill, _numbers(raw, "missing_value")], dtype=np.float64)
    type_code = f"{raw.dtype.kind}{raw.dtype.itemsize}"
    if not declared_fill.size and type_code in _DEFAULT_FILL:
        return np.append(markers, float(_DEFAULT_FILL[type_code]))
    return markers


def _valid_range(raw: xr.Variable) -> tuple[AnyArray, AnyArray]:
    """Give the lowest and the highest valid value. Either is empty if it is not declared."""
    valid_range = _numbers(raw, "valid_range")
    low = valid_range[:1]
    high = valid_range[1:2]
    if not low.size:
        low = _numbers(raw, "valid_min")
    if not high.size:
        high = _numbers(raw, "valid_max")
    return low, high


def _numbers(raw: xr.Variable, name: str) -> AnyArray:
    """Read an attribute that holds numbers, perhaps as text such as "-999.f". It may be absent."""
    attribute = raw.attrs.get(name)
    if attribute is None:
        return np.empty(0)
    if isinstance(attribute, bytes):
        attribute = attribute.decode("ascii", "replace")
    if not isinstance(attribute, str):
        return np.asarray(np.atleast_1d(attribute))
    words = attribute.replace(",", " ").split()
    try:
        return np.array([float(word.rstrip("fFsS")) for word in words])
    except ValueError:
        return np.empty(0)
