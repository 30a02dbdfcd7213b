"""The parts of a draw, member for member as draw.h explains them. Enumerants are Vulkan's."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


class DescriptorType(enum.IntEnum):
    SAMPLER = 0
    COMBINED_IMAGE_SAMPLER = 1
    SAMPLED_IMAGE = 2
    STORAGE_IMAGE = 3
    UNIFORM_TEXEL_BUFFER = 4
    STORAGE_TEXEL_BUFFER = 5
    UNIFORM_BUFFER = 6
    STORAGE_BUFFER = 7
    INPUT_ATTACHMENT = 10


class ViewType(enum.IntEnum):
    LINE = 0
    PLANE = 1
    VOLUME = 2
    CUBE = 3
    LINE_ARRAY = 4
    PLANE_ARRAY = 5
    CUBE_ARRAY = 6


class Usage(enum.IntFlag):
    SAMPLED = 0x04
    STORAGE = 0x08
    COLOUR_TARGET = 0x10
    DEPTH_TARGET = 0x20
    INPUT_ATTACHMENT = 0x80


class StageKind(enum.IntEnum):
    VERTEX = 0x01
    GEOMETRY = 0x08
    FRAGMENT = 0x10


class Topology(enum.IntEnum):
    POINTS = 0
    TRIANGLES = 3


@dataclass(frozen=True)
class Image:
    buffer: int
    view_type: ViewType
    format: int
    usage: Usage
    texel_size: int
    width: int
    height: int
    depth: int = 1
    layers: int = 1
    levels: int = 1
    samples: int = 1
    sparse: bool = False


@dataclass(frozen=True)
class Descriptor:
    set: int
    binding: int
    type: DescriptorType
    resource: int = 0
    texel_format: int = 0
    linear: bool = False
    mirrored: bool = False
    compare: bool = False


@dataclass(frozen=True)
class Stage:
    kind: StageKind
    module: bytes
    entry: str = "main"
    spec: Mapping[int, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Attribute:
    location: int
    format: int
    offset: int


@dataclass(frozen=True)
class Attachment:
    slot: int
    image: int
    written: int = 0


@dataclass(frozen=True)
class Draw:
    stages: Sequence[Stage]
    descriptors: Sequence[Descriptor]
    push_constants: int
    topology: Topology
    vertices: int
    vertex_count: int
    vertex_stride: int
    attributes: Sequence[Attribute]
    targets: Sequence[Attachment] = ()
    inputs: Sequence[Attachment] = ()


@dataclass(frozen=True)
class Address:
    buffer: int
    offset: int
    target: int
