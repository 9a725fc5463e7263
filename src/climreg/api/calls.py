"""Recording in a result the call that made it."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np

from climreg.api.result import Result

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made", bound=Result)
_DATA = ("x", "pool", "weights", "given", "noise")
_LONGEST = 1000


def recorded(function: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    """Note the call in the result's `origin`. Data stand as names."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **options: Arguments.kwargs) -> Made:
        result = function(*args, **options)
        words = [_written(name, each) for name, each in zip(("y", "x"), args, strict=False)]
        words += [f"{name}={_written(name, each)}" for name, each in options.items()]
        result.origin = result.origin._replace(call=f"cr.{function.__name__}({', '.join(words)})")
        return result

    return call


def _written(name: str, value: Any) -> str:
    if value is None or isinstance(value, str | bool | range):
        return repr(value)
    if name in _DATA and type(value) is dict and len(value) <= 20:
        return (
            "{"
            + ", ".join(f"{key!r}: {key if str(key).isidentifier() else '...'}" for key in value)
            + "}"
        )
    if name in ("y", *_DATA):
        return name
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{key!r}: {_written('', each)}" for key, each in value.items()) + "}"
        )
    plain = repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
    return plain if len(plain) <= _LONGEST and " at 0x" not in plain else name or "..."
