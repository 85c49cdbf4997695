// Tuning records as `build` takes them, and the rule by which it applies one.
#pragma once

#include "weft/tune/record_file.hpp"

#include <concepts>
#include <string>
#include <utility>
#include <vector>

namespace weft {
namespace detail::tuning {

struct LoadedRecords : Counted {
  LoadedRecords(std::string file, RecordList contents) : path(std::move(file)), list(std::move(contents)) {}

  std::string path;
  RecordList list;
};

struct RecordsInUse {
  Ref<LoadedRecords> loaded;
  bool is_required = false;
};

} // namespace detail::tuning

/// What `tune` wrote, for `build` to apply. Copies are cheap, and any threads may use them at once.
class TuningRecords {
public:
  /// None: `build` takes every default.
  TuningRecords() = default;

  /// Reads the file, now.
  explicit TuningRecords(const std::string& path, detail::Location where = detail::Location::current()) {
    using detail::tuning::RecordFile;
    inside_.loaded =
        detail::share(detail::tuning::LoadedRecords(path, RecordFile(path, RecordFile::Use::read, where).read()));
  }

  const std::vector<DamagedLine>& damaged_lines() const { return inside_.loaded->list.damaged; }

  /// The same records, with which `build` throws where it would otherwise take the defaults.
  [[nodiscard]] TuningRecords required() const {
    TuningRecords strict = *this;
    strict.inside_.is_required = true;
    return strict;
  }

private:
  friend detail::Access;
  detail::tuning::RecordsInUse inside_{detail::share(detail::tuning::LoadedRecords({}, {}))};
};

namespace detail {
namespace tuning {

/// The last winner or, where no search has ended, the fastest trial of the last shapes. Null if there is neither.
inline const Record* best_record(const List<Record>& records, const Key& key) {
  const Record* fastest = nullptr;
  for (auto record = records.rbegin(); record != records.rend(); ++record) {
    if (record->key != key) continue;
    if (record->outcome == Outcome::best) return &*record;
    if (record->outcome != Outcome::timed) continue;
    if (!fastest || (record->shapes == fastest->shapes && record->seconds < fastest->seconds)) fastest = &*record;
  }
  return fastest;
}

/// Has `apply` make what is wanted from the best record, or else from the defaults. It returns whether the choices of
/// today could comply. They may not, since a record can be older than this release, or than the user's code.
inline void apply_records(const Located<Target>& target, Design design, const TuningRecords& records,
                          FunctionRef<bool(const Settings&)> apply) {
  const auto& [loaded, is_required] = Access::inside(records);
  if (is_required || !loaded->list.records.empty()) {
    const Key key = key_of(target, design);
    std::string obstacle =
        text("it has none for this computation ({}) on this machine ({})", {key.computation, key.machine});
    if (const Record* record = best_record(loaded->list.records, key)) {
      try {
        if (apply(record->settings)) return;
        obstacle = text("the choices of its best ({}) are no longer all offered", {to_text(record->settings)});
      } catch (const Error& error) {
        obstacle = text("its best no longer builds ({})", {error.what()});
      }
    }
    if (is_required)
      fail(target.where, "cannot apply a record from '{}': {}. Tune the kernel here.", {loaded->path, obstacle});
  }
  apply({});
}

inline Ref<Built> build_design(const Located<Target>& target, Design design, const TuningRecords& records) {
  struct Strict final : Chooser {
    using Chooser::Chooser;
    void end(const Pipeline& /*pipeline*/) override {
      if (!has_complied()) throw Interruption();
    }
  };
  Ref<Built> built;
  apply_records(target, design, records, [&](const Settings& settings) {
    Strict chooser(settings);
    built = build_advised(target, design(chooser), chooser);
    return static_cast<bool>(built);
  });
  return built;
}

template <class... Extras> TuningRecords records_among([[maybe_unused]] const Extras&... extras) {
  static_assert((0 + ... + int{std::same_as<Extras, TuningRecords>}) <= 1,
                "weft: pass build at most one TuningRecords. Files of records can be concatenated.");
  TuningRecords found;
  [[maybe_unused]] const auto take = [&]<class T>([[maybe_unused]] const T& extra) {
    if constexpr (std::same_as<T, TuningRecords>) found = extra;
  };
  (take(extras), ...);
  return found;
}

} // namespace tuning

template <class... Extras>
Ref<Built> build_with_records(const Located<Target>& target, const Program& program, const Extras&... extras) {
  return tuning::build_design(target, tuning::design_of(program), tuning::records_among(extras...));
}

} // namespace detail
} // namespace weft
