"""What goes to the server, and what comes back."""

from __future__ import annotations

import enum
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypedDict

from foldry.errors import FoldryError
from foldry.v1 import diagnostic_pb2, options_pb2, service_pb2, signature_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Serializable(Protocol):
    """A foldry.Graph, or a graph's protobuf message."""

    def SerializeToString(self) -> bytes: ...


Source = bytes | bytearray | memoryview | str | os.PathLike[str] | Serializable
Setting = bool | int | float | str


class Options(TypedDict, total=False):
    """A job's keywords. The Options message in options.proto describes each."""

    spec: Mapping[str, Setting] | Mapping[int, Setting] | Mapping[str | int, Setting]
    spec_bits: Mapping[int, int]
    keep_spec: Sequence[str | int]
    bind: Mapping[str, Setting]
    max_workgroups: int
    emit: Literal["spirv", "c", "graph", "graph_text"]
    abi: Literal["halide", "dlpack"]
    fuse: bool
    strip_debug: bool
    entry: str
    keep_bindings: bool
    validate: bool
    then: Sequence[str]
    no_cache: bool


def _text(value: object) -> str:
    # Lower case turns Python's and NumPy's True into the server's true.
    return value if isinstance(value, str) else str(value).lower()


def _options_message(options: Options) -> options_pb2.Options:
    message = options_pb2.Options()
    for name, value in options.items():
        if name not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"unknown option {name!r}; the options are {known}")
        if name == "no_cache":
            continue
        descriptor = options_pb2.Options.DESCRIPTOR.fields_by_name[name]
        if name in ("spec", "bind"):
            if not isinstance(value, Mapping):
                raise TypeError(f"{name} must map names to values, but is {value!r}")
            value = {str(key): _text(setting) for key, setting in value.items()}
        elif name in ("keep_spec", "then"):
            items = [value] if isinstance(value, str | int) else value
            value = list(map(str, items))  # type: ignore[call-overload]
        elif descriptor.enum_type:
            choices = {
                choice.name.split("_", 1)[1].lower(): choice.number
                for choice in descriptor.enum_type.values[1:]
            }
            if value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, but is {value!r}")
            value = choices[str(value)]
        message.MergeFrom(options_pb2.Options(**{name: value}))  # type: ignore[arg-type]
    return message


class Job:
    """One source with its options. A str is a path; pass a graph's text as bytes."""

    def __init__(self, source: Source, **options: Unpack[Options]) -> None:
        self.source = source
        self.options = options
        self._message = service_pb2.Job(
            options=_options_message(options), no_cache=options.get("no_cache", False)
        )

    def __repr__(self) -> str:
        source = self.source
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else type(source).__name__
        return f"<Job {name} {self.options}>"


class Tier(str, enum.Enum):
    """Where a result came from. Members equal their names in lower case."""

    COMPILED = "compiled"
    MEMORY = "memory"
    DISK = "disk"
    SHARED = "shared"
    UNKNOWN = "unknown"  # The job failed, or the tier is newer than this package.

    def __str__(self) -> str:
        return self.value


_TIERS = {
    service_pb2.TIER_COMPILED: Tier.COMPILED,
    service_pb2.TIER_MEMORY: Tier.MEMORY,
    service_pb2.TIER_DISK: Tier.DISK,
    service_pb2.TIER_SHARED: Tier.SHARED,
}


@dataclass(frozen=True)
class Result:
    """A job's outcome. If it failed, `artifact` and `signature` raise `error`."""

    job: Job
    index: int  # The job's position among those given to compile_many.
    error: FoldryError | None
    message: service_pb2.Result = field(repr=False)  # With its chunks joined.

    def check(self) -> Result:
        """Returns this result, or raises its error."""
        if self.error:
            raise self.error
        return self

    @property
    def artifact(self) -> bytes:
        return self.check().message.artifact

    @property
    def signature(self) -> signature_pb2.Signature:
        return self.check().message.signature

    @property
    def tier(self) -> Tier:
        return _TIERS.get(self.message.tier, Tier.UNKNOWN)

    @property
    def diagnostics(self) -> Sequence[diagnostic_pb2.Diagnostic]:
        return self.message.diagnostics
