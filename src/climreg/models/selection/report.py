"""The report of a selection."""

import functools

import numpy as np
import xarray as xr

from climreg.design.spec import INTERCEPT, TREND
from climreg.errors import listing
from climreg.models.selection.figures import draw_stability
from climreg.models.selection.result import Selection
from climreg.models.selection.settings import ChoiceSettings, SelectionSettings
from climreg.models.selection.text import BLIND_TO_CORRELATION, method_in_words
from climreg.results.area import Weights, fitted_weights
from climreg.results.report import methods
from climreg.results.report.findings import MOST_DESCRIBED
from climreg.results.report.references import cite
from climreg.results.report.sections import MAP_CAPTION, Sections, independence_check
from climreg.show import text

POOL_CAPTION = "The coefficient of each cell of the predictor field."
_CAPTIONS = {
    "map": MAP_CAPTION,
    "pool": POOL_CAPTION,
    "subsets": "The models compared. Each row is one, with its terms filled in.",
    "path": "The coefficients as the penalty grows, and the criterion that chose it.",
}
_STABILITY_CAPTION = (
    "How often resamples choose each candidate, beside how often they do once it is unlinked "
    "from y."
)
_RESAMPLES = 100
# The work to cite for a method, or for a criterion.
_WORKS = {
    "ridge": "Hoerl and Kennard 1970",
    "lasso": "Tibshirani 1996",
    "elastic-net": "Zou and Hastie 2005",
    "cca": "Barnett and Preisendorfer 1987",
    "bic": "Schwarz 1978",
    "aic": "Akaike 1974",
    "aicc": "Hurvich and Tsai 1989",
    "cp": "Mallows 1973",
    "press": "Allen 1974",
    "gcv": "Golub et al. 1979",
}


def sections(choice: Selection) -> Sections:
    """Give what the report adds to the summary. A quick choice is repeated on resamples too."""
    weights = fitted_weights(choice.status)
    is_fitted_series = not choice.status.ndim and weights.values.any()
    shares = None
    if is_fitted_series and choice.settings.method != "ridge" and choice.is_quick:
        shares = choice.stability(_RESAMPLES)

    report = Sections(_findings(choice, weights), _methods(choice), _checks(choice, shares))
    for kind, caption in _CAPTIONS.items():
        report.add_figure(choice, kind, caption)
    if shares is not None:
        report.figures.append(
            (functools.partial(draw_stability, choice, shares), _STABILITY_CAPTION)
        )
    return report


def _findings(choice: Selection, weighting: Weights) -> list[str]:
    weights = weighting.values.ravel()
    if not weights.any():
        return ["No model could be fitted. The flags below say why."]
    settings = choice.settings
    names = choice.dataset["term"].to_numpy()[settings.forced :]
    selected = choice.selected.to_numpy()[settings.forced :].reshape(len(names), -1)
    shares = selected @ weights / weights.sum()
    candidates = text.counted(len(names), "candidate")
    y = settings.predictand

    if settings.method == "ridge":
        finding = f"Ridge regression keeps all {candidates} for {y}, and shrinks them."
    elif not shares.any():
        finding = f"Of {candidates}, none is worth a place in the model of {y}."
    elif choice.status.ndim:
        leading = np.argsort(-shares, kind="stable")[:MOST_DESCRIBED]
        listed = [
            f"{names[term]} in {text.percent(shares[term])}" for term in leading if shares[term]
        ]
        finding = (
            f"Of {candidates} for {y}, these are chosen in the greatest share of the "
            f"{weighting.whole}: {'; '.join(listed)}."
        )
    else:
        finding = f"Of {candidates}, the model of {y} takes {listing(names[shares > 0])}."
    caution = (
        "The data chose this model, so it fits them better than it would new data. A hindcast "
        "measures how well it predicts."
    )
    return [finding, caution]


def _methods(choice: Selection) -> str:
    settings = choice.settings
    candidates = text.counted(len(choice.terms) - settings.forced, "candidate predictor")
    model = (
        f"We chose among {candidates} of {methods.subject(choice)}, using "
        f"{method_in_words(settings)}{sources_of(settings)}."
    )
    forced = [
        f"the {term}" if term in (INTERCEPT, TREND) else term
        for term in choice.terms[: settings.forced]
    ]
    if forced:
        model += f" Every model held {methods.and_joined(forced)}."
    no_tests = "No p-values are given, since the data chose the model."
    allowance = _allowance_for_correlation(settings)
    return methods.paragraph(settings, model, allowance, no_tests, own=own_penalty(settings))


def sources_of(settings: ChoiceSettings) -> str:
    """Cite any works on a method of choosing and on its criterion, to follow their names."""
    names = (settings.method, settings.criterion)
    works = [_WORKS[name] for name in names if name in _WORKS]
    return f" {cite(*works)}" if works else ""


def own_penalty(settings: ChoiceSettings) -> list[str]:
    """Name the allowance for serial correlation, if the criterion made one."""
    without = (*BLIND_TO_CORRELATION, "cv", "objective", None)
    if settings.errors != "serial" or settings.criterion in without:
        return []
    return ["the criterion's allowance for serial correlation"]


def _allowance_for_correlation(settings: SelectionSettings) -> str:
    if settings.criterion == "cv":
        return "Folds were runs of consecutive rows."
    if not own_penalty(settings):
        return ""
    return (
        "To allow for serial correlation, each candidate's share of the penalty was multiplied by "
        "the variance inflation that the noise gives it."
    )


def _checks(choice: Selection, shares: xr.Dataset | None) -> text.Text:
    """Say how large the search was, and how often resamples repeat its choice."""
    settings = choice.settings
    independence = independence_check(settings)
    if settings.criterion in BLIND_TO_CORRELATION:
        independence = "This criterion takes the rows as independent."
    candidates = text.counted(len(choice.terms) - settings.forced, "candidate")
    checks = {
        "Independence": independence,
        "Size of the search": f"{candidates} on {text.counted(settings.rows, 'row')}.",
        "Stability": _stability_check(choice, shares),
    }
    return text.facts(checks.items())


def _stability_check(choice: Selection, shares: xr.Dataset | None) -> str:
    if shares is None:
        return (
            "Not checked here. The method stability (--stability) repeats the choice on resamples."
        )
    is_chosen = choice.selected.to_numpy()[choice.settings.forced :]
    frequencies = shares["frequency"][is_chosen].to_series()
    if frequencies.empty:
        return "See the figure of the resamples."
    listed = listing(f"{term} in {share:.0%}" for term, share in frequencies.items())
    return f"Resamples choose {listed}."
