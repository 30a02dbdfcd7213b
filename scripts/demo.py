"""Builds the examples through a glslc link and a server, twice. The results stay in build/demo."""

import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from tests.e2e import harness
from tests.support import khronos

FOLDER = khronos.ROOT / "build/demo"
EXAMPLES = khronos.ROOT / "examples"
SHADER_BUILD = [
    f"{EXAMPLES / shader} -O --target-env=vulkan1.{minor} -MD -o shaders/{shader}.{minor}.spv"
    for shader in ("reduce.comp", "material.frag", "cmake/scale.comp")
    for minor in range(4)
]
JOBS = [
    "reduce.spv -o variants/ --spec OPERATION=0,1,2 --bind p.columns=1024 --bind p.row_stride=1024",
    "material.spv -o material.plain.spv --bind scene.fog_mode=0",
    "blur.kg -o blur.c --bind src.stride.0=1 --bind dst.stride.0=1",
]
CACHE = {"FOLDRY_CACHE_DIR": str(FOLDER / "cache")}
TIERS = {"TIER_COMPILED": "compiled", "TIER_MEMORY": "cache hit"}


def run(arguments: str, server: harness.Server, *unshown: str) -> str:
    print(f"\n$ foldry {arguments}")
    return harness.foldry(*shlex.split(arguments), *unshown, *server.flags).stdout


def compile_all(server: harness.Server) -> None:
    for job in JOBS:
        reports = map(json.loads, run(f"compile {job}", server, "--json").splitlines())
        for report in sorted(reports, key=lambda report: str(report["output"])):
            sizes = f"{int(report['input_bytes']):>6,} -> {int(report['output_bytes']):>6,} bytes"
            print(f"  {TIERS[report['tier']]:<10} {sizes}  {report['output']}")


def build_shaders(title: str, glslc: Path) -> dict[Path, bytes]:
    shutil.rmtree("shaders", ignore_errors=True)
    Path("shaders/cmake").mkdir(parents=True)
    start = time.perf_counter()
    for arguments in SHADER_BUILD:
        subprocess.run(
            [glslc, *arguments.rsplit(maxsplit=5)], env=harness.environment(CACHE), check=True
        )
    print(f"  {title:<28}{1000 * (time.perf_counter() - start):>7,.0f} ms")
    return {path: path.read_bytes() for path in Path("shaders").rglob("*.spv*")}


def show_drop_in() -> None:
    link = khronos.ROOT / "build/shim/glslc"
    print(f"A build of {len(SHADER_BUILD)} shaders runs glslc, and then {link}.")
    try:
        expected = build_shaders("glslc", khronos.path("glslc"))
        for title in "the link, with a cold cache", "the link, with a warm one":
            if build_shaders(title, link) != expected:
                raise SystemExit("The link wrote other files than glslc.")
        print("All three wrote the same files.\n\n$ foldry stats")
        print(harness.foldry("stats", env=CACHE).stdout)
    finally:
        harness.foldry("daemon", "stop", env=CACHE)


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    os.chdir(FOLDER)
    show_drop_in()
    shutil.copy(EXAMPLES / "blur.kg", FOLDER)
    shutil.copy(EXAMPLES / "reduce.comp", FOLDER)
    for shader in EXAMPLES / "reduce.comp", EXAMPLES / "material.frag":
        subprocess.run([khronos.path("glslc"), shader, "-o", f"{shader.stem}.spv"], check=True)

    server = harness.Server(Path("server.log"))
    try:
        print(f"Foldry also specialises shaders. A server listens on {server.address}.")
        print(run("inspect reduce.spv", server))
        print("The first time, its workers compile each job.")
        compile_all(server)
        print("\nThe second time, its cache answers.")
        compile_all(server)
        print("\nA result's signature describes the folded code: the unused texture is gone.")
        print(run("inspect material.plain.spv", server))
    finally:
        server.stop()
    print(f"The results are in {FOLDER}.")


if __name__ == "__main__":
    main()
