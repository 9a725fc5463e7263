"""Reading the candidates from a call's arguments, and lining them up with y."""

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from climreg.core.arrays import Booleans
from climreg.design.columns import Columns
from climreg.design.pool import Pool, Pools, as_pools, pool_rows, screened_pool
from climreg.design.spec import Part, Term
from climreg.design.terms import checked_lags
from climreg.errors import OptionError, check_choice, listing
from climreg.labelled.inputs import Predictand, Predictors, as_predictand
from climreg.labelled.samples import Samples
from climreg.models.selection.candidates import Candidates
from climreg.results.options import SharedOptions
from climreg.results.prepared import Prepared, prepare
from climreg.results.problem import Problem, read_problem
from climreg.results.settings import ModelSettings

# From this many columns on, a plain matrix is handled whole, as a pool is.
_MANY_COLUMNS = 100


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    """The options of `climreg.select` that say what the terms are."""

    keep: str | Iterable[str] | None
    dim: Hashable | None
    lags: Any
    trend: bool
    intercept: bool

    @functools.cached_property
    def kept_names(self) -> list[str]:
        """The names in `keep`."""
        if self.keep is None:
            return []
        return list(map(str, self.keep if is_list_like(self.keep) else [self.keep]))


@dataclass(frozen=True)
class PreparedCandidates:
    """A prepared problem, with its pools.

    Attributes
    ----------
    n_forced, n_kept
        How many terms are in every model, and how many of those `keep` named.
    """

    prepared: Prepared
    candidates: Candidates
    settings: ModelSettings
    n_forced: int
    n_kept: int

    @property
    def n_fixed(self) -> int:
        """How many columns are in every model: the cycle's, and the forced terms."""
        return self.candidates.matrix.spec.cycle.size + self.n_forced

    @property
    def group_starts(self) -> tuple[int, ...]:
        """See `Candidates.group_starts`."""
        return self.candidates.group_starts(self.n_forced)

    @property
    def n_candidates(self) -> int:
        """How many columns there are to choose among."""
        return self.group_starts[-1]


class _PoolRequest(NamedTuple):
    """The pools as they were given, at their lags. A `plain` one stands for a wide x."""

    samples: dict[str, Samples]
    parts: list[Part]
    plain: bool


def prepare_candidates(
    y: Predictand | str,
    x: Predictors | None,
    pool: Pools | None,
    options: SharedOptions,
    terms: TermOptions,
) -> PreparedCandidates:
    """Read the arguments that `climreg.select` describes, and line the data up."""
    check_choice("errors", options.errors, ["auto", "serial", "classical"])
    keep = terms.kept_names
    pools = _requested_pools(y, x, pool, options, terms)
    problem = _read_problem(y, None if pools.plain else x, pools, options, terms)
    prepared = prepare(
        problem,
        other_parts=pools.parts,
        also_needed=functools.partial(_rows_of_pools, pools.parts),
        n_forced=sum(_is_forced(term, keep) for term in problem.terms),
    )

    lined_up = []
    for part in pools.parts:
        samples = pools.samples[str(part.variable)]
        rows = prepared.columns.timeline.pair(samples, part.lag)[prepared.matrix.used]
        cells, notes = Pool.of(samples, part, rows, plain=pools.plain)
        lined_up.append(cells)
        prepared.notes.lines.extend(notes)
    # A category has become several terms by now.
    forced = [term for term in prepared.matrix.spec.terms if _is_forced(term, keep)]
    return PreparedCandidates(
        prepared,
        Candidates.extending(prepared.state, pools=tuple(lined_up)),
        prepared.model_settings(pools.parts),
        n_forced=len(forced),
        n_kept=sum(not _is_forced(term, keep=()) for term in forced),
    )


def _requested_pools(
    y: object,
    x: Predictors | None,
    pool: Pools | None,
    options: SharedOptions,
    terms: TermOptions,
) -> _PoolRequest:
    pools = as_pools(pool, terms.dim, screen=options.screen)
    names_no_column = not (terms.kept_names or terms.lags or isinstance(y, str))
    if not pools and names_no_column and terms.intercept and _is_wide_matrix(x):
        matrix = screened_pool(as_predictand(x, None, "x"), screen=options.screen)  # type: ignore[arg-type]
        # With a gap, x would lose a row where a pool loses a cell.
        if np.isfinite(matrix.array.to_numpy().sum()):
            return _PoolRequest({matrix.name: matrix}, [Part(matrix.name)], plain=True)

    leads: dict[str, list[int]] = {}
    if isinstance(terms.lags, Mapping):
        of_pools = {name: terms.lags[name] for name in pools if name in terms.lags}
        leads = checked_lags(of_pools, list(pools))
    for lags in leads.values():
        if len(lags) != 1:
            raise OptionError(f"A pool takes one lag, not {listing(lags)}.")
    parts = [Part(name, leads.get(name, [0])[0]) for name in pools]
    return _PoolRequest(pools, parts, plain=False)


def _read_problem(
    y: Predictand | str,
    x: Predictors | None,
    pools: _PoolRequest,
    options: SharedOptions,
    terms: TermOptions,
) -> Problem:
    """Give the problem, with its forced terms first and the pools among its predictors."""
    lags = terms.lags
    if pools.samples and isinstance(lags, Mapping):
        lags = {name: steps for name, steps in lags.items() if name not in pools.samples} or None
    problem = read_problem(
        y, x, options, dim=terms.dim, trend=terms.trend, intercept=terms.intercept, lags=lags
    )
    ordered = _forced_first(problem.terms, terms.kept_names)
    for name, predictor in problem.predictors.items():
        if predictor.array.size > predictor.rows.size and problem.y.array.ndim == 1:
            raise OptionError(
                f"{predictor.name} is a field, and y is one series. To choose among its cells, "
                "pass it as pool= (--pool); or average it over a region."
            )
        if name in pools.samples:
            raise OptionError(f"A pool and a predictor are both named {name!r}. Rename one.")
    if not ordered:
        raise OptionError(
            "With intercept=False, a pool needs some other term. Set trend=, or give x."
        )
    return replace(problem, terms=ordered, predictors={**problem.predictors, **pools.samples})


def _rows_of_pools(parts: Sequence[Part], columns: Columns) -> dict[str, Booleans]:
    return {str(part.variable): pool_rows(columns, part) for part in parts}


def _variables(term: Term) -> list[str | None]:
    return [part.variable for part in term.parts]


def _is_forced(term: Term, keep: Sequence[str]) -> bool:
    """Tell whether a term is in every model: the intercept, the trend, or one that is kept."""
    variables = _variables(term)
    if variables in ([], [None]) or term.group in keep:
        return True
    return len(variables) == 1 and variables[0] in keep


def _forced_first(terms: list[Term], keep: Sequence[str]) -> list[Term]:
    # Each lag of a predictor is a candidate of its own. A polynomial stays whole.
    polynomials = {term.group for term in terms if any(part.power > 1 for part in term.parts)}
    terms = [
        term if term.group in polynomials else replace(term, group=term.name) for term in terms
    ]
    groups = list(dict.fromkeys(term.group for term in terms))
    for name in keep:
        if name not in groups and not any(_variables(term) == [name] for term in terms):
            raise OptionError(
                f"keep= names {name!r}, which is not a term. The terms are {listing(groups)}."
            )
    order = {group: place for place, group in enumerate(groups)}
    return sorted(terms, key=lambda term: (not _is_forced(term, keep), order[term.group]))


def _is_wide_matrix(x: object) -> bool:
    """Tell whether x is many columns of plain numbers, which need no handling one by one."""
    if isinstance(x, pd.DataFrame):
        has_plain_names = x.columns.is_unique and x.columns.inferred_type == "string"
        is_wide = x.shape[1] >= _MANY_COLUMNS
        return is_wide and has_plain_names and all(dtype == np.float64 for dtype in x.dtypes)
    if type(x) is not np.ndarray or x.ndim != 2:
        return False
    return bool(x.shape[1] >= _MANY_COLUMNS and x.dtype.kind == "f")
