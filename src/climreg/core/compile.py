"""How kernels are compiled and cached. The flags stand here and nowhere else.

Numba's cache notices a change to a kernel's own file, but not to a helper or a constant in another.
So each kernel is cached under a digest of all the sources in this package and below it. After any
edit there, every kernel is compiled again, and the files of other digests are removed.
"""

import contextlib
import functools
import hashlib
import logging
import re
import threading
from collections.abc import Callable, Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event  # both are in numba's documentation
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
# The types of a kernel's arguments: in numba's notation, or as a tuple of numba's types.
Signature = str | tuple[Any, ...]

# "reassoc" lets sums use vector registers. Full fastmath would also defeat the tests for NaN.
_FLAGS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
# Compensated sums need every rounding to fall where the source puts it.
_EXACT_FLAGS = _FLAGS | {"fastmath": False}

_DIGEST_LENGTH = 12
# The name of a kernel's index or code in the cache. Files that are being written end otherwise.
_CACHE_FILE = re.compile(rf".+_src(?P<digest>[0-9a-f]{{{_DIGEST_LENGTH}}})-.+\.nb[ic]")

# By group, the kernels that have been neither compiled nor loaded, each with its signatures.
_uncompiled: dict[str, list[tuple[Any, tuple[Signature, ...]]]] = {}
_lock = threading.Lock()


def helper(function: Function) -> Function:
    """Make a function that kernels can call, and that is inlined in them."""
    return cast(Function, numba.njit(**_FLAGS, forceinline=True)(function))


def exact_helper(function: Function) -> Function:
    """Make a helper for a kernel that is `exact`."""
    return cast(Function, numba.njit(**_EXACT_FLAGS, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """Make a helper that is too long to be inlined, and that neither makes nor returns an array.

    It keeps no counts of references, which would cost an atomic step for each array at each call.
    With them a stepwise map takes about twice as long, and an enumeration of subsets three times.
    The only switch for that is `_nrt`, which the docstring of `register_jitable` describes.
    """
    return cast(Function, register_jitable(**_FLAGS, _nrt=False)(function))


def allocating_subroutine(function: Function) -> Function:
    """Make a subroutine that may make arrays, even if its caller is a plain `subroutine`."""
    return cast(Function, register_jitable(**_FLAGS, _nrt=True)(function))


def kernel(
    *signatures: Signature, exact: bool = False, group: str = "regression"
) -> Callable[[Function], Function]:
    """Compile a serial loop that releases the GIL.

    The first call of any kernel compiles its whole `group` for their `signatures`, so that users
    do not wait each time that their data take a new path. With `exact`, no arithmetic is reordered.
    """
    flags = _EXACT_FLAGS if exact else _FLAGS

    def decorate(function: Function) -> Function:
        waiting = _uncompiled.setdefault(group, [])

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            if waiting:
                compile_group(group)
            return compiled(*args)

        # Numba names a function's cache files after this.
        function.__qualname__ += f"_src{_digest_at_import()}"
        try:
            compiled = numba.njit(**flags, cache=True)(function)
        except RuntimeError:  # no cache folder is writable
            compiled = numba.njit(**flags)(function)
        waiting.append((compiled, signatures))
        return cast(Function, call)

    return decorate


def named_tuple_type(kind: Any, **fields: Any) -> Any:
    """Give numba's type for a NamedTuple class, from those of its fields, for a `Signature`."""
    return numba.types.BaseTuple.from_types([fields[name] for name in kind._fields], kind)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: object, array: Any, index: Any) -> tuple[Any, Any]:
    """In a kernel, `prefetch(array, index)` starts to fetch an element that is needed soon."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array_value, index_value = args
        fields = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=array_value)
        element = builder.gep(fields.data, [index_value])
        address = builder.bitcast(element, ir.IntType(8).as_pointer())
        option = ir.IntType(32)
        # To be read, kept in the second-level cache, and data rather than code.
        arguments = [address, option(0), option(2), option(1)]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, arguments)

    return numba.void(array, index), generate


def kernel_groups() -> list[str]:
    """Name the groups of the kernels that have been imported."""
    return list(_uncompiled)


def compile_group(group: str) -> None:
    """Compile the kernels of a group that are waiting, or load them from the cache."""
    notice = _CompilingNotice(group)
    with _lock, event.install_listener("numba:compile", notice):
        waiting = _uncompiled[group]
        for compiled, signatures in waiting:
            for signature in signatures:
                compiled.compile(signature)
        if notice.given:
            folders = {compiled.stats.cache_path for compiled, _ in waiting} - {None}
            _remove_stale_files(folders)
        waiting.clear()


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Tells the user when compiling starts. Loading from the cache raises no event."""

    def __init__(self, group: str) -> None:
        self.group = group
        self.given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            logging.getLogger("climreg").warning(
                "climreg is compiling its %s kernels. This takes some seconds and happens once.",
                self.group,
            )

    def on_end(self, _: object) -> None:
        pass


def _remove_stale_files(folders: set[str]) -> None:
    """Remove the cache files of every digest but that of the sources as they are now.

    The sources are read again because they may have changed since this process imported them. It
    must then spare the files of newer processes, and drop its own, which may mix both versions.
    Numba takes a file that vanishes for one that was never cached, so other processes are safe.
    """
    # A stale file only takes up space, so nothing that goes wrong here is worth a failure.
    with contextlib.suppress(OSError):
        digest = _digest_of_sources()
        for folder in folders:
            for path in Path(folder).iterdir():
                name = _CACHE_FILE.fullmatch(path.name)
                if name is not None and name["digest"] != digest:
                    path.unlink(missing_ok=True)


@functools.cache
def _digest_at_import() -> str:
    return _digest_of_sources()


def _digest_of_sources() -> str:
    """Hash the contents of this package's source files, which an install leaves as they are."""
    digest = hashlib.sha256()
    package, _, _ = __name__.rpartition(".")
    for source in _sources(resources.files(package)):
        digest.update(source.name.encode())
        digest.update(source.read_bytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _sources(folder: Traversable) -> Iterator[Traversable]:
    """Give the Python files in a folder and below it, in a fixed order."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            yield entry
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry)
