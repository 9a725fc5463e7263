"""Turning a method and its candidates into the core's options, and refusing a hopeless search."""

from typing import Any

from climreg.core.selection.options import PENALISED, SelectionOptions
from climreg.core.selection.subsets import expected_seconds
from climreg.design.spec import DesignSpec
from climreg.errors import ClimregError, OptionError
from climreg.models.selection.method import Method
from climreg.models.selection.preparing import PreparedCandidates

_MOST_SECONDS = 3600
USUAL_FOLDS = 5
_F_ENTER = 4.0
_F_LEAVE = 3.9
# The lasso's share of the penalty, in the methods that fix it.
_L1_RATIOS = {"pcr": 0.0, "ridge": 0.0, "lasso": 1.0}


def plan_search(
    method: Method, problem: PreparedCandidates, *, n_rows: int, n_searches: int, shortlist: int = 0
) -> SelectionOptions:
    """Give the options of `n_searches` searches on as few as `n_rows`, and note any cap on them.

    With a `shortlist`, each search sees only so many candidates.
    """
    spec = problem.candidates.matrix.spec
    starts = problem.group_starts[: shortlist + 1] if shortlist else problem.group_starts
    options = _options(method, problem, starts)
    _check_candidates(spec, options)
    if options.criterion == "cv" and method.folds > max(USUAL_FOLDS, n_rows):
        raise OptionError(f"folds={method.folds} is more than the {n_rows} rows. Lower it.")
    n_free_rows = n_rows - options.n_fixed + problem.candidates.matrix.n_redundant
    _check_rows(options, n_free_rows)
    check_duration(options, n_free_rows, n_searches, method.time_limit)
    if options.is_crowded(n_free_rows):
        problem.prepared.notes.lines.append(_crowding_note(options, n_free_rows))
    return options


def recorded_method(method: Method, options: SelectionOptions) -> dict[str, Any]:
    """Give those of the `ChoiceSettings` that describe the method."""
    settings: dict[str, Any] = {
        "method": options.method,
        "criterion": options.criterion,
        "max_terms": method.max_terms,
        "time_limit": method.time_limit,
    }
    if options.method == "elastic-net":
        settings["l1_ratio"] = options.l1_ratio
    if options.criterion == "cv":
        settings["folds"] = options.folds
    if options.criterion == "cv" and options.method in PENALISED:
        settings["rule"] = options.rule
    if options.criterion == "f":
        settings |= {"f_enter": options.f_enter, "f_leave": options.f_leave}
    return settings


def check_duration(
    options: SelectionOptions, n_free_rows: int, n_searches: int, time_limit: float | None
) -> None:
    """Refuse exact searches that would not end."""
    if options.method != "subset" or time_limit:
        return
    if n_searches * expected_seconds(options, n_free_rows) <= _MOST_SECONDS:
        return
    repeats = f", {n_searches:,} times over," if n_searches > 1 else ""
    raise ClimregError(
        f"An exact search among {options.starts[-1]:,} candidates{repeats} could take hours or far "
        "more. Lower max_terms= (--max-terms), or use the method 'stepwise' or 'lasso'. In select, "
        "time_limit= (--time-limit) takes the best found by then."
    )


def _options(
    method: Method, problem: PreparedCandidates, starts: tuple[int, ...]
) -> SelectionOptions:
    serial = problem.settings.errors == "serial"
    min_count = problem.settings.min_count
    max_size = _max_size(method, problem, n_candidates=starts[-1])
    f_enter, f_leave = _f_ratios(method)
    mixes_penalties = method.name == "elastic-net" and 0 < method.l1_ratio < 1
    return SelectionOptions(
        method=method.name,
        criterion=method.criterion or _default_criterion(method, serial=serial),
        n_fixed=problem.n_fixed,
        starts=starts,
        max_size=max_size,
        serial=serial,
        folds=int(method.folds),
        f_enter=f_enter,
        f_leave=f_leave,
        l1_ratio=_L1_RATIOS.get(method.name, float(method.l1_ratio)),
        rule=method.rule or ("min" if method.name in ("ridge", "pcr") else "1se"),
        penalties=method.penalties,
        min_count=None if min_count is None else int(min_count),
        scales_y=mixes_penalties and not method.penalties,
        uncapped=method.max_terms is None,
        extensible=method.criterion is None and not method.steps_by_f,
    )


def _default_criterion(method: Method, *, serial: bool) -> str:
    if method.name not in PENALISED:
        return "f" if method.steps_by_f else "bic"
    if len(method.penalties) == 1:
        return "objective"
    if method.name == "ridge" and not serial:
        return "gcv"
    return "cv"


def _max_size(method: Method, problem: PreparedCandidates, n_candidates: int) -> int:
    """Give the most candidates that a model may take. Kept terms count against `max_terms`."""
    most = min(n_candidates, problem.candidates.matrix.n_rows - 1)
    if method.max_terms is not None:
        n_kept = 0 if method.name == "pcr" else problem.n_kept
        if method.max_terms < n_kept:
            raise OptionError(
                f"max_terms={method.max_terms} is less than the {n_kept} that keep= forces in."
            )
        most = min(most, method.max_terms - n_kept)
    return int(max(0, most))


def _f_ratios(method: Method) -> tuple[float, float]:
    """Give the F to enter and the F to leave. One that is not given never contradicts the other."""
    f_enter = method.f_enter or max(_F_ENTER, method.f_leave or 0)
    f_leave = method.f_leave or min(_F_LEAVE, f_enter)
    if f_leave > f_enter:
        raise OptionError(
            f"With f_leave={f_leave:g} above f_enter={f_enter:g}, a term could leave as it "
            "enters. Lower f_leave."
        )
    return float(f_enter), float(f_leave)


def _check_candidates(spec: DesignSpec, options: SelectionOptions) -> None:
    if not options.starts[-1]:
        raise OptionError(
            "There is nothing to choose among. Give x or pool= a predictor that is not in keep=."
        )
    drops_single_columns = options.method in PENALISED and options.l1_ratio > 0
    if not drops_single_columns:
        return
    n_forced = options.n_fixed - spec.cycle.size
    for name, places in spec.groups.items():
        is_category = len(places) > 1 and any(part.level for part in spec.terms[places[0]].parts)
        if is_category and places[0] >= n_forced:
            raise OptionError(
                f"The {options.method} would split the levels of {name}, in a way that depends on "
                "which comes first. Put it in keep=, or use the method 'subset', 'stepwise' or "
                "'ridge'."
            )


def _check_rows(options: SelectionOptions, n_free_rows: int) -> None:
    n_candidates = options.starts[-1]
    needs_full_fit = options.method == "backward" or options.criterion == "cp"
    if needs_full_fit and n_candidates >= n_free_rows:
        name = "Cp" if options.criterion == "cp" else "Backward selection"
        raise ClimregError(
            f"{name} starts from the fit of all {n_candidates:,} candidates, and the rows allow "
            f"{max(0, n_free_rows - 1):,}. Use forward selection by BIC, or the lasso."
        )


def _crowding_note(options: SelectionOptions, n_free_rows: int) -> str:
    limit = f"At most {options.largest_size(n_free_rows)} are taken"
    if options.extensible:
        limit += ", and BIC is extended by 2 log(candidates) for each"
    return (
        f"So many candidates could fit almost any y on these rows. {limit}. Set max_terms to "
        "overrule this."
    )
