// Replaces each vectorized loop with statements on vectors. A partial vector is masked, or, where the
// machine has no masks for its elements, runs as narrower vectors and scalars.
//
//   vectorized x in [0, 8): B[i + x] = A[i + x] + 1   ->   B[ramp(i, 1)] = A[ramp(i, 1)] + broadcast(1)
#pragma once

#include "weft/lower/lowered.hpp"
#include "weft/lower/widen.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail {

/// The buffers of constant size that no other thread can see, with their sizes in elements.
using PrivateBuffers = HashMap<const Buffer*, Wide>;

/// Vectorizes the body of one loop, of which at least the first lane runs.
class BodyVectorizer {
public:
  BodyVectorizer(const Loop& loop, std::int64_t lanes, const Value& end, const PrivateBuffers& buffers, Facts& facts)
      : lanes_(lanes), buffers_(buffers), facts_(facts), widen_(loop.variable, lanes, facts, loader_),
        tail_(as_integer(end) == lanes ? always(lanes) : widen_(lt(loop.variable, end))) {}

  Block operator()(const Block& block) {
    Block output;
    for (const Statement& statement : block) {
      if (const auto* let = statement.as<Let>()) {
        const Value value = widen_(let->value);
        const Value name = variable(name_of(let->variable), value.type(), subject<Symbol>(let->variable).role);
        output.push_back(Let{name, value});
        widen_.bind(let->variable, name);
      } else if (const auto* store = statement.as<Store>()) {
        append(output, vector_store(*store));
      } else if (const auto* check = statement.as<Check>()) {
        const Value active = both(tail_, condition_);
        const Value holds = vector(check->condition);
        output.push_back(Check{is_true(active) ? holds : either(negation(active), holds), check->failure,
                               number(check->first), number(check->second)});
      } else if (const auto* loop = statement.as<Loop>()) { // whose bounds are the same in all lanes
        output.push_back(serial_loop({loop->variable, widen_(loop->begin), widen_(loop->end)}, (*this)(loop->body)));
      } else {
        append(output, vector_branch(*statement.as<If>()));
      }
    }
    return output;
  }

private:
  Value number(const Value& reported) { return reported ? widen_(reported) : Value(); }
  Value vector(const Value& value) { return widen_.vector(widen_(value), value.type().lanes); }

  /// Masks would keep a private buffer out of registers, and it is harmless to touch all the lanes.
  bool is_private(const Ref<Buffer>& buffer, const Value& position) {
    const auto* found = buffers_.find(buffer.get());
    return found && position.is(Kind::ramp) && is_true(position[1]) &&
           facts_.proves(within(position[0], integer(index_type, found->second - position.type().lanes + 1)));
  }

  /// The position of all the scalars of the elements at `starts`, or null for `Vec`s that are not side by side.
  Value whole_position(const Buffer& buffer, const Value& starts) const {
    if (buffer.components == 1) return starts;
    const bool is_dense = starts.is(Kind::ramp) && as_integer(starts[1]) == buffer.components;
    return is_dense ? ramp(starts[0], index(1), lanes_ * buffer.components) : Value();
  }

  Value vector_load(const Ref<Buffer>& buffer, const Value& starts, const Value& guard) {
    const Value mask = both(tail_, guard);
    if (const Value position = whole_position(*buffer, starts))
      return is_true(guard) && is_private(buffer, position)
                 ? load(buffer, position)
                 : load(buffer, position, stretched(mask, buffer->components));
    Values elements;
    for (int lane = 0; lane < lanes_; ++lane)
      elements.push_back(load(buffer, buffer->element_at(extract_lane(starts, lane)), extract_lane(mask, lane)));
    return concatenated(std::move(elements));
  }

  Block vector_store(const Store& store) {
    const Value starts = vector(extract_lane(store.position, 0));
    if (const Value position = whole_position(*store.buffer, starts)) return block_of(whole_store(store, position));
    // All is computed first, since a store may change what the lanes load.
    Block block;
    const auto named = [&](const char* name, const Value& value) {
      if (!value.has(Feature::load)) return value;
      block.push_back(Let{variable(name, value.type()), value});
      return block.back().as<Let>()->variable;
    };
    const Value values = named("values", vector(store.value));
    const Value places = named("starts", starts);
    const Value mask = named("mask", both(tail_, condition_));
    const int components = store.buffer->components;
    for (int lane = 0; lane < lanes_; ++lane)
      block.push_back(Store{store.buffer, store.buffer->element_at(extract_lane(places, lane)),
                            shuffle({values}, consecutive_lanes(lane * components, components)),
                            broadcast(extract_lane(mask, lane), components)});
    return block;
  }

  Store whole_store(const Store& store, const Value& position) {
    const Value value = vector(store.value);
    Value mask = stretched(both(tail_, condition_), store.buffer->components);
    if (is_true(mask) || !is_private(store.buffer, position))
      return {store.buffer, position, value, mask, store.caching};
    // Lanes beyond the tail of a spatial loop have accumulators that nothing will read.
    if (store.buffer->role == BufferRole::accumulator) mask = stretched(condition_, store.buffer->components);
    return {store.buffer, position, is_true(mask) ? value : choose(mask, value, load(store.buffer, position))};
  }

  Block vector_branch(const If& branch) {
    const Value condition = widen_(branch.condition);
    if (!condition.type().is_vector())
      return block_of(If{condition, (*this)(branch.then_block), (*this)(branch.else_block)});
    Block output = masked(branch.then_block, branch.condition);
    append(output, masked(branch.else_block, negation(branch.condition)));
    return output;
  }

  /// It may be that no lane is active, so even a load that all lanes share needs the guard.
  Block masked(Block block, const Value& condition) {
    transform_values(block, [&](const Value& value) {
      return rewrite(value, Feature::load, Kind::load, [&](const Value& access) {
        return buffer_of(access)->accumulates() ? access : with_guard(access, both(condition, guard_of(access)));
      });
    });
    const Value outer = std::exchange(condition_, both(condition_, vector(condition)));
    Block output = (*this)(block);
    condition_ = outer;
    return output;
  }

  struct Loader {
    BodyVectorizer& self;
    Value operator()(const Ref<Buffer>& buffer, const Value& position, const Value& guard) const {
      return self.vector_load(buffer, position, guard);
    }
  };

  std::int64_t lanes_;
  const PrivateBuffers& buffers_;
  Facts& facts_;
  Loader loader_{*this};
  Widener widen_;
  Value tail_;
  Value condition_ = always(lanes_);
};

class LoopVectorizer {
public:
  LoopVectorizer(const Machine& machine, Facts& facts) : machine_(machine), facts_(facts) {}

  void operator()(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      // A GPU masks registers at no cost, and its threads may share a buffer.
      if (const auto* allocate = statement.as<Allocate>();
          allocate && allocate->bytes.is(Kind::constant) && !machine_.is_gpu)
        for (const Ref<Buffer>& tenant : allocate->tenants)
          private_[tenant.get()] = *as_integer(allocate->bytes) / tenant->element.bytes();
      Loop* loop = statement.as<Loop>();
      if (loop && loop->style.kind == LoopKind::vectorized) return append(output, vectorized(*loop));
      const bool is_parallel = statement.as<Subroutine>() || (loop && loop->style.kind == LoopKind::parallel);
      PrivateBuffers shared;
      if (is_parallel) std::swap(shared, private_);
      for_each_block(statement, facts_, [&](Block& inner) { (*this)(inner); });
      if (is_parallel) std::swap(shared, private_);
      output.push_back(std::move(statement));
    });
  }

private:
  Block with_lanes(const Loop& loop, std::int64_t lanes, const Value& end) {
    return BodyVectorizer(loop, lanes, end, private_, facts_)(loop.body);
  }

  static Block as_serial(Loop loop) {
    loop.style = {};
    return block_of(std::move(loop));
  }

  Block vectorized(Loop& loop) {
    bool has_masks = true;
    bool has_registers = false;
    for (Statement& statement : loop.body) {
      for (const Ref<Buffer>& buffer : buffers_used(statement)) {
        has_registers = has_registers || buffer->accumulates();
        has_masks = has_masks && buffer->element.bits >= machine_.narrowest_masked_bits;
      }
    }
    const bool has_guards = any_statement(loop.body, [](Statement& statement) {
      bool guarded = statement.as<If>() != nullptr;
      for_each_load(statement, [&](const Value& access) {
        guarded = guarded || (access.is(Kind::load) && !is_true(guard_of(access)));
      });
      return guarded;
    });
    if (loop.width == 1 || (has_guards && !has_masks && !has_registers)) return as_serial(loop);
    // Accumulators stay in registers only while every access to them has one shape.
    if (const auto known = as_integer(loop.end); known && *known > 1 && (!has_registers || *known == loop.width))
      return with_lanes(loop, static_cast<std::int64_t>(*known), loop.end);
    if (has_masks || has_registers) {
      const Facts::Scope scope(facts_);
      const Value runs = simplify(lt(index(0), loop.end), facts_);
      facts_.assume(runs);
      Block masked = with_lanes(loop, loop.width, loop.end);
      return is_true(runs) ? masked : block_of(If{runs, std::move(masked), {}});
    }
    const Value is_full = le(index(loop.width), loop.end);
    if (facts_.refutes(is_full)) return in_narrower_vectors(loop);
    return block_of(If{is_full, with_lanes(loop, loop.width, index(loop.width)), as_serial(loop)});
  }

  /// A long tail runs as short vectors, and what is left of it as scalars.
  Block in_narrower_vectors(const Loop& loop) {
    constexpr std::int64_t narrow = 8;
    if (loop.width <= 2 * narrow) return as_serial(loop);
    const Value piece = variable(name_of(loop.variable) + ".piece");
    Loop lanes = serial_loop({variable(name_of(loop.variable)), index(0), index(narrow)}, loop.body);
    transform_values(lanes.body, Substitution(loop.variable, piece * narrow + lanes.variable));
    const Value pieces = floor_div(maximum(loop.end, 0), narrow);
    Block output = block_of(serial_loop({piece, index(0), pieces}, with_lanes(lanes, narrow, lanes.end)));
    output.push_back(serial_loop({loop.variable, pieces * narrow, loop.end}, loop.body));
    return output;
  }

  const Machine& machine_;
  Facts& facts_;
  PrivateBuffers private_;
};

inline void vectorize_loops(Block& block, const Machine& machine, Facts& facts) {
  LoopVectorizer(machine, facts)(block);
}

} // namespace weft::detail
