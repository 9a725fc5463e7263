"""Undeclared missing markers in labelled data."""


def marker_note(name: str, count: int) -> list[str]:
    """Say how many undeclared markers were dropped, if any were."""
    values = f"{count:,} value{'s' * (count > 1)} far outside the rest, like -999 or 1e20"
    return [f"{name} has {values}, taken as missing."] if count else []
