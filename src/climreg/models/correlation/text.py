"""The summary of a correlation."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.models.correlation.pairs import each_pair_once
from climreg.models.correlation.result import Correlation
from climreg.results import summary as shared
from climreg.results.area import MapDigest
from climreg.show import text
from climreg.show.dataset_text import tabulate

_MOST_PAIRS = 45


def summary(corr: Correlation) -> text.Text:
    """Describe a table of pairs, maps, or the correlations of one series."""
    if corr.in_pairs:
        heading = _heading(corr, shared.series_flags(corr))
        return text.blocks(heading, _pairs(corr), _second_predictors(corr))
    if corr.cell_dims:
        return _maps(corr)
    return _series(corr)


def _own_dims(corr: Correlation) -> list[Hashable]:
    return [dim for dim in corr.status.dims if dim in corr.own_dims]


def _heading(corr: Correlation, more: shared.Facts) -> text.Text:
    settings = corr.settings
    subject = "each pair" if corr.in_pairs else f"{settings.predictand} with {settings.predictor}"
    facts = shared.sample_facts(settings, corr.nobs.to_numpy()[corr.r.notnull().to_numpy()])
    if settings.given:
        facts["Held fixed"] = str(settings.given)
    if settings.leads:
        facts["Lag"] = f"x leads by {settings.lasting(settings.leads)}"
    if corr.has_lags:
        facts["Lags"] = f"x leads where they are positive; each is {settings.lasting(1)}"
    if settings.searched:
        facts["Search"] = "the best lag of each cell; p allows for the search"
    title = f"{settings.method.capitalize()} correlation of {subject}"
    return text.heading(title, (facts | more).items())


def _series(corr: Correlation) -> text.Text:
    dims = _own_dims(corr)
    columns = _label_columns(corr, dims) | _statistic_columns(corr.tabulated(), corr.settings.level)
    blocks = [_heading(corr, shared.series_flags(corr)), text.table(columns, left=len(dims))]
    if corr.has_lags:
        n_lags = corr.dataset.sizes["lag"]
        title = f"The best of the {n_lags} lags, with a p that allows for the search"
        blocks.append(tabulate(title, corr.best_lag().dataset[["lag", "r", "pvalue"]]))
    return text.blocks(*blocks)


def _maps(corr: Correlation) -> text.Text:
    dims = _own_dims(corr)
    alpha = corr.settings.alpha
    marks = corr.significant()
    digests = []
    for positions in np.ndindex(*(corr.dataset.sizes[dim] for dim in dims)):
        at = dict(zip(dims, positions, strict=True))
        digests.append(MapDigest.of(corr.dataset.isel(at), "r", marks.isel(at), alpha))
    n_fitted = int(corr.r.isel(dict.fromkeys(dims, 0)).count())
    columns = _label_columns(corr, dims) | shared.map_columns(digests, mean="mean r")
    return text.blocks(
        _heading(corr, shared.cell_facts(corr, n_fitted)),
        text.table(columns, left=len(dims)),
        shared.map_legend(digests[0], alpha),
    )


def _pairs(corr: Correlation) -> text.Text:
    """List the pairs: the strongest first, or for fields their medians."""
    title = "Each p is the larger of the pair's two directions"
    table, names = each_pair_once(corr.dataset if corr.cell_dims else corr.tabulated())
    labels = [f"{first}, {second}" for first, second in names]
    if corr.cell_dims:
        return tabulate(title, table[["r", "pvalue"]].assign_coords(pair=labels), corr.cell_dims)
    order = np.argsort(-np.abs(table["r"].fillna(0).to_numpy()), kind="stable")[:_MOST_PAIRS]
    if len(order) < len(labels):
        title += f"; these are the strongest {len(order)} of {len(labels):,}"
    columns = {"pair": [labels[pair] for pair in order]}
    columns |= _statistic_columns(table.isel(pair=order), corr.settings.level)
    return text.lines(title, text.table(columns))


def _second_predictors(corr: Correlation) -> str:
    """Take the first variable as the predictand, and its best correlate as first predictor."""
    r = corr.r
    if corr.cell_dims or len(r) < 3 or r[0, 1:].isnull().all():
        return ""
    names = r["variable"].values
    predictand = names[0]
    first = names[1 + np.nanargmax(abs(r[0, 1:]))]
    title = (
        f"The threshold is r1y x r12. To predict {predictand} after {first}, a variable is useful "
        "as far as its r departs from that"
    )
    return tabulate(title, corr.minimum_useful(predictand, first))


def _label_columns(corr: Correlation, dims: Sequence[Hashable]) -> dict[str, Any]:
    """Give a column for each dimension, with a row for each combination of their labels."""
    rows = list(itertools.product(*(corr.dataset[dim].values for dim in dims)))
    return {str(dim): [row[place] for row in rows] for place, dim in enumerate(dims)}


def _statistic_columns(table: xr.Dataset, level: float) -> dict[str, list[str]]:
    def values(name: str) -> Any:
        return table[name].to_numpy().ravel()

    columns = {}
    if "lag" in table.data_vars:
        columns["lag"] = [text.number(lag, 3) for lag in values("lag")]
    columns["r"] = [text.number(r, 3) for r in values("r")]
    if "lower" in table:
        columns[f"{shared.percent_level(level)} interval"] = [
            shared.number_range(lower, upper, 3)
            for lower, upper in zip(values("lower"), values("upper"), strict=True)
        ]
        columns["df"] = [text.number(df, 3) for df in values("df")]
    columns["n"] = [text.number(count, 7) for count in values("nobs")]
    columns["p"] = [text.pvalue(pvalue) for pvalue in values("pvalue")]
    return columns
