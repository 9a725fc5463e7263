"""The result of a correlation."""

from typing import Self

import numpy as np
import xarray as xr

from climreg.core.significance import correlation_bounds, t_critical, two_sided
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.metadata import described
from climreg.models.correlation.best_lag import best_lag
from climreg.models.correlation.settings import CorrelationSettings
from climreg.results import shared_trend
from climreg.results.result import Result
from climreg.results.significance import significant_cells
from climreg.results.statistics import either_side, with_bounds


class Correlation(Result[CorrelationSettings]):
    """The correlation of y with x, in every cell.

    Attributes
    ----------
    r, pvalue, df, nobs, status : (...)
        With a dimension `lag` or `predictor` where there are several.
    z_stderr : (...)
        The standard error of Fisher's z, atanh(r).
    """

    settings_type = CorrelationSettings
    own_dims = ("predictor", "lag", "variable", "other")

    @property
    def in_pairs(self) -> bool:
        """Whether this is a table of all pairs, along `variable` and `other`."""
        return "other" in self.dataset.dims

    @property
    def has_lags(self) -> bool:
        """Whether there is a dimension `lag`."""
        return "lag" in self.dataset.dims

    def conf_int(self, level: float | None = None) -> xr.DataArray:
        """Give r's interval by Fisher's z, along a dimension `bound` of "lower" and "upper".

        It holds zero exactly where p is above 1 - `level`.
        """
        self._refuse_if_chosen("An interval")
        level = self._level(level)
        critical = xr.apply_ufunc(t_critical, self._z_df, level, dask="parallelized")
        reach = critical * self.z_stderr * either_side()
        interval: xr.DataArray = xr.apply_ufunc(
            correlation_bounds, self._z, reach, self.pvalue, level, dask="parallelized"
        )
        interval.attrs = described(f"{100 * level:g}% confidence interval of r")
        return interval.transpose("bound", ...).rename("conf_int")

    def significant(
        self, alpha: float | None = None, *, method: str = "fdr", over: Over = None
    ) -> xr.DataArray:
        """Mark where r differs from zero, as `Fit.significant` does. All lags count together."""
        if not self.in_pairs:
            return significant_cells(self, self.pvalue, alpha, method, over)
        # Each pair is one test, although the table shows it twice.
        column = xr.DataArray(np.arange(self.dataset.sizes["other"]), dims="other")
        above_diagonal = self.pvalue.where(column > column.rename(other="variable"))
        marks = significant_cells(self, above_diagonal, alpha, method, over)
        return marks.copy(data=marks.data | marks.data.swapaxes(0, 1))

    def test(self, null: float) -> xr.Dataset:
        """Test a true correlation of `null`, by Fisher's z. Gives `zvalue` and `pvalue`.

        For a null of zero, the result's own `pvalue` is the better test.
        """
        self._refuse_if_chosen("A further test")
        if not -1 < null < 1:
            raise OptionError(f"The null correlation {null!r} is not between -1 and 1.")
        return self._z_test((self._z - np.arctanh(null)) / self.z_stderr, self._z_df)

    def compare(
        self,
        other: "Correlation",
        *,
        between: "float | xr.DataArray | Correlation | None" = None,
        independent: bool = False,
    ) -> xr.Dataset:
        """Test whether two correlations differ. Gives `difference`, `zvalue` and `pvalue`.

        They are taken to come from separate samples, such as two periods. Where they share a
        variable, give the correlation `between` the other two (Steiger, 1980). `independent` says
        that they are separate, although their names and periods suggest otherwise.
        """
        if not isinstance(other, Correlation):
            raise OptionError(f"compare takes another correlation. To test {other!r}, use test.")
        r_between = between.r if isinstance(between, Correlation) else between
        if r_between is not None and np.any(np.abs(np.asarray(r_between)) > 1):
            raise OptionError("between= is a correlation, from -1 to 1.")
        if r_between is None and not independent and _share_data(self.settings, other.settings):
            raise OptionError(
                "The two correlations share a variable and some of their period, so they are not "
                "independent. Use periods that do not overlap, or give the correlation between= "
                "their other two variables."
            )
        self._refuse_if_chosen("A further test")
        other._refuse_if_chosen("A further test")
        try:
            xr.align(self.r, other.r, join="exact")
        except ValueError:
            raise ClimregError(
                "The two correlations have different cells or lags. Match them."
            ) from None

        our_variance = self.z_stderr**2
        their_variance = other.z_stderr**2
        variance = our_variance + their_variance
        # Satterthwaite's degrees of freedom for a sum of two variances.
        df = variance**2 / (our_variance**2 / self._z_df + their_variance**2 / other._z_df)
        if r_between is not None:
            r_of_z = _correlation_of_z((self.r + other.r) / 2, r_between)
            variance = variance - 2 * r_of_z * (our_variance * their_variance) ** 0.5
        test = self._z_test((self._z - other._z) / variance**0.5, df)
        difference = (self.r - other.r).assign_attrs(described("difference of the correlations"))
        return test.assign(difference=difference)[["difference", "zvalue", "pvalue"]]

    def best_lag(self) -> Self:
        """Give each cell's strongest correlation, its `lag`, and a p that allows for the search.

        The result has no interval for r.
        """
        if not self.has_lags:
            raise OptionError("There is one lag only. Pass several, as in lags=range(-6, 7).")
        return type(self)(best_lag(self.dataset), self.origin.then("best_lag"))

    def minimum_useful(self, predictand: str, first: str) -> xr.Dataset:
        """From a table of pairs, give what each second predictor must exceed: r1y times r12.

        A variable whose `r` with the predictand equals that `threshold` adds nothing to `first`.
        `partial` is its correlation with the predictand when `first` is held fixed.
        """
        names = list(self.dataset["other"].values) if self.in_pairs else []
        if predictand not in names or first not in names:
            raise OptionError(
                "This needs two variables of a table of pairs, correlate(table). It has "
                f"{listing(names) or 'none'}."
            )
        seconds = self.r.drop_sel(variable=[predictand, first])
        second_with_y = seconds.sel(other=predictand, drop=True)
        second_with_first = seconds.sel(other=first, drop=True)
        first_with_y = self.r.sel(variable=first, other=predictand, drop=True)
        threshold = first_with_y * second_with_first
        unexplained = (1 - first_with_y**2) * (1 - second_with_first**2)
        partial = (second_with_y - threshold) / unexplained**0.5
        table = xr.Dataset({"r": second_with_y, "threshold": threshold, "partial": partial})
        return table.drop_attrs().assign_attrs(predictand=predictand, first=first)

    def tabulated(self) -> xr.Dataset:
        """Give the statistics with r's interval, unless the lag was chosen from the data."""
        if self.settings.searched:
            return self.dataset
        return with_bounds(self.dataset, self.conf_int())

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Self:
        """Undo `_saved_dataset`."""
        return cls(dataset.drop_vars("significant", errors="ignore"))

    def _saved_dataset(self) -> xr.Dataset:
        return self.dataset.assign(significant=self.significant().variable.astype(np.int8))

    def _notes_on_statistics(self) -> list[str]:
        return self._notes_on_shared_trend() + super()._notes_on_statistics()

    def _notes_on_shared_trend(self) -> list[str]:
        if not shared_trend.shares_a_trend(self.dataset):
            return []
        if self.in_pairs:
            return [
                f"Some pairs share a trend. {shared_trend.DETRENDED} is their p beyond it. "
                f"{shared_trend.REMEDY}"
            ]
        if "predictor" in self.dataset.dims:
            return shared_trend.notes(shared_trend.along(self.dataset, "predictor"), self.settings)
        return shared_trend.notes({self.settings.predictor: self.dataset}, self.settings)

    @property
    def _z(self) -> xr.DataArray:
        z: xr.DataArray = xr.apply_ufunc(np.arctanh, self.r.where(abs(self.r) < 1), dask="allowed")
        return z

    @property
    def _z_df(self) -> xr.DataArray:
        """Fisher's z is normal under classical errors."""
        df = self.dataset["df"]
        return df * np.inf if self.settings.errors == "classical" else df

    def _z_test(self, zvalue: xr.DataArray, df: xr.DataArray) -> xr.Dataset:
        pvalue = xr.apply_ufunc(two_sided, zvalue, df, dask="parallelized", output_dtypes=[float])
        zvalue.attrs = described("Fisher's z over its standard error")
        pvalue.attrs = described("two-sided p-value")
        return xr.Dataset({"zvalue": zvalue, "pvalue": pvalue}, attrs=self.dataset.attrs)

    def _refuse_if_chosen(self, what: str) -> None:
        if self.settings.searched:
            raise OptionError(
                f"{what} would ignore that the best lag was chosen from the data. Fix the lag "
                "beforehand."
            )


def _share_data(first: CorrelationSettings, second: CorrelationSettings) -> bool:
    """Tell whether two correlations have a variable and a time in common."""
    if first.period is None or second.period is None:
        return False
    common = {first.predictand, first.predictor} & {second.predictand, second.predictor}
    return bool(common) and first.period.overlaps(second.period)


def _correlation_of_z(mean_r: xr.DataArray, between: xr.DataArray | float) -> xr.DataArray:
    """Give the correlation of two Fisher z that share a variable (Steiger, 1980)."""
    squared = mean_r**2
    covariance = between * (1 - 2 * squared) - squared * (1 - 2 * squared - between**2) / 2
    correlation: xr.DataArray = covariance / (1 - squared) ** 2
    return correlation
