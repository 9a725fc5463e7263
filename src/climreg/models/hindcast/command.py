"""The command `hindcast`. `run_command.py` does its work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import Heading, command
from climreg.cli.options import FURTHER, MODEL, TESTS
from climreg.models.selection.command import CHOOSING, METHODS, candidates, choosing

_VALIDATION = Heading("The years withheld")


@command
@click.argument("source")
@candidates
@MODEL.option(
    "--transform",
    type=click.Choice(["auto", "none", "sqrt", "log"]),
    default="auto",
    help="The scale on which a skewed y is fitted. With auto, a y that is never negative "
    "is never forecast below zero.",
)
@MODEL.option(
    "--family",
    type=click.Choice(["poisson", "binomial"]),
    help="Forecast a count (poisson), or an event of zeros and ones (binomial).",
)
@MODEL.option("--trials", type=click.IntRange(1), help="Out of how many a binomial y counts.")
@_VALIDATION.option(
    "--validation",
    type=click.Choice(["window", "blocks", "forward"]),
    default="window",
    show_default=True,
    help="Withhold a window around each year, a block at a time, or all later years.",
)
@_VALIDATION.option(
    "--leave-out",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="The years in a window or a block.",
)
@_VALIDATION.option(
    "--gap",
    type=click.IntRange(0),
    help="Withhold so many more years beside those predicted.  [default: 2 for blocks]",
)
@_VALIDATION.option(
    "--min-years",
    type=click.IntRange(2),
    help="Years before the first forward prediction.  [default: half]",
)
@choosing("ols", *METHODS, "pcr", "cca")
@CHOOSING.option(
    "--shortlist",
    type=click.IntRange(1),
    help="Pass on this many candidates, the best correlated in each fold.",
)
@CHOOSING.option(
    "--components",
    metavar="N|X,Y,CANONICAL",
    help="The numbers of modes, for pcr or cca.  [default: chosen in each fold]",
)
@CHOOSING.option("--combine", is_flag=True, help="Fit each --pool alone, and average the models.")
@options.rows
@options.errors()
@TESTS.option(
    "--intervals/--no-intervals", default=True, help="Give intervals and tercile probabilities."
)
@TESTS.option(
    "--replicates",
    type=click.IntRange(0),
    default=999,
    show_default=True,
    help="How many hindcasts of noise give the p-value. With 0 there is none.",
)
@options.alpha
@options.level
@FURTHER.option(
    "--forecast", metavar="TIMES", help="Also forecast these times, as 2013 or 2013-01:2013-03."
)
@FURTHER.option(
    "--threshold", metavar="VALUES", help="Add the chance of passing these values, as 300,500."
)
@FURTHER.option(
    "--quantile", metavar="SHARES", help="Add these quantiles of the forecast: 0.2,0.8."
)
@FURTHER.option("--dry", type=float, help="Give no forecast where the climatology is below this.")
@FURTHER.option(
    "--min-skill", type=float, help="Give no forecast where the skill score MSSS is below this."
)
@FURTHER.option("--terciles-of", metavar="START:END", help="The base period of the terciles.")
@options.files
def hindcast_command(**given: Any) -> None:
    """Verify a model on years that it has not seen, and forecast with it.

    \b
    Example:
      climreg hindcast rain.csv --season JJAS:sum -x soi=soi.data --season soi=MAM
    """  # noqa: D301
    from climreg.models.hindcast.run_command import run

    run(**given)
