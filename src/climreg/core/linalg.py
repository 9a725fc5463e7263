"""Stacks of small matrices, some of whose coordinates are unused."""

import numpy as np

from climreg.core.arrays import Booleans, Floats


def inverse_on(matrices: Floats, used: Booleans) -> Floats:
    """Invert covariances on their `used` coordinates, with zero elsewhere; NaN if singular."""
    padded = matrices + diagonal(~used)
    usable = np.linalg.slogdet(np.nan_to_num(padded)).sign[..., None, None] > 0
    inverse = np.linalg.inv(np.where(usable, padded, np.eye(used.shape[-1])))
    return np.where(usable, inverse - diagonal(~used), np.nan)


def diagonal(values: Booleans) -> Floats:
    """Give matrices with a one on the diagonal wherever `values` is true."""
    return np.asarray(values[..., None] * np.eye(values.shape[-1]))


def nonzero(vectors: Floats) -> Booleans:
    """Tell which vectors, along the last axis, are in use."""
    return np.asarray(vectors.any(axis=-1))
