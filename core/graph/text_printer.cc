#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/graph/text.h"
#include "core/scalar/floats.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

std::string TextName(absl::string_view name) {
  const bool plain = std::all_of(name.begin(), name.end(),
                                 [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  return plain ? std::string{name} : absl::StrCat("\"", absl::Utf8SafeCEscape(name), "\"");
}

std::string TextNumber(Type type, uint64_t bits) {
  const bool unusual_nan = type.is_float() && std::isnan(scalar::ToDouble(type.scalar, bits)) &&
                           bits != scalar::FromDouble(type.scalar, NAN);
  return unusual_nan ? absl::StrCat(kNanBitsPrefix, absl::Hex(bits))
                     : scalar::Format(type.scalar, bits);
}

void PrintDeclarations(const Program& program, std::string& out) {
  absl::StrAppend(&out, kTextHeader, " ", program.FormatVersion(), "\nname ",
                  TextName(program.name), "\n");
  if (program.max_workgroups != 0) {
    absl::StrAppend(&out, "max_workgroups ", program.max_workgroups, "\n");
  }
  for (const Buffer& buffer : program.buffers) {
    if (buffer.space == Space::kTemporary) continue;
    const std::string name = absl::StrCat(" @", TextName(buffer.name));
    if (buffer.space == Space::kArgument) {
      absl::StrAppend(&out, "buffer", name, " ", TypeName(buffer.type), " slot ", buffer.slot,
                      " rank ", buffer.rank, "\n");
    } else {
      absl::StrAppend(&out, buffer.space == Space::kPrivate ? "private" : "workgroup", name, " ",
                      TypeName(buffer.type), " size ", buffer.size, "\n");
    }
    for (const auto& [field, bits] : buffer.bound) {
      absl::StrAppend(&out, "bind", name, ".", field.name(), " ", TextNumber(field.type(), bits),
                      "\n");
    }
  }
  for (const Scalar& scalar : program.scalars) {
    const std::string name = absl::StrCat(" @", TextName(scalar.name), " ");
    absl::StrAppend(&out, "scalar", name, TypeName(scalar.type));
    if (scalar.min && scalar.max) {
      absl::StrAppend(&out, " range ", TextNumber(scalar.type, *scalar.min), " ",
                      TextNumber(scalar.type, *scalar.max));
    }
    out += '\n';
    if (scalar.bound) {
      absl::StrAppend(&out, "bind", name, TextNumber(scalar.type, *scalar.bound), "\n");
    }
  }
}

// Constants, scalars and fields are written where they are used.
std::string TextInput(const Program& program, const Node& node) {
  if (node.op == Op::kScalar) {
    return absl::StrCat("@", TextName(program.scalars[node.immediate].name));
  }
  if (node.op == Op::kField) {
    return absl::StrCat("@", TextName(program.buffers[node.immediate].name), ".",
                        node.field.name());
  }
  const std::string number = TextNumber(node.type, node.immediate);
  return node.type.is_bool() ? number : absl::StrCat(number, ":", TypeName(node.type));
}

// `launch` is the word for that operation.
void PrintNodes(const Program& program, const Nodes& nodes, const char* launch, std::string& out) {
  std::vector<uint32_t> numbers(nodes.size());
  uint32_t next_number = 0;
  size_t depth = 1;
  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    if (Isa(node.op, OpClass::kInput)) continue;
    if (Has(node.op, kCloses)) --depth;
    out.append(2 * depth, ' ');
    if (Has(node.op, kParent)) ++depth;
    if (!node.type.is_void()) absl::StrAppend(&out, "%", numbers[id] = next_number++, " = ");
    out += node.op == Op::kLaunch ? launch : Info(node.op).mnemonic;
    if (Isa(node.op, OpClass::kConvert) || node.op == Op::kSplat || node.op == Op::kLoad) {
      absl::StrAppend(&out, " ", TypeName(node.type));
    }
    const char* separator = " ";
    const auto item = [&](const auto&... pieces) {
      absl::StrAppend(&out, separator, pieces...);
      separator = ", ";
    };
    if (node.names_buffer()) item("@", TextName(program.buffers[node.immediate].name));
    if (Isa(node.op, OpClass::kAxis)) item(absl::string_view("xyz").substr(node.part, 1));
    if (Isa(node.op, OpClass::kLane)) item(node.part);
    for (const NodeId operand : node.operands()) {
      if (Isa(nodes[operand].op, OpClass::kInput)) {
        item(TextInput(program, nodes[operand]));
      } else {
        item("%", numbers[operand]);
      }
    }
    out += '\n';
  }
}

void PrintTemporary(const Program& program, const Buffer& buffer, std::string& out) {
  absl::StrAppend(&out, "temporary @", TextName(buffer.name), " ", TypeName(buffer.type));
  if (buffer.size_nodes.empty()) return absl::StrAppend(&out, " size ", buffer.size, "\n");
  out += '\n';
  PrintNodes(program, buffer.size_nodes, "size", out);
}

void PrintKernel(const Program& program, const Kernel& kernel, std::string& out) {
  const auto [x, y, z] = kernel.workgroup_size;
  absl::StrAppend(&out, "\nkernel ", TextName(kernel.name), " size ", x, " ", y, " ", z, "\n");
  PrintNodes(program, kernel.nodes, "launch", out);
  out += "end\n";
}

}  // namespace

std::string PrintText(const Program& program) {
  std::string out;
  PrintDeclarations(program, out);
  // After the buffers and scalars that their sizes may name.
  for (const Buffer& buffer : program.buffers) {
    if (buffer.space == Space::kTemporary) PrintTemporary(program, buffer, out);
  }
  for (const Kernel& kernel : program.kernels) PrintKernel(program, kernel, out);
  return out;
}

}  // namespace foldry::graph
