"""The client of Foldry, a compilation service and cache for SPIR-V modules and kernel graphs."""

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
from foldry.jobs import Job, Options, Result, Tier

__all__ = [
    "AuthenticationError",
    "BuildError",
    "Client",
    "CompileError",
    "DeadlineError",
    "FoldryError",
    "Job",
    "KernelError",
    "LimitError",
    "Options",
    "Result",
    "ServerError",
    "Tier",
    "UnavailableError",
]
