"""What a family adds to a summary to make a report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from climreg.errors import ClimregError
from climreg.results.figures import plot
from climreg.results.figures.options import FigureOptions
from climreg.results.settings import Settings
from climreg.show import text
from climreg.show.charts.canvas import Canvas

MAP_CAPTION = "The result in each cell."
ESTIMATES_CAPTION = "The estimates."


@dataclass
class Sections:
    """A family's `sections(result)` gives these. The tables and the facts come from its summary.

    Attributes
    ----------
    findings
        What the result shows, in plain words: a paragraph each.
    methods
        A paragraph to be adapted for a paper.
    checks
        What is known of the assumptions. If None, the summary's own facts are the checks.
    figures
        For each, what draws it on a canvas, and its caption. They are drawn with the page.
    tables
        Any beyond the summary's.
    """

    findings: list[str]
    methods: str
    checks: text.Text | None
    figures: list[tuple[Callable[[Canvas], None], str]] = field(default_factory=list)
    tables: list[text.SummaryPart] = field(default_factory=list)

    def add_figure(self, result: plot.Drawable, kind: str, caption: str, **options: Any) -> None:
        """Add a figure with these `FigureOptions`, if the result has it."""

        def draw(canvas: Canvas) -> None:
            plot.draw(result, kind, FigureOptions(canvas=canvas, **options))

        if kind in plot.figures_of(result):
            self.figures.append((draw, caption))

    def drawn_figures(self) -> list[tuple[Figure, str]]:
        """Draw the figures that have values to show, and give each with its caption."""
        drawn = []
        for draw, caption in self.figures:
            canvas = Canvas()
            try:
                draw(canvas)
            except ClimregError:  # as for a series that has no fit; the flags say why
                continue
            drawn.append((canvas.figure, caption))
        return drawn


def independence_check(settings: Settings) -> str:
    """Say whether the rows were taken as independent."""
    if settings.errors in ("classical", "quasi", "hc3"):
        return (
            f"The rows were taken as independent ({settings.errors_reason}). If they are "
            "consecutive times, the result is too confident."
        )
    return "Not assumed: serial correlation is allowed for."
