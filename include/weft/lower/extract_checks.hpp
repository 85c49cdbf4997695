// Moves the tests of data-dependent indices, and the calls that leave the kernel, out of expressions and into
// statements just before them. One pass does both, because either may need the other's result.
//
//   B[i] = A[checked(I[i], n)]   ->   check 0 <= I[i] && I[i] < n;  B[i] = A[I[i]]
//   B[i] = (f(i) if g) + 1       ->   result[0] = 0;  if g: result[0] = f(i);  B[i] = result[0] + 1
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/procedure.hpp"
#include "weft/lower/layout.hpp"
#include "weft/lower/separate_lanes.hpp"

#include <utility>

namespace weft::detail {

class Extractor {
public:
  void operator()(Block& block) {
    ValueMap<Value> done;
    expand(block, [&](Statement& statement, Block& output) {
      const auto enter = [](const Value& node) { return node.has(Feature::checked) || node.has(Feature::call); };
      const auto extract = [&](const Value& node) { return extracted(node, output); };
      for_each_value(statement, [&](Value& value) { value = rewrite(value, enter, extract, done); });
      if (!statement.as<Let>()) done = {}; // the members of a tuple share their calls
      if (const auto* evaluate = statement.as<Evaluate>()) {
        const Value& value = evaluate->value;
        if (is_marker(value, Marker::assign)) return output.push_back(store_for(value[0], value[1]));
        if (!is_effect_call(value)) return;
      }
      Loop* loop = statement.as<Loop>();
      if (loop && loop->style.kind == LoopKind::vectorized) {
        Extractor lanes;
        lanes.vector_ = loop;
        lanes.before_vector_ = &output;
        lanes(loop->body);
        return append(output, separate_lanes(std::move(*loop)));
      }
      for_each_block(statement, [&](Block& inner) { (*this)(inner); });
      output.push_back(std::move(statement));
    });
  }

private:
  static Store store_for(const Value& place, const Value& value) {
    const bool is_row = place.type() != value.type();
    return {buffer_of(place), is_row ? ramp(place[0], index(1), value.type().lanes) : place[0], value};
  }

  Value extracted(const Value& node, Block& output) const {
    if (node.is(Kind::invoke)) return result_of(node, output);
    if (is_marker(node, Marker::after)) return node->operands.back();
    if (is_marker(node, Marker::address_of)) return address(buffer_of(node[0]), extract_lane(node[0][0], 0));
    if (is_marker(node, Marker::recalled)) return node[1];
    if (is_marker(node, Marker::row)) return load(buffer_of(node[0]), ramp(node[0][0], index(1), node.type().lanes));
    if (!node.is(Kind::checked)) return node;
    output.push_back(Check{either(negation(guard_of(node)), within(node[0], node[1])),
                           Ref<Failure>(node->subject.get()), node[0], node[1]});
    return node[0];
  }

  /// The result goes through memory, since later passes take a variable to have its value throughout its loop.
  Value result_of(const Value& node, Block& output) const {
    const Type type = node.type();
    const Value plain = call(Ref<Operation>(node->subject.get()), type, indices_of(node));
    if (type == void_type) {
      output.push_back(If{guard_of(node), block_of(Evaluate{plain}), {}});
      return bundle({});
    }
    const Ref<Buffer> results = temporary_buffer(name_of(node), type, BufferRole::temporary);
    (vector_ ? *before_vector_ : output)
        .push_back(Allocate{{results}, index(type.bytes() * (vector_ ? vector_->width : 1))});
    const Value slot = results->element_at(vector_ ? vector_->variable * type.lanes : index(0));
    const Value result = variable("result", type);
    if (!is_true(guard_of(node))) output.push_back(Store{results, slot, zero(type)});
    output.push_back(If{guard_of(node), {Let{result, plain}, Store{results, slot, result}}, {}});
    return load(results, slot);
  }

  /// The vectorized loop around the block, if there is one.
  const Loop* vector_ = nullptr;
  Block* before_vector_ = nullptr;
};

inline void extract_checks(Block& block) { Extractor()(block); }

} // namespace weft::detail
