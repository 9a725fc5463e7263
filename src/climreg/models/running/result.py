"""The result of a regression in running windows."""

from dataclasses import dataclass

import numpy as np

from climreg.core.status import Status
from climreg.results.estimates.result import Estimates
from climreg.results.settings import ModelSettings
from climreg.show import text


@dataclass(frozen=True, kw_only=True)
class RunningSettings(ModelSettings):
    """`window_unit` is what the length of a window counts: "year" or "step"."""

    window_unit: str


class Running(Estimates[RunningSettings]):
    """The slopes of one model in many windows. Each window equals the fit of its period alone.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, start, ...)
        With several lengths, (term, window, start, ...). A window that would pass the end of the
        record is NaN. The intercept is left out.
    nobs, status : (start, ...)
        A window is a run of whole calendar years, labelled by the first. One that has under 70% of
        its time steps is flagged, and is not drawn.
    """

    settings_type = RunningSettings
    own_dims = ("window", "start")

    @property
    def lengths(self) -> list[int]:
        """The lengths of the windows."""
        return list(np.atleast_1d(self.dataset["window"]).tolist())

    def cell_flags(self) -> np.typing.NDArray[np.int16]:
        """Give each cell's flags in any window. It is empty only if all its windows are."""
        status = self.dataset.variables["status"]
        axes = status.get_axis_num([dim for dim in self.own_dims if dim in status.dims])
        flags = status.to_numpy()
        in_all = np.bitwise_and.reduce(flags, axes)
        return np.asarray(super().cell_flags() & ~np.int16(Status.EMPTY) | in_all)

    def _notes_on_statistics(self) -> list[str]:
        n_short = int(np.count_nonzero(self.status.to_numpy() & Status.PARTIAL_RECORD))
        if not n_short:
            return []
        return [
            f"Under {self.settings.least_coverage:.0%} of the time steps are there in "
            f"{text.counted(n_short, 'window')}, which the summary and the figures leave out. To "
            "count them, lower coverage= (--coverage)."
        ]
