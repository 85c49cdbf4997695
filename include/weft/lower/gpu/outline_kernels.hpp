// Makes device functions of each kernel, and leaves the host to choose among them. The usual one has aligned vector
// accesses and 32-bit indices; fallbacks do without the first, or without both.
//
//   kernel: ...   ->   if aligned && small: dispatch f   else if small: dispatch f.unaligned   else: dispatch f.wide
#pragma once

#include "weft/lower/gpu/drop_dead_code.hpp"
#include "weft/lower/gpu/merge_barriers.hpp"
#include "weft/lower/gpu/narrow_indices.hpp"
#include "weft/lower/gpu/report_failures.hpp"
#include "weft/lower/gpu/scalarize.hpp"
#include "weft/lower/gpu/spell_out_edges.hpp"
#include "weft/lower/gpu/subroutines.hpp"
#include "weft/lower/outline_parallel.hpp"
#include "weft/lower/rename_lets.hpp"
#include "weft/lower/simplify_loops.hpp"

#include <array>
#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail::gpu {

/// Assumes what follows from a grid's extent being positive. It spares divisions by a fused extent their test for 0.
inline void assume_positive(const Value& extent, Facts& facts) {
  facts.assume(lt(index(0), extent));
  walk(extent, [&](const Value& node) {
    const auto is_size = [&](const Value& factor) { return facts.range(factor).low >= 0; };
    if (node.is(Kind::size) && facts.proves(lt(index(0), node))) facts.assume(lt(index(0), node[0]));
    if (node.is(Kind::mul) && all_of(node->operands, is_size) && facts.proves(lt(index(0), node)))
      for (const Value& factor : node->operands) facts.assume(lt(index(0), factor));
    return true;
  });
}

class KernelOutliner {
public:
  KernelOutliner(Loop kernel, bool follows_check, const DeviceLimits& limits, LaunchPlan& plan, Facts& facts)
      : name_(name_of(kernel.variable)), body_(std::move(kernel.body)),
        is_gated_(follows_check && needs_earlier_success(body_)), limits_(limits), plan_(plan), facts_(facts) {
    for_each_statement(body_, [&](Statement& statement) {
      const Loop* loop = statement.as<Loop>();
      if (loop && loop->style.is_for_gpu()) indices_.push_back(loop->variable);
      if (is_loop(statement, LoopKind::gpu_block)) blocks_[loop->style.axis] = loop->end;
    });
  }

  Block outline() {
    const Facts::Scope scope(facts_);
    for (const Value& extent : blocks_) assume_positive(extent, facts_);
    const auto is_on_host = [&](const Value& value) {
      const bool is_address = value.is(Kind::bit_cast) && value[0].is(Kind::address);
      return is_address || (is_known_at_call(value) && !value.has(Feature::call) && !depends_on_any(value, indices_));
    };
    Scalarizer keep_vectors(limits_.vector_bytes, is_on_host);
    Scalarizer drop_vectors(0, is_on_host);
    const Block usual = prepared(keep_vectors);
    const bool may_be_unaligned = !keep_vectors.conditions.empty();
    const Block general = may_be_unaligned ? prepared(drop_vectors) : usual;

    Block* otherwise = nullptr;
    Block result;
    const auto add = [&](const Value& condition, Block launch) {
      Block& place = otherwise ? *otherwise : result;
      place = only_if(condition, std::move(launch));
      otherwise = is_true(condition) ? nullptr : &place.front().as<If>()->else_block;
    };
    const auto add_narrow = [&](Block body, const Value& condition, const char* suffix) {
      IndexNarrower narrower(is_on_host);
      narrower(body);
      append(narrower.scalars, launch(std::move(body), suffix));
      add(both(condition, narrower.condition()), std::move(narrower.scalars));
    };
    add_narrow(usual, conjunction(keep_vectors.conditions), "");
    if (may_be_unaligned) add_narrow(general, always(), ".unaligned");
    if (otherwise) add(always(), launch(general, ".wide"));
    return result;
  }

private:
  Block prepared(Scalarizer& scalarize) {
    Block body = body_;
    scalarize(body);
    simplify_loops(body, facts_);
    spell_out_edges(body, facts_);
    return body;
  }

  /// Replaces the loops over the grid with the device's own indices. A grid that may be too large for the device runs
  /// in several launches, whose loops are added to `parts`.
  void bind_indices(Block& block, DeviceFunction& function, Values& counts, List<Span>& parts, Block& firsts) {
    expand(block, [&](Statement& statement, Block& output) {
      Loop* loop = statement.as<Loop>();
      if (!loop || !loop->style.is_for_gpu()) return output.push_back(std::move(statement));
      const std::size_t axis = loop->style.axis;
      const Type type = loop->variable.type();
      const bool is_block = loop->style.kind == LoopKind::gpu_block;
      const std::int64_t most = limits_.blocks[axis];
      const bool fits = !is_block || std::min(facts_.upper(blocks_[axis]), type.highest()) <= most;
      Value& own = (is_block ? function.block_index : function.thread_index)[axis];
      own = fits && type == narrow_type ? loop->variable : variable(name_of(loop->variable) + ".here", narrow_type);
      Value position = convert(type, own);
      if (!is_block) function.threads[axis] = static_cast<std::int64_t>(as_integer(loop->end).value_or(1));
      if (!fits) {
        const Value part = variable("part"),
                    first = variable(name_of(loop->variable) + ".first", type, SymbolRole::parameter);
        parts.push_back({part, index(0), ceil_div(blocks_[axis], most)});
        firsts.push_back(Let{first, convert(type, part * most)});
        counts[axis] = minimum(blocks_[axis] - part * most, most);
        position = make(Kind::add, type, {first, position}, {}, 1);
      }
      if (own != loop->variable) output.push_back(Let{loop->variable, position});
      bind_indices(loop->body, function, counts, parts, firsts);
      append(output, std::move(loop->body));
    });
  }

  void list_arguments(DeviceFunction& function) const {
    Module callees;
    outline_subroutines(function.body, callees);
    Function captured{{}, {}, {}, {}, std::move(function.body)};
    for (const auto& indices : {function.block_index, function.thread_index})
      for (const Value& own : indices)
        if (own) captured.share.push_back(own);
    find_captures(captured, callees);
    function.buffers = std::move(captured.buffers);
    function.scalars = std::move(captured.scalars);
    function.body = std::move(captured.body);
    function.subroutines = std::move(callees.functions);
    add_constants(function.body, function.buffers);
    const auto add = [](Buffers& buffers, const Ref<Buffer>& buffer) {
      if (buffer->scope == Scope::global && !contains(buffers, buffer)) buffers.push_back(buffer);
    };
    const auto note = [&](Statement& statement) {
      const bool passes_buffers = subroutine_call_in(statement) != nullptr;
      for_each_load(statement, [&](const Value& access) {
        const BufferRole role = buffer_of(access)->role;
        if (access.is(Kind::address) && !passes_buffers && role != BufferRole::input && role != BufferRole::constant)
          add(function.written, buffer_of(access));
      });
      if (const auto* store = statement.as<Store>()) add(function.written, store->buffer);
    };
    for_each_statement(function.body, note);
    for (Function& callee : function.subroutines) for_each_statement(callee.body, note);
    sort_stably(function.buffers, [](const Ref<Buffer>& a, const Ref<Buffer>& b) { return a->role < b->role; });
    for (const auto& [input, output] : plan_.host.module.aliases)
      if (contains(function.buffers, input) && contains(function.buffers, output))
        for (const Ref<Buffer>& buffer : {input, output}) add(function.aliased, buffer);
    // A compiler that took a buffer for one thread's alone would move its accesses across barriers.
    if (any_statement(function.body, [](Statement& statement) { return is_barrier(statement); }))
      for (const Ref<Buffer>& buffer : function.written)
        if (buffer->role == BufferRole::temporary || (is_procedure_ && buffer != plan_.status))
          add(function.aliased, buffer);
  }

  Block launch(Block body, const std::string& suffix) {
    DeviceFunction function;
    function.name = name_ + suffix;
    function.is_fallback = !suffix.empty();
    Values counts(blocks_.begin(), blocks_.end());
    List<Span> parts;
    Block block;
    bind_indices(body, function, counts, parts, block);
    rename_lets(body);
    FailureReporter(plan_, function, is_gated_)(body);
    if (limits_.needs_plain_barriers && has_conditional_barrier(body)) body = BarrierMerger().merge(std::move(body));
    drop_dead_code(body);
    const auto is_shared = [](const Statement& statement) {
      return statement.as<Allocate>() && statement.as<Allocate>()->tenants.front()->scope == Scope::shared;
    };
    sort_stably(body, [&](const Statement& a, const Statement& b) { return is_shared(a) && !is_shared(b); });
    function.body = std::move(body);
    list_arguments(function);

    block.push_back(Dispatch{plan_.functions.size(), std::move(counts)});
    plan_.functions.push_back(std::move(function));
    for (const Span& part : parts) block = block_of(serial_loop(part, std::move(block)));
    return block;
  }

  std::string name_;
  Block body_;
  bool is_procedure_ = any_statement(body_, starts_procedure);
  bool is_gated_;
  const DeviceLimits& limits_;
  LaunchPlan& plan_;
  Facts& facts_;
  std::array<Value, 3> blocks_{index(1), index(1), index(1)};
  Values indices_;
};

/// `follows_check` says whether a launch that may fail can come before `block`.
inline void outline_kernels(Block& block, const DeviceLimits& limits, LaunchPlan& plan, Facts& facts,
                            bool follows_check = false) {
  expand(block, [&](Statement& statement, Block& output) {
    const bool may_fail = has_statement(statement, is_kernel) && has_statement(statement, is_check);
    if (is_kernel(statement)) {
      append(output, KernelOutliner(std::move(*statement.as<Loop>()), follows_check, limits, plan, facts).outline());
    } else {
      const bool follows_itself = may_fail && statement.as<Loop>();
      for_each_block(statement, facts, [&](Block& inner) {
        outline_kernels(inner, limits, plan, facts, follows_check || follows_itself);
      });
      output.push_back(std::move(statement));
    }
    follows_check = follows_check || may_fail;
  });
}

} // namespace weft::detail::gpu
