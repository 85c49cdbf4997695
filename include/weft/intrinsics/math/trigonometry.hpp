// The circular functions and their inverses.
#pragma once

#include "weft/intrinsics/math/exact.hpp"
#include "weft/intrinsics/math/integers.hpp"
#include "weft/ir/statement.hpp"

#include <cstddef>
#include <span>

namespace weft::detail::math {

/// An angle as quadrant * pi/2 + rest. Only the lowest two bits of `quadrant` count.
struct Angle {
  Term quadrant;
  Pair rest;
};

/// Subtracts a multiple of pi/2 in three parts. The first step is exact, and the second keeps its error.
inline Angle small_angle(const Term& a) {
  const double whole = 1.5 * two_to(a.fraction_bits());
  const Term shifted = mul_add(a, a.part(two_over_pi), whole);
  const Term n = shifted - whole;
  const Pair second = exact_product(n, -a.part(half_pi, 1));
  const Pair rest = ordered_sum(residual(n, -a.part(half_pi), a), second.high);
  return {shifted.bits(), with_rest(rest, mul_add(n, -a.part(half_pi, 2), second.low))};
}

inline Ref<Buffer> constant_table(const char* name, Type element, std::span<const std::byte> data) {
  Stage stage(name, Source::constant, {index(std::ssize(data) / element.bytes())}, {});
  stage.types = {element};
  stage.data = List<std::byte>(data.begin(), data.end());
  Buffer buffer(name, element, BufferRole::constant);
  buffer.stage = share(std::move(stage));
  return share(std::move(buffer));
}

/// Four words of 2/pi from `position` on, for double.
inline List<Term> loaded_words(const Term& position) {
  const Ref<Buffer> table =
      constant_table("two_over_pi", position.type(), std::as_bytes(std::span(two_over_pi_in_64_bits)));
  List<Term> words;
  for (int which = 0; which < 4; ++which)
    words.emplace_back(load(table, convert(index_type, position.value()) + which));
  return words;
}

/// The same for float, which has so few positions that it needs neither memory nor a 64-bit index.
inline List<Term> selected_words(const Term& position) {
  List<Term> words;
  for (int which = 0; which < 4; ++which) {
    Term word = position.like(two_over_pi_in_32_bits[1 + which]);
    for (int at = 2; at <= 5; ++at) word = select(equal(position, at), two_over_pi_in_32_bits[at + which], word);
    words.push_back(word);
  }
  return words;
}

/// Multiplies the significand, as an integer, by three words of 2/pi. Earlier digits would add only whole turns, and
/// later ones less than the last bit of the two words that are kept. `a` is at least 1.
inline Angle large_angle(const Term& a) {
  const int width = a.type().bits;
  const int places = a.fraction_bits();
  // Other lanes come here too, so the position is in the table for any bits.
  const Term start = max((a.bits() >> places) & (2 * a.bias() + 1), a.bias()) - (a.bias() + places + 2 - 2 * width);
  const List<Term> words = width == 32 ? selected_words(start >> 5) : loaded_words(start >> 6);
  const Term offset = start & (width - 1);
  const auto word = [&](std::size_t which) {
    return (words[which] << offset) | (words[which + 1] >> (width - offset));
  };
  const Term significand = (a.bits() & (two_to(places) - 1)) | two_to(places);
  const Term middle = significand * word(1);
  const Term low = middle + multiply_high(significand, word(2));
  const Term upper = significand * word(0) + multiply_high(significand, word(1));
  const Term high = select(low < middle, upper + 1, upper) + two_to(width - 3); // rounds to the nearest quadrant

  // Half a word converts exactly.
  const int half = width / 2;
  const auto piece = [&](const Term& bits, int count, int place) {
    const Term number = ((bits & (two_to(count) - 1)) | a.like(two_to(places)).bits()).real() - two_to(places);
    return number * two_to(2 - place * half);
  };
  Pair turns = ordered_sum(piece(high >> half, half - 2, 1) - 0.5, piece(high, half, 2));
  turns = with_rest(ordered_sum(turns.high, piece(low >> half, half, 3)), turns.low);
  turns = with_rest(ordered_sum(turns.high, piece(low, half, 4)), turns.low);
  return {high >> (width - 2), normalized(product(turns, pair_like(a, half_pi)))};
}

/// `function` of the magnitude `a`, where `usual` is that unless `a` is large.
inline Term unless_large(const Term& a, Term (*function)(const Angle&), const Term& usual) {
  const Term rare = select(a < infinity, function(large_angle(a)), not_a_number);
  return select_rarely(a > a.by_type(0x1p16, 0x1p36), rare, usual);
}

/// `function` of the magnitude of `x`.
inline Term of_angle(const Term& x, Term (*function)(const Angle&)) {
  return unless_large(abs(x), function, function(small_angle(abs(x))));
}

inline Term flipped(const Term& x, const Term& sign) { return (x.bits() ^ sign).real(); }
inline Term is_odd(const Term& quadrant) {
  return (quadrant << (quadrant.type().bits - 1)).as(Category::signed_integer) < 0;
}

/// sin(r) - r.high.
inline Term sine_tail(const Pair& r) {
  const Term square = r.high * r.high;
  return mul_add(r.high * square, polynomial(square, sin_series), r.low);
}

inline Term sine(const Angle& angle) {
  const Pair& r = angle.rest;
  const Term square = r.high * r.high;
  const Term cosine = 1 + mul_add(square, mul_add(square, polynomial(square, cos_series), -0.5), -r.high * r.low);
  const Term magnitude = select(is_odd(angle.quadrant), cosine, r.high + sine_tail(r));
  return flipped(magnitude, sign_bit(angle.quadrant << (square.type().bits - 2)));
}

inline Term cosine(const Angle& angle) { return sine({angle.quadrant + 1, angle.rest}); }

inline Term tangent(const Angle& angle) {
  const Pair r = normalized(angle.rest);
  const Pair square = exact_product(r.high, r.high);
  const Pair first = ordered_sum(1, -0.5 * square.high);
  const Term rest = mul_add(square.low, -0.5, mul_add(-r.high, r.low, first.low));
  const Pair across =
      ordered_sum(first.high, mul_add(square.high * square.high, polynomial(square.high, cos_series), rest));
  const Pair up = ordered_sum(r.high, sine_tail({r.high, r.low * first.high}));
  const Term odd = is_odd(angle.quadrant);
  const Term ratio = rounded(quotient(select(odd, across, up), select(odd, up, across)));
  return select(odd, -ratio, ratio);
}

inline Term sin(const Term& x) { return flipped(of_angle(x, sine), sign_bit(x)); }
inline Term cos(const Term& x) { return of_angle(x, cosine); }
inline Term tan(const Term& x) { return select(abs(x) < tiny, x, flipped(of_angle(x, tangent), sign_bit(x))); }

/// quadrants * pi/2 + factor * angle. The first is 0, 1 or 2, and the factor is 1 or 2 of either sign.
inline Term turned(const Term& quadrants, const Term& factor, const Pair& angle) {
  const Pair sum = ordered_sum(quadrants * factor.part(half_pi), factor * angle.high);
  return sum.high + mul_add(factor, angle.low, mul_add(quadrants, factor.part(half_pi, 1), sum.low));
}

/// asin(a) up to a half. Beyond it, acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
inline Pair folded_arcsine(const Term& a) {
  const Term square = select(a > 0.5, mul_add(a, -0.5, 0.5), a * a);
  const Pair s = select(a > 0.5, square_root({square, a.like(0)}), Pair{a, a.like(0)});
  return {s.high, mul_add(s.high * square, polynomial(square, asin_series), s.low)};
}

inline Term asin(const Term& x) {
  const Term is_folded = abs(x) > 0.5;
  return copysign(turned(select(is_folded, x.like(1), 0), select(is_folded, x.like(-2), 1), folded_arcsine(abs(x))), x);
}

inline Term acos(const Term& x) {
  const Term is_folded = abs(x) > 0.5;
  const Term sign = copysign(1, x);
  return turned(select(is_folded, 1 - sign, 1), select(is_folded, sign + sign, -sign), folded_arcsine(abs(x)));
}

/// `t` is in [0, 1].
inline Pair arctangent(const Term& t) {
  const Term square = t * t;
  return {t, t * square * polynomial(square, atan_series)};
}

inline Term atan(const Term& x) {
  const Term a = abs(x);
  const Term is_steep = a > 1;
  const Pair angle = arctangent(select(is_steep, rounded_quotient(x.like(1), a), a));
  return copysign(turned(select(is_steep, x.like(1), 0), select(is_steep, x.like(-1), 1), angle), x);
}

inline Term atan2(const Term& y, const Term& x) {
  const Term up = abs(y);
  const Term across = abs(x);
  const Term is_steep = up > across;
  const Term ratio = rounded_quotient(select(is_steep, across, up), select(is_steep, up, across));
  const Term slope = select(equal(up, across), select(up > 0, x.like(1), 0), ratio); // not 0 / 0, nor inf / inf
  const Term sign = copysign(1, x);
  return copysign(turned(select(is_steep, 1, 1 - sign), select(is_steep, -sign, sign), arctangent(slope)), y);
}

} // namespace weft::detail::math
