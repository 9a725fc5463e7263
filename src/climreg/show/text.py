"""Tables and paragraphs that fit 100 columns, and that remember their structure for HTML."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Self

from climreg.errors import plural

WIDTH = 100

# What stands between two columns of a table.
_GUTTER = "  "
# To make a table fit, its columns of labels are narrowed, though no further than this.
_NARROWEST_LABELS = 16
# A longer value is wrapped, so that it cannot crowd the other columns out.
_WIDEST_VALUES = WIDTH // 3
# From here on, a number is easier to read with an exponent than in full.
_LARGEST_IN_FULL = 1e7
# Doubles end soon after this, so a smaller p-value has lost its digits.
_SMALLEST_PVALUE = 1e-300


class SummaryPart(NamedTuple):
    """A piece of a summary, as `markup` needs it to write HTML.

    Attributes
    ----------
    kind, rows
        A title or a paragraph is one row of one cell. Notes have a row of one cell each, and
        facts a row of a label and its text. A table's rows start with its header.
    left
        How many of a table's first columns hold labels, and so are aligned to the left.
    """

    kind: Literal["title", "paragraph", "facts", "table", "notes"]
    rows: list[list[str]]
    left: int = 0


class Text(str):
    """Text for a terminal, with the `parts` that it was made of."""

    __slots__ = ("parts",)
    parts: list[SummaryPart]

    @classmethod
    def of(cls, written: str, *parts: SummaryPart) -> Self:
        """Attach parts to what was written. Empty text has none."""
        text = cls(written)
        text.parts = list(parts) if written else []
        return text


def printable(text: object) -> str:
    """Replace the control characters in a name, so that a terminal shows it and nothing more."""
    return "".join(character if character.isprintable() else "?" for character in str(text))


def number(value: float, digits: int = 4) -> str:
    """Write a statistic to so many significant digits, or a dash where it is undefined."""
    if math.isnan(value):
        return "-"
    if 10**digits <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:.0f}"
    # Adding zero turns -0.0 into 0.0.
    return f"{value + 0.0:.{digits}g}"


def pvalue(value: float) -> str:
    """Write a p-value to two significant digits."""
    if value < _SMALLEST_PVALUE:
        return f"<{_SMALLEST_PVALUE:g}"
    return number(value, digits=2)


def percent(share: float) -> str:
    """Write a share of 0.25 as "25.0%", or a dash where it is undefined."""
    if math.isnan(share):
        return "-"
    return f"{100 * share:.1f}%"


def counted(count: int, noun: str) -> str:
    """Write "1 cell" or "2,000 cells"."""
    return f"{count:,} {plural(noun, count)}"


def with_units(name: str, units: str) -> str:
    """Add units to a name, unless it ends in a bracket and so seems to carry them."""
    if not units or name.endswith((")", "]")):
        return name
    return f"{name} ({units})"


def abridged(items: Sequence[str], most: int) -> list[str]:
    """Keep `most` items at the most, half from each end, with "..." for those between."""
    if len(items) <= most:
        return list(items)
    half = most // 2
    return [*items[:half], "...", *items[-half:]]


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
    return Text.of(written, SummaryPart("paragraph", [[printable(label + text)]]))


def heading(title: str, pairs: Iterable[tuple[str, object]]) -> Text:
    """Write a title over labelled lines."""
    title_text = Text.of(paragraph(title), SummaryPart("title", [[printable(title)]]))
    return lines(title_text, facts(pairs))


def facts(pairs: Iterable[tuple[str, object]]) -> Text:
    """List labelled lines, leaving out those with nothing to say."""
    rows = [[name, printable(fact)] for name, fact in pairs if fact]
    indent = max((len(f"{name}: ") for name, _ in rows), default=0)
    written = "\n".join(paragraph(fact, label=f"{name}:".ljust(indent)) for name, fact in rows)
    return Text.of(written, SummaryPart("facts", rows))


def table(columns: Mapping[str, Sequence[object]], *, left: int = 1) -> Text:
    """Align columns: the first `left` of them, the labels, to the left and the rest to the right.

    Long labels are wrapped. Columns that still do not fit go to a further table below, which
    repeats the labels.
    """
    column_texts = [
        [printable(cell) for cell in (title, *values)] for title, values in columns.items()
    ]
    rows = [list(row) for row in zip(*column_texts, strict=True)]
    widths = _column_widths(column_texts, n_labels=left)
    written_tables = []
    for shown in _columns_that_fit_together(widths, n_labels=left):
        shown_widths = [widths[column] for column in shown]
        written_rows = [
            _aligned_row([row[column] for column in shown], shown_widths, n_labels=left)
            for row in rows
        ]
        written_tables.append("\n".join(written_rows))
    return Text.of("\n\n".join(written_tables), SummaryPart("table", rows, left))


def note_lines(notes: Iterable[str]) -> Text:
    """List notes, each after "Note: "."""
    sentences = [printable(note) for note in notes]
    written = "\n".join(paragraph(sentence, label="Note: ") for sentence in sentences)
    return Text.of(written, SummaryPart("notes", [[sentence] for sentence in sentences]))


def blocks(*parts: str) -> Text:
    """Join the parts that have any text, with a blank line between them."""
    return _joined("\n\n", parts)


def lines(*parts: str) -> Text:
    """Join the parts that have any text, each under the last."""
    return _joined("\n", parts)


def _joined(separator: str, pieces: Sequence[str]) -> Text:
    """Join pieces, and their parts. A plain string becomes a paragraph."""
    texts = [_as_text(piece) for piece in pieces if piece]
    parts = [part for text in texts for part in text.parts]
    return Text.of(separator.join(texts), *parts)


def _as_text(piece: str) -> Text:
    if isinstance(piece, Text):
        return piece
    return paragraph(piece)


def _line_width(widths: Sequence[int]) -> int:
    """Give the width of a table whose columns have these widths."""
    return sum(widths) + len(_GUTTER) * (len(widths) - 1)


def _column_widths(columns: Sequence[Sequence[str]], *, n_labels: int) -> list[int]:
    """Give each column the width of its longest cell, then narrow the widest labels to fit."""
    longest = [max(1, *map(len, column)) for column in columns]
    label_widths = longest[:n_labels]
    value_widths = [min(width, _WIDEST_VALUES) for width in longest[n_labels:]]
    while _line_width(label_widths + value_widths) > WIDTH:
        widest = max(label_widths, default=0)
        if widest <= _NARROWEST_LABELS:
            break
        label_widths[label_widths.index(widest)] -= 1
    return label_widths + value_widths


def _columns_that_fit_together(widths: Sequence[int], *, n_labels: int) -> list[list[int]]:
    """Share the columns, by number, among tables that fit a line. Each starts with the labels."""
    labels = range(n_labels)
    tables = [list(labels)]
    for column in range(n_labels, len(widths)):
        widths_if_added = [widths[each] for each in (*tables[-1], column)]
        if _line_width(widths_if_added) > WIDTH:
            tables.append(list(labels))
        tables[-1].append(column)
    return tables


def _aligned_row(cells: Sequence[str], widths: Sequence[int], *, n_labels: int) -> str:
    """Write one row of a table, on several lines if a cell is wider than its column."""
    wrapped_cells = [_wrapped(cell, width) for cell, width in zip(cells, widths, strict=True)]
    written_lines = []
    for line in itertools.zip_longest(*wrapped_cells, fillvalue=""):
        padded = []
        for column, cell in enumerate(line):
            if column < n_labels:
                padded.append(cell.ljust(widths[column]))
            else:
                padded.append(cell.rjust(widths[column]))
        written_lines.append(_GUTTER.join(padded).rstrip())
    return "\n".join(written_lines)


def _wrapped(cell: str, width: int) -> list[str]:
    # textwrap would give no line for an empty cell, and drop the spaces at the end of another.
    if len(cell) <= width:
        return [cell]
    return textwrap.wrap(cell, width)
