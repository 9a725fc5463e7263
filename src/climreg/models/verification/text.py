"""The summary of a verification."""

import math

import xarray as xr

from climreg.core.given_forecast.run import MEMBERS, PROBABILITIES
from climreg.models.verification.result import Verification
from climreg.models.verification.settings import VerificationSettings
from climreg.models.verification.statistics import SCORES
from climreg.results import summary as shared
from climreg.results.area import cell_weights
from climreg.show import text


def summary(result: Verification) -> text.Text:
    """Say what was verified, give one verdict, and list the scores."""
    settings = result.settings
    nobs = result["nobs"].to_numpy()
    facts: shared.Facts = {"Forecast": forecast_words(settings)}
    facts |= shared.sample_facts(settings, nobs[nobs > 0])
    if settings.errors == "serial":
        facts["Errors"] = shared.errors_fact(settings, "The p-value allows for serial correlation.")
    facts["Cycle"] = settings.cycle and f"{settings.cycle}, in the climatology and the test"
    facts["Base"] = base_words(settings)
    facts |= shared.cell_facts(result, int((nobs > 0).sum()))
    scores = result.area_scores()
    return text.blocks(
        text.heading(f"Verification against {shared.predictand(settings)}", facts.items()),
        verdict(result, scores),
        _table(scores),
        _legend(result),
    )


def forecast_words(settings: VerificationSettings) -> str:
    """Name the forecast and its kind."""
    if settings.forecast_kind == MEMBERS:
        return f"{settings.forecast}, {text.counted(settings.members or 0, 'member')}"
    if settings.forecast_kind == PROBABILITIES:
        return f"{settings.forecast}, tercile probabilities"
    return f"{settings.forecast}, single values"


def base_words(settings: VerificationSettings) -> str:
    """Say where the climatology and its terciles come from."""
    return f"the observations of {settings.base or 'the times verified'}"


def verdict(result: Verification, scores: xr.Dataset) -> str:
    """Give one finding, from the test and the comparison with climatology together."""
    skill_name = "msss" if "msss" in scores else "rpss"
    skill = float(scores[skill_name])
    against = f"{skill_name} = {text.number(skill, 3)}"
    share = float(scores["significant"])
    if math.isnan(share):
        return "The forecast could not be tested: there are too few values, or they do not vary."
    evidence = _evidence(result, scores)
    if not share:
        return f"No skill is shown: the correlation could be chance ({evidence})."
    if math.isnan(skill):
        return f"The forecast follows the observations ({evidence})."
    if skill > 0:
        return f"The forecast has skill ({evidence}), with less error than climatology ({against})."
    return (
        f"The forecast follows the observations ({evidence}), but as it stands its error is no "
        f"less than climatology's ({against}). Calibrate it, as hindcast does."
    )


def _evidence(result: Verification, scores: xr.Dataset) -> str:
    correlation = f"{result.tested} = {text.number(float(scores[result.tested]), 3)}"
    if not result.cell_dims:
        return f"{correlation}, p = {text.pvalue(float(result['pvalue']))}"
    share = text.percent(float(scores["significant"]))
    return (
        f"mean {correlation}, significant in {share} of the {cell_weights(result.status).whole} "
        f"at a false discovery rate of {result.settings.alpha:g}"
    )


def _table(scores: xr.Dataset) -> text.Text:
    names = [name for name in SCORES if name in scores]
    columns = {
        "score": names,
        "meaning": [SCORES[name] for name in names],
        "value": [text.number(float(scores[name])) for name in names],
    }
    return text.table(columns, left=2)


def _legend(result: Verification) -> text.Text:
    sentences = []
    if result.cell_dims:
        by_area = ", weighted by area" if cell_weights(result.status).by_area else ""
        sentences.append(f"Values are over all cells{by_area}.")
    if "r_anomaly" in result.dataset:
        sentences.append("r, spearman and two_afc include the annual cycle, which anyone can tell.")
    if result.settings.forecast_kind == MEMBERS:
        sentences.append("Probabilities are the shares of members in the observed terciles.")
    return text.paragraph(" ".join(sentences))
