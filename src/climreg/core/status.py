"""What can be wrong with one cell."""

import enum

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Integers


class Status(enum.IntFlag):
    """The bits of a result's `status`. Zero is a cell with nothing to report."""

    EMPTY = 1
    TOO_FEW_VALUES = 2
    NOT_FINITE = 4
    CONSTANT = 8
    EXACT_FIT = 16
    RANK_DEFICIENT = 32
    SHORT_RECORD = 64
    TOO_SHORT_TO_TEST = 128
    NOT_PROVEN_BEST = 256
    PARTIAL_RECORD = 512
    MOSTLY_TIED = 1024
    SEPARATED = 2048
    NOT_CONVERGED = 4096
    OUT_OF_RANGE = 8192


# A cell with any of these has no estimates at all.
UNFITTED = (
    Status.EMPTY
    | Status.TOO_FEW_VALUES
    | Status.NOT_FINITE
    | Status.SEPARATED
    | Status.NOT_CONVERGED
    | Status.OUT_OF_RANGE
)

MEANINGS = {
    Status.EMPTY: "no values",
    Status.TOO_FEW_VALUES: "too few values for the model, so no fit",
    Status.NOT_FINITE: "an infinite value, so no fit",
    Status.CONSTANT: "constant, so no test",
    Status.EXACT_FIT: "an exact fit, so no test",
    Status.RANK_DEFICIENT: "a term that the others determine, which is left out",
    Status.SHORT_RECORD: "under 20 values, where the serial test is poorly calibrated",
    Status.TOO_SHORT_TO_TEST: "too short a record for the test, so no p-value",
    Status.NOT_PROVEN_BEST: "the search ran out of time, so this subset is not proven best",
    Status.PARTIAL_RECORD: "too little of the period to stand for it",
    Status.MOSTLY_TIED: "mostly one value, such as zero, so no median slope, quantile or terciles",
    Status.SEPARATED: "the predictors part the zeros from the rest, so no finite fit",
    Status.NOT_CONVERGED: "the likelihood has no maximum that could be found, so no fit",
    Status.OUT_OF_RANGE: "a value that this family cannot have, so no fit",
}


def has_flag(status: AnyArray, flags: Status) -> Booleans:
    """Tell which cells have any of `flags`."""
    return np.asarray(status & flags.value != 0)


def is_fitted(status: AnyArray) -> Booleans:
    """Tell which cells have estimates."""
    return np.asarray(status & UNFITTED.value == 0)


def flag_where(condition: Booleans, flag: Status) -> Integers:
    """Give a status that has `flag` where `condition` holds, and is zero elsewhere."""
    return np.where(condition, flag.value, 0)
