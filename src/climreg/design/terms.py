"""A design matrix's terms: those that the options ask for, and a column for each category."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Booleans
from climreg.design.columns import Columns
from climreg.design.spec import INTERCEPT, TREND, Part, Term, check_term_count
from climreg.errors import OptionError, listing
from climreg.labelled.samples import Samples

MOST_LAGS = 10_000
TREND_TERM = Term(TREND, parts=(Part(None),), group=TREND)


def terms_from_options(
    predictors: Mapping[str, Samples], *, intercept: bool, trend: bool, lags: object
) -> list[Term]:
    """List the terms that the keyword options ask for."""
    lags_by_name = checked_lags(lags, list(predictors))
    terms = []
    if intercept:
        terms.append(Term(INTERCEPT, parts=(), group=INTERCEPT))
    if trend:
        terms.append(TREND_TERM)
    for name in predictors:
        its_lags = lags_by_name.get(name, [0])
        for lag in its_lags:
            label = f"lag({name}, {lag})" if len(its_lags) > 1 else name
            terms.append(Term(label, parts=(Part(name, lag),), group=name))
    return terms


def check_lag_count(lags: object) -> None:
    """Refuse more lags than any record has use for, before they are listed."""
    if isinstance(lags, range):
        # A range may be too long even for len().
        lags = lags[: MOST_LAGS + 1]
    if np.size(lags) > MOST_LAGS:  # type: ignore[arg-type]
        raise OptionError(f"There are over {MOST_LAGS:,} lags, which is the limit. Take fewer.")


def checked_lags(lags: object, names: Sequence[str]) -> dict[str, list[int]]:
    """Read `lags`: for each predictor named, one whole number of time steps or several."""
    if lags is None:
        return {}
    if not isinstance(lags, Mapping):
        example = next(iter(names), "name")
        raise OptionError(f"lags={lags!r} names no predictor. Write lags={{{example!r}: 4}}.")
    for name, steps in lags.items():
        if str(name) not in names:
            raise OptionError(
                f"A lag is given for {name!r}, which is not a predictor. The predictors are: "
                f"{listing(names) or 'none'}."
            )
        check_lag_count(steps)
        if np.asarray(steps).dtype.kind not in "iu":
            raise OptionError(f"The lag {steps!r} of {name} is not a whole number of time steps.")
    return {
        str(name): list(dict.fromkeys(np.ravel(steps).tolist())) for name, steps in lags.items()
    }


def expand_categories(
    columns: Columns, terms: Sequence[Term], used: Booleans
) -> tuple[list[Term], dict[str, tuple[str, ...]]]:
    """Replace each category by 0/1 columns, as R's treatment contrasts do.

    Returns the new terms, and the levels that each category takes at the rows `used`.
    """
    expanded: list[Term] = []
    levels = {}
    in_model = {frozenset(term.parts) for term in terms}
    for term in terms:
        choices = []
        for part in term.parts:
            if not columns.is_categorical(part):
                choices.append([part])
                continue
            coded = columns.levels(part, used)
            levels[str(part.variable)] = coded
            # The first level is the reference only where the rest of the term is there to be one.
            rest = frozenset(term.parts) - {part}
            if rest in in_model:
                coded = coded[1:]
            choices.append([replace(part, level=level) for level in coded])
            if not rest:
                # The levels of a category alone add up to an intercept, for later terms to use.
                in_model.add(rest)
        check_term_count(len(expanded) + math.prod(map(len, choices)))
        expanded += [_at_levels(term, parts) for parts in itertools.product(*choices)]
    _refuse_repeated_names(expanded)
    return expanded, levels


def _at_levels(term: Term, parts: tuple[Part, ...]) -> Term:
    """Give the column of a term for one level of each of its categories, as in "enso[warm]"."""
    levels = [part.level for part in parts if part.level is not None]
    name = term.name
    if levels:
        name += f"[{', '.join(levels)}]"
    return replace(term, name=name, parts=parts)


def _refuse_repeated_names(terms: Sequence[Term]) -> None:
    names = [term.name for term in terms]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise OptionError(f"The model already has a term {repeated!r}. Rename that predictor.")


def with_references(terms: Sequence[Term], references: object) -> list[Term]:
    """Check the option `reference`, and take each variable that it names as a category."""
    variables = list(dict.fromkeys(part.variable for term in terms for part in term.parts))
    variables = [name for name in variables if name is not None]
    if not isinstance(references, Mapping) or not references.keys() <= set(variables):
        raise OptionError(
            f"reference={references!r} should give a level for some predictors, as in "
            f"{{'phase': 'neutral'}}. The predictors are: {listing(variables) or 'none'}."
        )

    def as_category(part: Part) -> Part:
        return replace(part, categorical=True) if part.variable in references else part

    return [replace(term, parts=tuple(map(as_category, term.parts))) for term in terms]
