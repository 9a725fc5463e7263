"""The summary of a correlation."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
import xarray as xr

from climreg.show import fit_text, text
from climreg.show.dataset_text import tabulate

_MOST_PAIRS = 45


def series(
    table: xr.Dataset, best: xr.Dataset | None, flags: Mapping[str, int], notes: Sequence[str]
) -> text.Text:
    """Describe the correlation of one series, with one or more others and lags."""
    dims = table["r"].dims
    columns = _labels(table, dims) | _statistics(table)
    verdict = ""
    if best is not None:
        title = f"The best of the {table.sizes['lag']} lags, with a p that allows for the search"
        verdict = tabulate(title, best[["lag", "r", "pvalue"]])
    return text.blocks(
        _heading(table, [("Flags", "; ".join(flags))]),
        text.table(columns, left=len(dims)),
        verdict,
        text.note_lines(notes),
    )


def field(
    table: xr.Dataset,
    own: Sequence[Hashable],
    digests: Sequence[Mapping[str, Any]],
    flags: Mapping[str, int],
    notes: Sequence[str],
) -> text.Text:
    """Describe maps of correlation."""
    first = table.isel(dict.fromkeys(own, 0))
    more = fit_text.cell_facts(first["status"], int(first["r"].count()), flags)
    columns = _labels(table, own) | {
        k.replace("mean", "mean r"): v for k, v in fit_text.map_columns(digests).items()
    }
    return text.blocks(
        _heading(table, more),
        text.table(columns, left=len(own)),
        fit_text.map_legend(digests[0]["by_area"], table.attrs["alpha"]),
        text.note_lines(notes),
    )


def pairs(
    table: xr.Dataset, second: xr.Dataset | None, flags: Mapping[str, int], notes: Sequence[str]
) -> text.Text:
    """Describe a table of all pairs."""
    names, cells = table["variable"].values, table["r"].dims[2:]
    places = np.array(list(combinations(range(len(names)), 2)))
    listed = table.isel(
        variable=xr.Variable("pair", places[:, 0]), other=xr.Variable("pair", places[:, 1])
    )
    labels = [f"{names[a]}, {names[b]}" for a, b in places]
    title = "Each p is the larger of the pair's two directions"
    if cells:
        body = tabulate(title, listed[["r", "pvalue"]].assign_coords(pair=labels), cells)
    else:
        order = np.argsort(-np.abs(listed["r"].fillna(0).to_numpy()), kind="stable")[:_MOST_PAIRS]
        title += f"; these are the strongest {len(order)} of {len(places):,}" * (
            len(order) < len(places)
        )
        columns = {"pair": [labels[k] for k in order]} | _statistics(listed.isel(pair=order))
        body = text.lines(title, text.table(columns))
    useful = second and tabulate(
        f"The threshold is r1y x r12. To predict {second.attrs['predictand']} after "
        f"{second.attrs['first']}, a variable is useful as far as its r departs from that",
        second,
    )
    return text.blocks(
        _heading(table, [("Flags", "; ".join(flags))]), body, useful or "", text.note_lines(notes)
    )


def _heading(table: xr.Dataset, more: Sequence[tuple[str, object]]) -> str:
    settings, counts = table.attrs, table["nobs"].to_numpy()[table["r"].notnull().to_numpy()]
    subject = f"{settings['predictand']} with {settings['predictor']}"
    subject = "each pair" if "other" in table.dims else subject
    title = f"{settings['method'].capitalize()} correlation of {subject}"
    nobs = (int(counts.min()), int(counts.max())) if counts.size else (0, 0)
    facts = [
        *fit_text.sample_facts(settings, nobs),
        ("Held fixed", settings.get("given")),
        (
            "Lag",
            settings.get("leads")
            and f"x leads by {text.lasting(settings['leads'], settings.get('lag_step'))}",
        ),
        (
            "Lags",
            "lag" in table.dims
            and f"x leads where they are positive; each is {settings.get('lag_step')}",
        ),
        (
            "Search",
            settings.get("searched") and "the best lag of each cell; p allows for the search",
        ),
        *more,
    ]
    return text.heading(title, facts)


def _labels(table: xr.Dataset, dims: Sequence[Hashable]) -> dict[str, Any]:
    rows = list(product(*(table[dim].values for dim in dims)))
    return {str(dim): [row[place] for row in rows] for place, dim in enumerate(dims)}


def _statistics(table: xr.Dataset) -> dict[str, list[str]]:
    def column(name: str, digits: int = 3) -> list[str]:
        return [text.number(each, digits) for each in table[name].to_numpy().ravel()]

    columns = {"lag": column("lag")} if "lag" in table.data_vars else {}
    columns["r"] = column("r")
    if "lower" in table:
        bounds = zip(column("lower"), column("upper"), strict=True)
        columns[f"{100 * table.attrs['level']:g}% interval"] = [
            "-" if a == "-" else f"{a} to {b}" for a, b in bounds
        ]
        columns["df"] = column("df")
    return columns | {
        "n": column("nobs", 7),
        "p": [text.pvalue(each) for each in table["pvalue"].to_numpy().ravel()],
    }
