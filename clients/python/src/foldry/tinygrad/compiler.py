"""Turns a rendered graph into what a program loads."""

import base64
import functools
import os

from google.protobuf import text_format
from tinygrad.device import Compiler

from foldry import _cc, _local
from foldry.client import Client
from foldry.native import server_notes
from foldry.v1 import graph_pb2, service_pb2

# Protobuf's text form cannot start so.
_BINARY = "base64,"


def source_of(graph: bytes) -> str:
    """A serialized graph as the text that tinygrad wants a kernel's source to be."""
    return _BINARY + base64.b64encode(graph).decode()


def graph_of(source: str) -> bytes:
    """The inverse of `source_of`. It also takes protobuf's text form, which is slow to read."""
    if source.startswith(_BINARY):
        return base64.b64decode(source.removeprefix(_BINARY))
    return text_format.Parse(source, graph_pb2.Graph()).SerializeToString()


@functools.cache
def _client(address: str) -> Client:
    """The address is only the cache's key: all settings come from the environment."""
    if not address and not _local.is_installed():
        raise RuntimeError(
            "the FOLDRY device needs a server or foldry-native: set FOLDRY_SERVER to HOST:PORT"
        )
    return Client()


def client() -> Client:
    return _client(os.environ.get("FOLDRY_SERVER", ""))


class FoldryCompiler(Compiler):
    """Makes a serialized Result, which holds the server's shared library, or else C.

    It has no cache key: the server is the cache, and knows when its compiler has changed.
    """

    def compile(self, src: str) -> bytes:
        result = client().compile_native(graph_of(src))
        if not result.signature.HasField("platform"):
            # Here, because tinygrad compiles in parallel but loads in turn.
            with server_notes(result):
                _cc.build(result.artifact)
        program = service_pb2.Result(artifact=result.artifact, signature=result.signature)
        return program.SerializeToString(deterministic=True)

    def disassemble(self, lib: bytes) -> None:
        program = service_pb2.Result.FromString(lib)
        if program.signature.HasField("platform"):
            level = program.signature.platform.cpu_level
            print(f"a shared library for {level}; set FOLDRY_BUILD_HERE=1 to see its C")
        else:
            print(program.artifact.decode())
