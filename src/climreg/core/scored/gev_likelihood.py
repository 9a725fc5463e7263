"""The likelihood of the generalised extreme value law, and Newton's method on it.

The law is F(y) = exp(-(1 + shape z)^(-1 / shape)), with z = (y - location) / scale. A cell's
parameters end with its shape. The others give, through two matrices, each row's location or its
logarithm, and the logarithm of its scale.
"""

import math
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import helper, subroutine
from climreg.core.scored import small

# Below -1 the likelihood has no maximum, and ties can drive it up without end at large shapes.
_LEAST_SHAPE = -1.0
_GREATEST_SHAPE = 2.0
# Below this, shape times z is so small that series take the place of its logarithm.
_SMALL = 0.01
_MOST_STEPS = 100
_MOST_HALVINGS = 30
_LONGEST_SHAPE_STEP = 0.25
# Newton's method ends where twice the gain that is left is below this.
_CONVERGED = 1e-11
# The rows of the work space: each row's parameters, and its first and second derivatives.
_LOCATION, _LOG_SCALE, BY_LOCATION, _BY_SCALE = range(4)
_LOCATION2, _LOCATION_SCALE, _SCALE2, _LOCATION_SHAPE, _SCALE_SHAPE = range(4, 9)
_WITH_LOCATION, _WITH_SCALE = range(9, 11)
N_WORK_ROWS = 11


class Record(NamedTuple):
    """One cell's values and design.

    Attributes
    ----------
    y : (row,)
        Of which the first `n_values` are values.
    of_location, of_scale : (parameter, row)
    is_proportional
        Whether `of_location` gives the logarithm of the location.
    work : (N_WORK_ROWS, row)
    """

    y: Floats
    n_values: int
    of_location: Floats
    of_scale: Floats
    is_proportional: bool
    work: Floats


@helper
def reduced(z: float, shape: float) -> float:
    """Give log(1 + shape z) / shape, which has Gumbel's law. Beyond an end it is infinite."""
    product = shape * z
    if product <= -1:
        return math.copysign(np.inf, z)
    return z * (math.log1p(product) / product if product else 1.0)


@helper
def _log_ratio(product: float, inverse: float) -> tuple[float, float, float]:
    """Give g = log(1 + u) / u and its first two derivatives, from u and 1 / (1 + u)."""
    if abs(product) > _SMALL:
        per_product = 1 / product
        value = math.log(1 + product) * per_product
        first = (inverse - value) * per_product
        return value, first, (-inverse * inverse - 2 * first) * per_product
    value = first = second = 0.0
    for power in range(8, -1, -1):
        second = second * product + 2 * first
        first = first * product + value
        value = value * product + (1 - 2 * (power % 2)) / (power + 1)
    return value, first, second


@subroutine
def loglik(record: Record, parameters: Floats, gradient: Floats, information: Floats) -> float:
    """Give the log-likelihood, or minus infinity where a value is impossible.

    Fills in its `gradient`, and the lower triangle of the observed `information`.
    """
    y, count, of_location, of_scale, is_proportional, work = record
    last = len(parameters) - 1
    shape = parameters[last]
    if not _LEAST_SHAPE < shape < _GREATEST_SHAPE:
        return -np.inf
    small.combine(of_location, parameters, count, work[_LOCATION])
    small.combine(of_scale, parameters, count, work[_LOG_SCALE])
    total = by_shape = by_shape2 = 0.0
    log_scale = np.nan
    per_scale = 1.0
    for row in range(count):
        if work[_LOG_SCALE, row] != log_scale:
            log_scale = work[_LOG_SCALE, row]
            per_scale = math.exp(-log_scale)
        location = math.exp(work[_LOCATION, row]) if is_proportional else work[_LOCATION, row]
        z = (y[row] - location) * per_scale
        if not shape * z > -1:
            return -np.inf
        inverse = 1 / (1 + shape * z)
        ratio, first, second = _log_ratio(shape * z, inverse)
        gumbel = z * ratio
        gumbel_by_shape = z * z * first
        tail = math.exp(-gumbel)
        total -= log_scale + (1 + shape) * gumbel + tail

        by_gumbel = tail - 1 - shape
        by_z = by_gumbel * inverse
        by_z2 = -(tail + shape * by_gumbel) * inverse * inverse
        by_z_shape = -(tail * gumbel_by_shape + 1 + by_z * z) * inverse
        by_shape += by_gumbel * gumbel_by_shape - gumbel
        by_shape2 += by_gumbel * z**3 * second - (tail * gumbel_by_shape + 2) * gumbel_by_shape
        z_by_location = -per_scale * (location if is_proportional else 1.0)
        work[BY_LOCATION, row] = by_z * z_by_location
        work[_BY_SCALE, row] = -1 - z * by_z
        work[_LOCATION2, row] = (by_z2 * z_by_location + by_z * is_proportional) * z_by_location
        work[_LOCATION_SCALE, row] = -(z * by_z2 + by_z) * z_by_location
        work[_SCALE2, row] = (z * by_z2 + by_z) * z
        work[_LOCATION_SHAPE, row] = by_z_shape * z_by_location
        work[_SCALE_SHAPE, row] = -z * by_z_shape
    gradient[last] = by_shape
    information[last, last] = -by_shape2
    _sum_rows(record, gradient, information)
    return total if total > -np.inf else -np.inf


@subroutine
def _sum_rows(record: Record, gradient: Floats, information: Floats) -> None:
    """Carry the rows' derivatives over to the parameters before the shape."""
    _, count, of_location, of_scale, _, work = record
    last = len(gradient) - 1
    for one in range(last):
        by_one = with_shape = 0.0
        for row in range(count):
            location = of_location[one, row]
            scale = of_scale[one, row]
            by_one += location * work[BY_LOCATION, row] + scale * work[_BY_SCALE, row]
            with_shape += location * work[_LOCATION_SHAPE, row] + scale * work[_SCALE_SHAPE, row]
            mixed = work[_LOCATION_SCALE, row]
            work[_WITH_LOCATION, row] = location * work[_LOCATION2, row] + scale * mixed
            work[_WITH_SCALE, row] = location * mixed + scale * work[_SCALE2, row]
        gradient[one] = by_one
        information[last, one] = -with_shape
        for other in range(one + 1):
            with_location = small.dot(of_location[other], work[_WITH_LOCATION], count)
            information[one, other] = -with_location - small.dot(
                of_scale[other], work[_WITH_SCALE], count
            )
        if information[one, one] == 0:  # aliased
            information[one, one] = 1.0


@subroutine
def uphill_step(
    matrix: Floats, gradient: Floats, factor: Floats, step: Floats
) -> tuple[float, bool]:
    """Fill in Newton's `step`, damped until it leads uphill. Gives its slope, and if it was not."""
    damping = 0.0
    while not small.factorise(matrix, damping, factor):
        damping = max(4 * damping, 0.01)
        if damping > 1e12:
            return np.nan, False
    return small.solve(factor, gradient, step), damping == 0


@subroutine
def maximise(record: Record, parameters: Floats, vectors: Floats, matrices: Floats) -> float:
    """Move the `parameters` to a maximum, and give the log-likelihood there, or else NaN.

    `vectors` (3, parameter) and `matrices` (2, parameter, parameter) are work space. The second
    matrix is left as the factor of the information, and the record's work space at the maximum.
    """
    gradient = vectors[0]
    step = vectors[1]
    trial = vectors[2]
    information = matrices[0]
    best = loglik(record, parameters, gradient, information)
    if best == -np.inf:
        return np.nan
    for _ in range(_MOST_STEPS):
        slope, is_concave = uphill_step(information, gradient, matrices[1], step)
        if is_concave and slope < _CONVERGED:
            return best
        share = min(1.0, _LONGEST_SHAPE_STEP / abs(step[-1]))
        has_risen = False
        for _ in range(_MOST_HALVINGS):
            for place in range(len(trial)):
                trial[place] = parameters[place] + share * step[place]
            found = loglik(record, trial, gradient, information)
            has_risen = found >= best + 0.05 * share * slope - 1e-13 * abs(best)
            if has_risen:
                break
            share /= 2
        if not has_risen:
            break
        best = found
        for place in range(len(trial)):
            parameters[place] = trial[place]
    return np.nan
