#include "core/graph/ops.h"

#include "core/graph/word_map.h"

namespace foldry::graph {

std::optional<Op> OpFromWire(int number) {
  static constexpr auto kByWire = [] {
    std::array<std::optional<Op>, 256> ops;
    for (size_t i = 0; i < kOpCount; ++i) ops[Info(static_cast<Op>(i)).wire] = static_cast<Op>(i);
    return ops;
  }();
  return static_cast<size_t>(number) < kByWire.size() ? kByWire[number] : std::nullopt;
}

std::optional<Op> OpFromMnemonic(absl::string_view mnemonic) {
  static const auto& by_mnemonic = *[] {
    auto* ops = new WordMap<Op>;
    for (size_t i = 0; i < kOpCount; ++i) {
      ops->emplace(absl::string_view(Info(static_cast<Op>(i)).mnemonic), static_cast<Op>(i));
    }
    return ops;
  }();
  const auto found = by_mnemonic.find(mnemonic);
  if (found == by_mnemonic.end()) return std::nullopt;
  return found->second;
}

}  // namespace foldry::graph
