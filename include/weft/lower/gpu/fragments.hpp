// Multiplies two tiles with a warp's matrix instructions, each thread holding its fragments of them in registers.
//
// One instruction adds to 16 x 8 totals the products of 32 bytes of each row and each column. It takes its operands in
// patches of 8 rows or columns by 16 bytes, one register each, of which lane 4g + t holds bytes 4t to 4t + 3 of row or
// column g. These calls remain, whose operands are addresses:
//
//   matrix_product_A_B(totals, a, b)     4, 4 and 2 registers; A and B are f16, bf16, s8 or u8
//   matrix_load_N(registers, row)        N patches, x2 or x4, from shared memory; lanes 8n to 8n + 7 give patch n's
//   rows matrix_load_N_trans(registers, row)  the same, transposing 16-bit elements
#pragma once

#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/layout.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

inline constexpr std::int64_t warp_lanes = 32;

/// A loop with a new variable, for which `body` makes its statements.
inline Statement unrolled_over(const char* name, std::int64_t count, FunctionRef<Block(const Value&)> body) {
  const Value counter = variable(name);
  return loop_of(LoopKind::unrolled, {counter, index(0), index(count)}, body(counter));
}

inline Allocate registers(const std::string& name, Type type, std::int64_t count, Facts& facts) {
  return allocation(temporary_buffer(name, type, BufferRole::temporary), {index(count)}, facts);
}

/// How the totals of a tile are spread over the registers of a warp.
struct TileShape {
  static constexpr std::int64_t instruction_rows = 16, instruction_columns = 8, instruction_totals = 4;

  TileShape(std::int64_t rows, std::int64_t columns)
      : down((rows + instruction_rows - 1) / instruction_rows),
        across((columns + instruction_columns - 1) / instruction_columns) {}

  /// Each thread's.
  std::int64_t totals() const { return down * across * instruction_totals; }

  /// The first of the two registers that hold neighbouring columns of row `8 * patch + g`, within instruction `x`.
  Value pair(const Value& patch, const Value& x) const {
    return (floor_div(patch, 2) * across + x) * instruction_totals + floor_mod(patch, 2) * 2;
  }

  /// In instructions.
  std::int64_t down, across;
};

/// One side of a product.
struct Operand {
  Value value;
  /// The variable that runs over its rows or columns, and the condition under which one of those is real.
  Value line;
  Value is_real;
};

class WarpProduct {
public:
  /// `steps` is the reduction loop, of which the iterations where `counts` holds take part. `sizes` has the elements
  /// in each shared tile.
  WarpProduct(const TileShape& shape, Operand rows, Operand columns, Span steps, Value counts, Value lane,
              const HashMap<const Buffer*, Wide>& sizes, Facts& facts)
      : shape_(shape),
        sides_{Side{std::move(rows), shape.down * 2, true}, Side{std::move(columns), shape.across, false}},
        steps_(std::move(steps)), counts_(std::move(counts)), lane_(std::move(lane)), sizes_(sizes), facts_(facts),
        patch_depth_(patch_bytes / sides_[0].value.type().bytes()) {}

  /// Adds the product to the registers of `totals` from `first` on.
  Block add_to(const Ref<Buffer>& totals, const Value& first) {
    constexpr Wide most_unrolled = 8;
    const std::int64_t depth = 2 * patch_depth_;
    const Value turn = variable("step");
    Block gathered = block_of(serial_loop({turn, index(0), ceil_div(steps_.end, depth)},
                                          step(totals, first, turn * depth, {Source::gathered, Source::gathered})));
    const Wide length = facts_.upper(steps_.end);
    if (length % depth != 0 || length > limits::unrolled || !is_true(counts_) || !is_zero(steps_.begin))
      return gathered;
    const Sources sources{source_of(sides_[0], length), source_of(sides_[1], length)};
    if (sources == Sources{Source::gathered, Source::gathered}) return gathered;
    // Beyond the reduction's end a shared tile holds anything, which only whole steps are sure not to load.
    Loop whole =
        loop_of(length / depth <= most_unrolled ? LoopKind::unrolled : LoopKind::serial,
                {turn, index(0), integer(index_type, length / depth)}, step(totals, first, turn * depth, sources));
    return block_of(If{le(integer(index_type, length), steps_.end), block_of(std::move(whole)), gathered});
  }

private:
  static constexpr std::int64_t patch_bytes = 16, patch_lines = 8;
  static constexpr Type word = type_of<std::uint32_t>;

  enum class Source : std::uint8_t { gathered, shared_rows, shared_columns };
  using Sources = std::array<Source, 2>;

  struct Side : Operand {
    /// Along its rows or columns. There are two along the reduction for each.
    std::int64_t patches;
    bool is_left;
  };

  /// The first row or column of the patch in register `number`.
  static Value first_line(const Side& side, const Value& number) {
    return (side.is_left ? floor_div(number, 4) * 2 + floor_mod(number, 2) : floor_div(number, 2)) * patch_lines;
  }

  Value first_step(const Side& side, const Value& number) const {
    return floor_mod(side.is_left ? floor_div(number, 2) : number, 2) * patch_depth_;
  }

  /// Patches load whole if they lie in a shared tile in aligned rows, those beyond the last real line too.
  Source source_of(const Side& side, Wide length) const {
    const auto* size = side.value.is(Kind::load) ? sizes_.find(buffer_of(side.value).get()) : nullptr;
    if (!size || !is_true(guard_of(side.value)) || buffer_of(side.value)->half % patch_depth_ != 0)
      return Source::gathered;
    const Linear position = modular_form(side.value[0]);
    const bool is_transposed = position.coefficient_of(side.line) == 1 && side.value.type().bits == 16;
    const Linear rest = position.without({is_transposed ? side.line : steps_.variable, 1});
    const Facts::Scope scope(facts_);
    facts_.enter({side.line, index(0), index(side.patches * patch_lines)});
    facts_.enter({steps_.variable, index(0), integer(index_type, length)});
    const bool suits =
        !depends_on(rest.value(), is_transposed ? side.line : steps_.variable) && rest.constant % patch_depth_ == 0 &&
        all_of(rest.terms, [&](const Term& term) { return term.coefficient % patch_depth_ == 0; }) &&
        !reads_memory(side.value[0]) && facts_.proves(within(side.value[0], integer(index_type, size->second)));
    return !suits ? Source::gathered : is_transposed ? Source::shared_columns : Source::shared_rows;
  }

  /// The bits of one element, or 0 outside the tile.
  Value element(const Side& side, const Value& line, const Value& at) const {
    const Substitution place({side.line, steps_.variable}, {line, at});
    const Value is_real = both(side.is_real, both(inside(steps_), counts_));
    const Value guarded = rewrite(side.value, Feature::load, Kind::load, [&](const Value& access) {
      return with_guard(access, both(is_real, guard_of(access)));
    });
    const Value bits = convert(word, reinterpret(side.value.type().with_category(Category::unsigned_integer), guarded));
    return place(guarded.is(Kind::load) ? bits : choose(is_real, bits, zero(word)));
  }

  Statement gather(const Side& side, const Ref<Buffer>& fragments, const Value& start) const {
    return unrolled_over("patch", 2 * side.patches, [&](const Value& number) {
      const int bits = side.value.type().bits, count = word.bits / bits;
      const Value line = first_line(side, number) + floor_div(lane_, 4);
      const Value at = start + first_step(side, number) + floor_mod(lane_, 4) * count;
      Value packed = element(side, line, at);
      for (int i = 1; i < count; ++i)
        packed = binary(Kind::bit_or, packed,
                        binary(Kind::shift_left, element(side, line, at + i), integer(word, Wide{i} * bits)));
      return block_of(Store{fragments, number, packed});
    });
  }

  void load_patches(const Side& side, const Ref<Buffer>& fragments, const Value& start, Source source,
                    Block& output) const {
    const bool is_transposed = source == Source::shared_columns;
    for (std::int64_t first = 0; first < 2 * side.patches; first += 4) {
      const std::int64_t count = std::min<std::int64_t>(4, 2 * side.patches - first);
      const Value own = floor_mod(floor_div(lane_, patch_lines), count), row = floor_mod(lane_, patch_lines);
      const Value line = first_line(side, own) + first / 2 * patch_lines, at = start + first_step(side, own);
      const Substitution place({side.line, steps_.variable},
                               is_transposed ? Values{line, at + row} : Values{line + row, at});
      const std::string name = text("matrix_load_x{}{}", {count, is_transposed ? "_trans" : ""});
      output.push_back(Evaluate{
          native_effect(name.c_str(), void_type,
                        {address(fragments, index(first)), address(buffer_of(side.value), place(side.value[0]))})});
    }
  }

  static const char* spelling_of(Type type) {
    if (type.is_integer()) return type.is_signed() ? "s8" : "u8";
    return type == type_of<f16> ? "f16" : "bf16";
  }

  /// One instruction deep, from `start` on.
  Block step(const Ref<Buffer>& totals, const Value& first, const Value& start, const Sources& sources) const {
    Block block;
    Buffers fragments;
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      const Allocate own = registers(sides_[i].is_left ? "rows" : "columns", word, 2 * sides_[i].patches, facts_);
      fragments.push_back(own.tenants.front());
      block.push_back(own);
      if (sources[i] == Source::gathered) block.push_back(gather(sides_[i], fragments[i], start));
      else load_patches(sides_[i], fragments[i], start, sources[i], block);
    }
    const std::string name =
        text("matrix_product_{}_{}", {spelling_of(sides_[0].value.type()), spelling_of(sides_[1].value.type())});
    block.push_back(unrolled_over("y", shape_.down, [&](const Value& y) {
      return block_of(unrolled_over("x", shape_.across, [&](const Value& x) {
        return block_of(Evaluate{native_effect(name.c_str(), void_type,
                                               {address(totals, first + shape_.pair(y * 2, x)),
                                                address(fragments[0], y * 4), address(fragments[1], x * 2)})});
      }));
    }));
    return block;
  }

  const TileShape& shape_;
  std::array<Side, 2> sides_;
  Span steps_;
  Value counts_;
  Value lane_;
  const HashMap<const Buffer*, Wide>& sizes_;
  Facts& facts_;
  /// The elements of a patch along the reduction.
  std::int64_t patch_depth_;
};

} // namespace weft::detail::gpu
