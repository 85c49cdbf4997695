// Answers the choices of one build, the user's and the automatic schedule's, and notes what they were.
#pragma once

#include "weft/lower/advisor.hpp"
#include "weft/runtime/build.hpp"
#include "weft/tune/settings.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::tuning {

class Chooser : public Advisor {
public:
  /// A choice that `wanted` leaves out gets its default.
  explicit Chooser(Settings wanted = {}) : wanted_(std::move(wanted)) {}

  /// The first of `options` is the default. Where the wanted value is not among them, the nearest is taken.
  std::int64_t pick(std::string key, List<std::int64_t> options) {
    std::int64_t value = options.front();
    if (const Setting* wanted = find_setting(wanted_, key)) {
      const auto distance = [&](std::int64_t option) {
        return option == wanted->value ? -1 : std::abs(on_log_scale(option) - on_log_scale(wanted->value));
      };
      for (const std::int64_t option : options)
        if (distance(option) < distance(value)) value = option;
    }
    made_.push_back({std::move(key), value, std::move(options)});
    return value;
  }

  const Settings& made() const { return made_; }

  /// Whether each wanted choice was met, and offered the wanted value.
  bool has_complied() const {
    return all_of(wanted_, [&](const Setting& wanted) { return contains(made_, wanted); });
  }

  void begin(const Pipeline& pipeline, const Machine& /*machine*/) override {
    for (std::size_t i = 0; i < pipeline.steps.size(); ++i) keys_[pipeline.steps[i].stage.get()] = text("s{}", {i});
  }

  std::int64_t choose(const Stage& stage, std::string_view name, std::int64_t preferred,
                      const List<std::int64_t>& others) override {
    List<std::int64_t> options{preferred};
    for (const std::int64_t other : others)
      if (!contains(options, other)) options.push_back(other);
    std::string key = text("{}.{}", {key_of(stage), name});
    if (const Setting* known = find_setting(made_, key))
      return contains(options, known->value) ? known->value : preferred;
    return options.size() == 1 ? preferred : pick(std::move(key), std::move(options));
  }

private:
  /// "s2" for the third stage that the user wrote, whatever its label, and "s2.acc" for one that derives from it.
  std::string key_of(const Stage& stage) {
    if (const auto* known = keys_.find(&stage)) return known->second;
    const std::string stem = stage.origin ? key_of(*stage.origin) + stage.name.substr(stage.origin->name.size()) : "s";
    std::string key = stem;
    for (int copy = 2; !derived_keys_.insert(key); ++copy) key = text("{}{}", {stem, copy});
    return keys_[&stage] = key;
  }

  Settings wanted_;
  Settings made_;
  HashMap<const Stage*, std::string> keys_;
  HashSet<std::string> derived_keys_;
};

/// What an advisor throws once it has seen all that it needs, which spares the rest of the build.
struct Interruption {};

/// Returns null if `advisor` interrupts the build.
inline Ref<Built> build_advised(const Located<Target>& target, Program program, Advisor& advisor) {
  program.advisor = &advisor;
  try {
    return build_program(target.value, aimed_at(target, std::move(program)));
  } catch (const Interruption&) {
    return {};
  }
}

/// Ends the build once the automatic schedule is complete.
template <class Base> class UntilScheduled final : public Base {
public:
  using Base::Base;

  void end(const Pipeline& pipeline) override {
    Base::end(pipeline);
    throw Interruption();
  }
};

} // namespace weft::detail::tuning
