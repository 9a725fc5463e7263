"""Best subsets and stepwise selection for a batch of cells."""

import math
from collections.abc import Sequence

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.selection import search as kernels
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.reduced import Reduced, fold_edges
from climreg.core.serial import sandwich
from climreg.core.serial.cosines import cosine_transform
from climreg.core.serial.spectrum import Spectrum

CRITERIA = {
    "bic": kernels.BIC,
    "aic": kernels.AIC,
    "aicc": kernels.AICC,
    "cp": kernels.CP,
    "adj_r2": kernels.ADJ_R2,
    "press": kernels.VALIDATED,
    "cv": kernels.VALIDATED,
    "f": kernels.F_RATIO,
}
STEPPING = {"forward": kernels.FORWARD, "backward": kernels.BACKWARD, "stepwise": kernels.STEPWISE}
# A pivot of the Gram matrix is lost in its rounding below this.
_LEAST_PIVOT = 1e-11
# A search among more candidates reads too little of their Gram matrix to make it whole.
_MOST_GRAM = 2000


def count_subsets(starts: Sequence[int], max_size: int) -> list[float]:
    """Count the subsets of each number of columns, where a group's columns go together."""
    counts = np.zeros(max_size + 1)
    counts[0] = 1
    with np.errstate(over="ignore"):
        for width in np.diff(starts):
            counts[width:] = counts[width:] + counts[: max(0, len(counts) - width)]
    return list(counts)


def enumerates(settings: SelectionOptions, n_free_rows: int) -> bool:
    """Tell whether to visit every subset: the tree needs all the candidates to fit at once."""
    n_columns = settings.starts[-1]
    if n_columns > kernels.MOST_BOUNDED or n_columns >= n_free_rows:
        return True
    return sum(count_subsets(settings.starts, settings.max_size)) < n_columns**3


def expected_seconds(settings: SelectionOptions, n_free_rows: int) -> float:
    """Guess how long one exact search takes. The tree's time varies much with the data."""
    subsets = sum(count_subsets(settings.starts, settings.largest(n_free_rows)))
    if not enumerates(settings, n_free_rows):
        subsets = min(subsets, 100 * 2 ** (settings.starts[-1] / 3))
    validated = CRITERIA[settings.criterion] == kernels.VALIDATED
    reads_rows = validated or settings.starts[-1] > _MOST_GRAM
    return subsets * 5e-8 * (1 + reads_rows * n_free_rows / (1 if validated else 50))


class SubsetSearch:
    """What depends on the design alone, and the search of cells that have it."""

    def __init__(
        self, design: Design, reduced: Reduced, settings: SelectionOptions, control: Integers
    ) -> None:
        self.reduced, self.settings, self.control = reduced, settings, control
        n, (n_designs, n_columns) = reduced.n_rows, reduced.lengths.shape
        self.base_ranks = reduced.base.kept.sum(axis=1)
        noise = np.where(reduced.lengths > 0, reduced.rounding / reduced.lengths, 0)
        self.tolerances = np.maximum(_LEAST_PIVOT, np.square(3 * noise.max(axis=1)))
        self.inflates = (
            settings.serial
            and n >= sandwich.MIN_VALUES
            and settings.criterion not in ("press", "cv")
        )
        # With many candidates, the residuals of them all would say little about the noise.
        self.full: Floats | None = None
        if settings.criterion == "cp" or (self.inflates and 3 * n_columns <= n):
            self.full = Factor.of(design, reduced.base.batch).unpadded_basis
        if self.inflates:
            self.noise_basis = (
                self.full
                if self.full is not None and 3 * n_columns <= n
                else reduced.base.unpadded_basis
            )
            base = reduced.base
            seasons = design.seasons_at(base.batch.rows[:, :n])
            spectrum = Spectrum(self.noise_basis, base.counts, seasons)
            self.test = sandwich.SerialTest(spectrum)
            self.shares = np.square(cosine_transform(reduced.unit))
            self.season_shares = None
            if seasons is not None:
                by_season = spectrum.season_sums(reduced.unit.reshape(-1, n))
                self.season_shares = by_season.reshape(n_designs, n_columns, -1).swapaxes(1, 2)

    def choose(self, series: Floats) -> dict[str, AnyArray]:
        """Give `coef` (cell, candidate), `score`, `penalty` and `finished`, for y less the base."""
        found = self._search(series, slots=1, ranks=1)
        lengths = np.where(self.reduced.lengths > 0, self.reduced.lengths, np.inf)
        return {
            "coef": found["coef"] * np.linalg.norm(series, axis=1, keepdims=True) / lengths,
            "selected": found["selected"][:, 0, 0],
            "score": found["score"][:, 0, 0],
            "penalty": np.full(len(series), np.nan),
            "finished": found["finished"],
        }

    def path(self, series: Floats) -> dict[str, AnyArray]:
        """Give `selected`, `score` and `r2` for each slot (size or step) and rank."""
        return self._search(series, *self.settings.path_shape)

    def _search(self, series: Floats, slots: int, ranks: int) -> dict[str, AnyArray]:
        settings, reduced, n = self.settings, self.reduced, self.reduced.n_rows
        total = np.vecdot(series, series)
        unit = series / np.sqrt(np.where(total > 0, total, 1))[:, None]
        n_cells, n_columns = len(series), reduced.lengths.shape[1]
        covs = (unit.reshape(len(reduced.unit), -1, n) @ reduced.unit.swapaxes(1, 2)).reshape(
            n_cells, -1
        )
        variance = self._full_variance(unit) if settings.criterion == "cp" else np.zeros(n_cells)
        # Cells with equally many rows may still differ in the months that their cycle needs.
        n_free = (n - self.base_ranks).tolist()
        extended = np.array([[settings.extensible and settings.crowded(each)] for each in n_free])
        weights = self._weights(unit) * (1 + extended * 2 * np.log(n_columns) / np.log(n))
        method = STEPPING.get(settings.method, kernels.BOUND)
        if method == kernels.BOUND and enumerates(settings, min(n_free)):
            method = kernels.ENUMERATE
        by_size = slots > 1 and settings.method == "subset"
        counts = count_subsets(settings.starts, settings.max_size) if by_size else [1]
        objectives, rss = np.full((2, n_cells, slots, ranks), np.inf)
        chosen = np.zeros((n_cells, slots, ranks, n_columns), np.bool_)
        coef, finished = np.zeros((n_cells, n_columns)), np.zeros(n_cells, np.bool_)
        largest = np.array([settings.largest(each) for each in n_free], np.int64)
        gram = reduced.gram if n_columns <= _MOST_GRAM else np.empty((len(reduced.unit), 0, 0))
        kernels.search(
            method, CRITERIA[settings.criterion], n, largest,
            np.array([settings.f_enter, settings.f_leave], np.float64), np.array(settings.starts),
            np.minimum(counts, ranks).astype(np.int64), gram, self.tolerances,
            self.base_ranks, covs, weights, 2 * variance,
            np.ascontiguousarray(reduced.base.unpadded_basis), reduced.unit, unit,
            fold_edges(n, settings.folds if settings.criterion == "cv" else n), self.control,
            objectives, chosen, rss, coef, finished,
        )  # fmt: skip
        reached = np.isfinite(objectives) & (total > 0)[:, None, None]
        score = self._score(objectives, total[:, None, None], variance[:, None, None])
        found = {
            "score": np.where(reached, score, np.nan),
            "r2": np.where(reached, 1 - rss, np.nan),
        }
        return found | {"selected": chosen, "coef": coef, "finished": finished}

    def _residuals(self, unit: Floats, basis: Floats) -> Floats:
        grouped = unit.reshape(len(basis), -1, unit.shape[1])
        return (grouped - (grouped @ basis.swapaxes(1, 2)) @ basis).reshape(unit.shape)

    def _full_variance(self, unit: Floats) -> Floats:
        assert self.full is not None
        left, free = (
            self._residuals(unit, self.full),
            unit.shape[1] - self.full.any(axis=-1).sum(axis=1),
        )
        return np.asarray(
            np.maximum(np.vecdot(left, left), kernels.LEAST_RSS) / np.where(free > 0, free, np.nan)
        )

    def _weights(self, unit: Floats) -> Floats:
        """Give each candidate's variance inflation, as (cell, candidate)."""
        if not self.inflates:
            return np.ones((1, self.reduced.lengths.shape[1]))
        power = self.test.spectrum.power(self._residuals(unit, self.noise_basis))
        inflation = self.test.inflation(power, self.shares)
        if self.season_shares is not None:
            inflation *= self.test.spectrum.season_variances(power) @ self.season_shares
        return np.fmax(1, inflation).reshape(len(unit), -1)

    def _score(self, objective: Floats, total: Floats, variance: Floats) -> Floats:
        """Turn the search's objective into the criterion as it is usually written."""
        n, n_base = self.reduced.n_rows, self.base_ranks[:, None, None]
        match self.settings.criterion:
            case "cp":
                return np.asarray(objective / variance - n + 2 * n_base)
            case "adj_r2":
                return 1 - objective
            case "press" | "f":
                return objective * total
            case "cv":
                return objective * total / n
        return np.asarray(n * (np.log(objective * total) - math.log(n)))
