// Checks the wording of an error.
#pragma once

#include "weft/support/error.hpp"

#include <doctest/doctest.h>

#include <initializer_list>
#include <string>

namespace weft::test {

template <class Action> std::string thrown_by(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline bool has_all(const std::string& message, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts)
    if (message.find(part) == std::string::npos) return false;
  return true;
}

} // namespace weft::test

/// Checks that `expression` throws a weft::Error whose message has each of the strings that follow.
#define CHECK_ERROR_HAS(expression, ...)                                                                               \
  do {                                                                                                                 \
    const std::string error_text = weft::test::thrown_by([&] { static_cast<void>(expression); });                      \
    CHECK_MESSAGE(weft::test::has_all(error_text, {__VA_ARGS__}), error_text);                                         \
  } while (false)
