"""What the commands do, once their options are parsed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from climreg.api.regress import regress
from climreg.api.result import Result
from climreg.cli.sources import Sources
from climreg.core.status import MEANINGS, UNFITTED, Status
from climreg.errors import ClimregError, OptionError
from climreg.io.output import check_target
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
    sources = Sources(source)
    y, x = sources.predictand(), sources.predictors(predictors)
    weight = None if weights is None else sources.variable(weights)
    if output:
        check_target(output, sources.paths)
    fit = regress(y, x, weights=weight, lags=_lags(lags), **_library_options(given))
    deliver(fit, output, as_json)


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


def _lags(pairs: Sequence[str]) -> dict[str, list[int]]:
    lags: dict[str, list[int]] = {}
    for pair in pairs:
        name, _, steps = pair.rpartition("=")
        try:
            counts = [int(each) for each in steps.split(",")]
        except ValueError:
            counts = []
        if not (name and counts):
            raise OptionError(f"--lag {pair} is not understood. Write NAME=STEPS, as in mei=4.")
        lags.setdefault(name, []).extend(counts)
    return lags


def _refuse_if_nothing_fitted(result: Result) -> None:
    status = result.status.to_numpy()
    if (status & UNFITTED).all():
        causes = [MEANINGS[flag] for flag in Status if flag & UNFITTED and (status & flag).any()]
        raise ClimregError(
            f"{result.dataset.attrs['predictand']} could not be fitted anywhere: "
            f"{'; '.join(causes)}. Check the variable, the period and --min-count."
        )
