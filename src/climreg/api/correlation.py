"""The result of a correlation."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.api.result import Result, map_digest
from climreg.core.correlation import searched_pvalue
from climreg.core.significance import correlation_bounds, t_critical, two_sided
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.metadata import DETRENDED, described
from climreg.show import correlation_text, trend_notes
from climreg.show.text import Text

# The dimensions that are not y's.
OWN_DIMS = ("predictor", "lag", "variable", "other")


class Correlation(Result):
    """The correlation of y with x, in every cell.

    Attributes
    ----------
    r, pvalue, df, nobs, status : (...)
        With a dimension `lag` or `predictor` where there are several.
    z_stderr : (...)
        The standard error of Fisher's z, atanh(r).
    """

    def conf_int(self, level: float | None = None) -> xr.DataArray:
        """Give r's interval by Fisher's z, along a dimension `bound` of "lower" and "upper".

        It holds zero exactly where p is above 1 - `level`.
        """
        self._refuse_if_chosen("An interval")
        level = self._level(level)
        side = xr.DataArray([-1, 1], coords={"bound": ["lower", "upper"]})
        critical = xr.apply_ufunc(t_critical, self._z_df, level, dask="parallelized")
        reach = critical * self.z_stderr * side
        interval: xr.DataArray = xr.apply_ufunc(
            correlation_bounds, self._z, reach, self.pvalue, level, dask="parallelized"
        )
        interval.attrs = described(f"{100 * level:g}% confidence interval of r")
        return interval.transpose("bound", ...).rename("conf_int")

    def significant(
        self, alpha: float | None = None, *, method: str = "fdr", over: Over = None
    ) -> xr.DataArray:
        """Mark where r differs from zero, as `Fit.significant` does. All lags form one family."""
        pvalue = self.pvalue
        if "other" not in pvalue.dims:
            return self._significant(pvalue, alpha, method, over)
        # Each pair is one test, although the table shows it twice.
        places = xr.DataArray(np.arange(pvalue.sizes["other"]), dims="other")
        marks = self._significant(
            pvalue.where(places > places.rename(other="variable")), alpha, method, over
        )
        return marks.copy(data=marks.data | marks.data.swapaxes(0, 1))

    def test(self, null: float) -> xr.Dataset:
        """Test a true correlation of `null`, by Fisher's z. Gives `zvalue` and `pvalue`."""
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
        between = between.r if isinstance(between, Correlation) else between
        if between is not None and np.any(np.abs(np.asarray(between)) > 1):
            raise OptionError("between= is a correlation, from -1 to 1.")
        if (
            between is None
            and not independent
            and _overlap(self.dataset.attrs, other.dataset.attrs)
        ):
            raise OptionError(
                "The two correlations share a variable and some of their period, so they are not "
                "independent. Use periods that do not overlap, or give the correlation between= "
                "their other two variables."
            )
        for each in (self, other):
            each._refuse_if_chosen("A further test")
        try:
            xr.align(self.r, other.r, join="exact")
        except ValueError:
            raise ClimregError(
                "The two correlations have different cells or lags. Match them."
            ) from None
        ours, theirs = self.z_stderr**2, other.z_stderr**2
        variance = ours + theirs
        df = variance**2 / (ours**2 / self._z_df + theirs**2 / other._z_df)
        if between is not None:
            mean = ((self.r + other.r) / 2) ** 2
            shared = between * (1 - 2 * mean) - mean * (1 - 2 * mean - between**2) / 2
            variance = variance - 2 * shared / (1 - mean) ** 2 * (ours * theirs) ** 0.5
        test = self._z_test((self._z - other._z) / variance**0.5, df)
        difference = (self.r - other.r).assign_attrs(described("difference of the correlations"))
        return test.assign(difference=difference)[["difference", "zvalue", "pvalue"]]

    def best_lag(self) -> Self:
        """Give each cell's strongest correlation, its `lag`, and a p that allows for the search."""
        if "lag" not in self.dataset.dims:
            raise OptionError("There is one lag only. Pass several, as in lags=range(-6, 7).")
        dataset, strength = self.dataset, abs(self.r).fillna(-1)
        first = (strength == strength.max("lag")).cumsum("lag") == 1
        chosen = first & (strength == strength.max("lag"))
        best = xr.Dataset(attrs=dataset.attrs | {"searched": listing(dataset["lag"].values, 100)})
        pvalues = [name for name in ("pvalue", DETRENDED) if name in dataset]
        for name in ("r", *pvalues, "nobs", "status"):
            best[name] = (
                dataset[name].where(chosen, 0).sum("lag", skipna=False).astype(dataset[name].dtype)
            )
            best[name].attrs = dataset[name].attrs
        lag = dataset["lag"].where(chosen, 0).sum("lag").where(best["r"].notnull())
        # The least alike of the predictors' neighbouring lags gives a bound that holds for all.
        similarity = dataset["similarity"].to_numpy()[1:]
        for name in pvalues:
            what = "p-value" if name == "pvalue" else "p-value beyond a shared trend"
            best[name] = xr.apply_ufunc(
                searched_pvalue,
                best[name],
                kwargs={"similarity": similarity},
                dask="parallelized",
                output_dtypes=[float],
            ).assign_attrs(described(f"{what}, allowing for the search"))
        best["lag"] = lag.variable.transpose(*best["r"].dims).copy(deep=False)
        best["lag"].attrs = described("time steps by which x leads")
        origin = self.origin.then("best_lag")
        return type(self)(best.reset_coords("lag") if "lag" in best.coords else best, origin)

    def minimum_useful(self, predictand: str, first: str) -> xr.Dataset:
        """From a table of pairs, give what each second predictor must exceed: r1y times r12.

        A variable whose `r` with the predictand equals that `threshold` adds nothing to `first`.
        `partial` is its correlation with the predictand when `first` is held fixed.
        """
        names = list(self.dataset["other"].values) if "other" in self.dataset.dims else []
        if predictand not in names or first not in names:
            raise OptionError(
                "This needs two variables of a table of pairs, correlate(table). It has "
                f"{listing(names) or 'none'}."
            )
        r = self.r.drop_sel(variable=[predictand, first])
        with_y, with_first = r.sel(other=predictand, drop=True), r.sel(other=first, drop=True)
        own = self.r.sel(variable=first, other=predictand, drop=True)
        partial = (with_y - own * with_first) / ((1 - own**2) * (1 - with_first**2)) ** 0.5
        found = xr.Dataset({"r": with_y, "threshold": own * with_first, "partial": partial})
        return found.drop_attrs().assign_attrs(predictand=predictand, first=first)

    @property
    def _z(self) -> xr.DataArray:
        z: xr.DataArray = xr.apply_ufunc(np.arctanh, self.r.where(abs(self.r) < 1), dask="allowed")
        return z

    @property
    def _z_df(self) -> xr.DataArray:
        """Fisher's z is normal under classical errors."""
        return self.df * (np.inf if self.dataset.attrs["errors"] == "classical" else 1)

    def _z_test(self, zvalue: xr.DataArray, df: xr.DataArray) -> xr.Dataset:
        pvalue = xr.apply_ufunc(two_sided, zvalue, df, dask="parallelized", output_dtypes=[float])
        zvalue.attrs, pvalue.attrs = (
            described("Fisher's z over its standard error"),
            described("two-sided p-value"),
        )
        return xr.Dataset({"zvalue": zvalue, "pvalue": pvalue}, attrs=self.dataset.attrs)

    def _refuse_if_chosen(self, what: str) -> None:
        if "searched" in self.dataset.attrs:
            raise OptionError(
                f"{what} would ignore that the best lag was chosen from the data. Fix the lag "
                "beforehand."
            )

    def _findings(self) -> list[str]:
        return trend_notes.shared_trend(self.dataset)

    def _table(self) -> xr.Dataset:
        if "searched" in self.dataset.attrs:
            return self.dataset
        lower, upper = (self.conf_int().isel(bound=side, drop=True) for side in (0, 1))
        return self.dataset.assign(lower=lower.variable, upper=upper.variable)

    def _saved(self) -> xr.Dataset:
        return self.dataset.assign(significant=self.significant().variable.astype(np.int8))

    def _summary(self, *, notes: bool) -> Text:
        own = [dim for dim in self.r.dims if dim in OWN_DIMS]
        table = self._table() if len(own) == self.r.ndim else self.dataset
        extras: dict[str, Any] = {"flags": self._flag_counts(len(own)), "notes": self.notes * notes}
        if "other" in own:
            return correlation_text.pairs(table, self._second_predictors(), **extras)
        best = self.best_lag().dataset if "lag" in own else None
        if len(own) == self.r.ndim:
            return correlation_text.series(table, best, **extras)
        marks, digests = self.significant(), []
        for index in np.ndindex(*(table.sizes[dim] for dim in own)):
            at = dict(zip(own, index, strict=True))
            digests.append(map_digest(table.isel(at), "r", marks.isel(at)))
        return correlation_text.field(table, own, digests, **extras)

    def _second_predictors(self) -> xr.Dataset | None:
        """Take the first variable as the predictand, and its best correlate as first predictor."""
        r = self.r
        if r.ndim > 2 or len(r) < 3 or r[0, 1:].isnull().all():
            return None
        names = r["variable"].values
        return self.minimum_useful(names[0], names[1 + np.nanargmax(abs(r[0, 1:]))])


def _overlap(ours: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> bool:
    if "period" not in ours or "period" not in theirs:
        return False
    (first, last), (start, end) = (each["period"].split(" to ") for each in (ours, theirs))
    names = [{each["predictand"], each["predictor"]} for each in (ours, theirs)]
    return bool(first <= end and start <= last and names[0] & names[1])
