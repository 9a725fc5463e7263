"""Figures of an EOF analysis."""

from matplotlib.ticker import MaxNLocator

from climreg.models.eof.result import EOF
from climreg.results.figures import maps
from climreg.results.figures.labels import period, time_axis, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show import text
from climreg.show.charts import series
from climreg.show.charts.canvas import BLUE, quantity
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import diverging_for


def figures(result: EOF) -> dict[str, Drawer]:
    """Give the figures of the modes, with the default first."""
    drawers: dict[str, Drawer] = {"map": _map} if result.cell_dims else {}
    return drawers | {"scores": _scores, "explained": _explained}


def _shown(result: EOF, options: FigureOptions) -> dict[int, str]:
    """Give the position and the name of the mode that `sel` names, or of the leading ones."""
    explained = result["explained"]
    leading = range(min(int((explained > 0).sum()), options.most_panels))
    positions = options.along(explained["mode"], usual=leading)
    return {at: f"EOF {at + 1} ({text.percent(float(explained[at]))})" for at in positions}


def _map(result: EOF, options: FigureOptions) -> None:
    settings = result.settings
    if options.variable:
        layers = [maps.variable_layer(result.dataset, options.variable)]
    else:
        layers = [
            Layer(
                result["pattern"].isel(mode=at),
                f"Patterns of {y_name(settings)}{period(settings)}",
                quantity("anomaly for one standard deviation", settings.predictand_units),
                diverging_for(settings.predictand),
                parts=(name,),
            )
            for at, name in _shown(result, options).items()
        ]
    maps.draw_maps(layers, options.without("mode"))


def _scores(result: EOF, options: FigureOptions) -> None:
    scores = result["scores"]
    axis = time_axis(scores.indexes.get(scores.dims[0]), len(scores))
    parts = {name: scores.to_numpy()[:, at] for at, name in _shown(result, options).items()}
    title = f"Scores of {y_name(result.settings)}"
    series.contributions(options.canvas, title, axis, "standard deviations", parts)


def _explained(result: EOF, options: FigureOptions) -> None:
    (ax,) = options.canvas.panels(1, 3.6)
    errors = 100 * result["explained_error"].fillna(0)
    ax.errorbar(result["mode"], 100 * result["explained"], errors, fmt="o", color=BLUE, capsize=3)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    title = f"Variance of {y_name(result.settings)} in each mode, with its sampling error"
    options.canvas.label(ax, title, "mode", "explained (%)")
