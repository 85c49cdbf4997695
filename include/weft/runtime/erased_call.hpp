// Turns arguments that are known only at run time into a call's words, or into the shapes that its outputs must have.
#pragma once

#include "weft/runtime/call.hpp"
#include "weft/runtime/host_data.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace weft::detail {

class ErasedCall {
public:
  explicit ErasedCall(const Built* built)
      : built_(built), signature_(compiled_of(built).signature), words_(signature_.total_words) {}

  /// Has room for all the words, of which it fills in those that the caller gives.
  List<Bits> pack_all(std::span<const AnyArgument> arguments) && {
    if (arguments.size() != signature_.formals.size())
      reject(signature_, "it takes {}, not {}.", {counted(signature_.formals.size(), "argument"), arguments.size()});
    for (const Formal& formal : signature_.formals) pack(formal, contents_of(arguments[formal.position]));
    return std::move(words_);
  }

  List<List<std::int64_t>> output_shapes(std::span<const AnyArgument> inputs) {
    pack_inputs(inputs);
    run_tape(signature_, words_.data());
    check_ranges(signature_, words_.data());
    for (const ExtentCheck& check : signature_.extents)
      if (signature_.formals[check.position].direction == Direction::output)
        words_[check.given] = words_[check.expected];
    check_extents(signature_, words_.data());
    List<List<std::int64_t>> shapes;
    for (const Formal& formal : signature_.formals) {
      if (formal.direction != Direction::output) continue;
      const Strided output = checked_shape(formal);
      shapes.emplace_back(output.extents, output.extents + formal.rank);
    }
    return shapes;
  }

private:
  std::size_t count(Direction direction) const {
    const auto matches = [&](const Formal& formal) { return formal.direction == direction; };
    return static_cast<std::size_t>(std::count_if(signature_.formals.begin(), signature_.formals.end(), matches));
  }

  Strided checked_shape(const Formal& formal) const {
    const Strided tensor(formal, words_.data());
    if (element_count(tensor.extents, formal.rank) < 0) reject_tensor(signature_, formal, words_.data(), Flaw::shape);
    return tensor;
  }

  void pack_inputs(std::span<const AnyArgument> inputs) {
    const std::size_t tensors = count(Direction::input) + count(Direction::in_out);
    const std::size_t all = tensors + count(Direction::scalar);
    if (inputs.size() != all && inputs.size() != tensors)
      reject(signature_, "output_shapes takes the {} that are not outputs, not {}.",
             {counted(all, "argument"), inputs.size()});
    const auto is_given = [&](const Formal& formal) {
      return is_read(formal.direction) || (formal.direction == Direction::scalar && inputs.size() == all);
    };
    for (const Unknown& unknown : signature_.unknowns) {
      const Formal& source = signature_.formals[unknown.position];
      if (source.direction == Direction::output)
        reject(signature_, "output_shapes cannot find '{}', which only {} gives. List it in args.",
               {name_of(unknown.variable), describe(source)});
      if (unknown.shapes && !is_given(source))
        reject(signature_, "shapes depend on {}, so pass output_shapes the scalars too.", {describe(source)});
    }
    auto next = inputs.begin();
    for (const Formal& formal : signature_.formals) {
      if (!is_given(formal)) continue;
      pack(formal, contents_of(*next++));
      checked_shape(formal);
    }
  }

  void pack(const Formal& formal, const ErasedData& argument) {
    const Actual& actual = argument.actual;
    check_type(formal, actual);
    if (formal.direction == Direction::scalar) {
      for (std::size_t lane = 0; lane < formal.type.lanes; ++lane)
        words_[formal.first + lane] = convert_scalar(built_, formal.position, actual.type, argument.lane(lane));
      return;
    }
    if (formal.rank == 0 && actual.form == Form::range && argument.geometry[0] != 1)
      reject_length(built_, formal.position, static_cast<std::size_t>(argument.geometry[0]));
    const bool by_value = actual.form == Form::value && formal.direction == Direction::input;
    words_[formal.first] = by_value ? reinterpret_cast<std::uintptr_t>(argument.bytes.data()) : argument.address();
    for (std::size_t i = 0; i < 2 * formal.rank; ++i) words_[formal.extent(0) + i] = to_bits(argument.geometry[i]);
  }

  void check_type(const Formal& formal, const Actual& actual) const {
    const Mismatch problem = mismatch({formal.direction, formal.type, formal.rank}, actual);
    if (problem == Mismatch::none) return;
    if (problem == Mismatch::const_output)
      reject(signature_, "{} is const. Pass data that can be written.", {describe(formal)});
    const auto spell = [](bool scalar, Type type, std::size_t rank) {
      return scalar ? text("a scalar {}", {to_string(type)}) : text("{} data of rank {}", {to_string(type), rank});
    };
    reject(signature_, "{} takes {}, not {}.",
           {describe(formal), spell(formal.direction == Direction::scalar, formal.type, formal.rank),
            spell(actual.form == Form::value, actual.type, actual.rank)});
  }

  const Built* built_;
  const Signature& signature_;
  List<Bits> words_;
};

WEFT_ENTRY List<List<std::int64_t>> solve_output_shapes(const Built* built, std::span<const AnyArgument> inputs) {
  return ErasedCall(built).output_shapes(inputs);
}

} // namespace weft::detail
