"""What the command `verify` does."""

from typing import Any

from climreg.cli.invocation import Invocation, computed
from climreg.models.verification.call import verify

_FORECAST = "forecast"


def run(*, observed: str, forecast: str, **given: Any) -> None:
    """Run `verify`."""
    base = given["base"]
    if not given["anomalies"]:
        given["base"] = None
    invocation = Invocation(observed, given | {"weights": None, "group": None})
    y = invocation.sources.predictand()
    predicted = invocation.sources.predictors([f"{_FORECAST}={forecast}"])[_FORECAST]
    options = invocation.library_options([_FORECAST])
    del options["weights"]
    invocation.finish(computed(verify(y, predicted, base=base, **options)))
