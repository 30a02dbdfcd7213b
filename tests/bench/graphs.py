"""The section that times kernel graphs in process."""

from collections.abc import Iterator
from pathlib import Path

from tests.bench import corpus
from tests.bench.measure import Figure, json_from, program


def graphs(_: Path) -> Iterator[Figure]:
    run = json_from(program("graph_bench"), *corpus.modules())
    small, chain, instruction = run["small"], run["chain"], run["instruction"]
    routes = [route for route in small if route != "nodes"]
    for route in routes:
        yield Figure(
            f"A graph's node, {route}",
            small[route] / instruction,
            f"{small[route] * 1e9:.0f} ns in {small['nodes']:,} nodes"
            f", beside a SPIR-V instruction's {instruction * 1e9:.0f} ns",
            at_most=5,
        )
    for route in routes:
        yield Figure(
            f"A long chain's node, {route}",
            chain[route] / small[route],
            f"{chain[route] * 1e9:.0f} ns in {chain['nodes']:,} nodes"
            f", beside {small[route] * 1e9:.0f} ns in {small['nodes']:,}",
            at_most=2,
        )
