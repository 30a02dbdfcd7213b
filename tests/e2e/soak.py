"""Kills workers, servers and Redis at random while clients compile, and checks every result.

./dev run python -m tests.e2e.soak --kills 200
"""

import argparse
import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e import inputs
from tests.e2e.harness import Server, contents, foldry, free_port, reports

CLIENTS = 2
JOBS_A_BATCH = 60


def random_job(chance: random.Random, folder: Path) -> dict[str, object]:
    """From a space small enough that every tier gets hits, and large enough for misses."""
    kind = chance.random()
    if kind < 0.2:
        bind = {"data.stride.0": chance.randrange(200)}
        emit = chance.choice(["EMIT_SPIRV", "EMIT_C", "EMIT_GRAPH"])
        return {"input": f"{folder}/scale.kg", "bind": bind, "options": {"emit": emit}}
    if kind < 0.23:
        return {"input": f"{folder}/truncated.spv"}
    spec = {"TILE": int(chance.expovariate(1 / 20)), "FAST": chance.random() < 0.1}
    options = {"then": ["--compact-ids"]} if kind < 0.26 else {}
    return {"input": f"{folder}/m{chance.randrange(30)}.spv", "spec": spec, "options": options}


class Farm:
    """Two replicas with small caches, over one Redis."""

    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        port = str(free_port())
        self._redis_command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self._folder = folder
        self._start_redis()
        cleanup.callback(self._kill_redis)
        self.servers: list[Server] = []
        for name in "ab":
            caches = "--cache-dir", folder / name, "--redis", f"redis://127.0.0.1:{port}"
            flags = "-j", 2, "--memory-cache-size", "512KiB", "--verify-hits", 0.02, *caches
            self.servers.append(Server(folder / f"{name}.log", *flags))
            cleanup.callback(self.servers[-1].stop, signal.SIGKILL)

    def _start_redis(self) -> None:
        quiet = subprocess.DEVNULL
        self._redis = subprocess.Popen(self._redis_command, cwd=self._folder, stdout=quiet)

    def _kill_redis(self) -> None:
        self._redis.kill()
        self._redis.wait()

    def kill_one(self, chance: random.Random) -> str:
        server = chance.choice(self.servers)
        victim = chance.choice(["worker", "worker", "worker", "server", "server", "redis"])
        if victim == "redis":
            self._kill_redis()
            self._start_redis()
        elif victim == "worker" and (workers := server.workers()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(chance.choice(workers), signal.SIGKILL)
        else:
            assert not server.events("verify_mismatch")
            assert server.stop(signal.SIGKILL) == -signal.SIGKILL, server.log.read_text()
            server.start()
            victim = "server"
        return victim


def check_batch(chance: random.Random, folder: Path, sources: Path, servers: str) -> list[str]:
    """Compares a batch with a fresh local compile of it, and returns each job's tier."""
    jobs = [{**random_job(chance, sources), "output": f"{n}"} for n in range(JOBS_A_BATCH)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        served, local, jobs_file = (Path(scratch, name) for name in ("served", "local", "jobs"))
        served.mkdir()
        local.mkdir()
        jobs_file.write_text("\n".join(map(json.dumps, jobs)))
        flags = "--server", servers, "--no-fallback", "--wait", 60
        results = reports("--jobs", jobs_file, *flags, cwd=served, status=None)
        foldry("compile", "--jobs", jobs_file, "--no-cache", cwd=local, status=None)
        assert len(results) == len(jobs)
        expected = contents(local)
        assert len(expected) == sum("truncated" not in str(job["input"]) for job in jobs)
        for result in results:
            # To lose two workers in a row is the one way in which a good job may fail.
            if "crashed a worker twice" in result.get("error", {}).get("message", ""):
                expected.pop(result["output"], None)
                result["tier"] = "killed twice"
        assert contents(served) == expected
        return [result["tier"] for result in results]


def soak(folder: Path, kills: int, seed: int) -> collections.Counter[str]:
    """Returns the number of kills by victim and of jobs by tier."""
    sources = folder / "sources"
    inputs.write_modules(sources, 30)
    (sources / "scale.kg").write_text(inputs.GRAPH)
    (sources / "truncated.spv").write_bytes(inputs.module()[:200])
    tally = collections.Counter[str]()
    stop = threading.Event()

    with contextlib.ExitStack() as cleanup:
        farm = Farm(folder, cleanup)
        addresses = ",".join(server.address for server in farm.servers)

        def client(number: int) -> list[str]:
            chance, answers = random.Random(f"{seed} {number}"), list[str]()
            while not stop.is_set():
                answers += check_batch(chance, folder, sources, addresses)
            return answers

        pool = cleanup.enter_context(ThreadPoolExecutor(CLIENTS))
        cleanup.callback(stop.set)
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        chance = random.Random(seed)
        while tally.total() < kills and not any(future.done() for future in clients):
            time.sleep(chance.uniform(0.02, 0.25))
            tally[farm.kill_one(chance)] += 1
        stop.set()
        for future in clients:
            tally.update(future.result())
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, count in sorted(soak(Path(folder), arguments.kills, arguments.seed).items()):
            print(f"{name:20}{count}")


if __name__ == "__main__":
    main()
