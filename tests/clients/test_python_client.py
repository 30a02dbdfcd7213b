import pickle
import signal
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import foldry
import numpy as np
import pytest

from tests.support import khronos, vulkan
from tests.support.commands import run


def variants(source, count):
    return (foldry.Job(source, spec={"STEP": step}) for step in range(count))


def test_values_reach_the_kernel(client, shader):
    result = client.compile(shader, spec={0: np.uint32(21), "TWICE": True}, bind={"p.count": 2})
    khronos.validate(result.artifact)
    assert [(r.binding, r.stored) for r in result.signature.resources] == [(0, True)]
    dispatch = vulkan.Dispatch(
        result.artifact, vulkan.in_order(1), push_constants=bytes(4), groups=(3, 1, 1)
    )
    assert struct.unpack("3I", *vulkan.run([bytes(12)], [dispatch])) == (42, 42, 0)


def test_each_form_of_a_source_is_one_entry(client, server, shader, module):
    results = [
        client.compile(source) for source in (module, shader, str(shader), bytearray(module))
    ]
    assert [result.tier for result in results] == ["compiled", "memory", "memory", "memory"]
    assert client.compile(module, no_cache=True).tier == foldry.Tier.COMPILED
    with foldry.Client(server.address, namespace="other") as other:
        assert other.compile(module).tier == "compiled"


def test_a_warm_build_uploads_nothing(client, server, module):
    cold = {r.index: r.artifact for r in client.compile_many(variants(module, 20))}
    assert client.stats().received_source_bytes == len(module)
    server.restart()
    warm = list(client.compile_many(variants(module, 20)))
    assert {r.index: r.artifact for r in warm} == cold
    assert {r.tier for r in warm} == {"disk"}
    assert client.stats().received_source_bytes == 0


def test_inspect_and_open_constants(client, module):
    assert [c.name for c in client.inspect(module).spec_constants] == ["STEP", "TWICE"]
    kept = client.compile(module, keep_spec=["TWICE"]).signature.spec_constants
    assert [c.name for c in kept] == ["TWICE"]


def test_a_failed_job_ends_nothing_else(client, shader, tmp_path):
    jobs = [foldry.Job(shader, spec={"NOPE": 1}), tmp_path / "absent.spv", b"", shader]
    unknown, absent, empty, good = sorted(client.compile_many(jobs), key=lambda r: r.index)
    assert good.artifact and good.error is None
    assert isinstance(empty.error, foldry.CompileError)
    assert "absent.spv: No such file" in str(absent.error)
    with pytest.raises(foldry.CompileError, match=r"shader\.spv: .*NOPE"):
        _ = unknown.artifact
    assert str(pickle.loads(pickle.dumps(unknown.error))) == str(unknown.error)


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (b"x", {"specs": {}}, TypeError, "unknown option 'specs'"),
        (b"x", {"spec": ["A=1"]}, TypeError, "must map names"),
        (b"x", {"emit": "ptx"}, ValueError, "spirv, c, graph"),
        (7, {}, TypeError, "bytes, a path or a graph"),
    ],
)
def test_mistakes_in_a_call_are_named(client, source, options, error, words):
    with pytest.raises(error, match=words):
        client.compile(source, **options)


def test_a_large_result_is_joined(client, large_module):
    result = client.compile(large_module)
    assert result.artifact.count(b"SPV_TEST_") == 100
    assert [name[:12] for name in result.signature.extensions] == [
        f"SPV_TEST_{n:03}" for n in range(100)
    ]


def test_a_source_past_the_limit_is_not_sent(start_server, large_module):
    with foldry.Client(start_server("--max-source-size", 1 << 20).address) as client:
        with pytest.raises(foldry.LimitError):
            client.compile(large_module)
        assert client.stats().received_source_bytes == 0


def test_results_stream_before_all_jobs_are_read(client, module):
    def endless():
        while True:
            yield module

    results = client.compile_many(endless())
    indices = {next(results).index for _ in range(10_000)}
    results.close()
    assert len(indices) == 10_000
    assert client.compile(module).tier == "memory"


def test_threads_share_a_client(client, module):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: client.compile(module, spec={"STEP": n}), range(32)))
    assert len({result.artifact for result in results}) == 32


def test_unfinished_jobs_are_retried_after_a_crash(server, large_module):
    # Far more bytes than gRPC buffers, so some results cannot have left the server yet.
    with foldry.Client(server.address, retries=40) as client:
        results = client.compile_many(variants(large_module, 16))
        first = next(results)
        server.stop(signal.SIGKILL)
        revival = threading.Timer(0.2, server.start)
        revival.start()
        indices = [result.check().index for result in [first, *results]]
        revival.join()
        assert sorted(indices) == list(range(16))
        assert client.stats().jobs > 0


def test_an_overloaded_server_is_waited_for(start_server, module):
    server = start_server("--queue-size", 4 * len(module))
    with foldry.Client(server.address) as client:
        results = list(client.compile_many(variants(module, 60)))
    assert len({result.artifact for result in results}) == 60


def test_no_server(server, module, monkeypatch):
    server.stop()
    with pytest.raises(foldry.UnavailableError, match=server.address):
        foldry.Client(server.address, retries=1).compile(module)
    monkeypatch.delenv("FOLDRY_SERVER", raising=False)
    with pytest.raises(ValueError, match="FOLDRY_SERVER"):
        foldry.Client()


def test_a_silent_server_meets_the_timeout(server, module):
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(foldry.DeadlineError):
        foldry.Client(server.address, timeout=0.3).compile(module)


def test_the_first_server_that_answers_is_used(start_server, module):
    first, second = start_server(), start_server()
    with foldry.Client(f"{first.address}, {second.address}", retries=0) as client:
        client.compile(module)
        assert (first.compiles(), second.compiles()) == (1, 0)
        first.stop()
        assert client.stats().compiles == 0
        assert client.compile(module).tier == "compiled"
        first.start()
        second.stop()
    with foldry.Client(f"{second.address},{first.address}") as client:
        assert client.compile(module).tier == "compiled"


@pytest.fixture
def guarded(start_server, tmp_path):
    """The address of a server with mutual TLS and tokens, its certificate, key and token file."""
    pem, key, tokens = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "tokens"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext", "subjectAltName=IP:127.0.0.1,DNS:foldry.test"
    run("openssl", *request.split(), *names, "-keyout", key, "-out", pem)
    tokens.write_text("a-token-for-the-tests\n")
    flags = "--tls-cert", pem, "--tls-key", key, "--tls-client-ca", pem, "--token-file", tokens
    return start_server(*flags).address, pem, key, tokens


def test_the_command_lines_settings_apply_unless_an_address_is_given(guarded, module, monkeypatch):
    address, pem, key, tokens = guarded
    tokens.write_bytes(b"\xef\xbb\xbf# For builds\r\n\r\na-token-for-the-tests\r\nanother\r\n")
    settings = {"SERVER": address, "TOKEN_FILE": tokens, "NAMESPACE": "nightly"}
    settings |= {"TLS_CA": pem, "TLS_CERT": pem, "TLS_KEY": key, "TLS_NAME": "foldry.test"}
    for name, value in settings.items():
        monkeypatch.setenv(f"FOLDRY_{name}", str(value))
    assert foldry.Client().compile(module).tier == "compiled"
    assert foldry.Client(namespace="nightly").compile(module).tier == "memory"
    assert foldry.Client(namespace="other").compile(module).tier == "compiled"
    with pytest.raises(foldry.UnavailableError):
        foldry.Client(server_name="another.test", retries=0).compile(module)
    with pytest.raises(foldry.AuthenticationError):
        foldry.Client(address, ca=pem, certificate=pem, key=key).compile(module)
    with pytest.raises(ValueError, match=r"key\.pem holds no CERTIFICATE"):
        foldry.Client(ca=key)
    tokens.write_text("# None yet\n")
    with pytest.raises(ValueError, match="tokens holds no token"):
        foldry.Client()


def test_tls_and_tokens(guarded, module):
    address, pem, key, tokens = guarded

    def compile(**changes):
        access = {
            "ca": pem,
            "certificate": pem,
            "key": key.read_bytes(),
            "token": tokens.read_text(),
        }
        with foldry.Client(address, retries=0, **access | changes) as client:
            return client.compile(module)

    assert compile().artifact
    for token in (None, "another-token"):
        with pytest.raises(foldry.AuthenticationError, match="token"):
            compile(token=token)
    no_certificate = {"certificate": None, "key": None}
    for changes in (no_certificate, {"ca": None}, {**no_certificate, "ca": None}):
        with pytest.raises(foldry.UnavailableError, match="TLS"):
            compile(**changes)


@pytest.mark.parametrize("job", ["r.spv", b"bytes", foldry.Job("r.spv")])
def test_compile_many_refuses_a_lone_job(client, job):
    with pytest.raises(TypeError, match="put this one in a list"):
        client.compile_many(job)
