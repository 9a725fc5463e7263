"""A report of any result."""

import itertools
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from climreg.api.correlation import OWN_DIMS, Correlation
from climreg.api.diagnostics import Diagnostics
from climreg.api.figures.fit import leading_terms, slopes
from climreg.api.figures.request import Asked
from climreg.api.figures.selection import draw_stability
from climreg.api.fit import Fit
from climreg.api.hindcast_result import Hindcast
from climreg.api.plot import kinds_of
from climreg.api.result import Result, cell_weights, map_digest
from climreg.api.selection import Selection
from climreg.errors import ClimregError, OptionError, listing
from climreg.io.output.target import PAGES, check_target, replacing
from climreg.show import hindcast_text, text
from climreg.show.charts.canvas import Canvas, styled
from climreg.show.page import Page, render
from climreg.show.report import checks, findings, methods

# The assumptions of a larger field are checked on an even sample of its cells.
_MOST_CHECKED = 20_000
_MOST_MAPS = 6
_CAPTIONS = {
    "map": "The result in each cell. Grey has no value.",
    "fit": "The fit, with any intervals of its mean and of a new observation.",
    "contributions": "What each term adds to the fit, on one scale.",
    "coefficients": "The estimates.",
    "diagnostics": (
        "The residuals. They should show no pattern, and lie on the line of normal quantiles."
    ),
    "lags": "The correlation at each lag.",
    "matrix": "The correlation of each pair.",
    "pool": "The coefficient of each cell of the predictor field.",
    "path": "The coefficients as the penalty grows, and the criterion that chose it.",
    "subsets": "The models compared. Each row is one, with its terms filled in.",
    "series": "Each prediction, made without the years around it, beside what happened.",
    "scatter": "What happened against what was predicted. A perfect model lies on the line.",
    "reliability": (
        "How often a category happened, against the probability given to it. Reliable forecasts "
        "lie on the line."
    ),
    "roc": "Hits against false alarms. With no skill a curve follows the line.",
    "terciles": "The probabilities of the three categories.",
}


def report(
    result: Result,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    forecast: xr.Dataset | None = None,
    y: Any = None,
) -> Path:
    """Write one HTML page that needs no other file and no network, and give its path.

    It holds the finding in plain words, figures, tables, checks of the assumptions, the data used
    and lost, a paragraph on the methods, and the call.

    Parameters
    ----------
    title
        Replaces that of the summary.
    forecast
        What `Hindcast.forecast` gave, to be shown with its hindcast.
    y
        The predictand, which a loaded fit of a field needs for its checks.
    """
    if not isinstance(result, Result):
        raise OptionError(
            f"A {type(result).__name__} is no result of climreg. Pass what regress, correlate, "
            "select or hindcast gave."
        )
    if forecast is not None and not (
        isinstance(result, Hindcast)
        and isinstance(forecast, xr.Dataset)
        and "predicted" in forecast
    ):
        raise OptionError(
            "forecast= takes what Hindcast.forecast gave, and goes with that hindcast."
        )
    if forecast is not None and any(
        forecast.attrs.get(key) != each
        for key, each in result.dataset.attrs.items()
        if key not in ("notes", "level")
    ):
        raise OptionError("This forecast comes from another hindcast. Pass that one.")
    if y is not None and not isinstance(result, Fit):
        raise OptionError("Only a fit takes y again. Leave it out.")
    target = Path(path).expanduser()
    check_target(target, result.origin.paths, PAGES)
    result, draft = result.compute(), _Draft()
    heading, facts, *tables = result._summary(notes=False).parts
    with styled():
        match result:
            case Fit():
                _fit(draft, result if y is None else result.with_y(y))
            case Correlation():
                _correlation(draft, result)
            case Selection():
                _selection(draft, result)
            case Hindcast():
                _hindcast(draft, result, forecast)
            case Diagnostics():
                _diagnostics(draft, result)
    assumptions, data = (draft.checks.parts, [facts]) if draft.checks else ([facts], _rows(result))
    settings = result.dataset.attrs
    lost = text.note_lines(result.notes) or text.paragraph(
        "No value was dropped, beyond any gaps and flags above."
    )
    page = Page(
        title=title or heading.rows[0][0],
        findings=draft.findings,
        figures=draft.figures,
        tables=[*(each for each in tables if each.rows[0][0] not in draft.findings), *draft.tables],
        checks=assumptions,
        data=[
            *data,
            *text.facts([("Files", result.origin.files)]).parts,
            *lost.parts * ("notes" in settings),
        ],
        methods=draft.methods,
        call=_call(result),
    )
    with replacing(target) as file:
        file.write_text(render(page, settings["source"]), "utf-8")
    return target


def _rows(result: Result) -> list[text.Part]:
    settings = result.dataset.attrs
    return text.facts([("Period", settings.get("period")), ("Rows", f"{settings['rows']:,}")]).parts


def _call(result: Result) -> str:
    settings = result.dataset.attrs
    call, files = result.origin.call, result.origin.files
    if not call.startswith("cr."):
        return call
    known = [
        f"y is {settings['predictand']}",
        files and f"Data from {files}",
        settings.get("prepared"),
    ]
    return "\n".join(
        ["import climreg as cr", "", *(f"# {text.printable(each)}" for each in known if each), call]
    )


@dataclass
class _Draft:
    """What a kind of result adds to its summary."""

    findings: list[str] = field(default_factory=list)
    figures: list[tuple[Figure, str]] = field(default_factory=list)
    tables: list[text.Part] = field(default_factory=list)
    checks: text.Text | None = None
    methods: str = ""

    def draw(self, result: Any, *kinds: str, caption: str = "", **options: Any) -> None:
        """Add those of some figures that the result has."""
        drawers = kinds_of(result)
        for kind in (each for each in kinds if each in drawers):
            canvas = Canvas()
            try:
                drawers[kind](result, Asked(canvas, **options))
            except ClimregError:  # as for a series that has no fit; the flags say why
                continue
            self.figures.append((canvas.figure, caption or _CAPTIONS[kind]))


def _fit(draft: _Draft, fit: Fit) -> None:
    table, terms = fit.dataset if fit.status.size > 1 else fit._table(), slopes(fit)
    if fit.status.size > 1:
        name = table.attrs["predictand"]
        said = {
            f"The trend of {name}"
            if term == "trend"
            else f"The coefficient of {name} on {term}": term
            for term in leading_terms(fit, _MOST_MAPS)
        }
        digests = {
            what: map_digest(table.sel(term=term), "coef", fit.significant(term))
            for what, term in said.items()
        }
        units = {what: table["units"].sel(term=term).item() for what, term in said.items()}
        draft.findings = findings.of_maps(table.attrs, digests, units)
        for what, term in said.items():
            draft.draw(fit, "map", terms=[term], caption=f"{what}. Grey has no value.")
        if len(said) < len(terms):
            draft.findings.append(findings.others(len(terms) - len(said), "term"))
        if len(terms) > 1:
            draft.draw(
                fit, "map", variable="r2", caption="The share of variance that the model explains."
            )
    else:
        draft.findings = findings.of_series(
            table.squeeze(fit.status.dims), terms, fit._fit_state.matrix.spec
        )
        draft.draw(fit, "fit", *["contributions", "coefficients"] * (len(terms) > 1), "diagnostics")
    draft.methods = methods.of_fit(table, fit.terms)
    draft.checks = _checks(fit)


def _checks(fit: Fit) -> text.Text:
    if "method" in fit.dataset.attrs:
        return text.paragraph(
            "A Theil-Sen slope assumes no law for the errors, so their shape was not checked."
        )
    if not fit.holds_y:
        return text.paragraph(
            "A saved field does not hold y, which the checks need. Make the report with the fit, "
            "or give it y again."
        )
    sizes, stride = fit.status.sizes, 1
    while math.prod(-(-size // stride) for size in sizes.values()) > _MOST_CHECKED:
        stride += 1
    sample = fit.isel(dict.fromkeys(sizes, slice(None, None, stride)))
    chance = (
        f"Chance alone puts about {100 * fit.dataset.attrs['alpha']:g}% of the cells in doubt on "
        "each test."
    )
    return text.blocks(
        f"These checks are of an even sample of {sample.status.size:,} cells." * (stride > 1),
        chance * bool(sizes),
        text.Text.of("checks", sample.diagnostics()._summary(notes=False).parts[1]),
    )


def _correlation(draft: _Draft, corr: Correlation) -> None:
    settings, r = corr.dataset.attrs, corr.r
    draft.draw(corr, "map", "matrix", "lags", "coefficients")
    best = corr.best_lag() if "lag" in r.dims else corr
    is_map = any(dim not in OWN_DIMS for dim in r.dims)
    table = best.dataset if is_map else best._table()
    if "other" in r.dims:
        pairs = list(itertools.combinations(range(r.sizes["other"]), 2))
        subjects = [" with ".join(r["other"].to_numpy()[list(pair)]) for pair in pairs]
        at = dict(zip(("variable", "other"), np.transpose(pairs), strict=True))
        places = {dim: xr.Variable("predictor", each) for dim, each in at.items()}
        table = table.assign(marks=best.significant()).isel(places)
    else:
        table = table.assign(marks=best.significant())
        table = (
            table if "predictor" in r.dims else table.expand_dims(predictor=[settings["predictor"]])
        )
        subjects = [f"{settings['predictand']} with {name}" for name in table["predictor"].values]
    if is_map:
        at_best = ", at each cell's best lag," * ("searched" in table.attrs)
        digests = {
            f"The correlation of {subject}{at_best}": map_digest(
                table.isel(predictor=k), "r", table["marks"].isel(predictor=k)
            )
            for k, subject in enumerate(subjects[:_MOST_MAPS])
        }
        draft.findings = findings.of_maps(settings, digests, {})
        if len(digests) < len(subjects):
            draft.findings.append(findings.others(len(subjects) - len(digests), "correlation"))
    else:
        draft.findings = findings.of_correlations(table, subjects)
    draft.methods = methods.of_correlation(corr.dataset)
    draft.checks = checks.of_correlation(settings)


def _selection(draft: _Draft, choice: Selection) -> None:
    settings, (fitted, by_area) = choice.dataset.attrs, choice._fitted_weights()
    draft.findings = findings.of_selection(choice.dataset, fitted, "area" if by_area else "cells")
    draft.draw(choice, "map", "pool", "subsets", "path")
    shares = None
    if not choice.status.ndim and fitted and settings["method"] != "ridge" and choice.is_quick:
        shares, canvas = choice.stability(100), Canvas()
        draw_stability(shares, Asked(canvas), "")
        draft.figures.append(
            (
                canvas.figure,
                "How often resamples choose each candidate, beside how often they do once it is "
                "unlinked from y.",
            )
        )
    draft.checks = checks.of_selection(choice.dataset, shares)
    draft.methods = methods.of_selection(choice.dataset)


def _hindcast(draft: _Draft, check: Hindcast, forecast: xr.Dataset | None) -> None:
    dataset, area, is_field = check.dataset, check.area_scores(), check.status.size > 1
    draft.findings = hindcast_text.findings(
        dataset, area, "area" if cell_weights(check.status)[1] else "cells"
    )
    if forecast is not None:
        forecast = forecast.compute()
        draft.findings += hindcast_text.forecast_findings(forecast)
        draft.findings += [
            each for each in hindcast_text.cautions(dataset, area) if each not in draft.findings
        ]
        draft.tables = hindcast_text.forecast(forecast, check.status.dims).parts
        draft.draw(forecast, next(iter(kinds_of(forecast))), caption="The forecast.")
    draft.draw(
        check,
        *["map"] if is_field else ["series", "scatter", "terciles", "pool"],
        "reliability",
        "roc",
    )
    draft.checks = checks.of_hindcast(dataset.attrs, area)
    pools = check._forecaster.candidates.field_pools
    names = check.predictors + [str(pool.part.variable) for pool in pools]
    draft.methods = methods.of_hindcast(
        dataset, names + ["a linear trend"] * ("trend_origin" in dataset.attrs)
    )


def _diagnostics(draft: _Draft, found: Diagnostics) -> None:
    shares = found._shares_in_doubt()
    doubted = shares["check"].to_numpy()[shares.to_numpy() > 2 * found.dataset.attrs["alpha"]]
    draft.findings = [
        f"These assumptions are in doubt: {listing(doubted)}."
        if len(doubted)
        else "No assumption is in doubt."
    ]
    draft.draw(found, "diagnostics", caption="The checks of the residuals.")
    draft.methods = methods.of_checks(found.dataset)
