"""What all figures share: their axes, colours and text."""

import math
import re
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator
from numpy.typing import ArrayLike

from climreg.errors import OptionError
from climreg.show import text

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
ORANGE = "#E69F00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
INK = "#222222"
GREY = "#8c8c8c"
PALE = "#d9d9d9"
# The width of a figure, in inches.
WIDTH = 6.5
# An artist, and its name in the legend.
LegendEntry = tuple[Any, str]

_LETTERS_PER_INCH = 11.5
# A legend has smaller type, and each entry's handle takes the width of some more letters.
_LEGEND_LETTERS_PER_INCH = 13
_HANDLE_LETTERS = 7
_MOST_LEGEND_COLUMNS = 4
# The power of a unit, as in "m2" or "day-1".
_EXPONENT = re.compile(r"(?<=[A-Za-z)])-?\d(?![\w.])")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_STYLE: dict[Any, Any] = {
    "text.usetex": False,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "date.converter": "concise",
}


def styled() -> AbstractContextManager[None]:
    """Apply the style while a figure is made, and leave the caller's settings alone."""
    return mpl.rc_context(_STYLE)


class Canvas:
    """Hands out the caller's axes, or those of a new figure.

    A `managed` figure belongs to pyplot, which can show it.
    """

    def __init__(self, axes: Any = None, *, managed: bool = False) -> None:
        self._given = None
        if axes is not None:
            self._given = list(np.ravel(axes))
            if not self._given or not all(isinstance(ax, Axes) for ax in self._given):
                raise OptionError("ax= takes matplotlib axes: one, or one for each panel.")
        self._managed = managed
        self._panel_width = WIDTH
        self.n_panels = 0
        # `panels` sets these.
        self.figure: Figure
        self.first: Axes

    @property
    def n_given_axes(self) -> int | None:
        """How many axes the caller gave, or None if the figure is our own."""
        return None if self._given is None else len(self._given)

    def at_most(self, count: int) -> int:
        """Cut a number of panels down to the number of axes that the caller gave, if any."""
        if self._given is None:
            return count
        return min(count, len(self._given))

    def panels(
        self, count: int, height: float, *, columns: int = 1, width: float = WIDTH, **sharing: Any
    ) -> list[Axes]:
        """Give `count` axes, each row of which is `height` inches high.

        `sharing` is passed to `Figure.subplots`. The caller's own axes are used as they are.
        """
        self.n_panels = count
        if self._given is not None:
            if len(self._given) < count:
                raise OptionError(
                    f"This figure has {count} panels, and ax= holds {len(self._given)}. Pass one "
                    "for each, or leave ax= out."
                )
            self.first = self._given[0]
            self.figure = self._given[0].get_figure(root=True)
            self._panel_width = self._given[0].bbox.width / self.figure.dpi + 0.5
            return self._given[:count]
        columns = min(columns, count)
        rows = math.ceil(count / columns)
        options: dict[str, Any] = {"figsize": (width, rows * height), "layout": "compressed"}
        if self._managed:
            from matplotlib import pyplot

            self.figure = pyplot.figure(**options)
        else:
            self.figure = Figure(**options)
        self._panel_width = width / columns
        axes = list(self.figure.subplots(rows, columns, squeeze=False, **sharing).flat)
        for spare in axes[count:]:
            spare.remove()
        self.first = axes[0]
        return axes[:count]

    def label(self, ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
        """Set a panel's title and the names of its axes."""
        # Long names beside the panel narrow it.
        longest_name = 0
        if isinstance(ax.yaxis.get_major_locator(), FixedLocator):
            longest_name = max((len(tick.get_text()) for tick in ax.get_yticklabels()), default=0)
        share_lost = longest_name / (self._panel_width * _LETTERS_PER_INCH)
        ax.set_title(self.wrapped(title, min(0.85, 0.92 - share_lost)))
        ax.set_xlabel(self.wrapped(x, 0.95 - share_lost))
        ax.set_ylabel(_wrapped(y, ax.bbox.height / self.figure.dpi * _LETTERS_PER_INCH))

    def wrapped(self, words: str, share: float = 0.95) -> str:
        """Break text into lines that take at most this share of a panel's width."""
        return _wrapped(words, share * self._panel_width * _LETTERS_PER_INCH)

    def legend(self, ax: Axes, entries: Sequence[LegendEntry], most: int = 32) -> None:
        """Name some artists, in up to `most` letters each.

        In a figure of our own the names go below the panels, where they can hide nothing.
        """
        handles = [artist for artist, _ in entries]
        names = [short(name, most) for _, name in entries]
        if self._given is not None:
            ax.legend(handles, names, loc="best")
            return
        letters_across = self.figure.get_figwidth() * _LEGEND_LETTERS_PER_INCH
        letters_in_entry = max(map(len, names)) + _HANDLE_LETTERS
        n_columns = max(1, min(_MOST_LEGEND_COLUMNS, int(letters_across / letters_in_entry)))
        self.figure.legend(handles, names, loc="outside lower center", ncols=n_columns)


def quantity(name: str, units: str) -> str:
    """Write a name with its units, and their powers raised."""
    raised = _EXPONENT.sub(lambda match: match[0].translate(_SUPERSCRIPTS), units)
    return text.with_units(name, "" if units == "1" else raised)


def short(name: object, most: int = 32) -> str:
    """Make a name fit a tick or a legend, and keep it from being read as mathematics."""
    words = text.printable(text.label(name))
    if len(words) > most:
        words = f"{words[: most // 2]}…{words[1 - most // 2 :]}"
    return words.replace("$", r"\$")


def zero_line(ax: Axes, *, upright: bool = False) -> None:
    """Mark zero on the y axis or, with an `upright` line, on the x axis."""
    draw_line = ax.axvline if upright else ax.axhline
    draw_line(0, color=GREY, linewidth=0.8, zorder=0)


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name the rows at y = 0, 1, ... from the top down, and put a few ticks along x."""
    ax.set_yticks(np.arange(len(names)), [short(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(5))


def name_columns(ax: Axes, positions: ArrayLike, names: Sequence[str]) -> None:
    """Write names under the x axis at a slant, so that long ones do not collide."""
    ax.set_xticks(positions, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=9)


def _wrapped(words: str, width: float) -> str:
    """Break each line into at most three of `width` letters, none of which reads as mathematics."""
    lines = [
        textwrap.fill(text.printable(line), max(12, int(width)), max_lines=3, placeholder=" …")
        for line in words.split("\n")
    ]
    return "\n".join(lines).replace("$", r"\$")
