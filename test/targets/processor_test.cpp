// Real programs become the right instructions for processors that this machine need not have.
#include "weft/autoschedule/autoschedule.hpp"
#include "weft/ir/evaluate.hpp"
#include "weft/lower/lower.hpp"
#include "weft/runtime/solve.hpp"
#include "weft/targets/cpu/intrinsics.hpp"
#include "weft/targets/cpu/translation.hpp"

#include "weft/weft.hpp"
#include <doctest/doctest.h>

namespace weft::detail {
namespace {

using cpu::Processor;

const Processor sse2{"x86_64-unknown-linux-gnu", "x86-64", ""};
const Processor avx2{"x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma,+f16c,-avx512f"};
const Processor avx512{"x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f,+avx512bw"};
const Processor neon{"aarch64-unknown-linux-gnu", "neoverse-n1", "+neon,+dotprod"};

/// A kernel whose source is its assembly.
struct Listing final : Executable {
  explicit Listing(std::string listed) : assembly(std::move(listed)) {}

  void run(const Bits*) const override { fail("this kernel is for another processor."); }
  std::string source() const override { return assembly; }
  std::string loops() const override { return {}; }

  std::string assembly;
};

std::string generate(const Module& module, const Processor& processor, LLVMCodeGenFileType format) {
  const cpu::OwnedBytes file = cpu::Translation(module, processor, "kernel", cpu::Names::dropped).generate(format);
  return {LLVMGetBufferStart(file.get()), LLVMGetBufferSize(file.get())};
}

} // namespace

template <> struct Backend<Processor> {
  static constexpr std::string_view name = "cpu";
  static Processor parse(std::string_view) { return sse2; }
  static bool available(const Processor&) noexcept { return false; }

  static Compiled compile(const Processor& processor, const Program& program) {
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    Compiled compiled;
    on_large_stack([&] {
      const Lowered lowered = lower(program, cpu::machine_of(processor), cpu::native_rules(processor), autoschedule);
      const std::string object = generate(lowered.module, processor, LLVMObjectFile);
      constexpr std::size_t machine_field = 18;
      expect(object.starts_with("\177ELF") &&
                 object[machine_field] == (processor.triple == neon.triple ? '\xB7' : '\x3E'),
             "an object file for the processor");
      compiled = {make_signature(program, lowered),
                  Ref<Executable>(new Listing(generate(lowered.module, processor, LLVMAssemblyFile)))};
    });
    return compiled;
  }
};

namespace {

/// The lines of `assembly` that have both an instruction and an operand.
int count_lines(std::string_view assembly, std::string_view instruction, std::string_view operand = "") {
  int count = 0;
  while (!assembly.empty()) {
    const std::string_view line = assembly.substr(0, assembly.find('\n'));
    count += line.find(instruction) != line.npos && line.find(operand) != line.npos;
    assembly.remove_prefix(std::min(line.size() + 1, assembly.size()));
  }
  return count;
}

/// From the first line with `instruction` to the next branch.
std::string_view run_of(std::string_view assembly, std::string_view instruction, std::string_view branch) {
  assembly.remove_prefix(std::min(assembly.find(instruction), assembly.size()));
  return assembly.substr(0, assembly.find(branch));
}

TEST_CASE("processors: an element-wise kernel uses the widest vectors") {
  Dim n{"n"};
  auto A = placeholder<float>({n});
  auto B = compute({n}, [&](auto i) { return sqrt(A[i] * A[i] + 1.f); });
  const auto assembly = [&](const Processor& processor) { return build(processor, args(A, B)).source(); };
  CHECK(count_lines(assembly(sse2), "sqrtps", "xmm") > 0);
  CHECK(count_lines(assembly(sse2), "fma") == 0);
  CHECK(count_lines(assembly(avx2), "vfmadd", "ymm") > 0);
  CHECK(count_lines(assembly(avx512), "vfmadd", "zmm") > 0);
  CHECK(count_lines(assembly(avx512), "vmovups", "{%k") > 0);
  CHECK(count_lines(assembly(neon), "fsqrt", ".4s") > 0);
}

TEST_CASE("processors: intrinsics become native vector instructions") {
  Dim n{"n"};
  auto A = placeholder<std::uint32_t>({n});
  auto B = compute({n}, [&](auto i) { return clz(A[i]); });
  CHECK(count_lines(build(avx512, args(A, B)).source(), "vplzcntd", "zmm") > 0);
  CHECK(count_lines(build(neon, args(A, B)).source(), "clz", ".4s") > 0);
}

/// Checks that `function` of two tensors uses one vector instruction on x86, and another on ARM.
template <class T, class R = T>
void check_selection(std::type_identity_t<FunctionRef<Expr<R>(Expr<T>, Expr<T>)>> function, std::string_view x86,
                     std::string_view arm) {
  Dim n{"n"};
  auto A = placeholder<T>({n});
  auto B = placeholder<T>({n});
  auto C = compute({n}, [&](const Index& i) { return function(A[i], B[i]); });
  INFO(x86, " and ", arm);
  CHECK(count_lines(build(avx512, args(A, B, C)).source(), x86, "zmm") > 0);
  CHECK(count_lines(build(neon, args(A, B, C)).source(), arm, "\tv") > 0);
}

TEST_CASE("processors: integer intrinsics select the machine's own instruction") {
  using I8 = std::int8_t;
  using U8 = std::uint8_t;
  using I16 = std::int16_t;
  using U32 = std::uint32_t;
  check_selection<U8>([](auto a, auto b) { return saturating_add(a, b); }, "vpaddusb", "uqadd");
  check_selection<I16>([](auto a, auto b) { return saturating_sub(a, b); }, "vpsubsw", "sqsub");
  check_selection<U8>([](auto a, auto b) { return rounding_average(a, b); }, "vpavgb", "urhadd");
  check_selection<U8>([](auto a, auto b) { return absolute_difference(a, b); }, "vpminub", "uabd");
  check_selection<I16>([](auto a, auto b) { return multiply_high(a, b); }, "vpmulhw", "smull");
  check_selection<I16, I8>([](auto a, auto) { return saturating_cast<I8>(a); }, "vpmovswb", "sqxtn");
  check_selection<U32, std::uint64_t>([](auto a, auto b) { return widening_multiply(a, b); }, "vpmuludq", "umull");
  check_selection<U32>([](auto a, auto b) { return rotate_left(a, b); }, "vprolvd", "ushl");
  check_selection<U32>([](auto a, auto) { return byte_swap(a); }, "vpshufb", "rev32");
  check_selection<U8>([](auto a, auto) { return bit_reverse(a); }, "vpshufb", "rbit");

  const auto A = placeholder<I16>({Dim()});
  const auto narrowed = compute(A.shape(), [&](const Index& i) { return saturating_cast<U8>(A[i]); });
  const std::string packing = build(avx2, args(A, narrowed)).source();
  CHECK(count_lines(packing, "vpackuswb", "ymm") > 0);

  const auto word = param<std::uint64_t>();
  const auto scalar = compute({}, [&] { return multiply_high(byte_swap(word), word); });
  const std::string x86 = build(avx2, args(word, scalar)).source();
  CHECK(count_lines(x86, "mulx") == 1);
  CHECK(count_lines(x86, "bswap") + count_lines(x86, "movbe") == 1);
}

TEST_CASE("processors: saturating casts and extremes stay in vectors") {
  Dim n{"n"};
  auto A = placeholder<float>({n});
  auto B = placeholder<float>({n});
  auto C = compute({n}, [&](auto i) { return cast<int>(max(A[i], B[i])); });
  const std::string x86 = build(avx2, args(A, B, C)).source();
  CHECK(count_lines(x86, "vmaxps", "ymm") > 0);
  CHECK(count_lines(x86, "vcvttps2dq", "ymm") > 0);
  const std::string arm = build(neon, args(A, B, C)).source();
  CHECK(count_lines(arm, "fmax", ".4s") > 0);
  CHECK(count_lines(arm, "fcvtzs", ".4s") > 0);
}

TEST_CASE("processors: f16 converts in vectors, by an instruction where there is one") {
  Dim n{"n"};
  auto A = placeholder<f16>({n});
  auto B = compute({n}, [&](auto i) { return cast<f16>(cast<float>(A[i]) * 0.1F); });
  CHECK(count_lines(build(avx2, args(A, B)).source(), "vcvtps2ph", "ymm") > 0);
  CHECK(count_lines(build(neon, args(A, B)).source(), "fcvtn", ".4s") > 0);
  const std::string plain = build(sse2, args(A, B)).source();
  CHECK(count_lines(plain, "mulps") > 0);
  CHECK(count_lines(plain, "hf2") == 0); // the names of the library's conversions
}

TEST_CASE("processors: dp4a becomes the best instruction that is exact") {
  Dim n{"n"};
  auto A = placeholder<Vec<std::int8_t, 4>>({n});
  auto B = placeholder<Vec<std::uint8_t, 4>>({n});
  auto C = compute({n}, [&](auto i) { return dp4a(A[i], A[0], cast<int>(dp4a(B[i], B[0], 0))); });
  const auto uses = [&](const Processor& processor, const char* instruction, const char* operand) {
    return count_lines(build(processor, args(A, B, C)).source(), instruction, operand) > 0;
  };
  CHECK(uses(sse2, "pmaddwd", "xmm"));
  CHECK(uses(avx2, "vpmaddwd", "ymm"));
  CHECK(uses(avx512, "vpmaddwd", "zmm"));
  CHECK(uses({avx2.triple, "alderlake", "+avx2,+avxvnni"}, "vpdpbusd", "ymm"));
  CHECK(uses({avx2.triple, "cascadelake", "+avx512f,+avx512vl,+avx512vnni"}, "vpdpbusd", "zmm"));
  CHECK(uses({avx2.triple, "sierraforest", "+avx2,+avxvnniint8"}, "vpdpbssd", "ymm"));
  CHECK(uses(neon, "sdot", ".16b"));
  CHECK(uses(neon, "udot", ".16b"));
}

TEST_CASE("processors: a tensorized dot product is one instruction, and never one that saturates") {
  Dim n{"n"};
  const auto assembly = [&]<class A, class B>(const Processor& processor, A, B, int lanes) {
    constexpr int depth = 4 / sizeof(A);
    auto a = placeholder<A>({depth});
    auto b = placeholder<B>({n * lanes, depth});
    auto r = reduce_axis(depth);
    auto c = compute({n * lanes}, [&](auto x) { return sum(cast<int>(a[r]) * cast<int>(b(x, r)), r); });
    auto [j, k] = axes<"j", "k">();
    return build(processor, args(a, require_dense(b), c), schedule(c, j, k).tensorize(j, dot_product<A, B>(lanes)))
        .source();
  };
  constexpr std::uint8_t u8 = 0;
  constexpr std::int8_t s8 = 0;
  constexpr std::int16_t s16 = 0;
  const Processor vnni{avx2.triple, "cascadelake", "+avx512f,+avx512vl,+avx512vnni"};
  const std::string plain = assembly(avx2, u8, s8, 8);
  CHECK(count_lines(plain, "vpmaddwd", "ymm") == 2);
  CHECK(count_lines(plain, "vpmaddubsw") == 0);
  CHECK(count_lines(assembly(avx2, s16, s16, 8), "vpmaddwd", "ymm") == 1);
  CHECK(count_lines(assembly(vnni, u8, s8, 16), "vpdpbusd\t", "zmm") == 1);
  CHECK(count_lines(assembly(vnni, s16, s16, 16), "vpdpwssd\t", "zmm") == 1);
  CHECK(count_lines(assembly({avx2.triple, "alderlake", "+avx2,+avxvnni"}, s8, u8, 8), "vpdpbusd\t", "ymm") == 1);
  CHECK(count_lines(assembly(neon, s8, s8, 4), "sdot", ".4s") == 1);
  CHECK(count_lines(assembly({neon.triple, "neoverse-v1", "+neon,+dotprod,+i8mm"}, u8, s8, 4), "usdot", ".4s") == 1);
}

TEST_CASE("processors: dp4a by vpdpbusd is exact, given what Intel says that it computes") {
  constexpr auto meaning = [](Type word, std::span<const Bits> x) {
    Bits total = x[0];
    for (int shift = 0; shift < 32; shift += 8)
      total += wrap_to(type_of<std::uint8_t>, x[1] >> shift) * wrap_to(type_of<std::int8_t>, x[2] >> shift);
    return wrap_to(word, total);
  };
  const Ref<Operation> model = share(Operation("model", Linkage::native, Effect::none, meaning));
  for (const Type word : {type_of<std::int32_t>, type_of<std::uint32_t>})
    for (const Bits a : {0x8080'8080U, 0x7F7F'7F7FU, 0xFFFF'FFFFU, 0x01FE'807FU})
      for (const Bits b : {0x8080'8080U, 0x7F7F'7F7FU, 0xFFFF'FFFFU, 0xC300'7F81U}) {
        const Values x{from_pattern(word, a), from_pattern(word, b), from_pattern(word, 0x7FFF'FFF0)};
        const Value modelled = rewrite(cpu::dp4a_by_mixed_signs(x, 2), Feature::call, Kind::call,
                                       [&](const Value& node) { return call(model, word, node->operands); });
        CHECK(Evaluator()(modelled) == Evaluator()(portable_dp4a(x)));
      }
}

TEST_CASE("processors: a table lookup gathers with 32-bit offsets") {
  Dim n{"n"};
  auto table = placeholder<float>({256});
  auto A = placeholder<std::uint8_t>({n});
  auto B = compute({n}, [&](auto i) { return table[A[i]]; });
  auto [i, io, ii] = axes<"i", "io", "ii">();
  const auto kernel = build(avx512, args(table, A, B), schedule(B, i).split(i, io, ii, 16).vectorize(ii));
  CHECK(count_lines(kernel.source(), "vgatherdps", "zmm") > 0);
}

TEST_CASE("processors: a register tile keeps its accumulators in registers") {
  Dim K{"K"};
  auto A = placeholder<float>({96, K});
  auto B = placeholder<float>({K, 96});
  auto r = reduce_axis(K);
  auto C = compute({96, 96}, [&](auto y, auto x) { return sum(A(y, r) * B(r, x), r); });
  const auto assembly = [&](const Processor& processor, int width) {
    auto [i, j, k, io, ii, jo, ji] = axes<"i", "j", "k", "io", "ii", "jo", "ji">();
    auto [acc, out] = cache_write(C);
    auto tiles = schedule(out, i, j).tile(i, j, io, jo, ii, ji, 6, width).unroll(ii).vectorize(ji);
    auto inner = schedule(acc, i, j, k).reorder(k, i, j).unroll(i).vectorize(j).compute_at(tiles, jo);
    return build(processor, args(A, B, C), tiles, inner).source();
  };
  for (const auto& [listing, vector] : {std::pair{assembly(avx2, 16), "ymm"}, {assembly(avx512, 32), "zmm"}}) {
    const std::string_view loop = run_of(listing, "vfmadd", "\tj");
    CHECK(count_lines(loop, "vfmadd", vector) >= 12);
    CHECK(count_lines(loop, "Spill") == 0);
  }
  const std::string arm = assembly(neon, 16);
  CHECK(count_lines(run_of(arm, "fmla", "\tb."), "fmla", ".4s") >= 24);
  CHECK(count_lines(run_of(arm, "fmla", "\tb."), "Spill") == 0);
}

} // namespace
} // namespace weft::detail
