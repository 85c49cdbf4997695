// Makes identifiers of labels, which may be any string, changing them no more than it has to.
//
//   rows -> rows      rows, again -> rows_2      half -> half_      2x -> v2x      blur.x -> blur_x
#pragma once

#include "weft/support/error.hpp"
#include "weft/support/function_ref.hpp"
#include "weft/support/hash_map.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace weft::detail::gpu {

class Identifiers {
public:
  Identifiers() { reserve(common_words); }

  /// Keeps every word in `source` from being used. One that ends in `*` stands for all that start so.
  void reserve(std::string_view source) {
    for (std::size_t start = 0, end = 0; start < source.size(); start = end + 1) {
      for (end = start; end < source.size() && (is_alphanumeric(source[end]) || source[end] == '_');) ++end;
      const std::string word(source.substr(start, end - start));
      if (!word.empty() && source.substr(end).starts_with('*')) prefixes_.push_back(word);
      else if (!word.empty()) reserved_.insert(word);
    }
  }

  /// The same for C, where `*` means something else.
  void reserve_words_of(std::string code) {
    std::replace(code.begin(), code.end(), '*', ' ');
    reserve(code);
  }

  /// An identifier that differs from all those in scope. Without a usable label it is t0, t1 and so on.
  std::string fresh(std::string_view label) {
    const std::string stem = stem_of(label);
    const int repeats = repeats_[stem];
    std::string name = is_reserved(stem) ? stem + "_" : stem;
    while (name.empty() || reserved_.contains(name) || !in_scope_.insert(name)) {
      const int earlier = repeats_[stem]++;
      name = stem.empty() ? text("t{}", {earlier}) : text("{}_{}{}", {stem, earlier + 2, is_reserved(stem) ? "_" : ""});
    }
    declared_.push_back({name, stem, repeats});
    return name;
  }

  /// Identifiers that `action` makes can be used again after it, except for the numbered ones without a label.
  void in_scope(FunctionRef<void()> action) {
    const std::size_t outer = declared_.size();
    action();
    for (; declared_.size() > outer; declared_.pop_back()) {
      const Declared& last = declared_.back();
      in_scope_.erase(last.name);
      if (!last.stem.empty()) repeats_[last.stem] = last.repeats_before;
    }
  }

  void restart_numbering() { repeats_.erase(""); }

private:
  struct Declared {
    std::string name;
    std::string stem;
    int repeats_before;
  };

  static constexpr std::string_view common_words =
      "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t char16_t char32_t "
      "class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
      "decltype default defined delete do double dynamic_cast else enum errno explicit export extern false float for "
      "friend goto i386 if inline int linux long main max min mutable namespace new noexcept not not_eq nullptr "
      "offsetof operator or or_eq printf private protected ptrdiff_t public register reinterpret_cast requires "
      "restrict return short signed size_t sizeof static static_assert static_cast struct switch template this "
      "thread_local throw true try typedef typeid typename typeof union unix unsigned using va_* virtual void "
      "volatile wchar_t weft_* while xor xor_eq";

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
  static bool is_alphanumeric(char c) { return is_digit(c) || is_capital(c) || (c >= 'a' && c <= 'z'); }

  /// Has no underscore at either end or beside another, since such names belong to the compiler.
  static std::string stem_of(std::string_view label) {
    constexpr std::size_t longest = 48;
    std::string stem;
    for (const char c : label.substr(0, longest)) {
      if (is_alphanumeric(c)) stem += c;
      else if (!stem.empty() && stem.back() != '_') stem += '_';
    }
    if (stem.ends_with('_')) stem.pop_back();
    return !stem.empty() && is_digit(stem.front()) ? "v" + stem : stem;
  }

  /// No list of a driver's macros would be complete, but they start as NAN, CL_VERSION_1_2 and M_PI do.
  static bool looks_like_macro(const std::string& stem) {
    return stem.size() > 2 && (stem.starts_with("M_") || (is_capital(stem[0]) && is_capital(stem[1])));
  }

  bool is_reserved(const std::string& stem) const {
    const std::string without_width = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
    return reserved_.contains(stem) || (without_width.size() > 2 && reserved_.contains(without_width)) ||
           looks_like_macro(stem) ||
           any_of(prefixes_, [&](const std::string& start) { return stem.starts_with(start); });
  }

  HashSet<std::string> reserved_;
  List<std::string> prefixes_;
  HashSet<std::string> in_scope_;
  List<Declared> declared_;
  HashMap<std::string, int> repeats_;
};

} // namespace weft::detail::gpu
