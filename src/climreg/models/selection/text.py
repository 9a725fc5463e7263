"""The summary of a selection, and its path."""

from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Booleans
from climreg.errors import listing
from climreg.models.selection.result import Selection
from climreg.models.selection.settings import ChoiceSettings
from climreg.results import summary as shared
from climreg.results.area import Weights, fitted_weights
from climreg.results.result import Result
from climreg.show import text

_METHODS = {
    "subset": "the best subset",
    "forward": "forward selection",
    "backward": "backward elimination",
    "stepwise": "stepwise selection",
    "ridge": "ridge regression",
    "lasso": "the lasso",
    "elastic-net": "the elastic net",
}
_CRITERIA = {
    "bic": "BIC",
    "aic": "AIC",
    "aicc": "AICc",
    "cp": "Mallows' Cp",
    "adj_r2": "adjusted R2",
    "press": "PRESS",
    "cv": "cross-validated mean squared error",
    "gcv": "generalised cross-validation",
    "f": "residual sum of squares",
    "objective": "objective",
}
# These criteria leave out single rows, and so take the rows as independent.
BLIND_TO_CORRELATION = ("press", "gcv")
_MOST_LISTED = 40
_RIDGE_STEPS_LISTED = 20
_NO_PVALUES = (
    "There are no p-values: ordinary ones would ignore that the data chose the model. To see how "
    "firm the choice is, use stability() or --stability."
)


def summary(choice: Selection) -> text.Text:
    """Describe what was chosen."""
    settings = choice.settings
    weights = fitted_weights(choice.status)
    fitted = weights.values > 0
    facts = sample_facts(choice, fitted)
    facts["Errors"] = shared.errors_fact(settings, _effect_of_errors(settings))
    facts["Leads"] = settings.lags
    facts["Method"] = method_in_words(settings)
    facts |= shared.cell_facts(choice, int(fitted.sum()))
    blocks = [text.heading(f"Selection for {shared.predictand(settings)}", facts.items())]
    if fitted.any():
        blocks.append(_field(choice, weights) if choice.status.ndim else _series(choice))
    return text.blocks(*blocks, _NO_PVALUES)


def sample_facts(result: Result[Any], fitted: Booleans) -> shared.Facts:
    """Say which rows the `fitted` cells have, or all cells if none was fitted."""
    counts = result.dataset["nobs"].to_numpy()
    return shared.sample_facts(result.settings, counts[fitted] if fitted.any() else counts)


def criterion_in_words(settings: ChoiceSettings) -> str:
    """Name the criterion."""
    return _CRITERIA[str(settings.criterion)]


def method_in_words(settings: ChoiceSettings) -> str:
    """Say how the model is chosen."""
    method = _METHODS[settings.method]
    if settings.criterion == "f":
        method += f", with F to enter {settings.f_enter:g} and to leave {settings.f_leave:g}"
    elif settings.criterion == "objective":
        method += ", at the penalty given"
    else:
        method += f" by {criterion_in_words(settings)}"
    details = [method]
    if settings.folds is not None:
        details.append(f"{settings.folds} folds")
    if settings.rule == "1se":
        details.append("one-standard-error rule")
    if settings.l1_ratio is not None:
        details.append(f"l1_ratio {settings.l1_ratio:g}")
    if settings.max_terms is not None:
        details.append(f"at most {text.counted(settings.max_terms, 'term')}")
    return "; ".join(details)


def path_table(path: xr.Dataset, method: str) -> str:
    """List the models along the path of one series, leaving out steps that change no member."""
    dims = path["score"].dims
    models = path.stack(model=dims).transpose("model", ...).dropna("model", subset=["score"])
    selected = models["selected"].to_numpy()
    if method == "ridge":  # its members never change
        shown = np.arange(len(selected)) % max(1, len(selected) // _RIDGE_STEPS_LISTED) == 0
    else:
        shown = np.ones(len(selected), np.bool_)
        shown[1:] = (selected[1:] != selected[:-1]).any(axis=1)

    columns: dict[str, Any] = {str(dim): models[dim].to_numpy()[shown] for dim in dims}
    for name in ("penalty", "score", "score_stderr", "r2"):
        if name in models:
            columns[name] = [text.number(value, 5) for value in models[name].to_numpy()[shown]]
    names = path["term"].to_numpy()
    members = ["members", *(listing(names[marks], 12) or "none" for marks in selected[shown])]
    rows = text.table(columns, left=0).splitlines()
    lines = [text.paragraph(words, f"{row}  ") for row, words in zip(rows, members, strict=True)]
    return "\n".join(["Path", *lines])


def _effect_of_errors(settings: ChoiceSettings) -> str:
    if settings.errors == "classical":
        return "The rows are taken as independent."
    if settings.criterion in BLIND_TO_CORRELATION:
        return "This criterion makes no allowance for that; cv does."
    if settings.criterion in ("cv", "objective"):
        return "Rows are held out in consecutive blocks."
    return "A candidate that red noise could mimic costs more."


def _series(choice: Selection) -> text.Text:
    n_forced = choice.settings.forced
    selected = choice.selected.to_numpy()
    listed = np.flatnonzero(selected)[:_MOST_LISTED]
    table = choice.dataset.isel(term=listed)
    names = shared.term_columns(table)
    values = {
        "estimate": [text.number(coef, 5) for coef in table["coef"].to_numpy()],
        "": ["always in" if term < n_forced else "" for term in listed],
    }

    n_candidates = len(selected) - n_forced
    chosen = f"{selected[n_forced:].sum():,} of {text.counted(n_candidates, 'candidate')}"
    if selected.sum() > _MOST_LISTED:
        chosen += f"; the first {_MOST_LISTED} terms are listed"
    facts = {"Chosen": chosen}
    if len(selected) <= _MOST_LISTED:
        facts["Left out"] = listing(choice.dataset["term"].to_numpy()[~selected], _MOST_LISTED)
    if choice.penalty > 0:
        facts["Penalty"] = text.number(float(choice.penalty))
    score = text.number(float(choice.score), 5)
    facts["Score"] = f"{score} ({criterion_in_words(choice.settings)})"
    return text.blocks(text.table(names | values, left=len(names)), text.facts(facts.items()))


def _field(choice: Selection, weighting: Weights) -> text.Text:
    n_forced = choice.settings.forced
    weights = weighting.values.ravel()
    selected = choice.selected.to_numpy().reshape(-1, len(weights))
    coef = choice.coef.to_numpy().reshape(selected.shape)
    shares = np.array([weights.sum(where=cells) for cells in selected]) / weights.sum()
    listed = np.arange(len(selected))
    if len(listed) > _MOST_LISTED:
        listed = np.argsort(-shares, kind="stable")[:_MOST_LISTED]

    def mean_where_chosen(term: int) -> float:
        if not shares[term]:
            return np.nan
        cells = selected[term] & (weights > 0)
        return float(np.average(coef[term, cells], weights=weights[cells]))

    names = shared.term_columns(choice.dataset[["units"]].isel(term=listed))
    values = {
        f"chosen in, share of {weighting.whole}": [text.percent(shares[term]) for term in listed],
        "mean estimate there": [text.number(mean_where_chosen(term)) for term in listed.tolist()],
    }
    share_empty = weights.sum(where=~selected[n_forced:].any(axis=0)) / weights.sum()
    chosen = (
        f"{shares[n_forced:].sum():.3g} of {text.counted(len(selected) - n_forced, 'candidate')} "
        f"on average; none in {text.percent(share_empty)} of the {weighting.whole}"
    )
    return text.blocks(
        text.table(names | values, left=len(names)), text.facts([("Chosen", chosen)])
    )
