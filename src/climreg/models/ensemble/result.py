"""The result of summing up an ensemble."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from climreg.design.spec import BREAK_NAMES, TREND
from climreg.errors import OptionError, check_fraction, listing
from climreg.labelled.grid.joint_dims import is_member
from climreg.labelled.metadata import described
from climreg.results.result import Result
from climreg.results.settings import Settings
from climreg.results.statistics import of_term
from climreg.show import text

# The share that the IPCC's sixth assessment calls high agreement.
HIGH_AGREEMENT = 0.8


@dataclass(frozen=True, kw_only=True)
class EnsembleSettings(Settings):
    """What was summed up.

    Attributes
    ----------
    run_dims
        The names of the dimensions of the runs, for text.
    by_model
        Whether one of those is of models, so that each model counts once.
    observed_name
        What was ranked among the runs, if anything was.
    fitted_by
        In words, how each run was fitted.
    """

    run_dims: str
    by_model: bool
    observed_name: str | None = None
    fitted_by: str | None = None


class Ensemble(Result[EnsembleSettings]):
    """The slopes of an ensemble's runs, summed up in every cell.

    Attributes
    ----------
    mean, spread : (term, ...)
        The mean slope, and the standard deviation of one run's about it.
    agreement : (term, ...)
        The share of the ensemble that has the sign of the mean.
    observed, rank, percentile : (term, ...)
        Where an observed slope was given: that slope; 1 plus the number of runs below it; and the
        share of the ensemble below it, in percent.
    runs : (term, run dimensions, ...)
        The slope of each run, or NaN where it is absent or was left out.
    n_runs, n_models, n_partial, status : (...)
        The runs that count, their models, and the runs left out for lacking part of the period.
    """

    settings_type = EnsembleSettings

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give the ensemble's mean of one term, with its units as an attribute."""
        if term in self.dataset.data_vars and term not in self.terms:
            return self.dataset[term]
        return of_term(self.dataset["mean"], self._term(term), self.settings.predictand)

    @property
    def terms(self) -> list[str]:
        """The names of the slopes."""
        return list(self.dataset["term"].to_numpy().tolist())

    def agrees(self, term: str | None = None, share: float = HIGH_AGREEMENT) -> xr.DataArray:
        """Mark the cells where at least this `share` of two or more runs has the mean's sign."""
        if share != 1:
            check_fraction("share", share)
        agreement = self.dataset["agreement"].sel(term=self._term(term), drop=True)
        marks = (agreement.round(9) >= share) & (self.dataset["n_runs"] > 1)
        marks.attrs = described(f"at least {share:.0%} agree in sign")
        return marks.rename("agrees")

    def subject(self, term: str) -> str:
        """Give the words for one of the slopes, as in "trend of tas"."""
        name = self.settings.predictand
        if term != TREND:
            return f"coefficient {term} of {name}"
        is_bent = any(other.partition("[")[0] == BREAK_NAMES["bend"] for other in self.terms)
        return f"trend of {name}" + (" before its bend, in a fit" if is_bent else "")

    def tabulated(self) -> xr.Dataset:
        """Give the statistics without the single runs."""
        run_dims = set(self.dataset["runs"].dims) - set(self.dataset["mean"].dims)
        return self.dataset.drop_dims(run_dims)

    def _term(self, term: str | None) -> str:
        if term is None:
            term = TREND if TREND in self.terms else self.terms[0]
        if term not in self.terms:
            raise OptionError(f"There is no term {term!r}. The terms are {listing(self.terms)}.")
        return term

    def _notes_on_statistics(self) -> list[str]:
        return self.notes_on_partial_runs() + self._notes_on_spare_runs()

    def _notes_on_spare_runs(self) -> list[str]:
        spare = [str(dim) for dim in self.cell_dims if is_member(dim)]
        if not spare:
            return []
        dims = [*self.settings.run_dims.split(", "), *spare]
        return [
            f"Each label of {listing(spare)} is summed up apart, as a cell is. If those are runs "
            f"too, use ensemble({dims}) (--ensemble {','.join(dims)})."
        ]

    def notes_on_partial_runs(self) -> list[str]:
        """Say how many runs were left out, if any were."""
        n_partial = self.dataset["n_partial"].to_numpy()
        if not n_partial.any():
            return []
        runs = text.counted(int(np.max(n_partial)), "run")
        if n_partial.ndim:
            runs = f"up to {runs} in a cell"
        return [f"For lacking part of the period, {runs} had to be left out."]
