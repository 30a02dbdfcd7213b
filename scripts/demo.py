"""Sends the examples through a server twice. The results stay in build/demo."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.e2e import harness
from tests.support import khronos

FOLDER = khronos.ROOT / "build/demo"
EXAMPLES = khronos.ROOT / "examples"
JOBS = [
    "reduce.spv -o variants/ --spec OPERATION=0,1,2 --bind p.columns=1024 --bind p.row_stride=1024",
    "material.spv -o material.plain.spv --bind scene.fog_mode=0",
    "blur.kg -o blur.c --bind src.stride.0=1 --bind dst.stride.0=1",
]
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


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    os.chdir(FOLDER)
    shutil.copy(EXAMPLES / "blur.kg", FOLDER)
    for shader in EXAMPLES / "reduce.comp", EXAMPLES / "material.frag":
        subprocess.run([khronos.path("glslc"), shader, "-o", f"{shader.stem}.spv"], check=True)

    server = harness.Server(Path("server.log"))
    try:
        print(f"A server listens on {server.address}.")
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
