"""Verifying forecasts that were made elsewhere. See "Methods" in docs/verification.md."""

from climreg.core.verification.scores import crps_of_members, generalised_roc, spearman, two_afc

__all__ = ["crps_of_members", "generalised_roc", "spearman", "two_afc"]
