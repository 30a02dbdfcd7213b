"""The section that times `foldry compile -O` beside `spirv-opt -O`."""

import functools
import statistics
import struct
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tests.bench import corpus, shapes
from tests.bench.measure import (
    Figure,
    duration,
    json_from,
    mebibytes,
    on_cores,
    program,
    seconds_of,
)
from tests.e2e import harness
from tests.support import khronos

# spirv-opt -O takes minutes for the whole corpus, so the section takes one module in this many.
STRIDE = 5
ROUNDS = 5
OP_LINE, OP_FUNCTION, OP_LOOP_MERGE, OP_NO_LINE = 8, 54, 246, 317


def _opcodes(paths: Iterable[Path]) -> Counter[int]:
    """Of the instructions in functions, line information aside."""
    counts: Counter[int] = Counter()
    for path in paths:
        words = struct.unpack(f"<{path.stat().st_size // 4}I", path.read_bytes())
        at, in_function = 5, False
        while at < len(words):
            opcode = words[at] & 0xFFFF
            in_function |= opcode == OP_FUNCTION
            counts[opcode] += in_function and opcode not in (OP_LINE, OP_NO_LINE)
            at += words[at] >> 16
    return counts


def _beside_peer(scratch: Path) -> Iterator[Figure]:
    modules = corpus.modules()[::STRIDE]
    ours, theirs = scratch / "ours", scratch / "peer"
    theirs.mkdir()
    flags = ["-O", "--keep-spec", "all", "--no-cache", "-j", "1", "-o", f"{ours}/"]

    def run_peer(share: list[Path]) -> None:
        for module in share:
            command = [str(khronos.path("spirv-opt")), "--skip-validation", "-O", str(module)]
            subprocess.run([*command, "-o", theirs / module.name], capture_output=True)

    # Taking turns gives both sides the same machine, whose speed may drift.
    our_times, peer_time = [], 0.0
    with on_cores(1):
        for turn in range(ROUNDS):
            our_times.append(seconds_of(lambda: harness.foldry("compile", *flags, *modules)))
            peer_time += seconds_of(functools.partial(run_peer, modules[turn::ROUNDS]))
    our_time = statistics.mean(our_times)
    detail = f"{duration(our_time)} beside {duration(peer_time)}, for {len(modules)} modules"
    yield Figure(
        "Optimiser, one core", peer_time / our_time, detail, at_least=40, peer="spirv-opt -O"
    )

    names = [path.name for path in theirs.iterdir()]
    left, peer_left = (_opcodes(folder / name for name in names) for folder in (ours, theirs))
    for what, count, peer_count in (
        ("Instructions", left.total(), peer_left.total()),
        ("Loops", left[OP_LOOP_MERGE], peer_left[OP_LOOP_MERGE]),
    ):
        detail = f"{count:,} beside spirv-opt's {peer_count:,}"
        yield Figure(f"{what} left by -O", count / peer_count, detail, at_most=1)


def _scaling(scratch: Path) -> Iterator[Figure]:
    path = scratch / "shape.spv"
    for shape in [*shapes.ALL, shapes.unrolled_loops]:
        runs = []
        for scale in (10, 100):
            path.write_bytes(shapes.module(shape, scale))
            runs.append(json_from(program("engine_bench"), "optimised", path))
        small, large = runs
        yield Figure(
            f"Time of -O at 10 times the {shape.__name__.replace('_', ' ')}",
            large["seconds"] / small["seconds"],
            f"{duration(large['seconds'])} and {mebibytes(large['heap'])} for "
            f"{large['instructions']:,} instructions, beside {duration(small['seconds'])} and "
            f"{mebibytes(small['heap'])}",
        )


def optimiser(scratch: Path) -> Iterator[Figure]:
    yield from _beside_peer(scratch)
    yield from _scaling(scratch)
