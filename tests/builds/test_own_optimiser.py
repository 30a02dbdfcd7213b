"""FOLDRY_OPTIMIZER=foldry in the drop-ins of glslc and spirv-opt."""

import re
import struct

import pytest

from tests.builds.machine import real_tools
from tests.e2e.harness import FOLDRY
from tests.support import khronos
from tests.support.commands import program

SHADER = """#version 450
layout(constant_id = 7) const float GAIN = 2;
layout(binding = 3) uniform Unused { vec4 v; } unused;
layout(location = 1) in vec4 ignored;
layout(location = 0) in vec4 given;
layout(location = 0) out vec4 colour;
vec4 scaled(vec4 x) { return x * GAIN; }
void main() { colour = scaled(given) + scaled(given.wzyx); }
"""


@pytest.fixture
def own(machine):
    machine.write("a.frag", SHADER)
    machine.run(program("glslc"), "a.frag", "-o", "plain.spv")
    machine.settings |= {"FOLDRY_OPTIMIZER": "foldry", "FOLDRY_SPIRV_OPT": program("spirv-opt")}
    return machine


def compiled(machine, *flags):
    return machine.run(
        FOLDRY, "compile", "plain.spv", "--keep-spec", "all", *flags, "-o", "-"
    ).stdout


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("glslc -O a.frag", "-O --strip-debug"),
        ("glslc -O -Os -fpreserve-bindings a.frag", "-Os --strip-debug --keep-bindings"),
        ("spirv-opt -O --target-env=vulkan1.2 plain.spv", "-O"),
        (
            "spirv-opt --preserve-bindings -Os --strip-debug plain.spv",
            "-Os --strip-debug --keep-bindings",
        ),
    ],
)
def test_it_optimises_and_keeps_what_the_command_says(command, flags, own, start_server):
    expected = compiled(own, *flags.split())
    khronos.validate(expected)
    text = khronos.disassemble(expected)
    assert "OpFunctionCall" not in text and "SpecId 7" in text and "Location 1" in text
    assert ("Binding 3" in text) == ("--keep-bindings" in flags)
    assert own.run(*command.split(), "-o", "-").stdout == expected
    own.use(start_server(env=real_tools()))
    own.run(*command.split(), "-o", "out.spv")
    assert (own.work / "out.spv").read_bytes() == expected


def test_formats_and_dependency_files_are_still_glslcs(own):
    own.run("glslc", "-O", "-mfmt=c", "-MD", "a.frag", "-o", "a.inc")
    words = [int(word, 16) for word in re.findall(r"0x\w{8}", (own.work / "a.inc").read_text())]
    assert struct.pack(f"<{len(words)}I", *words) == compiled(own, "-O", "--strip-debug")
    assert (own.work / "a.inc.d").read_text() == "a.inc: a.frag\n"


@pytest.mark.parametrize(
    "command",
    [
        "glslc -O -O0 a.frag",
        "glslc -O -S a.frag",
        "spirv-opt -O --compact-ids plain.spv",
        "spirv-opt -O cut.spv",
        "spirv-opt -O --target-env=mistyped plain.spv",
        "spirv-opt -O --mistyped-block-layout plain.spv",
    ],
)
def test_other_commands_are_the_tools_own(command, own):
    (own.work / "cut.spv").write_bytes((own.work / "plain.spv").read_bytes()[:202])
    tool, *arguments = *command.split(), "-o", "-"
    status = int("cut.spv" in command or "mistyped" in command)
    real, ours = (own.run(name, *arguments, status=status) for name in (program(tool), tool))
    assert (ours.stdout, ours.stderr) == (real.stdout, real.stderr)


def test_the_setting_is_in_the_key(own):
    own.run("glslc", "-O", "a.frag", "-o", "-")
    default = own.run("glslc", "-O", "a.frag", "-o", "-", env={"FOLDRY_OPTIMIZER": ""})
    assert default.stdout == own.run(program("glslc"), "-O", "a.frag", "-o", "-").stdout
