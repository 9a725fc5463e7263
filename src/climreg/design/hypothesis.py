"""Hypotheses about named terms, as matrices on a design's columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from climreg.core.arrays import Floats
from climreg.core.linear.inference import Hypothesis
from climreg.design.spec import DesignSpec
from climreg.errors import OptionError, listing

Constraints = str | Sequence[str] | Mapping[str, float] | ArrayLike

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def places_of(spec: DesignSpec, names: str | Sequence[str]) -> list[int]:
    """Give the positions of terms. A category or a polynomial stands for all of its own."""
    places = []
    spelled = {_loosely(name): name for name in (*spec.groups, *spec.names)}
    for given in [names] if isinstance(names, str) else names:
        name = given if given in spelled.values() else spelled.get(_loosely(given), given)
        found = [k for k, term in enumerate(spec.terms) if term.name == name] or spec.groups.get(
            name
        )
        if not found:
            raise OptionError(f"The fit has no term {name!r}. Its terms are {listing(spec.names)}.")
        places += found
    return list(dict.fromkeys(places))


def selection(spec: DesignSpec, places: Sequence[int]) -> Floats:
    """Give the matrix that picks some terms' coefficients from those of all the columns."""
    return np.eye(spec.cycle.size + len(spec.terms))[spec.cycle.size :][list(places)]


def vanishing(spec: DesignSpec, places: Sequence[int], given: Sequence[int] = ()) -> Hypothesis:
    """Say that some terms are zero, in a model without the terms `given`."""
    if not places:
        raise OptionError(
            "There is nothing to test. Name a term, or fit one besides the intercept."
        )
    without = selection(spec, given) if given else None
    return Hypothesis(selection(spec, places), np.zeros(len(places)), without, of_terms=True)


def read_hypothesis(spec: DesignSpec, constraints: Constraints, value: ArrayLike) -> Hypothesis:
    """Read terms, equations, a mapping of weights, or a matrix with a column for each term."""
    if isinstance(constraints, Mapping):
        places = [_one_place(spec, name) for name in constraints]
        constraints = np.array(list(constraints.values())) @ np.eye(len(spec.terms))[places]
    texts = [constraints] if isinstance(constraints, str) else constraints
    if isinstance(texts, Sequence) and all(isinstance(each, str) for each in texts):
        hypothesis = _from_texts(spec, [str(each) for each in texts])
    else:
        hypothesis = _from_matrix(spec, constraints)
    try:
        values = hypothesis.values + np.broadcast_to(
            np.asarray(value, np.float64), hypothesis.values.shape
        )
    except (ValueError, TypeError):
        raise OptionError(
            f"value={value!r} is not one number, or one for each of the {len(hypothesis.values)} "
            "constraints."
        ) from None
    rank = np.linalg.matrix_rank(hypothesis.matrix)
    if (
        not rank
        or np.linalg.matrix_rank(
            np.column_stack([hypothesis.matrix, values / max(1, np.abs(values).max())])
        )
        > rank
    ):
        raise OptionError("The constraints contradict each other, or say nothing. Check them.")
    return replace(hypothesis, values=values)


def _loosely(name: object) -> frozenset[str]:
    """Ignore spaces, and the order of an interaction."""
    return frozenset(str(name).replace(" ", "").split(":"))


def _one_place(spec: DesignSpec, name: str) -> int:
    first, *more = places_of(spec, name)
    if more:
        raise OptionError(f"{name!r} is several terms. Name one, such as {spec.names[first]!r}.")
    return first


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
    return Hypothesis(matrix @ selection(spec, range(len(spec.terms))), np.zeros(len(matrix)))


def _from_texts(spec: DesignSpec, texts: Sequence[str]) -> Hypothesis:
    known = sorted({*spec.names, *spec.groups}, key=len, reverse=True)
    names = "|".join(map(re.escape, known))
    token = re.compile(rf"\s*(?:`([^`]+)`|({names})(?![\w.\[(^:])|({_NUMBER})|([-+*/=,])|(\S+))")
    clauses: list[list[re.Match[str]]] = []
    for text in texts:
        clauses.append([])
        for match in token.finditer(text):
            clauses += [[]] if match[4] == "," else []
            clauses[-1] += [] if match[4] == "," else [match]
    if all(len(each) == 1 and not (each[0][3] or each[0][4]) for each in clauses):
        return vanishing(
            spec, places_of(spec, [each[0][1] or each[0][0].strip() for each in clauses])
        )
    rows = np.array([_equation(spec, each) for each in clauses])
    return replace(_from_matrix(spec, rows[:, :-1]), values=-rows[:, -1])


def _equation(spec: DesignSpec, tokens: list[re.Match[str]]) -> Floats:
    """Read "a + 2 * b = c / 2 + 1" as the weights of the terms, and last the constant."""
    wrong = OptionError(
        f"{''.join(each[0] for each in tokens).strip()!r} is not a linear equation in the terms "
        f"{listing(spec.names)}. Write one such as 'a + 2 * b = 1'."
    )
    row, side = np.zeros(len(spec.terms) + 1), 1.0
    weight, place, operator = 1.0, -1, "+"
    for token in [*tokens, None]:
        mark = "+" if token is None else token[4]
        if token is not None and not mark:
            if token[5] or not operator or (not token[3] and (place >= 0 or operator == "/")):
                raise wrong
            if token[3] and float(token[3]) == 0 and operator == "/":
                raise wrong
            if token[3]:
                weight *= float(token[3]) ** (-1 if operator == "/" else 1)
            else:
                place = _one_place(spec, token[1] or token[2])
            operator = ""
        elif operator:  # only a sign may follow another operator
            if mark not in "+-" or token is None:
                raise wrong
            weight *= -1 if mark == "-" else 1
        elif mark in "*/":
            operator = mark
        else:
            if mark == "=" and side < 0:
                raise wrong
            row[place] += side * weight
            side = -1 if mark == "=" else side
            weight, place, operator = -1 if mark == "-" else 1, -1, "+"
    return row
