// Checks a call and runs it. A right call with unit inner strides allocates nothing.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/runtime/call_errors.hpp"
#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/storage.hpp"
#include "weft/runtime/strided.hpp"
#include "weft/support/limits.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::detail {

/// Calls of up to this many words work on the stack.
inline constexpr std::size_t usual_words = 192;

/// Room for `count` elements that are not initialized: on the stack, unless there are more than `Usual`.
template <class T, std::size_t Usual> class Scratch {
public:
  explicit Scratch(std::size_t count) : data_(count <= Usual ? local_ : new T[count]) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != local_) delete[] data_;
  }

  T* data() const { return data_; }

private:
  T local_[Usual];
  T* data_;
};

inline Bits general_step(const TapeStep& step, const Bits* words) {
  const std::size_t count = step.operands.size();
  const Scratch<Bits, 4> operands(count);
  for (std::size_t i = 0; i < count; ++i) operands.data()[i] = words[step.operands[i]];
  return value_of(step.node, std::span<const Bits>(operands.data(), count));
}

inline void run_tape(const Signature& signature, Bits* words) {
  for (const TapeStep& step : signature.tape) {
    const Word* const operands = step.operands.data();
    Bits& result = words[step.result];
    switch (step.code) {
    case TapeStep::Code::constant: result = step.node->payload; break;
    case TapeStep::Code::add: result = words[operands[0]] + words[operands[1]]; break;
    case TapeStep::Code::sub: result = words[operands[0]] - words[operands[1]]; break;
    case TapeStep::Code::mul: result = words[operands[0]] * words[operands[1]]; break;
    case TapeStep::Code::general: result = general_step(step, words); break;
    }
  }
}

inline bool is_met(const RangeCheck& check, const Bits* words) {
  const auto value = from_bits<std::int64_t>(words[check.word]);
  return value >= check.lowest && value < limits::size;
}

inline void check_ranges(const Signature& signature, const Bits* words) {
  for (const RangeCheck& check : signature.ranges)
    if (!is_met(check, words)) reject_range(signature, check, words);
}

inline void check_extents(const Signature& signature, const Bits* words) {
  for (const ExtentCheck& check : signature.extents)
    if (words[check.given] != words[check.expected]) reject_extent(signature, check, words);
}

/// For a tensor that is not empty. Also checks its strides.
inline Footprint measure(const Signature& signature, const Formal& formal, const Bits* words) {
  const Strided tensor(formal, words);
  Wide begin = tensor.address;
  Wide end = begin + formal.type.bytes();
  for (std::size_t axis = 0; axis < formal.rank; ++axis) {
    const Wide reach = Wide{tensor.strides[axis]} * (tensor.extents[axis] - 1) * formal.element_bytes;
    (reach < 0 ? begin : end) += reach; // at most 2^113 in all, since the extents' product is bounded
  }
  constexpr Wide longest = Wide{1} << 62; // so that two lengths add without wrapping
  if (begin <= 0 || end > Wide{UINT64_MAX} || end - begin >= longest)
    reject_tensor(signature, formal, words, Flaw::reach);
  if (formal.dense && !is_dense(tensor)) reject_tensor(signature, formal, words, Flaw::not_dense);
  if (is_written(formal.direction) && may_overlap_itself(tensor))
    reject_tensor(signature, formal, words, Flaw::overlaps_itself);
  return {static_cast<Bits>(begin), static_cast<Bits>(end)};
}

/// What a call finds out about one tensor.
struct Survey {
  Footprint footprint;
  /// Whether the kernel must work on a dense copy.
  bool staged;
};

/// Checks all that concerns just one tensor.
inline Survey survey(const Signature& signature, const Formal& formal, const Bits* words) {
  const Strided tensor(formal, words);
  const std::int64_t count = element_count(tensor.extents, formal.rank);
  if (count < 0) reject_tensor(signature, formal, words, Flaw::shape);
  if (count == 0) return {};
  if (tensor.address == 0) reject_tensor(signature, formal, words, Flaw::null);
  if ((tensor.address & formal.alignment_mask) != 0) reject_tensor(signature, formal, words, Flaw::alignment);
  return {measure(signature, formal, words), !has_unit_inner_stride(tensor)};
}

/// For two tensors whose footprints intersect. Returns whether the first must be copied before the kernel runs.
inline bool resolve_overlap(const Signature& signature, const Strided& other, const Strided& output) {
  if (are_identical(other, output)) {
    for (const InPlace& pair : signature.in_place)
      if (pair.input == other.formal.position && pair.output == output.formal.position) return pair.needs_copy;
  } else if (!may_share_bytes(other, output)) {
    return false;
  }
  reject_overlap(signature, other, output);
}

[[gnu::always_inline]] inline void run_checked(const Compiled& kernel, const Bits* words) {
  const List<Word>& entry = kernel.signature.entry;
  const Scratch<Bits, usual_words> gathered(entry.size());
  Bits* next = gathered.data();
  for (const Word word : entry) *next++ = words[word];
  kernel.executable->run(gathered.data());
}

/// Points `formal`'s words at new dense memory, aligned as it was promised to be.
inline Storage redirect_to_temporary(const Formal& formal, Bits* words) {
  Bits count = 1;
  for (std::size_t axis = formal.rank; axis-- > 0; count *= words[formal.extent(axis)])
    words[formal.stride(axis)] = count;
  Storage storage(count * formal.element_bytes + formal.alignment_mask);
  words[formal.first] =
      (reinterpret_cast<std::uintptr_t>(storage.get()) + formal.alignment_mask) & ~formal.alignment_mask;
  return storage;
}

/// The one fallback for all that the generated code does not handle.
[[gnu::noinline]] inline void run_staged(const Compiled& kernel, const Bits* words, const Survey* surveys) {
  const Signature& signature = kernel.signature;
  List<Bits> dense(words, words + signature.total_words);
  List<Storage> temporaries;
  for (const Formal& formal : signature.formals) {
    if (!surveys[formal.position].staged) continue;
    try {
      temporaries.push_back(redirect_to_temporary(formal, dense.data()));
    } catch (const UnlocatedError& error) {
      reject(signature, "{} needs a dense copy, but weft {}", {describe(formal), error.what()});
    }
    if (is_read(formal.direction)) copy_elements({formal, dense.data()}, {formal, words});
  }
  run_checked(kernel, dense.data());
  for (const Formal& formal : signature.formals)
    if (surveys[formal.position].staged && is_written(formal.direction))
      copy_elements({formal, words}, {formal, dense.data()});
}

/// Checks a call whose tape has run, and fills in `surveys`. `spaces` is null if all tensors are in host memory.
inline void check_call(const Signature& signature, const Bits* words, Survey* surveys,
                       const void* const* spaces = nullptr) {
  for (const Formal& formal : signature.formals)
    surveys[formal.position] = formal.direction == Direction::scalar ? Survey{} : survey(signature, formal, words);
  check_ranges(signature, words);
  check_extents(signature, words);
  for (const auto& [other, output] : signature.exclusive)
    if ((!spaces || spaces[other] == spaces[output]) &&
        intersect(surveys[other].footprint, surveys[output].footprint) &&
        resolve_overlap(signature, {signature.formals[other], words}, {signature.formals[output], words}))
      surveys[other].staged = true;
}

/// Handles every call, right or wrong.
[[gnu::noinline]] inline void call_in_general(const Compiled& kernel, const Bits* given) {
  const Signature& signature = kernel.signature;
  const Scratch<Bits, usual_words> extended(signature.total_words);
  Bits* const words = extended.data();
  std::copy_n(given, signature.given_words, words);
  run_tape(signature, words);

  const Scratch<Survey, usual_words> scratch(signature.formals.size());
  Survey* const surveys = scratch.data();
  check_call(signature, words, surveys);
  for (const Formal& formal : signature.formals)
    if (surveys[formal.position].staged) return run_staged(kernel, words, surveys);
  run_checked(kernel, words);
}

/// Recognizes, in few instructions, the usual right call: its tensors are dense, not empty, and apart.
[[gnu::always_inline]] inline bool is_plain(const Signature& signature, const Bits* words) {
  Footprint footprints[usual_words];
  for (const Formal& formal : signature.formals) {
    if (formal.direction == Direction::scalar) continue;
    const Bits* const tensor = words + formal.first;
    Bits count = 1;
    for (const Bits* extent = tensor + formal.rank; extent != tensor; --extent)
      if (extent[formal.rank] != count || __builtin_mul_overflow(count, *extent, &count)) return false;
    const Footprint bytes{*tensor, *tensor + count * formal.element_bytes};
    if (count >= Bits{limits::size} || bytes.begin == 0 || bytes.end <= bytes.begin ||
        (bytes.begin & formal.alignment_mask) != 0)
      return false;
    footprints[formal.position] = bytes;
  }
  for (const auto& [other, output] : signature.exclusive)
    if (intersect(footprints[other], footprints[output])) return false;
  for (const ExtentCheck& check : signature.extents)
    if (words[check.given] != words[check.expected]) return false;
  for (const RangeCheck& check : signature.ranges)
    if (!is_met(check, words)) return false;
  return true;
}

WEFT_ENTRY void call_kernel(const Built* built, const Bits* given) {
  const Compiled& kernel = compiled_of(built);
  const Signature& signature = kernel.signature;
  if (signature.total_words > usual_words) return call_in_general(kernel, given);
  Bits extended[usual_words];
  const Bits* words = given;
  if (signature.total_words > signature.given_words) {
    std::copy_n(given, signature.given_words, extended);
    run_tape(signature, extended);
    words = extended;
  }
  if (is_plain(signature, words)) run_checked(kernel, words);
  else call_in_general(kernel, given);
}

WEFT_ENTRY void reject_length(const Built* built, std::size_t position, std::size_t length) {
  const Signature& signature = compiled_of(built).signature;
  reject(signature, "{} has rank 0, so it takes 1 element, not {}.", {describe(signature.formals[position]), length});
}

WEFT_ENTRY Bits convert_scalar(const Built* built, std::size_t position, Type type, Bits bits) {
  const Signature& signature = compiled_of(built).signature;
  const Formal& formal = signature.formals[position];
  if (formal.type.is_integer()) {
    const Wide value = integer_value(type, bits);
    if (value < formal.type.lowest() || value > formal.type.highest())
      reject(signature, "{} is of type {}, which cannot hold {}.",
             {describe(formal), to_string(formal.type),
              type.is_signed() ? Piece(from_bits<std::int64_t>(bits)) : Piece(bits)});
  }
  return apply_cast(formal.type, type, bits);
}

} // namespace weft::detail
