"""The figures of an extreme-value fit."""

from collections.abc import Sequence

import numpy as np

from climreg.models.extremes.climates import Climates, one_climate
from climreg.models.extremes.result import GEVFit
from climreg.models.regression.figures import one_series
from climreg.models.scored import figures as of_scored_fits
from climreg.models.scored.law import AtRows
from climreg.results.figures.labels import y_label, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import extremes

_PERIODS = np.geomspace(1.05, 1000, 28).tolist()


def figures(fit: GEVFit) -> dict[str, Drawer]:
    """Give the figures, with the default first."""
    return of_scored_fits.figures(fit) | {"return_level": _return_levels}


def draw_return_levels(
    fit: GEVFit,
    climates: Sequence[Climates],
    ending: str,
    options: FigureOptions,
    event: float = np.nan,
) -> None:
    """Draw one series' return levels in some climates, with its values moved to the first."""
    settings = fit.settings
    curves = {}
    for climate in climates:
        found = fit.levels_in(climate, _PERIODS, settings.level)
        curves[climate.name or "fit"] = (
            found[["return_level", "lower", "upper"]].to_dataarray().to_numpy()
        )
    unit = "years" if settings.time_step == "yearly" else "rows"
    extremes.return_levels(
        options.canvas,
        f"Return levels of {y_name(settings)}{ending}",
        (f"return period ({unit})", y_label(settings)),
        np.array(_PERIODS),
        curves,
        _moved_values(fit, climates[0]),
        event,
        band=f"{percent_level(settings.level)} interval of the level",
    )


def _return_levels(whole: GEVFit, options: FigureOptions) -> None:
    fit, ending = one_series(whole, options)
    rows = (-1, 0) if len(fit.state.matrix.columns) > 1 else (-1,)
    draw_return_levels(
        fit, [one_climate(fit.cells, None, usual_row=row) for row in rows], ending, options
    )


def _moved_values(fit: GEVFit, climate: Climates) -> np.typing.NDArray[np.float64]:
    """Give the values as they would have been in one climate, the least extreme first."""
    law = fit.law
    state = fit.state
    kept = {"log_scale_coef": state.cells["log_scale_coef"].to_numpy()[:, None]}
    coef = np.nan_to_num(np.concatenate([state.cells["cycle_coef"], fit.coef]))

    def at(columns: np.typing.NDArray[np.float64]) -> AtRows:
        return AtRows(columns.T @ coef[:, None], columns, {}, np.ones((1, 1)), kept)

    design = state.design_at({})
    present = ~np.isnan(design[0])
    own = at(design[:, present])
    offsets = (
        law.gev.sign
        * (state.predictand.at_cell({})[present, None] - law.fitted(own))
        / law.scale(own)
    )
    target = climate.columns.copy()
    for position, field in climate.fields.items():
        target[position] = field.at_cell({})
    return law.at_offset(at(target), np.sort(offsets, axis=0))[:, 0]
