"""The groups of rows within which values are paired, and the ranks and medians within them."""

from typing import NamedTuple, Self

import numpy as np

from climreg.core import lanes
from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import helper, kernel
from climreg.core.lanes import WIDTH
from climreg.core.ranks import order_within, ranks_within

# In a larger group, sorting is faster than comparing every pair.
_MOST_COMPARED = 600


class Ranking(NamedTuple):
    """Series ranked within their groups.

    Attributes
    ----------
    ranks : (cell, row)
        Scaled to lie between 0 and 1. Ties share their mean rank.
    score_variance : (cell,)
        The variance of Kendall's score under independence, allowing for ties.
    medians : (cell, group)
        NaN for an empty group.
    """

    ranks: Floats
    score_variance: Floats
    medians: Floats


class Groups(NamedTuple):
    """The rows of each group, for one pattern that all cells share or for one pattern each.

    Attributes
    ----------
    order : (pattern, row)
        Sorts the rows by group, and then by time.
    edges : (pattern, group + 1)
        The places in that order at which the groups meet.
    """

    order: Integers
    edges: Integers

    @classmethod
    def of(cls, times: Floats, labels: Integers, n_groups: int) -> Self:
        """Group rows by their `labels`. Those and `times` are (pattern, row)."""
        edges = (labels[:, None] < np.arange(n_groups + 1)[:, None]).sum(axis=-1)
        return cls(np.ascontiguousarray(order_within(times, labels)), edges)

    @property
    def sizes(self) -> Integers:
        """The number of rows in each group, as (pattern, group)."""
        return np.diff(self.edges)

    @property
    def ordered_labels(self) -> Integers:
        """The group of each row, once they are in order, as (pattern, row)."""
        labels = np.tile(np.arange(self.sizes.shape[1]), len(self.order))
        return labels.repeat(self.sizes.ravel()).reshape(self.order.shape)

    def in_order(self, values: AnyArray) -> AnyArray:
        """Put series (series, row) in order."""
        return np.ascontiguousarray(np.take_along_axis(values, self.order, axis=1))

    def rank(self, values: Floats) -> Ranking:
        """Rank contiguous series (cell, row)."""
        if self.sizes.max() > _MOST_COMPARED:
            return self._rank_by_sorting(values)
        n_cells = len(values)
        ranking = Ranking(
            ranks=np.empty(values.shape),
            score_variance=np.empty(n_cells),
            medians=np.empty((n_cells, self.sizes.shape[1])),
        )
        _rank_by_comparing(values, *self, *ranking)
        return ranking

    def _rank_by_sorting(self, values: Floats) -> Ranking:
        labels = np.empty_like(self.order)
        np.put_along_axis(labels, self.order, self.ordered_labels, axis=1)
        ordered = np.take_along_axis(values, order_within(values, labels), axis=1)
        sizes = self.sizes

        def at(place_in_group: Integers) -> Floats:
            places = np.clip(self.edges[:, :-1] + place_in_group, 0, values.shape[1] - 1)
            return np.take_along_axis(ordered, places, axis=1)

        medians = np.where(sizes > 0, (at((sizes - 1) // 2) + at(sizes // 2)) / 2, np.nan)
        return Ranking(*ranks_within(values, labels), medians)


@helper
def take_group(series: Floats, rows: Integers, taken: Floats) -> None:
    """Copy a series at some `rows`, and put a whole `Lanes` of NaN after them."""
    for place in range(len(rows)):
        taken[place] = series[np.uint64(rows[place])]
    lanes.store(taken, len(rows), np.nan)


@kernel("(f8[:, ::1], i8[:, ::1], i8[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1])", group="Theil-Sen")
def _rank_by_comparing(
    values: Floats,
    order: Integers,
    edges: Integers,
    ranks: Floats,
    score_variance: Floats,
    medians: Floats,
) -> None:
    """Fill in a `Ranking`, by counting the values in its group that each one passes or equals."""
    members = np.empty(values.shape[1] + WIDTH)
    member_ranks = np.empty(len(members))
    for cell in range(len(values)):
        pattern = min(cell, len(order) - 1)
        variance = 0.0
        for group in range(medians.shape[1]):
            rows = order[pattern, edges[pattern, group] : edges[pattern, group + 1]]
            size = len(rows)
            take_group(values[cell], rows, members)
            tie_terms = lanes.full(0.0)
            lower_middle = lanes.full(-np.inf)
            upper_middle = lanes.full(-np.inf)
            for start in range(0, size, WIDTH):
                value = lanes.load(members, start)
                n_below = lanes.full(0.0)
                n_up_to = lanes.full(0.0)
                for other in range(size):
                    n_below = lanes.where(members[other] < value, n_below + 1.0, n_below)
                    n_up_to = lanes.where(members[other] <= value, n_up_to + 1.0, n_up_to)
                lanes.store(member_ranks, start, (n_below + n_up_to + 1.0) * 0.5 / (size + 1))
                n_tied = n_up_to - n_below
                tie_terms += lanes.where(n_tied > 0.0, (n_tied - 1.0) * (2.0 * n_tied + 5.0), 0.0)
                # A middle value is the greatest that has no more than so many below it.
                in_lower_half = (n_tied > 0.0) & (n_below <= (size - 1) // 2)
                up_to_middle = (n_tied > 0.0) & (n_below <= size // 2)
                lower_middle = lanes.where(
                    in_lower_half & (value > lower_middle), value, lower_middle
                )
                upper_middle = lanes.where(
                    up_to_middle & (value > upper_middle), value, upper_middle
                )
            for place in range(size):
                ranks[cell, np.uint64(rows[place])] = member_ranks[place]
            variance += size * (size - 1) * (2 * size + 5) - lanes.total(tie_terms)
            medians[cell, group] = (lanes.greatest(lower_middle) + lanes.greatest(upper_middle)) / 2
            if not size:
                medians[cell, group] = np.nan
        score_variance[cell] = variance / 18
