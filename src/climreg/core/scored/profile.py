"""Return levels, return periods and the change in an event, with profile-likelihood intervals.

A bound is the most, or the least, that a quantity reaches among all parameters whose log-likelihood
lies within some `drop` of the maximum. It is found from inside that region, by Newton's method on
the quantity plus a shrinking multiple of the logarithm of the drop that is left.

Each quantity is a function of five numbers, its `law`: the location (or its logarithm) and the
logarithm of the scale in one climate, the same in another, and the shape.
"""

import math
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import allocating_subroutine, helper, kernel, subroutine
from climreg.core.scored import small
from climreg.core.scored.gev import Maximum
from climreg.core.scored.gev_likelihood import N_WORK_ROWS, Record, loglik, reduced, uphill_step

# The level of a Gumbel variate; and of a value, the logarithms of its return period and of its
# probability ratio, and its change in intensity.
LEVEL, LOG_PERIOD, LOG_RATIO, CHANGE = range(4)
# How far inside the law's end a value lies, in each climate. At the end this is zero.
_MARGIN_NOW, _MARGIN_THEN = range(4, 6)
# These are below zero where one climate's law ends before the value, and before the other's.
_NOW_ENDS_FIRST, _THEN_ENDS_FIRST = range(6, 8)
_NOW, _THEN, _SHAPE = 0, 2, 4
_LAW_SIZE = 5

_DIFFERENCE = 1e-4
_STAGES = 6
_SHRINKING = 6.0
_STEPS_A_STAGE = 40
_MOST_HALVINGS = 30
_CENTRED = 0.02
_CUSHION = 0.02
_ROUNDED_CORNER = 0.005


class _Query(NamedTuple):
    """A `kind` of quantity at an `argument`. `to_law` (5, parameter) gives its law."""

    kind: int
    argument: float
    to_law: Floats
    is_proportional: bool


def bounded(
    found: Maximum,
    counts: Integers,
    climates: tuple[Floats, Floats],
    kind: int,
    argument: Floats,
    drop: Floats,
    *,
    is_proportional: bool,
) -> Floats:
    """Give a quantity and its lower and upper bound in each cell, as (3, cell).

    `climates` are what `GEV.maps` gives at two rows, now and then. `argument` and `drop` are
    (cell,). Where `drop` is NaN, so are the bounds.
    """
    of_location, of_scale = climates
    n_designs, n_linear, _ = of_location.shape
    to_law = np.zeros((n_designs, _LAW_SIZE, n_linear + 1))
    to_law[:, [_NOW, _THEN], :-1] = of_location.swapaxes(1, 2)
    to_law[:, [_NOW + 1, _THEN + 1], :-1] = of_scale.swapaxes(1, 2)
    to_law[:, _SHAPE, -1] = 1
    results = np.full((3, len(found.series)), np.nan)
    designs = (found.of_location, found.of_scale, to_law)
    by_cell = np.array([argument, np.where(found.flags == 0, found.loglik - drop, np.nan)])
    parameters = np.where(found.flags[:, None] == 0, found.parameters, np.nan)
    _bound_cells(found.series, counts, designs, parameters, by_cell, kind, is_proportional, results)
    return results


@helper
def _log_exceedance(gumbel: float) -> float:
    """Give the logarithm of the chance that Gumbel's law passes a value."""
    return -gumbel if gumbel > 30 else math.log(-math.expm1(-math.exp(min(-gumbel, 700.0))))


@helper
def _overshoot(margin: float) -> float:
    """Give how far a margin lies below zero, with the corner rounded for Newton's method."""
    return (math.hypot(margin, _ROUNDED_CORNER) - margin) / 2


@subroutine
def _quantity(query: _Query, law: Floats) -> float:
    kind, argument, _, is_proportional = query
    shape: float = law[_SHAPE]
    location: float = math.exp(law[_NOW]) if is_proportional else law[_NOW]
    scale = math.exp(law[_NOW + 1])
    if kind == LEVEL:
        return location + scale * (math.expm1(shape * argument) / shape if shape else argument)
    z = (argument - location) / scale
    if kind == _MARGIN_NOW:
        return 1 + shape * z
    if kind == LOG_PERIOD:
        return -_log_exceedance(reduced(z, shape))
    location_then: float = math.exp(law[_THEN]) if is_proportional else law[_THEN]
    scale_then = math.exp(law[_THEN + 1])
    if kind == CHANGE:
        return argument - location_then - scale_then * z
    z_then = (argument - location_then) / scale_then
    if kind == _MARGIN_THEN:
        return 1 + shape * z_then
    if kind == _NOW_ENDS_FIRST:
        return 1 + shape * z + _overshoot(1 + shape * z_then)
    if kind == _THEN_ENDS_FIRST:
        return 1 + shape * z_then + _overshoot(1 + shape * z)
    now = _log_exceedance(reduced(z, shape))
    then = _log_exceedance(reduced(z_then, shape))
    if now == then == -np.inf:
        # The ratio is that at the higher of the two laws' ends.
        return math.copysign(np.inf, location - scale / shape - location_then + scale_then / shape)
    return now - then


@subroutine
def _quantity_at(query: _Query, parameters: Floats, law: Floats) -> float:
    for place in range(_LAW_SIZE):
        law[place] = small.dot(query.to_law[place], parameters, len(parameters))
    return _quantity(query, law)


@subroutine
def _differentiate(
    query: _Query, law: Floats, by_law: Floats, gradient: Floats, hessian: Floats
) -> None:
    """Fill in the quantity's derivatives by the parameters, from differences in its `law`.

    `by_law` (7, 5) is work space: the second derivatives, the values a step up, and the steps.
    """
    raised = by_law[_LAW_SIZE]
    steps = by_law[_LAW_SIZE + 1]
    centre = _quantity(query, law)
    for place in range(len(gradient)):
        gradient[place] = 0.0
    for one in range(_LAW_SIZE):
        steps[one] = _DIFFERENCE
        if one in (_NOW, _THEN) and not query.is_proportional:
            steps[one] *= math.exp(law[one + 1])
        kept = law[one]
        law[one] = kept - steps[one]
        lowered = _quantity(query, law)
        law[one] = kept + steps[one]
        raised[one] = _quantity(query, law)
        by_law[one, one] = (raised[one] - 2 * centre + lowered) / steps[one] ** 2
        for other in range(one):
            other_kept = law[other]
            law[other] += steps[other]
            change = _quantity(query, law) - raised[one] - raised[other] + centre
            by_law[one, other] = by_law[other, one] = change / (steps[one] * steps[other])
            law[other] = other_kept
        law[one] = kept
        for place in range(len(gradient)):
            gradient[place] += (raised[one] - lowered) / (2 * steps[one]) * query.to_law[one, place]
    for row in range(len(gradient)):
        for column in range(row + 1):
            total = 0.0
            for one in range(_LAW_SIZE):
                for other in range(_LAW_SIZE):
                    total += (
                        query.to_law[one, row] * by_law[one, other] * query.to_law[other, column]
                    )
            hessian[row, column] = total


@subroutine
def _cushioned(record: Record, parameters: Floats, score: Floats, information: Floats) -> float:
    """Do as `loglik`, but fall smoothly before a shape of -1, where a search would stick."""
    value = loglik(record, parameters, score, information)
    room: float = 1 + parameters[-1]
    cushion = (_CUSHION / room) ** 4
    score[-1] += 4 * cushion / room
    information[-1, -1] += 20 * cushion / room**2
    return value - cushion


@allocating_subroutine
def _extreme(record: Record, query: _Query, floor: float, sign: float, parameters: Floats) -> float:
    """Move the `parameters` to where `sign` times a quantity is greatest, and give the quantity.

    They keep a log-likelihood above `floor`. A search along a margin ends once that has the sign.
    """
    size = len(parameters)
    law = np.empty(_LAW_SIZE)
    by_law = np.empty((_LAW_SIZE + 2, _LAW_SIZE))
    score, rise, gradient, step, trial = np.empty((5, size))
    information, curvature, matrix, factor = np.zeros((4, size, size))
    slack = _cushioned(record, parameters, score, information) - floor
    value = _quantity_at(query, parameters, law)
    _differentiate(query, law, by_law, rise, curvature)
    weight = np.sqrt(uphill_step(information, rise, factor, step)[0] * slack / 2)
    for _ in range(_STAGES):
        weight /= _SHRINKING
        for _ in range(_STEPS_A_STAGE):
            if query.kind >= _MARGIN_NOW and sign * value > 0.05 * (1 + sign):
                return value
            for row in range(size):
                gradient[row] = sign * rise[row] + weight * score[row] / slack
                for column in range(row + 1):
                    of_barrier = (
                        information[row, column] + score[row] * score[column] / slack
                    ) / slack
                    matrix[row, column] = weight * of_barrier - sign * curvature[row, column]
            slope, _ = uphill_step(matrix, gradient, factor, step)
            if not slope > _CENTRED * weight:
                break
            share = 1.0
            has_risen = False
            for _ in range(_MOST_HALVINGS):
                for place in range(size):
                    trial[place] = parameters[place] + share * step[place]
                new_slack = _cushioned(record, trial, score, information) - floor
                if new_slack > 0:
                    new_value = _quantity_at(query, trial, law)
                    if sign * new_value == np.inf:
                        return new_value
                    gain = sign * (new_value - value) + weight * math.log(new_slack / slack)
                    has_risen = gain > 0.05 * share * slope
                    if has_risen:
                        break
                share /= 2
            if not has_risen:
                return value
            parameters[:] = trial
            slack = new_slack
            value = new_value
            _differentiate(query, law, by_law, rise, curvature)
    # At the centre of a stage, the extreme lies one weight further.
    return value + sign * weight if weight > 0 else value


@allocating_subroutine
def _of_kind(query: _Query, kind: int) -> _Query:
    return _Query(kind, query.argument, query.to_law, query.is_proportional)


@allocating_subroutine
def _bound(record: Record, query: _Query, floor: float, sign: float, best: Floats) -> float:
    """Give one bound. That of a period or a ratio is infinite if a law can end before the value."""
    law = np.empty(_LAW_SIZE)
    parameters = best.copy()
    value = _quantity_at(query, best, law)
    if sign * value == np.inf:
        return value
    if query.kind in (LOG_PERIOD, LOG_RATIO):
        edge = _MARGIN_NOW
        if query.kind == LOG_RATIO:
            edge = _THEN_ENDS_FIRST if sign > 0 else _NOW_ENDS_FIRST
        outward = best.copy()
        _extreme(record, _of_kind(query, edge), floor, -1.0, outward)
        if sign * _quantity_at(query, outward, law) == np.inf:
            return sign * np.inf
        # The search must start where the quantity is finite.
        for margin in range(_MARGIN_NOW, _MARGIN_THEN + (query.kind == LOG_RATIO)):
            if not np.isfinite(_quantity_at(query, parameters, law)):
                _extreme(record, _of_kind(query, margin), floor, 1.0, parameters)
        value = _quantity_at(query, parameters, law)
        if not np.isfinite(value):
            return value
    return _extreme(record, query, floor, sign, parameters)


@kernel(
    "(f8[:, ::1], i8[::1], UniTuple(f8[:, :, ::1], 3), f8[:, ::1], f8[:, ::1], i8, b1, f8[:, ::1])",
    group="return-level",
)
def _bound_cells(
    series: Floats,
    counts: Integers,
    designs: tuple[Floats, Floats, Floats],
    parameters: Floats,
    by_cell: Floats,
    kind: int,
    is_proportional: bool,
    results: Floats,
) -> None:
    """Fill in the `results`. `by_cell` (2, cell) is the argument, and the least log-likelihood."""
    of_location, of_scale, to_law = designs
    work = np.empty((N_WORK_ROWS, series.shape[1]))
    law = np.empty(_LAW_SIZE)
    for cell in range(len(series)):
        design = min(cell, len(of_location) - 1)
        count = counts[min(cell, len(counts) - 1)]
        record = Record(
            series[cell], count, of_location[design], of_scale[design], is_proportional, work
        )
        query = _Query(kind, by_cell[0, cell], to_law[design], is_proportional)
        results[0, cell] = _quantity_at(query, parameters[cell], law)
        floor = by_cell[1, cell]
        if np.isfinite(floor) and not np.isnan(results[0, cell]):
            results[1, cell] = _bound(record, query, floor, -1.0, parameters[cell])
            results[2, cell] = _bound(record, query, floor, 1.0, parameters[cell])
