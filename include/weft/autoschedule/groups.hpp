// Finds the stages that can be computed tile by tile inside one reader, and what each tile needs of them.
//
//   out(y, x) = e(y, x) / total(y),  total(y) = sum of e(y, k)     e and total follow y: a tile is some whole rows
//   out(y, x) = rows(y, x) + rows(y + 2, x)                        rows follows y and x, with a halo of 2 along y
#pragma once

#include "weft/autoschedule/access_patterns.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// The indices along one dimension of a stage that are read for one element of the host: from `scale * i + low` to
/// `scale * i + high`, where `i` is the element's index along `axis`. With a scale of 0 they are the same for all.
struct Reach {
  std::size_t axis = 0;
  double scale = 0;
  double low = 0;
  double high = irregular;

  bool is_whole() const { return high >= irregular; }
  bool follows(std::size_t host_axis) const { return scale > 0 && axis == host_axis; }
  std::int64_t halo() const { return static_cast<std::int64_t>(std::min(high - low + .99, double{unknown_length})); }

  Reach times(double factor) const {
    return is_whole() ? *this : Reach{axis, scale * factor, low * factor, high * factor};
  }

  Reach plus(const Reach& other) const {
    if (is_whole() || other.is_whole() || (scale > 0 && other.scale > 0)) return {};
    return {axis + other.axis, scale + other.scale, low + other.low, high + other.high};
  }

  Reach with(const Reach& other) const {
    if (axis != other.axis || scale != other.scale) return {};
    return {axis, scale, std::min(low, other.low), std::max(high, other.high)};
  }
};

/// One for each dimension of a stage.
using Reaches = List<Reach>;

/// The reach of `position`, an index in the definition of `reader`, of which `own` is computed.
inline Reach reach_of(const Value& position, const Step& reader, const Reaches& own, int depth = 0) {
  constexpr int deepest = 16;
  const auto number = [](const Value& value) {
    return static_cast<double>(static_cast<std::int64_t>(as_integer(value).value_or(0)));
  };
  const auto reach = [&](const Value& part) { return reach_of(part, reader, own, depth + 1); };
  if (depth == deepest || position.type() != index_type) return {};
  switch (position->kind) {
  case Kind::constant: return {0, 0, number(position), number(position)};
  case Kind::variable:
    for (std::size_t axis = 0; axis < own.size(); ++axis)
      if (position == reader.definition.axes[axis]) return own[axis];
    if (reader.definition.reduction)
      for (const Span& axis : reader.definition.reduction->axes)
        if (position == axis.variable) return reach(axis.begin).with(reach(axis.end + -1));
    return {};
  case Kind::add: return reach(position[0]).plus(reach(position[1]));
  case Kind::sub: {
    const Reach less = reach(position[1]);
    return less.scale > 0 || less.is_whole() ? Reach{} : reach(position[0]).plus({0, 0, -less.high, -less.low});
  }
  case Kind::mul: return number(position[1]) > 0 ? reach(position[0]).times(number(position[1])) : Reach{};
  case Kind::floor_div: return number(position[1]) > 0 ? reach(position[0]).times(1 / number(position[1])) : Reach{};
  case Kind::min:
  case Kind::max: {
    const Reach clamped = is_known_at_call(position[1])   ? reach(position[0])
                          : is_known_at_call(position[0]) ? reach(position[1])
                                                          : Reach{};
    return clamped.scale > 0 ? clamped : Reach{};
  }
  default: return {};
  }
}

struct Member {
  /// In the pipeline.
  std::size_t position = 0;
  Reaches reaches;
  /// The most stencils on a way from here to the host.
  std::size_t depth = 0;

  /// The dimension that follows an axis of the host, or null.
  const Reach* following(std::size_t host_axis) const {
    for (const Reach& reach : reaches)
      if (reach.follows(host_axis)) return &reach;
    return nullptr;
  }
};

struct Group {
  /// The host comes first, and each other member after all its readers.
  List<Member> members;
  /// The axes of the host that every member follows, in ascending order. Tiling these repeats no work but halos.
  List<std::size_t> axes;
};

class GroupFinder {
public:
  explicit GroupFinder(const Pipeline& pipeline)
      : pipeline_(pipeline), requests_(pipeline.steps.size()), reduces_(requests_.size()) {}

  /// Each computed step that has no plan is in one group, perhaps alone.
  List<Group> find() {
    for (std::size_t i = 0; i < reduces_.size(); ++i) note_reductions(i);
    for (std::size_t i = requests_.size(); i-- > 0;) {
      const Step& step = pipeline_.steps[i];
      if (step.is_inlined()) continue;
      if (is_free(step) && !join(i)) found_group(i);
      for (const Value& access : step.definition.reads()) note_read(step, i, access);
    }
    return std::move(groups_);
  }

private:
  // The bounds of a member are in terms of its readers', so these limits keep the time to build a long chain linear.
  static constexpr std::size_t most_members = 16;
  static constexpr std::size_t most_stencils = 4;

  static constexpr std::size_t nobody = SIZE_MAX;
  static constexpr std::size_t several = SIZE_MAX - 1;

  /// What the readers of a step ask of it, and their group.
  struct Request {
    std::size_t group = nobody;
    Member member;
  };

  static bool is_free(const Step& step) { return step.stage->is_computed() && !step.plan; }

  void note_reductions(std::size_t i) {
    const Step& step = pipeline_.steps[i];
    if (!is_free(step)) return;
    reduces_[i] = step.definition.reduction || any_of(producers_of(step.definition), [&](const Ref<Stage>& producer) {
                    return reduces_[pipeline_.position(producer)];
                  });
  }

  void found_group(std::size_t i) {
    Group group{{Member{i, {}, 0}}, {}};
    for (std::size_t axis = 0; axis < pipeline_.steps[i].stage->shape.size(); ++axis) {
      group.members[0].reaches.push_back({axis, 1, 0, 0});
      group.axes.push_back(axis);
    }
    requests_[i] = {groups_.size(), group.members[0]};
    groups_.push_back(std::move(group));
  }

  bool join(std::size_t i) {
    const Step& step = pipeline_.steps[i];
    const auto& [readers, member] = requests_[i];
    if (readers >= several || step.is_output || step.is_wanted_whole() || is_prefetched(step)) return false;
    Group& group = groups_[readers];
    List<std::size_t> axes;
    for (const std::size_t axis : group.axes)
      if (member.following(axis)) axes.push_back(axis);
    // A table that is broadcast over the host is small, and not worth the axes that it would cost the others.
    const bool is_table = axes.size() < group.axes.size() && axes.size() < 2 && !reduces_[i];
    if (axes.empty() || is_table || group.members.size() == most_members || member.depth > most_stencils) return false;
    group.axes = std::move(axes);
    group.members.push_back(member);
    return true;
  }

  bool is_prefetched(const Step& step) const {
    return any_of(pipeline_.steps, [&](const Step& other) {
      return other.plan &&
             any_of(other.plan->prefetches, [&](const Prefetch& prefetch) { return prefetch.tensor == step.stage; });
    });
  }

  void note_read(const Step& reader, std::size_t position, const Value& access) {
    const std::size_t producer = pipeline_.position(stage_of(access));
    if (!is_free(pipeline_.steps[producer])) return;
    const Request& own = requests_[position];
    Request& request = requests_[producer];
    if (!is_free(reader) || (request.group != nobody && request.group != own.group)) request.group = several;
    if (request.group == several) return;

    Member& member = request.member;
    const Facts::Scope scope(facts_);
    for (const Span& loop : reader.domain()) facts_.enter(loop);
    for (std::size_t axis = 0; axis + 1 < access->operands.size(); ++axis) {
      const Reach reach = reach_of(simplify(access[axis], facts_), reader, own.member.reaches);
      if (request.group == nobody) member.reaches.push_back(reach);
      else member.reaches[axis] = member.reaches[axis].with(reach);
    }
    const bool is_stencil = any_of(member.reaches, [&](const Reach& reach) {
      const Reach* before = reach.scale > 0 ? own.member.following(reach.axis) : nullptr;
      return before && reach.halo() > before->halo();
    });
    request.group = own.group;
    member.position = producer;
    member.depth = std::max(member.depth, own.member.depth + (is_stencil ? 1 : 0));
  }

  const Pipeline& pipeline_;
  Facts facts_ = pipeline_.facts_at_call();
  List<Group> groups_;
  // Both by position in the pipeline.
  List<Request> requests_;
  /// Whether a step, or one without a plan that it depends on, is a reduction.
  List<bool> reduces_;
};

/// Stages must have been inlined.
inline List<Group> find_groups(const Pipeline& pipeline) { return GroupFinder(pipeline).find(); }

} // namespace weft::detail
