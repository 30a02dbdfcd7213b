// The compiler's one entry. It uses no files, threads or clocks, so equal input gives equal bytes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "foldry/v1/diagnostic.pb.h"
#include "foldry/v1/options.pb.h"
#include "foldry/v1/signature.pb.h"

namespace foldry {

struct Output {
  std::string artifact;
  // A serialized v1::Signature: workers, caches and servers pass it on without reading it.
  std::string signature;
  std::vector<v1::Diagnostic> diagnostics;
};

// Called as each pass ends, so that the caller can time it. The name is a string literal.
using PassDone = absl::FunctionRef<void(const char* pass)>;

// A SPIR-V module or a kernel graph, read and analysed once for all its variants. It owns all that
// it needs, and is not thread-safe. What a user can cause is INVALID_ARGUMENT, with a message that
// gives the cause and the fix; the caller adds the file's name.
class Source {
 public:
  // Tells the kind of source from the bytes.
  static absl::StatusOr<std::unique_ptr<Source>> Read(absl::string_view bytes, PassDone done);

  virtual ~Source() = default;

  // Ignores `validate` and `then`, which need outside programs.
  virtual absl::StatusOr<Output> Compile(const v1::Options& options, PassDone done) = 0;

  // Bytes that are equal for all spellings of one graph. A module has none but its own.
  virtual std::optional<std::string> CanonicalForm() const = 0;
};

// The serialized v1::Signature of a source as it is. It fails as Source::Read does.
absl::StatusOr<std::string> Inspect(absl::string_view bytes, PassDone done);

// Whether the bytes start as SPIR-V does, in either byte order.
bool IsSpirv(absl::string_view bytes);

}  // namespace foldry
