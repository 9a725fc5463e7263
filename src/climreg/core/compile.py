"""How kernels are compiled. The flags stand here and nowhere else.

A kernel and the helpers that it calls share a file, because numba's cache does not notice a
change to a callee in another one.
"""

import functools
import logging
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
# The types of a kernel's arguments: in numba's notation, or as a tuple of numba's types.
Signature = str | tuple[Any, ...]

# "reassoc" lets sums use vector registers. Full fastmath would also defeat the tests for NaN.
_FLAGS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
# Compensated sums need every rounding to fall where the source puts it.
_EXACT_FLAGS = _FLAGS | {"fastmath": False}

_uncompiled: dict[str, list[tuple[Any, tuple[Signature, ...]]]] = {}
_lock = threading.Lock()


def helper(function: Function) -> Function:
    """Make a function callable from the kernels of its file."""
    return cast(Function, numba.njit(**_FLAGS, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """Make a helper that is too long to be inlined, and that makes no array.

    It keeps no counts of references, which would cost an atomic step for each array at each call.
    """
    return cast(Function, numba.njit(**_FLAGS, no_cpython_wrapper=True, _nrt=False)(function))


def allocating_subroutine(function: Function) -> Function:
    """Make a subroutine that may make arrays."""
    return cast(Function, numba.njit(**_FLAGS, no_cpython_wrapper=True, _nrt=True)(function))


def exact_helper(function: Function) -> Function:
    """Make a helper for a kernel that is `exact`."""
    return cast(Function, numba.njit(**_EXACT_FLAGS, forceinline=True)(function))


def kernel(
    *signatures: Signature, exact: bool = False, family: str = "regression"
) -> Callable[[Function], Function]:
    """Compile a serial loop that releases the GIL.

    The first call of any kernel compiles its whole `family` for their `signatures`, so that users
    do not wait each time that their data take a new path. With `exact`, no arithmetic is reordered.
    """

    def decorate(function: Function) -> Function:
        flags = _EXACT_FLAGS if exact else _FLAGS
        try:
            compiled = numba.njit(**flags, cache=True)(function)
        except RuntimeError:  # no cache folder is writable
            compiled = numba.njit(**flags)(function)
        waiting = _uncompiled.setdefault(family, [])
        waiting.append((compiled, signatures))

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            if waiting:
                _compile_all(family)
            return compiled(*args)

        return cast(Function, call)

    return decorate


def named_tuple_type(kind: Any, **fields: Any) -> Any:
    """Give numba's type for a NamedTuple class, from those of its fields, for a `Signature`."""
    return numba.types.BaseTuple.from_types([fields[name] for name in kind._fields], kind)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: object, array: Any, index: Any) -> tuple[Any, Any]:
    """In a kernel, `prefetch(array, index)` starts to fetch an element that is needed soon."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        # To be read, kept in the second-level cache, and data rather than code.
        arguments = [address, *map(cgutils.int32_t, (0, 2, 1))]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, arguments)

    return numba.void(array, index), generate


def _compile_all(family: str) -> None:
    with _lock, event.install_listener("numba:compile", _Notice(family)):
        for compiled, signatures in _uncompiled[family]:
            for signature in signatures:
                compiled.compile(signature)
        _uncompiled[family].clear()


class _Notice(event.Listener):  # type: ignore[misc]
    """Tells the user when compiling starts. Loading from the cache raises no event."""

    def __init__(self, family: str) -> None:
        self.family = family
        self.given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            logging.getLogger("climreg").warning(
                "climreg is compiling its %s kernels. This takes some seconds and happens once.",
                self.family,
            )

    def on_end(self, _: object) -> None:
        pass
