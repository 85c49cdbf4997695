// The wording of each way in which a call can be wrong, kept apart from the path that a right call takes.
#pragma once

#include "weft/ir/print.hpp"
#include "weft/runtime/signature.hpp"
#include "weft/runtime/strided.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace weft::detail {

[[noreturn, gnu::cold]] inline void reject(const Signature& signature, std::string_view pattern,
                                           std::initializer_list<Piece> pieces = {}) {
  fail(signature.where, "cannot call '{}': {}", {signature.name, text(pattern, pieces)});
}

/// "input 'A' (argument 1)"
inline std::string describe(const Formal& formal) {
  const char* const role = formal.direction == Direction::input    ? "input"
                           : formal.direction == Direction::output ? "output"
                           : formal.direction == Direction::in_out ? "in_out"
                                                                   : "scalar";
  return text("{} '{}' (argument {})", {role, formal.name, formal.position + 1});
}

/// ", where n = 5 from input 'A' (argument 1)"
inline std::string origins(const Signature& signature, const List<std::size_t>& unknowns, const Bits* words) {
  List<std::string> clauses;
  for (const std::size_t which : unknowns) {
    const Unknown& unknown = signature.unknowns[which];
    const Type type = unknown.variable.type();
    const Bits bits = words[unknown.word];
    const std::string value =
        type.is_signed() ? std::to_string(from_bits<std::int64_t>(bits)) : constant_text(type, bits);
    clauses.push_back(
        text("{} = {} from {}", {name_of(unknown.variable), value, describe(signature.formals[unknown.position])}));
  }
  return clauses.empty() ? "" : ", where " + join(clauses, " and ");
}

[[noreturn, gnu::cold]] inline void reject_extent(const Signature& signature, const ExtentCheck& check,
                                                  const Bits* words) {
  const Strided tensor(signature.formals[check.position], words);
  const std::string expected = std::to_string(from_bits<std::int64_t>(words[check.expected]));
  const bool plain = check.unknowns.empty() || check.formula == name_of(signature.unknowns[check.unknowns[0]].variable);
  reject(signature, "{} has shape {}, but extent {} must be {}{}.",
         {describe(tensor.formal), tensor.shape_text(), check.axis,
          check.unknowns.empty() ? expected
          : plain                ? check.formula
                                 : check.formula + " = " + expected,
          origins(signature, check.unknowns, words)});
}

[[noreturn, gnu::cold]] inline void reject_range(const Signature& signature, const RangeCheck& check,
                                                 const Bits* words) {
  const auto value = from_bits<std::int64_t>(words[check.word]);
  reject(signature, "{} is {}{}. {}",
         {check.subject, value, origins(signature, check.unknowns, words),
          value < 0 && check.lowest == 0 ? "A size cannot be negative." : "Its magnitude must be below 2^47."});
}

enum class Flaw : std::uint8_t { shape, reach, null, alignment, not_dense, overlaps_itself };

[[noreturn, gnu::cold]] inline void reject_tensor(const Signature& signature, const Formal& formal, const Bits* words,
                                                  Flaw flaw) {
  const Strided tensor(formal, words);
  const std::string name = describe(formal);
  switch (flaw) {
  case Flaw::shape:
    reject(signature, "{} has shape {}. Extents cannot be negative, and they and their product must be below 2^47.",
           {name, tensor.shape_text()});
  case Flaw::reach: reject(signature, "{} reaches outside the address space, with {}.", {name, tensor.layout_text()});
  case Flaw::null: reject(signature, "{} is a null pointer, with shape {}.", {name, tensor.shape_text()});
  case Flaw::alignment:
    reject(signature, "{} must be aligned to {} bytes, but starts {} past such a boundary.",
           {name, formal.alignment_mask + 1, counted(tensor.address & formal.alignment_mask, "byte")});
  case Flaw::not_dense:
    reject(signature, "{} must be dense, as require_dense promised, but has {}.", {name, tensor.layout_text()});
  case Flaw::overlaps_itself: break;
  }
  reject(signature, "{} overlaps itself, with {}. Give each element its own memory.", {name, tensor.layout_text()});
}

[[noreturn, gnu::cold]] inline void reject_overlap(const Signature& signature, const Strided& other,
                                                   const Strided& output) {
  const std::string both = text("{} overlaps {}", {describe(output.formal), describe(other.formal)});
  if (other.formal.direction == Direction::input && are_identical(other, output))
    reject(signature,
           "{}, and cannot be computed in place: that needs each element to be read only to compute itself. "
           "Give the output its own memory.",
           {both});
  reject(signature, "{}: the first has {}, the second {}, and they start {} apart. Give the output its own memory.",
         {both, output.layout_text(), other.layout_text(),
          counted(unsigned_abs(from_bits<std::int64_t>(output.address - other.address)), "byte")});
}

} // namespace weft::detail
