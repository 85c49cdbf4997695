// A pass of the user's own: it turns a gather of descending elements into one load and a shuffle.
#include <weft/weft.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

using namespace weft;

int main() {
  const Pass load_and_reverse("load_and_reverse", [](const Code& code) {
    if (!code.is("load") || !code[0].is("ramp") || code[0][1].integer() != -1) return code;
    std::vector<int> backwards;
    for (int lane = code.lanes(); lane-- > 0;) backwards.push_back(lane);
    const Code ascending = Code::ramp(code[0][0] - backwards.front(), 1, code.lanes());
    return Code::shuffle({code.with({ascending, Code::shuffle({code[1]}, backwards)})}, backwards);
  });

  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto B = compute({n}, [&](auto i) { return A[n - 1 - i]; }, "B");
  const auto [x, xo, xi] = axes<"x", "xo", "xi">();

  std::string before, after;
  const auto watch = [&](std::string_view pass, const std::string& loops) {
    if (pass == "vectorize_loops") before = loops;
    if (pass == "load_and_reverse") after = loops;
  };
  const auto kernel = build(Cpu{}, args(A, B), schedule(B, x).split(x, xo, xi, 4).vectorize(xi), load_and_reverse,
                            Options{.after_pass = watch});
  std::cout << "Before:\n" << before << "\nAfter:\n" << after;

  std::vector<int> a(11), b(11);
  std::iota(a.begin(), a.end(), 0);
  kernel(a, b);
  const auto shuffles = [](const std::string& loops) { return loops.find("shuffle<3, 2, 1, 0>") != std::string::npos; };
  return std::equal(a.rbegin(), a.rend(), b.begin()) && !shuffles(before) && shuffles(after) ? 0 : 1;
}
