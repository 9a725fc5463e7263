"""Turning a hindcast's options and data into the core's plan, and refusing one that cannot work."""

import math
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Integers
from climreg.core.hindcast.folds import Fold, without_echoes
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.shared_modes import ModeCounts
from climreg.core.selection.options import SelectionOptions
from climreg.design.spec import TREND, DesignSpec
from climreg.errors import ClimregError, OptionError
from climreg.labelled import units
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.periods import Period
from climreg.models.hindcast.lead import lead_times
from climreg.models.hindcast.modes.shared import with_modes
from climreg.models.hindcast.options import HindcastOptions
from climreg.models.hindcast.settings import HindcastSettings
from climreg.models.hindcast.validation import Validation
from climreg.models.selection.planning import USUAL_FOLDS, plan_search, recorded_method
from climreg.models.selection.preparing import PreparedCandidates
from climreg.results.problem import Problem

_MOST_COMPONENTS = 10
_MOST_CANONICAL = 8
# Terciles need so many rows of the base period in every fold.
_LEAST_BASE_ROWS = 6


def plan_hindcast(
    problem: PreparedCandidates, validation: Validation, options: HindcastOptions
) -> tuple[Plan, HindcastSettings]:
    """Give the plan, and the settings that record it."""
    _check_model(problem, options)
    prepared = problem.prepared
    spec = prepared.matrix.spec
    axis = prepared.axis
    rows = np.flatnonzero(prepared.matrix.used)
    folds, of_folds = validation.folds(axis, rows)
    folds = without_echoes(folds, rows if axis is None else axis.steps, _own_lags(problem))

    fewest_rows = min(int(fold.trains.sum()) for fold in folds)
    if options.method.folds > max(USUAL_FOLDS, fewest_rows):
        raise OptionError(
            f"folds={options.method.folds} is more than the {fewest_rows} rows of a fold. Lower it."
        )
    shortlist = _shortlist(problem, options)
    search = _search(problem, options, shortlist, n_rows=fewest_rows, n_folds=len(folds))
    shared = problem.settings
    plan = Plan(
        folds=folds,
        settings=search,
        n_fixed=problem.n_fixed,
        shortlist=shortlist,
        seasons=seasons_of(spec, axis, len(rows)),
        transform=_transform(prepared.problem, options.transform),
        inner_folds=options.inner_folds,
        level=float(shared.level),
        serial=shared.errors == "serial",
        trend_column=spec.cycle.size + spec.names.index(TREND) if TREND in spec.names else None,
        min_count=None if shared.min_count is None else int(shared.min_count),
        replicates=int(options.replicates),
        seed=int(options.seed),
        family=options.family,
        trials=float(options.trials or 1),
        base_rows=_base_rows(options.base, axis, folds),
    )
    most = _shared_counts(problem, options, search, fewest_rows)
    if most is not None:
        plan = with_modes(problem.candidates, plan, most, prepared.problem.y.grid)

    of_method = {"method": "ols"} if search is None else recorded_method(options.method, search)
    if options.is_canonical:
        of_method["method"] = "cca"
    leads = lead_times(prepared.problem, problem.candidates.parts, spec.clock)
    settings = HindcastSettings.extending(
        shared,
        **of_folds,
        **of_method,
        forced=problem.n_forced,
        transform=plan.transform,
        inner_folds=plan.inner_folds,
        replicates=plan.replicates,
        seed=plan.seed,
        family=plan.family,
        trials=options.trials,
        shortlist=shortlist or None,
        base=None
        if plan.base_rows is None or axis is None
        else axis.at(np.array(plan.base_rows)).span(),
        lead=leads.description or None,
        late=leads.warning or None,
    )
    return plan, settings


def seasons_of(spec: DesignSpec, axis: TimeAxis | None, n_rows: int) -> Integers:
    """Give each row's calendar month where the model has a cycle, and else one season for all."""
    if axis is not None and spec.cycle.size:
        return axis.dates.month
    return np.zeros(n_rows, np.int64)


def _base_rows(base: Period | None, axis: TimeAxis | None, folds: list[Fold]) -> list[int] | None:
    if base is None:
        return None
    if axis is None:
        raise OptionError("base= is a period, and y has no times. Leave it out.")
    in_base = axis.within(base)
    if min((fold.trains & in_base).sum() for fold in folds) < _LEAST_BASE_ROWS:
        raise ClimregError(
            f"A fold has under {_LEAST_BASE_ROWS} rows of the base period {base!r} to take "
            f"terciles from. Choose a longer one within {axis.span()}."
        )
    return np.flatnonzero(in_base).tolist()


def _shared_counts(
    problem: PreparedCandidates,
    options: HindcastOptions,
    search: SelectionOptions | None,
    n_rows: int,
) -> ModeCounts | None:
    """Give the fixed or the most numbers of modes, where they depend on all of y's cells."""
    if search is None or search.method != "pcr":
        return None
    candidates = problem.candidates
    if not options.is_canonical:
        has_own_modes = any(column >= problem.n_fixed for column in candidates.matrix.fields)
        if options.components or has_own_modes or candidates.grid.size == 1 or not search.max_size:
            return None
        return ModeCounts(search.max_size)
    if candidates.matrix.fields:
        raise OptionError("method='cca' takes a predictor field as pool= (--pool), and not in x.")
    allowed = min(candidates.grid.size, n_rows - problem.n_fixed - 1)
    counts = options.fixed_counts
    if counts is None:
        of_x = max(search.max_size, 1)
        of_y = min(allowed, options.method.max_terms or _MOST_CANONICAL)
        return ModeCounts(of_x, of_y, min(of_x, of_y))
    if counts.of_y > allowed:
        raise ClimregError(
            f"components= asks for {counts.of_y} modes of y, whose cells and rows allow {allowed}. "
            "Give three numbers, with fewer of y."
        )
    return counts


def _check_model(problem: PreparedCandidates, options: HindcastOptions) -> None:
    if not problem.candidates.matrix.spec.intercept:
        raise OptionError(
            "Skill is measured against the mean, so a hindcast needs its intercept. Leave out "
            "the - 1."
        )
    if len(problem.candidates.names) < 2:
        raise OptionError("There is nothing to predict from. Give x or pool=, or set trend=True.")
    alpha = problem.settings.alpha
    if 0 < options.replicates < 1 / alpha - 1:
        raise OptionError(
            f"replicates={options.replicates} is too few to reach p = {alpha:g}. Raise it, or set "
            "0 for no test."
        )


def _shortlist(problem: PreparedCandidates, options: HindcastOptions) -> int:
    """Give how many candidates each fold passes on, or 0 for all of them."""
    if not options.shortlist or options.shortlist >= problem.n_candidates:
        return 0
    has_groups = len(problem.group_starts) - 1 < problem.n_candidates
    if options.method.name == "pcr" or has_groups or problem.candidates.matrix.fields:
        raise OptionError(
            "shortlist= ranks single series, so it does not go with method='pcr', a predictor "
            "field, a category or a polynomial. Leave it out."
        )
    return int(options.shortlist)


def _search(
    problem: PreparedCandidates,
    options: HindcastOptions,
    shortlist: int,
    *,
    n_rows: int,
    n_folds: int,
) -> SelectionOptions | None:
    """Give the options of the choice that each fold makes on `n_rows`; None for least squares."""
    candidates = problem.candidates
    if options.method.name == "ols":
        n_columns = problem.n_fixed + (shortlist or problem.n_candidates)
        _check_rows(n_columns - candidates.matrix.n_redundant, n_rows, options.inner_folds)
        return None
    _check_rows(problem.n_fixed + 1, n_rows, options.inner_folds)
    searches_a_fold = candidates.grid.size * (1 + options.inner_folds) + options.replicates
    search = plan_search(
        options.method,
        problem,
        n_rows=n_rows,
        n_searches=n_folds * searches_a_fold,
        shortlist=shortlist,
    )
    if options.method.name != "pcr":
        return search
    return replace(
        search,
        max_size=_most_components(problem, options, n_rows),
        criterion="objective" if options.components else "cv",
        # The cells of a field share their units, and are weighted by area instead.
        scaled=not candidates.field_names,
    )


def _most_components(problem: PreparedCandidates, options: HindcastOptions, n_rows: int) -> int:
    allowed = min(problem.n_candidates, n_rows - problem.n_fixed - 1)
    counts = options.fixed_counts
    if counts is None:
        max_terms = options.method.max_terms
        usual = _MOST_CANONICAL if options.is_canonical else _MOST_COMPONENTS
        return int(min(allowed, usual if max_terms is None else max_terms))
    if counts.of_x > allowed:
        raise ClimregError(
            f"components={options.components} is more than the {allowed} that the predictors and "
            "the rows of a fold allow. Lower it."
        )
    return counts.of_x


def _check_rows(n_columns: int, n_rows: int, inner_folds: int) -> None:
    inner_rows = n_rows - math.ceil(n_rows / inner_folds) if inner_folds else n_rows
    if inner_rows > n_columns:
        return
    rows = f"{n_rows} rows to learn from"
    if 0 < inner_rows < n_rows:
        rows += f", and {inner_rows} in the inner folds that give the intervals"
    raise ClimregError(
        f"A fold leaves {rows}: too few for {n_columns:,} coefficients. Use a longer period, "
        "withhold fewer years, or fit fewer: method= (--method) 'pcr', 'lasso' or 'forward', or "
        "shortlist=."
    )


def _transform(problem: Problem, asked: str) -> str:
    """Turn "auto" off for a y that has no bound at zero, even if its record stays above it."""
    if asked != "auto":
        return asked
    y = problem.y
    if y.units:
        is_temperature = units.is_temperature(y.units)
    else:
        is_temperature = bool(units.TEMPERATURE.search(y.name))
    if is_temperature or "anomalies" in y.steps or "log" in problem.response:
        return "none"
    return "auto"


def _own_lags(problem: PreparedCandidates) -> list[int]:
    """Give the lags at which y is its own predictor."""
    asked = problem.prepared.problem
    lags = []
    for part in problem.candidates.parts:
        x = asked.predictors.get(str(part.variable))
        if x is None or not (x.name == asked.response_variable or _same_values(x, asked.y)):
            continue
        if not part.lag:
            raise OptionError(
                f"The predictor {x.name} is y itself. Leave it out, or give it a lag."
            )
        lags.append(part.lag)
    return lags


def _same_values(first: Samples, second: Samples) -> bool:
    """Tell whether two variables are one. Fields are judged by a few of their rows."""
    ours = first.array.variable
    theirs = second.array.variable
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype or ours.dtype.kind not in "iuf":
        return False
    if ours.chunks and theirs.chunks:
        return bool(ours.data.name == theirs.data.name)
    stride = 1 if ours.ndim == 1 else max(1, len(ours) // 3)
    return np.array_equal(ours[::stride], theirs[::stride], equal_nan=True)
