"""Correlation as a regression: y on a base (cycle, intercept, what is held fixed) and then on x."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Booleans, Floats, Spread, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design, stored_precision
from climreg.core.least_squares import Factor, Solutions
from climreg.core.regression import Options, Regression, cell_flags, partial_records, surveyed
from climreg.core.serial import Contrasts, SerialTest
from climreg.core.status import UNFITTED, Status
from climreg.core.student import t_pvalue
from climreg.core.sweep import Room, sweep

STATISTICS = {"r": "f8", "pvalue": "f8", "z_stderr": "f8", "df": "f8", "nobs": "i4", "status": "i2"}
# Fieller's factor on the variance of Fisher's z, for ranks.
_RANK_VARIANCE = 1.06
_FINISH_CELLS = 32768
# A difference of two sums of squares is rounding below this share of them.
_CANCELLED = 1e-14


@dataclass(frozen=True)
class Lagged:
    """x at one lag, on the design's rows: shared values or a field, and the rows that it has."""

    values: Floats | Cells
    available: Booleans


def correlate_cells(
    y: Cells, design: Design, lags: Sequence[Lagged], options: Options, spread: Spread
) -> dict[str, AnyArray]:
    """Correlate every cell with x, which stands in for the design's last column.

    Gives the `STATISTICS` as (lag, cell), and `n_markers` (cell,). `z_stderr` is that of Fisher's
    z. Each lag uses all the rows that it can.
    """
    results = {name: np.empty((len(lags), y.n_cells), kind) for name, kind in STATISTICS.items()}
    shared = not any(isinstance(each.values, Cells) for each in lags)
    if len(lags) > 1 and shared and options.errors == "classical" and not design.ranked:
        return results | {"n_markers": _Scan(y, design, lags, options, results).run(spread)}
    n_markers = np.zeros(y.n_cells, np.int64)
    for place, lagged in enumerate(lags):
        rows = np.flatnonzero(lagged.available)
        one = _OneLag(y.at_rows(rows), _with_x(design, lagged).at_rows(rows), options, spread)
        one.run()
        one.report({name: values[place] for name, values in results.items()})
        n_markers = np.maximum(n_markers, one.n_markers)
    return results | {"n_markers": n_markers}


def searched_pvalue(pvalue: Floats, similarity: Floats) -> Floats:
    """Bound the chance that some lag does as well as this p, when none is real.

    It is that of the first lag plus, for each further one, the chance that it passes where its
    neighbour does not (Hunter's bound). `similarity` is the correlation of each such pair.
    """
    score = -special.ndtri(pvalue / 2)
    slopes, counts = np.unique(
        np.round(np.sqrt((1 - similarity) / (1 + similarity)), 2), return_counts=True
    )
    crossings = sum(
        count * special.owens_t(score, slope) for slope, count in zip(slopes, counts, strict=True)
    )
    return np.asarray(np.minimum(1, pvalue + 4 * crossings))


def _with_x(design: Design, lagged: Lagged) -> Design:
    if isinstance(lagged.values, Cells):
        return replace(design, fields={**design.fields, len(design.columns) - 1: lagged.values})
    filled = np.where(lagged.available, lagged.values, lagged.values[lagged.available][0])
    return replace(design, columns=np.vstack([design.columns[:-1], filled]))


class _OneLag(Regression):
    """A regression that also keeps what the last column explains, and how smooth it is."""

    def __init__(self, y: Cells, design: Design, options: Options, spread: Spread) -> None:
        super().__init__(y, design, options, spread)
        self.unit_spread, self.persistence = np.zeros((2, y.n_cells))

    def solve(
        self, batch: Batch, factor: Factor, prepared: tuple[SerialTest, Contrasts] | None
    ) -> None:
        super().solve(batch, factor, prepared)
        self.unit_spread[batch.cells] = factor.estimator[:, -1, -1]
        if prepared is not None:
            test = prepared[0]
            ours = self.errors.state["band_power"][: test.n_bands, batch.cells].T
            self.persistence[batch.cells] = (
                test.persistence(ours) + test.persistence(test.last_band_power())
            ) / 2

    def report(self, results: dict[str, AnyArray]) -> None:
        def finish_span(span: slice) -> None:
            with np.errstate(all="ignore"):
                for name, values in self._statistics(span).items():
                    results[name][span] = values

        self.spread(finish_span, spans(self.y.n_cells, _FINISH_CELLS))
        results["status"] |= partial_records(self.status, self.coverage, self.design)

    def _statistics(self, span: slice) -> dict[str, AnyArray]:
        self.flag(span)
        test = {name: values[0] for name, values in self.tests(span, slice(-1, None)).items()}
        (rss, explained, _), free = self.solutions.sums[:, span], self.free(span)
        along = test["coef"] / self.unit_spread[span]
        # Where the base alone fits y exactly, what x adds is rounding.
        along[(rss == 0) & (along**2 <= _CANCELLED**1.5 * explained) | (explained + rss == 0)] = (
            np.nan
        )
        r = along / np.sqrt(along**2 + rss)
        inflation = np.square(test["stderr"] / self.unit_spread[span]) * free / rss
        if self.options.errors == "serial":
            # Away from zero, r also wanders with the variances of x and of the noise.
            inflation = (1 - r**2) * inflation + r**2 * self.persistence[span]
        inflation *= _RANK_VARIANCE if self.design.ranked else 1
        return {
            "r": r,
            "pvalue": test["pvalue"],
            "z_stderr": np.sqrt(inflation / (free - 1)),
            "df": test["df"],
            "nobs": self.coverage.count[span],
            "status": self.status[span],
        }


class _Scan:
    """Many lags of a shared x under classical errors, for one pass over y and one matrix product.

    Each lag's basis is zero at the rows that it lacks. The base is taken out of y beforehand, on
    all rows, so that subtracting sums of squares cancels nothing that matters.
    """

    def __init__(
        self,
        y: Cells,
        design: Design,
        lags: Sequence[Lagged],
        options: Options,
        results: dict[str, AnyArray],
    ) -> None:
        self.y, self.options, self.results = y, options, results
        self.base = replace(design, columns=design.columns[:-1], precision=design.precision[:-1])
        self.designs = [
            replace(_with_x(design, each), root_weights=design.root_weights * each.available)
            for each in lags
        ]

    def run(self, spread: Spread) -> AnyArray:
        coverage, status, n_markers = surveyed(self.y, self.base, spread)
        for name, values in self.results.items():
            values[:] = {"status": status, "nobs": coverage.count}.get(name, np.nan)
        size = len(self.designs) * (len(self.base.columns) + 2)
        room = Room(per_cell=size + self.y.n_rows, per_design=size * self.y.n_rows)
        sweep(
            self.base,
            coverage,
            np.flatnonzero(status == 0),
            self._prepare,
            self._work,
            room=room,
            spread=spread,
        )
        self.results["status"] |= partial_records(self.results["status"], coverage, self.base)
        return n_markers

    def _prepare(self, factor: Factor) -> tuple[Floats, Floats, Booleans]:
        factors = [Factor.of(design, factor.batch) for design in self.designs]
        masks = np.stack([each.root_weights > 0 for each in factors], axis=-1).astype(np.float64)
        bases = np.concatenate([each.basis for each in factors], axis=1)
        return bases.swapaxes(1, 2), masks, np.stack([each.kept for each in factors], axis=1)

    def _work(
        self, batch: Batch, factor: Factor, prepared: tuple[Floats, Floats, Booleans]
    ) -> None:
        bases, masks, kept = prepared
        count, series = len(batch.cells), batch.take(self.y)
        base = Solutions.blank(self.base, count)
        base.solve(self.base, factor, series, stored_precision(self.y.flat.dtype), np.arange(count))
        residuals = series.reshape(len(bases), -1, series.shape[1])
        loadings = (residuals @ bases).reshape(*residuals.shape[:2], len(self.designs), -1)
        whole = np.square(residuals, out=residuals) @ masks
        along, left = loadings[..., -1], whole - np.vecdot(loadings[..., :-1], loadings[..., :-1])
        left[(left <= _CANCELLED * whole) | (base.sums[0] == 0).reshape(*whole.shape[:2], 1)] = 0
        rss = left - along**2
        rss[rss <= _CANCELLED * left] = 0
        nobs, rank = masks.sum(axis=1)[:, None], kept.sum(axis=-1)[:, None]
        n_parameters = rank + np.count_nonzero(~kept[..., self.base.n_base :], axis=-1)[:, None]
        varied = base.sums[2].reshape(*whole.shape[:2], 1)
        status = cell_flags(nobs, n_parameters, rank, (rss, left, varied), self.options.min_count)
        status = np.where(nobs == 0, Status.EMPTY, status)
        defined = (status & UNFITTED == 0) & kept[:, None, :, -1]
        r = np.where(defined & (left > 0), along / np.sqrt(along**2 + rss), np.nan)
        free = np.where(defined, nobs - rank, np.nan)
        tvalue = np.where(rss > 0, along * np.sqrt(free / rss), np.nan)
        found = {
            "r": r,
            "pvalue": t_pvalue(tvalue, free),
            "df": free,
            "nobs": nobs,
            "status": status,
        }
        for name, values in (
            found | {"z_stderr": np.where(rss > 0, 1 / np.sqrt(free - 1), np.nan)}
        ).items():
            self.results[name][:, batch.cells] = (
                np.broadcast_to(values, r.shape).reshape(count, -1).T
            )
