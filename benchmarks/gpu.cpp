// Times kernels on the first CUDA device, by its own clock, against its copy and cuBLAS. Each result is checked first.
//
//   gpu_benchmark [SIDE [FILTER...]]      matrices are SIDE x SIDE, 4096 by default; the copied ones twice that
//
// It exits with 1 if a row misses its target, and with 2 after an error or a wrong result.
#include "gpu_workloads.hpp"
#include "nvidia.hpp"
#include "report.hpp"
#include "shared_sgemm.hpp"
#include "tensor_core_gemm.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {
namespace {

using namespace weft;
using Floats = std::vector<float>;

void require(bool is_right, const std::string& row) {
  if (!is_right) throw std::runtime_error(row + " gave a wrong result");
}

/// Integers from -1 to 1, mostly in no pattern, so that sums of them and of their products are exact in any order.
Floats small_integers(std::size_t count, unsigned seed) {
  Floats numbers(count);
  for (float& number : numbers)
    number = static_cast<float>(((seed = seed * 1'664'525U + 1'013'904'223U) >> 16) % 3) - 1;
  return numbers;
}

template <class To, class From> std::vector<To> converted(const std::vector<From>& numbers) {
  std::vector<To> result(numbers.size());
  std::transform(numbers.begin(), numbers.end(), result.begin(), [](From number) { return To(number); });
  return result;
}

template <class T, std::size_t Rank> Floats contents(const DeviceArray<T, Rank>& array) {
  std::vector<T> numbers(array.size());
  array.download(numbers);
  return converted<float>(numbers);
}

class GpuRows {
public:
  GpuRows(Report& report, int side) : report_(report), side_(side) {}

  /// A kernel that only reads has half a copy's traffic, so it is held against half a copy's time.
  void time_memory_traffic() {
    const int side = 2 * side_;
    const auto length = static_cast<std::size_t>(side), count = length * length;
    const NvidiaArray<float> source(count), target(count);
    auto a = DeviceArray<float, 2>::wrap(Cuda{}, source.data(), {side, side});
    auto b = DeviceArray<float, 2>::wrap(Cuda{}, target.data(), {side, side});
    auto all_a = DeviceArray<float, 1>::wrap(Cuda{}, source.data(), {count});
    auto all_b = DeviceArray<float, 1>::wrap(Cuda{}, target.data(), {count});
    const Floats given = small_integers(count, 1);
    a.upload(given);

    const Sampler copy = sampler([&] { target.copy_from(source); });
    const auto row = [&](const std::string& name, double passes, const std::function<void()>& launch,
                         const std::function<bool()>& is_right) {
      if (!report_.wants(name)) return;
      launch();
      stream_.wait();
      require(is_right(), name);
      const Unit bandwidth{"GB/s", 0, passes * static_cast<double>(count * sizeof(float)) / 1e9};
      report_.compare(name, "copy", in_turn(sampler(launch), [&] { return copy() * passes / 2; }), bandwidth, 0.9);
    };
    const auto holds = [&](const Floats& result, const auto& expected) {
      for (std::size_t i = 0; i < result.size(); ++i)
        if (result[i] != expected(i)) return false;
      return true;
    };
    const auto sum_of = [&](std::size_t first, std::size_t terms) {
      return std::accumulate(&given[first], &given[first] + terms, 0.f);
    };

    const auto chain = build_gpu_chain(Cuda{});
    row(
        "element-wise", 2, [&] { chain.launch(stream_, all_a, all_b); },
        [&] { return holds(contents(b), [&](std::size_t i) { return std::max(given[i] * 2 + 1, 0.5f); }); });

    const auto transpose = build_gpu_transpose(Cuda{});
    row(
        "transposition", 2, [&] { transpose.launch(stream_, a, b); },
        [&] { return holds(contents(b), [&](std::size_t i) { return given[i % length * length + i / length]; }); });

    const auto sum = build_gpu_sum(Cuda{});
    DeviceArray<float, 0> total(Cuda{}, {});
    row("sum", 1, [&] { sum.launch(stream_, all_a, total); }, [&] { return contents(total)[0] == sum_of(0, count); });

    const auto row_sums = build_gpu_row_sums(Cuda{});
    DeviceArray<float, 1> sums(Cuda{}, {side});
    row(
        "sums of rows", 1, [&] { row_sums.launch(stream_, a, sums); },
        [&] { return holds(contents(sums), [&](std::size_t i) { return sum_of(i * length, length); }); });
  }

  template <class T, class Build> void time_product(const std::string& kind, const Build& build, double target) {
    const std::string name = kind + " " + std::to_string(side_);
    if (!report_.wants(name)) return;
    const auto count = static_cast<std::size_t>(side_) * static_cast<std::size_t>(side_);
    const NvidiaArray<T> left(count), right(count), theirs(count);
    auto a = DeviceArray<T, 2>::wrap(Cuda{}, left.data(), {side_, side_});
    auto b = DeviceArray<T, 2>::wrap(Cuda{}, right.data(), {side_, side_});
    DeviceArray<T, 2> ours(Cuda{}, {side_, side_});
    a.upload(converted<T>(small_integers(count, 2)));
    b.upload(converted<T>(small_integers(count, 3)));

    const auto product = build();
    const Cublas cublas;
    const auto with_weft = [&] { product.launch(stream_, a, b, ours); };
    const auto with_cublas = [&] { cublas.multiply(left, right, theirs, side_); };
    with_weft();
    with_cublas();
    stream_.wait();
    require(contents(ours) == contents(DeviceArray<T, 2>::wrap(Cuda{}, theirs.data(), {side_, side_})), name);
    const Unit rate{"TFLOP/s", 0, 2e-12 * static_cast<double>(count) * side_};
    report_.compare(name, "cuBLAS", in_turn(sampler(with_weft), sampler(with_cublas)), rate, target);
  }

private:
  /// One launch warms up, and keeps the device busy while the timed ones queue behind it.
  Sampler sampler(const std::function<void()>& launch) {
    return [this, launch] {
      constexpr int runs = 10;
      launch();
      const Event start = stream_.record();
      for (int run = 0; run < runs; ++run) launch();
      const Event stop = stream_.record();
      stream_.wait();
      return stop.seconds_since(start) / runs;
    };
  }

  Report& report_;
  int side_;
  Stream stream_{Cuda{}, CUstream{}};
};

} // namespace
} // namespace bench

int main(int argc, char** argv) try {
  std::printf("On %s\n", weft::Target(weft::Cuda{}).device_name().c_str());
  bench::Report report({argv + std::min(argc, 2), argv + argc});
  bench::GpuRows rows(report, argc > 1 ? std::stoi(argv[1]) : 4096);
  rows.time_memory_traffic();
  rows.time_product<float>("sgemm", [] { return example::build_shared_sgemm(weft::Cuda{}); }, 0.85);
  rows.time_product<weft::f16>("f16 gemm", [] { return example::build_tensor_core_gemm(weft::Cuda{}); }, 0.6);
  if (report.rows() == 0) throw std::runtime_error("no row has such a name");
  return report.misses() == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
