// Each way in which a graph or its options can be wrong, and what the message says.
#include <gmock/gmock.h>

#include <functional>

#include "absl/strings/str_cat.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "tests/graph/agreement.h"

namespace foldry::graph {
namespace {

using ::testing::HasSubstr;

struct Fault {
  std::string text;
  const char* message;
};

template <typename Value>
std::string Refusal(const absl::StatusOr<Value>& result) {
  EXPECT_TRUE(absl::IsInvalidArgument(result.status())) << result.status();
  return std::string{result.status().message()};
}

// A caret in the text marks where the error must be reported.
void ExpectFaults(absl::string_view before, const std::vector<Fault>& faults,
                  absl::string_view after) {
  for (const Fault& fault : faults) {
    SCOPED_TRACE(fault.text);
    std::string text = absl::StrCat(before, fault.text, after);
    const size_t at = text.find('^');
    const std::string place =
        absl::StrCat("line ", 1 + std::count(text.data(), text.data() + at, '\n'), ", column ",
                     at - text.rfind('\n', at), ": ");
    text.erase(at, 1);
    const std::string message = Refusal(ParseText(text));
    EXPECT_THAT(message, testing::StartsWith(place));
    EXPECT_THAT(message, HasSubstr(fault.message));
  }
}

constexpr absl::string_view kDeclared = R"(foldry-graph 1
buffer @x i32 slot 0 rank 1
buffer @v f32x4 slot 1 rank 0
buffer @bytes u8 slot 2 rank 0
private @own i32 size 4
scalar @n i32 range 0 9
)";

TEST(TextErrors, InTheOutline) {
  ExpectFaults("",
               {{"^graph 1", "expected \"foldry-graph\", but found \"graph\""},
                {"foldry-graph^", "expected the format's version at the end of the line"},
                {"foldry-graph 1 ^x", "expected nothing more"},
                {"foldry-graph 1\nname x^", "the graph has no kernel"},
                {"foldry-graph 1\nkernel k\nloop 2\nend^", "kernel \"k\" is still open"},
                {"foldry-graph 1\nkernel k\n^kernel j\nend", "kernel \"k\" is still open"}},
               "");
}

TEST(TextErrors, InDeclarations) {
  ExpectFaults(
      kDeclared,
      {{"^bufer @y", "expected name, buffer, temporary"},
       {"buffer ^y i32", "expected a name such as @x"},
       {"buffer ^@\"y i32", "expected a name such as @x"},
       {"buffer @y ^int", "expected a type"},
       {"buffer @y ^f32x17", "expected a type"},
       {"buffer @y i32 ^rank 1", "expected \"slot\""},
       {"buffer @y i32 slot ^-1 rank 1", "expected a whole number"},
       {"buffer ^@y i32 slot 0 rank 1", "has slot 0, which is taken"},
       {"buffer ^@y i32 slot 65536 rank 1", "has a slot above 65535"},
       {"buffer ^@y i32 slot 9 rank 17", "has a rank above 16"},
       {"buffer ^@n i32 slot 9 rank 1", "two buffers or scalars are named \"n\""},
       {"scalar ^@x i32", "two buffers or scalars are named \"x\""},
       {"scalar ^@\"\" i32", "must be 1 to 256 bytes of UTF-8"},
       {"scalar ^@\"a\\0\" i32", "without a NUL"},
       {"scalar ^@\"\xC3\" i32", "the name \"\\303\" must be"},
       {"scalar ^@" + std::string(257, 'a') + " i32", "must be 1 to 256 bytes"},
       {"scalar ^@m i32x2", "cannot be a vector"},
       {"scalar ^@m f32 range 0 1", "is no integer"},
       {"scalar ^@m i32 range 1 0", "has a minimum above its maximum"},
       {"scalar @m u8 range 0 ^256", "does not fit u8"},
       {"workgroup ^@w i32 size 0", "at least one element"},
       {"workgroup ^@w i32 size 65537", "at most 262144 bytes"},
       {"private ^@p f64x16 size 4294967295", "at most 65536 bytes"},
       {"bind ^@m 1", "no buffer or scalar above is named \"m\""},
       {"bind ^@x 1", "expected a scalar, or a field"},
       {"bind @x^.size 1", "expected a buffer's field"},
       {"bind ^@n 10", "is declared to be from 0 to 9"},
       {"bind @n 1\nbind ^@n 2", "is already 1"},
       {"bind ^@x.type_bits 8", "is already 32"},
       {"bind ^@x.extent.1 4", "the buffer's rank is 1"},
       {"bind ^@x.extent.0 -1", "cannot be negative"},
       {"bind ^@own.host 0", "only argument buffers have fields"},
       {"kernel ^j size 0", "must have 1 to 1024 invocations"},
       {"kernel ^j size 65536 65536", "must have 1 to 1024 invocations"},
       {"kernel j size 1 1 1 ^1", "expected nothing more"},
       {"kernel j\nend\nkernel ^j", "two kernels are named \"j\""},
       {"private @p u8 size 65536\nkernel j\nload @p, 0\nload @own, 0\n^end", "of private memory"}},
      "\nkernel k\nend");
}

void ExpectKernelFaults(const std::vector<Fault>& faults) {
  ExpectFaults(absl::StrCat(kDeclared, "kernel k\n%id = local_id x\n%vector = load @v, 0\n"),
               faults, "\nend");
}

TEST(TextErrors, InSyntaxAndReferences) {
  ExpectKernelFaults({
      {"%a ^add 1, 2", "expected \"=\""},
      {"%a = ^plus 1, 2", "expected an operation, but found \"plus\""},
      {"^%id = add 1, 2", "\"%id\" is already defined"},
      {"%a = add 1, ^%a", "\"%a\" is not defined above"},
      {"%a = add 1, ^1.5", "\"1.5\" does not fit i32"},
      {"%a = add 1, 2:^int", "expected a type"},
      {"%a = add 1.0, nan.^7", "the bits of a NaN"},
      {"%a = const ^1", "expected a type"},
      {"%a = scalar ^@x.host", "expected a scalar"},
      {"%a = global_id ^w", "expected x, y or z"},
      {"%a = extract ^%vector", "expected a lane's number"},
      {"%a = load ^@n, 0", "expected a buffer"},
      {"%a = load ^x, 0", "expected a name such as @x"},
      {"%a = neg ^@x.extent.1", "buffer \"x\" has rank 1, so no extent.1"},
      {"%a = neg ^@own.extent.0", "only argument buffers have fields"},
      {"%a = ^store @x, 0, 0", "store %a: it has no value to name"},
  });
}

TEST(TextErrors, InTypesAndArities) {
  ExpectKernelFaults({
      {"%a = ^add 1", "add %a: it takes the operands (a, b), but has 1"},
      {"^load @x, 0, true, 1, 2, 3", "(index, [gate], [otherwise]), but has 5"},
      {"^barrier 1", "it takes no operands"},
      {"%a = ^add %id, 1:u32", "operand 2 of (a, b) must be i32, but is u32"},
      {"%a = ^add f32 %id, %id", "it gives i32, not f32"},
      {"%a = ^sqrt %id", "it works on floats, not on i32"},
      {"%a = ^add true, true", "it works on integers and floats, not on bool"},
      {"%a = ^select %id, 1, 2", "must be bool, but is i32"},
      {"%a = ^cast %id", "it needs the type of its result"},
      {"%a = ^cast f32 %vector", "it cannot turn f32x4 into f32"},
      {"%a = ^bitcast f64 %id", "it cannot turn i32 into f64"},
      {"%a = ^const i32x2 1", "a constant is a scalar"},
      {"%a = ^splat %id", "it needs the vector type"},
      {"%a = ^extract 4, %vector", "it needs a vector with that lane"},
      {"%a = ^insert 0, %vector, %id", "must be f32, but is i32"},
      {"^load @x, 1:f32", "the index must be one integer"},
      {"^load f32 @v, 0", "buffer \"v\" holds f32x4, not f32"},
      {"^store @x, 0, 1:u32", "buffer \"x\" holds i32, not u32"},
      {"^store @x, 0, 0, %id", "must be bool, but is i32"},
      {"^atomic_add @bytes, 0, 1", "but not on u8"},
      {"^atomic_add @own, 0, 1", "is private; use a load and a store"},
      {"^loop 1.5", "it works on integers, not on f32"},
      {"^if %id", "must be bool"},
      {"^subgroup_shuffle %id, 1:u32", "must be i32"},
  });
}

TEST(TextErrors, InScopes) {
  std::string deep;
  for (size_t i = 0; i < kMaxNesting; ++i) deep += "loop 2\n";
  ExpectKernelFaults({
      {"%i = loop 2\n%a = add %i, 1\nend\n^store @x, 0, %a",
       "operand 2 belongs to a scope that has"},
      {"if true\n%a = load @x, 0\nelse\n^store @x, 0, %a", "belongs to a scope that has ended"},
      {"^else", "no if is open here"},
      {"loop 2\n^else", "no if is open here"},
      {"if true\nelse\n^else", "no if is open here"},
      {"if true\n^break", "no loop is open here"},
      {"^launch 1", "it must be the kernel's first statement"},
      {"end\nkernel j\n%id = workgroup_id x\n^launch %id", "made of constants, scalars and fields"},
      {"loop %id\n^barrier", "depends on the invocation or on memory"},
      {"%a = load @x, 0\n%b = eq %a, 0\nif %b\nelse\n^subgroup_add 1", "depends on the invocation"},
      {"loop 2\nif true\nbarrier\nend\nbreak\n^end", "has both a break and a barrier"},
      {deep + "^loop 2", "at most 200 deep"},
  });
}

TEST(TextErrors, CountLinesAndCharactersAsAnEditorDoes) {
  EXPECT_THAT(Refusal(ParseText("\xEF\xBB\xBF"
                                "foldry-graph x")),
              HasSubstr("line 1, column 14:"));
  EXPECT_THAT(Refusal(ParseText("foldry-graph 1\r\n\r\n# é\r\nscalar @\"éé\" int\r\n")),
              HasSubstr("line 4, column 14:"));
}

TEST(WireErrors, NameThePartAtFault) {
  v1::Graph good;
  ASSERT_TRUE(good.ParseFromString(WriteWire(MustParse(R"(foldry-graph 1
    buffer @x i32 slot 0 rank 1
    scalar @n i8
    kernel k
      %id = local_id x
      store @x, @n, %id
    end)"))));
  v1::Graph graph;
  const auto node = [&](int index) { return graph.mutable_kernels(0)->mutable_nodes(index); };
  const auto expect = [&](const char* message, const std::function<void()>& spoil) {
    graph = good;
    spoil();
    EXPECT_THAT(Refusal(ReadWire(graph.SerializeAsString())), HasSubstr(message));
  };
  // The nodes are const, launch, scalar, local_id and store.
  expect("kernel \"k\", node 4 (store): it refers to node 4", [&] { node(4)->set_operands(0, 4); });
  expect("node 4 (store): operand 2 has no value", [&] { node(4)->set_operands(1, 1); });
  expect("node 1 (launch): it takes the operands", [&] { node(1)->add_operands(0); });
  expect("node 4 (store): it takes the operands", [&] { node(4)->clear_operands(); });
  expect("node 4 (store): there is no buffer 1", [&] { node(4)->set_buffer(1); });
  expect("node 2 (scalar): there is no scalar 7", [&] { node(2)->set_scalar(7); });
  expect("node 2 (field): its field is missing", [&] { node(2)->set_op(v1::OPCODE_FIELD); });
  expect("node 3 (local_id): the dimension must be", [&] { node(3)->set_dimension(256); });
  expect("node 0 (const): its bits do not fit i32", [&] { node(0)->set_bits(1ULL << 32); });
  expect("node 0 (const): it needs the type", [&] { node(0)->clear_type(); });
  expect("node 0 (const): a vector may have at most", [&] { node(0)->set_lanes(257); });
  expect("node 3: operation 99 is unknown", [&] { node(3)->set_op(static_cast<v1::Opcode>(99)); });
  const auto append = [&](v1::Opcode op) {
    graph.mutable_kernels(0)->add_nodes()->set_op(op);
    return node(5);
  };
  expect("node 5 (end): no scope is open", [&] { append(v1::OPCODE_END); });
  expect("kernel \"k\": its last loop has no end",
         [&] { append(v1::OPCODE_LOOP)->add_operands(0); });
  expect("more than 3 workgroup sizes", [&] { graph.mutable_kernels(0)->add_workgroup_size(1); });
  expect("buffer 0: its memory space is missing", [&] { graph.mutable_buffers(0)->clear_space(); });
  expect("buffer 0: its type is missing", [&] { graph.mutable_buffers(0)->clear_type(); });
  expect("buffer 1: two buffers or scalars", [&] { *graph.add_buffers() = good.buffers(0); });
  expect("scalar 0: 128 does not fit i8", [&] { graph.mutable_scalars(0)->set_max(128); });
  expect("scalar 0: its bound bits do not", [&] { graph.mutable_scalars(0)->set_bound_bits(256); });
  expect("the graph has no kernel", [&] { graph.clear_kernels(); });
  expect("its version is not set", [&] { graph.clear_version(); });
}

TEST(OptionErrors, SayWhatToChange) {
  const std::string text = absl::StrCat(kDeclared, "kernel k size 1024\nlaunch @x.min.0\nend");
  v1::Options options;
  const auto expect = [&](const char* message, const std::function<void()>& set) {
    options.Clear();
    set();
    EXPECT_THAT(Refusal(CompileGraph(text, options)), HasSubstr(message));
  };
  const auto bind = [&](const char* path, const char* value) {
    (*options.mutable_bind())[path] = value;
  };
  expect("the nearest are x.extent.0", [&] { bind("x.extnet.0", "1"); });
  expect("cannot bind \"n\": \"many\" does not fit i32", [&] { bind("n", "many"); });
  expect("is declared to be from 0 to 9", [&] { bind("n", "-1"); });
  expect("the buffer's rank is 0", [&] { bind("v.stride.0", "1"); });
  expect("launches 2097152 workgroups", [&] { bind("x.min.0", "2097152"); });
  expect("launches 9 workgroups", [&] {
    bind("x.min.0", "9");
    options.set_max_workgroups(8);
  });
  expect("give its values with --bind", [&] { (*options.mutable_spec())["n"] = "1"; });
  expect("--strip-debug applies only to SPIR-V", [&] { options.set_strip_debug(true); });
  expect("-O applies only to SPIR-V", [&] { options.set_optimize(v1::OPTIMIZE_SIZE); });
  expect("--abi applies only to C", [&] { options.set_abi(v1::ABI_DLPACK); });
  expect("unknown to this Foldry", [&] { options.set_emit(static_cast<v1::Emit>(99)); });
}

}  // namespace
}  // namespace foldry::graph
