"""The summary of an ensemble."""

import numpy as np
import xarray as xr

from climreg.errors import listing
from climreg.io.output.typeset import Sheet
from climreg.labelled.grid.joint_dims import is_model
from climreg.models.ensemble.result import HIGH_AGREEMENT, Ensemble
from climreg.results import area
from climreg.results import summary as shared
from climreg.results.estimates.text import LISTED_CELLS
from climreg.results.report.findings import MOST_DESCRIBED, amount, over_period
from climreg.show import text

_MOST_MODELS_NAMED = 80


def summary(ensemble: Ensemble) -> text.Text:
    """Give the mean, the spread and the agreement of each slope, and the place of the observed."""
    settings = ensemble.settings
    facts: shared.Facts = {
        "Data": settings.period and f"{settings.period}, {settings.step_in_words}",
        "Prepared": settings.prepared,
        "Runs": _runs_fact(ensemble),
        "Observed": settings.observed_name,
    }
    facts |= shared.cell_facts(ensemble, n_fitted=int(np.count_nonzero(ensemble.dataset["n_runs"])))
    heading = text.heading(f"Ensemble of fits of {shared.predictand(settings)}", facts.items())
    table = ensemble.tabulated()
    tables = []
    if not ensemble.cell_dims:
        names = shared.term_columns(table)
        tables.append(text.table(names | _columns(table), left=len(names)))
    elif len(ensemble.cell_dims) == 1 and ensemble.status.size <= LISTED_CELLS:
        labels = list(table[ensemble.cell_dims[0]].to_numpy())
        for term in ensemble.terms:
            columns = {f"{term} at": labels, "runs": list(table["n_runs"].to_numpy())}
            tables.append(text.table(columns | _columns(table.sel(term=term))))
    return text.blocks(heading, *findings(ensemble), *tables)


def findings(ensemble: Ensemble) -> list[str]:
    """Describe each slope in plain words."""
    describe = _of_map if ensemble.status.size > 1 else _of_series
    return [describe(ensemble, term) for term in ensemble.terms[:MOST_DESCRIBED]]


def paper_sheet(ensemble: Ensemble, of_summary: Sheet) -> Sheet:
    """Add to a table's notes the runs that were left out, and the names of the models."""
    notes = [*of_summary.notes, *ensemble.notes_on_partial_runs()]
    counts = ensemble.dataset["runs"].notnull()
    for dim in counts.dims:
        if is_model(dim) and dim in counts.coords and dim not in ensemble.cell_dims:
            has_runs = counts.any([other for other in counts.dims if other != dim])
            names = counts[dim].to_numpy()[has_runs.to_numpy()].tolist()
            notes.append(f"Models: {listing(names, _MOST_MODELS_NAMED)}.")
    return of_summary._replace(notes=notes)


def runs_in_words(ensemble: Ensemble) -> str:
    """Count the runs, and any models."""

    def count(name: str, noun: str) -> str:
        counts = ensemble.dataset[name].to_numpy()
        most = int(counts.max())
        fewest = int(counts.min(where=counts > 0, initial=most))
        return ("" if fewest == most else f"{fewest:,} to ") + text.counted(most, noun)

    if not ensemble.settings.by_model:
        return count("n_runs", "run")
    return f"{count('n_runs', 'run')} of {count('n_models', 'model')}"


def _runs_fact(ensemble: Ensemble) -> str:
    fact = f"{runs_in_words(ensemble)}, along {ensemble.settings.run_dims}"
    return f"{fact}. Each model counts once." if ensemble.settings.by_model else fact


def _columns(table: xr.Dataset) -> dict[str, list[str]]:
    def slopes(name: str) -> list[str]:
        # These have the digits that the findings give them.
        return [text.number(value, 3) for value in table[name].to_numpy()]

    columns = {name: slopes(name) for name in ("mean", "spread")}
    columns["agree in sign"] = list(map(text.percent, table["agreement"].to_numpy()))
    if "observed" in table:
        columns["observed"] = slopes("observed")
        columns["rank"] = list(map(text.number, table["rank"].to_numpy()))
        columns["below it"] = list(map(text.percent, table["percentile"].to_numpy() / 100))
    return columns


def _subject(ensemble: Ensemble, term: str) -> str:
    return f"The ensemble's mean {ensemble.subject(term)}{over_period(ensemble.settings)}"


def _of_series(ensemble: Ensemble, term: str) -> str:
    found = ensemble.tabulated().squeeze(ensemble.cell_dims).sel(term=term)
    if found["mean"].isnull():
        return f"No run has an estimate of {term}."
    units = found["units"].item()
    sentence = (
        f"{_subject(ensemble, term)} is {amount(float(found['mean']), units)}, with a spread of "
        f"{text.number(float(found['spread']), 3)}, and {float(found['agreement']):.0%} agree in "
        "sign."
    )
    if "observed" not in found or found["observed"].isnull():
        return sentence
    sentence += (
        f" The observed {text.number(float(found['observed']), 3)} lies above "
        f"{int(found['rank']) - 1:,} of the {text.counted(int(found['n_runs']), 'run')}"
    )
    if ensemble.settings.by_model:
        sentence += f", or {float(found['percentile']):.1f}% of the ensemble with each model once"
    return f"{sentence}."


def _of_map(ensemble: Ensemble, term: str) -> str:
    found = ensemble.tabulated().sel(term=term)
    weights = area.cell_weights(ensemble.status)

    def mean_of(values: xr.DataArray, known: xr.DataArray) -> float:
        return float(
            np.average(
                values.to_numpy()[known.to_numpy()], weights=weights.values[known.to_numpy()]
            )
        )

    has_mean = found["mean"].notnull()
    if not has_mean.any():
        return f"No run has an estimate of {term}."
    sentence = (
        f"{_subject(ensemble, term)} averages "
        f"{amount(mean_of(found['mean'], has_mean), found['units'].item())} over the "
        f"{weights.whole}. In {text.percent(mean_of(ensemble.agrees(term), has_mean))} of the "
        f"{weights.whole}, at least {HIGH_AGREEMENT:.0%} of the ensemble agree in sign."
    )
    if "rank" not in found or found["rank"].isnull().all():
        return sentence
    is_ranked = found["rank"].notnull()
    is_outside = (found["rank"] == 1) | (found["rank"] > found["n_runs"])
    by_chance = mean_of(2 / (found["n_runs"] + 1), is_ranked)
    return (
        f"{sentence} The observed value lies outside all runs in "
        f"{text.percent(mean_of(is_outside, is_ranked))} of the {weights.whole}. If the "
        f"observations behaved like another run, that share would be about "
        f"{text.percent(by_chance)}."
    )
