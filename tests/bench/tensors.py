"""The section that times tinygrad's kernels."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.bench.measure import Figure, duration
from tests.e2e.harness import Server, environment


def tinygrad(scratch: Path) -> Iterator[Figure]:
    server = Server(scratch / "server.log")
    # In a process of its own, since tinygrad reads its settings when it is imported.
    settings = {"CC": "clang", "THREADS": "0", "PARALLEL": "0", "CACHELEVEL": "0"}
    try:
        done = subprocess.run(
            [sys.executable, "-m", "tests.tinygrad_bridge.timing"],
            env=environment(
                {"FOLDRY_SERVER": server.address, "FOLDRY_OBJECT_DIR": str(scratch), **settings}
            ),
            # Clang warns of some of tinygrad's own C.
            capture_output=True,
            text=True,
            check=False,
        )
    finally:
        server.stop()
    if done.returncode != 0:
        raise RuntimeError(f"timing tinygrad failed:\n{done.stderr}")

    times = json.loads(done.stdout)
    ours, peer = (
        statistics.geometric_mean(seconds[device] for seconds in times.values())
        for device in ("FOLDRY", "CPU")
    )
    yield Figure(
        "Run time of tinygrad's kernels",
        ours / peer,
        f"{duration(ours)} beside tinygrad's {duration(peer)}"
        f", geometric mean of {len(times)} programs",
        at_most=1.2,
    )
    ratios = {name: seconds["FOLDRY"] / seconds["CPU"] for name, seconds in times.items()}
    ranked = sorted(ratios, key=ratios.__getitem__)
    for label, name in (("The best program", ranked[0]), ("The worst program", ranked[-1])):
        ours, peer = times[name]["FOLDRY"], times[name]["CPU"]
        yield Figure(label, ratios[name], f"{name}: {duration(ours)} beside {duration(peer)}")
