"""The result of `eof`."""

from collections.abc import Hashable
from typing import Self

import xarray as xr

from climreg.core.status import Status, has_flag
from climreg.errors import ClimregError
from climreg.labelled.inputs import Predictand
from climreg.models.eof.projection import project
from climreg.models.eof.settings import EOFSettings
from climreg.results.result import Result
from climreg.show import text


class EOF(Result[EOFSettings]):
    """The leading modes of a field, along a dimension `mode` that counts from 1.

    The field's anomalies are about the sum over the modes of `scores` times `pattern`.

    Attributes
    ----------
    pattern
        In the field's units, for one standard deviation of the score.
    scores
        The principal components, with a variance of one. They serve as predictors as they are.
    explained, explained_error
        The share of the weighted variance, and its sampling error by North's rule.
    n_effective
        The sample size behind that error, which allows for serial correlation.
    separated
        Whether a mode differs from its neighbours by more than that error. Those that do not are
        arbitrary mixtures of one another.
    weight, climatology_coef
        Each cell's weight and its mean cycle, which `project` applies to new data.
    """

    settings_type = EOFSettings

    def project(self, field: Predictand, *, dim: Hashable | None = None) -> xr.DataArray:
        """Give the scores of other data on the same grid, such as later years or a forecast.

        The climatology of the analysis is taken out, and not that of the new data.

        Parameters
        ----------
        field
            In the same units. Dask input stays lazy. Further dimensions, such as members, are kept.
        dim
            The dimension of its rows, if that is not time.

        Returns
        -------
        xarray.DataArray
            Along the rows and `mode`. It is NaN where a row has no values.
        """
        result = self.compute()
        return project(result.dataset, result.settings, field, dim)

    def tabulated(self) -> xr.Dataset:
        """Leave out what only `project` needs."""
        return self.dataset.drop_vars("climatology_coef")

    def _completed(self) -> Self:
        result = super()._completed()
        if result["explained"].isnull().all():
            raise ClimregError(
                f"No cell of {self.settings.predictand} both varies and covers enough of the "
                "period, so it has no modes. Choose a period that it covers, or lower coverage= "
                "(--coverage) or min_count= (--min-count)."
            )
        return result

    def _notes_on_statistics(self) -> list[str]:
        notes = []
        if n_short := int(has_flag(self.cell_flags(), Status.PARTIAL_RECORD).sum()):
            notes.append(
                f"The modes leave out {text.counted(n_short, 'cell')} with under "
                f"{self.settings.least_coverage:.0%} of the time steps, or none in the first or "
                "last tenth. To count them, lower coverage= (--coverage)."
            )
        n_real = int((self["explained"] > 0).sum())
        if n_real < self.dataset.sizes["mode"]:
            notes.append(f"All the variance lies in {text.counted(n_real, 'mode')}.")
        return notes
