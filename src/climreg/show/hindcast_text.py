"""The summary of a hindcast, which says in words whether there is skill."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.hindcast.terciles import categories_of
from climreg.core.status import Status
from climreg.show import fit_text, selection_text, text
from climreg.show.dataset_text import tabulate

TRANSFORMS = {
    "sqrt": "the model is fitted to the square root of y, and predicts a median",
    "log": "the model is fitted to the logarithm of y, and predicts a median",
}
_MOST_TERMS = 12
_FEW_REPLICATES = 499
_MANY_TIES = 0.15
# A trend is worth a sentence once it removes this share of climatology's squared error.
_NOTABLE_TREND = 0.05


def describe(
    table: xr.Dataset,
    area: xr.Dataset,
    weights: Floats,
    flags: Mapping[str, int],
    notes: Sequence[str],
    *,
    by_area: bool,
) -> text.Text:
    """Describe a hindcast. `weights` are the cells' areas, and zero where there is no fit."""
    settings, status, fitted = table.attrs, table["status"], weights > 0
    facts = selection_text.sample_facts(table, fitted) | {
        "Errors": None,
        "Method": method(table),
        "Validation": validation(settings),
        "Transform": TRANSFORMS.get(settings["transform"]),
        "Lead": settings.get("lead"),
    }
    facts |= selection_text.cell_facts(status, fitted, flags)
    whole = "area" if by_area else "cells"
    body = [
        *map(text.paragraph, findings(table, area, whole)),
        text.table(score_columns(table, area), left=1),
        text.table(term_columns(table, weights), left=2),
    ]
    return text.blocks(
        text.heading(fit_text.titled("Hindcast of", settings), facts.items()),
        *body * bool(fitted.any()),
        text.note_lines(notes),
    )


def findings(table: xr.Dataset, area: xr.Dataset, whole: str) -> list[str]:
    """Say whether there is skill, and what might mislead."""
    scores, settings = {str(name): float(each) for name, each in area.items()}, table.attrs
    found = [
        _verdict(scores, settings, whole if table["status"].ndim else None),
        settings.get("late"),
        *_ties(table),
    ]
    if table.sizes["term"] > 2 or "trend_origin" not in settings or "components" in table:
        found.append(_trend(scores, settings["alpha"]))
    if table["status"].size > 1 and 0 < settings["replicates"] < _FEW_REPLICATES:
        found.append(
            f"With {settings['replicates']} replicates, no p is below "
            f"{1 / (1 + settings['replicates']):.2g}, which can hide skill from the false "
            "discovery rate. Use more."
        )
    if scores["r"] < 0 and scores["r_climatology"] < 0:
        found.append(
            "A negative r is what validation gives where there is no signal, and is no reason to "
            "reverse the forecast. Withholding high years lowers the mean of the rest, so each "
            "fold's mean leans away from the years that it predicts. The fold means alone give "
            f"r = {scores['r_climatology']:.2f}."
        )
    return [each for each in found if each]


def method(table: xr.Dataset) -> str:
    """Say how each fold's model is made."""
    settings = table.attrs
    first = (
        "shortlist" in settings and f"the {settings['shortlist']} best correlated candidates, then "
    )
    if settings["method"] == "pcr":
        counts = table["components"].to_numpy()
        count = f"{np.nanmedian(counts) if np.isfinite(counts).any() else np.nan:g}"
        chosen = f"their number is chosen in each fold by {settings.get('folds')} inner folds"
        chosen += f" ({count} from all years{', at the median cell' * bool(counts.ndim)})"
        return "regression on principal components; " + (
            chosen if "folds" in settings else f"{count} are taken"
        )
    return (first or "") + (
        "least squares" if settings["method"] == "ols" else selection_text.method(settings)
    )


def validation(settings: Mapping[Any, Any]) -> str:
    """Say which years are withheld."""
    unit, gap = settings["validation_unit"], settings.get("gap")
    years = text.counted(settings.get("leave_out", settings.get("min_years", 0)), unit)
    how = {
        "window": f"each {unit} is predicted with a window of {years} around it withheld",
        "blocks": f"blocks of {years} are predicted in turn",
        "forward": f"each {unit} after the first {years} is predicted from earlier ones",
    }[settings["validation"]]
    how += f", with a gap of {text.counted(gap, unit)}" if gap else ""
    return f"{how}. The whole model is made afresh in each of {settings['outer_folds']} folds"


def score_columns(table: xr.Dataset, area: xr.Dataset) -> dict[str, list[str]]:
    """List the scores, each beside its value where there is no skill."""
    units, level = table.attrs["predictand_units"], f"{100 * table.attrs['level']:g}%"
    rows = {
        "r": ("correlation, r", "0 or less"),
        "rmse": (text.with_units("RMSE", units), ""),
        "msss": ("mean squared skill score, MSSS", "0 or less"),
        "rpss": ("ranked probability skill score, RPSS", "0 or less"),
        "roc_area_below": ("ROC area, below normal", "0.5 or less"),
        "roc_area_above": ("ROC area, above normal", "0.5 or less"),
        "reliability": ("reliability (0 is best)", ""),
        "coverage": (f"coverage of the {level} intervals", ""),
        "msss_trend": ("MSSS of a trend alone", "0 or less"),
        "r_detrended": ("r once both are detrended", "0 or less"),
    }
    names = [name for name in rows if name in area]
    forms: dict[str, Callable[[float], str]] = {"rmse": text.number, "coverage": text.percent}

    def written(name: str, value: float) -> str:
        return forms.get(name, "{:z.3f}".format)(value) if np.isfinite(value) else "-"

    columns = {"score": [rows[name][0] for name in names]}
    columns["all cells" if table["status"].ndim else "value"] = [
        written(name, float(area[name])) for name in names
    ]
    if table["status"].ndim:
        ranges = [table[name].to_series().quantile([0.05, 0.95]) for name in names]
        columns["5% to 95% of cells"] = [
            " to ".join(written(name, end) for end in ends)
            for name, ends in zip(names, ranges, strict=True)
        ]
    return columns | {"with no skill": [rows[name][1] for name in names]}


def term_columns(table: xr.Dataset, weights: Floats) -> dict[str, Any]:
    """List the terms that the folds choose most often."""
    fitted = weights.ravel() > 0
    coef, often = (
        np.nan_to_num(table[name].to_numpy().reshape(-1, len(fitted))[:, fitted])
        @ weights.ravel()[fitted]
        / (weights.sum() or 1)
        for name in ("coef", "frequency")
    )
    order = np.sort(np.argsort(-(often + (coef != 0)), kind="stable")[:_MOST_TERMS])
    if len(often) > _MOST_TERMS:
        order = order[(often[order] > 0) | (coef[order] != 0)]
    listed = f"term ({len(order)} of {len(often):,})" if len(order) < len(often) else "term"
    columns: dict[str, Any] = {
        listed: table["term"].to_numpy()[order],
        "units": table["units"].to_numpy()[order],
    }
    columns[f"{'mean ' * bool(table['status'].ndim)}estimate from all years"] = [
        text.number(each) for each in coef[order]
    ]
    if (often < 1 - 1e-9).any():
        columns["chosen in, share of folds"] = [text.percent(each) for each in often[order]]
    return (
        columns
        if any(columns["units"])
        else {"" if key == "units" else key: each for key, each in columns.items()}
    )


def forecast(issued: xr.Dataset, cells: Collection[Hashable]) -> text.Text:
    """List a forecast: its values, and the percentage chance of each category."""
    shown = issued[
        [name for name in ("predicted", "lower", "upper", "climatology") if name in issued]
    ]
    title = fit_text.titled("Forecast of", issued.attrs)
    if "probability" in issued:
        title += f", with {100 * issued.attrs['level']:g}% intervals and tercile probabilities"
        for label in issued["category"].to_numpy():
            shown[f"{label}, %"] = (
                100 * issued["probability"].sel(category=label, drop=True)
            ).round()
    for name in ("extrapolated", "in_sample"):
        if issued[name].any():
            shown[name] = issued[name].broadcast_like(issued["predicted"])
    return tabulate(title, shown, cells, list_cells=True)


def forecast_findings(issued: xr.Dataset) -> list[str]:
    """Put the last forecast of one series in words."""
    if issued["predicted"].ndim > 1 or issued["predicted"][-1].isnull():
        return []
    (dim,), units = issued["predicted"].dims, issued.attrs["predictand_units"]
    last = issued.isel({dim: -1})
    when = f" for {text.label(issued.indexes[dim][-1])}" if dim in issued.indexes else ""
    said = f"The forecast{when} is {text.number(float(last['predicted']))} {units}".strip()
    if "probability" not in issued:
        return [f"{said}."]
    bounds = " to ".join(text.number(float(last[end])) for end in ("lower", "upper"))
    said += f" ({100 * issued.attrs['level']:g}% interval {bounds})."
    if last["probability"].isnull().any():
        return [f"{said} Its terciles are equal, so no chances are given."]
    below, normal, above = (f"{each:.0%}" for each in last["probability"].to_numpy())
    return [f"{said} The chances are {below} below normal, {normal} near it and {above} above."]


def cautions(table: xr.Dataset, area: xr.Dataset) -> list[str]:
    """Give the warnings that go with a forecast."""
    found = [table.attrs["late"]] if "late" in table.attrs else []
    if float(area["msss"]) <= 0 or float(area["pvalue"]) > table.attrs["alpha"]:
        where = " over the whole area" * bool(table["status"].ndim)
        thirds = "" if _ties(table) else " Climatology gives each category a third."
        found.append(
            f"The hindcast showed no skill{where}, so do not rely on this forecast.{thirds}"
        )
    return found + _ties(table)


def _ties(table: xr.Dataset) -> list[str]:
    """State the categories' true shares, where many values equal a tercile."""
    if "threshold" not in table:
        return []
    observed, threshold = table["observed"].to_numpy(), table["threshold"].to_numpy()
    known = ~np.isnan(observed + threshold[:, 0])
    at_tercile = (observed[:, None] == threshold).any(axis=1)
    if not known.any() or at_tercile[known].mean() < _MANY_TIES:
        return []
    below, normal, above = np.moveaxis(categories_of(observed, threshold), 1, 0)[:, known].mean(
        axis=1
    )
    said = (
        f"{at_tercile[known].mean():.0%} of the values equal a tercile, as dry seasons do at zero, "
        f"so the categories are not thirds: {below:.0%} of the values are below normal or at its "
        f"edge, {normal:.0%} near it and {above:.0%} above."
    )
    masked = (table["status"].to_numpy() & Status.MOSTLY_TIED).any()
    return [said + " Where the two terciles are equal, no probabilities are given." * bool(masked)]


def _verdict(scores: Mapping[str, float], settings: Mapping[Any, Any], whole: str | None) -> str:
    msss, p, alpha = scores["msss"], scores["pvalue"], settings["alpha"]
    if np.isnan(msss):
        return "There are no skill scores, since y does not vary."
    size = f"{abs(100 * msss):.0f}% {'smaller' if msss > 0 else 'larger'} than"
    size = size if abs(msss) >= 0.005 else "the same as"
    error = f"mean squared error is {size} that of climatology"
    if np.isnan(p):
        return f"{'Skill was not tested' if msss > 0 else 'No skill'}. The {error}."
    if whole:
        share = (
            f"{text.percent(scores['significant'])} of the tested {whole}"
            if p <= alpha
            else "no cell"
        )
        return (
            f"{'Skill' if p <= alpha else 'No skill shown'}: r is significant in {share}, at a "
            f"false discovery rate of {100 * alpha:g}%. Over all cells, the {error}."
        )
    test = f"r = {scores['r']:.2f}, p = {text.pvalue(p)}"
    if p <= alpha and msss > 0:
        return f"The hindcasts have skill ({test}). Their {error}."
    if p <= alpha:
        return (
            f"No skill as they stand: the {error}. Yet the hindcasts follow y better than chance "
            f"({test}), so a smaller model may have some."
        )
    if msss >= 0.005:
        return f"No skill shown. The {error}, but chance could do as well ({test})."
    return f"No skill. The {error} ({test}), so the model does no better than the usual value."


def _trend(scores: Mapping[str, float], alpha: float) -> str:
    alone, model = scores["msss_trend"], scores["msss"]
    if not alone > _NOTABLE_TREND:
        return ""
    said = f"A straight trend alone has an MSSS of {alone:.2f}, against the model's {model:.2f}."
    said += f" Once both are detrended, r is {scores['r_detrended']:.2f}"
    if np.isnan(p := scores.get("pvalue_detrended", np.nan)):
        advice = " To test what the predictors add to the trend, set trend=True (--trend)."
        return f"{said}." + advice * ("pvalue_detrended" not in scores)
    adds = "add skill" if p <= alpha and model > alone else "are not shown to add anything"
    return f"{said} (p = {text.pvalue(p)}): the predictors {adds} to the trend."
