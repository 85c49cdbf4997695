// The rows for matrix products whose automatic schedule is tuned first.
#include "report.hpp"
#include "sgemm_rows.hpp"

#include <weft/tune.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace bench {

void time_tuning(Report& report, double seconds) {
  constexpr double target = 0.98;
  for (const Sgemm& sgemm : sgemm_rows()) {
    const std::string row = "tuned " + sgemm.work() + on_threads(sgemm.threads);
    if (!report.wants(row)) continue;
    weft::TuneReport search;
    const auto make = [&](const auto&... data) {
      wait_for_idle_threads();
      const auto tuned =
          tune(weft::Cpu{.threads = sgemm.threads}, sgemm.arguments(), {.seconds = seconds, .arguments = {data...}});
      search = tuned;
      return tuned.kernel;
    };
    contest(sgemm, make, [&](const Sampler& ours, const std::vector<Peer>& peers, Unit unit) {
      const Peer& peer = fastest_of(peers);
      report.compare(row, peer.name, in_turn(ours, peer.sample), unit, target);
    });
    std::printf("    %s trials, %zu skipped, %.3f times the default's speed: %s\n",
                std::to_string(search.trials).c_str(), search.skipped.size(), search.default_seconds / search.seconds,
                search.choices.c_str());
    require(search.wrong == 0, row + ": a candidate gave a wrong result");
  }
}

} // namespace bench
