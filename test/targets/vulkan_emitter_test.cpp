// The SPIR-V emitter, on device functions that are written by hand.
#include "support/thrown.hpp"
#include "weft/intrinsics/dispatch.hpp"
#include "weft/ir/evaluate.hpp"
#include "weft/ir/print.hpp"
#include "weft/targets/vulkan/devices.hpp"
#include "weft/targets/vulkan/intrinsics.hpp"
#include "weft/targets/vulkan/pipelines.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

namespace weft::detail::vulkan {
namespace {

TEST_SUITE_BEGIN("vulkan");

constexpr Type i32 = type_of<std::int32_t>;

const LogicalDevice& device() { return *immortal<Devices>().open(0); }
const Features& features() { return device().context.hardware.features; }

/// One block of threads, which reads `in` and writes `out`.
struct Shader : gpu::DeviceFunction {
  Shader(Type from, Type to, std::int64_t count)
      : in(share(Buffer("in", from, BufferRole::input))), out(share(Buffer("out", to, BufferRole::output))) {
    buffers = {in, out};
    written = {out};
    threads[0] = count;
    thread_index[0] = x;
  }

  template <class T> std::vector<T> run(std::vector<T> data, std::size_t results) const {
    const auto size = [](std::size_t count) { return static_cast<std::int64_t>(count * sizeof(T)); };
    const Ref<gpu::Code> code(new Pipelines(device().context, {emit_spirv({this}, features(), Math::strict)}));
    const Ref<Allocation> input = device().allocate(size(data.size())), output = device().allocate(size(results));
    const DevicePointer pointers[] = {{input.get()}, {output.get()}};
    const Ref<Queue> queue = device().new_queue();
    queue->upload(pointers[0], data.data(), size(data.size()));
    code->launch(*queue, 0, {1, 1, 1}, pointers, {});
    std::vector<T> result(results);
    queue->download(result.data(), pointers[1], size(results));
    queue->wait();
    return result;
  }

  std::string source(const Features& offered, Math math = Math::strict) const {
    return disassemble(emit_spirv({this}, offered, math).words);
  }

  Ref<Buffer> in, out;
  Value x = variable("x", i32);
};

/// Subnormals are left out, since a device may flush them.
std::vector<Bits> edges(Type type) {
  std::vector<Bits> values;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (type.is_float())
    for (const double x : {0., -0., 1., -1., -0.5, 2.5, -3.5, 0x1p24 - 1, 3e38, infinity, -infinity, std::nan("")})
      values.push_back(rounded_to(type, x));
  else
    for (const Wide x :
         {Wide{0}, Wide{1}, Wide{-1}, Wide{3}, Wide{-7}, Wide{0x5A'0000'0100}, type.lowest(), type.highest()})
      values.push_back(wrap_to(type, static_cast<Bits>(x)));
  return values;
}

Value to_pattern(const Value& x) {
  const Type plain = x.type().with_category(Category::unsigned_integer);
  return convert(type_of<Bits>, x.type().is_bool() ? x : reinterpret(plain, x));
}

bool agrees(const Value& expression, Bits expected, Bits got) {
  const Type type = expression.type();
  if (wrap_to(type, got) == expected) return true;
  if (!type.is_float()) return false;
  const double wanted = floating_value(type, expected), found = floating_value(type, got);
  if (std::isnan(wanted)) return std::isnan(found);
  const bool is_subnormal = wanted != 0 && std::fabs(wanted) < (type.bits == 32 ? 0x1p-126 : 0x1p-1022);
  const bool may_be_inexact = expression.is(Kind::div) || (expression.is(Kind::call) && name_of(expression) == "sqrt");
  return (is_subnormal && found == 0) || (may_be_inexact && std::isnormal(wanted) && got - expected + 4 <= 8);
}

/// Compares expressions of two operands with the evaluator, on every pair of edges.
void check_expressions(Type type, FunctionRef<Values(const Value& a, const Value& b)> make_expressions) {
  const std::vector<Bits> values = edges(type);
  const std::size_t n = values.size();
  const Value a = variable("a", type), b = variable("b", type);
  const Values expressions = make_expressions(a, b);

  Shader shader(type_of<Bits>, type_of<Bits>, static_cast<std::int64_t>(n * n));
  const auto operand = [&](Kind kind) {
    const Value bits = load(shader.in, binary(kind, shader.x, integer(i32, n)));
    return reinterpret(type, convert(type.with_category(Category::unsigned_integer), bits));
  };
  shader.body = {Let{a, operand(Kind::div)}, Let{b, operand(Kind::mod)}};
  ValueMap<Value> done;
  const List<Rule> rules = native_rules(features());
  for (std::size_t i = 0; i < expressions.size(); ++i)
    shader.body.push_back(Store{shader.out, shader.x + static_cast<std::int64_t>(i * n * n),
                                to_pattern(lower_intrinsics(expressions[i], rules, "Vulkan", done))});

  const std::vector<Bits> results = shader.run(values, expressions.size() * n * n);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Evaluator evaluate;
    evaluate.bind(a, values[i / n % n]);
    evaluate.bind(b, values[i % n]);
    const Value& expression = expressions[i / (n * n)];
    if (agrees(expression, evaluate(expression), results[i])) continue;
    FAIL_CHECK(
        text("{} on {} with a = {}, b = {} gave {}, not {}",
             {to_string(expression), to_string(type), evaluate(a), evaluate(b), results[i], evaluate(expression)}));
    i += n * n - 1 - i % (n * n);
  }
}

TEST_CASE("floating-point arithmetic keeps its special values, beside literals too") {
  for (const Type type : {type_of<float>, type_of<double>})
    check_expressions(type, [&](const Value& a, const Value& b) {
      const auto number = [&](double x) { return from_pattern(type, rounded_to(type, x)); };
      Values expressions{unary(Kind::negate, a),      choose(lt(a, b), a, b),
                         convert(bool_type, a),       negation(lt(a, b)),
                         unary(Kind::negate, a - b),  unary(Kind::negate, a) + a,
                         convert(type, lt(a, b)) * a, convert(type, lt(a, a)) * b,
                         (a + b) - (a + b),           (a + b) - b,
                         (a * b) * number(0)};
      for (const Kind kind :
           {Kind::add, Kind::sub, Kind::mul, Kind::div, Kind::equal, Kind::not_equal, Kind::less, Kind::less_equal})
        for (const Value& other : {a, b, number(0), number(-0.), number(1), number(-1), number(INFINITY), number(NAN)})
          append(expressions, {binary(kind, a, other), binary(kind, other, a)});
      for (const Ref<Operation>& function : {operation_of<Sqrt>(), operation_of<Floor>(), operation_of<Ceil>(),
                                             operation_of<Trunc>(), operation_of<Rint>(), operation_of<Abs>()})
        expressions.push_back(call(function, type, {a}));
      for (const Values& operands : {Values{a, number(0), b}, Values{a, number(1), number(0)}})
        expressions.push_back(call(operation_of<Fma>(), type, operands));
      return expressions;
    });
}

TEST_CASE("integers of every width agree with the evaluator") {
  for (const Category category : {Category::signed_integer, Category::unsigned_integer})
    for (int bits = 8; bits <= 64; bits *= 2) {
      const Type type{category, static_cast<std::uint8_t>(bits)};
      check_expressions(type, [&](const Value& a, const Value& b) {
        const Value divisor = choose(either(eq(b, 0), eq(b, -1)), integer(type, -3), b);
        const Value count = binary(Kind::bit_and, b, integer(type, bits - 1));
        Values expressions{
            a + b,
            a - b,
            a * b,
            minimum(a, b),
            maximum(a, b),
            lt(a, b),
            le(a, b),
            unary(Kind::negate, a),
            binary(Kind::shift_left, a, count),
            binary(Kind::shift_right, a, count),
            convert(type_of<float>, a),
            convert(type_of<double>, a),
            convert(index_type, a),
            convert(type, convert(type_of<double>, binary(Kind::shift_right, a, integer(type, bits / 4))))};
        for (const Value& by : {divisor, integer(type, 7), integer(type, 4), integer(type, -5)})
          append(expressions, {binary(Kind::div, a, by), binary(Kind::mod, a, by)});
        for (const Type other : {index_type, type_of<std::uint64_t>, i32})
          for (const Wide bound : {Wide{2}, type.highest() + 1}) {
            const Value x = convert(other, a), limit = integer(other, bound);
            append(expressions, {lt(x, limit), le(limit, x), eq(x, limit), lt(convert(index_type, x), 2)});
          }
        for (const Ref<Operation>& function : {operation_of<Clz>(), operation_of<Ctz>(), operation_of<Popcount>()})
          expressions.push_back(call(function, i32, {a}));
        return expressions;
      });
    }
}

TEST_CASE("vectors of 16 bytes move in one access") {
  for (int bytes = 1; bytes <= 8; bytes *= 2) {
    const Type type{Category::unsigned_integer, static_cast<std::uint8_t>(8 * bytes)};
    const int lanes = 16 / bytes;
    Shader shader(type, type, 3);
    const Value all = ramp(shader.x * lanes, integer(i32, 1), lanes);
    Values rotated;
    List<int> in_order;
    for (int lane = 0; lane < lanes; ++lane) {
      rotated.push_back(shuffle({load(shader.in, all)}, {(lane + 1) % lanes}));
      in_order.push_back(lane);
    }
    shader.body = {Store{shader.out, all, shuffle(rotated, in_order)}};
    std::vector<std::uint8_t> data(48), expected;
    std::iota(data.begin(), data.end(), std::uint8_t{200});
    for (int i = 0; i < 48; ++i) expected.push_back(static_cast<std::uint8_t>(200 + i / 16 * 16 + (i + bytes) % 16));
    CHECK(shader.run(data, 48) == expected);
    const std::string source = shader.source(features());
    CHECK(source.find("Aligned 16") < source.rfind("Aligned 16"));
  }
}

TEST_CASE("a shuffle finds the thread whose x differs by the mask") {
  const std::int64_t lanes = features().subgroup;
  REQUIRE(lanes > 1);
  Shader shader(word_type, word_type, 2 * lanes);
  shader.threads[1] = 3;
  const Value y = shader.thread_index[1] = variable("y", i32), position = y * (2 * lanes) + shader.x;
  const Ref<Operation> exchange = share(Operation("shuffle_xor", Linkage::native, Effect::memory));
  shader.body = {Store{shader.out, position, call(exchange, word_type, {load(shader.in, position), integer(i32, 3)})}};
  std::vector<Word> data(static_cast<std::size_t>(6 * lanes)), expected;
  std::iota(data.begin(), data.end(), 0U);
  for (const Word i : data) expected.push_back(i ^ 3);
  CHECK(shader.run(data, data.size()) == expected);
}

TEST_CASE("a load is repeated after a store to its buffer") {
  Shader shader(i32, i32, 1);
  const Value stored = load(shader.out, shader.x), twice = stored + stored, i = variable("i", i32);
  const Store doubling{shader.out, shader.x, twice};
  shader.body = {Store{shader.out, shader.x, load(shader.in, shader.x)}, doubling, doubling,
                 Let{variable("t", i32), twice}, Loop{i, zero(i32), integer(i32, 3), {}, 0, {doubling}}};
  CHECK(shader.run(std::vector{3}, 1) == std::vector{96});
}

TEST_CASE("a load that all threads skip touches nothing") {
  for (const std::int64_t threads : {1, 8}) {
    Shader shader(index_type, index_type, threads);
    const Value far = load(shader.in, index(0));
    shader.body = {Store{shader.out, shader.x, load(shader.in, far, lt(far, 1))}};
    const auto count = static_cast<std::size_t>(threads);
    CHECK(shader.run(std::vector{std::int64_t{1} << 50}, count) == std::vector<std::int64_t>(count));
  }
}

Shader copying(Type type) {
  Shader shader(type, type, 1);
  shader.body = {Store{shader.out, shader.x, load(shader.in, shader.x)}};
  return shader;
}

TEST_CASE("a feature that the device lacks is named") {
  Features plain;
  plain.device = "Plain";
  CHECK_NOTHROW(copying(i32).source(plain));
  CHECK_ERROR_HAS(copying(index_type).source(plain), "shaderInt64", "'Plain'");
  CHECK_ERROR_HAS(copying(type_of<double>).source(plain), "shaderFloat64");
  CHECK_ERROR_HAS(copying(bool_type).source(plain), "storageBuffer8BitAccess");
  CHECK_ERROR_HAS(copying(type_of<std::int16_t>).source(plain), "storageBuffer16BitAccess");
  CHECK_ERROR_HAS(copying(type_of<float>).source(plain), "shaderSignedZeroInfNanPreserveFloat32", "Math::fast");
  CHECK_NOTHROW(copying(type_of<float>).source(plain, Math::fast));
  Shader counting = copying(index_type);
  counting.body = {Evaluate{native_atomic(Atomic::add, index_type, {address(counting.out, counting.x), index(1)})}};
  plain.capabilities = {SpvCapabilityInt64};
  CHECK_ERROR_HAS(counting.source(plain), "shaderBufferInt64Atomics", "'Plain'");
}

TEST_CASE("an execution mode covers all the widths that the device switches together") {
  Features tied = features();
  tied.subnormals = float_control(vk::ShaderFloatControlsIndependence::e32BitOnly, true, true, true);
  tied.nearest_even = float_control(vk::ShaderFloatControlsIndependence::eNone, false, true, true);
  const std::string source = copying(type_of<double>).source(tied);
  CHECK(test::has_all(source, {"DenormPreserve 16", "DenormPreserve 64", "SignedZeroInfNanPreserve 64"}));
  CHECK(!test::has_all(source, {"DenormPreserve 32"}));
  CHECK(!test::has_all(source, {"RoundingModeRTE"}));
}

TEST_SUITE_END();

} // namespace
} // namespace weft::detail::vulkan
