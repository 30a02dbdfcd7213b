"""The section that shows why flags are a table of Foldry's own."""

from collections.abc import Iterator
from pathlib import Path

from tests.bench.measure import Figure, duration, json_from, program


def settings(_: Path) -> Iterator[Figure]:
    run = json_from(program("settings_bench"))
    yield Figure(
        "Reading a drop-in's settings",
        run["parser"] / run["table"],
        f"{duration(run['table'])} beside {duration(run['parser'])} with a CLI11 parser,"
        f" for {run['flags']} flags",
    )
