"""Summaries as HTML, for notebooks and reports. All text is escaped here."""

from collections.abc import Iterable
from html import escape

from climreg.show.text import Part

# Inline, since a notebook shares one page and one theme with everything else.
_LEFT, _RIGHT = ' style="text-align:left"', ' style="text-align:right"'
_FIT_A_PHONE = 3


def html(parts: Iterable[Part]) -> str:
    """Write the parts of a summary."""
    return "\n".join(map(_element, parts))


def _element(part: Part) -> str:
    rows = [[escape(cell) for cell in row] for row in part.rows]
    match part.kind:
        case "title":
            return f"<p><strong>{rows[0][0]}</strong></p>"
        case "paragraph":
            return f"<p>{rows[0][0]}</p>"
        case "notes":
            return "<ul>" + "".join(f"<li>{note}</li>" for (note,) in rows) + "</ul>"
        case "facts":
            body = (
                f"<tr><th{_LEFT}>{label}</th><td{_LEFT}>{said}</td></tr>" for label, said in rows
            )
            return f'<table class="facts">{"".join(body)}</table>'
    header, sides = rows[0], [_LEFT if k < part.left else _RIGHT for k in range(len(rows[0]))]
    head = "".join(f"<th{side}>{name}</th>" for name, side in zip(header, sides, strict=True))
    lines = (
        "".join(
            f'<td{side} data-column="{name}">{cell}</td>'
            for name, side, cell in zip(header, sides, row, strict=True)
        )
        for row in rows[1:]
    )
    body_rows = "".join(f"<tr>{line}</tr>" for line in lines)
    table = f"<thead><tr>{head}</tr></thead><tbody>{body_rows}</tbody>"
    wide = ' class="wide"' * (len(header) > _FIT_A_PHONE)
    return f'<div style="overflow-x:auto"><table{wide}>{table}</table></div>'
