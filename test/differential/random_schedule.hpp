// Draws a legal schedule for any stage graph, from every directive that there is.
#pragma once

#include "differential/random.hpp"
#include "weft/schedule/cache.hpp"
#include "weft/schedule/rfactor.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>

namespace weft::test::differential {

using namespace weft::detail;

enum class Processor : std::uint8_t { cpu, gpu };

class RandomSchedule {
public:
  RandomSchedule(Random& random, Stages outputs, Processor processor)
      : random_(random), is_for_gpu_(processor == Processor::gpu), outputs_(std::move(outputs)) {
    in_dependency_order(outputs_, [&](const Ref<Stage>& stage) {
      for (const Value& access : stage->definition.reads())
        reads_[stage.get()].push_back({stage_of(access), is_read_by_bounds(*stage, access)});
      return producers(stage);
    });
    for (std::size_t count = random_.pick<std::size_t>({0, 0, 0, 1, 1, 2, 4}); count > 0; --count) add_stages();
    const Stages order = stages();
    const std::size_t percent_scheduled = random_.pick<std::size_t>({50, 90, 100, 100});
    for (auto stage = order.rbegin(); stage != order.rend(); ++stage)
      if ((*stage)->is_computed() && !has_open_extent(**stage) &&
          ((*stage)->origin || random_.chance(percent_scheduled)))
        schedule(*stage, order);
  }

  List<Plan> plans() const { return {plans_.begin(), plans_.end()}; }

private:
  struct Read {
    Ref<Stage> producer;
    /// The bounds of a reduction are needed before its loops start.
    bool by_bounds;
  };

  struct Level {
    const Plan* plan;
    LoopId loop;
    bool operator==(const Level&) const = default;
    LoopKind kind() const { return plan->loops[loop].style.kind; }
    Site site() const { return {plan->stage, plan->loops[loop].name, Location::current()}; }
  };

  /// Loops inside one another, outermost first.
  using Nest = List<Level>;

  static Values bounds_of(const Stage& stage) {
    Values bounds;
    if (stage.definition.reduction)
      for (const Span& axis : stage.definition.reduction->axes) append(bounds, {axis.begin, axis.end});
    return bounds;
  }

  static bool is_read_by_bounds(const Stage& stage, const Value& access) {
    return contains(collect(bundle(bounds_of(stage)), Feature::read, Kind::read), access);
  }

  static bool has_loaded_bounds(const Stage& stage) { return bundle(bounds_of(stage)).has(Feature::read); }

  static bool has_open_extent(const Stage& stage) { return contains(stage.shape, index(open_extent)); }

  /// Whether `value` is an 8-bit integer or the product of two, so that short sums of it are exact.
  static bool is_small_integer(const Value& value) {
    if (value.is(Kind::cast) && value[0].type().is_half()) return is_small_integer(value[0]); // rounded, but still one
    const auto is_byte = [](const Value& factor) { return factor.is(Kind::cast) && factor[0].type().bits <= 8; };
    return value.is(Kind::mul) ? is_byte(value[0]) && is_byte(value[1]) : is_byte(value);
  }

  /// Whether every order of the reduction gives the same bits.
  static bool is_reorderable(const Stage& stage) {
    const Definition& written = stage.original().definition;
    if (!written.reduction || written.reduction->reducer.order == Order::free) return true;
    const Reducer& reducer = written.reduction->reducer;
    return reducer.order == Order::rounding && reducer.combined[0].is(Kind::add) && is_small_integer(written.values[0]);
  }

  Stages producers(const Ref<Stage>& stage) {
    Stages found;
    for (const Read& read : reads_[stage.get()])
      if (!contains(found, read.producer)) found.push_back(read.producer);
    return found;
  }

  Stages stages() {
    return in_dependency_order(outputs_, [&](const Ref<Stage>& stage) { return producers(stage); });
  }

  TensorHandle handle(const Ref<Stage>& stage) { return {stage, 0, carried_[stage.get()]}; }

  void redirect(const Ref<Stage>& reader, const Ref<Stage>& from, const Ref<Stage>& to) {
    for (Read& read : reads_[reader.get()])
      if (read.producer == from) read.producer = to;
  }

  void add_stages() {
    const Stages order = stages();
    const Ref<Stage> stage = random_.pick(order);
    if (has_open_extent(*stage)) return;
    if (reduction_rank(*stage) > 0 && is_reorderable(*stage) && random_.chance(60)) factor(stage);
    else if (stage->is_computed() && random_.chance(50)) replace(stage, make_write_cache(handle(stage), here()));
    else cache(stage, order);
  }

  static bool derives_from(const Ref<Stage>& stage, const Stages& origins) {
    return stage && (contains(origins, stage) || derives_from(stage->origin, origins));
  }

  static constexpr auto inner_reductions = [](const Ref<Stage>& stage) {
    Stages inner = producers_of(stage->definition);
    erase_if(inner, [](const Ref<Stage>& producer) { return producer->source != Source::inner; });
    return inner;
  };

  void cache(const Ref<Stage>& stage, const Stages& order) {
    // The stage's other caches and helpers go on reading what they did.
    Stages readers = order;
    erase_if(readers, [&](const Ref<Stage>& reader) {
      return !contains(producers(reader), stage) || derives_from(reader, {stage});
    });
    if (readers.empty()) return;
    List<TensorHandle> listed;
    Stages served;
    for (const Ref<Stage>& reader : readers) {
      if (!random_.chance(60)) continue;
      listed.push_back(handle(reader));
      served.push_back(reader);
    }
    served = in_dependency_order(served, inner_reductions);
    const Scope scope = random_.pick({Scope::global, Scope::shared, Scope::local, Scope::local});
    const TensorHandle copy = make_read_cache(handle(stage), scope, listed, here());
    for (const Ref<Stage>& reader : readers)
      if (listed.empty() || derives_from(reader, served)) redirect(reader, stage, copy.stage);
    reads_[copy.stage.get()] = {{stage, false}};
    carried_[copy.stage.get()] = copy.carried;
  }

  void factor(const Ref<Stage>& stage) {
    const Plan plan = random_loops(stage);
    List<LoopId> candidates = plan.order;
    erase_if(candidates, [&](LoopId loop) { return plan.loops[loop].role != LoopRole::reduction; });
    try {
      replace(stage, factor_reduction(handle(stage), plan, random_.pick(candidates), here()));
    } catch (const Error&) {
      // Which loops of a ragged reduction can be kept is for rfactor to say.
      const Values bounds = bounds_of(*stage);
      if (std::all_of(bounds.begin(), bounds.end(), is_known_at_call)) throw;
    }
  }

  void replace(const Ref<Stage>& stage, const std::pair<TensorHandle, TensorHandle>& successors) {
    const auto& [helper, replacement] = successors;
    for (const Ref<Stage>& reader : stages()) redirect(reader, stage, replacement.stage);
    std::replace(outputs_.begin(), outputs_.end(), stage, replacement.stage);
    reads_[helper.stage.get()] = reads_[stage.get()];
    reads_[replacement.stage.get()] = {{helper.stage, false}};
    carried_[helper.stage.get()] = carried_[replacement.stage.get()] = helper.carried;
  }

  void schedule(const Ref<Stage>& stage, const Stages& order) {
    const bool is_output = contains(outputs_, stage);
    Nest nest = is_output ? Nest{} : around_readers(stage, order);
    if (!is_output && !stage->definition.reduction && random_.chance(20)) {
      plans_.emplace_back(own_loops_of(stage)).placement = Placement::inlined;
      nests_[stage.get()] = nest;
      return;
    }
    Plan& plan = plans_.emplace_back(random_loops(stage));
    nest.resize(nest.empty() || random_.chance(15) ? 0 : 1 + random_.below(nest.size()));
    place(plan, nest);
    if (!is_output && random_.chance(10)) plan.padding = random_.between(1, 3);
    if (is_for_gpu_) bind(plan, nest);
    annotate(plan, nest);
    if (const Stages read = producers(stage); !read.empty() && !plan.order.empty() && random_.chance(10))
      add_prefetch(plan, read);
    for (const LoopId loop : plan.order) nest.push_back({&plan, loop});
    nests_[stage.get()] = nest;
  }

  /// The loops that all the reads of `stage` are inside. An unscheduled reader may end up anywhere.
  Nest around_readers(const Ref<Stage>& stage, const Stages& order) {
    List<Nest> nests;
    for (const Ref<Stage>& reader : order)
      for (const Read& read : reads_[reader.get()])
        if (read.producer == stage) nests.push_back(read.by_bounds ? Nest{} : nests_[reader.get()]);
    Nest common = nests.at(0);
    for (const Nest& nest : nests)
      common.erase(std::mismatch(common.begin(), common.end(), nest.begin(), nest.end()).first, common.end());
    return common;
  }

  void place(Plan& plan, const Nest& around) {
    if (around.empty()) return;
    plan.placement = Placement::at_site;
    plan.compute_site = around.back().site();
    if (!random_.chance(percent_stored_outside_)) return;
    std::size_t shallowest = around.size();
    while (shallowest > 0 && around[shallowest - 1].kind() != LoopKind::parallel) --shallowest;
    const std::size_t depth = shallowest + random_.below(around.size() - shallowest + 1);
    if (depth == 0) plan.store_root = true;
    else plan.store_site = around[depth - 1].site();
  }

  void add_prefetch(Plan& plan, const Stages& read) {
    const Ref<Stage> tensor = random_.pick(read);
    if (tensor->is_computed()) return;
    const LoopId loop = random_.pick(plan.order);
    const std::int64_t distance = random_.between(0, 9);
    plan.prefetches.push_back({tensor, loop, distance, here(), distance % 2 == 0 ? pack_operand : nullptr});
  }

  Plan own_loops_of(const Ref<Stage>& stage) {
    List<std::string> names;
    for (std::size_t i = 0; i < stage->shape.size(); ++i) names.push_back("x" + std::to_string(i));
    for (std::size_t i = 0; i < reduction_rank(*stage); ++i) names.push_back("k" + std::to_string(i));
    return record_loops(handle(stage), names, here());
  }

  Plan random_loops(const Ref<Stage>& stage) {
    Plan plan = own_loops_of(stage);
    for (std::size_t steps = plan.order.empty() ? 0 : random_.below(5); steps > 0; --steps) {
      const std::size_t choice = random_.below(10);
      if (choice < 5) add_split(plan);
      else if (choice < 7) add_fuse(plan);
      else add_reorder(plan);
    }
    return plan;
  }

  void add_split(Plan& plan) {
    const LoopId loop = random_.pick(plan.order);
    const std::string name = plan.loops[loop].name;
    const Derivation derivation = random_.chance(20) ? Derivation::split_in_parts : Derivation::split_by_factor;
    split(plan, loop, name + "o", name + "i", derivation, random_.pick({1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 16, 33}));
  }

  void add_fuse(Plan& plan) {
    if (plan.order.size() < 2) return;
    const std::size_t depth = random_.below(plan.order.size() - 1);
    const PlannedLoop outer = plan.loops[plan.order[depth]];
    const PlannedLoop inner = plan.loops[plan.order[depth + 1]];
    if (outer.role != inner.role || (outer.role == LoopRole::reduction && has_loaded_bounds(*plan.stage))) return;
    fuse(plan, plan.order[depth], plan.order[depth + 1], outer.name + "_" + inner.name);
  }

  void add_reorder(Plan& plan) {
    List<LoopId> reduction_loops = plan.order;
    erase_if(reduction_loops, [&](LoopId loop) { return plan.loops[loop].role != LoopRole::reduction; });
    const bool stay_inside = has_loaded_bounds(*plan.stage);
    List<LoopId> moved(plan.order.begin(), plan.order.end() - (stay_inside ? std::ssize(reduction_loops) : 0));
    random_.shuffle(moved);
    reorder(plan, moved);
    if (!is_reorderable(*plan.stage)) reorder(plan, reduction_loops);
  }

  /// The extent that a split has fixed, or 0.
  static std::int64_t fixed_extent(const Plan& plan, LoopId loop) {
    for (const Relation& relation : plan.relations)
      if (relation.derivation != Derivation::fuse &&
          loop == (relation.derivation == Derivation::split_by_factor ? relation.inner : relation.outer))
        return relation.amount;
    return 0;
  }

  void bind(Plan& plan, const Nest& around) {
    constexpr std::array<std::int64_t, 3> most_threads{33, 5, 2};
    if (!around.empty() && around.back().kind() == LoopKind::serial) plan.double_buffered = random_.chance(10);
    if (random_.chance(around.empty() ? 5 : 30)) {
      plan = record_cooperation(plan, random_.pick({1, 1, 2, 4}), here());
      return;
    }
    List<std::size_t> blocks{0, 1, 2};
    List<std::size_t> threads = blocks;
    random_.shuffle(blocks);
    const std::size_t percent = random_.pick<std::size_t>({0, 50, 90, 90});
    for (const LoopId id : plan.order) {
      if (!random_.chance(percent)) continue;
      const std::int64_t extent = fixed_extent(plan, id);
      const bool is_spatial = plan.loops[id].role == LoopRole::spatial;
      const auto* const free = std::find_if(threads.begin(), threads.end(),
                                            [&](std::size_t axis) { return extent <= most_threads.at(axis); });
      LoopStyle& style = plan.loops[id].style;
      if (is_spatial && extent > 0 && extent <= 3 && random_.chance(30)) {
        style.kind = LoopKind::gpu_virtual;
      } else if (extent > 0 && free != threads.end() && (is_spatial || is_reorderable(*plan.stage))) {
        style = {LoopKind::gpu_thread, {}, {}, *free};
        threads.erase(free);
      } else if (is_spatial && around.empty() && !blocks.empty()) {
        style = {LoopKind::gpu_block, {}, {}, blocks.back()};
        blocks.pop_back();
      }
    }
  }

  void annotate(Plan& plan, const Nest& around) {
    const std::int64_t most_copies = is_for_gpu_ ? 4 : 16; // keeps builds quick
    std::int64_t copies = 1;
    bool in_vector = false;
    for (const Level& level : around) {
      if (level.kind() == LoopKind::unrolled) copies *= fixed_extent(*level.plan, level.loop);
      in_vector = in_vector || level.kind() == LoopKind::vectorized;
    }
    for (const LoopId id : plan.order) {
      PlannedLoop& loop = plan.loops[id];
      if (loop.style.is_for_gpu()) continue;
      const std::int64_t extent = fixed_extent(plan, id);
      const bool is_spatial = loop.role == LoopRole::spatial;
      const std::size_t percent_vectorized = in_vector ? 4 : id == plan.order.back() ? 55 : 15;
      // On a GPU each lane is a copy.
      const bool has_room = !is_for_gpu_ || (!in_vector && copies * extent <= most_copies);
      if ((is_spatial || is_reorderable(*plan.stage)) && has_room && random_.chance(percent_vectorized)) {
        loop.style.kind = LoopKind::vectorized;
        in_vector = true;
      } else if (extent > 0 && copies * extent <= most_copies && random_.chance(35)) {
        loop.style.kind = LoopKind::unrolled;
        copies *= extent;
      } else if (is_spatial && !is_for_gpu_ && random_.chance(percent_parallel_)) {
        loop.style = {LoopKind::parallel, random_.pick({Distribution::chunked, Distribution::interleaved})};
      }
    }
  }

  static Location here(Location where = Location::current()) { return where; }

  Random& random_;
  bool is_for_gpu_;
  std::size_t percent_stored_outside_ = random_.pick<std::size_t>({20, 50, 90});
  std::size_t percent_parallel_ = random_.pick<std::size_t>({0, 10, 25});
  /// The graph as it is once the redirections so far have applied.
  Stages outputs_;
  std::map<const Stage*, List<Read>> reads_;
  std::map<const Stage*, List<Ref<Counted>>> carried_;
  std::map<const Stage*, Nest> nests_;
  std::deque<Plan> plans_;
};

} // namespace weft::test::differential
