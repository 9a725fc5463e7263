"""What the commands do, once their options are parsed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from climreg.api.inspect import inspect
from climreg.api.load import load
from climreg.api.regress import regress
from climreg.api.result import Result
from climreg.cli import values
from climreg.cli.sources import Sources
from climreg.core.status import MEANINGS, UNFITTED, Status
from climreg.errors import ClimregError
from climreg.io.output import check_target, plain
from climreg.show.inspection import describe
from climreg.show.text import note_lines


def regression(
    *,
    source: str,
    output: Path | None,
    as_json: bool,
    weights: str | None,
    predictors: Sequence[str] = (),
    lags: Sequence[str] = (),
    **given: Any,
) -> None:
    """Run `trend` or `regress`."""
    sources = Sources(source, given)
    y, x = sources.predictand(), sources.predictors(predictors)
    weight, leads = sources.weights(weights), values.lags(lags)
    sources.check_options_used(list(x))
    if output:
        check_target(output, sources.paths)
    for name, years in sources.year_lags.items():
        leads |= {name: [lag + years for lag in leads.get(name, [0])]} if years else {}
    deliver(regress(y, x, weights=weight, lags=leads, **_library_options(given)), output, as_json)


def inspection(*, source: str, as_json: bool, **given: Any) -> None:
    """Run `inspect`."""
    sources = Sources(source, given)
    dataset = sources.dataset()
    sources.check_options_used([])
    if "climreg_result" in dataset.attrs:
        deliver(load(sources.paths[0]), None, as_json)
        return
    found = inspect(dataset)
    click.echo(json.dumps(plain(found)) if as_json else describe(source, found))


def deliver(result: Result, output: Path | None, as_json: bool) -> None:
    """Print a result, with its notes on standard error, and save it."""
    result = result.compute()
    _refuse_if_nothing_fitted(result)
    if output:
        result.save(output)
    click.echo(json.dumps(result.to_dict()) if as_json else result.summary(notes=False))
    if result.notes:
        click.echo(note_lines(result.notes), err=True)
    if output:
        click.echo(f"Wrote {output}", err=True)


def _library_options(given: dict[str, Any]) -> dict[str, Any]:
    cycle, no_time = given.pop("cycle"), given.pop("no_time")
    return given | {"cycle": "auto" if cycle is None else cycle, "time": False if no_time else None}


def _refuse_if_nothing_fitted(result: Result) -> None:
    status = result.status.to_numpy()
    if (status & UNFITTED).all():
        causes = [MEANINGS[flag] for flag in Status if flag & UNFITTED and (status & flag).any()]
        raise ClimregError(
            f"{result.dataset.attrs['predictand']} could not be fitted anywhere: "
            f"{'; '.join(causes)}. Check the variable, the period and --min-count."
        )
