"""The joint confidence region of some coefficients."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from climreg.core.arrays import Floats
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.hypotheses import Hypothesis, covariance_of
from climreg.design.hypothesis import picking_matrix, term_positions
from climreg.errors import OptionError, listing
from climreg.models.linear.anova import f_test
from climreg.models.regression.cells import FittedCells
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import Statistic

_STATISTICS = {
    "covariance": Statistic("covariance of the estimates", units="", along=("term", "other")),
    "df": Statistic("degrees of freedom"),
}


class Region:
    """The joint confidence ellipsoid of some coefficients, in every cell. `fit.region` gives it.

    It holds the points b with (b - centre)' covariance^-1 (b - centre) <= radius^2.

    Attributes
    ----------
    terms, level
        The names of the coefficients, and the region's coverage.
    centre : (term, ...)
    covariance : (term, other, ...)
    radius, df : (...)
    """

    def __init__(self, fit: FittedCells, terms: str | Sequence[str], level: float) -> None:
        places = term_positions(fit.spec, terms)
        self.terms = [fit.spec.names[place] for place in places]
        self.level = level
        self._fit = fit
        self._contrasts = picking_matrix(fit.spec, places)

        values = fit.revisit(functools.partial(_covariance_of_cells, self._contrasts))
        labelled = fit.label(values, _STATISTICS, {"term": self.terms, "other": self.terms})
        self.centre = fit.dataset["coef"].isel(term=places).drop_vars("units")
        self.covariance = labelled["covariance"]
        self.df = labelled["df"]
        quantile = xr.apply_ufunc(special.fdtri, len(places), self.df, level, dask="parallelized")
        self.radius: xr.DataArray = ((len(places) * quantile) ** 0.5).drop_attrs(deep=False)

    def __repr__(self) -> str:
        return f"{100 * self.level:g}% joint confidence region of {listing(self.terms)}"

    def contains(self, point: ArrayLike | Mapping[str, float] = 0.0) -> xr.DataArray:
        """Tell whether a point lies inside: a value for each term, in order or by name."""
        test = f_test(self._fit, Hypothesis(self._contrasts, self._coordinates(point)))
        return (test["pvalue"] >= 1 - self.level).rename("contains").drop_attrs(deep=False)

    def outline(self, points: int = 100) -> xr.DataArray:
        """Give the closed ellipse of two terms, as (term, point, ...)."""
        if len(self.terms) != 2:
            raise OptionError(f"An outline needs two terms, and this region has {len(self.terms)}.")
        first_variance = self.covariance.isel(term=0, other=0, drop=True)
        covariance = self.covariance.isel(term=1, other=0, drop=True)
        second_variance = self.covariance.isel(term=1, other=1, drop=True)
        # The unit circle, times the Cholesky factor of the covariance.
        angle = xr.DataArray(np.linspace(0, 2 * np.pi, points), dims="point")
        first_stderr = first_variance**0.5
        remaining_stderr = (second_variance - covariance**2 / first_variance) ** 0.5
        offsets = [
            first_stderr * np.cos(angle),
            covariance / first_stderr * np.cos(angle) + remaining_stderr * np.sin(angle),
        ]
        ellipse: xr.DataArray = self.centre + self.radius * xr.concat(offsets, "term")
        return ellipse.transpose("term", "point", ...).rename("outline").drop_attrs(deep=False)

    def _coordinates(self, point: ArrayLike | Mapping[str, float]) -> Floats:
        try:
            if isinstance(point, Mapping | pd.Series):
                values = np.array([point[name] for name in self.terms], np.float64)
            elif np.ndim(point):
                values = np.asarray(point, np.float64)
            else:
                values = np.full(len(self.terms), point, np.float64)
            return values.reshape(len(self.terms))
        except (KeyError, ValueError, TypeError):
            raise OptionError(
                f"The point {point!r} needs a value for each of {listing(self.terms)}."
            ) from None


def _covariance_of_cells(contrasts: Floats, fitted: Fitted, work: Work) -> Arrays:
    return covariance_of(fitted, contrasts, work.schedule)
