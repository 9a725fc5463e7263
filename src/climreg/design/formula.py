"""Formulas, read into terms. Nothing in a formula is ever evaluated.

formulaic expands the operators of the right-hand side. It is never shown the left, whose variables
it would find by running it. Each factor must then belong to a closed vocabulary.
"""

import ast
import itertools
import keyword
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from climreg.design.columns import FUNCTIONS
from climreg.design.spec import INTERCEPT, TREND, Part, Term, check_term_count
from climreg.errors import ClimregError, OptionError, listing

_VOCABULARY = "log(x), sqrt(x), poly(x, 2), lag(x, 3), C(x) for a factor, Q('a name') and `a name`"
_QUOTED = re.compile(r"`([^`]*)`|\bQ\(\s*(?:'([^']*)'|\"([^\"]*)\")\s*\)")
_WORD = re.compile(r"[^\W\d][\w.]*(?![\w.(])")
_DOT = re.compile(r"(?<![\w.])\.(?![\w.])")
# A call, such as lag(log(x), 2), with up to two more levels of brackets inside it.
_CALL = re.compile(r"\w+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_EXPONENT = re.compile(r"(?:\*\*|\^)\s*(\d+)")
# These limits keep a formula from taking unbounded time or memory to expand.
_MOST_CHARACTERS = 10_000
_MOST_CROSSINGS = 8
_HIGHEST_POWER_OF_SUM = 3
_HIGHEST_DEGREE = 20


@dataclass(frozen=True)
class Formula:
    """The response, and the terms with the intercept first and the trend next."""

    response: Part
    terms: list[Term]


def parse_formula(text: str, names: Sequence[str], *, others: Sequence[str] = ()) -> Formula:
    """Read "y ~ a * b" against the data's `names`. A dot stands for those, but not `others`."""
    reader = _Reader(text, [*names, *others])
    left, tilde, right = reader.plain.partition("~")
    if not (tilde and left.strip() and right.strip()) or "~" in right:
        raise OptionError(
            f"{text[:80]!r} is not a formula. Write one as 'rain ~ soi + log(flow)'; to open a "
            "file, use climreg.read."
        )
    response = _response(left, reader)
    in_dot = [reader.alias(name) for name in names if name != response.variable]
    # Main effects come before their interactions.
    spelled_products = sorted(_expand(right, in_dot, reader), key=len)
    products = [[reader.parts(factor) for factor in factors] for factors in spelled_products]
    check_term_count(sum(math.prod(map(len, factors)) for factors in products))
    terms = [term for factors in products for term in _terms_of_product(factors)]
    terms.sort(key=_rank)
    return Formula(response, _with_plain_lags(terms))


def names_in(text: str, names: Sequence[str]) -> list[str]:
    """List those of `names` that a formula may use: the ones that it spells, or all for a dot."""
    reader = _Reader(text, names)
    words = {reader.spelled(word).strip("`") for word in re.findall(r"[\w.]+", reader.plain)}
    return [name for name in names if name in words or "." in words]


class _Reader:
    """Reads the factors of a formula.

    Attributes
    ----------
    text
        The formula as the user wrote it.
    plain
        The same, with an alias for each name that is not a Python identifier.
    names
        The variables that the data have.
    """

    def __init__(self, text: str, names: Sequence[str]) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise OptionError(
                f"The formula has over {_MOST_CHARACTERS:,} characters. Use a dot, or x=."
            )
        self.text = text
        self.names = names
        self._names_by_alias: dict[str, str] = {}
        unquoted = _QUOTED.sub(lambda match: self.alias(match[match.lastindex or 1]), text)
        # A name is spelled one way throughout, so that "- N.Hemis" removes what a dot added.
        self.plain = _WORD.sub(self._aliased_word, unquoted)

    def _aliased_word(self, match: re.Match[str]) -> str:
        word = match[0]
        return self.alias(word) if word in self.names else word

    def alias(self, name: str) -> str:
        """Give an identifier that stands for a name, which is the name itself if it can be."""
        if name.isidentifier() and name.isascii() and not keyword.iskeyword(name):
            return name
        alias = "quoted_" + name.encode().hex()
        self._names_by_alias[alias] = name
        return alias

    def spelled(self, text: str) -> str:
        """Put each name back for its alias, in backticks."""
        return re.sub(
            r"quoted_[0-9a-f]*", lambda match: f"`{self._names_by_alias.get(match[0], '')}`", text
        )

    def parts(self, factor: str) -> list[Part]:
        """Read one factor. A polynomial gives a part for each power."""
        try:
            tree = ast.parse(factor.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.outside_vocabulary(factor) from None
        match tree:
            case ast.Call(ast.Name("poly"), [inner, ast.Constant(int(degree))], []):
                if not 1 <= degree <= _HIGHEST_DEGREE:
                    raise OptionError(f"The degree of poly must be from 1 to {_HIGHEST_DEGREE}.")
                return [replace(self._part(inner), power=power) for power in range(1, degree + 1)]
            case ast.Call(ast.Name("C"), [inner], []):
                part = self._part(inner)
                if part.variable is not None and not part.functions:
                    return [replace(part, categorical=True)]
                raise self.outside_vocabulary(factor)
        return [self._part(tree)]

    def _part(self, node: ast.expr) -> Part:
        """Read a variable, or a lag, log or root of one."""
        match node:
            case ast.Call(ast.Name(function), [inner], []) if function in FUNCTIONS:
                part = self._part(inner)
                return replace(part, functions=(*part.functions, function))
            case ast.Call(ast.Name("lag"), [inner, steps], []):
                part = self._part(inner)
                lag = ast.unparse(steps)
                if part.variable is not None and re.fullmatch(r"[-+]?\d{1,9}", lag):
                    return replace(part, lag=part.lag + int(lag))
            case ast.Name() | ast.Attribute():
                # Python reads a name with a dot in it as an attribute.
                word = ast.unparse(node)
                if re.fullmatch(r"[\w.]+", word):
                    return self._variable(self._names_by_alias.get(word, word))
        raise self.outside_vocabulary(ast.unparse(node))

    def _variable(self, name: str) -> Part:
        if name in self.names:
            return Part(name)
        if name == TREND:
            return Part(None)
        raise self.unknown_name(name)

    def unknown_name(self, name: str) -> ClimregError:
        return ClimregError(
            f"The formula names {name!r}, which the data lack. They have {listing(self.names, 30)}."
        )

    def outside_vocabulary(self, code: str) -> OptionError:
        return OptionError(
            f"{self.spelled(code.strip())[:80]!r} is outside the vocabulary of formulas, which is "
            f"{_VOCABULARY}. Compute anything else beforehand, as a variable."
        )


def _response(left: str, reader: _Reader) -> Part:
    part, *more_parts = reader.parts(left)
    if more_parts or part != Part(part.variable, functions=part.functions):
        raise OptionError(
            f"The response of {reader.text!r} must be one variable, or its log or sqrt."
        )
    if part.variable is None:
        raise reader.unknown_name(TREND)
    return part


def _expand(right: str, in_dot: Sequence[str], reader: _Reader) -> list[list[str]]:
    """Give the factors of each term of the right-hand side. The intercept has none."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if power := re.search(r"[\w.]+\s*(\*\*|\^)\s*\d+", right):
        raise OptionError(
            f"In a formula {reader.spelled(power[0])} is no power, but the variable crossed with "
            "itself. Write poly(x, 2)."
        )
    _refuse_many_crossings(right)
    # A dot is written out here, so that the size of what it makes is known before it is made.
    dot = f"({' + '.join(in_dot)})" if in_dot else "1"
    right = _DOT.sub(lambda _: dot, right)
    check_term_count(_most_terms(right))
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        terms = parser.get_terms(right).root
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        cause = reader.spelled(str(error).split("\n")[0])
        raise OptionError(
            f"The formula {reader.text[:80]!r} cannot be read ({cause}). Its vocabulary is "
            f"{_VOCABULARY}."
        ) from None
    return [[factor.expr for factor in term.factors if factor.expr != "1"] for term in terms]


def _refuse_many_crossings(right: str) -> None:
    """Limit the operators, since a crossing may double the terms and a power adds even more."""
    n_crossings = len(re.findall(r"(?<!\*)\*(?!\*)", right))
    exponents = [int(exponent) for exponent in _EXPONENT.findall(right)]
    has_high_powers = sum(exponents) > _HIGHEST_POWER_OF_SUM * len(exponents)
    has_power_of_power = re.search(r"\d\s*\)*\s*(\*\*|\^)\s*\d+\s*\)*\s*(\*\*|\^)", right)
    if n_crossings > _MOST_CROSSINGS or has_high_powers or has_power_of_power:
        raise OptionError(
            f"A formula may cross with * {_MOST_CROSSINGS} times, and raise a sum to the third "
            "power. Write the interactions that you want with a colon."
        )


def _most_terms(right: str) -> int:
    """Bound the number of terms that the operators make, by arithmetic on counts.

    Each bracket, from the innermost out, is replaced by its count: "#5" stands for five terms.
    Exponents are written as tallies, so "^II" squares.
    """
    text = _CALL.sub("x", right)
    text = _EXPONENT.sub(lambda match: "^" + "I" * int(match[1]), text)
    while bracket := re.search(r"\(([^()]*)\)", text):
        text = f"{text[: bracket.start()]}#{_terms_in_sum(bracket[1])}{text[bracket.end() :]}"
    return _terms_in_sum(text)


def _terms_in_sum(text: str) -> int:
    """Count the terms of a sum that has no brackets left."""
    total = 0
    for crossing in re.split(r"[-+]", text):
        sizes = [math.prod(map(_terms_in_power, side.split(":"))) for side in crossing.split("*")]
        # A crossed term takes one term or none from each side, but not none from all.
        total += math.prod(1 + size for size in sizes) - 1
    return total


def _terms_in_power(factor: str) -> int:
    """Count the terms of "x", "#5" or "#5^II": all ways to pick up to so many of the base's."""
    base, _, tally = factor.strip().partition("^")
    counted = re.fullmatch(r"#(\d+)\s*", base)
    size = int(counted[1]) if counted else 1
    exponent = max(1, tally.count("I"))
    return sum(math.comb(size, order) for order in range(1, exponent + 1))


def _terms_of_product(factors: list[list[Part]]) -> list[Term]:
    """Multiply factors out. Each is one part or, for a polynomial, a part for each power."""
    if not factors:
        return [Term(INTERCEPT, parts=(), group=INTERCEPT)]
    group = ":".join(_factor_name(factor) for factor in factors)
    return [
        Term(":".join(part.name for part in parts), parts, group)
        for parts in itertools.product(*factors)
    ]


def _factor_name(factor: list[Part]) -> str:
    if len(factor) > 1:
        return f"poly({factor[0].name}, {len(factor)})"
    return factor[0].name


def _rank(term: Term) -> int:
    """Order the intercept first, the trend next, and all else last."""
    if not term.parts:
        return 0
    return 1 if term.name == TREND else 2


def _with_plain_lags(terms: list[Term]) -> list[Term]:
    """Name lags as the option `lags` does.

    All the lags of a variable make one group. Its only lag is named after the variable itself.
    """
    n_uses = Counter(part.variable for term in terms for part in term.parts)

    def renamed(term: Term) -> Term:
        if len(term.parts) != 1:
            return term
        (part,) = term.parts
        if part != Part(part.variable, part.lag):
            return term
        variable = part.variable or TREND
        if term.group == term.name:
            term = replace(term, group=variable)
        if n_uses[part.variable] == 1:
            term = replace(term, name=variable)
        return term

    return [renamed(term) for term in terms]
