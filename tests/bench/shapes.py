"""Shaders that grow in one way each. At scale 1 each is about the size of the usual module."""

import functools
from collections.abc import Callable

from tests.support import khronos

HEADER = """#version 460
layout(constant_id = 0) const uint K = 3;
layout(binding = 0) buffer Data { uint data[]; };
"""


def _lines(count: int, template: str) -> str:
    return "".join(template.format(i=i, last=i - 1) + "\n" for i in range(1, count + 1))


def _main(body: str, declarations: str = "") -> str:
    return f"{HEADER}{declarations}void main() {{ uint x = data[0];\n{body}data[0] = x; }}"


def instructions(scale: int) -> str:
    return _main(_lines(300 * scale, "x = x * K + (x >> 3) + {i}u;"))


def blocks(scale: int) -> str:
    return _main(_lines(120 * scale, "if (x > {i}u) x -= K; else if (K == {i}u) x = 0;"))


def variables(scale: int) -> str:
    """All are alive across all of the blocks, the worst case for a table of both."""
    count = 140 * scale
    return _main(
        _lines(count, "uint v{i} = K;")
        + _lines(count, "if (x == {i}u) v{i} = x;")
        + _lines(count, "x += v{i};")
    )


def nesting(scale: int) -> str:
    """Ten levels at scale 1, and so close to SPIR-V's limit at 100."""
    work = "x = x * K + (x >> 3);" * 28
    level = "for (uint i{i} = 0; i{i} < x; ++i{i}) {{" + work + "if (x > {i}u) {{" + work
    return _main(_lines(5 * scale, level) + "}" * 10 * scale)


def functions(scale: int) -> str:
    """Each passes a constant to the next, and each global is a copy of the last."""
    count = 80 * scale
    chain = "uint g{i} = g{last} + 1;\nuint f{i}(uint k, uint x) {{ return f{last}(k, x * g{i}); }}"
    first = "uint g0 = K;\nuint f0(uint k, uint x) { return k + x; }\n"
    return _main(f"x = f{count}(K, x);", first + _lines(count, chain))


def unrolled_loops(scale: int) -> str:
    """Nests of three loops over a private array, each nest in a function that calls the last."""
    nest = (
        "uint f{i}(uint x) {{ uint sums[4] = uint[](x, 1, 2, 3);"
        " [[unroll]] for (uint a = 0; a < K; ++a) [[unroll]] for (uint b = a; b < 4; ++b)"
        " [[unroll]] for (uint c = 0; c < 2; ++c) sums[b] = sums[b] * x + sums[c];"
        " return f{last}(sums[2] + sums[3]); }}"
    )
    count = 20 * scale
    first = "#extension GL_EXT_control_flow_attributes : require\nuint f0(uint x) { return x; }\n"
    return _main(f"x = f{count}(x);", first + _lines(count, nest))


def entry_points(scale: int) -> str:
    """Assembly, in which each entry point passes a buffer down one long chain of calls."""
    count = 60 * scale
    declarations = """OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
        %void = OpTypeVoid %uint = OpTypeInt 32 0 %zero = OpConstant %uint 0
        %Data = OpTypeStruct %uint %ptr = OpTypePointer StorageBuffer %Data
        %word = OpTypePointer StorageBuffer %uint %data = OpVariable %ptr StorageBuffer
        %action = OpTypeFunction %void %taking = OpTypeFunction %void %ptr
        %f0 = OpFunction %void None %taking %p0 = OpFunctionParameter %ptr %l0 = OpLabel
        %w = OpAccessChain %word %p0 %zero OpStore %w %zero OpReturn OpFunctionEnd
    """
    callee = """%f{i} = OpFunction %void None %taking %p{i} = OpFunctionParameter %ptr
        %l{i} = OpLabel %r{i} = OpFunctionCall %void %f{last} %p{i} OpReturn OpFunctionEnd"""
    entry = f"""%e{{i}} = OpFunction %void None %action %k{{i}} = OpLabel
        %s{{i}} = OpFunctionCall %void %f{count} %data OpReturn OpFunctionEnd"""
    return (
        "OpCapability Shader OpCapability VariablePointersStorageBuffer\n"
        "OpMemoryModel Logical GLSL450\n"
        + _lines(count, 'OpEntryPoint GLCompute %e{i} "e{i}" %data')
        + _lines(count, "OpExecutionMode %e{i} LocalSize 1 1 1")
        + declarations
        + _lines(count, callee)
        + _lines(count, entry)
    )


ALL: list[Callable[[int], str]] = [
    instructions,
    blocks,
    variables,
    nesting,
    functions,
    entry_points,
]


@functools.cache
def module(shape: Callable[[int], str], scale: int) -> bytes:
    text = shape(scale)
    return khronos.compile_glsl(text) if text.startswith(HEADER) else khronos.assemble(text)
