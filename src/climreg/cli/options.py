"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
_FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


predictors = click.option(
    "-x",
    "predictors",
    multiple=True,
    metavar="[NAME=]SOURCE",
    help="A predictor: a source, or a column of y's own file. Repeat for more.",
)

samples = _together(
    click.option("--period", metavar="START:END", help="Part of y to use: 1979:2010, 1979-06:."),
    click.option("--dim", metavar="NAME", help="The dimension of the samples, if it is not time."),
    click.option(
        "--cycle/--no-cycle",
        default=None,
        help="Fit the annual cycle with the model.  [default: for data finer than yearly]",
    ),
    click.option(
        "--errors",
        type=click.Choice(["auto", "serial", "classical"]),
        default="auto",
        help="The model of the errors.  [default: serial on a time axis]",
    ),
    click.option("--no-time", is_flag=True, help="Declare the rows independent."),
    click.option("--min-count", type=click.IntRange(1), help="Fewest values that a cell needs."),
    click.option("--alpha", type=_FRACTION, default=0.05, show_default=True, help="Significance."),
    click.option("--level", type=_FRACTION, default=0.95, show_default=True, help="Of intervals."),
)

model = _together(
    click.option(
        "--per",
        type=click.Choice(["decade", "year", "century", "month", "day"]),
        default="decade",
        show_default=True,
        help="The trend's unit of time.",
    ),
    click.option("--weights", metavar="SOURCE", help="Inverse error variances, one a sample."),
)

output = _together(
    click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path),
        help="Write the result: .nc, .zarr, .csv or .xlsx.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary."),
)
