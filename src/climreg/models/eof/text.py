"""The summary of an EOF analysis."""

from climreg.errors import plural
from climreg.models.eof.result import EOF
from climreg.results import summary as shared
from climreg.results.report.methods import and_joined
from climreg.show import text


def summary(result: EOF) -> text.Text:
    """Say what was analysed, and list the modes."""
    settings = result.settings
    takes_part = result["weight"].to_numpy() > 0
    facts = shared.sample_facts(settings, result["nobs"].to_numpy()[takes_part])
    facts["Errors"] = shared.errors_fact(settings, error_rule(result))
    facts["Cycle"] = settings.cycle and f"{settings.cycle}, taken out"
    facts["Weights"] = weighting(result)
    facts |= shared.cell_facts(result, int(takes_part.sum()))
    title = f"Empirical orthogonal functions of {shared.predictand(settings)}"
    return text.blocks(text.heading(title, facts.items()), _table(result), finding(result))


def weighting(result: EOF) -> str:
    """Say how the cells were weighted."""
    settings = result.settings
    words = "by area" if settings.by_area else "equally"
    return f"{words}, once standardised" if settings.standardised else words


def error_rule(result: EOF) -> str:
    """Say where the sampling errors come from."""
    if result.settings.errors == "serial":
        return "North's rule is used, with an effective sample size."
    return "North's rule is used, with the rows taken as independent."


def finding(result: EOF) -> str:
    """Say how much the modes explain, and which cannot be told apart."""
    explained = result["explained"].to_numpy()
    sentence = f"The first mode explains {text.percent(explained[0])} of the variance"
    if len(explained) > 1:
        sentence += f", and the first {len(explained)} explain {text.percent(explained.sum())}"
    is_mixed = ~result["separated"].to_numpy() & (explained > 0)
    mixed = [str(mode) for mode in result["mode"].to_numpy()[is_mixed]]
    if not mixed:
        return f"{sentence}."
    return (
        f"{sentence}. A neighbour lies within the sampling error of {plural('mode', len(mixed))} "
        f"{and_joined(mixed)}. Such a pattern may be a mixture, and should not be read alone."
    )


def _table(result: EOF) -> text.Text:
    explained = result["explained"].to_numpy()
    return text.table(
        {
            "mode": result["mode"].to_numpy().tolist(),
            "explained": [text.percent(share) for share in explained],
            "error": [text.percent(error) for error in result["explained_error"].to_numpy()],
            "cumulative": [text.percent(share) for share in explained.cumsum()],
            "effective n": [text.number(size, 3) for size in result["n_effective"].to_numpy()],
            "separated": ["yes" if mark else "no" for mark in result["separated"].to_numpy()],
        }
    )
