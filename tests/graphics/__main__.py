"""Renders vertex and fragment shaders on lavapipe before and after Foldry, and compares every bit.

Modules of other stages are compiled and validated. Arguments after -- go to `foldry compile`.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tests.graphics import comparison, variants
from tests.graphics.comparison import Verdict
from tests.support import khronos

EVIDENCE = khronos.ROOT / "build/graphics"

_QUIET = {Verdict.AGREES, Verdict.AGREES_CONSTANT, Verdict.OTHER_STAGE}
_FAILURES = {Verdict.DIFFERS, Verdict.UNSTEADY, Verdict.FAULT}

# The exit status where all that differs is explained by the driver's folding.
ONLY_THE_DRIVER = 3


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="./dev graphics",
        description=__doc__,
        usage="%(prog)s [FLAG]... PATH... [-- OPTION...]",
    )
    parser.add_argument("paths", type=Path, nargs="+", help=".spv files, or folders to search")
    parser.add_argument("--seed", type=int, default=0, help="chooses the data")
    parser.add_argument("--variant", action="append", choices=variants.NAMES, help="only these")
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:split])
    modules: list[Path] = []
    for path in arguments.paths:
        found = [path] if path.is_file() else sorted(path.rglob("*.spv"))
        if not found:
            parser.error(f"there is no .spv file at {path}")
        modules += found

    chosen = arguments.variant or variants.NAMES
    settings = comparison.Settings(words[split + 1 :], chosen, arguments.seed, EVIDENCE)
    counts: Counter[tuple[Verdict, str]] = Counter()
    for module in modules:
        for result in comparison.compare(module, settings):
            counts[result.verdict, result.variant] += 1
            if result.verdict not in _QUIET:
                parts = str(module), result.variant, result.verdict.name.lower(), result.reason
                print(": ".join(filter(None, parts)), flush=True)

    print(f"\n{len(modules)} modules".ljust(45), *(f"{name:>12}" for name in variants.NAMES))
    for verdict in Verdict:
        print(f"{verdict.value:44}", *(f"{counts[verdict, name]:12}" for name in variants.NAMES))
    verdicts = {verdict for verdict, _ in counts}
    if verdicts & {*_FAILURES, Verdict.DRIVER_FOLDS}:
        print(f"The modules and options of each failure are under {EVIDENCE}.")
        return 1 if verdicts & _FAILURES else ONLY_THE_DRIVER
    if not verdicts & {Verdict.AGREES, Verdict.AGREES_CONSTANT}:
        print("No picture was compared.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
