// `foldry cache`.

#include "core/base/status.h"
#include "service/cache/disk.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/local_cache.h"

namespace foldry::cli {
namespace {

class CacheCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("clear", operands_, "It removes every result in the folder. A server's stay.");
    cache_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    if (operands_ != std::vector<std::string>{"clear"}) {
      PrintError("give clear; see foldry cache --help");
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(const std::string folder, cache_.Folder());
    // It has results in memory too.
    FOLDRY_RETURN_IF_ERROR(StopDaemon(folder));
    FOLDRY_RETURN_IF_ERROR(cache::ClearDiskStore(folder));
    return 0;
  }

 private:
  std::vector<std::string> operands_;
  CacheFlag cache_;
};

}  // namespace

std::unique_ptr<Command> NewCacheCommand() { return std::make_unique<CacheCommand>(); }

}  // namespace foldry::cli
