#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/text.h"
#include "core/graph/text_lexer.h"
#include "core/graph/verifier.h"
#include "core/graph/word_map.h"
#include "core/scalar/floats.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

using Word = absl::string_view;

// Takes a plain or quoted name off the front of `text`.
std::optional<std::string> ConsumeName(Word& text) {
  size_t end = 0;
  std::string name;
  if (absl::StartsWith(text, "\"")) {
    for (end = 1; end < text.size() && text[end] != '"';) end += text[end] == '\\' ? 2 : 1;
    if (end >= text.size() || !absl::CUnescape(text.substr(1, end - 1), &name)) return std::nullopt;
    ++end;
  } else {
    while (end < text.size() && (absl::ascii_isalnum(text[end]) || text[end] == '_')) ++end;
    if (end == 0) return std::nullopt;
    name = std::string{text.substr(0, end)};
  }
  text.remove_prefix(end);
  return name;
}

// The nodes of a kernel by name. Generators number their names, so those that differ only in a last
// digit share an entry, and a long graph seldom waits on a large hash table.
class ValueNames {
 public:
  void Reset(size_t expected) {
    families_.clear();
    families_.reserve(expected / 8);
  }

  // kNoNode for a new name. The reference holds until another new name is looked up.
  NodeId& operator[](Word name) {
    const bool is_numbered = absl::ascii_isdigit(name.back());
    Family& family = families_[name.substr(0, name.size() - (is_numbered ? 1 : 0))];
    return family.nodes[is_numbered ? name.back() - '0' : 10];
  }

 private:
  struct Family {
    Family() { nodes.fill(kNoNode); }
    std::array<NodeId, 11> nodes;
  };
  WordMap<Family> families_;
};

class TextParser {
 public:
  explicit TextParser(absl::string_view text) : lexer_(text), declarations_(program_) {}

  absl::StatusOr<Program> Parse() && {
    lexer_.NextLine();
    FOLDRY_RETURN_IF_ERROR(Keyword(kTextHeader));
    const Word version_word = lexer_.Peek();
    FOLDRY_ASSIGN_OR_RETURN(version_, Count("the format's version"));
    if (version_ == 0 || version_ > kNewestVersion) {
      return lexer_.Error(version_word, "the graph is of version ", version_,
                          ", and this Foldry reads versions 1 to ", kNewestVersion, "; upgrade it");
    }
    FOLDRY_RETURN_IF_ERROR(EndOfLine());
    while (lexer_.NextLine()) {
      FOLDRY_RETURN_IF_ERROR(Declaration());
      FOLDRY_RETURN_IF_ERROR(EndOfLine());
    }
    if (program_.kernels.empty()) {
      return lexer_.Error(lexer_.Peek(), "the graph has no kernel; add one");
    }
    Canonicalize(program_);
    return std::move(program_);
  }

 private:
  // What a word such as @n, @src or @src.extent.0 refers to.
  struct Reference {
    bool is_buffer = false;
    uint32_t index = 0;
    Field field;
  };

  absl::Status Keyword(Word keyword) {
    if (lexer_.TakeIf(keyword)) return absl::OkStatus();
    return lexer_.Expected(lexer_.Peek(), Quoted(keyword));
  }

  absl::Status EndOfLine() {
    return lexer_.rest().empty() ? absl::OkStatus()
                                 : lexer_.Expected(lexer_.Peek(), "nothing more");
  }

  absl::StatusOr<uint32_t> Count(const char* what) {
    const Word word = lexer_.Take();
    uint32_t count = 0;
    if (!absl::SimpleAtoi(word, &count)) return lexer_.Expected(word, what);
    return count;
  }

  absl::StatusOr<uint32_t> Labelled(Word label) {
    FOLDRY_RETURN_IF_ERROR(Keyword(label));
    return Count("a whole number");
  }

  absl::StatusOr<std::string> Name(Word sigil) {
    const Word word = lexer_.Take();
    Word rest = word;
    std::optional<std::string> name;
    if (absl::ConsumePrefix(&rest, sigil)) name = ConsumeName(rest);
    if (name && rest.empty()) return *std::move(name);
    return lexer_.Expected(word, absl::StrCat("a name such as ", sigil, "x or ", sigil, "\"x y\""));
  }

  absl::Status NeedsVersion2(Word word) const {
    return lexer_.Error(word, word, " is not in version 1; start the graph with \"", kTextHeader,
                        " 2\"");
  }

  absl::StatusOr<Type> TypeOf(Word word) const {
    const std::optional<Type> type = ParseType(word);
    if (!type) return lexer_.Expected(word, "a type such as bool, i32, u8, f32 or f32x4");
    if (type->is_bfloat() && version_ < 2) return NeedsVersion2(word);
    return *type;
  }

  absl::StatusOr<uint64_t> Bits(Type type, Word word) const {
    if (Word digits = word; type.is_float() && absl::ConsumePrefix(&digits, kNanBitsPrefix)) {
      uint64_t bits = 0;
      if (absl::SimpleHexAtoi(digits, &bits) && bits <= type.scalar.mask() &&
          std::isnan(scalar::ToDouble(type.scalar, bits))) {
        return bits;
      }
      return lexer_.Expected(digits, "the bits of a NaN in hexadecimal");
    }
    absl::StatusOr<uint64_t> bits = scalar::Parse(type.scalar, word);
    if (!bits.ok()) return lexer_.At(word, bits.status());
    return bits;
  }

  absl::StatusOr<Reference> Resolve(Word word) {
    if (const auto found = resolved_.find(word); found != resolved_.end()) return found->second;
    FOLDRY_ASSIGN_OR_RETURN(const Reference reference, ResolveAnew(word));
    return resolved_[word] = reference;
  }

  absl::StatusOr<Reference> ResolveAnew(Word word) const {
    Word rest = word;
    std::optional<std::string> name;
    if (absl::ConsumePrefix(&rest, "@")) name = ConsumeName(rest);
    if (!name) return lexer_.Expected(word, "a name such as @x");
    const auto found = declared_.find(*name);
    if (found == declared_.end()) {
      return lexer_.Error(word, "no buffer or scalar above is named ", Quoted(*name));
    }
    Reference reference = found->second;
    if (rest.empty()) return reference;
    const std::optional<Field> field = rest[0] == '.' ? Field::Parse(rest.substr(1)) : std::nullopt;
    if (!reference.is_buffer || !field) {
      return lexer_.Expected(rest, "a buffer's field such as .extent.0, .stride.1 or .host");
    }
    reference.field = *field;
    return reference;
  }

  // A scalar or a field, as a node.
  absl::StatusOr<Node> Input(Word word) {
    FOLDRY_ASSIGN_OR_RETURN(const Reference reference, Resolve(word));
    if (reference.is_buffer && reference.field.kind == Field::kNone) {
      return lexer_.Expected(word, "a scalar, or a field such as @x.extent.0");
    }
    return Node{.op = reference.is_buffer ? Op::kField : Op::kScalar,
                .field = reference.field,
                .immediate = reference.index};
  }

  absl::Status Declaration() {
    const Word keyword = lexer_.Take();
    const Word subject = lexer_.Peek();
    if (keyword == "kernel") return KernelDeclaration();
    if (keyword == "buffer") return BufferDeclaration(Space::kArgument);
    if (keyword == "workgroup") return BufferDeclaration(Space::kWorkgroup);
    if (keyword == "private") return BufferDeclaration(Space::kPrivate);
    if (keyword == "temporary") {
      return version_ < 2 ? NeedsVersion2(keyword) : TemporaryDeclaration();
    }
    if (keyword == "scalar") return ScalarDeclaration();
    if (keyword == "bind") return Binding();
    if (keyword == "name") {
      FOLDRY_ASSIGN_OR_RETURN(std::string name, Name(""));
      return lexer_.At(subject, declarations_.SetName(std::move(name)));
    }
    if (keyword == "max_workgroups") {
      FOLDRY_ASSIGN_OR_RETURN(program_.max_workgroups, Count("a whole number"));
      return absl::OkStatus();
    }
    return lexer_.Expected(
        keyword,
        "name, buffer, temporary, workgroup, private, scalar, bind, max_workgroups or kernel");
  }

  absl::Status BufferDeclaration(Space space) {
    const Word subject = lexer_.Peek();
    Buffer buffer{.space = space};
    FOLDRY_ASSIGN_OR_RETURN(buffer.name, Name("@"));
    FOLDRY_ASSIGN_OR_RETURN(buffer.type, TypeOf(lexer_.Take()));
    if (space == Space::kArgument) {
      FOLDRY_ASSIGN_OR_RETURN(buffer.slot, Labelled("slot"));
      FOLDRY_ASSIGN_OR_RETURN(buffer.rank, Labelled("rank"));
    } else if (buffer.is_local()) {
      FOLDRY_ASSIGN_OR_RETURN(buffer.size, Labelled("size"));
    }
    declared_[buffer.name] = {true, static_cast<uint32_t>(program_.buffers.size())};
    return lexer_.At(subject, declarations_.Add(std::move(buffer)));
  }

  // Its size follows on the same line, or after lines that compute it.
  absl::Status TemporaryDeclaration() {
    FOLDRY_RETURN_IF_ERROR(BufferDeclaration(Space::kTemporary));
    verifier_.emplace(program_, 0);
    values_.Reset(0);
    if (lexer_.rest().empty()) {
      while (lexer_.NextLine() && lexer_.Peek()[0] == '%') FOLDRY_RETURN_IF_ERROR(NodeLine());
    }
    const Word keyword = lexer_.Peek();
    FOLDRY_RETURN_IF_ERROR(Keyword("size"));
    if (lexer_.rest().empty() || lexer_.rest().size() > 3) {
      return lexer_.Error(keyword, "a size is the product of one to three counts");
    }
    Node counts{.op = Op::kLaunch};
    FOLDRY_RETURN_IF_ERROR(Operands(counts));
    PadCounts(counts);
    FOLDRY_RETURN_IF_ERROR(lexer_.At(keyword, verifier_->Add(counts).status()));
    return lexer_.At(keyword, std::move(*verifier_).FinishSize(program_.buffers.back()));
  }

  void PadCounts(Node& launch) {
    while (launch.operand_count < 3) {
      launch.operand[launch.operand_count++] = *verifier_->Add(Node::Make(Op::kConst, kI32, {}, 1));
    }
  }

  absl::Status ScalarDeclaration() {
    const Word subject = lexer_.Peek();
    Scalar scalar;
    FOLDRY_ASSIGN_OR_RETURN(scalar.name, Name("@"));
    FOLDRY_ASSIGN_OR_RETURN(scalar.type, TypeOf(lexer_.Take()));
    if (lexer_.TakeIf("range")) {
      FOLDRY_ASSIGN_OR_RETURN(scalar.min, Bits(scalar.type, lexer_.Take()));
      FOLDRY_ASSIGN_OR_RETURN(scalar.max, Bits(scalar.type, lexer_.Take()));
    }
    declared_[scalar.name] = {false, static_cast<uint32_t>(program_.scalars.size())};
    return lexer_.At(subject, declarations_.Add(std::move(scalar)));
  }

  absl::Status Binding() {
    const Word subject = lexer_.Take();
    FOLDRY_ASSIGN_OR_RETURN(const Node input, Input(subject));
    const bool is_field = input.op == Op::kField;
    const Type type = is_field ? input.field.type() : program_.scalars[input.immediate].type;
    FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, Bits(type, lexer_.Take()));
    return lexer_.At(subject, is_field
                                  ? BindField(program_.buffers[input.immediate], input.field, bits)
                                  : BindScalar(program_.scalars[input.immediate], bits));
  }

  absl::Status KernelDeclaration() {
    const Word subject = lexer_.Peek();
    FOLDRY_ASSIGN_OR_RETURN(const std::string name, Name(""));
    std::array<uint32_t, 3> size{1, 1, 1};
    if (lexer_.TakeIf("size")) {
      for (int axis = 0; axis == 0 || (axis < 3 && !lexer_.rest().empty()); ++axis) {
        FOLDRY_ASSIGN_OR_RETURN(size[axis], Count("a workgroup size"));
      }
    }
    FOLDRY_RETURN_IF_ERROR(EndOfLine());
    FOLDRY_RETURN_IF_ERROR(lexer_.At(subject, declarations_.AddKernel(name, size)));
    // A guess, and only for the first kernel, which is often the only one.
    const size_t expected_nodes = program_.kernels.size() == 1 ? lexer_.unread_bytes() / 24 : 0;
    verifier_.emplace(program_, expected_nodes);
    values_.Reset(expected_nodes);
    while (lexer_.NextLine()) {
      const Word first = lexer_.Peek();
      if (verifier_->depth() == 0 && lexer_.TakeIf("end")) {
        return lexer_.At(first, std::move(*verifier_).Finish(program_.kernels.back()));
      }
      if (first == "kernel") break;
      FOLDRY_RETURN_IF_ERROR(NodeLine());
    }
    return lexer_.Error(lexer_.Peek(), "kernel ", Quoted(name),
                        " is still open; it, each if and each loop need an \"end\"");
  }

  absl::Status NodeLine() {
    Word result;
    NodeId* named = nullptr;
    if (lexer_.Peek()[0] == '%') {
      result = lexer_.Take();
      FOLDRY_RETURN_IF_ERROR(Keyword("="));
      named = &values_[result];
      if (*named != kNoNode && verifier_->InScope(*named)) {
        return lexer_.Error(result, Quoted(result), " is already defined; choose another name");
      }
    }
    const Word mnemonic = lexer_.Take();
    const bool mirrored = mnemonic == "gt" || mnemonic == "ge";
    const std::optional<Op> op =
        OpFromMnemonic(mirrored ? (mnemonic == "gt" ? "lt" : "le") : mnemonic);
    if (!op) return lexer_.Expected(mnemonic, "an operation");
    const auto refuse = [&](const absl::Status& status) {
      return lexer_.Error(mnemonic, mnemonic, result.empty() ? "" : " ",
                          absl::CEscape(result.substr(0, 60)), ": ", status.message());
    };

    Node node{.op = *op};
    const Word next = lexer_.Peek();
    const bool is_word = !next.empty() && absl::ascii_isalpha(next[0]);
    if (is_word && ParseType(next)) {
      FOLDRY_ASSIGN_OR_RETURN(node.type, TypeOf(lexer_.Take()));
    }
    FOLDRY_RETURN_IF_ERROR(Attribute(node));
    // A launch may leave out y and z.
    const size_t count = lexer_.rest().size();
    const bool short_launch = *op == Op::kLaunch && count > 0 && count < 3;
    if (const absl::Status status = CheckOperandCount(*op, short_launch ? 3 : count);
        !status.ok()) {
      return refuse(status);
    }
    FOLDRY_RETURN_IF_ERROR(Operands(node));
    if (short_launch) PadCounts(node);
    if (mirrored) std::swap(node.operand[0], node.operand[1]);

    const absl::StatusOr<NodeId> id = verifier_->Add(node);
    if (!id.ok()) return refuse(id.status());
    if (named == nullptr) return absl::OkStatus();
    if (!Has(*op, kHasValue)) return refuse(Invalid("it has no value to name"));
    *named = *id;
    return absl::OkStatus();
  }

  // What comes before the operands.
  absl::Status Attribute(Node& node) {
    const Word word = lexer_.Peek();
    if (node.op == Op::kConst) {
      if (node.type.is_void()) return TypeOf(word).status();
      FOLDRY_ASSIGN_OR_RETURN(node.immediate, Bits(node.type, lexer_.Take()));
    } else if (Isa(node.op, OpClass::kInput)) {
      FOLDRY_ASSIGN_OR_RETURN(const Node input, Input(lexer_.Take()));
      if (input.op != node.op)
        return lexer_.Expected(word, absl::StrCat("a ", Info(node.op).mnemonic));
      node.field = input.field;
      node.immediate = input.immediate;
    } else if (node.names_buffer()) {
      FOLDRY_ASSIGN_OR_RETURN(const Reference reference, Resolve(lexer_.Take()));
      if (!reference.is_buffer || reference.field.kind != Field::kNone) {
        return lexer_.Expected(word, "a buffer");
      }
      node.immediate = reference.index;
    } else if (Isa(node.op, OpClass::kAxis)) {
      if (word != "x" && word != "y" && word != "z") return lexer_.Expected(word, "x, y or z");
      node.part = lexer_.Take()[0] - 'x';
    } else if (Isa(node.op, OpClass::kLane)) {
      FOLDRY_ASSIGN_OR_RETURN(const uint32_t lane, Count("a lane's number"));
      node.part = std::min(lane, kMaxLanes);
    }
    return absl::OkStatus();
  }

  absl::Status Operands(Node& node) {
    const absl::Span<const Word> words = lexer_.rest();
    node.operand_count = words.size();
    for (size_t i = 0; i < words.size(); ++i) {
      FOLDRY_ASSIGN_OR_RETURN(node.operand[i], TypedOperand(lexer_.Take()));
    }
    for (size_t i = 0; i < words.size(); ++i) {
      if (node.operand[i] != kNoNode) continue;
      FOLDRY_ASSIGN_OR_RETURN(node.operand[i], Literal(LiteralType(node, i, words[i]), words[i]));
    }
    return absl::OkStatus();
  }

  // Gives kNoNode for a number that takes its type from its place.
  absl::StatusOr<NodeId> TypedOperand(Word word) {
    if (word[0] == '%') {
      if (const NodeId id = values_[word]; id != kNoNode) return id;
      return lexer_.Error(word, Quoted(word), " is not defined above in this kernel");
    }
    if (word[0] == '@') {
      FOLDRY_ASSIGN_OR_RETURN(Node input, Input(word));
      absl::StatusOr<NodeId> id = verifier_->Add(input);
      if (!id.ok()) return lexer_.At(word, id.status());
      return id;
    }
    const size_t colon = word.find(':');
    if (colon == word.npos) return kNoNode;
    FOLDRY_ASSIGN_OR_RETURN(const Type type, TypeOf(word.substr(colon + 1)));
    return Literal(type, word.substr(0, colon));
  }

  absl::StatusOr<NodeId> Literal(Type type, Word word) {
    FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, Bits(type, word));
    const NodeId lane = *verifier_->Add(Node::Make(Op::kConst, type.lane(), {}, bits));
    return type.is_vector() ? *verifier_->Add(Node::Make(Op::kSplat, type, {lane})) : lane;
  }

  Type LiteralType(const Node& node, size_t position, Word word) const {
    if (Isa(node.op, OpClass::kMemory)) {
      if (position == 0) return kI32;
      if (static_cast<int>(position) == GateOperand(node.op)) return kBool;
      return node.type.is_void() ? program_.buffers[node.immediate].type : node.type;
    }
    const size_t first_peer = node.op == Op::kSelect ? 1 : 0;
    if (position < first_peer) return kBool;
    if (node.op == Op::kSubgroupShuffle && position == 1) return kI32;
    for (size_t i = first_peer; i < node.operand_count; ++i) {
      if (node.operand[i] == kNoNode) continue;
      const Type peer = verifier_->type(node.operand[i]);
      if (!peer.is_void()) return node.op == Op::kInsert ? peer.lane() : peer;
    }
    if (word == "true" || word == "false") return kBool;
    if (!node.type.is_void() && !Isa(node.op, OpClass::kConvert) &&
        !Isa(node.op, OpClass::kCompare)) {
      return node.op == Op::kSplat ? node.type.lane() : node.type;
    }
    return absl::StrContains(word, '.') ? kF32 : kI32;
  }

  Lexer lexer_;
  uint32_t version_ = 0;
  Program program_;
  DeclarationVerifier declarations_;
  absl::flat_hash_map<std::string, Reference> declared_;
  WordMap<Reference> resolved_;
  // Of the kernel or the size under way.
  std::optional<KernelVerifier> verifier_;
  ValueNames values_;
};

}  // namespace

bool IsTextGraph(absl::string_view text) {
  Lexer lexer(text);
  return lexer.NextLine() && lexer.Peek() == kTextHeader;
}

absl::StatusOr<Program> ParseText(absl::string_view text) { return TextParser(text).Parse(); }

}  // namespace foldry::graph
