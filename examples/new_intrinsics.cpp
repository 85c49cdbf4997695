// Replacing what a built-in intrinsic becomes, and declaring a new one.
#include <weft/weft.hpp>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <string>
#include <tuple>
#include <vector>

using namespace weft;

namespace {

/// The bits of x at and above `start`, `length` of them.
struct BitField : Intrinsic<std::uint32_t(std::uint32_t, int, int), std::uint64_t(std::uint64_t, int, int)> {
  static constexpr const char* name = "bit_field";

  static Rules rules() {
    const auto portable = []<class T>(Expr<T> x, Expr<int> start, Expr<int> length) {
      return (x >> start) & ~(~Expr<T>(0) << length);
    };
    const auto on_cuda = [](Expr<std::uint32_t> x, Expr<int> start, Expr<int> length) {
      return call_pure_extern<std::uint32_t>("__funnelshift_rc", x, 0U, cast<unsigned>(start)) & ~(~0U << length);
    };
    return {rule(BitField{}, portable), rule(BitField{}, on_cuda).only_for("cuda")};
  }
};

bool report(const char* what, bool is_right) {
  std::printf("%s: %s\n", what, is_right ? "right" : "WRONG");
  return is_right;
}

bool replace_built_ins() {
  const auto A = placeholder<float>({Dim{"n"}}, "A");
  const auto B = compute(A.shape(), [&](auto i) { return sqrt(A[i]) + exp(A[i]) * pow(A[i], 0.F); }, "B");

  // One built-in, for one type: halving the bits halves the exponent.
  const auto rough =
      rule(op::sqrt, [](Expr<float> x) { return bit_cast<float>((bit_cast<int>(x) >> 1) + 0x1FC0'0000); });
  // Several, by their names: exp becomes the C library's expf, and pow its powf.
  const auto libm =
      rule(std::tuple(op::exp, op::pow), [](const std::string& name, std::same_as<Expr<float>> auto... x) {
        return call_pure_extern<float>(name + "f", x...);
      });
  const auto kernel = build(Cpu{}, args(A, B), rough, libm);

  std::vector<float> b(1);
  kernel(std::vector{2.F}, b);
  return report("rules", b[0] == 1.5F + std::exp(2.F) && kernel.source().find("@expf") != std::string::npos);
}

bool use_a_new_intrinsic() {
  const auto A = placeholder<std::uint32_t>({Dim{"n"}}, "A");
  const auto B = compute(A.shape(), [&](auto i) { return call_intrinsic(BitField{}, A[i], 8, 12); }, "B");

  std::vector<std::uint32_t> b(2);
  build(Cpu{}, args(A, B))(std::vector{0x1234'5678U, 0xFFU}, b);
  return report("a new intrinsic", b == std::vector{0x456U, 0U});
}

} // namespace

int main() { return replace_built_ins() && use_a_new_intrinsic() ? 0 : 1; }
