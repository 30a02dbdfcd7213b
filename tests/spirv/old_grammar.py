"""old_grammar.py COMPILE_TOOL: checks that it gives valid output for all of llama.cpp's shaders."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import corpus
from tests.support import khronos


def outcome(module: Path, flags: list[str]) -> str:
    run = subprocess.run([sys.argv[1], *flags], input=module.read_bytes(), capture_output=True)
    try:
        if run.returncode:
            raise khronos.ToolError(f"status {run.returncode}: {run.stderr.decode()}")
        khronos.validate(run.stdout)
    except khronos.ToolError as error:
        print(f"{module.name}: {error}")
        return "failed"
    return "noted" if run.stderr else "known"


if __name__ == "__main__":
    modules = corpus.modules()
    # Every fourth is optimised, which must work around what the grammar lacks too.
    levels = [["-O"] if index % 4 == 0 else [] for index in range(len(modules))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(outcome, modules, levels))
    failed = outcomes.count("failed")
    print(f"{outcomes.count('noted')} modules hold something newer than the grammar")
    print(f"{len(outcomes) - failed} passed, {failed} failed")
    sys.exit(failed > 0)
