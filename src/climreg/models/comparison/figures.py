"""The figures of a comparison."""

import numpy as np

from climreg.models.comparison.result import Comparison
from climreg.results.estimates.figures import draw_map, one_cell
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals
from climreg.show.charts.canvas import quantity


def figures(comparison: Comparison) -> dict[str, Drawer]:
    """Give the figures, with the default first."""
    drawers: dict[str, Drawer] = {"map": draw_map} if comparison.status.size > 1 else {}
    return drawers | {"coefficients": _both_and_difference}


def _both_and_difference(whole: Comparison, options: FigureOptions) -> None:
    comparison, ending = one_cell(whole, options)
    settings = comparison.settings
    terms = options.chosen_terms(comparison.terms, comparison.terms[: options.most_panels])
    table = comparison.tabulated()
    names = [settings.first_name, settings.second_name, "difference"]
    level = percent_level(settings.level)
    for ax, term in zip(options.canvas.panels(len(terms), 2.2), terms, strict=True):
        test = table.sel(term=term)
        values = test[["first", "second", "coef"]].to_dataarray().to_numpy()
        bounds = np.full((2, len(names)), np.nan)
        bounds[:, -1] = test["lower"], test["upper"]
        intervals.rows(ax, names, values, bounds)
        label = quantity(term, test["units"].item())
        options.canvas.label(ax, term, f"{label}, with the {level} interval of the difference")
    options.canvas.heading(f"Two fits and their difference{ending}")
