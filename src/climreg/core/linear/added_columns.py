"""The F test of columns that are added to a fitted model, on which several diagnostics rest."""

from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import Floats
from climreg.core.linalg import nonzero, quadratic_form
from climreg.core.linear.fitted import FittedBatch
from climreg.core.serial import sandwich
from climreg.core.serial.spectrum import Spectrum

# What is left of an added column below this share of its length is rounding.
_SPANNED = 1e-7


class AddedColumns(NamedTuple):
    """What added columns do for a series. Each array is (design, cell).

    Attributes
    ----------
    share
        The share of the series' sum of squares that they explain.
    n_added
        How many of them the basis did not span already. NaN where that is none.
    fvalue, pvalue
        Those of their joint test, which allows for serial correlation if the fit does.
    """

    share: Floats
    n_added: Floats
    fvalue: Floats
    pvalue: Floats


def add_columns(
    fits: FittedBatch, *, basis: Floats, columns: Floats, series: Floats
) -> AddedColumns:
    """Test whether columns explain series that are orthogonal to a basis.

    Parameters
    ----------
    basis : (model, vector, row)
        Orthonormal vectors. There is a model for each design, or for each cell.
    columns : (model or 1, column, row)
    series : (design, cell, row)
    """
    n_rows = fits.n_rows
    extended = _extend_basis(basis, columns)
    added = slice(basis.shape[1], None)
    in_use = nonzero(extended)
    n_added = in_use[:, added].sum(axis=1, keepdims=True)
    df = n_rows - in_use.sum(axis=1, keepdims=True)

    unit_series = series.reshape(len(extended), -1, n_rows)
    unit_series = unit_series / np.linalg.norm(unit_series, axis=-1, keepdims=True)
    loadings = unit_series @ extended[:, added].swapaxes(1, 2)
    share = np.vecdot(loadings, loadings)

    if fits.serial_test is None:
        fvalue = share / n_added / ((1 - share) / df)
    else:
        test = sandwich.SerialTest(Spectrum.plain(extended), sandwich.time_degree(fits.design))
        residuals = unit_series - loadings @ extended[:, added]
        power = test.spectrum.power(residuals.reshape(-1, n_rows))
        contrasts = np.where(in_use[:, added, None], np.eye(extended.shape[1])[added], 0)
        may_drift = not fits.design.in_time.all()
        precision, serial_df = test.joint_test(power, contrasts, drift=may_drift)
        fvalue = quadratic_form(precision, loadings) / (n_added * (1 - share))
        df = np.where(df < sandwich.MIN_RESIDUAL_DF, np.nan, serial_df)

    def by_design(values: Floats) -> Floats:
        return np.broadcast_to(values, share.shape).reshape(fits.layout)

    return AddedColumns(
        share=by_design(share),
        n_added=by_design(np.where(n_added > 0, n_added, np.nan)),
        fvalue=by_design(fvalue),
        pvalue=by_design(special.fdtrc(n_added, df, fvalue)),
    )


def _extend_basis(basis: Floats, columns: Floats) -> Floats:
    """Append columns to an orthonormal basis by Gram-Schmidt. One that it spans becomes zero."""
    columns = np.broadcast_to(columns, (len(basis), *columns.shape[1:]))
    extended = np.concatenate([basis, columns], axis=1)
    for place in range(basis.shape[1], extended.shape[1]):
        vector = extended[:, place : place + 1]
        earlier = extended[:, :place]
        length_before = np.linalg.norm(vector, axis=-1, keepdims=True)
        # The second pass removes what rounding left of the first.
        for _ in range(2):
            vector -= (vector @ earlier.swapaxes(1, 2)) @ earlier
        length = np.linalg.norm(vector, axis=-1, keepdims=True)
        vector /= np.where(length > _SPANNED * length_before, length, np.inf)
    return extended
