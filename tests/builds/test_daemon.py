"""The daemon never fails or hangs a build, and `stats`, `why` and `cache` say what it did."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.builds.machine import shader
from tests.e2e.harness import FOLDRY, PATIENCE, is_running, wait_until
from tests.support.commands import program


def daemon_of(machine):
    return int(re.search(r"process (\d+)", machine.foldry("daemon", "status"))[1])


@pytest.fixture
def build(machine):
    """Compiles one shader, which must give glslc's bytes and print nothing."""
    machine.write("a.vert", shader())
    expected = machine.run(program("glslc"), "a.vert", "-o", "-").stdout

    def run(link="glslc", **more):
        done = machine.run(link, "a.vert", "-o", "-", **more)
        assert (done.stdout, done.stderr) == (expected, b"")

    return run


def test_start_status_and_stop(machine):
    assert "No daemon" in machine.foldry("daemon", "status", status=1)
    machine.foldry("daemon", "start")
    pid = daemon_of(machine)
    assert f"process {pid}," in machine.foldry("daemon", "start")
    machine.foldry("daemon", "stop")
    wait_until(lambda: not is_running(pid), "the daemon has ended")
    machine.foldry("daemon", "stop")
    machine.foldry("daemon", "restart", status=2)


def test_it_ends_when_idle(machine, build):
    machine.foldry("daemon", "start", "--idle-timeout", 1)
    pid = daemon_of(machine)
    wait_until(lambda: not is_running(pid), "the daemon has ended")
    build()


def test_it_keeps_nothing_of_the_build_that_started_it(machine, build):
    reader, writer = os.pipe()
    build(pass_fds=[writer], env={"MAKEFLAGS": "--jobserver-auth=3,4"})
    os.close(writer)
    assert os.read(reader, 1) == b""
    os.close(reader)
    process = Path(f"/proc/{daemon_of(machine)}")
    assert (process / "cwd").resolve() == Path("/")
    assert b"MAKEFLAGS" not in (process / "environ").read_bytes()
    assert os.getsid(int(process.name)) != os.getsid(0)


def test_many_commands_at_once_start_one_daemon(machine):
    machine.write("a.vert", shader())
    commands = [
        subprocess.Popen(
            ["glslc", "a.vert", "-o", f"{n}.spv"], cwd=machine.work, env=machine.environment()
        )
        for n in range(64)
    ]
    assert [command.wait(PATIENCE) for command in commands] == [0] * 64
    assert len({path.read_bytes() for path in machine.work.glob("*.spv")}) == 1
    assert "64 commands" in machine.foldry("daemon", "status")


@pytest.mark.parametrize(
    "how", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP], ids=lambda s: s.name
)
def test_a_build_goes_on_after_a_signal_to_the_daemon(how, machine, build):
    build()
    pid = daemon_of(machine)
    os.kill(pid, how)
    try:
        if how != signal.SIGSTOP:
            wait_until(lambda: not is_running(pid), "the daemon has ended")
        build()
        build()
        assert daemon_of(machine) != pid
    finally:
        if how == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
    wait_until(lambda: not is_running(pid), "the old daemon has ended")


def test_a_command_outlives_a_daemon_that_is_killed_under_it(machine, tmp_path):
    tool = machine.write(
        "tool", '#!/bin/sh\nmkdir "$0.ran" 2>/dev/null && exec sleep 200\necho done'
    )
    tool.chmod(0o755)
    env = machine.environment({"FOLDRY_SPIRV_OPT": str(tool)})
    with subprocess.Popen(["spirv-opt", "--version"], env=env, stdout=subprocess.PIPE) as command:
        wait_until((machine.work / "tool.ran").exists, "the tool runs")
        os.kill(daemon_of(machine), signal.SIGKILL)
        assert command.communicate(timeout=PATIENCE)[0] == b"done\n"


def test_a_deleted_cache_folder_is_a_cold_cache(machine, build):
    build()
    machine.foldry("daemon", "stop")
    build()
    pid = daemon_of(machine)
    shutil.rmtree(machine.cache, ignore_errors=True)
    build()
    assert machine.counts() == {"misses": 1}
    wait_until(lambda: not is_running(pid), "the old daemon has ended")


@pytest.fixture
def installation(machine):
    """A copy of the programs, with a link named glslc."""
    folder = machine.work / "bin"
    folder.mkdir()
    for name in "foldry", "foldry-service", "foldry-worker":
        shutil.copy(FOLDRY.with_name(name), folder)
    (folder / "glslc").symlink_to("foldry")
    return folder


def test_an_upgrade_replaces_the_daemon(machine, build, installation):
    build(installation / "glslc")
    pid = daemon_of(machine)
    os.utime(installation / "foldry-service")
    build(installation / "glslc")
    assert daemon_of(machine) != pid
    wait_until(lambda: not is_running(pid), "the old daemon has ended")


def test_a_build_needs_no_daemon_and_no_other_program(machine, build, installation):
    for _ in range(2):
        machine.run("glslc", "a.vert", env={"FOLDRY_NO_DAEMON": "1"})
    machine.foldry("daemon", "status", status=1)
    assert machine.counts() == {"misses": 1, "hits": 1}

    service = installation / "foldry-service"
    service.write_text(f'#!/bin/sh\n[ "$1" = daemon ] || exec {FOLDRY}-service "$@"\n')
    assert machine.run(installation / "foldry", "glslc", "a.vert").stderr == b""
    assert machine.counts() == {"hits": 1}
    service.unlink()
    build(installation / "glslc")


def test_a_cache_folder_that_cannot_be_made_is_no_failure(machine, build):
    machine.settings["FOLDRY_CACHE_DIR"] = str(machine.work / "a.vert/cache")
    build()


def test_settings_travel_with_each_command(machine, build):
    machine.write("team.toml", '[glslc]\nnamespace = "b"\n')
    for settings in {}, {"FOLDRY_NAMESPACE": "a"}, {"FOLDRY_CONFIG": "team.toml"}, {}:
        build(env=settings)
    assert machine.counts() == {"misses": 3, "hits": 1}
    run = machine.run("glslc", "a.vert", env={"FOLDRY_WORKERS": "many"}, status=1)
    assert b"FOLDRY_WORKERS: 'many' is not" in run.stderr


def test_the_settings_file_may_name_the_cache_folder(machine, build):
    machine.write("team.toml", f'\ufeffcache-dir = "{machine.cache}"\r\n')
    del machine.settings["FOLDRY_CACHE_DIR"]
    machine.settings["FOLDRY_CONFIG"] = "team.toml"
    build()
    assert f"{machine.cache}: process" in machine.foldry("daemon", "status")


def test_stats_outlive_the_daemon_until_they_are_zeroed(machine, build):
    for _ in range(3):
        build()
    machine.run("glslc", "--odd", status=1)
    machine.foldry("daemon", "stop")
    text = machine.foldry("stats", "--zero")
    assert re.search(
        r"hits +2 \(50.0%\)\n +misses +1\n +pass-throughs +1\n +1 +unknown flag --odd", text
    )
    assert float(re.search(r"time saved +([\d.]+) s", text)[1]) > 0
    assert machine.counts() == {}


def test_clearing_the_cache_forgets_memory_too(machine, build):
    build()
    machine.foldry("cache", "clear")
    build()
    assert machine.counts() == {"misses": 2}
    assert "evicted or cleared" in machine.foldry("why")


def test_why_names_what_changed(machine):
    assert "has no miss" in machine.foldry("why")
    machine.write("a.vert", shader("VALUE", '#include "value.h"'))
    machine.write("late/value.h", "#define VALUE 1\n")
    command = "glslc", "-Iearly", "-Ilate", "a.vert", "-o", "a.spv"
    machine.run(*command)
    assert "no earlier compile" in machine.foldry("why")
    machine.write("late/value.h", "#define VALUE 2\n")
    machine.run(*command)
    assert "late/value.h has changed" in machine.foldry("why")
    machine.write("early/value.h", "#define VALUE 3\n")
    machine.run(*command, "-O")
    machine.run("glslc", "--odd\x1b", status=1)
    assert "The real tool ran it: unknown flag --odd?." in machine.foldry("why")
    assert "new arguments: -O\n  early/value.h is new" in machine.foldry("why", "a.spv")


def test_a_limit_on_file_size_spoils_no_other_command(machine):
    values = ", ".join(map(str, range(3000)))
    machine.write(
        "a.vert", shader("table[gl_VertexIndex]", f"const int table[] = int[]({values});")
    )
    command = "glslangValidator", "-V", "a.vert", "-o"
    limited = f"ulimit -f 40; {' '.join(command)} cut.spv; {FOLDRY} daemon stop"
    machine.run("/bin/bash", "-c", limited)
    machine.run(*command, "ours.spv")
    machine.run(program(command[0]), *command[1:], "real.spv")
    assert (machine.work / "real.spv").stat().st_size > 40 << 10
    assert (machine.work / "ours.spv").read_bytes() == (machine.work / "real.spv").read_bytes()


def test_why_compares_with_the_checkout_whose_results_were_hits(machine):
    for checkout, value in ("one", 1), ("two", 1), ("two", 2):
        source = machine.write(f"{checkout}/a.vert", shader("VALUE", '#include "value.h"'))
        machine.write(f"{checkout}/value.h", f"#define VALUE {value}\n")
        machine.run("glslc", source, "-o", f"{checkout}/a.spv")
    assert machine.foldry("why").endswith(":\n  value.h has changed\n")


def test_a_malformed_server_address_is_an_error(machine, build):
    run = machine.run("glslc", "a.vert", env={"FOLDRY_SERVER": "http://127.0.0.1:1"}, status=1)
    assert b"HOST:PORT" in run.stderr
