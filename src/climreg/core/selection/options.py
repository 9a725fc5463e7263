"""How a selection is made."""

from dataclasses import dataclass
from typing import Any, Self

# Principal components go the way of ridge: both shrink along eigenvectors, by a chosen amount.
PENALISED = ("ridge", "lasso", "elastic-net", "pcr")
N_PENALTIES = 100


@dataclass(frozen=True)
class SelectionOptions:
    """The design's first `n_fixed` columns are always in; the rest are the candidates.

    Attributes
    ----------
    starts
        The candidate at which each group starts, and last their number.
    max_size
        The most candidates that a subset may have, or the most components.
    uncapped, extensible
        That the user set no size, and no criterion either: a crowded search may then limit the
        one and extend the other.
    criterion
        For a penalised method: "cv", "gcv", or "objective" where the penalty is given.
    penalties
        None to be found, one that is given, or several to choose from, falling.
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

    def crowded(self, n_free_rows: int) -> bool:
        """Tell whether a search could go on until it fits any y, or nearly."""
        most = 2 * n_free_rows // 3 if self.extensible else n_free_rows - 1
        return self.uncapped and self.method not in PENALISED and self.starts[-1] > most

    def largest(self, n_free_rows: int) -> int:
        """Give the most candidates that a subset may have on so many rows."""
        return max(
            0,
            min(self.max_size, n_free_rows // 2 if self.crowded(n_free_rows) else n_free_rows - 1),
        )

    @property
    def path_shape(self) -> tuple[int, ...]:
        """The steps of a penalised path; or the sizes or steps of a search, and the ranks."""
        if self.method == "pcr":
            return (self.max_size + 1,)
        if self.method in PENALISED:
            return (len(self.penalties) if len(self.penalties) > 1 else N_PENALTIES,)
        if self.method == "subset":
            return self.max_size + 1, self.n_best
        n_groups = len(self.starts) - 1
        longest = n_groups if self.method == "backward" else min(n_groups, self.max_size)
        return 1 + longest * (3 if self.method == "stepwise" else 1), 1
