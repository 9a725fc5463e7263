"""The options that every model shares: checking them, and recording what they led to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climreg.blocks.source import Source
from climreg.core.linear.error_models import ERROR_MODELS
from climreg.design.matrix import DesignMatrix
from climreg.errors import OptionError, check_choice, check_fraction
from climreg.labelled.align import Timeline
from climreg.labelled.grid.areas import is_grid
from climreg.labelled.inputs import Predictand, as_predictand
from climreg.labelled.samples import Samples
from climreg.labelled.time.periods import Period

_USUAL_COVERAGE = 0.7
_ALONG_TIME = ("serial", "neff", "hac", "gls")


@dataclass(frozen=True)
class Request:
    """`regress` describes the options."""

    errors: str
    time: bool | None
    cycle: bool | str
    period: Period | None
    min_count: int | None
    screen: bool
    alpha: float
    level: float
    weights: Predictand | None
    coverage: float | None = None

    def __post_init__(self) -> None:
        check_choice("errors", self.errors, ["auto", *ERROR_MODELS])
        check_choice("cycle", self.cycle, ["auto", True, False])
        check_choice("time", self.time is None or self.time, [True, False])
        check_fraction("alpha", self.alpha)
        check_fraction("level", self.level)
        if self.min_count is not None and not (
            isinstance(self.min_count, int | np.integer) and self.min_count > 0
        ):
            raise OptionError(f"min_count={self.min_count!r} is not a whole number above zero.")
        if self.coverage is not None and not (
            isinstance(self.coverage, int | float | np.number) and 0 <= self.coverage <= 1
        ):
            raise OptionError(
                f"coverage={self.coverage!r} is not a share from 0 to 1, such as 0.7."
            )
        if self.time is False and self.errors in _ALONG_TIME:
            raise OptionError(
                f"time=False declares the rows independent. Drop it, or errors={self.errors!r}."
            )

    @property
    def cycle_wanted(self) -> bool | str:
        """The option `cycle`, which rows declared independent get only if they ask."""
        return False if self.time is False and self.cycle == "auto" else self.cycle

    @property
    def weight_samples(self) -> Samples | None:
        """The weights, as a variable."""
        return None if self.weights is None else as_predictand(self.weights, name="weights")

    def timeline(self, y: Samples, predictors: Iterable[Samples], *, needs_time: bool) -> Timeline:
        """Find the rows of y to use."""
        needs_time = needs_time or self.cycle is True or self.errors in _ALONG_TIME
        return Timeline.of(y, predictors, needs_time=needs_time, time=self.time, period=self.period)

    def with_coverage(self, model: DesignMatrix, y: Samples, timeline: Timeline) -> DesignMatrix:
        """Give a model the share of its period that a cell needs. By default, a grid's do."""
        least = self.coverage
        if least is None:
            is_map = y.array.ndim > 1 and timeline.axis is not None and is_grid(y.grid)
            least = _USUAL_COVERAGE * is_map
        return replace(model, least_coverage=float(least))

    def source(self, y: Samples, timeline: Timeline, model: DesignMatrix) -> Source:
        """Give y at the rows used."""
        rows = {y.dim: timeline.order[model.used]}
        return Source(y.array.variable, rows, self.screen and not y.declares_markers)

    def settings(
        self, y: Samples, timeline: Timeline, model: DesignMatrix, variables: Sequence[Samples]
    ) -> tuple[str, dict[str, Any]]:
        """Choose the model of the errors, and give it with the attributes of a result."""
        errors, reason = self._chosen_errors(timeline)
        settings: dict[str, Any] = {"predictand": y.name, "predictand_units": y.units}
        settings |= {"rows": int(model.used.sum()), "weighted": int((model.weights != 1).any())}
        if timeline.axis is not None:
            axis = timeline.axis.at(np.flatnonzero(model.used))
            settings |= {"period": axis.span(), "time_step": axis.frequency}
        prepared: dict[str, list[str]] = {}
        for each in variables:
            prepared.setdefault(each.steps, []).append(each.name)
        optional = {
            "cycle": model.spec.cycle.size and model.spec.cycle.describe(),
            "min_count": self.min_count,
            "least_coverage": model.least_coverage,
            "prepared": ". ".join(
                f"{', '.join(names)}: {steps}" for steps, names in prepared.items() if steps
            ),
        }
        settings |= {key: value for key, value in optional.items() if value}
        return errors, settings | {
            "errors": errors,
            "errors_reason": reason,
            "alpha": self.alpha,
            "level": self.level,
        }

    def _chosen_errors(self, timeline: Timeline) -> tuple[str, str]:
        if self.errors != "auto":
            return self.errors, "as asked"
        if self.time is False:
            return "classical", "the rows were declared independent"
        if timeline.axis is None:
            return "classical", "the samples have no time axis"
        return "serial", "the samples lie along a time axis"
