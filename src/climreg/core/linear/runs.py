"""The mean, spread and agreement of an ensemble's runs. See "Ensembles" in docs/methods.md."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats


class Digest(NamedTuple):
    """An ensemble in which each model counts once. All but the counts are NaN where it is empty."""

    mean: Floats
    spread: Floats
    agreement: Floats
    n_runs: Floats
    n_models: Floats
    rank: Floats
    percentile: Floats


def digest(runs: Floats, observed: Floats) -> Digest:
    """Sum up `runs` (..., model, run), which are NaN where absent, beside `observed` (...)."""
    present = ~np.isnan(runs)
    runs_in_model = present.sum(axis=-1)
    has_runs = runs_in_model > 0
    n_models = has_runs.sum(axis=-1)
    n_runs = runs_in_model.sum(axis=-1)

    def model_means(values: Floats) -> Floats:
        return np.asarray(np.sum(values, axis=-1, where=present) / runs_in_model)

    def mean_of(values: Floats) -> Floats:
        return np.asarray(model_means(values).sum(axis=-1, where=has_runs) / n_models)

    with np.errstate(all="ignore"):
        mean = mean_of(runs)
        of_models = model_means(runs)
        within = mean_of((runs - of_models[..., None]) ** 2)
        between = np.square(of_models - mean[..., None]).sum(axis=-1, where=has_runs)
        # The sum is unbiased for the variance of one run about the mean of all possible models.
        variance = np.where(
            n_models > 1, within + between / (n_models - 1), within * n_runs / (n_runs - 1)
        )
        sign = np.sign(mean)[..., None, None]
        value = observed[..., None, None]
        is_ranked = ~np.isnan(observed) & (n_runs > 0)
        return Digest(
            mean=mean,
            spread=np.sqrt(variance),
            agreement=mean_of((runs * sign > 0).astype(np.float64)),
            n_runs=n_runs,
            n_models=n_models,
            rank=np.where(is_ranked, 1 + (runs < value).sum(axis=(-2, -1)), np.nan),
            percentile=np.where(
                is_ranked, 100 * mean_of((runs < value) + (runs == value) / 2), np.nan
            ),
        )
