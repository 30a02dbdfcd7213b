"""Our own shaders agree before and after Foldry, and each way of going wrong is noticed."""

import dataclasses
import functools
import itertools
import struct
from pathlib import Path

import pytest

from tests.graphics import __main__ as command
from tests.graphics import comparison, compiler, opaque, shots
from tests.graphics.comparison import Settings, Verdict
from tests.graphics.scene import SIDE
from tests.support import khronos

SHADERS = Path(__file__).parent / "shaders"
AT_DEFAULTS = Settings(variants=["defaults"])
FRAGMENT = "#version 450\nlayout(location = 0) in vec4 v; layout(location = 0) out vec4 colour;\n"

# Which variants each shader has constants and fields for.
VARIANTS = {
    "corners.vert": ["defaults"],
    "shading.frag": ["defaults", "specialised", "bound"],
    "skinning.vert": ["defaults", "specialised", "bound"],
    "stores.frag": ["defaults"],
    "textures.frag": ["defaults"],
}


@functools.cache
def compiled(text, stage):
    return khronos.compile_glsl(text, f"-fshader-stage={stage}")


@pytest.fixture
def module(tmp_path):
    def write(text, name="shader.frag"):
        path = tmp_path / f"{name}.spv"
        path.write_bytes(compiled(text, name.rpartition(".")[2]))
        return path

    return write


def answer_with(monkeypatch, result):
    monkeypatch.setattr(compiler, "compile_module", lambda path, options: result)


def only_result(path, settings=AT_DEFAULTS):
    (result,) = comparison.compare(path, settings)
    return result


@pytest.mark.parametrize("flags", [[], ["-O"]], ids=["folded", "optimised"])
@pytest.mark.parametrize("name", sorted(path.name for path in SHADERS.iterdir()))
def test_pictures_are_the_same_before_and_after(module, name, flags):
    path = module((SHADERS / name).read_text(), name)
    results = comparison.compare(path, Settings(options=flags))
    assert results == [comparison.Result(variant, Verdict.AGREES) for variant in VARIANTS[name]]


@pytest.mark.parametrize(
    ("name", "old", "new", "where"),
    [
        ("shading.frag", "height < CUT", "height < CUT - 0.01", "target 0"),
        ("shading.frag", "dFdx", "dFdy", "target 1"),
        ("shading.frag", "? 16 : 32", "? 16 : 16", "target 2"),
        ("shading.frag", "fract(height)", "fract(-height)", "the depth buffer"),
        ("stores.frag", "varyings.step)", "varyings.step & 1)", "tally"),
        ("stores.frag", ".bgra", ".rgba", "canvas"),
        ("textures.frag", "pixel, 2)", "pixel, 3)", "target 1"),
        ("skinning.vert", "of[joints.w]", "of[0]", "the vertex outputs"),
        ("skinning.vert", "[1] = position.z", "[1] = position.y", "the vertex outputs"),
        ("skinning.vert", " + gl_InstanceIndex", "", "the vertex outputs"),
        ("corners.vert", "0.5, 1.0)", "0.50000006, 1.0)", "the vertex outputs"),  # the last bit
    ],
)
def test_a_changed_shader_differs(module, monkeypatch, name, old, new, where):
    text = (SHADERS / name).read_text()
    answer_with(monkeypatch, compiler.inspect(module(text.replace(old, new), f"changed.{name}")))
    result = only_result(module(text, name))
    assert result.verdict is Verdict.DIFFERS
    assert f"words of {where} differ" in result.reason
    assert "With floats hidden" in result.reason


def test_an_input_that_differs_from_itself_explains_nothing(module, monkeypatch):
    path = module(FRAGMENT + "void main() { colour = v; }")
    render, calls = shots.Shot.render, itertools.count()

    def render_unsteadily(shot, *arguments):
        *others, depth, vertices = render(shot, *arguments)
        return [*others, struct.pack("<I", next(calls)) + depth[4:], vertices]

    monkeypatch.setattr(shots.Shot, "render", render_unsteadily)
    assert only_result(path).verdict is Verdict.UNSTEADY


def test_a_constant_may_shorten_an_array_whose_elements_are_bound(module):
    text = """layout(constant_id = 0) const int N = 16;
              layout(binding = 0) uniform Taps { vec4 at[N]; } taps;
              void main() { colour = max(v, taps.at[N - 1]); }"""
    assert (
        only_result(module(FRAGMENT + text), Settings(variants=["bound"])).verdict is Verdict.AGREES
    )


def test_the_picture_holds_what_the_shader_wrote(module):
    source = compiler.inspect(module(FRAGMENT + "void main() { colour = gl_FragCoord.xyxy; }"))
    shot = shots.set_up(source, source.signature.entry_points[0], seed=0)
    target = shot.render(source, {})[shot.scene.names.index("target 0")]
    centres = [(x + 0.5, y + 0.5) * 2 for y in range(SIDE) for x in range(SIDE)]
    assert list(struct.iter_unpack("<4f", target)) == centres


def test_hiding_floats_keeps_exact_arithmetic(module):
    body = "void main() { colour = mat4(2.0) * floor(gl_FragCoord.xyxy) + 1.0; }"
    source = compiler.inspect(module(FRAGMENT + body))
    hidden = dataclasses.replace(source, code=opaque.hide_floats(source.code))
    shot = shots.set_up(source, source.signature.entry_points[0], seed=0)
    assert "OpBitwiseXor" in khronos.disassemble(hidden.code)
    assert shot.render(hidden, {}) == shot.render(source, {})


def test_the_drivers_own_folding_is_told_apart(module, monkeypatch, tmp_path):
    # Once it knows both factors, lavapipe multiplies them first.
    text = """layout(push_constant) uniform Push { float a, b; } push;
              void main() { colour = v * push.a * push.b; }"""
    path = module(FRAGMENT + text)
    assert only_result(path, Settings(variants=["bound"])).verdict is Verdict.DRIVER_FOLDS
    monkeypatch.setattr(command, "EVIDENCE", tmp_path / "evidence")
    assert command.main([str(path)]) == command.ONLY_THE_DRIVER


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("if (v.x < 2.0) discard; colour = v;", Verdict.BLANK),
        ("colour = max(v - 2.0, 0.0);", Verdict.BLANK),
        ("colour = sqrt(v - 2.0);", Verdict.BLANK),
        ("colour = vec4(0.5);", Verdict.AGREES_CONSTANT),
    ],
)
def test_a_picture_that_shows_little_is_counted_apart(module, body, verdict):
    assert only_result(module(FRAGMENT + f"void main() {{ {body} }}")).verdict is verdict


def test_an_invalid_result_is_a_fault_in_any_stage(module, monkeypatch):
    path = module("#version 450\nvoid main() {}", "empty.comp")
    assert only_result(path).verdict is Verdict.OTHER_STAGE
    source = compiler.inspect(path)
    answer_with(monkeypatch, dataclasses.replace(source, code=source.code[:-4]))
    assert only_result(path).verdict is Verdict.FAULT


def test_a_module_that_is_not_rendered_has_a_reason(module, tmp_path):
    text = "layout(location = 0, index = 1) out vec4 more; void main() { colour = more = v; }"
    result = only_result(module(FRAGMENT + text))
    assert result.verdict is Verdict.NOT_RENDERED
    assert "dual-source" in result.reason
    (tmp_path / "empty.spv").touch()
    assert only_result(tmp_path / "empty.spv").verdict is Verdict.INVALID_INPUT


def test_the_command_passes_options_on_and_keeps_evidence(module, monkeypatch, tmp_path, capsys):
    text = "layout(constant_id = 0) const int N = 1; void main() { colour = v * N; }"
    path = module(FRAGMENT + text)
    monkeypatch.setattr(command, "EVIDENCE", tmp_path / "evidence")
    arguments = [str(tmp_path), "--variant", "defaults", "--"]
    assert command.main([*arguments, "--strip-debug"]) == 0
    # Only Foldry is told of this value, so the pictures must differ.
    assert command.main([*arguments, "--spec", "N=2"]) == 1
    assert f"{path}: defaults: differs" in capsys.readouterr().out
    (options,) = (tmp_path / "evidence").rglob("options")
    assert options.read_text() == "--spec\nN=2\n"
    assert options.with_name("input.spv").read_bytes() == path.read_bytes()
