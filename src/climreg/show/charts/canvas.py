"""What all figures share: their axes, colours and text."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from climreg.errors import OptionError
from climreg.show import text

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9",
)  # fmt: skip
INK, GREY, PALE = "#222222", "#8c8c8c", "#d9d9d9"
WIDTH = 6.5
_LETTERS_PER_INCH = 11.5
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
        self._given = None if axes is None else list(np.ravel(axes))
        if self._given is not None and not (
            self._given and all(isinstance(each, Axes) for each in self._given)
        ):
            raise OptionError("ax= takes matplotlib axes: one, or one for each panel.")
        self._managed, self._panel_width = managed, WIDTH
        self.figure: Figure
        self.first: Axes

    @property
    def room(self) -> int | None:
        """How many axes the caller gave."""
        return None if self._given is None else len(self._given)

    def panels(
        self, count: int, height: float, *, columns: int = 1, width: float = WIDTH, **sharing: Any
    ) -> list[Axes]:
        """Give `count` axes, each row of which is `height` inches high."""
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
        rows = -(-count // columns)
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
        ticks = (
            ax.get_yticklabels() if isinstance(ax.yaxis.get_major_locator(), FixedLocator) else []
        )
        taken = max((len(each.get_text()) for each in ticks), default=0) / (
            self._panel_width * _LETTERS_PER_INCH
        )
        ax.set_title(self.wrapped(title, min(0.85, 0.92 - taken)))
        ax.set_xlabel(self.wrapped(x, 0.95 - taken))
        ax.set_ylabel(_wrapped(y, ax.bbox.height / self.figure.dpi * _LETTERS_PER_INCH))

    def wrapped(self, words: str, share: float = 0.95) -> str:
        """Break text to the width of a panel."""
        return _wrapped(words, share * self._panel_width * _LETTERS_PER_INCH)

    def legend(self, ax: Axes, entries: Sequence[tuple[Any, str]], most: int = 32) -> None:
        """Name some artists: below a figure of our own, where the names can hide nothing."""
        handles, names = [each[0] for each in entries], [short(each[1], most) for each in entries]
        if self._given is not None:
            ax.legend(handles, names, loc="best")
            return
        fitting = int(self.figure.get_figwidth() * 13 / (max(map(len, names)) + 7))
        self.figure.legend(
            handles, names, loc="outside lower center", ncols=max(1, min(4, fitting))
        )


def quantity(name: str, units: str) -> str:
    """Write a name with its units, and their powers raised."""
    raised = re.sub(r"(?<=[A-Za-z)])-?\d(?![\w.])", lambda m: m[0].translate(_SUPERSCRIPTS), units)
    return text.with_units(name, "" if units == "1" else raised)


def short(name: object, most: int = 32) -> str:
    """Make a name fit a tick or a legend, and keep it from being read as mathematics."""
    words = text.printable(text.label(name))
    if len(words) > most:
        words = f"{words[: most // 2]}…{words[1 - most // 2 :]}"
    return words.replace("$", r"\$")


def zero_line(ax: Axes, *, upright: bool = False) -> None:
    """Mark zero."""
    (ax.axvline if upright else ax.axhline)(0, color=GREY, linewidth=0.8, zorder=0)


def _wrapped(words: str, width: float) -> str:
    lines = [
        textwrap.fill(text.printable(line), max(12, int(width)), max_lines=3, placeholder=" …")
        for line in words.split("\n")
    ]
    return "\n".join(lines).replace("$", r"\$")
