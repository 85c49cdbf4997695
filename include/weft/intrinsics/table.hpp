// Tables of rules, as targets and the portable expansions write them.
//
//   erase_table(hana::make_map(row(op::sqrt, []<class T>(Expr<T> x) { return native<T>("sqrt", x); })))
#pragma once

#include "weft/intrinsics/operations.hpp"
#include "weft/intrinsics/rule.hpp"

#include <boost/hana/for_each.hpp>
#include <boost/hana/map.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/type.hpp>

#include <string>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <IntrinsicTag Tag, class Lambda> constexpr auto row(Tag, Lambda lambda) {
  return boost::hana::make_pair(boost::hana::type_c<Tag>, std::move(lambda));
}

/// Tables leave out the 16-bit floats, which are computed in float.
template <class... Ts> constexpr Types<Ts...> tabulated(Types<Ts...>) { return {}; }
template <class... Ts> constexpr Types<Ts...> tabulated(Types<f16, bf16, Ts...>) { return {}; }

/// `table` is a Hana map from `hana::type_c<Tag>` to a lambda, as `rule` takes.
template <class Table> List<Rule> erase_table(const Table& table) {
  List<Rule> rules;
  boost::hana::for_each(table, [&](const auto& entry) {
    using Tag = std::remove_cv_t<typename std::remove_cvref_t<decltype(boost::hana::first(entry))>::type>;
    add_rules<Tag>(rules, boost::hana::second(entry), tabulated(typename Tag::Accepted{}));
  });
  return rules;
}

/// Calls the target's own operation `name`, which applies lane by lane and has no effect.
template <Element T, Operand... Xs> Expr<T> native(std::string name, const Xs&... operands) {
  return as_expr<T>(call(share(Operation(std::move(name), Linkage::native)), type_of<T>, {own_value(operands)...}));
}

} // namespace weft::detail
