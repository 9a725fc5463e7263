"""Checking how a selection is asked for, and refusing one that could not finish."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from climreg.core.select.settings import PENALISED, Settings
from climreg.core.select.subsets import CRITERIA, STEPPING, expected_seconds
from climreg.errors import ClimregError, OptionError, check_choice, listing

METHODS = ("subset", *STEPPING, *PENALISED)
_MOST_SECONDS = 3600


@dataclass(frozen=True)
class Method:
    """`select` describes the options."""

    name: str
    criterion: str | None
    max_terms: int | None
    penalty: ArrayLike | None
    l1_ratio: float
    folds: int
    rule: str | None
    f_enter: float | None
    f_leave: float | None
    time_limit: float | None

    def __post_init__(self) -> None:
        check_choice("method", self.name, METHODS)
        penalised, stepping = self.name in PENALISED, self.name in STEPPING
        for option, suits in {
            "max_terms": not penalised,
            "penalty": penalised,
            "rule": penalised,
            "f_enter": stepping,
            "f_leave": stepping,
            "time_limit": self.name == "subset",
        }.items():
            if getattr(self, option) is not None and not suits:
                raise OptionError(f"{option}= does not go with method={self.name!r}. Leave it out.")
        if self.criterion is not None:
            check_choice("criterion", self.criterion, [*CRITERIA, "gcv"])
            searching = [name for name in CRITERIA if stepping or name != "f"]
            suited = ["cv", *["gcv"] * (self.name == "ridge")] if penalised else searching
            if self.criterion not in suited:
                raise OptionError(
                    f"criterion={self.criterion!r} does not go with method={self.name!r}. Use "
                    f"{listing(suited)}."
                )
        if self._by_f and self.criterion not in (None, "f"):
            raise OptionError(
                f"f_enter= and f_leave= take the place of criterion={self.criterion!r}. Drop one."
            )
        if len(self._penalties) == 1 and (self.criterion or self.rule):
            raise OptionError(
                "One penalty leaves nothing for criterion= or rule= to choose. Give several, or "
                "none."
            )
        check_choice("rule", self.rule or "min", ["1se", "min"])
        check_count("folds", self.folds, 2)
        check_count("max_terms", self.max_terms or 0, 0)
        for option in ("f_enter", "f_leave", "time_limit"):
            value = getattr(self, option)
            if value is not None and not (isinstance(value, Real) and float(value) > 0):
                raise OptionError(f"{option}={value!r} is not a number above zero.")
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise OptionError(f"l1_ratio={self.l1_ratio!r} is not a number from 0 to 1.")

    def settings(
        self,
        n_fixed: int,
        n_kept: int,
        starts: tuple[int, ...],
        n_rows: int,
        *,
        serial: bool,
        min_count: int | None,
    ) -> Settings:
        """Fill in the defaults. Of the `n_fixed` columns, `n_kept` count towards `max_terms`."""
        if self.max_terms is not None and self.max_terms < n_kept:
            raise OptionError(
                f"max_terms={self.max_terms} is less than the {n_kept} that keep= forces in."
            )
        most = starts[-1] if self.max_terms is None else self.max_terms - n_kept
        criterion = "f" if self._by_f else "bic"
        if self.name in PENALISED:
            criterion = "gcv" if self.name == "ridge" and not serial else "cv"
            criterion = "objective" if len(self._penalties) == 1 else criterion
        f_enter = self.f_enter or max(4.0, self.f_leave or 0)
        f_leave = self.f_leave or min(3.9, f_enter)
        if f_leave > f_enter:
            raise OptionError(
                f"With f_leave={f_leave:g} above f_enter={f_enter:g}, a term could leave as it "
                "enters. Lower f_leave."
            )
        return Settings(
            method=self.name,
            criterion=self.criterion or criterion,
            n_fixed=n_fixed,
            starts=starts,
            max_size=int(max(0, min(most, starts[-1], n_rows - 1))),
            serial=serial,
            folds=int(self.folds),
            f_enter=float(f_enter),
            f_leave=float(f_leave),
            l1_ratio={"ridge": 0.0, "lasso": 1.0}.get(self.name, float(self.l1_ratio)),
            rule=self.rule or ("min" if self.name == "ridge" else "1se"),
            penalties=self._penalties,
            min_count=min_count and int(min_count),
            uncapped=self.max_terms is None,
            extensible=self.criterion is None and not self._by_f,
        )

    @property
    def _by_f(self) -> bool:
        return self.f_enter is not None or self.f_leave is not None

    @property
    def _penalties(self) -> tuple[float, ...]:
        if self.penalty is None:
            return ()
        given = np.ravel(self.penalty)
        if (
            given.dtype.kind not in "iuf"
            or not given.size
            or not ((given > 0) & np.isfinite(given)).all()
        ):
            raise OptionError(
                f"penalty={self.penalty!r} is not a number above zero, or a list of them. For no "
                "penalty, use regress."
            )
        return tuple(np.unique(given.astype(np.float64))[::-1].tolist())


def check_count(name: str, value: object, least: int) -> None:
    """Refuse what is not a whole number of `least` or more."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise OptionError(f"{name}={value!r} is not a whole number of {least} or more.")


def check_feasible(
    settings: Settings, n_free_rows: int, n_searches: int, time_limit: float | None
) -> None:
    """Refuse what the rows cannot support, and a search that would not end."""
    n_columns = settings.starts[-1]
    if settings.method in PENALISED:
        return
    if n_columns >= n_free_rows and (settings.method == "backward" or settings.criterion == "cp"):
        raise ClimregError(
            f"{'Cp' if settings.criterion == 'cp' else 'Backward selection'} starts from the fit "
            "of all "
            f"{n_columns:,} candidates, and the rows allow {max(0, n_free_rows - 1):,}. Use "
            "forward selection by BIC, or the lasso."
        )
    if (
        settings.method == "subset"
        and not time_limit
        and n_searches * expected_seconds(settings, n_free_rows) > _MOST_SECONDS
    ):
        often = f", {n_searches:,} times over," * (n_searches > 1)
        raise ClimregError(
            f"An exact search among {n_columns:,} candidates{often} could take hours or far more. "
            "Lower max_terms= (--max-terms), "
            "use the method 'stepwise' or 'lasso', or set time_limit= (--time-limit) and take the "
            "best found by then."
        )
