// The Cpu target as users see it: its settings, names in emitted code, and many builds in one process.
#include "weft/weft.hpp"
#include <doctest/doctest.h>

#include <cstdint>
#include <fstream>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace weft;

namespace {

auto build_adder(int amount, Cpu target = {}) {
  auto A = placeholder<int>({2});
  return build(target, args(A, compute({2}, [&](auto i) { return A[i] + amount; })));
}

template <class Adder> int added_to_one(const Adder& adder) {
  std::vector<int> input{1, 1}, output(2);
  adder(input, output);
  return output[1];
}

std::int64_t resident_bytes() {
  std::int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

/// A sanitizer holds on to freed memory, and finds leaks by itself.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#elif defined(__has_feature)
constexpr bool sanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool sanitized = false;
#endif

} // namespace

TEST_CASE("cpu: a bad number of threads throws at the user's line") {
  for (const int threads : {-1, 1'025}) {
    CHECK_FALSE(available(Cpu{.threads = threads}));
    CHECK_THROWS_WITH_AS(build_adder(1, {.threads = threads}), doctest::Contains("cpu_test.cpp:"), Error);
    CHECK_THROWS_WITH_AS(build_adder(1, {.threads = threads}), doctest::Contains("threads. Use 1 to 1024"), Error);
  }
  CHECK(added_to_one(build_adder(1, {.threads = 1'024})) == 2);
  CHECK_THROWS_WITH_AS(Target("cpu:4"), doctest::Contains("takes no setting"), Error);
}

TEST_CASE("cpu: any name is safe, for a kernel and for all that is in it") {
  using namespace std::string_literals;
  for (const std::string& name : {"exp"s, "fmodf"s, "2x"s, ""s, "llvm.sqrt.f32"s, "\1a\0b\"%{}\n\xff"s,
                                  "weft_kernel_1"s, std::string(5'000, 'x')}) {
    CAPTURE(name);
    Dim n{name};
    auto divisor = param<float>(name);
    auto A = placeholder<float>({n}, name);
    auto B = compute({n}, [&](auto i) { return A[i] % divisor; }, name);
    auto [i] = axes<"i">();
    const auto kernel = build(Cpu{}, args(A, divisor, B), schedule(B, i).parallel(i), Options{.name = name});
    std::vector<float> input{-5, 7}, output(2);
    kernel(input, 3.f, output);
    CHECK(output == std::vector<float>{-2, 1});
    CHECK(kernel.source().find("define i32 @") != std::string::npos);
  }
}

TEST_CASE("cpu: the source is LLVM IR under the kernel's name") {
  auto A = placeholder<int>({8}, "pixels");
  auto B = compute({8}, [&](auto i) { return popcount(A[i]); });
  const std::string source = build(Cpu{}, args(A, B), Options{.name = "count bits"}).source();
  CHECK(source.find("define i32 @count_bits(") != std::string::npos);
  CHECK(source.find("%pixels") != std::string::npos);
  CHECK(source.find("@llvm.ctpop") != std::string::npos);
}

TEST_CASE("cpu: threads build, run and drop kernels at the same time") {
  constexpr int rounds = 10;
  const auto survivor = build_adder(-1);
  std::vector<int> right_answers(4);
  {
    std::vector<std::jthread> team;
    team.reserve(right_answers.size());
    for (int member = 0; member < 4; ++member)
      team.emplace_back([&count = right_answers[static_cast<std::size_t>(member)], member] {
        for (int amount = member * rounds; amount < (member + 1) * rounds; ++amount)
          count += added_to_one(build_adder(amount)) == amount + 1;
      });
  }
  CHECK(right_answers == std::vector(4, rounds));
  CHECK(added_to_one(survivor) == 0);
}

TEST_CASE("cpu: 1,000 builds leave memory flat" * doctest::skip(sanitized)) {
  const auto build_many = [](int count) {
    for (int amount = 0; amount < count; ++amount) REQUIRE(added_to_one(build_adder(amount)) == amount + 1);
  };
  build_many(50);
  const std::int64_t before = resident_bytes();
  build_many(1'000);
  // Code that stayed loaded would take a page for each kernel.
  CHECK(resident_bytes() - before < 1'000 * 2'048);
}
