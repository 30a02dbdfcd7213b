"""Rewrites a module so that the driver can neither fold nor reorder its float arithmetic.

Vulkan lets a driver turn (x * a) * b into x * (a * b), and work out pow or sin of a constant more
exactly than at run time. So merely knowing a constant can change a result's last bits. Here each
float operand passes through an exclusive or with a 0 from a buffer, which hides what it is:

    %sum = OpFAdd %float %x %one    becomes    %sum = OpFAdd %float (%x ^ zero) (%one ^ zero)
"""

import itertools
import re

from tests.graphics.scene import OUR_SET
from tests.support import khronos

# A uniform buffer of 16 zeros must be here, in OUR_SET.
ZERO_BINDING = 1

_ARITHMETIC = re.compile(
    r"Op(F(?!unction)\w+|\w+Times\w+|Dot|OuterProduct|ExtInst|DPd\w+|Image\w*(Sample|Gather)\w*)"
)
_DECORATIONS = f"""OpDecorate %Zeros Block
OpMemberDecorate %Zeros 0 Offset 0
OpDecorate %zeros DescriptorSet {OUR_SET}
OpDecorate %zeros Binding {ZERO_BINDING}
"""


def hide_floats(code: bytes) -> bytes:
    text = khronos.disassemble(code, "--raw-id")
    version = _find(r"^; Version: (\S+)", text)[1]
    types_start = _find(r"^%\d+ = OpType", text).start()
    code_start = _find(r"^%\d+ = OpFunction ", text).start()
    head = text[:types_start]
    if version >= "1.4":
        head = re.sub(r"^OpEntryPoint .*", r"\g<0> %zeros", head, flags=re.M)
    rewriter = _Rewriter(text)
    for line in text[code_start:].splitlines():
        rewriter.rewrite(line)
    globals_ = text[types_start:code_start]
    lines = "\n".join([*rewriter.declarations, *rewriter.code])
    return khronos.assemble(head + _DECORATIONS + globals_ + lines, f"spv{version}")


def _find(pattern: str, text: str) -> re.Match[str]:
    found = re.search(pattern, text, re.M)
    assert found, pattern
    return found


class _Rewriter:
    def __init__(self, text: str) -> None:
        self.declarations: list[str] = []
        self.code: list[str] = []
        self._names = (f"%opaque{number}" for number in itertools.count())
        self._definitions: dict[str, str] = dict(re.findall(r"^(%\d+) = (.*)", text, re.M))
        self._uint = self._declared("OpTypeInt 32 0")
        self._first = self._declared(f"OpConstant {self._uint} 0")
        self._uint_pointer = self._declared(f"OpTypePointer Uniform {self._uint}")
        self.declarations += [
            f"%Zeros = OpTypeStruct {self._uint}",
            "%ZerosPointer = OpTypePointer Uniform %Zeros",
            "%zeros = OpVariable %ZerosPointer Uniform",
        ]

    def rewrite(self, line: str) -> None:
        match line.split():
            case [result, "=", opcode, type_id, *operands] if _ARITHMETIC.fullmatch(opcode):
                # Debug instructions have no value, and may stand where code may not.
                if self._definitions[type_id] != "OpTypeVoid":
                    operands = [self._hidden(word, self._type_of(word)) for word in operands]
                    line = " ".join([result, "=", opcode, type_id, *operands])
        self.code.append(line)

    def _type_of(self, word: str) -> str:
        return "".join(self._definitions.get(word, "").split()[1:2])

    def _hidden(self, value: str, type_id: str) -> str:
        match self._definitions.get(type_id, "").split():
            case ["OpTypeFloat", "32"]:
                return self._through_zero(value, type_id, 1)
            case ["OpTypeVector", lane, count] if self._definitions[lane] == "OpTypeFloat 32":
                return self._through_zero(value, type_id, int(count))
            case ["OpTypeMatrix", column, count]:
                columns = [
                    self._hidden(self._emit(f"OpCompositeExtract {column} {value} {i}"), column)
                    for i in range(int(count))
                ]
                return self._emit(f"OpCompositeConstruct {type_id} {' '.join(columns)}")
        return value

    def _through_zero(self, value: str, type_id: str, lanes: int) -> str:
        pointer = self._emit(f"OpAccessChain {self._uint_pointer} %zeros {self._first}")
        zero, bits_type = self._emit(f"OpLoad {self._uint} {pointer}"), self._uint
        if lanes > 1:
            bits_type = self._declared(f"OpTypeVector {self._uint} {lanes}")
            zero = self._emit(f"OpCompositeConstruct {bits_type} {' '.join([zero] * lanes)}")
        bits = self._emit(f"OpBitcast {bits_type} {value}")
        same_bits = self._emit(f"OpBitwiseXor {bits_type} {bits} {zero}")
        return self._emit(f"OpBitcast {type_id} {same_bits}")

    def _emit(self, instruction: str) -> str:
        result = next(self._names)
        self.code.append(f"{result} = {instruction}")
        return result

    def _declared(self, definition: str) -> str:
        """A scalar or vector type may be declared only once."""
        for result, earlier in self._definitions.items():
            if earlier == definition:
                return result
        result = next(self._names)
        self._definitions[result] = definition
        self.declarations.append(f"{result} = {definition}")
        return result
