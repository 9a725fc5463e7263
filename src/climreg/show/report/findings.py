"""What a result shows, in plain words. A hindcast's summary has its own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.status import Status
from climreg.design.spec import DesignSpec, Term
from climreg.errors import listing
from climreg.show import text

_MOST_SAID = 6
_MANY_CELLS = 20


def of_series(table: xr.Dataset, terms: Sequence[str], spec: DesignSpec) -> list[str]:
    """Describe the terms of one series' fit, most certain first if they are many."""
    settings, name = table.attrs, table.attrs["predictand"]
    if int(table["status"]) & Status.CONSTANT:
        return [f"{name} does not vary, so there is nothing to explain or test."]
    if len(terms) > _MOST_SAID:
        terms = sorted(terms, key=lambda term: float(table["pvalue"].sel(term=term).fillna(1)))
    found = []
    for term in terms[:_MOST_SAID]:
        own = table.sel(term=term)
        if own["coef"].isnull():
            found.append(f"The term {term} could not be estimated. The notes below say why.")
        else:
            found.append(_effect(own, spec.terms[spec.names.index(term)], spec) + _test(own))
    found += [others(len(terms) - _MOST_SAID, "term")] * (len(terms) > _MOST_SAID)
    if float(table["r2"]) >= 0:
        beyond = " that the cycle leaves" * ("cycle" in settings)
        found.append(f"The model explains {float(table['r2']):.0%} of the variance{beyond}.")
    return found + _misleading(table, terms)


def others(count: int, noun: str) -> str:
    """Point to what the finding leaves out."""
    return f"The tables hold {text.counted(count, f'more {noun}')}."


def of_maps(
    settings: Mapping[Any, Any], digests: Mapping[str, Mapping[str, Any]], units: Mapping[str, str]
) -> list[str]:
    """Describe maps, each under the words for its statistic."""
    found = []
    for what, digest in list(digests.items())[:_MOST_SAID]:
        if np.isnan(digest["mean"]):
            found.append(f"{what} could not be estimated in any cell.")
            continue
        whole, sizes = "area" if digest["by_area"] else "cells", digest["sizes"]
        over = whole + f" and all of {listing(list(sizes)[:-2])}" * (len(sizes) > 2)
        mean, (low, high) = _amount(digest["mean"], units.get(what, "")), digest["range"]
        said = f"{what}{_over(settings)} averages {mean} over the {over}."
        if math.prod(sizes.values()) >= _MANY_CELLS:
            said += (
                f" In nine cells out of ten it lies between {text.number(low, 3)} and "
                f"{text.number(high, 3)}."
            )
        share, rate = (
            digest["share_fdr"],
            f"at a false discovery rate of {100 * settings['alpha']:g}%",
        )
        if share > 0:
            said += f" It is significant in {text.percent(share)} of the tested {whole}, {rate}."
        else:
            said += (
                f" No cell is significant {rate}." if share == 0 else " No cell could be tested."
            )
        found.append(said)
    return found


def of_correlations(table: xr.Dataset, subjects: Sequence[str]) -> list[str]:
    """Describe the strongest of some correlations, which lie along one dimension."""
    found, (dim,) = [], table["r"].dims
    period = _over(table.attrs) * (len(subjects) == 1)  # several may each have their own
    for place in np.argsort(-np.abs(table["r"].to_numpy()), kind="stable")[:_MOST_SAID]:
        own = table.isel({dim: place})
        if np.isnan(r := float(own["r"])):
            found.append(f"The correlation of {subjects[place]} is not defined.")
            continue
        lag = ""
        if "lag" in own.data_vars:
            steps, step = float(own["lag"]), table.attrs.get("lag_step")
            leader = "second" if steps > 0 else "first"
            lag = f", where the {leader} leads by {text.lasting(abs(steps), step)}"
            lag = " at its best lag" + (lag if steps else ", which is zero")
        found.append(f"The correlation of {subjects[place]}{period} is {r:z.2f}{lag}{_test(own)}")
    return found


def of_selection(table: xr.Dataset, weights: Floats, whole: str) -> list[str]:
    """Say what was chosen. `weights` are the cells' areas, and zero where there is no fit."""
    settings = table.attrs
    if not weights.any():
        return ["No model could be fitted. The flags below say why."]
    names = table["term"].to_numpy()[settings["forced"] :]
    marks = table["selected"].to_numpy()[settings["forced"] :].reshape(len(names), -1)
    shares, among = marks @ weights.ravel() / weights.sum(), text.counted(len(names), "candidate")
    if settings["method"] == "ridge":
        said = f"Ridge regression keeps all {among} for {settings['predictand']}, and shrinks them."
    elif not shares.any():
        said = f"Of {among}, none is worth a place in the model of {settings['predictand']}."
    elif table["status"].ndim:
        top = [k for k in np.argsort(-shares, kind="stable")[:_MOST_SAID] if shares[k]]
        each = "; ".join(f"{names[k]} in {text.percent(shares[k])}" for k in top)
        said = (
            f"Of {among} for {settings['predictand']}, these are chosen in the greatest share of "
            f"the {whole}: {each}."
        )
    else:
        said = (
            f"Of {among}, the model of {settings['predictand']} takes {listing(names[shares > 0])}."
        )
    return [
        said,
        "The data chose this model, so it fits them better than it would new data. A hindcast "
        "measures how well it predicts.",
    ]


def _effect(own: xr.Dataset, term: Term, spec: DesignSpec) -> str:
    """Say what a coefficient means, where it has a plain meaning."""
    settings, coef, units = own.attrs, float(own["coef"]), own["units"].item()
    name, more = settings["predictand"], "higher" if coef > 0 else "lower"
    rest = [each for each in spec.terms if each.parts and each.group != term.group]
    used = {(part.variable, part.lag) for part in term.parts}
    # A power or an interaction cannot be held fixed while its variable moves.
    if len(term.parts) > 1 or any(
        each is not term
        and (part.variable, part.lag) in used
        and (len(each.parts) > 1 or not part.level)
        for each in spec.terms
        for part in each.parts
    ):
        return f"The coefficient of {term.name} is {_amount(coef, units)}"
    if not term.parts:
        return f"The mean of {name} is {_amount(coef, units)}"
    (part,), size = term.parts, _amount(abs(coef), settings["predictand_units"])
    if part.level is not None:
        reference = spec.levels[str(part.variable)][0]
        if not spec.intercept:
            return f"The coefficient of {term.name} is {_amount(coef, units)}"
        said = (
            f"{name} is {more} by {size} where {part.variable} is {part.level} than where it is "
            f"{reference}"
        )
    elif term.name == "trend":
        said = (
            f"{name} {'rose' if coef > 0 else 'fell'} by "
            f"{_amount(abs(coef), units)}{_over(settings)}"
        )
    else:
        said = f"{name} is {more} by {size} for each unit of {term.name}"
    return said + ", with the other terms held fixed" * bool(rest)


def _amount(value: float, units: str) -> str:
    """Write "0.2 K per decade"."""
    if (last := units.rpartition(" ")[2]).endswith("-1") and last[:-2].isalpha():
        units = f"{units.removesuffix(last)}per {last[:-2]}"
    return f"{text.number(value, 3)} {'' if units == '1' else units}".strip()


def _over(settings: Mapping[Any, Any]) -> str:
    return f" from {settings['period']}" if "period" in settings else ""


def _test(own: xr.Dataset) -> str:
    """End a sentence with an interval, and say what the test finds."""
    p, settings = float(own["pvalue"]), own.attrs
    if np.isnan(p):
        return ". It could not be tested."
    evidence = f"p = {text.pvalue(p)}".replace("= <", "< ")
    if "lower" in own and own["lower"].notnull():
        bounds = " to ".join(text.number(float(own[end]), 3) for end in ("lower", "upper"))
        what = " of the coefficient" * ("coef" in own and float(own["coef"]) < 0)
        evidence = f"{100 * settings['level']:g}% interval{what} {bounds}, {evidence}"
    search = ", allowing for the search" * ("searched" in settings)
    verdict = "is significant" if p <= settings["alpha"] else "could well be chance"
    return f". That {verdict}{search} ({evidence})."


def _misleading(table: xr.Dataset, terms: Sequence[str]) -> list[str]:
    if "pvalue_classical" not in table:
        return []
    own, alpha = table.sel(term=list(terms)), table.attrs["alpha"]
    names = own["term"].to_numpy()[
        ((own["pvalue_classical"] <= alpha) & (own["pvalue"] > alpha)).to_numpy()
    ]
    return (
        [
            f"A test that took the errors as independent would have called {listing(names)} "
            "significant."
        ]
        if len(names)
        else []
    )
