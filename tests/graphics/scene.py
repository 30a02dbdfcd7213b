"""All that a draw reads and writes, gathered piece by piece."""

import random
from dataclasses import dataclass, field

from tests.support import vulkan
from tests.support.draw import Address, Attachment, Descriptor, Draw, Image

# Pixels along each side of a picture. That is within one of lavapipe's tiles, so one thread shades
# it, and atomics and stores come in the same order every time.
SIDE = 32

# Integers are counts, modes and indices, so they stay below this. It is also the length of each
# array of descriptors or layers that we size.
INTEGERS = 4

# The descriptor set of the stages and the probes that we add. It is lavapipe's last.
OUR_SET = 7


class Unsupported(Exception):
    """The renderer cannot build or observe something that the module has. The message names it."""


@dataclass(frozen=True)
class KnownField:
    """One scalar of a uniform or push-constant block, as `--bind` takes it."""

    path: str
    value: int | float


@dataclass(frozen=True)
class Output:
    """A buffer in which a shader's work shows, as a row of pixels, vertices or words."""

    buffer: int
    item_size: int
    coverage_only: bool = False  # the rasteriser chooses the values, and the shader only where


@dataclass
class Scene:
    rng: random.Random
    integers: int = INTEGERS  # seeded integers are below this
    buffers: list[bytes] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the buffers, for messages
    images: list[Image] = field(default_factory=list)
    addresses: list[Address] = field(default_factory=list)
    descriptors: list[Descriptor] = field(default_factory=list)
    input_attachments: list[Attachment] = field(default_factory=list)
    fills: list[Draw] = field(default_factory=list)  # they come first, to fill multisampled images
    known_fields: list[KnownField] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)

    def add_buffer(self, name: str, contents: bytes) -> int:
        self.buffers.append(contents)
        self.names.append(name)
        return len(self.buffers) - 1

    def add_image(self, image: Image) -> int:
        self.images.append(image)
        return len(self.images) - 1

    def render(self, draw: Draw) -> list[bytes]:
        """Returns every buffer and image as it is afterwards, written or not."""
        draws = [*self.fills, draw]
        return vulkan.run(self.buffers, images=self.images, draws=draws, addresses=self.addresses)
