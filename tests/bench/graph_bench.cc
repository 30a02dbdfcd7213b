// Times cold compiles of graphs and of SPIR-V modules in process, and prints one JSON object.
//   graph_bench MODULE...
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/compile.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "service/worker/heap.h"
#include "tests/bench/contents.h"
#include "tests/bench/timing.h"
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

// What tensor and image compilers unroll: a gated sum, a clamped gather, an activation and a count.
// $0 makes the names unique, and $1 is a constant.
constexpr std::array<absl::string_view, 4> kSnippets = {R"(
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
end)",
                                                        R"(
%at$0 = sub %id, $1
%low$0 = min %at$0, @src.extent.0
%clamped$0 = max %low$0, 0
%index$0 = mul %clamped$0, @src.stride.0
%value$0 = load @src, %index$0
%before$0 = load @sum, 0
%after$0 = fma %value$0, $1.25, %before$0
store @sum, 0, %after$0)",
                                                        R"(
%total$0 = load @sum, 0
%positive$0 = lt 0.0, %total$0
%curve$0 = exp %total$0
%below$0 = sub %curve$0, 1.0
%result$0 = select %positive$0, %total$0, %below$0
%start$0 = mul %id, 4
%at$0 = add %start$0, $1
store @dst, %at$0, %result$0)",
                                                        R"(
%total$0 = load @sum, 0
%bits$0 = bitcast u32 %total$0
%high$0 = shr %bits$0, 20
%large$0 = gt %high$0, $1
if %large$0
  %amount$0 = and %high$0, 15
  atomic_add @state, 0, %amount$0
end)"};
constexpr int kSnippetsOfGraph = 92;  // about 1,000 nodes

// They differ, so that the processor cannot learn the branches of one.
std::vector<std::string> MixedGraphs(size_t count) {
  std::minstd_rand random;
  std::vector<std::string> texts(count, std::string{kDeclarations});
  for (std::string& text : texts) {
    for (int i = 0; i < kSnippetsOfGraph; ++i) {
      const absl::string_view snippet = kSnippets[random() % kSnippets.size()];
      absl::SubstituteAndAppend(&text, snippet, i, random() % 1000);
    }
    text += "\nend\n";
  }
  return texts;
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

double ColdSeconds(const std::vector<std::string>& sources, const v1::Options& options) {
  const auto untimed = [](const char*) {};
  return SecondsOf([&] {
    for (const std::string& source : sources) {
      Source::Read(source, untimed).value()->Compile(options, untimed).value();
    }
  });
}

// The seconds for each node, from each form to each back end.
std::string MeasureGraphs(const std::vector<std::string>& texts, int rounds) {
  size_t nodes = 0;
  std::vector<std::string> wires;
  for (const std::string& text : texts) {
    const graph::Program program = graph::ParseText(text).value();
    nodes += program.kernels[0].nodes.size();
    wires.push_back(graph::WriteWire(program));
  }
  std::vector<std::string> members = {absl::StrCat(R"("nodes": )", nodes / texts.size())};
  for (const bool is_text : {false, true}) {
    for (const v1::Emit emit : {v1::EMIT_SPIRV, v1::EMIT_C}) {
      v1::Options options;
      options.set_emit(emit);
      const double seconds =
          MedianOf(rounds, [&] { return ColdSeconds(is_text ? texts : wires, options); });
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
    modules.push_back(Contents(path));
    const auto words = FromBytes<uint32_t>(modules.back());
    for (size_t at = 5; at < words.size(); at += words[at] >> 16) ++instructions;
  }
  return MedianOf(3, [&] { return ColdSeconds(modules, {}); }) / instructions;
}

}  // namespace
}  // namespace foldry::test

int main(int argc, char** argv) {
  namespace test = foldry::test;
  foldry::worker::KeepHeapForReuse();
  const double instruction = test::InstructionSeconds({argv + 1, argv + argc});
  const std::string small = test::MeasureGraphs(test::MixedGraphs(100), 9);
  const std::string chain = test::MeasureGraphs({test::Chain(1000000)}, 3);
  std::printf(R"({"instruction": %g, "small": %s, "chain": %s})", instruction, small.c_str(),
              chain.c_str());
}
