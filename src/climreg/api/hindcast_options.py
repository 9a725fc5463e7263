"""Checking how a hindcast is asked for, and turning that into the core's plan."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climreg.api.candidates import Posed
from climreg.api.select_options import Method, check_count
from climreg.core.arrays import Integers
from climreg.core.hindcast.folds import SCHEMES, Fold, make_folds, without_echoes
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.transforms import TRANSFORMS
from climreg.core.hindcast.validation import LEAST_VERIFIED
from climreg.core.selection.options import SelectionOptions
from climreg.design.spec import TREND, DesignSpec
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled import units
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis

_MOST_FOLDS = 2000
_MOST_REPLICATES = 100_000
_MOST_COMPONENTS = 10
_BLOCK_GAP = 2
USUAL_WINDOW = 5


@dataclass(frozen=True)
class Validation:
    """`hindcast` describes the options."""

    scheme: str
    leave_out: int
    gap: int | None
    min_years: int | None
    shortlist: int | None
    components: int | None
    transform: str
    intervals: bool
    replicates: int
    seed: int

    def __post_init__(self) -> None:
        check_choice("validation", self.scheme, SCHEMES)
        check_choice("transform", self.transform, TRANSFORMS)
        check_choice("intervals", self.intervals, [True, False])
        least = {"leave_out": 1, "replicates": 0, "seed": 0}
        optional = {"gap": 0, "min_years": 2, "shortlist": 1, "components": 1}
        for name, floor in (least | optional).items():
            if name in least or getattr(self, name) is not None:
                check_count(name, getattr(self, name), floor)
        if self.replicates > _MOST_REPLICATES:
            raise OptionError(
                f"replicates={self.replicates} is over the limit of {_MOST_REPLICATES:,}. Lower it."
            )
        if self.scheme == "window" and self.leave_out % 2 == 0:
            raise OptionError(
                f"A window of {self.leave_out} years has no middle year. Make leave_out= "
                "(--leave-out) odd, or use the validation 'blocks'."
            )
        if self.scheme == "window" and self.gap is not None:
            raise OptionError(
                "gap= goes with the validation 'blocks' or 'forward'. To widen a window, raise "
                "leave_out=."
            )
        if self.scheme == "forward" and self.leave_out != USUAL_WINDOW:
            raise OptionError("leave_out= does not go with validation='forward'. Use gap=.")
        if self.scheme != "forward" and self.min_years is not None:
            raise OptionError("min_years= goes with validation='forward'. Leave it out.")

    def plan(self, posed: Posed, how: Method) -> tuple[Plan, dict[str, Any], list[str]]:
        """Give the plan, the attributes that record it, and notes."""
        spec, asked = posed.candidates.model.spec, posed.problem.asked
        if not spec.intercept:
            raise OptionError(
                "Skill is measured against the mean, so a hindcast needs its intercept. Leave out "
                "the - 1."
            )
        if len(posed.candidates.names) < 2:
            raise OptionError(
                "There is nothing to predict from. Give x or pool=, or set trend=True."
            )
        if 0 < self.replicates < 1 / asked.alpha - 1:
            raise OptionError(
                f"replicates={self.replicates} is too few to reach p = {asked.alpha:g}. Raise it, "
                "or set 0 for no test."
            )
        rows = np.flatnonzero(posed.candidates.model.used)
        axis = posed.timeline.axis and posed.timeline.axis.at(rows)
        folds, attrs = self._folds(axis, rows)
        folds = without_echoes(folds, axis.steps if axis else rows, _own_lags(posed))
        fewest = min(int(fold.trains.sum()) for fold in folds)
        if how.folds > max(5, fewest):
            raise OptionError(
                f"folds={how.folds} is more than the {fewest} rows of a fold. Lower it."
            )
        shortlist, inner_folds = self._shortlist(posed, how), how.folds * bool(self.intervals)
        settings, notes = None, list[str]()
        if how.name == "ols":
            n_columns = posed.n_fixed + (shortlist or posed.candidates.starts(posed.n_forced)[-1])
            _check_rows(n_columns - (spec.cycle.kind == "months"), fewest, inner_folds)
        else:
            _check_rows(posed.n_fixed + 1, fewest, inner_folds)
            n_searches = len(folds) * (
                posed.problem.y.grid.size * (1 + inner_folds) + self.replicates
            )
            settings, notes = how.checked_settings(posed, fewest, n_searches, shortlist)
            settings = self._with_components(settings, posed, how, fewest)
        plan = Plan(
            folds=folds,
            settings=settings,
            n_fixed=posed.n_fixed,
            shortlist=shortlist,
            seasons=seasons_of(spec, axis, len(rows)),
            transform=self._transform(posed),
            inner_folds=int(inner_folds),
            level=float(asked.level),
            serial=posed.serial,
            trend_column=spec.cycle.size + spec.names.index(TREND) if TREND in spec.names else None,
            min_count=asked.min_count and int(asked.min_count),
            replicates=int(self.replicates),
            seed=int(self.seed),
        )
        attrs |= how.recorded(settings) if settings else {"method": "ols"}
        attrs |= {
            name: getattr(plan, name) for name in ("transform", "inner_folds", "replicates", "seed")
        }
        attrs |= {"shortlist": shortlist} if shortlist else {}
        return plan, attrs, notes

    def _folds(self, axis: TimeAxis | None, rows: Integers) -> tuple[list[Fold], dict[str, Any]]:
        if axis is None or axis.unit == "step":
            years, unit = rows if axis is None else axis.steps, "row"
        else:
            years, unit = axis.keys if axis.unit == "year" else axis.dates.year, "year"
        n_years = len(np.unique(years))
        gap = _BLOCK_GAP * (self.scheme == "blocks") if self.gap is None else self.gap
        first = self.min_years or max(2, n_years // 2)
        expected = {"window": n_years, "blocks": n_years // self.leave_out}
        if expected.get(self.scheme, n_years - first) > _MOST_FOLDS:
            raise ClimregError(
                f"{n_years:,} {unit}s would make over {_MOST_FOLDS:,} folds. Use the validation "
                f"'blocks', with leave_out= (--leave-out) of {-(-n_years // 20)} or so."
            )
        folds = make_folds(years, self.scheme, self.leave_out, gap, first)
        if sum(len(fold.tests) for fold in folds) < LEAST_VERIFIED:
            raise ClimregError(
                f"Of {n_years} {unit}s, this validation would predict fewer than {LEAST_VERIFIED} "
                "values. Use a longer "
                f"period{', or lower min_years= or gap=' * (self.scheme == 'forward')}."
            )
        attrs = {"validation": self.scheme, "validation_unit": unit, "outer_folds": len(folds)}
        attrs |= {"min_years": first} if self.scheme == "forward" else {"leave_out": self.leave_out}
        return folds, attrs | ({} if self.scheme == "window" else {"gap": gap})

    def _shortlist(self, posed: Posed, how: Method) -> int:
        starts, model = posed.candidates.starts(posed.n_forced), posed.candidates.model
        if self.components and how.name != "pcr":
            raise OptionError("components= goes with method='pcr'. Set that, or leave it out.")
        if self.components and (how.max_terms or how.rule or how.criterion):
            raise OptionError(
                "components= fixes their number, and does not go with max_terms=, "
                "rule= or criterion=. Leave one out."
            )
        if not self.shortlist or self.shortlist >= starts[-1]:
            return 0
        if how.name == "pcr" or len(starts) <= starts[-1] or model.fields:
            raise OptionError(
                "shortlist= ranks single series, so it does not go with method='pcr', a predictor "
                "field, a category or a polynomial. Leave it out."
            )
        return int(self.shortlist)

    def _with_components(
        self, settings: SelectionOptions, posed: Posed, how: Method, fewest: int
    ) -> SelectionOptions:
        if how.name != "pcr":
            return settings
        room = min(settings.starts[-1], fewest - posed.n_fixed - 1)
        if self.components and self.components > room:
            raise ClimregError(
                f"components={self.components} is more than the {room} that the predictors and the "
                "rows of a fold allow. Lower it."
            )
        most = self.components or min(
            room, _MOST_COMPONENTS if how.max_terms is None else how.max_terms
        )
        return replace(
            settings,
            max_size=int(most),
            criterion="objective" if self.components else "cv",
            scaled=not posed.candidates.field_pools,
        )

    def _transform(self, posed: Posed) -> str:
        y = posed.problem.y
        # These have no bound at zero, even where a record happens to stay above it.
        unbounded = (
            (units.is_temperature(y.units) if y.units else units.TEMPERATURE.search(y.name))
            or "anomalies" in y.steps
            or "log" in posed.problem.response
        )
        return "none" if self.transform == "auto" and unbounded else self.transform


def seasons_of(spec: DesignSpec, axis: TimeAxis | None, n_rows: int) -> Integers:
    """Give each row's calendar month where the model has a cycle, and else one season for all."""
    return axis.dates.month if axis and spec.cycle.size else np.zeros(n_rows, np.int64)


def _own_lags(posed: Posed) -> list[int]:
    """Give the lags at which y is its own predictor."""
    y, lags = posed.problem.y, []
    for part in posed.candidates.parts:
        x = posed.problem.predictors.get(str(part.variable))
        if x and (_same_values(x, y) or (posed.problem.response and f"({x.name})" in y.name)):
            if not part.lag:
                raise OptionError(
                    f"The predictor {x.name} is y itself. Leave it out, or give it a lag."
                )
            lags.append(part.lag)
    return lags


def _same_values(first: Samples, second: Samples) -> bool:
    ours, theirs = first.array.variable, second.array.variable
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype or ours.dtype.kind not in "iuf":
        return False
    if ours.chunks and theirs.chunks:
        return bool(ours.data.name == theirs.data.name)
    rows = slice(None, None, 1 if ours.ndim == 1 else max(1, len(ours) // 3))
    return np.array_equal(ours[rows], theirs[rows], equal_nan=True)


def _check_rows(n_columns: int, fewest: int, inner_folds: int) -> None:
    inner = fewest + fewest // -inner_folds if inner_folds else fewest
    if inner <= n_columns:
        fewer = f", and {inner} in the inner folds that give the intervals" * (0 < inner < fewest)
        raise ClimregError(
            f"A fold leaves {fewest} rows to learn from{fewer}: too few for {n_columns:,} "
            "coefficients. Use a longer period, withhold fewer years, or fit fewer: method= "
            "(--method) 'pcr', 'lasso' or 'forward', or shortlist=."
        )
