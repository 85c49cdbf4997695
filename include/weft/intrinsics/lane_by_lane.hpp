// Applies to a `Vec` what is written for scalars, so that no rule or expansion has to know of it.
#pragma once

#include "weft/ir/lanes.hpp"
#include "weft/ir/operation.hpp"
#include "weft/ir/traverse.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

/// Whether `node` means the same on vectors, lane by lane. A function outside weft takes only what it was declared
/// with.
inline bool has_vector_form(const Value& node) {
  if (node.is(Kind::call)) return subject<Operation>(node).linkage != Linkage::external;
  return node->kind >= Kind::cast && node->kind < Kind::call;
}

/// `formula` on whole vectors, which stand in for the keys of `vectors`; or null if some part of it needs scalars.
inline Value on_vectors(const Value& formula, ValueMap<Value> vectors, const Values& stand_ins, int lanes) {
  const auto varies = [&](const Value& node) { return node->level >= stand_ins.front()->level; };
  // A bit cast may regroup lanes: it does the same to each lane's own.
  const auto keeps_lanes = [](const Value& node) {
    const auto agrees = [&](const Value& operand) { return operand.type().lanes == node.type().lanes; };
    return node.is(Kind::bit_cast) || all_of(node->operands, agrees);
  };
  bool possible = true;
  walk(formula, [&](const Value& node) {
    if (varies(node) && !contains(stand_ins, node)) possible = possible && has_vector_form(node) && keeps_lanes(node);
    return varies(node);
  });
  if (!possible) return {};
  const auto widened = [&](const Value& node) {
    const auto spread = [&](const Value& operand) {
      const bool is_whole = node.is(Kind::bit_cast) || operand.type().lanes > node.type().lanes;
      return is_whole ? operand : broadcast(operand, lanes);
    };
    return make(node->kind, node.type().with_lanes(std::int64_t{lanes} * node.type().lanes),
                transformed(node->operands, spread), node->subject, node->payload);
  };
  return varies(formula) ? rewrite(formula, varies, widened, vectors) : broadcast(formula, lanes);
}

/// `expand` takes an operation on scalars, and gives what it becomes. This does the same for `node`, which may be one
/// on vectors. It keeps them whole unless the expansion reads memory or calls out.
inline Value lane_by_lane(const Value& node, Transform expand) {
  const int lanes = node.type().lanes;
  const auto has_lanes = [&](const Value& operand) { return operand.type().lanes == lanes; };
  if (lanes == 1 || !has_vector_form(node) || !all_of(node->operands, has_lanes)) return expand(node);
  ValueMap<Value> vectors;
  Values stand_ins;
  const Values scalars = transformed(node->operands, [&](const Value& operand) {
    if (operand.is(Kind::broadcast) && !operand[0].type().is_vector()) return operand[0];
    vectors.emplace(stand_ins.emplace_back(variable("lane", operand.type().scalar())), operand);
    return stand_ins.back();
  });
  const Value scalar = make(node->kind, node.type().scalar(), scalars, node->subject, node->payload);
  const Value formula = expand(scalar);
  if (formula == scalar) return node;
  if (stand_ins.empty()) return broadcast(formula, lanes);
  if (const Value whole = on_vectors(formula, vectors, stand_ins, lanes)) return whole;
  Values results;
  for (int lane = 0; lane < lanes; ++lane) {
    const Values own = transformed(stand_ins, [&](const Value& name) { return extract_lane(vectors.at(name), lane); });
    results.push_back(Substitution(stand_ins, own)(formula));
  }
  return concatenated(std::move(results));
}

} // namespace weft::detail
