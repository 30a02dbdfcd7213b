"""No command loses a file, or leaves one behind."""

import json
import os
import signal
import subprocess

import pytest

from tests.e2e import inputs
from tests.e2e.harness import FOLDRY, begin, contents, environment, foldry, wait_until
from tests.support import khronos
from tests.support.commands import program


def test_a_jobs_line_without_an_output_replaces_no_input(tmp_path, shader, graph):
    (tmp_path / "scale.spv").write_bytes(inputs.module(1))
    (tmp_path / "link").symlink_to(".")
    lines = [
        {"input": "shader.spv"},
        {"input": "scale.kg"},
        {"input": "scale.spv", "output": "/dev/null"},
    ]
    (tmp_path / "jobs").write_text("\n".join(map(json.dumps, lines)))
    for folder in ".", "link", tmp_path:
        errors = foldry("compile", "--jobs", "jobs", "-o", folder, cwd=tmp_path, status=1).stderr
        assert "shader.spv (jobs:1): its output would replace it" in errors
        assert "scale.kg (jobs:2): its output would replace the input scale.spv" in errors
    assert shader.read_bytes() == inputs.module()
    assert (tmp_path / "scale.spv").read_bytes() == inputs.module(1)


@pytest.mark.parametrize(
    "output",
    [
        "out/../blur.comp",
        "out//link/blur.comp",
        "out/link/blur.comp",
        "out/new/../../blur.comp",
        "out/new/../link/out/../blur.comp",
    ],
)
@pytest.mark.parametrize("others", [0, 10])
def test_no_path_through_the_output_folder_replaces_a_source(tmp_path, output, others):
    (tmp_path / "blur.comp").write_text(inputs.SHADER)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to("..")
    for number in range(others):
        (tmp_path / f"out/{number}").touch()
    (tmp_path / "jobs").write_text(json.dumps({"input": "blur.comp", "output": output}))
    run = foldry("compile", "--jobs", "jobs", "-o", "out/", cwd=tmp_path, status=1)
    assert "its output would replace the input blur.comp" in run.stderr
    assert (tmp_path / "blur.comp").read_text() == inputs.SHADER


def test_an_unchanged_output_can_be_left_untouched(tmp_path, shader):
    def times(*flags):
        foldry("compile", shader, "-o", tmp_path / "out/", "--spec", "TILE=1,2", *flags)
        return {
            f.name: (f.stat().st_ino, f.stat().st_mtime_ns) for f in (tmp_path / "out").iterdir()
        }

    first = times()
    assert times("--write-if-changed") == first
    changed = times("--write-if-changed", "--bind", "p.count=9")
    assert all(changed[name] != first[name] for name in first)


def without_privileges(*words):
    """Root may write anywhere, unless it gives that up."""
    drop = (
        [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    )
    env = environment({"FOLDRY_NO_DAEMON": "1"})
    return subprocess.run(
        [*drop, *map(str, words)], env=env, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("command", ["spirv-opt", "compile", "glslc"])
def test_a_writable_output_in_a_closed_folder_is_written(command, tmp_path, shader):
    source = shader
    if command == "glslc":
        source = tmp_path / "a.vert"
        source.write_text("#version 140\nvoid main() {}\n")
    closed = tmp_path / "closed"
    closed.mkdir()
    (closed / "out.spv").write_bytes(b"old" * 10_000)
    closed.chmod(0o555)
    try:
        assert without_privileges(FOLDRY, command, source, "-o", closed / "new.spv").returncode == 1
        assert without_privileges(FOLDRY, command, source, "-o", closed / "out.spv").stderr == ""
    finally:
        closed.chmod(0o755)
    foldry(command, source, "-o", tmp_path / "expected.spv")
    assert contents(closed) == {"out.spv": (tmp_path / "expected.spv").read_bytes()}


def test_outputs_that_fail_alike_are_reported_once(tmp_path):
    modules = inputs.write_modules(tmp_path / "in", 30)
    (tmp_path / "out").mkdir()
    for module in modules:
        (tmp_path / "out" / module.name).symlink_to("/dev/full")
    errors = foldry("compile", *modules, "-o", tmp_path / "out", status=1).stderr.splitlines()
    assert len(errors) == 2
    assert "No space left" in errors[0] and "29 more outputs" in errors[1]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_an_interrupt_leaves_only_whole_outputs(how, tmp_path):
    # Long names make each output large, so that the signal finds one being written.
    names = "".join(f'OpSourceExtension "{"x" * 200_000}"\n' for _ in range(10))
    text = khronos.disassemble(inputs.module()).replace("OpSource ", names + "OpSource ", 1)
    (tmp_path / "large.spv").write_bytes(khronos.assemble(text))
    tiles = "TILE=" + ",".join(map(str, range(2, 2000)))
    for attempt in range(5):
        folder = tmp_path / f"out{attempt}"
        folder.mkdir()
        with begin(
            "compile", tmp_path / "large.spv", "--no-cache", "--spec", tiles, "-o", folder
        ) as run:
            wait_until(lambda: len(os.listdir(folder)) > 2, "it writes")  # noqa: B023
            run.send_signal(how)
            assert run.wait() == -how
        assert all(f.suffix == ".spv" and f.stat().st_size > 2_000_000 for f in folder.iterdir())


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o077, 0o600)])
def test_the_caches_files_follow_the_umask(umask, mode, tmp_path, shader, private_cache):
    foldry("spirv-opt", shader, "-o", tmp_path / "out.spv", umask=umask)
    foldry("daemon", "stop")
    modes = {file.name: file.stat().st_mode & 0o777 for file in private_cache.iterdir()}
    assert "cache-v1.sqlite-journal" in modes
    assert set(modes.values()) == {mode}
    assert private_cache.stat().st_mode & 0o777 == 0o777 & ~umask
