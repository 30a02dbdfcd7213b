"""Measures Foldry beside its peers, and writes build/bench/results.json and results.svg."""

import argparse
import dataclasses
import json
import os
import platform
import re
import subprocess
import tempfile
from pathlib import Path

from tests.bench import (
    batches,
    builds,
    engine,
    graphs,
    hits,
    kernels,
    many_workers,
    models,
    optimiser,
    packs,
    report,
    settings,
    tensors,
)
from tests.bench.measure import OUTPUT, Figure
from tests.support import khronos

SECTIONS = {
    section.__name__: section
    for section in (
        builds.builds,
        engine.engine,
        batches.batch,
        optimiser.optimiser,
        batches.workers,
        many_workers.ceiling,
        hits.hits,
        settings.settings,
        batches.memory,
        engine.scaling,
        packs.packs,
        graphs.graphs,
        kernels.kernels,
        tensors.tinygrad,
        models.models,
    )
}


def machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    version = [str(khronos.path("spirv-opt")), "--version"]
    peer = subprocess.check_output(version, stderr=subprocess.STDOUT, text=True)
    cores = len(os.sched_getaffinity(0))
    return (
        f"{cores} cores of {processor[1] if processor else platform.machine()}"
        f", {platform.freedesktop_os_release()['PRETTY_NAME']}, {' '.join(peer.split()[:2])}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; or else all")
    parser.add_argument(
        "--publish", action="store_true", help="also rewrite the figures and the chart in the docs"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    if arguments.publish and arguments.sections:
        parser.error("published figures come from one run of all sections")

    print(machine())
    results: dict[str, list[Figure]] = {}
    for name in arguments.sections or SECTIONS:
        print(f"\n{name}", flush=True)
        # In memory, so that no side's time is the disk's.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
            for figure in SECTIONS[name](Path(scratch)):
                print(f"  {report.line(figure)}", flush=True)
                results.setdefault(name, []).append(figure)

    document = {"version": 1, "machine": machine(), "sections": results}
    (OUTPUT / "results.json").write_text(json.dumps(document, indent=1, default=dataclasses.asdict))
    everything = [figure for figures in results.values() for figure in figures]
    chart = report.chart(everything)
    (OUTPUT / "results.svg").write_text(chart, encoding="utf-8")
    if arguments.publish:
        report.CHART.write_text(chart, encoding="utf-8")
        tables = {name: report.table(figures) for name, figures in results.items()}
        report.publish(report.PAGE, {"machine": machine(), **tables})
        report.publish(report.README, {"headline": report.headline(everything)})


if __name__ == "__main__":
    main()
