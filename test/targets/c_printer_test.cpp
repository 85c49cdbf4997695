// The C printer, in CUDA's dialect, on device functions that are written directly in the loop IR.
#include "support/thrown.hpp"
#include "weft/support/stack.hpp"
#include "weft/targets/cuda/driver.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

namespace weft::detail::gpu {
namespace {

constexpr Type i32 = type_of<std::int32_t>;
constexpr Type u32 = type_of<std::uint32_t>;
constexpr Type f32 = type_of<float>;

struct Draft : DeviceFunction {
  Draft() {
    name = "test";
    thread_index[0] = i;
  }

  Ref<Buffer> input(std::string label, Type element) {
    return buffers.emplace_back(share(Buffer(std::move(label), element, BufferRole::input)));
  }
  Ref<Buffer> output(std::string label, Type element) { return written.emplace_back(input(std::move(label), element)); }

  Value scalar(std::string label, Type type) {
    return scalars.emplace_back(variable(std::move(label), type, SymbolRole::parameter));
  }

  Ref<Buffer> allocate(std::string label, Type element, int count, Scope scope) {
    Buffer buffer(std::move(label), element, BufferRole::temporary);
    buffer.scope = scope;
    const Ref<Buffer> shared = share(buffer);
    body.push_back(Allocate{{shared}, index(count * element.bytes()), Memory::stack});
    return shared;
  }

  std::string source() const {
    std::string result;
    cuda::CudaDialect dialect;
    on_large_stack([&] { result = print_c(dialect, {this}, "").code; });
    return result;
  }

  /// Runs one block, whose buffers all have 64-bit elements or are read as such.
  void run(std::vector<std::vector<Bits>>& data, const std::vector<Bits>& words = {}) const {
    const cuda::CudaDriver driver(Cuda{});
    Ref<Code> code;
    on_large_stack([&] { code = driver.compile({this}); });
    const Ref<Queue> queue = driver.device()->new_queue();
    std::vector<Ref<Allocation>> memory;
    std::vector<DevicePointer> pointers;
    for (const std::vector<Bits>& each : data) {
      pointers.push_back({memory.emplace_back(driver.device()->allocate(8 * std::ssize(each))).get()});
      queue->upload(pointers.back(), each.data(), 8 * std::ssize(each));
    }
    code->launch(*queue, 0, {1, 1, 1}, pointers, words);
    for (std::size_t k = 0; k < data.size(); ++k) queue->download(data[k].data(), pointers[k], 8 * std::ssize(data[k]));
    queue->wait();
  }

  Value i = variable("i", i32);
};

Value native_call(const char* name, Type type, Values operands, Effect effect = Effect::none) {
  return call(share(Operation(name, Linkage::native, effect)), type, std::move(operands));
}

Statement barrier() { return Evaluate{native_call("barrier", void_type, {}, Effect::memory)}; }
Value exact(const Value& value) { return make(value->kind, value.type(), value->operands, {}, 1); }

/// Grows a pool of expressions, each with the value that the IR gives it.
class RandomExpressions {
public:
  struct Known {
    Value value;
    Bits bits;
  };

  explicit RandomExpressions(unsigned seed) : random_(seed) {}

  Bits edge(Type type) {
    const Bits top = Bits{1} << (type.bits - 1);
    const Bits choices[] = {0, 1, ~Bits{0}, top, top - 1, top + 1, ~Bits{2}, random_() % 256, random_(), random_()};
    return wrap_to(type, choices[random_() % std::size(choices)]);
  }

  Known tree(Type type, int depth) {
    if (depth == 0) return random_() % 4 == 0 ? constant(type, edge(type)) : leaf(type);
    const auto next = [&](Type of) { return tree(of, static_cast<int>(random_() % static_cast<unsigned>(depth))); };
    const auto one_of = [&](std::initializer_list<Kind> kinds) { return kinds.begin()[random_() % kinds.size()]; };
    const Type other = types[random_() % std::size(types)];
    switch (random_() % 10) {
    case 0: return other == type ? next(type) : node(Kind::cast, type, {next(other)});
    case 1: return node(Kind::select, type, {next(bool_type), next(type), next(type)});
    case 2:
      return node(one_of({Kind::min, Kind::max, Kind::bit_and, Kind::bit_or, Kind::bit_xor}), type,
                  {next(type), next(type)});
    default: break;
    }
    if (type.is_bool()) {
      if (random_() % 4 == 0) return node(Kind::logical_not, type, {next(type)});
      return node(one_of({Kind::equal, Kind::not_equal, Kind::less, Kind::less_equal}), type,
                  {next(other), next(other)});
    }
    const auto masked = [&](Bits mask) { return node(Kind::bit_and, type, {next(type), constant(type, mask)}); };
    switch (random_() % 8) {
    case 0: return node(one_of({Kind::negate, Kind::bit_not}), type, {next(type)});
    case 1: return node(one_of({Kind::shift_left, Kind::shift_right}), type, {next(type), masked(type.bits - 1U)});
    case 2:
      return node(one_of({Kind::div, Kind::mod}), type,
                  {next(type), node(Kind::bit_or, type, {masked(~Bits{1}), constant(type, 4)})});
    default: return node(one_of({Kind::add, Kind::sub, Kind::mul}), type, {next(type), next(type)});
    }
  }

  static constexpr Type types[] = {
      bool_type, type_of<std::int8_t>, type_of<std::uint8_t>, type_of<std::int16_t>, type_of<std::uint16_t>, i32,
      u32,       index_type,           type_of<std::uint64_t>};
  std::vector<Known> leaves;

private:
  static Known constant(Type type, Bits bits) { return {from_pattern(type, bits), wrap_to(type, bits)}; }

  Known leaf(Type type) {
    for (;;)
      if (const Known& candidate = leaves[random_() % leaves.size()]; candidate.value.type() == type) return candidate;
  }

  static Known node(Kind kind, Type type, std::initializer_list<Known> operands) {
    Values values;
    std::vector<Bits> bits;
    for (const Known& operand : operands) values.push_back(operand.value), bits.push_back(operand.bits);
    const Value value = make(kind, type, values);
    return {value, value_of(value, bits)};
  }

  std::mt19937_64 random_;
};

TEST_SUITE_BEGIN("cuda");

TEST_CASE("the C printer writes what a person would") {
  Draft draft;
  const Ref<Buffer> A = draft.input("A", f32);
  const Ref<Buffer> B = draft.output("B", f32);
  const Ref<Buffer> bytes = draft.output("bytes", type_of<std::uint8_t>);
  const Value n = draft.scalar("n", i32);
  const Value& i = draft.i;
  const Ref<Buffer> total = draft.allocate("total", f32, 1, Scope::local);
  const Value k = variable("k", i32);
  const Value term = load(A, exact(exact(i * n) + k)) - literal(0.1F);
  const Value inside = lt(integer(i32, 0), i);
  const Value sum = load(total, index(0));
  const Value byte = load(bytes, convert(index_type, i));
  append(draft.body,
         {Store{total, index(0), literal(-0.F)},
          serial_loop({k, integer(i32, 0), n}, {Store{total, index(0), sum + term * term}}),
          Store{B, i, choose(inside, load(A, exact(i + -1), inside), sum), lt(i, n)},
          Store{bytes, i, binary(Kind::div, byte * 3 + convert(byte.type(), i * n + 1), integer(byte.type(), 2))}});
  CHECK(draft.source() == R"(extern "C" __global__ void __launch_bounds__(1)
test_kernel(const float* __restrict__ A, float* __restrict__ B, unsigned char* __restrict__ bytes, int n) {
  const int i = threadIdx.x;
  float total = -0.0f;
  for (int k = 0; k < n; ++k) {
    const float t0 = A[i * n + k] - 0.1f;
    total += t0 * t0;
  }
  const bool t1 = i > 0;
  if (i < n) B[i] = t1 ? A[i - 1] : total;
  bytes[i] = (unsigned char)(bytes[i] * 3 + (unsigned char)((unsigned)i * n + 1)) / 2;
}
)");
}

TEST_CASE("printed integer expressions mean what the IR does") {
  Draft draft;
  RandomExpressions random(1);
  std::vector<Bits> words;
  for (int round = 0; round < 6; ++round)
    for (const Type type : RandomExpressions::types)
      random.leaves.push_back({draft.scalar("x", type), words.emplace_back(random.edge(type))});
  const Ref<Buffer> results = draft.output("results", index_type);
  std::vector<Bits> expected;
  for (std::size_t k = 0; k < 450; ++k) {
    const auto [value, bits] = random.tree(RandomExpressions::types[k % std::size(RandomExpressions::types)], 5);
    draft.body.push_back(Store{results, index(std::ssize(expected)), convert(index_type, value)});
    expected.push_back(bits);
  }
  std::vector<std::vector<Bits>> data{std::vector<Bits>(expected.size())};
  draft.run(data, words);
  const auto wrong = std::mismatch(expected.begin(), expected.end(), data[0].begin()).first - expected.begin();
  CHECK_MESSAGE(wrong == std::ssize(expected), draft.source());
}

TEST_CASE("printed literals keep their bits") {
  Draft draft;
  const Ref<Buffer> results = draft.output("results", type_of<Bits>);
  std::vector<Bits> expected;
  const auto add = [&](Type type, std::initializer_list<Bits> patterns) {
    for (const Bits pattern : patterns)
      for (const Bits sign : {Bits{0}, Bits{1} << (type.bits - 1)}) {
        const Value word =
            reinterpret(type.with_category(Category::unsigned_integer), from_pattern(type, pattern | sign));
        draft.body.push_back(Store{results, index(std::ssize(expected)), convert(type_of<Bits>, word)});
        expected.push_back(pattern | sign);
      }
  };
  // 0x15AE43FD is the float whose shortest decimal reads wrongly by way of a double.
  add(f32,
      {0, 1, 0x007F'FFFF, 0x0080'0000, 0x15AE'43FD, 0x3F9E'0652, 0x4B80'0000, 0x7F7F'FFFF, 0x7F80'0000, 0x7FC0'0123});
  add(type_of<double>,
      {0, 1, to_bits(0.1), to_bits(1e22), 0x7FEF'FFFF'FFFF'FFFF, 0x7FF0ULL << 48, 0x7FF8ULL << 48 | 5});
  std::vector<std::vector<Bits>> data{std::vector<Bits>(expected.size())};
  draft.run(data);
  CHECK(data[0] == expected);
}

TEST_CASE("any label becomes an identifier of its own") {
  Draft draft;
  draft.name = "exp";
  const Ref<Buffer> result = draft.output("result", type_of<double>);
  Value sum = literal(0.0);
  for (const char* label : {"x",   "x",         "x_2",        "",         "t0",   "2x",        "exp",
                            "int", "threadIdx", "NULL",       "__LINE__", "a b",  "a-b",       "float4",
                            "min", "\xC3\xA9",  "exp_kernel", "*/",       "int_", "CUDARTAPI", "cudaStreamLegacy"})
    sum = sum + draft.scalar(label, type_of<double>);
  draft.body.push_back(Store{result, minimum(draft.i, 0), sum + native_call("exp", sum.type(), {literal(0.0)})});
  std::vector<Bits> words;
  for (std::size_t k = 0; k < draft.scalars.size(); ++k) words.push_back(to_bits(static_cast<double>(1U << k)));
  std::vector<std::vector<Bits>> data{{0}};
  draft.run(data, words);
  CHECK(from_bits<double>(data[0][0]) == 1U << words.size());
  CHECK(test::has_all(draft.source(), {"double x,", "double x_2,", "double v2x,", "double exp_,", "double a_b,"}));
}

TEST_CASE("a loaded value is not used again where memory may have changed") {
  Draft draft;
  draft.threads = {64, 1, 1};
  const Ref<Buffer> A = draft.output("A", index_type);
  const Ref<Buffer> tile = draft.allocate("tile", index_type, 64, Scope::shared);
  const Value own = load(A, draft.i);
  const Value mirrored = load(tile, exact(integer(i32, 63) - draft.i));
  const Value k = variable("k", i32);
  const Value first = variable("first");
  append(draft.body, {Let{first, own}, Store{tile, draft.i, own}, barrier(), Store{A, draft.i, own + mirrored},
                      barrier(), Store{tile, draft.i, own + first}, barrier(),
                      serial_loop({k, integer(i32, 0), integer(i32, 2)}, {Store{A, draft.i, own + mirrored}})});
  std::vector<std::vector<Bits>> data(1);
  std::vector<Bits> expected;
  for (Bits i = 0; i < 64; ++i) data[0].push_back(i), expected.push_back(63 + 2 * (63 + 63 - i));
  draft.run(data);
  CHECK(data[0] == expected);
}

TEST_CASE("buffers that may overlap are not restricted, and a store to one outdates loads from the other") {
  Draft draft;
  const Ref<Buffer> A = draft.input("A", f32);
  const Ref<Buffer> B = draft.output("B", f32);
  const Ref<Buffer> C = draft.output("C", f32);
  draft.aliased = {A, B};
  draft.body = {Store{B, draft.i, load(A, draft.i)}, Store{C, draft.i, load(A, draft.i)}};
  CHECK(test::has_all(draft.source(),
                      {"(const float* A, float* B, float* __restrict__ C)", "B[i] = A[i];", "C[i] = A[i];"}));
}

TEST_CASE("a rare side gets a branch, and a shuffle none") {
  Draft draft;
  draft.threads = {64, 1, 1};
  const Ref<Buffer> A = draft.output("A", type_of<Bits>);
  const Value own = convert(u32, draft.i);
  const Value square = own * own;
  const Value rare = choose(native_call("rarely", bool_type, {eq(own, 3)}), square * square, own);
  const Value neighbour = native_call("shuffle_xor", u32, {rare, integer(i32, 1)});
  draft.body = {Store{A, draft.i, convert(type_of<Bits>, choose(lt(own, 3), neighbour, square))}};
  std::vector<std::vector<Bits>> data{std::vector<Bits>(64)};
  draft.run(data);
  CHECK(std::vector(data[0].begin(), data[0].begin() + 5) == std::vector<Bits>{1, 0, 81, 9, 16});
  CHECK(
      test::has_all(draft.source(), {"  if (t0 == 3) {\n    const unsigned t2 = t0 * t0;\n    t1 = t2 * t2;\n  }\n"}));
}

TEST_CASE("vectors of every width are loaded once and stored whole") {
  Draft draft;
  std::vector<std::vector<Bits>> data;
  for (const Type type : {type_of<std::int8_t>, type_of<f16>, f32, index_type}) {
    const int lanes = static_cast<int>(16 / type.bytes());
    const Ref<Buffer> A = draft.output("A", type);
    const Value position = ramp(draft.i, integer(i32, 1), lanes);
    Values scalars;
    List<int> order;
    for (int lane = 0; lane < lanes; ++lane)
      scalars.push_back(shuffle({load(A, position)}, {lane ^ lanes / 2})), order.push_back(lane);
    draft.body.push_back(Store{A, position, shuffle(scalars, order)});
    data.push_back({0x0123'4567'89AB'CDEF, 0x1122'3344'5566'7788});
  }
  draft.run(data);
  for (const std::vector<Bits>& swapped : data)
    CHECK(swapped == std::vector<Bits>{0x1122'3344'5566'7788, 0x0123'4567'89AB'CDEF});
  const std::string ptx = cuda::Compilation(draft.source(), cuda::Architecture::named("sm_90")).ptx();
  CHECK(!test::has_all(ptx, {"ld.global.u8"}));
  CHECK(!test::has_all(ptx, {"ld.global.u16"}));
}

TEST_CASE("a print becomes a printf that takes its text literally") {
  Draft draft;
  Operation print(print_name, Linkage::native, Effect::memory);
  print.pieces = {"5% \"?\?/\" ", "\t\\", "\n"};
  draft.body = {Evaluate{call(share(print), void_type, {index(-1), literal(0.5F)})}};
  CHECK(test::has_all(draft.source(), {R"(printf("5%% \"?\?/\" %lld\011\\%.9g\n", -1LL, 0.5f);)"}));
}

TEST_CASE("deep and shared graphs print in short lines") {
  Draft draft;
  const Ref<Buffer> A = draft.output("A", u32);
  Value deep = load(A, draft.i);
  Value doubled = deep;
  for (int k = 0; k < 3000; ++k) deep = deep * 3 + 1;
  for (int k = 0; k < 200; ++k) doubled = doubled * doubled + 1;
  draft.body = {Store{A, draft.i, deep + doubled}};
  const std::string source = draft.source();
  CHECK(source.size() < 100'000);
  std::size_t longest = 0;
  for (std::size_t start = 0, end = 0; (end = source.find('\n', start)) != std::string::npos; start = end + 1)
    longest = std::max(longest, end - start);
  CHECK(longest <= 120);
}

TEST_SUITE_END();

} // namespace
} // namespace weft::detail::gpu
