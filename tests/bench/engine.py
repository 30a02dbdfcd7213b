"""The sections that time the compiler in process."""

from collections.abc import Iterator
from pathlib import Path

from tests.bench import corpus, shapes
from tests.bench.measure import Figure, duration, json_from, mebibytes, program


def engine(_: Path) -> Iterator[Figure]:
    run = json_from(program("engine_bench"), "corpus", *corpus.modules(), "--", *corpus.PEER_PASSES)
    for name, key, count, target in (
        ("Engine, cold", "cold", run["modules"], 40),
        ("Engine, each further variant", "variant", run["varied"], 100),
    ):
        ours, peer = run[key] / count, run[f"peer_{key}"] / count
        detail = f"{duration(ours)} beside spirv-opt's {duration(peer)}, mean of {count:,} modules"
        yield Figure(name, peer / ours, detail, at_least=target, charted=True)
    yield Figure(
        "Instructions left",
        run["after"] / run["peer_after"],
        f"{run['after']:,} beside spirv-opt's {run['peer_after']:,}, of {run['before']:,}",
        at_most=1,
    )
    run = json_from(program("engine_bench"), "serialising", *corpus.modules())
    ours, peer, cold = (duration(run[key] / run["modules"]) for key in ("ours", "peer", "cold"))
    detail = f"{ours} beside protobuf's {peer}, in a cold job of {cold}"
    yield Figure("Serialising a signature", run["peer"] / run["ours"], detail, at_least=1)


def scaling(scratch: Path) -> Iterator[Figure]:
    path = scratch / "shape.spv"
    for shape in shapes.ALL:
        runs = []
        for scale in (1, 10, 100):
            path.write_bytes(shapes.module(shape, scale))
            runs.append(json_from(program("engine_bench"), "one", path))
        for cost, key, show in (("Time", "seconds", duration), ("Heap", "heap", mebibytes)):
            values = ", ".join(show(run[key]) for run in runs)
            yield Figure(
                f"{cost} at 100 times the {shape.__name__}",
                runs[-1][key] / runs[0][key],
                f"{values} at 1, 10 and 100 times {runs[0]['instructions']:,} instructions",
            )
