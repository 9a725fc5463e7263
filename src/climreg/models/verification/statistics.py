"""The variables of a verification."""

from climreg.models.verification.settings import VerificationSettings
from climreg.results.statistics import STATUS, Statistic

# In the order in which summaries list them.
SCORES = {
    "r": "Pearson's correlation",
    "r_anomaly": "correlation without the annual cycle",
    "r_detrended": "correlation once both are detrended",
    "r_category": "correlation of the expected with the observed category",
    "spearman": "Spearman's rank correlation",
    "two_afc": "2AFC: share of pairs ordered rightly",
    "rmse": "root mean squared error",
    "bias": "mean of forecast less observed",
    "msss": "mean squared skill score",
    "crps": "continuous ranked probability score",
    "rps": "ranked probability score",
    "rpss": "ranked probability skill score",
    "roc_area": "ROC area, mean of below and above normal",
    "roc_area_below": "ROC area for below normal",
    "roc_area_above": "ROC area for above normal",
    "generalised_roc": "generalised ROC score",
    "reliability": "reliability term of the Brier score",
}
_IN_UNITS = ("rmse", "bias", "crps")


def statistics(settings: VerificationSettings, dim: str) -> dict[str, Statistic]:
    """Describe every variable that a verification may have. Its rows lie along `dim`."""
    units = settings.predictand_units
    scores = {
        name: Statistic(meaning, units if name in _IN_UNITS else "1")
        for name, meaning in SCORES.items()
    }
    return scores | {
        "pvalue": Statistic("one-sided p-value of the correlation"),
        "nobs": Statistic("number of values verified"),
        "status": STATUS,
        "observed": Statistic(settings.predictand, units, (dim,)),
        "predicted": Statistic(f"predicted {settings.predictand}", units, (dim,)),
        "climatology": Statistic("mean of the base period", units, (dim,)),
        "probability": Statistic("probability of the tercile category", along=(dim, "category")),
        "threshold": Statistic("tercile of the base period", units, (dim, "tercile")),
    }
