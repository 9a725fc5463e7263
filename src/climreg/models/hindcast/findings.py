"""Saying in words whether a hindcast has skill, and what might mislead."""

import math
from collections.abc import Mapping

import numpy as np
import xarray as xr

from climreg.core.hindcast.terciles import categories_of
from climreg.core.status import Status
from climreg.models.hindcast.result import Hindcast
from climreg.results.area import cell_weights
from climreg.results.summary import percent_level
from climreg.show import text

Scores = Mapping[str, float]
_FEW_REPLICATES = 499
# From this share of the values at a tercile, the categories are said not to be thirds.
_MANY_TIES = 0.15
# A trend is worth a sentence once it removes this share of climatology's squared error.
_NOTABLE_TREND = 0.05
# A skill score that rounds to 0%.
_NO_DIFFERENCE = 0.005


def scores_of(check: Hindcast) -> dict[str, float]:
    """Give the scores of the whole area as plain numbers."""
    return {str(name): float(score) for name, score in check.area_scores().items()}


def findings(check: Hindcast, scores: Scores) -> list[str]:
    """Give the verdict on skill, and then any reasons for care."""
    settings = check.settings
    sentences = [_verdict(check, scores), settings.late, _ties(check.dataset)]
    is_trend_alone = (
        check.dataset.sizes["term"] <= 2
        and settings.trend_origin is not None
        and settings.method not in ("pcr", "cca", "combination")
    )
    if not is_trend_alone:
        sentences.append(_against_trend(scores, settings.alpha))
    if check.status.size > 1 and 0 < settings.replicates < _FEW_REPLICATES:
        sentences.append(
            f"With {settings.replicates} replicates, no p is below "
            f"{1 / (1 + settings.replicates):.2g}, which can hide skill from the false discovery "
            "rate. Use more."
        )
    if scores["r"] < 0 and scores["r_climatology"] < 0:
        sentences.append(
            "A negative r is what validation gives where there is no signal, and is no reason to "
            "reverse the forecast. Withholding high years lowers the mean of the rest, so each "
            "fold's mean leans away from the years that it predicts. The fold means alone give "
            f"r = {scores['r_climatology']:.2f}."
        )
    return [sentence for sentence in sentences if sentence]


def cautions(check: Hindcast, scores: Scores) -> list[str]:
    """Give the warnings that go with a forecast."""
    ties = _ties(check.dataset)
    sentences = [check.settings.late]
    is_local = check.status.ndim and scores["pvalue"] <= check.settings.alpha
    if is_local and scores["msss"] <= 0:
        sentences.append(
            "The skill is local, so rely on this forecast only where r is significant."
        )
    elif scores["msss"] <= 0 or scores["pvalue"] > check.settings.alpha:
        where = " over the whole area" if check.status.ndim else ""
        warning = f"The hindcast showed no skill{where}, so do not rely on this forecast."
        if not (ties or check.settings.family):
            warning += " Climatology gives each category a third."
        sentences.append(warning)
    return [sentence for sentence in (*sentences, ties) if sentence]


def of_forecast(forecast: xr.Dataset, units: str, level: float) -> list[str]:
    """Put the last forecast of one series in words."""
    predicted = forecast["predicted"]
    if predicted.ndim > 1 or predicted[-1].isnull():
        return []
    dim = predicted.dims[0]
    last = forecast.isel({dim: -1})
    when = f" for {text.label(forecast.indexes[dim][-1])}" if dim in forecast.indexes else ""
    value = f"The forecast{when} is {text.number(float(last['predicted']))} {units}".strip()
    if "probability" not in forecast:
        return [f"{value}."]
    bounds = f"{text.number(float(last['lower']))} to {text.number(float(last['upper']))}"
    value += f" ({percent_level(level)} interval {bounds})."
    if last["probability"].isnull().any():
        return [f"{value} Its terciles are equal, so no chances are given."]
    below, normal, above = last["probability"].to_numpy()
    return [
        f"{value} The chances are {below:.0%} below normal, {normal:.0%} near it and {above:.0%} "
        "above."
    ]


def _verdict(check: Hindcast, scores: Scores) -> str:
    msss = scores["msss"]
    pvalue = scores["pvalue"]
    alpha = check.settings.alpha
    if math.isnan(msss):
        return "There are no skill scores, since y does not vary."
    error = _error_against_climatology(msss)
    if math.isnan(pvalue):
        return f"{'Skill was not tested' if msss > 0 else 'No skill'}. The {error}."

    if check.status.ndim:
        verdict = "No skill shown: r is significant in no cell"
        if pvalue <= alpha:
            share = text.percent(scores["significant"])
            whole = cell_weights(check.status).whole
            skill = "Skill" if msss > 0 else "Local skill only"
            verdict = f"{skill}: r is significant in {share} of the tested {whole}"
        return (
            f"{verdict}, at a false discovery rate of {percent_level(alpha)}. Over all cells, the "
            f"{error}."
        )

    test = f"r = {scores['r']:.2f}, p = {text.pvalue(pvalue)}"
    if pvalue <= alpha and msss > 0:
        return f"The hindcasts have skill ({test}). Their {error}."
    if pvalue <= alpha:
        return (
            f"No skill as they stand: the {error}. Yet the hindcasts follow y better than chance "
            f"({test}), so a smaller model may have some."
        )
    if msss >= _NO_DIFFERENCE:
        return f"No skill shown. The {error}, but chance could do as well ({test})."
    return f"No skill. The {error} ({test}), so the model does no better than the usual value."


def _error_against_climatology(msss: float) -> str:
    if abs(msss) < _NO_DIFFERENCE:
        return "mean squared error is the same as that of climatology"
    direction = "smaller" if msss > 0 else "larger"
    return f"mean squared error is {abs(100 * msss):.0f}% {direction} than that of climatology"


def _against_trend(scores: Scores, alpha: float) -> str | None:
    """Say what the predictors add to a straight trend, if that has any skill itself."""
    of_trend = scores["msss_trend"]
    of_model = scores["msss"]
    if not of_trend > _NOTABLE_TREND:
        return None
    comparison = (
        f"A straight trend alone has an MSSS of {of_trend:.2f}, against the model's "
        f"{of_model:.2f}. Once both are detrended, r is {scores['r_detrended']:.2f}"
    )
    if "pvalue_detrended" not in scores:
        return (
            f"{comparison}. To test what the predictors add to the trend, set trend=True (--trend)."
        )
    pvalue = scores["pvalue_detrended"]
    if math.isnan(pvalue):
        return f"{comparison}."
    does_add = max(pvalue, scores["pvalue"]) <= alpha and of_model > of_trend
    adds = "add skill" if does_add else "are not shown to add anything"
    return f"{comparison} (p = {text.pvalue(pvalue)}): the predictors {adds} to the trend."


def _ties(dataset: xr.Dataset) -> str | None:
    """State the categories' true shares, where many values equal a tercile."""
    if "threshold" not in dataset:
        return None
    observed = dataset["observed"].to_numpy()
    threshold = dataset["threshold"].to_numpy()
    verified = ~np.isnan(observed + threshold[:, 0])
    if not verified.any():
        return None
    share_tied = (observed[:, None] == threshold).any(axis=1)[verified].mean()
    if share_tied < _MANY_TIES:
        return None
    happened = np.moveaxis(categories_of(observed, threshold), 1, 0)
    below, normal, above = happened[:, verified].mean(axis=1)
    sentence = (
        f"{share_tied:.0%} of the values equal a tercile, as dry seasons do at zero, so the "
        f"categories are not thirds: {below:.0%} of the values are below normal, "
        f"{normal:.0%} near it and {above:.0%} above."
    )
    if (dataset["status"].to_numpy() & Status.MOSTLY_TIED).any():
        sentence += " Where the two terciles are equal, no probabilities are given."
    return sentence
