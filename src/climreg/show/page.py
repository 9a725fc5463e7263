"""One self-contained HTML page."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2
from matplotlib.figure import Figure

from climreg.show import markup
from climreg.show.text import Part

_DPI = 170
# CSS pixels to a figure's inch.
_SHOWN = 110


@dataclass(frozen=True)
class Page:
    """The sections of a report, in order. Each figure comes with its caption."""

    title: str
    findings: Sequence[str]
    figures: Sequence[tuple[Figure, str]]
    tables: Sequence[Part]
    checks: Sequence[Part]
    data: Sequence[Part]
    methods: str
    call: str


def render(page: Page, source: str) -> str:
    """Write the page. It has no script, and refers to nothing outside itself."""
    template = (resources.files(__package__) / "page.html").read_text("utf-8")
    figures = [_embedded(figure) | {"caption": caption} for figure, caption in page.figures]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        page=page, figures=figures, source=source, html=markup.html
    )


def _embedded(figure: Figure) -> dict[str, object]:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=_DPI, facecolor="white", metadata={"Software": None})
    width, height = (round(_SHOWN * each) for each in figure.get_size_inches())
    return {"data": base64.b64encode(picture.getvalue()).decode(), "width": width, "height": height}
