// Learns how fast a candidate is from those that were timed: a forest of extremely randomized regression trees.
//
// Trees need no scaling, ignore choices that make no difference, and follow the cliffs of caches and registers. Where
// they disagree, the model knows that it does not know.
#pragma once

#include "weft/support/list.hpp"
#include "weft/tune/random.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace weft::detail::tuning {

using Features = List<double>;

struct Example {
  Features features;
  double score = 0;
};

struct Estimate {
  double mean = 0;
  double deviation = 0;
};

class CostModel {
public:
  /// There is an example or more, and they all have the same number of features, which is not 0.
  CostModel(const List<Example>& examples, Random& random) {
    constexpr std::size_t trees = 24;
    for (std::size_t tree = 0; tree < trees; ++tree) {
      List<const Example*> drawn;
      for (const Example& example : examples)
        if (drawn.empty() || !random.one_in(5)) drawn.push_back(&example);
      roots_.push_back(grow(drawn.begin(), drawn.end(), random));
    }
  }

  Estimate operator()(const Features& features) const {
    const Fork* const forks = forks_.data();
    double sum = 0;
    double squares = 0;
    for (const std::size_t root : roots_) {
      const Fork* fork = forks + root;
      while (!fork->is_leaf()) fork = forks + (fork->test.holds(features.data()) ? fork->below : fork->above);
      sum += fork->score;
      squares += fork->score * fork->score;
    }
    const auto trees = static_cast<double>(roots_.size());
    return {sum / trees, std::sqrt(std::max(squares / trees - sum / trees * sum / trees, 0.0))};
  }

private:
  /// On one feature, or on the sum of two. They are logarithms, so a sum stands for the area of a tile.
  struct Test {
    std::size_t first = 0;
    std::size_t second = 0;
    double threshold = 0;

    double measure(const double* features) const { return features[first] + features[second]; }
    bool holds(const double* features) const { return measure(features) <= threshold; }
  };

  struct Fork {
    double score = 0;
    Test test{};
    std::size_t below = 0;
    std::size_t above = 0;

    bool is_leaf() const { return below == above; }
  };

  using Cursor = const Example**;

  static Test random_test(Cursor first, Cursor last, Random& random) {
    const std::size_t width = (*first)->features.size();
    Test test{random.below(width)};
    test.second = random.one_in(3) ? random.below(width) : test.first;
    const auto measure_any = [&] {
      return test.measure(first[random.below(static_cast<std::size_t>(last - first))]->features.data());
    };
    const double one = measure_any();
    double other = one;
    for (int attempt = 0; attempt < 4 && other == one; ++attempt) other = measure_any();
    test.threshold = one + (other - one) * random.fraction();
    return test;
  }

  /// How much of the squared error `test` removes.
  static double gain(const Test& test, Cursor first, Cursor last, double mean) {
    double count = 0;
    double excess = 0;
    for (Cursor next = first; next != last; ++next) {
      if (!test.holds((*next)->features.data())) continue;
      ++count;
      excess += (*next)->score - mean;
    }
    const auto rest = static_cast<double>(last - first) - count;
    return count == 0 || rest == 0 ? 0 : excess * excess * (1 / count + 1 / rest);
  }

  std::size_t grow(Cursor first, Cursor last, Random& random) {
    Fork fork;
    for (Cursor next = first; next != last; ++next) fork.score += (*next)->score / static_cast<double>(last - first);
    const std::size_t tests = last - first < 2 ? 0 : 4 + std::min<std::size_t>((*first)->features.size(), 20);
    double best = 0;
    for (std::size_t i = 0; i < tests; ++i) {
      const Test test = random_test(first, last, random);
      if (const double removed = gain(test, first, last, fork.score); removed > best) {
        best = removed;
        fork.test = test;
      }
    }
    if (best > 0) {
      const Cursor middle = std::partition(
          first, last, [&](const Example* example) { return fork.test.holds(example->features.data()); });
      fork.below = grow(first, middle, random);
      fork.above = grow(middle, last, random);
    }
    forks_.push_back(fork);
    return forks_.size() - 1;
  }

  List<Fork> forks_;
  List<std::size_t> roots_;
};

} // namespace weft::detail::tuning
