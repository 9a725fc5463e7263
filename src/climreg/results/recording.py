"""What every verb does around its own work: it takes `group`, and writes its call down."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np

from climreg.models import table
from climreg.results.origin import LIBRARY
from climreg.results.result import Result

Arguments = ParamSpec("Arguments")
AnyResult = TypeVar("AnyResult", bound=Result[Any])

# These arguments hold data, which stand as names.
_DATA = ("x", "pool", "weights", "given", "noise", "observed", "forecast")
_MOST_NAMED = 20
_LONGEST_VALUE = 1000


def recorded(verb: Callable[Arguments, AnyResult]) -> Callable[Arguments, AnyResult]:
    """Make a verb run once for each `group`, if it is given any, and note its call in `origin`."""

    @functools.wraps(verb)
    def call(*data: Arguments.args, **options: Arguments.kwargs) -> AnyResult:
        group = options.pop("group", None)
        if group is None:
            result = verb(*data, **options)
        else:
            options["group"] = group
            result = table.options()["group"].find("call", "in_groups")(verb, data, options)
        words = [_written(name, value) for name, value in zip(("y", "x"), data, strict=False)]
        words += [f"{name}={_written(name, value)}" for name, value in options.items()]
        written = f"{LIBRARY}{verb.__name__}({', '.join(words)})"
        result.origin = result.origin._replace(call=written)
        return result

    return call


def _written(name: str, value: Any) -> str:
    """Write an argument as Python. Data, and whatever has no short form, stand as a name."""
    if value is None or isinstance(value, str | bool | range):
        return repr(value)
    if name in _DATA and type(value) is dict and len(value) <= _MOST_NAMED:
        return _as_dict({key: _variable_name(key) for key in value})
    if name == "y" or name in _DATA:
        return name
    if isinstance(value, Mapping):
        return _as_dict({key: _written("", item) for key, item in value.items()})
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    written = repr(value)
    if len(written) > _LONGEST_VALUE or " at 0x" in written:
        return name or "..."
    return written


def _variable_name(key: object) -> str:
    return str(key) if str(key).isidentifier() else "..."


def _as_dict(items: Mapping[Any, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {written}" for key, written in items.items()) + "}"
