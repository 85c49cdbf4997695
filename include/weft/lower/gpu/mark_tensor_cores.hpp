// Checks that the loops which a schedule gives to tensor cores are a matrix product, and marks them. They stay plain
// loops until the stages are placed, so that regions and tails need no rules of their own.
//
//   for ko, i, j, k: sum of float(a) * float(b)
//   ->   thread_x lane in [0, 1): for ko, k: unrolled i, j: sum of tensor_cores(a, b)
#pragma once

#include "weft/ir/print.hpp"
#include "weft/lower/pipeline.hpp"
#include "weft/schedule/directives.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

namespace weft::detail::gpu {

/// Stands for the product of its two operands, in the type of the total.
struct MarkedProduct : Operation {
  static constexpr const char* label = "tensor_cores";

  explicit MarkedProduct(const Site& site)
      : Operation(label, Linkage::native), stage(site.stage->name), where(site.where) {}

  [[noreturn]] void refuse(const std::string& reason) const {
    fail(where, "cannot run '{}' on tensor cores: {}", {stage, reason});
  }

  std::string stage;
  Location where;
};

/// `factor` before it was widened to `total`, if the tensor cores take that type; or null.
inline Value narrow_factor(Value factor, Type total) {
  const auto is_taken = [&](Type type) {
    if (type.is_vector()) return false;
    return total == type_of<float> ? type.is_half()
                                   : total == type_of<std::int32_t> && type.is_integer() && type.bits == 8;
  };
  while (!is_taken(factor.type())) {
    if (!factor.is(Kind::cast) || !holds(factor.type(), factor[0].type())) return {};
    factor = factor[0];
  }
  return factor;
}

/// The two factors of what `definition` sums, or none if it is no sum that the tensor cores can compute.
inline Values matrix_factors(const Definition& definition) {
  if (!definition.reduction || definition.values.size() != 1 || !definition.values[0].is(Kind::mul)) return {};
  const Reducer& reducer = definition.reduction->reducer;
  const Value& product = definition.values[0];
  const bool adds = reducer.combined[0] == reducer.left[0] + reducer.right[0] && reducer.identity[0].is(Kind::constant);
  const Value a = narrow_factor(product[0], product.type()), b = narrow_factor(product[1], product.type());
  return adds && a && b && (a.type().is_integer() || a.type() == b.type()) ? Values{a, b} : Values{};
}

/// Leaves the reduction around the rows and the columns, so that their totals become one tile.
inline void arrange_for_warp(Plan& plan, const MarkedProduct& product) {
  const std::string& name = plan.tensor_cores->loop;
  const std::optional<LoopId> first = find_loop(plan, name);
  if (!first) product.refuse(text("its loop '{}' was split or fused afterwards. Tensorize last.", {name}));
  List<LoopId> inner(plan.order.begin() + depth_of(plan, *first), plan.order.end());
  const auto is_spatial = [&](LoopId id) { return plan.loops[id].role == LoopRole::spatial; };
  sort_stably(inner, [&](LoopId a, LoopId b) { return !is_spatial(a) && is_spatial(b); });
  if (inner.size() != 3 || is_spatial(inner[0]) || !is_spatial(inner[1]))
    product.refuse(text("from '{}' inwards there must be three loops: over rows, columns and the reduction.\n"
                        "Reorder the loops, or fuse some.",
                        {name}));
  reorder(plan, inner);

  std::size_t outside = 0;
  while (is_spatial(plan.order[outside])) ++outside;
  for (std::size_t depth = 0; depth < plan.order.size(); ++depth) {
    auto& [loop, role, style] = plan.loops[plan.order[depth]];
    if (style.kind == LoopKind::gpu_thread && style.axis == 0)
      product.refuse(text("they take thread_x for the threads of a warp.\nBind '{}' to thread_y or thread_z.", {loop}));
    if (depth >= outside && style.is_for_gpu())
      product.refuse(text("one warp runs all the loops from the reduction inwards, but '{}' is bound.\n"
                          "Move it outside the reduction, or do not bind it.",
                          {loop}));
    if (depth >= outside && role == LoopRole::spatial) style.kind = LoopKind::unrolled;
    else if (style.kind == LoopKind::vectorized) style.kind = LoopKind::serial;
  }

  const auto [lane, rows] = split(plan, inner[1], "lane", plan.loops[inner[1]].name, Derivation::split_in_parts, 1);
  plan.loops[lane].name = plan.loops[rows].name + ".lane";
  plan.loops[lane].style.kind = LoopKind::gpu_thread;
  plan.loops[rows].style.kind = LoopKind::unrolled;
  erase(plan.order, lane);
  plan.order.insert(plan.order.begin() + outside, lane);
}

inline void mark_tensor_cores(Pipeline& pipeline) {
  for (Step& step : pipeline.steps) {
    if (!step.plan || !step.plan->tensor_cores) continue;
    const Ref<MarkedProduct> product = share(MarkedProduct(*step.plan->tensor_cores));
    Values& values = step.definition.values;
    const Values factors = matrix_factors(step.definition);
    if (factors.empty())
      product->refuse(text("they compute one of\n"
                           "  sum(cast<float>(a) * cast<float>(b))   with a and b both f16, or both bf16\n"
                           "  sum(cast<int>(a) * cast<int>(b))       with a and b of 8 bits\n"
                           "but it {} this {}:\n  {}",
                           {step.definition.reduction ? "reduces" : "has no reduction of", to_string(values[0].type()),
                            to_string(values[0])}));
    arrange_for_warp(*step.plan, *product);
    values[0] = call(product, values[0].type(), factors);
  }
}

} // namespace weft::detail::gpu
