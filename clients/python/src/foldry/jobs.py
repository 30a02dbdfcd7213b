"""What goes to the server, and what comes back."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypedDict

from foldry import _platform
from foldry._identity import tool_digest
from foldry.errors import FoldryError
from foldry.v1 import diagnostic_pb2, options_pb2, service_pb2, signature_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Serializable(Protocol):
    """A foldry.Graph, or a graph's protobuf message."""

    def SerializeToString(self) -> bytes: ...


Source = bytes | bytearray | memoryview | str | os.PathLike[str] | Serializable
FilePath = str | os.PathLike[str]
Setting = bool | int | float | str


class Options(TypedDict, total=False):
    """A job's keywords. The Options message in options.proto describes each."""

    spec: Mapping[str, Setting] | Mapping[int, Setting] | Mapping[str | int, Setting]
    spec_bits: Mapping[int, int]
    keep_spec: Sequence[str | int]
    bind: Mapping[str, Setting]
    max_workgroups: int
    emit: Literal["spirv", "c", "shared_library", "graph", "graph_text"]
    abi: Literal["halide", "dlpack"]
    target: str
    cpu_level: str
    fuse: bool
    strip_debug: bool
    entry: str
    keep_bindings: bool
    validate: bool
    then: Sequence[str]
    optimize: Literal["speed", "size"]
    dump_after: str
    target_env: str
    relax_block_layout: bool
    uniform_buffer_standard_layout: bool
    scalar_block_layout: bool
    workgroup_scalar_block_layout: bool
    skip_block_layout: bool
    no_cache: bool


def read_source(source: Source) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str) and source.lstrip().startswith("foldry-graph "):
        raise TypeError("a str is a path; pass a graph's text as bytes, with .encode()")
    if isinstance(source, str | os.PathLike):
        return Path(source).read_bytes()
    if hasattr(source, "SerializeToString"):
        return source.SerializeToString()
    raise TypeError(f"a source is bytes, a path or a graph, not {type(source).__name__}")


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
            if isinstance(value, str):
                value = value.replace("-", "_")  # As on the command line.
            if value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, but is {value!r}")
            value = choices[str(value)]
        message.MergeFrom(options_pb2.Options(**{name: value}))  # type: ignore[arg-type]
    if message.emit == options_pb2.EMIT_SHARED_LIBRARY:
        message.target, message.cpu_level = _platform.stated(message.target, message.cpu_level)
    return message


class Job:
    """One source with its options. A str is a path; pass a graph's text as bytes."""

    def __init__(self, source: Source, **options: Unpack[Options]) -> None:
        self.source = source
        self.options = options
        self.files: Mapping[str, Source] = {}
        self._message = service_pb2.Job(
            options=_options_message(options), no_cache=options.get("no_cache", False)
        )

    def __repr__(self) -> str:
        source = self.source
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else type(source).__name__
        return f"<Job {name} {self.options}>"


class ToolJob(Job):
    """One command line of glslc, glslangValidator or slangc, for the server to run.

    The compiler sees `files` and no others. Give their paths as the command and its includes spell
    them, or map each such path to its bytes or to the file that has them. If this machine has the
    tool, the server's must be the same build, unless `server_tool` is set. With `foldry_optimizer`,
    Foldry's optimiser does the work of glslc's -O.
    """

    def __init__(
        self,
        tool: str,
        arguments: Sequence[FilePath],
        files: Iterable[FilePath] | Mapping[str, Source] = (),
        *,
        standard_input: bytes = b"",
        server_tool: bool = False,
        foldry_optimizer: bool = False,
        no_cache: bool = False,
    ) -> None:
        if isinstance(arguments, str) or isinstance(files, str):
            raise TypeError("arguments and files are lists, not one string")
        super().__init__(standard_input)
        self.tool, self.arguments = tool, [os.fspath(word) for word in arguments]
        self.files = dict(files) if isinstance(files, Mapping) else {os.fspath(p): p for p in files}
        task = service_pb2.ToolTask(
            tool=tool,
            arguments=map(os.fsencode, self.arguments),
            tool_digest=b"" if server_tool else tool_digest(tool),
            foldry_optimizer=foldry_optimizer,
        )
        self._message = service_pb2.Job(tool=task, no_cache=no_cache)

    def __repr__(self) -> str:
        return f"<ToolJob {self.tool} {' '.join(self.arguments)}>"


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
    def tool(self) -> service_pb2.ToolOutput:
        """How a ToolJob's compiler ended: its exit_code, its two streams, and what it missed."""
        return self.check().message.tool

    @property
    def outputs(self) -> dict[str, bytes]:
        """The files that a ToolJob's compiler wrote, by path. Nothing has written them here."""
        artifact, outputs, start = self.artifact, {}, 0
        for file in self.tool.outputs:
            outputs[os.fsdecode(file.path)] = artifact[start : start + file.size]
            start += file.size
        return outputs

    @property
    def tier(self) -> Tier:
        return _TIERS.get(self.message.tier, Tier.UNKNOWN)

    @property
    def diagnostics(self) -> Sequence[diagnostic_pb2.Diagnostic]:
        return self.message.diagnostics
