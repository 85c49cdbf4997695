// Checks many tensors with one kernel, since each build for an emulated GPU takes a good part of a second.
#pragma once

#include "support/workbench.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <memory>
#include <source_location>
#include <type_traits>
#include <vector>

namespace weft::test {

/// That a tensor has the evaluator's elements, and that those are `expected`, if that is given.
struct Claim {
  using Check = std::function<void()>;

  template <class T, std::size_t Rank>
  Claim(const Tensor<T, Rank>& tensor, const std::type_identity_t<std::vector<T>>& expected = {},
        std::source_location where = std::source_location::current())
      : add_to([=](Call& call, Workbench& bench) -> Check {
          const auto array = std::make_shared<Array<T, Rank>>(bench.sentinels_for(tensor));
          call.add(tensor, *array);
          return [=, evaluated = exactly(bench.evaluated(tensor))] {
            INFO("the claim on line ", where.line());
            CHECK(exactly(std::vector<T>(array->begin(), array->end())) == evaluated);
            if (!expected.empty()) CHECK(exactly(expected) == evaluated);
          };
        }) {}

  /// Adds the tensor as an output, and returns what to do after the call.
  std::function<Check(Call&, Workbench&)> add_to;
};

using Claims = std::vector<Claim>;

inline void check_claims(Workbench& bench, const Claims& claims, const Schedules& directives = {}) {
  Call call = bench.inputs();
  std::vector<Claim::Check> checks;
  checks.reserve(claims.size());
  for (const Claim& claim : claims) checks.push_back(claim.add_to(call, bench));
  bench.run(call, directives);
  for (const Claim::Check& check : checks) check();
}

} // namespace weft::test
