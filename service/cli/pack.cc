#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "pack/writer.h"
#include "service/base/files.h"
#include "service/base/interrupts.h"
#include "service/base/paths.h"
#include "service/base/result.h"
#include "service/cli/c_array.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/input_files.h"
#include "service/cli/inputs.h"
#include "service/cli/pack_file.h"
#include "service/cli/signatures.h"

namespace foldry::cli {
namespace {

class PackCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("INPUT... -o FILE.fpk", inputs_,
                   "An input is a SPIR-V module, a folder of .spv files, or @FILE with one of "
                   "those a line.");
    flags.Text("-o,--output", "FILE", output_, "A .fpk file, or a .h or .c file for a C array");
    flags.Switch("--signatures", signatures_, "Store each module's signature too");
    flags.Switch("--write-if-changed", writer_.only_if_changed,
                 "Leave the output untouched if it is the same");
    client_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    const absl::StatusOr<InputFiles> inputs = CheckRequest();
    if (!inputs.ok()) {
      PrintError(inputs.status().message());
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(const builds::Settings settings, client_.Settings());
    const std::vector<InputFile>& files = inputs->files;
    const auto read = [&](size_t index) {
      return ReadSource(files[index].path, settings.max_source_bytes);
    };
    pack::Writer pack;
    bool has_failures = false;
    const auto add = [&](size_t index, const absl::StatusOr<Inspected>& module) {
      const InputFile& file = files[index];
      const absl::Status status =
          module.ok() ? pack.Add({file.name, file.name, {}, module->source, module->signature})
                      : module.status();
      if (!status.ok()) PrintError(InFile(file.path, status.message()));
      if (status.ok() && !StartsAsModule(module->source)) {
        PrintMessage("warning", InFile(file.path,
                                       "it lacks SPIR-V's magic number, and is packed as it is; "
                                       "leave it out unless you mean that"));
      }
      has_failures |= !status.ok();
    };
    if (signatures_) {
      FOLDRY_RETURN_IF_ERROR(InspectEach(settings, files.size(), read, add));
    } else {
      for (size_t index = 0; index < files.size(); ++index) {
        absl::StatusOr<std::string> bytes = read(index);
        add(index,
            bytes.ok() ? absl::StatusOr<Inspected>(Inspected{*std::move(bytes)}) : bytes.status());
      }
    }
    if (has_failures) return kFailure;
    DeferInterrupts();
    FOLDRY_RETURN_IF_ERROR(WritePack(pack, output_, writer_));
    return 0;
  }

 private:
  absl::StatusOr<InputFiles> CheckRequest() const {
    if (inputs_.empty()) return Invalid("give the modules to pack; see foldry pack --help");
    // So that `-o *.spv` loses no module.
    if (output_ != "-" && !IsPackPath(output_) && !IsCArrayPath(output_)) {
      return Invalid("give -o a file that ends in .fpk, .h or .c");
    }
    const auto is_module = [](const std::string& path) { return ExtensionOf(path) == ".spv"; };
    FOLDRY_ASSIGN_OR_RETURN(InputFiles inputs, FindInputs(inputs_, {is_module, ".spv file"}));
    const absl::StatusOr<FileId> output = FindRegularFile(output_);
    std::map<std::string, std::string> paths;
    for (const InputFile& file : inputs.files) {
      if (file.path == "-") return Invalid("an entry needs a name; give a file in place of -");
      if (CompilerOf(file.path) != nullptr) {
        return Invalid(file.path, ": this is a source; use foldry compile ... -o FILE.fpk");
      }
      if (output.ok() && FindRegularFile(file.path) == output) {
        return Invalid(file.path, ": the pack would replace it; give -o another file");
      }
      if (const auto [first, is_new] = paths.emplace(file.name, file.path); !is_new) {
        std::error_code error;
        const bool is_repeat = std::filesystem::equivalent(first->second, file.path, error);
        return Invalid(first->second, " and ", file.path, " would both be the entry ", file.name,
                       is_repeat ? "; the file is given twice, so remove one"
                                 : "; give a folder that holds both");
      }
    }
    return inputs;
  }

  ClientFlags client_;
  std::vector<std::string> inputs_;
  std::string output_;
  FileWriter writer_;
  bool signatures_ = false;
};

}  // namespace

std::unique_ptr<Command> NewPackCommand() { return std::make_unique<PackCommand>(); }

}  // namespace foldry::cli
