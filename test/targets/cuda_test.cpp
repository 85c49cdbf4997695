// What is particular to CUDA: compiling without a GPU, its errors, externs, wrapping, and the quality of the code.
#include "../benchmarks/gpu_workloads.hpp"
#include "shared_sgemm.hpp"
#include "support/thrown.hpp"
#include "tensor_core_gemm.hpp"
#include "weft/targets/cuda/device.hpp"
#include "weft/targets/cuda/nvrtc.hpp"
#include "weft/weft.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft {
namespace {

namespace cuda = detail::cuda;
using test::has_all;

const Cuda hopper{.arch = "sm_90"};

template <class T> using Formula = Expr<T> (*)(const Expr<T>&);

template <class T> auto build_map(const Cuda& target, Formula<T> formula, Math math = Math::precise) {
  const Dim n{"n"};
  const auto A = placeholder<T>({n}, "A");
  const auto B = compute({n}, [&](const Index& i) { return formula(A[i]); }, "B");
  return build(target, args(A, B), Options{.math = math});
}

Expr<int> doubled(const Expr<int>& x) { return x * 2; }
Expr<int> through_preamble(const Expr<int>& x) { return call_pure_extern<int>("own", x); }

/// Applies `own` to 1, 2 and 3, given its body.
std::vector<int> run_own(const std::string& body, Cuda target = {}) {
  target.preamble = "__device__ int own(int x) { " + body + " }";
  std::vector<int> result(3);
  build_map<int>(target, through_preamble)(std::vector{1, 2, 3}, result);
  return result;
}

std::size_t count(const std::string& text, const std::string& part) {
  std::size_t found = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++found;
  return found;
}

/// What NVRTC makes of a kernel's source for sm_90.
struct Report {
  explicit Report(const std::string& source) {
    const cuda::Compilation compilation(source, cuda::Architecture::named("sm_90"), {"--ptxas-options=-v"});
    ptx = compilation.ptx();
    log = compilation.log();
  }

  bool keeps_to_registers() const {
    const std::size_t functions = count(log, "bytes stack frame");
    return functions > 0 && count(log, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads") == functions;
  }

  std::string ptx;
  std::string log;
};

CUcontext current_context() {
  CUcontext context = nullptr;
  REQUIRE(cuda::driver_api().library.find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")(&context) == CUDA_SUCCESS);
  return context;
}

TEST_SUITE_BEGIN("cuda without a device");

TEST_CASE("with an architecture, CUDA builds and gives its source, and only the call fails") {
  CHECK(!available(Cuda{}));
  CHECK(!available(hopper));
  const auto kernel = build_map<int>(hopper, doubled);
  CHECK(has_all(kernel.source(), {"__global__", "B_kernel(const int* A, int* B, int n)"}));
  std::vector<int> result(1);
  CHECK_ERROR_HAS(kernel(std::vector{1}, result), "NVIDIA GPU");
  CHECK_ERROR_HAS(build_map<int>(Cuda{}, doubled), "cuda_test.cpp:", "NVIDIA GPU");
  CHECK_ERROR_HAS((DeviceArray<int, 1>(Cuda{}, {1})), "cuda_test.cpp:", "NVIDIA GPU");
}

TEST_CASE("an architecture that NVRTC lacks is refused, with those that it has") {
  for (const char* arch : {"sm_20", "90", "sm_90x", "sm_", "gfx_90", "sm_90 -G"})
    CHECK_ERROR_HAS(build_map<int>(Cuda{.arch = arch}, doubled), "cuda_test.cpp:", arch, "sm_80, ");
}

TEST_CASE("a mistake in the preamble, or a missing extern, comes with NVRTC's log") {
  CHECK_ERROR_HAS(run_own("return y;", hopper), "cuda_test.cpp:", "preamble", "identifier \"y\" is undefined");
  CHECK_ERROR_HAS(build_map<int>(hopper, through_preamble), "identifier \"own\" is undefined");
}

TEST_CASE("CUDA's own functions serve only where their bounds are tight enough") {
  constexpr Formula<float> formula = [](const Expr<float>& x) {
    return exp(x) + rint(x) + erfc(x) + cast<float>(clz(cast<int>(x)));
  };
  const std::string precise = build_map<float>(hopper, formula).source();
  CHECK(has_all(precise, {" expf(", "rintf(", "__clz("}));
  CHECK(count(precise, "erfcf(") + count(precise, "__expf(") == 0);
  CHECK(count(build_map<float>(hopper, formula, Math::fast).source(), "__expf(") > 0);
}

TEST_CASE("an element-wise kernel moves 16 bytes at a time, and spills nothing") {
  const Report report(build_map<float>(hopper, [](const Expr<float>& x) { return 2 * x + 1; }).source());
  CHECK_MESSAGE(has_all(report.ptx, {"ld.global.v4.", "st.global.v4.", "fma.rn.f32"}), report.ptx);
  CHECK_MESSAGE(report.keeps_to_registers(), report.log);
}

TEST_CASE("an index that may be negative is divided by a positive number in 32 bits") {
  const Dim n{"n"};
  const auto B = compute({n}, [&](const Index& i) { return cast<int>(floordiv(i - 2, 10)); }, "B");
  const std::string loops = build(hopper, args(B)).loops();
  const std::size_t usual = loops.find("\nfunction B(");
  CHECK_MESSAGE(count(loops.substr(usual, loops.find("\nfunction B.", usual) - usual), "i64(") == 0, loops);
}

TEST_CASE("strict math contracts nothing") {
  const Report report(build_map<float>(hopper, [](const Expr<float>& x) { return x * x + 1; }, Math::strict).source());
  CHECK(count(report.ptx, "fma.") == 0);
  CHECK(count(report.ptx, "mul.rn.f32") > 0); // without a rounding mode, ptxas would be free to contract it
}

TEST_CASE("a tiled matrix product loads 16 bytes at a time, and keeps its tile in registers") {
  const Dim M{"M"}, N{"N"}, K{"K"};
  const auto A = placeholder<float>({M, K}, "A");
  const auto B = placeholder<float>({K, N}, "B");
  const auto r = reduce_axis(K);
  const auto C = compute({M, N}, [&](const Index& y, const Index& x) { return sum(A(y, r) * B(r, x), r); }, "C");
  const auto [i, j, k, io, ii, jo, ji] = axes<"i", "j", "k", "io", "ii", "jo", "ji">();
  const auto [ti, tj, ri, rj, ko, ki] = axes<"ti", "tj", "ri", "rj", "ko", "ki">();
  const auto [acc, out] = cache_write(C);
  const auto grid = schedule(out, i, j)
                        .tile(i, j, io, jo, ii, ji, 128, 128)
                        .tile(ii, ji, ti, tj, ri, rj, 8, 8)
                        .bind(io, block_y)
                        .bind(jo, block_x)
                        .bind(ti, thread_y)
                        .bind(tj, thread_x);
  const auto steps = schedule(acc, i, j, k).split(k, ko, ki, 8).reorder(ko, ki, i, j).compute_at(grid, tj);
  const auto fetch_a = schedule(cache_read(A, Scope::shared, acc), i, j).compute_at(steps, ko).cooperative(4);
  const auto fetch_b = schedule(cache_read(B, Scope::shared, acc), i, j).compute_at(steps, ko).cooperative(4);
  const std::string source = build(hopper, args(A, B, C), grid, steps, fetch_a, fetch_b).source();
  CHECK(has_all(source, {"__launch_bounds__(256)", "__shared__", "__syncthreads();"}));
  const Report report(source);
  CHECK_MESSAGE(has_all(report.ptx, {"ld.global.nc.v4.", "st.shared.v4.", "ld.shared.v4."}), source);
  CHECK(count(report.ptx, "ld.shared.v4.") >= 32); // all that the 8 steps of a whole tile read
  CHECK_MESSAGE(report.keeps_to_registers(), report.log);
}

TEST_CASE("totals that pass through memory leave shared memory to the tiles that ask for it") {
  const auto A = placeholder<std::int8_t>({65'536, 256}, "A"), B = placeholder<std::int8_t>({64, 256}, "B");
  const auto r = reduce_axis(256);
  const auto C = compute({65'536, 64}, [&](auto y, auto x) { return sum(cast<int>(A(y, r)) * cast<int>(B(x, r)), r); });
  const auto padded = compute({65'538, 64}, [&](auto y, auto x) { return constant_exterior(C, 0)(y, x); });
  CHECK(has_all(build(hopper, args(A, B, padded)).loops(), {"A.shared", "B.shared", "matrix_product"}));
}

TEST_CASE("a product on tensor cores feeds them by ldmatrix and cp.async, and keeps its totals in registers") {
  const Report report(example::build_tensor_core_gemm(Cuda{.arch = "compute_90"}).source());
  CHECK(count(report.ptx, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32") >= 64);
  CHECK(count(report.ptx, "ldmatrix.sync.aligned.m8n8.x4") >= 16);
  CHECK(count(report.ptx, "cp.async.cg.shared.global") >= 8);
  CHECK(has_all(report.log, {"37888 bytes smem"})); // the operands' tiles, and none of the result
  CHECK_MESSAGE(report.keeps_to_registers(), report.log);
  CHECK_ERROR_HAS(example::build_tensor_core_gemm(Cuda{.arch = "sm_75"}), "no tensor cores", "8.0");
}

TEST_CASE("the benchmark's kernels load 16 bytes at a time, and use no local memory") {
  const std::pair<AnyKernel, bool> kernels[] = {{bench::build_gpu_chain(hopper), true},
                                                {bench::build_gpu_transpose(hopper), true},
                                                {bench::build_gpu_sum(hopper), false},
                                                {bench::build_gpu_row_sums(hopper), false},
                                                {example::build_shared_sgemm(hopper), true}};
  for (const auto& [kernel, stores_vectors] : kernels) {
    const std::string source = kernel.source();
    INFO(source);
    const Report report(source);
    CHECK(count(report.ptx, "ld.global.v4.") + count(report.ptx, "ld.global.nc.v4.") > 0);
    if (stores_vectors) CHECK(count(report.ptx, "st.global.v4.") > 0);
    CHECK(count(report.ptx, ".local") == 0);
    CHECK_MESSAGE(report.keeps_to_registers(), report.log);
  }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("cuda");

TEST_CASE("a kernel calls CUDA's built-ins and the preamble's functions") {
  CHECK(run_own("return __popc(x) + 10 * x;") == std::vector{11, 21, 32});
  const auto kernel =
      build_map<float>(Cuda{}, [](const Expr<float>& x) { return call_pure_extern<float>("__expf", x); });
  std::vector<float> result(1);
  kernel(std::vector{1.F}, result);
  CHECK(result[0] == doctest::Approx(2.718282));
}

TEST_CASE("a missing device and exhausted memory are named") {
  CHECK(!available("cuda:99"));
  CHECK_ERROR_HAS(build_map<int>(Cuda{.device = 99}, doubled), "cuda_test.cpp:", "no CUDA device 99");
  CHECK_ERROR_HAS((DeviceArray<int, 1>(Cuda{}, {std::int64_t{1} << 40})), "out of memory", "4398046511104 bytes");
}

TEST_CASE("a kernel runs on the caller's memory and stream, and leaves the caller's context current") {
  const cuda::DriverApi& api = cuda::driver_api();
  const auto kernel = build_map<int>(Cuda{}, doubled);
  CHECK(current_context() == nullptr);

  CUcontext primary = cuda::find_gpu(0).context();
  const cuda::Current current(primary);
  cuda::InContext<CUdeviceptr, &cuda::DriverApi::release> memory(primary);
  cuda::InContext<CUstream, &cuda::DriverApi::destroy_stream> stream(primary);
  std::vector values{1, 2, 3, 0, 0, 0};
  const std::size_t bytes = values.size() * sizeof(int);
  api.allocate(&memory.handle, bytes);
  api.create_stream(&stream.handle, CU_STREAM_NON_BLOCKING);
  auto both = DeviceArray<int, 1>::wrap(Cuda{}, memory.handle, {6});
  const Stream wrapped(Cuda{}, stream.handle);

  api.upload(memory.handle, values.data(), bytes, stream.handle);
  kernel.launch(wrapped, both.slice(0, 0, 3), both.slice(0, 3, 6));
  api.download(values.data(), memory.handle, bytes, stream.handle);
  api.wait_for_stream(stream.handle);
  CHECK(values == std::vector{1, 2, 3, 2, 4, 6});
  CHECK(current_context() == primary);

  using Ints = DeviceArray<int, 1>;
  CHECK_ERROR_HAS(kernel(Ints::wrap(Cuda{}, memory.handle + 4, {3}), both.slice(0, 0, 3)), "overlap");
  CHECK_ERROR_HAS(Ints::wrap(Cuda{}, values.data(), {6}), "cuda_test.cpp:", "CUDA did not allocate");
  CHECK_ERROR_HAS(Ints::wrap(Cuda{}, memory.handle, {1 << 30}), "ends after");
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("cuda stand-ins");

TEST_CASE("a device that is newer than NVRTC gets PTX, and refuses a cubin") {
  CHECK(run_own("return -x;", Cuda{.device = 1}) == std::vector{-1, -2, -3});
  CHECK(available(Cuda{.device = 1, .arch = "compute_80"}));
  CHECK(!available(Cuda{.device = 1, .arch = "sm_90"}));
  CHECK_ERROR_HAS(run_own("return -x;", Cuda{.device = 1, .arch = "sm_90"}), "cuModuleLoadData failed",
                  "CUDA_ERROR_NO_BINARY_FOR_GPU", "Leave Cuda::arch empty");
}

TEST_CASE("memory and streams of another device cannot be wrapped") {
  const detail::Ref<detail::Allocation> memory = cuda::find_gpu(1).allocate(4);
  const cuda::StreamQueue queue(cuda::find_gpu(1).context());
  CHECK_ERROR_HAS((DeviceArray<int, 1>::wrap(Cuda{}, cuda::address_of({memory.get()}), {1})), "Cuda{.device = 1}");
  CHECK_ERROR_HAS(Stream(Cuda{}, queue.stream()), "another context");
}

TEST_CASE("the stand-ins catch what a GPU might let pass") {
  for (const char* body : {"if (x == 1) __syncthreads(); return x;", "return x * 0x7fffffff;",
                           "__shared__ int two[2]; two[x] = 1; return two[1];"})
    CHECK_ERROR_HAS(run_own(body), "cuStreamSynchronize failed with CUDA_ERROR_LAUNCH_FAILED");
  CHECK_ERROR_HAS(run_own("int unused; return x;"), "allows no warning");
}

TEST_SUITE_END();

} // namespace
} // namespace weft
