"""How a long run is watched and stopped from another thread."""

from dataclasses import dataclass, field

import numpy as np

from climreg.core.arrays import Integers

# The slots of `Progress.control`, which kernels read and write while they run.
STOP = 0
WORK_DONE = 1


class AbandonedError(Exception):
    """A run was told to give up, as by Ctrl-C."""


@dataclass
class Progress:
    """Shared with the thread that watches a run.

    A search stops, and keeps its best so far, once `control[STOP]` is set. `cells_done` counts
    the fits of single cells, out of `due`.
    """

    control: Integers = field(default_factory=lambda: np.zeros(2, np.int64))
    cells_done: int = 0
    due: int = 0
    abandoned: bool = False

    @property
    def work(self) -> int:
        """The steps that searches have taken."""
        return int(self.control[WORK_DONE])

    @property
    def begun(self) -> bool:
        """Whether the kernels are compiled and running."""
        return bool(self.work or self.cells_done)

    def stop_searching(self) -> None:
        """Make searches settle for what they have."""
        self.control[STOP] = 1

    def checkpoint(self) -> None:
        """Raise if the run has been given up."""
        if self.abandoned:
            raise AbandonedError
