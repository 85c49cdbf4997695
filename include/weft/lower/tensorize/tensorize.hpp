// `tensorize`: cuts a plan's innermost loops to the size of a microkernel, and lowers them to its implementations.
//
//   for j < n: for k < m   ->   for j < ceildiv(n, 8): for k < ceildiv(m, 4): update(a tile of 8 by 4)
#pragma once

#include "weft/lower/tensorize/build_tiles.hpp"
#include "weft/lower/tensorize/declare.hpp"
#include "weft/lower/tensorize/splice.hpp"
#include "weft/lower/tensorizer.hpp"
#include "weft/schedule/record.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {
namespace tensorize {

/// An implementation is a program of its own, whose stages run as they are written.
inline void schedule_plainly(Pipeline& pipeline, const Machine&, Math) {
  for (Step& step : pipeline.steps) {
    if (!step.stage->is_computed()) continue;
    List<std::string> names;
    for (const Span& axis : step.domain()) names.push_back(name_of(axis.variable));
    step.plan = plan_for(step.stage, std::move(names), step.stage->where);
  }
}

class MicrokernelUse final : public Tensorizer {
public:
  MicrokernelUse(MicrokernelParts parts, const Location& where)
      : parts_(std::move(parts)), pattern_(parts_), where_(where) {}

  Use use() const { return {*this, parts_, pattern_, where_}; }

  Block build(const PlannedNest& nest, const Layouts& layouts, const std::string& name, const Machine& machine,
              Facts& facts) const override {
    return TileBuilder::built(nest, layouts, name, use(), machine, facts);
  }

  void implement(Block& block, const Program& program, const Machine& machine, Compiler compile,
                 Facts& facts) const override {
    // An OpenCL function takes pointers to one address space, and the copies of tiles at an edge are private.
    const Pointers pointers = program.target == "opencl" ? Pointers::own_memory : Pointers::anywhere;
    Optional<Template> templates[3];
    const auto visit = [&](const auto& self, Block& statements) -> void {
      expand(statements, [&](Statement& statement, Block& output) {
        if (const Optional<TileCall> found = as_tile_call(statement, *this, parts_.tiles)) {
          Optional<Template>& loops = templates[static_cast<std::size_t>(found->routine)];
          if (!loops) loops = lowered(parts_[found->routine], program, machine, compile);
          return append(output, Splicer(parts_, *loops, found->tiles, pointers, facts).splice(found->routine));
        }
        for_each_block(statement, facts, [&](Block& inner) { self(self, inner); });
        output.push_back(std::move(statement));
      });
    };
    visit(visit, block);
  }

private:
  /// It gets the rules and the checks of any program, and runs on one thread on any target.
  Template lowered(const Implementation& implementation, const Program& host, Machine machine, Compiler compile) const {
    Program program{{}, {}, host.rules, {host.options.name, host.options.math}, where_, host.target};
    for (const Ref<Stage>& tile : parts_.tiles) program.parameters.push_back({.stage = tile, .dense = true});
    const bool is_procedure = implementation.delivery == Delivery::procedure;
    Parameter result{.direction = Direction::output, .stage = implementation.stage, .dense = true};
    if (is_procedure) {
      result.direction = Direction::in_out;
      result.start = parts_.tiles[0];
      program.parameters[0] = result;
    } else {
      program.parameters.push_back(result);
    }
    machine.is_gpu = machine.threaded = false;
    Lowered compiled = compile(program, machine, schedule_plainly);
    Template loops{std::move(compiled.module.functions.front().body), {}};
    for (const BoundTensor& tensor : compiled.tensors) loops.buffers.push_back(tensor.buffer);
    if (is_procedure) return loops;
    const Ref<Buffer> output = loops.buffers.back();
    const auto is_output = [&](const Statement& statement) {
      return statement.as<Store>() && statement.as<Store>()->buffer == output;
    };
    if (implementation.delivery == Delivery::effect) erase_if(loops.block, is_output);
    for_each_statement(loops.block, [&](Statement& statement) {
      if (is_output(statement)) statement.as<Store>()->buffer = loops.buffers.front();
    });
    return loops;
  }

  MicrokernelParts parts_;
  Pattern pattern_;
  Location where_;
};

class LoopCutter {
public:
  LoopCutter(Plan& plan, const Use& use) : plan_(plan), use_(use), pattern_(use.pattern) {}

  /// Returns the spatial loops over whole tiles that it made.
  List<LoopId> cut_from(LoopId first) {
    List<LoopId> spatial;
    List<LoopId> reduction;
    for (std::size_t depth = depth_of(plan_, first); depth < plan_.order.size(); ++depth) {
      const LoopId id = consumable_loop(plan_, plan_.loops[plan_.order[depth]].name, use_.where);
      (plan_.loops[id].role == LoopRole::spatial ? spatial : reduction).push_back(id);
    }
    require_counts(first, spatial.size(), reduction.size());
    List<LoopId> over_tiles;
    for (std::size_t axis = 0; axis < pattern_.axes.size(); ++axis) {
      LoopId& id = axis < spatial.size() ? spatial[axis] : reduction[axis - spatial.size()];
      const auto extent = static_cast<std::int64_t>(*as_integer(pattern_.axes[axis].end));
      if (!fits(id, extent)) {
        const std::string name = plan_.loops[id].name;
        const auto [tiles, inside] = split(plan_, id, name + ".tiles", name, Derivation::split_by_factor, extent);
        if (axis < spatial.size()) over_tiles.push_back(tiles);
        id = inside;
      }
      plan_.loops[id].style.kind = LoopKind::unrolled;
    }
    append(reduction, spatial);
    erase_if(plan_.order, [&](LoopId id) { return contains(reduction, id); });
    require_routine();
    append(plan_.order, reduction);
    return over_tiles;
  }

private:
  [[noreturn]] void reject(const std::string& difference) const {
    reject_mismatch(use_, plan_.stage->name, formula_of(plan_.stage->name, plan_.stage->definition), difference);
  }

  void require_counts(LoopId first, std::size_t spatial, std::size_t reduction) const {
    const std::size_t reduced = pattern_.axes.size() - pattern_.rank();
    if (spatial != pattern_.rank() || reduction != reduced)
      reject(text("from '{}' inwards there are {} and {}, but the microkernel has {} and {}",
                  {plan_.loops[first].name, counted(spatial, "spatial loop"), counted(reduction, "reduction loop"),
                   pattern_.rank(), reduced}));
    if (plan_.stage->definition.reduction && !pattern_.reducer())
      reject("the stage is a reduction, and the microkernel is not");
  }

  /// Whether loop `id` is known to need only one tile.
  bool fits(LoopId id, std::int64_t extent) const {
    for (const Relation& relation : plan_.relations) {
      if (relation.derivation != Derivation::split_by_factor || relation.inner != id) continue;
      if (relation.amount < extent)
        reject(text("loop '{}' has {} iterations, but the microkernel needs {}",
                    {plan_.loops[id].name, relation.amount, extent}));
      return relation.amount == extent;
    }
    const Stage& stage = *plan_.stage;
    const std::size_t rank = stage.shape.size();
    if (id >= rank + reduction_rank(stage)) return false;
    const Value own = id < rank ? stage.shape[id] : extent_of(stage.definition.reduction->axes[id - rank]);
    return as_integer(folded(own)).value_or(limits::size) <= extent;
  }

  /// Given the loops around the tile.
  void require_routine() const {
    const bool in_steps = any_of(plan_.order, [&](LoopId id) { return plan_.loops[id].role == LoopRole::reduction; });
    if (use_.parts[Routine::update] || (use_.parts[Routine::body] && !in_steps)) return;
    fail(use_.where, "cannot tensorize '{}' with '{}': {}.\nGive the microkernel {}.",
         {plan_.stage->name, pattern_.stage->name,
          in_steps ? "the reduction takes several steps, and it has no update" : "it has no implementation",
          in_steps ? "an update" : "a body"});
  }

  Plan& plan_;
  Use use_;
  const Pattern& pattern_;
};

} // namespace tensorize

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/tensorize.cpp includes it
WEFT_ENTRY Plan record_tensorization(Plan plan, const std::string& loop, const MicrokernelParts& parts,
                                     const Location& where) {
  if (plan.tensorization || plan.tensor_cores)
    fail(where, "'{}' is tensorized already. Use tensorize once in a schedule.", {plan.stage->name});
  const Ref<tensorize::MicrokernelUse> use = share(tensorize::MicrokernelUse(parts, where));
  const LoopId first = loop_named(plan, loop);
  const std::size_t count = plan.order.size() - depth_of(plan, first);
  List<LoopId> over_tiles = tensorize::LoopCutter(plan, use->use()).cut_from(first);
  plan.tensorization = Tensorization{use, {plan.order.end() - count, plan.order.end()}, std::move(over_tiles), where};
  return plan;
}

} // namespace weft::detail
