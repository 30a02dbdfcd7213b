"""Corrects operations that tinygrad would expand wrongly, in the kernels of our devices alone."""

import math

import tinygrad.codegen
from tinygrad.dtype import dtypes
from tinygrad.renderer import Renderer
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UOp, UPat, graph_rewrite


def _pow(call: UOp) -> UOp:
    """As C's pow.

    tinygrad's own tests the exponent through a cast to int32, which is undefined for a large one,
    and leaves the special cases to luck.
    """
    wide, bits = dtypes.float32, dtypes.int32
    if call.dtype == dtypes.float64:
        wide, bits = dtypes.float64, dtypes.int64
    base, exponent = (source.cast(wide) for source in call.src)
    signed = base.bitcast(bits) < 0
    size = signed.where(-base, base)
    power = size.ne(1).where((size.log2() * exponent).exp2(), size.const_like(1))

    fraction, half = exponent.trunc().ne(exponent), exponent * 0.5
    odd = fraction.logical_not() & half.trunc().ne(half)
    power = (odd & signed).where(-power, power)
    has_no_value = fraction & (base < 0) & base.ne(-math.inf)
    power = has_no_value.where(power.const_like(math.nan), power)
    return exponent.ne(0).where(power, power.const_like(1)).cast(call.dtype)


_CORRECTIONS = PatternMatcher([(UPat(Ops.POW, dtypes.floats, name="call"), _pow)])
_lower = tinygrad.codegen.full_rewrite_to_sink


def _correct_and_lower(ast: UOp, ren: Renderer, optimize: bool = True) -> UOp:
    if ren.target.device.startswith("FOLDRY"):
        ast = graph_rewrite(ast, _CORRECTIONS, name="Foldry's corrections")
    return _lower(ast, ren, optimize)


def install() -> None:
    """A renderer's own patterns come too late: tinygrad expands POW in its first step."""
    tinygrad.codegen.full_rewrite_to_sink = _correct_and_lower
