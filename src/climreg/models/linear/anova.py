"""F tests of linear hypotheses, and the analysis of variance."""

import functools
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import xarray as xr

from climreg.core.linear.fitted import Fitted
from climreg.core.linear.hypotheses import Hypothesis, joint_tests
from climreg.design.hypothesis import terms_are_zero
from climreg.design.spec import DesignSpec
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled.metadata import described
from climreg.models.regression.cells import FittedCells
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import Statistic

_SOURCE = ("source",)
_F_TEST = {
    "sum_sq": Statistic("sum of squares", units="", along=_SOURCE),
    "df_num": Statistic("degrees of freedom of the hypothesis", along=_SOURCE),
    "fvalue": Statistic("F statistic", along=_SOURCE),
    "df": Statistic("degrees of freedom of the errors", along=_SOURCE),
    "pvalue": Statistic("p-value", along=_SOURCE),
}
_RESIDUAL = {
    "rss": Statistic("sum of squares", units=""),
    "residual_df": Statistic("residual degrees of freedom"),
}
_TOTAL_ROWS = ("regression", "residual", "total")
_TOLERANCE = 1e-6


def f_test(fit: FittedCells, hypothesis: Hypothesis) -> xr.Dataset:
    """Test one hypothesis."""
    return _one_test(fit, hypothesis).drop_vars(_RESIDUAL)


def anova(fit: FittedCells, kind: str) -> xr.Dataset:
    """Test each group of terms and the regression, and add the residual and the total rows."""
    check_choice("kind", kind, ["marginal", "sequential"])
    tests = _f_tests(fit, _hypotheses(fit.spec, kind))
    residual = xr.Dataset({"sum_sq": tests["rss"], "df_num": tests["residual_df"]})
    total = residual + tests.sel(source="regression", drop=True)[["sum_sq", "df_num"]]
    rows = [
        tests[list(_F_TEST)],
        residual.expand_dims(source=["residual"]),
        total.expand_dims(source=["total"]),
    ]
    table = xr.concat(
        rows, "source", data_vars="all", coords="minimal", compat="override", join="exact"
    )
    mean_square = table["sum_sq"] / table["df_num"]
    table["mean_sq"] = mean_square.drop_attrs(deep=False).assign_attrs(described("mean square", ""))
    return table[["sum_sq", "df_num", "mean_sq", "fvalue", "df", "pvalue"]].assign_attrs(kind=kind)


def compare_nested(larger: FittedCells, smaller: FittedCells) -> xr.Dataset:
    """Test the terms that one fit has beyond another, under its own model of the errors."""
    spec = larger.spec
    larger_terms = [frozenset(term.parts) for term in spec.terms]
    smaller_terms = {frozenset(term.parts) for term in smaller.spec.terms}
    added = [place for place, term in enumerate(larger_terms) if term not in smaller_terms]
    if not added or not smaller_terms <= set(larger_terms) or spec.cycle != smaller.spec.cycle:
        raise OptionError(
            f"Neither fit is nested in the other: one has {listing(spec.names)} and the other "
            f"{listing(smaller.spec.names)}, and their cycles must agree. Compare other models by "
            "AIC."
        )
    names = [spec.names[place] for place in added]
    test = _one_test(larger, terms_are_zero(spec, added)).compute()
    if not _same_values(larger, smaller, test):
        raise ClimregError(
            "The two fits were not made on the same values, as when an added predictor has gaps. "
            f"Use the larger fit's test({names}) instead."
        )
    return test.drop_vars(_RESIDUAL).assign_attrs(terms=listing(names))


def _f_tests(fit: FittedCells, hypotheses: Mapping[str, Hypothesis]) -> xr.Dataset:
    """Test hypotheses, along a dimension `source`. Also gives the `_RESIDUAL` statistics."""
    values = fit.revisit(functools.partial(_test_cells, list(hypotheses.values())))
    if fit.settings.errors == "gls":  # its sums of squares do not add up
        for name in ("sum_sq", "rss"):
            values[name] = values[name] * np.nan
    return fit.label(values, _F_TEST | _RESIDUAL, {"source": list(hypotheses)})


def _test_cells(hypotheses: list[Hypothesis], fitted: Fitted, work: Work) -> Arrays:
    return joint_tests(fitted, hypotheses, work.schedule)


def _one_test(fit: FittedCells, hypothesis: Hypothesis) -> xr.Dataset:
    return _f_tests(fit, {"": hypothesis}).isel(source=0, drop=True)


def _hypotheses(spec: DesignSpec, kind: str) -> dict[str, Hypothesis]:
    """Give the hypothesis that each group of terms adds nothing, and that all of them do not."""
    groups = spec.slope_groups
    hypotheses = {}
    for name, places in groups.items():
        # These groups are left out of the model while this one is tested.
        if kind == "sequential":
            left_out = [other for other in groups.values() if other[0] > places[0]]
        else:
            factors = _factors(spec, places)
            left_out = [other for other in groups.values() if _factors(spec, other) > factors]
        label = f"`{name}`" if name in _TOTAL_ROWS else name
        hypotheses[label] = terms_are_zero(spec, places, _joined(left_out))
    hypotheses["regression"] = terms_are_zero(spec, _joined(list(groups.values())))
    return hypotheses


def _joined(groups: Sequence[Sequence[int]]) -> list[int]:
    return [place for places in groups for place in places]


def _factors(spec: DesignSpec, places: Sequence[int]) -> set[Hashable]:
    """Give what a group is a product of, so that an interaction is known to contain its parts."""
    parts = [part for place in places for part in spec.terms[place].parts]
    return {(part.variable, part.lag, part.functions) for part in parts}


def _same_values(larger: FittedCells, smaller: FittedCells, test: xr.Dataset) -> bool:
    """Tell whether dropping the added terms leaves the smaller fit's own residuals."""
    if not larger.dataset["nobs"].variable.equals(smaller.dataset["nobs"].variable):
        return False
    if smaller.settings.errors == "gls":
        return True
    rss = (smaller.dataset["sigma2_ml"] * smaller.dataset["nobs"]).to_numpy()
    restricted_rss = (test["rss"] + test["sum_sq"]).to_numpy()
    return not (np.abs(restricted_rss - rss) > _TOLERANCE * rss).any()
