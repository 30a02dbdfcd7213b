#include "tests/graph/random_graph.h"

#include <cmath>
#include <optional>
#include <random>

#include "absl/strings/str_cat.h"
#include "core/graph/ranges.h"
#include "core/graph/verifier.h"
#include "core/scalar/floats.h"
#include "tests/graph/runners.h"

namespace foldry::graph {
namespace {

// Each invocation owns this many elements of a buffer that its kernel writes.
constexpr int kOwned = 4;
constexpr int kMostInvocations = 64;
constexpr int kElements = kOwned * kMostInvocations;
// Buffers: the checksums, a counter, data, and then one of each kind of local memory.
constexpr uint32_t kSums = 0, kCounters = 1, kFirstData = 2, kTile = 5, kScratch = 6;
constexpr int kCountScalar = 0;

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  // Not a standard distribution, whose results differ between libraries.
  int Below(size_t limit) { return static_cast<int>(engine_() % limit); }
  int Between(int low, int high) { return low + Below(high - low + 1); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  template <typename T>
  T Of(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  Type AnyType() {
    return *ParseType(Of<const char*>({"bool", "i8", "i16", "i32", "i32", "i32", "i64", "u8", "u16",
                                       "u32", "u64", "f16", "f32", "f32", "f64", "bf16"}));
  }

  uint64_t Bits(Type type) {
    if (type.is_float()) {
      const double special = Of<double>({0.0, -0.0, INFINITY, -INFINITY, NAN, 3e9, 0.1, 65504});
      return scalar::FromDouble(type.scalar, OneIn(5) ? special : Between(-600, 600) / 4.0);
    }
    const uint64_t edge = type.scalar.sign_bit() - Below(2);
    return Of<uint64_t>({edge, engine_(), static_cast<uint64_t>(Between(-3, 9)),
                         static_cast<uint64_t>(Between(0, 200))}) &
           type.scalar.mask();
  }

 private:
  std::mt19937_64 engine_;
};

class RandomKernel {
 public:
  RandomKernel(Dice& dice, const Program& program, Kernel& kernel)
      : dice_(dice), program_(program), kernel_(kernel), verifier_(program, 0) {}

  void Build(int workgroups, int rows) {
    const NodeId across = workgroups < 0 ? Add(Op::kScalar, {}, {}, kCountScalar) : Int(workgroups);
    Add(Op::kLaunch, {across, Int(rows), Int(1)});
    const auto id = [&](Op op, uint8_t axis) { return Add({.op = op, .part = axis}); };
    const int width = static_cast<int>(kernel_.workgroup_size[0]);
    size_ = static_cast<int>(kernel_.invocations());
    local_ = MultiplyAdd(id(Op::kLocalId, 1), width, id(Op::kLocalId, 0));
    const NodeId group = MultiplyAdd(id(Op::kWorkgroupId, 1), 4, id(Op::kWorkgroupId, 0));
    const NodeId place = MultiplyAdd(group, size_, local_);
    const NodeId mirrored = MultiplyAdd(group, size_, Add(Op::kSub, {Int(size_ - 1), local_}));
    const NodeId reversed = Add(Op::kSub, {Int(kMostInvocations - 1), place});
    const NodeId transposed = MultiplyAdd(local_, 8, group);
    for (uint32_t buffer = 0; buffer < kTile; ++buffer) {
      const NodeId other = dice_.Of<NodeId>({mirrored, mirrored, reversed, transposed});
      owner_[buffer] = dice_.OneIn(5) ? other : place;
    }
    read_only_ = dice_.OneIn(3) ? dice_.Between(kFirstData, kTile - 1) : 0;
    shared_atomic_ = dice_.OneIn(4) ? std::optional(dice_.Of<Op>({Op::kAtomicAdd, Op::kAtomicMin,
                                                                  Op::kAtomicMax, Op::kAtomicXor}))
                                    : std::nullopt;
    uniform_ = {group, id(Op::kWorkgroupCount, 0), Add(Op::kScalar, {}, {}, 1),
                Add({.op = Op::kField, .field = {Field::kExtent, 0}})};
    values_ = uniform_;
    values_.insert(values_.end(), {place, local_, id(Op::kGlobalId, 0), id(Op::kGlobalId, 1),
                                   Add(Op::kScalar, {}, {}, 2), Add(Op::kScalar, {}, {}, 3)});
    Block(dice_.Between(6, 14), {});
    if (const absl::Status status = std::move(verifier_).Finish(kernel_); !status.ok())
      std::abort();
  }

 private:
  struct Context {
    int depth = 0;
    bool uniform = true;  // barriers are allowed
    bool may_break = false;
  };

  NodeId Add(Node node) { return verifier_.Add(node).value(); }
  NodeId Add(Op op, std::initializer_list<NodeId> operands, Type type = {},
             uint64_t immediate = 0) {
    return Add(Node::Make(op, type, operands, immediate));
  }
  NodeId Constant(Type type, uint64_t bits) {
    const NodeId lane = Add(Op::kConst, {}, type.lane(), bits & type.scalar.mask());
    return type.is_vector() ? Add(Op::kSplat, {lane}, type) : lane;
  }
  NodeId Int(int value) { return Constant(kI32, value); }
  NodeId MultiplyAdd(NodeId a, int factor, NodeId b) {
    return Add(Op::kAdd, {Add(Op::kMul, {a, Constant(verifier_.type(a), factor)}), b});
  }
  NodeId Masked(int mask) { return Add(Op::kAnd, {Value(kI32), Int(mask)}); }

  // An earlier value, most likely a recent one, made to fit the type.
  NodeId Value(Type type) {
    if (dice_.OneIn(6)) return Constant(type, dice_.Bits(type));
    NodeId id = values_[values_.size() - 1 - dice_.Below(1 + dice_.Below(values_.size()))];
    if (verifier_.type(id) == type) return id;
    const Type had = verifier_.type(id);
    if (had.is_vector() && had.lanes != type.lanes) id = Extract(id);
    id = Add(Op::kCast, {id}, {type.scalar, verifier_.type(id).lanes});
    if (verifier_.type(id) == type) return id;
    Node insert = Node::Make(Op::kInsert, {}, {Add(Op::kSplat, {id}, type), Value(type.lane())});
    insert.part = dice_.Below(type.lanes);
    return Add(insert);
  }

  NodeId Extract(NodeId vector) {
    Node extract = Node::Make(Op::kExtract, {}, {vector});
    extract.part = dice_.Below(verifier_.type(vector).lanes);
    return Add(extract);
  }

  NodeId Condition() {
    if (dice_.OneIn(4)) return Value(kBool);
    return Add(dice_.Of<Op>({Op::kLt, Op::kLe, Op::kNe}),
               {Value(kI32), Int(dice_.Between(-2, 40))});
  }

  // A NaN's bits are unspecified, so they must not become visible.
  NodeId WithoutNan(NodeId id) {
    const Type type = verifier_.type(id);
    return type.is_float() ? Add(Op::kSelect, {Add(Op::kEq, {id, id}), id, Constant(type, 0)}) : id;
  }

  NodeId Arithmetic() {
    Type type = dice_.AnyType();
    if (dice_.OneIn(6)) type.lanes = dice_.Between(2, 5);
    const OpClassInfo& all = Info(OpClass::kArithmetic);
    const auto op =
        static_cast<Op>(dice_.Between(static_cast<int>(all.first), static_cast<int>(all.last)));
    const bool fits = Has(op, type.is_bool() ? kBools : type.is_float() ? kFloats : kIntegers);
    if (!fits || Has(op, kApproximate)) return Arithmetic();
    if (op == Op::kCast) return Value(type);
    if (op == Op::kBitcast) return Add(op, {WithoutNan(Value(type))}, type.as_unsigned());
    if (op == Op::kSelect) return Add(op, {Condition(), Value(type), Value(type)});
    if (op == Op::kFma) {
      // Vulkan may round the product, so it is kept exact.
      const auto small = [&] { return Add(Op::kCast, {Masked(31)}, type.lane()); };
      return Add(op, {small(), small(), Value(type.lane())});
    }
    return Info(op).min_operands == 1 ? Add(op, {Value(type)})
                                      : Add(op, {Value(type), Value(type)});
  }

  // What tensor layouts make, with terms of either sign.
  NodeId IndexMath() {
    const Type type =
        dice_.OneIn(3) ? *ParseType(dice_.Of<const char*>({"i8", "u8", "u32", "i64"})) : kI32;
    const int divisor = dice_.Of<int>({2, 3, 4, 8, 12, -4});
    NodeId sum = Constant(type, dice_.Between(-4, 30));
    for (int terms = dice_.Between(1, 3); terms > 0; --terms) {
      const NodeId term =
          dice_.OneIn(4) ? Value(type) : Add(Op::kCast, {values_[dice_.Below(9)]}, type);
      sum = MultiplyAdd(term, dice_.Of<int>({1, 1, -1, 2, divisor, 3 * divisor, -divisor}), sum);
    }
    const NodeId by = Constant(type, divisor);
    const NodeId quotient = Add(Op::kDiv, {sum, by}), remainder = Add(Op::kRem, {sum, by});
    const NodeId again = Constant(type, dice_.Between(2, 4));
    return dice_.Of<NodeId>({quotient, remainder, Add(Op::kDiv, {quotient, again}),
                             Add(Op::kRem, {remainder, again}),
                             MultiplyAdd(quotient, divisor + dice_.Below(2), remainder)});
  }

  NodeId Own(uint32_t buffer, int lanes = 1) {
    const NodeId within = lanes == 1 ? Masked(kOwned - 1) : Int(dice_.Below(kOwned - lanes + 1));
    const NodeId index = MultiplyAdd(owner_[buffer], kOwned, within);
    return dice_.OneIn(5) ? Add(Op::kCast, {index}, kI64) : index;
  }

  NodeId MaybeGated(Node node) {
    if (dice_.OneIn(3)) node.operand[node.operand_count++] = Condition();
    if (node.op == Op::kLoad && node.operand_count == 2 && dice_.OneIn(2)) {
      node.operand[node.operand_count++] = Value(node.type);
    }
    return Add(node);
  }

  void Observe(NodeId id) {
    values_.push_back(id);
    if (verifier_.type(id).is_vector()) id = Extract(id);
    const Type type = verifier_.type(id);
    if (type.is_float()) id = Add(Op::kBitcast, {WithoutNan(id)}, type.as_unsigned());
    const NodeId index = Add(Op::kMul, {owner_[kSums], Int(kOwned)});
    const NodeId sum =
        MultiplyAdd(Add(Op::kLoad, {index}, {}, kSums), 1000003, Add(Op::kCast, {id}, kU64));
    Add(Op::kStore, {index, sum}, {}, kSums);
  }

  void Access() {
    const uint32_t buffer = dice_.OneIn(4) ? kScratch : dice_.Between(kFirstData, kTile - 1);
    Type type = program_.buffers[buffer].type;
    const int lanes =
        !type.is_vector() && buffer != kScratch && dice_.OneIn(4) ? dice_.Between(2, 4) : 1;
    if (lanes > 1) type.lanes = lanes;
    const NodeId index = buffer == kScratch     ? Masked(3)
                         : buffer == read_only_ ? Masked(kElements / 2 - 1)
                                                : Own(buffer, lanes);
    if (buffer == read_only_ || dice_.OneIn(2)) {
      Observe(MaybeGated(Node::Make(Op::kLoad, type, {index}, buffer)));
    } else {
      MaybeGated(Node::Make(Op::kStore, {}, {index, WithoutNan(Value(type))}, buffer));
    }
  }

  void Atomic() {
    const Type type = program_.buffers[kCounters].type;
    if (shared_atomic_) {
      MaybeGated(Node::Make(*shared_atomic_, {}, {Masked(7), Value(type)}, kCounters));
      return;
    }
    const OpClassInfo& all = Info(OpClass::kAtomic);
    const auto op =
        static_cast<Op>(dice_.Between(static_cast<int>(all.first), static_cast<int>(all.last)));
    Node node = Node::Make(op, {}, {Own(kCounters), Value(type)}, kCounters);
    if (op == Op::kAtomicCompareExchange) {
      if (dice_.OneIn(2)) node.operand[1] = Add(Op::kLoad, {node.operand[0]}, {}, kCounters);
      node.operand[node.operand_count++] = Value(type);
    }
    Observe(MaybeGated(node));
  }

  void ExchangeThroughTile() {
    const Type type = program_.buffers[kTile].type;
    MaybeGated(Node::Make(Op::kStore, {}, {local_, Value(type)}, kTile));
    Add(Op::kBarrier, {});
    Observe(Add(Op::kLoad, {Masked(7)}, {}, kTile));
    Add(Op::kBarrier, {});
  }

  void Nest(Context context) {
    context.uniform = context.uniform && dice_.OneIn(2);
    ++context.depth;
    const NodeId count = dice_.OneIn(3)    ? Int(dice_.Between(-1, 3))
                         : context.uniform ? Add(Op::kAnd, {dice_.Of(uniform_), Int(3)})
                                           : Masked(3);
    if (dice_.OneIn(2)) {
      context.may_break = !context.uniform;
      const NodeId counter = Add(Op::kLoop, {count});
      values_.push_back(counter);
      Block(dice_.Between(1, 4), context);
      values_.pop_back();
    } else {
      Add(Op::kIf, {context.uniform ? Add(Op::kLt, {count, Int(2)}) : Condition()});
      Block(dice_.Between(1, 4), context);
      if (dice_.OneIn(2)) {
        Add(Op::kElse, {});
        Block(dice_.Between(1, 3), context);
      }
    }
    Add(Op::kEnd, {});
  }

  void Leave(Context context) {
    const bool guarded = context.depth == 0 || !dice_.OneIn(4);
    if (guarded) Add(Op::kIf, {Add(Op::kEq, {Add(Op::kXor, {Masked(7), local_}), Int(1)})});
    Add(context.may_break && !dice_.OneIn(3) ? Op::kBreak : Op::kReturn, {});
    if (guarded) Add(Op::kEnd, {});
  }

  void Block(int statements, Context context) {
    const size_t outer_values = values_.size();
    for (; statements > 0; --statements) {
      const int choice = dice_.Below(20);
      if (choice < 6) {
        values_.push_back(Arithmetic());
        Observe(Arithmetic());
      } else if (choice < 9) {
        Observe(IndexMath());
      } else if (choice < 13) {
        Access();
      } else if (choice < 14) {
        Atomic();
      } else if (choice < 17 && context.depth < 3) {
        Nest(context);
      } else if (choice < 19 && context.uniform) {
        ExchangeThroughTile();
      } else if (dice_.OneIn(8)) {
        Add(Op::kAssert, {Add(Op::kNe, {Add(Op::kOr, {Value(kI32), Int(1)}), Int(2)})});
      } else {
        Leave(context);
      }
    }
    values_.resize(outer_values);
  }

  Dice& dice_;
  const Program& program_;
  Kernel& kernel_;
  KernelVerifier verifier_;
  int size_ = 0;
  NodeId local_{};
  std::array<NodeId, kTile> owner_{};  // by buffer: a number that no other invocation has
  uint32_t read_only_ = 0;             // a buffer that is read anywhere, if not 0
  std::optional<Op> shared_atomic_;    // if the counters are shared, the one way they change
  std::vector<NodeId> values_, uniform_;
};

void Declare(Dice& dice, RandomCase& made) {
  const auto element = [&] {
    return Type{dice.AnyType().scalar, static_cast<uint8_t>(dice.OneIn(6) ? 3 : 1)};
  };
  for (uint32_t slot = 0; slot < kTile; ++slot) {
    const Type type = slot == kSums       ? kU64
                      : slot == kCounters ? dice.Of<Type>({kI32, kU32, kI64, kU64})
                                          : element();
    std::string bytes;
    for (int i = 0; i < kElements * type.lanes; ++i) {
      const uint64_t bits = dice.Bits(type);
      bytes.append(reinterpret_cast<const char*>(&bits), type.lane_bytes());
    }
    made.arguments.buffers.push_back(Dense(bytes, {kElements}));
    Buffer buffer{absl::StrCat("b", slot), Space::kArgument, type, 2 * slot, 1};
    if (dice.OneIn(2)) buffer.bound = made.arguments.buffers.back().fields;
    made.program.buffers.push_back(buffer);
  }
  made.program.buffers.push_back({"tile", Space::kWorkgroup, element(), 0, 0, 8});
  made.program.buffers.push_back({"scratch", Space::kPrivate, element(), 0, 0, 4});

  for (const auto& [low, high] :
       {std::pair(0, 4), std::pair(dice.Between(-9, 5), 200), std::pair(0, 9)}) {
    made.program.scalars.push_back({"", kI32, BitsOf(kI32, low), BitsOf(kI32, high)});
    made.arguments.scalars.push_back(BitsOf(kI32, dice.Between(low, std::min(high, low + 20))));
  }
  made.program.scalars.push_back({"", dice.AnyType()});
  made.arguments.scalars.push_back(dice.Bits(made.program.scalars.back().type));
  for (size_t i = 0; i < made.program.scalars.size(); ++i) {
    made.program.scalars[i].name = absl::StrCat("s", i);
    if (dice.OneIn(3)) made.program.scalars[i].bound = made.arguments.scalars[i];
  }
}

}  // namespace

RandomCase RandomGraph(uint32_t seed) {
  Dice dice(seed);
  RandomCase made;
  Declare(dice, made);
  std::array<uint32_t, 3> size{};
  int workgroups = 0, rows = 0;
  for (int i = 0, count = dice.Between(1, 3); i < count; ++i) {
    if (i == 0 || dice.OneIn(8)) {
      size = dice.Of<std::array<uint32_t, 3>>({{8, 1, 1}, {4, 2, 1}, {3, 1, 1}, {1, 1, 1}});
      rows = dice.Between(1, 2);
    }
    // -1 stands for the scalar.
    if (i == 0 || dice.OneIn(3)) workgroups = dice.Of<int>({-1, 1, 2, 3, 4});
    made.program.kernels.push_back({absl::StrCat("k", i), size});
    RandomKernel(dice, made.program, made.program.kernels.back()).Build(workgroups, rows);
  }
  return made;
}

}  // namespace foldry::graph
