// How the automatic schedule takes its tunable numbers, and who hears of what it does: a tuner, a record, a printer.
#pragma once

#include "weft/lower/pipeline.hpp"

#include <cstdint>
#include <string_view>

namespace weft::detail {

/// Follows the automatic schedule of one program. Most programs have none.
class Advisor {
public:
  Advisor() = default;
  Advisor(const Advisor&) = delete;
  Advisor& operator=(const Advisor&) = delete;
  virtual ~Advisor() = default;

  /// `pipeline` is as the user wrote and scheduled it.
  virtual void begin(const Pipeline& /*pipeline*/, const Machine& /*machine*/) {}
  /// Returns `preferred`, or one of `others`.
  virtual std::int64_t choose(const Stage& /*stage*/, std::string_view /*name*/, std::int64_t preferred,
                              const List<std::int64_t>& /*others*/) {
    return preferred;
  }
  virtual void note_cache_read(const Ref<Stage>& /*cache*/, const Stages& /*readers*/) {}
  virtual void note_cache_write(const Ref<Stage>& /*accumulator*/, const Ref<Stage>& /*out*/) {}
  virtual void note_rfactor(const Plan& /*plan*/, LoopId /*kept*/, const Ref<Stage>& /*partial*/,
                            const Ref<Stage>& /*total*/) {}
  /// A scan or a scatter has settled the plan of `stage`, which is its own or a helper's.
  virtual void note_form(const Ref<Stage>& /*stage*/) {}
  /// Every computed step has its plan.
  virtual void end(const Pipeline& /*pipeline*/) {}
};

/// A number of `stage`'s schedule that a tuner may change: `preferred`, or else one of `others`, which may repeat it.
/// Tuning records hold `name`, an identifier, so a knob whose meaning changes needs a new one.
inline std::int64_t knob(const Pipeline& pipeline, const Ref<Stage>& stage, std::string_view name,
                         std::int64_t preferred, const List<std::int64_t>& others) {
  return pipeline.advisor ? pipeline.advisor->choose(*stage, name, preferred, others) : preferred;
}

} // namespace weft::detail
