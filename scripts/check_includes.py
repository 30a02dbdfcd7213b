"""Checks that includes point only down the layers, and that libraries stay in their folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A file may include its own layer and those below. It belongs to the longest prefix it matches.
LAYERS = [
    "service/cli/",
    "service/daemon/",
    "service/builds/",
    "service/client/",
    "service/rpc/",
    "service/jobs/",
    "service/pool/",
    "service/worker/",
    "service/sandbox/",
    "service/shim/",
    "service/tools/",
    "service/cache/",
    "service/metrics/",
    "service/base/",
    "pack/",
    "core/engine/",
    "core/",
    "core/graph/",
    "core/spirv/optimiser/",
    "core/spirv/",
    "core/scalar/",
    "core/base/",
]

GRPC = re.compile(r"grpc(pp|\+\+)?/|.*\.grpc\.pb\.h$")
GRPC_LAYERS = {"service/cli/", "service/client/", "service/rpc/"}
FILES_THREADS_AND_CLOCKS = re.compile(
    r"(chrono|ctime|time\.h|thread|mutex|shared_mutex|condition_variable|future|pthread\.h"
    r"|fstream|iostream|filesystem|unistd\.h|fcntl\.h)$|sys/|absl/(time|synchronization)/|spdlog/"
)
RAW_STRING = re.compile(r'\bR"(\w*)\(.*?\)\1"', re.S)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: str) -> str | None:
    return max((layer for layer in LAYERS if path.startswith(layer)), key=len, default=None)


def fault(layer: str, header: str) -> str | None:
    """Returns why a file in `layer` may not include `header`."""
    included = layer_of(header)
    if header.startswith((".", "tests/")):
        return "includes are spelled from the root, and the product uses nothing from tests/"
    if included and LAYERS.index(included) < LAYERS.index(layer):
        return f"{included} stands above {layer}; move what both need down"
    if GRPC.match(header) and layer not in GRPC_LAYERS:
        return f"gRPC belongs in {', '.join(sorted(GRPC_LAYERS))}"
    if layer.startswith("core/") and FILES_THREADS_AND_CLOCKS.match(header):
        return "the compiler uses no files, threads or clocks"
    if header.startswith("spirv-tools/"):
        return "the product links no SPIRV-Tools"
    return None


def faults(root: Path) -> Iterator[str]:
    for file in sorted(
        file for top in ("core", "pack", "service") for file in root.glob(f"{top}/**/*")
    ):
        if file.suffix not in (".h", ".c", ".cc"):
            continue
        path = file.relative_to(root).as_posix()
        layer = layer_of(path)
        if layer is None:
            yield f"{path}: its folder is in no layer; add it to scripts/check_includes.py"
            continue
        # A raw string holds the text of generated code, which has includes of its own.
        text = RAW_STRING.sub(
            lambda raw: "\n" * raw[0].count("\n"), file.read_text(encoding="utf-8")
        )
        for number, line in enumerate(text.splitlines(), 1):
            if (include := INCLUDE.match(line)) and (reason := fault(layer, include[1])):
                yield f"{path}:{number}: {include[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1])) or None)
