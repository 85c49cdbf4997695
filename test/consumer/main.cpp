// Runs a kernel from this file on the result of a kernel from another, on every device.
#include "square.hpp"

#include <string>
#include <vector>

using namespace weft;

int main() {
  auto A = placeholder<int>({Dim{"n"}});
  auto B = compute(A.shape(), [&](auto i) { return A[i] + 1; });

  for (const Target& target : devices()) {
    std::vector<int> values{1, 2, 3};
    build_square(target)(values, values);
    build(target, args(A, B))(values, values);
    if (values != std::vector{2, 5, 10}) return 1;
  }

  // Each of these programs lacks a target, and the error says what to link.
  const std::string missing = available("cpu") ? "cuda" : "cpu";
  try {
    build(missing, args(A, B));
    return 1;
  } catch (const Error& error) {
    if (!std::string(error.what()).ends_with("weft::" + missing + ".")) return 1;
  }
  return devices().empty() ? 1 : 0;
}
