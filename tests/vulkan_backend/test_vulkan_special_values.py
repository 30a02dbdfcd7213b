"""A graph's floats against NumPy's, on lavapipe and on the least helpful driver that Vulkan allows.

lavapipe often gives IEEE 754's answer where Vulkan does not ask for it. So the second driver is
lavapipe with each GLSL.std.450 instruction spoiled wherever the specification leaves it free.
"""

import itertools
import math
import re

import numpy as np
import pytest
from foldry import vulkan

from tests.support import khronos

EXACT = {"abs": np.abs, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": np.rint}
UNARY = ("sqrt", "exp", "exp2", "log", "log2", "sin", "cos", "tan", "tanh")
CLOSE = {name: getattr(np, name) for name in UNARY} | {"div": np.divide, "pow": np.power}
SIZES = [0, 1e-30, 1e-5, 0.25, 0.5, 1, 2, 2.5, 3, 9, 88.5, 89, 127.5, 128, 200, 31415, math.inf]
HUGE = [3e9, 1e38, 3e38]
TOLERANCES = {"float16": 2e-3, "float32": 5e-5, "float64": 1e-15}

# The sizes from which Vulkan promises nothing of an instruction, if they are finite.
DOMAINS = {"Sin": 3.2, "Cos": 3.2, "Tan": 3.2, "Tanh": 88}


def spoil(module):
    """It gives 42 if the result or operand is infinite, a NaN or too large. A zero changes sign."""
    text = khronos.disassemble(module, "--raw-id")
    (boolean,) = re.findall(r"(%\d+) = OpTypeBool", text)
    widths = dict(re.findall(r"(%\d+) = OpTypeFloat (\d+)", text))
    constants = []

    def replace(match):
        result, type, library, name, operand = match.groups()
        new = result.replace("%", "%spoiled")
        infinity = {"16": "0x1p+16", "32": "0x1p+128", "64": "0x1p+1024"}[widths[type]]
        for key, value in {"junk": 42, "zero": 0, "end": DOMAINS.get(name, infinity)}.items():
            constants.append(f"{new}{key} = OpConstant {type} {value}\n")
        constants.append(f"{new}inf = OpConstant {type} {infinity}\n")
        return f"""{new} = OpExtInst {type} {library} {name} {operand}
            {new}in = OpExtInst {type} {library} FAbs {operand}
            {new}out = OpExtInst {type} {library} FAbs {new}
            {new}a = OpFOrdLessThan {boolean} {new}in {new}end
            {new}b = OpFOrdLessThan {boolean} {new}out {new}inf
            {new}good = OpLogicalAnd {boolean} {new}a {new}b
            {new}none = OpFOrdEqual {boolean} {new} {new}zero
            {new}other = OpFNegate {type} {new}
            {new}signed = OpSelect {type} {new}none {new}other {new}
            {result} = OpSelect {type} {new}good {new}signed {new}junk"""

    text, count = re.subn(
        r"(%\d+) = OpExtInst (%\d+) (%\d+) (\w+) (%\d+)$", replace, text, flags=re.M
    )
    assert count == khronos.disassemble(module).count("OpExtInst ") > 0
    text = re.sub(r"%\d+ = OpFunction ", lambda m: "".join(constants) + m[0], text, count=1)
    return khronos.assemble(text, "vulkan1.1")


@pytest.mark.parametrize("driver", [bytes, spoil], ids=["lavapipe", "least helpful"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@np.errstate(all="ignore")
def test_floats_follow_ieee(compiled, dtype, driver):
    operations = EXACT | (CLOSE if dtype != "float64" else {"sqrt": np.sqrt, "div": np.divide})
    values = np.array([*SIZES, *HUGE, *(-np.array(SIZES + HUGE)), math.nan]).astype(dtype)
    a, b = map(np.array, zip(*itertools.product(values, repeat=2), strict=True))
    type, names = dtype.replace("loat", ""), ["a", "b", *operations]
    graph = "".join(f"buffer @{name} {type} slot {n} rank 1\n" for n, name in enumerate(names))
    graph += f"kernel k\nlaunch {len(a)}\n%i = global_id x\n%a = load @a, %i\n%b = load @b, %i\n"
    for name, function in operations.items():
        graph += f"%{name} = {name} {'%a, %b' if function.nin == 2 else '%a'}\n"
        graph += f"store @{name}, %i, %{name}\n"
    result = compiled(graph + "end")
    outputs = {name: np.zeros_like(a) for name in operations}
    vulkan.Kernel(driver(result.artifact), result.signature.graph)(a, b, **outputs)

    for name, function in operations.items():
        # NumPy's pow takes a square root for a lone exponent of 0.5, but not for an array of them.
        expected = function(*(x.astype("float64") for x in (a, b)[: function.nin])).astype(dtype)
        got, tolerance = outputs[name], 0 if name in EXACT else TOLERANCES[dtype]
        periodic = name in ("sin", "cos", "tan")
        close = np.isclose(got, expected, tolerance, 1e-6 if periodic else 0, equal_nan=True)
        right = close & (np.isnan(expected) | (np.signbit(got) == np.signbit(expected)))
        # What docs/graph-vulkan.md excepts.
        right |= (abs(expected) < np.finfo(dtype).tiny) & (expected != 0) & (got == 0)
        right |= periodic & np.isfinite(a) & (abs(a) > 400_000)
        wrong = [(a[i], b[i], got[i], expected[i]) for i in np.flatnonzero(~right)]
        assert not wrong, name
