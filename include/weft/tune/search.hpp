// Proposes the next candidate: of many variations on the fastest so far, the one that the cost model hopes most of.
//
// The space is known only from the candidates that were tried, each of which tells what its choices offered.
#pragma once

#include "weft/support/hash_map.hpp"
#include "weft/tune/cost_model.hpp"
#include "weft/tune/settings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <unordered_set>
#include <utility>

namespace weft::detail::tuning {

/// In seconds. It is finite, since this may be compiled with -ffast-math.
inline constexpr double forever = 1e30;

class Search {
public:
  explicit Search(std::uint64_t seed) : random_(seed) {}

  /// `seconds` is `forever` for a candidate that failed. One that is known already adds only what it offered.
  void note(const Settings& settings, double seconds) {
    Point point = point_of(settings);
    if (!tried_.insert(hash_of(point)).second) return;
    proposed_.insert(hash_of(point));
    const auto* const place =
        detail::find_if(trials_.begin(), trials_.end(), [&](const Trial& other) { return other.seconds > seconds; });
    trials_.insert(place, {std::move(point), seconds});
  }

  bool has_tried(const Settings& settings) { return tried_.contains(hash_of(point_of(settings))); }

  /// Never the same twice, and null once there is no other. Its choices may yet come out as those of a known trial.
  Optional<Settings> propose() {
    List<Point> pool = variations();
    if (pool.empty()) pool = neighbours();
    if (pool.empty()) return {};
    constexpr std::size_t enough_to_learn = 6;
    const bool explores = trials_.size() < enough_to_learn || random_.one_in(12);
    const Point& point = explores ? pool[random_.below(pool.size())] : most_promising(pool);
    proposed_.insert(hash_of(point));
    Settings settings;
    for (std::size_t i = 0; i < point.size(); ++i)
      if (point[i] != absent) settings.push_back({dimensions_[i].key, point[i]});
    return settings;
  }

private:
  /// A value for each of the first dimensions.
  using Point = List<std::int64_t>;
  /// For a choice that a candidate did not meet.
  static constexpr std::int64_t absent = std::numeric_limits<std::int64_t>::min();

  struct Dimension {
    std::string key;
    /// All that it has ever offered, in order.
    List<std::int64_t> values;
  };

  struct Trial {
    Point point;
    double seconds = 0;
  };

  Point point_of(const Settings& settings) {
    Point point;
    for (const Setting& setting : settings) {
      const auto [entry, is_new] = positions_.emplace(setting.key, dimensions_.size());
      if (is_new) dimensions_.push_back({setting.key, {}});
      List<std::int64_t>& values = dimensions_[entry->second].values;
      const auto offer = [&](std::int64_t value) {
        const std::int64_t* const place = std::lower_bound(values.begin(), values.end(), value);
        if (place == values.end() || *place != value) values.insert(place, value);
      };
      offer(setting.value);
      for (const std::int64_t option : setting.options) offer(option);
      while (point.size() <= entry->second) point.push_back(absent);
      point[entry->second] = setting.value;
    }
    return point;
  }

  static std::uint64_t hash_of(const Point& point) {
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < point.size(); ++i)
      if (point[i] != absent) hash += Random(Random(i).bits() + static_cast<std::uint64_t>(point[i])).bits();
    return hash;
  }

  /// Moves one choice to the next larger or smaller value, or to any.
  void vary(Point& point, std::size_t which) {
    if (point[which] == absent) return;
    const List<std::int64_t>& values = dimensions_[which].values;
    const auto now =
        static_cast<std::size_t>(std::lower_bound(values.begin(), values.end(), point[which]) - values.begin());
    const std::size_t beside = random_.one_in(2) ? now + 1 : now - 1;
    point[which] = values[random_.one_in(2) && beside < values.size() ? beside : random_.below(values.size())];
  }

  /// Most change a few choices of one of the fastest trials, some take a few from another, and some change all.
  List<Point> variations() {
    constexpr int attempts = 256;
    const auto one_of_the_fastest = [&]() -> const Point& {
      std::size_t rank = 0;
      while (rank + 1 < trials_.size() && !random_.one_in(3)) ++rank;
      return trials_[rank].point;
    };
    List<Point> pool;
    for (int attempt = 0; attempt < attempts && !trials_.empty(); ++attempt) {
      Point point = one_of_the_fastest();
      if (point.empty()) continue;
      if (random_.one_in(12)) {
        for (std::size_t i = 0; i < point.size(); ++i) vary(point, i);
      } else if (random_.one_in(6)) {
        const Point& mate = one_of_the_fastest();
        for (std::size_t i = 0; i < point.size() && i < mate.size(); ++i)
          if (random_.one_in(2)) point[i] = mate[i];
      } else {
        do vary(point, random_.below(point.size()));
        while (random_.one_in(2));
      }
      if (!proposed_.contains(hash_of(point))) pool.push_back(std::move(point));
    }
    return pool;
  }

  /// Those that differ in one choice from the fastest trial that has any left. Such steps reach the whole space.
  List<Point> neighbours() const {
    List<Point> pool;
    for (const Trial* trial = trials_.begin(); trial != trials_.end() && pool.empty(); ++trial)
      for (std::size_t i = 0; i < trial->point.size(); ++i)
        for (const std::int64_t value : dimensions_[i].values) {
          Point point = trial->point;
          point[i] = value;
          if (trial->point[i] != absent && !proposed_.contains(hash_of(point))) pool.push_back(std::move(point));
        }
    return pool;
  }

  Features features_of(const Point& point) const {
    Features features(dimensions_.size());
    for (std::size_t i = 0; i < features.size(); ++i)
      features[i] = i < point.size() && point[i] != absent ? on_log_scale(point[i])
                                                           : on_log_scale(dimensions_[i].values.front()) - 1;
    return features;
  }

  /// The model learns speeds, not times, so that it spends its splits on the fast candidates.
  const Point& most_promising(const List<Point>& pool) {
    constexpr std::size_t most_examples = 256;
    List<Example> examples;
    for (const Trial& trial : trials_)
      if (examples.size() < most_examples / 2 || random_.below(trials_.size()) < most_examples)
        examples.push_back(
            {features_of(trial.point), trial.seconds == forever ? 0 : trials_.front().seconds / trial.seconds});
    const CostModel model(examples, random_);
    const double optimism = random_.fraction() * 1.5;
    const Point* best = nullptr;
    double highest = 0;
    for (const Point& point : pool) {
      const auto [mean, deviation] = model(features_of(point));
      if (best && mean + optimism * deviation <= highest) continue;
      best = &point;
      highest = mean + optimism * deviation;
    }
    return *best;
  }

  Random random_;
  List<Dimension> dimensions_;
  HashMap<std::string, std::size_t> positions_;
  /// The fastest first.
  List<Trial> trials_;
  std::unordered_set<std::uint64_t> tried_;
  std::unordered_set<std::uint64_t> proposed_;
};

} // namespace weft::detail::tuning
