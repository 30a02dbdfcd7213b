// What a signature says of buffers, scalars, push constants and hazards.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/graph/runners.h"

namespace foldry::graph {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Lines = std::vector<std::string>;

v1::GraphSignature Inspected(absl::string_view text) {
  v1::Signature signature;
  signature.ParseFromString(Inspect(text, [](const char*) {}).value());
  return signature.graph();
}

Lines Uses(const google::protobuf::RepeatedPtrField<v1::BufferSignature>& buffers) {
  Lines lines;
  for (const v1::BufferSignature& use : buffers) {
    lines.push_back(absl::StrCat(use.buffer().name(), ":", use.loaded() ? " loaded" : "",
                                 use.stored() ? " stored" : "", use.atomic() ? " atomic" : "",
                                 use.output() ? " output" : ""));
    for (const std::string& field : use.fields()) absl::StrAppend(&lines.back(), " ", field);
  }
  return lines;
}

Lines Pushed(const v1::GraphSignature& signature) {
  Lines lines;
  for (const v1::PushConstant& constant : signature.push_constants()) {
    lines.push_back(absl::StrCat(constant.name(), " ", constant.offset(), "+", constant.size()));
  }
  return lines;
}

constexpr absl::string_view kUses = R"(foldry-graph 1
  scalar @wide i64
  workgroup @tile i32 size 4
  buffer @out i32 slot 7 rank 2
  buffer @counter i32 slot 3 rank 0
  private @own i32 size 1
  buffer @indices i32 slot 5 rank 1
  buffer @unused f32 slot 0 rank 1
  scalar @debug bool
  buffer @log i32 slot 4 rank 1
  workgroup @shared i32 size 1
  kernel k
    launch @out.extent.1
    %i = loop 4
      %odd = cast bool %i
      if %odd
        store @tile, %i, %i
      else
        %index = load @indices, %i
        %again = load @indices, %index
        %value = load @tile, %again
        %at = mul %again, @out.stride.0
        store @out, %at, %value
        atomic_max @counter, 0, %value
      end
    end
    if @debug
      %id = load @own, 0
      %old = atomic_add @shared, 0, 1
      store @log, @log.min.0, %old
      assert false
    end
  end)";

TEST(Signature, OrdersDeclarationsAndFindsEachUse) {
  const v1::GraphSignature signature = Inspected(kUses);
  EXPECT_THAT(Uses(signature.buffers()),
              ElementsAre("unused:", "counter: atomic output", "log: stored output min.0",
                          "indices: loaded", "out: stored output extent.1 stride.0"));
  EXPECT_THAT(Uses(signature.workgroup_buffers()),
              ElementsAre("shared: atomic", "tile: loaded stored"));
  ASSERT_EQ(signature.scalars_size(), 2);
  EXPECT_EQ(signature.scalars(0).name(), "debug");
  EXPECT_THAT(Pushed(signature), ElementsAre("debug 0+4", "wide 8+8", "log.min.0 16+4",
                                             "out.extent.1 20+4", "out.stride.0 24+4"));
  EXPECT_EQ(signature.push_constant_size(), 28);
  EXPECT_EQ(signature.status_binding(), 8);
  EXPECT_EQ(signature.c_function(), "foldry_main");
  EXPECT_TRUE(signature.dispatches(0).workgroup_count().empty());
}

TEST(Signature, DescribesTheFoldedGraphButKeepsItsParameters) {
  v1::Options options;
  options.mutable_bind()->insert({{"debug", "false"}, {"out.extent.1", "6"}});
  const v1::GraphSignature signature = CompileGraph(kUses, options).value().signature;
  EXPECT_THAT(Uses(signature.buffers()),
              ElementsAre("unused:", "counter: atomic output", "log:", "indices: loaded",
                          "out: stored output stride.0"));
  EXPECT_EQ(signature.scalars_size(), 2);
  EXPECT_THAT(Pushed(signature), ElementsAre("wide 0+8", "out.stride.0 8+4"));
  EXPECT_FALSE(signature.has_status_binding());
  EXPECT_THAT(signature.dispatches(0).workgroup_count(), ElementsAre(6, 1, 1));
}

TEST(Signature, ListsHazards) {
  const v1::GraphSignature signature = Inspected(R"(foldry-graph 1
    buffer @x i32 slot 0 rank 1
    buffer @table i32 slot 1 rank 1
    workgroup @tile i32 size 1
    kernel write
      %value = load @table, 0
      store @x, 0, %value
      store @tile, 0, 1
    end
    kernel read
      load @x, 0
      load @table, 0
      load @tile, 0
    end
    kernel overwrite
      store @x, 0, 2
    end
    kernel add
      atomic_add @x, 0, 1
    end)");
  Lines lines;
  for (const v1::Hazard& hazard : signature.hazards()) {
    lines.push_back(absl::StrCat(v1::HazardKind_Name(hazard.kind()).substr(12), " ",
                                 hazard.buffer(), " ", hazard.earlier(), " ", hazard.later()));
  }
  EXPECT_THAT(lines,
              ElementsAre("READ_AFTER_WRITE x write read", "WRITE_AFTER_READ x read overwrite",
                          "WRITE_AFTER_WRITE x write overwrite", "READ_AFTER_WRITE x overwrite add",
                          "WRITE_AFTER_WRITE x overwrite add"));
  EXPECT_EQ(signature.dispatches_size(), 4);
  EXPECT_EQ(signature.boundaries(2).reason(), "fusion was not asked for");
}

TEST(Signature, WarnsOfMorePushConstantsThanEveryDeviceHas) {
  std::string text = "foldry-graph 1\n";
  for (int i = 0; i < 17; ++i) absl::StrAppend(&text, "scalar @s", i, " f64\n");
  const auto untimed = [](const char*) {};
  const std::unique_ptr<Source> source = Source::Read(text + "kernel k\nend", untimed).value();
  v1::Options options;
  EXPECT_THAT(source->Compile(options, untimed).value().diagnostics.at(0).message(),
              HasSubstr("the push constants take 136 bytes"));
  (*options.mutable_bind())["s0"] = "1";
  EXPECT_TRUE(source->Compile(options, untimed).value().diagnostics.empty());
}

}  // namespace
}  // namespace foldry::graph
