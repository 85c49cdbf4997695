// A pass of the user's own, which rewrites the expressions in loops once they are vectors.
#pragma once

#include "weft/ir/statement.hpp"
#include "weft/lower/code.hpp"
#include "weft/lower/program.hpp"

#include <string>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// Throws unless `result` can stand where `given` stood.
inline void check_replacement(const std::string& pass, const Value& given, const Value& result) {
  if (result.type() != given.type())
    fail("the pass '{}' replaces {}, of type {}, with {}, of type {}. Return code of the type that it was given.",
         {pass, to_string(given), to_string(given.type()), to_string(result), to_string(result.type())});
  HashSet<const Entity*> in_scope;
  walk(given, [&](const Value& node) {
    if (node->subject) in_scope.insert(node->subject.get());
    return true;
  });
  walk(result, [&](const Value& node) {
    if (!node->subject || in_scope.contains(node->subject.get())) return true;
    const bool is_foreign = node.is(Kind::variable) ? !is_known_at_call(node)
                            : node.is(Kind::call)   ? static_cast<bool>(subject<Operation>(node).declaration)
                                                    : !node.is(Kind::shuffle);
    if (is_foreign)
      fail("the pass '{}' brings '{}' into {}. Build its result from the parts of the code that it was given, "
           "params and the built-in operations.",
           {pass, name_of(node), to_string(given)});
    return true;
  });
}

/// Sizes, bounds and whatever leaves the kernel stay as they are: other passes have relied on their form.
inline void rewrite_loops(Block& body, const std::string& pass, Transform replace) {
  const auto offer = [&](const Value& node) {
    const Operation* operation = node.is(Kind::call) ? &subject<Operation>(node) : nullptr;
    if (node.type() == pointer_type ||
        (operation && (operation->effect == Effect::memory || operation->linkage == Linkage::external)))
      return node;
    Value result = replace(node);
    if (result.get() != node.get()) check_replacement(pass, node, result);
    return result;
  };
  for_each_statement(body, [&](Statement& statement) {
    if (statement.as<Loop>() || statement.as<Allocate>()) return;
    for_each_value(statement, [&](Value& value) { value = rewrite(value, [](const Value&) { return true; }, offer); });
  });
}

template <class Lambda> struct HeldPass : UserPass {
  HeldPass(std::string label, const Lambda& original, const Location& caller)
      : UserPass(std::move(label)), lambda(original), where(caller) {}

  void run(Block& body) const override {
    const auto replace = [&](const Value& node) -> Value {
      const Code result = lambda(Access::make<Code>(node));
      return Access::inside(result);
    };
    at_location(where, [&] { rewrite_loops(body, name, replace); });
  }

  Lambda lambda;
  Location where;
};

} // namespace detail

/// A step of lowering, to be given to `build`.
class Pass {
public:
  /// `lambda` receives each expression as a `Code`, operands first, and returns it or what replaces it. It is copied,
  /// and runs during `build`.
  template <class Lambda>
  Pass(std::string name, const Lambda& lambda, detail::Location where = detail::Location::current()) {
    using Kept = std::decay_t<const Lambda>;
    constexpr bool rewrites = std::is_invocable_r_v<Code, const Kept&, const Code&>;
    static_assert(rewrites, "weft: a pass's lambda takes a const Code& and returns a Code. "
                            "To leave code as it is, return it.");
    if constexpr (rewrites) inside_ = share(detail::HeldPass<Kept>(std::move(name), lambda, where));
  }

private:
  friend detail::Access;
  detail::Ref<detail::UserPass> inside_;
};

} // namespace weft
