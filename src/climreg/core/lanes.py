"""Arithmetic on the values of `WIDTH` cells at once, for kernels.

The compiler runs only an innermost loop on vector registers, and a cell's work is mostly short
loops. A `Lanes` holds one double of each of several cells, so that a kernel can be written as for
one cell and still fill the registers. LLVM fits it to those that the processor has.

Lanes take the arithmetic operators, among themselves or with numbers. Comparisons give a `Mask`.
These functions can be called only from compiled code.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from climreg.core.compile import helper

# Two of the widest registers, so that a chain of steps seldom waits for its own results.
WIDTH = 16

# For annotations: neither exists outside compiled code.
Lanes = Any
Mask = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)
_DOUBLE_BYTES = 8
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
# A double of this size has no fraction, so a sum with it is rounded, and lies in its lowest bits.
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS
# The exponential of anything less is not a normal double.
_LEAST_EXPONENT = -708.0
# ln 2 in two parts, of which the first has so few digits that its multiples are exact.
_LN2_HIGH = 0.693147180369123816490
_LN2_LOW = 1.90821492927058770002e-10
# The coefficients, highest power first, of exp(x), and of 2 artanh(x) / x in x^2.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_LOG_SERIES = tuple(2 / (2 * k + 1) for k in range(8, -1, -1))


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's type for one of LLVM's vectors."""

    def __init__(self, name: str) -> None:
        super().__init__(name)


_LANES = _Vector("Lanes")
_MASK = _Vector("Mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == _LANES else _BITS)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Put a number in every lane, and leave a vector as it is."""
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(result: Any, emit: Callable[..., Any], *kinds: Any) -> tuple[Any, Any]:
    """Give an intrinsic's signature and code, where `emit` takes a builder and vectors."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in typed))

    return result(*kinds), generate


def _unary(result: Any, emit: Callable[..., Any]) -> Callable[[Any], Any]:
    return intrinsic(lambda _, a: _lanewise(result, emit, a))  # type: ignore[no-any-return]


def _binary(result: Any, emit: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    return intrinsic(lambda _, a, b: _lanewise(result, emit, a, b))  # type: ignore[no-any-return]


def _define(operators: list[Any], result: Any, emit: Callable[..., Any]) -> None:
    """Give binary operators a meaning where either side is a vector."""

    def typer(a: Any, b: Any) -> Any:
        return result if isinstance(a, _Vector) or isinstance(b, _Vector) else None

    # An `overload` would compile a function for each operator and each pair of types.
    _, generate = _lanewise(result, emit)
    for symbol in operators:
        type_callable(symbol)(lambda _: typer)
        for kinds in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
            lower_builtin(symbol, *kinds)(generate)


def _arithmetic(name: str) -> Callable[..., Any]:
    # A product and a sum may be fused, but nothing is reordered.
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, [a])

    return emit


def _emit_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _emit_any(builder: Any, mask: Any) -> Any:
    return builder.icmp_unsigned("!=", _emit_bits(builder, mask), ir.IntType(64)(0))


def _across_lanes(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Reduce a vector to one number, by combining its halves until one lane is left."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            places = ir.VectorType(ir.IntType(32), half)
            front = builder.shuffle_vector(vector, vector, places(list(range(half))))
            back = builder.shuffle_vector(vector, vector, places(list(range(half, 2 * half))))
            vector = combine(builder, front, back)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


def _emit_power_of_two(builder: Any, rounded: Any) -> Any:
    biased = builder.add(builder.bitcast(rounded, _INTEGERS), _INTEGERS(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, _INTEGERS(_MANTISSA_BITS)), _DOUBLES)


def _emit_exponent(builder: Any, value: Any) -> Any:
    above = builder.sub(builder.bitcast(value, _INTEGERS), _INTEGERS(_ROOT_HALF_BITS))
    exponent = builder.ashr(above, _INTEGERS(_MANTISSA_BITS))
    return builder.sitofp(builder.trunc(exponent, ir.VectorType(ir.IntType(32), WIDTH)), _DOUBLES)


_define([operator.add, operator.iadd], _LANES, _arithmetic("fadd"))
_define([operator.sub, operator.isub], _LANES, _arithmetic("fsub"))
_define([operator.mul, operator.imul], _LANES, _arithmetic("fmul"))
_define([operator.truediv], _LANES, _arithmetic("fdiv"))
_define([operator.lt], _MASK, _comparison("<"))
_define([operator.le], _MASK, _comparison("<="))
_define([operator.gt], _MASK, _comparison(">"))
_define([operator.ge], _MASK, _comparison(">="))
_define([operator.eq], _MASK, _comparison("=="))
_define([operator.and_], _MASK, ir.IRBuilder.and_)
_define([operator.or_], _MASK, ir.IRBuilder.or_)

# Lanes that all hold one number.
full = _unary(_LANES, lambda _, value: value)
sqrt = _unary(_LANES, _llvm_function("sqrt"))
absolute = _unary(_LANES, _llvm_function("fabs"))
# Where either is NaN, these two give the second.
minimum = _binary(_LANES, _choice("<"))
maximum = _binary(_LANES, _choice(">"))
# These give one number from all the lanes. In `bits`, the first lane has the lowest bit.
any_of = _unary(types.boolean, _emit_any)
bits = _unary(types.int64, _emit_bits)
total = _unary(types.float64, _across_lanes(_arithmetic("fadd")))
greatest = _unary(types.float64, _across_lanes(_choice(">")))
# 2^k, from k + `_ROUNDER`.
_power_of_two = _unary(_LANES, _emit_power_of_two)
# The k that puts value / 2^k between sqrt(1/2) and sqrt(2).
_exponent = _unary(_LANES, _emit_exponent)


@intrinsic  # type: ignore[untyped-decorator]
def where(_: object, mask: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """`where(mask, a, b)` gives `a` in the lanes of the mask, and `b` in the others."""
    return _lanewise(_LANES, ir.IRBuilder.select, mask, a, b)


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """Point to the vector at `array[index]`, and count the elements left on the last axis."""
    array_type, index_type = signature.args[:2]
    if array_type.layout != "C":
        raise TypeError(f"Lanes lie in contiguous arrays, not in {array_type}.")
    array = context.make_array(array_type)(context, builder, args[0])
    indices = [(args[1], index_type)]
    if isinstance(index_type, types.BaseTuple):
        indices = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    places = [context.cast(builder, *pair, types.intp) for pair in indices]
    element = cgutils.get_item_pointer(context, builder, array_type, array, places)
    n_left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], places[-1])
    vector_type = ir.VectorType(context.get_data_type(array_type.dtype), WIDTH)
    return builder.bitcast(element, vector_type.as_pointer()), n_left


def _copy_first(builder: Any, target: Any, source: Any, n_left: Any) -> None:
    """Copy a vector, or its first `n_left` doubles if those are fewer."""
    is_short = builder.icmp_signed("<", n_left, n_left.type(WIDTH))
    with builder.if_else(is_short, likely=False) as (short, whole):
        with short:
            cgutils.raw_memcpy(builder, target, source, n_left, _DOUBLE_BYTES)
        with whole:
            builder.store(builder.load(source, align=_DOUBLE_BYTES), target, align=_DOUBLE_BYTES)


@intrinsic  # type: ignore[untyped-decorator]
def load(_: object, array: Any, index: Any) -> tuple[Any, Any]:
    """`load(array, index)` reads `WIDTH` numbers from that element on, which must all exist."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, _ = _locate(context, builder, signature, args)
        values = builder.load(address, align=array.dtype.bitwidth // 8)
        if array.dtype == types.float64:
            return values
        if array.dtype == types.float32:
            return builder.fpext(values, _DOUBLES)
        return (builder.sitofp if array.dtype.signed else builder.uitofp)(values, _DOUBLES)

    return _LANES(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: object, array: Any, index: Any, value: Any) -> tuple[Any, Any]:
    """`store(array, index, lanes)` writes `WIDTH` doubles from that element on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, _ = _locate(context, builder, signature, args)
        vector = _as_vector(context, builder, args[2], signature.args[2])
        builder.store(vector, address, align=_DOUBLE_BYTES)

    return types.void(array, index, value), generate


@intrinsic  # type: ignore[untyped-decorator]
def load_within(_: object, array: Any, index: Any) -> tuple[Any, Any]:
    """Load doubles as far as the end of the last axis. Any lanes beyond it are zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = cgutils.alloca_once_value(builder, _DOUBLES(None))
        _copy_first(builder, vector, *_locate(context, builder, signature, args))
        return builder.load(vector)

    return _LANES(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_within(_: object, array: Any, index: Any, value: Any) -> tuple[Any, Any]:
    """Store as far as the end of the last axis."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, n_left = _locate(context, builder, signature, args)
        vector = _as_vector(context, builder, args[2], signature.args[2])
        _copy_first(builder, address, cgutils.alloca_once_value(builder, vector), n_left)

    return types.void(array, index, value), generate


@helper
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Evaluate a polynomial whose highest power comes first."""
    # The even and the odd powers are summed apart, so that neither waits for the other.
    square = x * x
    leading = full(coefficients[0])
    following = full(coefficients[1])
    for place in range(2, len(coefficients) - 1, 2):
        leading = leading * square + coefficients[place]
        following = following * square + coefficients[place + 1]
    if len(coefficients) % 2:
        return following * x + (leading * square + coefficients[-1])
    return leading * x + following


@helper
def exp(x: Lanes) -> Lanes:
    """Give exp(x) for x up to 709. It is zero where it would be under 1e-307."""
    rounded = x * (1 / math.log(2)) + _ROUNDER
    exponent = rounded - _ROUNDER
    remainder = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    value = polynomial(_EXP_SERIES, remainder) * _power_of_two(rounded)
    return where(x < _LEAST_EXPONENT, 0.0, value)


@helper
def log_and_inverse(x: Lanes) -> tuple[Lanes, Lanes]:
    """Give log(x) and 1 / x for the price of one division, for x from 1e-307 to 1e307."""
    exponent = _exponent(x)
    mantissa = x * _power_of_two(_ROUNDER - exponent)
    reciprocal = 1.0 / ((mantissa + 1.0) * x)
    ratio = (mantissa - 1.0) * x * reciprocal
    return _log_from_parts(exponent, ratio), (mantissa + 1.0) * reciprocal


@helper
def log1p(x: Lanes) -> Lanes:
    """Give log(1 + x), for x from zero to 1e307."""
    exponent = _exponent(x + 1.0)
    scale = _power_of_two(_ROUNDER - exponent)
    # This is the mantissa of 1 + x, less one, in a form that keeps the digits of a small x.
    excess = x * scale + (scale - 1.0)
    return _log_from_parts(exponent, excess / (excess + 2.0))


@helper
def _log_from_parts(exponent: Lanes, ratio: Lanes) -> Lanes:
    """Give the logarithm of 2^exponent times a mantissa m, where `ratio` is (m - 1) / (m + 1)."""
    return exponent * math.log(2) + ratio * polynomial(_LOG_SERIES, ratio * ratio)
