"""The options that say how predictors are chosen, and which of them go together."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from climreg.core.selection.options import PENALISED
from climreg.core.selection.subsets import CRITERIA, STEPPING
from climreg.errors import OptionError, check_choice, listing
from climreg.results.options import check_count

SHRINKING = ("ridge", "lasso", "elastic-net")
METHODS = ("subset", *STEPPING, *SHRINKING)


@dataclass(frozen=True, kw_only=True)
class Method:
    """`climreg.select` describes the options. A hindcast's `name` may also be "ols" or "pcr"."""

    name: str
    criterion: str | None
    max_terms: int | None
    penalty: ArrayLike | None
    l1_ratio: float
    folds: int
    rule: str | None
    f_enter: float | None
    f_leave: float | None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        self._check_options_suit()
        self._check_criterion()
        self._check_values()

    @property
    def steps_by_f(self) -> bool:
        """Whether F ratios take the place of a criterion."""
        return self.f_enter is not None or self.f_leave is not None

    @property
    def penalties(self) -> tuple[float, ...]:
        """The penalties that were given, falling."""
        if self.penalty is None:
            return ()
        values = np.ravel(self.penalty)
        is_numeric = values.dtype.kind in "iuf" and values.size > 0
        if not (is_numeric and ((values > 0) & np.isfinite(values)).all()):
            raise OptionError(
                f"penalty={self.penalty!r} is not a number above zero, or a list of them. For no "
                "penalty, use regress."
            )
        return tuple(np.unique(values.astype(np.float64))[::-1].tolist())

    def _check_options_suit(self) -> None:
        suits = {
            "criterion": self.name != "ols",
            "max_terms": self.name not in ("ols", *SHRINKING),
            "penalty": self.name in SHRINKING,
            "rule": self.name in PENALISED,
            "f_enter": self.name in STEPPING,
            "f_leave": self.name in STEPPING,
            "time_limit": self.name == "subset",
        }
        for option, is_suited in suits.items():
            if getattr(self, option) is not None and not is_suited:
                raise OptionError(f"{option}= does not go with method={self.name!r}. Leave it out.")

    def _suited_criteria(self) -> list[str]:
        if self.name == "ridge":
            return ["cv", "gcv"]
        if self.name in PENALISED:
            return ["cv"]
        return [name for name in CRITERIA if name != "f" or self.name in STEPPING]

    def _check_criterion(self) -> None:
        if self.criterion is not None:
            check_choice("criterion", self.criterion, [*CRITERIA, "gcv"])
            if self.criterion not in self._suited_criteria():
                raise OptionError(
                    f"criterion={self.criterion!r} does not go with method={self.name!r}. Use "
                    f"{listing(self._suited_criteria())}."
                )
        if self.steps_by_f and self.criterion not in (None, "f"):
            raise OptionError(
                f"f_enter= and f_leave= take the place of criterion={self.criterion!r}. Drop one."
            )
        if len(self.penalties) == 1 and (self.criterion or self.rule):
            raise OptionError(
                "One penalty leaves nothing for criterion= or rule= to choose. Give several, or "
                "none."
            )

    def _check_values(self) -> None:
        check_choice("rule", self.rule or "min", ["1se", "min"])
        check_count("folds", self.folds, 2)
        check_count("max_terms", self.max_terms or 0, 0)
        for option in ("f_enter", "f_leave", "time_limit"):
            value = getattr(self, option)
            if value is not None and not (isinstance(value, Real) and float(value) > 0):
                raise OptionError(f"{option}={value!r} is not a number above zero.")
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise OptionError(f"l1_ratio={self.l1_ratio!r} is not a number from 0 to 1.")
