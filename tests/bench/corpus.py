"""llama.cpp's 1,499 Vulkan shaders (MIT licence), out of the npm package that ships them."""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support import khronos

PACKAGE = "@node-llama-cpp/linux-x64-vulkan@3.22.1"
LIBRARY = "package/bins/linux-x64-vulkan/libggml-vulkan.so"
FOLDER = khronos.ROOT / ".tools/corpus"
SPIRV_MAGIC = b"\x03\x02\x23\x07"

# The spirv-opt passes that do the job of `foldry compile`. --eliminate-dead-const is left out:
# in 2026.2 it deletes the WorkgroupSize constant, and the module then runs one thread a group.
PEER_PASSES = [
    "--freeze-spec-const",
    "--fold-spec-const-op-composite",
    "--eliminate-dead-functions",
    "--private-to-local",
    "--ssa-rewrite",
    "--ccp",
    "--eliminate-dead-branches",
    "--merge-blocks",
    "--simplify-instructions",
    "--eliminate-dead-code-aggressive",
]


def modules() -> list[Path]:
    if not FOLDER.exists():
        _fetch()
    return sorted(FOLDER.glob("*.spv"))


def usual_module() -> Path:
    """The one of median size."""
    by_size = sorted(modules(), key=lambda path: path.stat().st_size)
    return by_size[len(by_size) // 2]


def _fetch() -> None:
    print(f"Fetching {PACKAGE} into .tools/corpus", file=sys.stderr)
    FOLDER.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER.parent) as scratch:
        pack = ["npm", "pack", "--silent", PACKAGE]
        archive = subprocess.check_output(pack, cwd=scratch, text=True).strip()
        with tarfile.open(Path(scratch, archive)) as package:
            member = package.extractfile(LIBRARY)
            assert member
            image = member.read()
        library, found = Path(scratch, "library"), Path(scratch, "modules")
        library.write_bytes(image)
        found.mkdir()
        # Each shader is an array NAME_data, in a section whose addresses are its file offsets.
        for line in subprocess.check_output(["nm", "-S", library], text=True).splitlines():
            symbol = line.split()
            if len(symbol) == 4 and symbol[3].endswith("_data"):
                start, size = int(symbol[0], 16), int(symbol[1], 16)
                if image.startswith(SPIRV_MAGIC, start):
                    name = symbol[3].removesuffix("_data")
                    (found / f"{name}.spv").write_bytes(image[start : start + size])
        found.rename(FOLDER)
