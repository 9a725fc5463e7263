"""The options of a hindcast that say what each fold does."""

from dataclasses import dataclass

from climreg.core.hindcast.transforms import TRANSFORMS
from climreg.errors import OptionError, check_choice
from climreg.models.selection.method import Method
from climreg.results.options import check_count

_MOST_REPLICATES = 100_000


@dataclass(frozen=True, kw_only=True)
class HindcastOptions:
    """`climreg.hindcast` describes the options."""

    method: Method
    shortlist: int | None
    components: int | None
    transform: str
    intervals: bool
    replicates: int
    seed: int
    family: str | None = None
    trials: int | None = None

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

    def _check_family(self) -> None:
        check_choice("family", self.family, [None, "poisson", "binomial"])
        if self.trials is not None:
            check_count("trials", self.trials, 1)
            if self.family != "binomial":
                raise OptionError("trials= goes with family='binomial'. Leave it out.")
        if self.family and (
            self.method.name in ("pcr", "ridge") or self.transform in ("sqrt", "log")
        ):
            raise OptionError(
                "family= fits the terms that a method keeps, on its own scale. It goes with "
                "neither transform= nor the methods 'pcr' and 'ridge'; for a pool, use shortlist=."
            )

    def _check_components(self) -> None:
        method = self.method
        check_count("components", self.components, 1)
        if method.name != "pcr":
            raise OptionError("components= goes with method='pcr'. Set that, or leave it out.")
        if method.max_terms or method.rule or method.criterion:
            raise OptionError(
                "components= fixes their number, and does not go with max_terms=, rule= or "
                "criterion=. Leave one out."
            )
