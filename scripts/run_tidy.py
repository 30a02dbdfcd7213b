"""Runs clang-tidy on a unity build: run_tidy.py BUILD_FOLDER [TARGET]..."""

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def units(build: Path) -> list[tuple[str, Path]]:
    """Returns the target and the file of each translation unit that holds our own code."""
    found = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        target = re.search(r"CMakeFiles/([^/]+)\.dir/", entry["command"])
        if target and (file.parent.name == "Unity" or build not in file.parents):
            found.append((target[1], file))
    return found


def is_clean(build: Path, target: str, file: Path) -> bool:
    start = time.monotonic()
    command = ["clang-tidy", "--quiet", "-p", str(build), str(file)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    verdict = f"failed\n{run.stdout}{run.stderr}" if run.returncode else "clean"
    print(f"{target} ({time.monotonic() - start:.0f} s): {verdict}", flush=True)
    return run.returncode == 0


def main() -> None:
    build, wanted = Path(sys.argv[1]).resolve(), set(sys.argv[2:])
    found = units(build)
    targets = {target for target, _ in found}
    if unknown := wanted - targets:
        sys.exit(f"No target {', '.join(sorted(unknown))}; there are: {' '.join(sorted(targets))}")
    chosen = [unit for unit in found if not wanted or unit[0] in wanted]
    # A unity file's size follows its number of sources, and the longest runs should start first.
    chosen.sort(key=lambda unit: -unit[1].stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: is_clean(build, *unit), chosen))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
