"""How a selection is made."""

from dataclasses import dataclass
from typing import Any, Self

# Principal components are fitted as ridge is: both shrink along eigenvectors, by a chosen amount.
PENALISED = ("ridge", "lasso", "elastic-net", "pcr")
N_PENALTIES = 100
# A stepwise path has room for each group to enter, leave and enter again.
_MOVES_PER_GROUP = 3


@dataclass(frozen=True)
class SelectionOptions:
    """The settings of a selection. The names of the fields are written into saved files.

    Attributes
    ----------
    n_fixed
        How many of the design's first columns are always in. The rest are the candidates.
    starts
        The candidate at which each group starts, and last their number.
    max_size
        The most candidates that a subset may have, or the most components.
    uncapped
        Whether the user set no size, so that a `crowded` search may limit it.
    extensible
        Whether the user set no criterion either, so that a crowded search may use the extended BIC.
    serial
        Whether candidates are weighted by their variance inflation under serial errors.
    criterion
        For a penalised method: "cv", "gcv", or "objective" where the penalty is given.
    penalties
        Empty if the penalty is to be found; or the given one; or several to choose from, falling.
    rule
        "min" takes the penalty of least error, and "1se" the greatest within a standard error.
    n_best
        How many subsets of each size a path holds.
    scaled
        Whether a penalised method first brings the candidates to unit variance.
    scales_y
        Whether it does so to y, as an elastic net that finds its own penalty must: its two parts
        differ in units.
    """

    method: str
    criterion: str
    n_fixed: int
    starts: tuple[int, ...]
    max_size: int
    serial: bool = False
    folds: int = 5
    f_enter: float = 4.0
    f_leave: float = 3.9
    l1_ratio: float = 1.0
    rule: str = "1se"
    penalties: tuple[float, ...] = ()
    min_count: int | None = None
    n_best: int = 1
    uncapped: bool = False
    extensible: bool = False
    scaled: bool = True
    scales_y: bool = False

    @property
    def n_candidates(self) -> int:
        """The number of columns to choose from."""
        return self.starts[-1]

    @property
    def depends_on_units(self) -> bool:
        """Whether the choice would change with y's units."""
        return (
            self.method in PENALISED
            and self.l1_ratio > 0
            and not self.scales_y
            and (self.l1_ratio < 1 or bool(self.penalties))
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Undo `dataclasses.asdict` and JSON."""
        tuples: dict[str, Any] = {key: tuple(saved[key]) for key in ("starts", "penalties")}
        return cls(**saved | tuples)

    def is_crowded(self, n_free_rows: int) -> bool:
        """Tell whether a search could go on until it fits any y, or nearly.

        `n_free_rows` is the number of rows less that of the terms that are always in.
        """
        if not self.uncapped or self.method in PENALISED:
            return False
        if self.extensible:
            return self.n_candidates > 2 * n_free_rows // 3
        return self.n_candidates >= n_free_rows

    def largest_size(self, n_free_rows: int) -> int:
        """Give the most candidates that a subset may have on so many rows."""
        allowed = n_free_rows // 2 if self.is_crowded(n_free_rows) else n_free_rows - 1
        return max(0, min(self.max_size, allowed))

    @property
    def path_shape(self) -> tuple[int, ...]:
        """The steps of a penalised path; or the sizes or steps of a search, and the ranks."""
        if self.method == "pcr":
            return (self.max_size + 1,)
        if self.method in PENALISED and len(self.penalties) > 1:
            return (len(self.penalties),)
        if self.method in PENALISED:
            return (N_PENALTIES,)
        if self.method == "subset":
            return self.max_size + 1, self.n_best
        n_groups = len(self.starts) - 1
        if self.method == "backward":
            return 1 + n_groups, 1
        n_moves = min(n_groups, self.max_size)
        if self.method == "stepwise":
            n_moves *= _MOVES_PER_GROUP
        return 1 + n_moves, 1
