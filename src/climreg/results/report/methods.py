"""The sentences that the methods paragraphs of all families share."""

from collections.abc import Sequence
from typing import Any

from climreg.core.serial.noise import N_STATIONARY
from climreg.errors import listing
from climreg.results import summary
from climreg.results.report.references import cite
from climreg.results.result import Result
from climreg.results.settings import ModelSettings, Settings
from climreg.show import text

_ERROR_MODELS = {
    "serial": (
        "Standard errors, degrees of freedom and p-values allow for serial correlation: the "
        f"sandwich variance was averaged over {N_STATIONARY} stationary noise models and, for "
        "predictors other than time, models with a drift, each weighted by its fit to the low "
        "frequencies of the residuals. Higher frequencies{months} enter with their observed "
        "variance."
    ),
    "control": (
        "The variance of each estimate is its mean square over all segments, as long as the "
        f"record, of unforced variability that was given separately {cite('Allen and Tett 1999')}."
    ),
    "classical": "Tests take the errors as independent and of equal variance.",
    "quasi": (
        f"Tests take the rows as independent, and estimate their spread {cite('Wedderburn 1974')}."
    ),
    "neff": (
        "Tests use an effective sample size of n(1 - r)/(1 + r), where r is the lag-1 "
        f"autocorrelation of the residuals {cite('Santer et al. 2000')}."
    ),
    "hac": (
        "Standard errors are consistent under heteroscedasticity and autocorrelation, with "
        f"Bartlett weights {cite('Newey and West 1987')}."
    ),
    "hc3": (
        "Standard errors take the errors as independent, and are heteroscedasticity-consistent, "
        f"in the form HC3 {cite('MacKinnon and White 1985')}."
    ),
    "gls": (
        "The errors were modelled as AR(1), by restricted maximum likelihood "
        f"{cite('Patterson and Thompson 1971')}."
    ),
}
_MOST_NAMES = 12
_NAMES_SHOWN = 10


def paragraph(settings: Settings, model: str, *rest: str, own: Sequence[str] = ()) -> str:
    """Join the sentence on the model, those on the data, the `rest`, and the version used.

    `own` names the methods that are climreg's own, for which there is no paper to cite.
    """
    sentences = [model]
    if settings.period:
        extent = f"run from {settings.period} ({text.counted(settings.rows, 'time step')})"
        if settings.time_step == "undated":
            sentences.append(f"The data {extent}.")
        else:
            sentences.append(f"The data are {settings.step_in_words} and {extent}.")
    if settings.prepared:
        sentences.append(f"They were prepared as follows. {settings.prepared}.")
    if isinstance(settings, ModelSettings) and settings.lags:
        sentences.append(f"Predictors lead as follows: {settings.lags}.")
    if settings.cycle:
        sentences.append(f"The cycle was fitted with the model, as {settings.cycle}.")
    sentences += [*rest, f"The computations used {settings.source}.", _ownership(own)]
    return " ".join(sentence for sentence in sentences if sentence)


def error_model(settings: Settings) -> str:
    """Describe the model of the errors. Only data finer than yearly have calendar months."""
    step = settings.time_step or "undated"
    has_months = step != "undated" and "year" not in step
    months = " and each calendar month" if has_months else ""
    return _ERROR_MODELS[settings.errors].format(months=months)


def own_test(settings: Settings) -> list[str]:
    """Name the test for `paragraph`, if it is climreg's own."""
    return ["the allowance for serial correlation"] if settings.errors == "serial" else []


def _ownership(own: Sequence[str]) -> str:
    if not own:
        return ""
    verb = "is" if len(own) == 1 else "are"
    return (
        f"Of these methods, {and_joined(own)} {verb} climreg's own, and {verb} described in its "
        "manual rather than in a published paper."
    )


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


def skill_scores(*, of_terciles: bool) -> str:
    """Name the scores of a forecast's skill."""
    sentence = f"Skill is given by the mean squared skill score {cite('Murphy 1988')}"
    if of_terciles:
        sentence += f" and by that of the ranked probability score {cite('Epstein 1969')}"
    return f"{sentence}."


def false_discoveries(settings: Settings, n_tests: int) -> str:
    """Say how many tests were allowed for, if there were many."""
    if n_tests <= 1:
        return ""
    return (
        "Over many tests, the false discovery rate was held to "
        f"{summary.percent_level(settings.alpha)} "
        f"{cite('Benjamini and Hochberg 1995', 'Wilks 2016')}."
    )
