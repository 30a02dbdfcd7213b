"""Fixtures for tests that drive real foldry processes. Another folder may import them."""

import signal
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pytest

from tests.e2e.harness import Argument, Server, foldry
from tests.e2e.inputs import GRAPH, StandIn, module


@pytest.fixture(autouse=True)
def private_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """The cache of commands that use no server. It is never the user's own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg-cache"))
    yield tmp_path / "xdg-cache/foldry"
    foldry("daemon", "stop", "--cache-dir", tmp_path / "xdg-cache/foldry", cwd="/")


@pytest.fixture
def start_server(tmp_path: Path) -> Iterator[Callable[..., Server]]:
    """start_server(*flags, env=None). Servers that still run at the end must stop cleanly."""
    servers: list[Server] = []

    def start(*flags: Argument, env: Mapping[str, str] | None = None) -> Server:
        log = tmp_path / f"server-{len(servers)}.log"
        servers.append(Server(log, "--workers", 2, "--drain-timeout", 0, *flags, env=env))
        return servers[-1]

    yield start
    for server in servers:
        server.process.send_signal(signal.SIGCONT)
    ends = [(server.stop(), server.log) for server in servers]
    for status, log in ends:
        assert status in (0, -signal.SIGKILL), log.read_text()


@pytest.fixture
def server(start_server: Callable[..., Server], tmp_path: Path) -> Server:
    """A server with two workers and a disk cache."""
    return start_server("--cache-dir", tmp_path / "server-cache")


@pytest.fixture
def stand_in(tmp_path: Path) -> Iterator[StandIn]:
    tool = StandIn(tmp_path / "stand-in")
    yield tool
    tool.release()


@pytest.fixture
def shader(tmp_path: Path) -> Path:
    """A module with the constants TILE, FAST and UNUSED, and the push constant p.count."""
    path = tmp_path / "shader.spv"
    path.write_bytes(module())
    return path


@pytest.fixture
def graph(tmp_path: Path) -> Path:
    path = tmp_path / "scale.kg"
    path.write_text(GRAPH)
    return path
