// Tries one candidate: builds it, checks its output and times it, and gives up on it at the first sign of trouble.
#pragma once

#include "weft/tune/estimate_work.hpp"
#include "weft/tune/record_file.hpp"
#include "weft/tune/rig.hpp"
#include "weft/tune/search.hpp"
#include "weft/tune/space.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::tuning {

struct Trial {
  Settings settings;
  Outcome outcome = Outcome::timed;
  /// Why it was skipped.
  std::string reason{};
  double seconds = 0;
  Ref<Built> kernel{};
  /// Unrolled and vectorized. They are kept until it is measured.
  Block loops{};
  std::size_t statements = 0;
  /// How many calls make one sample.
  std::int64_t runs = 1;

  bool is_skipped() const { return outcome != Outcome::timed; }

  void skip(Outcome why, std::string words) {
    outcome = why;
    reason = std::move(words);
    kernel = {};
  }
};

/// A last pass, which notes a candidate's loops, and gives up on them if they would take long to compile.
struct Inspection final : UserPass {
  Inspection(Trial& inspected, std::size_t limit) : UserPass("inspect"), trial(inspected), most_statements(limit) {}

  void run(Block& body) const override {
    for_each_statement(body, [&](Statement&) { ++trial.statements; });
    if (trial.statements <= most_statements) {
      trial.loops = body;
      return;
    }
    trial.skip(Outcome::slow,
               text("it unrolls to {} statements, which would take long to compile.", {trial.statements}));
    throw Interruption();
  }

  Trial& trial;
  std::size_t most_statements;
};

using Wish = FunctionRef<bool(const Settings&)>;

/// The trial has a kernel unless it is skipped, or `is_wanted` rejects its settings.
inline Trial build_trial(const Located<Target>& target, Design design, const Settings& wanted,
                         std::size_t most_statements, Wish is_wanted) {
  struct Picky final : Chooser {
    Picky(const Settings& settings, Wish test) : Chooser(settings), accepts(test) {}
    void end(const Pipeline& /*pipeline*/) override {
      if (!accepts(made())) throw Interruption();
    }

    Wish accepts;
  } chooser(wanted, is_wanted);
  Trial trial;
  try {
    Program program = design(chooser);
    program.passes.emplace_back(share(Inspection(trial, most_statements)));
    trial.kernel = build_advised(target, std::move(program), chooser);
  } catch (const Error& error) {
    trial.skip(Outcome::illegal, error.what());
  }
  trial.settings = chooser.made();
  return trial;
}

/// Long enough for the clock, and short enough to fall between interruptions.
inline constexpr double sample_seconds = 0.002;

/// Noise only ever adds time, so it keeps the least. It takes few samples of one that is well behind `best`.
inline void time_trial(Trial& trial, const Rig& rig, double best) {
  constexpr int most_samples = 8;
  constexpr double enough_seconds = 0.06;
  const Stopwatch watch;
  for (int samples = 0; samples < most_samples;) {
    const double seconds = rig.time(*trial.kernel, trial.runs);
    if (seconds * static_cast<double>(trial.runs) < sample_seconds / 2) { // too short, as were any before it
      trial.runs = std::min(trial.runs * 16, static_cast<std::int64_t>(sample_seconds / seconds) + 1);
      samples = 0;
      continue;
    }
    trial.seconds = samples++ == 0 ? seconds : std::min(trial.seconds, seconds);
    const bool is_behind = trial.seconds > 1.25 * best;
    const bool took_long = watch.seconds() > enough_seconds;
    if (is_behind ? took_long || samples >= 3 : took_long && samples >= 3) break;
  }
}

inline double work_of(Trial& trial, const Rig& rig) { return WorkEstimator(rig.sizes(*trial.kernel))(trial.loops); }

/// `best` is the least time so far, or `forever`.
inline void measure_trial(Trial& trial, Rig& rig, double best, double most_work) try {
  constexpr double very_slow = 10;
  constexpr double first_call_seconds = 0.05; // for pages and threads; a GPU's driver may even compile then
  if (work_of(trial, rig) > most_work)
    return trial.skip(Outcome::slow,
                      "its loops do over 100 times the work of the automatic schedule's, so it was not run.");
  trial.loops.clear();
  const auto [fault, seconds] = rig.check(*trial.kernel);
  if (!fault.empty()) return trial.skip(Outcome::wrong, fault);
  if (rig.is_on_host() && seconds > very_slow * best + first_call_seconds) trial.seconds = seconds;
  else time_trial(trial, rig, best);
  if (trial.seconds > very_slow * best)
    trial.skip(Outcome::slow, text("it takes {} times as long as the best.", {std::llround(trial.seconds / best)}));
} catch (const Error& error) {
  trial.skip(Outcome::illegal, error.what());
}

} // namespace weft::detail::tuning
