"""Formulas, read into terms. Nothing in a formula is ever evaluated.

formulaic expands the operators of the right-hand side. It is never shown the left, whose variables
it would find by running it. Each factor must then belong to a closed vocabulary.
"""

import ast
import itertools
import keyword
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from climreg.design.columns import FUNCTIONS
from climreg.design.spec import INTERCEPT, TREND, Part, Term, check_term_count
from climreg.errors import ClimregError, OptionError, listing

_VOCABULARY = "log(x), sqrt(x), poly(x, 2), lag(x, 3), C(x) for a factor, Q('a name') and `a name`"
_QUOTED = re.compile(r"`([^`]*)`|\bQ\(\s*(?:'([^']*)'|\"([^\"]*)\")\s*\)")
_LONGEST = 10_000
_MOST_CROSSINGS = 8
_HIGHEST_POWER = 20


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
    response = reader.parts(left)
    if len(response) > 1 or response[0] != Part(
        response[0].variable, functions=response[0].functions
    ):
        raise OptionError(f"The response of {text!r} must be one variable, or its log or sqrt.")
    if response[0].variable is None:
        raise reader.unknown(TREND)
    rest = [reader.alias(name) for name in names if name != response[0].variable]
    products = sorted(_expand(right, rest, reader), key=len)
    choices = [[reader.parts(each) for each in factors] for factors in products]
    check_term_count(sum(math.prod(map(len, factors)) for factors in choices))
    terms = [term for factors in choices for term in _terms(factors)]
    terms.sort(key=lambda term: 0 if not term.parts else 1 if term.name == TREND else 2)
    return Formula(response[0], _with_plain_lags(terms))


def names_in(text: str, names: Sequence[str]) -> list[str]:
    """List those of `names` that a formula may use: the ones that it spells, or all for a dot."""
    reader = _Reader(text, names)
    words = {reader.spelled(word).strip("`") for word in re.findall(r"[\w.]+", reader.plain)}
    return [name for name in names if name in words or "." in words]


def part_name(part: Part) -> str:
    """Write a part as a formula would."""
    name = TREND if part.variable is None else part.variable
    name = f"lag({name}, {part.lag})" if part.lag else name
    for function in part.functions:
        name = f"{function}({name})"
    return name if part.power == 1 else f"{name}^{part.power}"


class _Reader:
    """Holds a formula with its quoted names replaced by plain ones."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        if len(text) > _LONGEST:
            raise OptionError(f"The formula has over {_LONGEST:,} characters. Use a dot, or x=.")
        self.text, self.names, self._aliases = text, names, dict[str, str]()
        plain = _QUOTED.sub(lambda match: self.alias(match[match.lastindex or 1]), text)
        # A name is spelled one way throughout, so that "- N.Hemis" removes what a dot added.
        self.plain = re.sub(
            r"[^\W\d][\w.]*(?![\w.(])",
            lambda word: self.alias(word[0]) if word[0] in names else word[0],
            plain,
        )

    def alias(self, name: str) -> str:
        if name.isidentifier() and name.isascii() and not keyword.iskeyword(name):
            return name
        alias = "quoted_" + name.encode().hex()
        self._aliases[alias] = name
        return alias

    def spelled(self, text: str) -> str:
        return re.sub(
            r"quoted_[0-9a-f]*", lambda match: f"`{self._aliases.get(match[0], '')}`", text
        )

    def parts(self, factor: str) -> list[Part]:
        """Read one factor. A polynomial gives a part for each power."""
        try:
            tree = ast.parse(factor.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.foreign(factor) from None
        match tree:
            case ast.Call(ast.Name("poly"), [inner, ast.Constant(int(degree))], []):
                if not 1 <= degree <= _HIGHEST_POWER:
                    raise OptionError(f"The degree of poly must be from 1 to {_HIGHEST_POWER}.")
                return [replace(self._part(inner), power=power) for power in range(1, degree + 1)]
            case ast.Call(ast.Name("C"), [inner], []):
                part = self._part(inner)
                if part.variable is not None and not part.functions:
                    return [replace(part, categorical=True)]
                raise self.foreign(factor)
        return [self._part(tree)]

    def _part(self, node: ast.expr) -> Part:
        match node:
            case ast.Call(ast.Name(function), [inner], []) if function in FUNCTIONS:
                part = self._part(inner)
                return replace(part, functions=(*part.functions, function))
            case ast.Call(ast.Name("lag"), [inner, steps], []):
                part, count = self._part(inner), ast.unparse(steps)
                if part.variable is not None and re.fullmatch(r"[-+]?\d{1,9}", count):
                    return replace(part, lag=part.lag + int(count))
            case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", word := ast.unparse(node)):
                name = self._aliases.get(word, word)
                if name not in self.names and name != TREND:
                    raise self.unknown(name)
                return Part(name if name in self.names else None)
        raise self.foreign(ast.unparse(node))

    def unknown(self, name: str) -> ClimregError:
        return ClimregError(
            f"The formula names {name!r}, which the data lack. They have {listing(self.names, 30)}."
        )

    def foreign(self, code: str) -> OptionError:
        return OptionError(
            f"{self.spelled(code.strip())[:80]!r} is outside the vocabulary of formulas, which is "
            f"{_VOCABULARY}. Compute anything else beforehand, as a variable."
        )


def _expand(right: str, dot: Sequence[str], reader: _Reader) -> list[list[str]]:
    """Give the factors of each term. The intercept has none."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if power := re.search(r"[\w.]+\s*(\*\*|\^)\s*\d+", right):
        raise OptionError(
            f"In a formula {reader.spelled(power[0])} is no power, but the variable crossed with "
            "itself. Write poly(x, 2)."
        )
    # Each crossing may double the terms, and a power of a sum grows faster still.
    orders = [int(order) for order in re.findall(r"(?:\*\*|\^)\s*(\d+)", right)]
    if (
        len(re.findall(r"(?<!\*)\*(?!\*)", right)) > _MOST_CROSSINGS
        or sum(orders) > 3 * max(1, len(orders))
        or re.search(r"\d\s*\)*\s*(\*\*|\^)\s*\d+\s*\)*\s*(\*\*|\^)", right)
    ):
        raise OptionError(
            f"A formula may cross with * {_MOST_CROSSINGS} times, and raise a sum to the third "
            "power. Write the interactions that you want with a colon."
        )
    # A dot is written out here, so that the size of what it makes is known before it is made.
    every = f"({' + '.join(dot)})" if dot else "1"
    right = re.sub(r"(?<![\w.])\.(?![\w.])", lambda _: every, right)
    check_term_count(_most_terms(right))
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        found = parser.get_terms(right).root
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        cause = reader.spelled(str(error).split("\n")[0])
        raise OptionError(
            f"The formula {reader.text[:80]!r} cannot be read ({cause}). Its vocabulary is "
            f"{_VOCABULARY}."
        ) from None
    return [[factor.expr for factor in term.factors if factor.expr != "1"] for term in found]


def _most_terms(right: str) -> int:
    """Bound the number of terms that the operators make, by arithmetic on counts."""
    counts = re.sub(r"\w+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", "x", right)
    counts = re.sub(r"(?:\*\*|\^)\s*(\d+)", lambda power: "^" + "I" * int(power[1]), counts)
    while inner := re.search(r"\(([^()]*)\)", counts):
        counts = f"{counts[: inner.start()]}#{_terms_in_sum(inner[1])}{counts[inner.end() :]}"
    return _terms_in_sum(counts)


def _terms_in_sum(text: str) -> int:
    """Count the terms of a sum with no brackets, where "#5" is five terms and "^II" squares."""
    total = 0
    for product in re.split(r"[-+]", text):
        crossed = 1
        for interaction in product.split("*"):
            count = 1
            for factor in interaction.split(":"):
                base, _, power = factor.strip().partition("^")
                counted = re.fullmatch(r"#(\d+)\s*", base)
                size = int(counted[1]) if counted else 1
                count *= sum(math.comb(size, k + 1) for k in range(max(1, power.count("I"))))
            crossed *= 1 + count
        total += crossed - 1
    return total


def _terms(factors: list[list[Part]]) -> list[Term]:
    if not factors:
        return [Term(INTERCEPT, (), INTERCEPT)]
    names = [part_name(each[0]) for each in factors]
    group = ":".join(
        f"poly({name}, {len(each)})" if each[1:] else name
        for name, each in zip(names, factors, strict=True)
    )
    return [
        Term(":".join(map(part_name, parts)), parts, group) for parts in itertools.product(*factors)
    ]


def _with_plain_lags(terms: list[Term]) -> list[Term]:
    """Name a variable's only lag as the option `lags` does: after the variable."""
    uses = [part.variable for term in terms for part in term.parts]

    def renamed(term: Term) -> Term:
        if len(term.parts) != 1 or (part := term.parts[0]) != Part(part.variable, part.lag):
            return term
        name = part.variable or TREND
        return replace(
            term,
            name=name if uses.count(part.variable) == 1 else term.name,
            group=name if term.group == term.name else term.group,
        )

    return [renamed(term) for term in terms]
