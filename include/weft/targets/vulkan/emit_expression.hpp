// Translates expressions, each shared value once.
#pragma once

#include "weft/ir/known_values.hpp"
#include "weft/targets/vulkan/emit_access.hpp"
#include "weft/targets/vulkan/emit_atomic.hpp"
#include "weft/targets/vulkan/emit_call.hpp"
#include "weft/targets/vulkan/entry_point.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail::vulkan {

class ExpressionEmitter {
public:
  explicit ExpressionEmitter(Writer& out) : out_(out) {}

  /// A whole expression of a statement. One with an effect is not remembered, so that it runs wherever it is written.
  Id operator()(const Value& value) {
    const auto has_effect = [](const Value& node) { return subject<Operation>(node).effect == Effect::memory; };
    if (!any_of(collect(value, Feature::call, Kind::call), has_effect)) return id_of(value);
    const Id result = unremembered(value);
    known.forget_loads();
    return result;
  }

  Position position(const Value& value) { return {id_of(value), value.type()}; }

  /// One id for each lane.
  Words lanes_of(const Value& value) {
    if (value.is(Kind::constant)) return {out_.module.constant(value.type(), value->payload)};
    if (const Words* const lanes = known.find(value)) return *lanes;
    expect(!value.is(Kind::variable), "each variable to be defined before it is used");
    Words lanes = translate(value);
    known.remember(value, lanes);
    return lanes;
  }

  void bind(const Ref<Buffer>& buffer, const Place& place) { places_[buffer.get()] = place; }
  const Place& place_of(const Ref<Buffer>& buffer) const { return places_.at(buffer.get()); }

  /// Only a driver with faults needs this.
  void hide_with(Id opaque_zero) { zero_ = opaque_zero; }

  /// Adds to the index of each load a zero that the driver's compiler takes to differ from lane to lane.
  void spread_loads_with(Id lane) { varying_zero_ = out_.compute(SpvOpBitwiseAnd, word_type, {lane, zero_}); }

  /// Each is 0 unless it has been set.
  Id opaque_zero() const { return zero_; }
  Id varying_zero() const { return varying_zero_; }

  /// `x`, in a form that the driver's compiler cannot see through.
  Id hidden(Type type, Id x) {
    const Type bits = type.with_category(Category::unsigned_integer);
    const Words sides{emit_bit_cast(out_, bits, type, x), emit_cast(out_, bits, word_type, zero_)};
    return emit_bit_cast(out_, type, bits, out_.compute(SpvOpBitwiseXor, bits, sides));
  }

  KnownValues<Words> known;

private:
  Id id_of(const Value& value) { return lanes_of(value).front(); }

  Id unremembered(const Value& value) {
    Id result = 0;
    known.in_scope([&] { result = id_of(value); });
    return result;
  }

  Words operands_of(const Value& node) {
    Words ids;
    for (const Value& operand : node->operands) append(ids, lanes_of(operand));
    return ids;
  }

  Words translate(const Value& node) {
    switch (node->kind) {
    case Kind::load: return node.type().is_vector() ? load_vector(node) : Words{load_scalar(node)};
    case Kind::address: return {emit_address(out_, place_of(buffer_of(node)), position(node[0]))};
    case Kind::shuffle: return pick_lanes(node);
    case Kind::cast: return {translate_cast(node)};
    case Kind::call: return {translate_call(node)};
    case Kind::select:
      return {gpu::is_native_call(node[0], "rarely") ? select_rarely(node)
                                                     : emit_operation(out_, node, operands_of(node))};
    default: return {emit_operation(out_, node, arithmetic_operands(node))};
    }
  }

  const Faults& faults() const { return out_.module.features.faults; }

  Id translate_cast(const Value& node) {
    const Type to = node.type(), from = node[0].type();
    const Id result = emit_cast(out_, to, from, id_of(node[0]));
    const bool widens = from == type_of<std::int32_t> && to.is_integer() && to.bits == 64;
    return widens && faults().widened_comparisons ? hidden(to, result) : result;
  }

  static bool is_floating_arithmetic(const Value& node) {
    return node.type().is_float() &&
           ((node->kind >= Kind::add && node->kind <= Kind::div) || gpu::is_native_call(node, "fma"));
  }

  /// Any operand might turn out to be 0 once the driver has unrolled loops, except for those that are left alone here.
  Words arithmetic_operands(const Value& node) {
    Words ids = operands_of(node);
    const bool misfolds = faults().folded_zeros || (faults().division_by_zero && node.is(Kind::div));
    if (!misfolds || !is_floating_arithmetic(node)) return ids;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Value& x = node[i];
      const bool is_input = x.is(Kind::load) && is_true(guard_of(x)) && place_of(buffer_of(x)).use == Use::read_only;
      const bool is_safe =
          is_input || (faults().folded_zeros && is_floating_arithmetic(x)) || (i > 0 && is_moderate_constant(x));
      if (!is_safe || (i == 1 && node.is(Kind::sub) && ids[0] == ids[1])) ids[i] = hidden(x.type(), ids[i]);
    }
    return ids;
  }

  Position load_position(const Value& node, const Value& first) {
    const Position at = position(first);
    if (!varying_zero_ || place_of(buffer_of(node)).storage == SpvStorageClassFunction) return at;
    return {out_.compute(SpvOpIAdd, at.type, {at.id, emit_cast(out_, at.type, word_type, varying_zero_)}), at.type};
  }

  Id load_scalar(const Value& node) {
    const Position at = load_position(node, node[0]);
    const auto load = [&] { return emit_load(out_, place_of(buffer_of(node)), at); };
    if (is_true(guard_of(node))) return load();
    return out_.lazily(node.type(), id_of(guard_of(node)), load, out_.module.constant(node.type(), 0));
  }

  Words load_vector(const Value& node) {
    return VectorAccess(out_, place_of(buffer_of(node)), load_position(node, node[0][0]), node.type().lanes).load();
  }

  Words pick_lanes(const Value& node) {
    const Words all = operands_of(node);
    Words picked;
    for (const int lane : subject<Lanes>(node).indices) picked.push_back(all[static_cast<std::size_t>(lane)]);
    return picked;
  }

  Id select_rarely(const Value& node) {
    const Id condition = id_of(node[0]);
    return out_.lazily(node.type(), condition, [&] { return unremembered(node[1]); }, id_of(node[2]));
  }

  Id translate_call(const Value& node) {
    const Words x = arithmetic_operands(node);
    if (gpu::is_native_call(node, "rarely")) return x[0];
    if (gpu::is_subgroup_call(node)) return emit_subgroup_call(out_, node, x);
    if (is_atomic(node, Linkage::native)) return emit_atomic(out_, place_of(buffer_of(node[0])), node, x);
    return emit_instruction(out_, node, x);
  }

  Writer& out_;
  HashMap<const Buffer*, Place> places_;
  Id zero_ = 0;
  Id varying_zero_ = 0;
};

} // namespace weft::detail::vulkan
