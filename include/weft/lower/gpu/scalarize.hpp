// Takes vectors apart, as a GPU computes on scalars. Only dense accesses that can be aligned stay whole, and what the
// host must test for them to be aligned is collected.
//
//   B[ramp(4i)] = -A[ramp(4i)]   ->   B[ramp(4i)] = (-A[ramp(4i)].0, ..., -A[ramp(4i)].3)   if A and B are aligned
#pragma once

#include "weft/ir/lanes.hpp"
#include "weft/lower/gpu/nests.hpp"

#include <cstdint>
#include <numeric>
#include <utility>

namespace weft::detail::gpu {

class Scalarizer {
public:
  /// `is_on_host` tells the values that the host knows before the launch.
  Scalarizer(std::int64_t vector_bytes, Filter is_on_host) : vector_bytes_(vector_bytes), is_on_host_(is_on_host) {}

  void operator()(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      if (const auto* store = statement.as<Store>()) return split(*store, output);
      if (const auto* let = statement.as<Let>(); let && let->value.type().is_vector()) return split(*let, output);
      if (const auto* check = statement.as<Check>()) {
        const auto shown = [&](const Value& number, int i) { return number ? lane(number, i) : number; };
        for (int i = 0; i < check->condition.type().lanes; ++i)
          output.push_back(
              Check{lane(check->condition, i), check->failure, shown(check->first, i), shown(check->second, i)});
        return;
      }
      for_each_value(statement, [&](Value& value) { value = lane(value, 0); });
      for_each_block(statement, [&](Block& inner) { (*this)(inner); });
      output.push_back(std::move(statement));
    });
  }

  Values conditions;
  bool has_vectors = false;

private:
  /// A condition for the host under which `value` is a multiple of the power of two `factor`.
  Value multiple_of(const Value& value, std::int64_t factor, int depth = 0) const {
    constexpr int deepest = 16;
    if (factor == 1) return always();
    if (const auto known = as_integer(value)) return literal(*known % factor == 0);
    const auto operand = [&](std::size_t which, std::int64_t of) { return multiple_of(value[which], of, depth + 1); };
    const auto both_of = [&](std::size_t a, std::size_t b) {
      const Value first = operand(a, factor), second = is_zero(first) ? first : operand(b, factor);
      return is_zero(second) ? second : both(first, second);
    };
    if (depth == deepest) return literal(false);
    if (value.is(Kind::mul) && as_integer(value[1]))
      return operand(0, factor / std::gcd(factor, static_cast<std::int64_t>(*as_integer(value[1]) % factor)));
    if (is_on_host_(value)) return eq(binary(Kind::bit_and, value, index(factor - 1)), 0);
    if (value.is(Kind::mul)) {
      const Value first = operand(0, factor), second = operand(1, factor);
      return is_true(second) || is_zero(first) ? second : first;
    }
    if (value.is(Kind::select)) return both_of(1, 2);
    const bool keeps_multiples = value.is(Kind::add) || value.is(Kind::sub) || value.is(Kind::min) ||
                                 value.is(Kind::max) || value.is(Kind::floor_mod);
    return keeps_multiples ? both_of(0, 1) : literal(false);
  }

  /// How many lanes of an access go together.
  int piece_of(const Ref<Buffer>& buffer, const Value& position, const Value& guard) {
    constexpr std::int64_t most_lanes = 16;
    if (!position.is(Kind::ramp) || !is_true(position[1]) || !is_true(guard) || buffer->element.is_bool() ||
        buffer->scope == Scope::local)
      return 1;
    const std::int64_t bytes = buffer->element.bytes();
    std::int64_t lanes = std::min(std::gcd(std::int64_t{position.type().lanes}, most_lanes), vector_bytes_ / bytes);
    for (; lanes > 1; lanes /= 2) {
      Value aligned = multiple_of(lane(position[0], 0), lanes);
      if (is_zero(aligned)) continue;
      if (buffer->alignment < lanes * bytes)
        aligned = both(aligned, multiple_of(reinterpret(index_type, address(buffer, index(0))), lanes * bytes));
      for (const Value& part : conjuncts(aligned))
        if (!contains(conditions, part)) conditions.push_back(part);
      has_vectors = true;
      return static_cast<int>(lanes);
    }
    return 1;
  }

  Value dense(const Value& position, int first, int lanes) {
    return ramp(lane(position[0], 0) + first, index(1), lanes);
  }

  Value lane(const Value& value, int which) {
    if (!value.type().is_vector()) which = 0;
    if (value->operands.empty() && !value.type().is_vector()) return value;
    const auto slot = static_cast<std::size_t>(which);
    if (const auto* known = lanes_.find(value); known && known->second[slot]) return known->second[slot];
    const Value result = value.is(Kind::load)
                             ? loaded_lane(value, which)
                             : lane_from(value, which, [&](const Value& operand, int i) { return lane(operand, i); });
    Values& known = lanes_[value];
    known.resize(value.type().lanes);
    return known[slot] = result;
  }

  Value loaded_lane(const Value& access, int which) {
    const Ref<Buffer> buffer = buffer_of(access);
    const int piece = piece_of(buffer, access[0], guard_of(access));
    if (piece == 1) return load(buffer, lane(access[0], which), lane(guard_of(access), which));
    return shuffle({load(buffer, dense(access[0], which - which % piece, piece))}, {which % piece});
  }

  void split(const Let& let, Block& output) {
    Values names;
    for (int i = 0; i < let.value.type().lanes; ++i) {
      names.push_back(variable(name_of(let.variable), let.variable.type().scalar()));
      output.push_back(Let{names.back(), lane(let.value, i)});
    }
    // Copies of the statement define the same variable, so what was made of the last one is out of date.
    if (lanes_.contains(let.variable)) lanes_.clear();
    lanes_[let.variable] = std::move(names);
  }

  void split(const Store& store, Block& output) {
    const int count = store.position.type().lanes;
    const int piece = piece_of(store.buffer, store.position, store.guard);
    // One lane's store must neither change what another loads, nor make it load again.
    const bool must_name =
        piece < count && any_of(
                             collect(store.value, Feature::load, Kind::load),
                             [&](const Value& access) {
                               return buffer_of(access) == store.buffer
                                          ? access[0] != store.position || store.buffer->components > 1
                                          : buffer_of(access)->scope != Scope::local &&
                                                store.buffer->scope != Scope::local;
                             });
    Values values;
    for (int i = 0; i < count; ++i) {
      values.push_back(lane(store.value, i));
      if (!must_name) continue;
      const Value name = variable(store.buffer->name + ".lane", values.back().type());
      output.push_back(Let{name, std::exchange(values.back(), name)});
    }
    for (int i = 0; i < count; i += piece) {
      const Value value = concatenated({values.begin() + i, values.begin() + i + piece});
      const Value position = piece > 1 ? dense(store.position, i, piece) : lane(store.position, i);
      output.push_back(
          Store{store.buffer, position, value, piece > 1 ? always(piece) : lane(store.guard, i), store.caching});
    }
  }

  std::int64_t vector_bytes_;
  Filter is_on_host_;
  ValueMap<Values> lanes_;
};

} // namespace weft::detail::gpu
