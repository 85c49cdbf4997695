// Passes of the user's own.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <bit>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

namespace weft::test {
namespace {

TEST_SUITE_BEGIN("portable");

Code load_and_reverse(const Code& code) {
  if (!code.is("load") || !code[0].is("ramp") || code[0][1].integer() != -1) return code;
  std::vector<int> backwards;
  for (int lane = code.lanes(); lane-- > 0;) backwards.push_back(lane);
  const Code ascending = Code::ramp(code[0][0] - backwards.front(), 1, code.lanes());
  return Code::shuffle({code.with({ascending, Code::shuffle({code[1]}, backwards)})}, backwards);
}

struct Reversal {
  Dim n{"n"};
  Input<int, 1> A = placeholder<int>({n}, "A");
  Tensor<int, 1> B = compute({n}, [&](auto i) { return A[n - 1 - i] ^ 5; }, "B");

  template <class... Extras> auto built(const Extras&... extras) const {
    const auto [x, xo, xi] = axes<"x", "xo", "xi">();
    return build(target(), args(A, B), schedule(B, x).split(x, xo, xi, 4).vectorize(xi), extras...);
  }
};

TEST_CASE("passes: they run in order, on vectors, and before weft's own handling of reversed loads") {
  // This one changes the answer, which shows that what it returns is what runs.
  const Pass count_bits("count_bits", [](const Code& code) -> Code {
    if (!code.is("^")) return code;
    if (const auto vector = code[0].as<Vec<int, 4>>()) return popcount(*vector) * 3;
    return popcount(code[0].as<int>().value_or(0)) * 3;
  });
  std::string before, after;
  const auto watch = [&](std::string_view pass, const std::string& loops) {
    if (pass == "vectorize_loops") before = loops;
    if (pass == "reverse") after = loops;
  };
  const auto kernel = Reversal().built(Pass("reverse", load_and_reverse), Options{.after_pass = watch}, count_bits);
  CHECK(has_all(before, {", -1)", " ^ "}));
  CHECK_FALSE(has_all(before, {"shuffle"}));
  CHECK(has_all(after, {"shuffle<3, 2, 1, 0>", " ^ "}));
  CHECK_FALSE(has_all(after, {", -1)"}));
  for (const std::size_t size : {0U, 1U, 4U, 7U, 64U, 67U}) {
    std::vector<int> a(size), b(size), expected;
    std::iota(a.begin(), a.end(), 1);
    for (std::size_t i = size; i > 0; --i) expected.push_back(std::popcount(i) * 3);
    kernel(a, b);
    CHECK(b == expected);
  }
}

TEST_CASE("passes: code that is ill-typed or out of scope is an error at the pass's line") {
  const Reversal reversal;
  const auto on_loads = [&](const std::function<Code(const Code&)>& replace) {
    const auto on_vectors = [&](const Code& code) {
      return code.is("load") && code.lanes() == 4 ? replace(code) : code;
    };
    return thrown_by([&] { reversal.built(Pass("mine", on_vectors)); });
  };
  const auto says = [](const std::string& message, const char* part) {
    CHECK_MESSAGE(has_all(message, {"passes_test.cpp:", part}), message);
  };
  const std::vector<int> too_far{0, 4};
  says(on_loads([](const Code& code) { return code[0]; }), "the pass 'mine' replaces");
  says(on_loads([](const Code&) { return 1.F; }), "of type i32x4, with 1.0f, of type f32");
  says(on_loads([](const Code& code) { return code + 1.F; }), "'+' cannot take i32x4, f32");
  says(on_loads([](const Code& code) { return Code::binary("&&", code, code); }), "'&&' cannot take i32x4, i32x4");
  says(on_loads([](const Code& code) { return Code::binary("load", code, code); }), "not an operation on two operands");
  says(on_loads([](const Code& code) { return code.with({code[0]}); }), "with (i64x4). It takes (i64x4, boolx4)");
  says(on_loads([](const Code& code) { return Code::ramp(code, 1, 4); }), "a ramp cannot take i32x4, i32");
  says(on_loads([](const Code&) { return Code::ramp(0, 1, 0); }), "a vector of 0 lanes");
  says(on_loads([&](const Code& code) { return Code::shuffle({code}, too_far); }), "4 lanes has no lane 4");
  says(on_loads([](const Code& code) { return code[2]; }), "has no operand 2");
  says(on_loads([](const Code& code) { return code.is("gather") ? code : code[0]; }), "no code has the form 'gather'");
  says(on_loads([&](const Code& code) { return code + reversal.A[0]; }), "brings 'A' into");
  says(on_loads([&](const Code& code) { return code + cast<int>(reduce_axis(3)); }), "Build its result from");
}

TEST_SUITE_END();

} // namespace
} // namespace weft::test
