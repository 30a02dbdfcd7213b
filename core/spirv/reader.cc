#include "core/spirv/reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "core/base/hash_map.h"
#include "core/spirv/declarations.h"
#include "core/spirv/errors.h"
#include "core/spirv/header.h"
#include "core/spirv/modes.h"
#include "core/spirv/operands.h"
#include "core/spirv/unknowns.h"
#include "core/spirv/unsupported.h"
#include "core/spirv/usual_reader.h"

namespace foldry::spirv {
namespace {

class Reader {
 public:
  // With `renumber`, ids are handed out afresh so that tables stay in step with the input's size.
  Reader(Module& module, bool renumber)
      : module_(module),
        bound_(module.words[3]),
        plain_ids_(renumber ? 0 : std::max(bound_, 1U) - 1) {
    module.defs.reserve(plain_ids_ + plain_ids_ / 4 + 64,
                        module.arena);  // with room for the phis to come
    module.defs.ExtendWithZeros(plain_ids_ + 1);
    module.uses = IndexedVector<Id, uint32_t>(plain_ids_ + 1, module.arena);
    module.insts.reserve(module.words.size() / 2, module.arena);
    module.insts.push_back({});
    module.blocks.reserve(module.words.size() / 32 + 2, module.arena);
    module.blocks.push_back({});
    module.functions.reserve(8, module.arena);
    module.functions.push_back({});
  }

  absl::Status Run() {
    FOLDRY_RETURN_IF_ERROR(ReadSection());
    module_.globals = {1, Newest() + 1};
    // Then each value in a function gets its type as it is read.
    if (unknown_.empty()) FOLDRY_RETURN_IF_ERROR(Declare());
    FOLDRY_RETURN_IF_ERROR(ReadSection());
    if (state_ != State::kOutside) return Malformed("the file is truncated inside a function");
    module_.instruction_count += Newest() + 1 - module_.globals.limit - module_.trailer.size();
    return absl::OkStatus();
  }

  bool saw_unknown() const { return !unknown_.empty(); }

  // What can be settled only once every known definition has been seen.
  absl::Status Finish() {
    for (const InstIndex index : unknown_) GuessResult(module_, index);
    if (!declared_) FOLDRY_RETURN_IF_ERROR(Declare());
    if (!unknown_.empty()) {
      for (const Inst& inst : absl::MakeSpan(module_.insts).subspan(module_.globals.limit)) {
        module_.defs[inst.result].type = TypeNamed(module_.defs[inst.type]);
      }
    }
    FOLDRY_RETURN_IF_ERROR(RefuseUnsupported(module_));
    FOLDRY_RETURN_IF_ERROR(ReadEntryPoints(module_));
    for (const InstIndex index : switches_) FOLDRY_RETURN_IF_ERROR(ReadCases(module_.insts[index]));
    for (const InstIndex index : unknown_) PinMaybeIds(module_, module_.insts[index]);
    uint32_t undefined = 0;
    for (uint32_t& uses : module_.uses) {
      undefined |= static_cast<int32_t>(uses) > 0 ? 1 : 0;
      uses &= ~kDefined;
    }
    return undefined != 0 ? FindUndefined() : absl::OkStatus();
  }

 private:
  enum class State : uint8_t { kOutside, kParameters, kInBlock, kBetweenBlocks };

  absl::Status Declare() {
    declared_ = true;
    return ReadDeclarations(module_);
  }

  bool in_globals() const { return module_.globals.limit == 0; }

  // Reads the globals, or all that follows them.
  absl::Status ReadSection() {
    for (uint32_t count = 0;; cursor_.at += count) {
      if (state_ == State::kInBlock) {
        ReadUsualCode(module_, plain_ids_, cursor_);
      } else if (in_globals()) {
        ReadUsualGlobals(module_, plain_ids_, cursor_);
      }
      if (cursor_.at == module_.words.size()) return absl::OkStatus();
      const auto op = static_cast<Op>(module_.words[cursor_.at] & 0xFFFF);
      if (in_globals() && (op == Op::OpFunction || op == kOpGraphEntryPoint || op == kOpGraph))
        return absl::OkStatus();
      count = module_.words[cursor_.at] >> 16;
      if (count == 0) return Malformed("an instruction of no words at word ", cursor_.at);
      if (count > module_.words.size() - cursor_.at)
        return Malformed("the file is truncated at word ", cursor_.at);
      ReadAny(Describe(op), &module_.words[cursor_.at], count);
      if (fault_ != nullptr) return Fault(cursor_.at);
    }
  }

  // The instruction is built at the end of the list, and taken off again if it does not belong.
  void ReadAny(const OpInfo& info, uint32_t* words, uint32_t count) {
    if (count < info.least_words) {
      fault_ = "has too few operands";
      return;
    }
    Inst& inst = *module_.insts.Extend(1);
    BeginInst(inst, info, words[0], cursor_);
    uint32_t* const operands = words + info.fixed_words;
    if (info.fixed_words == 3) inst.type = Use(operands[-2]);
    if (info.fixed_words != 1) inst.result = CheckId(operands[-1]);
    for (uint32_t i = 0; i < inst.ids; ++i) Use(operands[i]);
    if (inst.size >= info.tail_from && !EndsInPlainEnumerant(info, {operands, inst.size})) {
      ReadTail(inst, info);
    }
    PlaceInstruction(inst);
  }

  // Returns an id that indexes `defs`, which is 0 after a fault.
  Id CheckId(uint32_t& word) { return word - 1 < plain_ids_ ? word : word = Renumber(word); }

  Id Use(uint32_t& word) {
    const Id id = CheckId(word);
    ++module_.uses[id];
    return id;
  }

  void Define(Id id, uint32_t index, uint32_t flags) {
    Def& def = module_.defs[id];
    if (def.index != 0) fault_ = "defines an id for the second time";
    def.index = index;
    def.flags |= flags;
    module_.uses[id] |= kDefined;
  }

  // What a declaration or a call lacks would be missing from the signature too.
  absl::Status FindUndefined() {
    const auto is_undefined = [&](Id id) {
      return module_.uses[id] != 0 && module_.defs[id].index == 0;
    };
    for (Id id = module_.defs.size(); id-- > 1;) {
      if (is_undefined(id)) module_.undefined = id;
    }
    Id missing = 0;
    for (const Inst& inst : module_.insts) {
      if (inst.block != 0 && inst.op != Op::OpFunctionCall) continue;
      module_.ForEachId(inst, [&](Id id) {
        if (is_undefined(id)) missing = id;
      });
    }
    if (missing == 0) return absl::OkStatus();
    return Malformed("id %", missing, " is used but not defined, as if the file were truncated");
  }

  [[gnu::cold]] absl::Status Fault(uint32_t at) const {
    const char* name = Describe(static_cast<Op>(module_.words[at] & 0xFFFF)).name;
    return Malformed(name != nullptr ? name : "the instruction", " at word ", at, " ", fault_);
  }

  [[gnu::cold, gnu::noinline]] Id Renumber(Id id) {
    if (id >= bound_ || id == 0) {
      fault_ = "has an id outside the header's bound";
      return 0;
    }
    const auto [entry, added] = numbers_.try_emplace(id, module_.defs.size());
    if (added) {
      module_.defs.push_back({});
      module_.uses.push_back({});
    }
    return entry->second;
  }

  void ReadTail(Inst& inst, const OpInfo& info) {
    if (info.name == nullptr) {
      NoteUnknown(module_, absl::StrCat("opcode ", static_cast<uint32_t>(inst.op)));
      MarkUnknownOperands(module_, inst, 0);
    } else if (inst.op == Op::OpExtInst || inst.op == kOpExtInstWithForwardRefs) {
      ReadExtendedOperands(inst, info);
    } else if (!ClassifyOperands(module_, inst, info)) {
      fault_ = "has too few operands";
      return;
    }
    const Inst tail = {.at = inst.at + inst.ids,
                       .size = static_cast<uint16_t>(inst.size - inst.ids),
                       .flags = inst.flags};
    module_.ForEachIdPosition(tail, [&](uint32_t i) { Use(module_.words[tail.at + i]); });
    if (inst.Is(Inst::kUnknown) && info.place != Place::kMerge && info.place != Place::kLabel) {
      unknown_.push_back(Newest());
    }
  }

  void ReadExtendedOperands(Inst& inst, const OpInfo& info) {
    constexpr uint32_t kModf = 35;
    constexpr uint32_t kFrexp = 51;
    const Inst& import = module_.InstOf(module_.words[inst.at]);
    const absl::string_view set =
        import.op == Op::OpExtInstImport ? module_.StringAt(import, 0) : "";
    if (IsDebugSet(set)) inst.flags |= Inst::kDebug;
    if (set == "GLSL.std.450") {
      const uint32_t number = module_.words[inst.at + 1];
      inst.flags = Inst::kGlsl | (number == kModf || number == kFrexp ? Inst::kEffect : 0);
    } else if (!absl::StartsWith(set, "NonSemantic.")) {
      if (set != "OpenCL.std" && !IsDebugSet(set)) {
        NoteUnknown(module_, absl::StrCat("instruction set ", absl::CEscape(set)));
      }
      // Other sets may mix literals with their ids.
      return MarkUnknownOperands(module_, inst, 2);
    }
    ClassifyOperands(module_, inst, info);
  }

  InstIndex Newest() const { return module_.insts.size() - 1; }

  void Keep(const Inst& inst, uint32_t flags) {
    if (inst.result == 0) return;
    Define(inst.result, Newest(), flags);
    if (declared_) module_.defs[inst.result].type = TypeNamed(module_.defs[inst.type]);
  }

  // For what a function's count of instructions includes, and the list does not.
  void Drop() {
    module_.insts.pop_back();
    ++module_.instruction_count;
  }

  bool Expect(bool in_place) {
    if (!in_place && fault_ == nullptr) fault_ = "is out of place";
    return in_place;
  }

  void PlaceInstruction(Inst& inst) {
    switch (inst.place) {
      case Place::kLine:
        cursor_.line = inst.op == Op::OpLine ? inst.at : 0;
        if (inst.Is(Inst::kUnknown) || inst.size > 3) fault_ = "has too many operands";
        return module_.insts.pop_back();
      case Place::kCall:
        if (state_ != State::kInBlock) return PlaceGlobal(inst, 0);
        module_.calls.push_back(Newest());
        return Keep(inst, Def::kLocal);
      case Place::kUndef:
        if (state_ != State::kInBlock) return PlaceGlobal(inst, Def::kUndef);
        return Keep(inst, Def::kLocal | Def::kUndef);
      case Place::kAnywhere:
        if (state_ == State::kInBlock) return Keep(inst, Def::kLocal);
        [[fallthrough]];
      case Place::kModule:
        if (!inst.Is(Inst::kDebug) || state_ == State::kOutside) return PlaceGlobal(inst, 0);
        // spirv-opt leaves debug scopes and lines between blocks, where they describe nothing.
        if (inst.Is(Inst::kUnknown)) unknown_.pop_back();
        return module_.insts.pop_back();
      case Place::kFunction:
        return BeginFunction(inst);
      case Place::kParameter:
        if (!Expect(state_ == State::kParameters)) return;
        ++module_.functions.back().parameter_count;
        return Keep(inst, Def::kLocal);
      case Place::kLabel:
        if (inst.size != 0) fault_ = "has too many operands";
        return BeginBlock(inst.result);
      case Place::kMerge:
        if (Expect(state_ == State::kInBlock && module_.blocks.back().merge_at == 0)) {
          module_.blocks.back().merge_at = inst.at - 1;
        }
        return Drop();
      case Place::kTerminator:
        if (!Expect(state_ == State::kInBlock)) return;
        if (inst.op == Op::OpSwitch) switches_.push_back(Newest());
        Keep(inst, 0);
        return EndBlock();
      case Place::kFunctionEnd:
        Expect(inst.size == 0);
        Drop();
        EndBlockAtUnknownTerminator();
        Expect(state_ == State::kParameters || state_ == State::kBetweenBlocks);
        if (state_ == State::kOutside) return;
        module_.functions.back().limit = module_.insts.size();
        if (state_ != State::kParameters) module_.functions.back().blocks.limit = cursor_.block + 1;
        state_ = State::kOutside;
        cursor_.block = 0;
        return;
    }
  }

  void PlaceGlobal(const Inst& inst, uint32_t flags) {
    if (!Expect(state_ == State::kOutside)) return;
    if (inst.op == kOpGraphEntryPoint) module_.graph_entries.push_back(Newest());
    if (!in_globals() && Expect(inst.place != Place::kModule && inst.op != Op::OpVariable)) {
      module_.trailer.push_back(Newest());
    }
    Keep(inst, flags);
  }

  // The header and the parameters belong to the first block, which a declaration has too, unused.
  void BeginFunction(Inst& inst) {
    if (!Expect(state_ == State::kOutside)) return;
    inst.block = cursor_.block = module_.blocks.size();
    module_.blocks.push_back({.function = static_cast<FunctionIndex>(module_.functions.size())});
    module_.functions.push_back({.header = Newest(), .blocks = {cursor_.block, cursor_.block}});
    state_ = State::kParameters;
    Keep(inst, Def::kFunction);
  }

  void BeginBlock(Id label) {
    Drop();
    EndBlockAtUnknownTerminator();
    if (!Expect(state_ == State::kParameters || state_ == State::kBetweenBlocks)) return;
    // The first block was made for the function's header.
    if (state_ == State::kBetweenBlocks) {
      module_.blocks.emplace_back(label, module_.blocks.back().function);
      ++cursor_.block;
    }
    module_.blocks.back().label = label;
    module_.blocks.back().insts.first = module_.insts.size();
    Define(label, cursor_.block, Def::kLabel);
    state_ = State::kInBlock;
  }

  void EndBlock() {
    module_.blocks.back().insts.limit = module_.insts.size();
    state_ = State::kBetweenBlocks;
    cursor_.line = 0;
  }

  void EndBlockAtUnknownTerminator() {
    if (state_ == State::kInBlock && module_.insts.size() > module_.blocks.back().insts.first &&
        Describe(module_.insts.back().op).name == nullptr) {
      EndBlock();
    }
  }

  // The width of a case's literal is that of the selector's type.
  absl::Status ReadCases(const Inst& inst) {
    const uint32_t step = module_.CaseLiteralWords(inst) + 1;
    if ((inst.size - 2) % step != 0) fault_ = "has a case without a label";
    for (uint32_t i = 1 + step; i < inst.size; i += step) Use(module_.words[inst.at + i]);
    return fault_ != nullptr ? Fault(inst.at - 1) : absl::OkStatus();
  }

  Module& module_;
  const uint32_t bound_;
  const uint32_t plain_ids_;  // the ids up to this keep their numbers
  HashMap<Id, Id> numbers_;
  ReadCursor cursor_;
  bool declared_ = false;
  State state_ = State::kOutside;
  const char* fault_ = nullptr;
  PlainVector<InstIndex> unknown_;
  PlainVector<InstIndex> switches_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Module>> ReadModule(absl::string_view bytes) {
  for (bool may_renumber = true;; may_renumber = false) {
    auto module = std::make_unique<Module>();
    FOLDRY_RETURN_IF_ERROR(LoadWords(bytes, *module));
    const bool renumber = may_renumber && module->words[3] > 2 * module->words.size() + 4096;
    Reader reader(*module, renumber);
    FOLDRY_RETURN_IF_ERROR(reader.Run());
    // Words that only may be ids cannot be renumbered.
    if (renumber && reader.saw_unknown()) continue;
    FOLDRY_RETURN_IF_ERROR(reader.Finish());
    return module;
  }
}

}  // namespace foldry::spirv
