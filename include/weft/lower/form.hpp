// How lowering reaches the code for scans and scatters, which `forms/` has and only their users compile.
#pragma once

#include "weft/analysis/region.hpp"
#include "weft/lower/advisor.hpp"
#include "weft/lower/layout.hpp"
#include "weft/lower/plan_loops.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

/// The loops of a step, and the statements that were built from them.
struct BuiltNest {
  PlannedNest nest;
  Block block;
};

/// A step whose iterations depend on one another, so that it has its own rules for schedules.
class StageForm : public Counted {
public:
  /// Checks the plan of `step`, or gives it one. Returns the steps that it now needs, with plans, producers first.
  virtual List<Step> prepare(Step& step, const Machine& machine, Math math) const = 0;

  /// Words for all that the step's definition leaves unsaid. The keys of tuning records are made from them.
  virtual std::string traits() const { return {}; }

  /// What must be computed for `wanted` to be.
  virtual Region needed_for(Region wanted, const Stage&) const { return wanted; }

  /// A procedure has no region and no layouts of its own.
  virtual BuiltNest build(Step& step, const Region& region, const Layouts& layouts, const Machine& machine,
                          Facts& facts) const = 0;
};

/// It follows `check_accesses`, so a form may read whatever is in range by construction.
inline void prepare_forms(Pipeline& pipeline, const Machine& machine, Math math) {
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) {
    const Ref<StageForm> form = pipeline.steps[i].definition.form;
    if (!form) continue;
    const std::size_t first = i;
    for (Step& earlier : form->prepare(pipeline.steps[i], machine, math)) pipeline.insert(i++, std::move(earlier));
    for (std::size_t own = first; pipeline.advisor && own <= i; ++own)
      pipeline.advisor->note_form(pipeline.steps[own].stage);
  }
}

} // namespace weft::detail
