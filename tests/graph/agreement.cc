#include "tests/graph/agreement.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "core/scalar/floats.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

bool IsClose(Type type, uint64_t expected, uint64_t actual, double tolerance) {
  if (expected == actual || !type.is_float()) return expected == actual;
  const double x = scalar::ToDouble(type.scalar, expected);
  const double y = scalar::ToDouble(type.scalar, actual);
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y);
  return std::isfinite(x) && std::abs(x - y) < tolerance * std::max(1.0, std::abs(x));
}

void ExpectSame(const Program& program, const Contents& expected,
                const absl::StatusOr<Contents>& actual, double tolerance) {
  ASSERT_TRUE(actual.ok()) << actual.status();
  ASSERT_EQ(actual->size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    const Type type = program.buffers[i].type;
    ASSERT_EQ((*actual)[i].size(), expected[i].size());
    for (size_t at = 0; at < expected[i].size(); at += type.lane_bytes()) {
      uint64_t x = 0, y = 0;
      std::memcpy(&x, &expected[i][at], type.lane_bytes());
      std::memcpy(&y, &(*actual)[i][at], type.lane_bytes());
      if (IsClose(type, x, y, tolerance)) continue;
      ADD_FAILURE() << program.buffers[i].name << "[" << at / type.lane_bytes() << "] is "
                    << scalar::Format(type.scalar, y) << ", not " << scalar::Format(type.scalar, x);
      break;
    }
  }
}

// Through the graph's own form, which also verifies what the passes made.
absl::StatusOr<Contents> RunEmittedGraph(const Compiled& compiled, const Arguments& arguments) {
  const absl::StatusOr<Program> program = ReadWire(compiled.artifact);
  if (!program.ok()) return program.status();
  return RunInterpreter(*program, arguments);
}

}  // namespace

Contents ExpectAgreement(const Program& program, const Arguments& arguments, const Ways& ways) {
  const absl::StatusOr<Contents> expected = RunInterpreter(program, arguments);
  if (!expected.ok()) {
    ADD_FAILURE() << expected.status();
    return {};
  }
  Program canonical = program;
  Canonicalize(canonical);
  const std::string source = WriteWire(program);
  const auto check = [&](v1::Emit emit, bool fold, bool fuse) {
    SCOPED_TRACE(absl::StrCat(v1::Emit_Name(emit), fold ? ", folded" : "", fuse ? ", fused" : ""));
    v1::Options options = EmitOptions(emit, fuse);
    if (emit == v1::EMIT_C) options.set_abi(fold == fuse ? v1::ABI_HALIDE : v1::ABI_DLPACK);
    const absl::StatusOr<Compiled> compiled =
        fold ? CompileGraph(source, options) : CompileUnfolded(canonical, options);
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    ExpectSame(program, *expected,
               emit == v1::EMIT_C       ? RunC(*compiled, options.abi(), arguments)
               : emit == v1::EMIT_SPIRV ? RunVulkan(*compiled, arguments)
                                        : RunEmittedGraph(*compiled, arguments),
               ways.tolerance);
  };
  for (const bool fuse : {false, true}) {
    if (fuse && program.kernels.size() == 1) continue;
    check(v1::EMIT_GRAPH, /*fold=*/true, fuse);
    for (const bool fold : {false, true}) {
      if (ways.c) check(v1::EMIT_C, fold, fuse);
      if (ways.vulkan) check(v1::EMIT_SPIRV, fold, fuse);
    }
  }
  return *expected;
}

Program MustParse(absl::string_view text) {
  Program program = ParseText(text).value();
  if (const char* folder = std::getenv("FOLDRY_SEEDS"); folder != nullptr && text.size() < 4096) {
    const std::string path = absl::StrCat(folder, "/", std::hash<std::string>()(std::string{text}));
    std::ofstream(path + ".kg") << text;
    std::ofstream(path + ".kgb") << WriteWire(program);
  }
  return program;
}

}  // namespace foldry::graph
