// The one exception type, and the helpers that word its messages.
#pragma once

#include "weft/support/list.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weft {

/// Every run-time failure. The message starts with the user's file and line where one is known.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

namespace detail {

using Location = std::source_location;

/// A failure raised where the user's line is unknown, such as in an operator; see `at_location`.
class UnlocatedError : public Error {
public:
  using Error::Error;
};

/// One argument of `text`. It only refers to a string, so the many calls that might fail have nothing to destroy.
class Piece {
public:
  Piece(const std::string& string) : characters_(string) {}
  Piece(std::string_view string) : characters_(string) {}
  Piece(const char* string) : characters_(string) {}
  template <std::integral T>
  Piece(T number)
      : bits_(static_cast<unsigned long long>(number)), form_(std::is_signed_v<T> ? Form::integer : Form::natural) {}

  std::string spelling() const {
    if (form_ == Form::string) return std::string(characters_);
    return form_ == Form::integer ? std::to_string(static_cast<long long>(bits_)) : std::to_string(bits_);
  }

private:
  enum class Form : std::uint8_t { string, integer, natural };

  std::string_view characters_;
  unsigned long long bits_ = 0;
  Form form_ = Form::string;
};

/// Replaces each `{}` in `pattern` with the next piece.
inline std::string text(std::string_view pattern, std::initializer_list<Piece> pieces) {
  std::string result;
  for (const Piece& piece : pieces) {
    const std::size_t hole = pattern.find("{}");
    result.append(pattern.substr(0, hole)).append(piece.spelling());
    pattern.remove_prefix(hole + 2);
  }
  return result.append(pattern);
}

inline std::string join(const List<std::string>& items, std::string_view separator = ", ") {
  std::string result;
  for (std::size_t i = 0; i < items.size(); ++i) result.append(i ? separator : "").append(items[i]);
  return result;
}

inline std::string in_quotes(const std::string& name) { return "'" + name + "'"; }

/// "1 loop", "2 loops".
inline std::string counted(std::size_t count, std::string_view noun) {
  return text("{} {}{}", {count, noun, count == 1 ? "" : "s"});
}

inline std::string describe(const Location& where) {
  const std::string_view path = where.file_name();
  return text("{}:{}", {path.substr(path.find_last_of("/\\") + 1), where.line()});
}

[[noreturn]] inline void fail(const Location& where, std::string_view pattern,
                              std::initializer_list<Piece> pieces = {}) {
  throw Error(describe(where) + ": " + text(pattern, pieces));
}

[[noreturn]] inline void fail(std::string_view pattern, std::initializer_list<Piece> pieces = {}) {
  throw UnlocatedError(text(pattern, pieces));
}

/// States an invariant of weft's own. No program of a user's should be able to break it.
inline void expect(bool holds, const char* invariant, Location where = Location::current()) {
  if (!holds) fail(where, "internal error in weft: expected {}. Please report it.", {invariant});
}

/// Runs `action`, and gives the user's line to any failure that has none.
template <std::invocable Action> decltype(auto) at_location(const Location& where, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const UnlocatedError& error) {
    fail(where, "{}", {error.what()});
  }
}

/// A first parameter that notes the caller's line, for functions that end in a pack.
template <class T> struct Located {
  template <std::convertible_to<T> From>
  Located(From&& from, Location caller = Location::current()) : value(std::forward<From>(from)), where(caller) {}

  T value;
  Location where;
};

/// Makes a `static_assert` wait until its template is used.
template <class...> inline constexpr bool never = false;

} // namespace detail
} // namespace weft
