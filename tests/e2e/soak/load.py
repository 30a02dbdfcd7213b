"""The clients of the soak. Each compares its results with those of a run that used no cache."""

import functools
import json
import random
import subprocess
import tempfile
from pathlib import Path

from tests.e2e import inputs
from tests.e2e.harness import contents, foldry, reports
from tests.e2e.soak.farm import Daemon
from tests.support import khronos

JOBS_A_BATCH = 60
MODULES = 30
# To lose two workers in a row is the one way in which a good job may fail.
KILLED_TWICE = "crashed a worker twice"


def write_sources(folder: Path) -> None:
    inputs.write_modules(folder, MODULES)
    (folder / "scale.kg").write_text(inputs.GRAPH)
    (folder / "truncated.spv").write_bytes(inputs.module()[:200])
    (folder / "shader.comp").write_text(inputs.SHADER)


def _random_job(chance: random.Random, folder: Path) -> dict[str, object]:
    """From a space small enough that every tier gets hits, and large enough for misses."""
    kind = chance.random()
    if kind < 0.2:
        bind = {"data.stride.0": chance.randrange(200)}
        emit = chance.choice(["EMIT_SPIRV", "EMIT_C", "EMIT_GRAPH"])
        return {"input": f"{folder}/scale.kg", "bind": bind, "options": {"emit": emit}}
    if kind < 0.23:
        return {"input": f"{folder}/truncated.spv"}
    # Some have never been seen before, so that the caches never stop evicting.
    tile = chance.randrange(1 << 30) if kind > 0.9 else int(chance.expovariate(1 / 20))
    spec = {"TILE": tile, "FAST": chance.random() < 0.1}
    options = {"then": ["--compact-ids"]} if kind < 0.24 else {}
    return {"input": f"{folder}/m{chance.randrange(MODULES)}.spv", "spec": spec, "options": options}


def check_batch(chance: random.Random, sources: Path, servers: str) -> list[str]:
    """Runs a batch on the servers, and returns each job's tier."""
    jobs = [{**_random_job(chance, sources), "output": f"{n}"} for n in range(JOBS_A_BATCH)]
    with tempfile.TemporaryDirectory(dir=sources) as scratch:
        served, local, jobs_file = (Path(scratch, name) for name in ("served", "local", "jobs"))
        served.mkdir()
        local.mkdir()
        jobs_file.write_text("\n".join(map(json.dumps, jobs)))
        flags = "--server", servers, "--no-fallback", "--wait", 60
        results = reports("--jobs", jobs_file, *flags, cwd=served, status=None)
        foldry("compile", "--jobs", jobs_file, "--no-cache", cwd=local, status=None)
        assert len(results) == len(jobs)
        expected = contents(local)
        assert len(expected) == sum("truncated" not in str(job["input"]) for job in jobs)
        for result in results:
            if KILLED_TWICE in result.get("error", {}).get("message", ""):
                expected.pop(result["output"], None)
                result["tier"] = "killed twice"
            elif result["output"] in expected:
                assert "error" not in result, result
        assert contents(served) == expected
        return [f"batch job: {result['tier']}" for result in results]


@functools.cache
def _from_real_tool(sources: Path, *command: str) -> bytes:
    program = khronos.path(command[0])
    return subprocess.check_output([program, *command[1:], "-o", "-"], cwd=sources)


def check_drop_in(chance: random.Random, sources: Path, daemon: Daemon) -> list[str]:
    """Runs a command through a daemon, and compares it with the real tool."""
    if chance.random() < 0.05:
        command = "glslc", f"-DSALT={chance.randrange(20)}u", "shader.comp"
    else:
        value = f"--set-spec-const-default-value=0:{int(chance.expovariate(1 / 5))}"
        command = "spirv-opt", value, f"m{chance.randrange(MODULES)}.spv"
    with tempfile.NamedTemporaryFile(dir=sources) as output:
        run = foldry(*command, "-o", output.name, env=daemon.env, cwd=sources, status=None)
        if KILLED_TWICE in run.stderr:
            return [f"{command[0]}: killed twice"]
        assert (run.returncode, run.stderr) == (0, ""), run
        assert Path(output.name).read_bytes() == _from_real_tool(sources, *command)
    return [command[0]]
