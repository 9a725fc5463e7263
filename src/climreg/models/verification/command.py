"""The command `verify`. `run_command.py` does its work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import command
from climreg.cli.options import MODEL, ROWS


@command
@click.argument("observed")
@click.argument("forecast")
@options.regrid
@MODEL.option(
    "--cycle/--no-cycle",
    default=None,
    help="Let the climatology have an annual cycle.  [default: for data finer than yearly]",
)
@ROWS.once("--period", metavar="START:END", help="The times to verify: 1979:2010, 1979-06:.")
@options.dim
@options.no_time
@options.min_count
@ROWS.option(
    "--coverage",
    type=click.FloatRange(0, 1),
    help="The share of the period that a cell needs to be mapped.  [default: 0.7 on a grid]",
)
@options.errors()
@options.alpha
@options.files
def verify_command(**given: Any) -> None:
    """Score a forecast of values, members or tercile probabilities, with no fit.

    Here --base is the period of the climatology and its terciles, and takes no anomalies unless
    --anomalies is given too. Other options know the FORECAST by the name forecast. A model's
    file of starts and leads needs --lead or --season, and --members for its ensemble's scores.

    \b
    Example:
      climreg verify rain.nc outlook.nc --base 1991:2020 --report scores.html
    """  # noqa: D301
    from climreg.models.verification.run_command import run

    run(**given)
