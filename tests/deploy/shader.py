"""The shader that an installation or a deployment is asked to compile."""

from pathlib import Path

from tests.e2e.harness import ROOT
from tests.support import khronos


def write_shader(folder: Path) -> Path:
    path = folder / "scale.spv"
    path.write_bytes(khronos.compile_glsl((ROOT / "examples/cmake/scale.comp").read_text()))
    return path


def assert_specialised(path: Path, tile: int) -> None:
    """The file is that shader, valid, with this workgroup size and no constant left open."""
    khronos.validate(path.read_bytes())
    text = khronos.disassemble(path.read_bytes())
    assert f"OpConstant %uint {tile}\n" in text or f"LocalSize {tile} 1 1" in text
    assert "OpSpecConstant" not in text
