#include "tests/spirv/options.h"

#include <utility>

#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace foldry::test {

absl::StatusOr<v1::Options> ParseOptions(const std::vector<std::string>& words) {
  v1::Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& flag = words[i];
    if (flag == "--strip-debug") {
      options.set_strip_debug(true);
      continue;
    }
    if (flag == "--keep-bindings") {
      options.set_keep_bindings(true);
      continue;
    }
    if (flag == "-O" || flag == "-Os") {
      options.set_optimize(flag == "-O" ? v1::OPTIMIZE_SPEED : v1::OPTIMIZE_SIZE);
      // So that the verifier runs after every pass.
      options.set_validate(true);
      continue;
    }
    if (flag == "--fuse") {
      options.set_fuse(true);
      continue;
    }
    if (++i == words.size()) return Invalid(flag, " needs a value");
    const std::string& argument = words[i];
    const std::pair<std::string, std::string> pair = absl::StrSplit(argument, '=');
    v1::Emit emit;
    v1::Abi abi;
    if (flag == "--spec") {
      (*options.mutable_spec())[pair.first] = pair.second;
    } else if (flag == "--spec-bits") {
      (*options.mutable_spec_bits())[std::stoul(pair.first)] = std::stoull(pair.second, nullptr, 0);
    } else if (flag == "--keep-spec") {
      options.add_keep_spec(argument);
    } else if (flag == "--bind") {
      (*options.mutable_bind())[pair.first] = pair.second;
    } else if (flag == "--max-workgroups") {
      options.set_max_workgroups(std::stoul(argument));
    } else if (flag == "--dump-after") {
      options.set_dump_after(argument);
    } else if (flag == "--entry") {
      options.set_entry(argument);
    } else if (flag == "--emit" && v1::Emit_Parse(argument, &emit)) {
      options.set_emit(emit);
    } else if (flag == "--abi" && v1::Abi_Parse(argument, &abi)) {
      options.set_abi(abi);
    } else {
      return Invalid("unknown option ", flag, " ", argument);
    }
  }
  return options;
}

}  // namespace foldry::test
