// Checks element-wise formulas against known answers. Each is a row of one tensor, so that they share their kernels.
#pragma once

#include "support/target.hpp"
#include "support/workbench.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <source_location>
#include <span>
#include <type_traits>
#include <vector>

namespace weft::test {

/// Whatever the type of a row's results, the tensor holds their bits.
struct Row {
  std::function<Expr<std::uint64_t>(Workbench&, const Index& column)> element;
  std::function<void(std::span<const std::uint64_t>)> check;
};

template <class R> Expr<std::uint64_t> as_word(const Expr<R>& result) {
  if constexpr (std::is_same_v<R, float>) return cast<std::uint64_t>(bit_cast<std::uint32_t>(result));
  else if constexpr (std::is_same_v<R, double>) return bit_cast<std::uint64_t>(result);
  else return cast<std::uint64_t>(result);
}

template <class R> bool is_near(std::uint64_t word, R wanted, R tolerance) {
  if constexpr (std::is_floating_point_v<R>) {
    const R got = detail::from_bits<R>(word);
    return tolerance > 0 ? std::fabs(got - wanted) <= tolerance : exactly<R>({got}) == exactly<R>({wanted});
  } else {
    return word == static_cast<std::uint64_t>(wanted); // NOLINT(bugprone-signed-char-misuse): as `cast` extends it
  }
}

/// The check that a row has `results` over and over.
template <class R> auto answers(const std::vector<R>& results, R tolerance, std::source_location where) {
  return [=](std::span<const std::uint64_t> words) {
    for (std::size_t i = 0; i < words.size(); ++i)
      if (!is_near<R>(words[i], results[i % results.size()], tolerance))
        FAIL_CHECK("the formula on line ", where.line(), " gives the bits ", words[i], " in column ", i);
  };
}

/// Has each case from two buffers, from a buffer and a literal, and from two literals. It then repeats the first kind,
/// so that the cases fall in whole vectors and in a tail.
template <class R, class A, class B = A>
Row pairs(const std::type_identity_t<std::function<Expr<R>(Expr<A>, Expr<B>)>>& function, const std::vector<A>& a,
          const std::type_identity_t<std::vector<B>>& b, const std::vector<R>& results, R tolerance = {},
          std::source_location where = std::source_location::current()) {
  const auto element = [=](Workbench& bench, const Index& i) {
    const Expr<A> left = bench.input(repeated(a))[i];
    Expr<R> result = function(left, bench.input(repeated(b))[i]);
    for (std::size_t k = 0, cases = a.size(); k < cases; ++k)
      result = select(i == cases + k, function(left, b[k]), select(i == 2 * cases + k, function(a[k], b[k]), result));
    return as_word(result);
  };
  return {element, answers(results, tolerance, where)};
}

/// The same for one operand, which comes from a buffer or is a literal.
template <class R, class T>
Row each(const std::function<Expr<R>(Expr<T>)>& function, const std::vector<T>& x, const std::vector<R>& results,
         R tolerance = {}, std::source_location where = std::source_location::current()) {
  const auto element = [=](Workbench& bench, const Index& i) {
    Expr<R> result = function(bench.input(repeated(x))[i]);
    for (std::size_t k = 0; k < x.size(); ++k) result = select(i == x.size() + k, function(x[k]), result);
    return as_word(result);
  };
  return {element, answers(results, tolerance, where)};
}

/// Checks the rows in the evaluator, as scalar code, as vectors, and on the CPU under the automatic schedule too.
inline void check_rows(Workbench& bench, const Index& columns, int width, const std::vector<Row>& rows) {
  const auto table = compute({rows.size(), columns}, [&](const Index& y, const Index& x) {
    Expr<std::uint64_t> element;
    for (std::size_t k = 0; k < rows.size(); ++k) element = select(y == k, rows[k].element(bench, x), element);
    return element;
  });
  const auto check = [&](const char* source, const std::vector<std::uint64_t>& words) {
    INFO(std::string(source));
    const std::size_t length = words.size() / rows.size();
    for (std::size_t k = 0; k < rows.size(); ++k) rows[k].check(std::span(words).subspan(k * length, length));
  };
  const auto [i, j, outer, lanes] = axes<"i", "j", "outer", "lanes">();
  const auto plain = schedule(table, i, j);
  check("evaluated", bench.evaluated(table));
  check("scalar", bench.compiled(table, plain));
  check("vectorized", bench.compiled(table, plain.split(j, outer, lanes, width).vectorize(lanes)));
  if (target().name() == "cpu") check("automatic", bench.compiled(table));
}

/// For rows from `pairs` and `each`. A GPU's code has a copy of each formula for each lane, so it gets few of them.
inline void check_formulas(const std::vector<Row>& rows) {
  Workbench bench;
  check_rows(bench, bench.size(std::ssize(repeated<int>({0}))), target().name() == "cpu" ? 8 : 2, rows);
}

} // namespace weft::test
