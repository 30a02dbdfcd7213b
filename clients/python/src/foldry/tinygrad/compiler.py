"""Turns a rendered graph into what a program loads."""

import functools
import os

from google.protobuf import text_format
from tinygrad.device import Compiler

from foldry import _cc, _local
from foldry.client import Client
from foldry.v1 import graph_pb2, service_pb2


@functools.cache
def _client(address: str) -> Client:
    """The address is only the cache's key: all settings come from the environment."""
    return Client()


class FoldryCompiler(Compiler):
    """Makes a serialized Result, which holds C and so suits any CPU.

    It has no cache key: the server is the cache, and knows when its compiler has changed.
    """

    def compile(self, src: str) -> bytes:
        address = os.environ.get("FOLDRY_SERVER", "")
        if not address and not _local.is_installed():
            raise RuntimeError(
                "the FOLDRY device needs a server or foldry-native: set FOLDRY_SERVER to HOST:PORT"
            )
        graph = text_format.Parse(src, graph_pb2.Graph())
        result = _client(address).compile(graph, emit="c", abi="dlpack")
        _cc.build(result.artifact)  # Here, because tinygrad compiles in parallel but loads in turn.
        program = service_pb2.Result(artifact=result.artifact, signature=result.signature)
        return program.SerializeToString(deterministic=True)

    def disassemble(self, lib: bytes) -> None:
        print(service_pb2.Result.FromString(lib).artifact.decode())
