"""Weighted means over cells, which skip gaps.

`sums` adds the cells up. `coverage` mends the means where cells come and go.
"""

from climreg.core.averages.coverage import Summaries, cell_summaries, without_coverage_effect

__all__ = ["Summaries", "cell_summaries", "without_coverage_effect"]
