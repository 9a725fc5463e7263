"""Figures of a hindcast, and of a forecast or a prediction."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import xarray as xr

from climreg.api.figures.request import Asked, period, place, refuse_blank, time_axis, y_label
from climreg.api.figures.selection import chosen_pool, pool_layer
from climreg.api.hindcast_result import Hindcast
from climreg.core.hindcast.terciles import categories_of
from climreg.show import text
from climreg.show.charts import series, skill
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import Scale, diverging_for, tercile_codes

# Each score's name, its value with no skill, and how far it can rise above that.
_SCORES = {
    "r": ("Correlation of the hindcasts", 0, 1),
    "msss": ("Mean squared skill score", 0, None),
    "rpss": ("Ranked probability skill score", 0, None),
    "roc_area": ("ROC area", 0.5, 0.5),
}


def kinds(check: Hindcast) -> dict[str, Callable[[Hindcast, Asked], None]]:
    """Give the figures of a hindcast, with the default first."""
    found: dict[str, Callable[[Hindcast, Asked], None]] = (
        {"map": _map} if check.status.size > 1 else {}
    )
    found |= {"series": lambda each, asked: _series(each.dataset, asked), "scatter": _scatter}
    if "probability" in check.dataset:
        found |= {"reliability": _reliability, "roc": _roc}
        found["terciles"] = lambda each, asked: _terciles(each.dataset, asked)
    return found | ({"pool": _pool} if check._forecaster.candidates.field_pools else {})


def forecast_kinds(issued: xr.Dataset) -> dict[str, Callable[[xr.Dataset, Asked], None]]:
    """Give the figures of what `forecast` or `predict` returns, with the default first."""
    found: dict[str, Callable[[xr.Dataset, Asked], None]] = (
        {"terciles": _terciles} if "probability" in issued else {}
    )
    return (
        found
        | ({"map": _predicted_map} if _centre(issued)[0].size > 1 else {})
        | {"series": _series}
    )


def _centre(dataset: xr.Dataset) -> xr.DataArray:
    return dataset["predicted" if "predicted" in dataset else "mean"]


def _one(dataset: xr.Dataset, asked: Asked) -> tuple[xr.Dataset, Hashable, str]:
    centre = _centre(dataset)
    at = asked.one_cell(centre[0], centre.dims[0])
    own = dataset.isel(at)
    refuse_blank(_centre(own))
    return own, centre.dims[0], place(centre, at)


def _map(check: Hindcast, asked: Asked) -> None:
    if asked.variable and (asked.variable not in _SCORES or asked.variable not in check.dataset):
        return asked.draw_maps([asked.plain_layer(check.dataset)])
    settings, layers = check.dataset.attrs, []
    usual = ["r", "rpss" if "rpss" in check.dataset else "msss"][: asked.most_panels]
    for name in [asked.variable] if asked.variable else usual:
        title, centre, reach = _SCORES[name]
        tested = name == "r" and settings["replicates"]
        marks = asked.marks(check.significant, check.pvalue, settings["alpha"]) if tested else {}
        title += f", {settings['predictand']}{period(settings)}"
        label = f"{name}; there is skill above {centre:g}"
        layers.append(Layer(check[name], title, label, centre=centre, reach=reach, **marks))
    return asked.draw_maps(layers)


def _series(dataset: xr.Dataset, asked: Asked) -> None:
    own, dim, where = _one(dataset, asked)
    own, settings = own.sortby(dim) if dim in own.indexes else own, dataset.attrs
    values = {name: each.to_numpy() for name, each in own.data_vars.items()}
    lines = {"predicted": _centre(own).to_numpy()}
    lines |= {"climatology": values["climatology"]} if "climatology" in own else {}
    bands = (
        {f"{100 * settings['level']:g}% interval": (values["lower"], values["upper"])}
        if "lower" in own
        else {}
    )
    title = (
        f"{'Hindcast' if 'observed' in own else 'Prediction'} of {settings['predictand']}{where}"
    )
    title += f"\n{_headline(own)}" if "observed" in own else ""
    x = time_axis(own.indexes.get(dim), own.sizes[dim])
    series.against(asked.canvas, title, x, y_label(settings), values.get("observed"), lines, bands)


def _headline(own: xr.Dataset) -> str:
    tested = f", p = {text.pvalue(float(own['pvalue']))}" * bool(own["pvalue"].notnull())
    return f"r = {float(own['r']):z.2f}{tested}; MSSS = {float(own['msss']):z.2f}"


def _scatter(check: Hindcast, asked: Asked) -> None:
    own, _, where = _one(check.dataset, asked)
    settings = own.attrs
    usual = own["climatology"].to_numpy() if "cycle" in settings else 0
    label = y_label(settings) + ", less climatology" * ("cycle" in settings)
    observed, predicted = (own[name].to_numpy() - usual for name in ("observed", "predicted"))
    title = f"Hindcast of {settings['predictand']}{where}\n{_headline(own)}"
    skill.scatter(asked.canvas, title, label, observed, predicted)


def _part(check: Hindcast, asked: Asked) -> tuple[Hindcast, str]:
    at = asked.positions(check.status)
    own = check.isel(at)
    return (
        own,
        f"{check.dataset.attrs['predictand']}{place(check.status, at)}"
        + ", all cells" * bool(own.status.ndim),
    )


def _reliability(check: Hindcast, asked: Asked) -> None:
    own, name = _part(check, asked)
    curve = own.reliability_curve(10 if own.observed.size > 5000 else 5)
    skill.reliability(asked.canvas, f"Reliability, {name}", curve)


def _roc(check: Hindcast, asked: Asked) -> None:
    own, name = _part(check, asked)
    scores, word = own.area_scores(), "mean area" if own.status.ndim else "area"
    areas = {each: f"{word} {float(scores[f'roc_area_{each}']):.2f}" for each in ("below", "above")}
    skill.roc(asked.canvas, f"ROC, {name}", own.roc_curve(), areas)


def _at_one_time(dataset: xr.Dataset, asked: Asked) -> tuple[xr.Dataset, Asked, str]:
    """Take the time that `sel` names, or the last."""
    centre = _centre(dataset)
    dim = centre.dims[0]
    at = {dim: asked.positions(centre).get(dim, centre.sizes[dim] - 1)}
    x = time_axis(dataset.indexes.get(dim), centre.sizes[dim])
    when = (
        f", {x.values[at[dim]]:g}"
        if x.label == "year" and not (x.values % 1).any()
        else place(centre, at)
    )
    rest = replace(asked, sel={key: each for key, each in asked.sel.items() if key != dim})
    return (
        dataset.isel(at),
        rest,
        f"{'Hindcast' if 'observed' in dataset else 'Forecast'} of "
        f"{dataset.attrs['predictand']}{when}",
    )


def _terciles(dataset: xr.Dataset, asked: Asked) -> None:
    centre, colours = _centre(dataset), diverging_for(dataset.attrs["predictand"])
    if any(size > 1 and dim not in asked.sel for dim, size in centre[0].sizes.items()):
        own, asked, title = _at_one_time(dataset, asked)
        codes = _centre(own).copy(data=tercile_codes(own["probability"].to_numpy()))
        label = (
            "probability of the likeliest category (%, at least)\n← below normal | near | above "
            "normal →"
        )
        return asked.draw_maps([Layer(codes, title, label, scale=Scale.of_terciles(colours))])
    own, dim, where = _one(dataset, asked)
    happened = None
    if "observed" in own:
        observed = own["observed"].to_numpy()
        happened = (
            categories_of(observed, own["threshold"].to_numpy()) & (observed == observed)[:, None]
        )
    x = time_axis(own.indexes.get(dim), own.sizes[dim])
    title = (
        f"Tercile {'hindcasts' if 'observed' in own else 'forecast'} of "
        f"{dataset.attrs['predictand']}{where}"
    )
    return skill.terciles(asked.canvas, title, x, own["probability"].to_numpy(), happened, colours)


def _predicted_map(dataset: xr.Dataset, asked: Asked) -> None:
    own, asked, title = _at_one_time(dataset, asked)
    label = y_label(dataset.attrs)
    if "climatology" in own:
        colours = diverging_for(dataset.attrs["predictand"])
        layer = Layer(
            own["predicted"] - own["climatology"], title, f"{label}, less climatology", colours
        )
    else:
        layer = Layer(own["mean"], title, label, "viridis", centre=None)
    asked.draw_maps([layer])


def _pool(check: Hindcast, asked: Asked) -> None:
    at = asked.one_cell(check.status)
    candidates = check._forecaster.candidates
    name, words = chosen_pool(candidates, asked)
    coef = check.isel(at).on_pool(pool=name)
    layer = pool_layer(coef, check.dataset.attrs, words + place(check.status, at))
    asked.without_sel().draw_maps([layer])
