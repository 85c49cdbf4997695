// Emits the operations that move lanes. LLVM shuffles just two vectors of one type; weft takes any.
#pragma once

#include "weft/ir/lanes.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace weft::detail::cpu {

inline LLVMValueRef shuffle_pair(const Writer& out, LLVMValueRef a, LLVMValueRef b, const List<int>& picked) {
  Registers mask;
  mask.reserve(picked.size());
  for (const int lane : picked) mask.push_back(out.constant(lane));
  return LLVMBuildShuffleVector(out, a, b, LLVMConstVector(mask.data(), length(mask)), "");
}

/// The `count` lanes of `value` from `first` on, as a vector. Those past its end repeat its last.
inline LLVMValueRef emit_slice(const Writer& out, LLVMValueRef value, int first, int count) {
  if (LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind) return out.splat(value, static_cast<unsigned>(count));
  const int lanes = static_cast<int>(LLVMGetVectorSize(LLVMTypeOf(value)));
  if (first == 0 && count == lanes) return value;
  List<int> picked = consecutive_lanes(first, count);
  for (int& lane : picked) lane = std::min(lane, lanes - 1);
  return shuffle_pair(out, value, value, picked);
}

/// Takes `picked` from vectors of `lanes` lanes each. Joining them in pairs is the form that LLVM knows as
/// interleaving.
inline LLVMValueRef shuffle_many(const Writer& out, Registers vectors, int lanes, const List<int>& picked) {
  for (; vectors.size() > 2; lanes *= 2) {
    Registers joined;
    for (std::size_t i = 0; i < vectors.size(); i += 2) {
      LLVMValueRef next = i + 1 < vectors.size() ? vectors[i + 1] : LLVMGetPoison(LLVMTypeOf(vectors[i]));
      joined.push_back(shuffle_pair(out, vectors[i], next, consecutive_lanes(0, 2 * lanes)));
    }
    vectors = std::move(joined);
  }
  return shuffle_pair(out, vectors.front(), vectors.back(), picked);
}

inline LLVMValueRef emit_shuffle(const Writer& out, const Value& node, Registers operands) {
  int widest = 1;
  for (const Value& operand : node->operands) widest = std::max<int>(widest, operand.type().lanes);
  if (widest == 1 || !node.type().is_vector()) {
    LLVMValueRef result = LLVMGetPoison(out.type(node.type()));
    for (int own = 0; own < node.type().lanes; ++own) {
      const auto [operand, lane] = source_of(node, own);
      LLVMValueRef scalar = node[operand].type().is_vector() ? out.lane(operands[operand], lane) : operands[operand];
      result = node.type().is_vector() ? out.with_lane(result, own, scalar) : scalar;
    }
    return result;
  }
  for (LLVMValueRef& operand : operands) operand = emit_slice(out, operand, 0, widest);
  List<int> picked;
  for (int own = 0; own < node.type().lanes; ++own) {
    const auto [operand, lane] = source_of(node, own);
    picked.push_back(static_cast<int>(operand) * widest + lane);
  }
  return shuffle_many(out, std::move(operands), widest, picked);
}

inline LLVMValueRef emit_broadcast(const Writer& out, Type to, Type from, LLVMValueRef value) {
  if (!from.is_vector()) return out.splat(value, to.lanes);
  List<int> picked;
  for (int lane = 0; lane < to.lanes; ++lane) picked.push_back(lane % from.lanes);
  return shuffle_pair(out, value, value, picked);
}

} // namespace weft::detail::cpu
