// A lookup in a table, with the hints for speed and a print for debugging.
#include <weft/weft.hpp>

#include <cmath>
#include <string>
#include <vector>

using namespace weft;

int main() {
  const Dim n{"n"}, entries{"entries"};
  const auto keys = placeholder<int>({n}, "keys");
  const auto table = placeholder<float>({entries}, "table");
  const auto found = compute(
      {n},
      [&](auto i) {
        const Action fetch_ahead = prefetch(table[keys[min(i + 16, n - 1)]]);
        const Expr<float> value = table[assume(keys[i] >= 0 && keys[i] < entries, keys[i])];
        const Action complain = print("key {} at {} has no value", keys[i], i);
        return after(fetch_ahead, select(likely(!isnan(value)), value, after(complain, 0.F)));
      },
      "found");
  const auto kernel = build(Cpu{}, args(keys, table, found));

  std::vector<float> values(3);
  kernel(std::vector{2, 0, 1}, std::vector{0.5F, NAN, 7.F}, values); // prints "key 1 at 2 has no value"

  const bool checks_keys = kernel.loops().find("check ") != std::string::npos;
  return values == std::vector{7.F, 0.5F, 0.F} && !checks_keys ? 0 : 1;
}
