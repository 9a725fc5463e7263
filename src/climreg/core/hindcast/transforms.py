"""The scales of a skewed or bounded y. See "Hindcasts" in docs/methods.md, under Skew.

A transform that the user names is applied before the model is fitted. Under "auto" the model is
fitted in y's units, and only its errors may be measured on a root of y.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.refit import Block

TRANSFORMS = ("auto", "none", "sqrt", "log")
# With its mean further than this many standard deviations from zero, a root of y is almost linear.
_NEAR_ZERO = 4
# With more zeros than this, a distribution that is just cut off at zero gives better probabilities.
_MOST_ZEROS = 0.2


def to_model_scale(values: Floats, transform: str) -> Floats:
    """Put values through a transform that the user named."""
    with np.errstate(all="ignore"):
        if transform == "log":
            return np.log(values)
        if transform == "sqrt":
            return np.sqrt(values)
    return values


def to_data_scale(values: Floats, transform: str, bounded: Booleans) -> Floats:
    """Undo `to_model_scale`, and cut the `bounded` (cell,) off at zero."""
    if transform == "log":
        return np.exp(values)
    if transform == "sqrt":
        return np.square(np.maximum(values, 0))
    return np.where(bounded & (values < 0), 0, values)


def on_model_scale(block: Block, transform: str) -> Block:
    """Give the block that models are fitted to, which is `block` itself if nothing changes."""
    if transform not in ("sqrt", "log"):
        return block
    values = to_model_scale(block.observed, transform)
    return replace(block, values=np.where(block.present, values, 0))


class Roots(NamedTuple):
    """The cells whose errors are measured on a root of y, and which root: 2, 3 or 4."""

    cells: Integers
    orders: Integers

    @classmethod
    def choose(cls, sample: Floats, bounded: Booleans) -> Self:
        """Take the root that leaves the least skew, where y lies near a bound at zero.

        `sample` is (row, cell), with NaN in the gaps, and `bounded` is (cell,).
        """
        cells = np.flatnonzero(bounded)
        values = sample[:, cells]
        mean, variance, skew = _moments(values)
        near_zero = mean**2 < _NEAR_ZERO**2 * variance
        few_zeros = (values == 0).sum(axis=0) <= _MOST_ZEROS * np.isfinite(values).sum(axis=0)
        suited = near_zero & few_zeros & (skew > 0)

        skewed = values[:, suited]
        square_root = np.sqrt(skewed)
        skew_by_order = [skew[suited]]
        for root in (square_root, np.cbrt(skewed), np.sqrt(square_root)):
            skew_by_order.append(_moments(root).skew)
        orders = 1 + np.abs(skew_by_order).argmin(axis=0)
        return cls(cells[suited][orders > 1], orders[orders > 1])

    def take(self, values: Floats) -> Floats:
        """Give the roots of `values` (..., cell)."""
        return self._raised(values, 1 / self.orders)

    def undo(self, values: Floats) -> Floats:
        """Give the values that have these roots."""
        return self._raised(values, self.orders)

    def softening(self, observed: Floats, predicted: Floats) -> Floats:
        """Give the variance of the raw errors in each of `cells`, for `take_softly`."""
        if not len(self.cells):
            return np.empty(0)
        errors = observed[:, self.cells] - predicted[:, self.cells]
        return np.asarray(np.fmax(_moments(errors).variance, 0))

    def take_softly(self, predicted: Floats, softening: Floats) -> Floats:
        """Give the roots of predictions (row, cell), once they are eased away from zero.

        A root is steep at zero, where it would magnify the model's own error.
        """
        if not len(self.cells):
            return predicted
        values = predicted[:, self.cells]
        eased = (values + np.sqrt(values**2 + softening)) / 2
        roots = predicted.copy()
        roots[:, self.cells] = np.maximum(eased, 0) ** (1 / self.orders)
        return roots

    def _raised(self, values: Floats, powers: AnyArray) -> Floats:
        if not len(self.cells):
            return values
        raised = values.copy()
        raised[..., self.cells] = np.maximum(values[..., self.cells], 0) ** powers
        return raised


class ErrorScale(NamedTuple):
    """The `Scale` on which errors are measured: after a named transform, or else a root."""

    transform: str
    roots: Roots
    bounded: Booleans

    def from_data(self, values: Floats) -> Floats:
        """Take values in y's units to this scale."""
        return self.roots.take(to_model_scale(values, self.transform))

    def to_data(self, values: Floats) -> Floats:
        """Take them back, and cut them off at zero where y is bounded."""
        return to_data_scale(self.roots.undo(values), self.transform, self.bounded)


class _Moments(NamedTuple):
    mean: Floats
    variance: Floats
    skew: Floats


def _moments(values: Floats) -> _Moments:
    """Describe each cell of `values` (row, cell), over the rows that are not NaN."""
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    mean = np.where(known, values, 0).sum(axis=0) / count
    centred = np.where(known, values - mean, 0)
    squares = centred * centred
    variance = squares.sum(axis=0) / count
    skew = np.einsum("rc,rc->c", squares, centred) / count / variance**1.5
    return _Moments(mean, variance, skew)
