"""A result as tables for a paper: its estimates, rounded to their errors, and its summary's."""

import math
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd
import xarray as xr

from climreg.io.output.tables import as_frame
from climreg.io.output.typeset import UNITS, Sheet, Table
from climreg.show import text
from climreg.show.text import SummaryPart

# Up to this many estimates get a row each. More are summed up, as those of a map are.
MOST_ESTIMATES = 200
_OF_A_TEST = ("coef", "stderr", "lower", "upper", "df", "pvalue")
# The facts of a summary that a reader of the table needs.
_CAPTIONED = (
    "Data", "Prepared", "Errors", "Method", "Leads", "Law", "Now", "Then", "Runs", "Observed",
)  # fmt: skip
# The column, and the words of the legend, by which a summary sums up a map.
MAP_RANGE = "5% to 95% of cells"
MAP_LEGEND = "'significant' is the share of the tested"
_LEAST_PVALUE = 0.001
# Beyond so many decimal places, an estimate is written with a power of ten.
_MOST_DECIMALS = 5


def sheet(
    summary: Sequence[SummaryPart],
    statistics: xr.Dataset,
    cell_dims: Sequence[Hashable],
    level: float,
    units: Mapping[str, str],
) -> Sheet:
    """Arrange the parts of a result's summary, and the statistics that its tables show.

    `units` has those of each term, in words.
    """
    title, facts, *body = summary
    tables = [_of_summary(part) for part in body if part.kind == "table"]
    is_tested = all(name in statistics for name in _OF_A_TEST) and "term" in statistics.dims
    if is_tested and len(cell_dims) <= 1 and statistics["coef"].size <= MOST_ESTIMATES:
        # Stations that have a row each are not summed up as a map too.
        others = [table for table in tables if not {"std err", MAP_RANGE} & {*table.cells}]
        body = [part for part in body if MAP_LEGEND not in part.rows[0][0]]
        tables = [_estimates(statistics, level, of_stations=bool(cell_dims)), *others]
    if not tables:
        return Sheet(
            title.rows[0][0], [Table(pd.DataFrame(facts.rows, columns=["", "finding"]), 2)]
        )

    for cells, _ in tables:
        if "term" in cells and UNITS in cells:
            cells[UNITS] = [
                units.get(term, own) for term, own in zip(cells["term"], cells[UNITS], strict=True)
            ]
            cells[UNITS] = cells[UNITS].replace("1", "")
    notes = [f"{label}: {fact}" for label, fact in facts.rows if label in _CAPTIONED]
    for part in body:
        if part.kind == "facts":
            notes += [f"{label}: {fact}" for label, fact in part.rows]
        elif part.kind == "paragraph":
            notes.append(part.rows[0][0])
    return Sheet(title.rows[0][0], tables, [f"{note.removesuffix('.')}." for note in notes])


def _of_summary(part: SummaryPart) -> Table:
    titles, *rows = part.rows
    cells = pd.DataFrame(rows, columns=titles)
    for name in {"p", "pvalue"} & set(titles):
        cells[name] = pd.to_numeric(cells[name].str.lstrip("<"), errors="coerce").map(_pvalue)
    return Table(cells, part.left)


def _estimates(statistics: xr.Dataset, level: float, *, of_stations: bool) -> Table:
    """Give a row for each term, and within that for each station or season."""
    tests = statistics[list(_OF_A_TEST)].transpose("term", ...)
    rows = as_frame(tests).reset_index()
    columns = {str(dim): rows[dim].map(text.label) for dim in tests["coef"].dims}
    if UNITS in rows and rows[UNITS].str.len().any():
        columns[UNITS] = rows[UNITS].replace("1", "")
    n_labels = len(columns)
    if of_stations and "nobs" in statistics:
        counts = statistics["nobs"].broadcast_like(tests["coef"]).transpose(*tests["coef"].dims)
        columns["n"] = pd.Series(counts.to_numpy().ravel()).map("{:.0f}".format)

    def rounded(name: str) -> pd.Series:
        return pd.Series(map(_to_its_error, rows[name], rows["stderr"]))

    intervals = rounded("lower") + " to " + rounded("upper")
    columns |= {
        "estimate": rounded("coef"),
        "std err": rounded("stderr"),
        f"{100 * level:g}% interval": intervals.replace("- to -", "-"),
        "df": rows["df"].map(lambda df: text.number(df, 3)),
        "p": rows["pvalue"].map(_pvalue),
    }
    return Table(pd.DataFrame(columns), n_labels)


def _to_its_error(value: float, stderr: float) -> str:
    """Write a value down to the place of the second digit of its standard error."""
    if not (math.isfinite(value) and 0 < stderr < math.inf):
        return text.number(value)
    # The error is rounded first, since 0.0996 has its second digit in the place of 0.10's.
    decimals = 1 - math.floor(math.log10(float(f"{stderr:.1e}")))
    value = round(value, decimals)
    if abs(decimals) <= _MOST_DECIMALS:
        return f"{value:z.{max(decimals, 0)}f}"
    if not value:
        return "0"
    digits = math.floor(math.log10(abs(value))) + decimals
    return f"{value:.{min(digits, 15)}e}"


def _pvalue(value: float) -> str:
    return f"< {_LEAST_PVALUE}" if value < _LEAST_PVALUE else text.pvalue(value)
