"""The result of an extreme-value fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr

from climreg.core.scored import profile
from climreg.core.scored.gev import GEV
from climreg.core.status import Status
from climreg.errors import OptionError
from climreg.labelled.inputs import Predictors
from climreg.models import table
from climreg.models.extremes import queries
from climreg.models.extremes.climates import Climates, climates_of
from climreg.models.extremes.law import GEVLaw
from climreg.models.extremes.queries import RECORD, Query
from climreg.models.regression.state import FitState
from climreg.models.scored.result import ScoredFit, ScoredSettings
from climreg.results.prediction import row_labels
from climreg.results.statistics import Statistic

# Below this shape, the likelihood is not the near-parabola that standard errors take it for.
_IRREGULAR_SHAPE = -0.5


@dataclass(frozen=True, kw_only=True)
class GEVState(FitState):
    """Intervals come from the likelihood itself, so the extremes are saved with the fit."""

    always_saves_y: ClassVar[bool] = True


class GEVFit(ScoredFit):
    """The generalised extreme value law in every cell, with a location that follows the predictors.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, ...)
        Those of the location; with scale="proportional", of its logarithm.
    scale, shape, scale_stderr, shape_stderr, loglik, aic, nobs, status : (...)
        A shape below zero gives the law an end. SciPy's `c` is its negative.
    scale_coef, scale_coef_stderr, scale_pvalue : (term, ...)
        With scale="varying", those of the logarithm of the scale.
    """

    state_type = GEVState

    @property
    def effect_kind(self) -> Literal["percent", "plain"]:
        """How a slope is read."""
        return "percent" if self.settings.scale == "proportional" else "plain"

    def return_level(
        self,
        period: float | Sequence[float],
        x: Predictors | None = None,
        *,
        at: Any = None,
        level: float | None = None,
    ) -> xr.Dataset:
        """Give the value that is passed once in a `period`, with its profile-likelihood interval.

        Parameters
        ----------
        period
            In rows of y, which for yearly extremes are years. Several add a dimension `period`.
        x, at
            The climate, as for `predict`: {"gmst": 1.2}, say, or a year. Several rows add a
            dimension. By default, that of the last row that was fitted.

        Returns
        -------
        xarray.Dataset
            `return_level`, `lower` and `upper`.
        """
        periods = np.ravel(np.asarray(period, object)).tolist()
        if not periods or not all(
            isinstance(each, Real) and 1 < float(each) < np.inf for each in periods
        ):
            raise OptionError(f"The return period {period!r} is not a number above 1, such as 100.")
        climates = climates_of(self.cells, x, at)
        found = self.levels_in(climates, periods, self._level(level))
        return found if np.ndim(period) else found.squeeze("period")

    def return_period(
        self, value: Any, x: Predictors | None = None, *, at: Any = None, level: float | None = None
    ) -> xr.Dataset:
        """Give the rows, or years, in which a value is passed once; and its interval.

        `value` is a number, a map, or "record" for each cell's own. `x` and `at` are as for
        `return_level`. The variables are `return_period`, `lower` and `upper`, and are infinite
        where the value lies beyond the end of the law.
        """
        climates = climates_of(self.cells, x, at)
        asked = [Query(profile.LOG_PERIOD, row, row) for row in range(climates.columns.shape[1])]
        meaning = Statistic("return period, in rows of y")
        return self._answers(
            climates, asked, value, self._level(level), "return_period", meaning, {}
        )

    def attribute(
        self,
        value: Any = RECORD,
        *,
        now: Mapping[str, Any] | Any = None,
        then: Mapping[str, Any] | Any = None,
        level: float | None = None,
    ) -> Any:
        """Say how much likelier, and how much more intense, an event is now than it was then.

        Parameters
        ----------
        value
            The event: a number in y's units, a map of them, or "record" for each cell's own.
        now, then
            The two climates: values of the predictors, as in {"gmst": 1.2}, or a year. By default,
            those of the last and the first row that were fitted.

        Returns
        -------
        Attribution
            This fit, with `probability_ratio` and `intensity_change` and their intervals.
        """
        attribute = table.types()["Attribution"].find("call", "attribute")
        return attribute(self, value, now, then, self._level(level))

    # What follows is for this family, and those built on it.

    @classmethod
    def estimator_of(cls, settings: ScoredSettings) -> GEV:
        """Give the estimator that some settings describe."""
        return GEV(str(settings.scale), sign=-1 if settings.tail == "lower" else 1)

    @property
    def law(self) -> GEVLaw:
        """How y is spread about the fit."""
        return GEVLaw(self.estimator_of(self.settings))

    def levels_in(self, climates: Climates, periods: Sequence[float], level: float) -> xr.Dataset:
        """Give the return levels of some periods, along `period`, in some climates."""
        asked = [
            Query(profile.LEVEL, row, row, queries.gumbel_variate(period))
            for row in range(climates.columns.shape[1])
            for period in periods
        ]
        meaning = Statistic("return level", self.settings.predictand_units)
        return self._answers(
            climates, asked, RECORD, level, "return_level", meaning, {"period": list(periods)}
        )

    def _answers(
        self,
        climates: Climates,
        asked: Sequence[Query],
        value: Any,
        level: float,
        name: str,
        meaning: Statistic,
        coords: dict[str, Any],
    ) -> xr.Dataset:
        """Label the answers to queries that run through the climates, and then through `coords`."""
        cells = self.cells
        event = queries.event_source(cells, value)
        found = queries.ask(cells, self.law.gev, [climates], asked, event, level)["found"]
        sizes = {dim: len(labels) for dim, labels in coords.items()}
        if climates.rows is not None:
            dim, labels = row_labels(self.state, self.dataset, climates.rows)
            sizes = {dim: climates.rows.size} | sizes
            coords = coords | labels
        names = {name: meaning.long_name}
        names |= {
            side: f"{side} {100 * level:g}% bound, by profile likelihood"
            for side in ("lower", "upper")
        }
        values = {
            key: found[:, place].reshape((*sizes.values(), *self.status.shape))
            for place, key in enumerate(names)
        }
        statistics = {
            key: Statistic(words, meaning.units, tuple(sizes)) for key, words in names.items()
        }
        return cells.label(values, statistics, coords).assign_attrs(
            level=level, climate=climates.name
        )

    def _notes_on_cells(self) -> list[str]:
        lines = super()._notes_on_cells()
        flags = self.status.to_numpy()
        if (flags & Status.OUT_OF_RANGE).any():
            lines.append(
                "scale='proportional' needs values of zero or more. Use 'varying' for others."
            )
        if ((flags & Status.TOO_FEW_VALUES != 0) & (self.dataset["nobs"].to_numpy() > 0)).any():
            lines.append("An extreme-value fit needs 15 values, and three for each parameter.")
        if not flags.ndim and self.dataset["shape"] < _IRREGULAR_SHAPE:
            lines.append("With a shape below -0.5, standard errors and p-values are only rough.")
        return lines
