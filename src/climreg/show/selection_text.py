"""The summary of a selection, and its path."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Booleans, Floats
from climreg.errors import listing
from climreg.show import fit_text, text

_METHODS = {
    "subset": "the best subset",
    "forward": "forward selection",
    "backward": "backward elimination",
    "stepwise": "stepwise selection",
    "ridge": "ridge regression",
    "lasso": "the lasso",
    "elastic-net": "the elastic net",
}
CRITERIA = {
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
_MOST_LISTED = 40
_NO_PVALUES = (
    "There are no p-values: ordinary ones would ignore that the data chose the model. To see how "
    "firm the choice is, use stability() or --stability."
)


def describe(
    table: xr.Dataset,
    weights: Floats,
    flags: Mapping[str, int],
    notes: Sequence[str],
    *,
    by_area: bool,
) -> text.Text:
    """Describe what was chosen. `weights` are the cells' areas, and zero where there is no fit."""
    settings, status, fitted = table.attrs, table["status"], weights > 0
    facts = sample_facts(table, fitted)
    facts |= {
        "Errors": _errors(settings),
        "Leads": settings.get("lags"),
        "Method": method(settings),
    }
    facts |= cell_facts(status, fitted, flags)
    body = ""
    if fitted.any():
        body = _field(table, weights, by_area=by_area) if status.ndim else _series(table)
    return text.blocks(
        text.heading(fit_text.titled("Selection for", settings), facts.items()),
        body,
        text.paragraph(_NO_PVALUES),
        text.note_lines(notes),
    )


def sample_facts(table: xr.Dataset, fitted: Booleans) -> dict[str, object]:
    """Say which rows the `fitted` cells have."""
    counts = table["nobs"].to_numpy()[fitted] if fitted.any() else table["nobs"].to_numpy().ravel()
    return dict(fit_text.sample_facts(table.attrs, (int(counts.min()), int(counts.max()))))


def cell_facts(
    status: xr.DataArray, fitted: Booleans, flags: Mapping[str, int]
) -> dict[str, object]:
    """Count a field's cells and their flags, or list those of a series."""
    if status.ndim:
        return dict(fit_text.cell_facts(status, int(fitted.sum()), flags))
    return {"Flags": "; ".join(flags)}


def path_table(path: xr.Dataset) -> str:
    """List the models along the path of one series, leaving out steps that change no member."""
    dims = path["score"].dims
    flat = path.stack(model=dims).transpose("model", ...).dropna("model", subset=["score"])
    marks, names = flat["selected"].to_numpy(), path["term"].to_numpy()
    shown = np.r_[True, (marks[1:] != marks[:-1]).any(axis=1)][: len(marks)]
    if path.attrs["method"] == "ridge":
        shown = np.arange(len(marks)) % max(1, len(marks) // 20) == 0
    columns: dict[str, Any] = {str(dim): flat[dim].to_numpy()[shown] for dim in dims}
    for name in ("penalty", "score", "score_stderr", "r2"):
        if name in flat:
            columns[name] = [text.number(each, 5) for each in flat[name].to_numpy()[shown]]
    lines = text.table(columns, left=0).splitlines()
    members = ["members", *(listing(names[row], 12) or "none" for row in marks[shown])]
    return "\n".join(
        [
            "Path",
            *(text.paragraph(each, f"{line}  ") for line, each in zip(lines, members, strict=True)),
        ]
    )


def _errors(settings: Mapping[Any, Any]) -> str:
    errors, reason, criterion = settings["errors"], settings["errors_reason"], settings["criterion"]
    effect = "A candidate that red noise could mimic costs more."
    if errors == "classical":
        effect = "The rows are taken as independent."
    elif criterion in ("press", "gcv"):
        effect = "This criterion makes no allowance for that; cv does."
    elif criterion in ("cv", "objective"):
        effect = "Rows are held out in consecutive blocks."
    return f"{errors}{', ' if reason == 'as asked' else ', because '}{reason}. {effect}"


def method(settings: Mapping[Any, Any]) -> str:
    """Say how the model is chosen."""
    criterion = settings["criterion"]
    how = f" by {CRITERIA[criterion]}"
    if criterion == "f":
        how = f", with F to enter {settings['f_enter']:g} and to leave {settings['f_leave']:g}"
    elif criterion == "objective":
        how = ", at the penalty given"
    details = [
        "folds" in settings and f"{settings['folds']} folds",
        settings.get("rule") == "1se" and "one-standard-error rule",
        "l1_ratio" in settings and f"l1_ratio {settings['l1_ratio']:g}",
        "max_terms" in settings and f"at most {text.counted(settings['max_terms'], 'term')}",
    ]
    return "; ".join([_METHODS[settings["method"]] + how, *(each for each in details if each)])


def _names(table: xr.Dataset, order: Any) -> dict[str, Any]:
    units = table["units"].to_numpy()[order]
    return {"term": table["term"].to_numpy()[order]} | ({"units": units} if any(units) else {})


def _series(table: xr.Dataset) -> str:
    marks, n_forced = table["selected"].to_numpy(), table.attrs["forced"]
    order, names = np.flatnonzero(marks)[:_MOST_LISTED], table["term"].to_numpy()
    columns = _names(table, order)
    values = {
        "estimate": [text.number(each, 5) for each in table["coef"].to_numpy()[order]],
        "": ["always in" * bool(place < n_forced) for place in order],
    }
    count = f"{marks[n_forced:].sum():,} of {text.counted(len(marks) - n_forced, 'candidate')}"
    penalty = float(table["penalty"])
    facts = [
        (
            "Chosen",
            count
            + f"; the first {_MOST_LISTED} terms are listed" * bool(marks.sum() > _MOST_LISTED),
        ),
        ("Left out", len(marks) <= _MOST_LISTED and listing(names[~marks], _MOST_LISTED)),
        ("Penalty", penalty > 0 and text.number(penalty)),
        (
            "Score",
            f"{text.number(float(table['score']), 5)} ({CRITERIA[table.attrs['criterion']]})",
        ),
    ]
    return text.blocks(text.table(columns | values, left=len(columns)), text.facts(facts))


def _field(table: xr.Dataset, weights: Floats, *, by_area: bool) -> str:
    n_forced, weights = table.attrs["forced"], weights.ravel()
    marks = table["selected"].to_numpy().reshape(-1, len(weights))
    shares = np.array([weights.sum(where=row) for row in marks]) / weights.sum()
    order = np.arange(len(marks))
    if len(order) > _MOST_LISTED:
        order = np.argsort(-shares, kind="stable")[:_MOST_LISTED]
    coef = table["coef"].to_numpy().reshape(marks.shape)
    means = [
        np.average(coef[k, marks[k]], weights=weights[marks[k]]) if shares[k] else np.nan
        for k in order
    ]
    columns, whole = _names(table, order), "area" if by_area else "cells"
    values = {
        f"chosen in, share of {whole}": [text.percent(each) for each in shares[order]],
        "mean estimate there": [text.number(each) for each in means],
    }
    empty = weights.sum(where=~marks[n_forced:].any(axis=0)) / weights.sum()
    among = text.counted(len(marks) - n_forced, "candidate")
    size = f"{shares[n_forced:].sum():.3g} of {among} on average"
    return text.blocks(
        text.table(columns | values, left=len(columns)),
        text.facts([("Chosen", f"{size}; none in {text.percent(empty)} of the {whole}")]),
    )
