// Puts an implementation in the place of a call, with its accesses to tiles turned into those of the real tensors.
//
// A tile is used where it lies if it can be. It is copied if the implementation needs its address and it is not laid
// out as that expects, or if it is a result that an edge cuts.
#pragma once

#include "weft/lower/layout.hpp"
#include "weft/lower/tensorize/pack_lanes.hpp"
#include "weft/lower/tensorize/tile_call.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::tensorize {

/// An implementation in loops, over a dense buffer for each tile.
struct Template {
  Block block;
  Buffers buffers;
};

/// What `position` gains with each step of `variable`, or null unless it is linear in that.
inline Value symbolic_slope(const Value& position, const Value& variable) {
  if (!depends_on(position, variable)) return index(0);
  if (position == variable) return index(1);
  if (!position.is(Kind::add) && !position.is(Kind::sub) && !position.is(Kind::mul)) return {};
  const Value left = symbolic_slope(position[0], variable), right = symbolic_slope(position[1], variable);
  if (!left || !right) return {};
  if (!position.is(Kind::mul)) return binary(position->kind, left, right);
  return is_zero(right) ? left * position[1] : is_zero(left) ? position[0] * right : Value();
}

/// What memory a function's pointers may refer to.
enum class Pointers : std::uint8_t { anywhere, own_memory };

class Splicer {
public:
  Splicer(const MicrokernelParts& parts, const Template& loops, const Bindings& bindings, Pointers pointers,
          Facts& facts)
      : block_(loops.block), pointers_(pointers), facts_(facts) {
    for (std::size_t i = 0; i < bindings.size(); ++i)
      tiles_.push_back({loops.buffers[i], parts.tiles[i]->shape, parts.strides[i], bindings[i]});
  }

  Block splice(Routine routine) {
    Block before;
    Block after;
    for (Tile& tile : tiles_) {
      const bool is_result = &tile == tiles_.begin();
      if (!can_stay(tile, is_result)) {
        const Binding original = move_to_copy(tile, before);
        if (!is_result || routine == Routine::update) append(before, copy(tile, original, tile.binding));
        if (is_result) after = copy(tile, tile.binding, original);
      }
      for (std::size_t axis = 0; axis < tile.strides.size(); ++axis)
        if (depends_on(block_, tile.strides[axis])) names_.bind(tile.strides[axis], stride_of(tile, axis));
    }
    rename_locals();
    redirect(block_, Vectors::packed);
    append(before, std::move(block_));
    append(before, std::move(after));
    return before;
  }

private:
  struct Tile {
    Ref<Buffer> formal;
    Values shape;
    /// The variables by which the implementation knows them.
    Values strides;
    Binding binding;
  };

  /// The vectorizer takes only the vectors that a tensor of `Vec`s holds.
  enum class Vectors : std::uint8_t { packed, apart };

  /// Null if it differs from one element to the next.
  Value stride_of(const Tile& tile, std::size_t axis) const {
    const auto& [coordinates, element] = tile.binding;
    if (is_true(tile.shape[axis]))
      return simplify(Layout::dense(tile.formal, tile.shape).dimensions[axis].stride, facts_);
    const Facts::Scope scope(facts_);
    for (std::size_t i = 0; i < coordinates.size(); ++i) facts_.enter({coordinates[i], index(0), tile.shape[i]});
    const Value step = symbolic_slope(simplify(element[0], facts_), coordinates[axis]);
    return !step || depends_on_any(step, coordinates) ? Value() : simplify(step, facts_);
  }

  /// The elements of a row are neighbours, and so are the rows unless the implementation asks for their stride.
  bool is_laid_out(const Tile& tile) {
    if (!tile.binding.element.is(Kind::load) || !is_true(guard_of(tile.binding.element))) return false;
    if (pointers_ == Pointers::own_memory && !buffer_of(tile.binding.element)->accumulates()) return false;
    const Layout dense = Layout::dense(tile.formal, tile.shape);
    for (std::size_t axis = 0; axis < tile.shape.size(); ++axis) {
      const Value stride = stride_of(tile, axis);
      const bool is_free = axis + 1 < tile.shape.size() && depends_on(block_, tile.strides[axis]);
      if (!stride || (!is_free && stride != simplify(dense.dimensions[axis].stride, facts_))) return false;
    }
    return true;
  }

  bool can_stay(const Tile& tile, bool is_result) {
    if (is_result && !is_true(guard_of(tile.binding.element))) return false;
    bool is_addressed = any_of(tile.strides, [&](const Value& stride) { return depends_on(block_, stride); });
    bool is_guarded = false;
    for_each_statement(block_, [&](Statement& statement) {
      if (const auto* store = statement.as<Store>(); store && store->buffer == tile.formal)
        is_guarded = is_guarded || !is_true(store->guard);
      for_each_load(statement, [&](const Value& access) {
        if (buffer_of(access) != tile.formal) return;
        if (access.is(Kind::address)) is_addressed = true;
        else is_guarded = is_guarded || !is_true(guard_of(access));
      });
    });
    return !is_guarded && (!is_addressed || is_laid_out(tile));
  }

  /// Returns what the tile was.
  Binding move_to_copy(Tile& tile, Block& output) {
    const Ref<Buffer> buffer = temporary_buffer(tile.formal->name, tile.formal->element, BufferRole::temporary);
    output.push_back(allocation(buffer, tile.shape, facts_));
    replacements_[tile.formal.get()] = buffer;
    const Values& coordinates = tile.binding.coordinates;
    return std::exchange(tile.binding,
                         {coordinates, load(buffer, Layout::dense(buffer, tile.shape).position(coordinates))});
  }

  static Block copy(const Tile& tile, const Binding& from, const Binding& to) {
    const Values indices = fresh_axes(tile.shape.size());
    const Value place = to.at(indices);
    Block block = block_of(Store{buffer_of(place), place[0], from.at(indices)});
    if (!is_true(guard_of(place))) block = block_of(If{guard_of(place), std::move(block), {}});
    for (std::size_t axis = indices.size(); axis-- > 0;)
      block = block_of(serial_loop({indices[axis], index(0), tile.shape[axis]}, std::move(block)));
    return block;
  }

  /// Each use gets variables and arrays of its own, which are newer than the loops around it.
  void rename_locals() {
    const auto rename = [&](Value& name) {
      const Value fresh = variable(name_of(name), name.type(), subject<Symbol>(name).role);
      names_.bind(std::exchange(name, fresh), fresh);
    };
    for_each_statement(block_, [&](Statement& statement) {
      if (auto* loop = statement.as<Loop>()) rename(loop->variable);
      if (auto* let = statement.as<Let>()) rename(let->variable);
      if (auto* allocate = statement.as<Allocate>())
        for (Ref<Buffer>& tenant : allocate->tenants) {
          Buffer own = *tenant;
          own.serial = Entity().serial;
          own.scope = Scope::local;
          const Buffer* original = tenant.get();
          tenant = replacements_[original] = share(std::move(own));
        }
      for_each_value(statement, [&](Value& value) { value = names_(value); });
    });
  }

  const Tile* tile_in(const Ref<Buffer>& buffer) const {
    const Tile* found =
        detail::find_if(tiles_.begin(), tiles_.end(), [&](const Tile& tile) { return tile.formal == buffer; });
    return found == tiles_.end() ? nullptr : found;
  }

  /// The real element for each lane of `position`.
  Values elements_at(const Tile& tile, const Value& position) const {
    Simplifier simplifier(facts_);
    Values elements;
    for (int lane = 0; lane < position.type().lanes; ++lane)
      elements.push_back(simplifier(tile.binding.at(indices_at(extract_lane(position, lane), tile.shape))));
    return elements;
  }

  Value redirected(const Value& node, Vectors lanes) const {
    if (node.is(Kind::shuffle) && lanes == Vectors::packed && node.type().is_vector() &&
        !any_of(node->operands, [](const Value& part) { return part.type().is_vector(); })) {
      Values picked;
      for (int lane = 0; lane < node.type().lanes; ++lane) picked.push_back(extract_lane(node, lane));
      return packed(picked);
    }
    if (!node.is(Kind::load) && !node.is(Kind::address)) return node;
    if (const auto* own = replacements_.find(buffer_of(node).get()))
      return make(node->kind, node.type(), node->operands, own->second);
    const Tile* tile = tile_in(buffer_of(node));
    if (!tile) return node;
    const Values elements = elements_at(*tile, node[0]);
    if (node.is(Kind::address)) return address(buffer_of(elements[0]), elements[0][0]);
    return elements.size() > 1 && lanes == Vectors::packed ? packed(elements) : concatenated(elements);
  }

  void redirect(Block& block, Vectors lanes) {
    expand(block, [&](Statement& statement, Block& output) {
      const Loop* loop = statement.as<Loop>();
      const Vectors inside = loop && loop->style.kind == LoopKind::vectorized ? Vectors::apart : lanes;
      for_each_block(statement, facts_, [&](Block& inner) { redirect(inner, inside); });
      for_each_value(statement, [&](Value& value) {
        value = rewrite(
            value, [](const Value& node) { return node.has(Feature::load); },
            [&](const Value& node) { return redirected(node, lanes); });
      });
      Store* store = statement.as<Store>();
      if (const auto* own = store ? replacements_.find(store->buffer.get()) : nullptr) store->buffer = own->second;
      const Tile* tile = store ? tile_in(store->buffer) : nullptr;
      if (!tile) return output.push_back(std::move(statement));
      const Values places = elements_at(*tile, store->position);
      const Values positions = transformed(places, [](const Value& place) { return place[0]; });
      append(output, packed_stores(buffer_of(places[0]), positions, store->value));
    });
  }

  Block block_;
  Pointers pointers_;
  Facts& facts_;
  List<Tile> tiles_;
  Substitution names_;
  /// The copies of tiles, and this use's own arrays.
  HashMap<const Buffer*, Ref<Buffer>> replacements_;
};

} // namespace weft::detail::tensorize
