"""The generalised extreme value law, with a location and perhaps a scale that follow predictors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.scored import small
from climreg.core.scored.engine import Estimator, Solved, coefficients, in_coefficients, is_constant
from climreg.core.scored.gev_likelihood import BY_LOCATION, N_WORK_ROWS, Record, maximise
from climreg.core.significance import two_sided
from climreg.core.status import Status

SCALES = ("constant", "varying", "proportional")
# A record needs so many values, and so many for each parameter.
_LEAST_VALUES = 15
_VALUES_A_PARAMETER = 3
# Gumbel's scale for a unit standard deviation, and how many scales his mean lies above the
# location.
_GUMBEL_SCALE = np.sqrt(6) / np.pi
_GUMBEL_MEAN = np.euler_gamma
# The search starts from Gumbel's law. Where that fails, it starts from these shapes, and wider.
_OTHER_SHAPES = (-0.3, 0.3)
# Past a shape of -1 the likelihood rises without end. A maximum below this is a ripple on that
# rise.
_LEAST_SOUND_SHAPE = -0.75
_NOT_CONVERGED = Status.NOT_CONVERGED.value


class Maximum(NamedTuple):
    """A batch's fits. Arrays have cells first, and the last parameter is the shape.

    Attributes
    ----------
    series : (cell, row)
        The values, with their sign changed for minima.
    of_location, of_scale : (design, parameter - 1, row)
    """

    series: Floats
    of_location: Floats
    of_scale: Floats
    parameters: Floats
    covariance: Floats
    loglik: Floats
    scores: Floats
    flags: Integers


@dataclass(frozen=True)
class GEV(Estimator):
    """`scale` is one of SCALES. `sign` is -1 for minima, whose negatives are maxima."""

    scale: str = "constant"
    sign: int = 1

    @property
    def is_proportional(self) -> bool:
        """Whether the coefficients are those of the logarithm of the location."""
        return self.scale == "proportional"

    def shapes(self, design: Design) -> dict[str, tuple[int, ...]]:
        """Give the law at the mean of the rows, and the coefficients of the scale's logarithm."""
        names = ("scale", "scale_stderr", "shape", "shape_stderr", "loglik", "aic")
        by_column = (len(design.columns),)
        return dict.fromkeys(names, ()) | {
            "log_scale_coef": by_column,
            "log_scale_variance": by_column,
        }

    def maps(self, vectors: Floats, constant: Floats) -> tuple[Floats, Floats]:
        """Give what makes locations, and logarithms of scales, of the parameters before the shape.

        `vectors` (design, column, row) are the basis at some rows, and `constant` (design, 1, row)
        is one at those rows. Both results are (design, parameter, row).
        """
        blank = np.zeros_like(vectors)
        if self.scale == "varying":
            return np.hstack([vectors, blank]), np.hstack([blank, vectors])
        shared = vectors if self.is_proportional else blank
        return np.hstack([vectors, 0 * constant]), np.hstack([shared, constant])

    def maximum(self, factor: Factor, series: Floats) -> Maximum:
        """Maximise each cell's likelihood."""
        series = self.sign * series
        constant = np.broadcast_to(factor.root_weights[:, None], factor.basis[:, :1].shape)
        of_location, of_scale = self.maps(factor.basis, constant)
        flags = np.where(is_constant(series), Status.CONSTANT.value, 0)
        if self.is_proportional:
            flags[series.min(axis=1) < 0] = Status.OUT_OF_RANGE
        needed = np.maximum(_LEAST_VALUES, _VALUES_A_PARAMETER * self._n_parameters(factor))
        flags = np.where(factor.counts < needed, Status.TOO_FEW_VALUES.value, flags)

        parameters, widening = self._start(factor, series)
        n_cells, n_parameters = parameters.shape
        covariance = np.zeros((n_cells, n_parameters, n_parameters))
        loglik = np.zeros(n_cells)
        scores = np.zeros_like(series)
        inputs = (of_location, of_scale, widening)
        outputs = (parameters, covariance, loglik, scores)
        _fit_cells(series, factor.counts, inputs, self.is_proportional, flags, outputs)
        return Maximum(series, of_location, of_scale, *outputs, flags)

    def solve(self, factor: Factor, series: Floats, weights: Floats) -> Solved:
        """Give the location's estimates as the loadings, and the rest of the law beside them."""
        found = self.maximum(factor, series)
        n_columns = factor.basis.shape[1]
        location = slice(n_columns)
        # The loadings of the scale's logarithm, as weights on the parameters before the shape.
        to_scale = factor.basis @ found.of_scale.swapaxes(1, 2)
        to_mean = found.of_scale.sum(axis=-1)[:, None] / factor.counts[:, None, None]
        parameters = found.parameters[:, :-1, None]
        covariance = found.covariance[:, :-1, :-1]
        scale = np.exp(to_mean @ parameters)[:, 0, 0]
        of_scale = in_coefficients(factor, to_scale @ covariance @ to_scale.swapaxes(1, 2))
        more = {
            "scale": scale,
            "scale_stderr": scale * np.sqrt(to_mean @ covariance @ to_mean.swapaxes(1, 2))[:, 0, 0],
            "shape": found.parameters[:, -1],
            "shape_stderr": np.sqrt(found.covariance[:, -1, -1]),
            "loglik": found.loglik,
            "aic": 2 * (self._n_parameters(factor) - found.loglik),
            "log_scale_coef": coefficients(factor, (to_scale @ parameters)[..., 0]),
            "log_scale_variance": np.einsum("cii->ci", of_scale),
        }
        textbook = np.ascontiguousarray(found.covariance[:, location, location])
        spare_df = np.broadcast_to(factor.counts - self._n_parameters(factor), len(series))
        loadings = self.sign * found.parameters[:, location]
        return Solved(loadings, textbook, textbook, found.scores, found.flags, more, spare_df)

    def derived(self, results: dict[str, AnyArray]) -> dict[str, AnyArray]:
        """Test a varying scale's terms, with the same allowance for serial correlation."""
        if self.scale != "varying":
            return {}
        terms = slice(len(results["cycle_coef"]), None)
        coef = np.where(np.isnan(results["coef"]), np.nan, results["log_scale_coef"][terms])
        stderr = np.sqrt(results["log_scale_variance"][terms] * results["inflation"])
        with np.errstate(all="ignore"):
            pvalue = two_sided(coef / stderr, results["df"])
        return {"scale_coef": coef, "scale_coef_stderr": stderr, "scale_pvalue": pvalue}

    def _n_parameters(self, factor: Factor) -> Integers:
        ranks = factor.kept.sum(axis=1)
        return np.asarray(ranks + 1 + (ranks if self.scale == "varying" else 1))

    def _start(self, factor: Factor, series: Floats) -> tuple[Floats, Floats]:
        """Give Gumbel's law by least squares, and the step (design, parameter) to widen a law."""
        basis = factor.basis
        n_designs, n_columns, n_rows = basis.shape
        if self.is_proportional:
            series = np.log(np.maximum(series, 0.1 * series.mean(axis=1, keepdims=True)))
        values = series.reshape(n_designs, -1, n_rows) * factor.root_weights[:, None]
        loadings = values @ basis.swapaxes(1, 2)
        residuals = values - loadings @ basis
        scale = _GUMBEL_SCALE * np.sqrt(np.vecdot(residuals, residuals) / factor.counts[:, None])
        of_constant = basis.sum(axis=-1)[:, None]
        location = loadings - _GUMBEL_MEAN * scale[..., None] * of_constant
        widening = of_constant if self.scale == "varying" else np.ones((n_designs, 1, 1))
        start = np.dstack([location, np.log(scale)[..., None] * widening, np.zeros_like(scale)])
        steps = np.pad(widening[:, 0], [(0, 0), (n_columns, 1)])
        return start.reshape(len(series), -1), steps


@kernel(
    "(f8[:, ::1], i8[::1], Tuple((f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1])), b1, i8[::1],"
    " Tuple((f8[:, ::1], f8[:, :, ::1], f8[::1], f8[:, ::1])))",
    group="extreme-value",
)
def _fit_cells(
    series: Floats,
    counts: Integers,
    inputs: tuple[Floats, Floats, Floats],
    is_proportional: bool,
    flags: Integers,
    outputs: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """Fit the cells that have no flag, from the parameters that they come with."""
    of_location, of_scale, widening = inputs
    parameters, covariance, loglik, scores = outputs
    n_parameters = parameters.shape[1]
    work = np.empty((N_WORK_ROWS, series.shape[1]))
    vectors = np.empty((3, n_parameters))
    matrices = np.empty((2, n_parameters, n_parameters))
    start = np.empty(n_parameters)
    for cell in range(len(series)):
        if flags[cell]:
            continue
        design = min(cell, len(of_location) - 1)
        count = counts[min(cell, len(counts) - 1)]
        record = Record(
            series[cell], count, of_location[design], of_scale[design], is_proportional, work
        )
        own = parameters[cell]
        start[:] = own
        best = maximise(record, own, vectors, matrices)
        for shape in _OTHER_SHAPES:
            if np.isnan(best):
                for place in range(n_parameters):
                    own[place] = start[place] + 0.7 * widening[design, place]
                own[-1] = shape
                best = maximise(record, own, vectors, matrices)
        if np.isnan(best) or own[-1] < _LEAST_SOUND_SHAPE:
            flags[cell] = _NOT_CONVERGED
            continue
        loglik[cell] = best
        small.invert(matrices[1], covariance[cell])
        for row in range(count):
            scores[cell, row] = work[BY_LOCATION, row]
