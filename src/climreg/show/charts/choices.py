"""Charts of which terms were chosen: paths along a penalty, tables of subsets, and shares."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from climreg.core.arrays import AnyArray, Booleans, Floats
from climreg.show import text
from climreg.show.charts.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    PALETTE,
    VERMILION,
    Canvas,
    LegendEntry,
    name_columns,
    name_rows,
    short,
    zero_line,
)
from climreg.show.charts.intervals import ROW_HEIGHT

_DASHES = ("-", "--", "-.", "-", "--", "-.")
_MOST_TRACES = 200
_LONGEST_NAME = 24


def penalty_path(
    canvas: Canvas,
    title: str,
    path: xr.Dataset,
    scaled: Floats,
    chosen: float,
    labels: tuple[str, str],
) -> None:
    """Draw coefficients against a penalty and, in a panel below, the score of each penalty.

    Parameters
    ----------
    path
        `penalty`, `score` and `score_stderr` (step,), and the names `term` (term,).
    scaled : (step, term)
        The coefficients, on a scale that lets them be compared.
    chosen
        The penalty to mark.
    labels
        What the coefficients are, and what the score is.
    """
    coefficient_label, score_label = labels
    penalty = path["penalty"].to_numpy()
    axes = canvas.panels(canvas.at_most(2), 2.9, sharex=True)
    entries = _traces(axes[0], penalty, scaled, path["term"].to_numpy(), chosen)
    if len(axes) == 1:
        canvas.label(axes[0], title, "penalty", coefficient_label)
    else:
        canvas.label(axes[0], y=coefficient_label)
        entries += _scores(
            axes[1], penalty, path["score"].to_numpy(), path["score_stderr"].to_numpy()
        )
        canvas.label(axes[1], x="penalty", y=score_label)
        canvas.heading(title)
    for ax in axes:
        ax.set_xscale("log")
        mark = ax.axvline(chosen, color=INK, linestyle=":")
    canvas.legend(axes[0], [*entries, (mark, "chosen")])


def _traces(
    ax: Axes, penalty: Floats, scaled: Floats, names: AnyArray, chosen: float
) -> list[LegendEntry]:
    """Draw each coefficient that leaves zero. The largest at the chosen penalty get colours."""
    chosen_step = np.abs(np.log(penalty / chosen)).argmin()
    sizes = np.abs(scaled)
    # Ties, as among those that are zero there, go to the larger along the whole path.
    order = np.lexsort((-sizes.sum(axis=0), -sizes[chosen_step]))[:_MOST_TRACES]
    order = order[scaled[:, order].any(axis=0)]
    others = order[len(PALETTE) :]
    # The pale lines are drawn first, to lie under the rest, and are named last.
    last_entries: list[LegendEntry] = []
    if len(others):
        pale_lines = ax.plot(penalty, scaled[:, others], color=PALE, linewidth=0.8)
        last_entries.append((pale_lines[0], "others"))
    entries: list[LegendEntry] = []
    for term, colour, dashes in zip(order, PALETTE, _DASHES, strict=False):
        (line,) = ax.plot(penalty, scaled[:, term], dashes, color=colour)
        entries.append((line, names[term]))
    zero_line(ax)
    return entries + last_entries


def _scores(ax: Axes, penalty: Floats, score: Floats, stderr: Floats) -> list[LegendEntry]:
    ax.plot(penalty, score, color=INK)
    if not np.isfinite(stderr).any():
        return []
    band = ax.fill_between(
        penalty, score - stderr, score + stderr, color=GREY, alpha=0.25, linewidth=0
    )
    return [(band, "± 1 standard error")]


def subset_table(
    canvas: Canvas,
    title: str,
    names: Sequence[str],
    members: Booleans,
    scores: Floats,
    best: Booleans,
    label: str,
) -> None:
    """Draw a table with a row for each subset of the terms, labelled with its score.

    `members` (subset, term) tells which cells to fill. The subsets that are `best` have a colour of
    their own.
    """
    longest = min(_LONGEST_NAME, max(map(len, names)))
    (ax,) = canvas.panels(1, 1.5 + ROW_HEIGHT * len(members) + 0.06 * longest)
    # The codes of the colours are 0 for a term left out, 1 for a member and 2 for one of the best.
    colours = ListedColormap(["#f2f2f2", BLUE, VERMILION])
    member_code = np.where(best, 2, 1)
    codes = np.where(members, member_code[:, None], 0)
    ax.pcolormesh(codes, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=1.5)
    name_columns(ax, np.arange(len(names)) + 0.5, [short(name, _LONGEST_NAME) for name in names])
    row_names = [text.number(score, 5) for score in scores]
    for row in np.flatnonzero(best):
        row_names[row] = f"chosen: {row_names[row]}"
    ax.set_yticks(np.arange(len(scores)) + 0.5, row_names, fontsize=9)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    canvas.label(ax, title, "terms in the model", label)


def shares(
    canvas: Canvas,
    title: str,
    label: str,
    names: Sequence[str],
    values: Floats,
    chance: Floats | None = None,
) -> None:
    """Draw a bar of each share, from 0 to 1, and mark what `chance` alone would give."""
    (ax,) = canvas.panels(1, 1.6 + ROW_HEIGHT * len(names))
    rows = np.arange(len(names))
    bars = ax.barh(rows, 100 * values, color=BLUE, height=0.7)
    name_rows(ax, names)
    ax.set_xlim(0, 100)
    canvas.label(ax, title, f"{label} (%)")
    if chance is not None:
        marks = ax.scatter(
            100 * chance, rows, s=30, c="white", marker="D", edgecolors=INK, zorder=3, clip_on=False
        )
        canvas.legend(ax, [(bars, "in the data"), (marks, "by chance")])
