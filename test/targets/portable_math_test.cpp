// The math functions give the same bits with portable expansions alone, on a processor with no fused multiply-add.
#include "math/edges.hpp"
#include "math/functions.hpp"
#include "weft/autoschedule/autoschedule.hpp"
#include "weft/lower/lower.hpp"
#include "weft/runtime/solve.hpp"
#include "weft/targets/cpu/executable.hpp"
#include "weft/targets/cpu/intrinsics.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <string>

namespace weft::detail {
namespace {

/// The oldest processor of the host's architecture, with rules only for what has no expansion.
struct Baseline {};

} // namespace

template <> struct Backend<Baseline> {
  static constexpr std::string_view name = "cpu";
  static Baseline parse(std::string_view) { return {}; }
  static bool available(const Baseline&) noexcept { return true; }

  static Compiled compile(const Baseline&, const Program& program) {
    const cpu::Processor processor{cpu::host_processor().triple, "generic", ""};
    List<Rule> rules = cpu::native_rules();
    erase_if(rules, [](const Rule& rule) { return rule.operation != Sqrt::name && rule.operation != Fma::name; });
    Compiled compiled;
    on_large_stack([&] {
      Lowered lowered = lower(program, cpu::machine_of(processor), rules, autoschedule);
      compiled.signature = make_signature(program, lowered);
      compiled.executable =
          std::make_unique<cpu::HostExecutable>(std::move(lowered.module), "baseline", 1, program.where, processor);
    });
    return compiled;
  }
};

TEST_CASE_TEMPLATE("portable expansions give the bits of the native rules", T, float, double) {
  for (const char* name : {"floor", "ceil", "trunc", "round", "rint", "abs", "fmod", "pow", "sin", "erf"}) {
    const accuracy::Function& function = accuracy::function_named(name);
    accuracy::Points<T> points = accuracy::edges<T>(function.arity);
    add_samples(points, function, 100, 5);
    INFO(std::string(name));
    CHECK(accuracy::same(points.through(accuracy::build_map(function.formula<T>(), 2, Baseline{})),
                         points.through(accuracy::build_map(function.formula<T>(), 2))));
  }
}

} // namespace weft::detail
