// A load takes the value of an earlier load or store of the same pointer, if that dominates it and
// nothing between them may write there.
//
//   OpStore %p %x                  OpStore %p %x
//   OpStore %q %y            =>    OpStore %q %y        if %q cannot overlap %p
//   %z = OpLoad %p; use(%z)        use(%x)
//
// "Between" means in layout order, which takes in every path but those round a loop. So a loop's
// writes are also replayed at its header.

#include "core/spirv/optimiser/forward_loads.h"

#include "absl/container/inlined_vector.h"

namespace foldry::spirv::opt {
namespace {

// After more writes than this to its group, a content is forgotten.
constexpr int kMostWritesPassed = 16;
// A loop with more writes than this counts as writing everything.
constexpr uint32_t kMostWritesReplayed = 64;

}  // namespace

void LoadForwarder::ListWrites() {
  for (const Block* block : function_.layout) {
    loop_writes_before_.push_back(loop_writes_.size());
    if (block->loop == nullptr) continue;
    for (const Instruction& inst : *block) {
      if (ClobberOf(draft_, inst) != Clobber::kNothing) loop_writes_.push_back(&inst);
    }
  }
}

void LoadForwarder::EnterBlock(const Block& block) {
  if (!block.is_loop()) return;
  if (loop_writes_before_.empty()) ListWrites();
  const Indices writes = {loop_writes_before_[block.rank], loop_writes_before_[block.merge->rank]};
  if (writes.size() > kMostWritesReplayed) return NoteWrite(*block.last, Clobber::kAll);
  for (const uint32_t i : writes) NoteWrite(*loop_writes_[i], ClobberOf(draft_, *loop_writes_[i]));
}

void LoadForwarder::NoteWrite(const Instruction& inst, Clobber clobber) {
  const Time now = writes_.size();
  writes_.push_back({});
  if (clobber == Clobber::kPointee) {
    const Location location = Locate(draft_, inst.words[0]);
    if (location.region != Region::kUnknown && location.region != Region::kReadOnly) {
      writes_.back() = {inst.words[0], std::exchange(last_writes_[location.group()], now)};
      return;
    }
  }
  shared_clobbered_ = now;
  if (clobber != Clobber::kShared) all_clobbered_ = now;
}

void LoadForwarder::Visit(const Instruction& inst) {
  const Clobber clobber = ClobberOf(draft_, inst);
  if (clobber == Clobber::kNothing) return;
  NoteWrite(inst, clobber);
  if (clobber != Clobber::kPointee) return;
  // A conversion with a rounding mode may be used by stores alone.
  if (draft_[inst.words[1]].Has(Instruction::kOtherDecoration)) return;
  // With robust access, a store past a buffer's end is lost and a load from there gives 0.
  const Region region = Locate(draft_, inst.words[0]).region;
  if (region == Region::kOwn || region == Region::kShared) {
    contents_[inst.words[0]] = {&inst, static_cast<Time>(writes_.size())};
  }
}

bool LoadForwarder::IsUnchanged(Id pointer, Time since) const {
  const Location location = Locate(draft_, pointer);
  if (location.region == Region::kReadOnly) return true;
  if (location.region == Region::kUnknown ||
      (location.region == Region::kOwn ? all_clobbered_ : shared_clobbered_) >= since) {
    return false;
  }
  const Time* const last = last_writes_.Find(location.group());
  Time time = last != nullptr ? *last : 0;
  for (int passed = 0; time >= since; time = writes_[time].previous) {
    if (++passed > kMostWritesPassed || MayOverlap(draft_, pointer, writes_[time].pointer))
      return false;
  }
  return true;
}

Id LoadForwarder::FindContent(Id pointer, const Instruction& load) {
  const Content* const found = contents_.Find(pointer);
  if (found == nullptr) return 0;
  const Instruction& access = *found->access;
  const bool is_load = access.op == Op::OpLoad;
  // Some consumers look for the load of an image or a sampler in the block that uses it.
  const bool is_near = load.shape->shape == Shape::kHandle ? access.block == load.block
                                                           : access.block->Dominates(*load.block);
  if (!is_near || (is_load ? access.traits != load.traits : load.Has(Instruction::kPinned)) ||
      !IsUnchanged(pointer, found->time)) {
    return 0;
  }
  if (!is_load && draft_.TypeOf(pointer).storage != spv::StorageClass::Output)
    forwarded_.insert(Locate(draft_, pointer).variable);
  return is_load ? access.result : Id{access.words[1]};
}

// A constant part of what is already at hand needs no load.
Id LoadForwarder::ExtractFromWhole(Instruction& load) {
  const Instruction& chain = draft_[load.words[0]];
  if ((chain.op != Op::OpAccessChain && chain.op != Op::OpInBoundsAccessChain) || chain.size < 2 ||
      !load.shape->promotable || load.Has(Instruction::kPinned) || !draft_.BitsOf(chain.words[1])) {
    return 0;
  }
  const Id whole = FindContent(chain.words[0], load);
  if (whole == 0) return 0;
  absl::InlinedVector<uint32_t, 8> operands = {whole};
  const Type* type = &draft_.TypeOf(whole);
  for (const Id index : chain.operands().subspan(1)) {
    const uint64_t bits = draft_.BitsOf(index).value_or(kAbsent);
    const std::optional<Part> part = draft_.input.types.PartOf(*type, bits);
    if (!part) return 0;
    type = &draft_.input.types[part->type];
    operands.push_back(bits);
  }
  if (type != load.shape) return 0;
  draft_.Rewrite(load, Op::OpCompositeExtract, operands);
  return load.result;
}

Id LoadForwarder::VisitLoad(Instruction& load) {
  if (!IsPlainAccess(load)) {
    Visit(load);
    return 0;
  }
  if (load.Has(Instruction::kOtherDecoration | Instruction::kHiddenUse)) return 0;
  const Id value = FindContent(load.words[0], load);
  if (value != 0 && draft_[value].type == load.type) return value;
  if (const Id part = ExtractFromWhole(load)) return part;
  contents_[load.words[0]] = {&load, static_cast<Time>(writes_.size())};
  return 0;
}

bool LoadForwarder::MayHaveLeftVariableUnread() const {
  if (forwarded_.empty()) return false;
  HashSet<Id> still_read;
  for (const Block* block : function_.layout) {
    for (const Instruction& inst : *block) {
      if (inst.op != Op::OpLoad) continue;
      const Id variable = Locate(draft_, inst.words[0]).variable;
      if (forwarded_.contains(variable)) still_read.insert(variable);
    }
  }
  return still_read.size() != forwarded_.size();
}

}  // namespace foldry::spirv::opt
