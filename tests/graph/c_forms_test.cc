// Generated C gives the interpreter's bits with and without vectors, and on any number of threads.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/graph/wire.h"
#include "core/scalar/floats.h"
#include "tests/graph/agreement.h"
#include "tests/graph/random_graph.h"
#include "tests/support/process.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

constexpr const char* kInLanes = "static int fy_lanes";
constexpr const char* kInPacks = "  FY_PACKED(";

Compiled CompileToC(const Program& program) {
  return CompileGraph(WriteWire(program), EmitOptions(v1::EMIT_C, false, v1::ABI_DLPACK)).value();
}

// Makes the signature's function one that goes through the file's own pool.
Compiled OnThreads(Compiled compiled) {
  std::string parameters, passed;
  const v1::GraphSignature& signature = compiled.signature;
  for (int i = 0; i < signature.buffers_size() + signature.scalars_size(); ++i) {
    absl::StrAppend(&parameters, i == 0 ? "" : ", ",
                    i < signature.buffers_size() ? "DLTensor* x" : "int64_t x", i);
    absl::StrAppend(&passed, ", x", i);
  }
  compiled.artifact =
      absl::Substitute(R"(#define FOLDRY_THREAD_POOL
    $0
    int on_threads($1) {
      void* pool = fy_pool_create(3);
      int status = parallel_$2(fy_pool_for, pool$3);
      fy_pool_destroy(pool);
      return status;
    }
  )",
                       compiled.artifact, parameters, signature.c_function(), passed);
  compiled.signature.set_c_function("on_threads");
  return compiled;
}

// One set of flags for each number of lanes that this processor can run.
std::vector<std::vector<std::string>> VectorFlags() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return {{"-mavx2"}, {}};
#endif
  return {{}};
}

// With each NaN as one pattern, since its bits are unspecified.
Contents Comparable(const Program& program, Contents contents) {
  for (size_t i = 0; i < contents.size(); ++i) {
    const Type type = program.buffers[i].type;
    for (size_t at = 0; type.is_float() && at < contents[i].size(); at += type.lane_bytes()) {
      uint64_t bits = 0;
      std::memcpy(&bits, &contents[i][at], type.lane_bytes());
      if (std::isnan(scalar::ToDouble(type.scalar, bits))) {
        std::memset(&contents[i][at], 0xFF, type.lane_bytes());
      }
    }
  }
  return contents;
}

// The C must hold `form`, so that the test is of what it means to test.
void ExpectEachForm(const Program& program, const Arguments& arguments, absl::string_view form,
                    bool also_plain = true) {
  const Compiled compiled = CompileToC(program);
  EXPECT_TRUE(absl::StrContains(compiled.artifact, form)) << form;
  const Contents expected = Comparable(program, RunInterpreter(program, arguments).value());
  std::vector<std::vector<std::string>> builds = VectorFlags();
  if (also_plain) builds.push_back({"-DFOLDRY_VECTORS=0"});
  for (const std::vector<std::string>& flags : builds) {
    SCOPED_TRACE(testing::PrintToString(flags));
    const absl::StatusOr<Contents> got =
        RunC(OnThreads(compiled), v1::ABI_DLPACK, arguments, flags);
    ASSERT_TRUE(got.ok()) << got.status();
    const Contents actual = Comparable(program, *got);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(actual[i] == expected[i]) << program.buffers[i].name << " differs";
    }
  }
}

int StatusOfC(const Program& program, const Arguments& arguments) {
  const absl::Status status =
      RunC(OnThreads(CompileToC(program)), v1::ABI_DLPACK, arguments, VectorFlags()[0]).status();
  int code = 0;
  EXPECT_TRUE(status.ok() ||
              std::sscanf(std::string(status.message()).c_str(), "it returned %d", &code) == 1)
      << status;
  return code;
}

BufferArgument Floats(uint32_t count) {
  std::vector<float> values(count);
  for (uint32_t i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i));
  return Dense(test::ToBytes(values), {count});
}

BufferArgument Counting(uint32_t count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return Ints(values);
}

std::string BoundBuffer(absl::string_view name, absl::string_view type, int slot, int size) {
  return absl::Substitute(
      "buffer @$0 $1 slot $2 rank 1\nbind @$0.extent.0 $3\nbind @$0.stride.0 1\n", name, type, slot,
      size);
}

// Applies each operation that a compiler may have for vectors to all pairs of eight edge values.
void ExpectOperationsInVectors(Type type, bool in_lanes) {
  constexpr int kPairs = 64;
  const uint64_t sign = type.scalar.sign_bit();
  std::array<uint64_t, 8> edges = {0, 1, 7, ~0ULL, ~6ULL, sign, sign - 1, 0x123456789ABCDEF1};
  const std::array<double, 8> floats = {0.0, -0.0, 1, -2.5, 300.7, 3e9, -INFINITY, NAN};
  std::string left, right;
  for (int i = 0; i < 8 && type.is_float(); ++i)
    edges[i] = scalar::FromDouble(type.scalar, floats[i]);
  for (uint64_t& bits : edges) bits &= type.scalar.mask();
  for (int i = 0; i < kPairs; ++i) {
    left.append(reinterpret_cast<const char*>(&edges[i / 8]), type.lane_bytes());
    right.append(reinterpret_cast<const char*>(&edges[i % 8]), type.lane_bytes());
  }

  const std::string lanes = in_lanes ? "" : "x4", name = TypeName(type);
  std::vector<std::pair<Type, std::string>> lines = {{type, "select %less, %b, %a"}};
  for (size_t i = 0; i < kOpCount; ++i) {
    const auto op = static_cast<Op>(i);
    const bool compares = Isa(op, OpClass::kCompare), is_unary = Isa(op, OpClass::kUnary);
    if ((!is_unary && !Isa(op, OpClass::kBinary) && !compares) || Has(op, kApproximate)) continue;
    if (!Has(op, type.is_bool() ? kBools : type.is_float() ? kFloats : kIntegers)) continue;
    lines.emplace_back(compares ? kBool : type,
                       absl::StrCat(Info(op).mnemonic, is_unary ? " %a" : " %a, %b"));
  }
  for (const char* to : {"i8", "u32", "i64", "f32", "f64"}) {
    lines.emplace_back(*ParseType(to), absl::StrCat("cast ", to, lanes, " %b"));
  }

  std::string text =
      absl::StrCat("foldry-graph 1\n", BoundBuffer("a", name, 0, kPairs),
                   BoundBuffer("b", name, 1, kPairs), BoundBuffer("busy", "f32", 2, kPairs));
  Arguments arguments{{Dense(left, {kPairs}), Dense(right, {kPairs}), Floats(kPairs)}};
  // The loop is what makes vectors pay, whatever the other operations cost.
  std::string body = absl::Substitute(R"(
      %a = load $0$1 @a, %at
      %b = load $0$1 @b, %at
      %less = lt %a, %b
      loop 4000
        %old = load f32$1 @busy, %at
        %new = sub %old, %old
        store @busy, %at, %new
      end
  )",
                                      name, lanes);
  for (auto [result, line] : lines) {
    const int slot = static_cast<int>(arguments.buffers.size());
    absl::SubstituteAndAppend(&body, "%r$0 = $1\n", slot, line);
    // A pack ends at a store of bools.
    if (result.is_bool()) result = *ParseType("u8");
    absl::StrAppend(&text, BoundBuffer(absl::StrCat("r", slot), TypeName(result), slot, kPairs));
    absl::SubstituteAndAppend(&body, "%s$0 = cast $1$2 %r$0\nstore @r$0, %at, %s$0\n", slot,
                              TypeName(result), lanes);
    arguments.buffers.push_back(Dense(std::string(kPairs * result.lane_bytes(), '\0'), {kPairs}));
  }
  absl::StrAppend(&text,
                  in_lanes ? "kernel k size 64\n%at = global_id x\n"
                           : "kernel k\n%i = loop 16\n%at = mul %i, 4\n",
                  body, in_lanes ? "end" : "end\nend");
  ExpectEachForm(MustParse(text), arguments, in_lanes ? kInLanes : kInPacks, /*also_plain=*/false);
}

TEST(VectorForms, HaveEachOperationInLanes) {
  for (const char* type : {"bool", "i8", "u16", "i32", "u32", "i64", "f16", "f32", "f64"}) {
    SCOPED_TRACE(type);
    ExpectOperationsInVectors(*ParseType(type), /*in_lanes=*/true);
  }
}

TEST(VectorForms, HaveEachOperationInPacks) {
  for (const char* type : {"i16", "u64", "f32"}) {
    SCOPED_TRACE(type);
    ExpectOperationsInVectors(*ParseType(type), /*in_lanes=*/false);
  }
}

TEST(VectorForms, AgreeOnRandomGraphs) {
  uint32_t seed = 0, wanted = 4;
  if (const char* seeds = std::getenv("GRAPH_SEEDS")) {
    ASSERT_EQ(std::sscanf(seeds, "%u:%u", &seed, &wanted), 2);
  }
  for (const uint32_t end = seed + 100 * wanted; wanted > 0; ++seed) {
    ASSERT_LT(seed, end) << "too few graphs run in lanes";
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const RandomCase made = RandomGraph(seed);
    if (!absl::StrContains(CompileToC(made.program).artifact, kInLanes)) continue;
    ExpectEachForm(made.program, made.arguments, kInLanes, /*also_plain=*/false);
    --wanted;
  }
}

TEST(VectorForms, MultiplyMatricesOfOddSizes) {
  const Program program = MustParse(test::ReadFile("examples/matmul.kg").value());
  constexpr uint32_t kM = 93, kN = 75, kK = 45;
  const auto matrix = [](uint32_t rows, uint32_t columns) {
    return Dense(Floats(rows * columns).bytes, {columns, rows});
  };
  Arguments arguments{{matrix(kM, kK), matrix(kK, kN), matrix(kM, kN)}};
  for (const Scalar& scalar : program.scalars) {
    arguments.scalars.push_back(scalar.name == "m" ? kM : scalar.name == "n" ? kN : kK);
  }
  ExpectEachForm(program, arguments, kInLanes);
}

// Each workgroup sums the columns of its own rows of 7, as a tensor compiler unrolls it.
Program RowSums(int rows, absl::string_view last_lines) {
  return MustParse(absl::Substitute(R"(foldry-graph 1
    $0 $1
    private @sum f32 size 4
    kernel k
      launch $2
      %row = workgroup_id x
      %start = mul %row, 2100
      %i = loop 300
        %step = mul %i, 7
        %at = add %start, %step
        %third = rem %i, 3
        %open = ne %third, 0
        %other = add %at, 3
        %filler = splat f32x4 0.5
        %low = load f32x4 @in, %at, %open, %filler
        %high = load f32x4 @in, %other, %open
        %product = mul %low, %high
        %square = mul %product, %product
        %before = load f32x4 @sum, 0
        %after = add %before, %square
        %mixed = extract 0, %after
        %crossed = insert 2, %after, %mixed
        %turned = extract 2, %after
        %final = insert 0, %crossed, %turned
        store @sum, 0, %final
      end
      %place = mul %row, 4
      %total = load f32x4 @sum, 0
      $3
    end)",
                                    BoundBuffer("in", "f32", 0, rows * 2100),
                                    BoundBuffer("out", "f32", 1, rows * 4), rows, last_lines));
}

TEST(VectorForms, TransposeRowsAndFinishALaunchThatIsNoMultiple) {
  const Arguments arguments{{Floats(205 * 2100), Floats(205 * 4)}};
  const Program repeats = RowSums(205, "store @out, %place, %total");
  EXPECT_THAT(CompileToC(repeats).artifact, testing::HasSubstr(") fy_load_columns(columns"));
  ExpectEachForm(repeats, arguments, "  fy_store_columns(columns");
  // Here an invocation that ran twice would show.
  ExpectEachForm(RowSums(205, R"(%old = load f32x4 @out, %place
                                 %new = add %old, %total
                                 store @out, %place, %new)"),
                 arguments, kInLanes, /*also_plain=*/false);
}

// `lines` may use %i, the invocation, and %x, its element of @x. All that reach their end work on.
Program OnEachElement(absl::string_view launch, absl::string_view lines) {
  return MustParse(absl::Substitute(R"(foldry-graph 1
    buffer @x i32 slot 0 rank 1
    buffer @y i32 slot 1 rank 1
    workgroup @tile i32 size 16
    private @own i32 size 3
    kernel k size 16
      launch $0
      %i = global_id x
      %x = load @x, %i
      $1
      %n = loop 60
        %old = load @own, 1
        %tripled = mul %old, 3
        %mixed = xor %tripled, %x
        %shifted = shr %mixed, 1
        %new = add %shifted, %n
        store @own, 1, %new
      end
      %result = load @own, 1
      store @x, %i, %result
    end)",
                                    launch, lines));
}

TEST(VectorForms, MaskBranchesAndReturns) {
  ExpectEachForm(OnEachElement("8", R"(
      %past = ge %i, 100
      if %past
        return
      end
      %place = rem %x, 3
      %odd = eq %place, 1
      if %odd
        store @own, %place, %x
        %early = lt %i, 40
        if %early
          store @y, %i, %x
        else
          %back = sub 139, %i
          store @y, %back, %place
        end
      else
        %first = load @x, 127
        store @own, 1, %first
        %even = ne %place, 1
        assert %even
      end)"),
                 {{Counting(128), Counting(100)}}, kInLanes);
}

TEST(VectorForms, CheckEachLanesIndex) {
  const Program program = OnEachElement("4", "store @y, %i, %x");
  ASSERT_THAT(CompileToC(program).artifact, testing::HasSubstr(kInLanes));
  EXPECT_EQ(StatusOfC(program, {{Counting(64), Counting(64)}}), 0);
  EXPECT_EQ(StatusOfC(program, {{Counting(64), Counting(63)}}), -4);
}

TEST(VectorForms, CheckEachLaneOfAPack) {
  const Program program = MustParse(R"(foldry-graph 1
    buffer @x f32 slot 0 rank 1
    buffer @y f32 slot 1 rank 1
    kernel k
      %x = load f32x8 @x, 2
      %y = mul %x, %x
      store @y, 1, %y
    end)");
  ExpectEachForm(program, {{Floats(10), Floats(9)}}, kInPacks);
  EXPECT_EQ(StatusOfC(program, {{Floats(9), Floats(9)}}), -4);
  EXPECT_EQ(StatusOfC(program, {{Floats(10), Floats(8)}}), -4);
}

TEST(VectorForms, GateAPack) {
  ExpectEachForm(MustParse(R"(foldry-graph 1
    buffer @x f32 slot 0 rank 1
    buffer @y f32 slot 1 rank 1
    kernel k
      %i = loop 4
      %inside = lt %i, 2
      %at = mul %i, 4
      %filler = splat f32x4 0.5
      %padded = load f32x4 @x, %at, %inside
      %filled = load f32x4 @x, %at, %inside, %filler
      %sum = add %padded, %filled
      store @y, %at, %sum
      end
    end)"),
                 {{Floats(8), Floats(16)}}, kInPacks);
}

constexpr uint32_t kManyWorkgroups = 1600, kManyElements = 16 * kManyWorkgroups;

TEST(Threads, HaveTheirOwnWorkgroupMemory) {
  ExpectEachForm(OnEachElement(absl::StrCat(kManyWorkgroups), R"(
      %here = local_id x
      %there = sub 15, %here
      %zero = load @tile, %here
      %sum = add %zero, %x
      store @tile, %here, %sum
      barrier
      %mirrored = load @tile, %there
      store @own, 1, %mirrored)"),
                 {{Counting(kManyElements), Counting(1)}}, kInLanes);
}

TEST(Threads, KeepTheOrderOfAtomics) {
  ExpectEachForm(OnEachElement(absl::StrCat(kManyWorkgroups), R"(
      %ticket = atomic_add @y, 0, 1
      store @own, 1, %ticket)"),
                 {{Counting(kManyElements), Counting(1)}}, "fy_run_launch(NULL",
                 /*also_plain=*/false);
}

TEST(Threads, ReportTheEarliestFailure) {
  const Program program = OnEachElement(absl::StrCat(kManyWorkgroups), R"(
      %fine = ne %i, 3000
      assert %fine
      store @y, %i, %x)");
  EXPECT_EQ(StatusOfC(program, {{Counting(kManyElements), Counting(3100)}}), -27);
  EXPECT_EQ(StatusOfC(program, {{Counting(kManyElements), Counting(2900)}}), -4);
}

TEST(Threads, AreTheCallersToSupply) {
  const Program program = OnEachElement(absl::StrCat(kManyWorkgroups), "");
  const Arguments arguments{{Counting(kManyElements), Counting(1)}};
  Compiled compiled = CompileToC(program);
  compiled.artifact += R"(
    static int backwards(void* tasks, fy_task task, int min, int size, uint8_t* closure) {
      for (int i = min + size - 1; i >= min; --i) *(int*)tasks += task(tasks, i, closure) == 0;
      return 0;
    }
    int count_tasks(DLTensor* x, DLTensor* y) {
      return parallel_foldry_main(backwards, y->data, x, y);
    })";
  compiled.signature.set_c_function("count_tasks");
  const Contents got = RunC(compiled, v1::ABI_DLPACK, arguments).value();
  EXPECT_TRUE(got[0] == RunInterpreter(program, arguments).value()[0]);
  EXPECT_GE(test::FromBytes<int32_t>(got[1])[0], 3);
}

}  // namespace
}  // namespace foldry::graph
