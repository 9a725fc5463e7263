"""The summary of an attribution."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.significance import median
from climreg.io.output.typeset import Sheet, Table
from climreg.models.attribution.result import Attribution
from climreg.models.extremes.climates import EXTRAPOLATED
from climreg.models.extremes.text import law_facts, of_law
from climreg.models.regression.text import heading
from climreg.results import area
from climreg.results.estimates.text import LISTED_CELLS, tables
from climreg.results.paper import MOST_ESTIMATES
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


def paper_sheet(found: Attribution, of_summary: Sheet) -> Sheet:
    """Give a row for the event at each station, in place of the fit's terms. A map is summed up."""
    if len(found.cell_dims) > 1 or found.status.size > MOST_ESTIMATES:
        return of_summary
    settings = found.settings
    level = percent_level(settings.level)

    def sizes(name: str) -> pd.Series:
        values = pd.Series(found.dataset[name].to_numpy().ravel())
        return values.map(_size).replace({"infinite": "inf", "over a million": "> 1e+06"})

    def amounts(name: str, digits: int = 3) -> pd.Series:
        values = found.dataset[name].to_numpy().ravel()
        return pd.Series([text.number(value, digits) for value in values])

    def interval(write: Callable[[str], pd.Series], name: str) -> pd.Series:
        return (write(f"{name}_lower") + " to " + write(f"{name}_upper")).replace("- to -", "-")

    columns = [
        *((str(dim), pd.Series(found.dataset[dim]).map(text.label)) for dim in found.cell_dims),
        ("event", amounts("event", 4)),
        ("now", sizes("return_period_now")),
        ("then", sizes("return_period_then")),
        ("ratio", sizes("probability_ratio")),
        (f"{level} interval", interval(sizes, "probability_ratio")),
        ("change", amounts("intensity_change")),
        (f"{level} interval", interval(amounts, "intensity_change")),
    ]
    cells = pd.concat([column.rename(title) for title, column in columns], axis=1)
    facts = ("Data:", "Prepared:", "Errors:", "Law:", "Now:", "Then:")
    notes = _meaning_of_columns(found)
    notes += [note for note in of_summary.notes if note.startswith(facts)]
    if EXTRAPOLATED in settings.now + settings.then:
        notes.append("An extrapolated climate lies outside those to which the law was fitted.")
    return Sheet(of_summary.caption, [Table(cells, len(found.cell_dims))], notes)


def _meaning_of_columns(found: Attribution) -> list[str]:
    settings = found.settings
    extreme = "lowest" if settings.tail == "lower" else "highest"
    unit = "years" if settings.time_step == "yearly" else "rows"
    event = f"the {extreme} value in the fit" if settings.is_record else "the value given"
    sentences = [
        f"The event is {event}. Under now and then are its return periods, in {unit}, in the two "
        "climates. The ratio is its probability now over that then, and the change is the event "
        "less the value that was as rare then. Intervals are from the profile likelihood."
    ]
    if np.isinf(found.dataset[["return_period_now", "return_period_then"]].to_dataarray()).any():
        sentences.append(
            "A period is infinite where the event lies beyond the fitted bound. Where both are, "
            "the fit cannot explain the event, and the ratio is that of the rarest that it allows."
        )
    return sentences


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
