// Spreads the tile of each marked product over the registers of a warp, and has its threads multiply together.
//
//   lane in [0, 1): allocate tile;  for k, i, j: tile[i, j] += tensor_cores(a, b);  for i, j: C(i, j) = tile[i, j]
//   ->   lane in [0, 32): allocate totals;  for step: { load fragments;  multiply };  for own i, j: C(i, j) =
//   totals[..]
#pragma once

#include "weft/lower/gpu/forward_elements.hpp"
#include "weft/lower/gpu/fragments.hpp"
#include "weft/lower/gpu/mark_tensor_cores.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

/// The store in `root` that adds a marked product to its tile, or null.
inline const Store* marked_update(Statement& root) {
  const Store* found = nullptr;
  for_each_statement(root, [&](Statement& statement) {
    const Store* store = statement.as<Store>();
    if (store && store->value.is(Kind::add) && is_native_call(store->value[1], MarkedProduct::label)) found = store;
  });
  return found;
}

class TensorCoreUser {
public:
  explicit TensorCoreUser(Facts& facts) : facts_(facts) {}

  void operator()(Block& block) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (const auto* allocate = block[i].as<Allocate>()) note_size(*allocate);
      if (!marked_update(block[i])) continue;
      if (is_loop(block[i], LoopKind::gpu_stage)) forward_tile(block, i);
      // Guests come first, so that the one marked product which is left in a warp's loop is its own.
      for_each_block(block[i], facts_, [&](Block& inner) { (*this)(inner); });
      if (tile_block(block[i])) block[i] = warp_of(std::move(*block[i].as<Loop>()));
    }
  }

private:
  /// What the statements of one warp have in common.
  struct Warp {
    const MarkedProduct& product;
    Ref<Buffer> tile;
    Ref<Buffer> totals;
    Value lane;
    std::int64_t rows, columns;
    TileShape shape{rows, columns};

    /// The first register of the rows and columns around `position`, which unrolled loops may have several of.
    Value first_total(const Value& position, const Value& row, const Value& column) const {
      return floor_div(Substitution({row, column}, {index(0), index(0)})(position), rows * columns) * shape.totals();
    }
  };

  void note_size(const Allocate& allocate) {
    const Buffer& buffer = *allocate.tenants.front();
    if (const auto bytes = as_integer(allocate.bytes); bytes && buffer.scope == Scope::shared)
      sizes_[&buffer] = buffer.half > 0 ? buffer.half : *bytes / buffer.element.bytes();
  }

  /// The allocation, the start, the reduction and the stores of a tile, if `statement` is a loop that holds just those.
  static Block* tile_block(Statement& statement) {
    if (!is_loop(statement, LoopKind::gpu_thread)) return nullptr;
    Block* body = &statement.as<Loop>()->body;
    while (body->size() == 1 && body->front().as<If>()) body = &body->front().as<If>()->then_block;
    const Allocate* allocate = body->size() == 4 ? body->front().as<Allocate>() : nullptr;
    const Store* update = allocate ? marked_update((*body)[2]) : nullptr;
    return update && update->buffer == allocate->tenants.front() ? body : nullptr;
  }

  /// Moves the reader that follows the stage at `position` into it, if that is all that reads it.
  void forward_tile(Block& block, std::size_t& position) {
    Block* stage = &block[position].as<Loop>()->body;
    Statement* warp = &stage->front();
    const Facts::Scope scope(facts_);
    for (; !tile_block(*warp); warp = &stage->front()) {
      Loop* loop = warp->as<Loop>();
      if (stage->size() != 1 || (!loop && !warp->as<If>())) return;
      if (loop) facts_.enter(loop->span());
      stage = loop ? &loop->body : &warp->as<If>()->then_block;
    }
    Statement& stores = tile_block(*warp)->back();
    const Ref<Buffer> result = PerfectNest(stores).body.front().as<Store>()->buffer;
    const Allocate* storage = position > 0 ? block[position - 1].as<Allocate>() : nullptr;
    if (!storage || storage->tenants.front() != result || position + 2 != block.size()) return;
    const ElementReader reader(block.back(), result, facts_);
    if (!reader.is_element_wise()) return;
    facts_.enter(warp->as<Loop>()->span());
    replace_store(stores, reader);
    block.pop_back();
    block.erase(block.begin() + --position);
  }

  void replace_store(Statement& statement, const ElementReader& reader) {
    if (const Store* store = statement.as<Store>()) {
      Statement forwarded = reader.in_place_of(*store, facts_);
      forwarded.as<If>()->condition = simplify(forwarded.as<If>()->condition, facts_);
      statement = std::move(forwarded);
      return;
    }
    for_each_block(statement, facts_, [&](Block& inner) {
      if (!inner.empty()) replace_store(inner.front(), reader);
    });
  }

  Statement warp_of(Loop lanes) {
    constexpr std::int64_t most_totals = 256;
    transform_values(lanes.body, Substitution(lanes.variable, index(0)));
    const Value runs = lt(index(0), std::exchange(lanes.end, index(warp_lanes)));
    const Facts::Scope scope(facts_);
    facts_.enter(lanes.span());
    Statement statement = std::move(lanes);
    Block& body = *tile_block(statement);

    const Ref<Buffer> tile = body[0].as<Allocate>()->tenants.front();
    const PerfectNest start(body[1]);
    const Value marked = marked_update(body[2])->value[1];
    Warp warp{subject<MarkedProduct>(marked),
              tile,
              {},
              statement.as<Loop>()->variable,
              start.loops[start.loops.size() - 2].width,
              start.loops.back().width};
    std::int64_t count = warp.shape.totals();
    for (std::size_t i = 0; i + 2 < start.loops.size() && count <= most_totals; ++i) count *= start.loops[i].width;
    if (count > most_totals)
      warp.product.refuse(text("a warp has registers for {} totals at most.\nGive it a smaller tile, such as 64 x 64.",
                               {most_totals * warp_lanes}));
    const Allocate totals = registers(tile->name, tile->element, count, facts_);
    warp.totals = totals.tenants.front();
    body[0] = totals;
    body[1] = unrolled_over("total", count, [&](const Value& number) {
      return block_of(Store{warp.totals, number, start.body.front().as<Store>()->value});
    });
    multiply(body[2], warp);
    body[3] = own_elements(PerfectNest(body[3]), warp);
    return If{runs, block_of(std::move(statement)), {}};
  }

  /// Replaces the innermost reduction loop in `statement`.
  void multiply(Statement& statement, const Warp& warp) {
    if (!marked_update(statement)) return;
    const Loop* loop = statement.as<Loop>();
    PerfectNest nest(statement);
    if (loop && nest.loops.size() == 3 && nest.body.size() == 1 && nest.body.front().as<Store>()) {
      statement = If{always(), product_of(nest, warp), {}};
      return;
    }
    if (statement.as<Store>())
      warp.product.refuse("its three innermost loops also compute another stage, check an index or call an extern.\n"
                          "Compute such an operand at a loop further out, as a shared tile.");
    for_each_block(statement, facts_, [&](Block& inner) {
      for (Statement& next : inner) multiply(next, warp);
    });
  }

  Block product_of(const PerfectNest& nest, const Warp& warp) {
    const Store& update = *nest.body.front().as<Store>();
    const Span steps = nest.loops[0].span(), rows = nest.loops[1].span(), columns = nest.loops[2].span();
    Value a = simplify(update.value[1][0], facts_), b = simplify(update.value[1][1], facts_);
    if (depends_on(a, columns.variable) || depends_on(b, rows.variable)) std::swap(a, b);
    if (depends_on(a, columns.variable) || depends_on(b, rows.variable))
      warp.product.refuse(text("one factor must not vary with '{}', and the other not with '{}'.\n"
                               "Make the rows and the columns of the product the innermost spatial loops.",
                               {name_of(rows.variable), name_of(columns.variable)}));
    Value counts = always(), is_row = always(), is_column = always();
    Values conditions = nest.conditions;
    append(conditions, {lt(rows.variable, rows.end), lt(columns.variable, columns.end)});
    for (const Value& condition : conditions) {
      const bool on_rows = depends_on(condition, rows.variable), on_columns = depends_on(condition, columns.variable);
      if (int{on_rows} + int{on_columns} + int{depends_on(condition, steps.variable)} > 1)
        warp.product.refuse("the ranges of its rows, its columns and its reduction depend on one another.\n"
                            "Reduce over the whole range, and make a factor 0 with select.");
      Value& own = on_rows ? is_row : on_columns ? is_column : counts;
      own = both(own, condition);
    }
    return WarpProduct(warp.shape, {a, rows.variable, is_row}, {b, columns.variable, is_column}, steps, counts,
                       warp.lane, sizes_, facts_)
        .add_to(warp.totals, warp.first_total(update.position, rows.variable, columns.variable));
  }

  /// The iterations of a nest over the tile whose elements this thread holds.
  Statement own_elements(PerfectNest nest, const Warp& warp) {
    const std::size_t depth = nest.loops.size();
    const Loop rows = nest.loops[depth - 2], columns = nest.loops[depth - 1];
    const Value patch = variable("patch"), x = variable("x"), second = variable("second");
    Values conditions = std::move(nest.conditions);
    append(conditions, {lt(rows.variable, rows.end), lt(columns.variable, columns.end)});
    const Substitution place({rows.variable, columns.variable},
                             {patch * 8 + floor_div(warp.lane, 4),
                              x * TileShape::instruction_columns + floor_mod(warp.lane, 4) * 2 + second});
    transform_values(nest.body, [&](const Value& value) {
      return place(rewrite(value, Feature::load, Kind::load, [&](const Value& access) {
        if (buffer_of(access) != warp.tile) return access;
        const Value first = warp.first_total(access[0], rows.variable, columns.variable);
        return load(warp.totals, first + warp.shape.pair(patch, x) + second);
      }));
    });

    const Span patches{patch, index(0), index(warp.shape.down * 2)}, across{x, index(0), index(warp.shape.across)};
    const Facts::Scope scope(facts_);
    for (std::size_t i = 0; i + 2 < depth; ++i) facts_.enter(nest.loops[i].span());
    facts_.enter(patches);
    facts_.enter(across);
    const bool is_plain = nest.body.size() == 1 && nest.body.front().as<Store>();
    Loop pair = loop_of(is_plain ? LoopKind::vectorized : LoopKind::unrolled, {second, index(0), index(2)}, {});
    Value guard = always();
    for (const Value& condition : conjuncts(simplify(place(conjunction(conditions)), facts_))) {
      Span narrowed = pair.span();
      if (narrow(narrowed, condition, facts_) && is_zero(narrowed.begin)) pair.end = narrowed.end;
      else guard = both(guard, condition);
    }
    const bool is_per_lane = depends_on(guard, second);
    pair.body = only_if(is_per_lane ? guard : always(), std::move(nest.body));
    Block block = only_if(is_per_lane ? always() : guard, block_of(std::move(pair)));
    block =
        block_of(loop_of(LoopKind::unrolled, patches, block_of(loop_of(LoopKind::unrolled, across, std::move(block)))));
    for (std::size_t i = depth - 2; i-- > 0;) {
      nest.loops[i].body = std::move(block);
      block = block_of(std::move(nest.loops[i]));
    }
    return std::move(block.front());
  }

  Facts& facts_;
  /// The elements of each shared tile.
  HashMap<const Buffer*, Wide> sizes_;
};

inline void use_tensor_cores(Block& body, Facts& facts) { TensorCoreUser{facts}(body); }

} // namespace weft::detail::gpu
