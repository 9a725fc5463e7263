"""The summary of an attribution."""

import math

import numpy as np
import xarray as xr

from climreg.core.significance import median
from climreg.models.attribution.result import Attribution
from climreg.models.extremes.text import law_facts, of_law
from climreg.models.regression.text import heading
from climreg.results import area
from climreg.results.estimates.text import LISTED_CELLS, tables
from climreg.results.report.findings import MOST_DESCRIBED, amount
from climreg.results.summary import percent_level
from climreg.show import text

# A larger ratio or period is beyond what a century of data can tell apart.
_LARGEST = 1e6


def summary(found: Attribution) -> text.Text:
    """Say how the event has changed, and give the fit behind that."""
    settings = found.settings
    facts = law_facts(found) | {"Now": settings.now, "Then": settings.then}
    title = heading(found, "Attribution of an extreme", facts)
    return text.blocks(
        title, *findings(found), _station_table(found), tables(found), *of_law(found)
    )


def findings(found: Attribution) -> list[str]:
    """Put the ratio and the change in words: for each of a few stations, or for a map."""
    if found.status.size > MOST_DESCRIBED or len(found.cell_dims) > 1:
        return [_of_map(found)]
    if not found.cell_dims:
        return [_of_series(found, found.dataset)]
    (dim,) = found.cell_dims
    return [
        f"{text.label(label)}: {_of_series(found, found.dataset.isel({dim: place}))}"
        for place, label in enumerate(found.dataset[dim].to_numpy())
    ]


def _size(value: float) -> str:
    """Write a ratio or a period, which may be infinite."""
    if value == math.inf:
        return "infinite"
    if value > _LARGEST:
        return "over a million"
    return f"{float(f'{value:.3g}'):,g}" if value >= 1 else text.number(value, 2)


def _interval(found: Attribution, lower: str, upper: str) -> str:
    if lower == "-":
        return ""
    return f" ({percent_level(found.settings.level)} interval {lower} to {upper})"


def _of_series(found: Attribution, cell: xr.Dataset) -> str:
    settings = found.settings
    values = {str(name): float(array) for name, array in cell.data_vars.items() if not array.ndim}
    ratio = values["probability_ratio"]
    if math.isnan(ratio):
        return "There is no fit, so the event cannot be judged. The flags say why."
    units = settings.predictand_units
    size = amount(values["event"], units)
    extreme = "lowest" if settings.tail == "lower" else "highest"
    event = (
        f"The {extreme} value in the fit, {size}," if settings.is_record else f"A value of {size}"
    )
    lower = values["probability_ratio_lower"]
    upper = values["probability_ratio_upper"]
    interval = _interval(found, _size(lower), _size(upper))
    now = values["return_period_now"]
    then = values["return_period_then"]
    end = "lower bound" if settings.tail == "lower" else "upper bound"
    unit = "years" if settings.time_step == "yearly" else "rows"
    if now == then == math.inf:
        sentence = (
            f"{event} lies beyond the fitted {end} in both climates, so this fit cannot explain "
            f"it. For the rarest event that it allows, the ratio is {_size(ratio)}{interval}."
        )
    elif then == math.inf:
        sentence = (
            f"{event} lies beyond the fitted {end} of the earlier climate, so the probability "
            f"ratio is infinite{interval}. It now comes once in {_size(now)} {unit}."
        )
    elif now == math.inf:
        sentence = (
            f"{event} lies beyond the fitted {end} of the present climate, so the probability "
            f"ratio is zero{interval}. It came once in {_size(then)} {unit}."
        )
    else:
        sentence = (
            f"{event} is {_size(ratio)} times as likely now as it was then{interval}: once in "
            f"{_size(now)} {unit}, against once in {_size(then)}."
        )
    if lower <= 1 <= upper:
        sentence += " The interval holds 1, so the data do not show a change."
    bounds = [text.number(values[f"intensity_change_{side}"], 3) for side in ("lower", "upper")]
    change = values["intensity_change"]
    signed = ("+" if change > 0 else "") + amount(change, units)
    return f"{sentence} An event as rare has changed by {signed}{_interval(found, *bounds)}."


def _of_map(found: Attribution) -> str:
    ratio = area.on_the_map(found.dataset["probability_ratio"], found.status).to_numpy()
    known = ~np.isnan(ratio)
    if not known.any():
        return "No cell has a fit, so the event cannot be judged."
    weights = area.cell_weights(found.status)

    def share(marks: object) -> str:
        return text.percent(
            float(np.average(np.asarray(marks)[known], weights=weights.values[known]))
        )

    middle = float(np.quantile(ratio[known], 0.5, method="lower"))
    change = median(found.dataset["intensity_change"].to_numpy()[known])
    return (
        f"The median probability ratio is {_size(middle)}, and the median change in intensity "
        f"{amount(change, found.settings.predictand_units)}. Cell by cell, the ratio's interval "
        f"lies above 1 in {share(found.dataset['probability_ratio_lower'] > 1)} of the "
        f"{weights.whole} and below 1 in {share(found.dataset['probability_ratio_upper'] < 1)}. It "
        f"is infinite in {share(ratio == np.inf)}, where the event lies beyond the bound of the "
        "earlier climate."
    )


def _station_table(found: Attribution) -> str:
    if len(found.cell_dims) != 1 or not MOST_DESCRIBED < found.status.size <= LISTED_CELLS:
        return ""
    (dim,) = found.cell_dims
    columns: dict[str, list[object]] = {str(dim): list(found.dataset[dim].to_numpy())}
    columns["event"] = list(map(text.number, found.dataset["event"].to_numpy()))
    for title, suffix in (("ratio", ""), ("from", "_lower"), ("to", "_upper")):
        columns[title] = list(map(_size, found.dataset[f"probability_ratio{suffix}"].to_numpy()))
    columns["change"] = list(map(text.number, found.dataset["intensity_change"].to_numpy()))
    return text.table(columns)
