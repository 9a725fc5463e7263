"""The command `select`, and the options that `hindcast` shares. `run_command.py` does the work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import Decorator, Heading, command, together
from climreg.cli.options import FURTHER, MODEL

CHOOSING = Heading("Choosing predictors")
METHODS = ("subset", "forward", "backward", "stepwise", "ridge", "lasso", "elastic-net")

candidates = together(
    options.predictors,
    options.regrid,
    MODEL.option(
        "--pool",
        "pools",
        multiple=True,
        metavar="[NAME=]SOURCE",
        help="A field whose cells are candidates. Repeat for more.",
    ),
    MODEL.once("-f", "--formula", help="The candidates, as 'rain ~ log(flow) + soi + phase'."),
    MODEL.option("--trend", is_flag=True, help="Keep a term that is linear in time."),
    options.lags,
    options.per,
    options.each,
)


def choosing(*methods: str) -> Decorator:
    """Declare the options of a choice by one of these `methods`, the first being the default."""
    return together(
        CHOOSING.option(
            "--method",
            type=click.Choice(methods),
            default=methods[0],
            show_default=True,
            help="How the model is made from the candidates.",
        ),
        CHOOSING.option(
            "--criterion",
            type=click.Choice(["bic", "aic", "aicc", "cp", "adj_r2", "press", "cv", "gcv", "f"]),
            help="The score by which models are compared.  [default: bic, or cv for a penalty]",
        ),
        CHOOSING.option(
            "--keep", multiple=True, metavar="TERM", help="Force a term in. Repeat for more."
        ),
        CHOOSING.option(
            "--max-terms",
            type=click.IntRange(0),
            help="The most terms that a model may have, counting those of --keep.",
        ),
        CHOOSING.option(
            "--penalty",
            type=float,
            multiple=True,
            help="The penalty of ridge, the lasso or the elastic net. Repeat to choose among "
            "several.",
        ),
        CHOOSING.option(
            "--l1-ratio",
            type=float,
            default=0.5,
            show_default=True,
            help="The lasso's share of the elastic net.",
        ),
        CHOOSING.option(
            "--folds",
            type=click.IntRange(2),
            default=5,
            show_default=True,
            help="The runs of rows that cross-validation holds out in turn.",
        ),
        CHOOSING.option(
            "--rule",
            type=click.Choice(["1se", "min"]),
            help="The largest penalty within a standard error of the best, or the best.  "
            "[default: 1se; min for ridge]",
        ),
        CHOOSING.option(
            "--f-enter", type=float, help="Step by the F ratio, and let a term in from this F on."
        ),
        CHOOSING.option("--f-leave", type=float, help="The F below which a term leaves."),
        CHOOSING.option(
            "--seed",
            type=click.IntRange(0),
            default=0,
            show_default=True,
            help="The seed of random draws.",
        ),
    )


@command
@click.argument("source")
@candidates
@options.intercept
@choosing(*METHODS)
@CHOOSING.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Stop an exact search after so long, and take the best subset so far.",
)
@options.rows
@options.errors()
@options.level
@FURTHER.option("--path", is_flag=True, help="Add the models by size, step or penalty.")
@FURTHER.option(
    "--n-best", type=click.IntRange(1), help="Add the path, with this many subsets of each size."
)
@FURTHER.option("--stability", is_flag=True, help="Add how often a bootstrap chooses each term.")
@options.files
def select_command(**given: Any) -> None:
    """Choose predictors for a series or every cell of a field; without -x, from y's own file.

    \b
    Example:
      climreg select rain.csv -x nino34.data -x soi.data -x pdo.data --stability
    """  # noqa: D301
    from climreg.models.selection.run_command import run

    run(**given)
