"""llama.cpp's shader build through a link named glslc, beside glslc itself."""

import contextlib
import os
import shutil
import statistics
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from tests.bench import llama_build
from tests.bench.batches import serving
from tests.bench.measure import Figure, duration, on_cores, seconds_of
from tests.e2e import harness
from tests.support import khronos

CORES = 2
# glslc takes minutes for the whole build, so all sides take one command in this many.
STRIDE = 5
WARM_RUNS = 5


def _run_all(program: Path, commands: list[list[str]], variables: Mapping[str, str]) -> None:
    """As Ninja would, but without its own time."""
    waiting, running = list(commands), 0
    while waiting or running:
        if waiting and running < CORES:
            os.posix_spawn(program, [str(program), *waiting.pop()], variables)
            running += 1
        else:
            assert os.wait()[1] == 0
            running -= 1


def _build(
    program: Path, checkout: Path, settings: Mapping[str, str]
) -> tuple[float, dict[str, bytes]]:
    """Returns the time, and the files with the checkout's path taken out."""
    commands, variables = llama_build.commands(checkout)[::STRIDE], harness.environment(settings)
    with tempfile.TemporaryDirectory(dir=checkout.parent) as folder:
        os.chdir(folder)
        os.mkdir("out")
        seconds = seconds_of(lambda: _run_all(program, commands, variables))
        files = harness.contents(Path("out"))
        os.chdir(harness.ROOT)
    return seconds, {name: data.replace(bytes(checkout), b"") for name, data in files.items()}


def builds(scratch: Path) -> Iterator[Figure]:
    llama_build.fetch()
    first, second = (shutil.copytree(llama_build.SHADERS, scratch / name) for name in "ab")
    link = scratch / "glslc"
    link.symlink_to(harness.FOLDRY)

    def measure(
        name: str, target: float, checkout: Path, settings: Mapping[str, str], runs: int
    ) -> Figure:
        times = []
        for _ in range(runs):
            seconds, files = _build(link, checkout, settings)
            # The order of a dependency file depends on the checkout's path.
            assert all(
                sorted(files[n].split()) == sorted(data.split())
                for n, data in expected.items()
                if n.endswith(".d")
            )
            assert all(files[n] == data for n, data in expected.items() if n.endswith(".spv"))
            times.append(seconds)
        ours = statistics.median(times)
        detail = f"{duration(ours)} beside glslc's {duration(peer)}, for {count} commands"
        return Figure(name, peer / ours, detail, at_least=target, peer="glslc")

    here = {"FOLDRY_CACHE_DIR": str(scratch / "here")}
    with (
        on_cores(CORES),
        serving(scratch, "--workers", CORES) as server,
        contextlib.ExitStack() as stack,
    ):
        farm = {"FOLDRY_SERVER": server.address, "FOLDRY_NO_FALLBACK": "1"}
        one, other = (
            {**farm, "FOLDRY_CACHE_DIR": str(scratch / name)} for name in ("one", "other")
        )
        for settings in here, one, other:
            stack.callback(harness.foldry, "daemon", "stop", env=settings)
        peer, expected = _build(khronos.path("glslc"), first, {})
        count = len(llama_build.commands(first)[::STRIDE])
        yield measure("Shader build, cold", 4, first, here, 1)
        yield measure("Shader build, warm", 50, first, here, WARM_RUNS)
        yield measure("Shader build, cold on a server", 4, first, one, 1)
        yield measure("Shader build, warm from a server", 50, second, other, WARM_RUNS)
