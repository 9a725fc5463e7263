"""The names and units of a table's columns, from the lines above it."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from climreg.errors import ClimregError
from climreg.io.table import aligned, spelling
from climreg.io.table.layout import SPACES, Layout, Line, split
from climreg.io.table.time_columns import names_a_date, role_of

_HEADER_LINES = 3
# "# AOD [1] stratospheric aerosol optical depth", as KNMI's Climate Explorer writes it.
_DECLARATION = re.compile(r"#\s*(\S+) \[([^\]]*)\]\s*(.*)")
_FORMAT = re.compile(r"[(\[]?(?:[ymdhs]{1,4}[-/.: ]?)+[)\]]?|[(\[]?-*[)\]]?|units?|iso.*", re.I)


@dataclass(frozen=True)
class Header:
    """Names and units by column, "" where there are none, and the lines that they came from."""

    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


def find_header(layout: Layout, spans: list[aligned.Span] | None, width: int) -> Header:
    """Read the nearest lines above the data that have a cell for most columns."""
    if layout.separator != SPACES:
        width = statistics.median_low([_filled_width(row) for row in layout.sample] or [width])
    if layout.separator == SPACES and (special := _aligned_header(layout, width)):
        return special
    rows: list[tuple[Line, list[str]]] = []
    for line in [each for each in layout.above if not each.is_blank][::-1][:_HEADER_LINES]:
        cells = _cells(line, layout.separator, spans, width)
        if cells is not None:
            rows.insert(0, (line, cells))
        elif rows or not line.is_comment:
            break
    units: list[str] = []
    used = [rows[-1][0]] if rows else []
    while len(rows) > 1 and _describes_columns(rows[0][1], rows[-1][1]):
        rows.pop()
    if len(rows) == _HEADER_LINES and (levels := _pandas_levels(rows, layout.separator)):
        return Header(levels, [], [line for line, _ in rows])
    is_remark = len(rows) > 1 and rows[-2][0].is_comment and ": " in rows[-2][1][0]
    if len(rows) > 1 and not is_remark and _is_units(rows[-1][1]):
        units = [cell.strip("()[] ") for cell in rows.pop()[1]]
        units = [spelling.as_units(cell) or cell * (not _FORMAT.fullmatch(cell)) for cell in units]
    if not rows:
        return Header()
    line, names = rows[-1]
    if len(rows) > 1 and _is_second_tier(rows[-2][1], names, layout.separator):
        line, names = rows[-2][0], _joined(rows[-2][1], names, layout.separator)
    elif sum(map(bool, names)) * 2 < width or (width > 1 and names[0] and not any(names[1:])):
        return Header()
    names = [name.rstrip(",") for name in names]
    return Header(_lined_up(names, layout, width), units, [line, *used])


def declared_variable(lines: Sequence[Line]) -> tuple[str, dict[str, str]] | None:
    """Give the name and attributes that a comment declares for a file's one variable."""
    for line in lines:
        if match := _DECLARATION.fullmatch(line.text.strip()):
            units = spelling.as_units(match[2]) or match[2]
            return match[1], {"units": units, "long_name": match[3]}
    return None


def _describes_columns(names: list[str], cells: list[str]) -> bool:
    """Tell a line such as "lat,50.1,51.2" under the names."""
    labelled = spelling.is_text(cells[0]) and not role_of(cells[0])
    return bool(names_a_date(names[0]) and labelled and all(map(spelling.is_number, cells[1:])))


def _pandas_levels(rows: list[tuple[Line, list[str]]], separator: str) -> list[str] | None:
    """Join two levels of names that have the name of the rows on a line of its own below."""
    upper, lower, last = (cells for _, cells in rows)
    if separator == SPACES or not last[0] or any(last[1:]) or not all(lower[1:]):
        return None
    return [last[0], *_joined(upper[1:], lower[1:], separator)]


def _aligned_header(layout: Layout, width: int) -> Header | None:
    """Read names above aligned rows that are set apart by commas, or finished on the line above."""
    lines = [each for each in layout.above if not each.is_blank][-2:]
    if not lines:
        return None
    texts = [_uncommented(line) for line in lines]
    listed = [name.strip() for name in re.split(r"\.\s", texts[-1])[0].split(",")]
    short = all(0 < len(name.split()) <= 3 for name in listed)
    if short and width / 2 < len(listed) <= width and len(listed) > 1 and role_of(listed[0]):
        listed = [name.rstrip(".") for name in listed]
        listed = (len(lines) > 1 and _with_upper_tier(texts[0], texts[1], listed)) or listed
        # A remark may follow the names.
        return Header(listed, [], [] if re.search(r"\.\s+\S", texts[-1]) else lines[-1:])
    lower = aligned.words(texts[-1])
    if (
        len(lines) < 2
        or len(lower) != width
        or any(map(spelling.is_date, lower))
        or _is_units(lower)
    ):
        return None
    names = _with_upper_tier(texts[0], texts[1], lower)
    return None if names is None else Header(names, [], lines)


def _with_upper_tier(upper: str, line: str, lower: list[str]) -> list[str] | None:
    """Finish names that repeat, as SST does under each region, or that start above, as "-90N"."""
    spans = aligned.word_spans(line)
    repeated = [k for k, name in enumerate(lower) if lower.count(name) > 1 and not role_of(name)]
    groups = re.split(r"\s{2,}", upper.strip())
    if any(name.startswith("-") for name in lower) and any(map(role_of, lower)):
        above = aligned.by_position(upper, spans, phrases=False)
        if above is None:
            return None
        return [
            f"{top}{' ' * (name[0] != '-')}{name}".strip()
            for top, name in zip(above, lower, strict=True)
        ]
    if len(groups) < 2 or not repeated or len(repeated) % len(groups):
        return None
    names, size = list(lower), len(repeated) // len(groups)
    for order, place in enumerate(repeated):
        names[place] = f"{groups[order // size]} {lower[place]}"
    return names


def _uncommented(line: Line) -> str:
    mark = spelling.COMMENT.match(line.text)
    return line.text if mark is None else line.text.replace(mark[1], " " * len(mark[1]), 1)


def _is_second_tier(upper: list[str], lower: list[str], separator: str) -> bool:
    """Tell whether the last line alone fails to name the columns."""
    if any(map(names_a_date, lower)) and (separator != SPACES or all(lower)):
        return False
    return (any(map(names_a_date, upper)) and (not all(lower) or len(upper) == len(lower))) or (
        separator == SPACES and not all(lower)
    )


def _joined(upper: list[str], lower: list[str], separator: str) -> list[str]:
    """Join two tiers of names. In a spreadsheet, an upper one spans the blanks to its right."""
    names, above = [], ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        above = top or (above if separator != SPACES and bottom else "")
        names.append(above if names_a_date(above) else f"{above} {bottom}".strip())
    return names


def _filled_width(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _is_units(cells: list[str]) -> bool:
    said = [
        cell
        for cell in cells
        if spelling.as_units(cell) or not (_FORMAT.fullmatch(cell) or role_of(cell))
    ]
    known = [cell for cell in said if spelling.as_units(cell) or cell[0] in "(["]
    named = [cell for cell in cells if role_of(cell) and not _FORMAT.fullmatch(cell)]
    return 2 * len(known) >= len(said) and (len(named) < 2 or len(known) > len(named))


def _cells(
    line: Line, separator: str, spans: list[aligned.Span] | None, width: int
) -> list[str] | None:
    mark = spelling.COMMENT.match(line.text)
    text = _uncommented(line)
    cells = split(text, separator)
    if separator != SPACES:
        # Prose with commas is told from names by the length of its pieces.
        is_prose = mark is not None and (len(cells) < width or max(map(len, cells)) > 40)
        return None if is_prose or len(cells) < min(width, 2) - (not cells[0]) else cells
    if len(cells) == width + 1:  # a date and its time of day are one column
        cells = split(re.sub(r"(?i)\b(date)\s+time\b", r"\1", text), separator)
        if len(cells) == width and not mark:
            return cells
    phrases = re.split(r"\s{2,}|\t", text.strip())
    if not any(map(spelling.is_text, cells)) and len(cells) != width:
        return None
    if len(phrases) == width > 1:
        return phrases
    spread = len(phrases) > 1 and spans and aligned.by_position(text, spans, phrases=True)
    if len(cells) == width and (any(map(role_of, cells)) or not (mark or spread)):
        return cells
    if len(cells) == width - 1 and len(phrases) == 1 and '"' in text:
        return ["", *cells]
    return (
        spread
        or (len(phrases) > 1 and spans and aligned.by_position(text, spans, phrases=False))
        or None
    )


def _lined_up(names: list[str], layout: Layout, width: int) -> list[str]:
    """Allow for R, which writes no name above its row labels."""
    if layout.separator == SPACES or len(names) >= width:
        return names
    first = [row[0] for row in layout.sample]
    labels = first[:1] == ["1"] or not (role_of(names[0]) or any(map(spelling.is_number, first)))
    if len(names) == width - 1 and labels:
        return ["", *names]
    raise ClimregError(
        f"its header has {len(names)} names, but its rows have {width} cells. Name every column"
        + (
            "; if the numbers have decimal commas, separate cells with semicolons"
            * (layout.separator == ",")
        )
    )
