"""One self-contained HTML page."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from climreg.show import markup
from climreg.show.text import SummaryPart

# A figure is drawn with more dots than it is shown with, so that it stays sharp when enlarged.
_DRAWN_DOTS_PER_INCH = 170
_CSS_PIXELS_PER_INCH = 110


@dataclass(frozen=True)
class Page:
    """The sections of a report, in order.

    Attributes
    ----------
    title, findings
        The heading, and the sentences that state the result under it.
    figures
        Each figure with its caption.
    tables, checks, data
        The tables of results, the checks of the assumptions, and the data used and lost.
    methods, references
        A paragraph on how the result was computed, and the works that it cites.
    call
        The code or command that reproduces it. It is empty where that was not saved.
    """

    title: str
    findings: Sequence[str]
    figures: Sequence[tuple[Figure, str]]
    tables: Sequence[SummaryPart]
    checks: Sequence[SummaryPart]
    data: Sequence[SummaryPart]
    methods: str
    references: Sequence[str]
    call: str


class _EmbeddedFigure(NamedTuple):
    """A figure as page.html takes it: a PNG in base 64, and its size in CSS pixels."""

    data: str
    width: int
    height: int
    caption: str


def render(page: Page, source: str) -> str:
    """Write the page, naming `source` as the software that computed it.

    It has no script, and refers to nothing outside itself.
    """
    template = (resources.files(__package__) / "page.html").read_text("utf-8")
    figures = [_embedded(figure, caption) for figure, caption in page.figures]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        page=page, figures=figures, source=source, html=markup.html
    )


def _embedded(figure: Figure, caption: str) -> _EmbeddedFigure:
    png = io.BytesIO()
    figure.savefig(
        png, format="png", dpi=_DRAWN_DOTS_PER_INCH, facecolor="white", metadata={"Software": None}
    )
    width_inches, height_inches = figure.get_size_inches()
    return _EmbeddedFigure(
        data=base64.b64encode(png.getvalue()).decode(),
        width=round(_CSS_PIXELS_PER_INCH * width_inches),
        height=round(_CSS_PIXELS_PER_INCH * height_inches),
        caption=caption,
    )
