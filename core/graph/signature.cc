#include "core/graph/signature.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/graph/emit/c.h"
#include "core/graph/passes/unpack.h"
#include "core/graph/ranges.h"
#include "core/graph/wire.h"
#include "foldry/v1/graph_signature.pb.h"

namespace foldry::graph {
namespace {

void DescribeBuffer(const Buffer& buffer, const BufferUse& use, v1::BufferSignature& out) {
  ToMessage(buffer, *out.mutable_buffer());
  out.mutable_buffer()->set_slot(use.slot);
  out.set_loaded(use.loaded);
  out.set_stored(use.stored);
  out.set_atomic(use.atomic);
  out.set_output(use.written() && buffer.space == Space::kArgument);
  for (const Field field : use.fields) out.add_fields(field.name());
}

void DescribePushConstant(const Program& program, const PushConstant& constant,
                          v1::PushConstant& out) {
  const Node& source = constant.source;
  out.set_name(source.op == Op::kScalar ? program.scalars[source.immediate].name
                                        : absl::StrCat(program.buffers[source.immediate].name, ".",
                                                       source.field.name()));
  ToMessage(source, *out.mutable_source());
  out.set_type(out.source().type());
  out.set_offset(constant.offset);
  out.set_size(constant.size);
}

void DescribeLaunch(const Program& program, const Kernel& kernel, v1::Dispatch& out) {
  out.set_entry_point(kernel.name);
  for (const uint32_t size : kernel.workgroup_size) out.add_workgroup_size(size);
  out.set_max_workgroups(program.max_workgroups);
  // In a scheduled kernel, all that comes before the launch is there for it.
  const NodeId launch = kernel.launch();
  for (size_t i = 0; i <= launch; ++i) ToMessage(kernel.nodes[i], *out.add_launch());
  for (const NodeId operand : kernel.nodes[launch].operands()) {
    const std::optional<uint64_t> count = program.Known(kernel.nodes[operand]);
    if (!count) return out.clear_workgroup_count();
    out.add_workgroup_count(static_cast<uint32_t>(std::max<Wide>(ValueOf(kI32, *count), 0)));
  }
}

void DescribePlan(const Program& program, const Plan& plan, v1::GraphSignature& signature) {
  for (const Hazard& hazard : plan.hazards) {
    v1::Hazard& out = *signature.add_hazards();
    out.set_kind(static_cast<v1::HazardKind>(hazard.kind));
    out.set_buffer(plan.buffers[hazard.buffer]);
    out.set_earlier(plan.kernels[hazard.earlier]);
    out.set_later(plan.kernels[hazard.later]);
  }
  for (size_t i = 0; i < plan.boundaries.size(); ++i) {
    v1::Boundary& out = *signature.add_boundaries();
    out.set_earlier(plan.kernels[i]);
    out.set_later(plan.kernels[i + 1]);
    out.set_kind(static_cast<v1::BoundaryKind>(plan.boundaries[i].kind));
    out.set_reason(plan.boundaries[i].reason);
  }
  v1::Dispatch* dispatch = nullptr;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    if (i == 0 || plan.boundaries[i - 1].kind == Boundary::kDispatch) {
      const Kernel& kernel = program.kernels[signature.dispatches_size()];
      dispatch = signature.add_dispatches();
      DescribeLaunch(program, kernel, *dispatch);
    }
    dispatch->add_kernels(plan.kernels[i]);
  }
}

}  // namespace

Plan MakePlan(const Program& program, bool fuse) {
  Plan plan;
  for (const Kernel& kernel : program.kernels) plan.kernels.push_back(kernel.name);
  if (program.kernels.size() == 1) return plan;
  for (const Buffer& buffer : program.buffers) plan.buffers.push_back(buffer.name);
  plan.hazards = FindHazards(program);
  if (fuse) plan.boundaries = PlanFusion(program);
  plan.boundaries.resize(plan.kernels.size() - 1,
                         {Boundary::kDispatch, "fusion was not asked for"});
  return plan;
}

void Describe(const Program& program, const Plan& plan, v1::GraphSignature& signature) {
  const Unpacked unpacked = Unpack(program);
  signature.set_name(program.name);
  signature.set_c_function(CFunctionName(program));
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.space == Space::kPrivate) continue;
    DescribeBuffer(buffer, unpacked.buffers[i],
                   buffer.space == Space::kArgument    ? *signature.add_buffers()
                   : buffer.space == Space::kTemporary ? *signature.add_temporaries()
                                                       : *signature.add_workgroup_buffers());
  }
  for (const Scalar& scalar : program.scalars) ToMessage(scalar, *signature.add_scalars());
  for (const PushConstant& constant : unpacked.push_constants) {
    DescribePushConstant(program, constant, *signature.add_push_constants());
  }
  signature.set_push_constant_size(unpacked.push_constant_size);
  if (unpacked.status_slot) signature.set_status_binding(*unpacked.status_slot);
  DescribePlan(program, plan, signature);
}

}  // namespace foldry::graph
