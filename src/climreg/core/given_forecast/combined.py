"""The scores of the mean of several hindcasts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Floats
from climreg.core.cells import Cells
from climreg.core.design import DOUBLE_PRECISION, Design
from climreg.core.hindcast import skill_test
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.scores import event_scores, point_scores, probability_scores
from climreg.core.hindcast.terciles import N_TERCILES, THIRDS
from climreg.core.linear.regression import FitOptions, fit_cells


def combined_scores(mean: Mapping[str, AnyArray], design: Design, plan: Plan) -> dict[str, Floats]:
    """Score the `mean` forecasts, beside which lie the scores of one member.

    The references of the skill scores are that member's, since all have the same folds.
    """
    observed = mean["observed"]
    blank = np.full(observed.shape, np.nan)
    forecast = dict(mean) | {"trend": blank, "crps": blank}
    with np.errstate(all="ignore"):
        scores = point_scores(observed, forecast, design)
        del scores["msss_trend"]
        if plan.is_of_an_event:
            scores |= event_scores(observed, mean["predicted"])
        if "probability" in mean:
            forecast["cumulative"] = mean["probability"].cumsum(axis=1)[:, :N_TERCILES]
            forecast["climatological"] = THIRDS[:, None]
            scores |= probability_scores(observed, forecast)
            scores["rpss"] = 1 - scores["rps"] / mean["rps"] * (1 - mean["rpss"])
        if plan.replicates:
            pvalues = [
                _pvalue(observed, mean["predicted"], base, plan)
                for base in skill_test.bases(design, plan)
            ]
            scores |= {
                name: np.where(np.isnan(mean[name]), np.nan, values)
                for name, values in zip(skill_test.pvalue_names(plan), pvalues, strict=True)
            }
    return scores


def _pvalue(observed: Floats, predicted: Floats, base: Design, plan: Plan) -> Floats:
    """Test r on one side, as if the predictions had been given. Validation biases r down."""
    design = replace(
        base,
        columns=np.vstack([base.columns, np.zeros(base.n_rows)]),
        fields={len(base.columns): Cells.of_series(np.ascontiguousarray(predicted.T))},
        precision=np.append(base.precision, DOUBLE_PRECISION),
    )
    options = FitOptions("serial" if plan.serial else "classical")
    fit = fit_cells(Cells.of_series(np.ascontiguousarray(observed.T)), design, options)
    tail = fit["pvalue"][-1] / 2
    return np.asarray(np.where(fit["coef"][-1] > 0, tail, 1 - tail))
