"""The client of Foldry, a compilation service and cache for shaders and kernel graphs."""

from foldry.client import Client
from foldry.errors import (
    AuthenticationError,
    BuildError,
    CompileError,
    DeadlineError,
    FoldryError,
    KernelError,
    LimitError,
    ServerError,
    UnavailableError,
)
from foldry.graph import Buffer, Graph
from foldry.jobs import Job, Options, Result, Tier, ToolJob
from foldry.native import Kernel, load
from foldry.values import Value, const, vector

__all__ = [
    "AuthenticationError",
    "Buffer",
    "BuildError",
    "Client",
    "CompileError",
    "DeadlineError",
    "FoldryError",
    "Graph",
    "Job",
    "Kernel",
    "KernelError",
    "LimitError",
    "Options",
    "Result",
    "ServerError",
    "Tier",
    "ToolJob",
    "UnavailableError",
    "Value",
    "const",
    "load",
    "vector",
]
