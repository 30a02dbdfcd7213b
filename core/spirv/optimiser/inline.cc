// Replaces each call by a copy of its callee, and each variable that is stored once by its value.
// The folder then sees the arguments, and promotes the other variables that were passed by pointer.
//
//   %a: ...                          %a: ...
//       %r = OpFunctionCall %f %x        the callee's blocks, with %x for the parameter
//       ...                    =>        ..., with the returned value for %r
//
// The folder comes next and takes words, so the copies are never part of the draft: a function is
// written from first to last, and at a call the writing goes on in the callee. So each instruction
// of the result is written once, however deep the calls go.

#include <numeric>
#include <optional>
#include <vector>

#include "core/base/hash_map.h"
#include "core/spirv/optimiser/code_writer.h"
#include "core/spirv/optimiser/inline_debug.h"
#include "core/spirv/optimiser/inline_plan.h"
#include "core/spirv/optimiser/passes.h"
#include "core/spirv/optimiser/single_stores.h"

namespace foldry::spirv::opt {
namespace {

// About as many as in a front end's code, which only decides how much room is reserved.
constexpr size_t kWordsPerInstruction = 5;

class Inliner {
 public:
  explicit Inliner(Draft& draft)
      : draft_(draft),
        plan_(draft),
        single_stores_(draft, plan_),
        out_(draft, kWordsPerInstruction * plan_.expected_size()),
        copy_of_(draft.id_bound()),
        is_value_(draft.id_bound()),
        last_pieces_(draft.id_bound()) {
    std::iota(copy_of_.begin(), copy_of_.end(), 0);
  }

  std::optional<PlainVector<uint32_t>> Run() && {
    for (const Function* function : plan_.order()) {
      if (plan_.IsNeeded(*function)) WriteFunction(*function);
    }
    if (!has_inlined_) return std::nullopt;
    return std::move(out_).Finish().words;
  }

 private:
  // A function that is being written. The first frame is the host, whose ids stay, and each other
  // is a copy for the call before `next` in the frame below it.
  struct Frame {
    const Function* function;
    const Instruction* next;
    Surroundings around;
    size_t first_phi;  // in `phis_`
    DebugPosition position;
    bool has_written_merge = false;  // of the current block
  };
  struct Phi {
    CodeWriter::Place end;
    uint32_t size;
  };
  struct Variable {
    const Instruction* inst;
    Id copy;
  };
  struct SampledImage {
    Id label;  // of the block that it stands in
    Id image;
    Id sampler;
  };

  bool in_host() const { return frames_.size() == 1; }

  // An id past the table was made since, for a declaration, and stands for itself.
  Id CopyOf(Id id) const { return id < copy_of_.size() ? copy_of_[id] : id; }

  Id DefineCopy(const Instruction& inst) {
    if (inst.result == 0) return 0;
    return copy_of_[inst.result] = in_host() ? inst.result : draft_.NewIdLike(inst);
  }

  uint32_t* WriteCopy(const Instruction& inst, Id result) {
    uint32_t* const operands = out_.Write(inst, result);
    draft_.ForEachId(inst, operands, [this](uint32_t& word) { word = CopyOf(word); });
    return operands;
  }

  void WriteFunction(const Function& function) {
    out_.Write(*function.header, function.header->result);
    for (const Instruction* parameter : function.parameters) {
      out_.Write(*parameter, copy_of_[parameter->result] = parameter->result);
      is_value_[parameter->result] = 0;
    }
    if (function.entry != nullptr) {
      BeginBlock(function.entry->label);
      const CodeWriter::Place start = out_.here();
      for (Enter(function, {}); !frames_.empty();) WriteOn(frames_.back());
      out_.Insert(start, [this] { WriteVariables(); });
    }
    out_.EndFunction(function);
  }

  void BeginBlock(Id label) { out_.BeginBlock(label_ = label); }
  Id NewLabel() { return draft_.NewIdLike(draft_[0]); }

  // The entry block needs no label, since nothing branches to it.
  void Enter(const Function& function, Surroundings around) {
    frames_.push_back({&function, function.entry->first, around, phis_.size(), DebugPosition()});
    for (const Block* block : std::span(function.layout).subspan(1))
      copy_of_[block->label] = in_host() ? block->label : NewLabel();
  }

  // Returns when the writing has gone into a callee, or has left this frame.
  void WriteOn(Frame& frame) {
    for (const Instruction* inst = frame.next;;) {
      for (; inst->next != nullptr; inst = inst->next) {
        if (inst->op == Op::OpFunctionCall && plan_.Decide(*inst, frame.around.Of(*inst->block)))
          return BeginCall(frame, *inst);
        WriteInstruction(frame, *inst);
      }
      const Block& block = *inst->block;
      last_pieces_[block.label] = label_;
      const bool is_last = &block == frame.function->layout.back();
      if (!is_last || in_host()) WriteTerminator(frame, block);
      if (is_last) return Leave(*inst);
      const Block& next = *frame.function->layout[block.rank + 1];
      BeginBlock(copy_of_[next.label]);
      frame.position = {};
      frame.has_written_merge = false;
      inst = next.first;
    }
  }

  void WriteInstruction(Frame& frame, const Instruction& inst) {
    if (inst.op == Op::OpLoad && is_value_[inst.words[0]] != 0) {
      copy_of_[inst.result] = copy_of_[inst.words[0]];
    } else if (inst.op == Op::OpStore && is_value_[inst.words[0]] != 0) {
      copy_of_[inst.words[0]] = CopyOf(inst.words[1]);
    } else if (inst.op == Op::OpVariable && single_stores_.Has(inst.result)) {
      is_value_[inst.result] = 1;
    } else if (inst.op == Op::OpFunctionCall) {
      WriteCall(inst);
    } else if (inst.op == Op::OpPhi) {
      out_.Write(inst, DefineCopy(inst));
      phis_.push_back({out_.here(), inst.size});
    } else if (inst.op == Op::OpVariable && !in_host()) {
      HoistVariable(inst);
    } else if (inst.is_debug()) {
      WriteDebug(frame, inst);
    } else if (plan_.has_sampled_images()) {
      WriteWithSampledImages(inst);
    } else {
      WriteCopy(inst, DefineCopy(inst));
    }
  }

  void WriteTerminator(const Frame& frame, const Block& block) {
    if (block.merge != nullptr && !frame.has_written_merge) {
      out_.WriteMerge(block, copy_of_[block.merge->label],
                      block.is_loop() ? copy_of_[block.continue_target->label] : Id{0});
    }
    WriteCopy(*block.last, 0);
    out_.EndBlock();
  }

  void BeginCall(Frame& caller, const Instruction& call) {
    has_inlined_ = true;
    caller.next = call.next;
    const Block& block = *call.block;
    // The callee may have branches, and a loop's merge instruction must stay in its header.
    if (block.is_loop() && !std::exchange(caller.has_written_merge, true)) {
      const Id rest = NewLabel();
      out_.WriteMerge(
          block, copy_of_[block.merge->label],
          block.continue_target == &block ? rest : copy_of_[block.continue_target->label]);
      out_.WriteBranch(rest);
      BeginBlock(rest);
    }
    const Function& callee = *draft_.FunctionOf(call.words[0]);
    for (size_t i = 0; i < callee.parameters.size(); ++i) {
      const Instruction& parameter = *callee.parameters[i];
      const Id argument = call.words[1 + i];
      copy_of_[parameter.result] =
          NeedsOwnId(parameter) ? WriteOwnId(parameter, 0, argument) : CopyOf(argument);
      is_value_[parameter.result] = is_value_[argument];
    }
    caller.position.StartCall();
    Enter(callee, caller.around.Of(block));
  }

  // A call that stays for its place or for the budget needs variables for its values again.
  void WriteCall(const Instruction& call) {
    Instruction& copy = draft_.Copy(call);
    for (uint32_t& argument : copy.operands().subspan(1, copy.ids - 1)) {
      BringNear(argument);
      if (is_value_[argument] == 0) continue;
      constexpr auto kStorage = static_cast<uint32_t>(spv::StorageClass::Function);
      const Instruction& variable = draft_.Make(Op::OpVariable, draft_[argument].type, {kStorage});
      variables_.push_back({&variable, variable.result});
      Instruction& store = draft_.Make(Op::OpStore, 0, {variable.result, argument});
      store.line = call.line;
      WriteCopy(store, 0);
      argument = variable.result;
    }
    WriteCopy(copy, DefineCopy(call));
  }

  // An OpCopyObject of the copy of `value`, with the decorations of `like`. A `result` of 0 is a
  // new id.
  Id WriteOwnId(const Instruction& like, Id result, Id value) {
    BringNear(value);
    Instruction& copy = draft_.Copy(like);
    draft_.Rewrite(copy, Op::OpCopyObject, {value});
    if (result == 0) result = copy.result;
    WriteCopy(copy, result);
    return result;
  }

  void Leave(const Instruction& last) {
    // A phi's input may come round a loop, and its parent may have been cut in pieces since.
    for (; phis_.size() > frames_.back().first_phi; phis_.pop_back()) {
      const std::span<uint32_t> operands = out_.Before(phis_.back().end, phis_.back().size);
      for (size_t i = 0; i < operands.size(); i += 2) {
        operands[i] = CopyOf(operands[i]);
        operands[i + 1] = last_pieces_[operands[i + 1]];
      }
    }
    frames_.pop_back();
    if (frames_.empty()) return;
    const Frame& caller = frames_.back();
    for (const Instruction* debug : caller.position.InEffect()) {
      if (debug != nullptr) WriteCopy(*debug, draft_.NewIdLike(*debug));
    }
    const Instruction& call = *caller.next->previous;
    if (draft_[call.type].op == Op::OpTypeVoid) return;
    const Id value = last.op == Op::OpReturnValue ? Id{last.words[0]} : draft_.Undef(call.type);
    copy_of_[call.result] = call.Has(Instruction::kPinned)
                                ? WriteOwnId(call, in_host() ? call.result : Id{0}, value)
                                : CopyOf(value);
  }

  // An initialiser becomes a store, since the call may be in a loop.
  void HoistVariable(const Instruction& variable) {
    variables_.push_back({&variable, DefineCopy(variable)});
    if (variable.size == 1) return;
    Instruction& store = draft_.Make(Op::OpStore, 0, {variable.result, variable.words[1]});
    store.line = variable.line;
    WriteCopy(store, 0);
  }

  void WriteVariables() {
    for (const auto [inst, copy] : std::exchange(variables_, {})) {
      Instruction bare = *inst;
      bare.size = 1;
      out_.Write(bare, copy);
    }
  }

  void WriteDebug(Frame& frame, const Instruction& inst) {
    const Instruction* const adapted =
        in_host() ? &inst : frames_[frames_.size() - 2].position.Adapt(draft_, inst, [this](Id id) {
          return CopyOf(id);
        });
    if (adapted == nullptr) return;
    WriteCopy(*adapted, DefineCopy(inst));
    frame.position.Pass(*adapted);
  }

  void WriteWithSampledImages(const Instruction& inst) {
    draft_.ForEachId(inst, [this](Id id) { BringNear(id); });
    const Id result = DefineCopy(inst);
    const uint32_t* const operands = WriteCopy(inst, result);
    if (inst.op == Op::OpSampledImage) sampled_images_[result] = {label_, operands[0], operands[1]};
  }

  // An OpSampledImage must be in the block of its uses, which a call may have stood between.
  void BringNear(Id id) {
    const SampledImage* const found = sampled_images_.Find(CopyOf(id));
    if (found == nullptr || found->label == label_) return;
    const SampledImage repeated = {label_, found->image, found->sampler};
    const Instruction& original = draft_[CopyOf(id)];
    copy_of_[id] = draft_.NewIdLike(original);
    uint32_t* const operands = out_.Write(original, copy_of_[id]);
    operands[0] = repeated.image;
    operands[1] = repeated.sampler;
    sampled_images_[copy_of_[id]] = repeated;
  }

  Draft& draft_;
  InlinePlan plan_;
  const SingleStores single_stores_;
  CodeWriter out_;
  bool has_inlined_ = false;

  // No function is its own callee, so an id has one copy at a time.
  Table<Id, Id> copy_of_;
  Table<Id, Mark> is_value_;   // it is a pointer, and its copy is the value that it points to
  Table<Id, Id> last_pieces_;  // by label: that of the block in which its terminator was written
  std::vector<Frame> frames_;
  Id label_ = 0;  // of the block that is being written
  PlainVector<Phi> phis_;
  PlainVector<Variable> variables_;
  HashMap<Id, SampledImage> sampled_images_;  // by the id that was written
};

}  // namespace

std::optional<PlainVector<uint32_t>> InlineCalls(Draft& draft) { return Inliner(draft).Run(); }

}  // namespace foldry::spirv::opt
