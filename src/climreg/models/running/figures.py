"""The figures of running trends: a curve, a triangle, or the map of one window."""

from dataclasses import replace

from climreg.design.spec import TREND
from climreg.models.running.result import Running
from climreg.results.area import on_the_map
from climreg.results.estimates.figures import coefficient_layer, draw_map, one_cell
from climreg.results.figures import maps, masks
from climreg.results.figures.labels import period, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import series
from climreg.show.charts.canvas import quantity, zero_line
from climreg.show.charts.series import Axis


def figures(running: Running) -> dict[str, Drawer]:
    """Give the figures, with the default first."""
    drawers: dict[str, Drawer] = {}
    if running.cell_flags().size > 1:
        drawers["map"] = _map
    if len(running.lengths) > 1:
        drawers["triangle"] = _triangle
    return drawers | {"running": _curve}


def _at(running: Running, options: FigureOptions, dim: str, usual: int) -> list[Running]:
    """Keep the windows' lengths, or their starts, that are asked for; or else the `usual` one."""
    if dim not in running.dataset.dims:
        return [running]
    positions = options.along(running.dataset[dim], [usual])
    return [running.isel({dim: position}) for position in positions]


def _map(running: Running, options: FigureOptions) -> None:
    """Map the windows asked for: by default the latest of the shortest."""
    for of_length in _at(running, options, "window", 0):
        has_values = of_length.dataset["nobs"].any(running.cell_dims).to_numpy()
        remarks = []
        if options.panels not in running.own_dims and "start" not in options.sel:
            remarks.append(f"the latest of {has_values.sum():,} windows")
        for one in _at(of_length, options, "start", int(has_values.cumsum().argmax())):
            _map_of_window(one, remarks, options)


def _map_of_window(one: Running, remarks: list[str], options: FigureOptions) -> None:
    start = one.dataset["start"].item()
    end = start + one.lengths[0] - 1
    mask = masks.at(masks.at(options.mask, "start", start), "window", one.lengths[0])
    one.dataset = one.dataset.drop_vars(one.own_dims)
    own = replace(options.without(*one.own_dims), status=one.status, mask=mask, gathered=[])
    draw_map(one, own)
    for layer in own.gathered:
        title = layer.title.replace(period(one.settings), "")
        parts = (*layer.parts, f"{start:.10g} to {end:.10g}", *remarks)
        options.gathered.append(replace(layer, title=title, parts=parts))


def _curve(whole: Running, options: FigureOptions) -> None:
    running, ending = one_cell(_at(whole, options, "window", 0)[0], options)
    settings = running.settings
    term, *_ = options.chosen_terms(running.terms, running.terms)
    values = on_the_map(running[term], running.status).to_numpy()
    bounds = running.conf_int(terms=term)[0]
    lower, upper = (on_the_map(bound, running.status).to_numpy() for bound in bounds)
    unit = settings.window_unit
    subject = "trend" if term == TREND else f"coefficient of {term}"
    series.lines_and_bands(
        options.canvas,
        f"{y_name(settings)}: {subject} in windows of {running.lengths[0]} {unit}s{ending}",
        Axis(running.dataset["start"].to_numpy(), f"first {unit} of the window"),
        quantity(term, running[term].attrs.get("units", "")),
        observed=None,
        lines={"estimate": values},
        bands={f"{percent_level(settings.level)} interval, each window alone": (lower, upper)},
    )
    zero_line(options.canvas.first)


def _triangle(whole: Running, options: FigureOptions) -> None:
    """Draw every start against every length."""
    running, ending = one_cell(whole, options)
    settings = running.settings
    unit = settings.window_unit
    axes = {"start": f"first {unit}", "window": f"length in {unit}s"}
    layers = []
    for term in options.chosen_terms(running.terms, running.terms[: options.most_panels]):
        layer = coefficient_layer(running, term, options)
        title = layer.title.removesuffix(f", {settings.period}") + ending
        marks = None if layer.marks is None else layer.marks.rename(axes)
        values = on_the_map(layer.values, running.status).rename(axes)
        layers.append(replace(layer, values=values, marks=marks, title=title))
    maps.draw_maps(layers, options.off_the_grid())
