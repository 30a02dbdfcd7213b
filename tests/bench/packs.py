"""The section that packs the corpus and reads it back."""

from collections.abc import Iterator
from pathlib import Path

from tests.bench import corpus
from tests.bench.measure import Figure, duration, json_from, mebibytes, program


def packs(_: Path) -> Iterator[Figure]:
    run = json_from(program("pack_bench"), *corpus.modules())
    size, peer_size, loose = (run[key] / 1e6 for key in ("bytes", "peer_bytes", "loose"))
    yield Figure(
        "Size of a pack",
        size / peer_size,
        f"{size:.2f} MB beside {peer_size:.1f} MB for zstd on each module, of {loose:.1f} MB;"
        f" written in {duration(run['writing'])}",
    )
    mean, peer_mean = (run[key] / run["modules"] for key in ("reading", "peer_reading"))
    yield Figure(
        "Time to read one module",
        mean / peer_mean,
        f"{duration(mean)} beside zstd's {duration(peer_mean)}, and {duration(run['slowest'])} for"
        f" the slowest; {duration(run['opening'])} to open the pack",
    )
    yield Figure(
        "Heap to read one module",
        run["heap"] / run["loose"],
        f"at most {mebibytes(run['heap'])} with the index, beside {mebibytes(run['loose'])} of"
        " loose modules",
    )
