"""Runs the real foldry program: commands, and servers on loopback.

FOLDRY names another binary than build/bin/foldry.
"""

import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
FOLDRY = Path(os.environ.get("FOLDRY", ROOT / "build/bin/foldry")).resolve()

# Only a failing test waits this long.
PATIENCE = 60.0

T = TypeVar("T")
Argument = str | int | float | Path


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment without the user's settings, and with the project's tools."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("FOLDRY_")}
    clean["PATH"] = f"{ROOT / '.tools/khronos/bin'}{os.pathsep}{clean.get('PATH', '')}"
    return {**clean, **(extra or {})}


def foldry(
    *arguments: Argument, env: Mapping[str, str] | None = None, status: int | None = 0, **more: Any
) -> "subprocess.CompletedProcess[str]":
    """Runs a command, which must exit with `status` unless that is None."""
    run = subprocess.run(
        [FOLDRY, *map(str, arguments)],
        env=environment(env),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=3 * PATIENCE,
        check=False,
        **more,
    )
    assert status in (None, run.returncode), f"exit status {run.returncode}: {run.stderr}"
    return run


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)
    return value


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def has_ended(pid: int) -> bool:
    return not is_running(pid)


def children(parent: int) -> list[int]:
    pids: list[int] = []
    for thread in Path(f"/proc/{parent}/task").iterdir():
        with contextlib.suppress(OSError):
            pids += map(int, (thread / "children").read_text().split())
    return [pid for pid in pids if is_running(pid)]


def private_bytes(pid: int) -> int:
    """Resident memory without the pages of programs and libraries."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                return int(line.split()[1]) * 1024
    return 0


def family_bytes(pid: int) -> int:
    """The same for a process and all that descend from it."""
    with contextlib.suppress(OSError):
        return private_bytes(pid) + sum(map(family_bytes, children(pid)))
    return 0


class Server:
    """`foldry serve` with metrics, on ports of its own choosing unless the flags give --listen."""

    def __init__(
        self,
        log: Path,
        *flags: Argument,
        env: Mapping[str, str] | None = None,
        program: Path | None = None,
    ) -> None:
        self.log = log
        self._program = program or FOLDRY
        self._flags = [str(flag) for flag in flags]
        self._env = env
        self.address = "127.0.0.1:0"
        self.start()

    def start(self) -> None:
        """After a stop, starts it again on the same address."""
        command = [
            str(self._program),
            "serve",
            "--listen",
            self.address,
            "--metrics",
            "127.0.0.1:0",
        ]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command + self._flags, env=environment(self._env), stderr=log
            )

        def listening() -> list[dict[str, str]]:
            assert self.process.poll() is None, self.log.read_text()
            return self.events("listening")

        (event,) = wait_until(listening, "the server listens")
        self.address, self.metrics_address = event["address"], event["metrics"]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def restart(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()

    def events(self, name: str) -> list[dict[str, str]]:
        whole_lines = self.log.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [entry for entry in entries if entry["event"] == name]

    def metrics(self) -> dict[str, float]:
        """By series, such as 'foldry_jobs_total{outcome="ok"}'."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics", timeout=PATIENCE) as page:
            lines = page.read().decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {series: float(value) for series, _, value in samples}

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels. There must be one."""
        values = [
            value
            for series, value in self.metrics().items()
            if series.partition("{")[0] == name
            and all(f'{label}="{text}"' in series for label, text in labels.items())
        ]
        assert values, f"there is no metric {name} {labels}"
        return sum(values)

    def compiles(self) -> int:
        return int(self.metric("foldry_compiles_total"))

    def workers(self) -> list[int]:
        """Their process ids. Under a sanitizer, a symbolizer is among its children too."""
        pids: list[int] = []
        for pid in children(self.process.pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text() == "foldry-worker\n":
                    pids.append(pid)
        return pids

    def kill_workers(self) -> None:
        for pid in self.workers():
            os.kill(pid, signal.SIGKILL)
            wait_until(functools.partial(has_ended, pid), "the worker has ended")

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    @property
    def flags(self) -> list[str]:
        """Makes a command use this server, and nothing else."""
        return ["--server", self.address, "--no-fallback"]


def reports(*arguments: Argument, **more: Any) -> list[dict[str, Any]]:
    """Runs `foldry compile --json`, and returns its lines in the order of their outputs."""
    lines = foldry("compile", "--json", *arguments, **more).stdout.splitlines()
    return sorted(map(json.loads, lines), key=lambda report: str(report["output"]))


def tiers(*arguments: Argument, **more: Any) -> list[str]:
    """Which cache answered each job of a `foldry compile`: "compiled", "memory" and so on."""
    return [report["tier"].removeprefix("TIER_").lower() for report in reports(*arguments, **more)]


def begin(*arguments: Argument, env: Mapping[str, str] | None = None) -> "subprocess.Popen[str]":
    """Starts a command. `communicate` gives its standard error."""
    command = [str(FOLDRY), *map(str, arguments)]
    return subprocess.Popen(command, env=environment(env), stderr=subprocess.PIPE, text=True)


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}
