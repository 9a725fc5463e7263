"""The summary of a fit whose errors are not Gaussian, and its findings."""

from collections.abc import Mapping
from dataclasses import replace

import xarray as xr

from climreg.core.significance import median
from climreg.design.spec import INTERCEPT, TREND
from climreg.models.regression.text import heading
from climreg.models.scored.result import ScoredFit
from climreg.results import summary
from climreg.results.area import MapDigest
from climreg.results.estimates.text import tables
from climreg.results.report.findings import MOST_DESCRIBED, amount, of_map, of_test, over_period
from climreg.show import text


def described(
    fit: ScoredFit, title: str, facts: summary.Facts, subject: str, *more: str
) -> text.Text:
    """Give the heading, the findings on a `subject` such as "the mean", the terms, and `more`."""
    return text.blocks(heading(fit, title, facts), *findings(fit, subject), tables(fit), *more)


def value_facts(fit: ScoredFit, labels: Mapping[str, str]) -> text.Text:
    """List some variables by their labels: a series' values, or the medians of a field."""
    facts = []
    for name, label in labels.items():
        value = text.number(median(fit.dataset[name].to_numpy()))
        if f"{name}_stderr" in fit.dataset and not fit.cell_dims:
            value += f" (std err {text.number(float(fit.dataset[f'{name}_stderr']), 3)})"
        facts.append((f"Median {label}" if fit.cell_dims else label[0].upper() + label[1:], value))
    return text.facts(facts)


def findings(fit: ScoredFit, subject: str) -> list[str]:
    """Say what each slope does to the `subject`, as people read it."""
    effects = fit.effects()
    terms = [term for term in fit.slopes if term != INTERCEPT][:MOST_DESCRIBED]
    if fit.status.size == 1:
        found = effects.squeeze(fit.cell_dims)
        return [_of_term(fit, subject, term, found.sel(term=term)) for term in terms]
    if len(fit.cell_dims) == 1 and fit.status.size * len(terms) <= MOST_DESCRIBED:
        (dim,) = fit.cell_dims
        return [
            f"{text.label(label)}: "
            f"{_of_term(fit, subject, term, effects.sel(term=term)[{dim: place}])}"
            for term in terms
            for place, label in enumerate(effects[dim].to_numpy())
        ]
    sentences = []
    for term in terms:
        # Ratios are averaged on the scale of the link, which gives their geometric mean.
        table = fit.dataset[["coef", "pvalue", "status"]].sel(term=term)
        digest = MapDigest.of(table, "coef", fit.significant(term), fit.settings.alpha)
        mean, low, high = fit.as_effect(xr.DataArray([digest.mean, digest.low, digest.high])).data
        digest = replace(digest, mean=mean, low=low, high=high)
        units = table["units"].item() if fit.effect_kind in ("plain", "other") else ""
        sentences.append(of_map(effect_name(fit, subject, term), digest, fit.settings, units))
    return sentences


def effect_name(fit: ScoredFit, subject: str, term: str) -> str:
    """Name one slope's effect, as in "The change in the mean, in percent a decade,"."""
    if fit.effect_kind == "percent":
        return f"The change in {subject}, in percent {per_unit(fit, term)},"
    if fit.effect_kind == "odds ratio":
        return f"The odds ratio {per_unit(fit, term)}"
    return f"The trend in {subject}" if term == TREND else f"The coefficient of {subject} on {term}"


def per_unit(fit: ScoredFit, name: str) -> str:
    """Give the words for one unit of a term, as in "per decade"."""
    spec = fit.state.matrix.spec
    (part, *more) = spec.terms[fit.terms.index(name)].parts
    if name == TREND and spec.clock is not None:
        return f"per {spec.clock.per}"
    if part.level is not None and not more:
        return f"where {part.variable} is {part.level} and not {spec.levels[str(part.variable)][0]}"
    return f"for each unit of {name}"


def _of_term(fit: ScoredFit, subject: str, term: str, found: xr.Dataset) -> str:
    effect = float(found["effect"])
    if found["effect"].isnull():
        return f"The term {term} could not be estimated. The flags and notes say why."
    opening = subject[0].upper() + subject[1:]
    unit = per_unit(fit, term) + (over_period(fit.settings) if term == TREND else "")
    match fit.effect_kind:
        case "percent":
            sentence = f"{opening} changes by {effect:+.3g}% {unit}"
        case "odds ratio":
            sentence = f"The odds are multiplied by {text.number(effect, 3)} {unit}"
        case "plain":
            size = amount(effect, fit.settings.predictand_units)
            sentence = f"{opening} changes by {'+' * (effect > 0)}{size} {unit}"
        case _:
            sentence = f"On the scale of the link, {subject} changes by {effect:+.3g} {unit}"
    return f"{sentence}. {of_test(found, fit.settings)}"
