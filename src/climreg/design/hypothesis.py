"""Hypotheses about named terms, as matrices on a design's columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from climreg.core.arrays import Floats
from climreg.core.linear.hypotheses import Hypothesis
from climreg.design.spec import DesignSpec
from climreg.errors import OptionError, listing

Constraints = str | Sequence[str] | Mapping[str, float] | ArrayLike

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# In an equation's row, the constant comes after the weights of the terms.
_CONSTANT = -1
_SIGNS = {"+": 1.0, "-": -1.0}


class _Token(NamedTuple):
    """One word of a constraint, whose `kind` is "name", "number", "operator" or "unknown".

    `text` is what it says, and `written` is the same with its spaces and quotes.
    """

    kind: str
    text: str
    written: str


def term_positions(spec: DesignSpec, names: str | Sequence[str]) -> list[int]:
    """Give the positions of terms. A category or a polynomial stands for all of its own."""
    if isinstance(names, str):
        names = [names]
    by_loose_name = {_loosely(name): name for name in (*spec.groups, *spec.names)}
    positions = []
    for name in names:
        if name not in by_loose_name.values():
            name = by_loose_name.get(_loosely(name), name)
        if name in spec.names:
            positions.append(spec.names.index(name))
        elif name in spec.groups:
            positions += spec.groups[name]
        else:
            raise OptionError(f"The fit has no term {name!r}. Its terms are {listing(spec.names)}.")
    return list(dict.fromkeys(positions))


def picking_matrix(spec: DesignSpec, places: Sequence[int]) -> Floats:
    """Give the (place, column) matrix that picks some terms' coefficients from all the columns'."""
    return np.eye(spec.cycle.size + len(spec.terms))[spec.cycle.size :][list(places)]


def terms_are_zero(
    spec: DesignSpec, places: Sequence[int], given: Sequence[int] = ()
) -> Hypothesis:
    """Say that some terms are zero, in a model without the terms `given`."""
    if not places:
        raise OptionError(
            "There is nothing to test. Name a term, or fit one besides the intercept."
        )
    without = picking_matrix(spec, given) if given else None
    return Hypothesis(picking_matrix(spec, places), np.zeros(len(places)), without, of_terms=True)


def read_hypothesis(spec: DesignSpec, constraints: Constraints, value: ArrayLike) -> Hypothesis:
    """Read terms, equations, a mapping of weights, or a matrix with a column for each term.

    The hypothesis is that matrix @ coefficients equals its values. `value` is added to those: it is
    one number, or one for each constraint.
    """
    if isinstance(constraints, str):
        constraints = [constraints]
    if isinstance(constraints, Mapping):
        hypothesis = _from_weights(spec, constraints)
    elif isinstance(constraints, Sequence) and all(isinstance(text, str) for text in constraints):
        hypothesis = _from_texts(spec, [str(text) for text in constraints])
    else:
        hypothesis = _from_matrix(spec, constraints)
    try:
        added = np.broadcast_to(np.asarray(value, np.float64), hypothesis.values.shape)
    except (ValueError, TypeError):
        raise OptionError(
            f"value={value!r} is not one number, or one for each of the {len(hypothesis.values)} "
            "constraints."
        ) from None
    hypothesis = replace(hypothesis, values=hypothesis.values + added)
    if not np.isfinite(hypothesis.values).all():
        raise OptionError(
            f"The constraints are set equal to {listing(hypothesis.values)}. Give finite numbers, "
            "in value= and in the equations."
        )
    if not _is_testable(hypothesis):
        raise OptionError("The constraints contradict each other, or say nothing. Check them.")
    return hypothesis


class Combination(NamedTuple):
    """A sum of coefficients, with their `weights` (column,), and a `constant`."""

    weights: Floats
    constant: float = 0.0


def read_combination(spec: DesignSpec, written: str | float) -> Combination:
    """Read a number, a term's name, or a sum such as "1.5 - intercept / 2"."""
    first, *more = _clauses(spec, str(written))
    if more or not first or any(token.text == "=" for token in first):
        raise OptionError(
            f"{written!r} is not a term, a number or a sum of those. The terms are "
            f"{listing(spec.names)}."
        )
    if len(first) == 1 and first[0].kind == "unknown":
        first = [first[0]._replace(kind="name")]
    row = _equation(spec, first)
    return Combination(np.pad(row[:_CONSTANT], (spec.cycle.size, 0)), float(row[_CONSTANT]))


def _is_testable(hypothesis: Hypothesis) -> bool:
    """Tell whether the constraints say something, and some coefficients meet them all."""
    rank = np.linalg.matrix_rank(hypothesis.matrix)
    if not rank:
        return False
    # Large values would otherwise hide the matrix's own rank.
    scaled = hypothesis.values / max(1, np.abs(hypothesis.values).max())
    return bool(np.linalg.matrix_rank(np.column_stack([hypothesis.matrix, scaled])) <= rank)


def _loosely(name: object) -> frozenset[str]:
    """Ignore spaces, and the order of an interaction."""
    return frozenset(str(name).replace(" ", "").split(":"))


def _one_place(spec: DesignSpec, name: str) -> int:
    first, *more = term_positions(spec, name)
    if more:
        raise OptionError(f"{name!r} is several terms. Name one, such as {spec.names[first]!r}.")
    return first


def _from_weights(spec: DesignSpec, weights: Mapping[str, float]) -> Hypothesis:
    places = [_one_place(spec, name) for name in weights]
    try:
        numbers = np.array(list(weights.values()), np.float64)
    except (ValueError, TypeError):
        raise OptionError(
            f"The weights {dict(weights)!r} are not all numbers. Give one for each term named."
        ) from None
    return _from_matrix(spec, numbers @ np.eye(len(spec.terms))[places])


def _from_matrix(spec: DesignSpec, given: object) -> Hypothesis:
    try:
        matrix = np.atleast_2d(np.asarray(given, np.float64))
    except (ValueError, TypeError):
        matrix = np.empty((0, 0))
    if matrix.shape[1:] != (len(spec.terms),) or not np.isfinite(matrix).all():
        raise OptionError(
            f"A matrix of constraints needs a column for each term: {listing(spec.names)}. "
            "Or write them as text, such as 'a = b'."
        )
    return Hypothesis(matrix @ picking_matrix(spec, range(len(spec.terms))), np.zeros(len(matrix)))


def _from_texts(spec: DesignSpec, texts: Sequence[str]) -> Hypothesis:
    """Read names of terms that are all zero, or else equations."""
    clauses = [clause for text in texts for clause in _clauses(spec, text)]
    if all(len(clause) == 1 and clause[0].kind in ("name", "unknown") for clause in clauses):
        return terms_are_zero(spec, term_positions(spec, [clause[0].text for clause in clauses]))
    rows = np.array([_equation(spec, clause) for clause in clauses])
    return replace(_from_matrix(spec, rows[:, :_CONSTANT]), values=-rows[:, _CONSTANT])


def _clauses(spec: DesignSpec, text: str) -> list[list[_Token]]:
    """Split text into tokens, and those at each comma that is not part of a term's name."""
    # The longest names are tried first, since one may start with another.
    known = sorted({*spec.names, *spec.groups}, key=len, reverse=True)
    names = "|".join(map(re.escape, known))
    pattern = (
        rf"\s*(?:`(?P<quoted>[^`]+)`|(?P<name>{names})(?![\w.\[(^:])|(?P<number>{_NUMBER})"
        r"|(?P<operator>[-+*/=,])|(?P<unknown>\S+))"
    )
    clauses: list[list[_Token]] = [[]]
    for match in re.finditer(pattern, text):
        if match["operator"] == ",":
            clauses.append([])
            continue
        group = str(match.lastgroup)
        kind = "name" if group == "quoted" else group
        clauses[-1].append(_Token(kind, text=match[group], written=match[0]))
    return clauses


def _equation(spec: DesignSpec, tokens: list[_Token]) -> Floats:
    """Read "a + 2 * b = c / 2 + 1" as the weights of the terms, and last the constant.

    The right-hand side is moved to the left, so that the row times (coefficients, 1) is zero.
    """
    written = "".join(token.written for token in tokens).strip()
    not_linear = OptionError(
        f"{written!r} is not a linear equation in the terms {listing(spec.names)}. Write one "
        "such as 'a + 2 * b = 1'."
    )
    row = np.zeros(len(spec.terms) + 1)
    side = 1  # It becomes -1 after the equals sign.
    # The summand that is being read is `weight` times the term at `place`, or else a constant.
    weight = 1.0
    place = _CONSTANT
    # The operator that still awaits its operand, if any does.
    pending: str | None = "+"
    for token in tokens:
        if token.kind == "number" and pending:
            number = float(token.text)
            if pending == "/" and number == 0:
                raise not_linear
            weight *= 1 / number if pending == "/" else number
            pending = None
        elif token.kind == "name" and pending in ("+", "*") and place == _CONSTANT:
            place = _one_place(spec, token.text)
            pending = None
        elif token.kind != "operator":
            raise not_linear
        elif pending:
            # Only a sign may follow another operator.
            if token.text not in _SIGNS:
                raise not_linear
            weight *= _SIGNS[token.text]
        elif token.text in ("*", "/"):
            pending = token.text
        else:
            # A sign or the equals sign ends one summand and starts the next.
            row[place] += side * weight
            if token.text == "=":
                if side < 0:
                    raise not_linear
                side = -1
            weight = _SIGNS.get(token.text, 1.0)
            place = _CONSTANT
            pending = "+"
    if pending:
        raise not_linear
    row[place] += side * weight
    return row
