// Recognises a contraction by its accesses: a reduction whose reads fall into two sides, each of which is the same
// along some axes of the result, so that a tile of the result reads far less than it computes.
//
//   C(b, i, j) = sum of A(b, i, k) * B(b, j, k)            batch b, row i, column j
//   O(n, y, x, o) = sum of I(n, y + r, x + s, c) * W(r, s, c, o)     rows n, y and x, column o
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/pipeline.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>

namespace weft::detail {

/// Whether a step of `axis` moves each read in `value` that depends on it to the next element of its row.
inline bool is_dense_along(const Value& value, const Value& axis) {
  return all_of(collect(value, Feature::read, Kind::read), [&](const Value& access) {
    Values indices = indices_of(access);
    if (!depends_on(bundle(indices), axis)) return true;
    const Linear last = modular_form(indices.back());
    indices.back() = last.without({axis, 1}).value();
    return last.coefficient_of(axis) == 1 && !depends_on(bundle(indices), axis);
  });
}

struct Contraction {
  struct Side {
    /// The axes of the result along which only this side varies, in ascending order.
    List<std::size_t> axes;
    /// The largest parts of what is folded that read along the reduction and do not vary with the other side: a read,
    /// or an inlined producer around some. A product of two factors has one on each side.
    Values operands;
  };

  /// The columns have the last axis of the result along which just one side varies. There may be no rows, as in the
  /// product of a matrix and a vector.
  Side rows;
  Side columns;
  /// The other axes of the result.
  List<std::size_t> batch;
  /// What the reduction folds, simplified over its domain.
  Values folded;
};

class ContractionFinder {
public:
  /// `facts` hold at the call.
  ContractionFinder(const Step& step, Facts& facts) : axes_(step.definition.axes) {
    const Facts::Scope scope(facts);
    for (const Span& loop : step.domain()) facts.enter(loop);
    found_.folded = transformed(step.definition.values, [&](const Value& value) { return simplify(value, facts); });
    for (const Span& axis : step.definition.reduction->axes) reduced_.push_back(axis.variable);
    reads_ = collect(bundle(found_.folded), Feature::read, Kind::read);
    erase_if(reads_, [&](const Value& access) { return !depends_on_any(access, reduced_); });
  }

  Optional<Contraction> find() {
    for (std::size_t column = axes_.size(); column-- > 0;) {
      Values left, right;
      for (const Value& access : reads_) (depends_on(access, axes_[column]) ? right : left).push_back(access);
      if (left.empty() || right.empty()) continue;
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const bool on_left = depends_on(bundle(left), axes_[axis]), on_right = depends_on(bundle(right), axes_[axis]);
        (on_left == on_right ? found_.batch : on_left ? found_.rows.axes : found_.columns.axes).push_back(axis);
      }
      find_operands(found_.rows, left, found_.columns);
      find_operands(found_.columns, right, found_.rows);
      return found_;
    }
    return {};
  }

private:
  void find_operands(Contraction::Side& side, const Values& own_reads, const Contraction::Side& other) const {
    Values foreign;
    for (const std::size_t axis : other.axes) foreign.push_back(axes_[axis]);
    walk(bundle(found_.folded), [&](const Value& node) {
      Values reads = collect(node, Feature::read, Kind::read);
      erase_if(reads, [&](const Value& access) { return !contains(reads_, access); });
      const auto is_own = [&](const Value& access) { return contains(own_reads, access); };
      if (!any_of(reads, is_own)) return false;
      if (node.is(Kind::bundle) || depends_on_any(node, foreign) || (!node.is(Kind::read) && !all_of(reads, is_own)))
        return true;
      side.operands.push_back(node);
      return false;
    });
  }

  const Values& axes_;
  Values reduced_;
  /// Those that vary with the reduction.
  Values reads_;
  Contraction found_;
};

/// The reduction must run over a box, and have no effects. Its reducer and its element type may be any.
inline Optional<Contraction> find_contraction(const Step& step, Facts& facts) {
  constexpr std::uint32_t deepest = 256; // the search takes quadratic time
  const auto& reduction = step.definition.reduction;
  const auto is_fixed = [](const Span& axis) { return is_known_at_call(axis.begin) && is_known_at_call(axis.end); };
  if (!reduction || step.has_effects || !is_true(reduction->where) || !all_of(reduction->axes, is_fixed) ||
      contains(step.stage->shape, index(open_extent)) || bundle(step.definition.values)->depth > deepest)
    return {};
  return ContractionFinder(step, facts).find();
}

} // namespace weft::detail
