// Prints docs/operations.md, from the operations' tags, each target's table of rules and the errors in docs/math.md.
#include "weft/intrinsics/dispatch.hpp"
#include "weft/intrinsics/dp4a.hpp"
#include "weft/targets/cpu/intrinsics.hpp"
#include "weft/targets/cuda/intrinsics.hpp"
#include "weft/targets/opencl/intrinsics.hpp"
#include "weft/targets/vulkan/intrinsics.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

namespace {

using namespace weft;
using namespace weft::detail;
using Strings = List<std::string>;

struct Row {
  std::string name;
  /// Those by which its rules are found.
  List<Type> types;
  std::size_t arity;
  std::string operands;
  std::string meaning;
  const Expansions* expansions = nullptr;
};

template <class... Ts> List<Type> types_of(Types<Ts...>) { return {type_of<Ts>...}; }

template <class Tag> Row about(Tag, const char* operands, const char* meaning) {
  return {Tag::name, types_of(typename Tag::Accepted{}), Tag::Positions::size(), operands, meaning, &Tag::expansions};
}

template <class... Ts> List<Row> saturating_casts(Types<Ts...>) {
  return {about(op::saturating_cast<Ts>, "x", "the nearest value of that type")...};
}

List<Row> integer_rows() {
  List<Row> rows{about(op::clz, "x", "leading zeros, as `i32`; the width for 0"),
                 about(op::ctz, "x", "trailing zeros, as `i32`; the width for 0"),
                 about(op::popcount, "x", "set bits, as `i32`"),
                 about(op::rotate_left, "x, n", "by `n` modulo the width"),
                 about(op::rotate_right, "x, n", "by `n` modulo the width"),
                 about(op::byte_swap, "x", "the bytes in reverse order"),
                 about(op::bit_reverse, "x", "the bits in reverse order"),
                 about(op::multiply_high, "a, b", "the upper half of the exact product"),
                 about(op::widening_multiply, "a, b", "the exact product, in twice the width"),
                 about(op::saturating_add, "a, b", "a + b, clamped to the type"),
                 about(op::saturating_sub, "a, b", "a − b, clamped to the type"),
                 about(op::rounding_average, "a, b", "⌊(a + b + 1) / 2⌋, without overflow"),
                 about(op::absolute_difference, "a, b", "the larger less the smaller, unsigned"),
                 {Dp4a::name, types_of(Types<std::int32_t, std::uint32_t>{}), 3, "a, b, c",
                  "c + a · b, for `Vec`s of four bytes with the sign of `c`; wraps", &Dp4a::expansions}};
  append(rows, saturating_casts(Integers{}));
  return rows;
}

List<Row> exact_rows() {
  return {about(op::abs, "x", "the magnitude; the lowest integer stays as it is"),
          about(op::floor, "x", "rounds down"),
          about(op::ceil, "x", "rounds up"),
          about(op::trunc, "x", "rounds toward zero"),
          about(op::round, "x", "rounds ties away from zero"),
          about(op::rint, "x", "rounds ties to even"),
          about(op::nearbyint, "x", "rounds ties to even"),
          about(op::sqrt, "x", "√x, correctly rounded"),
          about(op::fma, "a, b, c", "a · b + c, rounded once"),
          about(op::fmod, "x, y", "the remainder, with the sign of `x`; also `x % y`"),
          about(op::fmin, "a, b", "the smaller, skipping a NaN"),
          about(op::fmax, "a, b", "the larger, skipping a NaN"),
          about(op::copysign, "x, y", "`x` with the sign of `y`"),
          about(op::ldexp, "x, n", "x · 2ⁿ, for an integer `n`"),
          about(op::nextafter, "x, y", "the next number from `x` toward `y`"),
          about(op::isnan, "x", "`bool`"),
          about(op::isinf, "x", "`bool`"),
          about(op::isfinite, "x", "`bool`")};
}

List<Row> rounded_rows() {
  return {about(op::exp, "x", "eˣ"),
          about(op::exp2, "x", "2ˣ"),
          about(op::exp10, "x", "10ˣ"),
          about(op::expm1, "x", "eˣ − 1"),
          about(op::log, "x", "ln x"),
          about(op::log2, "x", "log₂ x"),
          about(op::log10, "x", "log₁₀ x"),
          about(op::log1p, "x", "ln(1 + x)"),
          about(op::pow, "x, y", "xʸ"),
          about(op::rsqrt, "x", "1 / √x"),
          about(op::cbrt, "x", "∛x"),
          about(op::hypot, "x, y", "√(x² + y²)"),
          about(op::sin, "x", "in radians"),
          about(op::cos, "x", "in radians"),
          about(op::tan, "x", "in radians"),
          about(op::asin, "x", "in [−π/2, π/2]"),
          about(op::acos, "x", "in [0, π]"),
          about(op::atan, "x", "in [−π/2, π/2]"),
          about(op::atan2, "y, x", "the angle of (x, y), in [−π, π]"),
          about(op::sinh, "x", "(eˣ − e⁻ˣ) / 2"),
          about(op::cosh, "x", "(eˣ + e⁻ˣ) / 2"),
          about(op::tanh, "x", "sinh x / cosh x"),
          about(op::asinh, "x", "the inverse of `sinh`"),
          about(op::acosh, "x", "the inverse of `cosh`"),
          about(op::atanh, "x", "the inverse of `tanh`"),
          about(op::erf, "x", "the error function"),
          about(op::erfc, "x", "1 − erf x"),
          about(op::sigmoid, "x", "1 / (1 + e⁻ˣ)")};
}

List<Row> atomic_rows() {
  const List<Type> integers = types_of(Types<std::int32_t, std::int64_t, std::uint32_t, std::uint64_t>{});
  List<Type> numbers = integers;
  append(numbers, types_of(Types<float, double>{}));
  return {{name_of(Atomic::add), numbers, 2, "h[i], x", "stores h[i] + x"},
          {name_of(Atomic::min), numbers, 2, "h[i], x", "stores the smaller, or NaN if either is"},
          {name_of(Atomic::max), numbers, 2, "h[i], x", "stores the larger, or NaN if either is"},
          {name_of(Atomic::bit_and), integers, 2, "h[i], x", "stores the bits that both have"},
          {name_of(Atomic::bit_or), integers, 2, "h[i], x", "stores the bits that either has"},
          {name_of(Atomic::bit_xor), integers, 2, "h[i], x", "stores the bits that only one has"},
          {name_of(Atomic::exchange), integers, 2, "h[i], x", "stores `x`"},
          {name_of(Atomic::compare_exchange), integers, 3, "h[i], expected, x", "stores `x` if h[i] is `expected`"}};
}

struct Column {
  std::string title;
  List<Rule> rules;
  /// Empty if `Math::fast` does not change the table.
  List<Rule> fast_rules{};
};

List<Column> columns() {
  const cpu::Processor haswell{"x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2,+fma,+f16c"};
  vulkan::Features device;
  device.capabilities.push_back(SpvCapabilityDotProductKHR);
  return {{"CPU", cpu::native_rules(haswell)},
          {"CUDA", cuda::native_rules(90, Math::precise), cuda::native_rules(90, Math::fast)},
          {"OpenCL", opencl::native_rules({.device_name = {}, .limits = {}, .extended_long_atomics = true})},
          {"Vulkan", vulkan::native_rules(device)}};
}

std::string code(const std::string& word) { return "`" + word + "`"; }

/// As few words as will do: "integers, floats", "8-bit, u16".
std::string type_names(List<Type> types) {
  Strings names;
  const auto take = [&](const std::string& name, const List<Type>& family) {
    if (!all_of(family, [&](Type member) { return contains(types, member); })) return;
    erase_if(types, [&](Type type) { return contains(family, type); });
    names.push_back(name);
  };
  take("integers", types_of(Integers{}));
  take("unsigned", types_of(Types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>{}));
  take("floats", types_of(Floats{}));
  for (const Type type : types_of(Integers{}))
    if (type.is_signed()) take(text("{}-bit", {type.bits}), {type, type.with_category(Category::unsigned_integer)});
  for (const Type type : types) names.push_back(to_string(type));
  return join(names);
}

/// The target's own operations in what `row` becomes for `type`.
std::string lowering(const Row& row, Type type, const List<Rule>& rules) {
  Values operands;
  while (operands.size() < row.arity) operands.push_back(variable("x", type));
  const Value node =
      call(share(Operation(row.name, Linkage::intrinsic, Effect::none, nullptr, row.expansions)), type, operands);
  const Rule* const own = find_rule(rules, node);
  if (row.name.starts_with("atomic_")) return own ? "native" : "loop";
  if (!own && !expanded(node)) fail("nothing lowers '{}' for {}.", {row.name, to_string(type)});
  if (!own) return "portable";
  Strings natives;
  for (const Value& inner : collect(own->expand(operands), Feature::call, Kind::call))
    if (!contains(natives, code(name_of(inner)))) natives.push_back(code(name_of(inner)));
  return natives.empty() ? "arithmetic" : join(natives, " + ");
}

/// The commonest way comes first, and the others name their types.
std::string lowerings(const Row& row, const List<Rule>& rules) {
  List<std::pair<std::string, List<Type>>> ways;
  for (const Type type : row.types) {
    if (type.is_half()) continue;
    const std::string way = lowering(row, type, rules);
    auto* same = std::find_if(ways.begin(), ways.end(), [&](const auto& known) { return known.first == way; });
    (same == ways.end() ? ways.emplace_back(way, List<Type>{}) : *same).second.push_back(type);
  }
  sort_stably(ways, [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
  Strings parts;
  for (const auto& [way, types] : ways) parts.push_back(parts.empty() ? way : type_names(types) + ": " + way);
  return join(parts, "; ");
}

std::string cell(const Row& row, const Column& column) {
  std::string usual = lowerings(row, column.rules);
  if (column.fast_rules.empty() || lowerings(row, column.fast_rules) == usual) return usual;
  return usual + "; fast f32: " + lowering(row, type_of<float>, column.fast_rules);
}

Strings cells_of(const std::string& line) {
  Strings cells;
  std::istringstream rest(line.substr(1));
  for (std::string next; std::getline(rest, next, '|');) cells.push_back(next);
  return cells;
}

/// The largest of the figures for `name` in the columns for `type`, in the first table of errors in `page`.
std::string measured(const std::string& page, const std::string& name, const std::string& type) {
  std::istringstream lines(page.substr(std::min(page.find("| Function | `float`"), page.size())));
  std::string line;
  const Strings titles = std::getline(lines, line) ? cells_of(line) : Strings{};
  std::string largest;
  while (std::getline(lines, line) && line.starts_with('|')) {
    const Strings cells = cells_of(line);
    for (std::size_t i = 1; i < titles.size() && cells[0] == " " + code(name) + " "; ++i) {
      if (titles[i].find(code(type)) == std::string::npos || titles[i].find("fast") != std::string::npos) continue;
      std::string figure;
      if (std::istringstream(cells.at(i)) >> figure && (largest.empty() || std::stod(figure) > std::stod(largest)))
        largest = figure;
    }
  }
  if (largest.empty()) fail("docs/math.md gives no error for '{}' on {}.", {name, type});
  return largest;
}

/// With a column of errors, if `errors` is the text of the page that has them.
std::string table(const List<Row>& rows, const List<Column>& targets, const std::string& errors = {}) {
  Strings titles{"Operation", "Types", "Result"};
  for (const Column& column : targets) titles.push_back(column.title);
  if (!errors.empty()) titles.emplace_back("ULP, f32 / f64");
  std::string result = "| " + join(titles, " | ") + " |\n|" + join(Strings(titles.size(), "---"), "|") + "|\n";
  for (const Row& row : rows) {
    Strings cells{code(text("{}({})", {row.name, row.operands})), type_names(row.types), row.meaning};
    for (const Column& column : targets) cells.push_back(cell(row, column));
    if (!errors.empty())
      cells.push_back(measured(errors, row.name, "float") + " / " + measured(errors, row.name, "double"));
    result += "| " + join(cells, " | ") + " |\n";
  }
  return result;
}

/// Keeps a new operation from being left off the page. Only weft calls those that are known from the start.
void require_all_described(const List<Column>& targets) {
  Strings known{Rarely::name,
                math::MulAdd::name,
                math::Residual::name,
                math::RoundedQuotient::name,
                math::RoundedRoot::name,
                halves::to_float_name,
                halves::from_float_name,
                mixed_dp4a_name,
                dot_of_halves_name};
  for (const List<Row>& rows : {integer_rows(), exact_rows(), rounded_rows(), atomic_rows()})
    for (const Row& row : rows) known.push_back(row.name);
  for (const Column& column : targets)
    for (const Rule& rule : column.rules)
      if (!contains(known, rule.operation))
        fail("there is a rule for '{}' in {}, but no row for it here.", {rule.operation, column.title});
}

constexpr const char* page = R"(# Operations

`scripts/reference` generates this page from the tables that `build` uses. Each operation has a tag, such as `op::exp`,
for use in a [rule](extending.md), and applies to a `Vec` lane by lane. Operators, `min`, `max`, `select` and casts have
no tag; [semantics.md](semantics.md) gives their meaning.

| Entry | Meaning |
|---|---|
| integers, floats | all eight integer types; f16, bf16, f32 and f64. The 16-bit floats are computed as f32, and rounded |
| a name | the target's own instruction or function that its rule is built on |
| arithmetic | the target's rule is a formula in which its compiler finds the instruction |
| portable | the target has no rule, and takes the expansion that is written in weft |
| types: way | what those types take instead; fast stands for `Math::fast` |

The columns are those of x86-64 with AVX2, CUDA's `sm_90`, and a Vulkan device with integer dot products.

## Integers

{}
## Exact functions

Rounding an integer returns it. [semantics.md](semantics.md) lists where Vulkan and OpenCL devices may fall short.

{}
## Rounded functions

The last column is the largest error that [math.md](math.md) reports for the portable expansion, measured on the CPU. A
target's own function is used only where its vendor bounds it by 4 ULP.

{}
## Atomics

Each gives the value before the update, and belongs in a [procedure](procedures.md#atomics). *Native* is the target's
own atomic instruction, and *loop* a compare-exchange loop on the bits. The OpenCL column is that of a device with
`cl_khr_int64_extended_atomics`.

{})";

} // namespace

int main(int count, char** arguments) {
  try {
    std::ostringstream errors;
    if (count != 2 || !(errors << std::ifstream(arguments[1]).rdbuf())) fail("give the path of docs/math.md.");
    const List<Column> targets = columns();
    require_all_described(targets);
    const std::string result =
        text(page, {table(integer_rows(), targets), table(exact_rows(), targets),
                    table(rounded_rows(), targets, errors.str()), table(atomic_rows(), targets)});
    return std::fputs(result.c_str(), stdout) < 0 ? 1 : 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "reference: %s\n", error.what());
    return 1;
  }
}
