// Carries out `pack`: at the top of a loop, copies what the loops inside it read of a tensor, in the order in which
// they read it. Whatever is done to those elements alone, such as a conversion, is done in the copy, and so only once.
//
//   for i, j, k, lane: .. * f(B[k * n + j * 8 + lane])
//   ->   for k, j, lane: P[j][k][lane] = f(B[k * n + j * 8 + lane]);   for i, j, k, lane: .. * P[j][k][lane]
#pragma once

#include "weft/lower/fill_pack.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

class OperandPacker {
public:
  /// `facts` hold inside `site`. `packs` are the buffers that hold whole vectors, to which this adds its own.
  OperandPacker(Loop& site, Ref<Buffer> source, Buffers& packs, const Machine& machine, const Facts& facts)
      : site_(site), source_(std::move(source)), packs_(packs), machine_(machine), at_site_(facts), facts_(facts) {
    for_each_statement(site.body, [&](Statement& statement) {
      if (const auto* store = statement.as<Store>()) changing_.push_back(store->buffer);
      if (const auto* let = statement.as<Let>()) named_.push_back(let->variable);
    });
  }

  void pack() {
    visit(site_.body);
    append(filling_, std::move(site_.body));
    site_.body = std::move(filling_);
  }

private:
  /// A loop or a branch between the site and a statement.
  struct Level {
    const Loop* loop;
    /// Under which the statements inside run at all.
    Value condition;
  };

  void visit(Block& block) {
    for (Statement& statement : block) {
      if (auto* store = statement.as<Store>()) store->value = with_packs(store->value);
      if (auto* let = statement.as<Let>()) let->value = with_packs(let->value);
      Loop* loop = statement.as<Loop>();
      const If* branch = statement.as<If>();
      if (!loop && !branch) continue;
      const Value enters = simplify(loop ? lt(loop->begin, loop->end) : branch->condition, facts_);
      for_each_block(statement, facts_, [&](Block& inner) {
        levels_.push_back({loop, branch && &inner == &branch->else_block ? negation(enters) : enters});
        visit(inner);
        levels_.pop_back();
      });
      if (loop && is_true(enters) && can_run_all_lanes(*loop)) loop->end = index(loop->width);
    }
  }

  /// Nothing reads the accumulators beyond an edge, so a tile there can run the same code as a full one.
  bool can_run_all_lanes(Loop& loop) const {
    if (loop.style.kind != LoopKind::vectorized) return false;
    return all_of(loop.body, [&](Statement& statement) {
      const Store* store = statement.as<Store>();
      bool is_harmless = store && store->buffer->role == BufferRole::accumulator &&
                         !store->value.has(Feature::invoke) && !store->value.has(Feature::checked) &&
                         !store->value.has(Feature::read);
      for_each_load(statement, [&](const Value& access) {
        const Ref<Buffer> buffer = buffer_of(access);
        is_harmless =
            is_harmless && (!depends_on(access, loop.variable) || buffer == store->buffer || contains(packs_, buffer));
      });
      return is_harmless;
    });
  }

  Values source_loads(const Value& value) const {
    Values loads = collect(value, Feature::load, Kind::load);
    erase_if(loads, [&](const Value& access) { return buffer_of(access) != source_; });
    return loads;
  }

  /// Whether `value` would be the same at the site.
  bool can_move(const Value& value) const {
    return !value.has(Feature::read) && !depends_on_any(value, named_) &&
           !any_of(collect(value, Feature::load, Kind::load),
                   [&](const Value& access) { return contains(changing_, buffer_of(access)); });
  }

  bool varies_only_with(const Value& value, const Value& access) const {
    return !any_of(levels_, [&](const Level& level) {
      return level.loop && depends_on(value, level.loop->variable) && !depends_on(access, level.loop->variable);
    });
  }

  Value with_packs(const Value& written) {
    if (source_loads(written).empty()) return written;
    const Value value = simplify(written, facts_);
    ValueMap<Value> packed;
    walk(value, [&](const Value& node) {
      const Values loads = source_loads(node);
      const Value* widest = detail::find_if(loads.begin(), loads.end(),
                                            [&](const Value& access) { return varies_only_with(node, access); });
      if (widest == loads.end() || node.is(Kind::load) != (node == *widest) || !can_move(node)) return !loads.empty();
      if (const Value element = element_for(node, *widest)) packed[node] = element;
      return false;
    });
    return rewrite(
        value, [](const Value& node) { return node.has(Feature::load); }, [](const Value& node) { return node; },
        packed);
  }

  /// Whether the conditions hold in the first iteration of `loop` whenever they hold in this one, as they do in the
  /// inner loop of a split. If so, it writes them for that iteration.
  bool settle_at_start(Values& conditions, const Loop& loop) {
    const Values at_start = transformed(conditions, Substitution(loop.variable, loop.begin));
    for (std::size_t i = 0; i < conditions.size(); ++i)
      if (at_start[i] != conditions[i] && !facts_.proves(simplify(at_start[i], facts_))) return false;
    conditions = at_start;
    return true;
  }

  /// Packs `value`, and returns the load that stands for it; or null if the site cannot know which elements are used.
  /// It computes just those, since no other is known to be safe to read.
  Value element_for(const Value& value, const Value& source) {
    PackedOperand operand{value, source, {}};
    Values varying{value};
    Values conditions;
    for (std::size_t i = levels_.size(); i-- > 0;) {
      const auto& [loop, condition] = levels_[i];
      if (loop ? reads_memory(loop->end - loop->begin) : !can_move(condition) || reads_memory(condition)) return {};
      if (loop && (depends_on(bundle(varying), loop->variable) || !settle_at_start(conditions, *loop))) {
        Loop own = serial_loop(loop->span(), {});
        if (loop->has_width()) own.style = loop->style;
        own.width = loop->width;
        operand.loops.insert(operand.loops.begin(), std::move(own));
        append(varying, {loop->begin, loop->end});
      } else {
        conditions.push_back(condition);
      }
    }
    operand.guard = conjunction(conditions);
    if (operand.loops.empty() || !can_move(bundle({bundle(varying), operand.guard}))) return {};

    // What holds for the whole pack is tested once.
    Value wanted = always();
    operand.guard = always();
    for (const Value& condition : conditions) {
      const bool varies = any_of(operand.loops, [&](const Loop& own) { return depends_on(condition, own.variable); });
      (varies ? operand.guard : wanted) = both(varies ? operand.guard : wanted, condition);
    }
    const PackFiller filler(std::move(operand), machine_, at_site_);
    Block block = filler.block();
    filling_.push_back(std::move(block.front()));
    filling_.push_back(If{wanted, block_of(std::move(block.back())), {}});
    packs_.push_back(buffer_of(filler.element()));
    return filler.element();
  }

  Loop& site_;
  Ref<Buffer> source_;
  Buffers& packs_;
  const Machine& machine_;
  Facts at_site_;
  Facts facts_;
  Buffers changing_;
  Values named_;
  List<Level> levels_;
  Block filling_;
};

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY void pack_operand(Loop& site, const Ref<Buffer>& source, Buffers& packs, const Machine& machine,
                             const Facts& facts) {
  OperandPacker(site, source, packs, machine, facts).pack();
}

} // namespace weft::detail
