"""The connection to a server, or to the compiler in this process."""

from __future__ import annotations

import functools
import os
import random
import time
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import grpc

from foldry import _local, _platform, errors
from foldry._batch import Batch
from foldry._connection import Access, Pem, is_on, setting
from foldry.jobs import Job, Options, Result, Source
from foldry.v1 import diagnostic_pb2, service_pb2, service_pb2_grpc, signature_pb2

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_Code = grpc.StatusCode
_ERRORS: dict[int, type[errors.FoldryError]] = {
    code.value[0]: error
    for code, error in {
        _Code.INVALID_ARGUMENT: errors.CompileError,
        _Code.FAILED_PRECONDITION: errors.CompileError,
        _Code.UNIMPLEMENTED: errors.CompileError,
        _Code.ABORTED: errors.CompileError,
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

# With these a server says that it builds no library for this machine, or is too old to.
_REFUSALS = {_Code.FAILED_PRECONDITION.value[0], _Code.UNIMPLEMENTED.value[0]}
_SECONDS_REFUSED = 60
# With these its compiler fails on one graph, or passes a limit.
_BUILD_FAILURES = {
    code.value[0]
    for code in (_Code.ABORTED, _Code.INTERNAL, _Code.OUT_OF_RANGE, _Code.DEADLINE_EXCEEDED)
}


class _Server(NamedTuple):
    address: str
    channel: grpc.Channel

    @property
    def stub(self) -> service_pb2_grpc.CompilerServiceStub:
        return service_pb2_grpc.CompilerServiceStub(self.channel)  # type: ignore[no-untyped-call]

    def error(self, cause: grpc.RpcError) -> errors.FoldryError:
        kind = _ERRORS.get(cause.code().value[0], errors.ServerError)
        advice = {
            _Code.UNAVAILABLE: "; check that a server runs there and that both agree on TLS",
            _Code.UNAUTHENTICATED: "; pass a token from the server's token file",
        }.get(cause.code(), "")
        return kind(f"{self.address}: {cause.details()}{advice}")


def _seconds_until(deadline: float | None) -> float | None:
    return None if deadline is None else max(0.0, deadline - time.monotonic())


def _job_error(job: Job, code: int, message: str) -> errors.FoldryError:
    if isinstance(job.source, str | os.PathLike):
        message = f"{os.fspath(job.source)}: {message}"
    return _ERRORS.get(code, errors.ServerError)(message)


class Client:
    """A connection to a Foldry server, or to all replicas behind one name. Threads may share it.

    `address` is HOST:PORT, or several with commas between, of which the first that answers is used.
    Without it, the address and all access settings not given here come from the environment, as
    for the command line. If that names no server and foldry-native is installed, jobs run in this
    process, and `address` is empty.
    `ca`, `certificate` and `key` are PEM files or their bytes; any of them turns TLS on, and
    `tls=True` alone trusts gRPC's own roots.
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
        server_name: str | None = None,
        namespace: str = "",
        timeout: float | None = None,
        retries: int = 6,
    ) -> None:
        access = Access(token, tls, ca, certificate, key, server_name)
        # The environment's token is meant for the environment's server, and for no other.
        if not address:
            access, namespace = access.with_environment(), namespace or setting("NAMESPACE") or ""
        self.address = address or setting("SERVER") or ""
        addresses = self.address.replace(",", " ").split()
        if not addresses and (self.address or not _local.is_installed()):
            raise ValueError(
                "no server: pass its HOST:PORT, set FOLDRY_SERVER, or install foldry-native"
            )
        self._engine = None if addresses else _local.Engine()
        self._metadata = access.metadata()
        self._namespace, self._timeout, self._retries = namespace, timeout, retries
        self._servers = [_Server(each, access.channel(each)) for each in addresses]
        self._current = 0
        # Until when no library is asked for, and why.
        self._refusal = 0.0, ""

    def compile(self, source: Source, **options: Unpack[Options]) -> Result:
        """Compiles bytes, a path or a graph. Raises a FoldryError if that fails."""
        return self.run(Job(source, **options))

    def compile_native(self, source: Source, **options: Unpack[Options]) -> Result:
        """Compiles a graph to what `foldry.load` starts soonest on this machine's processor.

        That is a shared library where the server builds one, and otherwise C with a note on why.
        """
        if chosen := options.keys() & {"emit", "abi", "target"}:
            raise TypeError(f"compile_native chooses {min(chosen)} itself; use compile for another")
        options["abi"] = "dlpack"
        until, cause = self._refusal
        wanted = not self._engine and not is_on("BUILD_HERE") and _platform.own_levels()
        if wanted and time.monotonic() >= until:
            options["emit"] = "shared_library"
            (result,) = self.compile_many([Job(source, **options)])
            code, cause = result.message.error.code, result.message.error.message
            if code in _REFUSALS:
                self._refusal = time.monotonic() + _SECONDS_REFUSED, cause
            elif code not in _BUILD_FAILURES:
                return result.check()
        options["emit"] = "c"
        options.pop("cpu_level", None)
        result = self.compile(source, **options)
        if cause:
            result.message.diagnostics.add(
                severity=diagnostic_pb2.SEVERITY_NOTE,
                message=f"the server built no shared library: {cause}",
            )
        return result

    def run(self, job: Job) -> Result:
        """Runs one job, such as a ToolJob. A compiler's own failure is in Result.tool."""
        (result,) = self.compile_many([job])
        return result.check()

    def compile_many(self, jobs: Iterable[Job | Source]) -> Generator[Result, None, None]:
        """Yields each job's result as it finishes, in any order.

        A job's failure is its result's `error`; only a failure of the connection is raised here.
        Closing the generator cancels the jobs that are left.
        """
        # Each letter of a path would otherwise be a job.
        if isinstance(jobs, (str, bytes, bytearray, memoryview, os.PathLike, Job)):
            raise TypeError("compile_many takes several jobs; put this one in a list")
        return self._compile_each(jobs)

    def _compile_each(self, jobs: Iterable[Job | Source]) -> Generator[Result, None, None]:
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        batch = Batch(self._namespace)
        for index, item in enumerate(jobs):
            job = item if isinstance(item, Job) else Job(item)
            if self._engine:
                yield self._engine.run(index, job)
                continue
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
        return self.run(job).signature

    def stats(self) -> service_pb2.GetStatsResponse:
        """Returns one replica's counts since it started."""
        if self._engine:
            raise errors.UnavailableError("only a server has counts; set FOLDRY_SERVER")
        for server in self._in_turn():
            try:
                response: service_pb2.GetStatsResponse = server.stub.GetStats(
                    service_pb2.GetStatsRequest(), metadata=self._metadata, timeout=self._timeout
                )
                return response
            except grpc.RpcError as cause:
                problem = server.error(cause)
                if not isinstance(problem, errors.UnavailableError):
                    break
        raise problem

    def close(self) -> None:
        for server in self._servers:
            server.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _in_turn(self) -> Iterator[_Server]:
        """Each server once. Later calls start with the one at which the caller stopped."""
        first = self._current
        for step in range(len(self._servers)):
            self._current = index = (first + step) % len(self._servers)
            yield self._servers[index]

    def _finish(self, batch: Batch, deadline: float | None) -> Iterator[Result]:
        failures = 0
        while batch.pending:
            last_try = failures >= self._retries
            pending_before = len(batch.pending)
            for server in self._in_turn():
                problem = yield from self._call(server, batch, deadline, last_try)
                if not batch.pending:
                    return
                if not isinstance(problem, errors.UnavailableError):
                    raise problem
            if len(batch.pending) < pending_before:
                failures = 0
            elif last_try:
                raise problem
            else:
                failures += 1
            pause = min(0.05 * 2 ** min(failures, 6), 2.0) * random.uniform(0.75, 1.25)
            left = _seconds_until(deadline)
            time.sleep(pause if left is None else min(pause, left))

    def _call(
        self, server: _Server, batch: Batch, deadline: float | None, last_try: bool
    ) -> Generator[Result, None, errors.FoldryError]:
        """Yields the results of one call. Returns the reason, should any jobs be left."""
        start = functools.partial(
            server.stub.CompileBatch, metadata=self._metadata, timeout=_seconds_until(deadline)
        )
        try:
            for message in batch.exchange(start):
                job, _ = batch.pending[message.id]
                error = None
                if message.HasField("error"):
                    error = _job_error(job, message.error.code, message.error.message)
                if last_try or not isinstance(error, errors.UnavailableError):
                    del batch.pending[message.id]
                    yield Result(job, message.id, error, message)
        except grpc.RpcError as cause:
            return server.error(cause)
        return errors.UnavailableError(f"{server.address} left jobs unanswered")
