"""--emit shared-library, with real gcc and clang: the bytes, the key, the confinement, refusals."""

import json
import re
import shutil
from pathlib import Path

import pytest
from foldry import _platform
from foldry.v1 import service_pb2 as pb
from foldry.v1.options_pb2 import EMIT_C, EMIT_SHARED_LIBRARY, Options

from tests.e2e.harness import contents, foldry, reports, tiers
from tests.e2e.rpc import Connection, code
from tests.support.commands import program, run

TARGET = _platform.own_target()
LOWEST, *_, HIGHEST = _platform.own_levels()
OTHER_TARGET = "aarch64-linux-gnu"


def gcc_part(flag):
    found = run("gcc", flag).stdout.strip()
    return Path(found if "/" in found else program(found))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_bytes_are_the_same_everywhere_and_suit_any_glibc(
    compiler, start_server, graph, tmp_path
):
    graph.write_text(graph.read_text().replace("mul %old, 2.0", "exp2 %old"))
    server = start_server(env={"FOLDRY_C_COMPILER": program(compiler)})
    job = graph, "--cpu-level", "native"
    (report,) = reports(*job, "-o", tmp_path / "a.so", *server.flags)
    assert report["signature"]["platform"] == {"target": TARGET, "cpu_level": HIGHEST}
    (elsewhere := tmp_path / "elsewhere").mkdir()
    here = "--emit", "shared-library", "-o", "out/", "--no-cache"
    foldry("compile", *job, *here, cwd=elsewhere, env={"CC": compiler, "TMPDIR": "/absent"})
    library = (tmp_path / "a.so").read_bytes()
    assert contents(elsewhere / "out") == {"scale.so": library}
    assert (b"clang" in library) == (compiler == "clang")
    assert not re.search(rb"/(usr|tmp|proc)/", library)

    facts = run("readelf", "--wide", "--all", tmp_path / "a.so").stdout
    assert re.search(r"UND exp2f$", facts, re.MULTILINE)
    assert "[libm.so.6]" in facts
    assert "GLIBC_" not in facts
    assert f"ISA needed: {HIGHEST}" in facts


def test_each_level_has_a_key_and_only_its_instructions(server, graph, tmp_path):
    def line(name, **options):
        return json.dumps({"input": str(graph), "output": name, "options": options})

    jobs = [line("v3.so", cpu_level="x86-64-v3"), line("default.so"), line("plain.c")]
    (tmp_path / "jobs").write_text("\n".join(jobs))
    foldry("compile", "--jobs", "jobs", "--target", TARGET, *server.flags, cwd=tmp_path)
    assert re.search(r"\tvadd[sp]s ", run("objdump", "-d", tmp_path / "v3.so").stdout)
    assert not re.search(
        r"\tv[a-z]+[sp][sd] ", run("objdump", "-d", tmp_path / "default.so").stdout
    )
    assert "int foldry_scale(" in (tmp_path / "plain.c").read_text()
    named = "--cpu-level", LOWEST, "-o", tmp_path / "named.so"
    assert tiers(graph, *named, *server.flags) == ["memory"]


def test_every_part_of_the_toolchain_is_in_the_key(start_server, graph, tmp_path):
    """gcc looks in the folder of -B first, for its programs, its headers and its library."""
    (headers := tmp_path / "parts/include").mkdir(parents=True)
    parts = headers.parent
    shutil.copy(gcc_part("-print-prog-name=cc1"), parts / "cc1")
    shutil.copy(gcc_part("-print-prog-name=ld"), parts / "ld")
    shutil.copy(gcc_part("-print-libgcc-file-name"), parts)
    (loaded,) = re.findall(r"=> (\S*libmpfr\S*)", run("ldd", parts / "cc1").stdout)
    shutil.copy(loaded, parts)
    driver = tmp_path / "my-cc"
    driver.write_text(f'#!/bin/sh\nexec {program("gcc")} -B{parts}/ "$@"\n')
    driver.chmod(0o755)
    flags = "--c-compiler", driver, "--cache-dir", tmp_path / "cache"
    server = start_server(*flags, env={"LD_LIBRARY_PATH": str(parts)})
    output = tmp_path / "out.so"

    def tier():
        return tiers(graph, "-o", output, *server.flags)[0]

    def append(path, text):
        with path.open("a") as file:
            file.write(text)

    assert [tier(), tier()] == ["compiled", "memory"]
    # The same bytes from another folder.
    shutil.copy(gcc_part("-print-prog-name=as"), parts / "as")
    assert tier() == "compiled"
    for name in ("cc1", "as", "ld", Path(loaded).name, "libgcc.a"):
        append(parts / name, "\n")
        assert tier() == "compiled", name

    (headers / "stdint.h").write_text("#include_next <stdint.h>\n")
    assert tier() == "compiled"
    server.stop()
    append(headers / "stdint.h", "#define foldry_scale foldry_renamed\n")
    server.start()
    assert tier() == "compiled"
    assert b"foldry_renamed" in output.read_bytes()
    (headers / "stdint.h").unlink()
    assert tier() == "disk"
    assert b"foldry_renamed" not in output.read_bytes()


# An assembler that, given a job, says what it may do and fails.
CURIOUS_ASSEMBLER = r"""
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
static char text[1 << 20];
static void say(const char* what, int result) { fprintf(stderr, "%s=%d ", what, result >= 0); }
int main(int count, char** words) {
  if (read(open(words[count - 1], O_RDONLY), text, sizeof text - 1) < 0) return 2;
  if (!strstr(text, "foldry_scale")) return execv(REAL, words);
  say("header", open("/usr/include/math.h", O_RDONLY));
  say("read", open(FOLDER "/private", O_RDONLY));
  say("write", open(FOLDER "/new", O_WRONLY | O_CREAT, 0600));
  say("remove", unlink(FOLDER "/private"));
  say("socket", socket(AF_UNIX, SOCK_STREAM, 0));
  say("fork", fork());
  return 1;
}
"""


def test_a_build_reaches_only_the_files_in_its_key(start_server, graph, tmp_path):
    (tmp_path / "private").write_text("of the server")
    (tmp_path / "as.c").write_text(CURIOUS_ASSEMBLER)
    macros = f'-DREAL="{program("as")}"', f'-DFOLDER="{tmp_path}"'
    run("gcc", *macros, "as.c", "-o", "as", cwd=tmp_path)
    server = start_server("--c-compiler", f"gcc -B{tmp_path}/")
    for _ in range(2):
        failed = foldry("compile", graph, "-o", tmp_path / "a.so", *server.flags, status=1)
        assert "failed: header=1 read=0 write=0 remove=0 socket=0 fork=0" in failed.stderr
    assert server.compiles() == 2
    assert not (tmp_path / "a.so").exists()


def test_only_a_library_makes_a_server_look_at_its_compiler(start_server, graph, tmp_path):
    driver = tmp_path / "my-cc"
    driver.write_text(f'#!/bin/sh\necho >> {tmp_path}/runs\nexec {program("gcc")} "$@"\n')
    driver.chmod(0o755)
    server = start_server("--c-compiler", driver, "--cache-dir", tmp_path / "cache")
    foldry("compile", graph, "-o", tmp_path / "a.c", *server.flags)
    assert not (tmp_path / "runs").exists()
    foldry("compile", graph, "-o", tmp_path / "a.so", *server.flags)
    (tmp_path / "runs").unlink()
    server.restart()
    foldry("compile", graph, "-o", tmp_path / "a.so", "--abi", "dlpack", *server.flags)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_compilers_own_flags_change_no_arithmetic(compiler, start_server, tmp_path):
    (graph := tmp_path / "a.kg").write_text("""foldry-graph 1
        buffer @x f32 slot 0 rank 1
        kernel k
          %x = load @x, 0
          %a = add %x, 1e8
          %b = sub %a, 1e8
          %c = div %b, 3
          %d = add %c, 0
          %nan = ne %d, %d
          store @x, 0, %d, %nan
        end""")
    libraries = set()
    for flags in (
        "",
        "-ffast-math",
        "-funsafe-math-optimizations -freciprocal-math -fno-signed-zeros",
    ):
        server = start_server(env={"FOLDRY_C_COMPILER": f"{compiler} {flags}"})
        foldry("compile", graph, "-o", tmp_path / "a.so", *server.flags)
        libraries.add((tmp_path / "a.so").read_bytes())
    assert len(libraries) == 1


@pytest.mark.parametrize(
    ("compiler", "words"),
    [
        ("", "no program on PATH named cc); install it where the workers run"),
        ("/absent/gcc -m64", "at /absent/gcc"),
        ("/bin/false", "does not work as gcc or clang"),
        ("/usr/bin/gcc -mavx2", "beyond the CPU level"),
        ("/usr/bin/gcc -mfpmath=387", "change the results of arithmetic"),
    ],
)
def test_a_server_without_a_fit_compiler_refuses_only_libraries(
    compiler, words, start_server, graph, tmp_path
):
    server = start_server(env={"FOLDRY_C_COMPILER": compiler, "CC": "", "PATH": str(tmp_path)})
    failed = foldry("compile", graph, "-o", tmp_path / "a.so", *server.flags, status=1)
    assert words in failed.stderr
    assert "--c-compiler" in failed.stderr
    foldry("compile", graph, "-o", tmp_path / "a.c", *server.flags)


def test_a_platform_is_one_of_a_list(server, graph, shader):
    def job(source=graph, emit=EMIT_SHARED_LIBRARY, **options):
        return pb.Job(source=source.read_bytes(), options=Options(emit=emit, **options))

    cases = [
        (job(), "INVALID_ARGUMENT", "give --target one of x86_64-linux-gnu, aarch64-linux-gnu"),
        (job(target=TARGET, cpu_level="native"), "INVALID_ARGUMENT", "no CPU level 'native'"),
        (job(target=TARGET, cpu_level=f"{LOWEST} -g"), "INVALID_ARGUMENT", "no CPU level"),
        (job(target=OTHER_TARGET, cpu_level=LOWEST), "INVALID_ARGUMENT", "one of armv8-a"),
        (job(emit=EMIT_C, target=TARGET), "INVALID_ARGUMENT", "only to --emit shared-library"),
        (job(shader, target=TARGET), "INVALID_ARGUMENT", "only to kernel graphs"),
        (job(target=OTHER_TARGET), "FAILED_PRECONDITION", f"builds for {TARGET}, and not for"),
    ]
    results = Connection(server.address).run(case[0] for case in cases)
    for result, (_, name, words) in zip(results, cases, strict=True):
        assert result.error.code == code(name)
        assert words in result.error.message
