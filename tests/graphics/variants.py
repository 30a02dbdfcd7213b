"""The ways in which a module is compiled, each telling Foldry more than the one before."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldry.v1.signature_pb2 import SpecConstant

from tests.graphics import blocks, compiler, seeded
from tests.graphics.compiler import Module
from tests.graphics.declarations import Declarations
from tests.graphics.scene import INTEGERS, KnownField

NAMES = ("defaults", "specialised", "bound")

# It keeps the command line within the system's limit.
MAX_BOUND_FIELDS = 2000


@dataclass(frozen=True)
class Variant:
    name: str
    options: Sequence[str]
    spec: Mapping[int, bytes]  # what the driver needs to make the same of the input


def variants(
    path: Path, source: Module, fields: Sequence[KnownField], seed: int
) -> Iterator[Variant]:
    """Leaves out a variant that would only repeat the one before it."""
    yield Variant("defaults", [], {})

    rng, constants = random.Random(seed), source.signature.spec_constants
    spec: dict[int, bytes] = {}
    options: list[str] = []
    if constants:
        declarations = Declarations(source.code)
        spec = {it.id: _spec_value(rng, it, declarations.cases(it.id)) for it in constants}
        options = [f"--spec-bits={id_}={int.from_bytes(spec[id_], 'little')}" for id_ in spec]
        fields = _fields_left(path, options, fields)
    fields = fields[:MAX_BOUND_FIELDS]
    options += _bind([field for field in fields if isinstance(field.value, int)])
    if options:
        yield Variant("specialised", options, spec)

    if floats := _bind([field for field in fields if isinstance(field.value, float)]):
        yield Variant("bound", options + floats, spec)


def _fields_left(path: Path, spec: Sequence[str], fields: Sequence[KnownField]) -> list[KnownField]:
    """A constant may shorten an array in a block, whose lost elements cannot be bound."""
    signature = compiler.compile_module(path, [*spec, "--keep-bindings"]).signature
    left = {
        scalar
        for block in [*signature.resources, *signature.push_constants]
        for field in block.fields
        for scalar, _ in blocks.scalars(field)
    }
    return [field for field in fields if field.path in left]


def _bind(fields: Sequence[KnownField]) -> list[str]:
    return [f"--bind={field.path}={field.value!r}" for field in fields]


def _spec_value(rng: random.Random, constant: SpecConstant, cases: Sequence[int]) -> bytes:
    if constant.type == "bool":
        return seeded.pack("bool", constant.default_value == "false")
    if constant.type[0] == "f":
        # Near its default it keeps its sense, as a near plane that lies before a far one.
        factor = seeded.parameter(rng, constant.type)
        return seeded.pack(constant.type, factor * (float(constant.default_value) or 0.5))
    default = int(constant.default_value)
    # A value without an arm often leaves outputs unwritten, and those may hold anything.
    others = [case for case in cases if case != default]
    # It may also be an array's length, which must neither be 0 nor outgrow its block.
    highest = min(default, INTEGERS) if default > 0 else INTEGERS - 1
    return seeded.pack(constant.type, rng.choice(others or range(1, highest + 1)))
