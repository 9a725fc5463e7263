"""The summary of a fit after a search."""

import numpy as np
import xarray as xr

from climreg.core.searched.breaks import TRIM
from climreg.core.significance import median
from climreg.design.spec import BREAK_NAMES
from climreg.models.linear import breaks
from climreg.models.linear.text import described_fit
from climreg.models.searched.result import SearchedFit
from climreg.results import area
from climreg.results.estimates.text import LISTED_CELLS
from climreg.results.report.findings import amount, of_test
from climreg.results.report.methods import and_joined
from climreg.results.significance import significant_cells
from climreg.results.summary import Facts, percent_level
from climreg.show import text


def summary(fit: SearchedFit) -> text.Text:
    """Say what the search found, and give the fit."""
    facts: Facts = {"Search": _search_fact(fit)}
    times = breaks.given_times(fit)
    if "lags" in fit.dataset:
        facts["Breaks"] = breaks.break_fact(fit)
    elif not fit.cell_dims:
        times = [time for time in np.ravel(fit.break_time).tolist() if not np.isnan(time)]
    return described_fit(fit, facts, times, *findings(fit), _station_table(fit))


def findings(fit: SearchedFit) -> list[str]:
    """Say in plain words what was chosen and, of a break, whether it is real."""
    if "lags" in fit.dataset:
        return [_of_lags(fit)]
    if fit.cell_dims:
        return [_of_break_map(fit)]
    if "bend" in fit.dataset.dims:
        return [_of_bends(fit)]
    return [_of_break(fit)]


def significant_breaks(fit: SearchedFit, method: str = "fdr") -> xr.DataArray:
    """Mark the cells whose break, as a whole, is significant."""
    return significant_cells(fit, fit.dataset["break_pvalue"], None, method, None)


def _search_fact(fit: SearchedFit) -> str:
    if "lags" in fit.dataset:
        searched = "Every combination of lags was tried, on the rows that all of them have."
    elif "bend" in fit.dataset.dims:
        searched = "Up to three bends were tried, and the most were kept that are all significant."
    else:
        searched = f"The break was tried at every time but the first and the last {TRIM:.0%}."
    if not fit.searched_terms:
        return searched
    return f"{searched} The p and the interval of {and_joined(fit.searched_terms)} allow for that."


def _noun(fit: SearchedFit) -> str:
    shapes = [term.shape for term in fit.state.matrix.spec.terms if term.shape]
    return "break" if len(shapes) > 1 else str(shapes[0])


def _allowing(fit: SearchedFit) -> str:
    if fit.settings.errors in ("classical", "hc3"):
        return "the search but not for serial correlation"
    return "the search and for serial correlation"


def _time_and_interval(fit: SearchedFit, found: xr.Dataset) -> str:
    time = breaks.when(fit, float(found["break_time"]))
    if found["break_lower"].isnull():
        return time
    lower = breaks.when(fit, float(found["break_lower"]))
    upper = breaks.when(fit, float(found["break_upper"]))
    return f"{time} ({percent_level(fit.settings.level)} interval {lower} to {upper})"


def _of_break(fit: SearchedFit) -> str:
    found = fit.dataset
    if found["break_time"].isnull():
        return f"No {_noun(fit)} could be fitted. The flags say why."
    sentences = [f"The best {_noun(fit)} is in {_time_and_interval(fit, found)}."]
    if breaks.has_bend(fit):
        sentences.append(f"There the trend goes {breaks.slopes_in_words(fit, fit.segments())}.")
    if BREAK_NAMES["jump"] in fit.terms:
        size = amount(float(fit[BREAK_NAMES["jump"]]), fit.settings.predictand_units)
        sentences.append(f"The level jumps by {size}.")
    test = xr.Dataset({"pvalue": found["break_pvalue"]})
    sentences.append(of_test(test, fit.settings, allowing=_allowing(fit)))
    if found["break_pvalue"] > fit.settings.alpha:
        sentences.append(f"So the record does not show that the {_noun(fit)} is real.")
    return " ".join(sentences)


def _of_bends(fit: SearchedFit) -> str:
    n_bends = fit.dataset.sizes["bend"]
    if not n_bends:
        return f"No bend is significant, allowing for {_allowing(fit)}. The line is straight."
    times = [_time_and_interval(fit, fit.dataset.isel(bend=bend)) for bend in range(n_bends)]
    return (
        f"The record has {text.counted(n_bends, 'significant bend')}, allowing for "
        f"{_allowing(fit)}: in {and_joined(times)}. The trend goes "
        f"{breaks.slopes_in_words(fit, fit.segments())}."
    )


def _of_break_map(fit: SearchedFit) -> str:
    marked = significant_breaks(fit).to_numpy()
    rate = f"at a false discovery rate of {percent_level(fit.settings.alpha)}"
    if not marked.any():
        return f"No cell has a significant {_noun(fit)} {rate}, allowing for {_allowing(fit)}."
    weights = area.fitted_weights(fit.status)
    tested = weights.values.sum(where=fit.break_pvalue.notnull().to_numpy())
    share = text.percent(weights.values.sum(where=marked) / tested)
    times = np.quantile(fit.break_time.to_numpy()[marked], [0.25, 0.5, 0.75], method="nearest")
    early, middle, late = (breaks.when(fit, time) for time in times)
    return (
        f"The {_noun(fit)} is significant in {share} of the tested {weights.whole} {rate}, "
        f"allowing for {_allowing(fit)}. There its median time is {middle}, and half lie from "
        f"{early} to {late}."
    )


def _of_lags(fit: SearchedFit) -> str:
    clock = fit.state.matrix.spec.clock
    assert clock is not None
    lags = {term: median(fit.lags.sel(term=term).to_numpy()) for term in fit.searched_terms}
    known = [f"{term} by {clock.duration(lag)}" for term, lag in lags.items() if not np.isnan(lag)]
    if not known:
        return "No lag could be chosen. The flags say why."
    opening = "The median best leads of the cells are" if fit.cell_dims else "The best leads are"
    sentence = f"{opening}: {and_joined(known)}."
    tried = dict(zip(fit.searched_terms, fit.state.lag_steps.values(), strict=True))
    # Zero is a natural end to a range.
    at_an_end = [
        term for term, lag in lags.items() if lag and lag in (tried[term][0], tried[term][-1])
    ]
    if at_an_end:
        names = and_joined(at_an_end)
        sentence += f" The range tried ends there for {names}, so a wider one may fit better."
    return sentence


def _station_table(fit: SearchedFit) -> str:
    """List what a few stations chose."""
    if len(fit.cell_dims) != 1 or fit.status.size > LISTED_CELLS:
        return ""
    (dim,) = fit.cell_dims
    columns: dict[str, list[object]] = {str(dim): list(fit.dataset[dim].to_numpy())}
    if "lags" in fit.dataset:
        for term in fit.searched_terms:
            columns[f"lag of {term}"] = list(map(text.number, fit.lags.sel(term=term).to_numpy()))
        return text.table(columns)
    for title, name in [("time", "break_time"), ("from", "break_lower"), ("to", "break_upper")]:
        times = fit.dataset[name].to_numpy()
        columns[title] = ["-" if np.isnan(time) else breaks.when(fit, time) for time in times]
    columns["p"] = list(map(text.pvalue, fit.break_pvalue.to_numpy()))
    return text.table(columns)
