"""A whole family of models in one module: the level of y, as a weighted mean.

It shows what a family must bring. docs/architecture.md walks through it.
"""

import click
import numpy as np

from climreg.cli import options
from climreg.cli.headings import command
from climreg.cli.invocation import Invocation, computed
from climreg.core.flags import survey_cells
from climreg.core.markers import without_markers
from climreg.results import summary as shared
from climreg.results.figures import maps
from climreg.results.options import SharedOptions
from climreg.results.prepared import prepare
from climreg.results.problem import read_problem
from climreg.results.recording import recorded
from climreg.results.report import methods
from climreg.results.report.sections import Sections
from climreg.results.result import Result
from climreg.results.statistics import NOBS, STATUS, Statistic
from climreg.show import text


class Level(Result):
    """The mean of y in every cell."""


@recorded
def level(y, *, dim=None, **shared_options):
    """Give the mean of every cell of y."""
    prepared = prepare(read_problem(y, None, SharedOptions(**shared_options), dim=dim))
    values = prepared.state.run(_mean_of_cells)
    statistics = {
        "mean": Statistic("mean", prepared.settings.predictand_units),
        "nobs": NOBS,
        "status": STATUS,
    }
    dataset = prepared.label(values, statistics, {}, prepared.settings)
    return Level(dataset, prepared.origin).finished()


def _mean_of_cells(work):
    coverage, status, n_markers = survey_cells(work.y, work.design, work.schedule)
    series, _ = without_markers(work.y.gather(slice(0, work.y.n_cells)))
    weights = work.design.root_weights**2 * ~np.isnan(series)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(weights * series, axis=1) / weights.sum(axis=1)
    nobs = coverage.count.astype(np.int32)
    return {"mean": mean, "nobs": nobs, "status": status, "n_markers": n_markers}


def summary(result):
    title = f"Level of {shared.predictand(result.settings)}"
    facts = shared.sample_facts(result.settings, result.nobs.to_numpy())
    return text.blocks(text.heading(title, facts.items()), _finding(result))


def figures(result):
    return {"map": _map} if result.cell_dims else {"value": _value}


def sections(result):
    paragraph = methods.paragraph(result.settings, f"We averaged {methods.subject(result)}.")
    report = Sections([_finding(result)], paragraph, text.paragraph("A mean assumes nothing."))
    for kind in figures(result):
        report.add_figure(result, kind, "The mean.")
    return report


@command
@click.argument("source")
@options.rows
@options.files
def level_command(source, **given):
    """Give the mean of a series, or of every cell of a field."""
    invocation = Invocation(source, given)
    y = invocation.sources.predictand()
    invocation.finish(computed(level(y, **invocation.library_options())))


def _finding(result):
    return f"The level is {text.number(float(result['mean'].mean()))}."


def _map(result, figure):
    maps.draw_maps([maps.variable_layer(result.dataset, "mean")], figure)


def _value(result, figure):
    (ax,) = figure.canvas.panels(1, 2)
    ax.barh([0], [float(result["mean"])])
    figure.canvas.label(ax, _finding(result))
