"""The lines and columns that the summaries of all families share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray
from climreg.core.status import MEANINGS
from climreg.results.area import MapDigest
from climreg.results.paper import MAP_LEGEND, MAP_RANGE
from climreg.results.result import Result
from climreg.results.settings import AS_ASKED, Settings
from climreg.show import text

# Labelled lines. Those with nothing to say are not shown.
Facts = dict[str, str | None]

_ERROR_MODELS = {
    "serial": "Standard errors, df and p allow for serial correlation.",
    "classical": "The errors are taken as independent.",
    "quasi": "The rows are taken as independent, and their spread is estimated.",
    "neff": "The sample size is reduced for lag-1 autocorrelation (Santer).",
    "hac": "Newey-West standard errors, which reject too often in short or red records.",
    "hc3": "The errors are taken as independent, each with a variance of its own.",
    "gls": "Generalised least squares with AR(1) errors, which changes the estimates.",
    "control": "Standard errors, df and p rest on that noise, and not on the residuals.",
}


def predictand(settings: Settings) -> str:
    """Write y's name with its units."""
    return text.with_units(settings.predictand, settings.predictand_units)


def percent_level(level: float) -> str:
    """Write a level such as 0.95 as "95%"."""
    return f"{100 * level:g}%"


def errors_fact(settings: Settings, effect: str | None = None) -> str:
    """Name the model of the errors, the reason for it, and its `effect` or else the usual one."""
    joint = ", " if settings.errors_reason == AS_ASKED else ", because "
    effect = effect or _ERROR_MODELS[settings.errors]
    return f"{settings.errors}{joint}{settings.errors_reason}. {effect}"


def sample_facts(settings: Settings, counts: AnyArray, *, bandwidth: int | None = None) -> Facts:
    """Say which rows were used, and what was assumed of them. `counts` are the cells' values."""
    fewest = int(counts.min()) if counts.size else 0
    most = int(counts.max(initial=0))
    data = text.counted(most, "value") if fewest == most else f"{fewest:,} to {most:,} values"
    if fewest < settings.rows:
        data += f" in {settings.rows:,} rows"
    if settings.period:
        data = f"{settings.period}, {settings.step_in_words}, {data}"
    if settings.weighted:
        data += ", weighted"
    facts: Facts = {"Data": data, "Prepared": settings.prepared, "Errors": errors_fact(settings)}
    if bandwidth is not None:
        facts["Bandwidth"] = text.counted(bandwidth, "lag")
    if settings.cycle:
        facts["Cycle"] = f"{settings.cycle}, fitted with the model"
    return facts


def series_flags(result: Result[Any]) -> Facts:
    """List the flags of a result, without counting its cells."""
    return {"Flags": "; ".join(_flag_counts(result))}


def cell_facts(result: Result[Any], n_fitted: int) -> Facts:
    """Count a field's cells, and those with each flag. For one series, list its flags."""
    if not result.cell_dims:
        return series_flags(result)
    sizes = {dim: result.dataset.sizes[dim] for dim in result.cell_dims}
    shape = " x ".join(f"{size} {dim}" for dim, size in sizes.items())
    flagged = [
        f"{text.counted(count, 'cell')}: {meaning}"
        for meaning, count in _flag_counts(result).items()
    ]
    return {
        "Cells": f"{n_fitted:,} fitted of {math.prod(sizes.values()):,} ({shape})",
        "Flags": "; ".join(flagged),
    }


def term_columns(table: xr.Dataset) -> dict[str, Any]:
    """Give the columns that name the terms, and their units if any has some."""
    columns = {"term": table["term"].to_numpy()}
    units = table["units"].to_numpy()
    if any(units):
        columns["units"] = units
    return columns


def map_columns(digests: Sequence[MapDigest], mean: str = "mean") -> dict[str, list[str]]:
    """Give the columns that sum up maps, one in each row. `mean` heads the first."""
    return {
        mean: [text.number(digest.mean) for digest in digests],
        MAP_RANGE: [number_range(digest.low, digest.high) for digest in digests],
        "median df": [text.number(digest.median_df, 3) for digest in digests],
        "significant": [text.percent(digest.share_significant) for digest in digests],
        "pointwise": [text.percent(digest.share_pointwise) for digest in digests],
    }


def map_legend(digest: MapDigest, alpha: float) -> text.Text:
    """Explain the columns of `map_columns`."""
    legend = (
        f"{MAP_LEGEND} {digest.whole} at a false discovery rate of "
        f"{alpha:g}; 'pointwise' is the share with p <= {alpha:g}."
    )
    if digest.whole == "area":
        legend = f"Means are weighted by area. {legend}"
    return text.paragraph(legend)


def number_range(low: float, high: float, digits: int = 4) -> str:
    """Write an interval, or a dash where it is undefined."""
    if math.isnan(low):
        return "-"
    return f"{text.number(low, digits)} to {text.number(high, digits)}"


def _flag_counts(result: Result[Any]) -> dict[str, int]:
    flags = result.cell_flags()
    counts = {meaning: int(np.count_nonzero(flags & flag)) for flag, meaning in MEANINGS.items()}
    return {meaning: count for meaning, count in counts.items() if count}
