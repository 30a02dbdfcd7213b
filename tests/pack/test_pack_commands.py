"""`foldry pack` and `unpack`, and packs and C arrays as outputs of `foldry compile`."""

import json
import os
import struct

import pytest

from tests.e2e import inputs
from tests.e2e.harness import contents, foldry
from tests.support.commands import run

VARIANTS = "--spec", "TILE=16,32", "--spec", "FAST=true,false", "--bind", "p.count=9"


def entries(pack):
    return [json.loads(line) for line in foldry("inspect", "--json", pack).stdout.splitlines()]


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.spv")}


def test_a_folder_comes_back_as_it_was(tmp_path):
    inputs.write_modules(tmp_path / "in", 3)
    inputs.write_modules(tmp_path / "in/a b", 2)
    (tmp_path / "in/cut.spv").write_bytes(inputs.module()[:301])
    assert foldry("pack", "in", "-o", "a.fpk", cwd=tmp_path).stderr == ""
    foldry("unpack", "a.fpk", "-o", "new/out", cwd=tmp_path)
    assert tree(tmp_path / "new/out") == tree(tmp_path / "in")
    foldry("unpack", "a.fpk", "-o", "two", "--only", "a b/m1.spv", "--only=m0.spv", cwd=tmp_path)
    assert tree(tmp_path / "two") == {"a b/m1.spv": inputs.module(1), "m0.spv": inputs.module()}
    errors = foldry("unpack", "a.fpk", "-o", "none", "--only", "m3.spv", cwd=tmp_path, status=1)
    assert "a.fpk: there is no entry m3.spv; the nearest are m0.spv" in errors.stderr
    assert not (tmp_path / "none").exists()


def test_a_batch_gives_one_pack_wherever_it_runs(server, shader, tmp_path):
    foldry("compile", shader, *VARIANTS, "-o", tmp_path / "here.fpk", "--signatures")
    arguments = "shader.spv", *VARIANTS, "-o", "there.fpk", "--signatures", "--depfile", "d"
    foldry("compile", *server.flags, *arguments, cwd=tmp_path)
    assert (tmp_path / "here.fpk").read_bytes() == (tmp_path / "there.fpk").read_bytes()
    assert (tmp_path / "d").read_text().split() == ["there.fpk:", "\\", "shader.spv"]

    foldry("compile", shader, *VARIANTS, "-o", tmp_path / "loose")
    foldry("unpack", tmp_path / "here.fpk", "-o", tmp_path / "unpacked")
    assert contents(tmp_path / "unpacked") == tree(tmp_path / "loose")
    first = entries(tmp_path / "here.fpk")[0]
    assert (first["name"], first["source"]) == ("shader.TILE-16.FAST-false.spv", "shader.spv")
    assert first["values"] == {"TILE": "16", "FAST": "false", "p.count": "9"}
    assert first["signature"]["resources"][0]["binding"] == 1
    table = foldry("inspect", tmp_path / "here.fpk").stdout
    assert "a pack of 4 entries" in table and "FAST=true TILE=32 p.count=9" in table


def test_signatures_are_stored_on_request(shader, tmp_path):
    foldry("pack", shader, "-o", tmp_path / "bare.fpk")
    foldry("pack", shader, "-o", tmp_path / "signed.fpk", "--signatures")
    assert "signature" not in entries(tmp_path / "bare.fpk")[0]
    expected = json.loads(foldry("inspect", "--json", shader).stdout)
    assert entries(tmp_path / "signed.fpk")[0]["signature"] == expected


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("pack -o old.fpk", 2, "give the modules"),
        ("pack shader.spv -o old.spv", 2, "ends in .fpk"),
        ("pack a.comp -o old.fpk", 2, "use foldry compile"),
        ("pack old.fpk -o old.fpk", 2, "would replace it"),
        ("pack shader.spv ./shader.spv -o old.fpk", 2, "the file is given twice"),
        ("compile shader.spv ./shader.spv -o old.fpk", 1, "the file is given twice"),
        ("compile shader.spv -O2 -o old.fpk", 2, "there is no flag -O2"),
        ("compile shader.spv -strip-debug", 2, "-strip-debug; the nearest is --strip-debug"),
        ("pack shader.spv none.spv -o old.fpk", 1, "none.spv: cannot read"),
        ("pack shader.spv jobs -o old.fpk --signatures", 1, "jobs: this is neither"),
        ("compile shader.spv --spec TILE=1,x -o old.fpk", 1, "old.fpk: not written"),
        ("compile --jobs jobs -o old.fpk", 1, "'../a.spv' cannot name an entry"),
        ("compile shader.spv -o old.fpk --depfile old.fpk", 2, "would replace"),
        ("unpack shader.spv -o out", 1, "shader.spv: it is not a pack"),
        ("unpack none.fpk -o out", 1, "none.fpk: cannot read it: No such file"),
        ("unpack old.fpk", 2, "-o DIR"),
        ("inspect old.fpk", 1, "old.fpk: it is not a pack"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(shader, tmp_path, arguments, status, cause):
    work = tmp_path / "work"
    work.mkdir()
    shader.rename(work / "shader.spv")
    (work / "old.fpk").write_text("old")
    (work / "jobs").write_text('{"input": "shader.spv", "output": "../a.spv"}')
    before = contents(work)
    assert cause in foldry(*arguments.split(), cwd=work, status=status).stderr
    assert contents(work) == before


@pytest.mark.parametrize("name", ["ok", "../escaped", "a/../../escaped", "ABSOLUTE"])
def test_no_entry_leads_out_of_the_folder(tmp_path, name):
    """The pack is made by hand, since the writer refuses these names: one empty entry."""

    def frame(data):
        (tmp_path / "part").write_bytes(data)
        run("zstd", "-qf", "--check", tmp_path / "part")
        return (tmp_path / "part.zst").read_bytes()

    spelled = os.fsencode(name.replace("ABSOLUTE", f"{tmp_path}/escaped"))
    block = frame(b"")
    index = frame(bytes([1, 1, 1, 0, len(block), 0, 1, 0, 0, 0]) + spelled + bytes(5))
    header = b"\x89FPK\r\n\x1a\n" + struct.pack("<II", 1, len(index))
    (tmp_path / "a.fpk").write_bytes(header + index + block)
    done = foldry("unpack", "a.fpk", "-o", "out", cwd=tmp_path, status=0 if name == "ok" else 1)
    assert (tmp_path / "out/ok").exists() or "damaged" in done.stderr
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    ("command", "binary", "array", "symbol"),
    [
        (["compile"], "a.spv", "int.h", "int"),
        (["compile"], "a.spv", "2 *x.c", "foldry_2__x"),
        (["compile"], "a.fpk", "one.fpk.h", "one"),
        (["compile", *VARIANTS], "a.fpk", "many.c", "many"),
        (["pack"], "a.fpk", "my.shaders.h", "my_shaders"),
        (["compile"], "a.spv", "x.hpp", "x"),
        (["pack"], "a.fpk", "x.fpk.cc", "x"),
    ],
)
def test_a_c_array_holds_the_binary_output(shader, tmp_path, command, binary, array, symbol):
    for output in binary, array:
        foldry(*command, shader, "-o", tmp_path / output)
    (tmp_path / "main.c").write_text(
        f"""#include <stdio.h>
        #include "{array}"
        int main(void) {{ return fwrite({symbol}_data, {symbol}_size, 1, stdout) != 1; }}"""
    )
    for compiler in ["cc", "-std=c99"], ["c++"]:
        run(*compiler, "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c", cwd=tmp_path)
        run("sh", "-c", "./a.out > printed", cwd=tmp_path)
        assert (tmp_path / "printed").read_bytes() == (tmp_path / binary).read_bytes()
    assert ("uint32_t" in (tmp_path / array).read_text()) == (binary == "a.spv")


def test_a_file_that_is_no_module_is_packed_with_a_warning(shader, tmp_path):
    (tmp_path / "empty.spv").touch()
    (tmp_path / "text.spv").write_text("some text")
    warned = foldry("pack", ".", "-o", "a.fpk", cwd=tmp_path).stderr.splitlines()
    assert ["magic number" in line for line in warned] == [True, True]
    assert len(entries(tmp_path / "a.fpk")) == 3


def test_two_files_may_not_share_a_source(tmp_path):
    inputs.write_modules(tmp_path / "x", 1)
    inputs.write_modules(tmp_path / "y", 1)

    def compile_with(second, output, status):
        jobs = {"input": "x/m0.spv", "output": "a.spv"}, {"input": second, "output": output}
        (tmp_path / "jobs").write_text("\n".join(map(json.dumps, jobs)))
        return foldry("compile", "--jobs", "jobs", "-o", "a.fpk", cwd=tmp_path, status=status)

    assert "m0.spv, is also that of x/m0.spv; put" in compile_with("y/m0.spv", "b.spv", 1).stderr
    compile_with("./x/m0.spv", "b.spv", 0)
    compile_with("y/m0.spv", "y/b.spv", 0)
    assert [entry["source"] for entry in entries(tmp_path / "a.fpk")] == ["m0.spv", "y/m0.spv"]


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "s/deep").mkdir(parents=True)
    (tmp_path / "s/a.h").write_text("void main() {}\n")
    (tmp_path / "s/a.comp").write_text('#version 450\n#include "a.h"\n')
    (tmp_path / "s/deep/b.comp").write_text("#version 450\nvoid main() {}\n")
    return tmp_path / "s"


@pytest.mark.parametrize(
    "arguments",
    [
        "s/a.comp -o s/deep/../a.h",
        "s -o s/a.h",
        "s/a.comp -o a.spv --depfile s/a.h",
        "s/a.comp -o a.spv --manifest s/a.h",
        "--jobs jobs -j1",
    ],
)
def test_no_output_replaces_an_include(sources, tmp_path, arguments):
    jobs = {"input": "s/deep/b.comp", "output": "s/a.h"}, {"input": "s/a.comp", "output": "a.spv"}
    (tmp_path / "jobs").write_text("\n".join(map(json.dumps, jobs)))
    errors = foldry("compile", *arguments.split(), cwd=tmp_path, status=1).stderr
    assert "a.h: not written, since it is an input or an include" in errors
    assert (sources / "a.h").read_text() == "void main() {}\n"


def test_a_folder_may_hold_its_own_outputs(sources, graph, tmp_path):
    (sources / "g.kg").write_bytes(graph.read_bytes())
    for flags in [], ["-DN=1,2.5"], []:
        foldry("compile", "s", "-o", "s", *flags, cwd=tmp_path)
    (sources / "a.comp.other.spv").write_bytes(inputs.module())
    foldry("compile", "s", "-o", "out", "--depfile", "d", cwd=tmp_path)
    made = {"a.comp.spv", "a.comp.other.spv", "deep/b.comp.spv", "g.spv"}
    assert tree(tmp_path / "out").keys() == made
    assert {"s", "s/deep"} <= set((tmp_path / "d").read_text().split())


def test_a_graph_still_becomes_c_code(graph, tmp_path):
    foldry("compile", graph, "-o", tmp_path / "code.c")
    foldry("compile", graph, "--emit", "c", "-o", tmp_path / "code.h")
    foldry("compile", graph, "-o", tmp_path / "module.h")
    assert "halide_buffer_t" in (tmp_path / "code.c").read_text()
    assert (tmp_path / "code.h").read_text() == (tmp_path / "code.c").read_text()
    assert "module_data[] = {\n  0x07230203," in (tmp_path / "module.h").read_text()
