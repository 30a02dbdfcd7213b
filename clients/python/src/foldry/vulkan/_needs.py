"""Reads what a graph's SPIR-V needs of a device."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from foldry.vulkan._api import DeviceError

_MAGIC = 0x07230203
_HEADER_WORDS = 5
# Opcodes.
_EXECUTION_MODE, _CAPABILITY = 16, 17
_TYPE_BOOL, _TYPE_INT, _TYPE_FLOAT, _TYPE_ARRAY, _TYPE_POINTER = 20, 21, 22, 28, 32
_CONSTANT, _FUNCTION, _VARIABLE, _ACCESS_CHAIN = 43, 54, 59, 65
_INTEGER_ATOMICS, _FLOAT_ATOMIC_ADD = range(227, 243), 6035
_SUBGROUP_OPERATIONS = range(333, 367)
# A storage class.
_WORKGROUP = 4

_FLOAT_MODES = {4461: "SignedZeroInfNanPreserve", 4462: "RoundingModeRTE"}
_CAPABILITIES = {
    1: None,  # Shader
    9: "shaderFloat16",
    10: "shaderFloat64",
    11: "shaderInt64",
    22: "shaderInt16",
    39: "shaderInt8",
    61: "VK_SUBGROUP_FEATURE_BASIC_BIT",
    63: "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
    64: "VK_SUBGROUP_FEATURE_BALLOT_BIT",
    65: "VK_SUBGROUP_FEATURE_SHUFFLE_BIT",
    4433: "storageBuffer16BitAccess",
    4448: "storageBuffer8BitAccess",
    # The feature depends on how these are used.
    12: None,  # Int64Atomics
    4466: None,  # SignedZeroInfNanPreserve
    4467: None,  # RoundingModeRTE
    6033: None,  # AtomicFloat32AddEXT
}


@dataclass(frozen=True)
class Needs:
    features: frozenset[str]
    # In bytes, of the entry point that has most.
    workgroup_memory: int


def _instructions(module: bytes) -> Iterator[tuple[int, list[int]]]:
    words = memoryview(module).cast("I").tolist() if len(module) % 4 == 0 else []
    if len(words) <= _HEADER_WORDS or words[0] != _MAGIC:
        raise ValueError('this is no SPIR-V module; compile the graph with emit="spirv"')
    at = _HEADER_WORDS
    while at < len(words):
        end = at + (words[at] >> 16)
        if not at < end <= len(words):
            raise ValueError("the SPIR-V module is damaged; compile the graph again")
        yield words[at] & 0xFFFF, words[at + 1 : end]
        at = end


def needs(module: bytes) -> Needs:
    features: set[str | None] = set()
    constants: dict[int, int] = {}
    # By id: the bytes of types and of what pointers point to, and which pointers are a workgroup's.
    sizes: dict[int, int] = defaultdict(int)
    in_workgroup: set[int] = set()
    float_types: set[int] = set()
    arrays_by_function: list[set[int]] = []
    for opcode, operands in _instructions(module):
        if opcode == _CAPABILITY:
            if operands[0] not in _CAPABILITIES:
                raise DeviceError(f"SPIR-V capability {operands[0]} is unknown; upgrade foldry")
            features.add(_CAPABILITIES[operands[0]])
        elif opcode == _EXECUTION_MODE and operands[1] in _FLOAT_MODES:
            features.add(f"shader{_FLOAT_MODES[operands[1]]}Float{operands[2]}")
        elif opcode in (_TYPE_BOOL, _TYPE_INT, _TYPE_FLOAT):
            sizes[operands[0]] = 4 if opcode == _TYPE_BOOL else operands[1] // 8
            if opcode == _TYPE_FLOAT:
                float_types.add(operands[0])
        elif opcode == _CONSTANT:
            constants[operands[1]] = operands[2]
        elif opcode == _TYPE_ARRAY:
            sizes[operands[0]] = sizes[operands[1]] * constants[operands[2]]
        elif opcode == _TYPE_POINTER:
            sizes[operands[0]] = sizes[operands[2]]
        elif opcode == _VARIABLE and operands[2] == _WORKGROUP:
            sizes[operands[1]] = sizes[operands[0]]
            in_workgroup.add(operands[1])
        elif opcode == _FUNCTION:
            arrays_by_function.append(set())
        elif opcode == _ACCESS_CHAIN and operands[2] in in_workgroup:
            arrays_by_function[-1].add(operands[2])
            in_workgroup.add(operands[1])
        elif opcode == _FLOAT_ATOMIC_ADD or (
            opcode in _INTEGER_ATOMICS and sizes[operands[0]] == 8
        ):
            place = "Shared" if operands[2] in in_workgroup else "Buffer"
            kind = "Float32AtomicAdd" if opcode == _FLOAT_ATOMIC_ADD else "Int64Atomics"
            features.add(f"shader{place}{kind}")
        elif opcode in _SUBGROUP_OPERATIONS:
            extended_sizes = (2,) if operands[0] in float_types else (1, 2, 8)
            if sizes[operands[0]] in extended_sizes:
                features.add("shaderSubgroupExtendedTypes")
    return Needs(
        frozenset(filter(None, features)),
        max((sum(sizes[array] for array in arrays) for arrays in arrays_by_function), default=0),
    )
