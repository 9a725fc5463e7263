"""What a verification records of how it was made."""

from dataclasses import dataclass

from climreg.results.settings import Settings, Span, saved_as_text


@dataclass(frozen=True, kw_only=True)
class VerificationSettings(Settings):
    """The settings of `climreg.verify`.

    Attributes
    ----------
    forecast, forecast_kind
        Its name, and "values", "members" or "probabilities".
    members
        The size of an ensemble.
    base
        The times of the climatology and its terciles, if they are not those verified.
    """

    forecast: str
    forecast_kind: str
    members: int | None = None
    base: Span | None = saved_as_text(Span.parse)
