"""The command `eof`. `run_command.py` does its work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import command
from climreg.cli.options import FURTHER, MODEL, PATH, ROWS


@command
@click.argument("source")
@MODEL.option(
    "--modes", type=click.IntRange(1), default=3, show_default=True, help="How many modes to keep."
)
@MODEL.option("--standardise", is_flag=True, help="Divide each cell by its standard deviation.")
@MODEL.option(
    "--cycle/--no-cycle",
    default=None,
    help="Take the annual cycle out.  [default: for data finer than yearly]",
)
@options.each
@ROWS.once("--period", metavar="START:END", help="Part of the field to use: 1979:2010, 1979-06:.")
@options.dim
@options.no_time
@options.min_count
@ROWS.option(
    "--coverage",
    type=click.FloatRange(0, 1),
    default=0.7,
    show_default=True,
    help="The share of the period that a cell needs to take part.",
)
@FURTHER.option("--scores", type=PATH, help="Write the scores, a column each: .csv, .xlsx or .nc.")
@FURTHER.once(
    "--project", metavar="SOURCE", help="Let --scores write the scores of this other field."
)
@options.files
def eof_command(**given: Any) -> None:
    """Find a field's leading patterns (EOFs), their scores and their shares of the variance.

    \b
    Example:
      climreg eof sst.nc --modes 3 --plot patterns.png --scores scores.csv
    """  # noqa: D301
    from climreg.models.eof.run_command import run

    run(**given)
