"""The connection to a server."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

from foldry import errors
from foldry._batch import Batch
from foldry.jobs import Job, Options, Result, Source
from foldry.v1 import service_pb2, service_pb2_grpc, signature_pb2

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Pem = bytes | str | os.PathLike[str]

_Code = grpc.StatusCode
_ERRORS: dict[int, type[errors.FoldryError]] = {
    code.value[0]: error
    for code, error in {
        _Code.INVALID_ARGUMENT: errors.CompileError,
        _Code.FAILED_PRECONDITION: errors.CompileError,
        _Code.UNIMPLEMENTED: errors.CompileError,
        _Code.OUT_OF_RANGE: errors.LimitError,
        _Code.DEADLINE_EXCEEDED: errors.DeadlineError,
        _Code.UNAVAILABLE: errors.UnavailableError,
        _Code.RESOURCE_EXHAUSTED: errors.UnavailableError,
        # A server that stops cancels the calls that it could not finish.
        _Code.CANCELLED: errors.UnavailableError,
        _Code.UNAUTHENTICATED: errors.AuthenticationError,
        _Code.PERMISSION_DENIED: errors.AuthenticationError,
    }.items()
}

_CHANNEL_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),
    # Pings find a connection that a proxy has silently dropped.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # gRPC's own pauses would outlast our retries.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def _pem(value: Pem | None) -> bytes | None:
    return value if value is None or isinstance(value, bytes) else Path(value).read_bytes()


def _job_error(job: Job, code: int, message: str) -> errors.FoldryError:
    if isinstance(job.source, str | os.PathLike):
        message = f"{os.fspath(job.source)}: {message}"
    return _ERRORS.get(code, errors.ServerError)(message)


class Client:
    """A connection to a Foldry server, or to all replicas behind one name. Threads may share it.

    `address` is HOST:PORT and defaults to $FOLDRY_SERVER. `ca`, `certificate` and `key` are PEM
    files or their bytes; any of them turns TLS on, and `tls=True` alone trusts gRPC's own roots.
    `timeout` bounds each method in seconds. `retries` counts the tries, after the first, that may
    bring no result because the server is unreachable or overloaded.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: bool = False,
        ca: Pem | None = None,
        certificate: Pem | None = None,
        key: Pem | None = None,
        namespace: str = "",
        timeout: float | None = None,
        retries: int = 6,
    ) -> None:
        self.address = address or os.environ.get("FOLDRY_SERVER", "")
        if not self.address:
            raise ValueError("no server: pass its HOST:PORT, or set FOLDRY_SERVER")
        if (certificate is None) != (key is None):
            raise ValueError("a client certificate and its key go together")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("a token is one line of printable ASCII")
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._namespace, self._timeout, self._retries = namespace, timeout, retries
        if tls or ca is not None or certificate is not None:
            credentials = grpc.ssl_channel_credentials(_pem(ca), _pem(key), _pem(certificate))
            self._channel = grpc.secure_channel(self.address, credentials, _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)
        self._stub = service_pb2_grpc.CompilerServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def compile(self, source: Source, **options: Unpack[Options]) -> Result:
        """Compiles bytes, a path or a graph. Raises a FoldryError if that fails."""
        (result,) = self.compile_many([Job(source, **options)])
        return result.check()

    def compile_many(self, jobs: Iterable[Job | Source]) -> Generator[Result, None, None]:
        """Yields each job's result as it finishes, in any order.

        A job's failure is its result's `error`; only a failure of the connection is raised here.
        Closing the generator cancels the jobs that are left.
        """
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        batch = Batch(self._namespace)
        for index, item in enumerate(jobs):
            job = item if isinstance(item, Job) else Job(item)
            try:
                batch.add(index, job)
            except OSError as cause:
                error = errors.CompileError(f"{cause.filename}: {cause.strerror}")
                yield Result(job, index, error, service_pb2.Result())
            if batch.full:
                yield from self._finish(batch, deadline)
                batch = Batch(self._namespace)
        yield from self._finish(batch, deadline)

    def inspect(self, source: Source) -> signature_pb2.Signature:
        """Returns the signature of the source as it is."""
        job = Job(source)
        job._message = service_pb2.Job(inspect=service_pb2.InspectTask())
        (result,) = self.compile_many([job])
        return result.signature

    def stats(self) -> service_pb2.GetStatsResponse:
        """Returns one replica's counts since it started."""
        try:
            response: service_pb2.GetStatsResponse = self._stub.GetStats(
                service_pb2.GetStatsRequest(), metadata=self._metadata, timeout=self._timeout
            )
        except grpc.RpcError as cause:
            raise self._call_error(cause) from None
        return response

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _finish(self, batch: Batch, deadline: float | None) -> Iterator[Result]:
        def seconds_left() -> float | None:
            return None if deadline is None else max(0.0, deadline - time.monotonic())

        failures = 0
        while batch.pending:
            last_try = failures >= self._retries
            pending_before = len(batch.pending)
            problem: errors.FoldryError = errors.ServerError(f"{self.address} left jobs unanswered")
            try:
                for message in batch.exchange(
                    lambda requests: self._stub.CompileBatch(
                        requests, metadata=self._metadata, timeout=seconds_left()
                    )
                ):
                    job, _ = batch.pending[message.id]
                    error = None
                    if message.HasField("error"):
                        error = _job_error(job, message.error.code, message.error.message)
                    if last_try or not isinstance(error, errors.UnavailableError):
                        del batch.pending[message.id]
                        yield Result(job, message.id, error, message)
            except grpc.RpcError as cause:
                problem = self._call_error(cause)
                if batch.pending and not isinstance(problem, errors.UnavailableError):
                    raise problem from None
            if not batch.pending:
                return
            if len(batch.pending) < pending_before:
                failures = 0
            elif last_try:
                raise problem
            else:
                failures += 1
            pause = min(0.05 * 2 ** min(failures, 6), 2.0) * random.uniform(0.75, 1.25)
            left = seconds_left()
            time.sleep(pause if left is None else min(pause, left))

    def _call_error(self, cause: grpc.RpcError) -> errors.FoldryError:
        kind = _ERRORS.get(cause.code().value[0], errors.ServerError)
        advice = {
            _Code.UNAVAILABLE: "; check that a server runs there and that both agree on TLS",
            _Code.UNAUTHENTICATED: "; pass a token from the server's token file",
        }.get(cause.code(), "")
        return kind(f"{self.address}: {cause.details()}{advice}")
