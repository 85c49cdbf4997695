// Devices, arrays that stay on them, and streams.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

using namespace weft;
using test::target;

namespace {

using Ints = std::vector<int>;
using Row = DeviceArray<int, 1>;
using Matrix = DeviceArray<int, 2>;

Ints counting(std::size_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class Array> Ints contents(const Array& array) {
  Ints numbers(array.size());
  array.download(numbers);
  return numbers;
}

Row row_of(const Ints& numbers) {
  Row row(target(), {numbers.size()});
  row.upload(numbers);
  return row;
}

const auto& add() {
  static const auto kernel = [] {
    auto A = placeholder<int>({Dim{"n"}}, "A");
    auto step = param<int>("step");
    return build(target(), args(A, step, compute(A.shape(), [&](auto i) { return A[i] + step; }, "B")));
  }();
  return kernel;
}

const auto& twice() {
  static const auto kernel = [] {
    auto A = placeholder<int>({Dim{"m"}, Dim{"n"}}, "A");
    return build(target(), args(A, compute(A.shape(), [&](auto i, auto j) { return A(i, j) * 2; }, "B")));
  }();
  return kernel;
}

const auto& gather() {
  static const auto kernel = [] {
    auto table = placeholder<int>({Dim{"m"}}, "table");
    auto picks = placeholder<int>({Dim{"n"}}, "picks");
    return build(target(), args(table, picks, compute(picks.shape(), [&](auto i) { return table[picks[i]]; })));
  }();
  return kernel;
}

/// Takes the mean off each element, through a temporary and a tensor of rank 0.
const auto& centre() {
  static const auto kernel = [] {
    Dim n{"n"};
    auto A = placeholder<int>({n}, "A");
    auto bias = placeholder<int>({}, "bias");
    auto k = reduce_axis(n);
    auto total = compute({}, [&] { return sum(A[k], k) + bias(); }, "total");
    auto B = compute({n}, [&](auto i) { return A[i] - total() / cast<int>(n); }, "B");
    return build(target(), args(A, bias, B));
  }();
  return kernel;
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("the devices that are listed have names, and include the target's") {
  const std::vector<Target> found = devices();
  CHECK((found.front().name() == "cpu") == available("cpu"));
  CHECK(std::any_of(found.begin(), found.end(), [](const Target& device) {
    return device.name() == target().name() && device.device_name() == target().device_name();
  }));
  CHECK(!target().device_name().empty());
  CHECK_ERROR_HAS(Target().device_name(), "devices_test.cpp:", "empty Target");
  if (target().name() == "cpu") return;
  const Target missing(target().name() + ":99");
  CHECK(!available(missing));
  CHECK_ERROR_HAS(Row(missing, {1}), "devices_test.cpp:", "99");
}

TEST_CASE("a device array starts as zeros, and holds what is uploaded") {
  const DeviceArray<std::uint8_t, 1> large(target(), {200'001});
  const auto zeros = large.download();
  CHECK(std::count(zeros.begin(), zeros.end(), 0) == 200'001);

  Matrix matrix(target(), {2, std::size_t{3}});
  CHECK(matrix.shape() == std::array<std::int64_t, 2>{2, 3});
  const Ints numbers = counting(6);
  matrix.upload(view(numbers.data(), {2, 3}, {1, 2}));
  CHECK(contents(matrix) == Ints{0, 2, 4, 1, 3, 5});
  Ints spaced(12, -1);
  matrix.download(view(spaced.data(), {2, 3}, {6, 2}));
  CHECK(spaced == Ints{0, -1, 2, -1, 4, -1, 1, -1, 3, -1, 5, -1});

  DeviceArray<double, 0> scalar(target(), {});
  scalar.upload(2.5);
  CHECK(scalar.download()() == 2.5);
  CHECK(Matrix(target(), {0, 4}).download().empty());

  CHECK_ERROR_HAS(matrix.upload(counting(5)), "devices_test.cpp:", "5 elements", "{2, 3}");
  CHECK_ERROR_HAS(matrix.download(view(spaced.data(), {3, 2})), "{3, 2}", "{2, 3}");
  CHECK_ERROR_HAS(Matrix(target(), {2, -1}), "devices_test.cpp:", "{2, -1}");
  CHECK_ERROR_HAS(Row().upload(Ints{}), "never given a target");
}

TEST_CASE("slices and views share an array's memory, and keep it alive") {
  Matrix matrix(target(), {3, 4});
  matrix.upload(counting(12));
  CHECK(contents(std::as_const(matrix).slice(0, 1, 3).slice(1, 1, 3)) == Ints{5, 6, 9, 10});
  CHECK(contents(matrix.view({3}, {-4}, 9)) == Ints{9, 5, 1});
  CHECK(matrix.slice(1, 4, 4).size() == 0);
  matrix.slice(1, 3, 4).upload(Ints{-1, -2, -3});
  const Matrix last = matrix.slice(0, 2, 3);
  CHECK(contents(matrix) == Ints{0, 1, 2, -1, 4, 5, 6, -2, 8, 9, 10, -3});

  CHECK_ERROR_HAS(matrix.slice(1, 2, 5), "devices_test.cpp:", "[2, 5)", "{3, 4}");
  CHECK_ERROR_HAS(matrix.slice(2, 0, 1), "dimension 2");
  CHECK_ERROR_HAS(matrix.view({3}, {4}, 4), "devices_test.cpp:", "outside the 12 elements");
  CHECK_ERROR_HAS(matrix.view({2}, {-1}), "outside");
  matrix = {};
  CHECK(contents(last) == Ints{8, 9, 10, -3});
}

TEST_CASE("kernels take device arrays, host data, or some of each") {
  Row a = row_of({1, 2, 3});
  Row b(target(), {3});
  for (int step = 0; step < 5; ++step, swap(a, b)) add()(a, 10, b);
  CHECK(contents(a) == Ints{51, 52, 53});

  Ints host(3);
  add()(std::as_const(a), 1, host);
  CHECK(host == Ints{52, 53, 54});
  const AnyKernel erased = add();
  erased(std::vector<AnyArgument>{host, 1, b});
  CHECK(contents(b) == Ints{53, 54, 55});
  CHECK(std::get<0>(add().output_shapes(a))[0] == 3);

  centre()(b, 3, a);
  CHECK(contents(a) == Ints{-2, -1, 0});
  add()(Row(target(), {0}), 1, Ints{});
}

TEST_CASE("device arrays work with any strides, and what lies between their elements is left alone") {
  Matrix a(target(), {2, 3});
  a.upload(counting(6));
  Matrix b(target(), {3, 4});
  twice()(a, b.slice(0, 1, 3).slice(1, 1, 4));
  CHECK(contents(b) == Ints{0, 0, 0, 0, 0, 0, 2, 4, 0, 6, 8, 10});
  twice()(a.view({3, 2}, {1, 3}), b.view({3, 2}, {4, 2}));
  CHECK(contents(b) == Ints{0, 0, 6, 0, 2, 0, 8, 4, 4, 6, 10, 10});

  Ints host(6);
  twice()(a.view({2, 3}, {-3, 1}, 3), view(host.data(), {2, 3}));
  CHECK(host == Ints{6, 8, 10, 0, 2, 4});
  twice()(a.view({2, 3}, {0, -1}, 2), view(host.data(), {2, 3}));
  CHECK(host == Ints{4, 2, 0, 4, 2, 0});
  twice()(view(host.data(), {2, 3}, {0, 1}), a.view({2, 3}, {-3, -1}, 5));
  CHECK(contents(a) == Ints{0, 4, 8, 0, 4, 8});
}

TEST_CASE("device arrays hold elements of any size") {
  using Pixel = Vec<std::uint8_t, 3>;
  auto A = placeholder<Pixel>({Dim{"n"}});
  const auto copy = build(target(), args(A, compute(A.shape(), [&](auto i) { return A[i]; })));
  DeviceArray<Pixel, 1> pixels(target(), {5});
  pixels.slice(0, 1, 3).upload(std::vector{Pixel{1, 2, 3}, Pixel{4, 5, 6}});
  copy(pixels.slice(0, 1, 3), pixels.view({2}, {-1}, 4));
  Ints bytes;
  for (const Pixel& pixel : pixels.download()) bytes.insert(bytes.end(), {pixel[0], pixel[1], pixel[2]});
  CHECK(bytes == Ints{0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5, 6, 1, 2, 3});
}

TEST_CASE("device arrays get the checks that host data gets") {
  Row a = row_of(counting(8));
  CHECK_ERROR_HAS(add()(a, 1, Row(target(), {7})), "output 'B'", "{7}", "n = 8");
  CHECK_ERROR_HAS(add()(a.slice(0, 0, 4), 1, a.slice(0, 3, 7)), "overlaps", "12 bytes apart");
  CHECK_ERROR_HAS(add()(a, 1, a.view({8}, {0})), "overlaps itself");
  CHECK_ERROR_HAS(add()(Row(), 1, a), "input 'A'", "never given a target");
  CHECK(contents(a) == counting(8));
  add()(a.slice(0, 0, 4), 10, a.slice(0, 4, 8));
  add()(a.view({4}, {2}), 100, a.view({4}, {2}, 1));
  CHECK(contents(a) == Ints{0, 100, 2, 102, 10, 110, 12, 112});

  auto A = placeholder<int>({Dim{"n"}}, "A");
  auto copy = build(target(), args(require_aligned(A, 16), compute(A.shape(), [&](auto i) { return A[i]; })));
  Ints host(4);
  copy(a.slice(0, 4, 8), host);
  CHECK(host == Ints{10, 110, 12, 112});
  CHECK_ERROR_HAS(copy(a.slice(0, 1, 5), host), "aligned to 16 bytes", "4 bytes past");
}

TEST_CASE("an array or a stream of another device is refused") {
  for (const Target& other : devices()) {
    if (other.name() == target().name()) continue;
    Ints host(1);
    CHECK_ERROR_HAS(add()(Row(other, {1}), 1, host), "input 'A'", "another device", other.device_name());
    const Stream stream(other);
    add().launch(stream, host, 1, host);
    CHECK_ERROR_HAS(stream.wait(), "the stream is on another device");
    CHECK_ERROR_HAS(stream.record().seconds_since(Stream(target()).record()), "different devices");
  }
}

TEST_CASE("launches on a stream run in order, on device arrays and on host data") {
  const Stream stream(target());
  Row a = row_of({0, 1, 2});
  Row b(target(), {3});
  for (int step = 0; step < 50; ++step, swap(a, b)) add().launch(stream, a, step, b);
  Ints host(6);
  const auto odd = view(host.data() + 1, {3}, {2});
  add().launch(stream, a, 0, odd);
  add().launch(stream, host, 1, host);
  AnyKernel(add()).launch(stream, odd, 1, b);
  int total = 0;
  add().launch(stream, a.slice(0, 0, 1), -1'219, view(&total, {1}));
  Ints centred(3);
  centre().launch(stream, a, total, centred);
  stream.wait();
  CHECK(host == Ints{1, 1'226, 1, 1'227, 1, 1'228});
  CHECK(contents(b) == Ints{1'227, 1'228, 1'229});
  CHECK(centred == Ints{-3, -2, -1});
}

TEST_CASE("a stream keeps its kernels, device arrays and temporary inputs alive") {
  Ints first(1'000);
  Ints second(1'000);
  {
    const Stream stream(target());
    auto A = placeholder<int>({Dim{"n"}});
    const auto weights = constant(Ints{5, 7});
    build(target(), args(A, compute(A.shape(), [&](auto i) { return A[i] * weights[i % 2]; })))
        .launch(stream, row_of(Ints(1'000, 2)), first);
    centre().launch(stream, Ints(1'000, 4), 3'000, second);
    const Ints litter(1'000, -1);
  }
  CHECK((first[998] == 10 && first[999] == 14));
  CHECK(second == Ints(1'000, -3));
}

TEST_CASE("the first error of a stream surfaces at its wait, and only once") {
  const Stream stream(target());
  const Row table = row_of({10, 20, 30});
  Ints host(2);
  gather().launch(stream, table, Ints{2, 0}, host);
  gather().launch(stream, table, Ints{1, 3}, Row(target(), {2}));
  add().launch(stream, table, 1, host);
  CHECK_ERROR_HAS(stream.wait(), "devices_test.cpp:", "'table'", " 3");
  CHECK(host == Ints{30, 10});
  stream.wait();

  add().launch(stream, table, 1, host);
  CHECK_ERROR_HAS(stream.wait(), "output 'B'", "n = 3");
  add().launch(stream, table, 1, Ints(3));
  CHECK_ERROR_HAS(stream.wait(), "output 'B'", "temporary");
  gather().launch(stream, table, Ints{1, 1}, host);
  stream.wait();
  CHECK(host == Ints{20, 20});
}

TEST_CASE("events time the work between them") {
  const Stream stream(target());
  Row a(target(), {4'096});
  const Event start = stream.record();
  add().launch(stream, a, 1, a);
  const Event middle = stream.record();
  add().launch(stream, a, 1, a);
  const Event stop = stream.record();
  CHECK(middle.seconds_since(start) > 0);
  CHECK(stop.seconds_since(start) > middle.seconds_since(start));
  CHECK(stop.seconds_since(start) < 60);
  CHECK_ERROR_HAS(stop.seconds_since(Event()), "devices_test.cpp:", "empty");
}

TEST_CASE("exhausted memory is an error, after which the device still works") {
  CHECK_ERROR_HAS(Row(target(), {std::int64_t{1} << 46}), "devices_test.cpp:", "281474976710656 bytes");
  CHECK(contents(row_of({1, 2})) == Ints{1, 2});
}

TEST_SUITE_END();
