"""Runs the real foldry program, so that every option of `foldry compile` can be compared."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foldry.v1.signature_pb2 import Signature
from google.protobuf import json_format

from tests.e2e.harness import foldry


class Refused(Exception):
    """Foldry gave no result. The message holds what it printed."""


@dataclass(frozen=True)
class Module:
    code: bytes
    signature: Signature


def _report(*arguments: str | Path) -> str:
    try:
        run = foldry(*arguments, "--json", "--no-cache", status=None)
    except subprocess.TimeoutExpired as error:
        raise Refused(f"no answer in {error.timeout} s") from error
    if run.returncode:
        raise Refused(run.stderr.strip() or run.stdout.strip())
    return run.stdout


def inspect(path: Path) -> Module:
    signature = json_format.Parse(_report("inspect", path), Signature())
    return Module(path.read_bytes(), signature)


def compile_module(path: Path, options: Sequence[str]) -> Module:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "output.spv")
        report = json.loads(_report("compile", path, "-o", output, *options))
        return Module(output.read_bytes(), json_format.ParseDict(report["signature"], Signature()))
