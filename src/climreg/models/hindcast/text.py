"""The summary of a hindcast, and the table of a forecast."""

from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.hindcast.predictor import ALL_ROWS
from climreg.models.hindcast.findings import Scores, findings, scores_of
from climreg.models.hindcast.result import Hindcast
from climreg.models.hindcast.settings import HindcastSettings
from climreg.models.selection import text as selection_text
from climreg.results import summary as shared
from climreg.results.area import fitted_weights
from climreg.results.settings import Settings
from climreg.show import text
from climreg.show.dataset_text import tabulate

TRANSFORMS = {
    "sqrt": "the model is fitted to the square root of y, and predicts a median",
    "log": "the model is fitted to the logarithm of y, and predicts a median",
}
_MOST_TERMS = 12
_ROUNDING = 1e-9


def summary(check: Hindcast) -> text.Text:
    """Describe the validation, say whether there is skill, and list the scores and the terms."""
    settings = check.settings
    weights = fitted_weights(check.status).values
    fitted = weights > 0
    facts = selection_text.sample_facts(check, fitted)
    del facts["Errors"]
    facts["Method"] = method_in_words(check)
    facts["Validation"] = validation_in_words(settings)
    facts["Transform"] = TRANSFORMS.get(settings.transform)
    facts["Terciles"] = settings.base
    facts["Lead"] = settings.lead
    facts |= shared.cell_facts(check, int(fitted.sum()))
    heading = text.heading(f"Hindcast of {shared.predictand(settings)}", facts.items())
    if not fitted.any():
        return heading
    scores = scores_of(check)
    has_no_terms = settings.combined or (
        check.state.compresses and check.dataset.sizes["term"] == 1
    )
    return text.blocks(
        heading,
        *findings(check, scores),
        text.table(_score_columns(check, scores), left=1),
        "" if has_no_terms else text.table(_term_columns(check, weights.ravel()), left=2),
    )


def method_in_words(check: Hindcast) -> str:
    """Say how each fold's model is made."""
    settings = check.settings
    if settings.combined:
        return f"the equal-weight mean of the models of {settings.combined}"
    if settings.method == "cca":
        return f"canonical correlation analysis; {_number_of_modes(check)}"
    if settings.method == "pcr":
        return f"regression on principal components; {_number_of_components(check)}"
    method = "least squares"
    if settings.method != "ols":
        method = selection_text.method_in_words(settings)
    if settings.family:
        regression = f"{settings.family} regression"
        method = regression if settings.method == "ols" else f"{method}, then {regression}"
    if settings.shortlist:
        return f"the {settings.shortlist} best correlated candidates, then {method}"
    return method


def validation_in_words(settings: HindcastSettings) -> str:
    """Say which years are withheld."""
    unit = settings.validation_unit
    years = text.counted(settings.leave_out or settings.min_years or 0, unit)
    scheme = {
        "window": f"each {unit} is predicted with a window of {years} around it withheld",
        "blocks": f"blocks of {years} are predicted in turn",
        "forward": f"each {unit} after the first {years} is predicted from earlier ones",
    }[settings.validation]
    if settings.gap:
        scheme += f", with a gap of {text.counted(settings.gap, unit)}"
    return f"{scheme}. The whole model is made afresh in each of {settings.outer_folds} folds"


def forecast_table(check: Hindcast, forecast: xr.Dataset) -> text.Text:
    """List a forecast: its values, and the percentage chance of each category."""
    settings = Settings.from_attrs(forecast.attrs)
    title = f"Forecast of {shared.predictand(settings)}"
    if check.settings.is_of_an_event:
        title += ", as the probability of a one"
    values = ("predicted", "lower", "upper", "climatology")
    table = forecast[[name for name in values if name in forecast]]
    if "probability" in forecast:
        title += (
            f", with {shared.percent_level(settings.level)} intervals and tercile probabilities"
        )
        for category in forecast["category"].to_numpy():
            probability = forecast["probability"].sel(category=category, drop=True)
            table[f"{category}, %"] = (100 * probability).round()
    for value in forecast["exceeded"].to_numpy() if "exceedance" in forecast else ():
        chance = forecast["exceedance"].sel(exceeded=value, drop=True)
        table[f"over {value:g}, %"] = (100 * chance).round()
    for share in forecast["share"].to_numpy() if "quantile" in forecast else ():
        table[f"quantile {share:g}"] = forecast["quantile"].sel(share=share, drop=True)
    for name in ("extrapolated", "in_sample"):
        if forecast[name].any():
            table[name] = forecast[name].broadcast_like(forecast["predicted"])
    return tabulate(title, table, check.cell_dims, list_cells=True)


def _number_of_components(check: Hindcast) -> str:
    counts = check.components.to_numpy()
    count = np.nanmedian(counts) if np.isfinite(counts).any() else np.nan
    if check.settings.folds is None:
        return f"{count:g} are taken"
    taken = f"{count:g} from all years"
    if counts.ndim and not check.state.plan.modes:
        taken += ", at the median cell"
    return f"their number is chosen in each fold by {check.settings.folds} inner folds ({taken})"


def _number_of_modes(check: Hindcast) -> str:
    of_x, of_y, canonical = check.state.plan.modes[ALL_ROWS].counts
    taken = f"{text.counted(of_x, 'mode')} of x, {of_y} of y and {canonical} canonical"
    if check.settings.folds is None:
        return taken
    choice = f"the modes are chosen in each fold by {check.settings.folds} inner folds"
    return f"{choice} (from all years: {taken})"


def _score_columns(check: Hindcast, scores: Scores) -> dict[str, list[str]]:
    """List the scores, each beside its value where there is no skill."""
    settings = check.settings
    rows = {
        "r": ("correlation, r", "0 or less"),
        "spearman": ("Spearman's r", "0 or less"),
        "two_afc": ("pairs ordered rightly, 2AFC", "0.5 or less"),
        "rmse": (text.with_units("RMSE", settings.predictand_units), ""),
        "msss": ("mean squared skill score, MSSS", "0 or less"),
        "rpss": ("ranked probability skill score, RPSS", "0 or less"),
        "roc_area_below": ("ROC area, below normal", "0.5 or less"),
        "roc_area_above": ("ROC area, above normal", "0.5 or less"),
        "generalised_roc": ("generalised ROC area", "0.5 or less"),
        "crps": (text.with_units("CRPS", settings.predictand_units), ""),
        "reliability": ("reliability (0 is best)", ""),
        "coverage": (f"coverage of the {shared.percent_level(settings.level)} intervals", ""),
        "msss_trend": ("MSSS of a trend alone", "0 or less"),
        "r_detrended": ("r once both are detrended", "0 or less"),
    }
    if settings.is_of_an_event:
        rows["msss"] = ("Brier skill score", "0 or less")
        rows |= {"brier": ("Brier score (0 is best)", ""), "roc_area": ("ROC area", "0.5 or less")}
    rows = {name: row for name, row in rows.items() if name in scores}
    values = [_written(name, scores[name]) for name in rows]
    columns = {"score": [title for title, _ in rows.values()]}
    if check.status.ndim:
        columns["all cells"] = values
        columns["5% to 95% of cells"] = [_range_of_cells(check, name) for name in rows]
    else:
        columns["value"] = values
    columns["with no skill"] = [no_skill for _, no_skill in rows.values()]
    return columns


def _range_of_cells(check: Hindcast, name: str) -> str:
    low, high = check.dataset[name].to_series().quantile([0.05, 0.95])
    return f"{_written(name, low)} to {_written(name, high)}"


def _written(name: str, score: float) -> str:
    if not np.isfinite(score):
        return "-"
    if name in ("rmse", "crps"):
        return text.number(score)
    if name == "coverage":
        return text.percent(score)
    return f"{score:z.3f}"


def _term_columns(check: Hindcast, weights: Floats) -> dict[str, Any]:
    """List the terms that the folds choose most often, with their means over the cells."""
    fitted = weights > 0

    def mean_of(name: str) -> Floats:
        by_cell = check.dataset[name].to_numpy().reshape(-1, len(weights))[:, fitted]
        return np.asarray(np.nan_to_num(by_cell) @ weights[fitted] / weights.sum())

    coef = mean_of("coef")
    frequency = mean_of("frequency")
    n_terms = len(coef)
    # A term of the final model goes before any that only some folds chose.
    prominence = frequency + (coef != 0)
    listed = np.sort(np.argsort(-prominence, kind="stable")[:_MOST_TERMS])
    term_title = "term"
    if n_terms > _MOST_TERMS:
        listed = listed[prominence[listed] > 0]
        term_title = f"term ({len(listed)} of {n_terms:,})"

    units = check.dataset["units"].to_numpy()[listed]
    estimate = "mean estimate" if check.status.ndim else "estimate"
    columns = {
        term_title: check.dataset["term"].to_numpy()[listed],
        "units" if any(units) else "": units,
        f"{estimate} from all years": [text.number(value) for value in coef[listed]],
    }
    if (frequency < 1 - _ROUNDING).any():
        columns["chosen in, share of folds"] = [text.percent(share) for share in frequency[listed]]
    return columns
