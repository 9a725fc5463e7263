"""What the commands do, once their options are parsed."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np
import xarray as xr

from climreg.api.correlate import correlate
from climreg.api.correlation import OWN_DIMS
from climreg.api.fit import Fit
from climreg.api.hindcast import hindcast
from climreg.api.hindcast_result import Hindcast, by_column
from climreg.api.load import load
from climreg.api.regress import regress
from climreg.api.result import Result
from climreg.api.select import select
from climreg.api.selection import Selection
from climreg.cli import values
from climreg.cli.delivery import Delivery, tell_of
from climreg.cli.extras import Extra, Extras
from climreg.cli.sources import Sources
from climreg.core.status import MEANINGS, UNFITTED, Status
from climreg.errors import ClimregError, OptionError
from climreg.io.output.json_types import as_data, plain
from climreg.io.output.values import write_values
from climreg.preprocess.inspect import inspect
from climreg.show import hindcast_text, text
from climreg.show.dataset_text import tabulate
from climreg.show.inspection import describe
from climreg.show.selection_text import path_table

Made = TypeVar("Made", bound=Result)
_MOST_SHARES = 30


def regression(
    *,
    source: str,
    weights: str | None,
    predictors: Sequence[str] = (),
    lags: Sequence[str] = (),
    formula: str | None = None,
    noise: str | None = None,
    **given: Any,
) -> None:
    """Run `trend` or `regress`."""
    delivery = Delivery.take(given)
    extras = Extras(**{each.name: given.pop(each.name) for each in dataclasses.fields(Extras)})
    sources = Sources(source, given)
    y: Any = formula or sources.predictand()
    x = (sources.named_in(formula) if formula else {}) | sources.predictors(predictors)
    weight = sources.weights(weights)
    given |= {"noise": sources.noise(noise)} if noise else {}
    sources.check_options_used([*x, *["noise"] * bool(noise)])
    delivery.check(sources.paths)
    leads = _leads(lags, sources)
    fit = _checked(regress(y, x, weights=weight, lags=leads, **_library_options(given)))
    delivery.deliver(fit, list(extras.of(fit)), sources.paths)


def selection(
    *,
    path: bool,
    n_best: int | None,
    stability: bool,
    **given: Any,
) -> None:
    """Run `select`."""
    delivery = Delivery.take(given)
    sources, arguments = _candidates(given, delivery)
    choice = _checked(select(**arguments))
    extras, dims = [], choice.status.dims
    if path or n_best:
        models = choice.path(n_best or 1).compute()
        shown = tabulate("Path", models[["score"]], dims) if dims else path_table(models)
        extras.append(Extra("path", shown, models))
    if stability:
        shares = choice.stability().compute()
        title = f"How often each candidate is chosen in {shares.attrs['replicates']} resamples"
        order = np.argsort(-shares["frequency"].fillna(0).mean(dims).to_numpy(), kind="stable")
        title += f"; the top {_MOST_SHARES}" * (len(order) > _MOST_SHARES)
        shown = tabulate(title, shares.isel(term=order[:_MOST_SHARES]), dims)
        extras.append(Extra("stability", shown, shares))
    delivery.deliver(choice, extras, sources.paths)


def hindcasting(*, forecast: str | None, **given: Any) -> None:
    """Run `hindcast`."""
    delivery = Delivery.take(given)
    sources, arguments = _candidates(given, delivery, alone=given["trend"])
    check, extras, issued = _checked(hindcast(**arguments)), [], None
    if forecast:
        times = values.times(forecast, check.dataset.attrs.get("time_step", "undated"))
        issued = check.forecast(arguments["x"], pool=arguments["pool"], at=times).compute()
        if issued["in_sample"].any():
            raise OptionError(
                f"--forecast {forecast} lies within the years fitted, "
                f"{check.dataset.attrs['period']}, so it would not be a forecast. End --period "
                "before it."
            )
        if issued["predicted"].isnull().all():
            raise ClimregError(
                f"A predictor has no value, at its season and lag, for --forecast {forecast}. See "
                "where each ends with climreg inspect."
            )
        extras.append(_forecast(check, issued))
    delivery.deliver(check, extras, sources.paths, issued)


def correlation(
    *,
    source: str,
    weights: str | None,
    predictors: Sequence[str],
    held: Sequence[str],
    lags: str | None,
    pairs: bool,
    best_lag: bool,
    null: float | None,
    versus: str | None,
    **given: Any,
) -> None:
    """Run `correlate`."""
    delivery = Delivery.take(given)
    sources, steps = Sources(source, given), values.lag_scan(lags)
    x, fixed, weight = (
        sources.predictors(predictors),
        sources.predictors(held),
        sources.weights(weights),
    )
    y: Any = sources.predictand() if x else sources.table(without=list(fixed))
    sources.check_options_used([*x, *fixed])
    delivery.check(sources.paths)
    for name, years in sources.year_lags.items():
        for group in (x, fixed):
            group |= {name: _earlier(group[name], years)} if years and name in group else {}
    if pairs and x:
        y, x = {str(y.name): y} | x, {}
    options: dict[str, Any] = {"lags": steps, "given": fixed, "weights": weight} | _library_options(
        given
    )
    found = _checked(correlate(y, x or None, **options))
    tests = {}
    if null is not None:
        tests["null"] = f"Test of a true correlation of {null:g}", found.test(null)
    if versus is not None:
        options["period"] = versus
        other = correlate(y, x or None, **options).compute()
        tests["versus"] = f"Difference from the period {versus}", found.compare(other)
    cells = [dim for dim in found.r.dims if dim not in OWN_DIMS]
    extras = [
        Extra(key, tabulate(title, test, cells), test) for key, (title, test) in tests.items()
    ]
    delivery.deliver(found.best_lag() if best_lag else found, extras, sources.paths)


def prediction(
    *,
    saved: Path,
    source: str | None,
    predictors: Sequence[str],
    pools: Sequence[str],
    at: str | None,
    level: float | None,
    **given: Any,
) -> None:
    """Run `predict`."""
    delivery = Delivery.take(given)
    fit = load(saved)
    if not isinstance(fit, Fit | Selection | Hindcast):
        raise ClimregError(
            f"{saved} holds a {type(fit).__name__}. Save the result of trend, regress, select or "
            "hindcast."
        )
    if pools and isinstance(fit, Fit):
        raise OptionError(
            f"--pool goes with a selection or a hindcast, and {saved} holds a fit. Use -x."
        )
    times: Any = at and values.times(at, fit.dataset.attrs.get("time_step", "undated"))
    x: dict[str, xr.DataArray] = {}
    inputs = [saved]
    more: dict[str, Any] = {}
    if source or predictors or pools:
        sources = Sources(source, given)
        more = {"pool": sources.predictors(pools)} if pools else {}
        x = sources.predictors(predictors)
        x = sources.columns([name for name in fit.predictors if name not in x]) | x
        times = sources.times() if times is None and not (fit.predictors or pools) else times
        sources.check_options_used([*x, *more.get("pool", ())])
        inputs += sources.paths
        for name, years in sources.year_lags.items():
            if years and f"{name} by {years} year" not in fit.dataset.attrs.get("lags", ""):
                raise OptionError(
                    f"The saved model does not take {name} from year {-years:+d}. It remembers its "
                    f"leads ({fit.dataset.attrs.get('lags', 'none')}), so leave the offset out."
                )
    delivery.check(inputs)
    if isinstance(fit, Hindcast):
        issued = fit.forecast(x or None, level, at=times, **more).compute()
        _, shown, found = _forecast(fit, issued)
        centre = found["predicted"]
    else:
        issued = found = fit.predict(x or None, level, at=times, **more).compute()
        title = (
            f"Predicted {found.attrs['predictand']}, with {100 * found.attrs['level']:g}% intervals"
        )
        title += " for a new observation" + " (lower, upper) and for the mean" * isinstance(
            fit, Fit
        )
        shown, centre = tabulate(title, found, fit.status.dims, list_cells=True), found["mean"]
    if delivery.output:
        write_values(found, delivery.output)
    click.echo(json.dumps(as_data(found)) if delivery.as_json else shown)
    if blank := int(centre.isnull().all(fit.status.dims).sum()):
        lacking = (
            "A predictor, or a cell of a pool, has no value at its lag for "
            f"{text.counted(blank, 'row')}."
        )
        click.echo(text.note_lines([lacking]), err=True)
    tell_of(delivery.output)
    delivery.draw(issued)


def reporting(*, saved: Path, source: str | None, output: Path | None, **given: Any) -> None:
    """Run `report`."""
    default = None if given["plot"] else saved.with_suffix(".html")
    delivery, result = replace(Delivery.take(given), report=output or default), load(saved)
    sources = Sources(source, given)
    y = sources.predictand() if source else None
    sources.check_options_used([])
    delivery.check([saved, *sources.paths])
    delivery.write_report(result, y=y)
    delivery.draw(result, y)


def inspection(*, source: str, as_json: bool, **given: Any) -> None:
    """Run `inspect`, which reads a file in slabs, and has no use for a cluster."""
    sources = Sources(source, given | {"scheduler": None, "workers": None})
    dataset = sources.dataset()
    sources.check_options_used([])
    if "climreg_result" in dataset.attrs:
        saved = load(sources.paths[0])
        click.echo(json.dumps(saved.to_dict()) if as_json else saved.summary())
        return
    found = inspect(dataset)
    click.echo(json.dumps(plain(found)) if as_json else describe(source, found))


def _candidates(
    given: dict[str, Any], delivery: Delivery, *, alone: bool = False
) -> tuple[Sources, dict[str, Any]]:
    """Open the sources of `select` or `hindcast`, and give the library's arguments.

    With no predictor named, the rest of y's file serves, unless y may stand `alone`.
    """
    each, formula, weights, lags = given["each"], *map(given.pop, ("formula", "weights", "lags"))
    sources = Sources(given.pop("source"), given)
    y: Any = formula or sources.predictand()
    x = (sources.named_in(formula) if formula else {}) | sources.predictors(given.pop("predictors"))
    pools = sources.predictors(given.pop("pools"))
    if not (x or pools or formula or each or alone):
        x = sources.others(without=[str(y.name), str(weights)])
    weight = sources.weights(weights)
    sources.check_options_used([*x, *pools])
    delivery.check(sources.paths)
    data = {
        "y": y,
        "x": x or None,
        "pool": pools or None,
        "weights": weight,
        "lags": _leads(lags, sources),
    }
    return sources, _library_options(given) | data | {"penalty": given["penalty"] or None}


def _forecast(check: Hindcast, issued: xr.Dataset) -> Extra:
    shown = hindcast_text.forecast(issued, check.status.dims)
    cautions = hindcast_text.cautions(check.dataset, check.area_scores())
    return Extra("forecast", text.blocks(shown, *map(text.paragraph, cautions)), by_column(issued))


def _leads(lags: Sequence[str], sources: Sources) -> dict[str, list[int]] | None:
    """Add the years by which a predictor's season leads to the lags asked for."""
    leads = values.lags(lags)
    for name, years in sources.year_lags.items():
        leads |= {name: [lag + years for lag in leads.get(name, [0])]} if years else {}
    return leads or None


def _library_options(given: dict[str, Any]) -> dict[str, Any]:
    cycle, no_time = given.pop("cycle"), given.pop("no_time")
    return given | {"cycle": "auto" if cycle is None else cycle, "time": False if no_time else None}


def _earlier(data: xr.DataArray, years: int) -> xr.DataArray:
    """Label each season by the year that it is paired with."""
    steps = f"{data.attrs['climreg_steps']} of year {-years:+d}"
    return data.assign_coords(year=data["year"] + years).assign_attrs(climreg_steps=steps)


def _checked(result: Made) -> Made:
    result = result.compute()
    status = result.status.to_numpy()
    if (status & UNFITTED).all():
        causes = [MEANINGS[flag] for flag in Status if flag & UNFITTED and (status & flag).any()]
        raise ClimregError(
            f"{result.dataset.attrs['predictand']} could not be fitted anywhere: "
            f"{'; '.join(causes)}. Check the variable, the period and --min-count."
        )
    return result
