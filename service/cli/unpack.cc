#include <string>
#include <vector>

#include "core/base/status.h"
#include "service/base/interrupts.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/file_writer.h"
#include "service/cli/pack_file.h"

namespace foldry::cli {
namespace {

class UnpackCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("FILE.fpk -o DIR", inputs_, "Each entry becomes a file of its name.");
    flags.Text("-o,--output", "DIR", output_, "Made if need be; - prints the one entry of --only");
    flags.List("--only", "NAME", only_, "Write this entry, and not all");
  }

  absl::StatusOr<int> Run() override {
    if (inputs_.size() != 1 || output_.empty() || (output_ == "-" && only_.size() != 1)) {
      PrintError("give one pack, and -o DIR or else --only NAME -o -; see foldry unpack --help");
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(const PackFile pack, PackFile::Open(inputs_[0]));
    std::vector<const FoldryPackEntry*> entries;
    if (only_.empty()) entries = pack.Entries();
    for (const std::string& name : only_) {
      FOLDRY_ASSIGN_OR_RETURN(entries.emplace_back(), pack.Find(name));
    }
    DeferInterrupts();
    for (const FoldryPackEntry* entry : entries) {
      FOLDRY_ASSIGN_OR_RETURN(const std::string bytes, pack.Read(*entry));
      // The reader has refused any name that could lead out of the folder.
      const std::string path =
          output_ == "-" ? output_
                         : absl::StrCat(output_, output_.back() == '/' ? "" : "/", entry->name);
      const absl::Status status = FileWriter().Write(path, bytes, /*makes_folder=*/true);
      if (!status.ok()) return Invalid(path, ": ", status.message());
    }
    return 0;
  }

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> only_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> NewUnpackCommand() { return std::make_unique<UnpackCommand>(); }

}  // namespace foldry::cli
