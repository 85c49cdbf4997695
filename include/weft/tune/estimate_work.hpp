// Estimates from a kernel's loops how many operations it runs.
//
// Nothing can stop a call, and a stage that is computed too far inside another's loops may make one take hours. Such a
// candidate has to be recognised before it runs.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/statement.hpp"
#include "weft/tune/count_flops.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::detail::tuning {

/// Each loop is taken at its middle iteration. One whose length is not known counts as one iteration.
class WorkEstimator {
public:
  explicit WorkEstimator(const List<GivenSize>& sizes) {
    for (const auto& [variable, bits] : sizes) known_[variable] = from_pattern(variable.type(), bits);
  }

  double operator()(Block& block) {
    double work = 0;
    for (Statement& statement : block) {
      for_each_value(statement, [&](const Value& value) { work += nodes_in(value); });
      if (const Let* let = statement.as<Let>()) known_[let->variable] = evaluated(let->value);
      const Loop* loop = statement.as<Loop>();
      const double repeats = loop ? enter(*loop) : 1;
      for_each_block(statement, [&](Block& inner) { work += repeats * (*this)(inner); });
    }
    return work;
  }

private:
  static double nodes_in(const Value& root) {
    double nodes = 0;
    walk(root, [&](const Value& node) {
      nodes += node.type().lanes;
      return !node.is(Kind::load);
    });
    return nodes;
  }

  /// Returns its iterations.
  double enter(const Loop& loop) {
    const auto begin = as_integer(evaluated(loop.begin));
    const auto end = as_integer(evaluated(loop.end));
    if (!begin || !end || loop.is_endless()) return 1;
    if (loop.chunk_end) { // as one chunk
      known_[loop.variable] = evaluated(loop.begin);
      known_[loop.chunk_end] = evaluated(loop.end);
      return 1;
    }
    known_[loop.variable] = integer(loop.variable.type(), (*begin + *end - 1) / 2);
    return static_cast<double>(std::max<Wide>(*end - *begin, 1));
  }

  /// A constant, where all that it uses is known.
  Value evaluated(const Value& root) const {
    const auto is_constant = [](const Value& value) { return value.is(Kind::constant); };
    return rewrite(
        root, [](const Value& node) { return !node.type().is_vector() && !node.is(Kind::load); },
        [&](const Value& node) {
          if (const auto* known = known_.find(node)) return is_constant(known->second) ? known->second : node;
          if (node->operands.empty() || !is_computable(node) || !all_of(node->operands, is_constant)) return node;
          List<Bits> operands;
          for (const Value& operand : node->operands) operands.push_back(operand->payload);
          return from_pattern(node.type(), value_of(node, operands));
        });
  }

  ValueMap<Value> known_;
};

} // namespace weft::detail::tuning
