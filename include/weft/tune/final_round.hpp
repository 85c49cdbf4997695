// Picks the winner among the fastest trials by timing them again, in turn.
//
// The fastest of many noisy times is mostly the luckiest, and a machine's speed drifts from one trial to the next.
// So the times of the search count for nothing here, and each time is compared only with those taken beside it.
#pragma once

#include "weft/support/function_ref.hpp"
#include "weft/support/list.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace weft::detail::tuning {

inline constexpr std::size_t fewest_rounds = 7;
inline constexpr std::size_t most_rounds = 61;

inline double median(List<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

struct Verdict {
  std::size_t winner = 0;
  /// The median of each finalist.
  List<double> seconds;
};

/// Finalist 0 holds the title, and keeps it unless the best of the others beats it in most rounds, and by a margin.
inline Verdict hold_final_round(std::size_t finalists, FunctionRef<double(std::size_t)> time_one,
                                FunctionRef<bool()> has_time) {
  List<List<double>> times(finalists);
  List<List<double>> relative(finalists);
  std::size_t rounds = 0;
  for (; rounds < fewest_rounds || (rounds < most_rounds && finalists > 1 && has_time()); ++rounds) {
    double least = 0;
    for (std::size_t turn = 0; turn < finalists; ++turn) {
      const std::size_t which = (turn + rounds) % finalists;
      const double seconds = times[which].emplace_back(time_one(which));
      least = turn == 0 ? seconds : std::min(least, seconds);
    }
    for (std::size_t i = 0; i < finalists; ++i) relative[i].push_back(times[i].back() / least);
  }

  Verdict verdict;
  for (std::size_t i = 0; i < finalists; ++i) {
    verdict.seconds.push_back(median(times[i]));
    if (median(relative[i]) < median(relative[verdict.winner])) verdict.winner = i;
  }
  constexpr double margin = 0.995;
  double wins = 0;
  for (std::size_t round = 0; round < rounds; ++round)
    wins += times[verdict.winner][round] < margin * times[0][round] ? 1 : 0;
  // A sign test: an equal wins half the rounds, give or take half the root of their number.
  const auto played = static_cast<double>(rounds);
  if (wins < played / 2 + 0.8 * std::sqrt(played)) verdict.winner = 0;
  return verdict;
}

} // namespace weft::detail::tuning
