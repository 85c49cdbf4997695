// The emitter computes each operation as ir/arithmetic.hpp defines it, for each type, on edge values.
#include "support/hand_built.hpp"

#include <doctest/doctest.h>

#include <cstring>
#include <limits>

namespace weft::detail::hand_built {
namespace {

const std::vector<Type> all_types{type_of<bool>,          type_of<std::int8_t>,   type_of<std::uint8_t>,
                                  type_of<std::int16_t>,  type_of<std::uint16_t>, type_of<std::int32_t>,
                                  type_of<std::uint32_t>, type_of<std::int64_t>,  type_of<std::uint64_t>,
                                  type_of<float>,         type_of<double>};

std::vector<Bits> edge_values(Type type) {
  if (type.is_bool()) return {0, 1};
  std::vector<Bits> values;
  if (type.is_float()) {
    const double infinity = std::numeric_limits<double>::infinity();
    for (const double magnitude :
         {0.0,          1e-42,           0.99,   1.0,          2.9,      127.5,
          128.0,        129.0,           255.5,  256.0,        32768.0,  65536.0,
          0x1p31 - 128, 0x1p31 - 0.5,    0x1p31, 0x1p32 - 256, 0x1p32,   0x1p63 - 0x1p39,
          0x1p63,       0x1p64 - 0x1p40, 0x1p64, 3e38,         infinity, std::numeric_limits<double>::quiet_NaN()})
      for (const double sign : {1.0, -1.0}) values.push_back(rounded_to(type, sign * magnitude));
    return values;
  }
  const Wide rounds_twice_through_double = (Wide{1} << 62) + (Wide{1} << 38) + 1;
  for (const Wide value : {Wide{0}, Wide{1}, Wide{-1}, Wide{2}, Wide{7}, Wide{-3}, Wide{100}, Wide{type.bits - 1},
                           Wide{type.bits}, Wide{type.bits + 1}, type.lowest(), type.lowest() + 1, type.highest(),
                           type.highest() / 2 + 1, rounds_twice_through_double})
    values.push_back(wrap_to(type, static_cast<Bits>(value)));
  return values;
}

/// Elements of a type that is chosen at run time.
struct Column {
  Type type;
  std::vector<std::byte> bytes{};

  std::size_t width() const { return static_cast<std::size_t>(type.bytes()); }

  void push(Bits bits) {
    bytes.resize(bytes.size() + width());
    std::memcpy(&bytes[bytes.size() - width()], &bits, width());
  }

  Bits operator[](std::size_t row) const {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[row * width()], width());
    return type.is_signed() ? wrap_to(type, bits) : bits;
  }
};

bool agree(const Value& node, Bits actual, Bits expected) {
  if (actual == expected) return true;
  if (!node.type().is_float()) return false;
  const double a = floating_value(node.type(), actual);
  const double b = floating_value(node.type(), expected);
  return (is_nan(a) && is_nan(b)) || ((node.is(Kind::min) || node.is(Kind::max)) && a == b);
}

using Expressions = FunctionRef<Values(const Value& a, const Value& b)>;

/// Runs the single operations that `expressions` makes on all pairs of edge values.
void check_operations(Type type, int lanes, Expressions expressions) {
  Column left{type}, right{type};
  std::size_t rows = 0;
  const std::vector<Bits> edges = edge_values(type);
  for (; rows < edges.size() * edges.size() || rows % static_cast<std::size_t>(lanes) != 0; ++rows) {
    left.push(edges[rows % edges.size()]);
    right.push(edges[rows / edges.size() % edges.size()]);
  }

  const Value i = variable("i");
  const Value position = dense(i * lanes, lanes);
  Buffers buffers{buffer(type), buffer(type)};
  const Value a = load(buffers[0], position);
  const Values nodes = expressions(a, load(buffers[1], position));
  std::vector<Bits> words{word(left.bytes), word(right.bytes)};
  std::vector<Column> results;
  Block body;
  for (const Value& node : nodes) {
    body.push_back(Store{buffers.emplace_back(buffer(node.type().scalar())), position, node});
    results.push_back({node.type().scalar(), std::vector(rows * sizeof(Bits), std::byte{0x5A})});
    words.push_back(word(results.back().bytes));
  }
  const Value steps = index(static_cast<std::int64_t>(rows) / lanes);
  compiled(entry_only(buffers, {}, block_of(repeat(i, steps, body))))->run(words.data());

  for (std::size_t n = 0; n < nodes.size(); ++n) {
    const Value& node = nodes[n];
    for (std::size_t row = 0; row < rows; ++row) {
      std::vector<Bits> operands;
      for (const Value& operand : node->operands)
        if (operand.is(Kind::load)) operands.push_back(operand == a ? left[row] : right[row]);
        else operands.push_back((lanes == 1 ? operand : operand[0])->payload);
      const Bits expected = value_of(node, operands);
      if (!agree(node, results[n][row], expected))
        FAIL(text("{} of {} on {}, {} is {}, not {}", {to_string(node), to_string(node[0].type()), operands.front(),
                                                       operands.back(), results[n][row], expected}));
    }
  }
}

std::vector<Kind> binary_kinds(Type type) {
  using enum Kind;
  if (type.is_bool()) return {logical_and, logical_or, bit_xor, min, max, equal, not_equal, less, less_equal};
  if (type.is_float()) return {add, sub, mul, div, mod, min, max, equal, not_equal, less, less_equal};
  return {add,    sub,     mul,        div,         mod,   min,       max,  bit_and,
          bit_or, bit_xor, shift_left, shift_right, equal, not_equal, less, less_equal};
}

TEST_CASE("cpu emitter: operations on values from memory") {
  for (const Type type : all_types)
    for (const int lanes : {1, 3, 16})
      check_operations(type, lanes, [&](const Value& a, const Value& b) {
        Values nodes{unary(type.is_bool() ? Kind::logical_not : Kind::negate, a)};
        if (type.is_integer()) nodes.push_back(unary(Kind::bit_not, a));
        for (const Kind kind : binary_kinds(type)) nodes.push_back(binary(kind, a, b));
        return nodes;
      });
}

TEST_CASE("cpu emitter: operations that treat a constant operand specially") {
  for (const Type type : all_types)
    for (const int lanes : {1, 4})
      check_operations(type, lanes, [&](const Value& a, const Value&) {
        Values nodes;
        const std::vector<Kind> kinds = type.is_integer()
                                            ? std::vector{Kind::div, Kind::mod, Kind::shift_left, Kind::shift_right}
                                            : std::vector{Kind::min, Kind::max};
        for (const Kind kind : kinds)
          for (const Bits edge : edge_values(type)) nodes.push_back(binary(kind, a, from_pattern(a.type(), edge)));
        return nodes;
      });
}

TEST_CASE("cpu emitter: casts between all types") {
  for (const Type from : all_types)
    for (const int lanes : {1, 3, 16})
      check_operations(from, lanes, [&](const Value& a, const Value&) {
        Values nodes;
        for (const Type to : all_types) {
          if (to == from) continue;
          nodes.push_back(convert(to.with_lanes(lanes), a));
          if (to.bits == from.bits) nodes.push_back(reinterpret(to.with_lanes(lanes), a));
        }
        return nodes;
      });
}

TEST_CASE("cpu emitter: scalar arguments of each type arrive whole") {
  for (const Type type : all_types) {
    const Ref<Buffer> output = buffer(type);
    const Value scalar = variable("scalar", type, SymbolRole::parameter);
    const auto copy = compiled(entry_only({output}, {scalar}, block_of(Store{output, index(0), scalar})));
    for (const Bits edge : edge_values(type)) {
      const Column result{type, std::vector<std::byte>(sizeof(Bits))};
      run(*copy, result.bytes, edge);
      CHECK(result[0] == edge);
    }
  }
}

TEST_CASE("cpu emitter: ramps, broadcasts and shuffles") {
  const Ref<Buffer> output = buffer(index_type);
  const Value x = variable("x");
  const Value up = ramp(x, index(2), 3);
  const Value down = ramp(index(0), unary(Kind::negate, x), 3);
  std::vector<std::int64_t> result(14);
  run(*compiled(entry_only({output}, {x},
                           {Store{output, dense(index(0), 4), shuffle({up, down}, {5, 0, 2, 4})},
                            Store{output, index(4), shuffle({up, down}, {4})},
                            Store{output, dense(index(5), 6), broadcast(up, 2)},
                            Store{output, dense(index(11), 3), shuffle({x, index(7)}, {1, 0, 1})}})),
      result, std::int64_t{10});
  CHECK(result == std::vector<std::int64_t>{-20, 10, 14, -10, -10, 10, 12, 14, 10, 12, 14, 7, 10, 7});
}

} // namespace
} // namespace weft::detail::hand_built
