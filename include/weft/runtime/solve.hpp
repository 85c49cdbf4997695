// Works out, once, how each call finds its dims and what it must check.
//
//   A: {2 * n + 1}, B: {n}   becomes   n = floordiv(A.extent(0) - 1, 2); A.extent(0) == 2 * n + 1; B.extent(0) == n
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/print.hpp"
#include "weft/ir/traverse.hpp"
#include "weft/lower/lowered.hpp"
#include "weft/lower/program.hpp"
#include "weft/runtime/signature.hpp"
#include "weft/support/stack.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// Whether `root` is a constant times `dim`, plus anything that does not depend on it.
inline bool is_affine_in(const Value& root, const Value& dim) {
  bool affine = true;
  walk(root, [&](const Value& value) {
    if (!affine || value.is(Kind::variable) || !depends_on(value, dim)) return false;
    if (value.is(Kind::mul)) affine = value[0]->level == 0 || value[1]->level == 0;
    else if (value.is(Kind::shift_left)) affine = value[1]->level == 0;
    else affine = value.is(Kind::add) || value.is(Kind::sub) || value.is(Kind::negate) || value.is(Kind::size);
    return affine;
  });
  return affine;
}

/// The constant that multiplies `dim` in `extent`, or 0 if it is not of that form.
inline std::int64_t slope_in(const Value& extent, const Value& dim) {
  if (!is_affine_in(extent, dim)) return 0;
  const auto at = [&](Bits point) {
    const auto fold = [&](const Value& value) {
      if (value.is(Kind::constant)) return value;
      if (!is_computable(value)) return from_pattern(value.type(), value == dim ? point : 0);
      List<Bits> operands;
      for (const Value& operand : value->operands) operands.push_back(operand->payload);
      return from_pattern(value.type(), value_of(value, operands));
    };
    return rewrite(extent, [](const Value&) { return true; }, fold)->payload;
  };
  return from_bits<std::int64_t>(at(1) - at(0));
}

class SignatureMaker {
public:
  SignatureMaker(const Program& program, const Lowered& lowered) : program_(program), lowered_(lowered) {}

  Signature make() && {
    signature_.name = program_.options.name;
    signature_.where = program_.where;
    signature_.in_place = lowered_.in_place;
    for (const Parameter& parameter : program_.parameters) declare(parameter);
    signature_.given_words = signature_.total_words;
    while (solve_one(Direction::input) || solve_one(Direction::in_out) || solve_one(Direction::output)) {
    }
    for (const Value& parameter : lowered_.size_parameters)
      require_range(parameter, 1 - limits::size, in_quotes(name_of(parameter)));
    for (const RequiredSize& size : lowered_.sizes) require_size(size.extent, size.stage->original());
    for (const Formal& formal : signature_.formals) check_shape(formal);
    list_exclusive_pairs();
    list_entry_words();
    return std::move(signature_);
  }

private:
  const Values& shape_of(const Formal& formal) const { return program_.parameters[formal.position].stage->shape; }

  void declare(const Parameter& parameter) {
    Formal& formal = signature_.formals.emplace_back();
    formal.direction = parameter.direction;
    formal.position = signature_.formals.size() - 1;
    formal.first = signature_.total_words;
    if (parameter.direction == Direction::scalar) {
      formal.type = parameter.scalar.type();
      formal.name = name_of(parameter.scalar);
      if (words_.contains(parameter.scalar)) fail(program_.where, "args lists '{}' twice.", {formal.name});
      for (int lane = 0; lane < formal.type.lanes; ++lane)
        define(extract_lane(parameter.scalar, lane), signature_.total_words++, formal);
    } else {
      formal.type = parameter.stage->types[parameter.slot];
      formal.name = (parameter.start ? parameter.start : parameter.stage)->original().name;
      formal.rank = parameter.stage->shape.size();
      formal.element_bytes = to_bits(formal.type.bytes());
      formal.dense = parameter.dense;
      formal.alignment_mask = static_cast<Bits>(std::max(parameter.alignment, formal.type.scalar().bytes()) - 1);
      signature_.total_words += 1 + 2 * formal.rank;
    }
  }

  void define(const Value& variable, Word word, const Formal& source) {
    words_.emplace(variable, word);
    signature_.unknowns.push_back({variable, word, source.position});
    if (subject<Symbol>(variable).role != SymbolRole::dim) return;
    // A dim that is an extent as it stands is checked with the tensor's layout.
    if (source.direction == Direction::scalar || word >= signature_.given_words)
      signature_.ranges.push_back({word, 0, in_quotes(name_of(variable)), {signature_.unknowns.size() - 1}});
  }

  /// Finds one more dim from an extent in which it is the only unknown.
  bool solve_one(Direction direction) {
    for (const Formal& formal : signature_.formals) {
      for (std::size_t axis = 0; formal.direction == direction && axis < formal.rank; ++axis) {
        const Value& extent = shape_of(formal)[axis];
        Values open = variables_in(extent);
        erase_if(open, [&](const Value& variable) { return words_.contains(variable); });
        if (open.size() != 1 || subject<Symbol>(open[0]).role != SymbolRole::dim) continue;
        const std::int64_t slope = slope_in(extent, open[0]);
        if (slope == 0) continue;
        Value solution = variable("extent");
        words_.emplace(solution, formal.extent(axis));
        if (without_size(extent) != open[0]) solution = solution - substitute(extent, open[0], index(0));
        if (slope != 1) solution = floor_div(solution, index(slope));
        define(open[0], word_for(solution), formal);
        return true;
      }
    }
    return false;
  }

  static Value without_size(Value extent) {
    while (extent.is(Kind::size)) extent = Value(extent[0]);
    return extent;
  }

  /// Extends the tape to compute `root`.
  Word word_for(const Value& root) {
    const auto is_new = [&](const Value& value) { return !words_.contains(value); };
    rewrite(root, is_new, [&](const Value& value) {
      words_.emplace(value, value.is(Kind::size) ? words_.at(value[0]) : emit(value));
      return value;
    });
    return words_.at(root);
  }

  Word emit(const Value& value) {
    if (value.is(Kind::variable)) reject_unknown(value);
    if (!value.is(Kind::constant) && !is_computable(value))
      fail(program_.where, "cannot work out the size {} at the call. Pass it in as a Dim.", {formula(value)});
    TapeStep step{code_for(value), signature_.total_words++, {}, value};
    for (const Value& operand : value->operands) step.operands.push_back(words_.at(operand));
    return signature_.tape.emplace_back(std::move(step)).result;
  }

  static TapeStep::Code code_for(const Value& value) {
    if (value.is(Kind::constant)) return TapeStep::Code::constant;
    if (value.type() != index_type) return TapeStep::Code::general;
    if (value.is(Kind::add)) return TapeStep::Code::add;
    if (value.is(Kind::sub)) return TapeStep::Code::sub;
    return value.is(Kind::mul) ? TapeStep::Code::mul : TapeStep::Code::general;
  }

  [[noreturn]] void reject_unknown(const Value& variable) const {
    const std::string& name = name_of(variable);
    if (subject<Symbol>(variable).role != SymbolRole::dim)
      fail(program_.where, "kernel '{}' uses the parameter '{}'. List it in args.", {signature_.name, name});
    fail(program_.where,
         "cannot solve for '{}': no argument has an extent of the form a * {} + b, where a is a constant. "
         "List it in args.",
         {name, name});
  }

  static std::string formula(const Value& value) {
    std::string printed;
    with_stack_for(value->depth, [&] {
      const auto strip = [](const Value& node) { return node.is(Kind::size) ? node[0] : node; };
      printed = to_string(rewrite(value, [](const Value&) { return true; }, strip));
    });
    return printed;
  }

  /// Also notes that shapes depend on them.
  List<std::size_t> unknowns_in(const Value& value) {
    List<std::size_t> found;
    for (std::size_t i = 0; i < signature_.unknowns.size(); ++i) {
      if (!depends_on(value, signature_.unknowns[i].variable)) continue;
      signature_.unknowns[i].shapes = true;
      found.push_back(i);
    }
    return found;
  }

  void require_range(const Value& value, std::int64_t lowest, std::string description) {
    const Word word = word_for(value);
    const auto same = [&](const RangeCheck& check) { return check.word == word && check.lowest >= lowest; };
    if (!any_of(signature_.ranges, same))
      signature_.ranges.push_back({word, lowest, std::move(description), unknowns_in(value)});
  }

  void require_size(const Value& extent, const Stage& stage) {
    const Value bare = without_size(extent);
    if (bare.is(Kind::variable) && subject<Symbol>(bare).role == SymbolRole::dim) return;
    if (bare.is(Kind::constant) && bare->payload < Bits{limits::size}) return;
    require_range(bare, 0, text("the extent {} of '{}'", {formula(bare), stage.name}));
  }

  void check_shape(const Formal& formal) {
    for (std::size_t axis = 0; axis < formal.rank; ++axis) {
      const Value& extent = shape_of(formal)[axis];
      if (const Word expected = word_for(extent); expected != formal.extent(axis))
        signature_.extents.push_back(
            {formal.extent(axis), expected, formal.position, axis, formula(extent), unknowns_in(extent)});
    }
  }

  void list_exclusive_pairs() {
    for (const Formal& output : signature_.formals) {
      if (!is_written(output.direction)) continue;
      for (const Formal& other : signature_.formals)
        if (other.direction == Direction::input || (is_written(other.direction) && other.position < output.position))
          signature_.exclusive.emplace_back(other.position, output.position);
    }
  }

  void list_entry_words() {
    const Function& entry = lowered_.module.functions.front();
    for (const Ref<Buffer>& buffer : entry.buffers) {
      const auto tensor = detail::find_if(lowered_.tensors.begin(), lowered_.tensors.end(),
                                          [&](const BoundTensor& bound) { return bound.buffer == buffer; });
      expect(tensor != lowered_.tensors.end(), "each buffer of the entry function to be an argument");
      signature_.entry.push_back(signature_.formals[tensor->parameter].first);
    }
    for (const BoundTensor& tensor : lowered_.tensors)
      for (std::size_t axis = 0; axis < tensor.strides.size(); ++axis)
        words_.emplace(tensor.strides[axis], signature_.formals[tensor.parameter].stride(axis));
    for (const Value& scalar : entry.scalars) signature_.entry.push_back(word_for(scalar));
  }

  const Program& program_;
  const Lowered& lowered_;
  Signature signature_;
  ValueMap<Word> words_;
};

/// Throws if a call could not find the value of some dim or parameter.
inline Signature make_signature(const Program& program, const Lowered& lowered) {
  return SignatureMaker(program, lowered).make();
}

} // namespace weft::detail
