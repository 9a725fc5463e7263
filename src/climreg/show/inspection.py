"""What was understood of a file, as text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from climreg.show import text

_MOST_SKIPPED_SHOWN = 6
_INDENT = "  "
# The columns of the table of variables that hold words, and so are aligned to the left.
_LABEL_COLUMNS = ("column", "variable", "units", "values from")

_Facts = Mapping[str, Any]


def describe(path: object, found: _Facts) -> str:
    """Write out what `preprocess.inspect` found in the file at `path`."""
    other_axes = [_extent(name, axis) for name, axis in found["dimensions"].items()]
    overview = [
        ("Format", found["form"]),
        ("Rows", found["rows"]),
        ("Time", _time(found["time"], found["time_columns"])),
        ("Other axes", "; ".join(other_axes)),
    ]
    return text.blocks(
        text.heading(str(path), overview),
        _variables(found["variables"]),
        _markers(found["variables"]),
        _skipped(found["skipped"]),
        text.note_lines(found["notes"]),
    )


def _time(time: _Facts | None, time_columns: str | None) -> str:
    """Write the span and the step of a time axis, and whatever is unusual about it."""
    if not time:
        return "none found"
    phrases = [time["span"], time["step"], text.counted(time["count"], "step")]
    if time["calendar"] != "standard":
        phrases.append(f"{time['calendar']} calendar")
    if time["repeated"] > 0:
        phrases.append(f"{time['repeated']:,} repeated")
    if time["breaks"] > 0:
        phrases.append(text.counted(time["breaks"], "break"))
    written = ", ".join(phrases)
    if time_columns:
        written += f"; from {time_columns}"
    return written


def _extent(name: str, axis: _Facts) -> str:
    """Write an axis as "lat (73: -90 to 90)"."""
    ends = " to ".join(_axis_label(end) for end in axis["ends"])
    return f"{name} ({axis['size']:,}: {ends})"


def _axis_label(value: Any) -> str:
    is_number = hasattr(value, "is_integer")
    return f"{value:.6g}" if is_number else str(value)


def _variables(variables: Mapping[str, _Facts]) -> str:
    """Write a row for each variable, leaving out the columns that none of them fills."""

    def column_of(key: str, write: Callable[[Any], str]) -> list[str]:
        values = [facts.get(key) for facts in variables.values()]
        return ["" if value is None else write(value) for value in values]

    columns = {
        "column": column_of("columns", _column_range),
        "variable": list(variables),
        "units": [_units_or_kind(facts) for facts in variables.values()],
        "values from": column_of("span", str),
        "valid": column_of("valid", "{:,}".format),
        "missing": column_of("missing", "{:,}".format),
        "min": column_of("min", text.number),
        "mean": column_of("mean", text.number),
        "max": column_of("max", text.number),
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    n_labels = sum(title in filled for title in _LABEL_COLUMNS)
    return text.table(filled, left=n_labels)


def _column_range(numbers: Sequence[int]) -> str:
    """Write which of a table's columns a variable was read from, as "3" or "2-13"."""
    if len(numbers) == 1:
        return str(numbers[0])
    return f"{numbers[0]}-{numbers[-1]}"


def _units_or_kind(variable: _Facts) -> Any:
    if variable["kind"] == "number":
        return variable["units"]
    return f"({variable['kind']})"


def _markers(variables: Mapping[str, _Facts]) -> str:
    """List the markers of missing values, each with the variables that have it."""
    names_by_markers: dict[str, list[str]] = {}
    for name, facts in variables.items():
        if facts["markers"]:
            names_by_markers.setdefault(facts["markers"], []).append(name)
    return text.facts(
        ("Missing", f"{markers} in {', '.join(names)}")
        for markers, names in names_by_markers.items()
    )


def _skipped(lines: Sequence[str]) -> str:
    """Quote the first and the last of the lines that were not read as data."""
    if not lines:
        return ""
    written = [f"{text.counted(len(lines), 'line')} skipped:"]
    for line in text.abridged(lines, _MOST_SKIPPED_SHOWN):
        quoted = _INDENT + text.printable(line.expandtabs(1))
        written.append(quoted[: text.WIDTH])
    # As a plain string, it would be wrapped like a paragraph.
    return text.Text.of("\n".join(written))
