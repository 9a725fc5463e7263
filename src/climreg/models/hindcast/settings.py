"""What a hindcast records of how it was made."""

from dataclasses import dataclass

from climreg.models.selection.settings import ChoiceSettings


@dataclass(frozen=True, kw_only=True)
class HindcastSettings(ChoiceSettings):
    """The settings of a hindcast. `climreg.hindcast` describes those that are its options.

    Attributes
    ----------
    validation_unit
        What is withheld: "year", or "row" where there are no dates.
    outer_folds, inner_folds
        How many folds verify the model, and how many within each give the intervals.
    base, combined
        In words, the terciles' period if it is not the whole, and the models of a combination.
    lead, late
        In words, how far ahead each predictor is known, and which would be known too late.
    """

    validation: str
    validation_unit: str
    outer_folds: int
    leave_out: int | None = None
    min_years: int | None = None
    gap: int | None = None
    transform: str
    inner_folds: int
    replicates: int
    family: str | None = None
    trials: int | None = None
    shortlist: int | None = None
    base: str | None = None
    combined: str | None = None
    lead: str | None = None
    late: str | None = None

    @property
    def is_transformed(self) -> bool:
        """Whether the model is fitted to a function of y, so its coefficients have no units."""
        return self.transform in ("sqrt", "log")

    @property
    def has_probabilities(self) -> bool:
        """Whether forecasts come with intervals and tercile probabilities."""
        return self.inner_folds > 0

    @property
    def is_of_an_event(self) -> bool:
        """Whether y is zero or one, so that the prediction is a probability."""
        return self.family == "binomial" and self.trials in (None, 1)
