"""The summary of running trends."""

import math

import numpy as np
import xarray as xr

from climreg.design.spec import TREND
from climreg.models.running.result import Running
from climreg.results import area
from climreg.results import summary as shared
from climreg.results.estimates.text import columns_of_tests
from climreg.results.report.findings import amount
from climreg.show import text

_MOST_ROWS = 40
_MOST_MAPS = 12
CAUTION = (
    "Each p is that of one window, chosen beforehand. The windows overlap, and noise alone makes "
    "some of them extreme; to test whether the trend has changed, use breaks='best'."
)


def summary(running: Running) -> text.Text:
    """List the windows, or for several lengths sum up those of each."""
    settings = running.settings
    counts = running.dataset["nobs"].to_numpy()
    facts = shared.sample_facts(settings, np.array([settings.rows]))
    facts["Leads"] = settings.lags
    facts["Windows"] = _windows_fact(running)
    own_axes = tuple(range(counts.ndim - len(running.cell_dims)))
    facts |= shared.cell_facts(running, n_fitted=int(np.count_nonzero(counts.any(own_axes))))
    model = "Running trend" if running.terms == [TREND] else "Running regression"
    heading = text.heading(f"{model} of {shared.predictand(settings)}", facts.items())
    tables = [_table(running, term) for term in running.terms]
    return text.blocks(heading, *findings(running), *tables, CAUTION)


def findings(running: Running) -> list[str]:
    """Say between which values each slope moves."""
    sentences = []
    for term in running.terms:
        means = _means(running, term)
        if means.isnull().all():
            sentences.append(f"No window has an estimate of {term}.")
            continue
        units = running[term].attrs.get("units", "")
        subject = "trend" if term == TREND else f"coefficient of {term}"
        if running.cell_dims:
            subject = f"cells' mean {subject}"
        lowest = means.isel(means.argmin(...))
        highest = means.isel(means.argmax(...))
        sentences.append(
            f"The {subject} runs from {text.number(float(lowest), 3)} "
            f"({_window_of(running, lowest)}) to {amount(float(highest), units)} "
            f"({_window_of(running, highest)})."
        )
    return sentences


def _windows_fact(running: Running) -> str:
    lengths = running.lengths
    unit = running.settings.window_unit
    starts = running.dataset["start"].to_numpy()
    long = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else str(lengths[0])
    return f"{long} {unit}s long, starting from {starts[0]:.10g} to {starts[-1]:.10g}"


def _window_of(running: Running, at: xr.DataArray) -> str:
    return _window_name(running, at["start"].item(), at["window"].item())


def _window_name(running: Running, start: float, length: int) -> str:
    if running.settings.window_unit == "year":
        return f"{start} to {start + length - 1}"
    return f"{length} steps from {start:.10g}"


def _means(running: Running, term: str) -> xr.DataArray:
    """Give a slope in each window that counts, as the mean over any cells."""
    values = area.on_the_map(running[term], running.status)
    if not running.cell_dims:
        return values
    grid = values.isel(dict.fromkeys(running.own_dims, 0), missing_dims="ignore", drop=True)
    weights = grid.copy(data=area.cell_weights(grid).values)
    return values.weighted(weights.fillna(0)).mean(running.cell_dims)


def _table(running: Running, term: str) -> text.Text:
    if "window" in running.dataset.dims:
        return _by_length(running, term)
    (length,) = running.lengths
    n_starts = running.dataset.sizes["start"]
    most = _MOST_MAPS if running.cell_dims else _MOST_ROWS
    stride = math.ceil(n_starts / most)
    shown = running.isel({"start": slice((n_starts - 1) % stride, None, stride)})
    names = [
        _window_name(running, start, length) for start in shown.dataset["start"].values.tolist()
    ]
    title = f"{term} in" + (f" (one window in {stride})" if stride > 1 else "")
    if not running.cell_dims:
        table = shown.tabulated().sel(term=term)
        columns = {title: names, "n": list(table["nobs"].values)}
        return text.table(columns | columns_of_tests(table, running))
    alpha = running.settings.alpha
    maps = [shown.isel({"start": place}) for place in range(len(names))]
    digests = [
        area.MapDigest.of(one.dataset.sel(term=term), "coef", one.significant(term), alpha)
        for one in maps
    ]
    return text.blocks(
        text.table({title: names} | shared.map_columns(digests)),
        shared.map_legend(digests[0], alpha),
    )


def _by_length(running: Running, term: str) -> text.Text:
    """Sum up the windows of each length."""
    stride = math.ceil(len(running.lengths) / _MOST_MAPS)
    shown = running.isel({"window": slice(None, None, stride)})
    means = _means(shown, term).to_numpy()
    alpha = running.settings.alpha
    pvalue = area.on_the_map(shown.pvalue.sel(term=term), shown.status).to_numpy()
    pvalue = pvalue.reshape(len(means), -1)
    with np.errstate(invalid="ignore"):
        shares = (pvalue <= alpha).sum(axis=1) / np.isfinite(pvalue).sum(axis=1)
    return text.table(
        {
            f"{term} in windows of": [
                f"{length} {running.settings.window_unit}s" for length in shown.lengths
            ],
            "windows": list(np.isfinite(means).sum(axis=1)),
            "lowest": [text.number(value) for value in np.fmin.reduce(means, axis=1)],
            "highest": [text.number(value) for value in np.fmax.reduce(means, axis=1)],
            f"p <= {alpha:g}": [text.percent(share) for share in shares],
        }
    )
