"""The Khronos programs: those under .tools/khronos, or else those on PATH."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ToolError(Exception):
    """A program is missing, or refused its input. The message holds what it printed."""


def path(name: str) -> Path:
    found = shutil.which(name, path=ROOT / ".tools/khronos/bin") or shutil.which(name)
    if found is None:
        raise ToolError(f"{name} is not installed; run ./dev setup")
    return Path(found)


def lavapipe_environment() -> dict[str, str]:
    """What a process needs to use the driver under .tools/khronos, if there is one."""
    env = {"MESA_SHADER_CACHE_DISABLE": "true"}
    for manifest in (ROOT / ".tools/khronos").glob("share/vulkan/icd.d/*.json"):
        # A driver from conda-forge needs the newer C++ library that it was built for.
        library = ROOT / ".tools/khronos/lib/libstdc++.so.6"
        env |= {"VK_ICD_FILENAMES": str(manifest), "LD_PRELOAD": str(library)}
    return env


def _run(name: str, *arguments: str, stdin: bytes) -> bytes:
    run = subprocess.run([path(name), *arguments], input=stdin, capture_output=True, check=False)
    if run.returncode:
        raise ToolError(f"{name}: {(run.stderr + run.stdout).decode(errors='replace')}")
    return run.stdout


def assemble(text: str, target: str = "vulkan1.2") -> bytes:
    return _run("spirv-as", "--target-env", target, "-o", "-", "-", stdin=text.encode())


def disassemble(module: bytes, *flags: str) -> str:
    return _run("spirv-dis", "--no-indent", "--no-color", *flags, "-", stdin=module).decode()


def validate(module: bytes, target: str = "vulkan1.3") -> None:
    _run("spirv-val", "--target-env", target, "--scalar-block-layout", "-", stdin=module)


def compile_glsl(text: str, *flags: str) -> bytes:
    """Compiles an unoptimised compute shader for Vulkan 1.2, unless the flags say otherwise."""
    defaults = "-fshader-stage=compute", "--target-env=vulkan1.2"
    return _run("glslc", *defaults, *flags, "-o", "-", "-", stdin=text.encode())


def optimize(module: bytes, *flags: str) -> bytes:
    return _run("spirv-opt", *(flags or ["-O"]), "-o", "-", "-", stdin=module)
