// The data that weft and its peers work on, and plain loops that check what they make of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

inline void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

/// Starts each buffer on a cache line, so that no side gains from where the heap happens to put it.
template <class T> struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t line{64};

  LineAllocator() = default;
  template <class U> explicit LineAllocator(const LineAllocator<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), line)); }
  void deallocate(T* pointer, std::size_t) { ::operator delete(pointer, line); }
  bool operator==(const LineAllocator&) const = default;
};

template <class T> using Buffer = std::vector<T, LineAllocator<T>>;

inline std::size_t area(int rows, int columns) {
  return static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns);
}

/// Pseudo-random integers in [lowest, lowest + span). Floats that hold small integers add and multiply exactly in any
/// order, so every check here can demand equality.
template <class T> Buffer<T> small_integers(std::size_t count, int lowest, int span, std::uint64_t seed) {
  Buffer<T> result(count);
  for (T& element : result) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    element = static_cast<T>(lowest + static_cast<int>(seed >> 33) % span);
  }
  return result;
}

inline Buffer<float> not_numbers(std::size_t count) {
  Buffer<float> result(count, std::numeric_limits<float>::quiet_NaN());
  return result;
}

/// c = a b, all row-major.
struct Product {
  int m, n, k;
  Buffer<float> a = small_integers<float>(area(m, k), -8, 17, 1);
  Buffer<float> b = small_integers<float>(area(k, n), -8, 17, 2);
  Buffer<float> c = not_numbers(area(m, n));

  double gigaflop() const { return 2e-9 * m * n * k; }

  void check() const {
    Buffer<float> expected(c.size());
    for (int i = 0; i < m; ++i)
      for (int r = 0; r < k; ++r)
        for (int j = 0; j < n; ++j)
          expected[area(i, n) + area(j, 1)] += a[area(i, k) + area(r, 1)] * b[area(r, n) + area(j, 1)];
    require(c == expected, "the matrix product is wrong");
  }
};

/// y = 2 x + 1.
struct Affine {
  int size;
  Buffer<float> x = small_integers<float>(area(size, 1), -100, 201, 3);
  Buffer<float> y = not_numbers(x.size());

  void check() const {
    for (std::size_t i = 0; i < x.size(); ++i) require(y[i] == 2 * x[i] + 1, "the element-wise result is wrong");
  }
};

inline constexpr int tiny_size = 8;

/// The mean of three along each row and then along each column, on the image size of Halide's own blur application.
struct Blur {
  static constexpr int height = 1922, width = 2568;
  static constexpr int blurred_height = height - 2, blurred_width = width - 8;
  static constexpr int strip_rows = 32, lanes = 16;

  Buffer<std::uint16_t> image = small_integers<std::uint16_t>(area(height, width), 0, 4096, 4);
  Buffer<std::uint16_t> blurred = Buffer<std::uint16_t>(area(blurred_height, blurred_width), 0xffff);

  void check() const {
    const auto across = [&](int y, int x) {
      const std::uint16_t* first = image.data() + area(y, width) + x;
      return (first[0] + first[1] + first[2]) / 3;
    };
    const std::uint16_t* pixel = blurred.data();
    int wrong = 0;
    for (int y = 0; y < blurred_height; ++y)
      for (int x = 0; x < blurred_width; ++x)
        wrong += *pixel++ != (across(y, x) + across(y + 1, x) + across(y + 2, x)) / 3;
    require(wrong == 0, "the blur is wrong");
  }
};

} // namespace bench
