// The built-in ways in which a scatter or a prefix scan makes one value of two.
#pragma once

#include "weft/language/reductions.hpp"

#include <cstdint>
#include <string>

namespace weft {

enum class Combine : std::uint8_t { sum, product, min, max, overwrite };

namespace detail {

inline Reducer reducer_for(Combine combine, Type type, const std::string& name, const Location& where) {
  if (combine == Combine::overwrite) {
    Reducer reducer = start_reducer({zero(type)}, Order::fixed);
    reducer.combined = reducer.right;
    return reducer;
  }
  if (type.is_bool())
    fail(where, "'{}' cannot do arithmetic on bool. Convert with cast<int>(e), or combine with a reducer.", {name});
  constexpr Kind kinds[]{Kind::add, Kind::mul, Kind::min, Kind::max};
  return simple_reducer(kinds[static_cast<int>(combine)], type);
}

} // namespace detail
} // namespace weft
