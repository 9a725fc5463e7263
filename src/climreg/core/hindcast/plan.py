"""The settings of a hindcast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from climreg.core.arrays import Integers
from climreg.core.hindcast.folds import Fold
from climreg.core.hindcast.shared_modes import FoldModes
from climreg.core.selection.options import SelectionOptions


@dataclass(frozen=True)
class Plan:
    """All that a hindcast needs besides y and the design. The names of the fields are saved.

    Attributes
    ----------
    settings
        Those of the selection, or None for least squares.
    n_fixed
        The number of leading columns, which are in every model.
    shortlist
        How many candidates, those best correlated with y, go on to the method; or 0 for all.
    seasons : (row,)
        Rows of one season share their terciles and their spread.
    transform
        "auto", "none", "sqrt" or "log".
    inner_folds
        The folds of the validation that gives the spread; or 0 for point predictions alone.
    level
        The probability that an interval is to hold.
    serial
        Whether skill is tested against red noise, rather than white.
    trend_column
        The column of a trend, if the model has one.
    min_count
        The fewest values that a cell may have, if the user set that.
    replicates, seed
        How many hindcasts of noise test the skill, or 0 for no test; and the seed of that noise.
    family, trials
        "poisson" or "binomial" where y is a count, and out of how many a binomial one is.
    base_rows
        The rows that terciles are taken from, if not all.
    modes
        For each fold by its place, and for ALL_ROWS: the modes that all cells share, if they do.
    """

    folds: list[Fold]
    settings: SelectionOptions | None
    n_fixed: int
    shortlist: int
    seasons: Integers
    transform: str
    inner_folds: int
    level: float
    serial: bool
    trend_column: int | None
    min_count: int | None
    replicates: int
    seed: int
    family: str | None = None
    trials: float = 1.0
    base_rows: Sequence[int] | None = None
    modes: Mapping[int, FoldModes] = field(default_factory=dict)

    @property
    def has_trend(self) -> bool:
        """Whether a trend is among the fixed columns."""
        return self.trend_column is not None

    @property
    def has_probabilities(self) -> bool:
        """Whether forecasts come with intervals and tercile probabilities."""
        return self.inner_folds > 0

    @property
    def is_of_an_event(self) -> bool:
        """Whether y is zero or one, so that the prediction is a probability."""
        return self.family == "binomial" and self.trials == 1
