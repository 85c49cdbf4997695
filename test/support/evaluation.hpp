// Evaluates expressions at chosen points, for the tests of the analyses.
#pragma once

#include "weft/ir/evaluate.hpp"

#include <cstddef>
#include <vector>

namespace weft::test {

inline detail::Bits evaluate_at(const detail::Value& value, const detail::Values& variables,
                                const std::vector<detail::Bits>& point) {
  detail::Evaluator evaluator;
  for (std::size_t i = 0; i < variables.size(); ++i)
    evaluator.bind(variables[i], detail::wrap_to(variables[i].type(), point[i]));
  return evaluator(value);
}

inline detail::Wide integer_at(const detail::Value& value, const detail::Values& variables,
                               const std::vector<detail::Bits>& point) {
  return detail::integer_value(value.type(), evaluate_at(value, variables, point));
}

} // namespace weft::test
