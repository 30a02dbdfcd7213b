// The text and wire forms, and the canonical form that the cache key is made of.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "core/graph/passes/fold.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "tests/graph/agreement.h"
#include "tests/graph/random_graph.h"
#include "tests/support/process.h"

namespace foldry::graph {
namespace {

using ::testing::HasSubstr;

std::string KeyOf(absl::string_view bytes) {
  return Source::Read(bytes, [](const char*) {}).value()->CanonicalForm().value();
}

// In the form that PrintText gives, with each kind of declaration and attribute.
constexpr absl::string_view kEverything = R"(foldry-graph 1
name "a \"b\" é"
max_workgroups 9
buffer @"x.y #" f32x2 slot 3 rank 2
bind @"x.y #".host 18446744073709551615
bind @"x.y #".min.1 -4
workgroup @tile u64 size 2
private @own bool size 1
scalar @f f16
bind @f nan.fe01
scalar @n i8 range -3 5

kernel k size 2 3 1
  launch @"x.y #".extent.1, 1:i32, 1:i32
  %0 = local_id y
  %1 = cast f32 @f
  %2 = loop @n
    %3 = load f32x2 @"x.y #", %2, true
    %4 = insert 1, %3, %1
    store @"x.y #", %0, %4
  end
  %5 = load bool @own, 0:u8
  if %5
    %6 = atomic_compare_exchange @tile, 1:i64, 2:u64, 18446744073709551615:u64, false
  else
    return
  end
end
)";

TEST(Forms, TextPrintsBackAsItIs) { EXPECT_EQ(PrintText(MustParse(kEverything)), kEverything); }

// Files of version 1 must stay readable, and keep their meaning.
TEST(Forms, TheWireFormIsPinned) {
  const std::string bytes = absl::HexStringToBytes(
      "0d464b47421208612022622220c3a91a1f0a05782e7920231001180b2002280330024204080118014206080910"
      "0118071a0c0a0474696c651002180938021a0b0a036f776e10031801380122090a0166100a2881fc0322090a01"
      "6e10021805200a2ad9010a016b12030203011a0808031004400a48011a060801100428011a0808820122030001"
      "011a060802100238011a060801100128011a06080b100448011a040802100a1a070852100b2201061a08088501"
      "10022201031a0a0864100b1802220208041a0c085c100b18022202090750011a0608652202050a1a030886011a"
      "04080110061a090864100122010d30021a060801100528011a060801100928021a0f0801100928ffffffffffff"
      "ffffff011a04080110011a0608830122010e1a0c0875100922040f10111230011a030884011a030888011a0308"
      "860130097801");
  EXPECT_EQ(absl::BytesToHexString(WriteWire(MustParse(kEverything))),
            absl::BytesToHexString(bytes));
  EXPECT_EQ(PrintText(ReadWire(bytes).value()), kEverything);
}

TEST(Forms, RandomGraphsSurviveBoth) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Program built = RandomGraph(seed).program;
    Program program = built;
    Canonicalize(program);
    EXPECT_TRUE(ReadWire(WriteWire(built)).value() == program);
    EXPECT_TRUE(MustParse(PrintText(built)) == program);
    Fold(program);
    EXPECT_TRUE(MustParse(PrintText(program)) == program);
  }
}

TEST(Forms, LineEndsMarksAndBlankLinesChangeNothing) {
  const std::string clean = test::ReadFile("examples/normalize.kg").value();
  for (const std::string& variant :
       {absl::StrReplaceAll(clean, {{"\n", "\r\n"}}), absl::StrReplaceAll(clean, {{"\n", "\r"}}),
        absl::StrReplaceAll(clean, {{"\n", " \t\n\n"}, {"  ", "\t"}}), "\xEF\xBB\xBF" + clean,
        "\xEF\xBB\xBF\r\n# A comment.\n\n" + clean, clean.substr(0, clean.size() - 1)}) {
    EXPECT_EQ(KeyOf(variant), KeyOf(clean));
  }
}

TEST(Forms, OtherVersionsAreRefused) {
  EXPECT_THAT(ParseText("foldry-graph 3\nnew syntax").status().ToString(),
              HasSubstr("line 1, column 14: the graph is of version 3, and this Foldry reads"));
  v1::Graph graph;
  ASSERT_TRUE(graph.ParseFromString(WriteWire(MustParse(kEverything))));
  graph.set_version(3);
  EXPECT_THAT(ReadWire(graph.SerializeAsString()).status().ToString(),
              HasSubstr("the graph is of version 3, and this Foldry reads versions 1 to 2"));
}

TEST(Forms, AWireGraphThatIsCutShortIsRefused) {
  const std::string bytes = WriteWire(MustParse(kEverything));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(ReadWire(bytes.substr(0, size)).status().ToString(), HasSubstr("cut short"))
        << size;
  }
}

// The same statements, with each pure node at a random place after its operands, some twice, and
// with operands swapped where that is allowed.
Nodes Reordered(const Nodes& nodes, std::mt19937& random) {
  Nodes reordered;
  std::vector<NodeId> renamed(nodes.size(), kNoNode);
  const std::function<void(NodeId)> add = [&](NodeId id) {
    std::vector<NodeId> operands(nodes[id].operands().rbegin(), nodes[id].operands().rend());
    for (const NodeId operand : operands) {
      const bool again = nodes[operand].op == Op::kConst && random() % 4 == 0;
      if (renamed[operand] == kNoNode || again) add(operand);
    }
    Node node = nodes[id].Renamed(renamed);
    if (Has(node.op, kCommutative) && random() % 2 == 0)
      std::swap(node.operand[0], node.operand[1]);
    renamed[id] = NodeId{static_cast<uint32_t>(reordered.size())};
    reordered.push_back(node);
  };
  for (const NodeId id : Ids(nodes)) {
    if (renamed[id] == kNoNode && (!nodes[id].is_pure() || random() % 3 == 0)) add(id);
  }
  return reordered;
}

Program BuiltBackwards(Program program, uint32_t seed) {
  std::mt19937 random(seed);
  std::reverse(program.buffers.begin(), program.buffers.end());
  std::reverse(program.scalars.begin(), program.scalars.end());
  for (Kernel& kernel : program.kernels) {
    kernel.nodes = Reordered(kernel.nodes, random);
    for (Node& node : kernel.nodes) {
      if (node.names_buffer()) node.immediate = program.buffers.size() - 1 - node.immediate;
      if (node.op == Op::kScalar) node.immediate = program.scalars.size() - 1 - node.immediate;
    }
  }
  return program;
}

TEST(Key, DependsOnNeitherFormNorOrder) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Program program = RandomGraph(seed).program;
    const std::string text = PrintText(program), wire = WriteWire(BuiltBackwards(program, seed));
    ASSERT_TRUE(wire != WriteWire(program));
    EXPECT_TRUE(KeyOf(text) == KeyOf(wire));
    const v1::Options options = EmitOptions(seed % 2 == 0 ? v1::EMIT_C : v1::EMIT_SPIRV, true);
    const Compiled first = CompileGraph(text, options).value();
    const Compiled second = CompileGraph(wire, options).value();
    EXPECT_TRUE(first.artifact == second.artifact);
    EXPECT_EQ(first.signature.DebugString(), second.signature.DebugString());
  }
}

constexpr absl::string_view kSmall = R"(foldry-graph 1
  buffer @x i32 slot 0 rank 1
  scalar @n i32
  kernel k
    %a = load @x, 0
    %b = load @x, 1
    %less = lt %a, @n
    %difference = sub %a, %b
    store @x, 2, %difference, %less
  end)";

TEST(Key, IgnoresSpelling) {
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
           {"%less", "%smaller"},
           {"lt %a, @n", "gt @n %a"},
           {"@x, 1", "i32 @\"x\", 0x1:i32"},
           {"kernel k", "name main\nkernel k size 1\nlaunch 1, 1"},
           {"@n i32", "@n i32 range -2147483648 2147483647"},
           {"store", "%unused = mul %a, 3\nstore"}}) {
    EXPECT_EQ(KeyOf(absl::StrReplaceAll(kSmall, {{from, to}})), KeyOf(kSmall)) << to;
  }
}

TEST(Key, FollowsMeaning) {
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
           {"%a, %b", "%b, %a"},
           {"lt", "le"},
           {", %less", ""},
           {"slot 0", "slot 1"},
           {"rank 1", "rank 2"},
           {"@n", "@m"},
           {"@n i32", "@n i32 range 0 9"},
           {"kernel k", "kernel j"},
           {"kernel k", "kernel k size 2"},
           {"kernel k", "name other\nkernel k"},
           {"kernel k", "max_workgroups 2\nkernel k"},
           {"kernel k", "bind @n 0\nkernel k"},
           {"kernel k", "bind @x.min.0 0\nkernel k"}}) {
    EXPECT_NE(KeyOf(absl::StrReplaceAll(kSmall, {{from, to}})), KeyOf(kSmall)) << to;
  }
}

}  // namespace
}  // namespace foldry::graph
