"""How large a table may be. docs/reading.md lists these under "Limits"."""

from pathlib import Path

from climreg.errors import ClimregError

MAX_BYTES = 1 << 30
MAX_WORKBOOK_BYTES = 512 << 20
MAX_LINE = 1 << 20
MAX_CELLS = 200_000_000


def too_large(path: Path, excess: str) -> ClimregError:
    """Give the error for a table that is past a limit."""
    return ClimregError(
        f"{path} {excess}, which is the limit for a table. Split it, or convert it to NetCDF."
    )


def unpacks_too_large(path: Path, limit_bytes: int) -> ClimregError:
    """Give the error for a compressed table that is past a limit once it is unpacked."""
    return too_large(path, f"unpacks to over {in_mebibytes(limit_bytes)}")


def in_mebibytes(n_bytes: int) -> str:
    """Spell a size for a message."""
    return f"{n_bytes >> 20:,} MiB"
