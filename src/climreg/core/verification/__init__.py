"""The scores of order and of ensembles, which hindcasts and given forecasts share."""

from climreg.core.verification.order import order_scores
from climreg.core.verification.scores import crps_of_members, generalised_roc

__all__ = ["crps_of_members", "generalised_roc", "order_scores"]
