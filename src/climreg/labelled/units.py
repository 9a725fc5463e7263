"""Units of derived quantities. UDUNITS decides what they mean. Unknown units are ""."""

import re

import cf_units

# Spellings of climate data that UDUNITS rejects, or reads otherwise: to it, mb is a millibarn.
_RESPELLED = {
    r"(?i:\bdeg(?:rees?)?[ _.]*(?:c|celsius|centigrade)\b)|°\s?C|\bC(?= |$)|\bcelsius\b": "degC",
    r"(?i:\bdeg(?:rees?)?[ _.]*(?:f|fahrenheit)\b)|°\s?F|\bF(?= |$)": "degF",
    r"(?i:\bdeg(?:rees?)?[ _.]*(?:k|kelvin)\b)|°\s?K": "K",
    r"\bmb\b": "hPa",
    r"\bgpm\b|\bm of water equivalent": "m",
    r"\(0 - 1\)": "1",
    r"\bmon\b": "month",
    r"\bdecade\b": "(10 year)",
    r"\bcentury\b": "(100 year)",
    r"\bmillennium\b": "(1000 year)",
}
# In a label, this stands between units and the name of a predictor that declares none.
PER_UNIT_OF = " per unit of "
# Names that stand for a temperature, where no units say so.
TEMPERATURE = re.compile(r"temp|^(t(min|max|mean|avg|as|2m)|sst)", re.IGNORECASE)
# A unit that is divided by, as in "/day", " per day" or " s-1". It may or may not be one of time.
_PER_TIME = re.compile(
    r"(?:/\s?| per )(?P<over>[a-z]+)(?![\w^*-])|(?:[ .*]|^)(?P<inverse>[a-z]+)(?:\^|\*\*)?-1(?!\d)"
)


def power(units: str, exponent: int) -> str:
    """Raise units to a power."""
    if units in ("", "1") or exponent == 1:
        return units
    is_one_word = re.fullmatch(r"[^\W\d]+", units)
    if is_one_word:
        return f"{units}{exponent}"
    return f"({units}){exponent}"


def product(*factors: str) -> str:
    """Multiply units."""
    with_dimension = [units for units in factors if units not in ("", "1")]
    if with_dimension:
        return " ".join(with_dimension)
    return "" if "" in factors else "1"


def ratio(numerator: str, denominator: str) -> str:
    """Divide units. An index that declares none is taken to be a pure number."""
    if numerator and numerator == denominator:
        return "1"
    return product(numerator, power(denominator or "1", -1))


def differ(first: str, second: str) -> bool:
    """Tell whether two declared units are not the same, however each is spelled."""
    if not first or not second or first == second:
        return False
    first_unit = _parsed(first)
    second_unit = _parsed(second)
    if first_unit is None or second_unit is None:
        return first.casefold().split() != second.casefold().split()
    return bool(first_unit != second_unit)


def is_temperature(units: str) -> bool:
    """Tell whether units are degrees of temperature."""
    parsed = _parsed(units)
    return parsed is not None and bool(parsed.is_convertible("K"))


def differ_in_size(first: str, second: str) -> bool:
    """Tell whether a difference has other values in two units, as it has not in K and degC."""
    if not differ(first, second):
        return False
    first_unit = _parsed(first)
    second_unit = _parsed(second)
    if first_unit is None or second_unit is None or not first_unit.is_convertible(second_unit):
        return True
    factor = first_unit.convert(1.0, second_unit) - first_unit.convert(0.0, second_unit)
    return bool(abs(factor - 1) > 1e-9)


def seconds_in(units: str) -> float | None:
    """Give the length of a unit of time, such as "weeks"; or None for anything else."""
    parsed = _parsed(units)
    # UDUNITS also converts a unit to its reciprocal, as from Hz.
    if parsed is None or parsed.is_time_reference() or not (parsed / "s").is_dimensionless():
        return None
    return float(parsed.convert(1.0, "s"))


def split_rate(units: str) -> tuple[str, float] | None:
    """Give the units of the amount that a rate such as "mm/day" adds up to, and its seconds."""
    for match in _PER_TIME.finditer(units):
        if seconds := seconds_in(match["over"] or match["inverse"]):
            amount = (units[: match.start()] + units[match.end() :]).strip()
            return amount or "1", seconds
    # A watt is a joule a second.
    energy = re.sub(r"^([kmM]?)W(?=[ ./*]|$)", r"\1J", units)
    if energy != units:
        return energy, 1.0
    return None


def for_files(units: str) -> str | None:
    """Spell units as the CF conventions ask, as "K (10 year)-1". None if that cannot be done."""
    return None if _parsed(units) is None else _respelled(units)


def _respelled(units: str) -> str:
    for spelling, meaning in _RESPELLED.items():
        units = re.sub(spelling, meaning, units)
    return units


def _parsed(units: str) -> cf_units.Unit | None:
    try:
        with cf_units.suppress_errors():
            parsed = cf_units.Unit(_respelled(units))
    except ValueError:
        return None
    return parsed if parsed.is_udunits() else None
