// Turns reversed and short-strided vector accesses into dense ones with shuffles, and narrows the
// offsets of the remaining gathers and scatters to 32 bits where they fit.
//
//   A[ramp(i, -1)]   ->   shuffle<7, ..., 0>(A[ramp(i - 7, 1)])
#pragma once

#include "weft/analysis/simplify.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// The longest stride that costs less as dense vectors and shuffles.
inline constexpr int widest_dense_stride = 4;

inline Wide constant_stride(const Value& position) {
  return position.is(Kind::ramp) ? as_integer(position[1]).value_or(0) : 0;
}

inline Value reversed(const Value& vector) {
  if (vector.is(Kind::broadcast)) return vector;
  List<int> lanes;
  for (int lane = vector.type().lanes; lane-- > 0;) lanes.push_back(lane);
  return shuffle({vector}, std::move(lanes));
}

inline Value ascending(const Value& position) {
  const int lanes = position.type().lanes;
  return ramp(position[0] + position[1] * (lanes - 1), integer(index_type, -constant_stride(position)), lanes);
}

/// Loads whole vectors, the last one moved back so that it ends with the last element wanted.
inline Value strided_load(const Ref<Buffer>& buffer, const Value& base, int stride, int lanes) {
  const int last_start = (lanes - 1) * (stride - 1);
  const auto dense = [&](int start) { return load(buffer, ramp(base + start, index(1), lanes)); };
  Value result = dense(0);
  for (int piece = 1, next = 0; next < lanes; ++piece) {
    const int start = std::min(piece * lanes, last_start);
    List<int> picked;
    for (int lane = 0; lane < lanes; ++lane) {
      const int offset = lane * stride;
      const bool is_here = offset >= start && offset < start + lanes;
      picked.push_back(is_here ? lanes + offset - start : piece == 1 && offset < lanes ? offset : lane);
      if (is_here) next = lane + 1;
    }
    result = shuffle({result, dense(start)}, std::move(picked));
  }
  return result;
}

/// Masks off the gaps too, since those after the last active lane may lie outside the buffer.
inline Value masked_strided_load(const Value& access, int stride) {
  const int lanes = access.type().lanes;
  List<int> spread, picked;
  for (int lane = 0; lane < lanes * stride; ++lane) spread.push_back(lane % stride == 0 ? lane / stride : lanes);
  for (int lane = 0; lane < lanes; ++lane) picked.push_back(lane * stride);
  const Value mask = shuffle({guard_of(access), zero(guard_of(access).type())}, std::move(spread));
  const Value position = ramp(access[0][0], index(1), std::int64_t{lanes} * stride);
  return shuffle({load(buffer_of(access), position, mask)}, std::move(picked));
}

inline Value with_narrow_offsets(const Value& position, Facts& facts) {
  if (position.is(Kind::ramp) || !position.type().is_vector()) return position;
  const Type narrow = type_of<std::int32_t>.with_lanes(position.type().lanes);
  const Linear form = modular_form(position);
  Linear shared{{}, form.constant};
  Value offsets;
  for (const auto& [atom, coefficient] : form.terms) {
    const bool is_shared = atom.is(Kind::broadcast) || atom.is(Kind::ramp);
    if (is_shared) shared.add(atom[0], coefficient);
    if (atom.is(Kind::broadcast)) continue;
    const Value own =
        (is_shared ? ramp(index(0), atom[1], narrow.lanes) : atom) * integer(position.type(), coefficient);
    offsets = offsets ? offsets + own : own;
  }
  if (!offsets || !facts.range(offsets).inside(range_of(narrow))) return position;
  return broadcast(shared.value(), narrow.lanes) + convert(position.type(), convert(narrow, offsets));
}

/// For lanes at constant offsets that lie close together, as in upsampling, one load and a shuffle; otherwise null.
inline Value close_load(const Ref<Buffer>& buffer, const Value& position, Facts& facts) {
  const int lanes = position.type().lanes;
  if (position.is(Kind::ramp) || position.is(Kind::broadcast) || position.has(Feature::load)) return {};
  Linear offsets = modular_form(position);
  Value start = integer(index_type, std::exchange(offsets.constant, 0));
  List<Wide> own(static_cast<std::size_t>(lanes));
  for (const auto& [atom, coefficient] : offsets.terms) {
    if (atom.is(Kind::broadcast) || atom.is(Kind::ramp)) start = start + atom[0] * integer(index_type, coefficient);
    if (atom.is(Kind::broadcast)) continue;
    const Value varying = atom.is(Kind::ramp) ? ramp(index(0), atom[1], lanes) : atom;
    if (varying->level != 0) return {};
    const Value each = scalarized(varying);
    for (std::size_t lane = 0; lane < own.size(); ++lane) {
      const auto known = as_integer(simplify(extract_lane(each, static_cast<int>(lane)), facts));
      if (!known) return {};
      own[lane] += *known * coefficient;
    }
  }
  Range span{own[0], own[0]};
  for (const Wide offset : own) span = hull(span, {offset, offset});
  if (span.high == span.low || span.high - span.low >= Wide{widest_dense_stride} * lanes) return {};
  List<int> picked;
  for (const Wide offset : own) picked.push_back(static_cast<int>(offset - span.low));
  const auto count = static_cast<std::int64_t>(span.high - span.low + 1);
  return shuffle({load(buffer, ramp(start + integer(index_type, span.low), index(1), count))}, std::move(picked));
}

inline Value dense_load(const Value& access, Facts& facts) {
  const Ref<Buffer> buffer = buffer_of(access);
  const Wide stride = constant_stride(access[0]);
  const bool is_whole = is_true(guard_of(access));
  if (stride == -1 || (is_whole && stride < 0 && stride >= -widest_dense_stride))
    return reversed(dense_load(load(buffer, ascending(access[0]), reversed(guard_of(access))), facts));
  if (is_whole && stride > 1 && stride <= widest_dense_stride)
    return strided_load(buffer, access[0][0], static_cast<int>(stride), access.type().lanes);
  if (stride > 1 && stride <= widest_dense_stride && buffer->element.bits >= 32 &&
      stride * access.type().lanes <= limits::lanes)
    return masked_strided_load(access, static_cast<int>(stride));
  if (const Value close = is_whole ? close_load(buffer, access[0], facts) : Value()) return close;
  return load(buffer, with_narrow_offsets(access[0], facts), guard_of(access));
}

inline void densify_accesses(Block& block, Facts& facts) {
  for (Statement& statement : block) {
    for_each_value(statement, [&](Value& value) {
      value = rewrite(value, Feature::load, Kind::load, [&](const Value& access) {
        return access.type().is_vector() ? dense_load(access, facts) : access;
      });
    });
    if (auto* store = statement.as<Store>()) {
      if (constant_stride(store->position) == -1)
        *store = {store->buffer, ascending(store->position), reversed(store->value), reversed(store->guard)};
      store->position = with_narrow_offsets(store->position, facts);
    }
    for_each_block(statement, facts, [&](Block& inner) { densify_accesses(inner, facts); });
  }
}

} // namespace weft::detail
