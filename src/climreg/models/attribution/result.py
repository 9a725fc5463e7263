"""The result of attributing an event."""

from dataclasses import dataclass

from climreg.models.extremes.result import GEVFit
from climreg.models.scored.result import ScoredSettings


@dataclass(frozen=True, kw_only=True)
class AttributionSettings(ScoredSettings):
    """`now` and `then` are the two climates in words. With `is_record`, the event is the record."""

    now: str
    then: str
    is_record: bool


class Attribution(GEVFit):
    """An extreme-value fit, and what it says of one event in two climates.

    The event stays in the fit. Where it lies beyond the end of the law in both climates, the
    summary says that the fit cannot explain it, and the ratio is that of the rarest event that the
    law allows. A climate beyond the fitted ones is marked as extrapolated.

    Attributes
    ----------
    event : (...)
        The value that was judged.
    probability_ratio, probability_ratio_lower, probability_ratio_upper : (...)
        Its probability now over that then. This is infinite where the law then ended short of it.
    intensity_change, intensity_change_lower, intensity_change_upper : (...)
        The event less the value that was as rare then, in y's units.
    return_period_now, return_period_then : (...)
        How rare the event is in each climate.
    """

    settings_type = AttributionSettings

    @property
    def settings(self) -> AttributionSettings:
        """How the fit was made, and which climates were compared."""
        return AttributionSettings.from_attrs(self.dataset.attrs)

    def _notes_on_cells(self) -> list[str]:
        # The fit's own are among the notes already.
        known = self.dataset.attrs["notes"].splitlines()
        return [line for line in super()._notes_on_cells() if line not in known]
