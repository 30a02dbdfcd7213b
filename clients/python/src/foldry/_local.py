"""Runs jobs in this process, through the package foldry_native."""

from __future__ import annotations

import copy
import functools
import importlib.util
import os
import threading

from foldry import _cc, _platform, errors
from foldry.jobs import Job, Result, read_source
from foldry.v1 import options_pb2, service_pb2

# How many sources each thread keeps analysed, for their further variants.
_SOURCES_KEPT = 8


def is_installed() -> bool:
    return importlib.util.find_spec("foldry_native") is not None


class Engine(threading.local):
    """Each thread has sources of its own, so that the variants of one compile side by side."""

    def __init__(self) -> None:
        import foldry_native

        self._inspect = foldry_native.inspect
        self._source = functools.lru_cache(_SOURCES_KEPT)(foldry_native.Source)

    def run(self, index: int, job: Job) -> Result:
        error: errors.FoldryError
        place = f"{os.fspath(job.source)}: " if isinstance(job.source, str | os.PathLike) else ""
        try:
            return Result(job, index, None, self._result(index, job))
        except errors.BuildError as cause:
            error = cause
        except OSError as cause:
            error = errors.CompileError(f"{cause.filename}: {cause.strerror}")
        except ValueError as cause:
            error = errors.CompileError(f"{place}{cause}")
        except OverflowError as cause:
            error = errors.LimitError(f"{place}{cause}")
        except RuntimeError as cause:
            error = errors.ServerError(f"{place}{cause}")
        return Result(job, index, error, service_pb2.Result(id=index))

    def _result(self, index: int, job: Job) -> service_pb2.Result:
        task = job._message
        if task.HasField("tool") or task.options.validate or task.options.then:
            raise ValueError(
                "a ToolJob, validate and then run other programs, so they need a server; "
                "start `foldry serve`, and set FOLDRY_SERVER"
            )
        result = service_pb2.Result(id=index, tier=service_pb2.TIER_COMPILED)
        if task.HasField("inspect"):
            result.signature.ParseFromString(self._inspect(read_source(job.source)))
            return result
        options = copy.copy(task.options)
        is_library = options.emit == options_pb2.EMIT_SHARED_LIBRARY
        if is_library:
            options.emit = options_pb2.EMIT_C
        elif options.target or options.cpu_level:
            raise ValueError('target and cpu_level apply only to emit="shared_library"')
        source = self._source(read_source(job.source))
        result.artifact, signature, diagnostics = source.compile(options.SerializeToString())
        result.signature.ParseFromString(signature)
        for diagnostic in diagnostics:
            result.diagnostics.add().ParseFromString(diagnostic)
        if is_library:
            _build_library(result, options.target, options.cpu_level)
        return result


def _build_library(result: service_pb2.Result, target: str, cpu_level: str) -> None:
    """Puts a library in the place of the result's C."""
    if target != _platform.own_target() or cpu_level not in _platform.own_levels():
        raise ValueError(
            f"only a server can build for {cpu_level!r} on {target!r}, which is not this machine; "
            "set FOLDRY_SERVER"
        )
    result.artifact = _cc.build(result.artifact, cpu_level=cpu_level).read_bytes()
    result.signature.platform.target, result.signature.platform.cpu_level = target, cpu_level
