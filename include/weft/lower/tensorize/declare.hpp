// The plain functions behind `microkernel` and `dot_product`.
#pragma once

#include "weft/intrinsics/packed_dp4a.hpp"
#include "weft/ir/procedure.hpp"
#include "weft/language/compute.hpp"
#include "weft/language/reducers.hpp"
#include "weft/lower/tensorize/pattern.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::tensorize {

/// An implementation is copied into each place that uses it, where one thread runs it.
inline void require_one_thread(Block block, const std::string& name, const Location& where) {
  for_each_statement(block, [&](Statement& statement) {
    if (statement.as<Subroutine>())
      fail(where, "an implementation of '{}' cannot have a subroutine. Use a C++ lambda.", {name});
    if (const Loop* loop = statement.as<Loop>(); loop && loop->style.is_for_gpu())
      fail(where, "one thread runs an implementation of '{}', so it has no block or thread loops. Use for_each.",
           {name});
  });
}

} // namespace weft::detail::tensorize

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/tensorize.cpp includes them
namespace weft::detail {

WEFT_ENTRY MicrokernelParts declare_microkernel(const Ref<Stage>& computation, const Stages& operands,
                                                const Location& where) {
  MicrokernelParts parts{computation, operands, {}, where};
  parts.tiles.insert(parts.tiles.begin(), share(given_stage(Source::input, computation->types[0], computation->shape,
                                                            computation->name, where)));
  static_cast<void>(tensorize::Pattern(parts));
  for (const Ref<Stage>& tile : parts.tiles) {
    Values& strides = parts.strides.emplace_back();
    for (std::size_t axis = 0; axis < tile->shape.size(); ++axis)
      strides.push_back(variable(text("{}.stride{}", {tile->name, axis}), index_type, SymbolRole::parameter));
  }
  return parts;
}

WEFT_ENTRY Value elements_of(const Ref<Stage>& tile, std::size_t lanes) {
  const std::int64_t volume = tensorize::volume_of(tile->shape);
  if (std::cmp_not_equal(volume, lanes))
    fail("the tile '{}' has {}, not {}.", {tile->name, counted(static_cast<std::size_t>(volume), "element"), lanes});
  Values elements;
  for (std::int64_t position = 0; position < volume; ++position)
    elements.push_back(read(
        tile, 0,
        transformed(tensorize::indices_at(index(position), tile->shape), [](const Value& x) { return folded(x); })));
  return concatenated(std::move(elements));
}

WEFT_ENTRY Implementation implementation_of(const MicrokernelParts& parts, FunctionRef<Value()> value,
                                            const Location& where) {
  Delivery delivery = Delivery::value;
  const auto define = [&](const Values&) -> Values {
    const Value result = value();
    if (result.type() == void_type) {
      delivery = Delivery::effect;
      return {sequenced({result}, literal(false))};
    }
    if (const std::int64_t volume = tensorize::volume_of(parts.computation->shape); result.type().lanes != volume)
      fail("this implementation of '{}' returns {}, but the result has {}.",
           {parts.computation->name, counted(result.type().lanes, "element"), volume});
    return {result};
  };
  const Ref<Stage> stage = compute_stage({}, define, parts.computation->name, where)[0].stage;
  return {stage, delivery};
}

WEFT_ENTRY MicrokernelParts implemented(MicrokernelParts parts, Routine routine, Implementation implementation,
                                        const Location& where) {
  const std::string& name = parts.computation->name;
  if (routine != Routine::body && !parts.computation->definition.reduction)
    fail(where, "'{}' is not a reduction, so it has no reset or update. Give it a body.", {name});
  const Stages given = routine == Routine::reset ? Stages{parts.tiles[0]} : parts.tiles;
  const auto producers = [](const Ref<Stage>& stage) { return producers_of(stage->definition); };
  for (const Ref<Stage>& stage : in_dependency_order({implementation.stage}, producers)) {
    if (stage->definition.statements) tensorize::require_one_thread(body_of(stage->definition).block, name, where);
    if (stage->source == Source::input && !contains(given, stage))
      fail(where, "this implementation of '{}' reads '{}'. Read only the tiles that the lambda is given.",
           {name, stage->name});
  }
  parts.routines[static_cast<std::size_t>(routine)] = std::move(implementation);
  return parts;
}

WEFT_ENTRY MicrokernelParts declare_dot_product(Type shared, Type by_lane, const Optional<std::int64_t>& lanes,
                                                const Location& where) {
  constexpr Type total = type_of<std::int32_t>;
  const std::int64_t depth = total.bytes() / shared.bytes(), count = lanes.value_or(1);
  if (count < 1 || count > limits::lanes / total.bytes())
    fail(where, "dot_product cannot have {} lanes. Use 1 to {}.", {count, limits::lanes / total.bytes()});
  const Values shape = lanes ? Values{index(count)} : Values{};
  const auto with_last = [](Values values, const Value& last) {
    values.push_back(last);
    return values;
  };
  const Ref<Stage> a = share(given_stage(Source::input, shared, {index(depth)}, "a", where));
  const Ref<Stage> b = share(given_stage(Source::input, by_lane, with_last(shape, index(depth)), "b", where));
  const auto define = [&](const Values& axes) {
    const Value k = variable("k");
    const Value term = convert(total, read(a, 0, {k})) * convert(total, read(b, 0, with_last(axes, k)));
    return pack_reduction("sum", {{{k, index(0), index(depth)}}, simple_reducer(Kind::add, total)}, {term});
  };
  const MicrokernelParts parts =
      declare_microkernel(compute_stage(shape, define, "dot_product", where)[0].stage, {a, b}, where);

  const auto update = [&] {
    const auto whole = [](const Ref<Stage>& tile) {
      return elements_of(tile, static_cast<std::size_t>(tensorize::volume_of(tile->shape)));
    };
    const Type word = shared.is_unsigned() && by_lane.is_unsigned() ? type_of<std::uint32_t> : total;
    Value first = broadcast(reinterpret(word, whole(a)), count), second = whole(b);
    if (by_lane.is_unsigned()) std::swap(first, second);
    const char* name = shared.bits == 16 ? dot_of_halves_name : shared == by_lane ? Dp4a::name : mixed_dp4a_name;
    const Value totals = reinterpret(word.with_lanes(count), whole(parts.tiles[0]));
    return reinterpret(total.with_lanes(count), packed_dot(name, first, second, totals));
  };
  return implemented(parts, Routine::update, implementation_of(parts, update, where), where);
}

} // namespace weft::detail
// NOLINTEND(misc-definitions-in-headers)
