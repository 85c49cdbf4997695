// The course of one tuning: the default, what the records hold, the search, and the final round.
#pragma once

#include "weft/tune/final_round.hpp"
#include "weft/tune/options.hpp"
#include "weft/tune/print_schedule.hpp"
#include "weft/tune/records.hpp"
#include "weft/tune/trial.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <unistd.h>
#include <utility>

namespace weft::detail::tuning {

/// Null unless the choices comply with `settings`.
inline Optional<std::string> schedule_code(const Located<Target>& target, Design design, const Settings& settings) {
  UntilScheduled<SchedulePrinter> printer(settings);
  const Program program = design(printer);
  printer.follow(program);
  build_advised(target, program, printer);
  if (!printer.has_complied()) return {};
  return printer.code();
}

inline void check_options(const TuneOptions& options) {
  if (options.seconds && !(*options.seconds >= 0)) fail("cannot tune for a negative time. Give seconds of 0 or more.");
  if (options.trials && *options.trials < 1) fail("cannot tune in {} trials. Give 1 or more.", {*options.trials});
  if (options.tolerance && !(*options.tolerance >= 0)) fail("cannot tune with a negative tolerance. Give 0 or more.");
}

class Tuner {
public:
  Tuner(const Located<Target>& target, Design design, const TuneOptions& options)
      : target_(target), design_(design), options_(options),
        budget_(options.seconds.value_or(options.trials ? forever : usual_seconds)), bar_(options.progress) {}

  Ref<Built> run(TuneReport& report) && {
    check_options(options_);
    key_ = key_of(target_, design_);
    Trial usual = start();
    resume();
    report_.resumed = known_trials_;
    if (search_.has_tried(usual.settings)) search_.note(usual.settings, usual.seconds);
    else conclude(usual);
    search();
    resume(); // other processes may have found better
    const Trial winner = crown(std::move(usual));
    record(winner, Outcome::best);
    describe(winner);
    report = std::move(report_);
    return winner.kernel;
  }

private:
  static constexpr double usual_seconds = 10;
  static constexpr std::size_t most_finalists = 8;
  static constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

  /// Processes that share a file of records should not try the same candidates.
  static std::uint64_t fresh_seed() {
    return to_bits(std::chrono::steady_clock::now().time_since_epoch().count()) ^ to_bits(getpid()) << 40;
  }

  /// The right outputs are those of the default algorithm with none of the user's schedules. Returns the default.
  Trial start() {
    const auto any = [](const Settings&) { return true; };
    Chooser defaults;
    Program plain = design_(defaults);
    const bool has_schedules = !plain.plans.empty();
    plain.plans.clear();
    Trial reference = build_trial(target_, design_of(plain), {}, no_limit, any);
    if (!reference.kernel) throw Error(reference.reason);
    rig_.emplace(target_.value, plain, reference.kernel, options_.arguments, options_.tolerance);
    flops_ = flops_of(plain, *reference.kernel);
    constexpr double affordable_seconds = 1;
    most_work_ = work_of(reference, *rig_) * std::max(100.0, affordable_seconds / rig_->reference_seconds());

    Trial usual = has_schedules ? build_trial(target_, design_, {}, no_limit, any) : reference;
    if (!has_schedules) usual.settings.insert(usual.settings.begin(), defaults.made().begin(), defaults.made().end());
    most_statements_ = std::max<std::size_t>(8 * usual.statements, 4'096);
    if (usual.kernel) measure_trial(usual, *rig_, forever, most_work_);
    if (!usual.is_skipped()) best_seconds_ = usual.seconds;
    return usual;
  }

  double flops_of(const Program& program, const Built& kernel) const try {
    return count_flops(program.parameters, rig_->sizes(kernel), target_.where);
  } catch (const Error&) {
    return 0;
  }

  /// What the choices come to today, given those of a record.
  Settings rehearse(const Settings& recorded) const {
    return build_trial(target_, design_, recorded, no_limit, [](const Settings&) { return false; }).settings;
  }

  /// A trial of an earlier release, or of earlier code, counts only if its choices are still exactly those that are
  /// met.
  void resume() {
    if (options_.records.empty()) return;
    RecordList list = RecordFile(options_.records, RecordFile::Use::append, target_.where).read();
    report_.damaged_lines = std::move(list.damaged);
    const std::string shapes = rig_->shapes();
    const Stopwatch watch;
    for (const Record& earlier : list.records) {
      if (earlier.key != key_ || earlier.shapes != shapes) continue;
      if (earlier.outcome == Outcome::best) champion_ = earlier.settings;
      if (earlier.outcome == Outcome::best || !met_.insert(to_text(earlier.settings))) continue;
      const Settings settings = watch.seconds() < budget_ / 4 ? rehearse(earlier.settings) : earlier.settings;
      if (settings == earlier.settings) learn({settings, earlier.outcome, {}, earlier.seconds});
    }
  }

  void search() {
    constexpr int most_repeats = 500;
    for (int repeats = 0; repeats < most_repeats && progress() < 1;) {
      show_progress();
      const Optional<Settings> proposal = search_.propose();
      if (!proposal) return;
      const auto is_new = [&](const Settings& settings) { return !search_.has_tried(settings); };
      Trial trial = build_trial(target_, design_, *proposal, most_statements_, is_new);
      repeats = is_new(trial.settings) ? 0 : repeats + 1;
      if (repeats > 0) continue;
      if (trial.kernel) measure_trial(trial, *rig_, best_seconds_, most_work_);
      conclude(trial);
    }
  }

  /// The part of the search that is done. Time is set aside for the final round.
  double progress() const {
    const double rounds = best_seconds_ == forever ? 0 : fewest_rounds * most_finalists * turn_seconds();
    const double searching = std::max(budget_ / 2, std::min(budget_ * 0.9, budget_ - rounds));
    const double tried =
        options_.trials ? static_cast<double>(known_trials_) / static_cast<double>(*options_.trials) : 0;
    return watch_.seconds() >= searching ? 1 : std::max(tried, watch_.seconds() / searching);
  }

  /// What one finalist takes in one round.
  double turn_seconds() const { return best_seconds_ + std::max(best_seconds_, sample_seconds); }

  void show_progress() {
    std::string status = text("{}, {} skipped", {counted(to_bits(known_trials_), "trial"), report_.skipped.size()});
    if (best_seconds_ != forever)
      status += flops_ > 1e9 * best_seconds_ ? text(", best {} GFLOP/s", {std::llround(flops_ / best_seconds_ / 1e9)})
                                             : text(", best {} ns", {std::llround(best_seconds_ * 1e9)});
    bar_.show(progress(), status);
  }

  void conclude(const Trial& trial) {
    ++report_.trials;
    if (trial.is_skipped()) {
      ++(trial.outcome == Outcome::illegal ? report_.illegal
         : trial.outcome == Outcome::wrong ? report_.wrong
                                           : report_.slow);
      report_.skipped.push_back(text("{}: {}", {to_text(trial.settings), trial.reason}));
    } else {
      best_seconds_ = std::min(best_seconds_, trial.seconds);
    }
    met_.insert(to_text(trial.settings));
    record(trial, trial.outcome);
    learn(trial);
  }

  void learn(Trial trial) {
    ++known_trials_;
    search_.note(trial.settings, trial.is_skipped() ? forever : trial.seconds);
    if (trial.is_skipped()) return;
    const Trial* const place = detail::find_if(leaders_.begin(), leaders_.end(),
                                               [&](const Trial& other) { return other.seconds > trial.seconds; });
    leaders_.insert(place, std::move(trial));
    if (leaders_.size() > most_finalists) leaders_.pop_back();
  }

  void record(const Trial& trial, Outcome outcome) const {
    if (options_.records.empty()) return;
    RecordFile(options_.records, RecordFile::Use::append, target_.where)
        .append({key_, rig_->shapes(), trial.settings, outcome, trial.seconds});
  }

  /// The default, the last winner, and as many of the leaders as there is time for. Those that come from records are
  /// built and checked anew.
  List<Trial> finalists(Trial usual) {
    List<Trial> found;
    if (!usual.is_skipped()) found.push_back(std::move(usual));
    if (champion_) {
      const Trial* const known = detail::find_if(leaders_.begin(), leaders_.end(),
                                                 [&](const Trial& leader) { return leader.settings == *champion_; });
      leaders_.insert(leaders_.begin(), known == leaders_.end() ? Trial{*champion_} : *known);
    }
    const auto is_new = [&](const Settings& settings) {
      return !any_of(found, [&](const Trial& finalist) { return finalist.settings == settings; });
    };
    for (Trial& leader : leaders_) {
      const double needed = static_cast<double>((found.size() + 1) * fewest_rounds) * turn_seconds();
      if (found.size() == most_finalists || (found.size() >= 3 && watch_.seconds() + needed > budget_)) break;
      if (!leader.kernel) {
        leader = build_trial(target_, design_, leader.settings, no_limit, is_new);
        if (leader.kernel) measure_trial(leader, *rig_, forever, most_work_);
      }
      if (leader.kernel && is_new(leader.settings)) found.push_back(std::move(leader));
    }
    return found;
  }

  Trial crown(Trial usual) {
    const bool has_default = !usual.is_skipped();
    const std::string objection = usual.reason;
    List<Trial> field = finalists(std::move(usual));
    if (field.empty())
      fail("no candidate was both legal and right, of {}. With the default choices:\n{}", {known_trials_, objection});
    bar_.show(1, text("timing {} in turn", {counted(field.size(), "finalist")}));
    const double deadline = std::min(budget_, watch_.seconds() * 1.25);
    const auto time_one = [&](std::size_t which) {
      const Trial& finalist = field[which];
      if (finalist.seconds < 10 * sample_seconds) rig_->time(*finalist.kernel, 1); // its own code and scratch are cold
      return rig_->time(*finalist.kernel, finalist.runs);
    };
    const Verdict verdict = hold_final_round(field.size(), time_one, [&] { return watch_.seconds() < deadline; });
    if (has_default) report_.default_seconds = verdict.seconds[0];
    field[verdict.winner].seconds = verdict.seconds[verdict.winner];
    return field[verdict.winner];
  }

  void describe(const Trial& winner) {
    report_.choices = to_text(winner.settings);
    report_.schedule = schedule_code(target_, design_, winner.settings).value_or("");
    report_.seconds = winner.seconds;
    report_.gflops = flops_ / winner.seconds / 1e9;
  }

  const Located<Target>& target_;
  Design design_;
  const TuneOptions& options_;
  double budget_;
  Stopwatch watch_;
  ProgressBar bar_;
  Key key_;
  std::optional<Rig> rig_;
  double flops_ = 0;
  std::size_t most_statements_ = 0;
  double most_work_ = 0;

  Search search_{fresh_seed()};
  /// The choices of each trial, and of each record that was looked at.
  HashSet<std::string> met_;
  std::int64_t known_trials_ = 0;
  /// Of the trials of this run.
  double best_seconds_ = forever;
  /// The fastest first.
  List<Trial> leaders_;
  /// The last winner in the records.
  Optional<Settings> champion_;
  TuneReport report_;
};

template <class BuiltKernel>
Tuned<BuiltKernel> tune_design(const Located<Target>& target, Design design, const TuneOptions& options) {
  Tuned<BuiltKernel> tuned;
  tuned.kernel = BuiltKernel(at_location(target.where, [&] { return Tuner(target, design, options).run(tuned); }));
  return tuned;
}

inline std::string print_design(const Located<Target>& target, Design design, const TuningRecords& records) {
  Optional<std::string> code;
  apply_records(target, design, records, [&](const Settings& settings) {
    code = schedule_code(target, design, settings);
    return code.has_value();
  });
  return *code;
}

} // namespace weft::detail::tuning
