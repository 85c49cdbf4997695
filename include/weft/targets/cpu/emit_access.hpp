// Emits one load or store: scalar, dense, strided or gathered, with or without a guard.
#pragma once

#include "weft/ir/statement.hpp"
#include "weft/targets/cpu/emit_operation.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace weft::detail::cpu {

/// Where a buffer lies.
struct Placement {
  LLVMValueRef pointer = nullptr;
  LLVMMetadataRef alias_tag = nullptr;
  /// Its size if it is on this function's own stack, where no other thread can be using it; otherwise 0.
  std::int64_t private_bytes = 0;
};

using EmitValue = FunctionRef<LLVMValueRef(const Value&)>;

/// The constructor emits the address and the guard, so that no expression is first computed under the guard.
class AccessEmitter {
public:
  AccessEmitter(const Writer& out, const Buffer& buffer, const Placement& placement, const Value& position,
                const Value& guard, EmitValue emit)
      : out_(out), placement_(placement), value_type_(buffer.element.with_lanes(position.type().lanes)),
        stored_(value_type_.is_bool() ? type_of<std::uint8_t>.with_lanes(value_type_.lanes) : value_type_) {
    locate(position, emit);
    if (is_true(guard)) return;
    if (!guard.type().is_vector()) condition_ = emit(guard);
    else if (is_splat(guard)) condition_ = emit(guard[0]);
    else mask_ = emit(guard);
    if (mask_ && pattern_ == Pattern::strided) gather_from(position, emit);
  }

  LLVMValueRef address() const { return pointer_; }

  LLVMValueRef load() const {
    LLVMValueRef loaded = condition_ ? out_.when(condition_, [&] { return load_lanes(); }) : load_lanes();
    return emit_cast(out_, value_type_, stored_, loaded);
  }

  void store(LLVMValueRef value, Caching caching) const {
    const auto act = [&]() -> LLVMValueRef {
      store_lanes(emit_cast(out_, stored_, value_type_, value), caching);
      return nullptr;
    };
    if (condition_) out_.when(condition_, act);
    else act();
  }

private:
  enum class Pattern : std::uint8_t {
    dense,
    private_dense, ///< all lanes may be touched, so a mask need not keep the buffer out of registers
    strided,
    gathered,
  };

  static bool is_splat(const Value& value) { return value.is(Kind::broadcast) && !value[0].type().is_vector(); }

  /// Not `inbounds`: a masked access or a prefetch may start outside its buffer.
  LLVMValueRef advance(LLVMValueRef pointer, LLVMValueRef elements) const {
    return LLVMBuildGEP2(out_, out_.type(stored_.scalar()), pointer, &elements, 1, "");
  }

  LLVMValueRef offset(const Value& elements, EmitValue emit) const {
    return emit_cast(out_, index_type.with_lanes(elements.type().lanes), elements.type(), emit(elements));
  }

  void locate(const Value& position, EmitValue emit) {
    if (stored_.is_vector() && !position.is(Kind::ramp) && !is_splat(position)) return gather_from(position, emit);
    const Value& first = stored_.is_vector() ? position[0] : position;
    pointer_ = advance(placement_.pointer, offset(first, emit));
    if (is_splat(position) || (stored_.is_vector() && as_integer(position[1]) != 1)) {
      pattern_ = Pattern::strided;
      stride_ = is_splat(position) ? out_.zero(index_type) : offset(position[1], emit);
    } else if (const std::optional<Wide> start = as_integer(first)) {
      const bool inside = *start >= 0 && *start * element_bytes() + stored_.bytes() <= placement_.private_bytes;
      if (inside) pattern_ = Pattern::private_dense;
    }
  }

  /// A scalar base with 32-bit offsets lets one gather instruction take twice the lanes.
  void gather_from(const Value& position, EmitValue emit) {
    pattern_ = Pattern::gathered;
    LLVMValueRef base = placement_.pointer;
    Value offsets = position;
    if (position.is(Kind::add) && position.type().bits == 64 && (is_splat(position[0]) || is_splat(position[1]))) {
      const std::size_t uniform = is_splat(position[0]) ? 0 : 1;
      base = advance(base, emit(position[uniform][0]));
      offsets = position[1 - uniform];
    }
    pointer_ = advance(base, offset(offsets, emit));
  }

  unsigned element_bytes() const { return static_cast<unsigned>(stored_.scalar().bytes()); }

  LLVMValueRef lane_pointer(int lane) const {
    return advance(pointer_, LLVMBuildMul(out_, stride_, out_.constant(std::int64_t{lane}), ""));
  }

  LLVMValueRef tagged(LLVMValueRef instruction) const {
    out_.annotate(instruction, "tbaa", placement_.alias_tag);
    return instruction;
  }

  LLVMValueRef plain(LLVMValueRef instruction) const {
    LLVMSetAlignment(instruction, element_bytes());
    return tagged(instruction);
  }

  /// Up to LLVM 21 the alignment is an operand after the pointer; from 22 it is an attribute of the pointer.
  LLVMValueRef masked(const std::string& name, Registers arguments, unsigned pointer_operand) const {
    LLVMValueRef function = out_.intrinsic("masked." + name, {out_.type(stored_), LLVMTypeOf(pointer_)});
    const bool takes_alignment = LLVMCountParams(function) > arguments.size();
    if (takes_alignment) arguments.insert(arguments.begin() + pointer_operand + 1, out_.constant(element_bytes()));
    LLVMValueRef access = out_.call(function, arguments);
    if (!takes_alignment)
      LLVMAddCallSiteAttribute(access, pointer_operand + 1, out_.attribute("align", element_bytes()));
    return tagged(access);
  }

  LLVMValueRef mask() const { return mask_ ? mask_ : out_.constant(bool_type.with_lanes(stored_.lanes), 1); }
  LLVMValueRef load_dense() const { return plain(out_.read(stored_, pointer_)); }

  LLVMValueRef load_lanes() const {
    LLVMValueRef zeros = out_.zero(stored_);
    if (pattern_ == Pattern::gathered) return masked("gather", {pointer_, mask(), zeros}, 0);
    if (pattern_ == Pattern::strided) {
      LLVMValueRef result = zeros;
      for (int lane = 0; lane < stored_.lanes; ++lane)
        result = out_.with_lane(result, lane, plain(out_.read(stored_.scalar(), lane_pointer(lane))));
      return result;
    }
    if (!mask_) return load_dense();
    if (pattern_ == Pattern::private_dense) return out_.select(mask_, load_dense(), zeros);
    return masked("load", {pointer_, mask_, zeros}, 0);
  }

  void store_lanes(LLVMValueRef value, Caching caching) const {
    if (pattern_ == Pattern::gathered) {
      masked("scatter", {value, pointer_, mask()}, 1);
    } else if (pattern_ == Pattern::strided) {
      for (int lane = 0; lane < stored_.lanes; ++lane)
        plain(LLVMBuildStore(out_, out_.lane(value, lane), lane_pointer(lane)));
    } else if (!mask_) {
      LLVMValueRef instruction = plain(LLVMBuildStore(out_, value, pointer_));
      if (caching == Caching::normal) return;
      LLVMSetAlignment(instruction, streaming_alignment);
      out_.annotate(instruction, "nontemporal", out_.node({LLVMValueAsMetadata(out_.constant(1))}));
    } else if (pattern_ == Pattern::private_dense) {
      plain(LLVMBuildStore(out_, out_.select(mask_, value, load_dense()), pointer_));
    } else {
      masked("store", {value, pointer_, mask_}, 1);
    }
  }

  const Writer& out_;
  Placement placement_;
  Type value_type_;
  Type stored_;
  Pattern pattern_ = Pattern::dense;
  /// To the first lane, or for a gather to each.
  LLVMValueRef pointer_ = nullptr;
  LLVMValueRef stride_ = nullptr;
  /// A guard that is the same in all lanes becomes a branch, and any other a mask.
  LLVMValueRef condition_ = nullptr;
  LLVMValueRef mask_ = nullptr;
};

} // namespace weft::detail::cpu
