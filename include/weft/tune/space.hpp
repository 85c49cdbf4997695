// A search space, which the code that makes an algorithm and its schedules declares as it runs.
#pragma once

#include "weft/tune/chooser.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <type_traits>
#include <utility>

namespace weft {

/// Which factors `Space::split` offers.
enum class Factors : std::uint8_t {
  exact,    ///< divisors, whose product is the extent
  covering, ///< powers of two as well, which leave a tail: the product is at least the extent
};

namespace detail::tuning {

/// The default comes first: the largest that a register tile is likely to have room for.
inline List<std::int64_t> factors_of(std::int64_t extent, Factors kind) {
  constexpr std::int64_t largest_default = 8;
  List<std::int64_t> factors;
  for (std::int64_t divisor = 1; divisor * divisor <= extent; ++divisor)
    if (extent % divisor == 0) append(factors, {divisor, extent / divisor});
  for (std::int64_t power = 2; kind == Factors::covering && power < extent; power *= 2) factors.push_back(power);
  std::sort(factors.begin(), factors.end());
  factors.erase(std::unique(factors.begin(), factors.end()), factors.end());
  std::int64_t* const preferred = std::upper_bound(factors.begin(), factors.end(), largest_default) - 1;
  std::rotate(factors.begin(), preferred, preferred + 1);
  return factors;
}

} // namespace detail::tuning

/// Gives each choice its value for one candidate. A choice may depend on earlier ones, and be met only for some of
/// their values. Its name, of letters, digits and underscores, identifies it in tuning records.
class Space {
public:
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;
  ~Space() = default;

  /// One of `values`, of which the first is the default.
  template <class T>
  [[nodiscard]] T choose(const std::string& name, std::initializer_list<T> values,
                         detail::Location where = detail::Location::current()) {
    return choose<std::initializer_list<T>>(name, values, where);
  }

  template <detail::SizedRange Range>
  [[nodiscard]] detail::ItemOf<Range> choose(const std::string& name, const Range& values,
                                             detail::Location where = detail::Location::current()) {
    using T = detail::ItemOf<Range>;
    // A record holds an integer as it is, and anything else by its position.
    detail::List<std::int64_t> codes;
    for ([[maybe_unused]] const auto& value : values)
      if constexpr (std::integral<T> || std::is_enum_v<T>) codes.push_back(static_cast<std::int64_t>(value));
      else codes.push_back(static_cast<std::int64_t>(codes.size()));
    return *std::next(std::begin(values), choose_position(name, codes, where));
  }

  /// `Count` factors of `extent`, outermost first: `auto [tiles, rows] = space.split<2>("rows", M);`
  template <std::size_t Count>
  [[nodiscard]] std::array<std::int64_t, Count> split(const std::string& name, const detail::Extent& extent,
                                                      Factors kind = Factors::exact,
                                                      detail::Location where = detail::Location::current()) {
    static_assert(Count > 0, "weft: a split has one factor or more.");
    std::array<std::int64_t, Count> factors{};
    choose_factors(name, extent.value, kind, factors.data(), Count, where);
    return factors;
  }

private:
  friend detail::Access;
  Space(detail::Access, detail::tuning::Chooser* chooser) : chooser_(chooser) {}

  void declare(const std::string& name, const detail::Location& where) {
    if (name.empty() || !detail::all_of(name, detail::tuning::is_identifier_character))
      detail::fail(where, "cannot name a choice '{}'. Use letters, digits and underscores.", {name});
    if (detail::contains(names_, name))
      detail::fail(where, "two choices are named '{}'. Rename one, or keep the first one's result in a variable.",
                   {name});
    names_.push_back(name);
  }

  std::ptrdiff_t choose_position(const std::string& name, const detail::List<std::int64_t>& codes,
                                 const detail::Location& where) {
    declare(name, where);
    if (codes.empty()) detail::fail(where, "the choice '{}' has no values. List one or more.", {name});
    return detail::find(codes.begin(), codes.end(), chooser_->pick(name, codes)) - codes.begin();
  }

  /// Each factor but the outermost is a choice of its own, among those of what the inner ones leave.
  void choose_factors(const std::string& name, const detail::Value& extent, Factors kind, std::int64_t* factors,
                      std::size_t count, const detail::Location& where) {
    declare(name, where);
    const auto size = detail::as_integer(detail::folded(extent));
    if (!size || *size < 0 || *size >= detail::limits::size)
      detail::fail(where, "cannot split the extent of '{}': it is not a fixed size. List its factors in choose.",
                   {name});
    auto rest = std::max<std::int64_t>(static_cast<std::int64_t>(*size), 1);
    for (std::size_t i = count - 1; i > 0; --i) {
      factors[i] = chooser_->pick(detail::text("{}.{}", {name, i}), detail::tuning::factors_of(rest, kind));
      rest = (rest + factors[i] - 1) / factors[i];
    }
    factors[0] = rest;
  }

  detail::tuning::Chooser* chooser_;
  detail::List<std::string> names_;
};

/// What to build for one point of a space: `return Candidate(args(A, B, C), tiles, inner);` It takes what `build`
/// takes after the target.
template <class BuiltKernel> class [[nodiscard]] Candidate {
public:
  using kernel_type = BuiltKernel;

  template <class... Extras>
  explicit Candidate(const ArgumentList& arguments, const Extras&... extras)
      : inside_(detail::program_of(arguments, extras...)) {
    static_assert(!detail::has_records<Extras...>,
                  "weft: tune takes the path of its records, in TuneOptions. Pass TuningRecords to build.");
  }

private:
  friend detail::Access;
  detail::Program inside_;
};

template <class... Roles, class... Extras>
Candidate(const detail::TypedArguments<Roles...>&, const Extras&...) -> Candidate<Kernel<Roles...>>;
template <class... Extras> Candidate(const ArgumentList&, const Extras&...) -> Candidate<AnyKernel>;

namespace detail::tuning {

template <class T> inline constexpr bool is_candidate = false;
template <class BuiltKernel> inline constexpr bool is_candidate<Candidate<BuiltKernel>> = true;

/// A user's function from a `Space&` to a `Candidate`.
template <class T>
concept Designer = std::invocable<T&, Space&>;

template <Designer T> auto candidate_type() {
  using Returned = std::invoke_result_t<T&, Space&>;
  static_assert(is_candidate<Returned>,
                "weft: a function that takes a Space must end in return Candidate(args(...), schedules...).");
  return std::type_identity<std::conditional_t<is_candidate<Returned>, Returned, Candidate<AnyKernel>>>{};
}

template <Designer T> using KernelOf = typename decltype(candidate_type<T>())::type::kernel_type;

/// The same, with its types erased.
using Design = FunctionRef<Program(Chooser&)>;

template <Designer T> auto design_of(T& designer) {
  return [&designer](Chooser& chooser) {
    auto space = Access::make<Space>(&chooser);
    if constexpr (is_candidate<std::invoke_result_t<T&, Space&>>) return Program(Access::inside(designer(space)));
    else return Program();
  };
}

/// That of a program which declares no choices.
inline auto design_of(const Program& program) {
  return [&program](Chooser&) { return program; };
}

} // namespace detail::tuning
} // namespace weft
