// The expression graph: immutable, shared nodes that compare by structure.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/support/error.hpp"
#include "weft/support/hash_map.hpp"
#include "weft/support/limits.hpp"
#include "weft/support/ref.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// Each operation means what docs/semantics.md says, for all operands; `ir/arithmetic.hpp` defines it.
enum class Kind : std::uint8_t {
  constant, ///< the payload is the value
  variable, ///< the subject is a Symbol

  cast,
  bit_cast,
  negate,
  bit_not,
  logical_not,
  add,
  sub,
  mul,
  div,
  mod,
  floor_div,
  floor_mod,
  ceil_div,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
  logical_and,
  logical_or,
  select, ///< these guard reads until `check_accesses` makes guards explicit
  call,   ///< the subject is an Operation
  size,   ///< its operand, which is known to lie in [0, limits::size)

  // Only in the stage graph.
  read,      ///< (indices..., guard): the subject is a Stage, and the payload one of its slots
  reduce,    ///< see `ir/reduction.hpp`
  unchecked, ///< (index): waives the check
  invoke,    ///< (operands..., guard): a call that must not run unless asked for; see `ir/invoke.hpp`
  checked,   ///< (index, extent, guard): the index, once tested; the subject is a Failure

  bundle, ///< several expressions, so that one traversal covers them all; never part of a program

  // Only in loops.
  load,      ///< (index, guard): the subject is a Buffer; 0 where the guard is false
  address,   ///< (index): the subject is a Buffer
  ramp,      ///< (base, stride)
  broadcast, ///< (value)
  shuffle,   ///< (vectors...): the subject is the Lanes to take from their concatenation
};

/// What an expression contains, cached in each node so that traversals can skip the rest.
enum class Feature : std::uint8_t { read = 1, reduce = 2, load = 4, call = 8, checked = 16, invoke = 32 };

/// Something with an identity of its own that nodes refer to.
struct Entity : Counted {
  explicit Entity(std::string label = {}) : name(std::move(label)) {}

  std::string name;
  /// Grows with the time of creation, which gives an order that is the same on every run.
  std::uint64_t serial = next_serial();

private:
  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
  }
};

enum class SymbolRole : std::uint8_t {
  dim,       ///< a size that is known at the call
  parameter, ///< any other scalar that is known at the call
  local,     ///< an index, a loop variable or a named value
  loaded,    ///< a procedure's name for a value from memory, which bounds must leave out as they do a load
};

struct Symbol : Entity {
  Symbol(std::string label, SymbolRole purpose) : Entity(std::move(label)), role(purpose) {}
  SymbolRole role;
};

/// The one subject that compares by its contents, of which a shuffle's payload is a digest.
struct Lanes : Entity {
  explicit Lanes(List<int> picked, std::string label = {}) : Entity(std::move(label)), indices(std::move(picked)) {}
  List<int> indices;
};

/// The levels of local variables start here, above those of all dims and parameters.
inline constexpr std::uint64_t first_local_level = std::uint64_t{1} << 62;

struct Node;
class Value;
using Values = List<Value>;

/// A handle on a node, or null. `==` compares structure; it never builds an expression.
class Value {
public:
  Value() = default;
  explicit Value(Ref<Node> node) : node_(std::move(node)) {}

  const Node* get() const;
  const Node* operator->() const { return get(); }
  explicit operator bool() const { return static_cast<bool>(node_); }
  bool operator==(const Value& other) const;

  const Value& operator[](std::size_t operand) const;
  Type type() const;
  bool is(Kind kind) const;
  bool has(Feature feature) const;

private:
  Ref<Node> node_;
};

struct Node : Counted {
  Kind kind = Kind::constant;
  std::uint8_t features = 0;
  Type type;
  std::uint32_t depth = 1;
  std::size_t hash = 0;
  /// Identifies the newest variable inside, or is 0. Inner loops have newer variables than outer
  /// ones, so this orders terms from invariant to varying, and rules out most dependences at once.
  std::uint64_t level = 0;
  Bits payload = 0;
  Ref<Entity> subject;
  Values operands;
};

inline const Node* Value::get() const { return node_.get(); }
inline const Value& Value::operator[](std::size_t operand) const { return node_->operands[operand]; }
inline Type Value::type() const { return node_->type; }
inline bool Value::is(Kind kind) const { return node_->kind == kind; }
inline bool Value::has(Feature feature) const { return (node_->features & static_cast<std::uint8_t>(feature)) != 0; }

template <std::derived_from<Entity> T> const T& subject(const Value& value) {
  return static_cast<const T&>(*value->subject);
}

/// For two nodes of one kind.
inline bool have_one_subject(const Node& a, const Node& b) {
  if (a.kind != Kind::shuffle) return a.subject == b.subject;
  return static_cast<const Lanes&>(*a.subject).indices == static_cast<const Lanes&>(*b.subject).indices;
}

inline bool Value::operator==(const Value& other) const {
  if (node_ == other.node_) return true;
  if (!node_ || !other.node_ || node_->hash != other->hash) return false;
  List<std::pair<const Node*, const Node*>> pending{{get(), other.get()}};
  HashMap<const Node*, const Node*> matched; // keeps shared graphs from being walked as trees
  while (!pending.empty()) {
    const auto [a, b] = pending.back();
    pending.pop_back();
    if (a->kind != b->kind || a->type != b->type || a->payload != b->payload || !have_one_subject(*a, *b) ||
        a->operands.size() != b->operands.size())
      return false;
    constexpr std::uint32_t shallow = 4;
    if (a->depth > shallow && std::exchange(matched[a], b) == b) continue;
    for (std::size_t i = 0; i < a->operands.size(); ++i)
      if (a->operands[i].get() != b->operands[i].get())
        pending.emplace_back(a->operands[i].get(), b->operands[i].get());
  }
  return true;
}

inline std::size_t hash_of(const Value& value) { return value->hash; }

template <class Mapped> using ValueMap = HashMap<Value, Mapped>;
using ValueSet = HashSet<Value>;

inline std::uint8_t own_features(Kind kind) {
  switch (kind) {
  case Kind::read: return static_cast<std::uint8_t>(Feature::read);
  case Kind::reduce: return static_cast<std::uint8_t>(Feature::reduce);
  case Kind::load:
  case Kind::address: return static_cast<std::uint8_t>(Feature::load);
  case Kind::call: return static_cast<std::uint8_t>(Feature::call);
  case Kind::checked: return static_cast<std::uint8_t>(Feature::checked);
  case Kind::invoke: // like a read, it may not be moved, repeated or evaluated ahead of the kernel
    return static_cast<std::uint8_t>(own_features(Kind::read) | own_features(Kind::call) |
                                     static_cast<std::uint8_t>(Feature::invoke));
  default: return 0;
  }
}

/// Makes a node. The constructors in `ir/make.hpp` work out its type.
inline Value make(Kind kind, Type type, Values operands, Ref<Entity> entity = {}, Bits payload = 0) {
  Node node;
  const auto mix = [&](std::uint64_t word) {
    node.hash = (node.hash ^ word) * 0x9E37'79B9'7F4A'7C15U;
    node.hash ^= node.hash >> 29;
  };
  mix(Bits{static_cast<std::uint8_t>(kind)} << 32 | Bits{static_cast<std::uint8_t>(type.category)} << 24 |
      Bits{type.bits} << 16 | type.lanes);
  mix(payload);
  if (entity && kind != Kind::shuffle) mix(entity->serial);
  node.features = own_features(kind);
  for (const Value& operand : operands) {
    mix(operand->hash);
    node.features |= operand->features;
    node.depth = std::max(node.depth, operand->depth + 1);
    node.level = std::max(node.level, operand->level);
  }
  if (node.depth > limits::depth)
    fail("an expression is more than {} operations deep. Use a reduction, or split it into stages.", {limits::depth});
  if (kind == Kind::variable) {
    const SymbolRole role = static_cast<const Symbol&>(*entity).role;
    node.level = entity->serial + (role >= SymbolRole::local ? first_local_level : 0);
    if (role == SymbolRole::loaded) node.features = own_features(Kind::load);
  }
  node.kind = kind;
  node.type = type;
  node.payload = payload;
  node.subject = std::move(entity);
  node.operands = std::move(operands);
  return Value(share(std::move(node)));
}

/// `value` with other operands of the same types.
inline Value with_operands(const Value& value, Values operands) {
  std::size_t same = 0;
  while (same < operands.size() && operands[same].get() == value[same].get()) ++same;
  if (same == operands.size()) return value;
  return make(value->kind, value.type(), std::move(operands), value->subject, value->payload);
}

} // namespace weft::detail
