// Fits a procedure's statements to the machine: gives its arrays their layout, and settles which loops really run as
// vectors and on threads. A loop that cannot runs serially, which is one of the orders that it allows.
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/ir/procedure.hpp"
#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/layout.hpp"
#include "weft/lower/pipeline.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail {

inline void lay_out_arrays(Block& block, const List<LocalArray>& arrays, Facts& facts) {
  for (const LocalArray& array : arrays) {
    const Layout layout = Layout::dense(array.buffer, array.stage->shape);
    for_each_statement(block, [&](Statement& statement) {
      if (auto* allocate = statement.as<Allocate>(); allocate && allocate->tenants.front() == array.buffer)
        *allocate = allocation(array.buffer, array.stage->shape, facts);
    });
    transform_values(block, [&](const Value& value) {
      return rewrite(value, Feature::read, Kind::read, [&](const Value& access) {
        return stage_of(access) == array.stage
                   ? load(array.buffer, layout.position(indices_of(access)), guard_of(access))
                   : access;
      });
    });
  }
}

/// Whether the iterations of `loop` can be the lanes of vectors: they take the same path through its inner loops, and
/// do nothing that must happen one at a time.
inline bool can_run_as_lanes(Loop& loop) {
  Buffers own;
  return !any_statement(loop.body, [&](Statement& statement) {
    if (const auto* allocate = statement.as<Allocate>()) {
      own.push_back(allocate->tenants.front());
      return !allocate->bytes.is(Kind::constant);
    }
    if (const auto* store = statement.as<Store>(); store && !contains(own, store->buffer)) return true;
    if (statement.as<Break>() || statement.as<Subroutine>()) return true;
    if (const Loop* inner = statement.as<Loop>()) {
      const Value bounds = bundle({inner->begin, inner->end});
      const auto varies = [&](const Value& used) {
        return used == loop.variable || (used.has(Feature::load) && used->level > loop.variable->level);
      };
      const bool loads = bounds.has(Feature::read) || !collect(bounds, Feature::load, Kind::load).empty();
      if (inner->style.kind != LoopKind::serial || loads || any_of(variables_in(bounds), varies)) return true;
    }
    bool is_scalar = false;
    for_each_value(statement, [&](Value& value) {
      is_scalar = is_scalar || value.has(Feature::invoke) ||
                  any_of(collect(value, Feature::call, Kind::call), [](const Value& node) {
                    return is_effect_call(node) || is_marker(node, Marker::address_of) ||
                           (is_marker(node, Marker::assign) && node->operands.size() > 2);
                  });
    });
    return is_scalar;
  });
}

/// Moves what the vectorized `loop` declares in front of it, with an element for each lane side by side.
inline void spread_over_lanes(Loop& loop, Block& front) {
  Buffers spread;
  const auto take_allocations = [&](Block& block) {
    erase_if(block, [&](const Statement& statement) {
      const auto* allocate = statement.as<Allocate>();
      if (!allocate) return false;
      spread.push_back(allocate->tenants.front());
      front.push_back(Allocate{allocate->tenants, integer(index_type, *as_integer(allocate->bytes) * loop.width)});
      return true;
    });
  };
  take_allocations(loop.body);
  for_each_statement(loop.body, [&](Statement& statement) { for_each_block(statement, take_allocations); });
  const auto moved = [&](const Ref<Buffer>& buffer, const Value& position) {
    if (!contains(spread, buffer)) return position;
    return buffer->element_at(extract_lane(position, 0) * loop.width + loop.variable * buffer->components);
  };
  transform_values(loop.body, [&](const Value& value) {
    return rewrite(value, Feature::load, Kind::load, [&](const Value& access) {
      return load(buffer_of(access), moved(buffer_of(access), access[0]), guard_of(access));
    });
  });
  for_each_statement(loop.body, [&](Statement& statement) {
    if (auto* store = statement.as<Store>()) store->position = moved(store->buffer, store->position);
  });
}

class LoopFitter {
public:
  LoopFitter(const Machine& machine, Facts& facts) : machine_(machine), facts_(facts) {}

  void operator()(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      Loop* loop = statement.as<Loop>();
      if (loop && loop->style.kind == LoopKind::parallel && !machine_.is_gpu && !needs_block(statement))
        fit_to_threads(*loop);
      if (loop && loop->style.kind == LoopKind::vectorized) {
        if (can_run_as_lanes(*loop)) spread_over_lanes(*loop, output);
        else *loop = serial_loop(loop->span(), std::move(loop->body));
      }
      for_each_block(statement, [&](Block& inner) { (*this)(inner); });
      output.push_back(std::move(statement));
    });
  }

private:
  /// Such a loop is left to `run_threads_in_turn`.
  static bool needs_block(Statement& root) {
    return gpu::has_statement(root, [](const Statement& statement) {
      return gpu::is_thread_loop(statement) || collective_in(statement) != Collective::none;
    });
  }

  /// How many lanes suit a loop with no other inside that stores only along rows; 1 for any other.
  std::int64_t lanes_for(Loop& loop) const {
    std::int64_t widest = 0;
    const bool is_irregular = any_statement(loop.body, [&](Statement& statement) {
      const auto* evaluate = statement.as<Evaluate>();
      if (!evaluate || !is_marker(evaluate->value, Marker::assign)) return statement.as<Loop>() != nullptr;
      const Value& element = evaluate->value[0];
      if (!element.is(Kind::read) || element->operands.size() < 2 || element.type().is_vector()) return true;
      const Value column = indices_of(element).back();
      widest = std::max(widest, element.type().bytes());
      return reads_memory(column) ||
             !is_true(simplify(substitute(column, loop.variable, loop.variable + 1) - column, facts_));
    });
    return is_irregular || widest == 0 || !can_run_as_lanes(loop) ? 1 : machine_.vector_bytes / widest;
  }

  void fit_to_threads(Loop& loop) const {
    std::int64_t operations = 1;
    for_each_statement(loop.body, [&](Statement& statement) {
      if (statement.as<Loop>()) operations = task_operations;
      for_each_value(statement, [&](Value& root) {
        walk(root, [&](const Value& node) {
          operations += node.is(Kind::invoke) || is_subroutine_call(node) ? task_operations : 1;
          return true;
        });
      });
    });
    const std::int64_t lanes = lanes_for(loop);
    if (lanes > 1) {
      const Value lane = variable("lane");
      transform_values(loop.body, Substitution(loop.variable, loop.variable * lanes + lane));
      loop.body = block_of(Loop{lane,
                                index(0),
                                minimum(loop.end - loop.variable * lanes, lanes),
                                {.kind = LoopKind::vectorized},
                                lanes,
                                std::move(loop.body)});
      loop.end = ceil_div(loop.end, lanes);
    }
    loop.style.grain = index(task_operations / (operations * lanes) + 1);
    if (!machine_.threaded) loop.style = {};
  }

  const Machine& machine_;
  Facts& facts_;
};

/// Null unless a procedure has block or thread loops.
inline ThreadLowering thread_lowering_of(const Pipeline& pipeline) {
  for (const Step& step : pipeline.steps)
    if (step.definition.statements && body_of(step.definition).run_threads) return body_of(step.definition).run_threads;
  return nullptr;
}

/// The statements of the procedure `step`. They still read and assign the elements of other stages.
inline Block place_procedure(const Step& step, const Machine& machine, Facts& facts) {
  const ProcedureBody& body = body_of(step.definition);
  Block block = body.block;
  lay_out_arrays(block, body.arrays, facts);
  LoopFitter(machine, facts)(block);
  return machine.is_gpu ? gpu::marked(LoopKind::procedure, step.stage->name, std::move(block)) : std::move(block);
}

} // namespace weft::detail
