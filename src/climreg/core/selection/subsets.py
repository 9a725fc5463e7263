"""Best subsets and stepwise selection for a batch of cells. See "Selection" in docs/methods.md."""

import functools
import math

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.selection.method import Choice
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.reduced import Reduced, fold_edges
from climreg.core.selection.search import criteria, problem, side_by_side
from climreg.core.selection.search.batch import Choices, Problems, Rules, search_cells
from climreg.core.selection.search.branch_and_bound import MOST_COLUMNS
from climreg.core.selection.search.cholesky import LEAST_RSS
from climreg.core.selection.search.growing import Growth
from climreg.core.serial import sandwich
from climreg.core.serial.cosines import cosine_transform
from climreg.core.serial.spectrum import Spectrum

CRITERIA = {
    "bic": criteria.BIC,
    "aic": criteria.AIC,
    "aicc": criteria.AICC,
    "cp": criteria.CP,
    "adj_r2": criteria.ADJ_R2,
    "press": criteria.VALIDATED,
    "cv": criteria.VALIDATED,
    "f": criteria.F_RATIO,
}
STEPPING = {"forward": problem.FORWARD, "backward": problem.BACKWARD, "stepwise": problem.STEPWISE}
# A pivot of the Gram matrix is lost in its rounding below this.
_LEAST_PIVOT = 1e-11
# What a column adds to others must be this many times as long as the columns' rounding error.
_ROUNDING_MARGIN = 3
# A search among more candidates reads too little of their Gram matrix to make it whole.
_MOST_GRAM = 2000
# With fewer rows a candidate, the residuals of them all would say little about the noise.
_ROWS_PER_CANDIDATE = 3
# Under PRESS and cross-validation, a tree over so few candidates beats an enumeration of any size.
_FEW_CANDIDATES = 16
# A growing tree may take this many doubles, which only hundreds of folds would exceed.
_MOST_GROWTH = 50_000_000
# For a guess at the time: what one subset takes with a Gram matrix, and how many rows a search
# without one reads in as long again.
_SECONDS_PER_SUBSET = 5e-8
_ROWS_READ_PER_SUBSET = 50
# The other searches get no room for one, since a kernel's argument must have one type.
_NO_GROWTH = Growth.empty(0, 0, 0, 0)


@functools.lru_cache(maxsize=16)  # a hindcast asks again in every fit
def count_subsets(starts: tuple[int, ...], max_size: int) -> tuple[float, ...]:
    """Count the subsets of each number of columns, where a group's columns go together."""
    counts = np.zeros(max_size + 1)
    counts[0] = 1
    with np.errstate(over="ignore"):
        for width in np.diff(starts):
            counts[width:] = counts[width:] + counts[: max(0, len(counts) - width)]
    return tuple(counts.tolist())


def _is_validated(settings: SelectionOptions) -> bool:
    return CRITERIA[settings.criterion] == criteria.VALIDATED


def enumerates(settings: SelectionOptions, n_free_rows: int) -> bool:
    """Tell whether an exact search visits every subset, in place of branch and bound.

    The tree needs all the candidates to fit at once, and its root costs the cube of their number.
    """
    n_candidates = settings.n_candidates
    if n_candidates > MOST_COLUMNS or n_candidates >= n_free_rows:
        return True
    if _is_validated(settings) and n_candidates <= _FEW_CANDIDATES:
        return False
    return sum(count_subsets(settings.starts, settings.max_size)) < n_candidates**3


def goes_side_by_side(settings: SelectionOptions) -> bool:
    """Tell whether cells that share a design can have their subsets scored together."""
    n_candidates = settings.n_candidates
    return (
        settings.method == "subset"
        and settings.criterion in ("bic", "aic")
        and side_by_side.LEAST_CANDIDATES <= n_candidates <= side_by_side.MOST_CANDIDATES
        and n_candidates == len(settings.starts) - 1
    )


def expected_seconds(settings: SelectionOptions, n_free_rows: int) -> float:
    """Guess how long one exact search takes. The tree's time varies much with the data."""
    n_subsets = sum(count_subsets(settings.starts, settings.largest_size(n_free_rows)))
    if not enumerates(settings, n_free_rows):
        # The work of the tree doubles with about every third candidate.
        n_subsets = min(n_subsets, 100 * 2 ** (settings.n_candidates / 3))
    seconds = n_subsets * _SECONDS_PER_SUBSET
    if _is_validated(settings):
        return seconds * (1 + n_free_rows)
    if settings.n_candidates > _MOST_GRAM:
        return seconds * (1 + n_free_rows / _ROWS_READ_PER_SUBSET)
    return seconds


class SubsetSearch:
    """The `Method` of best subsets, and of forward, backward and stepwise selection."""

    def __init__(
        self, design: Design, reduced: Reduced, settings: SelectionOptions, control: Integers
    ) -> None:
        self.reduced = reduced
        self.settings = settings
        self.control = control
        self.base_ranks = reduced.base.kept.sum(axis=1)
        self.n_folds = reduced.n_rows
        if settings.criterion == "cv":
            self.n_folds = min(settings.folds, reduced.n_rows)
        rounding = np.where(reduced.lengths > 0, reduced.rounding / reduced.lengths, 0)
        least_length = _ROUNDING_MARGIN * rounding.max(axis=1)
        self.tolerances = np.maximum(_LEAST_PIVOT, np.square(least_length))

        inflates = (
            settings.serial
            and reduced.n_rows >= sandwich.MIN_VALUES
            and not _is_validated(settings)
        )
        few_candidates = _ROWS_PER_CANDIDATE * settings.n_candidates <= reduced.n_rows
        self.full_basis: Floats | None = None
        noise_basis = reduced.base.unpadded_basis
        if settings.criterion == "cp" or (inflates and few_candidates):
            self.full_basis = Factor.of(design, reduced.base.batch).unpadded_basis
            if few_candidates:
                noise_basis = self.full_basis
        self.inflation: _VarianceInflation | None = None
        if inflates:
            self.inflation = _VarianceInflation(design, reduced, noise_basis)

    def choose(self, series: Floats) -> Choice:
        """Find the best subset, or the last of a stepwise search, in each cell."""
        choices, score, _ = self._search(series, n_slots=1, n_ranks=1)
        lengths = np.where(self.reduced.lengths > 0, self.reduced.lengths, np.inf)
        return Choice(
            coef=choices.coef * np.linalg.norm(series, axis=1, keepdims=True) / lengths,
            selected=choices.chosen[:, 0, 0],
            score=score[:, 0, 0],
            penalty=np.full(len(series), np.nan),
            finished=choices.finished,
            path={},
        )

    def path(self, series: Floats) -> tuple[dict[str, AnyArray], Booleans]:
        """Give `selected`, `score` and `r2` by (cell, size or step, rank), and which finished."""
        choices, score, r2 = self._search(series, *self.settings.path_shape)
        return {"selected": choices.chosen, "score": score, "r2": r2}, choices.finished

    def _search(self, series: Floats, n_slots: int, n_ranks: int) -> tuple[Choices, Floats, Floats]:
        """Run the kernel. Give its choices, and their criterion and R2 as (cell, slot, rank)."""
        n_cells = len(series)
        total_squares = np.vecdot(series, series)
        unit_series = series / np.sqrt(np.where(total_squares > 0, total_squares, 1))[:, None]
        error_variance = np.zeros(n_cells)
        if self.settings.criterion == "cp":
            error_variance = self._variance_of_full_fit(unit_series)
        # Cells with equally many rows may still differ in the months that their cycle needs.
        n_free_rows = (self.reduced.n_rows - self.base_ranks).tolist()

        choices = Choices.blank(n_cells, n_slots, n_ranks, self.settings.n_candidates)
        rules = self._rules(min(n_free_rows), n_slots, n_ranks)
        problems = self._problems(unit_series, n_free_rows, error_variance)
        shares_design = len(self.reduced.columns) == 1 and n_cells >= side_by_side.LEAST_CELLS
        if n_slots == n_ranks == 1 and shares_design and goes_side_by_side(self.settings):
            problems = problems._replace(best_set=self._best_sets(problems))
        growth = _NO_GROWTH
        if rules.method == problem.GROWING:
            growth = Growth.empty(*self._growth_sizes())
        search_cells(rules, problems, growth, self.control, choices)

        total_squares = total_squares[:, None, None]
        reached = np.isfinite(choices.objectives) & (total_squares > 0)
        score = self._criterion(choices.objectives, total_squares, error_variance[:, None, None])
        return choices, np.where(reached, score, np.nan), np.where(reached, 1 - choices.rss, np.nan)

    def _rules(self, n_free_rows: int, n_slots: int, n_ranks: int) -> Rules:
        settings = self.settings
        n_rows = self.reduced.n_rows
        if settings.method in STEPPING:
            method = STEPPING[settings.method]
        elif enumerates(settings, n_free_rows):
            method = problem.ENUMERATION
        elif _is_validated(settings) and Growth.n_values(*self._growth_sizes()) <= _MOST_GROWTH:
            method = problem.GROWING
        else:
            method = problem.BRANCH_AND_BOUND
        capacity = np.ones(1)
        if settings.method == "subset" and n_slots > 1:
            capacity = np.minimum(count_subsets(settings.starts, settings.max_size), n_ranks)
        return Rules(
            method=method,
            criterion=CRITERIA[settings.criterion],
            n_rows=n_rows,
            f_enter=float(settings.f_enter),
            f_leave=float(settings.f_leave),
            starts=np.array(settings.starts),
            fold_edges=fold_edges(n_rows, self.n_folds),
            capacity=capacity.astype(np.int64),
        )

    def _best_sets(self, problems: Problems) -> Integers:
        """Under BIC and AIC, each member multiplies the objective by a factor of its own."""
        n_rows = self.reduced.n_rows
        charge = math.log(n_rows) if self.settings.criterion == "bic" else 2
        factors = np.exp(problems.weight * (charge / n_rows))
        max_size = int(problems.max_size[0])
        tolerance = float(self.tolerances[0])
        return side_by_side.best_sets(problems.gram[0], problems.cov, factors, max_size, tolerance)

    def _growth_sizes(self) -> tuple[int, int, int, int]:
        n_base = self.reduced.base.basis.shape[1]
        return self.settings.n_candidates, n_base, self.reduced.n_rows, self.n_folds

    def _problems(
        self, unit_series: Floats, n_free_rows: list[int], error_variance: Floats
    ) -> Problems:
        reduced = self.reduced
        if self.settings.n_candidates <= _MOST_GRAM:
            gram = reduced.gram
        else:
            gram = np.empty((len(reduced.unit), 0, 0))
        return Problems(
            gram=gram,
            cov=reduced.products(unit_series),
            weight=self._weights(unit_series, n_free_rows),
            tolerance=self.tolerances,
            n_base=self.base_ranks,
            slope=2 * error_variance,
            max_size=np.array(
                [self.settings.largest_size(count) for count in n_free_rows], np.int64
            ),
            basis=np.ascontiguousarray(reduced.base.unpadded_basis),
            columns=reduced.unit,
            series=unit_series,
            best_set=np.full(1, side_by_side.UNDECIDED),
        )

    def _weights(self, unit_series: Floats, n_free_rows: list[int]) -> Floats:
        """Give the number of parameters that each candidate counts as: (cell or 1, candidate)."""
        settings = self.settings
        if self.inflation is None:
            weights = np.ones((1, settings.n_candidates))
        else:
            weights = self.inflation.of(unit_series)
        extended = [settings.extensible and settings.is_crowded(count) for count in n_free_rows]
        extension = 1 + 2 * np.log(settings.n_candidates) / np.log(self.reduced.n_rows)
        return weights * np.where(extended, extension, 1)[:, None]

    def _variance_of_full_fit(self, unit_series: Floats) -> Floats:
        """Give the s^2 of Mallows' Cp, from the fit of all candidates, as (cell,)."""
        assert self.full_basis is not None
        residuals = _residuals(unit_series, self.full_basis)
        df = self.reduced.n_rows - self.full_basis.any(axis=-1).sum(axis=1)
        rss = np.maximum(np.vecdot(residuals, residuals), LEAST_RSS)
        return np.asarray(rss / np.where(df > 0, df, np.nan))

    def _criterion(
        self, objective: Floats, total_squares: Floats, error_variance: Floats
    ) -> Floats:
        """Turn the search's objective into the criterion as it is usually written."""
        n_rows = self.reduced.n_rows
        match self.settings.criterion:
            case "cp":
                n_base = self.base_ranks[:, None, None]
                return np.asarray(objective / error_variance - n_rows + 2 * n_base)
            case "adj_r2":
                return 1 - objective
            case "press" | "f":
                return objective * total_squares
            case "cv":
                return objective * total_squares / n_rows
        return np.asarray(n_rows * (np.log(objective * total_squares) - math.log(n_rows)))


class _VarianceInflation:
    """How far serial correlation inflates the variance of each candidate's coefficient.

    This is kappa under "Selection" in docs/methods.md. The noise is what is left of y once it is
    fitted by `noise_basis` (design, term, row).
    """

    def __init__(self, design: Design, reduced: Reduced, noise_basis: Floats) -> None:
        n_designs, n_candidates, n_rows = reduced.unit.shape
        seasons = design.seasons_at(reduced.base.batch.rows[:, :n_rows])
        self.noise_basis = noise_basis
        self.spectrum = Spectrum(noise_basis, reduced.base.counts, seasons)
        self.test = sandwich.SerialTest(self.spectrum)
        self.frequency_shares = np.square(cosine_transform(reduced.unit))
        self.season_shares = None
        if seasons is not None:
            by_season = self.spectrum.season_sums(reduced.unit.reshape(-1, n_rows))
            self.season_shares = by_season.reshape(n_designs, n_candidates, -1).swapaxes(1, 2)

    def of(self, series: Floats) -> Floats:
        """Give the inflation (cell, candidate) in `series` (cell, row), which is at least one."""
        power = self.spectrum.power(_residuals(series, self.noise_basis))
        inflation = self.test.inflation(power, self.frequency_shares)
        if self.season_shares is not None:
            inflation *= self.spectrum.season_variances(power) @ self.season_shares
        return np.fmax(1, inflation).reshape(len(series), -1)


def _residuals(series: Floats, basis: Floats) -> Floats:
    """Take an orthonormal `basis` (design, term, row) out of `series` (cell, row)."""
    by_design = series.reshape(len(basis), -1, series.shape[1])
    return (by_design - (by_design @ basis.swapaxes(1, 2)) @ basis).reshape(series.shape)
