"""Tables and paragraphs that fit 100 columns, and that remember their structure for HTML."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Self

WIDTH = 100
_NARROWEST = 16


class Part(NamedTuple):
    """A piece of a summary. A table's `rows` start with its header; `left` counts its labels."""

    kind: Literal["title", "paragraph", "facts", "table", "notes"]
    rows: list[list[str]]
    left: int = 0


class Text(str):
    """Text for a terminal, with the `parts` that it was made of."""

    __slots__ = ("parts",)
    parts: list[Part]

    @classmethod
    def of(cls, written: str, *parts: Part) -> Self:
        """Attach parts, unless nothing is written."""
        text = cls(written)
        text.parts = list(parts) if written else []
        return text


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


def lasting(steps: float, step: str | None) -> str:
    """Write 3 steps of "6 hours" as "18 hours"."""
    length, unit = (step or "1 step").split()
    count = steps * float(length)
    return f"{count:g} {unit.removesuffix('s')}{'s' * (abs(count) != 1)}"


def with_units(name: str, units: str) -> str:
    """Add units to a name, unless it seems to carry them."""
    return name + f" ({units})" * bool(units and not name.endswith((")", "]")))


def label(value: object) -> str:
    """Write a coordinate's value, and a date without its midnight."""
    return str(value).removesuffix(" 00:00:00")


def paragraph(text: str, label: str = "") -> Text:
    """Wrap a sentence, hanging it from its label."""
    written = textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_on_hyphens=False,
    )
    return Text.of(written, Part("paragraph", [[printable(label + text)]]))


def heading(title: str, pairs: Iterable[tuple[str, object]]) -> Text:
    """Write a title over labelled lines."""
    return lines(Text.of(paragraph(title), Part("title", [[printable(title)]])), facts(pairs))


def facts(pairs: Iterable[tuple[str, object]]) -> Text:
    """List labelled lines, leaving out those with nothing to say."""
    given = [[label, printable(text)] for label, text in pairs if text]
    width = max((len(label) for label, _ in given), default=0) + 2
    written = "\n".join(paragraph(text, f"{label}:".ljust(width)) for label, text in given)
    return Text.of(written, Part("facts", given))


def table(columns: Mapping[str, Sequence[object]], *, left: int = 1) -> Text:
    """Align columns: the first `left` of them to the left and the rest to the right.

    Long labels are wrapped. Columns that still do not fit go to a further table below.
    """
    if not columns:
        return Text.of("")
    cells = [[printable(each) for each in (title, *values)] for title, values in columns.items()]
    widths = [max(1, *map(len, column)) for column in cells]
    widths = [*widths[:left], *(min(width, WIDTH // 3) for width in widths[left:])]
    while left and sum(widths) + 2 * len(widths) - 2 > WIDTH and max(widths[:left]) > _NARROWEST:
        widths[widths.index(max(widths[:left]))] -= 1
    pages = [list(range(left))]
    for place in range(left, len(cells)):
        if sum(widths[k] + 2 for k in pages[-1]) + widths[place] > WIDTH:
            pages.append(list(range(left)))
        pages[-1].append(place)
    written = "\n\n".join(
        "\n".join(
            _row([cells[k][row] for k in page], [widths[k] for k in page], left)
            for row in range(len(cells[0]))
        )
        for page in pages
    )
    return Text.of(written, Part("table", [list(row) for row in zip(*cells, strict=True)], left))


def note_lines(notes: Iterable[str]) -> Text:
    """List notes."""
    given = [[printable(note)] for note in notes]
    return Text.of("\n".join(paragraph(note, "Note: ") for (note,) in given), Part("notes", given))


def blocks(*parts: str) -> Text:
    """Join the parts that have any text, with a blank line between them."""
    return _joined("\n\n", parts)


def lines(*parts: str) -> Text:
    """Join the parts that have any text, each under the last."""
    return _joined("\n", parts)


def _joined(between: str, pieces: Sequence[str]) -> Text:
    given = [each if isinstance(each, Text) else paragraph(each) for each in pieces if each]
    return Text.of(between.join(given), *(part for each in given for part in each.parts))


def _row(cells: list[str], widths: list[int], left: int) -> str:
    folded = [
        [cell] if len(cell) <= width else textwrap.wrap(cell, width)
        for cell, width in zip(cells, widths, strict=True)
    ]
    return "\n".join(
        "  ".join(
            (str.ljust if place < left else str.rjust)(cell, width)
            for place, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in itertools.zip_longest(*folded, fillvalue="")
    )
