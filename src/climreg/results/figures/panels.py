"""Setting the figures of several series side by side."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
from matplotlib.axes import Axes

from climreg.errors import OptionError
from climreg.show.charts.canvas import Canvas

# In inches, for two panels side by side, and for one row of them.
_WIDTH = 7.2
_ROW_HEIGHT = 2.6
# Panels share their y axis, unless that would shrink one's values to under this share of it.
_LEAST_SHARE = 0.4


def side_by_side(
    canvas: Canvas,
    names: Mapping[int, str],
    draw_at: Callable[[int, Canvas], object],
    dim: Hashable,
    reworded: Callable[[str], str] = str,
) -> None:
    """Give each named position along a dimension a panel, under one title and over one legend.

    The title is the first line of the first figure's, once that is `reworded`.
    """
    # A first drawing, on a canvas that is thrown away, shows what kind of figure this is.
    first = next(iter(names))
    trial = Canvas()
    draw_at(first, trial)
    if len(trial.axes) > 1:
        raise OptionError(
            f"This figure has several panels for one {dim}. Name that, as in "
            f"sel={{{dim!r}: LABEL}} (--sel {dim}=LABEL)."
        )
    n_rows = (len(names) + 1) // 2
    axes = canvas.panels(len(names), _ROW_HEIGHT + 0.8 / n_rows, columns=2, width=_WIDTH)
    legends = []
    for ax, (position, name) in zip(axes, names.items(), strict=True):
        panel = Canvas(ax)
        draw_at(position, panel)
        _, _, details = panel.words.title.partition("\n")
        canvas.label(
            ax,
            name if details in ("", name) else f"{name}: {details}",
            panel.words.x,
            panel.words.y,
        )
        legends.append(panel.entries)
    # Legends that hold each panel's own numbers stay in their panels.
    fullest = max(legends, key=len)
    shared = {name for _, name in fullest}
    if shared and all(name in shared for legend in legends for _, name in legend):
        for ax in axes:
            if own := ax.get_legend():
                own.remove()
        canvas.legend(axes[0], fullest, most=70)
    canvas.heading(reworded(trial.words.title.partition("\n")[0]))
    _share_y(axes)


def _share_y(axes: list[Axes]) -> None:
    limits = np.array([ax.get_ylim() for ax in axes])
    spans = limits[:, 1] - limits[:, 0]
    if spans.min() >= _LEAST_SHARE * np.ptp(limits) > 0:
        for ax in axes:
            ax.set_ylim(limits.min(), limits.max())
