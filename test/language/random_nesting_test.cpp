// Random nests of reductions and guards, against C++ closures that evaluate them as they are written.
// The reference evaluator cannot check this part, because it sees only the stages that come out of it.
#include "support/workbench.hpp"

#include <functional>
#include <random>

using namespace weft;
using namespace weft::test;

namespace {

using Number = std::int64_t;

/// An expression, and its value given those of the indices around it, outermost first.
struct Term {
  Index expression;
  std::function<Number(const Indices&)> value;
};

const Indices table{3, -1, 0, 2, 1};

class Nesting {
public:
  Nesting(unsigned seed, Tensor<Number, 1> input) : random_(seed), input_(std::move(input)) {}

  /// Makes `index` visible to the terms that follow.
  void enter(const Index& index) {
    visible_.push_back({index, [position = depth_++](const Indices& at) { return at[position]; }});
  }

  Term term(int size) {
    if (size == 0) return pick(6) == 0 ? number(pick(5) - 1) : visible_[pick<std::size_t>(visible_.size())];
    const Term made = compound(size - 1);
    if (pick(2) == 0) visible_.push_back(made);
    return made;
  }

private:
  template <class T = int> T pick(T count) { return static_cast<T>(random_() % static_cast<unsigned>(count)); }

  static Term number(Number n) {
    return {n, [n](const Indices&) { return n; }};
  }

  Term compound(int size) {
    const int choice = pick(6);
    if (choice < 2) return reduction(size);
    const Term a = term(pick(size + 1));
    if (choice < 4) return guarded_read(a, size);
    const Term b = term(size);
    if (choice == 4) return {a.expression - b.expression, [=](const Indices& at) { return a.value(at) - b.value(at); }};
    const Term c = term(pick(size + 1));
    return {select(a.expression > 0, b.expression, c.expression),
            [=](const Indices& at) { return a.value(at) > 0 ? b.value(at) : c.value(at); }};
  }

  /// What is made under the guard may read at `position`, so it must not be used outside.
  Term guarded_read(const Term& position, int size) {
    const std::size_t outside = visible_.size();
    const auto load = [=](const Indices& at) { return table.at(static_cast<std::size_t>(position.value(at))); };
    visible_.insert(visible_.end(), 3, {input_[position.expression], load});
    const Term body = term(size);
    visible_.resize(outside);
    return {select(position.expression >= 0 && position.expression < 5, body.expression, 1), [=](const Indices& at) {
              const Number p = position.value(at);
              return p >= 0 && p < 5 ? body.value(at) : 1;
            }};
  }

  Term bound(int size) {
    if (pick(2) == 0) return number(pick(5) - 1);
    const Term a = term(pick(size + 1));
    return {clamp(a.expression, -1, 3), [=](const Indices& at) { return std::clamp<Number>(a.value(at), -1, 3); }};
  }

  Term reduction(int size) {
    const Term begin = pick(2) == 0 ? number(0) : bound(size);
    const Term end = bound(size);
    const ReduceAxis k = reduce_axis(begin.expression, end.expression);
    const std::size_t outside = visible_.size();
    enter(k);
    visible_.push_back(visible_.back());
    const Term body = term(size);
    visible_.resize(outside);
    return {sum(body.expression, k), [=, position = --depth_](Indices at) {
              const Number last = end.value(at);
              Number total = 0;
              at.resize(position + 1);
              for (at[position] = begin.value(at); at[position] < last; ++at[position]) total += body.value(at);
              return total;
            }};
  }

  std::mt19937 random_;
  Tensor<Number, 1> input_;
  std::vector<Term> visible_;
  std::size_t depth_ = 0;
};

} // namespace

TEST_CASE("staging: random nests compute what they say, and read only under their guards") {
  constexpr unsigned seeds = 400;
  constexpr unsigned seeds_to_compile = 40;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Workbench bench;
    Nesting nesting(seed, bench.input(table));
    Term term;
    const auto tensor = compute({7, bench.size(3)}, [&](auto i, auto j) {
      nesting.enter(i);
      nesting.enter(j);
      term = nesting.term(5);
      return term.expression;
    });
    Indices expected;
    for (Number i = 0; i < 7; ++i)
      for (Number j = 0; j < 3; ++j) expected.push_back(term.value({i, j}));
    CHECK_EQ(bench.evaluated(tensor), expected);
    if (seed < seeds_to_compile) CHECK_EQ(bench.compiled(tensor), expected);
  }
}
