"""Replicas behind one name that come and go while builds run, as in a Kubernetes rollout."""

import itertools
import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e import inputs
from tests.e2e.harness import begin, contents, foldry, free_port, wait_until


class Name:
    """farm.test, as a headless service: it has the address of each replica that is ready."""

    def __init__(self, folder, start_server):
        self._file, self._start_server = folder / "hosts", start_server
        self._port, self._hosts = free_port(), (f"127.0.0.{n}" for n in itertools.count(2))
        self.ready = []
        self.env = {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_HOSTS": str(self._file),
            "NSS_WRAPPER_DISABLE_DEEPBIND": "1",
            "FOLDRY_SERVER": f"farm.test:{self._port}",
            "FOLDRY_NO_FALLBACK": "1",
            # A daemon would not inherit LD_PRELOAD.
            "FOLDRY_NO_DAEMON": "1",
        }
        self._versions = itertools.count()

    def _publish(self):
        draft = self._file.with_suffix(".new")
        draft.write_text("".join(f"{s.address.split(':')[0]} farm.test\n" for s in self.ready))
        # nss_wrapper reads the file again when its time, in whole seconds, has changed.
        os.utime(draft, (version := next(self._versions) + 1, version))
        draft.replace(self._file)

    def add(self, *flags):
        address = f"{next(self._hosts)}:{self._port}"
        self.ready.append(self._start_server("--listen", address, "-j", 1, *flags))
        self._publish()
        return self.ready[-1]

    def remove_oldest(self):
        server = self.ready.pop(0)
        self._publish()
        assert server.stop(signal.SIGTERM) == 0


@pytest.fixture
def name(tmp_path, start_server):
    return Name(tmp_path, start_server)


def test_no_job_fails_while_three_replicas_are_replaced(name, stand_in, tmp_path):
    flags = "--spirv-opt", stand_in.path
    for _ in range(3):
        name.add(*flags)
    modules = inputs.write_modules(tmp_path / "in", 40)
    foldry("compile", *modules, "--spec", "TILE=1,2,3", "-o", tmp_path / "expected")
    expected = contents(tmp_path / "expected")
    del expected["manifest.json"]
    stop = threading.Event()

    def batches():
        for count in itertools.count(1):
            out = tmp_path / f"out{count}"
            foldry("compile", *modules, "--spec", "TILE=1,2,3", "-o", out, env=name.env)
            assert expected.items() < contents(out).items()
            if stop.is_set():
                return count
        return 0

    def drop_ins():
        for count in itertools.count(1):
            source = modules[count % len(modules)]
            foldry("spirv-opt", f"--n={count}", source, "-o", tmp_path / "o.spv", env=name.env)
            assert (tmp_path / "o.spv").read_bytes() == source.read_bytes()
            if stop.is_set():
                return count
        return 0

    with ThreadPoolExecutor(2) as pool:
        try:
            clients = [pool.submit(batches), pool.submit(drop_ins)]
            for server in name.ready:
                wait_until(lambda s=server: s.metric("foldry_jobs_total"), "each has had jobs")
            for _ in range(3):
                newest = name.add(*flags)
                name.remove_oldest()
                wait_until(lambda s=newest: s.metric("foldry_jobs_total"), "the new one has jobs")
        finally:
            stop.set()
        assert all(client.result() > 1 for client in clients)


def test_a_batch_outlives_every_address_that_it_knew(name, stand_in, shader, tmp_path):
    name.add("--spirv-opt", stand_in.path)
    held = {"input": str(shader), "output": f"{tmp_path}/held", "options": {"then": ["--hold"]}}
    (tmp_path / "jobs").write_text(json.dumps(held))
    # It may fall back, and would say so.
    client = begin(
        "compile", "--jobs", tmp_path / "jobs", env={**name.env, "FOLDRY_NO_FALLBACK": "0"}
    )
    stand_in.await_run()
    successor = name.add("--spirv-opt", stand_in.path)
    name.remove_oldest()
    stand_in.release()
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert successor.compiles() == 1


def test_a_long_batch_finds_a_replica_that_was_added(name, tmp_path):
    name.add()
    os.mkfifo(tmp_path / "late.spv")
    modules = inputs.write_modules(tmp_path / "in", 200)
    client = begin("compile", tmp_path / "late.spv", *modules, "-o", tmp_path / "out", env=name.env)
    # It has looked the name up by the time that it opens its first input.
    with (tmp_path / "late.spv").open("wb") as late:
        added = name.add()
        time.sleep(5)
        late.write(inputs.module())
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert added.compiles() > 20
    assert len(contents(tmp_path / "out")) == 201
