"""Ridge, lasso, elastic net and principal components for a batch of cells.

The objective is RSS / (2n) + penalty (l1 |b|_1 + (1 - l1) |b|^2 / 2), on candidates of unit
variance about the intercept and the cycle. With weights, n is their sum. The penalty is given or
cross-validated. For principal components, their number takes its place. An elastic net that finds
its own penalty divides the second part of that by the standard deviation of y, as glmnet does.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from climreg.core.arrays import AnyArray, Floats
from climreg.core.selection.options import N_PENALTIES, SelectionOptions
from climreg.core.selection.paths import trace
from climreg.core.selection.reduced import Reduced, fold_edges
from climreg.core.selection.wide import wide_path

# Beyond this many candidates a Gram matrix pays only if enough cells share it.
_NARROW = 400
_MOST_GRAM = 3000
# Up to this many, an elastic net is solved faster by factorising than by descent.
_FEW = 100
PATH = ("penalty", "score", "score_stderr", "coef")
# The least penalty as a share of the greatest: with more rows than candidates, and with fewer.
_DEPTH, _WIDE_DEPTH = 1e-3, 1e-2


class _Training:
    """The candidates as one set of training rows sees them: reduced and scaled on those alone.

    Columns and series are divided by the root of n, so that their products are covariances.
    """

    def __init__(
        self, reduced: Reduced, n_base: int, held_out: slice, settings: SelectionOptions
    ) -> None:
        self.settings = settings
        self.basis, self.held_out = reduced.base.unpadded_basis, held_out
        self.trains = np.ones(reduced.n_rows, np.bool_)
        self.trains[held_out] = False
        weights = reduced.base.root_weights[:, : reduced.n_rows] ** 2
        self.root_count = np.sqrt(weights.sum(axis=1, where=self.trains))[:, None, None]
        columns = self.less_base(reduced.columns)
        training = columns[..., self.trains] if held_out.stop else columns
        squares = np.vecdot(training, training) if held_out.stop else reduced.lengths**2
        usable = squares > reduced.rounding**2
        if not settings.scaled:
            squares = np.ones(squares.shape)
        elif n_base < self.basis.shape[1]:  # forced terms are not taken out before scaling
            whole = reduced.columns + reduced.loadings[..., n_base:] @ self.basis[:, n_base:]
            about_mean = self.less_base(whole, n_base)[..., self.trains]
            squares = np.vecdot(about_mean, about_mean)
        self.scales = np.where(usable, 1 / np.sqrt(squares), 0)[..., None]
        self.unscaled, self.tests = training, columns[..., held_out] * self.scales

    def less_base(self, series: Floats, count: int | None = None) -> Floats:
        """Subtract, at every row, the base as it is fitted to the training rows."""
        if count is None and not self.held_out.stop:
            return series
        basis = self.basis[:, :count]
        trained = basis * self.trains
        inverse = np.linalg.pinv(trained @ basis.swapaxes(1, 2), rtol=1e-10, hermitian=True)
        grouped = series.reshape(len(basis), -1, series.shape[-1])
        return (grouped - (grouped @ trained.swapaxes(1, 2) @ inverse) @ basis).reshape(
            series.shape
        )

    def split(self, series: Floats) -> tuple[Floats, Floats]:
        """Give y (design, cell, row) at the training rows and at the others."""
        left = (
            self.less_base(series).reshape(len(self.unscaled), -1, series.shape[-1])
            / self.root_count
        )
        return left[..., self.trains], left[..., self.held_out]

    def covariances(self, series: Floats) -> Floats:
        """Give those of each series with each scaled candidate, as (cell, candidate)."""
        covs = series @ self.unscaled.swapaxes(1, 2) * self.scales.swapaxes(1, 2)
        return covs.reshape(-1, covs.shape[-1])

    @cached_property
    def columns(self) -> Floats:
        return self.unscaled * self.scales

    @cached_property
    def gram(self) -> Floats:
        return self.columns @ self.columns.swapaxes(1, 2)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats, Floats]:
        """The eigenvalues of the smaller Gram matrix, and the maps into and out of its basis."""
        columns, across = self.columns, self.columns.swapaxes(1, 2)
        tall = columns.shape[2] >= columns.shape[1]
        values, vectors = np.linalg.eigh(self.gram if tall else across @ columns)
        into, out = (across @ vectors, vectors) if tall else (vectors, columns @ vectors)
        # Directions that rounding alone made get no coefficient.
        real = values > 1e-14 * values[:, -1:]
        return values * real, into * real[:, None], out.swapaxes(1, 2)

    def paths(self, series: Floats, penalties: Floats, checkpoint: Callable[[], None]) -> Floats:
        """Give scaled coefficients (design, cell, step, candidate), for penalties (cell, step)."""
        n_designs, n_cells, _ = series.shape
        (n_columns, n_rows), l1_ratio = self.unscaled.shape[1:], self.settings.l1_ratio
        if l1_ratio == 0:
            values, into, out = self.spectrum
            added = penalties.reshape(n_designs, n_cells, -1, 1)
            if self.settings.method == "pcr":
                top = slice(-1, -1 - self.settings.max_size, -1)
                values, into, out = values[:, top], into[..., top], out[:, top]
                taken = (np.arange(values.shape[1]) < added) & (values[:, None, None] > 0)
                added = np.where(taken, 0, np.inf)
            shrunk = (series @ into)[:, :, None] / (values[:, None, None] + added)
            flat = (
                shrunk.reshape(n_designs, -1, shrunk.shape[-1])
                @ out
                * (self.scales > 0).swapaxes(1, 2)
            )
            return np.asarray(flat.reshape(n_designs, n_cells, -1, n_columns))
        if n_columns > _NARROW and (n_columns > _MOST_GRAM or n_cells * 200 < n_columns):
            found = [
                wide_path(
                    self.unscaled[place[0]],
                    self.scales[place[0], :, 0],
                    series[place],
                    each,
                    l1_ratio,
                    checkpoint,
                )
                for place, each in zip(np.ndindex(n_designs, n_cells), penalties, strict=True)
            ]
            paths = found[0][None] if len(found) == 1 else np.array(found)
        else:
            covs = self.covariances(series)
            paths = np.empty((len(covs), penalties.shape[1], n_columns))
            trace(
                self.gram,
                covs,
                np.ascontiguousarray(penalties),
                l1_ratio,
                min(n_columns, n_rows + 1) if l1_ratio == 1 else n_columns * (n_columns <= _FEW),
                paths,
            )
        return paths.reshape(n_designs, n_cells, -1, n_columns)


class PenalisedFit:
    """What depends on the design alone, and the fit of cells that have it."""

    def __init__(
        self,
        reduced: Reduced,
        n_base: int,
        settings: SelectionOptions,
        checkpoint: Callable[[], None],
    ) -> None:
        self.reduced, self.settings, self.checkpoint = reduced, settings, checkpoint
        self.whole = _Training(reduced, n_base, slice(0, 0), settings)
        edges = fold_edges(reduced.n_rows, settings.folds)[
            : None if settings.criterion == "cv" else 0
        ]
        self.folds = [
            _Training(reduced, n_base, slice(*each), settings) for each in pairwise(edges)
        ]

    def choose(self, series: Floats) -> dict[str, AnyArray]:
        """Give `coef` (cell, candidate), `score` and `penalty`, for y less the base."""
        found, cells = self._trace(series), np.arange(len(series))
        coef = found["coef"][cells, found["step"]] * self._to_data_units
        if len(series) == 1:  # the path of one series is small, and is often asked for next
            found["coef"] *= self._to_data_units[:, None]
        chosen = {name: found[name][cells, found["step"]] for name in ("score", "penalty")}
        chosen |= {f"path_{name}": found[name] for name in PATH if len(series) == 1}
        return chosen | {"coef": coef, "selected": coef != 0, "finished": found["finished"]}

    def path(self, series: Floats) -> dict[str, AnyArray]:
        """Give `coef`, `penalty`, `score` and `score_stderr` at each step."""
        found = self._trace(series)
        found["coef"] *= self._to_data_units[:, None]
        return found

    @property
    def _to_data_units(self) -> Floats:
        return np.asarray((self.whole.scales * self.whole.root_count)[..., 0])

    def _trace(self, series: Floats) -> dict[str, AnyArray]:
        if not self.settings.scales_y:
            return self._trace_as_given(series)
        size = np.linalg.norm(self.whole.split(series)[0], axis=-1).reshape(-1, 1)
        size[~(size > 0)] = 1
        found = self._trace_as_given(series / size)
        found["coef"] *= size[..., None]
        for name, power in {"penalty": 1, "score": 2, "score_stderr": 2}.items():
            found[name] = found[name] * size**power
        return found

    def _trace_as_given(self, series: Floats) -> dict[str, AnyArray]:
        settings, (target, _) = self.settings, self.whole.split(series)
        penalties = self._penalties(target)
        paths = self.whole.paths(target, penalties, self.checkpoint)
        stderr = np.full(penalties.shape, np.nan)
        if self.folds:
            errors = np.stack(
                [self._held_out_error(fold, series, penalties) for fold in self.folds]
            )
            score, stderr = errors.mean(axis=0), errors.std(axis=0, ddof=1) / np.sqrt(len(errors))
        else:
            score = self._fit_score(target, paths, penalties)
        cells, step = np.arange(len(series)), np.nan_to_num(score, nan=np.inf).argmin(axis=1)
        if settings.criterion == "objective":
            step[:] = penalties.shape[1] - 1
        elif settings.rule == "1se" and self.folds:
            step = (score <= (score + stderr)[cells, step][:, None]).argmax(axis=1)
        coef = paths.reshape(len(series), -1, paths.shape[-1])
        found = {"coef": coef, "penalty": penalties, "score": score, "score_stderr": stderr}
        return found | {"step": step, "finished": np.ones(len(series), np.bool_)}

    def _penalties(self, target: Floats) -> Floats:
        """Give falling penalties (cell, step). A given one is reached from the top of its path."""
        settings, (n_columns, n_rows) = self.settings, self.whole.unscaled.shape[1:]
        n_cells = target.shape[0] * target.shape[1]
        if settings.method == "pcr":
            return np.tile(np.arange(settings.max_size + 1.0), (n_cells, 1))
        if len(settings.penalties) > 1:
            return np.tile(settings.penalties, (n_cells, 1))
        if settings.l1_ratio:
            top = np.abs(self.whole.covariances(target)).max(axis=1) / settings.l1_ratio
            top = np.where(top > 0, top, 1)
            bottom = top * (_DEPTH if n_rows > n_columns else _WIDE_DEPTH)
        else:
            top, bottom = np.full((2, n_cells), [[1e3], [1e-4]]) * max(1, n_columns / n_rows)
        if settings.penalties:
            top, bottom = (
                np.maximum(top, settings.penalties[0]),
                np.full(n_cells, settings.penalties[0]),
            )
        return np.ascontiguousarray(np.geomspace(top, bottom, N_PENALTIES, axis=1))

    def _held_out_error(self, fold: _Training, series: Floats, penalties: Floats) -> Floats:
        self.checkpoint()
        training, tests = fold.split(series)
        paths = fold.paths(training, penalties, self.checkpoint)
        errors = (paths.reshape(len(paths), -1, paths.shape[-1]) @ fold.tests).reshape(
            *paths.shape[:3], -1
        )
        errors -= tests[:, :, None]
        held_weight = self.whole.root_count**2 - fold.root_count**2
        return np.reshape(
            np.vecdot(errors, errors) * fold.root_count**2 / held_weight, penalties.shape
        )

    def _fit_score(self, target: Floats, paths: Floats, penalties: Floats) -> Floats:
        """Give generalised cross-validation, or else the objective itself."""
        whole, l1_ratio = self.whole, self.settings.l1_ratio
        used = np.flatnonzero(paths.any(axis=(0, 1, 2)))
        paths = paths[..., used]
        errors = (
            paths @ (whole.unscaled[:, used] * whole.scales[:, used])[:, None] - target[:, :, None]
        )
        mean_square = np.vecdot(errors, errors).reshape(penalties.shape)
        if self.settings.criterion == "gcv":
            squares = whole.spectrum[0][:, None]
            df = (squares / (squares + penalties[..., None])).sum(axis=-1)
            df += self.reduced.base.kept.sum(axis=1, keepdims=True)
            return np.asarray(mean_square / (1 - df / self.reduced.n_rows) ** 2)
        size = l1_ratio * np.abs(paths).sum(axis=-1) + (1 - l1_ratio) * np.vecdot(paths, paths) / 2
        return np.asarray(mean_square / 2 + penalties * size.reshape(penalties.shape))
