#include "core/engine/guard.h"

#include <algorithm>
#include <cfenv>
#include <exception>
#include <new>

#include "absl/strings/string_view.h"

namespace foldry::engine {
namespace {

// Games often flush denormals, and may change the rounding or trap on exceptions. Folding needs
// none of that, and the flags that it raises are not the host's.
class DefaultFloatEnvironment {
 public:
  // The modes alone are far quicker to switch than the whole environment.
  DefaultFloatEnvironment() {
    fegetmode(&mode_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatEnvironment(DefaultFloatEnvironment&&) = delete;
  ~DefaultFloatEnvironment() {
    if (const int raised = fetestexcept(FE_ALL_EXCEPT) & ~flags_; raised != 0)
      feclearexcept(raised);
    fesetmode(&mode_);
  }

 private:
  femode_t mode_;
  const int flags_ = fetestexcept(FE_ALL_EXCEPT);
};

// It allocates nothing.
FoldryStatus Report(FoldryStatus status, absl::string_view message, FoldryError* error) {
  if (error == nullptr) return status;
  size_t size = std::min(message.size(), sizeof error->message - 1);
  // A long message ends before a character, and not inside it.
  while (size != 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;
  *std::copy_n(message.begin(), size, error->message) = '\0';
  return status;
}

}  // namespace

FoldryStatus Guarded(FoldryError* error, absl::FunctionRef<absl::Status()> work) {
  const DefaultFloatEnvironment environment;
  try {
    const absl::Status status = work();
    if (status.ok()) return Report(FOLDRY_OK, "", error);
    return Report(absl::IsInternal(status) ? FOLDRY_INTERNAL : FOLDRY_INVALID, status.message(),
                  error);
  } catch (const std::bad_alloc&) {
    return Report(FOLDRY_OUT_OF_MEMORY, "there is not enough memory; free some and try again",
                  error);
  } catch (const std::exception& fault) {
    return Report(FOLDRY_INTERNAL, fault.what(), error);
  }
}

}  // namespace foldry::engine
