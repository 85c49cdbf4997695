// Searches for the fastest schedule, keeps records of the search, and prints what the automatic schedule chose.
#pragma once

#include "weft/tune/count_flops.hpp"
#include "weft/tune/options.hpp"
#include "weft/tune/records.hpp"
#include "weft/tune/space.hpp"
#include "weft/tune/tuner.hpp"
#include "weft/weft.hpp"

#include <concepts>
#include <string>

namespace weft {

/// Tunes the automatic schedule. `extras` are as for `build`, and stay as they are.
template <std::convertible_to<ArgumentList> Arguments, class... Extras>
auto tune(const detail::TargetFor<Extras...>& target, const Arguments& arguments, const TuneOptions& options = {},
          const Extras&... extras) {
  const Candidate only(arguments, extras...);
  return detail::tuning::tune_design<typename decltype(only)::kernel_type>(
      target, detail::tuning::design_of(detail::Access::inside(only)), options);
}

/// Tunes the choices that `designer` declares, and the automatic schedule of the stages that it gives none. It takes
/// a `Space&`, returns a `Candidate`, and runs at least once for each trial.
template <detail::tuning::Designer Designer>
Tuned<detail::tuning::KernelOf<Designer>> tune(const detail::Located<Target>& target, Designer&& designer,
                                               const TuneOptions& options = {}) {
  return detail::tuning::tune_design<detail::tuning::KernelOf<Designer>>(target, detail::tuning::design_of(designer),
                                                                         options);
}

/// Builds the candidate that is best according to `records`, or else the default one.
template <detail::tuning::Designer Designer>
detail::tuning::KernelOf<Designer> build(const detail::Located<Target>& target, Designer&& designer,
                                         const TuningRecords& records = {}) {
  return detail::tuning::KernelOf<Designer>(
      detail::tuning::build_design(target, detail::tuning::design_of(designer), records));
}

/// The schedules that `build` would give the stages that have none, as C++. It takes what `build` takes.
template <class... Extras>
[[nodiscard]] std::string automatic_schedule(const detail::TargetFor<Extras...>& target, const ArgumentList& arguments,
                                             const Extras&... extras) {
  return detail::tuning::print_design(target, detail::tuning::design_of(detail::program_of(arguments, extras...)),
                                      detail::tuning::records_among(extras...));
}

} // namespace weft
