"""Sources for end-to-end tests, and a stand-in for spirv-opt that makes jobs slow or fatal."""

import contextlib
import functools
import sqlite3
import sys
from pathlib import Path

from tests.e2e.harness import wait_until
from tests.support import khronos

SHADER = """#version 450
layout(local_size_x = 8) in;
layout(constant_id = 0) const uint TILE = 4u;
layout(constant_id = 1) const bool FAST = false;
layout(constant_id = 2) const int UNUSED = 0;
layout(push_constant) uniform Push { uint count; } p;
layout(set = 0, binding = 1) buffer Data { uint values[]; } data;
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= p.count) return;
  data.values[i] = FAST ? 7u : data.values[i] * TILE + SALT;
}
"""

GRAPH = """foldry-graph 1
name scale
buffer @data f32 slot 0 rank 1

kernel scale size 8
  %groups = div @data.extent.0, 8
  launch %groups
  %i = global_id x
  %at = mul %i, @data.stride.0
  %next = add %i, 1
  %old = load @data, %at
  %new = mul %old, 2.0
  store @data, %next, %new
end
"""

_SALT = 0x5A175A17


@functools.cache
def _module() -> bytes:
    return khronos.compile_glsl(SHADER, f"-DSALT={_SALT}u")


def module(number: int = 0) -> bytes:
    """Valid SPIR-V, with another constant in its code for each number."""
    return _module().replace(_SALT.to_bytes(4, "little"), (1000 + number).to_bytes(4, "little"))


def padded_module(size: int) -> bytes:
    """A module of about that size, most of it in OpNoLine instructions."""
    no_line, function = (1 << 16 | 317).to_bytes(4, "little"), (5 << 16 | 54).to_bytes(4, "little")
    return module().replace(function, no_line * (size // 4) + function, 1)


def write_modules(folder: Path, count: int) -> list[Path]:
    folder.mkdir(exist_ok=True)
    paths = [folder / f"m{number}.spv" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(module(number))
    return paths


def add_a_million_entries(cache: Path) -> None:
    """To an empty cache folder that a server has made."""
    with contextlib.closing(sqlite3.connect(cache / "cache-v1.sqlite")) as database:
        database.executescript("""
            PRAGMA synchronous = OFF;
            WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
            INSERT INTO entries SELECT i, CAST(printf('%032d', i) AS BLOB), i FROM n;
            INSERT INTO sealed_values SELECT value, key FROM entries;
            UPDATE totals SET entries = 1000000;""")


# It is run as: TOOL INPUT -o OUTPUT FLAGS...
_STAND_IN = """#!/bin/bash
here=$(dirname "$0") input=$1 output=$3
shift 3
echo "$$ $*" >>"$here/runs"
cat "$input" >"$output"
for flag; do
  case $flag in
    --hold) until [[ -e $here/released ]] || ((SECONDS > 120)); do sleep 0.02; done ;;
    --crash) kill -9 $PPID ;;
    --crash-once) mkdir "$here/crashed" 2>/dev/null && kill -9 $PPID ;;
    --random) head -c 16 /dev/urandom >"$output" ;;
    --count=*) seq "${flag#*=}" >"$output" ;;
    --bytes=*) truncate -s "${flag#*=}" "$output" ;;
    --hog=*) dd if=/dev/zero bs="${flag#*=}M" count=1 status=none |
      (head -c 1 >/dev/null; sleep 0.5) & ;;
  esac
done
wait
exit 0
"""


class StandIn:
    """Copies its input. Flags make it wait, hold MiB, kill its worker, or write something else."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.path = folder / "spirv-opt"
        self.path.write_text(_STAND_IN)
        self.path.chmod(0o755)
        self._runs = folder / "runs"
        self._runs.touch()

    def runs(self) -> list[str]:
        """The flags of each run so far."""
        return [line.partition(" ")[2] for line in self._runs.read_text().splitlines()]

    def await_run(self, number: int = 1) -> int:
        """Waits until that many runs have begun, and returns the last one's process id."""
        wait_until(lambda: len(self.runs()) >= number, f"run {number} has begun")
        return int(self._runs.read_text().splitlines()[number - 1].split()[0])

    def release(self) -> None:
        (self.path.parent / "released").touch()


# Speaks service/worker/protocol.h, and answers every request with the artifact "ok".
ACCEPTING_WORKER = f"""#!{sys.executable}
import os, struct, sys
while header := sys.stdin.buffer.read(40):
    magic, mailbox, number, *sizes = struct.unpack("=I3xBQ4xIQQ", header)
    sys.stdin.buffer.read(sum(sizes) if mailbox == 255 else 0)
    os.write(0, struct.pack("=IiQQ", magic, 0, number, 4) + b"\\x1a\\x02ok")
"""
