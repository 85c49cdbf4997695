// Builds the nest of an argmin or argmax whose lanes each meet their elements in order. A lane then needs no rule for
// ties, and can count from the start of its loops in 32 bits.
//
//   for k: if x(k) beats least or when < 0: least = x(k), when = k;     then  position = start + when
#pragma once

#include "weft/lower/build_nest.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// Only the reducers of argmin and argmax fold a tuple in any order.
inline bool finds_position(const Definition& definition) {
  return definition.reduction && definition.reduction->reducer.order == Order::free && definition.values.size() == 2 &&
         !definition.values[0].type().is_vector();
}

class PositionSearchBuilder : public NestBuilder {
public:
  PositionSearchBuilder(const PlannedNest& nest, Layouts layouts, std::string name, const Machine& machine,
                        Facts& facts)
      : NestBuilder(nest, std::move(layouts), std::move(name), machine, facts) {
    if (count() == 0 || !is_accumulated_by_lane()) return;
    // The loops that are too long for that stay outside, and fold their totals in the usual way.
    const Linear position = modular_form(nest.definition.values[1]);
    Wide reach = loop(count() - 1).width;
    std::size_t first = count();
    for (std::size_t i = count() - 1; i-- > first_accumulated_;) {
      if (is_spatial(i)) continue;
      const Wide step = position.coefficient_of(loop(i).variable);
      const Wide last = std::max<Wide>(facts.range(loop(i).end).high - 1, 0);
      if (step < reach || last > limits::size || step * last + reach > type_of<std::int32_t>.highest()) break;
      reach += step * last;
      offset_.add(loop(i).variable, step);
      first = i;
    }
    start_ = position;
    start_.add(offset_, -1);
    for (std::size_t i = first; i + 1 < count(); ++i)
      if (!is_spatial(i) && depends_on(start_.value(), loop(i).variable)) offset_ = {};
    if (!offset_.terms.empty()) first_accumulated_ = first;
  }

private:
  Block update_tile(const Layouts& tile, const Values& lane) override {
    if (offset_.terms.empty()) return NestBuilder::update_tile(tile, lane);
    constexpr Type narrow = type_of<std::int32_t>;
    Values extents;
    for (std::size_t i = first_accumulated_; i < count(); ++i)
      if (is_spatial(i) || i + 1 == count()) extents.push_back(index(loop(i).width));
    const Layouts best{tile[0], Layout::dense(temporary_buffer(name_ + ".when", narrow, BufferRole::partial), extents)};
    const Value least = load_tuple(best, lane)[0], when = load_tuple(best, lane)[1], fresh = nest_.definition.values[0];
    const Value is_unset = lt(when, 0);
    // At one and the same position, only the values decide.
    const Value beats = simplify(reducer().combine({least, index(0)}, {fresh, index(0)})[1][0], facts_);
    const Values next{choose(beats, fresh, least),
                      choose(either(beats, is_unset), convert(narrow, offset_.value()), when)};
    const Value position = choose(is_unset, reducer().identity[1], start_.value() + convert(index_type, when));

    Block block = block_of(allocation(best[1].buffer, extents, facts_));
    append(block, fill_tile({best[1]}, lane, {integer(narrow, -1)}));
    append(block, loops(first_accumulated_, count(), Part::all, [&] { return store_tuple(best, lane, next); }));
    append(block, fill_tile({tile[1]}, lane, {position}));
    return block;
  }

  // The position is their sum. The offset is what the loops over vectors add, and is empty if they are not in order.
  Linear start_;
  Linear offset_;
};

} // namespace weft::detail
