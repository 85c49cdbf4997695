// Tuning on each target, and printed schedules, which this file really compiles.
#include "portable/pasted/cpu.inc"
#include "portable/pasted/gpu.inc"
#include "support/target.hpp"
#include "support/thrown.hpp"
#include "weft/tune.hpp"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace weft::test {
namespace {

namespace tuning = detail::tuning;

/// Makes the automatic schedule the same on all CPUs, and on all GPUs.
template <class Base> struct OnFixedMachine : Base {
  void begin(const detail::Pipeline& pipeline, const detail::Machine& actual) override {
    detail::Machine cpu{.name = "a CPU", .vector_bytes = 32, .fused_multiply_add = true, .threads = 2};
    detail::Machine gpu{.name = "a GPU",
                        .is_gpu = true,
                        .subgroup = 32,
                        .block_threads = 1024,
                        .shared_bytes = 48 << 10,
                        .loads_vectors = true};
    const_cast<detail::Machine&>(actual) = actual.is_gpu ? gpu : cpu; // that of this one lowering
    Base::begin(pipeline, actual);
  }
};

/// Stages with no variable, labels that are no identifiers or that repeat, and work for each part of the scheduler.
struct Awkward {
  Dim n{"n"};
  Input<float, 2> a = placeholder<float>({n, 256}, "int");
  Input<float, 2> b = placeholder<float>({256, 256}, "int");
  Input<f16, 1> terms = placeholder<f16>({n}, "a/b \"c\"\n");
  ReduceAxis k = reduce_axis(256);
  ReduceAxis all = reduce_axis(n);

  Tensor<float, 2> negated = compute({256, 256}, [&](auto y, auto x) { return -b(y, x); }, "2x");
  Tensor<float, 2> product =
      compute({n, 256}, [&](auto y, auto x) { return max(sum(a(y, k) * negated(k, x), k), negated(0, x)); }, "errno");
  Tensor<float, 2> roots = compute({n, 256}, [&](auto y, auto x) { return sqrt(product(y, x)) / 3; }, "errno");
  Tensor<float, 2> blurred =
      compute({n - 1, 256}, [&](auto y, auto x) { return roots(y, x) + roots(y + 1, x) - product(y, x); }, "");
  Tensor<f16, 0> total = compute({}, [&] { return sum(terms[all], all); }, "größe\\");

  template <class... Extras> detail::Program program(const Extras&... extras) const {
    return detail::program_of(args(a, b, terms, blurred, total), extras...);
  }
};

std::string printed(const detail::Program& program) {
  tuning::UntilScheduled<OnFixedMachine<tuning::SchedulePrinter>> printer;
  printer.follow(program);
  tuning::build_advised(target(), program, printer);
  return printer.code();
}

/// As the schedules leave them. No later pass sees a schedule.
std::string loops_of(detail::Program program) {
  std::string loops;
  program.options.after_pass = [&](std::string_view, const std::string& result) {
    loops = result;
    throw tuning::Interruption();
  };
  OnFixedMachine<detail::Advisor> advisor;
  tuning::build_advised(target(), program, advisor);
  return loops;
}

std::string without_spaces(std::string_view code) {
  std::string rest;
  for (const char c : code.substr(code.find("const auto kernel_schedule")))
    if (c != ' ' && c != '\n') rest += c;
  return rest;
}

TEST_SUITE_BEGIN("portable");

TEST_CASE_FIXTURE(Awkward, "a printed schedule compiles, and gives the same loops") {
  const bool is_cpu = target().name() == "cpu";
  const std::string kind = is_cpu ? "cpu" : "gpu";
  const std::string code = printed(program());
  if (const char* folder = std::getenv("WEFT_PASTE_INTO")) {
    const detail::OwnedFile file(std::fopen((folder + ("/" + kind + ".inc")).c_str(), "w"));
    REQUIRE(file.get() != nullptr);
    std::fputs("#pragma once\n\n#include \"portable/pasted/pasted.hpp\"\n\n", file.get());
    std::fprintf(file.get(), "WEFT_PASTED(on_%s,\n%s)\n", kind.c_str(), code.c_str());
  }
  REQUIRE_MESSAGE(without_spaces(code) == without_spaces(is_cpu ? on_cpu::text : on_gpu::text),
                  "The automatic schedule has changed. Run this with WEFT_PASTE_INTO=test/portable/pasted, "
                  "on the CPU and on a GPU, and build it again.");
  const Schedules pasted = is_cpu ? on_cpu::kernel_schedule(blurred, total) : on_gpu::kernel_schedule(blurred, total);
  CHECK(loops_of(program(pasted)) == loops_of(program()));
  CHECK(has_all(printed(program(pasted)), {"return weft::Schedules{};"}));
}

TEST_CASE("tuning checks and times candidates on the target") {
  const auto offset_copy = [](Space& space) {
    const auto a = placeholder<int>({64}, "A");
    const int offset = space.choose("offset", {1, 2});
    const auto b = compute({32}, [&](auto i) { return a[i + offset]; }, "B");
    return Candidate(args(a, b), schedule(b, Axis<"i">()));
  };
  const auto tuned = tune(target(), offset_copy, {.trials = 10});
  CHECK(tuned.trials == 2);
  CHECK(tuned.wrong == 1);
  CHECK(tuned.choices == "offset=1");
  CHECK(tuned.seconds > 0);
  std::vector<int> input(64), output(32);
  input[1] = 7;
  tuned.kernel(input, output);
  CHECK(output[0] == 7);
}

TEST_SUITE_END();

} // namespace
} // namespace weft::test
