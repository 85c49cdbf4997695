// What the host and an entry point agree on: where its arguments are, and how it reports back.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/targets/vulkan/assembler.hpp"

#include <algorithm>
#include <cstddef>
#include <string>

namespace weft::detail::vulkan {

/// A report is host memory that one launch writes, in words. It starts with zeros.
struct ReportLayout {
  /// Not 0 if the driver ended a loop early.
  static constexpr Word cut_short = 0;
  /// How many prints have run, whether or not there was room for them.
  static constexpr Word lines = 1;
  /// A line is a position in `EntryPoint::prints` and a word of padding, then two words for each operand.
  static constexpr Word first_line = 2;
  static constexpr Word most_lines = 16'384;
};

/// The arguments are one block of words: the buffers' addresses, the report's if there is one, and the scalars.
struct EntryPoint {
  std::string name;
  /// For each scalar, its first word. One of 64 bits has two, and any other has one.
  Words scalars;
  List<bool> is_wide;
  /// The first word of the report's address, and a word that is 0 without the driver's compiler knowing so.
  Word report = 0;
  Word zero = 0;
  Word words = 0;
  /// Whether the block is too large for push constants, which then hold its address.
  bool is_indirect = false;
  bool watches_loops = false;
  bool shuffles = false;
  /// The calls, for their text and the types of their operands.
  Values prints;

  bool reports() const { return watches_loops || !prints.empty(); }
  Word pushed_bytes() const { return 4 * (is_indirect ? 2 : words); }

  Word line_words() const {
    std::size_t operands = 0;
    for (const Value& print : prints) operands = std::max(operands, print->operands.size());
    return static_cast<Word>(2 + 2 * operands);
  }

  Word report_words() const {
    return ReportLayout::first_line + (prints.empty() ? 0 : ReportLayout::most_lines * line_words());
  }
};

/// What a function contains, which decides how it starts.
struct Survey {
  explicit Survey(const gpu::DeviceFunction& function) {
    Block body = function.body;
    for (const Function& callee : function.subroutines) append(body, callee.body);
    ValueSet seen;
    const auto note = [&](const Value& value) {
      if (!seen.insert(value)) return false;
      if (value.is(Kind::load) && !contains(loaded, buffer_of(value))) loaded.push_back(buffer_of(value));
      if (gpu::is_native_call(value, print_name)) prints.push_back(value);
      has_barrier |= gpu::is_native_call(value, "barrier");
      has_shuffle |= gpu::is_subgroup_call(value);
      return true;
    };
    for_each_statement(body, [&](Statement& statement) {
      has_break |= statement.as<Break>() != nullptr;
      has_loop |= statement.as<Loop>() != nullptr;
      for_each_value(statement, [&](Value& root) { walk(root, note); });
    });
  }

  Buffers loaded;
  Values prints;
  bool has_barrier = false;
  bool has_shuffle = false;
  bool has_loop = false;
  bool has_break = false;
};

inline EntryPoint plan_entry_point(std::string name, const gpu::DeviceFunction& function, const Survey& survey,
                                   const Features& features) {
  EntryPoint entry;
  entry.name = std::move(name);
  entry.watches_loops = features.faults.loop_limit && survey.has_loop;
  entry.shuffles = survey.has_shuffle;
  entry.prints = survey.prints;
  entry.words = static_cast<Word>(2 * function.buffers.size());
  const auto take = [&](Word count) {
    entry.words += entry.words % count + count;
    return entry.words - count;
  };
  if (entry.reports()) entry.report = take(2);
  for (const Value& scalar : function.scalars) {
    entry.is_wide.push_back(scalar.type().bits == 64);
    entry.scalars.push_back(take(entry.is_wide.back() ? 2 : 1));
  }
  if (features.faults.any()) entry.zero = take(1);
  entry.is_indirect = entry.words * sizeof(Word) > features.push_constant_bytes;
  return entry;
}

} // namespace weft::detail::vulkan
