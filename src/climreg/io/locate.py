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
from climreg.io import limits

# The bytes with which each format starts.
HDF5_MAGIC = b"\x89HDF"
NETCDF_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05", HDF5_MAGIC)
GRIB_MAGIC = b"GRIB"
ZIP_MAGIC = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_ADDRESS_PARTS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]+://)"
    r"(?:[^/@\s]*@)?"  # the user and password
    r"(?P<location>[^?#\s'\"]*)"
    r"[^\s'\"]*",  # the query
    re.IGNORECASE,
)
# What archives hold beside their data.
_NOT_DATA = re.compile(
    r"(?i)(^|/)(__macosx|\.|readme|licen[cs]e|meta(data|daten))|\.(html?|pdf|png|json|md|xml)$"
)
_COPY_BUFFER_BYTES = 1 << 20
_LONGEST_SUFFIX = 8


class File(NamedTuple):
    """Where a file's bytes lie, and what the user calls it."""

    path: Path
    label: Path


def is_address(name: object) -> bool:
    """Tell whether a name is one such as https://... or s3://..."""
    return isinstance(name, str) and bool(_ADDRESS.match(name))


def without_secrets(words: str) -> str:
    """Drop the passwords and the signed queries of any addresses in a text."""
    return _ADDRESS_PARTS.sub(r"\g<scheme>\g<location>", words)


def matching_paths(path: str | os.PathLike[str]) -> list[Path]:
    """Give the file of this name or, if there is none, those that match it as a pattern."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"{type(path).__name__} is not a path. Give a file's name, or a pattern.")
    name = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(name) or name == "-":  # noqa: PTH110
        return [Path(name)]
    return [Path(match) for match in sorted(glob.glob(name))]  # noqa: PTH207


def files_of(name: str | os.PathLike[str]) -> list[File]:
    """Give the files that a name stands for, fetched and unpacked."""
    if is_address(name):
        files = [_downloaded(str(name))]
    else:
        files = [_local_file(path) for path in matching_paths(name)]
    if not files:
        raise ClimregError(f"There is no file {name}. Check its name and folder.")
    return [member for file in files for member in _unpacked(file)]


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


def needs_remote(address: str, error: ImportError) -> ClimregError:
    """Give the error for an address whose library is not installed."""
    return ClimregError(
        f"Reading {address} needs the extra 'remote' ({error}). In climreg's folder, run: "
        "pip install '.[remote]'"
    )


def _local_file(path: Path) -> File:
    """Take a plain file where it lies, and copy what can be read only once, such as a pipe."""
    name = str(path)
    if name == "-":
        return _copied(sys.stdin.buffer, Path("stdin"))
    if name == "/dev/stdin" or name.startswith("/dev/fd/") or path.is_fifo():
        with path.open("rb") as pipe:
            return _copied(pipe, path)
    return File(path, label=path)


def _downloaded(address: str) -> File:
    public_address = without_secrets(address)
    label = Path(PurePosixPath(urllib.parse.urlsplit(address).path).name or "download")
    options = {}
    if address.lower().startswith("http"):
        # This asks for one request in place of ranges, which not every web server offers.
        options["block_size"] = 0
    try:
        import fsspec

        with fsspec.open(address, "rb", expand=False, **options) as remote:
            return _copied(remote, label)
    except ImportError as error:
        raise needs_remote(public_address, error) from error
    except ClimregError:
        raise
    except Exception as error:  # Each of fsspec's clients has errors of its own.
        cause = without_secrets(f"{type(error).__name__}: {error.__cause__ or error}")
        raise ClimregError(
            f"{public_address} cannot be fetched ({cause}). Check the address, and any login that "
            "it needs."
        ) from None


def _unpacked(file: File) -> list[File]:
    """Give what a compressed file or a zip archive holds. Any other file stands for itself."""
    start = first_bytes(file.path)
    is_zip = start.startswith(ZIP_MAGIC)
    try:
        if is_zip:
            return _extracted(file)
        for magic, open_compressed in _DECOMPRESSORS.items():
            if start.startswith(magic):
                return [_decompressed(file, open_compressed)]
    except _DAMAGE_ERRORS as error:
        if is_zip:
            problem = "cannot be read as a workbook or a zip archive"
        else:
            problem = "is a damaged gzip, bzip2 or xz file"
        raise ClimregError(f"{file.label} {problem} ({error}). Fetch it again.") from error
    return [file]


def _decompressed(file: File, open_compressed: Callable[..., Any]) -> File:
    name = re.sub(r"(?i)\.(gz|bz2|xz)$", "", file.label.name)
    with open_compressed(file.path) as stream:
        # Seeking counts the bytes first, so that a table which unpacks to far too much takes no
        # space on the disk.
        if not _is_gridded(stream) and stream.seek(limits.MAX_BYTES + 1) > limits.MAX_BYTES:
            raise limits.unpacks_too_large(file.label, limits.MAX_BYTES)
        stream.seek(0)
        return _copied(stream, file.label.with_name(name))


def _extracted(file: File) -> list[File]:
    """Copy out the data files of a zip archive. A workbook is a zip archive too, and stays one."""
    with zipfile.ZipFile(file.path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if any(member.filename.startswith("xl/") for member in members):
            return [file]
        data_members = [member for member in members if not _NOT_DATA.search(member.filename)]
        if not data_members:
            raise ClimregError(f"{file.label} is a zip archive with no data in it. Check the file.")
        memory.check_scratch(sum(member.file_size for member in data_members))
        copies = []
        for member in data_members:
            label = file.label / PurePosixPath(member.filename).name
            with archive.open(member) as stream:
                if member.file_size > limits.MAX_BYTES and not _is_gridded(stream):
                    raise limits.unpacks_too_large(label, limits.MAX_BYTES)
                stream.seek(0)
                copies.append(_copied(stream, label))
    return copies


def _is_gridded(stream: IO[bytes]) -> bool:
    """Read a stream's first bytes, and tell whether it is a grid, whose size has no limit."""
    return stream.read(4) in (*NETCDF_MAGIC, GRIB_MAGIC)


def _copied(stream: IO[bytes], label: Path) -> File:
    """Copy a stream to scratch space. The copy keeps the suffix, which may tell its format."""
    memory.check_scratch(0)
    folder = tempfile.mkdtemp(prefix="climreg-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, f"copy{label.suffix[:_LONGEST_SUFFIX]}")
    with memory.scratch_errors(), path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, _COPY_BUFFER_BYTES)
    return File(path, label)
