#include "pack/encode_module.h"

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "pack/format.h"
#include "pack/module_coding.h"
#include "pack/varint.h"

#define SPV_ENABLE_UTILITY_CODE
#include "spirv/unified1/spirv.hpp11"

namespace foldry::pack {
namespace {

using Instruction = absl::Span<const uint32_t>;

spv::Op OpcodeOf(Instruction words) { return static_cast<spv::Op>(words[0] & 0xFFFF); }

// 0 for an instruction without a result, or one that the grammar lacks.
uint32_t ResultAt(Instruction words) {
  bool has_result = false;
  bool has_type = false;
  spv::HasResultAndType(OpcodeOf(words), &has_result, &has_type);
  const uint32_t at = has_type ? 2 : 1;
  return has_result && at < words.size() ? at : 0;
}

// The common literals that are small enough to pass for ids.
bool IsLiteral(spv::Op op, uint32_t at) {
  switch (op) {
    case spv::Op::OpCapability:
    case spv::Op::OpTypeInt:
    case spv::Op::OpTypeFloat:
      return true;
    case spv::Op::OpDecorate:
    case spv::Op::OpMemberDecorate:
    case spv::Op::OpMemberName:
    case spv::Op::OpLine:
    case spv::Op::OpSelectionMerge:
      return at >= 2;
    case spv::Op::OpConstant:
    case spv::Op::OpSpecConstant:
    case spv::Op::OpTypeVector:
    case spv::Op::OpLoopMerge:
      return at >= 3;
    case spv::Op::OpCompositeExtract:
      return at >= 4;
    case spv::Op::OpCompositeInsert:
    case spv::Op::OpVectorShuffle:
      return at >= 5;
    case spv::Op::OpTypePointer:
      return at == 2;
    case spv::Op::OpVariable:
      return at == 3;
    case spv::Op::OpExtInst:
      return at == 4;
    default:
      return false;
  }
}

class Encoder {
 public:
  std::string Encode(absl::Span<const uint32_t> header, const std::vector<Instruction>& module) {
    definitions_.reserve(module.size());
    for (const Instruction words : module) {
      if (const uint32_t at = ResultAt(words)) definitions_.try_emplace(words[at]);
    }
    for (const uint32_t word : header) AppendNumber(code_, word);
    for (const Instruction words : module) AddInstruction(words);
    std::string coded;
    AppendNumber(coded, code_.size());
    return coded + code_ + ids_;
  }

 private:
  struct Definition {
    // Counts results from 1. It is 0 until the encoder has come that far.
    uint32_t number = 0;
    uint32_t slot = 0;
  };

  void AddInstruction(Instruction words) {
    const size_t start = code_.size();
    const uint32_t result_at = ResultAt(words);
    AppendNumber(code_, words[0] & 0xFFFF);
    AppendNumber(code_, 3 * words.size() + result_at);
    for (uint32_t at = 1; at < words.size(); ++at) {
      if (at == result_at) {
        AddId(words[at]);
        continue;
      }
      const auto found = definitions_.find(words[at]);
      if (found == definitions_.end() || IsLiteral(OpcodeOf(words), at)) {
        AddLiteral(words[at]);
      } else {
        AddReference(words[at], found->second);
      }
    }
    if (OpcodeOf(words) == spv::Op::OpFunction) declarations_ = results_->count;
    if (result_at == 0) return;
    const auto* code = reinterpret_cast<const uint8_t*>(code_.data());
    const uint32_t slot =
        FpkAddResult(results_.get(), words[result_at], code + start, code_.size() - start);
    definitions_[words[result_at]] = {results_->count, slot};
  }

  void AddLiteral(uint32_t word) {
    if (word < kFpkTagWord - kFpkTagSmall) {
      code_ += static_cast<char>(kFpkTagSmall + word);
    } else {
      code_ += static_cast<char>(kFpkTagWord);
      AppendNumber(code_, word);
    }
  }

  void AddReference(uint32_t id, Definition definition) {
    const uint32_t distance = results_->count - definition.number;
    if (definition.number > declarations_ && distance < kFpkRecentCount) {
      code_ += static_cast<char>(distance);
    } else if (definition.number != 0 && results_->slots[definition.slot] == id) {
      code_ += static_cast<char>(kFpkTagSlot + (definition.slot >> 8));
      code_ += static_cast<char>(definition.slot);
    } else {
      code_ += static_cast<char>(kFpkTagId);
      AddId(id);
    }
  }

  void AddId(uint32_t id) {
    const uint32_t difference = id - last_id_;
    AppendNumber(ids_, (difference << 1) ^ (0U - (difference >> 31)));
    last_id_ = id;
  }

  std::string code_;
  std::string ids_;
  uint32_t last_id_ = 0;
  // The results before the current function. Their order differs from one variant to the next, so
  // they are not named by distance.
  uint32_t declarations_ = UINT32_MAX;
  absl::flat_hash_map<uint32_t, Definition> definitions_;
  const std::unique_ptr<FpkResults> results_ = std::make_unique<FpkResults>();
};

}  // namespace

std::optional<std::string> EncodeModule(absl::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  if (bytes.size() % 4 != 0 || bytes.size() / 4 < kFpkHeaderWords ||
      FpkLoadWord(data) != spv::MagicNumber) {
    return std::nullopt;
  }
  std::vector<uint32_t> words(bytes.size() / 4);
  for (size_t at = 0; at < words.size(); ++at) words[at] = FpkLoadWord(data + 4 * at);

  std::vector<Instruction> module;
  for (size_t at = kFpkHeaderWords; at < words.size(); at += module.back().size()) {
    const uint32_t count = words[at] >> 16;
    if (count == 0 || count > words.size() - at) return std::nullopt;
    module.emplace_back(&words[at], count);
  }
  return Encoder().Encode({words.data(), kFpkHeaderWords}, module);
}

}  // namespace foldry::pack
