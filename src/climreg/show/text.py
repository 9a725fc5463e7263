"""Tables and paragraphs that fit 100 columns."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

WIDTH = 100


def printable(text: object) -> str:
    """Replace the control characters in a name, so that a terminal shows it and nothing more."""
    return "".join(each if each.isprintable() else "?" for each in str(text))


def number(value: float, digits: int = 4) -> str:
    """Write a statistic, or a dash where it is undefined."""
    if math.isnan(value):
        return "-"
    if 10**digits <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def pvalue(value: float) -> str:
    """Write a p-value."""
    return "<1e-300" if value < 1e-300 else number(value, 2)


def percent(share: float) -> str:
    """Write a share."""
    return "-" if math.isnan(share) else f"{100 * share:.1f}%"


def counted(count: int, noun: str) -> str:
    """Write "1 cell" or "2,000 cells"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def with_units(name: str, units: str) -> str:
    """Add units to a name, unless it seems to carry them."""
    return name + f" ({units})" * bool(units and not name.endswith((")", "]")))


def label(value: object) -> str:
    """Write a coordinate's value, and a date without its midnight."""
    return str(value).removesuffix(" 00:00:00")


def paragraph(text: str, label: str = "") -> str:
    """Wrap a sentence, hanging it from its label."""
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_on_hyphens=False,
    )


def facts(pairs: Iterable[tuple[str, object]]) -> str:
    """List labelled lines, leaving out those with nothing to say."""
    given = [(f"{label}:", str(text)) for label, text in pairs if text]
    width = max((len(label) for label, _ in given), default=0) + 1
    return "\n".join(paragraph(text, label.ljust(width)) for label, text in given)


def table(columns: Mapping[str, Sequence[object]], *, left: int = 1) -> str:
    """Align columns: the first `left` of them to the left and the rest to the right."""
    cells = [[printable(each) for each in (title, *values)] for title, values in columns.items()]
    padded = [
        [(str.ljust if place < left else str.rjust)(each, max(map(len, column))) for each in column]
        for place, column in enumerate(cells)
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def note_lines(notes: Iterable[str]) -> str:
    """List notes."""
    return "\n".join(paragraph(note, "Note: ") for note in notes)


def blocks(*parts: str) -> str:
    """Join the parts that have any text, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)
