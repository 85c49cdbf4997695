// The file of tuning records: one line for each trial, which any number of processes may append. docs/tuning.md
// gives the format.
#pragma once

#include "weft/support/owned.hpp"
#include "weft/tune/fingerprint.hpp"
#include "weft/tune/settings.hpp"

#include <array>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <sys/file.h>
#include <system_error>
#include <utility>
#include <vector>

namespace weft {

/// A line of a file of records that was left out.
struct DamagedLine {
  /// The first is 1.
  std::size_t number = 0;
  /// With the file and the number.
  std::string message;
};

namespace detail::tuning {

enum class Outcome : std::uint8_t {
  timed,
  illegal, ///< it threw, when it was made, built or run
  wrong,
  slow,
  best, ///< no trial of its own, but the winner among those before it
};

struct Record {
  Key key;
  /// Of the call that was timed: "64x32 32".
  std::string shapes;
  Settings settings;
  Outcome outcome = Outcome::timed;
  /// Of one call, or 0 where that was not measured.
  double seconds = 0;
};

inline constexpr std::int64_t record_version = 1;
inline constexpr std::string_view record_header =
    "version\tcomputation\tshapes\tmachine\tchoices\tnanoseconds\toutcome";
/// None starts another, and the outcome ends the line, so a line that is cut short anywhere shows it.
inline constexpr std::array<std::string_view, 5> outcome_words{"timed", "illegal", "wrong", "slow", "best"};

inline std::string to_line(const Record& record) {
  return text("{}\t{}\t{}\t{}\t{}\t{}\t{}\n",
              {record_version, record.key.computation, record.shapes, record.key.machine, to_text(record.settings),
               std::llround(std::ceil(record.seconds * 1e9)), outcome_words[static_cast<std::size_t>(record.outcome)]});
}

/// Without the spaces and quotes that editors and spreadsheets put around it.
inline std::string_view bare(std::string_view field) {
  constexpr std::string_view padding = " \"";
  const std::size_t first = field.find_first_not_of(padding);
  return first == std::string_view::npos ? "" : field.substr(first, field.find_last_not_of(padding) + 1 - first);
}

inline List<std::string> fields_of(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size()); // on any line: files get joined
  List<std::string> fields;
  for (std::size_t start = 0; start <= line.size();) {
    const std::string_view field = line.substr(start, line.find('\t', start) - start);
    fields.emplace_back(bare(field));
    start += field.size() + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

/// Returns what is wrong with `fields`, or nothing.
inline std::string parse_record(const List<std::string>& fields, Record& record) {
  constexpr std::size_t columns = 7;
  const Optional<std::int64_t> version = parse_integer(fields[0]);
  if (version && *version > record_version && fields.size() > 1)
    return text("it is of version {}, which needs a newer weft", {*version});
  if (fields.size() != columns)
    return text("it has {}, not {}", {counted(fields.size(), "tab-separated field"), columns});
  if (version.value_or(0) != record_version) return "its version is not 1";
  const std::string& computation = fields[1];
  if (computation.size() != Digest().name().size() || computation[0] != 'k' ||
      computation.find_first_not_of("0123456789abcdef", 1) != std::string::npos)
    return "its computation is not k and 16 hexadecimal digits";
  if (fields[2].empty() || fields[2].find_first_not_of("0123456789x -") != std::string::npos)
    return "its shapes are not like 64x32 32";
  if (fields[3].empty() || fields[3] != as_field(fields[3])) return "its machine is not plain words";
  Optional<Settings> settings = parse_settings(fields[4]);
  if (!settings) return "its choices are not like width=16 rows.1=4";
  const auto* const word = detail::find(outcome_words.begin(), outcome_words.end(), fields[6]);
  if (word == outcome_words.end()) return "its outcome is not timed, illegal, wrong, slow or best";
  const auto outcome = static_cast<Outcome>(word - outcome_words.begin());
  const std::int64_t nanoseconds = parse_integer(fields[5]).value_or(-1);
  if (nanoseconds < (outcome == Outcome::timed || outcome == Outcome::best ? 1 : 0))
    return "its nanoseconds are not a positive whole number";
  record = {{computation, fields[3]}, fields[2], std::move(*settings), outcome, static_cast<double>(nanoseconds) / 1e9};
  return {};
}

struct RecordList {
  List<Record> records;
  std::vector<DamagedLine> damaged;
};

inline RecordList parse_records(std::string_view contents, const std::string& path) {
  RecordList list;
  for (std::size_t start = 0, number = 1; start < contents.size(); ++number) {
    const std::string_view line = contents.substr(start, contents.find_first_of("\r\n", start) - start);
    start += line.size();
    start += contents.substr(start).starts_with("\r\n") ? 2U : 1U;
    const List<std::string> fields = fields_of(line);
    if (fields.empty() || fields[0].starts_with('#') || join(fields, "\t") == record_header) continue;
    Record record;
    if (const std::string fault = parse_record(fields, record); fault.empty())
      list.records.push_back(std::move(record));
    else list.damaged.push_back({number, text("{}:{}: this line was left out: {}.", {path, number, fault})});
  }
  return list;
}

/// The file, locked for as long as this lives. The system drops the lock of a process that is killed.
class RecordFile {
public:
  enum class Use : std::uint8_t { read, append };

  RecordFile(std::string path, Use use, const Location& where)
      : path_(std::move(path)), use_(use), where_(where),
        file_(std::fopen(path_.c_str(), use == Use::read ? "rbe" : "a+be")) {
    if (!file_) give_up();
    // A file system that has no locks still appends each line in one write.
    while (flock(fileno(file_.get()), use == Use::read ? LOCK_SH : LOCK_EX) != 0 && errno == EINTR) {
    }
  }

  /// Throws if it is some other kind of file, which nothing should be appended to.
  RecordList read() {
    std::string contents;
    std::string chunk(std::size_t{1} << 16, '\0');
    std::fseek(file_.get(), 0, SEEK_SET);
    while (!std::feof(file_.get()) && !std::ferror(file_.get()))
      contents.append(chunk, 0, std::fread(chunk.data(), 1, chunk.size(), file_.get()));
    if (std::ferror(file_.get())) give_up();
    if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF"))
      fail(where_, "the tuning records in '{}' are in UTF-16. Save them as UTF-8.", {path_});
    RecordList list = parse_records(contents, path_);
    const bool has_header = contents.find(record_header) != std::string::npos || record_header.starts_with(contents);
    if (list.records.empty() && !list.damaged.empty() && !has_header)
      fail(where_, "'{}' holds no tuning records. Name a file that tune wrote, or a new one.\n{}",
           {path_, list.damaged.front().message});
    return list;
  }

  /// A line that a killed process left unfinished stays a line of its own.
  void append(const Record& record) {
    std::string lines = to_line(record);
    if (std::fseek(file_.get(), -1, SEEK_END) != 0) lines = text("{}\n{}", {record_header, lines});
    else if (std::fgetc(file_.get()) != '\n') lines.insert(0, "\n");
    std::fseek(file_.get(), 0, SEEK_END);
    if (std::fwrite(lines.data(), 1, lines.size(), file_.get()) != lines.size() || std::fflush(file_.get()) != 0)
      give_up();
  }

private:
  [[noreturn]] void give_up() const {
    const std::string reason = std::generic_category().message(errno);
    fail(where_, "cannot {} the tuning records in '{}': {}.", {use_ == Use::read ? "read" : "write", path_, reason});
  }

  std::string path_;
  Use use_;
  Location where_;
  OwnedFile file_;
};

} // namespace detail::tuning
} // namespace weft
