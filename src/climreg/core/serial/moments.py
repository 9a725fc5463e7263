"""Contrasts' variances under each noise model, and the moments of their precision.

The symbols are those of `weighing.py`. A contrast's precision under a model is u = 1 / (Q c'Vc).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import b1, f8

from climreg.core import lanes
from climreg.core.arrays import Booleans, Floats, spans
from climreg.core.compile import helper, kernel, subroutine
from climreg.core.lanes import WIDTH
from climreg.core.serial.weighing import NOISE_MODELS, NoiseModels, Weights

# Variances are found this many at a time, which stay in the cache.
_CACHED_VALUES = 60_000


class Moments(NamedTuple):
    """The weighted moments, over the models, of each contrast's precision.

    Attributes
    ----------
    first, second : (design, cell, contrast)
        u1 and u2.
    total_df : (design, cell)
        N.
    """

    first: Floats
    second: Floats
    total_df: Floats

    @classmethod
    def blank(cls, total_df: Floats, n_contrasts: int) -> Self:
        """Allocate the moments of the cells that have `total_df`."""
        shape = (*total_df.shape, n_contrasts)
        return cls(np.empty(shape), np.empty(shape), total_df)


@dataclass(frozen=True)
class LowVariances:
    """The low part of c'Vc for some contrasts. With many designs it is too large to be held.

    Attributes
    ----------
    rows : (design, contrast, column)
        The contrasts.
    cosines : (design, column, frequency)
        The basis at the low frequencies.
    models
    drift_shares, leak : (design, contrast)
        What a drift of unit size adds, and what every model adds.
    """

    rows: Floats
    cosines: Floats
    models: NoiseModels
    drift_shares: Floats
    leak: Floats

    @property
    def are_many(self) -> bool:
        """Whether the contrasts are so many, for their columns, that it is cheaper to form V."""
        _, n_contrasts, n_columns = self.rows.shape
        n_pairs = n_columns * (n_columns + 1) // 2
        n_low = self.cosines.shape[-1]
        # A pair costs about twice as much as a frequency does in a matrix product.
        return bool(2 * n_pairs * (n_low + n_contrasts) < n_low * n_contrasts)

    def stationary(self, designs: slice) -> Floats:
        """Give some designs' variances (design, contrast, stationary model), without the leak."""
        rows = self.rows[designs]
        shares = (rows @ self.cosines[designs]).reshape(-1, self.cosines.shape[-1])
        shares *= shares
        variances = shares @ self.models.spectra[:, : self.models.n_stationary]
        return np.asarray(variances).reshape(*rows.shape[:2], -1)

    def factors(self) -> tuple[Floats, Floats]:
        """Give the variances as a product of (design, model, term) and (design, term, contrast).

        The terms are the elements of V up to its diagonal, and then the drift and the leak.
        """
        first, second = np.tril_indices(self.rows.shape[-1])
        n_pairs = len(first)
        models = self.models
        of_models = np.ones((len(self.rows), len(models.drift_size), n_pairs + 2))
        cosine_products = self.cosines[:, first] * self.cosines[:, second]
        by_pair = cosine_products.reshape(-1, self.cosines.shape[-1]) @ models.spectra
        of_models[..., :n_pairs] = by_pair.reshape(len(self.rows), n_pairs, -1).swapaxes(1, 2)
        of_models[..., n_pairs] = models.drift_size

        by_column = self.rows.swapaxes(1, 2)
        pairs = by_column[:, first] * by_column[:, second]
        pairs[:, first != second] *= 2
        of_contrasts = np.hstack([pairs, self.drift_shares[:, None], self.leak[:, None]])
        return of_models, np.ascontiguousarray(of_contrasts)

    @cached_property
    def inverses(self) -> Floats:
        """1 / c'Vc as (contrast, model), where there is one design."""
        if self.are_many:
            of_models, of_contrasts = self.factors()
            return np.ascontiguousarray(1 / (of_contrasts[0].T @ of_models[0].T))
        stationary = self.stationary(slice(1))[0] + self.leak.T
        variances = np.hstack([stationary, stationary[:, self.models.bases]])
        variances += self.drift_shares.T * self.models.drift_size
        return np.ascontiguousarray(1 / variances)


def contrast_moments(weights: Weights, variances: LowVariances, drifts: Booleans) -> Moments:
    """Average the precision of contrasts over the models, in cells that have their own designs.

    `drifts` (contrast,) tells whether the models that drift count for each.
    """
    models = variances.models
    moments = Moments.blank(weights.total_df, len(drifts))
    if variances.are_many and drifts.all() == drifts.any():
        _average_many(
            weights.weights, weights.precision, *variances.factors(), moments.first, moments.second
        )
        return moments
    designs_at_once = max(1, _CACHED_VALUES // (len(drifts) * models.n_stationary))
    for span in spans(len(weights.total_df), designs_at_once):
        _average(
            weights.weights[span],
            weights.precision[span],
            variances.stationary(span),
            variances.drift_shares[span],
            variances.leak[span],
            models,
            drifts,
            moments.first[span],
            moments.second[span],
        )
    return moments


@subroutine
def _sums(
    weights: Floats, precision: Floats, variances: Floats, leak: float
) -> tuple[float, float, float]:
    """Sum w, w u and w u^2 over some models, for one contrast. The arrays are (model,)."""
    total = first = second = 0.0
    for model in range(len(variances)):
        contrast_precision = precision[model] / (variances[model] + leak)
        total += weights[model]
        first += weights[model] * contrast_precision
        second += weights[model] * contrast_precision * contrast_precision
    return total, first, second


@helper
def _add_drift(
    stationary: Floats, drift_share: float, models: NoiseModels, drifting: Floats
) -> None:
    """Fill in a contrast's variances under the models that drift, from those of their bases."""
    sizes = models.drift_size[models.n_stationary :]
    for model in range(len(drifting)):
        drifting[model] = stationary[np.uint64(models.bases[model])] + drift_share * sizes[model]


_STACK = f8[:, :, ::1]


@kernel((_STACK, _STACK, _STACK, f8[:, ::1], f8[:, ::1], NOISE_MODELS, b1[::1], _STACK, _STACK))
def _average(
    weights: Floats,
    precision: Floats,
    stationary: Floats,
    drift_shares: Floats,
    leaks: Floats,
    models: NoiseModels,
    drifts: Booleans,
    first_moment: Floats,
    second_moment: Floats,
) -> None:
    """Do the work of `contrast_moments` for some designs."""
    drifting = np.empty(len(models.bases))
    for design in range(len(weights)):
        for cell in range(weights.shape[1]):
            cell_weights = weights[design, cell]
            cell_precision = precision[design, cell]
            drift_weights = cell_weights[models.n_stationary :]
            drift_precision = cell_precision[models.n_stationary :]
            for contrast in range(len(drifts)):
                variances = stationary[design, contrast]
                leak = leaks[design, contrast]
                total, first, second = _sums(cell_weights, cell_precision, variances, leak)
                if drifts[contrast]:
                    _add_drift(variances, drift_shares[design, contrast], models, drifting)
                    drift_sums = _sums(drift_weights, drift_precision, drifting, leak)
                    total += drift_sums[0]
                    first += drift_sums[1]
                    second += drift_sums[2]
                first_moment[design, cell, contrast] = first / total
                second_moment[design, cell, contrast] = second / total


@kernel((_STACK,) * 6)
def _average_many(
    weights: Floats,
    precision: Floats,
    of_models: Floats,
    of_contrasts: Floats,
    first_moment: Floats,
    second_moment: Floats,
) -> None:
    """Average over all the models, for many contrasts at a time. See `LowVariances.factors`."""
    _, n_terms, n_contrasts = of_contrasts.shape
    n_designs, n_cells, n_models = weights.shape
    held = np.empty((n_terms, WIDTH))
    for design in range(n_designs):
        for cell in range(n_cells):
            total = 0.0
            for model in range(n_models):
                total += weights[design, cell, model]
            for start in range(0, n_contrasts, WIDTH):
                for term in range(n_terms):
                    lanes.store(
                        held, (term, 0), lanes.load_within(of_contrasts, (design, term, start))
                    )
                first = lanes.full(0.0)
                second = lanes.full(0.0)
                for model in range(n_models):
                    variance = lanes.full(0.0)
                    for term in range(n_terms):
                        variance += lanes.load(held, (term, 0)) * of_models[design, model, term]
                    contrast_precision = precision[design, cell, model] / variance
                    weighted = weights[design, cell, model] * contrast_precision
                    first += weighted
                    second += weighted * contrast_precision
                lanes.store_within(first_moment, (design, cell, start), first / total)
                lanes.store_within(second_moment, (design, cell, start), second / total)
