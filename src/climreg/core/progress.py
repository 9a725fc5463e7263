"""How a long run is watched and stopped from another thread."""

from dataclasses import dataclass, field

import numpy as np

from climreg.core.arrays import Integers

# The slots of `Progress.control`, which kernels read and write while they run.
STOP = 0
WORK_DONE = 1
N_CONTROL_SLOTS = 2


class AbandonedError(Exception):
    """A run was told to give up, as by Ctrl-C."""


@dataclass
class Progress:
    """What a run shares with the thread that watches it.

    Attributes
    ----------
    control : (slot,)
        Searches count their steps in `control[WORK_DONE]`. They stop, and keep their best so far,
        once `control[STOP]` is set.
    cells_done, cells_due
        How many fits of single cells have been made, and how many are expected in all.
    abandoned
        Set by the watcher, to make the run raise at its next `checkpoint`.
    """

    control: Integers = field(default_factory=lambda: np.zeros(N_CONTROL_SLOTS, np.int64))
    cells_done: int = 0
    cells_due: int = 0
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
