// Turns the stage graph into loops. Stages are placed consumers first, each at the top of the block
// where it is computed, over the region that the rest of that block reads; then those reads become loads.
#pragma once

#include "weft/ir/reduction_passes.hpp"
#include "weft/lower/build_loops.hpp"
#include "weft/lower/check_sites.hpp"
#include "weft/lower/form.hpp"
#include "weft/lower/gpu/share_stage.hpp"
#include "weft/lower/insert_prefetch.hpp"
#include "weft/lower/known_regions.hpp"
#include "weft/lower/place_procedure.hpp"
#include "weft/lower/slide_window.hpp"
#include "weft/lower/tensorizer.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

class Placer {
public:
  Placer(Pipeline& pipeline, const List<BoundTensor>& tensors, const Machine& machine)
      : pipeline_(pipeline), tensors_(tensors), machine_(machine), facts_(pipeline.facts_at_call()),
        readers_(pipeline.steps.size()), variables_(pipeline.steps.size()) {}

  Block place_all() {
    note_sites();
    for (std::size_t i = pipeline_.steps.size(); i-- > 0;) {
      Step& step = pipeline_.steps[i];
      if (step.is_inlined() || (readers_[i].empty() && !step.is_output && !step.is_wanted_whole())) continue;
      if (step.stage->is_computed()) place(step);
      else if (step.definition.form) prepend(root_, nest_of(step, {}, {}));
      else if (step.definition.statements)
        prepend(root_, body_of(step.definition).passes->place(step, machine_, facts_));
      else if (step.stage->source == Source::result) read_from_storage(step);
      else if (step.stage->source != Source::array) bind_reads(step, {layout_of(step, 0, {}, Scope::global)}, root_);
      for (const Ref<Stage>& producer : producers_of(step.definition))
        readers_[pipeline_.position(producer)].push_back(&step);
    }
    for (const Request& request : requests_)
      fail(request.prefetch.where,
           "cannot {} '{}' here: it is not stored outside this loop and read inside it.\n"
           "Name a tensor that is, or an inner loop.",
           {request.prefetch.directive(), request.prefetch.tensor->name});
    pack_operands();
    return std::move(root_);
  }

private:
  /// The loops around a place, outermost first.
  struct Path {
    List<Loop*> loops;
    /// The loops before this position may skip an iteration's way to the place.
    std::size_t conditional = 0;

    List<Span> spans(std::size_t from, std::size_t to) const {
      List<Span> result;
      for (std::size_t i = from; i < to; ++i) result.push_back(loops[i]->span());
      return result;
    }
  };

  /// The loops outside a stage's storage, and those between that and where it is computed.
  struct Position {
    List<Span> outside;
    List<Span> between;
    /// On a GPU, the thread loops around it that it serves all at once. They are in neither of the other lists.
    List<Span> threads{};
    Scope scope = Scope::global;
  };

  struct Request {
    Prefetch prefetch;
    Value loop;
    /// For a stage that prefetches itself, what stands for the loop's body; see `own_accesses`.
    Block own;
  };

  struct Pack {
    Ref<Buffer> source;
    Value loop;
    Packer packer;
    bool operator==(const Pack&) const = default;
  };

  void note_sites() {
    for (const Step& guest : pipeline_.steps) {
      if (!guest.plan) continue;
      for (const Optional<Site>& site : {guest.plan->compute_site, guest.plan->store_site})
        if (site && pipeline_.has(site->stage)) pipeline_[site->stage].sites.push_back(site->loop);
    }
  }

  static bool find(Block& block, const Value& variable, Path& path) {
    for (Statement& statement : block) {
      Loop* loop = statement.as<Loop>();
      if (loop) path.loops.push_back(loop);
      bool found = loop && loop->variable == variable;
      for_each_block(statement, [&](Block& inner) { found = found || find(inner, variable, path); });
      if (found && !loop && path.conditional == 0) path.conditional = path.loops.size();
      if (found) return true;
      if (loop) path.loops.pop_back();
    }
    return false;
  }

  Path path_to(const Site& site, const Step& guest) {
    const std::size_t position = position_of(site, guest, pipeline_);
    const Values& variables = variables_[pipeline_.position(site.stage)];
    Path path;
    if (position < variables.size()) find(root_, variables[position], path);
    return path;
  }

  Block& block_at(const Path& path, std::size_t depth) { return depth == 0 ? root_ : path.loops[depth - 1]->body; }

  static void prepend(Block& block, Block front) {
    append(front, std::move(block));
    block = std::move(front);
  }

  /// How many of the loops around the computation also enclose the storage.
  std::size_t storage_depth(const Step& step, const Path& path) {
    const Plan& plan = *step.plan;
    if (!plan.store_site && !plan.store_root) return path.loops.size();
    const Path outer = plan.store_site ? path_to(*plan.store_site, step) : Path{};
    const Location& where = plan.store_site ? plan.store_site->where : plan.where;
    const std::size_t depth = outer.loops.size();
    if (depth > path.loops.size() || (depth > 0 && outer.loops.back() != path.loops[depth - 1]) ||
        (plan.store_site && depth == 0))
      fail(
          where,
          "cannot store '{}' at loop '{}' of '{}': it is computed outside that loop.\nStore it at or outside the loop where it is computed.",
          {step.stage->name, plan.store_site->loop, plan.store_site->stage->name});
    for (std::size_t i = depth; i < path.loops.size(); ++i)
      if (parallel_.contains(path.loops[i]->variable))
        fail(
            where,
            "cannot store '{}' outside the parallel loop '{}' and compute it inside: the threads would race.\nStore it at that loop or inside it.",
            {step.stage->name, name_of(path.loops[i]->variable)});
    return depth;
  }

  void place(Step& step) {
    const std::size_t own = pipeline_.position(step.stage);
    Path path;
    if (step.plan->placement == Placement::at_site) {
      check_compute_site(step, readers_[own], pipeline_);
      path = path_to(*step.plan->compute_site, step);
    }
    const std::size_t depth = path.loops.size();
    if (depth + step.plan->order.size() > limits::nesting)
      fail(step.plan->where, "'{}' would be more than {} loops deep. Compute it at root.",
           {step.stage->name, limits::nesting});
    std::size_t stored_at = storage_depth(step, path);
    Block& block = block_at(path, depth);
    const Position position = machine_.is_gpu && depth > 0
                                  ? position_in_kernel(step, path, stored_at, block)
                                  : Position{path.spans(0, stored_at), path.spans(stored_at, depth)};
    const List<Span>& between = position.between;

    const bool is_whole = regions_.is_needed_whole(step, readers_[own], facts_) && depth == 0;
    const Facts::Scope scope(facts_);
    for (const Span& loop : position.outside) facts_.enter(loop);
    Block by_all_threads = position.threads.empty() ? Block{} : gpu::over_threads(position.threads, block);
    Block& reading = position.threads.empty() ? block : by_all_threads;
    const Region region = is_whole ? whole_region(*step.stage) : region_of(step, path, between, reading);
    Window window = window_of(step, region, path, between, reading);
    if (machine_.is_gpu && depth > 0)
      for (std::size_t axis = 0; axis < window.extents.size(); ++axis)
        window.extents[axis] = gpu::fixed_extent(window.extents[axis], step.stage->shape[axis], position.outside,
                                                 pipeline_.facts_at_call());
    if (position.scope == Scope::shared && step.stage->scope == Scope::shared)
      gpu::require_constant_tile(step, window.extents);
    if (!window.extents.empty() && step.plan->padding > 0)
      window.extents.back() = simplify(window.extents.back() + step.plan->padding, facts_);
    Layouts layouts;
    Block allocations;
    for (std::size_t slot = 0; slot < step.stage->types.size(); ++slot) {
      layouts.push_back(layout_of(step, slot, window, position.scope));
      const Ref<Buffer>& buffer = layouts.back().buffer;
      Values extents = window.extents;
      if (buffer->half > 0) extents.push_back(index(2));
      if (buffer->role == BufferRole::temporary) allocations.push_back(allocation(buffer, extents, facts_));
    }
    bind_reads(step, layouts, block);
    if (depth > 0) require_no_reads_left(step);

    for (const Span& loop : between) facts_.enter(loop);
    Block built = nest_of(step, window.fresh, layouts);
    if (step.sites.empty()) built = with_variants(step, window.fresh, layouts, std::move(built));
    if (machine_.is_gpu) built = gpu::marked(LoopKind::gpu_stage, step.stage->name, std::move(built));
    if (machine_.is_gpu && depth == 0) built.front().as<Loop>()->style.kind = LoopKind::gpu_kernel;
    if (!position.threads.empty()) built = gpu::marked(LoopKind::gpu_team, step.stage->name, std::move(built));
    prepend(block, std::move(built));
    insert_prefetches(step, layouts, block);
    prepend(block_at(path, stored_at), std::move(allocations));
  }

  Block nest_of(Step& step, const Region& region, const Layouts& layouts) {
    if (const Ref<StageForm> form = step.definition.form) {
      BuiltNest built = form->build(step, region, layouts, machine_, facts_);
      note_loops(step, built.nest);
      return std::move(built.block);
    }
    const PlannedNest nest = LoopPlanner(step, region, machine_, facts_).plan();
    note_loops(step, nest);
    regions_.note(step, region, nest);
    const std::string& name = step.stage->name;
    if (const Tensorizer* tensorizer = tensorizer_of(*step.plan))
      return tensorizer->build(nest, layouts, name, machine_, facts_);
    if (const Optional<Reduction>& reduction = nest.definition.reduction)
      return reduction->passes->build(nest, layouts, name, machine_, facts_);
    return LoopBuilder(nest, facts_).store_elements(layouts);
  }

  Block with_variants(Step& step, const Region& region, const Layouts& layouts, Block built) {
    for (std::size_t i = step.variants.size(); i-- > 0;) {
      auto& [condition, plan] = step.variants[i];
      const Facts::Scope scope(facts_);
      facts_.assume(condition);
      std::swap(plan, *step.plan);
      built = block_of(If{condition, nest_of(step, region, layouts), std::move(built)});
      std::swap(plan, *step.plan);
    }
    return built;
  }

  /// On a GPU, storage stays inside the kernel, and stays where it is computed if threads share it.
  Position position_in_kernel(const Step& step, const Path& path, std::size_t& stored_at, Block& block) {
    const std::size_t depth = path.loops.size();
    List<Loop*> around = gpu::loops_in_force(path.loops);
    const bool is_shared = gpu::is_for_whole_block(step, around, block);
    stored_at = std::max<std::size_t>(stored_at, 1);
    if (is_shared || !gpu::stays_in_one_thread(step, {path.loops.begin() + stored_at, path.loops.end()}, block))
      stored_at = depth;
    Position position{{}, path.spans(stored_at, depth)};
    around.resize(around.size() - position.between.size());
    if (is_shared) position.threads = gpu::set_threads_apart(around, pipeline_.facts_at_call());
    for (const Loop* loop : around) position.outside.push_back(loop->span());
    // A buffer that is not to be shared by the whole block has a copy for each iteration of the thread loops around it.
    position.scope = is_shared ? Scope::shared : Scope::local;
    return position;
  }

  Region region_of(const Step& step, const Path& path, const List<Span>& between, Block& block) {
    if (step.is_wanted_whole() && path.loops.empty()) return whole_region(*step.stage);
    const Facts::Scope scope(facts_);
    for (const Span& loop : between) facts_.enter(loop);
    if (!machine_.is_gpu && !path.loops.empty())
      if (const auto known = regions_.at_site(step, readers_[pipeline_.position(step.stage)], facts_)) return *known;
    // An open extent is too large to fall back on, so its bounds may use what those of the loops around it read.
    Values evaluated;
    if (between.empty() && contains(step.stage->shape, index(open_extent)))
      for (const Loop* loop : path.loops) append(evaluated, {loop->begin, loop->end});
    return evaluated.empty() ? region_read(block, *step.stage, facts_)
                             : region_read(block, *step.stage, bundle(evaluated), facts_);
  }

  Window window_of(const Step& step, Region region, const Path& path, const List<Span>& between, Block& block) {
    if (step.definition.form) region = step.definition.form->needed_for(std::move(region), *step.stage);
    std::optional<Slide> slide = find_slide(region, between, facts_);
    if (slide && path.loops.size() - between.size() + slide->loop + 1 < path.conditional) slide.reset();
    // A ring along the rows would turn dense vectors into gathers.
    const bool has_vectors = slide && any_statement(block, [](Statement& statement) {
                               return statement.as<Loop>() && statement.as<Loop>()->style.kind == LoopKind::vectorized;
                             });
    Window window = slide_window(region, between, slide, !has_vectors, facts_);
    // Where the region's extent has no bound over the loops in between, the stage's own extent is one.
    for (std::size_t axis = 0; axis < region.size(); ++axis)
      if (Value& extent = window.extents[axis]; !between.empty() && facts_.range(extent).high >= limits::size)
        extent = simplify(minimum(extent, step.stage->shape[axis]), facts_);
    if (!machine_.is_gpu) align_rows(window, facts_);
    return window;
  }

  Layout layout_of(const Step& step, std::size_t slot, const Window& window, Scope scope) const {
    const Stage& stage = *step.stage;
    for (const BoundTensor& tensor : tensors_) {
      const Parameter& parameter = pipeline_.parameters[tensor.parameter];
      if (parameter.start != step.stage && (parameter.stage != step.stage || parameter.slot != slot)) continue;
      Layout layout = Layout::dense(tensor.buffer, stage.shape);
      if (!parameter.dense)
        for (std::size_t axis = 0; axis < tensor.strides.size(); ++axis)
          layout.dimensions[axis].stride = tensor.strides[axis];
      return layout;
    }
    if (stage.source == Source::constant) {
      Buffer buffer(stage.name, stage.types[0], BufferRole::constant);
      buffer.stage = step.stage;
      return Layout::dense(share(std::move(buffer)), stage.shape);
    }
    const std::int64_t half = step.plan->double_buffered ? gpu::half_of_double_buffer(step, window.extents) : 0;
    Layout layout = Layout::dense(temporary_buffer(stage.name, stage.types[slot], BufferRole::temporary, scope, half),
                                  window.extents);
    for (std::size_t axis = 0; axis < stage.shape.size(); ++axis) {
      layout.dimensions[axis].origin = window.origins[axis];
      layout.dimensions[axis].fold = window.folds[axis];
    }
    return layout;
  }

  void note_loops(const Step& step, const PlannedNest& nest) {
    const Plan& plan = *step.plan;
    Values& variables = variables_[pipeline_.position(step.stage)];
    for (std::size_t i = 0; i < nest.loops.size(); ++i) {
      const PlannedLoop& planned = plan.loops[plan.order[i]];
      variables.push_back(nest.loops[i].loop.variable);
      if (planned.style.kind == LoopKind::parallel) parallel_.insert(variables.back());
      for (const Prefetch& prefetch : plan.prefetches) {
        if (plan.loops[prefetch.loop].name != planned.name) continue;
        Block own = prefetch.tensor == step.stage ? own_accesses(nest, i, step.stage) : Block{};
        requests_.push_back({prefetch, variables.back(), std::move(own)});
      }
    }
  }

  /// The loop of `counter`, made fit for statements at its top. `facts` learn what holds there.
  Loop& enter_site(const Value& counter, Facts& facts) {
    Path path;
    find(root_, counter, path);
    for (const Loop* loop : path.loops) facts.enter(loop->span());
    Loop& loop = *path.loops.back();
    if (loop.style.kind == LoopKind::vectorized) loop.style.kind = LoopKind::unrolled;
    return loop;
  }

  /// Last, since a packed operand may read several stages. On a GPU, `cache_read` does this job.
  void pack_operands() {
    Buffers made;
    for (std::size_t i = 0; i < packs_.size() && !machine_.is_gpu; ++i) {
      Facts facts = pipeline_.facts_at_call();
      Loop& loop = enter_site(packs_[i].loop, facts);
      packs_[i].packer(loop, packs_[i].source, made, machine_, facts);
    }
  }

  void insert_prefetches(const Step& step, const Layouts& layouts, Block& block) {
    erase_if(requests_, [&](const Request& request) {
      Path inside;
      if (request.prefetch.tensor != step.stage || !find(block, request.loop, inside)) return false;
      if (request.prefetch.packer) {
        for (const Layout& layout : layouts)
          if (const Pack pack{layout.buffer, request.loop, request.prefetch.packer}; !contains(packs_, pack))
            packs_.push_back(pack);
        return true;
      }
      Facts facts = pipeline_.facts_at_call();
      Loop& loop = enter_site(request.loop, facts);
      Block own = request.own;
      const Region region = region_read(own.empty() ? loop.body : own, *step.stage, facts);
      for (const Layout& layout : layouts)
        insert_prefetch(loop, region, request.prefetch.distance, layout, machine_, facts);
      return true;
    });
  }

  /// Turns the reads of a stage in `block` into loads, after the prefetches that need their regions.
  void bind_reads(const Step& step, const Layouts& layouts, Block& block) {
    insert_prefetches(step, layouts, block);
    transform_values(block, [&](const Value& value) {
      return rewrite(value, Feature::read, Kind::read, [&](const Value& access) {
        if (stage_of(access) != step.stage) return access;
        const Layout& layout = layouts[access->payload];
        return load(layout.buffer, layout.position(indices_of(access)), guard_of(access));
      });
    });
  }

  /// The readers of a procedure's result are all in place by now, behind where the procedure will go.
  void read_from_storage(const Step& result) {
    const Ref<Stage> storage = stage_of(result.definition.values[0]);
    transform_values(root_, [&](const Value& value) { return redirect_reads(value, result.stage, storage); });
    for (Request& request : requests_)
      if (request.prefetch.tensor == result.stage) request.prefetch.tensor = storage;
  }

  void require_no_reads_left(const Step& step) {
    const Site& site = *step.plan->compute_site;
    if (any_statement(root_, [&](Statement& statement) { return !reads_of(statement, *step.stage).empty(); }))
      fail(
          site.where,
          "cannot compute '{}' at loop '{}' of '{}': the bounds or the identity of a reduction read it, outside that loop.\n"
          "Compute it at a loop further out, or at root.",
          {step.stage->name, site.loop, site.stage->name});
  }

  Pipeline& pipeline_;
  const List<BoundTensor>& tensors_;
  const Machine& machine_;
  Facts facts_;
  Block root_;
  /// By position in the pipeline: the placed steps that read each step, and its loops' variables.
  List<List<const Step*>> readers_;
  List<Values> variables_;
  /// The loops that the schedule made parallel, even for one thread: legality must not depend on that.
  ValueSet parallel_;
  List<Request> requests_;
  KnownRegions regions_{pipeline_};
  List<Pack> packs_;
};

inline Block place_stages(Pipeline& pipeline, const List<BoundTensor>& tensors, const Machine& machine) {
  return Placer(pipeline, tensors, machine).place_all();
}

} // namespace weft::detail
