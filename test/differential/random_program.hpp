// Draws a program. It grows from its outputs: a read picks its indices, and then finds or makes a tensor that is
// large enough. A few programs are reckless, and leave out some boundary conditions.
#pragma once

#include "differential/random_values.hpp"
#include "differential/sizes.hpp"
#include "weft/intrinsics/operations.hpp"
#include "weft/language/boundary.hpp"
#include "weft/language/compute.hpp"
#include "weft/language/reducers.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

namespace weft::test::differential {

class RandomProgram {
public:
  explicit RandomProgram(Random& random) : random_(random) {
    is_reckless = random_.chance(10);
    for (const std::int64_t most : {random_.pick({37, 37, 70, 200}), 11, 5})
      dimensions.push_back({value_of(Dim{"n" + std::to_string(most)}), random_.chance(30) ? 0 : 1, most});
    stages_left_ = random_.pick({0, 0, 1, 1, 2, 2, 3, 5});
    reductions_left_ = random_.pick({0, 0, 1, 1, 2, 3});
    depth_ = random_.pick({1, 1, 2, 2, 3, 4});
    theme_ = random_.pick({Theme::none, Theme::none, Theme::none, Theme::stencils, Theme::ragged});
    vec_percent_ = random_.pick({0U, 0U, 25U, 70U});
    if (theme_ == Theme::stencils) stages_left_ += 2;
    if (theme_ == Theme::ragged) reductions_left_ += 2;
    for (int count = random_.chance(15) ? 2 : 1; count > 0; --count) {
      const Type type = any_type();
      add_output(add_stage(random_shape(), type));
    }
    for (const RandomTensor& tensor : tensors)
      if (tensor.handle.stage->is_computed() && random_.chance(12)) add_output(tensor);
  }

  List<Dimension> dimensions;
  bool is_reckless = false;
  Values parameters;
  List<RandomTensor> inputs;
  List<RandomTensor> outputs;
  /// The inputs, the constants and every stage but the inner reductions.
  List<RandomTensor> tensors;

private:
  /// Some passes only do their work on programs that chance alone would rarely draw.
  enum class Theme : std::uint8_t { none, stencils, ragged };

  /// An index that lies in [0, below).
  struct Position {
    Value value;
    Size below;
  };

  /// The indices that an expression may use.
  using Context = List<Position>;

  /// These keep the evaluator quick, and float sums of 8-bit products exact.
  static constexpr std::int64_t most_elements = 700;
  static constexpr std::int64_t most_terms = 200;
  static constexpr std::int64_t most_points = 3'000;

  static std::int64_t points_in(const Context& context) {
    std::int64_t count = 1;
    for (const Position& position : context) count *= std::max<std::int64_t>(position.below.most(), 1);
    return count;
  }

  static Values extents_of(const List<Size>& shape) {
    Values extents;
    for (const Size& size : shape) extents.push_back(size.value());
    return extents;
  }

  Type any_type() {
    const Type type = random_type(random_);
    return random_.chance(vec_percent_) ? type.with_lanes(random_.pick({2, 3, 3, 4, 4, 5, 8})) : type;
  }

  /// `value` converted to `type`, whatever their lanes.
  Value fitted(Type type, const Value& value) {
    if (type.lanes == value.type().lanes || !value.type().is_vector()) return spread_to(type, value);
    return convert(type, random_shuffle(random_, {value}, type.lanes));
  }

  void add_output(const RandomTensor& tensor) {
    for (const RandomTensor& output : outputs)
      if (output.handle.stage == tensor.handle.stage && output.handle.slot == tensor.handle.slot) return;
    outputs.push_back(tensor);
  }

  /// A size that is never above `most`, which is at least 1.
  Size random_size(std::int64_t most) {
    for (;;) {
      Size size{random_.pick({0, 1, 1, 2, 3, 3, 4, 4, 7, 8, 8, 16, 17, 32})};
      if (random_.chance(70)) size = {random_.pick({0, 0, 0, 1}), 1, random_.pick(dimensions)};
      if (size.most() <= most && (size.most() > 0 || random_.chance(20))) return size;
    }
  }

  List<Size> random_shape() {
    List<Size> shape;
    std::int64_t room = most_elements;
    for (int rank = random_.pick({0, 1, 1, 1, 2, 2, 2, 2, 3}); rank > 0; --rank) {
      shape.insert(shape.begin(), random_size(room));
      room /= std::max<std::int64_t>(shape[0].most(), 1);
    }
    return shape;
  }

  std::string next_name(const char* prefix) { return prefix + std::to_string(names_++); }

  RandomTensor add_stage(const List<Size>& shape, Type type) {
    const auto body = [&](const Values& axes) {
      Context context;
      for (std::size_t i = 0; i < axes.size(); ++i) context.push_back({axes[i], shape[i]});
      if (reductions_left_ > 0 && random_.chance(50)) return reduction(type, context, depth_ - 1);
      Values values{expression(type, context, depth_)};
      if (random_.chance(12)) values.push_back(expression(any_type(), context, depth_ - 1));
      return values;
    };
    const List<TensorHandle> members = compute_stage(extents_of(shape), body, next_name("f"), Location::current());
    for (const TensorHandle& member : members) tensors.push_back({member, shape});
    return {members[0], shape};
  }

  RandomTensor add_input(const List<Size>& shape, Type type, const std::optional<Size>& below = {}) {
    const Stage stage = given_stage(Source::input, type, extents_of(shape), next_name("in"), Location::current());
    inputs.push_back({{share(stage)}, shape, below});
    return tensors.emplace_back(inputs.back());
  }

  RandomTensor add_constant(List<Size> shape, Type type) {
    std::int64_t count = 1;
    for (Size& size : shape) count *= (size = {size.most()}).offset;
    const auto bytes = static_cast<std::size_t>(type.scalar().bytes());
    List<std::byte> data(static_cast<std::size_t>(count * type.bytes()));
    for (std::size_t offset = 0; offset < data.size(); offset += bytes) {
      const Bits element = random_element(random_, type);
      std::memcpy(&data[offset], &element, bytes);
    }
    const Stage stage = given_stage(Source::constant, type, extents_of(shape), next_name("table"), Location::current());
    return tensors.emplace_back(RandomTensor{constant_stage(stage, std::move(data)), shape});
  }

  RandomTensor add_tensor(const List<Size>& shape, Type type) {
    if (stages_left_ > 0 && random_.chance(75)) {
      --stages_left_;
      return add_stage(shape, type);
    }
    return random_.chance(8) ? add_constant(shape, type) : add_input(shape, type);
  }

  /// An integer in [0, below) that only the data keeps there.
  Value loaded_below(const Position& at, const Size& below) {
    const bool is_small = below.most() <= 256;
    const Type type = random_.pick({is_small ? type_of<std::uint8_t> : index_type, type_of<std::int32_t>, index_type});
    const Value position = random_.chance(15) ? loaded_below(at, at.below) : at.value;
    return convert(index_type, read(add_input({at.below}, type, below).handle.stage, 0, {position}));
  }

  Position position_from(const Position& base, const Context& context) {
    const auto& [value, below] = base;
    const Position other = random_.pick(context);
    const std::int64_t step = random_.between(1, 3);
    switch (theme_ == Theme::stencils && random_.chance(85) ? 0 : random_.below(16)) {
    case 0:
    case 1:
    case 2: return {value + step, below.plus(step)};
    case 3: return {below.value() - 1 - value, below};
    case 4:
      if (below.most() > 40) return base;
      return {value * step + random_.between(0, step - 1), {below.offset * step, below.scale * step, below.dimension}};
    case 5: return {binary(random_.pick({Kind::div, Kind::floor_div}), value, index(step + 1)), below};
    case 6: return {floor_mod(value, step + 1), {step + 1}};
    case 7: return {index(step - 1), {step}};
    case 8:
    case 9: return {value + other.value, below.plus(other.below.most())};
    case 10: {
      const Size range = random_size(40).plus(1);
      const Value loaded = loaded_below(base, range);
      return {random_.chance(20) && !is_reckless ? unary(Kind::unchecked, loaded) : loaded, range};
    }
    default: return base;
    }
  }

  /// Any integer, mostly near the range of the indices.
  Value stray_index(const Context& context, int depth) {
    if (context.empty()) return index(random_.between(-2, 5));
    if (depth > 0 && random_.chance(12))
      return convert(index_type, expression(random_integer_type(random_), context, depth - 1));
    Value result = random_.pick(context).value;
    if (random_.chance(20)) result = result * random_.pick({-2, -1, 2, 3, 10});
    if (random_.chance(20)) result = result - random_.pick(context).value;
    result = result + random_.between(-4, 3);
    while (random_.chance(20)) {
      const Kind kind = random_.pick({Kind::div, Kind::mod, Kind::floor_div, Kind::floor_mod, Kind::ceil_div, Kind::min,
                                      Kind::max, Kind::mul, Kind::sub});
      result =
          binary(kind, result, random_.chance(80) ? index(random_.between(-3, 8)) : random_.pick(dimensions).variable);
    }
    return result;
  }

  /// Positions for a new tensor: usually the context's own in order, as real kernels have them.
  Context random_positions(const Context& context) {
    Context bases = context;
    if (random_.chance(25)) random_.shuffle(bases);
    if (!bases.empty() && random_.chance(10)) bases.push_back(random_.pick(context));
    Context positions;
    for (const Position& base : bases)
      if (random_.chance(85)) positions.push_back(position_from(base, context));
    while (positions.size() > 3 || points_in(positions) > 2 * most_elements)
      positions.erase(positions.begin() + static_cast<std::ptrdiff_t>(random_.below(positions.size())));
    return positions;
  }

  std::optional<Value> index_within(const Size& extent, const Context& context) {
    for (int tries = 0; tries < 6 && !context.empty(); ++tries) {
      const Position base = random_.pick(context);
      if (!base.below.fits_in(extent)) continue;
      const Position position = position_from(base, context);
      if (position.below.fits_in(extent)) return position.value;
    }
    return std::nullopt;
  }

  Value read_with_boundary(const RandomTensor& tensor, const Values& indices) {
    if (is_reckless && random_.chance(50)) return read(tensor.handle.stage, tensor.handle.slot, indices);
    Boundary boundary = random_.pick({Boundary::repeat_edge, Boundary::repeat_edge, Boundary::mirror, Boundary::wrap,
                                      Boundary::constant_exterior, Boundary::constant_exterior});
    for (const Size& size : tensor.shape)
      if (size.least() == 0) boundary = Boundary::constant_exterior;
    return read_anywhere(tensor.handle, boundary, random_literal(tensor.type()), tensor.type(), indices);
  }

  Value read_again(const RandomTensor& tensor, const Context& context, int depth) {
    Values indices;
    bool in_range = true;
    for (const Size& extent : tensor.shape) {
      const std::optional<Value> inside = random_.chance(85) ? index_within(extent, context) : std::nullopt;
      indices.push_back(inside ? *inside : stray_index(context, depth));
      in_range = in_range && inside;
    }
    return in_range ? read(tensor.handle.stage, tensor.handle.slot, indices) : read_with_boundary(tensor, indices);
  }

  Value random_read(Type type, const Context& context, int depth) {
    if (!tensors.empty() && random_.chance(stages_left_ > 0 ? 25 : 60)) {
      // The newest tensors are the computed ones nearby, and reading those twice makes stencils.
      const RandomTensor tensor = random_.chance(50) ? tensors.back() : random_.pick(tensors);
      return fitted(type, read_again(tensor, context, depth));
    }
    List<Size> shape;
    Values indices;
    Values neighbours;
    for (const Position& position : random_positions(context)) {
      const std::int64_t halo = random_.pick({0, 1, 2});
      shape.push_back(position.below.plus(halo));
      indices.push_back(position.value);
      neighbours.push_back(position.value + halo);
    }
    const RandomTensor tensor = add_tensor(shape, random_.chance(70) ? type : any_type());
    Value first = fitted(type, read(tensor.handle.stage, 0, indices));
    if (indices.empty() || random_.chance(45)) return first;
    const auto with = [&](const Value& second) {
      return binary(type.is_bool() ? Kind::bit_xor : Kind::sub, first, fitted(type, second));
    };
    if (random_.chance(55)) return with(read(tensor.handle.stage, 0, neighbours));
    for (Value& position : neighbours) position = position + random_.pick({0, 0, 1, -1, -3});
    return with(read_with_boundary(tensor, neighbours));
  }

  Value random_literal(Type type) { return random_constant(random_, type); }

  Value leaf(Type type, const Context& context, int depth) {
    const std::size_t choice = random_.below(20);
    if (choice < 14) return random_read(type, context, depth);
    if (choice < 17) return fitted(type, stray_index(context, depth));
    if (choice < 19) return random_literal(type);
    return parameters.emplace_back(make_parameter(next_name("p"), type));
  }

  /// Between +0 and -0, `min` and `max` may give either; and a NaN's bits are not specified.
  static Value without_negative_zero(const Value& value) {
    return value.type().is_float() ? value + zero(value.type()) : value;
  }
  static Value without_nan(const Value& value) { return choose(eq(value, value), value, zero(value.type())); }

  Value condition(int lanes, const Context& context, int depth) {
    if (random_.chance(25)) {
      const Value first = expression(bool_type.with_lanes(lanes), context, depth - 1);
      const Kind kind = random_.pick({Kind::logical_and, Kind::logical_and, Kind::logical_or, Kind::logical_or,
                                      Kind::bit_and, Kind::bit_or, Kind::bit_xor, Kind::equal});
      const Value second = expression(bool_type.with_lanes(lanes), context, depth - 1);
      return binary(kind, random_.chance(25) ? negation(first) : first, second);
    }
    const Kind kind = random_.pick({Kind::less, Kind::less, Kind::less_equal, Kind::equal, Kind::not_equal});
    const bool on_indices = lanes == 1 && random_.chance(50);
    const Value left = on_indices ? stray_index(context, 0)
                                  : expression(random_number_type(random_).with_lanes(lanes), context, depth - 1);
    if (random_.chance(50)) return binary(kind, left, random_literal(left.type()));
    return binary(kind, left, on_indices ? stray_index(context, 0) : expression(left.type(), context, depth - 1));
  }

  Value arithmetic(Type type, const Context& context, int depth) {
    Kind kind = random_.pick({Kind::add, Kind::add, Kind::sub, Kind::mul, Kind::div, Kind::mod, Kind::min, Kind::max});
    if (type.is_integer() && random_.chance(40))
      kind = random_.pick({Kind::floor_div, Kind::floor_mod, Kind::ceil_div, Kind::bit_and, Kind::bit_or, Kind::bit_xor,
                           Kind::shift_left, Kind::shift_right});
    const Value left = expression(type, context, depth - 1);
    const Value right = random_.chance(30)  ? random_literal(type)
                        : random_.chance(8) ? left
                                            : expression(type, context, depth - 1);
    const Value result = random_.chance(80) ? binary(kind, left, right) : binary(kind, right, left);
    return kind == Kind::min || kind == Kind::max ? without_negative_zero(result) : result;
  }

  Value unary_operation(Type type, const Context& context, int depth) {
    const auto operand = [&](Type of) { return expression(of, context, depth - 1); };
    switch (random_.below(4)) {
    case 0: return unary(type.is_integer() && random_.chance(50) ? Kind::bit_not : Kind::negate, operand(type));
    case 1: {
      if (type.is_float()) return call(operation_of<Sqrt>(), type, {operand(type)});
      const auto count = random_.pick({operation_of<Clz>(), operation_of<Ctz>(), operation_of<Popcount>()});
      return fitted(type, call(count, type_of<int>.with_lanes(type.lanes),
                               {operand(random_integer_type(random_).with_lanes(type.lanes))}));
    }
    case 2:
      if (const Type other = random_integer_type(random_); vec_percent_ > 0 && type.bytes() % other.bytes() == 0)
        return reinterpret(type, operand(other.with_lanes(type.bytes() / other.bytes())));
      if (type.is_float()) return reinterpret(type, operand(type.with_category(Category::unsigned_integer)));
      if (type.bits >= 16) return reinterpret(type, without_nan(operand(type.with_category(Category::floating))));
      [[fallthrough]];
    default: return fitted(type, operand(any_type()));
    }
  }

  /// An expression whose reads, even those in inner reductions, are in range only where a condition holds.
  Value guarded(Type type, Context context, int depth) {
    const Value stray = stray_index(context, depth - 1);
    Position& replaced = context[random_.below(context.size())];
    replaced.value = stray;
    const Value inside = within(stray, replaced.below.value());
    const Value value = expression(type, context, depth - 1);
    if (type == bool_type) return random_.chance(50) ? both(inside, value) : either(negation(inside), value);
    const Value otherwise = random_literal(type);
    return random_.chance(70) ? choose(inside, value, otherwise) : choose(negation(inside), otherwise, value);
  }

  Value expression(Type type, const Context& context, int depth) {
    const bool reduces = reductions_left_ > 0 && depth >= 0 && random_.chance(theme_ == Theme::ragged ? 50 : 15);
    if (!reduces && (depth <= 0 || random_.chance(12))) return leaf(type, context, depth);
    if (reduces) return fitted(type, random_.pick(reduction(type, context, depth - 1)));
    if (!context.empty() && random_.chance(12)) return guarded(type, context, depth);
    if (type.is_vector() && random_.chance(15)) {
      Values parts;
      for (int count = random_.pick({1, 2, 3}); count > 0; --count)
        parts.push_back(expression(type.with_lanes(random_.pick({1, 1, 2, 3})), context, depth - 1));
      return random_shuffle(random_, parts, type.lanes);
    }
    if (type.is_bool()) return condition(type.lanes, context, depth);
    const std::size_t choice = random_.below(10);
    if (choice < 6) return arithmetic(type, context, depth);
    if (choice < 8) return unary_operation(type, context, depth);
    const Value test = condition(random_.chance(50) ? type.lanes : 1, context, depth);
    const Value if_true = expression(type, context, depth - 1);
    return choose(test, if_true, expression(type, context, depth - 1));
  }

  /// Adds a reduction axis to `context`, with at most `most` points.
  Span add_axis(Context& context, std::int64_t most) {
    const Value axis = variable(next_name("r"));
    Position position{axis, random_size(most)};
    Span span{axis, index(0), position.below.value()};
    const std::size_t choice = random_.below(theme_ == Theme::ragged ? 5 : 10);
    if (choice == 0) {
      const std::int64_t shift = random_.between(-3, 3);
      span = {axis, index(shift), span.end + shift};
      position.value = axis - shift;
    } else if (choice < 4 && !context.empty()) {
      const Position outer = random_.pick(context);
      if (choice == 1) {
        if (random_.chance(50)) span.begin = loaded_below(outer, {3});
        span.end = loaded_below(outer, position.below.plus(1));
      } else if (choice == 2) {
        span.begin = outer.value;
      } else if (outer.below.most() <= most) {
        span.end = outer.value + random_.between(-1, 1);
        position.below = outer.below;
      }
    }
    context.push_back(position);
    return span;
  }

  /// The members of a reduction, which are of `type` where the reducer allows it.
  Values reduction(Type type, Context context, int depth) {
    --reductions_left_;
    List<Span> axes;
    std::int64_t room = std::clamp<std::int64_t>(most_points / points_in(context), 2, most_terms);
    for (int count = random_.pick({1, 1, 1, 2, 2, 3}); count > 0; --count) {
      axes.push_back(add_axis(context, room));
      room /= std::max<std::int64_t>(context.back().below.most(), 1);
    }
    const auto term = [&](Type of) { return expression(of, context, depth); };
    if (type.is_bool()) {
      const Kind kind = random_.pick({Kind::logical_or, Kind::logical_and});
      return {reduce_with("quantifier", kind, term(type), axes)};
    }
    const Kind extreme = random_.pick({Kind::min, Kind::max});
    switch (random_.below(10)) {
    case 0: return {reduce_with("product", Kind::mul, term(type), axes)};
    case 1:
    case 2: return {reduce_with("extreme", extreme, without_negative_zero(term(type)), axes)};
    case 3: return position_of("position", extreme, term(type), axes);
    case 4: return ordered_reduction(term(type), axes);
    case 5:
    case 6: {
      const Value left = fitted(type, term(type_of<std::int8_t>.with_lanes(type.lanes)));
      return {
          reduce_with("dot", Kind::add, left * fitted(type, term(type_of<std::int8_t>.with_lanes(type.lanes))), axes)};
    }
    default: return {reduce_with("sum", Kind::add, term(type), axes)};
    }
  }

  /// A user's reducer over a tuple, whose members feed each other and which shows any change of order.
  Values ordered_reduction(const Value& term, const List<Span>& axes) {
    const Type type = term.type();
    Reducer reducer = start_reducer({random_literal(type), literal(1U)}, Order::fixed);
    reducer.combined = {reducer.right[0] - reducer.left[0] + spread_to(type, floor_mod(reducer.left[1], 5)),
                        reducer.left[1] * 3 + reducer.right[1] +
                            convert(type_of<unsigned>, extract_lane(reducer.left[0], 0))};
    return reduce_over("ordered", {axes, reducer}, {term, convert(type_of<unsigned>, axes.back().variable)});
  }

  Random& random_;
  Theme theme_ = Theme::none;
  std::size_t vec_percent_ = 0;
  int stages_left_ = 0;
  int reductions_left_ = 0;
  int depth_ = 0;
  int names_ = 0;
};

} // namespace weft::test::differential
