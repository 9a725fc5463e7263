"""The sentences that the methods paragraphs of all families share."""

from collections.abc import Sequence
from typing import Any

from climreg.core.serial.noise import N_STATIONARY
from climreg.errors import listing
from climreg.results import summary
from climreg.results.result import Result
from climreg.results.settings import ModelSettings, Settings
from climreg.show import text

ERROR_MODELS = {
    "serial": (
        "Standard errors, degrees of freedom and p-values allow for serial correlation: the "
        f"sandwich variance was averaged over {N_STATIONARY} stationary noise models and, for "
        "predictors other than time, models with a drift, each weighted by its fit to the low "
        "frequencies of the residuals. Higher frequencies and each calendar month enter with "
        "their observed variance."
    ),
    "control": (
        "The variance of each estimate is its mean square over all segments, as long as the "
        "record, of unforced variability that was given separately."
    ),
    "classical": "Tests take the errors as independent and of equal variance.",
    "quasi": "Tests take the rows as independent, and estimate their spread.",
    "neff": (
        "Tests use an effective sample size of n(1 - r)/(1 + r), where r is the lag-1 "
        "autocorrelation of the residuals."
    ),
    "hac": "Standard errors are those of Newey and West, with Bartlett weights.",
    "hc3": (
        "Standard errors are heteroscedasticity-consistent (HC3), and take the errors as "
        "independent."
    ),
    "gls": "The errors were modelled as AR(1), by restricted maximum likelihood.",
}
_MOST_NAMES = 12
_NAMES_SHOWN = 10


def paragraph(settings: Settings, model: str, *rest: str) -> str:
    """Join the sentence on the model, those on the data, the `rest`, and the version used."""
    sentences = [model]
    if settings.period:
        extent = f"run from {settings.period} ({text.counted(settings.rows, 'time step')})"
        if settings.time_step == "undated":
            sentences.append(f"The data {extent}.")
        else:
            sentences.append(f"The data are {settings.time_step} and {extent}.")
    if settings.prepared:
        sentences.append(f"They were prepared as follows. {settings.prepared}.")
    if isinstance(settings, ModelSettings) and settings.lags:
        sentences.append(f"Predictors lead as follows: {settings.lags}.")
    if settings.cycle:
        sentences.append(f"The cycle was fitted with the model, as {settings.cycle}.")
    sentences += [*rest, f"The computations used {settings.source}."]
    return " ".join(sentence for sentence in sentences if sentence)


def subject(result: Result[Any]) -> str:
    """Name y, and say if it has many cells."""
    name = summary.predictand(result.settings)
    return f"{name} in each cell" if result.cell_dims else name


def and_joined(names: Sequence[str]) -> str:
    """Write "a, b and c", cutting a long list short."""
    if len(names) > _MOST_NAMES:
        return f"{listing(names[:_NAMES_SHOWN])} and {len(names) - _NAMES_SHOWN:,} others"
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def two_sided_tests(settings: Settings, n_tests: int) -> list[str]:
    """Give the sentences on the level of the tests."""
    return [
        f"Tests are two-sided, at the {summary.percent_level(settings.alpha)} level.",
        false_discoveries(settings, n_tests),
    ]


def false_discoveries(settings: Settings, n_tests: int) -> str:
    """Say how many tests were allowed for, if there were many."""
    if n_tests <= 1:
        return ""
    return (
        "Over many tests, the false discovery rate was held to "
        f"{summary.percent_level(settings.alpha)} by the Benjamini-Hochberg procedure."
    )
