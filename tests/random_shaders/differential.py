"""Runs random shaders on lavapipe before and after Foldry, and compares their buffers."""

import argparse
import contextlib
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.random_shaders import generator, optimiser_shapes
from tests.support import khronos, vulkan

COMPILER = khronos.ROOT / "build/tests/bin/compile_tool"
FAILURES = khronos.ROOT / "build/random-shaders"
TARGETS = ["vulkan1.2", "vulkan1.0", "vulkan1.3", "vulkan1.1", "vulkan1.2", "vulkan1.3"]
BATCH = 25

# What spirv-opt does to the front end's output first: each gives control flow of another shape.
PREPARATIONS = [
    [],
    [],
    [],
    ["-O"],
    ["-O"],
    ["--ssa-rewrite", "--merge-blocks"],
    ["--merge-return", "--inline-entry-points-exhaustive", "--private-to-local"],
]

# The options name constants that the code may not use.
KEEP_CONSTANTS = "--preserve-spec-constants"

# OpStore, OpCompositeExtract, OpIAdd and OpSelect, each of which may pose as an unknown opcode.
DISGUISABLE = [62, 81, 128, 169]
FUTURE = 0xF000


class Fault(Exception):
    """Foldry refused a program, or gave an invalid module or one that computes something else."""


def with_opcode(module: bytes, opcode: int | None, disguised: bool) -> bytes:
    words = list(struct.unpack(f"<{len(module) // 4}I", module))
    at = 5
    while at < len(words):
        if words[at] & 0xFFFF & ~FUTURE == opcode:
            words[at] = words[at] & ~FUTURE | FUTURE * disguised
        at += max(words[at] >> 16, 1)
    return struct.pack(f"<{len(words)}I", *words)


def specialise(module: bytes, options: Sequence[str], disguise: int | None) -> bytes:
    stdin = with_opcode(module, disguise, disguised=True)
    run = subprocess.run([COMPILER, *options], input=stdin, capture_output=True, timeout=60)
    if run.returncode:
        raise Fault(f"status {run.returncode}: {run.stderr.decode(errors='replace')}")
    return with_opcode(run.stdout, disguise, disguised=False)


def execute(program: generator.Program, module: bytes, spec: dict[int, bytes]) -> bytes:
    output = bytes(4 * generator.SLOTS * generator.MAX_GROUPS * generator.MAX_GROUP_SIZE)
    bindings = [vulkan.Binding(0, 0, 0), vulkan.Binding(0, 1, 1, uniform=True)]
    dispatch = vulkan.Dispatch(module, bindings, "main", program.push, spec, (program.groups, 1, 1))
    return vulkan.run([output, program.uniform], [dispatch])[0]


def target_of(seed: int) -> str:
    return TARGETS[seed // BATCH % len(TARGETS)]


def prepare(module: bytes, passes: Sequence[str], target: str) -> bytes:
    """Applies spirv-opt, unless it fails or spoils the module, which is not our concern."""
    if passes:
        with contextlib.suppress(khronos.ToolError):
            prepared = khronos.optimize(module, "--skip-validation", KEEP_CONSTANTS, *passes)
            khronos.validate(prepared, target)
            return prepared
    return module


def options_for(module: bytes, program: generator.Program) -> list[str]:
    """Leaves out the fields of a block that spirv-opt has removed."""
    named = re.findall(rb"\x05\0\x03\0....([pu])\0\0\0", module, re.DOTALL)
    text = " ".join(program.options)
    return re.sub(r"--bind (\w)\S+", lambda m: m[0] if m[1].encode() in named else "", text).split()


def check(seed: int, program: generator.Program, module: bytes) -> None:
    """Raises Fault, after saving what is needed to look into it."""
    rng, target = random.Random(seed), target_of(seed)
    khronos.validate(module, target)
    module = prepare(module, rng.choice(PREPARATIONS), target)
    disguise = rng.choice(DISGUISABLE) if rng.random() < 0.08 else None
    options = options_for(module, program) + [
        w for i in program.open_ids for w in ("--keep-spec", str(i))
    ]
    try:
        expected = execute(program, module, program.spec)
    except vulkan.VulkanError as error:
        raise khronos.ToolError(f"the driver fails on the input: {error}") from error

    for level in [], [rng.choice(["-O", "-O", "-O", "-Os"])]:
        compare(seed, program, module, [*options, *level], disguise, expected)


def compare(
    seed: int,
    program: generator.Program,
    module: bytes,
    options: Sequence[str],
    disguise: int | None,
    expected: bytes,
) -> None:
    target, result = target_of(seed), b""
    try:
        result = specialise(module, options, disguise)
        khronos.validate(result, target)
        if seed % 5 == 0:
            # A result with open constants is the input of a later job, which freezes them.
            bits = [f"{i}={int.from_bytes(program.spec[i], 'little')}" for i in program.open_ids]
            result = specialise(result, [w for b in bits for w in ("--spec-bits", b)], None)
            khronos.validate(result, target)
        if execute(program, result, {i: program.spec[i] for i in program.open_ids}) != expected:
            raise Fault("the buffers differ")
    except (Fault, khronos.ToolError, vulkan.VulkanError, subprocess.TimeoutExpired) as error:
        folder = FAILURES / str(seed)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "shader.comp").write_text(program.text)
        (folder / "options").write_text(" ".join(options) + "\n")
        (folder / "input.spv").write_bytes(with_opcode(module, disguise, disguised=True))
        (folder / "output.spv").write_bytes(result)
        raise Fault(f"{str(error).strip()} (see {folder})") from error


def compiled(seeds: range) -> Iterator[tuple[int, generator.Program, bytes]]:
    """Starting glslc costs more than a shader does, so it gets a batch at a time."""
    for batch in range(seeds.start // BATCH, (seeds.stop - 1) // BATCH + 1):
        chosen = [seed for seed in range(batch * BATCH, (batch + 1) * BATCH) if seed in seeds]
        target = target_of(chosen[0])
        programs = {seed: optimiser_shapes.generate(seed, target >= "vulkan1.2") for seed in chosen}
        with tempfile.TemporaryDirectory() as scratch:
            for seed, program in programs.items():
                Path(scratch, f"{seed}.comp").write_text(program.text)
            flags = ["-c", f"--target-env={target}", *["-g"] * (batch % 5 == 4)]
            sources = [f"{seed}.comp" for seed in chosen]
            subprocess.run([khronos.path("glslc"), *flags, *sources], cwd=scratch, check=True)
            for seed, program in programs.items():
                yield seed, program, Path(scratch, f"{seed}.comp.spv").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev random", description=__doc__)
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    arguments = parser.parse_args()
    failed = skipped = 0
    for seed, program, module in compiled(
        range(arguments.first, arguments.first + arguments.count)
    ):
        try:
            check(seed, program, module)
        except (Fault, khronos.ToolError) as error:
            failed += isinstance(error, Fault)
            skipped += not isinstance(error, Fault)
            print(f"seed {seed}: {error}", flush=True)
    print(f"{arguments.count - failed - skipped} passed, {failed} failed, {skipped} skipped")
    sys.exit(failed > 0 or skipped == arguments.count)


if __name__ == "__main__":
    main()
