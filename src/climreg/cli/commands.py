"""The commands that belong to no family. They import what does the work only when they run."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import Heading, command, together

_NEW_VALUES = Heading("What to predict")


@command
@click.argument("source")
@options.as_json
@options.reading
def inspect_command(**given: Any) -> None:
    """Show what is understood of a file: variables, units, times, gaps and skipped lines."""
    from climreg.cli import run

    run.inspection(**given)


@command
@click.argument("saved", type=options.PATH)
@click.argument("source", required=False)
@_NEW_VALUES.option(
    "-x",
    "predictors",
    multiple=True,
    metavar="[NAME=]SOURCE",
    help="The new values of a predictor. Repeat for more.",
)
@_NEW_VALUES.option(
    "--pool", "pools", multiple=True, metavar="[NAME=]SOURCE", help="The new values of a pool."
)
@_NEW_VALUES.option(
    "--at", metavar="TIMES", help="The times to predict: 2030,2050 or 2031-01:2031-06."
)
@_NEW_VALUES.option(
    "--level", type=options.FRACTION, help="The coverage of intervals.  [default: the fit's]"
)
@options.values_output
@options.preparing
@options.reading
def predict_command(**given: Any) -> None:
    """Predict from a SAVED fit, selection or hindcast, with predictors from SOURCE or -x.

    \b
    Example:
      climreg predict fit.nc -x soi=soi.data --at 2015-01:2015-03
    """  # noqa: D301
    from climreg.cli import predicting

    predicting.predict(**given)


@command
@click.argument("saved", type=options.PATH)
@click.argument("source", required=False)
@options.OUTPUT.option(
    "-o", "--output", type=options.PATH, help="The report's file.  [default: SAVED, as .html]"
)
@options.figure
@options.each
@options.preparing
@options.reading
def report_command(**given: Any) -> None:
    """Write an HTML report of a SAVED result; or, with --plot, a figure.

    The checks of a fitted field need its y again, as SOURCE.

    \b
    Example:
      climreg report trend.nc era5.nc:t2m -o trend.html
    """  # noqa: D301
    from climreg.cli import run

    run.reporting(**given)


_filter_options = together(
    options.OUTPUT.option(
        "-o",
        "--output",
        type=options.PATH,
        required=True,
        help="Where to write: .nc, .zarr, .csv, .xlsx, or .tsv for CPT.",
    ),
    options.force,
    options.each,
    options.dim,
    options.preparing,
    options.reading,
)


@command
@click.argument("source")
@_filter_options
def detrend_command(**given: Any) -> None:
    """Write a series or a field without its trend. It keeps its mean and its annual cycle."""
    from climreg.cli import run

    run.filtering(years=None, **given)


@command
@click.argument("source")
@options.MODEL.option(
    "--years",
    type=float,
    default=10,
    show_default=True,
    help="The period of the wave that is halved.",
)
@_filter_options
def lowpass_command(**given: Any) -> None:
    """Write the slow variations of a series or a field."""
    from climreg.cli import run

    run.filtering(**given)
