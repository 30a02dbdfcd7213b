"""The types of random shaders, with their values as GLSL, as option text and as bytes."""

import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass

# Float variables hold whole numbers of at most this size, so that a * b + c is exact even in 16
# bits, however a driver orders, fuses or rounds it.
FLOAT_LIMIT = 31


@dataclass(frozen=True)
class Numeric:
    """A scalar or a vector. Its kind is b, i, u or f."""

    kind: str
    width: int
    lanes: int = 1

    @property
    def name(self) -> str:
        if self.kind == "b":
            return "bool" if self.lanes == 1 else f"bvec{self.lanes}"
        if self.lanes > 1:
            return f"{self.kind}{self.width}vec{self.lanes}"
        return {"i": "int", "u": "uint", "f": "float"}[self.kind] + f"{self.width}_t"

    @property
    def scalar(self) -> "Numeric":
        return Numeric(self.kind, self.width)

    def with_lanes(self, lanes: int) -> "Numeric":
        return Numeric(self.kind, self.width, lanes)

    def sample(self, rng: random.Random) -> int:
        """A value for one lane, mostly of the sort that identities and ranges turn on."""
        if self.kind == "b":
            return rng.randrange(2)
        if self.kind == "f":
            return rng.choice([0, 1, -1, 2, rng.randint(-FLOAT_LIMIT, FLOAT_LIMIT)])
        half = 1 << self.width - 1
        power = 1 << rng.randrange(self.width)
        edges = [half, half - 1, power, power - 1, -power, rng.getrandbits(self.width)]
        value = rng.choice([0, 0, 1, 1, -1, 2, 3, 4, rng.randrange(9), *edges]) % (2 * half)
        return value - 2 * half if self.kind == "i" and value >= half else value

    def literal(self, value: int) -> str:
        """The value in every lane."""
        if self.kind == "b":
            return f"{self.name}({self.option_text(value)})"
        if self.kind == "f":
            return f"{self.name}({value}.0)"
        return f"{self.name}({value % (1 << self.width):#x}{'ul' if self.width == 64 else 'u'})"

    def option_text(self, value: int) -> str:
        return ("false", "true")[value] if self.kind == "b" else str(value)

    def pack(self, value: int) -> bytes:
        if self.kind == "f":
            return struct.pack({16: "<e", 32: "<f", 64: "<d"}[self.width], value)
        return value.to_bytes(self.width // 8, "little", signed=self.kind == "i")


@dataclass(frozen=True)
class Array:
    element: "Numeric | Struct"
    length: int

    @property
    def name(self) -> str:
        return f"{self.element.name}[{self.length}]"


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple["Type", ...]


Type = Numeric | Array | Struct

BOOL = Numeric("b", 32)
U32 = Numeric("u", 32)
I32 = Numeric("i", 32)
INTEGERS = [Numeric(kind, width) for kind in "iu" for width in (8, 16, 32, 64)]
FLOATS = [Numeric("f", width) for width in (16, 32, 64)]


def parts(type_: Type) -> list[tuple[str, Type]]:
    """The members, elements or lanes of a type, each with the suffix that selects it."""
    if isinstance(type_, Struct):
        return [(f".m{index}", member) for index, member in enumerate(type_.members)]
    if isinstance(type_, Array):
        return [(f"[{index}]", type_.element) for index in range(type_.length)]
    return [(f"[{index}]", type_.scalar) for index in range(type_.lanes) if type_.lanes > 1]


def walk(path: str, type_: Type) -> Iterator[tuple[str, Type]]:
    """The value itself, and all its parts at any depth."""
    yield path, type_
    for suffix, part in parts(type_):
        yield from walk(path + suffix, part)


def scalars(path: str, type_: Type) -> list[tuple[str, Numeric]]:
    return [(p, t) for p, t in walk(path, type_) if isinstance(t, Numeric) and t.lanes == 1]
