// The automatic schedule of contractions, and `pack`: right on awkward shapes, against protected pages, and with any
// numbers that a tuner may choose.
//
//   WEFT_TUNINGS=20 weft_tests -sf='*contractions*'     tries more of those numbers
#include "differential/fenced_tensor.hpp"
#include "support/loops.hpp"
#include "support/thrown.hpp"
#include "weft/ir/evaluate.hpp"
#include "weft/lower/advisor.hpp"
#include "weft/ops.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace weft::test::differential {
namespace {

class RandomAdvisor : public Advisor {
public:
  explicit RandomAdvisor(std::uint64_t seed) : random_(seed) {}

  std::int64_t choose(const Stage&, std::string_view, std::int64_t preferred,
                      const List<std::int64_t>& others) override {
    return random_.chance(40) ? preferred : random_.pick(others);
  }

private:
  Random random_;
};

/// Compares a kernel with one whose reductions run as they are written. The data are small integers, so that sums are
/// exact in any order.
class Contractions {
public:
  using Sizes = std::vector<std::int64_t>;

  Dim dim() {
    const Dim made{"n"};
    dims_.push_back(value_of(made));
    return made;
  }

  template <class T = float, class... Extents> auto input(const char* name, const Extents&... extents) {
    auto tensor = placeholder<T>({extents...}, name);
    inputs_.push_back(handle_of(tensor));
    return tensor;
  }

  /// Each of `calls` has a size for each `dim`. Returns the loops, as they are with no tuning.
  template <class T, std::size_t Rank>
  std::string check(const Tensor<T, Rank>& output, const std::vector<Sizes>& calls = {{}}, const Schedules& own = {}) {
    return check(handle_of(output), calls, plans_of(own));
  }

  double tolerance = 0;
  Math math = Math::precise;

private:
  std::string check(const TensorHandle& output, const std::vector<Sizes>& calls, const List<Plan>& own) {
    Program program;
    program.where = Location::current();
    program.options.math = math;
    for (const Value& size : dims_) program.parameters.push_back({.direction = Direction::scalar, .scalar = size});
    for (const TensorHandle& tensor : inputs_) program.parameters.push_back(tensor_parameter(Direction::input, tensor));
    program.parameters.push_back(tensor_parameter(Direction::output, output));

    program.plans = plain_plans(output);
    const Ref<Built> plain = build_program(Cpu{.threads = 1}, program);
    program.plans = own;
    List<Ref<Built>> kernels{build_program(Cpu{.threads = 3}, program)};
    const char* const tunings = std::getenv("WEFT_TUNINGS");
    for (std::uint64_t seed = 0; own.empty() && seed < (tunings ? std::stoull(tunings) : 1); ++seed) {
      RandomAdvisor advisor(seed * 100 + output.stage->where.line());
      program.advisor = &advisor;
      kernels.push_back(build_program(Cpu{.threads = seed % 2 == 0 ? 1 : 2}, program));
    }
    for (const Sizes& sizes : calls) {
      const std::vector<double> expected = run(*plain, output, sizes);
      for (const Ref<Built>& kernel : kernels) {
        const std::vector<double> actual = run(*kernel, output, sizes);
        std::size_t right = 0;
        while (right < actual.size() && std::abs(actual[right] - expected[right]) <= tolerance) ++right;
        INFO("call ", &sizes - calls.data(), " of kernel ", &kernel - kernels.data(), "\n",
             kernel->compiled.executable->loops());
        CHECK(right == expected.size());
      }
    }
    return kernels[0]->compiled.executable->loops();
  }

  static List<Plan> plain_plans(const TensorHandle& output) {
    List<Plan> plans;
    const auto producers = [](const Ref<Stage>& stage) { return producers_of(stage->definition); };
    for (const Ref<Stage>& stage : in_dependency_order({output.stage}, producers)) {
      List<std::string> names;
      while (names.size() < stage->shape.size() + reduction_rank(*stage)) names.push_back(text("x{}", {names.size()}));
      if (stage->definition.reduction) plans.push_back(plan_for(stage, names, stage->where));
    }
    return plans;
  }

  std::vector<double> run(const Built& kernel, const TensorHandle& output, const Sizes& sizes) const {
    Random random(1);
    Evaluator shapes;
    List<Bits> words;
    for (std::size_t i = 0; i < dims_.size(); ++i) shapes.bind(dims_[i], words.emplace_back(to_bits(sizes.at(i))));
    List<FencedTensor> memory;
    for (const TensorHandle& tensor : inputs_) {
      const Type type = tensor.stage->types[0];
      FencedTensor& data = memory.emplace_back(random, type, shapes.shape_of(*tensor.stage));
      for (std::size_t i = 0, count = data.count(); i < count; ++i) {
        const std::int64_t number = random.between(type.is_float() ? -3 : 0, 3);
        data.set(i, type.is_float() ? rounded_to(type, static_cast<double>(number)) : to_bits(number));
      }
      data.append_to(words);
    }
    const Type type = output.stage->types[output.slot];
    FencedTensor result(random, type, shapes.shape_of(*output.stage));
    result.append_to(words);
    call_kernel(&kernel, words.data());
    std::vector<double> elements(result.count());
    for (std::size_t i = 0; i < elements.size(); ++i)
      elements[i] = type.is_float() ? floating_value(type, result.take(i))
                                    : static_cast<double>(integer_value(type, result.take(i)));
    CHECK(result.holds_only_sentinels());
    return elements;
  }

  Values dims_;
  List<TensorHandle> inputs_;
};

const std::vector<Contractions::Sizes> awkward{{0, 5, 3},   {5, 0, 3},     {5, 3, 0},     {1, 1, 1},    {7, 17, 9},
                                               {12, 32, 8}, {13, 301, 37}, {1100, 9, 11}, {8, 23, 1100}};

/// On both sides of each size at which a product changes its loops.
const std::vector<Contractions::Sizes> skinny{{1, 4131, 19}, {2, 37, 300}, {15, 4200, 9}, {16, 33, 131}, {17, 33, 131},
                                              {3, 9, 127},   {1, 7, 8300}, {5, 6, 8300},  {301, 1, 141}, {301, 2, 141}};

TEST_CASE_FIXTURE(Contractions, "a call with few rows or one column reads the large side in place") {
  const Dim M = dim(), N = dim(), K = dim();
  const auto A = input("A", M, K);
  const auto has_update_in_place = [](const std::string& loops, const std::string& start) {
    return occurrences(line_with(loops.substr(loops.find(start)), "= fma("), "B[") == 1;
  };
  SUBCASE("along its rows") {
    const std::string loops = check(ops::matmul(A, input("B", K, N)), skinny);
    CHECK(has_update_in_place(loops, "n <= 1"));
    CHECK(has_update_in_place(loops, "n <= 16"));
  }
  SUBCASE("if a schedule asks for that") {
    const auto C = ops::matmul(A, input("B", K, N));
    const auto [i, j, k] = axes<"i", "j", "k">();
    CHECK(has_update_in_place(check(C, skinny, schedule(C, i, j, k).parallel(i).skinny_cases()), "n <= 16"));
  }
  SUBCASE("as dot products, in the blocks of an epilogue") {
    const std::string loops = check(ops::relu(ops::matmul(A, ops::transpose(input("B", N, K)))), skinny);
    CHECK(has_update_in_place(loops, "n <= 16"));
    CHECK(occurrences(line_with(loops.substr(loops.find("n <= 16")), "prefetch("), "&B[") == 1);
  }
}

TEST_CASE_FIXTURE(Contractions, "a product of sizes known at the call packs one side, and reads the other in place") {
  const Dim M = dim(), N = dim(), K = dim();
  const std::string loops = check(ops::matmul(input("A", M, K), input("B", K, N)), awkward);
  CHECK(occurrences(loops, "allocate B.packed") > 0);
  const std::string usual = loops.substr(loops.find("allocate B.packed"));
  CHECK(occurrences(usual, "A.packed") == 0);
  CHECK(occurrences(usual, "= opaque(") >= 4);
  CHECK(occurrences(line_with(usual, "= fma("), "stride") == 0);
}

TEST_CASE_FIXTURE(Contractions, "transposed operands are packed, and an epilogue needs no whole temporary") {
  const Dim M = dim(), N = dim(), K = dim();
  const auto A = input("A", K, M), B = input("B", N, K);
  const auto bias = input("bias", N);
  const auto k = reduce_axis(K);
  const auto C = compute({M, N}, [&](auto i, auto j) { return max(sum(A(k, i) * B(j, k), k) + bias[j], 0); });
  const std::string loops = check(C, awkward);
  CHECK(occurrences(loops, "allocate A.packed") > 0);
  CHECK(occurrences(loops, "allocate B.packed") > 0);
  const std::string temporary = line_with(loops, "allocate sum:");
  const long bytes = std::atol(temporary.c_str() + temporary.find(':') + 1);
  CHECK(bytes > 0);
  CHECK(bytes <= 4 << 20);
}

TEST_CASE_FIXTURE(Contractions, "operands of other types are converted as they are packed") {
  const Dim M = dim(), N = dim(), K = dim();
  const auto k = reduce_axis(K);
  SUBCASE("halves, with a total that is rounded once") {
    const auto A = input<f16>("A", M, K), B = input<f16>("B", N, K);
    check(compute({M, N}, [&](auto i, auto j) { return sum(A(i, k) * B(j, k), k); }), awkward);
  }
  SUBCASE("bytes that are scaled, and rows that are gathered") {
    const auto table = input<double>("table", 4, K);
    const auto rows = input<int>("rows", M);
    const auto W = input<std::uint8_t>("W", K, N);
    const auto scales = input<double>("scales", N);
    const auto scaled = compute({K, N}, [&](auto z, auto j) { return cast<double>(W(z, j)) * scales[j]; }, "scaled");
    const auto C = compute({M, N}, [&](auto i, auto j) { return sum(table(rows[i], k) * scaled(k, j), k); });
    CHECK(occurrences(check(C, awkward), "allocate scaled") == 0);
  }
}

TEST_CASE_FIXTURE(Contractions, "any reducer gets tiles, and strict math keeps the order of a sum") {
  const auto A = input("A", 3, 23, 70), B = input("B", 3, 70, 41);
  const auto k = reduce_axis(70);
  const auto nearest = [&](auto b, auto i, auto j) { return reduce_min(A(b, i, k) + B(b, k, j), k); };
  CHECK(occurrences(check(compute({3, 23, 41}, nearest)), "allocate B.packed") > 0);
  math = Math::strict;
  check(compute({3, 23, 41}, [&](auto b, auto i, auto j) { return sum(A(b, i, k) * (B(b, k, j) / 7), k); }));
}

TEST_CASE_FIXTURE(Contractions, "skinny products of fixed sizes copy nothing large") {
  SUBCASE("few rows") {
    CHECK(occurrences(check(ops::matmul(input("A", 5, 75), input("B", 75, 1031))), "packed") == 0);
  }
  SUBCASE("few rows, and both sides along the depth") {
    const auto A = input("A", 7, 131), B = input("B", 101, 131);
    CHECK(occurrences(check(ops::relu(ops::matmul(A, ops::transpose(B)))), "packed") == 0);
  }
  SUBCASE("few columns") {
    CHECK(occurrences(check(ops::matmul(input("A", 203, 99), input("B", 99, 3))), "A.packed") == 0);
  }
  SUBCASE("columns that fill no whole number of vectors") {
    CHECK(occurrences(check(ops::matmul(input("A", 50, 40), input("B", 40, 21))), "fma(broadcast<21>") == 0);
  }
  SUBCASE("a vector on the right") { check(ops::matmul(input("A", 37, 203), input("x", 203))); }
  SUBCASE("a vector on the left") { check(ops::matmul(input("x", 43), input("B", 43, 309))); }
}

TEST_CASE_FIXTURE(Contractions, "padded convolutions are contractions in either layout") {
  const Dim H = dim(), W = dim(), C = dim();
  const std::vector<Sizes> images{{1, 1, 1}, {5, 19, 3}, {11, 70, 2}, {2, 7, 70}};
  SUBCASE("channels first") {
    const auto Y =
        ops::conv2d(input("X", 2, C, H, W), input("F", 13, C, 3, 3), input("bias", 13), {.pads = {1, 1, 1, 1}});
    CHECK(occurrences(check(Y, images), "allocate X.packed") > 0);
  }
  SUBCASE("in groups") {
    const auto Y =
        ops::conv2d(input("X", 1, 3 * C, H, W), input("F", 21, C, 3, 3), {.pads = {1, 1, 1, 1}, .groups = 3});
    CHECK(occurrences(check(Y, images), "allocate X.packed") > 0);
  }
  SUBCASE("channels last, with strides") {
    const auto Y = ops::conv2d(input("X", 2, H, W, C), input("F", 3, 2, C, 21),
                               {.strides = {1, 2}, .pads = {1, 1, 1, 0}, .layout = ops::Layout::channels_last});
    CHECK(occurrences(check(Y, images), "allocate F.packed") > 0);
  }
}

TEST_CASE_FIXTURE(Contractions, "attention keeps only a strip of its scores") {
  tolerance = 1e-4;
  SUBCASE("of fixed sizes") {
    const auto Q = input("Q", 3, 101, 20), K = input("K", 3, 75, 20), V = input("V", 3, 75, 33);
    const std::string loops = check(ops::attention(Q, K, V, {.is_causal = true}));
    CHECK(occurrences(line_with(loops, "allocate powers"), "on the stack") == 1);
  }
  SUBCASE("of sizes known at the call") {
    const Dim heads = dim(), tokens = dim(), size = dim();
    const auto Q = input("Q", heads, tokens, size), K = input("K", heads, tokens, size);
    check(ops::attention(Q, K, input("V", heads, tokens, size)), {{0, 3, 2}, {1, 1, 1}, {2, 109, 19}});
  }
}

TEST_CASE_FIXTURE(Contractions, "a tensor on both sides is packed once for each") {
  const auto A = input("A", 45, 30);
  const std::string loops = check(ops::matmul(A, ops::transpose(A)));
  CHECK(occurrences(loops, "allocate A.packed:") + occurrences(loops, "allocate A.packed'") == 2);
  CHECK(occurrences(loops, "= fma(broadcast<") > 0);
}

TEST_CASE_FIXTURE(Contractions, "a product that a procedure starts from is packed too") {
  const auto C = ops::matmul(input("A", 20, 30), input("B", 30, 41));
  const auto marked = procedure(C, [&](Builder&, auto c) { c(3, 4) = c(5, 6) + 1; });
  CHECK(occurrences(check(marked), "allocate B.packed") > 0);
}

TEST_CASE_FIXTURE(Contractions, "two products share the blocks of the stage that reads both") {
  const auto X = input("X", 50, 40);
  const auto gated = ops::multiply(ops::matmul(X, input("G", 40, 530)), ops::matmul(X, input("U", 40, 530)));
  CHECK(occurrences(check(gated), "launch") == 1);
}

TEST_CASE_FIXTURE(Contractions, "pack copies only what its loops read") {
  const auto [i, j, k, io, ii, jo, ji] = axes<"i", "j", "k", "io", "ii", "jo", "ji">();
  const Dim M = dim(), N = dim(), K = dim(), rows = dim();
  const auto A = input("A", M, K), B = input("B", rows, N);
  const auto r = reduce_axis(K);
  const auto C = compute({M, N}, [&](auto y, auto x) { return sum(A(y, r) * B(r, x), r); }, "C");
  const auto tiles = schedule(C, i, j, k).tile(j, i, jo, io, ji, ii, 8, 3).reorder(k, ii, ji).unroll(ii).vectorize(ji);
  // With no rows of A, nothing says that B has K of them.
  check(C, {{0, 9, 5000, 1}, {7, 19, 5, 5}}, tiles.pack(B, jo).pack(A, io));
  const auto unread = placeholder<float>({1}, "unread");
  CHECK_ERROR_HAS(build(Cpu{}, args(A, B, unread, C), tiles.pack(unread, jo)), "cannot pack 'unread'");
}

} // namespace
} // namespace weft::test::differential
