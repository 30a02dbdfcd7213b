#include "core/spirv/usual_reader.h"

namespace foldry::spirv {
namespace {

// Up to these, no storage class and no control of a construct has parameters.
constexpr auto kLastPlainStorage = static_cast<uint32_t>(spv::StorageClass::StorageBuffer);
constexpr uint32_t kLastPlainControl = 3;

class UsualReader {
 public:
  UsualReader(Module& module, uint32_t most_id, const ReadCursor& cursor)
      : module_(module),
        words_(module.words.data()),
        uses_(module.uses.data()),
        defs_(module.defs.data()),
        most_id_(most_id),
        // Each instruction takes two words or more, so the list need not grow.
        end_(std::min(module.words.size(), cursor.at + 2 * module.insts.spare())),
        next_(module.insts.end()),
        index_(module.insts.size()),
        cursor_(cursor) {}

  ReadCursor Finish() const {
    module_.insts.ExtendInRoom(index_ - module_.insts.size());
    return cursor_;
  }

  bool ReadGlobal() {
    if (cursor_.at == end_) return false;
    const uint32_t* const words = words_ + cursor_.at;
    if (words[0] == FirstWord(Op::OpConstant, 4) && cursor_.at + 4 <= end_) {
      BeginInst(*next_, Describe(Op::OpConstant), FirstWord(Op::OpConstant, 4), cursor_);
      if (!ReadType(words[1]) || !ReadResult(words[2])) return false;
      Advance(4);
      return true;
    }
    const auto op = static_cast<Op>(words[0] & 0xFFFF);
    const uint32_t count = words[0] >> 16;
    const OpInfo& info = Describe(op);
    if (count < info.least_words || cursor_.at + count > end_ ||
        (info.place != Place::kModule && op != Op::OpVariable)) {
      return false;
    }
    const absl::Span<const uint32_t> operands(words + info.fixed_words, count - info.fixed_words);
    BeginInst(*next_, info, words[0], cursor_);
    if (operands.size() < info.tail_from || EndsInPlainEnumerant(info, operands)) {
      if (count == 1 || !Use(operands.first(next_->ids))) return false;
    } else if (!ReadIdsAfterLiteral(op, operands)) {
      return false;
    }
    if (info.fixed_words == 3 && !ReadType(words[1])) return false;
    if (info.fixed_words != 1 && !ReadResult(operands.data()[-1])) return false;
    Advance(count);
    return true;
  }

  // An instruction in the middle of a block that needs no more than its ids counted.
  bool ReadCode() {
    if (cursor_.at == end_) return false;
    const uint32_t* const words = words_ + cursor_.at;
    const uint32_t first = words[0];
    const uint32_t count = first >> 16;
    const OpInfo& info = Describe(static_cast<Op>(first & 0xFFFF));
    if (info.place != Place::kAnywhere || count < info.least_words || cursor_.at + count > end_)
      return false;
    // The compiler makes a shorter copy for each of the commonest shapes.
    if (info.fixed_words == 3) {
      if (count == 5 && info.leading_ids >= 2) return ReadValue(info, words, 5, 2);
      if (count == 4 && info.leading_ids >= 1) return ReadValue(info, words, 4, 1);
      const uint32_t size = count - 3;
      return (size < info.tail_from || EndsInPlainEnumerant(info, {words + 3, size})) &&
             ReadValue(info, words, count, std::min<uint32_t>(size, info.leading_ids));
    }
    if (info.fixed_words != 1 || count == 1 || count > info.tail_from) return false;
    BeginInst(*next_, info, first, cursor_);
    if (!Use({words + 1, next_->ids})) return false;
    Advance(count);
    return true;
  }

  // A merge instruction if there is one, a plain branch, and the next block's label. It may
  // fail after it has taken the merge instruction, and the reader then goes on from there.
  bool ReadEndOfBlock() {
    // The longest of each.
    if (cursor_.at + 4 + 4 + 2 > end_) return false;
    const uint32_t* const merge = words_ + cursor_.at;
    const uint32_t merge_size = merge[0] == FirstWord(Op::OpSelectionMerge, 3) ? 3
                                : merge[0] == FirstWord(Op::OpLoopMerge, 4)    ? 4
                                                                               : 0;
    Block& block = module_.blocks.back();
    if (merge_size != 0) {
      if (block.merge_at != 0 || merge[merge_size - 1] > kLastPlainControl ||
          !Use({merge + 1, merge_size - 2})) {
        return false;
      }
      block.merge_at = std::exchange(cursor_.at, cursor_.at + merge_size);
      ++module_.instruction_count;
    }
    const uint32_t* const branch = words_ + cursor_.at;
    const bool is_plain = branch[0] == FirstWord(Op::OpBranch, 2);
    if (!is_plain && branch[0] != FirstWord(Op::OpBranchConditional, 4)) return false;
    const uint32_t size = is_plain ? 2 : 4;
    const Id label = branch[size + 1];
    if (branch[size] != FirstWord(Op::OpLabel, 2) || !IsNew(label) || !Use({branch + 1, size - 1}))
      return false;
    BeginInst(*next_, Describe(is_plain ? Op::OpBranch : Op::OpBranchConditional), branch[0],
              cursor_);
    Advance(size + 2);
    ++module_.instruction_count;
    block.insts.limit = index_;
    module_.blocks.emplace_back(label, block.function, Indices{index_, 0});
    Define(label, ++cursor_.block);
    defs_[label].flags |= Def::kLabel;
    cursor_.line = 0;
    return true;
  }

 private:
  bool IsPlain(Id id) const { return id - 1 < most_id_; }
  bool IsNew(Id id) const { return IsPlain(id) && defs_[id].index == 0; }

  bool Use(absl::Span<const uint32_t> ids) {
    for (const Id id : ids) {
      if (!IsPlain(id)) return false;
      ++uses_[id];
    }
    return true;
  }

  void Define(Id id, uint32_t index) {
    defs_[id].index = index;
    uses_[id] |= kDefined;
  }

  bool ReadType(Id type) {
    if (!IsPlain(type)) return false;
    ++uses_[type];
    next_->type = type;
    return true;
  }

  bool ReadResult(Id result) {
    if (!IsNew(result)) return false;
    Define(result, index_);
    next_->result = result;
    return true;
  }

  // Where the counts are constants, nothing is left of BeginInst's work on them.
  [[gnu::always_inline]] bool ReadValue(const OpInfo& info, const uint32_t* words, uint32_t count,
                                        uint32_t ids) {
    const Id type = words[1];
    const Id result = words[2];
    BeginInst(*next_, info, words[0], cursor_);
    next_->size = count - 3;
    next_->ids = ids;
    if (!Use({words + 3, ids}) || !ReadType(type) || !ReadResult(result)) return false;
    defs_[result].type = TypeNamed(defs_[type]);
    defs_[result].flags |= Def::kLocal;
    Advance(count);
    return true;
  }

  // Pointer types and operations on specialisation constants are a tenth of the globals.
  bool ReadIdsAfterLiteral(Op op, absl::Span<const uint32_t> operands) {
    if (operands.size() < 2) return false;
    const absl::Span<const uint32_t> ids = operands.subspan(1);
    if (op == Op::OpSpecConstantOp) {
      const OpInfo& nested = Describe(static_cast<Op>(operands[0]));
      if (nested.operand_count != 0 || nested.leading_ids != ids.size()) return false;
    } else if (op != Op::OpTypePointer || operands[0] > kLastPlainStorage || ids.size() != 1) {
      return false;
    }
    if (!Use(ids)) return false;
    std::fill_n(&module_.word_kinds[next_->at + 1], ids.size(), WordKind::kId);
    next_->flags |= Inst::kMixed;
    return true;
  }

  void Advance(uint32_t word_count) {
    cursor_.at += word_count;
    ++next_;
    ++index_;
  }

  Module& module_;
  const uint32_t* const words_;
  uint32_t* const uses_;
  Def* const defs_;
  const uint32_t most_id_;
  const uint32_t end_;
  Inst* next_;
  InstIndex index_;
  ReadCursor cursor_;
};

}  // namespace

[[gnu::noinline]] void ReadUsualGlobals(Module& module, uint32_t most_id, ReadCursor& cursor) {
  UsualReader reader(module, most_id, cursor);
  while (reader.ReadGlobal()) {
  }
  cursor = reader.Finish();
}

[[gnu::noinline]] void ReadUsualCode(Module& module, uint32_t most_id, ReadCursor& cursor) {
  UsualReader reader(module, most_id, cursor);
  while (reader.ReadCode() || reader.ReadEndOfBlock()) {
  }
  cursor = reader.Finish();
}

}  // namespace foldry::spirv
