"""What a selection records of how it was made."""

from dataclasses import dataclass
from typing import Any

from climreg.results.settings import ModelSettings


@dataclass(frozen=True, kw_only=True)
class ChoiceSettings(ModelSettings):
    """How predictors are chosen. Options that the method does not use are None.

    `forced` counts the leading terms, which are in every model. `climreg.select` describes the
    others.
    """

    method: str
    criterion: str | None = None
    max_terms: int | None = None
    time_limit: float | None = None
    l1_ratio: float | None = None
    folds: int | None = None
    rule: str | None = None
    f_enter: float | None = None
    f_leave: float | None = None
    seed: int
    forced: int


@dataclass(frozen=True, kw_only=True)
class SelectionSettings(ChoiceSettings):
    """The settings of a selection."""

    def to_attrs(self) -> dict[str, Any]:
        """Give the settings but `alpha`, since a selection makes no test."""
        attrs = super().to_attrs()
        del attrs["alpha"]
        return attrs
