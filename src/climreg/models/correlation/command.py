"""The command `correlate`. `run_command.py` does its work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import command
from climreg.cli.options import FURTHER, MODEL


@command
@click.argument("source")
@options.predictors
@options.regrid
@MODEL.option(
    "--method",
    type=click.Choice(["pearson", "spearman"]),
    default="pearson",
    show_default=True,
    help="Correlate the values, or their ranks.",
)
@MODEL.option(
    "--lags",
    "--lag",
    metavar="STEPS",
    help="The time steps by which x comes first, as 3, -6:6 or 0,3,6.",
)
@MODEL.option(
    "--best-lag", is_flag=True, help="Keep each cell's best lag, allowing for the search."
)
@MODEL.option(
    "--given",
    "held",
    multiple=True,
    metavar="[NAME=]SOURCE",
    help="Hold this variable fixed, for a partial correlation. Repeat for more.",
)
@MODEL.option("--trend", is_flag=True, help="Hold a linear trend fixed.")
@MODEL.option("--pairs", is_flag=True, help="Correlate y and the predictors in all pairs.")
@options.rows
@options.errors("neff", "hac", "hc3", "gls")
@options.alpha
@options.level
@FURTHER.option("--null", type=float, metavar="R", help="Test whether the true correlation is R.")
@FURTHER.option("--versus", metavar="START:END", help="Test the difference from another period.")
@options.files
def correlate_command(**given: Any) -> None:
    """Correlate a series or a field with predictors; without -x, a file's columns in pairs.

    \b
    Example:
      climreg correlate sst.nc -x nino34.data --lags -6:6 -o lags.nc
    """  # noqa: D301
    from climreg.models.correlation.run_command import run

    run(**given)
