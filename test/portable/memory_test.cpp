// Strides, alignment, overlap, and reads that would leave an argument.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <set>
#include <span>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

using namespace weft;
using test::target;

namespace {

using Ints = std::vector<int>;

Ints iota(std::size_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Address space that faults on any access, except where it has been opened.
class Reservation {
public:
  explicit Reservation(std::size_t bytes)
      : bytes_(bytes), start_(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    REQUIRE(start_ != MAP_FAILED);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { munmap(start_, bytes_); }

  static std::size_t page() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

  std::span<int> open_page(std::size_t offset) {
    void* const first = static_cast<std::byte*>(start_) + offset;
    REQUIRE(mprotect(first, page(), PROT_READ | PROT_WRITE) == 0);
    return {static_cast<int*>(first), page() / sizeof(int)};
  }

private:
  std::size_t bytes_;
  void* start_;
};

struct Vectors {
  Dim n{"n"};
  Input<int, 1> A = placeholder<int>({n}, "A");
  Tensor<int, 1> B = compute({n}, [this](auto i) { return A[i] + 1; }, "B");

  auto vectorized(int width) const {
    auto [i, outer, lane] = axes<"i", "outer", "lane">();
    return build(target(), args(A, B), schedule(B, i).split(i, outer, lane, width).vectorize(lane));
  }
};

struct Matrices {
  Dim m{"m"};
  Dim n{"n"};
  Input<int, 2> A = placeholder<int>({m, n}, "A");
  Tensor<int, 2> B = compute({m, n}, [this](auto i, auto j) { return A(i, j) + 100; }, "B");
};

std::vector<int*> addresses(const View<int, 2>& matrix) {
  std::vector<int*> found;
  for (std::int64_t i = 0; i < matrix.shape()[0]; ++i)
    for (std::int64_t j = 0; j < matrix.shape()[1]; ++j) found.push_back(&matrix(i, j));
  return found;
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE_FIXTURE(Vectors, "an element-wise kernel runs in place, but not on a shifted view") {
  const auto kernel = vectorized(4);
  Ints data(6);
  kernel(data, data);
  CHECK(data == Ints(6, 1));
  CHECK_ERROR_HAS(kernel(std::span(data).first(5), std::span(data).last(5)), "output 'B'", "input 'A'", "4 bytes");
  CHECK_ERROR_HAS(kernel(view(&data[5], {6}, {-1}), data), "overlaps");
  CHECK(data == Ints(6, 1));
  kernel(std::span(data).first(3), std::span(data).last(3));
  kernel(view(data.data(), {3}, {2}), view(data.data(), {3}, {2}));
  CHECK(data == Ints{2, 1, 2, 2, 3, 2});
}

TEST_CASE_FIXTURE(Vectors, "an input that a reduction rereads is intact when it is also the output") {
  auto k = reduce_axis(3);
  auto C = compute({n}, [&](auto x) { return sum(A[x], k); }, "C");
  auto [i, r] = axes<"i", "r">();
  Ints data{1, 2, 3};
  build(target(), args(A, C), schedule(C, i, r).reorder(r, i))(data, data);
  CHECK(data == Ints{3, 6, 9});
}

TEST_CASE_FIXTURE(Vectors, "inputs may overlap each other, but outputs may not") {
  auto other = placeholder<int>({n}, "other");
  const auto kernel = build(target(), args(A, other, B, compute({n}, [&](auto i) { return A[i] * other[i]; }, "C")));
  const Ints a{2, 3};
  Ints b(2);
  Ints c(2);
  CHECK_ERROR_HAS(kernel(a, a, b, b), "output 'C'", "output 'B'");
  CHECK(b == Ints(2));
  kernel(a, a, b, c);
  CHECK(c == Ints{4, 9});
}

TEST_CASE_FIXTURE(Matrices, "disjoint blocks of one matrix do not overlap") {
  const auto kernel = build(target(), args(A, B));
  Ints data = iota(8);
  kernel(view(&data[0], {2, 2}, {4, 1}), view(&data[2], {2, 2}, {4, 1}));
  CHECK(data == Ints{0, 1, 100, 101, 4, 5, 104, 105});
  kernel(view(&data[1], {2, 2}, {4, 2}), view(&data[0], {2, 2}, {4, 2}));
  CHECK(data == Ints{101, 1, 201, 101, 105, 5, 205, 105});
  kernel(view(&data[0], {1, 2}, {INT64_MIN, 1}), view(&data[0], {1, 2}, {0, 1}));
  CHECK(data[1] == 101);
  CHECK_ERROR_HAS(kernel(view(&data[0], {2, 2}, {4, 1}), view(&data[1], {2, 2}, {4, 1})), "overlaps input");
  CHECK_ERROR_HAS(kernel(view(&data[0], {2, 2}), view(&data[4], {2, 2}, {1, 1})), "'B'", "itself", "{1, 1}");
  CHECK_ERROR_HAS(kernel(view(&data[0], {2, 2}, {INT64_MAX, 1}), view(&data[4], {2, 2})), "'A'", "address space");
  CHECK_ERROR_HAS(kernel(view(&data[0], {2, 2}, {1LL << 62, 1}), view(&data[4], {2, 2})), "'A'", "address space");
}

TEST_CASE_FIXTURE(Matrices, "random views of one buffer give the right answer, or throw and write nothing") {
  const auto kernel = build(target(), args(A, B));
  std::mt19937 random(1);
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  const int rounds = target().name() == "cpu" ? 20'000 : 400;
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    CAPTURE(round);
    Ints data = iota(128);
    Ints expected = data;
    const int rows = between(1, 3);
    const int columns = between(1, 4);
    const auto any_view = [&] {
      return view(data.data() + between(40, 80), {rows, columns}, {between(-9, 9), between(-3, 3)});
    };
    const View<int, 2> input = any_view();
    const View<int, 2> output = round % 16 == 0 ? input : any_view();
    const std::vector<int*> read = addresses(input);
    const std::vector<int*> written = addresses(output);
    const std::set<int*> distinct(written.begin(), written.end());
    const bool meet = std::any_of(read.begin(), read.end(), [&](int* element) { return distinct.contains(element); });
    try {
      kernel(input, output);
      REQUIRE((distinct.size() == written.size() && (!meet || read == written)));
      for (std::size_t i = 0; i < read.size(); ++i)
        expected[static_cast<std::size_t>(written[i] - data.data())] = static_cast<int>(read[i] - data.data()) + 100;
    } catch (const Error&) {
      ++refused;
    }
    REQUIRE(data == expected);
  }
  CHECK(refused < rounds / 2);
}

TEST_CASE_FIXTURE(Vectors, "a pointer must be aligned only for its elements") {
  const auto kernel = vectorized(8);
  Array<int, 1> a({40});
  Array<int, 1> b({40});
  std::iota(a.begin(), a.end(), -1);
  kernel(view(&a[1], {37}), view(&b[1], {37}));
  CHECK(Ints(b.begin(), &b[38]) == iota(38));
  CHECK(b[38] == 0);
  const auto* const odd = reinterpret_cast<const int*>(reinterpret_cast<const std::byte*>(a.data()) + 2);
  CHECK_ERROR_HAS(kernel(view(odd, {1}), view(b.data(), {1})), "'A'", "aligned to 4 bytes", "2 bytes past");
}

TEST_CASE_FIXTURE(Matrices, "promises are checked") {
  const auto kernel = build(target(), args(require_dense(A), require_aligned(require_dense(B), 32)));
  Array<int, 1> a({16});
  Array<int, 1> b({16});
  CHECK_ERROR_HAS(kernel(view(a.data(), {2, 3}, {4, 1}), view(b.data(), {2, 3})), "'A'", "dense", "{4, 1}");
  CHECK_ERROR_HAS(kernel(view(a.data(), {2, 3}), view(b.data(), {2, 3}, {1, 2})), "'B'", "dense");
  CHECK_ERROR_HAS(kernel(view(a.data(), {2, 3}), view(&b[4], {2, 3})), "'B'", "32 bytes", "16 bytes past");
  CHECK(std::count(b.begin(), b.end(), 0) == 16);
  kernel(view(&a[1], {1, 3}, {7, 1}), view(&b[8], {1, 3}));
  CHECK(std::count(b.begin(), b.end(), 100) == 3);
  CHECK_ERROR_HAS(require_aligned(A, 24), "memory_test.cpp:", "24", "power of two");
}

TEST_CASE_FIXTURE(Vectors, "vector tails stay between protected pages") {
  Reservation memory(5 * Reservation::page());
  const std::span<int> a = memory.open_page(Reservation::page());
  const std::span<int> b = memory.open_page(3 * Reservation::page());
  for (const auto& kernel : {vectorized(16), build(target(), args(A, B))}) {
    for (std::size_t size = 0; size < 70; ++size) {
      std::fill(b.begin(), b.end(), 0);
      kernel(a.last(size), b.last(size));
      kernel(a.first(size), b.first(size));
      REQUIRE(static_cast<std::size_t>(std::count(b.begin(), b.end(), 1)) == 2 * size);
    }
  }
}

TEST_CASE_FIXTURE(Vectors, "a guarded read stays between protected pages") {
  Reservation memory(3 * Reservation::page());
  const std::span<int> page = memory.open_page(Reservation::page());
  const auto padded = compute({n + 2}, [&](auto x) { return select(x >= 1 && x < n + 1, A[x - 1], 0); });
  auto [i, outer, lane] = axes<"i", "outer", "lane">();
  for (const Schedules& directives :
       {Schedules(), Schedules(schedule(padded, i).split(i, outer, lane, 4).vectorize(lane))}) {
    const auto kernel = build(target(), args(A, padded), directives);
    for (const std::span<int> a : {page.first(4), page.last(4)}) {
      std::iota(a.begin(), a.end(), 1);
      Ints result(6, -1);
      kernel(a, result);
      CHECK(result == Ints{0, 1, 2, 3, 4, 0});
    }
  }
}

TEST_CASE_FIXTURE(Matrices, "offsets are 64 bits wide") {
  constexpr std::size_t stride = (std::size_t{1} << 32) + (1 << 16);
  Reservation memory(2 * stride * sizeof(int) + Reservation::page());
  std::vector<std::span<int>> rows;
  for (std::size_t row = 0; row < 3; ++row) {
    rows.push_back(memory.open_page(row * stride * sizeof(int)));
    std::fill_n(rows.back().begin(), 20, static_cast<int>(row));
  }
  const auto kernel = build(target(), args(A, B));
  kernel(view(rows[2].data(), {3, 20}, {-std::int64_t{stride}, 1}), view(&rows[0][32], {3, 20}, {stride, 1}));
  kernel(view(rows[0].data(), {1, 3}, {0, stride}), view(&rows[0][64], {1, 3}, {0, stride}));
  for (std::size_t row = 0; row < 3; ++row) {
    CHECK(rows[row][51] == 102 - static_cast<int>(row));
    CHECK(rows[row][64] == 100 + static_cast<int>(row));
  }
}

TEST_CASE_FIXTURE(Vectors, "a read that the sizes put out of range throws before anything is written") {
  Dim size{"size"};
  auto first = compute({size}, [&](auto i) { return cast<int>(i); }, "first");
  const auto kernel = build(target(), args(A, first, compute({size}, [&](auto i) { return A[i + 2]; }, "second")));
  Ints b(4, -1);
  Ints c(4, -1);
  CHECK_ERROR_HAS(kernel(iota(5), b, c), "memory_test.cpp:", "'A'");
  CHECK(b == Ints(4, -1));
  CHECK(c == Ints(4, -1));
  kernel(iota(6), b, c);
  CHECK(c == Ints{2, 3, 4, 5});
}

TEST_CASE_FIXTURE(Vectors, "a read that the data put out of range throws and names the tensor") {
  auto table = placeholder<int>({4}, "table");
  auto gathered = compute({n}, [&](auto x) { return table[A[x]]; }, "gathered");
  auto [i, outer, lane] = axes<"i", "outer", "lane">();
  const auto vectors = schedule(gathered, i).split(i, outer, lane, 8).vectorize(lane);
  const Schedules threaded = target().name() == "cpu" ? Schedules(vectors.parallel(outer)) : Schedules(vectors);
  for (const auto& kernel :
       {build(target(), args(table, A, gathered)), build(target(3), args(table, A, gathered), threaded)}) {
    Ints indices(1001, 3);
    Ints result(1001);
    for (const int outside : {4, -1, INT32_MAX}) {
      indices[777] = outside;
      CHECK_ERROR_HAS(kernel(iota(4), indices, result), "'table'", std::to_string(outside));
    }
    Ints untouched(2002, -1);
    CHECK_ERROR_HAS(kernel(iota(4), indices, view(untouched.data(), {1001}, {2})), "'table'");
    CHECK(untouched == Ints(2002, -1));
    indices[777] = 3;
    kernel(iota(4), indices, result);
    CHECK(result == indices);
  }
}

TEST_SUITE_END();
