"""Tells tinygrad how to lower a kernel, and renders the result as a graph."""

from google.protobuf import text_format
from tinygrad.codegen.decomp.transcendental import xexp2, xlog2
from tinygrad.device import Compiler
from tinygrad.dtype import DType, dtypes
from tinygrad.renderer import Renderer
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UOp, UPat

from foldry.tinygrad.compiler import FoldryCompiler, graph_of, source_of
from foldry.tinygrad.translate import OPCODES, TYPES, translate
from foldry.v1 import graph_pb2

_EXPONENTIALS = {Ops.EXP2: xexp2, Ops.LOG2: xlog2}


class _Source(str):
    """A graph in binary form, which prints as text for DEBUG=4."""

    def __str__(self) -> str:
        return text_format.MessageToString(graph_pb2.Graph.FromString(graph_of(self)))


class _GraphRenderer(Renderer):
    compiler: Compiler = FoldryCompiler()

    def render(self, uops: list[UOp]) -> str:
        return _Source(source_of(translate(uops).SerializeToString()))

    def supported_dtypes(self) -> set[DType]:
        return set(TYPES)  # tinygrad emulates the 8-bit floats with these.


class FoldryCPURenderer(_GraphRenderer):
    """Asks for loops, the outer ones of which become the launch, and for tinygrad's polynomials."""

    has_local = False
    # tinygrad reads only the keys.
    code_for_op = dict.fromkeys(OPCODES.keys() - _EXPONENTIALS.keys(), str)


class FoldryGPURenderer(_GraphRenderer):
    """Asks for workgroups, workgroup memory and barriers, within Vulkan's usual limits."""

    global_max = (65535, 65535, 65535)
    local_max = (1024, 1024, 64)
    shared_max = 16384
    code_for_op = dict.fromkeys(OPCODES, str)
    # Vulkan has these functions for 16 and 32 bits only.
    extra_matcher = PatternMatcher(
        [
            (
                UPat(tuple(_EXPONENTIALS), dtypes.float64, name="call"),
                lambda call: _EXPONENTIALS[call.op](call.src[0]),
            )
        ]
    )
