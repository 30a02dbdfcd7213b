"""Adds to the random shaders the code that the optimiser's passes look for."""

import random
import re
from collections.abc import Callable

from tests.random_shaders.expressions import Variable
from tests.random_shaders.generator import MAX_GROUP_SIZE, SLOTS, Program, _Context, _Generator
from tests.random_shaders.glsl_types import BOOL, U32

# Each invocation has its own row of `tile`, so there are no races.
DECLARATIONS = f"""#extension GL_EXT_control_flow_attributes : require
shared uint tile[{MAX_GROUP_SIZE}][4];
uint table[4] = uint[](1u, 2u, 3u, 4u);"""
SET_UP = "tile[gl_LocalInvocationIndex] = uint[](5u, 6u, 7u, 8u);"


def generate(seed: int, spec_operations: bool = True) -> Program:
    return _OptimiserGenerator(random.Random(seed), spec_operations).generate()


class _OptimiserGenerator(_Generator):
    def __init__(self, rng: random.Random, spec_operations: bool) -> None:
        super().__init__(rng, spec_operations)
        self.lines.append(DECLARATIONS)
        self.counters: list[str] = []

    def _globals(self) -> list[str]:
        return [*super()._globals(), SET_UP]

    def _statement(self, context: _Context) -> None:
        if not self.e.chance(0.35):
            super()._statement(context)
            return
        self.statements_left -= 1
        kinds: list[Callable[[_Context], None]]
        kinds = [self._memory, self._memory, self._lanes, self._arithmetic, self._choice]
        if context.depth < 3:
            kinds += [self._counted_loop, self._counted_loop]
        self.rng.choice(kinds)(context)

    def _loop(self, context: _Context) -> None:
        start = len(self.lines)
        super()._loop(context)
        if self.e.chance(0.6):
            self.lines[start] = re.sub(
                r"\b(for|while|do) ", r"[[unroll]] \1 ", self.lines[start], count=1
            )

    def _counted_loop(self, context: _Context) -> None:
        i, rng = self._name("i"), self.rng
        bound = rng.choice(
            ["0u", "1u", "2u", "3u", "LENGTH", *(f"({c} & 3u)" for c in self.counters)]
        )
        head = rng.choice(
            [
                f"uint {i} = 0u; {i} < {bound}; ++{i}",
                f"uint {i} = 0u; {i} < {bound}; ++{i}",
                f"uint {i} = {bound}; {i} != 0u; --{i}",
                f"uint {i} = 4u; {i} > 0u; {i} >>= 1",
                f"uint {i} = 0xFFFFFFFEu; {i} != {bound}; ++{i}",
                f"uint {i} = 0u, {i}b = 1u; {i} < 3u; {i}b += {i}, {i} = {i}b - {i}",
            ]
        )
        self.lines.append(f"[[unroll]] for ({head}) {{")
        self.e.scope.append(Variable(i, U32, False))
        self.counters.append(i)
        self._body(context.inside(loop=True))
        self._memory(context)
        self.counters.pop()
        self.e.scope.pop()
        self.lines.append("}")

    def _cell(self) -> str:
        rng = self.rng
        index = rng.choice([f"{rng.randrange(4)}u", self.e.of(U32, 0), *self.counters * 2])
        return rng.choice(
            [
                f"table[({index}) & 3u]",
                f"tile[gl_LocalInvocationIndex][({index}) & 3u]",
                f"o[gl_GlobalInvocationID.x * {SLOTS}u + 1u + ({index}) % {SLOTS - 1}u]",
            ]
        )

    def _memory(self, _: _Context) -> None:
        """Reads and writes a few cells again and again. Some of them are the same at run time."""
        cells = [self._cell() for _ in range(2)]
        for _step in range(self.rng.randint(2, 5)):
            cell = self.rng.choice(cells)
            steps = [
                f"hash = hash * 31u + {cell};",
                f"hash = hash * 31u + {cell};",
                f"{cell} = hash;",
                f"if ((hash & 4u) != 0u) {cell} ^= 9u;",
                f"for (uint k = hash & 3u; k != 0u; --k) {{ hash += {cell}; {cell} = hash; }}",
            ]
            if not cell.startswith("table"):
                steps.append(f"hash += atomicAdd({cell}, 3u);")
            self.lines.append(self.rng.choice(steps))

    def _lanes(self, _: _Context) -> None:
        name, rng, e = self._name("lanes"), self.rng, self.e

        def swizzle(count: int) -> str:
            return f"{name}." + "".join(rng.sample("xyzw", count))

        self.lines.append(f"uvec4 {name} = uvec4(hash, 1u, {e.of(U32, 1)}, table[hash & 3u]) * 3u;")
        for _step in range(rng.randint(1, 4)):
            step = rng.choice(
                [
                    f"{swizzle(1)} = {e.of(U32, 1)};",
                    f"{swizzle(2)} = {swizzle(2)};",
                    f"{swizzle(3)} += uvec3({swizzle(2)}, 7u);",
                    f"{name} = uvec4({swizzle(1)}, 2u, {swizzle(2)});",
                    f"{name} = {swizzle(4)} ^ hash;",
                ]
            )
            around = rng.choice(
                ["", "", "if (hash > 9u)", "for (uint k = hash & 3u; k != 0u; --k)"]
            )
            self.lines.append(f"{around} {step}")
        self._observe(swizzle(1), U32)

    def _arithmetic(self, _: _Context) -> None:
        """A chain of operations with constants, as the table of integer rewrites matches."""
        rng, value = self.rng, "hash"
        for _step in range(rng.randint(2, 4)):
            operator = rng.choice(["+", "+", "-", "*", "&", "|", "^", "<<", ">>"])
            constants = [0, 1, 2, 2, 4, 30] if operator in "<<>>" else [0, 1, 3, 4, 255, 2**32 - 4]
            value = f"({value} {operator} {rng.choice(constants)}u)"
            value = rng.choice([value, value, f"({value} + table[1])", f"uint(-int({value}) >> 2)"])
        self._observe(value, U32)

    def _choice(self, _: _Context) -> None:
        hint = self.rng.choice(["", "", "[[flatten]]"])
        self.lines.append(
            f"{hint} if ({self.e.of(BOOL, 1)} || hash % 3u == 1u) hash += {self.e.of(U32, 1)};"
            " else if ((hash & 8u) != 0u) hash ^= 5u;"
        )
