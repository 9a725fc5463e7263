"""What was understood of a file, as text."""

from collections.abc import Mapping
from typing import Any

from climreg.show import text

_SKIPPED_SHOWN = 6


def describe(path: object, found: Mapping[str, Any]) -> str:
    """Write out what `api.inspect` found."""
    facts = [
        ("Format", found["form"]),
        ("Rows", found["rows"]),
        ("Time", _time(found["time"], found["time_columns"])),
        ("Other axes", "; ".join(_extent(*each) for each in found["dimensions"].items())),
    ]
    markers = {
        name: each["markers"] for name, each in found["variables"].items() if each["markers"]
    }
    by_marker = {
        spelled: [n for n in markers if markers[n] == spelled] for spelled in markers.values()
    }
    return text.blocks(
        text.heading(str(path), facts),
        _variables(found["variables"]),
        text.facts(
            ("Missing", f"{spelled} in {', '.join(names)}") for spelled, names in by_marker.items()
        ),
        _skipped(found["skipped"]),
        text.note_lines(found["notes"]),
    )


def _time(time: Mapping[str, Any] | None, columns: str | None) -> str:
    if not time:
        return "none found"
    parts = [time["span"], time["step"], text.counted(time["count"], "step")]
    parts += [f"{time['calendar']} calendar"] * (time["calendar"] != "standard")
    parts += [f"{time['repeated']:,} repeated"] * (time["repeated"] > 0)
    parts += [text.counted(time["breaks"], "break")] * (time["breaks"] > 0)
    return ", ".join(parts) + (f"; from {columns}" if columns else "")


def _extent(name: str, axis: Mapping[str, Any]) -> str:
    ends = " to ".join(
        each
        if isinstance(each, str)
        else f"{each:.6g}"
        if hasattr(each, "is_integer")
        else str(each)
        for each in axis["ends"]
    )
    return f"{name} ({axis['size']:,}: {ends})"


def _variables(variables: Mapping[str, Mapping[str, Any]]) -> str:
    def cells(key: str, form: Any) -> list[str]:
        return [form(each[key]) if each.get(key) is not None else "" for each in variables.values()]

    columns = {
        "column": cells(
            "columns", lambda found: f"{found[0]}-{found[-1]}" if found[1:] else found[0]
        ),
        "variable": list(variables),
        "units": [
            each["units"] if each["kind"] == "number" else f"({each['kind']})"
            for each in variables.values()
        ],
        "values from": cells("span", str),
        "valid": cells("valid", "{:,}".format),
        "missing": cells("missing", "{:,}".format),
        "min": cells("min", text.number),
        "mean": cells("mean", text.number),
        "max": cells("max", text.number),
    }
    kept = {title: values for title, values in columns.items() if any(values)}
    return text.table(kept, left=len(kept.keys() & {"column", "variable", "units", "values from"}))


def _skipped(lines: list[str]) -> str:
    if not lines:
        return ""
    half = _SKIPPED_SHOWN // 2
    shown = lines if len(lines) <= _SKIPPED_SHOWN else [*lines[:half], "...", *lines[-half:]]
    cut = [f"  {text.printable(line.expandtabs(1))[: text.WIDTH - 2]}" for line in shown]
    return text.Text.of("\n".join([f"{text.counted(len(lines), 'line')} skipped:", *cut]))
