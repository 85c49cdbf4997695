// Non-maximum suppression, which keeps the best of each cluster of overlapping boxes.
#pragma once

#include "weft/ops/accumulate.hpp"
#include "weft/ops/sort.hpp"

#include <cstdint>
#include <optional>
#include <tuple>

namespace weft::ops {

struct Suppression {
  Index max_output_boxes_per_class = 0;
  /// A box is dropped if its intersection over union with one that was kept is above this.
  Expr<float> iou_threshold = 0;
  /// Only boxes whose scores are above this are kept.
  std::optional<Expr<float>> score_threshold{};
  /// Whether a box is {x center, y center, width, height}, and not two opposite corners {y, x, y, x}.
  bool center_point_box = false;
};

namespace detail {

/// One side of a box.
struct Side {
  Expr<float> low, high;

  Expr<float> length() const { return max(high - low, 0); }
  Side overlap(const Side& other) const { return {max(low, other.low), min(high, other.high)}; }
};

/// `a` and `b` give a box's two sides.
Expr<float> intersection_over_union(const auto& a, const auto& b) {
  const auto area = [](const auto& side) { return side(0).length() * side(1).length(); };
  const auto shared = area([&](int d) { return a(d).overlap(b(d)); });
  return shared / (area(a) + area(b) - shared);
}

} // namespace detail

/// `boxes` is {batch, box, 4}, and `scores` {batch, class, box}. Returns a row {batch, class, box} for each box that is
/// kept, best first within each class, and their number. A shape cannot depend on data, so rows of -1 follow them.
template <class Score>
std::tuple<Tensor<std::int64_t, 2>, Tensor<std::int64_t, 0>>
non_max_suppression(Tensor<float, 3> boxes, const Tensor<Score, 3>& scores, const Suppression& attributes,
                    detail::Caller caller = detail::Caller::current()) {
  const Index batches = scores.shape()[0], classes = scores.shape()[1], n = scores.shape()[2];
  const Index lists = batches * classes, most = clamp(attributes.max_output_boxes_per_class, 0, n);
  const Shape<3> shape = boxes.shape();
  boxes = require(shape[0] == batches, boxes, "non_max_suppression got {} batches of boxes, and {} of scores.",
                  shape[0], batches, caller);
  boxes = require(shape[1] == n, boxes, "non_max_suppression got {} boxes, and scores for {}.", shape[1], n, caller);
  boxes = require(shape[2] == 4, boxes, "non_max_suppression needs 4 numbers for a box, not {}.", shape[2], 0, caller);

  const auto sides_of = [&](const Index& list, const Index& box) {
    return [&boxes, &attributes, batch = unchecked(list / classes), which = unchecked(box)](int d) -> detail::Side {
      const Expr<float> first = boxes(batch, which, d), second = boxes(batch, which, d + 2);
      if (attributes.center_point_box) return {first - second / 2, first + second / 2};
      return {min(first, second), max(first, second)};
    };
  };
  const auto ranked = sort(reshape(scores, {lists, n}, Zero::is_zero, caller), {.descending = true}, caller);
  const auto choose = [&](Builder& b, auto kept, auto counts) {
    b.parallel_for(lists, [&](const Index& list) {
      auto count = b.variable(Index(0));
      b.for_each(n, [&](const Index& rank) {
        b.if_then(count == most, [&] { b.break_loop(); });
        const Index box = get<1>(ranked)(list, rank);
        auto is_wanted = b.variable(true);
        if (attributes.score_threshold) is_wanted = get<0>(ranked)(list, rank) > *attributes.score_threshold;
        b.for_each(count, [&](const Index& earlier) {
          b.if_then(!is_wanted, [&] { b.break_loop(); });
          const auto better = sides_of(list, kept(list, unchecked(earlier)));
          is_wanted = !(detail::intersection_over_union(sides_of(list, box), better) > attributes.iou_threshold);
        });
        b.if_then(is_wanted, [&] {
          kept(list, unchecked(count)) = box;
          count += 1;
        });
      });
      counts[list] = count;
    });
  };
  const auto chosen = procedure(
      std::tuple{zeros<std::int64_t>({lists, most}, "kept", caller), zeros<std::int64_t>({lists}, "counts", caller)},
      choose, caller);
  const Tensor<std::int64_t, 1> counts = get<1>(chosen), starts = cumsum(counts, 0, {.exclusive = true}, caller);

  const auto pack = [&](Builder& b, auto rows) {
    b.parallel_for(lists, [&](const Index& list) {
      b.for_each(counts[list], [&](const Index& i) {
        const Index row = unchecked(starts[list] + i);
        rows(row, 0) = list / classes;
        rows(row, 1) = list % classes;
        rows(row, 2) = get<0>(chosen)(list, unchecked(i));
      });
    });
  };
  const auto unused = compute({lists * most, 3}, [](auto, auto) { return std::int64_t{-1}; }, "selected", caller);
  const auto k = reduce_axis(lists);
  return {procedure(unused, pack, "selected", caller), compute({}, [&] { return sum(counts[k], k); }, "count", caller)};
}

} // namespace weft::ops
