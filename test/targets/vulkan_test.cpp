// What is particular to the Vulkan target: its source, its extern calls, its drivers' limits and the caller's handles.
#include "support/printed.hpp"
#include "support/thrown.hpp"
#include "weft/vulkan.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft {
namespace {

TEST_SUITE_BEGIN("vulkan");

using Integers = std::vector<std::int32_t>;

template <class T, class Function> auto mapping(const Function& function) {
  const auto A = placeholder<T>({Dim("n")}, "samples");
  const auto B = compute(A.shape(), [&](auto i) { return function(A[i]); }, "results");
  return build(Vulkan{}, args(A, B), Options{.name = "mapping"});
}

bool has(const std::string& source, const std::string& part) { return test::has_all(source, {part}); }

TEST_CASE("the source has the user's names, and only the capabilities that it uses") {
  const std::string plain = mapping<std::uint32_t>([](auto x) { return clz(x); }).source();
  CHECK_MESSAGE(test::has_all(plain, {"OpEntryPoint GLCompute", "%samples", "%results", "FindUMsb"}), plain);
  for (const char* unused : {"Int8", "Int16", "Float64", "BitAccess", "GroupNonUniform", "Preserve", "OpExtension"})
    CHECK_MESSAGE(!has(plain, unused), unused);

  const std::string mixed = mapping<std::uint8_t>([](auto x) { return cast<double>(x) / 3.0 + 1.0; }).source();
  CHECK(test::has_all(mixed,
                      {"Int8", "StorageBuffer8BitAccess", "Float64", "SignedZeroInfNanPreserve 64", "NoContraction"}));
  CHECK(!has(mixed, "Int16"));
  CHECK(has(mapping<float>([](auto x) { return x * x + 1.F; }).source(), "Fma"));
}

TEST_CASE("an extern call names a GLSL.std.450 instruction") {
  std::vector<float> results(3);
  mapping<float>([](auto x) {
    return call_pure_extern<float>("Ldexp", call_pure_extern<float>("FClamp", x, 1.F, 3.F), 2);
  })(std::vector{0.F, 2.5F, 9.F}, results);
  CHECK(results == std::vector{4.F, 10.F, 12.F});

  const auto calling = [](const char* name, auto... more) {
    return mapping<float>([&](auto x) { return call_pure_extern<float>(name, x, more...); });
  };
  CHECK_ERROR_HAS(calling("exp"), "vulkan_test.cpp", "no function 'exp'", "such as 'Exp'");
  CHECK_ERROR_HAS(calling("Pow"), "'Pow' as f32(f32)", "2 operands");
  CHECK_ERROR_HAS(calling("Pow", 2.0), "f32(f32, f64)");
  CHECK_ERROR_HAS(calling("FindUMsb"), "i32 or u32");
}

TEST_CASE("print writes a line for each element that reaches it") {
  const auto kernel = mapping<std::int32_t>([](auto x) {
    const auto twice = after(print("{}% {} {} {}", -x, cast<float>(x) / 8, ~std::uint64_t{0}, 0.1), x + x);
    return select(x == 3, twice, 0);
  });
  Integers results(4);
  const std::string line = "-3% 0.375 18446744073709551615 0.10000000000000001\n";
  CHECK(test::printed_by([&] { kernel(Integers{3, 1, 2, 3}, results); }) == line + line);
  CHECK(results == Integers{6, 0, 0, 6});
}

TEST_CASE("a device that does not exist is named, with those that do") {
  CHECK(available("vulkan:0"));
  CHECK(!available(Vulkan{.device = 99}));
  CHECK_ERROR_HAS((DeviceArray<float, 1>(Vulkan{.device = 99}, {1})), "no Vulkan device 99", "Choose from 0");
  CHECK_ERROR_HAS((DeviceArray<float, 1>(Vulkan{}, {std::int64_t{1} << 31})), "8589934592 bytes",
                  "maxMemoryAllocationSize");
}

template <std::size_t... Is> void check_scalars(std::index_sequence<Is...>) {
  const std::array scalars{param<std::int32_t>(std::to_string(Is))...};
  const auto small = param<std::int8_t>();
  const auto large = param<std::int64_t>();
  const auto total = compute({}, [&] { return large * small + (... + (scalars[Is] * int{Is + 1})); });
  std::vector<std::int64_t> result(1);
  build(Vulkan{}, args(scalars[Is]..., small, large, total))(int{Is + 1}..., std::int8_t{-2}, std::int64_t{1} << 40,
                                                             result);
  CHECK(result[0] == 116'795 - (std::int64_t{1} << 41));
}

TEST_CASE("there may be more scalars than push constants hold") { check_scalars(std::make_index_sequence<70>()); }

TEST_CASE("a buffer may be larger than lavapipe's storage range") {
  constexpr std::int64_t last = std::int64_t{1} << 25;
  const auto A = placeholder<std::int32_t>({last + 1});
  DeviceArray<std::int32_t, 1> large(Vulkan{}, {last + 1});
  large.slice(0, last, last + 1).upload(Integers{7});
  Integers result(1);
  build(Vulkan{}, args(A, compute({1}, [&](auto i) { return A[i + last]; })))(large, result);
  CHECK(result[0] == 7);
}

TEST_CASE("more small arrays can live than a driver has allocations") {
  std::vector<DeviceArray<std::int32_t, 1>> arrays(5'000);
  for (auto& array : arrays) array = DeviceArray<std::int32_t, 1>(Vulkan{}, {16});
  arrays[4'321].upload(Integers(16, 9));
  for (const std::size_t i : {4'320U, 4'321U, 4'322U}) CHECK(arrays[i].download()[15] == (i == 4'321 ? 9 : 0));
}

TEST_CASE("a launch is right, or refused if the driver cuts its loops short") {
  // Each thread counts, in two loops whose bounds are data.
  const auto bounds = placeholder<std::int32_t>({Dim("n")});
  const auto counts = compute(
      bounds.shape(),
      [&](auto x) {
        const auto r = reduce_axis(bounds[x]), s = reduce_axis(bounds[x]);
        return sum(cast<std::int32_t>((r ^ s) & 1), r, s);
      },
      "counts");
  const auto [i, j, k] = axes<"i", "j", "k">();
  const auto kernel = build(Vulkan{}, args(bounds, counts), schedule(counts, i, j, k));
  const bool is_faulty = has(kernel.source(), "%report");

  Integers results(3, -1);
  if (is_faulty) {
    CHECK_ERROR_HAS(kernel(Integers{2, 300, 4}, results), "vulkan_test.cpp", "lavapipe", "65535 iterations");
    CHECK(results == Integers(3, -1));
  } else {
    kernel(Integers{2, 300, 4}, results);
    CHECK(results == Integers{2, 45'000, 8});
  }
  kernel(Integers{2, 250, 4}, results);
  CHECK(results == Integers{2, 31'250, 8});
}

/// Made before the driver is loaded, and so destroyed after its static variables.
std::vector<std::pair<Kernel<In<float, 1>, Out<float, 1>>, Stream>> left_at_exit;

TEST_CASE("a kernel and a busy stream may outlive main") {
  static std::vector<float> input(1'000, 1), output(1'000);
  const auto& [kernel, stream] =
      left_at_exit.emplace_back(mapping<float>([](auto x) { return x + x; }), Stream(Vulkan{}));
  CHECK_NOTHROW(kernel.launch(stream, input, output));
}

TEST_SUITE_END();

} // namespace
} // namespace weft
