"""The leading modes of a field."""

import functools
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import xarray as xr

from climreg.core.eof import statistics
from climreg.core.eof.anomalies import Weighing
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.inputs import Predictand
from climreg.labelled.metadata import described
from climreg.labelled.time.periods import Period
from climreg.models.eof.decomposition import Decomposition, decompose
from climreg.models.eof.result import EOF
from climreg.models.eof.settings import EOFSettings, written_cycle
from climreg.results.area import cell_weights
from climreg.results.options import SharedOptions, check_count
from climreg.results.prediction import fitted_row_labels
from climreg.results.prepared import Prepared, prepare
from climreg.results.problem import read_problem
from climreg.results.recording import recorded
from climreg.results.statistics import NOBS, STATUS, Statistic

_MODE = ("mode",)
_OF_MODES = {
    "explained": "share of the variance",
    "explained_error": "sampling error of the share, by North's rule",
    "n_effective": "effective sample size",
    "separated": "separated from its neighbours by North's rule",
}


@recorded
def eof(
    y: Predictand,
    *,
    modes: int = 3,
    standardise: bool = False,
    dim: Hashable | None = None,
    cycle: bool | Literal["auto"] = "auto",
    time: bool | None = None,
    period: Period | None = None,
    min_count: int | None = None,
    coverage: float | None = 0.7,
    screen: bool = True,
) -> EOF:
    r"""Find the empirical orthogonal functions of a field, weighting its cells by their areas.

    Each cell's mean, or for data finer than yearly its mean cycle, is taken out first. A gap then
    counts as no anomaly.

    Parameters
    ----------
    y
        A field, or a table of stations. Dask input stays lazy, and a large file is streamed.
    modes
        How many to keep. They are numbered from 1.
    standardise
        Divide each cell by its standard deviation, for the modes of the correlation matrix.
    coverage
        The share of the period that a cell needs to take part; by default 0.7.
    dim, cycle, time, period, min_count, screen
        As for `regress`.

    Returns
    -------
    EOF
        With each mode's `pattern`, its `scores`, and the share of the variance `explained`.

    Notes
    -----
    The modes are those that come nearest to the anomalies a, for the time t and the cell c:

    .. math:: a(t, c) \approx \sum_m \text{scores}(t, m) \, \text{pattern}(m, c)

    With group="season" each season's means get their own modes. docs/eof.md has worked examples,
    and the rules for weights, gaps, signs and sampling errors.

    Examples
    --------
    >>> import climreg as cr
    >>> stations = [[1.0, 2.0], [-1.0, -2.0], [0.0, 0.0]]
    >>> cr.eof(stations, modes=1).pattern.round(6).values.tolist()
    [[1.0, 2.0]]
    """
    check_count("modes", modes, least=1)
    check_choice("standardise", standardise, [True, False])
    options = SharedOptions(
        cycle=cycle, time=time, period=period, min_count=min_count, coverage=coverage, screen=screen
    )
    prepared = prepare(read_problem(y, None, options, dim=dim))
    # One more mode tells whether the last is separated from those that are not kept.
    n_found = min(int(modes) + 1, _most_modes(prepared, modes))

    areas = cell_weights(prepared.problem.y.grid)
    shares = areas.values / areas.values.sum()
    found = decompose(prepared.state, shares, Weighing(bool(standardise), min_count), n_found)
    settings = EOFSettings.extending(
        prepared.settings,
        standardised=bool(standardise),
        by_area=areas.by_area,
        cells=shares.size,
        cycle_columns=written_cycle(prepared.matrix.spec.cycle),
    )
    dataset = _labelled(prepared, found, settings).isel(mode=slice(modes))
    return EOF(dataset, prepared.origin).finished()


def _most_modes(prepared: Prepared, modes: int) -> int:
    """Count the modes that the data could have, and refuse a request for more."""
    y = prepared.problem.y
    if y.array.ndim == 1:
        raise ClimregError(
            f"{y.name} is one series, which has no patterns. Pass a field, or a table of stations "
            "(--each)."
        )
    matrix = prepared.matrix
    most = min(y.grid.size, matrix.n_rows - matrix.n_parameters)
    if modes > most:
        raise OptionError(
            f"modes={modes} is too many: the anomalies of {y.name}, at {matrix.n_rows} times in "
            f"{y.grid.size} cells, have at most {max(most, 0)}. Ask for fewer, or give more data."
        )
    return most


def _labelled(prepared: Prepared, found: Decomposition, settings: EOFSettings) -> xr.Dataset:
    """Scale the modes, and put them on y's grid and at its times."""
    cells = found.cells
    n_modes = found.vectors.shape[1]
    values = statistics.mode_statistics(
        found.vectors,
        found.loadings.reshape(n_modes, -1),
        cells["weight"].ravel(),
        cells["squares"].sum(),
        has_values=found.area_present > 0,
    )
    steps = prepared.matrix.steps if settings.errors == "serial" else None
    values["n_effective"] = statistics.effective_sample_size(values["scores"], steps)
    values["explained_error"] = statistics.north_error(values["explained"], values["n_effective"])
    values["separated"] = statistics.separated(values["explained"], values["explained_error"])

    prepared.notes.of(functools.partial(_gap_notes, settings.predictand), found.area_present)
    units = settings.predictand_units
    on_grid = {
        "pattern": Statistic("anomaly for one standard deviation of the score", units, _MODE),
        "weight": Statistic("weight of the cell's squared anomalies", units=""),
        "climatology_coef": Statistic("coefficients of the cycle and the mean", units, ("column",)),
        "nobs": NOBS,
        "status": STATUS,
    }
    cells = cells | {"pattern": values["pattern"].reshape(found.loadings.shape)}
    dim, times = fitted_row_labels(prepared.state)
    coords = {"mode": np.arange(1, n_modes + 1), **times}
    dataset = prepared.label(cells, on_grid, coords, settings)
    dataset["scores"] = (dim, *_MODE), values["scores"], described("score")
    for name, meaning in _OF_MODES.items():
        dataset[name] = _MODE, values[name], described(meaning)
    return dataset


def _gap_notes(name: str, area_present: Any) -> list[str]:
    """Say how much of the field was filled in, from the area (row,) that has values."""
    if not area_present.any():
        return []
    notes = []
    shares = area_present[area_present > 0] / area_present.max()
    if n_empty := len(area_present) - len(shares):
        notes.append(f"{name} has no values at {n_empty:,} of its times, which have no scores.")
    if not np.allclose(shares, 1):
        notes.append(
            f"Gaps in {name} count as no anomaly, which draws scores and patterns towards zero. "
            f"The emptiest time lacks {1 - shares.min():.1%} of what the fullest has."
        )
    return notes
