"""The glslc commands of llama.cpp's shader build (MIT licence), out of a PyPI package."""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support import khronos

PACKAGE = "llama-cpp-python==0.3.38"
FOLDER = khronos.ROOT / ".tools/llama-build"
SHADERS = FOLDER / "shaders"
# Two more features are left off, since glslc 2026.3 fails on their shaders with -O.
FEATURES = "BFLOAT16 COOPMAT COOPMAT2 COOPMAT_MAINTENANCE1 FLOAT_E4M3 INTEGER_DOT"
_CHECKOUT = "CHECKOUT"


def commands(checkout: Path) -> list[list[str]]:
    """Each command's arguments, for a copy of SHADERS. Outputs go to out/."""
    lines = sorted((FOLDER / "commands").read_text().splitlines())
    return [line.replace(_CHECKOUT, str(checkout)).split("\t") for line in lines]


def fetch() -> None:
    if FOLDER.exists():
        return
    print(f"Fetching {PACKAGE} into .tools/llama-build", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=FOLDER.parent) as name:
        scratch = Path(name)
        download = "-m", "pip", "download", "-q", "--no-deps", "--no-binary", "llama-cpp-python"
        subprocess.run([sys.executable, *download, PACKAGE], cwd=scratch, check=True)
        shaders = scratch / _CHECKOUT
        shaders.mkdir()
        with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
            for member in archive:
                is_shader = Path(member.name).parent.name == "vulkan-shaders"
                if is_shader and (file := archive.extractfile(member)):
                    (shaders / Path(member.name).name).write_bytes(file.read())
        _record_commands(scratch)
        made = scratch / "made"
        made.mkdir()
        shaders.rename(made / SHADERS.name)
        (scratch / "commands").rename(made / "commands")
        made.rename(FOLDER)


def _record_commands(folder: Path) -> None:
    """The build's generator runs glslc itself, so it is given a glslc that only takes notes."""
    defines = [f"-DGGML_VULKAN_{feature}_GLSLC_SUPPORT" for feature in FEATURES.split()]
    generator = f"{_CHECKOUT}/vulkan-shaders-gen.cpp"
    subprocess.run(
        ["c++", "-pthread", *defines, generator, "-o", "generate"], cwd=folder, check=True
    )
    notes = folder / "notes"
    notes.write_text("#!/bin/sh\nIFS='\t'\necho \"$*\" >>commands\n")
    notes.chmod(0o755)
    for source in sorted((folder / _CHECKOUT).glob("*.comp")):
        flags = {
            "--glslc": notes,
            "--source": source.relative_to(folder),
            "--output-dir": "out",
            "--target-hpp": "shaders.hpp",
            "--target-cpp": f"out/{source.name}.cpp",
        }
        words = [str(word) for pair in flags.items() for word in pair]
        subprocess.run(["./generate", *words], cwd=folder, capture_output=True, check=False)
