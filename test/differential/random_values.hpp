// Draws types, and elements that favour the places where arithmetic goes wrong.
#pragma once

#include "differential/random.hpp"
#include "weft/ir/arithmetic.hpp"
#include "weft/ir/lanes.hpp"

#include <cmath>
#include <cstdint>
#include <limits>

namespace weft::test::differential {

using namespace weft::detail;

inline Type random_integer_type(Random& random) {
  const Category category = random.pick({Category::signed_integer, Category::unsigned_integer});
  return {category, random.pick<std::uint8_t>({8, 16, 32, 32, 64})};
}

inline Type random_number_type(Random& random) {
  return random.chance(36) ? random.pick({type_of<float>, type_of<float>, type_of<double>, type_of<f16>, type_of<bf16>})
                           : random_integer_type(random);
}

inline Type random_type(Random& random) { return random.chance(8) ? bool_type : random_number_type(random); }

/// One lane.
inline Bits random_element(Random& random, Type type) {
  if (type.is_bool()) return random.below(2);
  const std::size_t choice = random.below(10);
  if (type.is_float()) {
    using Limits = std::numeric_limits<double>;
    if (choice < 8) return rounded_to(type, static_cast<double>(random.between(-60, 60)) / (choice < 4 ? 4 : 7));
    if (choice < 9) return wrap_to(type, random.bits());
    const double magnitude = random.pick({0.0, 0.5, 255.5, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1p-149, 0x1.fffffep127,
                                          Limits::infinity(), Limits::quiet_NaN()});
    return rounded_to(type, random.chance(50) ? magnitude : -magnitude);
  }
  if (choice < 6) return wrap_to(type, to_bits(random.between(type.is_signed() ? -9 : 0, 17)));
  if (choice < 8) return wrap_to(type, random.bits());
  const Wide edge = random.pick({type.lowest(), type.highest(), Wide{type.bits}, Wide{1} << type.bits / 2});
  return wrap_to(type, static_cast<Bits>(edge + random.between(-1, 1)));
}

inline Value random_constant(Random& random, Type type) {
  if (random.chance(50)) return from_pattern(type, random_element(random, type));
  Values lanes;
  for (int lane = 0; lane < type.lanes; ++lane)
    lanes.push_back(from_pattern(type.scalar(), random_element(random, type)));
  return concatenated(std::move(lanes));
}

inline Value random_shuffle(Random& random, const Values& parts, int lanes) {
  const int available = concatenated(parts).type().lanes;
  List<int> picked;
  for (int lane = 0; lane < lanes; ++lane) picked.push_back(static_cast<int>(random.between(0, available - 1)));
  return pick_lanes(parts, std::move(picked));
}

} // namespace weft::test::differential
