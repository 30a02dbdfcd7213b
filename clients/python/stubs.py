"""Generates the package foldry.v1 from the protos: stubs.py PROTO_FOLDER OUTPUT_FOLDER"""

import subprocess
import sys
from pathlib import Path


def generate(protos: Path, output: Path) -> None:
    files = sorted(str(path.relative_to(protos)) for path in protos.glob("foldry/v1/*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I."]
    for arguments in (
        [f"--python_out={output}", f"--pyi_out={output}", *files],
        [f"--grpc_python_out={output}", "foldry/v1/service.proto"],
    ):
        subprocess.run([*protoc, *arguments], cwd=protos, check=True)
    (output / "foldry/v1/__init__.py").touch()


if __name__ == "__main__":
    generate(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
