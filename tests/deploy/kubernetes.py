"""A real kube-apiserver and etcd on loopback. There is no node, so no pod ever runs."""

import contextlib
import http.client
import json
import secrets
import ssl
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.e2e.harness import PATIENCE, free_port, wait_until
from tests.support import certificates
from tests.support.commands import program


@dataclass
class Answer:
    status: int
    text: str
    warning: str | None


class ApiServer:
    def __init__(self, port: int, token: str, authority: Path) -> None:
        self._port, self._token = port, token
        self._tls = ssl.create_default_context(cafile=authority)

    def ask(self, method: str, path: str, body: object = None) -> Answer:
        headers = {"Authorization": f"Bearer {self._token}"}
        if body:
            headers["Content-Type"] = "application/apply-patch+yaml"
        link = http.client.HTTPSConnection(
            "localhost", self._port, timeout=PATIENCE, context=self._tls
        )
        with contextlib.closing(link):
            link.request(method, path, json.dumps(body) if body else None, headers)
            response = link.getresponse()
            return Answer(response.status, response.read().decode(), response.getheader("Warning"))

    def apply(self, manifest: dict[str, Any], namespace: str) -> Answer:
        """As `kubectl apply --server-side --validate=strict` does."""
        version = manifest["apiVersion"]
        path = f"/apis/{version}" if "/" in version else f"/api/{version}"
        discovery = self.ask("GET", path)
        assert discovery.status == 200, discovery.text
        resources = json.loads(discovery.text)["resources"]
        resource = next(each for each in resources if each["kind"] == manifest["kind"])
        if resource["namespaced"]:
            path += f"/namespaces/{namespace}"
        path += f"/{resource['name']}/{manifest['metadata']['name']}"
        return self.ask("PATCH", f"{path}?fieldManager=test&fieldValidation=Strict", manifest)


@contextlib.contextmanager
def api_server(folder: Path) -> Iterator[ApiServer]:
    certificates.make(folder)
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port = free_port()
    etcd = f"""--data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
        --initial-cluster=default={peer}"""
    apiserver = f"""--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --tls-cert-file=server.pem --tls-private-key-file=server.key
        --token-auth-file=tokens.csv --authorization-mode=RBAC --anonymous-auth=false
        --service-account-issuer=test --service-account-key-file=client.pem
        --service-account-signing-key-file=client.key --service-cluster-ip-range=10.0.0.0/24"""
    server = ApiServer(port, token, folder / "ca.pem")
    processes: list[subprocess.Popen[bytes]] = []

    def is_ready() -> bool:
        assert all(each.poll() is None for each in processes), (folder / "log").read_text()[-3000:]
        # Each try costs it a handshake.
        time.sleep(0.2)
        try:
            return server.ask("GET", "/readyz").status == 200
        except OSError:
            return False

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for name, flags in ("etcd", etcd), ("kube-apiserver", apiserver):
            command = [program(name), *flags.split()]
            process = subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        wait_until(is_ready, "the API server is ready")
        yield server
