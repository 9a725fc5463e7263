"""Putting maps, amounts and tests in plain words."""

import math

import xarray as xr

from climreg.errors import listing
from climreg.results.area import MapDigest
from climreg.results.settings import Settings
from climreg.results.summary import number_range, percent_level
from climreg.show import text

# A finding describes so many terms or maps, and leaves the others to the tables.
MOST_DESCRIBED = 6
_MANY_CELLS = 20


def left_to_tables(count: int, noun: str) -> list[str]:
    """Point to what a finding leaves out of `count` terms or maps, if it leaves out any."""
    if count <= MOST_DESCRIBED:
        return []
    return [f"The tables hold {text.counted(count - MOST_DESCRIBED, f'more {noun}')}."]


def amount(value: float, units: str) -> str:
    """Write 0.2 of "K decade-1" as "0.2 K per decade"."""
    last = units.rpartition(" ")[2]
    divisor = last.removesuffix("-1")
    if divisor != last and divisor.isalpha():
        units = f"{units.removesuffix(last)}per {divisor}"
    if units == "1":
        units = ""
    return f"{text.number(value, 3)} {units}".strip()


def over_period(settings: Settings) -> str:
    """Write the period, to go inside a sentence."""
    return f" from {settings.period}" if settings.period else ""


def of_map(subject: str, digest: MapDigest, settings: Settings, units: str = "") -> str:
    """Describe the map of a statistic, for which `subject` holds the words."""
    if math.isnan(digest.mean):
        return f"{subject} could not be estimated in any cell."
    extent = digest.whole
    if len(digest.sizes) > 2:
        extent += f" and all of {listing(list(digest.sizes)[:-2])}"
    mean = amount(digest.mean, units)
    sentences = [f"{subject}{over_period(settings)} averages {mean} over the {extent}."]
    if math.prod(digest.sizes.values()) >= _MANY_CELLS:
        sentences.append(
            f"In nine cells out of ten it lies between {text.number(digest.low, 3)} and "
            f"{text.number(digest.high, 3)}."
        )
    rate = f"at a false discovery rate of {percent_level(settings.alpha)}"
    if digest.share_significant > 0:
        share = text.percent(digest.share_significant)
        sentences.append(f"It is significant in {share} of the tested {digest.whole}, {rate}.")
    elif digest.share_significant == 0:
        sentences.append(f"No cell is significant {rate}.")
    else:
        sentences.append("No cell could be tested.")
    return " ".join(sentences)


def of_test(
    test: xr.Dataset, settings: Settings, *, interval: str = "interval", allowing: str = ""
) -> str:
    """Say what one test finds, from its `pvalue` and any `lower` and `upper`.

    `interval` names the interval, and `allowing` says what else the p-value allows for.
    """
    pvalue = float(test["pvalue"])
    if math.isnan(pvalue):
        return "It could not be tested."
    evidence = f"p = {text.pvalue(pvalue)}".replace("= <", "< ")
    if "lower" in test and test["lower"].notnull():
        bounds = number_range(float(test["lower"]), float(test["upper"]), 3)
        evidence = f"{percent_level(settings.level)} {interval} {bounds}, {evidence}"
    verdict = "is significant" if pvalue <= settings.alpha else "could well be chance"
    if allowing:
        verdict += f", allowing for {allowing}"
    return f"That {verdict} ({evidence})."
