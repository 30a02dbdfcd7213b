"""Tokens, TLS, where a server listens, and where flags come from."""

import os
import shutil
import subprocess

import pytest

from tests.e2e.harness import FOLDRY, PATIENCE, environment, foldry, tiers, wait_until
from tests.support import certificates, commands


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    return certificates.make(tmp_path_factory.mktemp("pems"))


@pytest.fixture
def attempt(shader, tmp_path):
    return lambda *flags: foldry("compile", shader, "-o", tmp_path / "o.spv", *flags, status=None)


def test_tokens(start_server, attempt, tmp_path):
    (tmp_path / "tokens").write_bytes(b"\xef\xbb\xbf# Team one\r\nsecret-one\r\n\r\nsecret-two\r\n")
    server = start_server("--token-file", tmp_path / "tokens", "--log-level", "debug")
    for token, status in ("secret-one", 0), ("secret-two", 0), ("secret-on", 1), ("secret-onee", 1):
        (tmp_path / "mine").write_text(token)
        # A refusal is an answer, so there is no fallback either.
        run = attempt("--server", server.address, "--token-file", tmp_path / "mine")
        assert run.returncode == status
        assert "secret" not in run.stderr
    assert "wants a token" in attempt("--server", server.address).stderr
    assert "wants a token" in foldry("stats", *server.flags, status=1).stderr
    assert len(server.events("unauthenticated")) == 4
    assert "secret" not in server.log.read_text() + str(server.metrics())


def test_tokens_follow_their_file(start_server, attempt, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("old")
    server = start_server("--token-file", tokens)

    def accepted():
        for token in "old", "new":
            (tmp_path / "mine").write_text(token)
            if attempt(*server.flags, "--token-file", tmp_path / "mine").returncode == 0:
                yield token

    for text, event, expected in [
        ("new", "reloaded", ["new"]),
        ("old\nnot a token", "reload_failed", ["new"]),
        (None, "reload_failed", ["new"]),
        ("# All are revoked.", "reloaded", []),
        ("old\r\nnew\r\n", "reloaded", ["old", "new"]),
    ]:
        before = len(server.events(event))
        tokens.unlink() if text is None else tokens.write_text(text)
        wait_until(lambda e=event, n=before: len(server.events(e)) > n, "it has read the file")
        assert list(accepted()) == expected
        assert server.metric("foldry_reload_failing") == (event == "reload_failed")
    assert "not a token" not in server.log.read_text()


def test_a_token_is_tied_to_its_namespace(start_server, shader, tmp_path):
    lines = {"red": "r namespace=red", "blue": "b\tnamespace=blue", "free": "f"}
    (tmp_path / "tokens").write_text("\n".join(lines.values()))
    server = start_server("--token-file", tmp_path / "tokens")

    def job(name):
        (tmp_path / name).write_text(lines[name])
        return *server.flags, "--token-file", tmp_path / name, shader, "-o", tmp_path / "out.spv"

    assert tiers(*job("red")) + tiers(*job("blue")) + tiers(*job("free")) == ["compiled"] * 3
    for name in "red", "free":
        assert tiers(*job(name), "--namespace", "red") == ["memory"]
    run = foldry("compile", *job("blue"), "--namespace", "red", status=1)
    assert 'only for the namespace "blue"' in run.stderr


@pytest.mark.parametrize("text", ["Bearer abc", "abc namespace=", "abc namespace=a\nabc"])
def test_a_line_that_could_be_misread_is_refused(tmp_path, text):
    (tmp_path / "tokens").write_text(text)
    run = foldry("serve", "--listen", "127.0.0.1:0", "--token-file", tmp_path / "tokens", status=1)
    assert f"tokens:{len(text.splitlines())}: " in run.stderr
    assert "abc" not in run.stderr


def test_an_empty_token_file_does_not_open_the_server(tmp_path):
    (tmp_path / "tokens").write_text("\n# none yet\n")
    run = foldry("serve", "--listen", "127.0.0.1:0", "--token-file", tmp_path / "tokens", status=1)
    assert "no token" in run.stderr


def test_tls(start_server, attempt, pems):
    server = start_server("--tls-cert", pems / "server.pem", "--tls-key", pems / "server.key")
    by_name = "--server", server.address.replace("127.0.0.1", "localhost"), "--no-fallback"
    trust = "--tls-ca", pems / "ca.pem"
    assert attempt(*by_name, *trust).returncode == 0
    assert attempt(*server.flags, *trust, "--tls-name", "localhost").returncode == 0
    assert attempt(*server.flags, *trust).returncode == 1
    assert attempt(*by_name, "--tls-ca", pems / "stranger.pem").returncode == 1
    assert "--tls flags" in attempt(*server.flags).stderr
    assert "no CERTIFICATE" in attempt(*by_name, "--tls-ca", pems / "ca.key").stderr


def test_mutual_tls(start_server, attempt, pems):
    def identity(name):
        return "--tls-cert", pems / f"{name}.pem", "--tls-key", pems / f"{name}.key"

    server = start_server(*identity("server"), "--tls-client-ca", pems / "ca.pem")
    flags = *server.flags, "--tls-ca", pems / "ca.pem", "--tls-name", "localhost"
    assert attempt(*flags, *identity("client")).returncode == 0
    assert attempt(*flags, *identity("stranger")).returncode == 1
    assert attempt(*flags).returncode == 1
    assert server.metric("foldry_jobs_total") == 1


def test_certificates_follow_their_files(start_server, attempt, pems, tmp_path):
    def install(**files):
        for name, source in files.items():
            shutil.copy(pems / source, tmp_path / name)

    def is_accepted(authority, client):
        identity = "--tls-cert", pems / f"{client}.pem", "--tls-key", pems / f"{client}.key"
        trust = "--tls-ca", pems / f"{authority}.pem", "--tls-name", "localhost"
        return attempt(*server.flags, *identity, *trust).returncode == 0

    install(cert="server.pem", key="server.key", ca="ca.pem")
    files = "--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key"
    server = start_server(*files, "--tls-client-ca", tmp_path / "ca")
    # The new certificate comes before its key.
    install(cert="renewed.pem")
    wait_until(lambda: server.events("reload_failed"), "it has seen that they do not match")
    assert is_accepted("ca", "client")
    install(key="renewed.key", ca="stranger.pem")
    wait_until(lambda: is_accepted("stranger", "stranger"), "it has taken the new ones")
    assert not is_accepted("stranger", "client")
    assert not is_accepted("ca", "stranger")

    expired = "-in", "renewed.pem", "-key", "renewed.key", "-days", -1, "-out", tmp_path / "cert"
    commands.run("openssl", "x509", *expired, cwd=pems)
    wait_until(lambda: "expired" in server.events("reload_failed")[-1]["error"], "it has refused")
    assert is_accepted("stranger", "stranger")


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", ":0"])
def test_listening_beyond_loopback_needs_a_flag(address, pems):
    # The key is not the certificate's, so no server could come up even without the guard.
    flags = "--listen", address, "--tls-cert", pems / "server.pem", "--tls-key", pems / "ca.key"
    assert "--allow-unauthenticated" in foldry("serve", *flags, status=1).stderr
    assert "TLS key" in foldry("serve", *flags, "--allow-unauthenticated", status=1).stderr


def test_a_second_server_on_a_port_is_an_error(server):
    for address in server.address, server.address.replace("127.0.0.1", "localhost"):
        assert "in use" in foldry("serve", "--listen", address, status=1).stderr
    run = foldry("serve", "--listen", "127.0.0.1:0", "--metrics", server.metrics_address, status=1)
    assert "--metrics" in run.stderr


def test_foldry_without_its_other_programs_is_a_clear_error(tmp_path):
    command = [shutil.copy(FOLDRY, tmp_path), "serve", "--listen", "127.0.0.1:0"]
    env = environment({"PATH": os.defpath})
    run = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE)
    assert run.returncode == 1
    assert b"cannot run foldry-service" in run.stderr


def test_a_unix_socket_and_the_address_file(start_server, attempt, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unix")
    address = f"unix:{folder}/socket"
    server = start_server("--listen", address, "--address-file", folder / "address")
    assert attempt(*server.flags).returncode == 0
    assert (folder / "address").read_text() == address + "\n"
    assert "in use" in foldry("serve", "--listen", address, status=1).stderr


def test_a_flag_beats_the_environment_which_beats_the_file(start_server, tmp_path):
    config = tmp_path / "foldry.toml"
    text = 'no-fallback = true\nmemory-cache-size = "1MiB"\n\n[serve]\nmemory_cache_size = "2MiB"\n'
    config.write_bytes(("\ufeff# Shared\n" + text).replace("\n", "\r\n").encode())
    in_file = {"FOLDRY_CONFIG": str(config)}
    in_both = {**in_file, "FOLDRY_MEMORY_CACHE_SIZE": "3MiB"}
    servers = [
        start_server(env=in_file),
        start_server(env=in_both),
        start_server("--memory-cache-size", "4MiB", env=in_both),
    ]
    sizes = [server.metric("foldry_cache_capacity_bytes") for server in servers]
    assert sizes == [2 << 20, 3 << 20, 4 << 20]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("wrokers = 2", "wrokers"), ("[srve]\nworkers = 2", "srve"), ("workers = many", "many")],
)
def test_a_bad_config_file_is_named(tmp_path, text, cause):
    (tmp_path / "foldry.toml").write_text(text)
    run = foldry("stats", "--config", tmp_path / "foldry.toml", status=2)
    assert "foldry.toml" in run.stderr
    assert cause in run.stderr


def test_a_comment_starts_only_outside_quotes(tmp_path):
    (tmp_path / "foldry.toml").write_text('[stats] # Its own\ncache-dir = "a #1, b" # It\'s here\n')
    assert "in a #1, b has" in foldry("stats", "--config", "foldry.toml", cwd=tmp_path).stdout


def test_a_bad_variable_is_named():
    assert "FOLDRY_TIMEOUT" in foldry("stats", env={"FOLDRY_TIMEOUT": "soon"}, status=2).stderr
