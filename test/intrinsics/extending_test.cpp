// Rules, intrinsics that users declare, LLVM's intrinsics by name, and imported IR.
#include "support/sanitizers.hpp"
#include "support/thrown.hpp"
#include "support/workbench.hpp"
#include "weft/lower/gather_stages.hpp"
#include "weft/targets/cpu/link_imports.hpp"

#include <llvm-c/BitWriter.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <tuple>
#include <unistd.h>
#include <vector>

using namespace weft;
using namespace weft::test;

namespace {

using Floats = std::vector<float>;

struct Scale : Intrinsic<float(float, int), double(double, int), float(float, float)> {
  static constexpr const char* name = "scale";
  static auto meaning(auto x, auto n) { return x * static_cast<decltype(x)>(n); }
  static Rules rules() {
    return {rule(Scale{}, [](Expr<double> x, Expr<int> n) { return x * cast<double>(n) + 0.5; }).only_for("cpu"),
            rule(Scale{}, []<class T>(Expr<T> x, Expr<int> n) { return x * cast<T>(n); }),
            rule(Scale{}, [](Expr<float> x, Expr<float>) { return x; }).only_for("cuda")};
  }
};

struct Endless : Intrinsic<int(int)> {
  static constexpr const char* name = "popcount";
  static Rules rules() {
    return rule(Endless{}, [](Expr<int> x) { return call_intrinsic(Endless{}, x); });
  }
};

struct Logarithm : Intrinsic<float(float)> {
  static constexpr const char* name = "log2";
};

/// What `value` has become when lowering for `target` starts.
template <class T>
detail::Value gathered(const char* target, const Input<float, 1>& input, const Expr<T>& value,
                       const Rules& rules = {}) {
  const auto output = compute({}, [&] { return value; });
  const detail::Program program{parameters_of(args(input, output).list), {}, detail::rules_of(rules), {}, {}, target};
  return detail::gather_stages(program).steps.back().definition.values[0];
}

/// As clang writes it without optimisation, for a processor with more features than most.
constexpr const char* from_clang = R"(
  $twice = comdat any
  @bias = global float 1.0
  define linkonce_odr float @twice(float %x) #0 comdat {
    %sum = fadd float %x, %x
    ret float %sum
  }
  define float @kernel(float %x, i8 signext %n) #0 {
    %slot = alloca float
    store float %x, ptr %slot
    %again = load float, ptr %slot
    %doubled = call float @twice(float %again)
    %m = sitofp i8 %n to float
    %b = load float, ptr @bias
    %product = fmul float %doubled, %m
    %result = fadd float %product, %b
    ret float %result
  }
  declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  define i32 @never_called() {
    %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
    ret i32 %thread
  }
  attributes #0 = { noinline optnone "target-cpu"="sapphirerapids" "target-features"="+avx512f,+amx-tile" }
)";

} // namespace

TEST_CASE("rules: one rule serves several built-ins by name, and reaches % and literals") {
  Workbench bench;
  const auto A = bench.input(Floats{1.5F, 7.F});
  const auto B =
      compute(A.shape(), [&](Index i) { return exp(A[i]) + pow(A[i], 2.F) + cast<float>(exp(cast<double>(i))); });
  std::vector<std::string> names;
  const Rules libm =
      rule(std::tuple(op::exp, op::pow), [&](const std::string& name, std::same_as<Expr<float>> auto... x) {
        return call_pure_extern<float>(names.emplace_back(name + "f"), x...);
      });
  CHECK(bench.compiled(B, libm)[0] == std::exp(1.5F) + 2.25F + 1);
  CHECK(names == std::vector<std::string>{"expf", "powf"});

  const Rules for_doubles = rule(std::tuple(op::exp, op::log), [](const std::string&, Expr<double> x) { return x; });
  CHECK(bench.compiled(B, for_doubles)[0] == doctest::Approx(std::exp(1.5) + 2.25));

  const auto C = compute(A.shape(), [&](Index i) { return A[i] % 4.F + Expr<float>(9.F) % 4.F; });
  CHECK(bench.compiled(C, rule(op::fmod, [](Expr<float> x, Expr<float> y) { return x % y + 100; })) ==
        Floats{202.5F, 204});
}

TEST_CASE("rules: a rule for one target beats one for all, and leaves the other targets alone") {
  Workbench bench;
  const auto root = compute({}, [&] { return sqrt(bench.scalar(16.F)); });
  const auto gives = [](float result) { return rule(op::sqrt, [=](Expr<float>) { return Expr<float>(result); }); };
  CHECK(bench.compiled(root, gives(1).only_for("vulkan")) == Floats{4});
  CHECK(bench.compiled(root, gives(1).only_for("cpu"), gives(2)) == Floats{1});
  CHECK(bench.compiled(root, Rules{gives(1), gives(2), gives(3).only_for("cuda").only_for("cpu")}) == Floats{2});
  CHECK_ERROR_HAS(gives(1).only_for("CUDA"), "extending_test.cpp:", "no target named 'CUDA'");
}

TEST_CASE("rules: a declared intrinsic takes the rule of build, then its own for the target, then its portable body") {
  Workbench bench;
  const auto A = bench.input(repeated(Floats{1.5F, -2.F}));
  const auto scaled = [&](auto x, auto n) {
    return compute(A.shape(), [&](Index i) { return call_intrinsic(Scale{}, cast<decltype(x)>(A[i]), n); });
  };
  check_schedules(bench, scaled(0.F, Expr<std::int8_t>(3)), repeated(Floats{4.5F, -6.F}));
  CHECK(bench.compiled(scaled(0.0, 3))[0] == 5.0);
  using Pair = Vec<float, 2>;
  CHECK(bench.compiled(compute({}, [] { return call_intrinsic(Scale{}, Expr<Pair>(Pair{1, 2}), 3); }))[0] ==
        Pair{3, 6});
  CHECK(bench.compiled(scaled(0.0, 3), rule(Scale{}, [](Expr<double> x, Expr<int>) { return -x; }))[0] == -1.5);
  CHECK_ERROR_HAS(bench.compiled(scaled(0.F, 3.F)), "the target 'cpu' has no 'scale' for f32, f32");
  CHECK(gathered("cuda", A, call_intrinsic(Scale{}, A[0], 3.F)) == detail::value_of(A[0]));
  CHECK(gathered("cuda", A, call_intrinsic(Scale{}, cast<double>(A[0]), 3)).is(detail::Kind::mul));

  // It has the name of a built-in, whose rules must not apply.
  const auto endless = compute({}, [] { return call_intrinsic(Endless{}, 7); });
  CHECK_ERROR_HAS(bench.compiled(endless, rule(op::popcount, [](Expr<int> x) { return x; })), "without end");
}

TEST_CASE("rules: a rule replaces only its own intrinsic, and not in a table that it reads") {
  Workbench bench;
  const auto x = bench.scalar(2.F);
  const auto table = compute({4}, [](Index i) { return exp2(cast<float>(i)); });
  CHECK(bench.compiled(compute({}, [&] { return exp2(x) + log2(x); }),
                       rule(op::exp2, [&](Expr<float> y) { return table[cast<int>(y)] * 10; }),
                       rule(Logarithm{}, [](Expr<float> y) { return y * 100; })) == Floats{41});
}

TEST_CASE("rules: a rule with a constant Vec in it applies to each lane") {
  using Bytes = Vec<std::int8_t, 4>;
  using Three = Vec<int, 3>;
  Workbench bench;
  const auto V = bench.input<Three>({{1, 2, 3}});
  const Rules dot = rule(op::abs, [](Expr<int> x) { return dp4a(Bytes{1, 2, 3, 4}, Bytes{5, 6, 7, 8}, x); });
  CHECK(bench.compiled(compute({}, [&] { return abs(V[0]); }), dot)[0] == Three{71, 72, 73});
}

TEST_CASE("rules: a rule reaches the bounds of a reduction, and leaves an extent alone wherever it is used") {
  Workbench bench;
  const Dim n = bench.size(4);
  const auto side = cast<int>(sqrt(cast<float>(n)));
  const Rules larger = rule(op::sqrt, [](Expr<float> x) { return x * 5; });
  const auto k = reduce_axis(side), l = reduce_axis(n);
  CHECK(bench.compiled(compute({}, [&] { return sum(1 + sum(k + l, l), k); }), larger) == Indices{900});

  const auto counts = compute({side}, [](Index i) { return i + 1; });
  CHECK(bench.compiled(compute({}, [&] { return sum(counts[k], k) + repeat_edge(counts)[9]; }), larger) == Indices{5});
}

TEST_CASE("shapes: an output's extent may use intrinsics and 16-bit floats") {
  Workbench bench;
  const Dim n = bench.size(1);
  const auto B = compute({abs(n - 3), cast<int>(cast<f16>(n) * 2)}, [](Index i, Index j) { return 2 * i + j; });
  CHECK(bench.compiled(B) == Indices{0, 1, 2, 3});
  CHECK(bench.compiled(compute({abs(n - 3)}, [](Index i) { return i; })) == Indices{0, 1});
}

TEST_CASE("autoschedule: a sum of long Vecs is not given long vectors") {
  const Dim n{"n"};
  const auto V = placeholder<Vec<f16, 27>>({n});
  const auto k = reduce_axis(n);
  CHECK(has_all(build(Cpu{}, args(V, compute({}, [&] { return sum(V[k], k); }))).source(), {"<54 x float>"}));
}

TEST_CASE("rules: other targets drop a prefetch, and name what only a CPU can call") {
  const auto A = placeholder<float>({4});
  CHECK(gathered("opencl", A, after(prefetch(A[2]), A[0])) == detail::value_of(A[0]));
  CHECK_ERROR_HAS(gathered("cuda", A, call_extern([] { return 1; })), "'cuda' cannot use a C++ callable");
  CHECK_ERROR_HAS(gathered("vulkan", A, call_pure_extern<float>("llvm.fabs", A[0])), "'vulkan'", "'llvm.fabs'");
  CHECK_ERROR_HAS(gathered("opencl", A, call_extern<int>("atoi", "1")), "'opencl'", "host pointer", "'atoi'");
}

TEST_CASE("llvm: intrinsics are called by name") {
  const Dim n{"n"};
  const auto A = placeholder<std::int16_t>({n}, "A");
  const auto B = compute({n}, [&](Index i) {
    const auto twice = call_pure_extern<std::int16_t>("llvm.sadd.sat", A[i], A[i]);
    return after(call_extern<void>("llvm.prefetch", address_of(A[i]), 0, 1, 1),
                 cast<int>(twice) + call_pure_extern<int>("llvm.ctlz.i32", cast<int>(A[i]), false) +
                     call_pure_extern<int>("llvm.fptosi.sat", cast<float>(A[i]) * 0.F));
  });
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  const auto kernel = build(Cpu{}, args(A, B), schedule(B, i).split(i, outer, lanes, 8).vectorize(lanes));
  std::vector<int> b(71);
  kernel(repeated<std::int16_t>({0, 1, 20'000}), b);
  CHECK(b == repeated<int>({32, 33, 32'784}));
  CHECK(has_all(kernel.source(), {"llvm.sadd.sat.v8i16", "llvm.prefetch.p0"}));
}

TEST_CASE("llvm: intrinsics take 16-bit floats") {
  Workbench bench;
  const auto A = bench.input(repeated(Floats{-1.5F, 2}));
  const auto B = compute(A.shape(), [&](Index i) {
    return cast<float>(call_pure_extern<f16>("llvm.fabs", cast<f16>(A[i]))) +
           cast<float>(call_pure_extern<int>("llvm.fptosi.sat", cast<bf16>(A[i])));
  });
  CHECK(bench.compiled(B) == repeated(Floats{0.5F, 4}));
  CHECK_ERROR_HAS(call_pure_extern<f16>("fabsf", A[0]), "cannot take or return f16");
}

TEST_CASE("llvm: an import takes a Vec, and calls an inline function of an earlier one") {
  Workbench bench;
  const auto x = bench.scalar(3.F);
  const auto B = compute({}, [&] { return call_pure_extern<float>("second", make_vec(1.F, x)); });
  const LlvmModule caller = import_llvm(R"(
    declare float @twice(float)
    define float @second(<2 x float> %v) {
      %x = extractelement <2 x float> %v, i32 1
      %result = call float @twice(float %x)
      ret float %result
    })");
  const char* callee = "define linkonce_odr float @twice(float %x) { %sum = fadd float %x, %x ret float %sum }";
  CHECK(bench.compiled(B, import_llvm(callee), caller) == Floats{6});
  CHECK_ERROR_HAS(bench.compiled(B), "'second'", "cannot take or return a Vec", "the function itself");
}

TEST_CASE("llvm: Vec operands stay whole, in a vectorized loop too") {
  using Shorts = Vec<std::int16_t, 8>;
  using Sums = Vec<int, 4>;
  Workbench bench;
  const auto A = bench.input(repeated<Shorts>({{1, 2, 3, 4, 5, 6, 7, 8}, {-1, 0, 0, 0, 0, 0, 0, 9}}));
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  const auto run = [&](const auto& tensor) {
    return bench.compiled(tensor, schedule(tensor, i).split(i, outer, lanes, 4).vectorize(lanes));
  };
  CHECK(run(compute(A.shape(), [&](Index x) {
          return call_pure_extern<std::int16_t>("llvm.vector.reduce.add", A[x]);
        })) == repeated<std::int16_t>({36, 8}));
  const auto ends = [](bool, Shorts v) { return Sums{v[0], v[7], 0, 1}; };
  CHECK(run(compute(A.shape(), [&](Index x) { return call_extern(ends, true, A[x]) * 2; })) ==
        repeated<Sums>({{2, 16, 0, 2}, {-2, 18, 0, 2}}));
  if (detail::cpu::host_processor().has("sse2"))
    CHECK(run(compute(A.shape(), [&](Index x) {
            return select(x % 2 == 0, call_pure_extern<Sums>("llvm.x86.sse2.pmadd.wd", A[x], A[x]), 7);
          })) == repeated<Sums>({{5, 25, 61, 113}, {7, 7, 7, 7}}));

  const auto magnitudes = compute(A.shape(), [&](Index x) { return abs(cast<int>(A[x])); });
  const auto expected = bench.evaluated(magnitudes);
  CHECK(bench.compiled(magnitudes, rule(op::abs, [](Expr<int> x) { return call_pure_extern<int>("abs", x); })) ==
        expected);
  CHECK(bench.compiled(magnitudes, rule(op::abs, [](Expr<int> x) { return call_extern<int>("abs", x); })) == expected);
}

TEST_CASE("llvm: an intrinsic that cannot be called throws") {
  Workbench bench;
  const auto x = bench.scalar(5);
  const auto run = [&](const Expr<int>& value) { return bench.compiled(compute({}, [&] { return value; }))[0]; };
  CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.nothing", x)), "no intrinsic named 'llvm.nothing'");
  CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.ctpop.typo", x)), "cannot call 'llvm.ctpop.typo'");
  CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.fabs", x)), "cannot call 'llvm.fabs' as i32(i32)");
  CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.ctpop", x, x)), "as i32(i32, i32)");
  CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.ctlz")), "as i32()");
  CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.ctlz", x, x > 0)), "non-immediate");
  CHECK_ERROR_HAS(run(call_extern<int>("llvm.nvvm.read.ptx.sreg.tid.x")), "is for nvvm");
  CHECK_ERROR_HAS(run(call_extern<int>("llvm.dbg.value", x)), "a kernel cannot call it");

  const detail::cpu::Processor& host = detail::cpu::host_processor();
  if (host.has("sse4.2"))
    CHECK(run(call_pure_extern<int>("llvm.x86.sse42.crc32.32.32", 0, x)) == static_cast<int>(0xA6679B4B));
  if (host.lacks("tbm")) CHECK_ERROR_HAS(run(call_pure_extern<int>("llvm.x86.tbm.bextri.u32", x, 0x0401)), "needs tbm");
#ifndef WEFT_TEST_SANITIZED // LLVM's objects are leaked after a fatal error
  if (host.lacks("lwp"))
    CHECK_ERROR_HAS(run(cast<int>(call_extern<std::int8_t>("llvm.x86.lwpins32", x, x, 1))), "LLVM cannot compile",
                    "Cannot select");
  CHECK(run(x) == 5);
#endif
}

TEST_CASE("llvm: imported functions inline, from text and from bitcode") {
  const Dim n{"n"};
  const auto A = placeholder<float>({n}, "A");
  const auto B = compute({n}, [&](Index i) { return call_pure_extern<float>("kernel", A[i], std::int8_t{-3}); });

  const detail::cpu::OwnedContext context(LLVMContextCreate());
  const detail::cpu::OwnedModule module = detail::cpu::parse_import(context.get(), {"text", from_clang});
  const std::string path = std::filesystem::temp_directory_path() / detail::text("weft-{}.bc", {getpid()});
  REQUIRE(LLVMWriteBitcodeToFile(module.get(), path.c_str()) == 0);
  const LlvmModule from_file = import_llvm_file(path);
  std::remove(path.c_str());

  // Both define the same symbols, and live at the same time.
  for (const auto& kernel : {build(Cpu{}, args(A, B), import_llvm(from_clang)), build(Cpu{}, args(A, B), from_file)}) {
    Floats b(71);
    kernel(repeated(Floats{1, 2, 3}), b);
    CHECK(b == repeated(Floats{-5, -11, -17}));
    CHECK(has_all(kernel.source(), {"fmul <"}));
    CHECK(kernel.source().find("call float") == std::string::npos);
  }

  const auto with = [&](const auto&... modules) { return build(Cpu{}, args(A, B), import_llvm(modules)...); };
  CHECK_ERROR_HAS(with("define nonsense"), "extending_test.cpp:", "cannot parse", "import_llvm:1:");
  CHECK_ERROR_HAS(with("BC\xC0\xDE and no more"), "cannot parse");
  CHECK_ERROR_HAS(with("define i32 @f() { %x = add i32 %x, 1 ret i32 %x }"), "is not valid");
  CHECK_ERROR_HAS(with("define float @kernel(float %x) { ret float %x }"), "as float (float, i8)", "as float (float)");
  CHECK_ERROR_HAS(with(from_clang, from_clang), "cannot link", "multiply defined");
  CHECK_ERROR_HAS(with(R"(target triple = "wasm32-unknown-unknown")"), "is for wasm32");
  CHECK_ERROR_HAS(with("@count = thread_local global i32 0"), "thread-local 'count'");
  CHECK_ERROR_HAS(with(""), "'kernel'", "no such symbol");
  CHECK_ERROR_HAS(import_llvm_file(path), "cannot read the file");
}
