"""The processes of the soak, and what can go wrong with each."""

import collections
import contextlib
import os
import random
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from tests.e2e import harness
from tests.e2e.bucket import Fault, FaultyProxy, Request, SeaweedFS
from tests.e2e.harness import Server, foldry

DISK_BYTES = 48 << 20


def _signal(pid: int, number: signal.Signals) -> bool:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
        return True
    return False


class Redis:
    def __init__(self, folder: Path) -> None:
        self._folder, self.port = folder, harness.free_port()
        self.start()

    def start(self) -> None:
        flags = (
            f"--bind 127.0.0.1 --port {self.port} --maxmemory 8mb --maxmemory-policy allkeys-lru"
        )
        self.process = subprocess.Popen(
            ["redis-server", "--save", "", *flags.split()],
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
        )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def drop_connections(self) -> bool:
        """Returns whether there were any."""
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port)) as link,
        ):
            link.sendall(b"CLIENT KILL TYPE normal\r\n")
            return link.recv(100) != b":0\r\n"
        return False


class Daemon:
    """The daemon of one cache folder. Commands with `env` start it, and start it again."""

    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.env = {**env, "FOLDRY_CACHE_DIR": str(folder), "FOLDRY_CACHE_SIZE": "2MiB"}

    def pid(self) -> int | None:
        found = re.search(r"process (\d+)", self.ask("status"))
        return int(found[1]) if found else None

    def ask(self, action: str) -> str:
        return foldry("daemon", action, env=self.env, status=None).stdout


class Farm:
    """Two servers over one Redis and one bucket, and two daemons, all on one small disk.

    The first server and the first daemon are never killed, so that their memory can be watched.
    """

    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        self._disk = folder / "disk"
        self._disk.mkdir()
        mount = "mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", self._disk
        subprocess.run(mount, check=True)
        cleanup.callback(subprocess.check_call, ["umount", "--lazy", str(self._disk)])
        self._redis = Redis(folder)
        cleanup.callback(self._redis.kill)
        self._s3 = cleanup.enter_context(SeaweedFS(folder / "s3"))
        proxy = cleanup.enter_context(FaultyProxy(self._s3.port))
        self._next_bucket_fault = collections.deque[Fault](maxlen=1)
        proxy.fault = self._fault_for
        bucket = {
            **self._s3.environment(proxy),
            "FOLDRY_BUCKET": self._s3.flags()[1],
            "FOLDRY_BUCKET_TIMEOUT": "0.3",
        }

        self.servers: list[Server] = []
        for name in "ab":
            caches = "--cache-dir", self._disk / name, "--cache-size", "4MiB"
            memory = "--memory-cache-size", "512KiB", "--source-cache-size", "32KiB"
            redis = "--redis", f"redis://127.0.0.1:{self._redis.port}"
            flags = "-j", 2, "--verify-hits", 0.02, *caches, *memory, *redis
            self.servers.append(Server(folder / f"{name}.log", *flags, env=bucket))
            cleanup.callback(self.servers[-1].stop, signal.SIGKILL)
        self.addresses = ",".join(server.address for server in self.servers)
        self.daemons = [
            Daemon(self._disk / "with-bucket", bucket),
            Daemon(self._disk / "with-servers", {"FOLDRY_SERVER": self.addresses}),
        ]
        for daemon in self.daemons:
            daemon.ask("start")
            cleanup.callback(daemon.ask, "stop")
        steady_daemon = self.daemons[0].pid()
        assert steady_daemon
        self.steady = {"server": self.servers[0].process.pid, "daemon": steady_daemon}

    def faults(self) -> dict[str, tuple[float, Callable[[random.Random], bool]]]:
        """By name: how often, and a function that returns whether it found its victim."""
        return {
            "worker killed": (60, self._kill_worker),
            "server killed": (5, self._kill_server),
            "server or Redis frozen": (4, self._freeze),
            "daemon killed": (10, self._kill_daemon),
            "Redis killed": (1, self._kill_redis),
            "Redis connections cut": (4, lambda _: self._redis.drop_connections()),
            "bucket killed": (0.05, self._kill_bucket),
            "bucket request spoiled": (8, self._spoil_bucket_request),
            "disk filled": (6, self._fill_or_free_disk),
        }

    def _kill_worker(self, chance: random.Random) -> bool:
        parents = self.steady["daemon"], *(server.process.pid for server in self.servers)
        workers = [pid for parent in parents for pid in harness.children(parent)]
        return bool(workers) and _signal(chance.choice(workers), signal.SIGKILL)

    def _kill_server(self, _: random.Random) -> bool:
        server = self.servers[1]
        assert not server.events("verify_mismatch")
        assert server.stop(signal.SIGKILL) == -signal.SIGKILL, server.log.read_text()
        server.start()
        return True

    def _freeze(self, chance: random.Random) -> bool:
        process = chance.choice([self._redis.process, *(server.process for server in self.servers)])
        process.send_signal(signal.SIGSTOP)
        time.sleep(chance.choice([0.01] * 40 + [0.6]))
        process.send_signal(signal.SIGCONT)
        return True

    def _kill_daemon(self, _: random.Random) -> bool:
        pid = self.daemons[1].pid()
        return pid is not None and _signal(pid, signal.SIGKILL)

    def _kill_redis(self, _: random.Random) -> bool:
        self._redis.kill()
        self._redis.start()
        return True

    def _kill_bucket(self, _: random.Random) -> bool:
        self._s3.restart(wait=False)
        return True

    def _spoil_bucket_request(self, chance: random.Random) -> bool:
        # It counts only once the last one has met a request.
        was_used = not self._next_bucket_fault
        self._next_bucket_fault.append(chance.choice([f for f in Fault if f != Fault.NONE]))
        return was_used

    def _fault_for(self, _: Request) -> Fault:
        with contextlib.suppress(IndexError):
            return self._next_bucket_fault.pop()
        return Fault.NONE

    def _fill_or_free_disk(self, _: random.Random) -> bool:
        filler = self._disk / "filler"
        if filler.exists():
            filler.unlink()
            return False
        with filler.open("wb", buffering=0) as file:
            for size in 1 << 20, 4096:
                with contextlib.suppress(OSError):
                    while file.write(bytes(size)):
                        pass
        return True
