"""Small builds, with the real compilers and through links to foldry."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.builds.machine import real_tools, shader
from tests.e2e.harness import FOLDRY
from tests.support.commands import program

SCENARIOS = sorted((Path(__file__).parent / "scenarios").glob("*.sh"))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.stem)
def test_a_build_does_the_same_cold_warm_and_on_a_server(scenario, machine, start_server):
    script = scenario.read_text()
    expected = machine.transcript(script, real=True)
    assert "status 0" in expected
    assert machine.transcript(script) == expected
    assert set(machine.counts()) <= {"hits", "misses"}
    assert machine.transcript(script) == expected
    assert set(machine.counts()) == {"hits"}

    machine.use(start_server(env=real_tools()))
    machine.lose_compilers()
    assert machine.transcript(script) == expected


PASSED_THROUGH = {
    "glslc a.vert --no-such-flag=3": "unknown flag --no-such-flag",
    "glslc a.vert -o": "no value for -o",
    "glslc @flags": "a response file",
    "glslc absent.vert": "an input is no readable file",
    "glslc -fshader-stage=vert <(cat a.vert) -E | wc -l": "an input is no readable file",
    "glslc -fshader-stage=vert /dev/stdin <a.vert": "an input is no readable file",
    "glslc a.vert -std=1": "the tool refused the command line",
    "glslangValidator -V -t a.vert": "unknown flag -t",
    "slangc a.slang -target cpp -o a.cpp": "a target that is no shader",
    "SLANG_ANYTHING=1 slangc -v": "SLANG_ANYTHING is set",
    # No scan finds this import, but the job's own record of what it missed does.
    "slangc a.slang -target spirv -O0 -o a.spv": "the job saw other files than the tool would",
}


@pytest.mark.parametrize("command", PASSED_THROUGH)
def test_what_is_not_understood_runs_the_real_tool(command, machine, start_server):
    script = rf"""shader '#define VALUE 1' >a.vert
        echo 'public uint f() {{ return 1; }}' >hidden.slang
        slang '#define NAME hidden\nimport NAME;\n#define VALUE f()' >a.slang
        {command}; see true"""
    expected = machine.transcript(script, real=True)
    machine.use(start_server(env=real_tools()))
    assert machine.transcript(script) == expected
    assert machine.counts() == {PASSED_THROUGH[command]: 1}


def test_an_output_that_cannot_be_written_gets_the_tools_message(machine):
    script = """shader '#define VALUE 1' >a.vert
        see glslc a.vert -o absent/a.spv; see glslc a.vert -o .; see glslc a.vert -MD -MF absent/a.d
        see glslangValidator -V a.vert -o absent/a.spv; see glslc a.vert -o - >&-"""
    assert machine.transcript(script) == machine.transcript(script, real=True)


@pytest.mark.parametrize(
    "command",
    [
        "glslc -O -MD {0}/src/a.vert -I{0}/lib -o {0}/a.spv",
        "glslangValidator -V {0}/src/a.vert -I{0}/lib --depfile {0}/a.spv.d -o {0}/a.spv",
        "slangc {0}/src/a.slang -I{0}/lib -target spirv -O0 -depfile {0}/a.spv.d -o {0}/a.spv",
    ],
    ids=lambda command: command.split()[0],
)
def test_another_checkout_gets_a_hit(command, machine):
    for checkout in "first", "some/where/else":
        include = '#extension GL_GOOGLE_include_directive : require\n#include "value.h"'
        machine.write(f"{checkout}/src/a.vert", shader("VALUE", include))
        kernel = '[shader("compute")] [numthreads(VALUE, 1, 1)] void main() {}'
        machine.write(f"{checkout}/src/a.slang", f'#include "value.h"\n{kernel}')
        machine.write(f"{checkout}/lib/value.h", "#define VALUE 1\n")
        machine.run(*command.format(machine.work / checkout).split())
    assert machine.counts() == {"misses": 1, "hits": 1}
    assert (
        f"{machine.work}/some/where/else/lib/value.h"
        in (machine.work / checkout / "a.spv.d").read_text()
    )


def test_slangc_keeps_its_colours_on_a_terminal(machine):
    machine.write("bad.slang", "int x = y;")

    def on_terminal(slangc):
        ours, theirs = pty.openpty()
        words = [slangc, "bad.slang", "-target", "spirv"]
        subprocess.run(
            words, cwd=machine.work, env=machine.environment(), stderr=theirs, check=False
        )
        text = os.read(ours, 1 << 16)
        os.close(ours)
        os.close(theirs)
        return text

    assert b"\x1b[" in on_terminal(program("slangc")) == on_terminal("slangc")


def test_the_real_tool_is_found_on_path_behind_a_wrapper_that_leads_back(machine):
    wrapper = machine.write("wrappers/glslc", '#!/bin/sh\necho >>runs\nexec glslc "$@"\n')
    wrapper.chmod(0o755)
    machine.write("a.vert", shader())
    del machine.settings["FOLDRY_GLSLC"]
    machine.path = f"{wrapper.parent}:{Path(program('glslc')).parent}:{os.defpath}"
    expected = machine.run(program("glslc"), "a.vert", "-o", "-").stdout
    assert machine.run("glslc", "a.vert", "-o", "-").stdout == expected
    assert (machine.work / "runs").read_text() == "\n"
    assert machine.counts() == {"the tool is a script": 1, "misses": 1}


def test_both_of_glslangs_names_and_the_commands_work(machine):
    machine.write("a.vert", shader())
    for words in ["glslang"], ["glslangValidator"], [FOLDRY, "glslangValidator"]:
        run = machine.run(*words, "-V", "a.vert")
        assert run.stdout + run.stderr == b"a.vert\n"
    assert machine.counts() == {"misses": 1, "hits": 2}


def test_a_changed_tool_is_another_key(machine):
    real = Path(program("glslc")).resolve()
    copy = machine.work / "tool/bin/glslc"
    copy.parent.mkdir(parents=True)
    shutil.copy(real, copy)
    (machine.work / "tool/lib").symlink_to(real.parent.parent / "lib")
    machine.write("a.vert", shader())
    for tool in real, copy:
        machine.run("glslc", "a.vert", env={"FOLDRY_GLSLC": str(tool)})
    assert machine.counts() == {"misses": 1, "hits": 1}
    with copy.open("ab") as file:
        file.write(b"patched")
    machine.run("glslc", "a.vert", env={"FOLDRY_GLSLC": str(copy)})
    assert machine.counts() == {"misses": 1}
    assert "the tool has changed" in machine.foldry("why")


def test_no_tool_and_no_server_is_a_clear_error(machine):
    machine.lose_compilers()
    assert b"set FOLDRY_GLSLC" in machine.run("glslc", "a.vert", status=1).stderr
