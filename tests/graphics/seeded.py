"""Seeded values that make shaders do their work: things land in view, indices fit, loops end."""

import random
import struct
from dataclasses import dataclass

from tests.graphics.scene import INTEGERS, Unsupported

# The codes of the struct module, by the signature's name for a type.
CODES = {"i8": "b", "i16": "h", "i32": "i", "i64": "q", "f16": "e", "f32": "f", "f64": "d"}
CODES |= {"u8": "B", "u16": "H", "u32": "I", "u64": "Q", "bool": "I"}


def pack(scalar: str, value: int | float) -> bytes:
    if scalar not in CODES:
        raise Unsupported(f"a value of type {scalar}")
    return struct.pack(f"<{CODES[scalar]}", value)


def rounded(scalar: str, value: float) -> float:
    return float(struct.unpack(f"<{CODES[scalar]}", pack(scalar, value))[0])


def parameter(rng: random.Random, scalar: str, integers: int = INTEGERS) -> int | float:
    """A float is well above 0, since it may be a loop's step, a divisor or the base of a power."""
    if scalar in ("f16", "f32", "f64"):
        return rounded(scalar, rng.uniform(0.25, 1.25))
    return rng.randrange(2 if scalar == "bool" else integers)


def matrix_element(rng: random.Random, scalar: str, diagonal: bool) -> float:
    """Near the identity, so that a transformed point stays near where it was."""
    return rounded(scalar, diagonal + rng.uniform(-0.25, 0.25))


def varying(rng: random.Random, scalar: str, integers: int) -> int | float:
    """A float is mostly inside a texture, and sometimes outside it or negative."""
    return rng.uniform(-0.5, 1.25) if scalar == "f32" else rng.randrange(integers)


@dataclass(frozen=True)
class Format:
    number: int  # its VkFormat
    code: str  # of one channel, for the struct module
    channels: int
    normalised: bool = False

    @property
    def size(self) -> int:
        return struct.calcsize(self.code) * self.channels

    def texels(self, rng: random.Random, count: int, integers: int = INTEGERS) -> bytes:
        values = range(count * self.channels)
        if self.code in "ef":
            return struct.pack(f"<{len(values)}{self.code}", *[rng.random() for _ in values])
        limit = 256 ** struct.calcsize(self.code) if self.normalised else integers
        return struct.pack(f"<{len(values)}{self.code}", *rng.choices(range(limit), k=len(values)))


DEPTH_FORMAT = Format(126, "f", 1)

# What an attribute, a target or an image of unknown format gets. It loses no bit of a result.
WIDE_FORMATS = {"u32": Format(107, "I", 4), "i32": Format(108, "i", 4), "f32": Format(109, "f", 4)}

# By SPIR-V's names.
IMAGE_FORMATS = {
    "R8": Format(9, "B", 1, normalised=True),
    "Rgba8": Format(37, "B", 4, normalised=True),
    "Rgba8ui": Format(41, "B", 4),
    "R16f": Format(76, "e", 1),
    "Rg16f": Format(83, "e", 2),
    "Rgba16f": Format(97, "e", 4),
    "R32ui": Format(98, "I", 1),
    "R32i": Format(99, "i", 1),
    "R32f": Format(100, "f", 1),
    "Rg32f": Format(103, "f", 2),
    "Rgba32ui": WIDE_FORMATS["u32"],
    "Rgba32i": WIDE_FORMATS["i32"],
    "Rgba32f": WIDE_FORMATS["f32"],
}
