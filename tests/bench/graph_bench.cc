// Times cold compiles of graphs and of SPIR-V modules in process, and prints one JSON object.
//   graph_bench MODULE...
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/compile.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "tests/bench/timing.h"
#include "tests/support/process.h"
#include "tests/support/vulkan.h"

namespace foldry::test {
namespace {

constexpr absl::string_view kDeclarations = R"(foldry-graph 1
buffer @src f32 slot 0 rank 2
buffer @dst f32 slot 1 rank 1
buffer @state u32 slot 2 rank 0
private @sum f32 size 1
scalar @n i32 range 1 4096
kernel k size 64
launch @n
%id = global_id x
)";

// A tap of a stencil, as a tensor compiler unrolls it: index arithmetic, a gate and a sum.
constexpr absl::string_view kTap = R"(
%at$0 = add %id, $1
%row$0 = div %at$0, 48
%column$0 = rem %at$0, 48
%inside$0 = lt %row$0, @src.extent.1
%start$0 = mul %row$0, @src.stride.1
%first$0 = add %start$0, %column$0
%k$0 = loop @n
  %index$0 = add %first$0, %k$0
  %value$0 = load @src, %index$0, %inside$0
  %scaled$0 = mul %value$0, $1.5
  %before$0 = load @sum, 0
  %after$0 = add %before$0, %scaled$0
  store @sum, 0, %after$0
end
%total$0 = load @sum, 0
%positive$0 = lt 0.0, %total$0
%result$0 = select %positive$0, %total$0, 0.0
store @dst, %at$0, %result$0
)";
constexpr int kNodesOfTap = 20;

std::string Stencil(int nodes) {
  std::string text(kDeclarations);
  for (int i = 0; i < nodes / kNodesOfTap; ++i) absl::SubstituteAndAppend(&text, kTap, i, i + 1);
  return text + "end\n";
}

// Each node needs the one before, and none folds.
std::string Chain(int nodes) {
  constexpr std::array<const char*, 4> kLinks = {"mul %$0, 31", "xor %$0, %seed", "add %$0, 7",
                                                 "shr %$0, %seed"};
  std::string text = absl::StrCat(kDeclarations, "%seed = load @state, 0\n%0 = not %seed\n");
  for (int i = 0; i < nodes; ++i) {
    absl::StrAppend(&text, "%", i + 1, " = ", absl::Substitute(kLinks[i % 4], i), "\n");
  }
  return absl::StrCat(text, "store @state, 0, %", nodes, "\nend\n");
}

double ColdSeconds(const std::string& source, const v1::Options& options) {
  const auto untimed = [](const char*) {};
  return SecondsOf(
      [&] { Source::Read(source, untimed).value()->Compile(options, untimed).value(); });
}

// The seconds for each node, from each form to each back end.
std::string MeasureGraph(const std::string& text, int rounds) {
  const graph::Program program = graph::ParseText(text).value();
  const size_t nodes = program.kernels[0].nodes.size();
  const std::string wire = graph::WriteWire(program);
  std::vector<std::string> members = {absl::StrCat(R"("nodes": )", nodes)};
  for (const bool is_text : {false, true}) {
    for (const v1::Emit emit : {v1::EMIT_SPIRV, v1::EMIT_C}) {
      v1::Options options;
      options.set_emit(emit);
      const double seconds =
          MedianOf(rounds, [&] { return ColdSeconds(is_text ? text : wire, options); });
      members.push_back(absl::StrCat("\"", is_text ? "text" : "protobuf", " to ",
                                     emit == v1::EMIT_C ? "C" : "SPIR-V",
                                     "\": ", seconds / static_cast<double>(nodes)));
    }
  }
  return absl::StrCat("{", absl::StrJoin(members, ", "), "}");
}

double InstructionSeconds(const std::vector<std::string>& paths) {
  std::vector<std::string> modules;
  double instructions = 0;
  for (const std::string& path : paths) {
    const auto words = FromBytes<uint32_t>(modules.emplace_back(ReadFile(path).value()));
    for (size_t at = 5; at < words.size(); at += words[at] >> 16) ++instructions;
  }
  return MedianOf(3, [&] {
    double seconds = 0;
    for (const std::string& module : modules) seconds += ColdSeconds(module, {});
    return seconds / instructions;
  });
}

}  // namespace
}  // namespace foldry::test

int main(int argc, char** argv) {
  namespace test = foldry::test;
  const double instruction = test::InstructionSeconds({argv + 1, argv + argc});
  const std::string small = test::MeasureGraph(test::Stencil(1000), 501);
  const std::string chain = test::MeasureGraph(test::Chain(1000000), 3);
  std::printf(R"({"instruction": %g, "small": %s, "chain": %s})", instruction, small.c_str(),
              chain.c_str());
}
