"""Builds the descriptors that Foldry's signature lists for an entry point."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

from foldry.v1.signature_pb2 import EntryPoint, Resource, ResourceKind, Signature

from tests.graphics import blocks, images, seeded
from tests.graphics.declarations import Declarations, Dim
from tests.graphics.scene import INTEGERS, OUR_SET, SIDE, Output, Scene, Unsupported
from tests.support.draw import Attachment, Descriptor, DescriptorType, Usage

_USAGES = {
    DescriptorType.STORAGE_IMAGE: Usage.STORAGE,
    DescriptorType.INPUT_ATTACHMENT: Usage.INPUT_ATTACHMENT,
}
_SAMPLER_AND_IMAGE = {"SAMPLER", "SAMPLED_IMAGE", "COMBINED_IMAGE_SAMPLER"}


def used_bindings(signature: Signature, entry: EntryPoint) -> dict[tuple[int, int], list[Resource]]:
    bindings = defaultdict(list)
    for use in entry.resources:
        resource = signature.resources[use.resource]
        bindings[resource.set, resource.binding].append(resource)
    return bindings


def safe_integers(signature: Signature) -> int:
    """Robust access does not cover an index into an array of descriptors, so each must fit."""
    return min([INTEGERS, *(r.array_size for r in signature.resources if r.array_size > 1)])


def add_push_constants(scene: Scene, signature: Signature) -> int:
    return blocks.add_block(scene, [p for p in signature.push_constants if p.used], bindable=True)


def add_descriptors(
    scene: Scene, signature: Signature, entry: EntryPoint, declarations: Declarations
) -> None:
    for (set_, binding), aliases in used_bindings(signature, entry).items():
        if set_ >= OUR_SET:
            raise Unsupported(f"a descriptor set above {OUR_SET - 1}")
        for element in range(max(alias.array_size or INTEGERS for alias in aliases)):
            # Samplers differ from each other, so that taking the wrong one shows.
            style = binding + element
            slot = Descriptor(
                set_, binding, _type(aliases), linear=style % 3 != 2, mirrored=style % 2 == 1
            )
            scene.descriptors.append(_filled(scene, slot, element, aliases, declarations))


def _type(aliases: Sequence[Resource]) -> DescriptorType:
    kinds = {ResourceKind.Name(alias.kind).removeprefix("RESOURCE_KIND_") for alias in aliases}
    # HLSL declares a texture and its sampler apart, often on one binding.
    if len(kinds) > 1 and kinds <= _SAMPLER_AND_IMAGE:
        return DescriptorType.COMBINED_IMAGE_SAMPLER
    name = " and ".join(sorted(kinds))
    if name not in DescriptorType.__members__:
        raise Unsupported(f"a binding of kind {name}")
    return DescriptorType[name]


def _filled(
    scene: Scene,
    slot: Descriptor,
    element: int,
    aliases: Sequence[Resource],
    declarations: Declarations,
) -> Descriptor:
    if slot.type is DescriptorType.SAMPLER:
        return slot
    if slot.type is DescriptorType.UNIFORM_BUFFER:
        buffer = blocks.add_block(scene, aliases, bindable=aliases[0].array_size == 1)
        return dataclasses.replace(slot, resource=buffer)
    if slot.type is DescriptorType.STORAGE_BUFFER:
        buffer = blocks.add_block(scene, aliases, bindable=False)
        scene.outputs.append(Output(buffer, 4))
        return dataclasses.replace(slot, resource=buffer)

    declared = declarations.image_at(slot.set, slot.binding)
    format_ = images.format_of(declared)
    if declared.dim is Dim.BUFFER:
        buffer = scene.add_buffer(
            aliases[0].name, format_.texels(scene.rng, SIDE * SIDE, scene.integers)
        )
        scene.outputs.append(Output(buffer, format_.size))
        return dataclasses.replace(slot, resource=buffer, texel_format=format_.number)

    usage = _USAGES.get(slot.type, Usage.SAMPLED)
    image = images.add_image(scene, aliases[0].name, declared, usage)
    if usage == Usage.STORAGE:
        scene.outputs.append(Output(scene.images[image].buffer, format_.size))
    if usage == Usage.INPUT_ATTACHMENT:
        scene.input_attachments.append(Attachment(declared.attachment_index + element, image))
    linear = slot.linear and declared.scalar == "f32"
    compare = format_ is seeded.DEPTH_FORMAT
    return dataclasses.replace(slot, resource=image, linear=linear, compare=compare)
