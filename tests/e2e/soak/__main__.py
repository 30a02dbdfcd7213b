"""Does harm to a small farm at random while clients compile, and checks every result.

It needs a mount namespace of its own, for a disk that it can fill:

./dev run unshare -rm python -m tests.e2e.soak --faults 10000
"""

import argparse
import collections
import contextlib
import functools
import json
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e import harness
from tests.e2e.soak import load
from tests.e2e.soak.farm import Farm

# The caches are full after the first quarter. From the second to the last, the median may grow by
# this much. Each thread that asks the bucket keeps up to 16 connections. A shorter run than the
# last figure says nothing about leaks.
MOST_GROWTH = {"bytes": 4 << 20, "descriptors": 32}
FAULTS_THAT_SHOW_LEAKS = 2000


def weigh(farm: Farm) -> dict[str, int]:
    sample = {}
    for name, pid in farm.steady.items():
        assert harness.is_running(pid), f"the {name} has ended"
        sample[f"{name} bytes"] = harness.private_bytes(pid)
        sample[f"{name} descriptors"] = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return sample


def by_quarter(samples: list[dict[str, int]]) -> dict[str, list[int]]:
    size = len(samples) // 4
    quarters = [samples[start * size :][:size] for start in range(4)]
    return {
        name: [statistics.median_low(sample[name] for sample in part) for part in quarters]
        for name in samples[0]
    }


def soak(folder: Path, count: int, seed: int) -> dict[str, object]:
    sources = folder / "sources"
    load.write_sources(sources)
    faults, results = collections.Counter[str](), collections.Counter[str]()
    samples = []
    stop = threading.Event()

    def repeat(number: int, check: Callable[[random.Random], list[str]]) -> list[str]:
        chance, outcomes = random.Random(f"{seed} {number}"), list[str]()
        while not stop.is_set():
            outcomes += check(chance)
        return outcomes

    with contextlib.ExitStack() as cleanup:
        farm = Farm(folder, cleanup)
        checks = [
            *[functools.partial(load.check_batch, sources=sources, servers=farm.addresses)] * 2,
            *(
                functools.partial(load.check_drop_in, sources=sources, daemon=d)
                for d in farm.daemons
            ),
        ]
        pool = cleanup.enter_context(ThreadPoolExecutor(len(checks)))
        cleanup.callback(stop.set)
        clients = [pool.submit(repeat, *numbered) for numbered in enumerate(checks)]
        chance, kinds = random.Random(seed), farm.faults()
        while faults.total() < count and not any(client.done() for client in clients):
            time.sleep(chance.uniform(0, 0.03))
            (name,) = chance.choices(list(kinds), [weight for weight, _ in kinds.values()])
            faults[name] += kinds[name][1](chance)
            samples.append(weigh(farm))
        stop.set()
        for client in clients:
            results.update(client.result())
        assert not any(server.events("verify_mismatch") for server in farm.servers)
        hits = {
            tier: farm.servers[0].metric("foldry_cache_lookups_total", tier=tier, result="hit")
            for tier in ("memory", "disk", "shared", "bucket")
        }
    return {"faults": faults, "results": results, "hits": hits, "quarters": by_quarter(samples)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", "--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = soak(Path(folder), arguments.faults, arguments.seed)
    print(json.dumps(report, indent=1))
    quarters = report["quarters"]
    assert isinstance(quarters, dict)
    for name, (_, second, _, last) in quarters.items():
        is_flat = last - second <= MOST_GROWTH[name.split()[1]]
        assert is_flat or arguments.faults < FAULTS_THAT_SHOW_LEAKS, f"{name} has grown"


if __name__ == "__main__":
    main()
