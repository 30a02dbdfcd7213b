"""A seeded generator of compute shaders that have no undefined behaviour and no races.

Every variable is set before it is read and every loop is bounded. Each invocation hashes the
values that it meets, and writes to its own SLOTS words of the output.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.random_shaders.expressions import Expressions, Function, Variable, at_run_time
from tests.random_shaders.glsl_types import BOOL, U32, Array, Numeric, Struct, Type, parts, scalars

SLOTS = 4
MAX_GROUPS = 3
MAX_GROUP_SIZE = 4
PUSH_LIMIT = 128

HEADER = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Out { uint o[]; };
uint hash = 0u;"""

BUILT_INS = [
    "gl_LocalInvocationID.x",
    "gl_LocalInvocationIndex",
    "gl_GlobalInvocationID.x",
    "gl_WorkGroupID.x",
    "gl_NumWorkGroups.x",
]


@dataclass
class Program:
    """A shader, what the driver is given to run it, and what Foldry is told of that."""

    text: str = ""
    groups: int = 1
    push: bytes = b""
    uniform: bytes = b""
    spec: dict[int, bytes] = field(default_factory=dict)
    open_ids: list[int] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Context:
    """Where a statement stands."""

    result: Type | None
    is_main: bool = False
    depth: int = 0
    in_loop: bool = False
    breakable: bool = False

    def inside(self, loop: bool = False, breakable: bool = False) -> "_Context":
        in_loop, breakable = self.in_loop or loop, self.breakable or loop or breakable
        return _Context(self.result, self.is_main, self.depth + 1, in_loop, breakable)


def generate(seed: int, spec_operations: bool = True) -> Program:
    """Before SPIR-V 1.4, glslang's OpSpecConstantOp conversions are invalid: turn them off."""
    return _Generator(random.Random(seed), spec_operations).generate()


class _Generator:
    def __init__(self, rng: random.Random, spec_operations: bool) -> None:
        self.rng = rng
        self.spec_operations = spec_operations
        self.e = Expressions(rng)
        self.program = Program(groups=rng.randint(1, MAX_GROUPS))
        self.lines = [HEADER]
        self.aggregates: list[Type] = []
        self.names = 0
        self.statements_left = 0

    def generate(self) -> Program:
        self._constants()
        self._aggregates()
        self.program.push = self._block("push_constant", "Push", "p")
        self.program.uniform = self._block("binding = 1", "Frame", "u")
        self.e.scope += [Variable(name, U32, False) for name in self.rng.sample(BUILT_INS, 2)]
        set_up = self._globals()
        for _ in range(self.rng.randint(0, 4)):
            self._function()
        self._main(set_up)

        options = self.program.options
        if self.e.chance(0.5):
            options += ["--max-workgroups", str(self.program.groups * self.rng.choice([1, 1, 999]))]
        options += [flag for flag in ("--strip-debug", "--keep-bindings") if self.e.chance(0.2)]
        self.program.text = "\n".join(self.lines) + "\n"
        return self.program

    def _name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def _type(self) -> Type:
        return self.rng.choice(self.aggregates) if self.e.chance(0.2) else self.e.numeric_type()

    def _specialise(self, spec_id: int, type_: Numeric, value: int) -> None:
        """Gives the driver the value, and either tells Foldry or has it leave the constant open."""
        self.program.spec[spec_id] = type_.pack(value)
        if self.e.chance(0.25):
            self.program.open_ids.append(spec_id)
        elif self.e.chance(0.5):
            self.program.options += ["--spec", f"{spec_id}={type_.option_text(value)}"]
        else:
            bits = int.from_bytes(type_.pack(value), "little")
            self.program.options += ["--spec-bits", f"{spec_id}={bits}"]

    def _constants(self) -> None:
        rng = self.rng
        self._specialise(0, U32, rng.randint(1, MAX_GROUP_SIZE))
        self.lines.append("layout(constant_id = 1) const uint LENGTH = 2u;")
        self._specialise(1, U32, rng.randint(1, 4))
        constants = [("gl_WorkGroupSize.x", U32), ("LENGTH", U32)]
        for spec_id, type_ in enumerate([BOOL, *rng.choices(self.e.scalars, k=4)], 2):
            name, default = f"S{spec_id}", type_.literal(type_.sample(rng))
            self.lines.append(
                f"layout(constant_id = {spec_id}) const {type_.name} {name} = {default};"
            )
            if self.e.chance(0.8):
                self._specialise(spec_id, type_, type_.sample(rng))
            constants.append((name, type_))
        for name, type_ in constants:
            use = name if self.spec_operations else at_run_time(name)
            self.e.scope.append(Variable(use, type_, False))

    def _aggregates(self) -> None:
        for _ in range(2):
            self.aggregates.append(Array(self.e.numeric_type(), self.rng.randint(1, 3)))
            members = tuple(self._type() for _ in range(self.rng.randint(1, 3)))
            struct = Struct(self._name("T"), members)
            declarations = " ".join(f"{t.name} {suffix[1:]};" for suffix, t in parts(struct))
            self.lines.append(f"struct {struct.name} {{ {declarations} }};")
            self.aggregates.append(struct)
        if len(scalars("", struct)) <= 4:
            self.aggregates.append(Array(struct, 2))

    def _block(self, layout: str, block: str, name: str) -> bytes:
        """Declares a block, binds some of its scalars, and returns its contents."""
        contents, members = b"", []
        for type_ in [U32, *(self._type() for _ in range(4))]:
            member = self._name("f")
            fields = scalars(f"{name}.{member}", type_)
            # With one width throughout, the scalar layout has no padding to work out.
            if len({t.width for _, t in fields}) > 1 or any(t == BOOL for _, t in fields):
                continue
            contents += bytes(-len(contents) % 8)
            if len(contents) + sum(t.width // 8 for _, t in fields) > PUSH_LIMIT:
                continue
            members.append(f"layout(offset = {len(contents)}) {type_.name} {member};")
            self.e.scope.append(Variable(f"{name}.{member}", type_, False))
            for path, scalar in fields:
                value = scalar.sample(self.rng)
                contents += scalar.pack(value)
                if self.e.chance(0.6):
                    self.program.options += ["--bind", f"{path}={value}"]
        self.lines.append(
            f"layout({layout}, scalar) uniform {block} {{ {' '.join(members)} }} {name};"
        )
        return contents

    def _globals(self) -> list[str]:
        """Declares globals, and returns the statements that set those without an initialiser."""
        declared: list[Variable] = []
        set_up = []
        for late in sorted(self.e.chance(0.5) for _ in range(self.rng.randint(1, 5))):
            name, type_ = self._name("g"), self._type()
            if not late:
                self.lines.append(f"{type_.name} {name} = {self.e.of(type_, 1)};")
            else:
                self.lines.append(f"{type_.name} {name};")
                pieces = parts(type_) if self.e.chance(0.5) else []
                set_up += [f"{name}{s} = {self.e.of(t, 1)};" for s, t in pieces or [("", type_)]]
            # Half of them are stored only once.
            declared.append(Variable(name, type_, self.e.chance(0.5)))
            self.e.scope.append(declared[-1])
        if self.e.chance(0.5):
            return set_up
        self.lines.append(f"void set_up() {{ {' '.join(set_up)} }}")
        return ["set_up();"]

    def _function(self) -> None:
        rng, scope = self.rng, self.e.scope
        outer = len(scope)
        qualifiers = rng.choices(["", "", "const", "out", "inout"], k=rng.randint(0, 3))
        function = Function(
            self._name("call"),
            self._type() if self.e.chance(0.7) else None,
            [(qualifier, self._type()) for qualifier in qualifiers],
        )
        self.e.calls_left, self.statements_left = 1, rng.randint(1, 7)
        declarations, first = [], []
        for qualifier, type_ in function.parameters:
            name = self._name("a")
            declarations.append(f"{qualifier} {type_.name} {name}")
            if qualifier == "out":
                first.append(f"{name} = {self.e.of(type_, 1)};")
            scope.append(Variable(name, type_, qualifier != "const"))
        result = function.result.name if function.result else "void"
        self.lines.append(
            f"{result} {function.name}({', '.join(declarations)}) {{ {' '.join(first)}"
        )
        context = _Context(function.result)
        while self.statements_left > 0:
            self._statement(context)
        self.lines.append(f"{self._return(context)} }}")
        del scope[outer:]
        self.e.functions.append(function)

    def _main(self, set_up: list[str]) -> None:
        self.lines.append(f"void main() {{ {' '.join(set_up)}")
        self.e.calls_left, self.statements_left = 5, self.rng.randint(8, 24)
        context = _Context(None, is_main=True)
        while self.statements_left > 0:
            self._statement(context)
        for variable in self.e.scope:
            if variable.writable:
                self._observe(*self.rng.choice(scalars(variable.name, variable.type)))
        self.lines.append(f"{self._return(context)} }}")

    def _return(self, context: _Context) -> str:
        if context.is_main:
            return f"o[gl_GlobalInvocationID.x * {SLOTS}u] = hash; return;"
        return f"return {self.e.of(context.result)};" if context.result else "return;"

    def _observe(self, value: str, type_: Numeric) -> None:
        if type_.kind == "f":
            value = f"int({value})"
        elif type_.width == 64:
            value = f"uint64_t({value}) * 0x100000003ul >> 32"
        self.lines.append(f"hash = hash * 31u + uint({value});")

    def _statement(self, context: _Context) -> None:
        self.statements_left -= 1
        kinds: list[Callable[[_Context], None]]
        kinds = [self._declare, self._declare, self._assign, self._assign, self._assign]
        kinds += [self._show, self._show, self._show_rounding, self._call, self._call, self._jump]
        if context.depth < 4:
            kinds += [self._if, self._if, self._if, self._loop, self._loop, self._switch]
        if self.e.chance(0.04):
            kinds = [self._store, self._sized_array]
        self.rng.choice(kinds)(context)

    def _body(self, context: _Context) -> None:
        outer = len(self.e.scope)
        for _ in range(self.rng.randint(0, 3)):
            if self.statements_left > -4:
                self._statement(context)
        if self.e.chance(0.4):
            self._show(context)
        if self.e.chance(0.2) and (way_out := self._way_out(context)):
            self.lines.append(way_out)
        del self.e.scope[outer:]

    def _way_out(self, context: _Context) -> str:
        ways = ["break;"] * 2 * context.breakable + ["continue;"] * 2 * context.in_loop
        # An early return from main hides the rest of the program, so it is rare.
        if not context.is_main or self.e.chance(0.15):
            ways.append(self._return(context))
        return self.rng.choice(ways or [""])

    def _declare(self, _: _Context) -> None:
        name, type_ = self._name("v"), self._type()
        self.lines.append(f"{type_.name} {name} = {self.e.of(type_)};")
        self.e.scope.append(Variable(name, type_))

    def _assign(self, _: _Context) -> None:
        if place := self.e.place(None, writable=True):
            path, type_ = place
            is_integer = isinstance(type_, Numeric) and type_.kind in "iu"
            operator = self.rng.choice(["=", "=", "+=", "^=", "*="]) if is_integer else "="
            self.lines.append(f"{path} {operator} {self.e.of(type_)};")

    def _show(self, _: _Context) -> None:
        type_ = self.e.numeric_type()
        lane = f"[{self.rng.randrange(type_.lanes)}]" if type_.lanes > 1 else ""
        self._observe(self.e.of(type_, self.rng.randint(0, 3)) + lane, type_.scalar)

    def _show_rounding(self, _: _Context) -> None:
        """Shows every bit of a product and a sum that round. `precise` keeps them apart."""
        name, type_ = self._name("rounded"), self.e.float_type
        factor, term = (f"{type_.name}({self.rng.uniform(0.1, 9):.6f})" for _ in range(2))
        to_bits = {16: "float16BitsToUint16", 32: "floatBitsToUint", 64: "doubleBitsToUint64"}
        self.lines.append(f"{type_.name} whole_{name} = {self.e.of(type_, 1)};")
        self.lines.append(f"precise {type_.name} {name} = whole_{name} * {factor} + {term};")
        self._observe(f"{to_bits[type_.width]}({name})", Numeric("u", type_.width))

    def _store(self, _: _Context) -> None:
        slot = f"o[gl_GlobalInvocationID.x * {SLOTS}u + {self.rng.randrange(1, SLOTS)}u]"
        template = self.rng.choice(["{} = {};", "{} += {};", "hash += atomicAdd({}, {});"])
        self.lines.append(template.format(slot, self.e.of(U32)))

    def _sized_array(self, _: _Context) -> None:
        name, e = self._name("sized"), self.e
        self.lines.append(
            f"uint {name}[LENGTH + 1u]; for (uint i = 0u; i <= LENGTH; ++i) {name}[i] = i; "
            f"{name}[{e.of(U32, 0)} % LENGTH] = {e.of(U32)}; hash += {name}[0] + {name}[LENGTH];"
        )

    def _call(self, _: _Context) -> None:
        if call := self.e.call(None):
            self.lines.append(f"{call};")

    def _jump(self, context: _Context) -> None:
        if way_out := self._way_out(context):
            self.lines.append(f"if ({self.e.of(BOOL)}) {{ {way_out} }}")

    def _if(self, context: _Context) -> None:
        self.lines.append(f"if ({self.e.of(BOOL)}) {{")
        self._body(context.inside())
        if self.e.chance(0.5):
            self.lines.append("} else {")
            self._body(context.inside())
        self.lines.append("}")

    def _loop(self, context: _Context) -> None:
        i, e = self._name("i"), self.e
        trips = e.one_of(lambda: f"{self.rng.randrange(4)}u", lambda: f"({e.of(U32, 1)} & 3u)")
        also = f" && {e.of(BOOL, 1)}" if e.chance(0.3) else ""
        start, end = self.rng.choice(
            [
                (f"for (uint {i} = 0u; {i} < {trips}{also}; ++{i}) {{", "}"),
                (f"for (uint {i} = {trips}; {i} > 0u; {i} -= {e.of(BOOL, 1)} ? 1u : {i}) {{", "}"),
                (f"uint {i} = 0u; while ({i}++ < {trips}{also}) {{", "}"),
                (f"uint {i} = 0u; while (true) {{ if (++{i} > {trips}) break;", "}"),
                (f"uint {i} = 0u; do {{", f"}} while (++{i} < {trips}{also});"),
                (f"uint {i} = 0u; do {{", "} while (false);"),
            ]
        )
        self.lines.append(start)
        e.scope.append(Variable(i, U32, False))
        self._body(context.inside(loop=True))
        e.scope.pop()
        self.lines.append(end)

    def _switch(self, context: _Context) -> None:
        rng = self.rng
        self.lines.append(f"switch (int({self.e.of(U32)} % {rng.randint(2, 6)}u) - 1) {{")
        labels = ["default", *(f"case {value}" for value in range(-1, 4))]
        chosen = rng.sample(labels, rng.randint(1, 4))
        for label in chosen:
            if label != chosen[-1] and self.e.chance(0.15):
                self.lines.append(f"{label}:")
                continue
            self.lines.append(f"{label}: {{")
            self._body(context.inside(breakable=True))
            self.lines.append("} break;" if label == chosen[-1] or self.e.chance(0.6) else "}")
        self.lines.append("}")
