"""The figures of a quantile regression."""

from climreg.models.quantile.result import QuantileFit
from climreg.models.regression.figures import draw_fit
from climreg.models.scored import figures as of_scored_fits
from climreg.results.figures.options import Drawer


def figures(fit: QuantileFit) -> dict[str, Drawer]:
    """Give the figures, with the default first. It has no law to check."""
    drawers = of_scored_fits.figures(fit)
    del drawers["diagnostics"]
    # A cycle adds to a quantile, so it can be left out of the figure as for a mean.
    return drawers | ({"fit": draw_fit} if fit.settings.cycle else {})
