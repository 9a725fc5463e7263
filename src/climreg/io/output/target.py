"""The file to be written: whether it may be replaced, and replacing it whole or not at all."""

import csv
import tempfile
import zipfile
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from climreg.errors import ClimregError, OptionError, listing
from climreg.io.opening import open_raw, require_zarr

CPT_SUFFIXES = (".tsv", ".cpt")
_TYPESET_SUFFIXES = (".tex", ".md")
RESULT_SUFFIXES = (".nc", ".zarr", ".csv", ".xlsx", *_TYPESET_SUFFIXES, *CPT_SUFFIXES)
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
PAGE_SUFFIXES = (".html", ".htm")
# The writers sign their files with this, so that a later run knows them for its own.
AUTHOR = "climreg"
CPT_SIGNATURE = f"cf:source={AUTHOR}"
# A CSV file has no place for a signature. These are columns that a table of climreg's has
# together, and one of a user's hardly would.
_TELLTALE_COLUMNS = (
    {"nobs", "status"},
    {"mean", "lower", "upper", "extrapolated"},
    {"predicted", "in_sample"},
)
_LONGEST_HEADER = 1 << 20
_STORE_FILES = (".zattrs", ".zgroup", ".zmetadata", ".DS_Store")


def holds_table(path: Path) -> bool:
    """Tell whether a path is for a table rather than for a whole result."""
    return path.suffix.lower() in (".csv", ".xlsx", *_TYPESET_SUFFIXES)


def is_typeset(path: Path) -> bool:
    """Tell whether a path is for a table in LaTeX or Markdown."""
    return path.suffix.lower() in _TYPESET_SUFFIXES


def signed(written: str, path: Path) -> str:
    """Open a typeset table with a comment, by which a later run knows that nobody has edited it."""
    signature = f"A table by {AUTHOR}, {zlib.crc32(written.encode()):08x}"
    if path.suffix.lower() == ".tex":
        return f"% {signature}\n{written}"
    return f"<!-- {signature} -->\n{written}"


def holds_cpt(path: Path) -> bool:
    """Tell whether a path is for a file in CPT's format."""
    return path.suffix.lower() in CPT_SUFFIXES


def check_target(
    path: Path,
    inputs: Iterable[str | Path] = (),
    formats: Sequence[str] = RESULT_SUFFIXES,
    *,
    overwrite: bool = False,
    columns: Iterable[Hashable] = (),
) -> None:
    """Refuse a path that cannot be written, or where writing would destroy something.

    Parameters
    ----------
    path
        The file or store to be written.
    inputs
        The files that were read. These are never replaced.
    formats
        The suffixes that `path` may have.
    overwrite
        Whether a data file that climreg did not write may be replaced. A folder that holds
        anything but a store never is.
    columns
        Those of the table to be written. A CSV file with the same columns is an earlier output.
    """
    suffix = path.suffix.lower()
    if suffix not in formats:
        raise OptionError(f"The format of {path} is not known. End its name in {listing(formats)}.")
    if suffix == ".zarr":
        require_zarr()
    if not path.parent.is_dir():
        raise ClimregError(f"There is no folder {path.parent} to write {path.name} in. Create it.")
    _refuse_inputs(path, inputs)
    if not path.exists():
        return

    is_folder = path.is_dir()
    kind = "folder" if is_folder else "file"
    if is_folder != (suffix == ".zarr") or (is_folder and not _is_only_a_store(path)):
        raise ClimregError(
            f"{path} is a {kind} that climreg did not write, or not all of. Choose another name, "
            "or remove it first."
        )
    if suffix in RESULT_SUFFIXES and not overwrite and not _is_ours(path, columns):
        raise ClimregError(
            f"{path} is a {kind} that climreg did not write. Choose another name or, to replace "
            "it, pass overwrite=True (--force)."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft's path beside `path`, and put the draft in its place once it is whole."""
    path = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".climreg-") as folder:
            draft = Path(folder) / path.name
            yield draft
            if draft.is_dir() and path.exists():
                _replace_folder(draft, path)
            else:
                draft.replace(path)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ClimregError(
            f"{path.name} could not be written ({cause}). Check the folder's permissions and free "
            "space. Any earlier file is unchanged."
        ) from error


def _replace_folder(draft: Path, path: Path) -> None:
    """Move the earlier folder aside first, since one folder cannot be renamed over another."""
    earlier = draft.with_name("earlier")
    try:
        path.rename(earlier)
        draft.rename(path)
    finally:
        if not path.exists():
            earlier.rename(path)


def _refuse_inputs(path: Path, inputs: Iterable[str | Path]) -> None:
    """Raise if `path` is one of the inputs, or lies inside one that is a store."""
    existing = [Path(name).resolve() for name in inputs if name and Path(name).exists()]
    enclosing = set(existing) & set(path.resolve().parents)
    if enclosing:
        raise OptionError(
            f"{path} lies inside the input {enclosing.pop().name}. Write it elsewhere."
        )
    if path.exists() and any(map(path.samefile, existing)):
        raise OptionError(f"{path} is one of the inputs. Write the result under another name.")


def _is_only_a_store(path: Path) -> bool:
    """Tell whether a folder holds only Zarr's files. Anything else would be deleted with them."""
    return all(
        entry.name in _STORE_FILES or (entry / ".zarray").exists() for entry in path.iterdir()
    )


def _is_ours(path: Path, columns: Iterable[Hashable]) -> bool:
    """Tell whether climreg wrote a data file or a store, and so may write over it."""
    if path.is_file() and path.stat().st_size == 0:
        return True
    suffix = path.suffix.lower()
    try:
        if suffix == ".csv":
            return _is_our_csv(path, columns)
        if suffix == ".xlsx":
            return _is_our_workbook(path)
        if is_typeset(path):
            earlier_text = path.read_text("utf-8")
            return earlier_text == signed(earlier_text.partition("\n")[2], path)
        if holds_cpt(path):
            with path.open("rb") as file:
                return CPT_SIGNATURE.encode() in file.read(_LONGEST_HEADER)
        with open_raw(path) as earlier:
            return str(earlier.attrs.get("source", "")).startswith(f"{AUTHOR} ")
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile):
        return False  # What cannot be opened is spared too.


def _is_our_csv(path: Path, columns: Iterable[Hashable]) -> bool:
    with path.open(encoding="utf-8", newline="") as file:
        header = next(csv.reader([file.readline(_LONGEST_HEADER)]))
    if header == [str(name) for name in columns]:
        return True
    return any(telltale <= set(header) for telltale in _TELLTALE_COLUMNS)


def _is_our_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as book:
        properties = book.read("docProps/core.xml").decode()
        n_sheets = sum(name.startswith("xl/worksheets/sheet") for name in book.namelist())
    # A spreadsheet program signs what it saves, which may hold the user's own work.
    was_saved_again = "lastModifiedBy" in properties
    return f">{AUTHOR}<" in properties and not was_saved_again and n_sheets == 1
