"""What all figures share: their axes, colours and text."""

import math
import re
import string
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator
from numpy.typing import ArrayLike

from climreg.errors import OptionError
from climreg.labelled.units import PER_UNIT_OF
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
_TITLE_SIZE = 11
# Panels have smaller titles than the figure that they share.
_PANEL_TITLE_SIZE = 10
# A legend has smaller type, and each entry's handle takes the width of some more letters.
_LEGEND_LETTERS_PER_INCH = 13
_HANDLE_LETTERS = 7
_MOST_LEGEND_COLUMNS = 4
_LEGEND_SIZE = 9
_SMALLEST_LEGEND_SIZE = 6
_MOST_LINES = 4
# A number stays on the line of the word before it, as in "Niño 3.4".
_BEFORE_A_NUMBER = re.compile(r"(?<=[^\W\d]) (?=\d)")
_NO_BREAK = "\N{NO-BREAK SPACE}"
# The power of a unit, as in "m2" or "day-1".
_EXPONENT = re.compile(r"(?<=[A-Za-z)])-?\d(?![\w.])")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_STYLE: dict[Any, Any] = {
    "text.usetex": False,
    "font.size": 10,
    "axes.titlesize": _TITLE_SIZE,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
    "legend.frameon": False,
    "legend.fontsize": _LEGEND_SIZE,
    "date.converter": "concise",
    # Journals ask for TrueType fonts, and refuse matplotlib's usual Type 3.
    "pdf.fonttype": 42,
}


def styled() -> AbstractContextManager[None]:
    """Apply the style while a figure is made, and leave the caller's settings alone."""
    return mpl.rc_context(_STYLE)


class Words(NamedTuple):
    """A panel's title and the names of its axes, before they are broken into lines."""

    title: str = ""
    x: str = ""
    y: str = ""


class Canvas:
    """Hands out the caller's axes, or those of a new figure.

    A `managed` figure belongs to pyplot, which can show it. A `title` of the caller's takes the
    place of the figure's own. The panels of a new figure are lettered, if there are several.
    """

    def __init__(
        self, axes: Any = None, *, managed: bool = False, title: str | None = None
    ) -> None:
        self._given = None
        if axes is not None:
            self._given = list(np.ravel(axes))
            if not self._given or not all(isinstance(ax, Axes) for ax in self._given):
                raise OptionError("ax= takes matplotlib axes: one, or one for each panel.")
        self._managed = managed
        self._panel_width = WIDTH
        self.title = title
        self._heading = ""
        self._first_title = ""
        self.axes: list[Axes] = []
        # What was last written on a panel, and in a legend.
        self.words = Words()
        self.entries: Sequence[LegendEntry] = ()
        # `panels` sets this.
        self.figure: Figure

    @property
    def first(self) -> Axes:
        """The first panel."""
        return self.axes[0]

    @property
    def is_lettered(self) -> bool:
        """Whether the panels have letters, and a title above them all."""
        return self._given is None and len(self.axes) > 1

    @property
    def n_given_axes(self) -> int | None:
        """How many axes the caller gave, or None if the figure is our own."""
        return None if self._given is None else len(self._given)

    @property
    def full_title(self) -> str:
        """The title that the figure has been given so far."""
        return self._heading or self.words.title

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
        if self._given is not None:
            if len(self._given) < count:
                raise OptionError(
                    f"This figure has {count} panels, and ax= holds {len(self._given)}. Pass one "
                    "for each, or leave ax= out."
                )
            self.axes = self._given[:count]
            self.figure = self._given[0].get_figure(root=True)
            self._panel_width = self._given[0].bbox.width / self.figure.dpi + 0.5
            return self.axes
        columns = min(columns, count)
        rows = math.ceil(count / columns)
        self._new_figure(figsize=(width, rows * height), layout="compressed")
        self._panel_width = width / columns
        axes = list(self.figure.subplots(rows, columns, squeeze=False, **sharing).flat)
        for spare in axes[count:]:
            spare.remove()
        self.axes = axes[:count]
        return self.axes

    def loose_panels(
        self, count: int, size: tuple[float, float], text_width: float, projection: Any
    ) -> list[Axes]:
        """Give axes of one `size` in inches, all in one place, for `sheet.arrange` to set out.

        Their titles may be `text_width` inches wide.
        """
        self._new_figure(figsize=size, layout="none")
        self._panel_width = text_width
        self.axes = [
            self.figure.add_axes((0, 0, 1, 1), projection=projection) for _ in range(count)
        ]
        return self.axes

    def heading(self, title: str, width: float | None = None) -> Text | None:
        """Title the whole figure, once its panels have their own titles.

        Gives the text, if it stands above several panels. It takes up to `width` inches.
        """
        self._heading = title
        if self.title is not None:
            title = self.title
        if self.is_lettered:
            words = wrapped(title, 0.92 * (width or self.figure.get_figwidth()))
            return self.figure.suptitle(words, fontsize=_TITLE_SIZE) if words else None
        if len(self.axes) > 1:
            title = f"{title}\n{self._first_title}".strip()
        else:
            self.words = self.words._replace(title=title)
        self.first.set_title(self.wrapped(title, _share_for_title(self._share_lost(self.first))))
        return None

    def label(self, ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
        """Set a panel's title and the names of its axes."""
        self.words = Words(title, x, y)
        if ax is self.first:
            self._first_title = title
        share_lost = self._share_lost(ax)
        if self.is_lettered:
            title = f"({_letter(self.axes.index(ax))}) {title}".rstrip()
            ax.set_title(self.wrapped(title, 0.95 - share_lost), fontsize=_PANEL_TITLE_SIZE)
        else:
            if self.title is not None and len(self.axes) == 1:
                title = self.title
            ax.set_title(self.wrapped(title, _share_for_title(share_lost)))
        ax.set_xlabel(self.wrapped(x, 0.95 - share_lost))
        ax.set_ylabel(wrapped(y, ax.bbox.height / self.figure.dpi))

    def wrapped(self, words: str, share: float = 0.95) -> str:
        """Break text into lines that take at most this share of a panel's width."""
        return wrapped(words, share * self._panel_width)

    def legend(self, ax: Axes, entries: Sequence[LegendEntry], most: int = 32) -> None:
        """Name some artists, in up to `most` letters each.

        In a figure of our own the names go below the panels, where they can hide nothing.
        """
        self.entries = entries
        handles = [artist for artist, _ in entries]
        names = [short(name, most) for _, name in entries]
        letters_in_entry = max(map(len, names)) + _HANDLE_LETTERS
        if self._given is not None:
            # On narrow axes the type shrinks, so that the legend stays inside them.
            letters_across = ax.bbox.width / self.figure.dpi * _LEGEND_LETTERS_PER_INCH
            fitting = _LEGEND_SIZE * letters_across / letters_in_entry
            size = float(np.clip(fitting, _SMALLEST_LEGEND_SIZE, _LEGEND_SIZE))
            ax.legend(handles, names, loc="best", frameon=True, edgecolor="none", fontsize=size)
            return
        letters_across = self.figure.get_figwidth() * _LEGEND_LETTERS_PER_INCH
        n_columns = max(1, min(_MOST_LEGEND_COLUMNS, int(letters_across / letters_in_entry)))
        self.figure.legend(handles, names, loc="outside lower center", ncols=n_columns)

    def label_values(self, label: str) -> None:
        """Rename the axis of the values: y, unless that has a row for each name."""
        if self.figure.get_supylabel() and self._given is None:
            self.figure.supylabel(wrapped(label, self.figure.get_figheight()), fontsize=10)
        elif isinstance(self.first.yaxis.get_major_locator(), FixedLocator):
            self.first.set_xlabel(self.wrapped(label))
        else:
            self.first.set_ylabel(wrapped(label, self.first.bbox.height / self.figure.dpi))

    def _share_lost(self, ax: Axes) -> float:
        """Give the share of a panel's width that any names beside it take."""
        if not isinstance(ax.yaxis.get_major_locator(), FixedLocator):
            return 0.0
        longest_name = max((len(tick.get_text()) for tick in ax.get_yticklabels()), default=0)
        return longest_name / (self._panel_width * _LETTERS_PER_INCH)

    def _new_figure(self, **options: Any) -> None:
        if self._managed:
            from matplotlib import pyplot

            self.figure = pyplot.figure(**options)
        else:
            self.figure = Figure(**options)


def quantity(name: str, units: str) -> str:
    """Write a name with its units, and their powers raised."""
    own, per, predictor = units.partition(PER_UNIT_OF)
    written = _EXPONENT.sub(lambda match: raised(match[0]), own).replace("degC", "°C")
    return text.with_units(name, "" if units == "1" else written + per + predictor)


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


def wrapped(words: str, inches: float) -> str:
    """Break each line into at most four that fit a width, none of which reads as mathematics."""
    width = max(12, int(inches * _LETTERS_PER_INCH))
    lines = [_filled(text.printable(line), width) for line in words.split("\n")]
    return "\n".join(lines).replace("$", r"\$")


def _filled(line: str, width: int) -> str:
    """Break one line. If it is too long, shorten its longest phrase, and so keep a place's name."""
    phrases = _BEFORE_A_NUMBER.sub(_NO_BREAK, line).split(", ")
    longest = max(range(len(phrases)), key=lambda position: len(phrases[position]))
    kept = phrases[longest][: _MOST_LINES * width]
    while len(textwrap.wrap(", ".join(phrases), width)) > _MOST_LINES and " " in kept:
        kept = kept.rpartition(" ")[0]
        phrases[longest] = f"{kept}…"
    filled = textwrap.fill(", ".join(phrases), width, max_lines=_MOST_LINES, placeholder=" …")
    return filled.replace(_NO_BREAK, " ")


def raised(digits: str) -> str:
    """Write a whole number as a superscript."""
    return digits.translate(_SUPERSCRIPTS)


def _share_for_title(share_lost: float) -> float:
    return min(0.85, 0.92 - share_lost)


def _letter(position: int) -> str:
    """Count a, b, ... z, aa, bb, ..."""
    n_rounds, place = divmod(position, len(string.ascii_lowercase))
    return string.ascii_lowercase[place] * (n_rounds + 1)
