"""Makes seeded textures, storage images and input attachments of the types that are declared."""

import dataclasses

from tests.graphics import partners, seeded
from tests.graphics.declarations import Dim, ImageType
from tests.graphics.scene import INTEGERS, SIDE, Scene, Unsupported
from tests.support.draw import Attachment, Draw, Image, Topology, Usage, ViewType

LEVELS = 3
SAMPLES = 4
CUBE_FACES = 6

# A plane is as large as the picture, because shaders fetch from it at their own pixel.
_EXTENTS = {
    Dim.LINE: (SIDE, 1, 1),
    Dim.PLANE: (SIDE, SIDE, 1),
    Dim.SUBPASS: (SIDE, SIDE, 1),
    Dim.VOLUME: (8, 8, 8),
    Dim.CUBE: (8, 8, 1),
}
_VIEWS = {
    (Dim.LINE, False): ViewType.LINE,
    (Dim.LINE, True): ViewType.LINE_ARRAY,
    (Dim.PLANE, False): ViewType.PLANE,
    (Dim.PLANE, True): ViewType.PLANE_ARRAY,
    (Dim.SUBPASS, False): ViewType.PLANE,
    (Dim.VOLUME, False): ViewType.VOLUME,
    (Dim.CUBE, False): ViewType.CUBE,
    (Dim.CUBE, True): ViewType.CUBE_ARRAY,
}


def format_of(declared: ImageType) -> seeded.Format:
    if declared.depth and not declared.multisampled:
        return seeded.DEPTH_FORMAT
    if declared.format == "Unknown" and declared.scalar in seeded.WIDE_FORMATS:
        return seeded.WIDE_FORMATS[declared.scalar]
    if declared.format not in seeded.IMAGE_FORMATS:
        raise Unsupported(f"an image of {declared.scalar} in format {declared.format}")
    return seeded.IMAGE_FORMATS[declared.format]


def add_image(scene: Scene, name: str, declared: ImageType, usage: Usage) -> int:
    format_ = format_of(declared)
    view = _VIEWS[declared.dim, declared.arrayed]
    width, height, depth = extent = _EXTENTS[declared.dim]
    if declared.multisampled:
        return _add_multisampled(scene, name, declared, usage)
    layers = INTEGERS if declared.arrayed else 1
    layers *= CUBE_FACES if declared.dim is Dim.CUBE else 1
    # Lavapipe's answers about the residency of smaller levels change from run to run.
    levels = LEVELS if usage == Usage.SAMPLED and not declared.sparse else 1
    texels = sum(
        max(width >> level, 1) * max(height >> level, 1) * max(depth >> level, 1) * layers
        for level in range(levels)
    )
    buffer = scene.add_buffer(name, format_.texels(scene.rng, texels, scene.integers))
    image = Image(buffer, view, format_.number, usage, format_.size, *extent, layers, levels)
    # Lavapipe crashes when it is asked about the residency of an ordinary image.
    return scene.add_image(dataclasses.replace(image, sparse=declared.sparse))


def _add_multisampled(scene: Scene, name: str, declared: ImageType, usage: Usage) -> int:
    """No copy reaches a multisampled image, so a draw gives each sample its value."""
    if usage == Usage.STORAGE or declared.scalar != "f32":
        raise Unsupported("a multisampled image that is written or holds integers")
    if declared.sparse:
        raise Unsupported("a sparse fetch from a multisampled image, which lavapipe lacks")
    format_, view = format_of(declared), _VIEWS[declared.dim, declared.arrayed]
    seed = scene.add_buffer(name, scene.rng.randbytes(4))
    usage |= Usage.COLOUR_TARGET
    image = scene.add_image(
        Image(seed, view, format_.number, usage, format_.size, SIDE, SIDE, samples=SAMPLES)
    )
    scene.fills.append(
        Draw(
            stages=partners.sample_fillers(),
            descriptors=[],
            push_constants=seed,
            topology=Topology.TRIANGLES,
            vertices=seed,
            vertex_count=3,
            vertex_stride=0,
            attributes=[],
            targets=[Attachment(0, image, written=0b1111)],
        )
    )
    return image
