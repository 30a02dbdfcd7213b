"""Servers, commands and daemons share results through a real S3 server, whatever it does."""

import collections
import json
import re
import ssl
import subprocess
import time

import pytest

from tests.builds import machine as builds
from tests.e2e.bucket import BUCKET, SECRET, Fault, FaultyProxy, SeaweedFS
from tests.e2e.harness import FOLDRY, foldry, free_port, wait_until
from tests.support import certificates

JOBS = 20
# Only the tests of silence depend on the machine's load.
PATIENT = "--bucket-timeout", 60


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with SeaweedFS(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def proxy(s3):
    with FaultyProxy(s3.port) as proxy:
        yield proxy


@pytest.fixture
def prefix(tmp_path):
    """Each test has a folder of the bucket to itself."""
    return tmp_path.name


@pytest.fixture
def build(shader, tmp_path):
    """build(*flags) runs a batch with no disk cache, and compares it with a fresh compile.

    It returns how many results each tier gave, and keeps standard error in `build.warnings`.
    """
    (tmp_path / "out").mkdir()
    tiles = ",".join(str(tile + 1) for tile in range(JOBS))
    command = "compile", shader, "-o", tmp_path / "out", "--spec", f"TILE={tiles}", "--json"

    def run(*flags, env=None):
        done = foldry(*command, "--cache-dir=", *flags, env=env)
        reports = [json.loads(line) for line in done.stdout.splitlines()]
        compared.warnings = done.stderr
        tiers = collections.Counter(r["tier"].removeprefix("TIER_").lower() for r in reports)
        return {r["output"]: r["sha256"] for r in reports}, dict(tiers)

    def compared(*flags, env=None):
        results, tiers = run(*flags, env=env)
        assert results == fresh
        return tiers

    fresh, _ = run("--no-cache")
    assert len(set(fresh.values())) == JOBS
    return compared


def test_commands_share_results_with_no_server(build, s3, prefix):
    flags = *s3.flags(f"{prefix}/a b+é?#%41/"), *PATIENT
    assert build(*flags, env=s3.environment()) == {"compiled": JOBS}
    objects = s3.objects(f"{prefix}/a%20b%2B%C3%A9%3F%23%2541")
    assert len(objects) == JOBS
    assert all(re.search("/foldry-v1-[0-9a-f]{64}$", path) for path in objects)
    assert build(*flags, env=s3.environment()) == {"shared": JOBS}
    assert build.warnings == ""
    assert build(*flags, "--namespace", "other", env=s3.environment()) == {"compiled": JOBS}


def test_servers_share_results_with_each_other_and_with_commands(
    build, s3, prefix, start_server, tmp_path
):
    flags = *s3.flags(prefix), *PATIENT
    first = start_server(*flags, env=s3.environment())
    assert build(*first.flags) == {"compiled": JOBS}
    first.stop()
    assert build(*flags, env=s3.environment()) == {"shared": JOBS}
    second = start_server(*flags, "--cache-dir", tmp_path / "cache", env=s3.environment())
    assert build(*second.flags) == {"shared": JOBS}
    assert second.metric("foldry_cache_lookups_total", tier="bucket", result="hit") == JOBS
    stats = json.loads(foldry("stats", "--json", *second.flags).stdout)
    assert (stats["tiers"][-1]["tier"], int(stats["tiers"][-1]["hits"])) == ("TIER_SHARED", JOBS)
    second.restart()
    assert build(*second.flags) == {"disk": JOBS}


def test_the_bucket_answers_behind_a_redis_that_is_down(build, s3, prefix, start_server):
    flags = *s3.flags(prefix), *PATIENT
    build(*flags, env=s3.environment())
    redis = f"redis://127.0.0.1:{free_port()}"
    server = start_server(*flags, "--redis", redis, env=s3.environment())
    assert build(*server.flags) == {"shared": JOBS}
    assert server.metric("foldry_cache_lookups_total", tier="shared", result="miss") == JOBS
    _, row = json.loads(foldry("stats", "--json", *server.flags).stdout)["tiers"]
    assert (row["tier"], int(row["hits"]), int(row["misses"])) == ("TIER_SHARED", JOBS, 0)


def test_a_read_only_build_takes_results_and_gives_none(build, s3, proxy, prefix):
    flags = *s3.flags(prefix), *PATIENT
    methods = set()
    proxy.fault = lambda request: methods.add(request.method) or Fault.NONE
    assert build(*flags, "--bucket-read-only", env=s3.environment(proxy)) == {"compiled": JOBS}
    assert methods == {"GET"}
    build(*flags, env=s3.environment())
    assert build(*flags, "--bucket-read-only", env=s3.environment()) == {"shared": JOBS}


def test_a_key_that_may_not_write_still_reads_and_is_unhealthy(build, s3, prefix, start_server):
    flags = *s3.flags(prefix), *PATIENT
    build(*flags, env=s3.environment())
    server = start_server(*flags, env=s3.environment(key="reader"))
    assert build(*server.flags, "--namespace", "new") == {"compiled": JOBS}
    wait_until(lambda: not server.metric("foldry_cache_healthy", tier="bucket"), "writes fail")
    assert build(*server.flags) == {"shared": JOBS}
    assert server.metric("foldry_cache_healthy", tier="bucket") == 0
    assert "takes no writes (HTTP 403 AccessDenied" in server.log.read_text()


def test_damaged_misplaced_and_foreign_objects_are_misses_and_are_replaced(build, s3, prefix):
    flags = *s3.flags(prefix), *PATIENT
    build(*flags, env=s3.environment())
    paths = s3.objects(prefix)
    sound = s3.read(paths[0])
    s3.write(paths[0], sound[:-1] + bytes([sound[-1] ^ 1]))
    s3.write(paths[1], sound)
    s3.write(paths[2], s3.read(paths[2])[:-1])
    s3.write(paths[3], b"")
    s3.write(paths[4], b"<html>Please log in</html>")
    s3.write(paths[5], bytes(9 << 20))
    assert build(*flags, env=s3.environment()) == {"compiled": 6, "shared": JOBS - 6}
    assert build(*flags, env=s3.environment()) == {"shared": JOBS}


def test_more_large_objects_than_may_be_read_at_once(build, s3, prefix, start_server):
    flags = *s3.flags(prefix), *PATIENT
    build(*flags, env=s3.environment())
    for path in s3.objects(prefix)[:10]:
        s3.write(path, bytes(8 << 20))
    server = start_server(*flags, env=s3.environment())
    assert build(*server.flags) == {"compiled": 10, "shared": JOBS - 10}
    assert server.metric("foldry_cache_damaged_total", tier="bucket") == 10
    assert server.metric("foldry_cache_errors_total", tier="bucket") == 0


@pytest.mark.parametrize("fault", [Fault.THROTTLE, Fault.ERROR, Fault.RESET, Fault.CUT_SHORT])
def test_a_passing_fault_loses_nothing(fault, build, s3, proxy, prefix):
    attempts = collections.Counter()

    def fail_twice(request):
        attempts[request.method, request.path] += 1
        return fault if attempts[request.method, request.path] <= 2 else Fault.NONE

    proxy.fault = fail_twice
    flags = *s3.flags(prefix), *PATIENT
    assert build(*flags, env=s3.environment(proxy)) == {"compiled": JOBS}
    attempts.clear()
    assert build(*flags, env=s3.environment(proxy)) == {"shared": JOBS}
    assert list(attempts.values()) == [3] * JOBS


@pytest.mark.parametrize("fault", [Fault.THROTTLE, Fault.SILENCE])
def test_a_lasting_fault_is_waited_for_once(fault, build, s3, proxy, prefix, start_server):
    server = start_server(*s3.flags(prefix), "--bucket-timeout", 1, env=s3.environment(proxy))
    proxy.fault = lambda _: fault
    assert build(*server.flags) == {"compiled": JOBS}
    assert server.metric("foldry_cache_healthy", tier="bucket") == 0
    asked = set()
    proxy.fault = lambda request: asked.add(request.path[-64:]) or fault
    assert build(*server.flags, "--namespace", "a") == {"compiled": JOBS}
    assert asked <= {"0" * 64}, "only the probe may wait"
    proxy.fault = lambda _: Fault.NONE
    wait_until(lambda: "works again" in server.log.read_text(), "it is used again")
    build(*server.flags, "--namespace", "b")
    wait_until(lambda: server.metric("foldry_cache_writes_total", tier="bucket"), "it is written")
    assert server.metric("foldry_cache_healthy", tier="bucket") == 1


def test_a_command_ends_though_its_uploads_get_no_answer(build, s3, proxy, prefix):
    proxy.fault = lambda request: Fault.SILENCE if request.method == "PUT" else Fault.NONE
    flags = *s3.flags(prefix), "--bucket-timeout", 0.5
    assert build(*flags, env=s3.environment(proxy)) == {"compiled": JOBS}
    assert "it did not answer in time" in build.warnings


def test_wrong_settings_that_only_the_bucket_can_tell(build, s3, prefix):
    wrong_secret = s3.environment() | {"AWS_SECRET_ACCESS_KEY": "hunter2"}
    assert build(*s3.flags(prefix), *PATIENT, env=wrong_secret) == {"compiled": JOBS}
    assert "403 SignatureDoesNotMatch: check AWS_ACCESS_KEY_ID" in build.warnings
    assert "hunter2" not in build.warnings
    build("--bucket", "s3://absent", "--bucket-read-only", *PATIENT, env=s3.environment())
    assert "404 NoSuchBucket: check its URL" in build.warnings
    no_key = s3.environment() | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    build(*s3.flags(prefix), *PATIENT, env=no_key)
    assert "denied a lookup" in build.warnings
    assert s3.objects(prefix) == []


def test_the_session_token_and_the_region_are_signed(build, s3, proxy, prefix):
    requests = []
    proxy.fault = lambda request: requests.append(request) or Fault.UNAUTHORIZED
    build(*s3.flags(prefix), *PATIENT, env=s3.environment(proxy) | {"AWS_SESSION_TOKEN": "hunter2"})
    assert requests[0].headers["x-amz-security-token"] == "hunter2"
    signed = "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
    assert f"/eu-west-1/s3/aws4_request, SignedHeaders={signed}," in str(requests[0].headers)
    assert "HTTP 401" in build.warnings
    assert "hunter2" not in build.warnings


def test_the_commands_proxy_is_used(build, s3, proxy, prefix):
    methods = set()
    proxy.fault = lambda request: methods.add(request.method) or Fault.NONE
    through = s3.environment() | {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
    build(*s3.flags(prefix), *PATIENT, env=through)
    assert methods == {"GET", "PUT"}
    assert len(s3.objects(prefix)) == JOBS


@pytest.mark.parametrize(
    ("replaced", "sent"),
    [("second\n", "Bearer second"), ("", "Bearer first"), ("second\nx-more: 1", None)],
    ids=["new", "emptied", "two lines"],
)
def test_a_server_reads_its_token_again(build, s3, prefix, start_server, tmp_path, replaced, sent):
    seen = set()
    token = tmp_path / "token"
    token.write_text("first")
    with FaultyProxy(s3.filer_port) as front:
        front.fault = lambda request: seen.add(request.headers.get("authorization")) or Fault.NONE
        url = f"http://127.0.0.1:{front.server_port}/buckets/{BUCKET}/{prefix}"
        server = start_server("--bucket", url, "--bucket-token-file", token, *PATIENT)
        token.write_text(replaced)
        assert build(*server.flags) == {"compiled": JOBS}
        server.stop()
    assert seen == {sent}


def test_https_with_a_token_and_a_private_authority(build, s3, prefix, tmp_path):
    pems = certificates.make(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pems / "server.pem", pems / "server.key")
    (tmp_path / "token").write_bytes(b"hunter2\r\n")
    (tmp_path / "wrong").write_text("hunter3")
    with FaultyProxy(s3.filer_port, tls) as front:
        front.fault = lambda request: (
            Fault.NONE
            if request.headers.get("authorization") == "Bearer hunter2"
            else Fault.UNAUTHORIZED
        )

        def attempt(host="localhost", token="token", authority="ca.pem"):
            url = f"https://{host}:{front.server_port}/buckets/{BUCKET}/{prefix}"
            files = "--bucket-token-file", tmp_path / token, "--bucket-ca", pems / authority
            return build("--bucket", url, *files, *PATIENT, env={"no_proxy": "*"})

        assert attempt() == {"compiled": JOBS}
        assert attempt() == {"shared": JOBS}
        assert attempt(token="wrong") == {"compiled": JOBS}
        assert "HTTP 401 Unauthorized: check --bucket-token-file" in build.warnings
        assert "hunter" not in build.warnings
        for wrong in {"host": "127.0.0.1"}, {"authority": "stranger.pem"}:
            assert attempt(**wrong) == {"compiled": JOBS}
            assert "its certificate is for another name, or from an authority" in build.warnings


@pytest.fixture
def machines(s3, proxy, prefix, tmp_path):
    """Two machines with their own caches and daemons, and one bucket."""
    both = [builds.Machine(tmp_path / name) for name in "ab"]
    for machine in both:
        machine.settings |= s3.environment(proxy)
        machine.settings |= {"FOLDRY_BUCKET": s3.flags(prefix)[1], "FOLDRY_BUCKET_TIMEOUT": "60"}
        for value in range(3):
            machine.write(f"{value}.vert", builds.shader(value))
    yield both
    for machine in both:
        machine.foldry("daemon", "stop")


def test_daemons_share_results_and_stop_only_when_they_are_uploaded(machines, s3, proxy, prefix):
    first, second = machines
    proxy.fault = lambda request: time.sleep(0.5 if request.method == "PUT" else 0) or Fault.NONE
    first.run("glslc", "-c", "0.vert", env={"FOLDRY_BUCKET_READ_ONLY": "1"})
    first.run("glslc", "-c", "1.vert")
    first.foldry("daemon", "stop")
    first.run("glslc", "-c", "2.vert", env={"FOLDRY_NO_DAEMON": "1"})
    assert len(s3.objects(prefix)) == 2
    for value, outcome in enumerate(["misses", "hits", "hits"]):
        second.run("glslc", "-c", f"{value}.vert")
        assert second.counts() == {outcome: 1}
        name = f"{value}.vert.spv"
        assert (second.work / name).read_bytes() == (first.work / name).read_bytes()


def test_a_drop_in_keeps_the_buckets_faults_for_stats(machines):
    machine = machines[0]
    assert machine.run("glslc", "-c", "0.vert", env={"AWS_ACCESS_KEY_ID": "nobody"}).stderr == b""
    warnings = machine.run(FOLDRY, "stats", "--zero").stderr.decode()
    assert "is failing (HTTP 403 InvalidAccessKeyId" in warnings
    assert SECRET not in warnings
    assert machine.run(FOLDRY, "stats").stderr == b""


def test_bad_settings_stop_a_server_and_a_command(shader, s3, tmp_path):
    for command in ["serve", "--listen", "127.0.0.1:0"], ["compile", shader, "-o", tmp_path / "o"]:
        half = s3.environment() | {"AWS_SECRET_ACCESS_KEY": ""}
        assert "set both" in foldry(*command, *s3.flags(), env=half, status=1).stderr


def test_libcurl_is_not_loaded_at_the_start():
    service = FOLDRY.with_name("foldry-service")
    libraries = subprocess.run(["ldd", service], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in libraries
    assert "libcurl" not in libraries


def test_results_outlive_a_kill_of_the_bucket(build, s3, prefix):
    flags = *s3.flags(prefix), *PATIENT
    build(*flags, env=s3.environment())
    s3.kill()
    assert build(*flags, env=s3.environment()) == {"compiled": JOBS}
    assert "is failing" in build.warnings
    s3.start()
    wait_until(
        lambda: build(*flags, "--bucket-read-only", env=s3.environment()) == {"shared": JOBS},
        "it serves again",
    )
