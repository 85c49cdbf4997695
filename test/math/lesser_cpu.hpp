// The CPU as a target with less to offer, which shows what the portable expansions do on one.
#pragma once

#include "weft/autoschedule/autoschedule.hpp"
#include "weft/lower/lower.hpp"
#include "weft/runtime/solve.hpp"
#include "weft/targets/cpu/executable.hpp"
#include "weft/targets/cpu/intrinsics.hpp"

namespace weft::detail {

struct LesserCpu {
  enum class Lack : std::uint8_t {
    rules,      ///< it has none for what has an expansion
    extensions, ///< it is the oldest processor of the host's architecture
    rounding,   ///< the least that Vulkan allows: `fma` rounds twice, and `/` and `sqrt` are up to 4 ULP off
  };
  Lack lack;
};

/// Moves a normal number by 3 places, up or down as its bits decide.
inline Value disturbed(const Value& x) {
  const math::Term bits = math::Term(x).bits();
  const math::Term size = (bits << 1) >> (bits.fraction_bits() + 1);
  const math::Term moved = select(equal(bits & 4, 0), bits + 3, bits - 3);
  return select(size > 1 && size < 2 * bits.bias(), moved, bits).real().value();
}

inline void disturb_rounding(Block& block) {
  const auto disturb = [](const Value& node) {
    const bool is_call = node.is(Kind::call);
    if (is_call && name_of(node) == Fma::name) return node[0] * node[1] + node[2];
    const bool is_loose = is_call ? name_of(node) == Sqrt::name : node.is(Kind::div) && node.type().is_float();
    return is_loose ? disturbed(node) : node;
  };
  ValueMap<Value> done;
  transform_values(block, [&](const Value& value) {
    return rewrite(value, [](const Value& node) { return node->depth > 1; }, disturb, done);
  });
}

template <> struct Backend<LesserCpu> {
  static constexpr std::string_view name = "cpu";
  static LesserCpu parse(std::string_view) { return {}; }
  static bool available(const LesserCpu&) noexcept { return true; }

  static Compiled compile(const LesserCpu& target, const Program& program) {
    using enum LesserCpu::Lack;
    const cpu::Processor& host = cpu::host_processor();
    const cpu::Processor processor = target.lack == extensions ? cpu::Processor{host.triple, "generic", ""} : host;
    Machine machine = cpu::machine_of(processor);
    machine.threaded = false;
    if (target.lack == rounding) machine.fused_multiply_add = machine.rounded_division = false;
    List<Rule> table = cpu::native_rules();
    if (target.lack == rules)
      erase_if(table, [](const Rule& rule) { return rule.operation != Sqrt::name && rule.operation != Fma::name; });
    Compiled compiled;
    on_large_stack([&] {
      Lowered lowered = lower(program, machine, table, autoschedule);
      if (target.lack == rounding) disturb_rounding(lowered.module.functions.front().body);
      compiled.signature = make_signature(program, lowered);
      compiled.executable =
          Ref<Executable>(new cpu::HostExecutable(std::move(lowered.module), "lesser", 1, program.where, processor));
    });
    return compiled;
  }
};

} // namespace weft::detail
