"""Going back to the cells of a fit, for what was not computed with it."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Booleans
from climreg.core.linear.fitted import Fitted
from climreg.core.searched.candidates import Candidates, with_choices
from climreg.design.spec import DesignSpec
from climreg.labelled.metadata import described
from climreg.models.regression.settings import FitSettings
from climreg.models.regression.state import FitState
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import Statistic

# A kernel that is also given the core's view of the fitted cells.
FittedKernel = Callable[[Fitted, Work], Arrays]
_KEPT_STATISTICS = ("coef", "df", "sigma2", "nobs", "status", "rho", "shape")


@dataclass(frozen=True)
class FittedCells:
    """A fit's statistics and state. `errors` is the model of the errors whose state it kept."""

    dataset: xr.Dataset
    state: FitState
    errors: str

    @property
    def settings(self) -> FitSettings:
        """How the fit was made."""
        return FitSettings.from_attrs(self.dataset.attrs)

    @property
    def spec(self) -> DesignSpec:
        """Its terms."""
        return self.state.matrix.spec

    def revisit(
        self, kernel: FittedKernel, fields: Sequence[Source] = (), *, values_a_cell: int = 0
    ) -> dict[str, Any]:
        """Run a kernel on the fitted cells, and on those of any `fields`. See `State.revisit`."""
        variables = self.dataset.variables
        return self.state.revisit(
            functools.partial(_with_fitted, kernel, self.errors, self.state.candidates),
            {name: variables[name] for name in _KEPT_STATISTICS if name in variables},
            fields=fields,
            values_a_cell=values_a_cell,
        )

    def label(
        self,
        values: Mapping[str, Any],
        statistics: Mapping[str, Statistic],
        coords: Mapping[str, Any],
    ) -> xr.Dataset:
        """Put what `revisit` gave on the fit's grid."""
        return self.state.label(self.dataset, values, statistics, coords)

    def along_rows(self, y: Source | None = None, only: Booleans | None = None) -> xr.Variable:
        """Give X b, or `y` less that, as (row, ...). See `Fitted.along_rows`."""
        used = self.state.matrix.used
        fields = [] if y is None else [y]
        kernel = functools.partial(_along_rows, used, only)
        values = self.revisit(kernel, fields, values_a_cell=len(used))
        return xr.Variable((self.state.dim, *self.state.grid.dims), values["values"])

    def dated(self, values: xr.Variable, name: str) -> xr.DataArray:
        """Label values in y's units that lie along all rows, and on the grid."""
        settings = self.settings
        coords: dict[Hashable, Any] = dict(self.dataset["status"].coords)
        labels = self.state.matrix.labels
        if labels is not None:
            coords[self.state.dim] = labels.rename(self.state.dim)
        attrs = described(f"{name} of {settings.predictand}", settings.predictand_units)
        return xr.DataArray(values.data, coords, values.dims, name, attrs)


def _with_fitted(
    kernel: FittedKernel, errors: str, candidates: Mapping[int, Candidates], work: Work
) -> Arrays:
    design = work.design
    if candidates:
        design = with_choices(design, candidates, work.kept["choices"])
    return kernel(Fitted(design, errors, work.kept), work)


def _along_rows(used: Booleans, only: Booleans | None, fitted: Fitted, work: Work) -> Arrays:
    return {"values": fitted.along_rows(used, *work.series, only=only, schedule=work.schedule)}
