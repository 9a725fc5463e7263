"""Checking how a selection is asked for, and refusing one that could not finish."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from climreg.api.candidates import Posed
from climreg.core.selection.options import PENALISED, SelectionOptions
from climreg.core.selection.subsets import CRITERIA, STEPPING, expected_seconds
from climreg.design.spec import DesignSpec
from climreg.errors import ClimregError, OptionError, check_choice, listing

SHRINKING = ("ridge", "lasso", "elastic-net")
METHODS = ("subset", *STEPPING, *SHRINKING)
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
        penalised, stepping = self.name in PENALISED, self.name in STEPPING
        for option, suits in {
            "criterion": self.name != "ols",
            "max_terms": self.name not in ("ols", *SHRINKING),
            "penalty": self.name in SHRINKING,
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

    def checked_settings(
        self, posed: Posed, n_rows: int, n_searches: int, shortlist: int = 0
    ) -> tuple[SelectionOptions, list[str]]:
        """Give the settings of searches on as few as `n_rows`, and notes on them."""
        spec = posed.candidates.model.spec
        starts = posed.candidates.starts(posed.n_forced)
        settings = self._settings(posed, starts[: shortlist + 1] if shortlist else starts)
        _check_candidates(spec, settings)
        if settings.criterion == "cv" and self.folds > max(5, n_rows):
            raise OptionError(f"folds={self.folds} is more than the {n_rows} rows. Lower it.")
        n_free = n_rows - settings.n_fixed + (spec.cycle.kind == "months")
        _check_rows(settings, n_free)
        check_duration(settings, n_free, n_searches, self.time_limit)
        if not settings.crowded(n_free):
            return settings, []
        extended = ", and BIC is extended by 2 log(candidates) for each" * settings.extensible
        return settings, [
            "So many candidates could fit almost any y on these rows. At most "
            f"{settings.largest(n_free)} are taken{extended}. Set max_terms to overrule this."
        ]

    def recorded(self, settings: SelectionOptions) -> dict[str, Any]:
        """Give the attributes that record the method."""
        by_f, validated = settings.criterion == "f", settings.criterion == "cv"
        optional = {
            "max_terms": self.max_terms,
            "time_limit": self.time_limit,
            "l1_ratio": settings.l1_ratio if settings.method == "elastic-net" else None,
            "folds": settings.folds if validated else None,
            "rule": settings.rule if validated and settings.method in PENALISED else None,
            "f_enter": settings.f_enter if by_f else None,
            "f_leave": settings.f_leave if by_f else None,
        }
        given = {key: value for key, value in optional.items() if value is not None}
        return {"method": settings.method, "criterion": settings.criterion} | given

    def _settings(self, posed: Posed, starts: tuple[int, ...]) -> SelectionOptions:
        n_kept, n_rows, serial = posed.n_kept, len(posed.candidates.model.weights), posed.serial
        min_count = posed.problem.asked.min_count
        if self.name == "pcr":
            n_kept = 0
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
        return SelectionOptions(
            method=self.name,
            criterion=self.criterion or criterion,
            n_fixed=posed.n_fixed,
            starts=starts,
            max_size=int(max(0, min(most, starts[-1], n_rows - 1))),
            serial=serial,
            folds=int(self.folds),
            f_enter=float(f_enter),
            f_leave=float(f_leave),
            l1_ratio={"pcr": 0.0, "ridge": 0.0, "lasso": 1.0}.get(self.name, float(self.l1_ratio)),
            rule=self.rule or ("min" if self.name in ("ridge", "pcr") else "1se"),
            penalties=self._penalties,
            min_count=min_count and int(min_count),
            scales_y=self.name == "elastic-net" and 0 < self.l1_ratio < 1 and not self._penalties,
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


def _check_candidates(spec: DesignSpec, settings: SelectionOptions) -> None:
    if not settings.starts[-1]:
        raise OptionError(
            "There is nothing to choose among. Give x or pool= a predictor that is not in keep=."
        )
    if settings.method not in PENALISED or not settings.l1_ratio:
        return
    for name, places in spec.groups.items():
        is_candidate = places[0] >= settings.n_fixed - spec.cycle.size
        if (
            is_candidate
            and len(places) > 1
            and any(part.level for part in spec.terms[places[0]].parts)
        ):
            raise OptionError(
                f"The {settings.method} would split the levels of {name}, in a way that depends on "
                "which comes first. "
                "Put it in keep=, or use the method 'subset', 'stepwise' or 'ridge'."
            )


def _check_rows(settings: SelectionOptions, n_free_rows: int) -> None:
    n_columns = settings.starts[-1]
    if n_columns >= n_free_rows and (settings.method == "backward" or settings.criterion == "cp"):
        raise ClimregError(
            f"{'Cp' if settings.criterion == 'cp' else 'Backward selection'} starts from the fit "
            "of all "
            f"{n_columns:,} candidates, and the rows allow {max(0, n_free_rows - 1):,}. Use "
            "forward selection by BIC, or the lasso."
        )


def check_duration(
    settings: SelectionOptions, n_free_rows: int, n_searches: int, time_limit: float | None
) -> None:
    """Refuse exact searches that would not end."""
    n_columns = settings.starts[-1]
    if (
        settings.method == "subset"
        and not time_limit
        and n_searches * expected_seconds(settings, n_free_rows) > _MOST_SECONDS
    ):
        often = f", {n_searches:,} times over," * (n_searches > 1)
        raise ClimregError(
            f"An exact search among {n_columns:,} candidates{often} could take hours or far more. "
            "Lower max_terms= (--max-terms), "
            "or use the method 'stepwise' or 'lasso'. In select, time_limit= (--time-limit) takes "
            "the best found by then."
        )
