// Views and arrays.
#include "weft/runtime/array.hpp"
#include "weft/runtime/view.hpp"

#include "support/thrown.hpp"

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

using namespace weft;

namespace {
using Pair = std::array<std::int64_t, 2>;
}

TEST_CASE("a view takes extents and strides of any integer types") {
  std::vector<int> data(24);
  std::iota(data.begin(), data.end(), 0);
  const View<const int, 2> dense = view(data.data(), {std::uint8_t{4}, data.size() / 4});
  CHECK(dense.shape() == Pair{4, 6});
  CHECK(dense.strides() == Pair{6, 1});
  CHECK(dense.size() == 24);
  CHECK(dense(2, 3U) == 15);
  CHECK(view(&data[23], {2LL, 3}, {-6, short{-2}})(1, 2) == 13);
  CHECK(view(data.data(), Pair{3, 8})(2, 1) == 17);
  CHECK(view(data.data(), Pair{3, 8}, Pair{1, 3})(2, 1) == 5);
  CHECK(view(&data[7], {})() == 7);
}

TEST_CASE("an array is aligned, zeroed and row-major") {
  Array<std::int16_t, 2> array({3, std::size_t{5}});
  CHECK(reinterpret_cast<std::uintptr_t>(array.data()) % 64 == 0);
  CHECK(std::vector(array.begin(), array.end()) == std::vector<std::int16_t>(15));
  array(2, 1) = 7;
  CHECK(array[11] == 7);
  CHECK(std::span<const std::int16_t>(array)[11] == 7);
  CHECK(array.view()(2, 1) == 7);
  CHECK(Array<bool, 2>(Pair{2, 9}).size() == 18);
  CHECK(Array<float, 1>({4}).size() == 4);
  CHECK(Array<float, 2>{{4, 0}}.empty());
  CHECK(Array<double, 0>()() == 0);
}

TEST_CASE("copying an array copies its elements, and moving it does not") {
  Array<int, 1> original({2});
  original[1] = 5;
  Array<int, 1> copy;
  copy = original;
  original[1] = 6;
  CHECK(copy[1] == 5);
  const int* const elements = original.data();
  const Array<int, 1> moved = std::move(original);
  CHECK(moved.data() == elements);
}

TEST_CASE("an array rejects impossible shapes") {
  CHECK_ERROR_HAS((Array<int, 2>({-1, 0})), "data_test.cpp:", "{-1, 0}");
  CHECK_ERROR_HAS((Array<int, 2>({1LL << 32, 1LL << 32})), "2^47");
}
