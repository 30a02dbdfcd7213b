"""`foldry compile` and `foldry inspect`, with and without a server."""

import json
import os
import pty
import resource
import subprocess

import pytest

from tests.e2e import inputs
from tests.e2e.harness import FOLDRY, begin, contents, environment, foldry, reports, tiers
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
        (["a.spv", "-o", "b.spv", "--frobnicate"], "--frobnicate"),
        (["a.spv", "-o", "b.spv", "--sepc=A=1"], "--sepc; the nearest are --spec"),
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


@pytest.mark.parametrize(("output", "cause"), [("none/a.spv", "folder"), ("a.c", "kernel graph")])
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


def test_a_terminal_gets_progress_and_a_summary(tmp_path):
    modules = inputs.write_modules(tmp_path / "in", 3)
    ours, theirs = pty.openpty()
    command = [FOLDRY, "compile", *modules, "-o", tmp_path / "out"]
    subprocess.run(command, stderr=theirs, env=environment(), check=True)
    os.close(theirs)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(ours, 4096)
    os.close(ours)
    assert b"] 1/3" in shown
    assert b"3 compiled, 0 cached, 0 failed" in shown


def test_inspect_shows_tables_or_json(where, shader, graph):
    rows = [line.split() for line in foldry("inspect", *where, shader).stdout.splitlines()]
    assert ["0", "TILE", "u32", "4"] in rows
    assert ["p.count", "u32", "0", "4", "-", "yes"] in rows
    assert any(row[:3] == ["main", "GLCompute", "8x1x1"] for row in rows)
    (resource,) = json.loads(foldry("inspect", *where, shader, "--json").stdout)["resources"]
    assert (resource["set"], resource["binding"], resource["atomic"]) == (0, 1, False)
    rows = [line.split() for line in foldry("inspect", *where, graph).stdout.splitlines()]
    assert any(row[:4] == ["0", "data", "f32", "1"] for row in rows)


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
