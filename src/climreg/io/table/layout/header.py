"""The names and units of a table's columns, from the lines above it."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from climreg.errors import ClimregError
from climreg.io import spelling
from climreg.io.table.layout import aligned
from climreg.io.table.layout.lines import SPACES, Line, split
from climreg.io.table.layout.rows import Layout
from climreg.io.table.time.roles import names_a_date, role_of

_MOST_HEADER_LINES = 3
# Prose with commas is told from names by the length of its pieces.
_LONGEST_NAME = 40
_MOST_WORDS_IN_A_NAME = 3
# "# AOD [1] stratospheric aerosol optical depth", as KNMI's Climate Explorer writes it.
_DECLARATION = re.compile(r"#\s*(?P<name>\S+) \[(?P<units>[^\]]*)\]\s*(?P<long_name>.*)")
# What a line of units has for a column with none: a format such as "yyyy-mm-dd", dashes or "units".
_NO_UNITS = re.compile(
    r"[(\[]?(?:[ymdhs]{1,4}[-/.: ]?)+[)\]]?|[(\[]?-*[)\]]?|units?|iso.*", re.IGNORECASE
)


@dataclass(frozen=True)
class Header:
    """Names and units by column, "" where there are none, and the lines that they came from."""

    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


class Declaration(NamedTuple):
    """The name and attributes that a comment gives a file's one variable."""

    name: str
    attrs: dict[str, str]


class _Tier(NamedTuple):
    """A line of the header, cut into a cell for each column."""

    line: Line
    cells: list[str]


def find_header(layout: Layout, spans: list[aligned.Span] | None, width: int) -> Header:
    """Read the nearest lines above the data that have a cell for most columns.

    `spans` are the positions of aligned columns, if they are known, and `width` counts the columns.
    """
    separator = layout.separator
    if separator == SPACES:
        header = _listed_header(layout, width) or _stacked_header(layout, width)
        if header is not None:
            return header
    elif layout.sample:
        width = statistics.median_low(map(_filled_width, layout.sample))

    tiers = _nearest_tiers(layout, spans, width)
    if not tiers:
        return Header()
    lowest_line = tiers[-1].line
    while len(tiers) > 1 and _describes_columns(tiers[-1].cells, names=tiers[0].cells):
        tiers.pop()
    if _is_written_by_pandas(tiers, separator):
        upper, lower, index = tiers
        names = [index.cells[0], *_joined(upper.cells[1:], lower.cells[1:], separator)]
        return Header(names, lines=[tier.line for tier in tiers])

    units = []
    if len(tiers) > 1 and not _is_remark(tiers[-2]) and _is_units(tiers[-1].cells):
        units = [_units_in(cell) for cell in tiers.pop().cells]
    line, names = tiers[-1]
    if len(tiers) > 1 and _needs_upper_tier(tiers[-2].cells, names, separator):
        line = tiers[-2].line
        names = _joined(tiers[-2].cells, names, separator)
    elif _is_title(names, width):
        return Header()
    names = _lined_up([name.rstrip(",") for name in names], layout, width)
    return Header(names, units, [line, lowest_line])


def declared_variable(lines: Sequence[Line]) -> Declaration | None:
    """Find a comment that declares a file's one variable."""
    for line in lines:
        if match := _DECLARATION.fullmatch(line.text.strip()):
            units = spelling.as_units(match["units"]) or match["units"]
            return Declaration(match["name"], {"units": units, "long_name": match["long_name"]})
    return None


def _filled_lines_above(layout: Layout, n_lines: int) -> list[Line]:
    return [line for line in layout.above if not line.is_blank][-n_lines:]


def _uncommented(line: Line) -> str:
    """Blank a line's comment mark, and leave every other character in its position."""
    comment = spelling.COMMENT.match(line.text)
    if comment is None:
        return line.text
    mark = comment[1]
    return line.text.replace(mark, " " * len(mark), 1)


def _filled_width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _nearest_tiers(layout: Layout, spans: list[aligned.Span] | None, width: int) -> list[_Tier]:
    """Give the run of lines above the rows that can be cut into columns, from the top down."""
    tiers: list[_Tier] = []
    for line in reversed(_filled_lines_above(layout, _MOST_HEADER_LINES)):
        if layout.separator == SPACES:
            cells = _aligned_cells(line, spans, width)
        else:
            cells = _separated_cells(line, layout.separator, width)
        if cells is not None:
            tiers.insert(0, _Tier(line, cells))
        elif tiers or not line.is_comment:  # Only a comment may stand between header and rows.
            break
    return tiers


def _separated_cells(line: Line, separator: str, width: int) -> list[str] | None:
    """Cut a line at a separator, or give None if it is prose."""
    cells = split(_uncommented(line), separator)
    if line.is_comment and (len(cells) < width or max(map(len, cells)) > _LONGEST_NAME):
        return None
    is_lone_title = width > 1 and len(cells) == 1 and cells[0] != ""
    return None if is_lone_title else cells


def _aligned_cells(line: Line, spans: list[aligned.Span] | None, width: int) -> list[str] | None:
    """Cut a line above aligned columns by its words, its phrases or their positions.

    Give None if none of those yields the columns.
    """
    text = _uncommented(line)
    words = split(text, SPACES)
    if len(words) == width + 1:
        # A date and its time of day are one column.
        words = split(re.sub(r"(?i)\b(date)\s+time\b", r"\1", text), SPACES)
        if len(words) == width and not line.is_comment:
            return words
    if len(words) != width and not any(map(spelling.is_text, words)):
        return None
    phrases = re.split(r"\s{2,}|\t", text.strip())
    if len(phrases) == width > 1:
        return phrases

    placed_phrases = None
    if spans and len(phrases) > 1:
        placed_phrases = aligned.by_position(text, spans, phrases=True)
    # A comment, or a few phrases, may have as many words as there are columns by chance.
    may_be_chance = line.is_comment or placed_phrases is not None
    if len(words) == width and (not may_be_chance or any(map(role_of, words))):
        return words
    if len(words) == width - 1 and len(phrases) == 1 and '"' in text:
        return ["", *words]  # R quotes its names, and writes none above its row labels.
    if spans and len(phrases) > 1:
        return placed_phrases or aligned.by_position(text, spans, phrases=False)
    return None


def _listed_header(layout: Layout, width: int) -> Header | None:
    """Read names that are set apart by commas, although the rows are aligned."""
    lines = _filled_lines_above(layout, 2)
    if not lines:
        return None
    text = _uncommented(lines[-1])
    first_sentence = re.split(r"\.\s", text)[0]
    names = [name.strip() for name in first_sentence.split(",")]
    are_short = all(0 < len(name.split()) <= _MOST_WORDS_IN_A_NAME for name in names)
    are_enough = max(1, width / 2) < len(names) <= width
    if not (are_short and are_enough and role_of(names[0])):
        return None
    names = [name.rstrip(".") for name in names]
    if len(lines) == 2:
        names = _finished_from_above(names, text, upper_text=_uncommented(lines[0])) or names
    # A remark may follow the names. Its line then stays among the table's remarks.
    if re.search(r"\.\s+\S", text):
        return Header(names)
    return Header(names, lines=lines[-1:])


def _stacked_header(layout: Layout, width: int) -> Header | None:
    """Read names above aligned rows that are finished on the line above them."""
    lines = _filled_lines_above(layout, 2)
    if len(lines) < 2:
        return None
    text = _uncommented(lines[1])
    words = aligned.words(text)
    if len(words) != width or any(map(spelling.is_date, words)) or _is_units(words):
        return None
    names = _finished_from_above(words, text, upper_text=_uncommented(lines[0]))
    if names is None:
        return None
    return Header(names, lines=lines)


def _finished_from_above(names: list[str], text: str, *, upper_text: str) -> list[str] | None:
    """Finish the `names` of the line `text` from the line above it, or give None.

    They may start there, as "24N" does above "-90N". Or they repeat, as SST does under each region.
    """
    if any(name.startswith("-") for name in names) and any(map(role_of, names)):
        starts = aligned.by_position(upper_text, aligned.word_spans(text), phrases=False)
        if starts is None:
            return None
        finished = []
        for start, name in zip(starts, names, strict=True):
            gap = "" if name.startswith("-") else " "
            finished.append(f"{start}{gap}{name}".strip())
        return finished

    repeated = [
        place for place, name in enumerate(names) if names.count(name) > 1 and not role_of(name)
    ]
    groups = re.split(r"\s{2,}", upper_text.strip())
    if len(groups) < 2 or not repeated or len(repeated) % len(groups):
        return None
    group_size = len(repeated) // len(groups)
    finished = list(names)
    for order, place in enumerate(repeated):
        finished[place] = f"{groups[order // group_size]} {names[place]}"
    return finished


def _describes_columns(cells: list[str], *, names: list[str]) -> bool:
    """Tell a line such as "lat,50.1,51.2" under the names."""
    is_labelled = spelling.is_text(cells[0]) and not role_of(cells[0])
    return names_a_date(names[0]) and is_labelled and all(map(spelling.is_number, cells[1:]))


def _is_written_by_pandas(tiers: list[_Tier], separator: str) -> bool:
    """Tell two levels of names that have the name of the rows on a line of its own below."""
    if len(tiers) != 3 or separator == SPACES:
        return False
    _, lower, index = tiers
    return bool(index.cells[0]) and not any(index.cells[1:]) and all(lower.cells[1:])


def _is_remark(tier: _Tier) -> bool:
    """Tell a comment such as "# Source: one, two", which only happens to cut into columns."""
    return tier.line.is_comment and ": " in tier.cells[0]


def _is_title(cells: list[str], width: int) -> bool:
    """Tell a line that names under half of the columns, or only the first."""
    n_filled = sum(map(bool, cells))
    has_only_first = width > 1 and n_filled == 1 and cells[0] != ""
    return 2 * n_filled < width or has_only_first


def _is_units(cells: list[str]) -> bool:
    """Tell a line of units from one of names. Words such as "year" and "day" could be either."""
    informative = [
        cell
        for cell in cells
        if spelling.as_units(cell) or not (_NO_UNITS.fullmatch(cell) or role_of(cell))
    ]
    n_units = sum(bool(spelling.as_units(cell)) or cell[0] in "([" for cell in informative)
    n_time_names = sum(bool(role_of(cell)) and not _NO_UNITS.fullmatch(cell) for cell in cells)
    return 2 * n_units >= len(informative) and (n_time_names < 2 or n_units > n_time_names)


def _units_in(cell: str) -> str:
    """Read one cell of a line of units. Units that are not known are kept as they are spelled."""
    text = cell.strip("()[] ")
    if units := spelling.as_units(text):
        return units
    return "" if _NO_UNITS.fullmatch(text) else text


def _needs_upper_tier(upper: list[str], lower: list[str], separator: str) -> bool:
    """Tell whether the lower of two lines alone fails to name the columns."""
    has_blanks = not all(lower)
    if separator == SPACES and has_blanks:
        return True
    if any(map(names_a_date, lower)):
        return False
    return any(map(names_a_date, upper)) and (has_blanks or len(upper) == len(lower))


def _joined(upper: list[str], lower: list[str], separator: str) -> list[str]:
    """Join two tiers of names. In a spreadsheet, an upper one spans the blanks to its right."""
    names = []
    heading = ""
    for upper_name, lower_name in zip_longest(upper, lower, fillvalue=""):
        is_spanned = separator != SPACES and lower_name != "" and upper_name == ""
        if not is_spanned:
            heading = upper_name
        if names_a_date(heading):
            names.append(heading)
        else:
            names.append(f"{heading} {lower_name}".strip())
    return names


def _lined_up(names: list[str], layout: Layout, width: int) -> list[str]:
    """Refuse too few names, but allow for R, which writes none above its row labels."""
    if layout.separator == SPACES or len(names) >= width:
        return names
    first_column = [row[0] for row in layout.sample]
    counts_rows = first_column[:1] == ["1"]
    holds_words = not role_of(names[0]) and not any(map(spelling.is_number, first_column))
    if len(names) == width - 1 and (counts_rows or holds_words):
        return ["", *names]
    problem = (
        f"its header has {len(names)} names, but its rows have {width} cells. Name every column"
    )
    if layout.separator == ",":
        problem += "; if the numbers have decimal commas, separate cells with semicolons"
    raise ClimregError(problem)
