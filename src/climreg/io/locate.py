"""From a name to files on this machine: patterns, pipes, addresses and archives.

What is not a plain file is copied to scratch space, where it stays until the program ends.
"""

import atexit
import bz2
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import urllib.parse
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from climreg.blocks import memory
from climreg.errors import ClimregError, OptionError
from climreg.io.table import text

NETCDF_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_SECRETS = re.compile(r"([a-z][a-z0-9+]+://)(?:[^/@\s]*@)?([^?#\s'\"]*)[^\s'\"]*", re.IGNORECASE)
# What archives hold beside their data.
_NOT_DATA = re.compile(
    r"(?i)(^|/)(__macosx|\.|readme|licen[cs]e|meta(data|daten))|\.(html?|pdf|png|json|md|xml)$"
)
_PIECE = 1 << 20


class File(NamedTuple):
    """Where a file's bytes lie, and what the user calls it."""

    path: Path
    label: Path


def is_address(name: object) -> bool:
    """Tell whether a name is one such as https://... or s3://..."""
    return isinstance(name, str) and bool(_ADDRESS.match(name))


def without_secrets(words: str) -> str:
    """Drop the passwords and the signed queries of any addresses in a text."""
    return _SECRETS.sub(r"\1\2", words)


def is_stream(name: str | os.PathLike[str]) -> bool:
    """Tell whether a name is of something that can be read only once, such as a pipe."""
    path = os.fspath(name)
    return path in ("-", "/dev/stdin") or path.startswith("/dev/fd/") or Path(path).is_fifo()


def matching_paths(path: str | os.PathLike[str]) -> list[Path]:
    """Give the file of this name or, if there is none, those that match it as a pattern."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"{type(path).__name__} is not a path. Give a file's name, or a pattern.")
    name = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(name) or name == "-":  # noqa: PTH110
        return [Path(name)]
    return [Path(each) for each in sorted(glob.glob(name))]  # noqa: PTH207


def files_of(name: str | os.PathLike[str]) -> list[File]:
    """Give the files that a name stands for, fetched and unpacked."""
    if is_address(name):
        found = [_downloaded(str(name))]
    else:
        paths = matching_paths(name)
        found = [_spooled(each) if is_stream(each) else File(each, each) for each in paths]
    if not found:
        raise ClimregError(f"There is no file {name}. Check its name and folder.")
    return [member for each in found for member in _unpacked(each)]


def first_bytes(path: Path) -> bytes:
    """Give the start of a file, which tells its format; or nothing, for a folder."""
    if path.is_dir():
        return b""
    try:
        with path.open("rb") as file:
            return file.read(8)
    except OSError as error:
        raise ClimregError(
            f"{path} cannot be read ({error.strerror}). Check its permissions."
        ) from error


def _spooled(path: Path) -> File:
    label = Path("stdin") if str(path) == "-" else path
    if str(path) == "-":
        return _copied(sys.stdin.buffer, label)
    with path.open("rb") as pipe:
        return _copied(pipe, label)


def _downloaded(address: str) -> File:
    shown = without_secrets(address)
    label = Path(PurePosixPath(urllib.parse.urlsplit(address).path).name or "download")
    try:
        import fsspec

        with fsspec.open(address, "rb", expand=False, **_whole_stream(address)) as remote:
            return _copied(remote, label)
    except ImportError as error:
        raise needs_remote(shown, error) from error
    except ClimregError:
        raise
    except Exception as error:  # each of fsspec's clients has errors of its own
        cause = without_secrets(f"{type(error).__name__}: {error.__cause__ or error}")
        raise ClimregError(
            f"{shown} cannot be fetched ({cause}). Check the address, and any login that it needs."
        ) from None


def _whole_stream(address: str) -> dict[str, Any]:
    """Ask for one request in place of ranges, which not every web server offers."""
    return {"block_size": 0} if address.lower().startswith("http") else {}


def needs_remote(address: str, error: ImportError) -> ClimregError:
    """Give the error for an address whose library is not installed."""
    return ClimregError(
        f"Reading {address} needs the extra 'remote' ({error}). In climreg's folder, run: "
        "pip install '.[remote]'"
    )


def _unpacked(file: File) -> list[File]:
    start = first_bytes(file.path)
    try:
        for magic, opener in _COMPRESSED.items():
            if start.startswith(magic):
                name = re.sub(r"(?i)\.(gz|bz2|xz)$", "", file.label.name)
                with opener(file.path) as packed:
                    _refuse_huge_table(packed, file.label)
                    return [_copied(packed, file.label.with_name(name))]
        return _members(file) if start.startswith(b"PK\x03\x04") else [file]
    except _DAMAGED as error:
        problem = "is a damaged gzip, bzip2 or xz file"
        if start.startswith(b"PK"):
            problem = "cannot be read as a workbook or a zip archive"
        raise ClimregError(f"{file.label} {problem} ({error}). Fetch it again.") from error


def _members(file: File) -> list[File]:
    with zipfile.ZipFile(file.path) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
        if any(each.filename.startswith("xl/") for each in members):
            return [file]
        members = [each for each in members if not _NOT_DATA.search(each.filename)]
        if not members:
            raise ClimregError(f"{file.label} is a zip archive with no data in it. Check the file.")
        memory.check_scratch(sum(each.file_size for each in members))
        found = []
        for member in members:
            label = file.label / PurePosixPath(member.filename).name
            with archive.open(member) as packed:
                if member.file_size > text.MAX_BYTES and not _is_gridded(packed.read(4)):
                    raise text.too_large(label, f"unpacks to over {text.MAX_BYTES >> 20:,} MiB")
                packed.seek(0)
                found.append(_copied(packed, label))
    return found


def _is_gridded(start: bytes) -> bool:
    return start[:4] in (*NETCDF_MAGIC, b"GRIB")


def _refuse_huge_table(packed: IO[bytes], label: Path) -> None:
    """Count first, so that a table which unpacks to far too much takes no room."""
    if not _is_gridded(packed.read(4)) and packed.seek(text.MAX_BYTES + 1) > text.MAX_BYTES:
        raise text.too_large(label, f"unpacks to over {text.MAX_BYTES >> 20:,} MiB")
    packed.seek(0)


def _copied(stream: IO[bytes], label: Path) -> File:
    memory.check_scratch(0)
    folder = tempfile.mkdtemp(prefix="climreg-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, f"copy{label.suffix[:8]}")
    with memory.scratch_errors(), path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, _PIECE)
    return File(path, label)
