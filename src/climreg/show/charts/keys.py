"""What explains a map: its colour bar, and the key to its marks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from climreg.core.arrays import Floats
from climreg.show.charts import marks
from climreg.show.charts.canvas import GREY, PALE, raised, wrapped
from climreg.show.charts.scales import Scale

_FONT_SIZE = 9
# The width of a letter of that size, and the least gap between two labels, in inches.
_LETTER_WIDTH = 0.075
_LABEL_GAP = 0.12
# The width of a swatch of the key, with the space around it.
_SWATCH_WIDTH = 0.55
# Levels with more zeros than these, after the point or before it, have a power of ten taken out.
_PLAIN_POWERS = range(-2, 5)
_MINUS = "\N{MINUS SIGN}"


class Meaning(NamedTuple):
    """One entry of the key: the name of a mark or a colour, and what it stands for."""

    name: str
    words: str


def colour_bar(figure: Figure, scale: Scale, label: str, inches: float, **place: Any) -> Colorbar:
    """Draw a horizontal bar, with as many labels as fit its length in `inches`."""
    bar = figure.colorbar(
        ScalarMappable(**scale.style), orientation="horizontal", extend=scale.extend, **place
    )
    if scale.ticks:
        names = list(scale.ticks.values())
        bar.set_ticks(list(scale.ticks), labels=names)
        if length_for_names(scale) > inches:
            bar.ax.tick_params(labelrotation=90)
    else:
        _number_levels(bar, scale.levels, inches)
    bar.minorticks_off()
    bar.ax.tick_params(labelsize=_FONT_SIZE, length=2.5, width=0.6)
    bar.outline.set_linewidth(0.6)
    bar.set_label(wrapped(label, 1.3 * inches), fontsize=_FONT_SIZE)
    return bar


def length_for_names(scale: Scale) -> float:
    """Give the length of a bar, in inches, along which the names of its categories stand apart."""
    names = list((scale.ticks or {}).values())
    return len(names) * (_width_of(names) - _LABEL_GAP / 2)


def key(figure: Figure, meanings: Sequence[Meaning], inches: float) -> Legend:
    """Set a swatch beside each meaning, in a row if that fits a width of so many `inches`."""
    words = [wrapped(meaning.words, 1.2 * (inches - _SWATCH_WIDTH)) for meaning in meanings]
    row_width = sum(0.9 * _LETTER_WIDTH * len(each) + _SWATCH_WIDTH for each in words)
    return figure.legend(
        [_swatch(meaning.name) for meaning in meanings],
        words,
        loc="lower center",
        ncols=len(words) if row_width <= inches else 1,
        handlelength=1.6,
        handleheight=1.0,
        handletextpad=0.5,
        labelspacing=0.3,
        borderpad=0,
    )


def in_words(meanings: Sequence[Meaning]) -> str:
    """Write a key as lines of text, for a figure that is the caller's."""
    return "\n".join(f"{meaning.name}: {meaning.words}" for meaning in meanings)


def _swatch(name: str) -> Any:
    box: dict[str, Any] = {"edgecolor": GREY, "linewidth": 0.5}
    match name:
        case "Dots":
            return Line2D([], [], markersize=4, markeredgewidth=0.4, **marks.DOT)
        case "Rings":
            return Line2D([], [], markersize=7, markeredgewidth=0.7, **marks.RING)
        case "Slashes":
            return Line2D([], [], markersize=8, markeredgewidth=0.8, **marks.SLASH)
        case "Hatched":
            box["edgecolor"] = marks.HATCH_COLOUR
            return Patch(facecolor="white", hatch="/////", hatch_linewidth=0.4, **box)
        case "Grey":
            return Patch(facecolor=PALE, **box)
        case _:
            return Patch(facecolor="white", **box)


def _number_levels(bar: Colorbar, levels: Floats, inches: float) -> None:
    """Write evenly spaced levels, among them the one nearest to zero, and any power of ten."""
    largest = np.abs(levels).max()
    power = math.floor(math.log10(largest))
    if power in _PLAIN_POWERS:
        power = 0
    # Rounding removes what is left of zero in a sum such as 0.1 + 0.2 - 0.3.
    numbers = np.round(levels / largest, 12) * (largest / 10.0**power)
    names = _distinct_names(numbers)
    per_band = 0.9 * inches / (len(levels) - 1)
    stride = min(math.ceil(_width_of(names) / per_band), len(levels) - 1)
    first = int(np.abs(levels).argmin()) % stride
    bar.set_ticks(levels[first::stride].tolist(), labels=names[first::stride])
    if power:
        bar.ax.annotate(
            f"\N{MULTIPLICATION SIGN}10{raised(str(power))}",
            (1.05 if bar.extend in ("both", "max") else 1, 0.5),
            xycoords="axes fraction",
            xytext=(4, 0),
            textcoords="offset points",
            va="center",
            fontsize=_FONT_SIZE,
        )


def _distinct_names(numbers: Floats) -> list[str]:
    """Write numbers with the fewest digits that place each within a hundredth of a band."""
    tolerance = 0.01 * np.diff(numbers).min()
    for digits in range(3, 16):
        rounded = [float(f"{number:.{digits}g}") for number in numbers]
        if np.abs(rounded - numbers).max() <= tolerance:
            break
    return [f"{number:z.15g}".replace("-", _MINUS) for number in rounded]


def _width_of(names: Sequence[str]) -> float:
    longest = max(len(line) for name in names for line in name.split("\n"))
    return longest * _LETTER_WIDTH + _LABEL_GAP
