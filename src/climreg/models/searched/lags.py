"""Choosing one lag for each predictor, together and on the same rows."""

import functools
import math
from dataclasses import replace

import numpy as np

from climreg.core.searched.candidates import Candidates
from climreg.core.searched.lags import overlaps, search_of
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import Part, Term
from climreg.errors import OptionError
from climreg.models.linear.call import least_squares
from climreg.models.regression.estimation import EstimatorOptions, check_model
from climreg.models.searched.kernel import fit_best_lags
from climreg.models.searched.result import SearchedFit
from climreg.results.prepared import Prepared, prepare
from climreg.results.problem import Problem
from climreg.results.statistics import Statistic

# Every combination is tried in every cell, at about a nanosecond each.
_MOST_COMBINATIONS = 10**9
_MOST_IN_ALL_CELLS = 10**12
_MOST_CANDIDATES = 2000
_LAGS = Statistic("time steps by which the term leads", along=("term",))


def best_lags(problem: Problem, options: EstimatorOptions) -> SearchedFit:
    """Fit the combination of lags that leaves the least sum of squares in each cell."""
    lags_by_name = _searched_lags(problem)
    # With a column for every lag, the rows used are those that all of them have.
    n_terms = len(problem.terms) - sum(len(lags) - 1 for lags in lags_by_name.values())
    every_lag = prepare(problem, n_forced=n_terms)
    _check_are_series(every_lag, lags_by_name)
    matrix, candidates = _one_column_each(every_lag.matrix, lags_by_name)
    prepared = replace(every_lag, state=replace(every_lag.state, matrix=matrix))
    check_model(prepared)

    job = least_squares(prepared, options)
    job = job._replace(settings=replace(job.settings, lags=_in_words(matrix, lags_by_name)))
    n_cycle = matrix.spec.cycle.size
    design = matrix.shared_design()
    searches = {place - n_cycle: search_of(design, candidates, place) for place in candidates}
    steps = [_lags_of(term, lags_by_name) for term in matrix.spec.terms]
    shares = {place - n_cycle: overlaps(design, candidates, place) for place in candidates}
    kernel = functools.partial(fit_best_lags, job.kernel, candidates, searches, steps, shares)
    return SearchedFit.labelled(
        prepared,
        job,
        prepared.state.run(kernel, fields=job.noise),
        {"lags": _LAGS},
        candidates=candidates,
        searches=searches,
        lag_steps={place: steps[place - n_cycle] for place in candidates},
    )


def _plain_variable(term: Term) -> str | None:
    """Name the predictor that a term is, but for a lag, if it is one."""
    if len(term.parts) != 1 or term.parts[0] != Part(term.parts[0].variable, term.parts[0].lag):
        return None
    return term.parts[0].variable


def _searched_lags(problem: Problem) -> dict[str, list[int]]:
    """List the rising lags of each predictor that has several, and refuse too many."""
    lags: dict[str, list[int]] = {}
    for term in problem.terms:
        name = _plain_variable(term)
        if name is not None:
            lags.setdefault(name, []).append(term.parts[0].lag)
    searched = {name: sorted(own) for name, own in lags.items() if len(own) > 1}
    if not searched:
        raise OptionError(
            "best_lags needs lags to choose from, as in lags={'mei': range(25)} (--lag mei=0:24)."
        )
    n_combinations = math.prod(map(len, searched.values()))
    most = min(_MOST_COMBINATIONS, _MOST_IN_ALL_CELLS // problem.y.grid.size)
    if n_combinations > most or sum(map(len, searched.values())) > _MOST_CANDIDATES:
        raise OptionError(
            f"The lags make {n_combinations:,} combinations. For these cells the limit is "
            f"{most:,}, of {_MOST_CANDIDATES:,} lags in all. Search fewer, or fix those of some "
            "predictors."
        )
    return searched


def _check_are_series(prepared: Prepared, lags_by_name: dict[str, list[int]]) -> None:
    for name in lags_by_name:
        if prepared.columns.is_field(Part(name)) or prepared.columns.is_categorical(Part(name)):
            raise OptionError(
                f"{name} is a field or a category, and best_lags searches the lags of numeric "
                "series. Give it one lag; for a field, correlate(...).best_lag() finds each cell's."
            )


def _one_column_each(
    matrix: DesignMatrix, lags_by_name: dict[str, list[int]]
) -> tuple[DesignMatrix, dict[int, Candidates]]:
    """Keep one column of each searched predictor, and make its columns that one's candidates."""
    spec = matrix.spec
    kept = list(range(spec.cycle.size))
    terms = []
    candidates = {}
    position_of = {term.parts: place for place, term in enumerate(spec.terms, spec.cycle.size)}
    for place, term in enumerate(spec.terms, spec.cycle.size):
        name = _plain_variable(term)
        if name in lags_by_name:
            lags = lags_by_name[name]
            # The longest lag stands for all, since it reaches every time that a forecast can.
            if term.parts[0].lag != max(lags, key=abs):
                continue
            columns = [position_of[(Part(name, lag),)] for lag in lags]
            candidates[len(kept)] = Candidates("lag", matrix.columns[columns])
            term = replace(term, name=name)
        kept.append(place)
        terms.append(term)
    narrowed = replace(
        matrix,
        spec=replace(spec, terms=tuple(terms)),
        columns=matrix.columns[kept],
        precision=matrix.precision[kept],
        fields={kept.index(place): field for place, field in matrix.fields.items()},
    )
    return narrowed, candidates


def _lags_of(term: Term, lags_by_name: dict[str, list[int]]) -> list[float]:
    """List the lags that a term may have. One that is no single predictor has none."""
    name = _plain_variable(term)
    if name in lags_by_name:
        return list(lags_by_name[name])
    return [term.parts[0].lag if len(term.parts) == 1 and not term.is_timed else np.nan]


def _in_words(matrix: DesignMatrix, lags_by_name: dict[str, list[int]]) -> str:
    clock = matrix.spec.clock
    assert clock is not None
    leads = []
    for term in matrix.spec.terms:
        name = _plain_variable(term)
        if name in lags_by_name:
            lags = lags_by_name[name]
            leads.append(f"{name} by the best of {lags[0]} to {clock.duration(lags[-1])}")
        else:
            leads += [
                f"{part.variable} by {clock.duration(part.lag)}" for part in term.parts if part.lag
            ]
    return ", ".join(dict.fromkeys(leads))
