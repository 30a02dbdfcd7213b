"""Random GLSL expressions whose value is defined for all operands."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from tests.random_shaders.glsl_types import (
    BOOL,
    FLOAT_LIMIT,
    FLOATS,
    I32,
    INTEGERS,
    U32,
    Array,
    Numeric,
    Type,
    parts,
    walk,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    writable: bool = True


@dataclass(frozen=True)
class Function:
    name: str
    result: Type | None
    parameters: Sequence[tuple[str, Type]]  # each with its qualifier


def at_run_time(expression: str) -> str:
    """Keeps glslang from making an OpSpecConstantOp of an operation that may not be one."""
    return f"(true, {expression})"


class Expressions:
    """Builds expressions over the variables in `scope`, which the caller keeps up to date."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.scope: list[Variable] = []
        self.functions: list[Function] = []
        self.calls_left = 0
        # A few types a program, so that its variables meet in expressions.
        self.integers = [U32, *rng.sample(INTEGERS, 3)]
        self.float_type = rng.choice(FLOATS)
        self.scalars = [*self.integers, BOOL, self.float_type]
        self.lanes = rng.randint(2, 4)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def one_of(self, *choices: Callable[[], T]) -> T:
        return self.rng.choice(choices)()

    def numeric_type(self) -> Numeric:
        return self.rng.choice(self.scalars).with_lanes(self.lanes if self.chance(0.2) else 1)

    def place(self, type_: Type | None, writable: bool) -> tuple[str, Type] | None:
        """A variable or a part of one, of the given type if there is one."""
        candidates = [
            found
            for variable in self.scope
            if variable.writable or not writable
            if (found := [p for p in walk(variable.name, variable.type) if type_ in (None, p[1])])
        ]
        if not candidates:
            return None
        recent = candidates[-3:] if self.chance(0.5) else candidates
        path, found_type = self.rng.choice(self.rng.choice(recent))
        if self.chance(0.2):
            # Any index up to the one that was there is in bounds.
            path = re.sub(r"\[(\d+)]", lambda m: f"[{self.of(U32, 0)} % ({m[1]}u + 1u)]", path)
        return path, found_type

    def of(self, type_: Type, depth: int = 2) -> str:
        if depth > 0 and self.chance(0.15) and (call := self.call(type_)):
            return call
        if depth > 0 and self.chance(0.08):
            sides = self.of(type_, depth - 1), self.of(type_, depth - 1)
            condition = self.of(BOOL, depth - 1)
            # Lavapipe's OpSpecConstantOp Select applies a scalar condition to one lane only.
            condition = at_run_time(condition) if parts(type_) else condition
            return f"({condition} ? {sides[0]} : {sides[1]})"
        if isinstance(type_, Numeric) and depth > 0 and self.chance(0.85):
            if type_.lanes > 1 and self.chance(0.4):
                return self._vector(type_, depth - 1)
            build = {"b": self._boolean, "f": self._float}.get(type_.kind, self._integer)
            return build(type_, depth - 1)
        if self.chance(0.75) and (place := self.place(type_, writable=False)):
            return place[0]
        if isinstance(type_, Numeric) and (type_.lanes == 1 or self.chance(0.4)):
            return type_.literal(type_.sample(self.rng))
        return f"{type_.name}({', '.join(self.of(part, 0) for _, part in parts(type_))})"

    def call(self, result: Type | None) -> str | None:
        """A call that gives `result`, or any call for None. The budget bounds inlining."""
        functions = [f for f in self.functions if result in (None, f.result)]
        if not functions or self.calls_left == 0:
            return None
        self.calls_left -= 1
        function = self.rng.choice(functions)
        arguments = []
        for qualifier, type_ in function.parameters:
            if "out" not in qualifier:
                arguments.append(self.of(type_, self.rng.randrange(2)))
            elif place := self.place(type_, writable=True):
                arguments.append(place[0])
            else:
                return None
        return f"{function.name}({', '.join(arguments)})"

    def _vector(self, t: Numeric, depth: int) -> str:
        def swizzle() -> str:
            return "".join(self.rng.choices("xyzw"[: t.lanes], k=t.lanes))

        mask = BOOL.with_lanes(t.lanes)
        return self.one_of(
            lambda: f"{self.of(t, depth)}.{swizzle()}",
            lambda: f"{t.name}({', '.join(self.of(t.scalar, depth) for _ in range(t.lanes))})",
            lambda: f"mix({self.of(t, depth)}, {self.of(t, depth)}, {self.of(mask, depth)})",
        )

    def _boolean(self, t: Numeric, depth: int) -> str:
        rng = self.rng
        compared = rng.choice([s for s in self.scalars if s != BOOL]).with_lanes(t.lanes)
        if t.lanes > 1:
            name = rng.choice(["lessThan", "lessThanEqual", "greaterThan", "equal", "notEqual"])
            return f"{name}({self.of(compared, depth)}, {self.of(compared, depth)})"

        mask = BOOL.with_lanes(self.lanes)

        def infix(operand: Type, operators: str) -> str:
            left, right = self.of(operand, depth), self.of(operand, depth)
            left = at_run_time(left) if parts(operand) else left
            return f"({left} {rng.choice(operators.split())} {right})"

        return self.one_of(
            lambda: infix(compared, "< <= > >= == !="),
            lambda: infix(compared, "< <= > >= == !="),
            lambda: infix(U32, "< <= > >= == !="),
            lambda: infix(BOOL, "&& || ^^ =="),
            lambda: infix(self.numeric_type() if self.chance(0.7) else Array(U32, 2), "== !="),
            lambda: f"(!{self.of(BOOL, depth)})",
            lambda: f"{rng.choice(['any', 'all'])}({at_run_time(self.of(mask, depth))})",
        )

    def _float(self, t: Numeric, depth: int) -> str:
        def a() -> str:
            return self.of(t, depth)

        rng, k = self.rng, t.literal
        whole = I32.with_lanes(t.lanes)
        rounding = rng.choice(["floor", "ceil", "trunc", "roundEven"])
        bounds = f"{k(-FLOAT_LIMIT)}, {k(FLOAT_LIMIT)}"
        return self.one_of(
            lambda: f"clamp({a()} {rng.choice('+-*')} {a()}, {bounds})",
            lambda: f"clamp(fma({a()}, {a()}, {a()}), {bounds})",
            lambda: f"{rounding}({a()} * {t.name}({rng.choice([0.5, 0.25, -0.75])}))",
            lambda: f"{rng.choice(['min', 'max', 'step'])}({a()}, {a()})",
            lambda: f"{rng.choice(['abs', 'sign'])}({a()})",
            lambda: f"(-{a()})",
            lambda: f"{t.name}(({self.of(whole, depth)} & 31) - 16)",
            lambda: f"{t.name}({self.of(rng.choice(FLOATS).with_lanes(t.lanes), depth)})",
        )

    def _integer(self, t: Numeric, depth: int) -> str:
        def a() -> str:
            return self.of(t, depth)

        def twice(template: str) -> str:
            return template.replace("@", self.of(t, 0))

        def divisor() -> str:
            power = k(1 << rng.randrange(t.width - 1))
            return self.one_of(lambda: power, lambda: f"(({a()} & {k(15)}) + {k(1)})")

        def converted() -> str:
            source = rng.choice(self.scalars).with_lanes(t.lanes)
            value = self.of(source, depth)
            return (
                f"{t.name}({I32.with_lanes(t.lanes).name if source.kind == 'f' else ''}({value}))"
            )

        rng, k = self.rng, t.literal
        # Vulkan leaves the remainder of a negative number undefined.
        natural = k(-1 if t.kind == "u" else (1 << t.width - 1) - 1)
        count = rng.choice(self.integers).with_lanes(t.lanes)
        shift = rng.choice(["<<", ">>"])
        return self.one_of(
            lambda: f"({a()} {rng.choice('+-*')} {a()})",
            lambda: f"({a()} {rng.choice('+-*')} {a()})",
            lambda: f"({a()} {rng.choice('&|^')} {a()})",
            lambda: f"({a()} / {divisor()})",
            lambda: f"(({a()} & {natural}) % {divisor()})",
            lambda: f"({a()} {shift} ({self.of(count, depth)} & {count.literal(t.width - 1)}))",
            lambda: f"({rng.choice('-~')}{a()})",
            lambda: f"{rng.choice(['min', 'max'])}({a()}, {a()})",
            lambda: f"{rng.choice(['abs', 'sign']) if t.kind == 'i' else ''}({a()})",
            lambda: twice(rng.choice(["(@ - @)", "(@ ^ @)", "(@ & @)", f"({a()} + @ - @)"])),
            converted,
            converted,
            lambda: f"{t.name}({self._bits(depth)})",
        )

    def _bits(self, depth: int) -> str:
        """A scalar integer from a bit cast or a bit field."""
        rng = self.rng
        word = rng.choice([U32, I32])
        offset = rng.randrange(32)
        field = f"{offset}, {rng.randint(0, 32 - offset)}"
        lane = rng.choice("xy")
        counting = rng.choice(["bitCount", "findLSB", "findMSB", "bitfieldReverse"])
        return self.one_of(
            lambda: f"{counting}({self.of(word, depth)})",
            lambda: f"bitfieldExtract({self.of(word, depth)}, {field})",
            lambda: f"bitfieldInsert({self.of(word, depth)}, {self.of(word, depth)}, {field})",
            lambda: f"unpack{rng.choice([8, 16])}({self.of(word, depth)}).{lane}",
            lambda: f"unpack32({self.of(Numeric('u', 64), depth)}).{lane}",
            lambda: f"pack32({self.of(Numeric(word.kind, 16, 2), depth)})",
            lambda: f"pack64({self.of(U32.with_lanes(2), depth)})",
            # Adding 1 hides the sign of a zero, which a driver need not keep.
            lambda: f"floatBitsToUint(abs({self.of(FLOATS[1], depth)}) + 1.0)",
        )
