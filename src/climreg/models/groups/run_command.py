"""What the command `predict` does with groups."""

from climreg.cli.predicting import Prediction, PredictionRequest
from climreg.errors import OptionError
from climreg.models.groups.result import Grouped


def prediction(grouped: Grouped, request: PredictionRequest) -> Prediction:
    """Predict every group from a saved fit or selection."""
    if not hasattr(grouped.parts[0], "predict"):
        raise OptionError(
            f"{request.saved} holds a {grouped.parts[0].kind} for each {grouped.grouping.dim}, "
            "from which the command cannot predict. Save that of one, with --season in place of "
            "--group."
        )
    pools = {"pool": request.pools} if request.pools else {}
    x = {"x": request.x} if request.x else {}
    predicted = grouped.predict(level=request.level, at=request.at, **x, **pools)
    return Prediction.of_mean(grouped, predicted, "a new observation")
