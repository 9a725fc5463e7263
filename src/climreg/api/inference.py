"""Joint inference on a fit: F tests, the analysis of variance, regions and shares of R2."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from climreg.core.linear import inference
from climreg.core.linear.inference import Hypothesis
from climreg.design.hypothesis import places_of, selection, vanishing
from climreg.design.spec import DesignSpec
from climreg.design.state import FitState
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled.metadata import described

_MOST_SHAPLEY_GROUPS = 12
_F_TEST = {
    "sum_sq": described("sum of squares", ""),
    "df_num": described("degrees of freedom of the hypothesis"),
    "fvalue": described("F statistic"),
    "df": described("degrees of freedom of the errors"),
    "pvalue": described("p-value"),
}


def f_tests(
    state: FitState, dataset: xr.Dataset, hypotheses: Mapping[str, Hypothesis]
) -> xr.Dataset:
    """Test hypotheses, along a dimension `source`. Also gives `rss` and `free`."""
    listed = list(hypotheses.values())
    found = state.revisit(
        dataset, lambda fitted, _, schedule: inference.joint_tests(fitted, listed, schedule)
    )
    if dataset.attrs["errors"] == "gls":  # its sums of squares do not add up
        found["sum_sq"], found["rss"] = found["sum_sq"] * np.nan, found["rss"] * np.nan
    variables = {name: (("source",), found[name], attrs) for name, attrs in _F_TEST.items()}
    scalars: dict[str, Any] = {name: ((), found[name], {}) for name in ("rss", "free")}
    return state.on_grid(dataset, variables | scalars, {"source": list(hypotheses)})


def f_test(state: FitState, dataset: xr.Dataset, hypothesis: Hypothesis) -> xr.Dataset:
    """Test one hypothesis."""
    tests = f_tests(state, dataset, {"": hypothesis})
    return tests.drop_vars(["rss", "free"]).isel(source=0, drop=True)


def anova(state: FitState, dataset: xr.Dataset, kind: str) -> xr.Dataset:
    """Test each group of terms and the regression, and add the residual and total rows."""
    check_choice("kind", kind, ["marginal", "sequential"])
    spec = state.matrix.spec
    groups, hypotheses = spec.slope_groups, {}
    for name, places in groups.items():
        if kind == "sequential":
            given = [k for other in groups.values() if other[0] > places[0] for k in other]
        else:
            ours = _variables(spec, places)
            given = [
                k for other in groups.values() if _variables(spec, other) > ours for k in other
            ]
        label = f"`{name}`" if name in ("regression", "residual", "total") else name
        hypotheses[label] = vanishing(spec, places, given)
    hypotheses["regression"] = vanishing(spec, [k for places in groups.values() for k in places])
    tests = f_tests(state, dataset, hypotheses)
    overall = tests.sel(source="regression", drop=True)
    residual = xr.Dataset({"sum_sq": tests["rss"], "df_num": tests["free"]})
    total = residual + overall[["sum_sq", "df_num"]]
    rows = [
        tests[list(_F_TEST)],
        residual.expand_dims(source=["residual"]),
        total.expand_dims(source=["total"]),
    ]
    table = xr.concat(
        rows, "source", data_vars="all", coords="minimal", compat="override", join="exact"
    )
    table["mean_sq"] = (
        (table["sum_sq"] / table["df_num"])
        .drop_attrs(deep=False)
        .assign_attrs(described("mean square", ""))
    )
    return table[["sum_sq", "df_num", "mean_sq", "fvalue", "df", "pvalue"]].assign_attrs(kind=kind)


def compare_nested(
    state: FitState, dataset: xr.Dataset, smaller: FitState, smaller_dataset: xr.Dataset
) -> xr.Dataset:
    """Test the terms that one fit has beyond another, under its own model of the errors."""
    spec, inner = state.matrix.spec, smaller.matrix.spec
    ours, theirs = ([frozenset(term.parts) for term in each.terms] for each in (spec, inner))
    extra = [place for place, parts in enumerate(ours) if parts not in theirs]
    if not extra or not set(theirs) <= set(ours) or spec.cycle != inner.cycle:
        raise OptionError(
            f"Neither fit is nested in the other: one has {listing(spec.names)} and the other "
            f"{listing(inner.names)}, and their cycles must agree. Compare other models by AIC."
        )
    tests = (
        f_tests(state, dataset, {"": vanishing(spec, extra)}).isel(source=0, drop=True).compute()
    )
    same = dataset["nobs"].variable.equals(smaller_dataset["nobs"].variable)
    if same and smaller_dataset.attrs["errors"] != "gls":
        rss = (smaller_dataset["sigma2_ml"] * smaller_dataset["nobs"]).to_numpy()
        same = not (np.abs((tests["rss"] + tests["sum_sq"]).to_numpy() - rss) > 1e-6 * rss).any()
    if not same:
        raise ClimregError(
            "The two fits were not made on the same values, as when an added predictor has gaps. "
            f"Use the larger fit's test({[spec.names[k] for k in extra]}) instead."
        )
    return tests.drop_vars(["rss", "free"]).assign_attrs(
        terms=listing(spec.names[k] for k in extra)
    )


def importance(state: FitState, dataset: xr.Dataset, method: str) -> xr.Dataset:
    """Give standardised coefficients along `term`, and shares of R2 along `source`."""
    check_choice("method", method, ["shapley", "product"])
    spec = state.matrix.spec
    groups = {name: [k - spec.intercept for k in each] for name, each in spec.slope_groups.items()}
    if dataset.attrs["errors"] == "gls" or not groups:
        raise OptionError("This needs least-squares slopes. Fit a predictor, without errors='gls'.")
    if method == "shapley" and len(groups) > _MOST_SHAPLEY_GROUPS:
        raise OptionError(
            f"Shapley shares of {len(groups)} terms would take too long; the limit is "
            f"{_MOST_SHAPLEY_GROUPS}. Use method='product'."
        )
    members = list(groups.values())
    found = state.revisit(
        dataset, lambda fitted, _, schedule: inference.importance(fitted, members, method, schedule)
    )
    variables = {
        "standardised": (("term",), found["standardised"], described("standardised coefficient")),
        "share": (("source",), found["share"], described(f"share of R2 ({method})")),
    }
    return state.on_grid(
        dataset, variables, {"term": spec.names[spec.intercept :], "source": list(groups)}
    )


class Region:
    """The joint confidence ellipsoid of some coefficients, in every cell.

    It holds the points b with (b - centre)' covariance^-1 (b - centre) <= radius^2.
    """

    def __init__(
        self, state: FitState, dataset: xr.Dataset, terms: str | Sequence[str], level: float
    ) -> None:
        spec = state.matrix.spec
        places = places_of(spec, terms)
        self.terms, self.level = [spec.names[k] for k in places], level
        self._state, self._dataset, self._matrix = state, dataset, selection(spec, places)
        matrix = self._matrix
        found = state.revisit(
            dataset, lambda fitted, _, schedule: inference.covariance_of(fitted, matrix, schedule)
        )
        variables: dict[str, Any] = {
            "covariance": (("term", "other"), found["covariance"], {}),
            "df": ((), found["df"], {}),
        }
        labelled = state.on_grid(dataset, variables, {"term": self.terms, "other": self.terms})
        self.centre = dataset["coef"].isel(term=places).drop_vars("units")
        self.covariance, self.df = labelled["covariance"], labelled["df"]
        quantile = xr.apply_ufunc(special.fdtri, len(places), self.df, level, dask="parallelized")
        self.radius: xr.DataArray = (len(places) * quantile) ** 0.5

    def __repr__(self) -> str:
        return f"{100 * self.level:g}% joint confidence region of {listing(self.terms)}"

    def contains(self, point: ArrayLike | Mapping[str, float] = 0.0) -> xr.DataArray:
        """Tell whether a point lies inside: a value for each term, in order or by name."""
        try:
            given = (
                [point[name] for name in self.terms]
                if isinstance(point, Mapping | pd.Series)
                else point
            )
            values = np.asarray(
                given if np.ndim(given) else [given] * len(self.terms), np.float64
            ).reshape(len(self.terms))
        except (KeyError, ValueError, TypeError):
            raise OptionError(
                f"The point {point!r} needs a value for each of {listing(self.terms)}."
            ) from None
        test = f_test(self._state, self._dataset, Hypothesis(self._matrix, values))
        return (test["pvalue"] >= 1 - self.level).rename("contains").drop_attrs(deep=False)

    def outline(self, points: int = 100) -> xr.DataArray:
        """Give the closed ellipse of two terms, as (term, point, ...)."""
        if len(self.terms) != 2:
            raise OptionError(f"An outline needs two terms, and this region has {len(self.terms)}.")
        first, shared, second = (
            self.covariance.isel(term=a, other=b, drop=True) for a, b in [(0, 0), (1, 0), (1, 1)]
        )
        angle = np.linspace(0, 2 * np.pi, points)
        along, across = (xr.DataArray(wave(angle), dims="point") for wave in (np.cos, np.sin))
        offsets = [
            first**0.5 * along,
            shared / first**0.5 * along + (second - shared**2 / first) ** 0.5 * across,
        ]
        ellipse: xr.DataArray = self.centre + self.radius * xr.concat(offsets, "term")
        return ellipse.transpose("term", "point", ...).rename("outline").drop_attrs(deep=False)


def _variables(spec: DesignSpec, places: Sequence[int]) -> set[Hashable]:
    """Give what a group is a product of, so that an interaction is known to contain its parts."""
    return {
        (part.variable, part.lag, part.functions) for k in places for part in spec.terms[k].parts
    }
