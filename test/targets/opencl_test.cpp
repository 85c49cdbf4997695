// What only the OpenCL target has: its dialect, its missing features, and the caller's own handles.
#include "support/thrown.hpp"
#include "weft/targets/opencl/api.hpp"
#include "weft/targets/opencl/dialect.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

using namespace weft;

namespace {

using Ints = std::vector<int>;
using Row = DeviceArray<int, 1>;

auto build_increment(const Target& target) {
  auto A = placeholder<int>({Dim{"n"}}, "A");
  return build(target, args(A, compute(A.shape(), [&](auto i) { return A[i] + 1; }, "B")));
}

/// A program's own use of OpenCL.
struct Caller {
  cl::Context context{cl_device_type{CL_DEVICE_TYPE_DEFAULT}};
  OpenCL target{.context = context()};

  cl::Buffer buffer_of(Ints numbers) const {
    return {context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, numbers.size() * sizeof(int), numbers.data()};
  }
};

} // namespace

TEST_SUITE_BEGIN("opencl");

TEST_CASE("opencl: products are not contracted, and halves need no extension") {
  auto A = placeholder<float>({3}, "values");
  auto B = compute({}, [&] { return A[0] * A[1] + A[2]; });
  auto H = compute({3}, [&](auto i) { return cast<f16>(A[i]) * cast<f16>(A[i]); });
  const auto kernel = build(OpenCL{}, args(A, B, H), Options{.name = "mixed", .math = Math::strict});
  float sum = -1;
  std::array<f16, 3> squares{};
  kernel(std::array{1 + 0x1p-12F, 1 + 0x1p-12F, -1 - 0x1p-11F}, sum, squares);
  CHECK(sum == 0); // fused, it would be 2^-24
  CHECK(static_cast<float>(squares[2]) == 1);
  const std::string source = kernel.source();
  CHECK(test::has_all(source, {"FP_CONTRACT OFF", "kernel void", "global const float* restrict values", "vload_half"}));
  CHECK(source.find("cl_khr_fp") == std::string::npos);
}

TEST_CASE("opencl: built-ins serve only where their bound is tight enough") {
  auto x = param<float>("x");
  const std::string source =
      build(OpenCL{}, args(x, compute({}, [&] { return sin(x) + erf(x) + pow(x, x); }))).source();
  CHECK(source.find("sin(x)") != std::string::npos);
  CHECK(source.find("erf(") == std::string::npos);
  CHECK(source.find("pow(") == std::string::npos);
}

TEST_CASE("opencl: extern calls reach built-ins and the preamble") {
  auto x = param<int>("x");
  auto B = compute({}, [&] { return call_pure_extern<int>("triple", call_pure_extern<int>("mad24", x, x, 1)); });
  int result = 0;
  build(OpenCL{.preamble = "int triple(int x) { return 3 * x; }"}, args(x, B))(4, result);
  CHECK(result == 51);
  CHECK_ERROR_HAS(build(OpenCL{.preamble = "int triple(int x) { return y; }"}, args(x, B)),
                  "opencl_test.cpp:", "cannot compile", "'y'");
}

TEST_CASE("opencl: a microkernel's function gets private memory, inside and at an edge") {
  auto a = placeholder<int>({2});
  auto pair = microkernel(compute({2}, [&](auto x) { return -a[x]; }), a).body([](auto to, auto from) {
    return call_extern<void>("negate", to.address(), from.address());
  });
  auto A = placeholder<int>({3});
  auto B = compute({3}, [&](auto x) { return -A[x]; });
  auto [i] = axes<"i">();
  const OpenCL device{.preamble = "void negate(int* to, const int* from) { to[0] = -from[0]; to[1] = -from[1]; }"};
  std::vector<int> data{1, 2, 3}, result(3);
  build(device, args(A, B), schedule(B, i).tensorize(i, pair))(data, result);
  CHECK(result == std::vector<int>{-1, -2, -3});
}

TEST_CASE("opencl: a missing feature is named") {
  using namespace detail;
  const auto name = [](const opencl::Features& features, Math mode, Type type) {
    return opencl::OpenClC(features, mode).type_name(type);
  };
  const opencl::Features flushes{.device_name = "Tiny", .limits = {}, .infinities = true};
  const opencl::Features finite{.device_name = "Tiny", .limits = {}, .subnormals = true};
  CHECK_ERROR_HAS(name(flushes, Math::fast, type_of<double>), "'Tiny'", "cl_khr_fp64");
  CHECK_ERROR_HAS(name(flushes, Math::precise, type_of<float>), "subnormal", "Math::fast");
  CHECK_ERROR_HAS(name(finite, Math::strict, type_of<float>), "CL_FP_INF_NAN");
  CHECK(name(flushes, Math::fast, type_of<float>) == "float");
  CHECK(name(flushes, Math::strict, index_type) == "long");
  CHECK_ERROR_HAS(Target("opencl:first"), "opencl_test.cpp:", "number", "'first'");
}

TEST_CASE("opencl: 64-bit atomics need their extensions") {
  using namespace detail;
  const opencl::Features none{.device_name = "Tiny", .limits = {}};
  const Ref<Buffer> cells = share(Buffer("cells", index_type, BufferRole::output));
  const Value update = native_atomic(Atomic::add, index_type, {address(cells, index(0)), index(1)});
  CHECK_ERROR_HAS(opencl::OpenClC(none, Math::precise).native(update, {"cells", "1L"}), "'Tiny'",
                  "cl_khr_int64_base_atomics");
  // Without the second extension, min becomes a loop around compare-exchange.
  const auto has_rule = [&](Atomic kind) {
    return any_of(opencl::atomic_rules(none),
                  [&](const Rule& rule) { return rule.type == index_type && rule.operation == name_of(kind); });
  };
  CHECK(has_rule(Atomic::compare_exchange));
  CHECK_FALSE(has_rule(Atomic::min));
}

TEST_CASE("opencl: a kernel runs in the caller's buffer, in order with the caller's own work") {
  const Caller caller;
  const cl::CommandQueue queue(caller.context);
  const cl::Buffer buffer = caller.buffer_of({0, 0, 0, 9});
  Row wrapped = Row::wrap(caller.target, buffer(), {3});
  const Stream stream(caller.target, queue());
  Ints numbers{1, 2, 3, 0};
  queue.enqueueWriteBuffer(buffer, CL_FALSE, 0, 3 * sizeof(int), numbers.data());
  build_increment(caller.target).launch(stream, wrapped, wrapped);
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, 4 * sizeof(int), numbers.data());
  CHECK(numbers == Ints{2, 3, 4, 9});
  CHECK_ERROR_HAS(stream.record(), "opencl_test.cpp:", "CL_QUEUE_PROFILING_ENABLE");
}

TEST_CASE("opencl: the caller's handles are checked") {
  const Caller caller;
  const auto increment = build_increment(caller.target);
  cl::Buffer whole = caller.buffer_of(Ints(2'048));
  const cl_buffer_region second_half{4'096, 4'096};
  const cl::Buffer part = whole.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &second_half);
  Row all = Row::wrap(caller.target, whole(), {2'048});
  CHECK_ERROR_HAS(increment(all.slice(0, 1, 1'025), Row::wrap(caller.target, part(), {1'024})), "overlaps");
  CHECK_ERROR_HAS(increment(all.slice(0, 1, 3), Row::wrap(caller.target, whole(), {2})), "overlaps");
  increment(all.slice(0, 0, 1'024), Row::wrap(caller.target, part(), {1'024}));
  CHECK(all.download()[2'047] == 1);

  CHECK_ERROR_HAS(Row::wrap(caller.target, whole(), {2'049}), "opencl_test.cpp:", "8192 bytes", "8196");
  CHECK_ERROR_HAS(Row::wrap(caller.target, nullptr, {1}), "null");
  CHECK_ERROR_HAS(Row::wrap(OpenCL{}, whole(), {1}), "another context");
  CHECK_ERROR_HAS(Stream(OpenCL{}, cl::CommandQueue(caller.context)()), "another context");
  const cl::CommandQueue unordered(caller.context, cl::QueueProperties::OutOfOrder);
  CHECK_ERROR_HAS(Stream(caller.target, unordered()), "out-of-order");
  CHECK_ERROR_HAS(build_increment(OpenCL{})(all, all), "another device");
}

// Libraries load only once, so each order takes a process: this test, run again with the order in its environment.
TEST_CASE("opencl: the JIT, PoCL and lavapipe share a process, in any order") {
  if (const char* const order = std::getenv("WEFT_TEST_ORDER")) {
    std::istringstream names(order);
    Ints count{0};
    std::vector<Kernel<In<int, 1>, Out<int, 1>>> kernels;
    for (std::string name; names >> name;) kernels.emplace_back(build_increment(name))(count, count);
    for (const auto& kernel : kernels) kernel(count, count);
    CHECK(count[0] == 6);
    return;
  }
  std::array<std::string, 3> order{"cpu", "opencl", "vulkan"};
  do {
    const std::string command =
        detail::text("WEFT_TEST_ORDER='{} {} {}' '{}' --minimal '--test-case=opencl: the JIT*'",
                     {order[0], order[1], order[2], std::filesystem::read_symlink("/proc/self/exe").string()});
    CHECK_MESSAGE(std::system(command.c_str()) == 0, command);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_SUITE_END();
