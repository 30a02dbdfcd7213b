"""The CompileBatch conversation: digests first, sources on request, chunks joined."""

from __future__ import annotations

import hashlib
import os
import queue
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from foldry.jobs import Job, read_source
from foldry.v1 import service_pb2

_MESSAGE_BYTES = 1 << 20
# These bound the client's memory, and keep a call far below the server's limit on jobs.
_BATCH_JOBS = 8192
_BATCH_SOURCE_BYTES = 256 << 20


class Batch:
    """Jobs that share a call. `pending` outlives the call, so a retry sends only what is left."""

    def __init__(self, namespace: str) -> None:
        self.pending: dict[int, tuple[Job, service_pb2.Job]] = {}
        self._namespace = namespace
        self._sources: dict[bytes, bytes] = {}
        self._source_bytes = 0
        self._digests: dict[bytes, bytes] = {}

    @property
    def full(self) -> bool:
        return len(self.pending) >= _BATCH_JOBS or self._source_bytes >= _BATCH_SOURCE_BYTES

    def add(self, index: int, job: Job) -> None:
        source = read_source(job.source)
        message = service_pb2.Job(
            id=index,
            source_digest=self._keep(source),
            source_size=len(source),
            cache_namespace=self._namespace,
        )
        message.MergeFrom(job._message)
        # In order, so that the key does not depend on how a folder was listed.
        for path in sorted(job.files):
            digest = self._keep(read_source(job.files[path]))
            message.tool.files.add(path=os.fsencode(path), digest=digest)
        self.pending[index] = job, message

    def _keep(self, source: bytes) -> bytes:
        """Returns its digest."""
        digest = self._digests.get(source)
        if digest is None:
            digest = self._digests[source] = hashlib.sha256(source).digest()
            self._sources[digest] = source
            self._source_bytes += len(source)
        return digest

    def exchange(self, start_call: Callable[[Iterator[Any]], Any]) -> Iterator[service_pb2.Result]:
        """Makes one call with the pending jobs, and yields their results. Raises grpc.RpcError."""
        # gRPC drains this queue on its own thread, so writing never keeps us from reading.
        requests: queue.SimpleQueue[service_pb2.CompileBatchRequest | None] = queue.SimpleQueue()

        def send(field: str, items: Iterable[Any], size: Callable[[Any], int]) -> None:
            for group in _grouped(items, size):
                requests.put(service_pb2.CompileBatchRequest(**{field: group}))

        send("jobs", (message for _, message in self.pending.values()), service_pb2.Job.ByteSize)
        waiting = set(self.pending)
        chunks: defaultdict[int, list[service_pb2.Chunk]] = defaultdict(list)
        call = start_call(iter(requests.get, None))
        try:
            for response in call:
                send("sources", (self._sources[d] for d in response.missing_sources), len)
                for chunk in response.chunks:
                    chunks[chunk.id].append(chunk)
                for result in response.results:
                    waiting.remove(result.id)
                    if not waiting:
                        requests.put(None)
                    yield _joined(chunks.pop(result.id, []), result)
        finally:
            call.cancel()
            requests.put(None)


def _grouped(items: Iterable[Any], size: Callable[[Any], int]) -> Iterator[list[Any]]:
    group: list[Any] = []
    total = 0
    for item in items:
        if group and total + size(item) > _MESSAGE_BYTES:
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group


def _joined(chunks: list[service_pb2.Chunk], result: service_pb2.Result) -> service_pb2.Result:
    if chunks:
        result.artifact = b"".join([*(chunk.artifact for chunk in chunks), result.artifact])
        if signature := b"".join(chunk.signature for chunk in chunks):
            result.signature.ParseFromString(signature)
    return result
