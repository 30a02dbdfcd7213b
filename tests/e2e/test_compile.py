"""`foldry compile` and `foldry inspect`, with and without a server."""

import json
import os
import pty
import re
import resource
import subprocess
from pathlib import Path

import pytest

from tests.e2e import inputs
from tests.e2e.harness import FOLDRY, ROOT, begin, contents, environment, foldry, reports, tiers
from tests.support import khronos


@pytest.fixture(params=["local", "server"])
def where(request):
    return request.getfixturevalue("server").flags if request.param == "server" else []


def test_success_is_silent_and_the_output_valid(where, shader, tmp_path):
    run = foldry("compile", *where, "--spec", "TILE=77", shader, "-o", tmp_path / "out.spv")
    assert run.stdout == run.stderr == ""
    output = (tmp_path / "out.spv").read_bytes()
    khronos.validate(output)
    assert "%uint 77" in khronos.disassemble(output)
    assert "SpecId" not in khronos.disassemble(output)


def test_bad_inputs_are_named_and_the_rest_completes(where, shader, tmp_path):
    bad = {
        "empty.spv": b"",
        "truncated.spv": inputs.module()[:301],
        "glsl.spv": inputs.SHADER.encode(),
        "assembly.spv": khronos.disassemble(inputs.module()).encode(),
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    names = [*bad, "missing.spv"]
    run = foldry("compile", *where, *names, shader, "-o", "out/", cwd=tmp_path, status=1)
    assert sorted(line.split(":")[2].strip() for line in run.stderr.splitlines()) == sorted(names)
    assert list(contents(tmp_path / "out")) == ["shader.spv"]


@pytest.mark.parametrize("value", ["TILES=1", "TILE=-1", "TILE=4294967296", "FAST=maybe"])
def test_a_bad_value_leaves_the_old_output(shader, tmp_path, value):
    output = tmp_path / "out.spv"
    output.write_text("old")
    run = foldry("compile", shader, "-o", output, "--spec", value, status=1)
    assert "shader.spv" in run.stderr
    assert value.partition("=")[0] in run.stderr
    assert output.read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give an input"),
        (["a.spv"], "-o"),
        (["a.spv", "b.spv", "-o", "c.spv"], "not a folder"),
        (["a.spv", "-o", "b.spv", "--spec", "TILE"], "NAME=VALUE"),
        (["a.spv", "-o", "b/", "--spec", "TILE=1,"], "missing"),
        (["a.spv", "-o", "b.spv", "--spec-bits", "1=-1"], "ID=BITS"),
        (["a.spv", "-o", "b.spv", "--emit", "ptx"], "ptx"),
        (["a.spv", "-o", "b.spv", "-j", "-1"], "--workers"),
        (["a.spv", "-o", "b.spv", "--frobnicate"], "no flag --frobnicate; see"),
        (["a.spv", "-o", "b.spv", "--strip"], "the nearest is --strip-debug;"),
        (["a.spv", "-o", "b.spv", "--Keep_Spec"], "the nearest is --keep-spec;"),
        (["a.spv", "--out", "b.spv"], "the nearest is --output;"),
        (["a.spv", "-o", "b.spv", "--verbose"], "no flag --verbose; see"),
        (["@none.txt", "-o", "b/"], "none.txt: cannot read"),
        ([".", "-o", "b/"], "holds no shader"),
        (["a.kg", "b.kg", "-o", "c.c"], "not a folder"),
        (["a.spv", "-o", "b.spv", "--sepc=A=1"], "--sepc; the nearest is --spec;"),
        (["a.spv", "-o", "b/", "--spec", "TILE=1,FAST=true"], "its own --spec"),
        (["a.spv", "-o", "b.spv", "--cache-size", "-1"], "'-1' is not a size"),
        (["a.spv", "-o", "b.spv", "--cache-size", "nan"], "'nan' is not a size"),
        (["a.spv", "-o", "b.spv", "--json=perhaps"], "true or false"),
        (["a.spv", "-o"], "-o needs a value"),
        (["", "-o", "b.spv"], "empty"),
        (["--jobs", "none.jsonl"], "none.jsonl"),
    ],
)
def test_usage_errors(tmp_path, arguments, cause):
    assert cause in foldry("compile", *arguments, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_awkward_spellings_of_a_command(shader, tmp_path):
    shader.rename(tmp_path / "-a b.spv")
    flags = "-j1", "--then=", "-oout.spv", "--cache-size=1.5G", "--max-workgroups", "08"
    foldry("compile", *flags, "--", "-a b.spv", cwd=tmp_path)
    khronos.validate((tmp_path / "out.spv").read_bytes())


@pytest.mark.parametrize(("output", "cause"), [("none/a.spv", "folder"), ("a.kg", "kernel graph")])
def test_an_impossible_output_is_named(shader, tmp_path, output, cause):
    assert cause in foldry("compile", shader, "-o", output, cwd=tmp_path, status=1).stderr


def test_a_fault_of_all_variants_is_printed_once(shader, tmp_path):
    run = foldry("compile", shader, "--spec", "TIEL=1,2,3,3", "-o", tmp_path / "out", status=1)
    first, last = run.stderr.splitlines()
    assert "TIEL" in first
    assert "2 more variants" in last
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert ["TIEL" in entry["error"] for entry in manifest["outputs"]] == [True] * 3


def test_an_input_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.spv").open("wb") as file:
        file.truncate(1 << 40)
    run = foldry("compile", "huge.spv", "-o", "out.spv", cwd=tmp_path, status=1)
    assert "huge.spv" in run.stderr
    assert "64.0 MiB" in run.stderr


def test_a_failed_write_leaves_no_file(shader, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    arguments = "compile", "--no-cache", shader, "-o", f"{tmp_path}/out/"
    assert "cannot write" in foldry(*arguments, preexec_fn=limit_files, status=1).stderr
    assert contents(tmp_path / "out") == {}


def test_outputs_go_through_links_and_standard_streams(shader, tmp_path):
    (tmp_path / "link.spv").symlink_to("target.spv")
    foldry("compile", shader, "-o", tmp_path / "link.spv")
    command = [FOLDRY, "compile", "-", "-o", "-"]
    piped = subprocess.check_output(command, input=inputs.module(), env=environment())
    assert (tmp_path / "link.spv").is_symlink()
    assert (tmp_path / "target.spv").read_bytes() == piped


def test_an_input_is_replaced_only_by_name(shader, tmp_path):
    assert "replace" in foldry("compile", shader, "-o", ".", cwd=tmp_path, status=1).stderr
    assert shader.read_bytes() == inputs.module()
    foldry("compile", shader, "-o", shader)
    assert "SpecId" not in khronos.disassemble(shader.read_bytes())


def test_an_option_that_is_not_utf8_is_named(where, shader, tmp_path):
    job = *where, shader, "-o", tmp_path / "out.spv", "--spec", os.fsdecode(b"T\xcfLE=1")
    assert "UTF-8" in foldry("compile", *job, status=1).stderr


def test_two_jobs_cannot_share_an_output(tmp_path):
    paths = [inputs.write_modules(tmp_path / name, 1)[0] for name in "ab"]
    run = foldry("compile", *paths, "-o", tmp_path / "out", status=1)
    assert all(str(path) in run.stderr for path in paths)


def test_the_local_cache_outlives_the_process(shader, tmp_path):
    job = shader, "-o", tmp_path / "out.spv"
    assert tiers(*job, "--no-cache") + tiers(*job) + tiers(*job) == ["compiled", "compiled", "disk"]
    assert tiers(*job, "--no-cache") == ["compiled"]


def test_processes_share_one_cache_folder(tmp_path):
    modules = inputs.write_modules(tmp_path / "in", 40)
    runs = [begin("compile", *modules, "-o", tmp_path / f"out{n}") for n in range(4)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 4
    assert set(tiers(*modules, "-o", tmp_path / "warm")) == {"disk"}
    assert all(contents(tmp_path / f"out{n}") == contents(tmp_path / "warm") for n in range(4))


def test_variants_have_predictable_names_and_a_manifest(where, shader, tmp_path):
    values = "--spec", "TILE=16,32", "--spec", "FAST=true,false", "--bind", "p.count=9"
    foldry("compile", *where, shader, *values, "-o", "out", cwd=tmp_path)
    names = [f"shader.TILE-{t}.FAST-{f}.spv" for t in (16, 32) for f in ("true", "false")]
    files = contents(tmp_path / "out")
    manifest = json.loads(files.pop("manifest.json"))
    assert sorted(files) == sorted(names)
    assert [entry["output"] for entry in manifest["outputs"]] == [f"out/{name}" for name in names]
    # With FAST, the code does not use TILE.
    same = [entry.get("same_as") for entry in manifest["outputs"]]
    assert same == [None, None, f"out/{names[0]}", None]
    one = "--spec", "TILE=32", "--spec", "FAST=false", "--bind", "p.count=9"
    foldry("compile", "--no-cache", shader, *one, "-o", tmp_path / "one.spv")
    assert files[names[3]] == (tmp_path / "one.spv").read_bytes()


def test_the_same_jobs_give_the_same_manifest(shader, tmp_path):
    values = "--spec", "TILE=1,2,3", "--spec", "FAST=true,false", "--spec", "UNUSED=5"
    manifests = set()
    for _ in range(4):
        foldry("compile", shader, *values, "-o", tmp_path / "out")
        manifests.add((tmp_path / "out/manifest.json").read_bytes())
    assert len(manifests) == 1


def test_a_module_is_read_once_for_its_variants(where, shader, tmp_path):
    tiles = ",".join(map(str, range(40)))
    results = reports(*where, "-j", 2, shader, "--spec", f"TILE={tiles}", "-o", tmp_path / "out")
    reads = sum(any(time["pass"] == "read" for time in r["pass_times"]) for r in results)
    assert len(results) == 40
    assert 1 <= reads <= 2


def test_a_jobs_file_as_people_save_it(shader, tmp_path):
    lines = [
        '{"input": "shader.spv", "output": "a.spv", "spec": {"TILE": 1000000, "FAST": false}}',
        "",
        "{not json",
        '{"input": "shader.spv", "output": "c.spv", "spce": {}}',
        '{"input": "shader.spv", "output": "d.spv", "spec": {"TILE": 9007199254740993}}',
        '{"input": "shader.spv", "output": "b.spv", "spec": {"0": "1000000"}, "version": 1}',
    ]
    (tmp_path / "jobs.jsonl").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    run = foldry("compile", "--jobs", "jobs.jsonl", cwd=tmp_path, status=1)
    assert [line.split(": ")[2] for line in run.stderr.splitlines()] == [
        f"jobs.jsonl:{number}" for number in (3, 4, 5)
    ]
    foldry("compile", shader, "--spec", "TILE=1000000", "-o", tmp_path / "e.spv")
    assert len({(tmp_path / f"{name}.spv").read_bytes() for name in "abe"}) == 1

    (tmp_path / "jobs.jsonl").write_text(lines[0], encoding="utf-16")
    assert "UTF-16" in foldry("compile", "--jobs", "jobs.jsonl", cwd=tmp_path, status=2).stderr


def test_graph_outputs_get_a_fitting_form(graph, tmp_path):
    for emit in "spirv", "c", "graph", "graph-text":
        foldry("compile", graph, "--emit", emit, "-o", f"{tmp_path}/by-flag/")
    files = contents(tmp_path / "by-flag")
    assert sorted(files) == ["scale.c", "scale.kg", "scale.kgb", "scale.spv"]
    khronos.validate(files["scale.spv"])
    assert files["scale.kg"].startswith(b"foldry-graph")
    for name, content in files.items():
        foldry("compile", graph, "-o", tmp_path / f"by-name-{name}")
        assert (tmp_path / f"by-name-{name}").read_bytes() == content
    foldry("compile", graph, "--emit", "graph", "-o", tmp_path / "text.kg")
    assert (tmp_path / "text.kg").read_bytes() == files["scale.kg"]


def on_a_terminal(*arguments):
    """What a command shows, up to its summary."""
    ours, theirs = pty.openpty()
    subprocess.run([FOLDRY, *arguments], stderr=theirs, env=environment(), check=True)
    shown = b""
    while not shown.endswith(b" out\r\n"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_progress_and_a_summary(tmp_path):
    modules = inputs.write_modules(tmp_path / "in", 3)
    shown = on_a_terminal("compile", *modules, "-o", tmp_path / "out")
    assert "] 1/3" in shown
    assert "3 compiled, 0 cached, 0 failed" in shown


@pytest.mark.parametrize(
    ("flags", "frozen"),
    [
        ([], "TILE=4, FAST=false, UNUSED=0"),
        (["--spec", "TILE=1,2", "--keep-spec", "2"], "FAST=false"),
        (["--spec", "1=true", "--spec-bits", "0=8"], "UNUSED=0"),
        (["--keep-spec", "all"], None),
    ],
)
def test_a_terminal_is_told_which_constants_were_frozen(where, shader, tmp_path, flags, frozen):
    shown = on_a_terminal("compile", *where, shader, *flags, "-o", f"{tmp_path}/out/")
    notes = re.findall(r"shader.spv: frozen at their defaults: (.*)\r", shown)
    assert notes == ([frozen] if frozen else [])


def test_constants_that_share_an_id_are_noted_once(tmp_path):
    arguments = ROOT / "examples/reduce.comp", "--target-env=vulkan1.2", "-o", tmp_path / "a.spv"
    assert "defaults: GROUP_SIZE=64, OPERATION=0," in on_a_terminal("compile", *arguments)


@pytest.fixture
def tree(tmp_path, graph):
    """A folder of kernels, among files that are none."""
    folder = tmp_path / "my shaders"
    source = '#version 450\n#include "common.glsl"\nvoid main() {}\n'
    for name, content in {
        "a.comp": source.encode(),
        "b.frag.glsl": source.encode(),
        "c.glsl": b"#version 450\n#pragma shader_stage(compute)\nvoid main() {}\n",
        "common.glsl": b"const int N = 1;\n",
        "README": b"Not a kernel.",
        ".hidden/d.spv": inputs.module(),
        "deep/er/a.spv": inputs.module(),
        "deep/scale.kg": graph.read_bytes(),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "deep/loop").symlink_to(folder)
    return folder


def test_a_folder_keeps_its_tree_and_leaves_out_its_own_outputs(tree):
    for _ in range(2):
        foldry("compile", ".", "-o", "out", cwd=tree)
        written = [path for path in (tree / "out").rglob("*") if path.is_file()]
        assert sorted(str(path.relative_to(tree / "out")) for path in written) == [
            "a.comp.spv",
            "b.frag.glsl.spv",
            "c.glsl.spv",
            "deep/er/a.spv",
            "deep/scale.spv",
        ]


def test_a_list_of_inputs_as_people_save_it(tree, shader, tmp_path):
    (tmp_path / "list").write_bytes("\ufeffshader.spv \r\n\r\nmy shaders/deep\r\n".encode())
    foldry("compile", "@list", "-o", "out", "--depfile", "out.d", cwd=tmp_path)
    targets, dependencies = (tmp_path / "out.d").read_text().split(":")
    assert targets.split() == ["out/shader.spv", "out/er/a.spv", "out/scale.spv"]
    assert "list" in dependencies.split()
    shader.rename(tmp_path / "@list")
    foldry("compile", "@list", "-o", "one.spv", cwd=tmp_path)
    assert (tmp_path / "one.spv").read_bytes() == (tmp_path / "out/shader.spv").read_bytes()


def test_inspect_takes_many_inputs_in_order(where, tree, shader, tmp_path):
    names = "shader.spv", "none.spv", "my shaders/deep"
    run = foldry("inspect", *where, "--json", *names, cwd=tmp_path, status=1)
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert [line["input"] for line in lines] == [
        "shader.spv",
        "my shaders/deep/er/a.spv",
        "my shaders/deep/scale.kg",
    ]
    assert lines[0]["signature"] == json.loads(foldry("inspect", "--json", shader).stdout)
    assert "none.spv: cannot read" in run.stderr
    text = foldry("inspect", *where, shader, tree).stdout
    assert text.index("shader.spv") < text.index("a.spv") < text.index("scale.kg")


def test_values_that_spell_one_file_name_cannot_share_it(tmp_path):
    (tmp_path / "a.comp").write_text("#version 450\nvoid main() { int n = N; }\n")
    run = foldry("compile", "a.comp", "-DN=2*3,2/3,7", "-o", "out/", cwd=tmp_path, status=1)
    assert "(N=2/3): its output out/a.comp.N-2_3.spv is also that of a.comp (N=2*3)" in run.stderr
    assert len(list((tmp_path / "out").glob("*.spv"))) == 2


def test_a_million_variants_are_not_held_in_memory(shader, tmp_path):
    def peak_at_the_first_result(count):
        values = ",".join(map(str, range(count)))
        lists = "--spec", f"TILE={values}", "--spec", f"UNUSED={values}"
        command = [FOLDRY, "compile", shader, "--json", *lists, "-o", tmp_path / f"out{count}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as run:
            assert json.loads(run.stdout.readline())["sha256"]
            status = Path(f"/proc/{run.pid}/status").read_text()
            run.terminate()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    # The manifest keeps 40 bytes a job, and the search for shared outputs 8.
    assert peak_at_the_first_result(1000) - peak_at_the_first_result(30) < 64 * 1000**2


def test_a_manifest_too_large_to_hold_is_whole(tmp_path):
    """Each job fails at once, since the input is missing."""
    values = ",".join(map(str, range(160)))
    lists = "--spec", f"A={values}", "--bind", f"b={values}", "--write-if-changed"
    manifest, files = tmp_path / "out/manifest.json", set()
    for _ in range(2):
        foldry("compile", "none.spv", *lists, "-o", "out/", cwd=tmp_path, status=1)
        files.add((manifest.stat().st_ino, manifest.stat().st_mtime_ns))
    assert len(files) == 1 and manifest.stat().st_size > 4 << 20
    assert list(manifest.parent.iterdir()) == [manifest]
    assert [entry["output"] for entry in json.loads(manifest.read_text())["outputs"]] == [
        f"out/none.A-{a}.b-{b}.spv" for a in range(160) for b in range(160)
    ]


def test_inspect_shows_tables_or_json(where, shader, graph):
    rows = [line.split() for line in foldry("inspect", *where, shader).stdout.splitlines()]
    assert ["0", "TILE", "u32", "4"] in rows
    assert ["p.count", "u32", "0", "4", "-", "yes"] in rows
    assert any(row[:3] == ["main", "GLCompute", "8x1x1"] for row in rows)
    (resource,) = json.loads(foldry("inspect", *where, shader, "--json").stdout)["resources"]
    assert (resource["set"], resource["binding"], resource["atomic"]) == (0, 1, False)
    rows = [line.split() for line in foldry("inspect", *where, graph).stdout.splitlines()]
    assert any(row[:4] == ["0", "data", "f32", "1"] for row in rows)
    chain = foldry("inspect", *where, ROOT / "examples/chain.kg").stdout
    assert re.search(r"Temporaries\n.*\n +2 +doubled +f32 +at run time", chain)


def test_validate_runs_the_real_validator(shader, tmp_path):
    (report,) = reports(shader, "--validate", "-o", tmp_path / "out.spv")
    assert [time["pass"] for time in report["pass_times"]].count("spirv-val") == 2
    text = khronos.disassemble(inputs.module()).replace("OpIMul", "OpFMul")
    shader.write_bytes(khronos.assemble(text))
    run = foldry("compile", shader, "--validate", "-o", tmp_path / "bad.spv", status=1)
    assert "the source" in run.stderr
    assert "FMul" in run.stderr


def test_then_optimises_equal_variants_once(server, shader, tmp_path):
    variants = "--spec", "FAST=true", "--spec", "TILE=1,2,3,4,5,6"
    results = reports(*server.flags, shader, *variants, "--then=-O", "-o", tmp_path / "out")
    assert server.compiles() == 6
    assert server.metric("foldry_spirv_opt_runs_total") == 1
    foldry("compile", shader, "--spec", "FAST=true", "-o", tmp_path / "folded.spv")
    expected = khronos.optimize((tmp_path / "folded.spv").read_bytes(), "-O")
    assert (tmp_path / "out/shader.TILE-6.spv").read_bytes() == expected
    after = foldry("inspect", "--json", tmp_path / "out/shader.TILE-6.spv").stdout
    assert results[-1]["signature"] == json.loads(after)
