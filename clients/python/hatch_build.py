"""Generates foldry.v1 from proto/ at every build, so that no copy of the stubs can go stale."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def generate(protos: Path, output: Path) -> None:
    script = Path(__file__).with_name("stubs.py")
    subprocess.run([sys.executable, script, protos, output], check=True)


class StubHook(BuildHookInterface):  # type: ignore[type-arg]
    _scratch: str | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).resolve()
        # An sdist carries its own copy of the protos.
        protos = root / "proto" if (root / "PKG-INFO").exists() else root.parent.parent / "proto"
        if not (protos / "foldry/v1").is_dir():
            raise FileNotFoundError(f"{protos} is missing: build in a whole checkout of Foldry")
        if self.target_name == "sdist":
            build_data["force_include"][str(protos / "foldry")] = "proto/foldry"
        elif version == "editable":
            generate(protos, root / "src")
        else:
            self._scratch = tempfile.mkdtemp()
            generate(protos, Path(self._scratch))
            build_data["force_include"][f"{self._scratch}/foldry/v1"] = "foldry/v1"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch)
