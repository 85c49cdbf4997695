// Microkernels in the place of loops, at every kind of edge, against the reference evaluator.
#include "support/loops.hpp"
#include "support/thrown.hpp"
#include "support/workbench.hpp"

namespace weft::test {
namespace {

using I8 = std::int8_t;
using U8 = std::uint8_t;
using I16 = std::int16_t;
using Matrix = Tensor<int, 2>;

constexpr Axis<"i"> i;
constexpr Axis<"j"> j;
constexpr Axis<"k"> k;
constexpr Axis<"io"> io;
constexpr Axis<"ii"> ii;
constexpr Axis<"jo"> jo;
constexpr Axis<"ji"> ji;
constexpr Axis<"ko"> ko;
constexpr Axis<"ki"> ki;

/// Several results of the shape of a product of `A` and `B`, from one kernel.
class Products {
public:
  template <class Element> Matrix matrix(const Element& element) const { return compute({M, N}, element, "C"); }

  template <class Left, class Right> Matrix product(const Left& left, const Right& right) const {
    return matrix([&](Index y, Index x) { return sum(cast<int>(left(y, r)) * cast<int>(right(r, x)), r); });
  }

  void add(const Matrix& result, const Schedules& directives) {
    results_.push_back(result);
    schedules_.push_back(directives);
  }

  /// Returns the loops.
  std::string check(const Target& where) const {
    ArgumentList declared;
    declared.push_back(A);
    declared.push_back(B);
    for (const Matrix& result : results_) declared.push_back(result);
    const AnyKernel kernel = build(where, declared, schedules_);
    for (const auto& [rows, columns, depth] : {std::array{5, 19, 13}, {2, 16, 8}, {1, 3, 1}, {2, 9, 0}})
      check(kernel, rows, columns, depth);
    return kernel.loops();
  }

  const Dim M{"M"}, N{"N"}, K{"K"};
  const Input<U8, 2> A = placeholder<U8>({M, K}, "A");
  const Input<I8, 2> B = placeholder<I8>({K, N}, "B");
  const decltype(reduce_axis(K)) r = reduce_axis(K);

private:
  void check(const AnyKernel& kernel, int rows, int columns, int depth) const {
    // The first row and column have the neighbours that an instruction which saturates gets wrong.
    std::vector<U8> a;
    std::vector<I8> b;
    for (int n = 0; n < rows * depth; ++n) a.push_back(static_cast<U8>(n < depth ? 255 : n * n * 37));
    for (int n = 0; n < depth * columns; ++n) b.push_back(static_cast<I8>(n % columns == 0 ? -128 : n * n * 29 + n));
    detail::Evaluator evaluator;
    for (const auto& [dim, size] : {std::pair{M, rows}, {N, columns}, {K, depth}})
      evaluator.bind(detail::value_of(dim), static_cast<detail::Bits>(size));
    evaluator.bind(detail::handle_of(A).stage, bits_of(a));
    evaluator.bind(detail::handle_of(B).stage, bits_of(b));

    std::vector<std::vector<int>> outputs(results_.size(), std::vector<int>(std::size_t(rows * columns), 77));
    std::vector<AnyArgument> given{view(a.data(), {rows, depth}), view(b.data(), {depth, columns})};
    for (std::vector<int>& output : outputs) given.emplace_back(view(output.data(), {rows, columns}));
    kernel(std::span<const AnyArgument>(given));
    for (std::size_t n = 0; n < outputs.size(); ++n) {
      INFO("result ", n, " at ", rows, " by ", columns, " by ", depth);
      std::vector<int> expected;
      for (const detail::Bits bits : evaluator.elements(detail::handle_of(results_[n]).stage, 0))
        expected.push_back(detail::from_bits<int>(bits));
      CHECK((outputs[n] == expected));
    }
  }

  std::vector<Matrix> results_;
  Schedules schedules_;
};

/// A product of 2 by 4 by 3, with no implementation.
auto small_product() {
  const auto a = placeholder<U8>({2, 3}, "a");
  const auto b = placeholder<I8>({3, 4}, "b");
  const auto z = reduce_axis(3, "z");
  const auto element = [&](Index y, Index x) { return sum(cast<int>(a(y, z)) * cast<int>(b(z, x)), z); };
  return microkernel(compute({2, 4}, element, "small"), a, b);
}

/// Twice each of four elements.
auto doubling() {
  const auto a = placeholder<int>({4}, "a");
  return microkernel(compute({4}, [&](Index x) { return a[x] * 2; }, "twice"), a);
}

/// 255 and -128 give -32768, whose square twice is more than an `int` holds.
Matrix product_of_halves(const Products& p) {
  return p.product([&](Index y, Index z) { return cast<I16>(p.A(y, z) / 2 + 1) * 256; },
                   [&](Index z, Index x) { return cast<I16>(p.B(z, x)) * 256; });
}

TEST_SUITE_BEGIN("portable");

TEST_CASE("tensorize: dot products and statements, at any extent") {
  Products p;
  const Matrix C = p.product(p.A, p.B), D = product_of_halves(p), E = p.product(p.A, p.B);
  p.add(C, schedule(C, i, j, k).tensorize(j, dot_product<U8, I8>(2)));
  const auto in_steps = schedule(D, i, j, k).split(k, ko, ki, 4).split(ko, ko, jo, 2);
  const auto halves = dot_product<I16, I16>();
  if (target().name() == "cpu") p.add(D, in_steps.tensorize(ki, halves));
  else p.add(D, in_steps.reorder(jo, ko).bind(i, block_y).bind(j, block_x).bind(jo, thread_x).tensorize(ki, halves));

  const auto statements = small_product().update([](Builder& b, auto c, auto left, auto right) {
    b.for_each(2, [&](Index y) {
      auto row = b.variable(b.load<4>(c(y, 0)), "row");
      b.for_each(3, [&](Index z) { row += cast<int>(left(y, z)) * cast<Vec<int, 4>>(b.load<4>(right(z, 0))); });
      b.store(c(y, 0), row);
    });
  });
  p.add(E, schedule(E, i, j, k).tensorize(i, statements));
  CHECK(occurrences(p.check(target()), "allocate row") > 0);
}

TEST_SUITE_END();

#ifdef WEFT_CPU

TEST_CASE("tensorize: dot products are exact for all signs") {
  Products p;
  const auto signed_a = [&](Index y, Index z) { return cast<I8>(p.A(y, z)); };
  const auto unsigned_b = [&](Index z, Index x) { return cast<U8>(p.B(z, x)); };
  const auto add = [&](const Matrix& C, const auto& dot) { p.add(C, schedule(C, i, j, k).tensorize(j, dot)); };
  add(p.product(p.A, p.B), dot_product<U8, I8>(8));
  add(p.product(signed_a, p.B), dot_product<I8, I8>(3));
  add(p.product(signed_a, unsigned_b), dot_product<I8, U8>(16));
  add(p.product(p.A, unsigned_b), dot_product<U8, U8>(4));
  add(product_of_halves(p), dot_product<I16, I16>(8));

  // The operands come in the other order, and the totals go through memory between steps.
  const Matrix C = p.product(signed_a, p.B), D = p.product(p.A, p.B);
  p.add(C, schedule(C, i, j, k).tensorize(k, dot_product<I8, I8>()));
  p.add(D, schedule(D, i, j, k).split(k, ko, ki, 4).reorder(ko, j).tensorize(ki, dot_product<I8, U8>()));
  p.check(Cpu{});
}

TEST_CASE("tensorize: implementations as vectors, at edges that can and cannot be padded") {
  Products p;
  // A zero is no identity for a maximum, so the last tile of each reduction runs as plain loops.
  const auto a = placeholder<int>({4, 2});
  const auto z = reduce_axis(4);
  const auto greatest = microkernel(compute({2}, [&](Index x) { return reduce_max(a(z, x), z); }), a)
                            .reset([](auto) { return broadcast<2>(Expr<int>(std::numeric_limits<int>::min())); })
                            .update([](auto c, auto tile) {
                              const auto all = tile.template as_vec<8>();
                              const auto halves = max(shuffle<0, 1, 2, 3>(all), shuffle<4, 5, 6, 7>(all));
                              return max(c.template as_vec<2>(), max(shuffle<0, 1>(halves), shuffle<2, 3>(halves)));
                            });
  const Matrix D =
      p.matrix([&](Index y, Index x) { return reduce_max(cast<int>(p.B(p.r, x)) - p.A(y, p.r) - 200, p.r); });
  p.add(D, schedule(D, i, j, k).tensorize(j, greatest));

  // The edge of a triangle is not straight.
  const Matrix E = p.matrix([&](Index y, Index x) {
    const auto below = reduce_axis(min(x, p.K));
    return sum(cast<int>(p.A(y, below)) * cast<int>(p.B(below, x)), below);
  });
  p.add(E, schedule(E, i, j, k)
               .split(j, jo, ji, 2)
               .split(k, ko, ki, 4)
               .reorder(ko, ji)
               .tensorize(ji, dot_product<U8, I8>(2)));

  // No reduction, and an operand that is a stage computed inside the nest.
  const auto twice = doubling().body([](auto, auto tile) { return tile.template as_vec<4>() << 1; });
  const Matrix P = p.matrix([](Index y, Index x) { return cast<int>(y * 100 + x); });
  const Matrix F = p.matrix([&](Index y, Index x) { return P(y, x) * 2; });
  const auto doubled = schedule(F, i, j).split(j, jo, ji, 4).tensorize(ji, twice);
  p.add(F, {doubled, schedule(P, i, j).compute_at(doubled, jo)});

  // A sliding window, of a whole reduction that only a body does.
  const auto window = placeholder<int>({6});
  const auto tap = reduce_axis(3);
  const auto box =
      microkernel(compute({4}, [&](Index x) { return sum(window[x + tap], tap); }), window).body([](auto, auto tile) {
        const auto all = tile.template as_vec<6>();
        return shuffle<0, 1, 2, 3>(all) + shuffle<1, 2, 3, 4>(all) + shuffle<2, 3, 4, 5>(all);
      });
  const Matrix G =
      p.matrix([&](Index y, Index x) { return sum(cast<int>(constant_exterior(p.B, 1)(y, x + tap)), tap); });
  p.add(G, schedule(G, i, j, k).tensorize(j, box));
  p.check(Cpu{});
}

TEST_CASE("tensorize: a packed operand is one load, with no guard at the edge") {
  const Dim n{"n"};
  const auto A = placeholder<I8>({4}, "A");
  const auto B = placeholder<I8>({4, ceildiv(n, 8) * 8}, "B");
  const auto packed = compute({ceildiv(n, 8) * 8, 4}, [&](Index x, Index z) { return B(z, x); }, "packed");
  const auto r = reduce_axis(4);
  const auto C = compute({n}, [&](Index x) { return sum(cast<int>(A[r]) * cast<int>(packed(x, r)), r); });
  const auto packing = schedule(packed, j, k).split(j, jo, ji, 8).unroll(k).vectorize(ji);
  const auto kernel = build(Cpu{}, args(A, B, C), packing, schedule(C, j, k).tensorize(j, dot_product<I8, I8>(8)));
  CHECK(occurrences(kernel.loops(), "packed[ramp<32>(") == 2); // the interleaved store, and the load
  std::vector<I8> a{1, 2, 3, -4}, b;
  for (int element = 0; element < 4 * 16; ++element) b.push_back(static_cast<I8>(element));
  std::vector<int> c(11), expected;
  for (int x = 0; x < 11; ++x) expected.push_back(x + 2 * (x + 16) + 3 * (x + 32) - 4 * (x + 48));
  kernel(a, view(b.data(), {4, 16}), c);
  CHECK(c == expected);
}

void multiply(int* c, const U8* a, std::int64_t a_stride, const I8* b, std::int64_t b_stride) {
  for (int y = 0; y < 2; ++y)
    for (int z = 0; z < 3; ++z)
      for (int x = 0; x < 4; ++x) c[y * 4 + x] += a[y * a_stride + z] * b[z * b_stride + x];
}

TEST_CASE("tensorize: a function gets tiles where they lie, or copies of those that it could not use") {
  Products p;
  int resets = 0;
  std::int64_t widest_stride = 0;
  const auto noting = [&](int* c, const U8* a, std::int64_t a_stride, const I8* b, std::int64_t b_stride) {
    widest_stride = std::max(widest_stride, b_stride);
    multiply(c, a, a_stride, b, b_stride);
  };
  const auto strided =
      small_product()
          .reset([&](auto c) {
            return call_extern([&](int* totals) { ++resets, std::fill_n(totals, 8, 0); }, c.address());
          })
          .update([&](auto c, auto a, auto b) {
            return call_extern(noting, c.address(), a.address(), a.stride(0), b.address(), b.stride(0));
          });
  const auto dense = small_product().update([](Builder& b, auto c, auto left, auto right) {
    b.run(call_extern(multiply, address_of(c(0, 0)), left.address(), 3, right.address(), 4));
  });
  const auto reversed = [&](Index z, Index x) { return p.B(z, p.N - 1 - x); };
  const Matrix C = p.product(p.A, p.B), D = p.product(p.A, reversed), E = p.product(p.A, p.B);
  p.add(C, schedule(C, i, j, k).tensorize(i, strided));
  p.add(D, schedule(D, i, j, k).reorder(k, i, j).tensorize(k, strided));
  p.add(E, schedule(E, i, j, k).tensorize(i, dense));
  p.check(Cpu{.threads = 1});
  CHECK(resets > 0);
  CHECK(widest_stride == 19);
}

TEST_CASE("tensorize: the implementation is what runs, in place and at an edge, with rules and checks") {
  const auto A = placeholder<int>({Dim{"n"}});
  const auto B = compute(A.shape(), [&](Index x) { return 2 * A[x]; });
  const auto sly =
      doubling().body([](Builder& b, auto c, auto a) { b.for_each(4, [&](Index x) { c[x] = a[3 - x] * 10; }); });
  const auto kernel = build(Cpu{}, args(A, B), schedule(B, i).tensorize(i, sly));
  std::vector<int> data{1, 2, 3, 4, 5, 6, 7};
  kernel(data, data);
  CHECK(data == std::vector<int>{40, 30, 20, 10, 0, 70, 60});

  const auto counting = doubling().body([](auto, auto a) { return popcount(a.template as_vec<4>()); });
  const auto negating = rule(op::popcount, [](Expr<int> x) { return -x; });
  build(Cpu{}, args(A, B), schedule(B, i).tensorize(i, counting), negating)(data, data);
  CHECK(data == std::vector<int>{-40, -30, -20, -10, 0, -70, -60});

  const auto stray = doubling().body([](auto, auto a) { return make_vec(a[0], a[1], a[2], a[a[0]]); });
  CHECK_ERROR_HAS(build(Cpu{}, args(A, B), schedule(B, i).tensorize(i, stray))(data, data), "reads 'a' out of range");
}

TEST_CASE("tensorize: a mismatch shows both computations, and where they differ") {
  const Products p;
  const auto dot = dot_product<U8, I8>(8);
  const auto built = [&](const auto& element) {
    const Matrix C = p.matrix(element);
    return build(Cpu{}, args(p.A, p.B, C), schedule(C, i, j, k).tensorize(j, dot));
  };
  const auto a = [&](Index y) { return cast<int>(p.A(y, p.r)); };
  const auto b = [&](Index x) { return cast<int>(p.B(p.r, x)); };
  CHECK_ERROR_HAS(built([&](Index y, Index x) { return sum(a(y) - b(x), p.r); }), "tensorize_test.cpp:",
                  "cannot tensorize 'C' with 'dot_product': the microkernel has i32(a(k)) * i32(b(i0, k)) where",
                  "): dot_product(i0) = dot_product(i0) + i32(a(k)) * i32(b(i0, k)), for i0 < 8, k < 4",
                  "The loops: C(C.i, ", "- i32(B(", ", for C.j < 8, C.k < 4");
  CHECK_ERROR_HAS(built([&](Index y, Index x) { return sum(a(y) * a(x), p.r); }), "b(i0, k) of type i8", "of type u8");
  CHECK_ERROR_HAS(built([&](Index, Index x) { return sum(a(x) * b(x), p.r); }),
                  "changes along loop 'C.j', but the microkernel's a(k) does not");
  CHECK_ERROR_HAS(built([&](Index y, Index x) { return reduce_max(a(y) * b(x), p.r); }),
                  "has so_far + next where the loops have max(so_far, next)");

  const Matrix C = p.product(p.A, p.B);
  const auto plain = schedule(C, i, j, k);
  CHECK_ERROR_HAS(plain.split(j, jo, ji, 4).tensorize(ji, dot), "'ji' has 4 iterations, but the microkernel needs 8");
  CHECK_ERROR_HAS(plain.reorder(k, j).tensorize(j, dot), "1 spatial loop and 0 reduction loops", "The loops: C(");
  CHECK_ERROR_HAS(plain.tensorize(i, small_product()), "it has no update");
  CHECK_ERROR_HAS(plain.tile(i, j, io, jo, ii, ji, 1, 8).tensorize(ji, dot).tensorize(ii, dot), "tensorized already");
  const auto copy = cache_read(p.B, Scope::local);
  CHECK_ERROR_HAS(build(Cpu{}, args(p.A, p.B, C), plain.tensorize(j, dot), schedule(copy, i, j).compute_at(plain, k)),
                  "another stage is computed or stored at it");
}

TEST_CASE("tensorize: what cannot be a microkernel") {
  const auto a = placeholder<int>({4}, "a"), b = placeholder<int>({4}, "b");
  const auto of = [&](const Index& extent, const auto& element) { return microkernel(compute({extent}, element), a); };
  CHECK_ERROR_HAS(of(Dim{"n"}, [&](Index x) { return a[x]; }), "tensorize_test.cpp:", "has the extent n");
  CHECK_ERROR_HAS(of(4, [&](Index x) { return a[x] + b[x]; }), "'b', which is not listed as an operand");
  CHECK_ERROR_HAS(of(2, [&](Index x) { return a[2 * x]; }), "a sum of axes and a constant");
  CHECK_ERROR_HAS(of(3, [&](Index x) { return a[x]; }), "does not read all of 'a'");
  CHECK_ERROR_HAS(of(5, [&](Index x) { return a[x]; }), "out of range");
  CHECK_ERROR_HAS(doubling().body([](auto, auto tile) { return tile[0]; }), "returns 1 element, but the result has 4");
  CHECK_ERROR_HAS(doubling().body([](auto, auto tile) { return tile.template as_vec<2>(); }), "has 4 elements, not 2");
  CHECK_ERROR_HAS(doubling().body([&](auto, auto) { return broadcast<4>(b[0]); }), "reads 'b'");
  CHECK_ERROR_HAS(doubling().reset([](auto c) { return c.template as_vec<4>(); }), "is not a reduction");
  CHECK_ERROR_HAS((dot_product<I8, I8>(0)), "cannot have 0 lanes");
}

#endif

} // namespace
} // namespace weft::test
