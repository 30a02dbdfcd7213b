"""Turns Khronos's spirv.core.grammar.json into the tables that grammar.cc includes."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

# The grammar says nothing of effects or memory, so these rules go by class and by name.
PURE_CLASSES = {
    "Arithmetic",
    "Bit",
    "Composite",
    "Conversion",
    "Derivative",
    "Image",
    "Non-Uniform",
    "Relational_and_Logical",
}
PURE_NAMES = re.compile(
    r"Op(Undef|Phi|Variable|Load|.*AccessChain.*|.*ArrayLength.*|.*ImageTexelPointer.*"
    r"|Ptr(Equal|NotEqual|Diff)|Cooperative(Matrix|Vector)(Load|Length).*"
    r"|(Create)?Tensor(Layout|View).*)"
)
MODULE_CLASSES = {"Annotation", "Constant-Creation", "Debug", "Mode-Setting", "Type-Declaration"}
PLACES = {
    "kLine": r"Op(No)?Line",
    "kCall": r"OpFunctionCall",
    "kUndef": r"OpUndef",
    "kLabel": r"OpLabel",
    "kMerge": r"Op(Loop|Selection)Merge",
    "kFunction": r"OpFunction",
    "kParameter": r"OpFunctionParameter",
    "kFunctionEnd": r"OpFunctionEnd",
    "kTerminator": r"Op(Branch|BranchConditional|Switch|Return|ReturnValue|Kill|Unreachable"
    r"|TerminateInvocation|IgnoreIntersectionKHR|TerminateRayKHR|EmitMeshTasksEXT|AbortKHR)",
    "kModule": r"OpExtension|OpExtInstImport",
}
ACCESSES = {
    "kAtomicLoad": r"OpAtomicLoad",
    "kAtomic": r"OpAtomic.*",
    "kUntypedChain": r"OpUntyped.*(AccessChain|ImageTexelPointer).*",
    "kChain": r"Op.*AccessChain.*|OpImageTexelPointer",
    "kLoad": r"Op(Load|Cooperative(Matrix|Vector)Load.*|TensorReadARM|Subgroup.*BlockReadINTEL)",
    "kStore": r"Op(Store|ImageWrite|Cooperative(Matrix|Vector)Store.*|TensorWriteARM"
    r"|Subgroup.*BlockWriteINTEL)",
    "kRead": r"OpCooperativeVectorMatrixMul.*|OpFragment(Mask)?FetchAMD",
    "kReference": r"Op((Image|Tensor)Query.*|.*ArrayLength.*|Ptr(Equal|NotEqual|Diff)"
    r"|(Sampled)?Image|Select|Phi|Copy(Object|Logical)|FunctionCall|ReturnValue)",
    "kOther": r"OpBitcast|Op.*(Ptr|Handle).*",
}
FAMILIES = {
    "kAnnotation": r"Op(Member)?(Name|Decorate(Id|String)?)",
    "kType": r"OpType.*",
    "kConstant": r"Op(Spec)?Constant(True|False|Null|Composite|Op)?",
    "kFlow": r"Op(Function|Branch|BranchConditional|Switch|Return|ReturnValue|Unreachable)",
}
# Below this, an opcode is its own row.
CORE_OPCODES = 448
# Some of their bits change what an access means, so the reader must look at each.
ACCESS_KINDS = {"MemoryAccess", "ImageOperands"}
SCOPE_KINDS = {"IdScope", "IdMemorySemantics"}
VALUE_ONLY_CLASSES = (PURE_CLASSES - {"Image"}) | {"Barrier", "Control-Flow"}
NAMED_KINDS = [
    "BuiltIn",
    "Capability",
    "Decoration",
    "ExecutionModel",
    "ImageOperands",
    "MemoryAccess",
]
FORMS = {
    "LiteralString": "kString",
    "LiteralContextDependentNumber": "kNumber",
    "PairIdRefLiteralInteger": "kIdAndLiteral",
    "PairIdRefIdRef": "kId",
}
COUNTS = {"": "kOne", "?": "kOptional", "*": "kMany"}


def first_match(patterns: dict[str, str], name: str, default: str) -> str:
    return next((key for key, rule in patterns.items() if re.fullmatch(rule, name)), default)


class Tables:
    def __init__(self, grammar: Entry) -> None:
        self.kinds = {kind["kind"]: kind for kind in grammar["operand_kinds"]}
        self.enums = [name for name, kind in self.kinds.items() if "enumerants" in kind]
        self.operands: list[str] = []

    def form(self, operand: Entry) -> str:
        category = self.kinds[operand["kind"]]["category"]
        by_category = {"Id": "kId", "ValueEnum": "kValueEnum", "BitEnum": "kBitEnum"}
        return FORMS.get(operand["kind"], by_category.get(category, "kLiteral"))

    def add_operands(self, operands: list[Entry]) -> str:
        """Returns the position and the length of the new rows."""
        start = len(self.operands)
        for operand in operands:
            kind = self.enums.index(operand["kind"]) if operand["kind"] in self.enums else 0
            count = COUNTS[operand.get("quantifier", "")]
            self.operands.append(f"{{Form::{self.form(operand)}, Count::{count}, {kind}}}")
        return f"{start}, {len(operands)}"

    def instruction(self, entry: Entry) -> str:
        name, group = entry["opname"], entry["class"]
        kinds = [operand["kind"] for operand in entry.get("operands", [])]
        has_type, has_result = "IdResultType" in kinds, "IdResult" in kinds
        operands = entry.get("operands", [])[has_type + has_result :]
        forms = [self.form(operand) for operand in operands]
        ids = next((i for i, form in enumerate(forms) if form != "kId"), len(forms))
        rest = operands[ids:]
        literal_tail = all(form in ("kLiteral", "kString", "kNumber") for form in forms[ids:])
        # Its one literal is an opcode, whose operands follow.
        literal_tail &= name != "OpSpecConstantOp"
        if any(operand.get("quantifier") == "*" for operand in operands[:ids]):
            ids = 0xFFFF
        required = sum("quantifier" not in operand for operand in operands)
        pure = has_result and (group in PURE_CLASSES or bool(PURE_NAMES.fullmatch(name)))
        place = first_match(PLACES, name, "kModule" if group in MODULE_CLASSES else "kAnywhere")
        access = first_match(ACCESSES, name, "kNone" if group in VALUE_ONLY_CLASSES else "kOther")
        flags = "0" if pure else "kHasEffect"
        family = first_match(FAMILIES, name, "kOther")
        tail_from = 0xFFFF if ids == 0xFFFF or (rest and literal_tail) else ids + 1
        scopes = sum(1 << i for i, each in enumerate(operands[:8]) if each["kind"] in SCOPE_KINDS)
        return (
            f'{{"{name}", {self.add_operands(rest)}, {ids}, {flags}, '
            f"Access::{access}, Family::{family}, Place::{place}, "
            f"{1 + has_type + has_result}, {tail_from}, {self.last_enum(operands, rest)}, "
            f"{1 + has_type + has_result + required}, {scopes}}}"
        )

    def last_enum(self, operands: list[Entry], after_ids: list[Entry]) -> str:
        """Returns OpInfo's enum_at and enum_kind."""
        for position, operand in enumerate(after_ids, len(operands) - len(after_ids)):
            if operand["kind"] in set(self.enums) - ACCESS_KINDS:
                later = operands[position + 1 :]
                if all("quantifier" in other for other in later) and not any(
                    "quantifier" in other for other in operands[: position + 1]
                ):
                    return f"{position}, {self.enums.index(operand['kind'])}"
            if self.form(operand) != "kLiteral":
                break
        return "0xFF, 0"

    def plain_enumerants(self, kind: str, parameter_count: int) -> str:
        """A bit for each value below 64 that takes this many parameters, all single literals."""
        values = {
            int(str(entry["value"]), 0)
            for entry in self.kinds[kind]["enumerants"]
            if list(map(self.form, entry.get("parameters", []))) == ["kLiteral"] * parameter_count
        }
        return f"{sum(1 << value for value in values if value < 64)}U"

    def shader_capabilities(self) -> list[str]:
        """Shader, and the capabilities that imply it."""
        entries = self.kinds["Capability"]["enumerants"]
        names = {"Shader"}
        while more := {
            entry["enumerant"] for entry in entries if names & set(entry.get("capabilities", []))
        }.difference(names):
            names |= more
        return [str(entry["value"]) for entry in entries if entry["enumerant"] in names]

    def enumerants(self, kind: str) -> list[str]:
        by_value: dict[int, Entry] = {}
        for entry in self.kinds[kind]["enumerants"]:
            by_value.setdefault(int(str(entry["value"]), 0), entry)
        rows = []
        for value, entry in sorted(by_value.items()):
            parameters = self.add_operands(entry.get("parameters", []))
            rows.append(f'{{{value}U, "{entry["enumerant"]}", {parameters}}}')
        return rows


def array(element: str, name: str, rows: list[str]) -> str:
    return f"constexpr {element} {name}[] = {{\n" + "".join(f"  {row},\n" for row in rows) + "};\n"


def generate(grammar: Entry) -> str:
    tables = Tables(grammar)
    by_opcode: dict[int, Entry] = {}
    for entry in grammar["instructions"]:
        by_opcode.setdefault(entry["opcode"], entry)
    opcodes = [*range(CORE_OPCODES), *(opcode for opcode in by_opcode if opcode >= CORE_OPCODES)]
    row_of = {opcode: row for row, opcode in enumerate(opcodes)}
    instructions = [tables.instruction(by_opcode[i]) if i in by_opcode else "{}" for i in opcodes]
    unknown_row = instructions.index("{}")
    enumerants: list[str] = []
    starts = ["0"]
    for kind in tables.enums:
        enumerants += tables.enumerants(kind)
        starts.append(str(len(enumerants)))
    plain = [tables.plain_enumerants(kind, count) for kind in tables.enums for count in (0, 1)]
    entries = grammar["instructions"] + [
        entry for kind in tables.enums for entry in tables.kinds[kind]["enumerants"]
    ]
    extensions = sorted({name for entry in entries for name in entry.get("extensions", [])})
    return "".join(
        [
            array("OpInfo", "kOps", instructions),
            array(
                "uint16_t",
                "kRowOf",
                [str(row_of.get(i, unknown_row)) for i in range(max(row_of) + 2)],
            ),
            f"constexpr uint32_t kCoreOpcodes = {CORE_OPCODES};\n",
            array("Operand", "kOperands", tables.operands),
            array("Enumerant", "kEnumerants", enumerants),
            array("uint16_t", "kFirstEnumerantOf", starts),
            array("uint64_t", "kPlainEnumerants", plain),
            array("uint8_t", "kNamedKinds", [str(tables.enums.index(k)) for k in NAMED_KINDS]),
            array("uint32_t", "kShaderCapabilities", tables.shader_capabilities()),
            array("const char*", "kExtensions", [f'"{name}"' for name in extensions]),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grammar", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.write_text(generate(json.loads(arguments.grammar.read_bytes())))
