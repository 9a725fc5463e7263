"""The options of a hindcast that say what each fold does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from climreg.core.hindcast.shared_modes import ModeCounts
from climreg.core.hindcast.transforms import TRANSFORMS
from climreg.errors import OptionError, check_choice
from climreg.labelled.time.periods import Period
from climreg.models.selection.method import Method
from climreg.results.options import check_count

_MOST_REPLICATES = 100_000


@dataclass(frozen=True, kw_only=True)
class HindcastOptions:
    """`climreg.hindcast` describes the options. Under "cca", the `method` is "pcr"."""

    method: Method
    shortlist: int | None
    components: int | Sequence[int] | None
    transform: str
    intervals: bool
    replicates: int
    seed: int
    family: str | None = None
    trials: int | None = None
    is_canonical: bool = False
    base: Period | None = None

    def __post_init__(self) -> None:
        check_choice("transform", self.transform, TRANSFORMS)
        check_choice("intervals", self.intervals, [True, False])
        check_count("replicates", self.replicates, 0)
        check_count("seed", self.seed, 0)
        if self.replicates > _MOST_REPLICATES:
            raise OptionError(
                f"replicates={self.replicates} is over the limit of {_MOST_REPLICATES:,}. Lower it."
            )
        if self.shortlist is not None:
            check_count("shortlist", self.shortlist, 1)
        if self.components is not None:
            self._check_components()
        self._check_family()

    @property
    def inner_folds(self) -> int:
        """The folds of the validation that gives the intervals, or 0 if none are wanted."""
        is_of_an_event = self.family == "binomial" and self.trials in (None, 1)
        return int(self.method.folds) if self.intervals and not is_of_an_event else 0

    @property
    def fixed_counts(self) -> ModeCounts | None:
        """The numbers of modes, if they were given."""
        if self.components is None:
            return None
        counts = np.broadcast_to(np.ravel(self.components), 3 if self.is_canonical else 1)
        return ModeCounts(*counts.tolist())

    def _check_family(self) -> None:
        if self.family not in (None, "poisson", "binomial"):
            raise OptionError(
                f"A hindcast takes family='poisson' or 'binomial', and not {self.family!r}. For "
                "amounts leave it out: transform= keeps their forecasts in range."
            )
        if self.trials is not None:
            check_count("trials", self.trials, 1)
            if self.family != "binomial":
                raise OptionError("trials= goes with family='binomial'. Leave it out.")
        if self.family and (
            self.method.name in ("pcr", "ridge") or self.transform in ("sqrt", "log")
        ):
            raise OptionError(
                "family= fits the terms that a method keeps, on its own scale. It goes with "
                "neither transform= nor 'pcr', 'cca' or 'ridge'; for a pool, use shortlist=."
            )

    def _check_components(self) -> None:
        method = self.method
        counts = np.ravel(np.array(self.components, object)).tolist()
        for count in counts:
            check_count("components", count, 1)
        if method.name != "pcr":
            raise OptionError(
                "components= goes with method='pcr' or 'cca'. Set one, or leave it out."
            )
        is_triple = self.is_canonical and len(counts) == 3 and counts[2] <= min(counts[:2])
        if len(counts) != 1 and not is_triple:
            raise OptionError(
                f"components={self.components!r} is not one number or, for 'cca', three: the modes "
                "of x, those of y, and the canonical ones, which are no more than either."
            )
        if method.max_terms or method.rule or method.criterion:
            raise OptionError(
                "components= fixes their number, and does not go with max_terms=, rule= or "
                "criterion=. Leave one out."
            )
