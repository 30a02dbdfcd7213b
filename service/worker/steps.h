// What a worker does with a request.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compile.h"
#include "foldry/v1/service.pb.h"
#include "service/worker/compilers.h"
#include "service/worker/protocol.h"

namespace foldry::worker {

// A source that the worker holds. It is read when a step first needs that.
struct HeldSource {
  std::string bytes;
  std::unique_ptr<Source> read;
  // The spirv-val that has accepted it, and the rules that it went by.
  std::string validated_by;
};

struct Request {
  Step step = Step::kRun;
  v1::Job task;
  // Fields, each a serialized tools::Snapshot of a tool that the task needs.
  std::string tools;
};

// The reply is the three, one after another; apart, the artifact is never copied.
struct Reply {
  std::string head;
  std::string artifact;
  std::string tail;
};

absl::StatusOr<Reply> RunStep(const Request& request, HeldSource& source, Compilers& compilers);

}  // namespace foldry::worker
