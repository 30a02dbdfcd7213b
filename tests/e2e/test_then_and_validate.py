"""`--then` and `--validate` keep the promises of the other flags, and cache only verdicts."""

import os
import threading

import pytest

from tests.e2e.harness import begin, foldry, reports, wait_until
from tests.support import khronos

FRAGMENT = """#version 450
#extension GL_EXT_scalar_block_layout : require
layout(constant_id = 0) const bool SHIFT = false;
layout(constant_id = 1) const float GAIN = 2;
layout(binding = 0, scalar) buffer Points { vec3 at[]; } points;
layout(binding = 1) uniform Shift { vec3 by; } shift;
layout(binding = 2) uniform sampler2D image;
layout(push_constant) uniform Push { uint index; } p;
layout(location = 0) in Block { vec2 uv; vec4 tint; } varyings;
layout(location = 0) out vec4 colour;
void main() {
  colour = vec4(points.at[p.index], GAIN) * varyings.tint;
  if (SHIFT) colour += vec4(shift.by, 0) + texture(image, varyings.uv);
}
"""


@pytest.fixture
def fragment(tmp_path):
    path = tmp_path / "fragment.spv"
    path.write_bytes(khronos.compile_glsl(FRAGMENT, "-fshader-stage=fragment"))
    return path


def signature(module, *flags):
    (report,) = reports(module, "-o", module.with_name("out.spv"), *flags)
    return report["signature"]


def test_then_keeps_bindings(fragment):
    unused = "--keep-bindings", "--bind", "p.index=0", "--then=-O"
    assert len(signature(fragment, *unused)["push_constants"]) == 1
    for flags, bindings in ([], [0]), (["--keep-bindings"], [0, 1, 2]):
        resources = signature(fragment, "--then=-O", *flags)["resources"]
        assert [resource["binding"] for resource in resources] == bindings


@pytest.mark.parametrize(
    "flags", [["--strip-debug", "--then=-O"], ["--then=-O --strip-debug"]], ids=str
)
def test_a_stripped_modules_signature_has_its_names(fragment, flags):
    shared = "--keep-spec", "GAIN", "--keep-bindings"
    expected = signature(fragment, *shared, "--then=-O")
    assert expected["resources"][0]["fields"][0]["path"] == "points.at[][]"
    assert signature(fragment, *shared, *flags) == expected
    assert "OpName" not in khronos.disassemble(fragment.with_name("out.spv").read_bytes())


@pytest.mark.parametrize("tool", ["--validate", "--then=-O"])
def test_the_target_environment_and_the_layouts_reach_each_tool(fragment, tool, start_server):
    command = "compile", fragment, "-o", os.devnull, tool, *start_server("--workers", 1).flags
    foldry(*command)
    foldry(*command, "--target-env", "vulkan1.2", "--scalar-block-layout")
    assert "stride 12" in foldry(*command, "--target-env", "vulkan1.2", status=1).stderr
    old = foldry(*command, "--target-env", "vulkan1.0", "--skip-block-layout", status=1)
    assert "1.5" in old.stderr
    assert "give one of vulkan1.0" in foldry(*command, "--target-env", "vulcan", status=2).stderr


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    "failure",
    [
        "echo 'error: could not write to file' >&2; exit 1",
        "echo 'error: std::bad_alloc' >&2; exit 1",
        "echo 'cp: error writing: No space left on device' >&2; exit 1",
        "echo Killed >&2; exit 1",
        "exit 1",
        "exit 137",
    ],
)
def test_a_passing_failure_is_not_cached(failure, shader, tmp_path):
    body = f'if mkdir {tmp_path}/failed 2>/dev/null; then {failure}; fi; cat "$1" > "$3"'
    env = {"FOLDRY_SPIRV_OPT": str(script(tmp_path / "tool", body))}
    for status in 1, 0:
        foldry("spirv-opt", shader, "-o", tmp_path / "out.spv", env=env, status=status)


def test_a_tool_that_is_being_hard_linked_still_runs(shader, tmp_path):
    tool = script(tmp_path / "tool", 'sleep 0.05; cat "$1" > "$3"')
    done = threading.Event()

    def link():
        while not done.wait(0.001):
            os.link(tool, tmp_path / "other")
            os.unlink(tmp_path / "other")

    linker = threading.Thread(target=link)
    linker.start()
    try:
        foldry(
            "compile",
            shader,
            "-o",
            tmp_path / "out/",
            "--spec",
            "TILE=1,2,3",
            "--then=-O",
            "--spirv-opt",
            tool,
        )
    finally:
        done.set()
        linker.join()


def test_a_job_whose_tool_is_replaced_runs_again_with_the_new_one(shader, tmp_path):
    waits = (
        f'touch {tmp_path}/runs; until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo old > "$3"'
    )
    env = {"FOLDRY_SPIRV_OPT": str(script(tmp_path / "tool", waits))}
    with begin("spirv-opt", shader, "-o", tmp_path / "out", env=env) as run:
        wait_until((tmp_path / "runs").exists, "the tool runs")
        script(tmp_path / "new", 'echo new > "$3"').rename(tmp_path / "tool")
        (tmp_path / "go").touch()
        assert (run.communicate()[1], run.returncode) == ("", 0)
    assert (tmp_path / "out").read_text() == "new\n"
