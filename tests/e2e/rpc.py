"""The protocol with nothing in between: stock stubs on a channel with default settings."""

import hashlib
import queue
from collections.abc import Iterable, Iterator
from typing import Any

import grpc
from foldry.v1 import service_pb2 as pb

from tests.e2e.harness import PATIENCE

SERVICE = "/foldry.v1.CompilerService/"


def code(name: str) -> int:
    return int(grpc.StatusCode[name].value[0])


def by_digest(source: bytes, **fields: Any) -> pb.Job:
    return pb.Job(source_digest=hashlib.sha256(source).digest(), **fields)


def tool_job(*arguments: str, source: bytes = b"text", **fields: Any) -> pb.Job:
    return pb.Job(source=source, spirv_opt=pb.SpirvOptTask(arguments=arguments), **fields)


class Connection:
    def __init__(self, address: str, *options: tuple[str, int]) -> None:
        own = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        # gRPC's own retry of a refused call may hide the server's status behind CANCELLED.
        own.append(("grpc.enable_retries", 0))
        self.channel = grpc.insecure_channel(address, [*own, *options])
        self.unary = self.channel.unary_unary(
            SERVICE + "Compile", pb.CompileRequest.SerializeToString, pb.CompileResponse.FromString
        )

    def compile(self, job: pb.Job, **fields: Any) -> pb.Result:
        response: pb.CompileResponse = self.unary(
            pb.CompileRequest(job=job, **fields), timeout=PATIENCE
        )
        return response.result

    def begin(self, job: pb.Job, timeout: float = PATIENCE) -> Any:
        """The future of a unary call."""
        return self.unary.future(pb.CompileRequest(job=job), timeout=timeout)

    def batch(self) -> "Batch":
        return Batch(self.channel)

    def run(self, jobs: Iterable[pb.Job]) -> list[pb.Result]:
        """The results of one batch in the order of its jobs, which it numbers."""
        numbered = list(jobs)
        for number, job in enumerate(numbered):
            job.id = number
        batch = self.batch()
        batch.send(jobs=numbered)
        return sorted(batch.finish(), key=lambda result: result.id)


class Batch:
    """One CompileBatch call, a message at a time."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._requests: queue.Queue[pb.CompileBatchRequest | None] = queue.Queue()
        method: Any = channel.stream_stream(
            SERVICE + "CompileBatch",
            pb.CompileBatchRequest.SerializeToString,
            pb.CompileBatchResponse.FromString,
        )
        self.call = method(iter(self._requests.get, None), timeout=3 * PATIENCE)

    def send(self, **fields: Any) -> None:
        self._requests.put(pb.CompileBatchRequest(**fields))

    def receive(self) -> pb.CompileBatchResponse:
        response: pb.CompileBatchResponse = next(self.call)
        return response

    def close(self) -> None:
        self._requests.put(None)

    def cancel(self) -> None:
        self.call.cancel()
        self.close()

    def finish(self) -> Iterator[pb.Result]:
        """Closes our side, and yields the remaining results with their chunks joined."""
        self.close()
        artifacts: dict[int, bytes] = {}
        for response in self.call:
            for chunk in response.chunks:
                artifacts[chunk.id] = artifacts.get(chunk.id, b"") + chunk.artifact
            for result in response.results:
                result.artifact = artifacts.pop(result.id, b"") + result.artifact
                yield result
