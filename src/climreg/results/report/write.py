"""A report of any result."""

import os
from pathlib import Path
from typing import Any

import xarray as xr

from climreg.errors import OptionError
from climreg.io.output.target import PAGE_SUFFIXES, check_target, replacing
from climreg.models import table
from climreg.results.report import references
from climreg.results.report.sections import Sections
from climreg.results.result import Result, summary_text
from climreg.show import text
from climreg.show.charts.canvas import styled
from climreg.show.page import Page, render


def report(
    result: Result[Any],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    forecast: xr.Dataset | None = None,
    y: Any = None,
) -> Path:
    """Write one HTML page that needs no other file and no network.

    It holds the finding in plain words, figures, tables, checks of the assumptions, the data used
    and lost, a paragraph on the methods with its references, and the call.

    Parameters
    ----------
    title
        Replaces that of the summary.
    forecast
        What `Hindcast.forecast` gave, to be shown with its hindcast.
    y
        The predictand, which a loaded fit of a field needs for its checks.

    Returns
    -------
    pathlib.Path
        The file written.
    """
    if not isinstance(result, Result):
        raise OptionError(
            f"A {type(result).__name__} is no result of climreg. Pass what regress, correlate, "
            "select or hindcast gave."
        )
    with_forecast = table.provided(result, "report", "sections_with_forecast")
    is_forecast = isinstance(forecast, xr.Dataset) and "predicted" in forecast
    if forecast is not None and not (with_forecast and is_forecast):
        raise OptionError(
            "forecast= takes what Hindcast.forecast gave, and goes with that hindcast."
        )
    if y is not None and not hasattr(result, "with_y"):
        raise OptionError("Only a fit takes y again. Leave it out.")
    target = Path(path).expanduser()
    check_target(target, result.origin.paths, PAGE_SUFFIXES)

    result = result.compute()
    if y is not None:
        result = result.with_y(y)
    with styled():
        if forecast is None:
            sections = table.provided(result, "report", "sections")(result)
        else:
            sections = with_forecast(result, forecast)
        page = _page(result, sections, title)
    with replacing(target) as draft:
        draft.write_text(render(page, result.settings.source), "utf-8")
    return target


def _page(result: Result[Any], sections: Sections, title: str | None) -> Page:
    """Put a family's sections together with the parts of its summary."""
    settings = result.settings
    heading, facts, *body = summary_text(result, notes=False).parts
    # A summary may open with the findings, which the page has already shown.
    tables = [part for part in body if part.rows[0][0] not in sections.findings]
    files = text.facts([("Files", result.origin.files)]).parts
    if sections.checks is None:
        checks = [facts]
        rows = text.facts([("Period", settings.period), ("Rows", f"{settings.rows:,}")])
        data = [*rows.parts, *files]
    else:
        checks = sections.checks.parts
        lost = text.note_lines(result.notes)
        if not lost:
            lost = text.paragraph("No value was dropped, beyond any gaps and flags above.")
        data = [facts, *files, *lost.parts]
    return Page(
        title=title or heading.rows[0][0],
        findings=sections.findings,
        figures=sections.drawn_figures(),
        tables=tables + sections.tables,
        checks=checks,
        data=data,
        methods=sections.methods,
        references=references.cited_in(sections.methods),
        call=_reproduction(result),
    )


def _reproduction(result: Result[Any]) -> str:
    """Give the command, or else the call with comments on the data that it was given."""
    origin = result.origin
    if not origin.is_python:
        return origin.call
    comments = [f"y is {result.settings.predictand}"]
    if origin.files:
        comments.append(f"Data from {origin.files}")
    if result.settings.prepared:
        comments.append(result.settings.prepared)
    lines = [f"# {text.printable(comment)}" for comment in comments]
    return "\n".join(["import climreg as cr", "", *lines, origin.call])
