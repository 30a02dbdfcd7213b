"""Judges one module: it must stay valid, and render the same bits before and after Foldry."""

import contextlib
import enum
import shutil
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldry.v1.signature_pb2 import EntryPoint

from tests.graphics import compiler, opaque, pictures, shots, variants
from tests.graphics.compiler import Module
from tests.graphics.pictures import Content
from tests.graphics.scene import Unsupported
from tests.graphics.shots import Shot
from tests.graphics.variants import Variant
from tests.support import khronos, vulkan

# How many seeds are tried for a picture that varies.
ATTEMPTS = 4

# The oldest environment for each minor version of SPIR-V 1.
_TARGETS = ["vulkan1.0", *["vulkan1.1"] * 3, "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"]


class Verdict(enum.Enum):
    AGREES = "agree"
    AGREES_CONSTANT = "agree, on one value all over"
    BLANK = "blank before and after"
    DRIVER_FOLDS = "differ, only while the driver can fold"
    UNSTEADY = "differ, as the input does from itself"
    DIFFERS = "differ otherwise"
    FAULT = "refused, or made invalid"
    NOT_RENDERED = "stay valid, but are not rendered"
    OTHER_STAGE = "stay valid, and are of another stage"
    INVALID_INPUT = "are invalid as they come"


_AGREEMENTS = {
    Content.VARIED: Verdict.AGREES,
    Content.CONSTANT: Verdict.AGREES_CONSTANT,
    Content.BLANK: Verdict.BLANK,
}


@dataclass(frozen=True)
class Result:
    variant: str
    verdict: Verdict
    reason: str = ""


@dataclass(frozen=True)
class Settings:
    options: Sequence[str] = ()  # for `foldry compile`, after the variant's own
    variants: Sequence[str] = variants.NAMES
    seed: int = 0
    evidence: Path | None = None  # a folder for the modules and options of what fails


class _Fault(Exception):
    """Foldry refused a valid module, or gave an invalid one."""


def compare(path: Path, settings: Settings) -> list[Result]:
    """One result for each variant of each vertex or fragment entry point, or one for the module."""
    try:
        target = _environment(path.read_bytes())
    except khronos.ToolError as error:
        return [Result("defaults", Verdict.INVALID_INPUT, _first_line(error))]
    try:
        return list(_Comparison(path, compiler.inspect(path), target, settings).results())
    except compiler.Refused as error:
        return [Result("defaults", Verdict.FAULT, _first_line(error))]


def _environment(code: bytes) -> str:
    """The oldest Vulkan under which the module is valid. Its result is held to the same."""
    order = "<" if code.startswith(b"\x03\x02") else ">"
    (version,) = struct.unpack(f"{order}I", code[4:8].ljust(4, b"\0"))
    *older, newest = dict.fromkeys(_TARGETS[min(version >> 8 & 0xFF, len(_TARGETS) - 1) :])
    for target in older:
        with contextlib.suppress(khronos.ToolError):
            khronos.validate(code, target)
            return target
    khronos.validate(code, newest)
    return newest


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@dataclass(frozen=True)
class _Comparison:
    path: Path
    source: Module
    target: str
    settings: Settings

    def results(self) -> Iterator[Result]:
        entries = [e for e in self.source.signature.entry_points if e.stage in shots.STAGES]
        if not entries:
            yield self._only_validated(Verdict.OTHER_STAGE, "")
        for entry in entries:
            try:
                shot, picture = self._best_shot(entry)
            except Unsupported as error:
                yield self._only_validated(Verdict.NOT_RENDERED, f"it has {error}")
                continue
            except vulkan.VulkanError as error:
                yield self._only_validated(Verdict.NOT_RENDERED, f"on the input, {error}")
                continue
            fields = shot.scene.known_fields
            for variant in variants.variants(self.path, self.source, fields, self.settings.seed):
                if variant.name in self.settings.variants:
                    yield Result(variant.name, *self._judge(shot, variant, picture))

    def _best_shot(self, entry: EntryPoint) -> tuple[Shot, list[bytes]]:
        tried = []
        for attempt in range(ATTEMPTS):
            shot = shots.set_up(self.source, entry, self.settings.seed * ATTEMPTS + attempt)
            picture = shot.render(self.source, {})
            tried.append((pictures.content(shot.scene, picture), shot, picture))
            if tried[-1][0] is Content.VARIED:
                break
        return max(tried, key=lambda attempt: attempt[0])[1:]

    def _only_validated(self, verdict: Verdict, reason: str) -> Result:
        try:
            self._compile(Variant("defaults", [], {}))
        except _Fault as fault:
            return Result("defaults", Verdict.FAULT, str(fault))
        return Result("defaults", verdict, reason)

    def _compile(self, variant: Variant) -> Module:
        result = None
        try:
            result = compiler.compile_module(self.path, [*variant.options, *self.settings.options])
            khronos.validate(result.code, self.target)
        except (compiler.Refused, khronos.ToolError) as error:
            self._keep_evidence(variant, result)
            raise _Fault(_first_line(error)) from error
        return result

    def _judge(self, shot: Shot, variant: Variant, at_defaults: list[bytes]) -> tuple[Verdict, str]:
        try:
            result = self._compile(variant)
            expected = shot.render(self.source, variant.spec) if variant.spec else at_defaults
        except _Fault as fault:
            return Verdict.FAULT, str(fault)
        except vulkan.VulkanError as error:
            return Verdict.NOT_RENDERED, f"on the input, {error}"
        try:
            difference = pictures.difference(shot.scene, expected, shot.render(result, {}))
            if difference is None:
                return _AGREEMENTS[pictures.content(shot.scene, expected)], ""
        except vulkan.VulkanError as error:
            self._keep_evidence(variant, result)
            return Verdict.DIFFERS, f"on the output, {error}"
        self._keep_evidence(variant, result)
        with contextlib.suppress(vulkan.VulkanError):
            if shot.render(self.source, variant.spec) == expected:
                return self._explain(shot, variant, result, difference)
        return Verdict.UNSTEADY, difference

    def _explain(
        self, shot: Shot, variant: Variant, result: Module, difference: str
    ) -> tuple[Verdict, str]:
        """Compares again, as exactly, where the driver must compute just what each module says."""

        def render_opaque(module: Module, spec: Mapping[int, bytes]) -> list[bytes]:
            code = opaque.hide_floats(module.code)
            khronos.validate(code, self.target)
            return shot.render(Module(code, module.signature), spec)

        try:
            before, after = render_opaque(self.source, variant.spec), render_opaque(result, {})
        except (khronos.ToolError, vulkan.VulkanError) as error:
            return (
                Verdict.DIFFERS,
                f"{difference}. Floats could not be hidden: {_first_line(error)}",
            )
        if remaining := pictures.difference(shot.scene, before, after):
            return Verdict.DIFFERS, f"{difference}. With floats hidden, {remaining}"
        if pictures.content(shot.scene, before) is Content.BLANK:
            return Verdict.DIFFERS, f"{difference}. With floats hidden, both are blank"
        return Verdict.DRIVER_FOLDS, difference

    def _keep_evidence(self, variant: Variant, result: Module | None) -> None:
        if self.settings.evidence is None:
            return
        folder = self.settings.evidence.joinpath(*self.path.resolve().parts[1:], variant.name)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "input.spv").write_bytes(self.source.code)
        (folder / "options").write_text("\n".join([*variant.options, *self.settings.options, ""]))
        if result is not None:
            (folder / "output.spv").write_bytes(result.code)
