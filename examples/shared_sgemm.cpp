// Multiplies two matrices on every GPU that is here. `shared_sgemm cuda` also prints that target's code.
#include "shared_sgemm.hpp"

#include <cstdio>

using namespace weft;

int main(int argc, char** argv) {
  constexpr int rows = 150, columns = 140, depth = 36; // no tile divides them
  Array<float, 2> a({rows, depth}), b({depth, columns}), c({rows, columns});
  for (int k = 0; k < depth; ++k) {
    for (int y = 0; y < rows; ++y) a(y, k) = static_cast<float>(y + k);
    for (int x = 0; x < columns; ++x) b(k, x) = static_cast<float>(k - x);
  }

  for (const Target& target : devices()) {
    if (target.name() == "cpu") continue; // sgemm.hpp has the schedule for that
    const auto sgemm = example::build_shared_sgemm(target);
    if (argc > 1 && target.name() == argv[1]) std::puts(sgemm.source().c_str());
    sgemm(a, b, c);

    int wrong = 0;
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) {
        float expected = 0; // small integers, so any order of adding them is exact
        for (int k = 0; k < depth; ++k) expected += a(y, k) * b(k, x);
        wrong += c(y, x) != expected;
      }
    }
    std::printf("%s: %d of %d elements are wrong\n", target.name().c_str(), wrong, rows * columns);
    if (wrong > 0) return 1;
  }
  return 0;
}
