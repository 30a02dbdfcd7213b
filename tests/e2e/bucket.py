"""A real S3 server on loopback, and a proxy that puts faults between it and Foldry.

with SeaweedFS(folder) as s3, FaultyProxy(s3.port) as proxy:
    server = Server(log, *s3.flags(), env=s3.environment(proxy))
    proxy.fault = lambda request: Fault.THROTTLE
"""

import contextlib
import enum
import http.client
import http.server
import json
import re
import socket
import ssl
import struct
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.e2e.harness import PATIENCE, wait_until
from tests.support.commands import program

BUCKET = "results"
# Access key ids, with what each may do. They share one secret.
RIGHTS = {"writer": ["Admin", "Read", "List", "Write"], "reader": ["Read", "List"]}
SECRET = "s3same/Key+0123456789"
_PARTS = "master", "volume", "filer", "s3"


def _ask(port: int, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    link = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    with contextlib.closing(link):
        link.request(method, path, body, {"Accept": "application/json"})
        response = link.getresponse()
        return response.status, response.read()


class SeaweedFS:
    """One `weed server` with the bucket BUCKET. Its objects outlive a kill."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": may}
            for key, may in RIGHTS.items()
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self._ports: dict[str, int] = {}
        self._holders = contextlib.ExitStack()
        for part in _PARTS:
            for name in f"{part}.port", f"{part}.port.grpc":
                self._ports[name] = self._reserve_port()
        self.port = self._ports["s3.port"]
        # The filer holds the same objects under /buckets, for plain GET and PUT with no signature.
        self.filer_port = self._ports["filer.port"]
        self._process: subprocess.Popen[bytes] | None = None

    def _reserve_port(self) -> int:
        """It stays bound, so that nothing else is given it while the server is down."""
        holder = self._holders.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return int(holder.getsockname()[1])

    def __enter__(self) -> "SeaweedFS":
        try:
            self.start()
            # The second write of a new server waits until the server has warmed up.
            for _ in range(2):
                self.write("warm-up", b"x")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._holders.close()

    def start(self, *, wait: bool = True) -> None:
        """With `wait`, returns once it serves. For 15 s more, it may hold a write up."""
        ports = " ".join(f"-{name}={port}" for name, port in self._ports.items())
        flags = f"""-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false {ports}
            -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=32 -volume.minFreeSpace=0
            -filer -filer.localSocket=filer.sock -s3 -s3.config=s3.json -s3.localSocket=s3.sock
            -s3.iam=false -s3.port.iceberg=0""".split()
        with (self._folder / "weed.log").open("w") as log:
            self._process = subprocess.Popen(
                [program("weed"), "-logtostderr=true", "server", *flags],
                cwd=self._folder,
                env={"HOME": str(self._folder)},
                stdout=log,
                stderr=log,
            )
        if wait:
            wait_until(self._is_ready, "SeaweedFS serves")

    def _is_ready(self) -> bool:
        assert self._process is not None
        assert self._process.poll() is None, (self._folder / "weed.log").read_text()[-3000:]
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            # A folder under /buckets is a bucket.
            self._ask_filer("POST", "")
            has_volume_server = (
                b'"Url"' in _ask(self._ports["master.port"], "GET", "/dir/status")[1]
            )
            return has_volume_server and self._ask_filer("GET", "")[0] == 200
        except (OSError, http.client.HTTPException):
            return False

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
        # It has no flag to put these anywhere else.
        for part in _PARTS:
            port = self._ports[f"{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def restart(self, *, wait: bool = True) -> None:
        self.kill()
        self.start(wait=wait)

    def flags(self, prefix: str = "farm") -> list[str]:
        return ["--bucket", f"s3://{BUCKET}/{prefix}"]

    def environment(self, via: "FaultyProxy | None" = None, key: str = "writer") -> dict[str, str]:
        """It overrides all of the user's own settings that could lead anywhere else."""
        return {
            "AWS_ENDPOINT_URL_S3": via.url if via else f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": "",
            "AWS_CA_BUNDLE": "",
            "no_proxy": "*",
        }

    def _ask_filer(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        return _ask(self.filer_port, method, f"/buckets/{BUCKET}/{path}", body)

    def objects(self, prefix: str = "farm") -> list[str]:
        """Their paths in the bucket. Like the others here, `prefix` is escaped as in a URL."""
        status, page = self._ask_filer("GET", f"{prefix}/?limit=1000000")
        entries = (json.loads(page)["Entries"] or []) if status == 200 else []
        return sorted(f"{prefix}/{entry['FullPath'].rpartition('/')[2]}" for entry in entries)

    def read(self, path: str) -> bytes:
        status, body = self._ask_filer("GET", path)
        assert status == 200
        return body

    def write(self, path: str, body: bytes) -> None:
        assert self._ask_filer("PUT", path, body)[0] == 201


class Fault(enum.Enum):
    NONE = enum.auto()
    ERROR = enum.auto()
    THROTTLE = enum.auto()
    UNAUTHORIZED = enum.auto()
    # No answer, until the client hangs up.
    SILENCE = enum.auto()
    RESET = enum.auto()
    # These two spoil the body of the real answer.
    CUT_SHORT = enum.auto()
    FLIP_A_BIT = enum.auto()


_REFUSALS = {
    Fault.ERROR: (500, "InternalError"),
    Fault.THROTTLE: (503, "SlowDown"),
    Fault.UNAUTHORIZED: (401, "Unauthorized"),
}


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]


class FaultyProxy(http.server.ThreadingHTTPServer):
    """Passes requests on to a loopback port as they are, unless `fault` says otherwise."""

    request_queue_size = 256

    def __init__(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.upstream = port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        # Called for each request, on that connection's thread.
        self.fault: Callable[[Request], Fault] = lambda _: Fault.NONE

    def __enter__(self) -> "FaultyProxy":
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    server: FaultyProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._upstream = http.client.HTTPConnection(
            "127.0.0.1", self.server.upstream, timeout=PATIENCE
        )
        # If either side breaks off, so does the other.
        with (
            contextlib.closing(self._upstream),
            contextlib.suppress(OSError, http.client.HTTPException),
        ):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        fault = self.server.fault(Request(self.command, self.path, headers))
        self.close_connection = fault in (Fault.SILENCE, Fault.RESET, Fault.CUT_SHORT)
        if fault == Fault.SILENCE:
            self.rfile.read()
        elif fault == Fault.RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault in _REFUSALS:
            status, code = _REFUSALS[fault]
            # As S3's errors do, it quotes the request.
            self._answer(status, f"<Error><Code>{code}</Code>{headers}</Error>".encode(), fault)
        else:
            # A client that takes this for its http_proxy names the host too.
            path = re.sub("^http://[^/]*", "", self.path)
            headers.pop("expect", None)
            self._upstream.request(self.command, path, body or None, headers)
            response = self._upstream.getresponse()
            self._answer(response.status, response.read(), fault)

    def do_PUT(self) -> None:
        self.do_GET()

    def _answer(self, status: int, body: bytes, fault: Fault) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == Fault.CUT_SHORT:
            body = body[: len(body) // 2]
        elif fault == Fault.FLIP_A_BIT and body:
            body = body[:-1] + bytes([body[-1] ^ 1])
        self.wfile.write(body)
