"""The scores of order and of ensembles, which hindcasts and given forecasts share."""

from climreg.core.verification.scores import crps_of_members, generalised_roc, spearman, two_afc

__all__ = ["crps_of_members", "generalised_roc", "spearman", "two_afc"]
