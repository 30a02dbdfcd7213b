#include "tests/fuzz/spirv_mutator.h"

#include <algorithm>
#include <array>

#include "core/spirv/grammar.h"
#include "core/spirv/header.h"

namespace foldry::test {
namespace {

using spv::Decoration;
using spv::Op;
using Words = std::vector<uint32_t>;

constexpr size_t kBoundWord = 3;

Op OpOf(const Words& instruction) { return static_cast<Op>(instruction[0] & 0xFFFF); }
const spirv::OpInfo& InfoOf(const Words& instruction) { return spirv::Describe(OpOf(instruction)); }

uint32_t ResultOf(const Words& instruction) {
  const size_t at = InfoOf(instruction).fixed_words - 1;
  return at != 0 && at < instruction.size() ? instruction[at] : 0;
}

uint32_t ResultTypeOf(const Words& instruction) {
  return InfoOf(instruction).fixed_words == 3 && instruction.size() > 2 ? instruction[1] : 0;
}

template <typename... Operands>
Words Make(Op op, Operands... operands) {
  return {static_cast<uint32_t>(op), static_cast<uint32_t>(operands)...};
}

class Mutator {
 public:
  Mutator(const Words& words, std::minstd_rand& random)
      : random_(random), header_(words.begin(), words.begin() + spirv::kHeaderWords) {
    for (size_t at = spirv::kHeaderWords; at < words.size(); at += code_.back().size()) {
      const size_t count = std::clamp<size_t>(words[at] >> 16, 1, words.size() - at);
      code_.emplace_back(words.begin() + at, words.begin() + at + count);
    }
  }

  Words Run() {
    // clang-format off
    switch (random_() % 18) {
      case 0: case 1: case 2: Decorate(); break;
      case 3: case 4: ChangeConstant(); break;
      case 5: OpenConstant(); break;
      case 6: case 7: case 8: ReplaceOperand(); break;
      case 9: case 10: ReplaceLabel(); break;
      default: Damage();
    }
    // clang-format on
    Words words = header_;
    if (OneIn(4)) words[kGeneratorWord] = random_();
    for (Words& instruction : code_) {
      instruction[0] = (instruction[0] & 0xFFFF) | instruction.size() << 16;
      words.insert(words.end(), instruction.begin(), instruction.end());
    }
    return words;
  }

 private:
  bool OneIn(uint32_t n) { return random_() % n == 0; }

  template <typename List>
  auto Any(List& list) {
    return list.begin() + random_() % list.size();
  }

  // Null if none fits.
  template <typename Fits>
  Words* AnyThat(Fits fits) {
    std::vector<Words*> found;
    for (Words& instruction : code_) {
      if (fits(instruction)) found.push_back(&instruction);
    }
    return found.empty() ? nullptr : *Any(found);
  }

  void AddAnnotation(const Words& annotation) {
    const auto is_type = [](const Words& it) { return InfoOf(it).family == spirv::Family::kType; };
    code_.insert(std::find_if(code_.begin(), code_.end(), is_type), annotation);
  }

  // With its operands. Core decorations come up most, and then any that the grammar has.
  Words AnyDecoration() {
    const uint8_t kind = spirv::KindOf(spirv::NamedKind::kDecoration);
    const uint32_t limit = OneIn(4) ? 8192 : 48;
    const spirv::Enumerant* decoration = nullptr;
    while (decoration == nullptr) decoration = spirv::FindEnumerant(kind, random_() % limit);
    Words words = {decoration->value};
    for (int i = 0; i < decoration->operand_count; ++i) {
      words.push_back(OneIn(4) ? random_() % 44 : random_() % 4);
    }
    return words;
  }

  void Decorate() {
    const Words* found = AnyThat([](const Words& it) { return ResultOf(it) != 0; });
    if (found == nullptr) return;
    const Words target = *found;
    const Words decoration = AnyDecoration();
    const bool on_member = OpOf(target) == Op::OpTypeStruct && target.size() > 2 && !OneIn(4);
    Words place = {ResultOf(target)};
    if (on_member) place.push_back(random_() % (target.size() - 2));
    const auto add = [this](Op op, const Words& first, const Words& second) {
      Words instruction = Make(op);
      instruction.insert(instruction.end(), first.begin(), first.end());
      instruction.insert(instruction.end(), second.begin(), second.end());
      AddAnnotation(instruction);
    };
    if (!OneIn(4)) return add(on_member ? Op::OpMemberDecorate : Op::OpDecorate, place, decoration);
    const Words group = {header_[kBoundWord]++};
    add(Op::OpDecorate, group, decoration);
    add(Op::OpDecorationGroup, group, {});
    add(on_member ? Op::OpGroupMemberDecorate : Op::OpGroupDecorate, group, place);
  }

  Words* AnyConstant() {
    return AnyThat([](const Words& it) {
      return (OpOf(it) == Op::OpConstant || OpOf(it) == Op::OpSpecConstant) && it.size() > 3;
    });
  }

  void ChangeConstant() {
    // The edges of integers, and as floats: -0, 1, infinity, a NaN and the least normal.
    constexpr std::array<uint32_t, 10> kEdges = {0,          1,          0xFFFFFFFF, 0x7FFFFFFF,
                                                 0x80000000, 0x3F800000, 0x7F800000, 0x7FC00000,
                                                 0x00800000, 0x100};
    if (Words* constant = AnyConstant()) constant->back() = OneIn(2) ? *Any(kEdges) : random_() % 9;
  }

  // Then the options choose its value.
  void OpenConstant() {
    Words* constant = AnyConstant();
    if (constant == nullptr || OpOf(*constant) != Op::OpConstant) return;
    constant->front() = static_cast<uint32_t>(Op::OpSpecConstant);
    AddAnnotation(Make(Op::OpDecorate, ResultOf(*constant), Decoration::SpecId, random_() % 64));
  }

  // By an earlier value of the same type.
  void ReplaceOperand() {
    Words* user = AnyThat([](const Words& it) {
      return InfoOf(it).leading_ids != 0 && it.size() > InfoOf(it).fixed_words &&
             InfoOf(it).family != spirv::Family::kAnnotation;
    });
    if (user == nullptr) return;
    const size_t first = InfoOf(*user).fixed_words;
    const size_t ids = std::min<size_t>(InfoOf(*user).leading_ids, user->size() - first);
    uint32_t& operand = (*user)[first + random_() % ids];
    const Words* old = AnyThat([&](const Words& it) { return ResultOf(it) == operand; });
    if (old == nullptr) return;
    const Words* other = AnyThat([&](const Words& it) {
      return &it < user && ResultOf(it) != 0 && ResultTypeOf(it) == ResultTypeOf(*old) &&
             (ResultTypeOf(it) != 0 || OpOf(it) == OpOf(*old));
    });
    if (other != nullptr) operand = ResultOf(*other);
  }

  // By another of its function, in a branch, a merge instruction or a phi.
  void ReplaceLabel() {
    const Words* label = AnyThat([](const Words& it) { return OpOf(it) == Op::OpLabel; });
    if (label == nullptr) return;
    auto first = code_.begin() + (label - code_.data());
    while (first != code_.begin() && OpOf(*first) != Op::OpFunction) --first;
    const auto last = std::find_if(first + 1, code_.end(),
                                   [](const Words& it) { return OpOf(it) == Op::OpFunction; });
    Words labels;
    for (auto it = first; it != last; ++it) {
      if (OpOf(*it) == Op::OpLabel) labels.push_back(ResultOf(*it));
    }
    std::vector<uint32_t*> uses;
    for (auto it = first; it != last; ++it) {
      for (size_t at = InfoOf(*it).fixed_words; at < it->size(); ++at) {
        if (std::ranges::count(labels, (*it)[at]) != 0) uses.push_back(&(*it)[at]);
      }
    }
    if (!uses.empty()) **Any(uses) = *Any(labels);
  }

  void Damage() {
    const auto target = Any(code_);
    const Words other = *Any(code_);
    uint32_t& operand = *Any(*target);
    const bool is_opcode = &operand == target->data();
    switch (random_() % 10) {
      case 0:
        code_.erase(target);
        break;
      case 1:
        std::iter_swap(target, Any(code_));
        break;
      case 2:
        code_.insert(target, other);
        break;
      case 3:
        target->front() = OneIn(2) ? other.front() : random_() % 420;
        break;
      case 4:
        target->resize(std::max<size_t>(3, target->size() + random_() % 5) - 2, *Any(other));
        break;
      case 5:
        if (!is_opcode) operand = OneIn(2) ? random_() % 70 : 0 - (1U << random_() % 32);
        break;
      case 6:
        // Neighbouring opcodes often take the same operands.
        operand += random_() % 7 - 3;
        break;
      default:
        if (!is_opcode)
          operand = OneIn(2) ? *Any(other) : random_() % std::max(header_[kBoundWord], 1U);
    }
  }

  std::minstd_rand& random_;
  Words header_;
  std::vector<Words> code_;
};

}  // namespace

void MutateModule(std::vector<uint32_t>& words, std::minstd_rand& random) {
  words = Mutator(words, random).Run();
}

}  // namespace foldry::test
