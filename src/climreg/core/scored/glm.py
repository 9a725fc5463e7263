"""Poisson, binomial and gamma regression: their links, ranges and dispersion."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from climreg.core.arrays import Floats, Integers, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Coverage, is_ragged, unpack_rows
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.scored.engine import Estimator, Solved, is_constant
from climreg.core.scored.glm_scoring import ALL_LINKS, FAMILIES, fit_cells
from climreg.core.status import Status

# The links of each family, the usual one first.
LINKS = {
    "poisson": ("log", "identity", "sqrt"),
    "binomial": ("logit", "probit", "cloglog"),
    "gamma": ("log", "inverse", "identity"),
}
# Pearson's estimate can be near zero where a few events lie close together.
_LEAST_DISPERSION = 0.6
# The scores of a few events are spikes, in which the serial test would see any pattern. With this
# many, it may halve a variance.
_FEW_EVENTS = 10
_SCAN_VALUES = 500_000


@dataclass(frozen=True)
class GLM(Estimator):
    """A family and its link. With `has_trials`, y counts successes, and the weights are trials.

    `keeps_all_months` turns `informative` off.
    """

    family: str
    link: str
    has_trials: bool = False
    keeps_all_months: bool = False

    @property
    def is_normal(self) -> bool:  # type: ignore[override]
        """The textbook estimates a dispersion for the gamma family alone."""
        return self.family != "gamma"

    @property
    def _is_of_events(self) -> bool:
        return self.family == "binomial" and not self.has_trials

    def shapes(self, design: Design) -> dict[str, tuple[int, ...]]:
        """Give Pearson's `dispersion`, the one that the default test uses, and the `deviance`."""
        return {"dispersion": (), "used_dispersion": (), "deviance": (), "least_inflation": ()}

    def mean(self, linear: Floats) -> Floats:
        """Undo the link. The result lies in the family's range, or is NaN."""
        with np.errstate(all="ignore"):
            match self.link:
                case "log":
                    return np.exp(linear)
                case "logit":
                    return np.asarray(special.expit(linear))
                case "probit":
                    return np.asarray(special.ndtr(linear))
                case "cloglog":
                    return np.asarray(-np.expm1(-np.exp(linear)))
                case "inverse":
                    return np.asarray(1 / np.maximum(linear, 0))
            return np.asarray(np.maximum(linear, 0) ** (2 if self.link == "sqrt" else 1))

    def variance(self, mean: Floats) -> Floats:
        """Give the variance of one value, or of one trial, at a dispersion of one."""
        if self.family == "binomial":
            return mean * (1 - mean)
        return mean**2 if self.family == "gamma" else mean

    def informative(self, y: Cells, design: Design, coverage: Coverage) -> Coverage:
        """Leave out the calendar months in which an event never happens, or always does.

        Their levels would be infinite, and the slopes would be the same.
        """
        if not design.indicators or self.family == "gamma" or self.keeps_all_months:
            return coverage
        levels = design.columns[: design.n_levels]
        most = design.root_weights**2 if self.has_trials else 1.0
        bits = np.array(coverage.bits)
        count = coverage.count.copy()
        for span in spans(y.n_cells, max(1, _SCAN_VALUES // design.n_rows)):
            series = y.gather(span)
            present = unpack_rows(bits[:, span], design.n_rows).T & (count[span, None] > 0)
            varies = (present & (series != 0)) @ levels.T > 0
            if self.family == "binomial":
                varies &= (present & ~np.isclose(series, most)) @ levels.T > 0
            kept = present & ((varies @ levels > 0) | ~varies.any(axis=1, keepdims=True))
            bits[:, span] = np.packbits(kept, axis=1, bitorder="little").T
            count[span] = kept.sum(axis=1)
        return Coverage(design.n_rows, count, bits if is_ragged(count, design.n_rows) else None)

    def solve(self, factor: Factor, series: Floats, weights: Floats) -> Solved:
        """Maximise each cell's likelihood."""
        is_whole = (series == np.rint(series)).all(axis=1)
        if self.has_trials:
            # The padding repeats a last value, and so must its trials.
            last = np.take_along_axis(weights, factor.counts[:, None] - 1, axis=1)
            weights = weights.round(9)
            series /= np.where(weights > 0, weights, last.round(9))
        flags = self._domain_flags(series)
        least_share = self._least_share(series, weights)
        n_cells = len(series)
        n_columns = factor.basis.shape[1]
        loadings = np.zeros((n_cells, n_columns))
        unit_covariance = np.zeros((n_cells, n_columns, n_columns))
        pearson, deviance = np.zeros((2, n_cells))
        codes = (FAMILIES.index(self.family), ALL_LINKS.index(self.link))
        outputs = (loadings, unit_covariance, pearson, deviance)
        fit_cells(factor.basis, factor.counts, series, weights, codes, flags, outputs)

        residual_df = factor.counts - factor.kept.sum(axis=1)
        dispersion = pearson / residual_df
        used = self._used_dispersion(dispersion, is_whole, least_share)
        covariance = unit_covariance * used[:, None, None]
        textbook = unit_covariance if self.is_normal else covariance
        more = {"dispersion": dispersion, "used_dispersion": used, "deviance": deviance}
        more["least_inflation"] = least_share
        # Zeros and ones have a known dispersion, so they get back the df that the test spends on
        # it.
        spare_df = np.where(is_whole & self._is_of_events, -residual_df, np.inf)
        return Solved(loadings, covariance, textbook, series, flags, more, spare_df)

    def _domain_flags(self, series: Floats) -> Integers:
        least = series.min(axis=1)
        is_outside = least <= 0 if self.family == "gamma" else least < 0
        if self.family == "binomial":
            is_outside |= series.max(axis=1) > 1
        flags = np.where(is_constant(series), Status.CONSTANT.value, 0)
        return np.where(is_outside, Status.OUT_OF_RANGE.value, flags)

    def _least_share(self, series: Floats, weights: Floats) -> Floats:
        """Give the least share of the textbook's variance that each cell's events can vouch for."""
        n_events = np.count_nonzero((series > 0) & (weights > 0), axis=1)
        if self.family == "binomial":
            n_events = np.minimum(n_events, np.count_nonzero((series < 1) & (weights > 0), axis=1))
        return np.asarray(_FEW_EVENTS / (_FEW_EVENTS + n_events))

    def _used_dispersion(self, dispersion: Floats, is_whole: Floats, least: Floats) -> Floats:
        """Keep that of counts from falling far below one. Zeros and ones can have no other."""
        if self.family == "gamma":
            return dispersion
        of_counts = (
            1.0 if self._is_of_events else np.maximum(dispersion, least.clip(_LEAST_DISPERSION))
        )
        return np.where(is_whole, of_counts, dispersion)
