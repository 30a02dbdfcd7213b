"""Which shared libraries this machine can run."""

import functools
import os
import platform
import sys
from pathlib import Path

from foldry._connection import setting
from foldry.errors import BuildError
from foldry.v1.signature_pb2 import Platform

# Each target's levels, with what each needs beyond the one before, as /proc/cpuinfo spells it.
_LEVELS = {
    "x86_64-linux-gnu": {
        "x86-64": "",
        "x86-64-v2": "cx16 lahf_lm pni popcnt sse4_1 sse4_2 ssse3",
        "x86-64-v3": "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
        "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
    },
    "aarch64-linux-gnu": {"armv8-a": ""},
}


def own_target() -> str:
    """Such as "x86_64-linux-gnu". It need not be one that a server knows."""
    has_glibc = "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
    machine = platform.machine() + ("" if sys.maxsize > 1 << 32 else "_32")
    return f"{machine}-{sys.platform}-{'gnu' if has_glibc else 'other'}"


@functools.cache
def _features() -> frozenset[str]:
    try:
        with Path("/proc/cpuinfo").open(encoding="ascii", errors="replace") as lines:
            return frozenset(next((line for line in lines if line.startswith("flags")), "").split())
    except OSError:
        return frozenset()


def own_levels() -> list[str]:
    """The CPU levels that this machine runs, from the lowest. None if its target is unknown."""
    levels = []
    for level, needed in _LEVELS.get(own_target(), {}).items():
        if not _features().issuperset(needed.split()):
            break
        levels.append(level)
    return levels


def stated(target: str, cpu_level: str) -> tuple[str, str]:
    """A job's two options, with this machine's in the place of any that is empty."""
    target = target or own_target()
    if target == own_target() and (levels := own_levels()):
        cpu_level = cpu_level or setting("CPU_LEVEL") or "native"
        if cpu_level == "native":
            cpu_level = levels[-1]
    return target, cpu_level


def check(needed: Platform) -> None:
    if needed.target != own_target() or needed.cpu_level not in own_levels():
        raise BuildError(
            f"the library is built for {needed.cpu_level} on {needed.target}, and this machine is "
            f"{''.join(f'{level} on ' for level in own_levels()[-1:])}{own_target()}; "
            "compile the graph again from here, without a target or a CPU level"
        )
