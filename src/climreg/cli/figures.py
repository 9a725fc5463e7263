"""The figure that a command is asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from climreg.errors import OptionError, listing

_MOST_EDGES = 256


@dataclass(frozen=True)
class FigureRequest:
    """The options about the figure. `climreg.plot` describes them.

    What can be checked without the result is checked here, before the work is done.
    """

    plot: Path | None = None
    kind: str | None = None
    term: Sequence[str] = ()
    variable: str | None = None
    sel: Sequence[str] = ()
    panels: str | None = None
    title: str | None = None
    label: str | None = None
    levels: str | None = None
    vmin: float | None = None
    vmax: float | None = None
    cmap: str | None = None
    projection: str | None = None
    central_longitude: float | None = None
    hatch: bool = False

    def __post_init__(self) -> None:
        given = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        if not given:
            return
        if not self.plot:
            flags = [f"--{name.replace('_', '-')}" for name in given]
            verb = "describes" if len(flags) == 1 else "describe"
            raise OptionError(f"{listing(flags)} {verb} a figure. Add --plot FILE.")
        self._labels()
        # matplotlib takes a while to import.
        from climreg.show.charts import projections, scales

        scales.ScaleOptions(levels=self._levels(), vmin=self.vmin, vmax=self.vmax, cmap=self.cmap)
        if self.projection is not None:
            projections.known_name(self.projection)

    def draw(self, result: Any, y: Any) -> None:
        """Write the figure."""
        from climreg.results.figures.plot import plot

        options: dict[str, Any] = vars(self) | {"sel": self._labels(), "levels": self._levels()}
        plot(result, path=options.pop("plot"), y=y, **options)

    def _labels(self) -> dict[str, Any]:
        labels: dict[str, Any] = {}
        for pair in self.sel:
            dim, equals, label = pair.partition("=")
            if not equals:
                raise OptionError(
                    f"--sel {pair} is not understood. Write NAME=VALUE, as in lat=40."
                )
            labels[dim] = label.split(",") if dim == self.panels else label
        return labels

    def _levels(self) -> int | list[float] | None:
        """Read a number of colours, a list of their edges, or FIRST:LAST:STEP."""
        if self.levels is None:
            return None
        try:
            if "," in self.levels:
                return [float(edge) for edge in self.levels.split(",")]
            if ":" not in self.levels:
                return int(self.levels)
            first, last, step = map(float, self.levels.split(":"))
            n_steps = round((last - first) / step)
            if 0 < n_steps < _MOST_EDGES and math.isclose(n_steps * step, last - first):
                return [float(edge) for edge in np.linspace(first, last, n_steps + 1)]
        except (ValueError, ArithmeticError):
            pass
        raise OptionError(
            f"--levels {self.levels} is not understood. Give a number of colours, their edges as "
            "in -1,0,1, or FIRST:LAST:STEP with a whole number of steps."
        )
