"""Summaries as HTML, for notebooks and reports. All text is escaped here."""

from collections.abc import Iterable
from html import escape

from climreg.show.text import SummaryPart

# Inline, since a notebook shares one page and one theme with everything else.
_LEFT = ' style="text-align:left"'
_RIGHT = ' style="text-align:right"'
# On a narrow screen, the report stacks the cells of a table that has more columns than this.
_MOST_COLUMNS_ON_A_PHONE = 3


def html(parts: Iterable[SummaryPart]) -> str:
    """Write the parts of a summary, an element for each."""
    return "\n".join(_element(part) for part in parts)


def _element(part: SummaryPart) -> str:
    """Escape the text of a part, and write it as its kind asks."""
    rows = [[escape(cell) for cell in row] for row in part.rows]
    match part.kind:
        case "title":
            [[title]] = rows
            return f"<p><strong>{title}</strong></p>"
        case "paragraph":
            [[paragraph]] = rows
            return f"<p>{paragraph}</p>"
        case "notes":
            items = "".join(f"<li>{note}</li>" for [note] in rows)
            return f"<ul>{items}</ul>"
        case "facts":
            return _facts(rows)
        case "table":
            return _table(rows, n_labels=part.left)


def _facts(escaped_rows: list[list[str]]) -> str:
    """Write a table in which each row is a label and its fact."""
    body = "".join(
        f"<tr><th{_LEFT}>{label}</th><td{_LEFT}>{fact}</td></tr>" for label, fact in escaped_rows
    )
    return f'<table class="facts">{body}</table>'


def _table(escaped_rows: list[list[str]], *, n_labels: int) -> str:
    """Write a table under its first row. It scrolls sideways where the page is too narrow."""
    titles, *body_rows = escaped_rows
    alignments = [_LEFT if column < n_labels else _RIGHT for column in range(len(titles))]
    head = "".join(
        f"<th{alignment}>{title}</th>" for title, alignment in zip(titles, alignments, strict=True)
    )
    body = "".join(_table_row(row, titles=titles, alignments=alignments) for row in body_rows)
    content = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    if len(titles) > _MOST_COLUMNS_ON_A_PHONE:
        table = f'<table class="wide">{content}</table>'
    else:
        table = f"<table>{content}</table>"
    return f'<div style="overflow-x:auto">{table}</div>'


def _table_row(cells: list[str], *, titles: list[str], alignments: list[str]) -> str:
    """Write a row. Each cell carries its column's title, which labels it where cells stack."""
    written = "".join(
        f'<td{alignment} data-column="{title}">{cell}</td>'
        for cell, title, alignment in zip(cells, titles, alignments, strict=True)
    )
    return f"<tr>{written}</tr>"
