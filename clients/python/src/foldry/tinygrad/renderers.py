"""Tells tinygrad how to lower a kernel, and renders the result as a graph."""

from google.protobuf import text_format
from tinygrad.codegen.decomp.transcendental import xexp2, xlog2, xsin
from tinygrad.dtype import DType, dtypes
from tinygrad.renderer import Renderer
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UOp, UPat

from foldry.tinygrad.compiler import FoldryCompiler
from foldry.tinygrad.translate import MNEMONICS, TYPES, translate
from foldry.v1 import graph_pb2

_TRANSCENDENTALS = {Ops.EXP2: xexp2, Ops.LOG2: xlog2, Ops.SIN: xsin}


class _GraphRenderer(Renderer):
    compiler = FoldryCompiler()

    def render(self, uops: list[UOp]) -> str:
        graph = graph_pb2.Graph.FromString(translate(uops).SerializeToString())
        return text_format.MessageToString(graph)

    def supported_dtypes(self) -> set[DType]:
        return set(TYPES)  # tinygrad emulates bfloat16 and the 8-bit floats with these.


class FoldryCPURenderer(_GraphRenderer):
    """Asks for plain loops, and for the polynomials that tinygrad's CPU device uses."""

    has_local = False
    # tinygrad reads only the keys.
    code_for_op = dict.fromkeys(MNEMONICS.keys() - _TRANSCENDENTALS.keys(), str)


class FoldryGPURenderer(_GraphRenderer):
    """Asks for workgroups, workgroup memory and barriers, within Vulkan's usual limits."""

    global_max = (65535, 65535, 65535)
    local_max = (1024, 1024, 64)
    shared_max = 16384
    code_for_op = dict.fromkeys(MNEMONICS, str)
    # Vulkan has these functions for 16 and 32 bits only.
    extra_matcher = PatternMatcher(
        [
            (
                UPat(tuple(_TRANSCENDENTALS), dtypes.float64, name="call"),
                lambda call: _TRANSCENDENTALS[call.op](call.src[0]),
            )
        ]
    )
