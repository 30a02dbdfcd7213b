"""Reads from a module what a draw needs and the signature does not say, such as image shapes."""

import enum
import re
from dataclasses import dataclass

from tests.support import khronos


class Dim(enum.Enum):
    LINE = "1D"
    PLANE = "2D"
    VOLUME = "3D"
    CUBE = "Cube"
    BUFFER = "Buffer"
    SUBPASS = "SubpassData"


@dataclass(frozen=True)
class ImageType:
    scalar: str  # as in the signature: "f32", "i32" or "u32"
    dim: Dim
    depth: bool
    arrayed: bool
    multisampled: bool
    format: str  # SPIR-V's name, such as "Rgba8" or "Unknown"
    attachment_index: int
    sparse: bool  # the module asks whether texels are resident


class Declarations:
    def __init__(self, code: bytes) -> None:
        text = khronos.disassemble(code, "--raw-id")
        self._definitions: dict[str, list[str]] = {
            result: rest.split() for result, rest in re.findall(r"^(%\d+) = (.*)", text, re.M)
        }
        self._decorations = {
            (target, name): int(value)
            for target, name, value in re.findall(r"^OpDecorate (%\d+) (\w+) (\d+)$", text, re.M)
        }
        self._switches = re.findall(r"^OpSwitch (%\d+) %\d+ (.*)", text, re.M)
        self._sparse = "= OpImageSparse" in text

    def cases(self, spec_id: int) -> list[int]:
        """The values that have an arm of their own in a switch on a specialisation constant."""
        return [
            int(literal)
            for selector, arms in self._switches
            if self._decorations.get((selector, "SpecId")) == spec_id
            for literal in arms.split()[::2]
        ]

    def image_at(self, set_: int, binding: int) -> ImageType:
        for variable in self._decorated(DescriptorSet=set_, Binding=binding):
            content = self._content(variable)
            while content[0] in ("OpTypeArray", "OpTypeRuntimeArray", "OpTypeSampledImage"):
                content = self._definitions[content[1]]
            if content[0] == "OpTypeImage":
                _, scalar, dim, depth, arrayed, multisampled, _, format_ = content[:8]
                index = self._decorations.get((variable, "InputAttachmentIndex"), 0)
                flags = depth == "1", arrayed == "1", multisampled == "1"
                return ImageType(
                    self._type_name(scalar), Dim(dim), *flags, format_, index, self._sparse
                )
        raise LookupError(f"the module has no image at set {set_}, binding {binding}")

    def member_types(self, storage: str, location: int) -> list[str]:
        """The members of the Input or Output struct at a location, as the signature names types."""
        for variable in self._decorated(Location=location):
            content = self._content(variable)
            if self._definitions[variable][2] == storage and content[0] == "OpTypeStruct":
                return [self._type_name(member) for member in content[1:]]
        return []

    def _decorated(self, **values: int) -> list[str]:
        return [
            result
            for result, words in self._definitions.items()
            if words[0] == "OpVariable"
            and all(self._decorations.get((result, key)) == values[key] for key in values)
        ]

    def _content(self, variable: str) -> list[str]:
        pointer = self._definitions[self._definitions[variable][1]]
        return self._definitions[pointer[-1]]

    def _type_name(self, type_id: str) -> str:
        match self._definitions[type_id]:
            case ["OpTypeFloat", width]:
                return f"f{width}"
            case ["OpTypeInt", width, signed]:
                return f"{'i' if signed == '1' else 'u'}{width}"
            case ["OpTypeVector" | "OpTypeMatrix", element, count]:
                return f"{self._type_name(element)}x{count}"
            case ["OpTypeArray", element, length]:
                return f"{self._type_name(element)}[{self._definitions[length][-1]}]"
        return "struct"
