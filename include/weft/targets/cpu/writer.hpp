// An LLVM module under construction, with short spellings for the types, constants and control flow in it.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/support/function_ref.hpp"
#include "weft/targets/cpu/llvm.hpp"
#include "weft/targets/cpu/processor.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::cpu {

using Registers = List<LLVMValueRef>;

/// Names are labels, and LLVM gives meaning to some: a zero byte, a leading \1, the prefix "llvm.".
inline std::string identifier(std::string_view label) {
  constexpr std::size_t longest = 64;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string result = label.empty() || is_digit(label.front()) ? "_" : "";
  for (const char c : label.substr(0, longest))
    result += is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ? c : '_';
  return result;
}

template <class T> unsigned length(const List<T>& items) { return static_cast<unsigned>(items.size()); }

class Writer {
public:
  Writer(LLVMModuleRef module, Architecture architecture)
      : module_(module), context_(LLVMGetModuleContext(module)), builder_(LLVMCreateBuilderInContext(context_)),
        architecture_(architecture) {}

  /// A writer stands for its builder in calls of `LLVMBuild...`.
  operator LLVMBuilderRef() const { return builder_.get(); }
  LLVMModuleRef module() const { return module_; }
  LLVMContextRef context() const { return context_; }
  Architecture architecture() const { return architecture_; }

  /// In a register, where a bool is one bit, and a 16-bit float is its bits.
  LLVMTypeRef type(Type of) const {
    if (of.is_vector()) return LLVMVectorType(type(of.scalar()), of.lanes);
    if (of == void_type) return LLVMVoidTypeInContext(context_);
    if (of == pointer_type) return LLVMPointerTypeInContext(context_, 0);
    if (of.is_float() && !of.is_half())
      return of.bits == 32 ? LLVMFloatTypeInContext(context_) : LLVMDoubleTypeInContext(context_);
    return LLVMIntTypeInContext(context_, of.bits);
  }

  LLVMTypeRef signature(Type result, const List<Type>& parameters) const {
    List<LLVMTypeRef> types;
    types.reserve(parameters.size());
    for (const Type parameter : parameters) types.push_back(type(parameter));
    return LLVMFunctionType(type(result), types.data(), length(types), 0);
  }

  /// The bit pattern `bits` in every lane.
  LLVMValueRef constant(Type of, Bits bits) const {
    if (of.is_vector()) {
      Registers lanes(of.lanes, constant(of.scalar(), bits));
      return LLVMConstVector(lanes.data(), of.lanes);
    }
    const Type pattern = of.with_category(Category::unsigned_integer);
    LLVMValueRef number = LLVMConstInt(type(pattern), wrap_to(pattern, bits), 0);
    if (of == pointer_type) return LLVMConstIntToPtr(number, type(of));
    return of.is_float() ? LLVMConstBitCast(number, type(of)) : number;
  }

  template <Element T> LLVMValueRef constant(T value) const { return constant(type_of<T>, to_bits(value)); }
  LLVMValueRef zero(Type of) const { return LLVMConstNull(type(of)); }

  LLVMValueRef select(LLVMValueRef condition, LLVMValueRef if_true, LLVMValueRef if_false) const {
    return LLVMBuildSelect(*this, condition, if_true, if_false, "");
  }

  LLVMValueRef compare(LLVMIntPredicate predicate, LLVMValueRef a, LLVMValueRef b) const {
    return LLVMBuildICmp(*this, predicate, a, b, "");
  }

  LLVMValueRef compare(LLVMRealPredicate predicate, LLVMValueRef a, LLVMValueRef b) const {
    return LLVMBuildFCmp(*this, predicate, a, b, "");
  }

  LLVMValueRef lane(LLVMValueRef vector, int position) const {
    return LLVMBuildExtractElement(*this, vector, constant(position), "");
  }

  LLVMValueRef with_lane(LLVMValueRef vector, int position, LLVMValueRef element) const {
    return LLVMBuildInsertElement(*this, vector, element, constant(position), "");
  }

  LLVMValueRef splat(LLVMValueRef scalar, unsigned lanes) const {
    LLVMValueRef blank = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
    LLVMValueRef first_lane = zero(type_of<int>.with_lanes(lanes));
    return LLVMBuildShuffleVector(*this, with_lane(blank, 0, scalar), blank, first_lane, "");
  }

  LLVMValueRef at_byte(LLVMValueRef pointer, std::size_t offset) const {
    LLVMValueRef distance = constant(index_type, offset);
    return LLVMBuildInBoundsGEP2(*this, type(type_of<std::uint8_t>), pointer, &distance, 1, "");
  }

  LLVMValueRef read(Type of, LLVMValueRef pointer) const { return LLVMBuildLoad2(*this, type(of), pointer, ""); }
  void write(LLVMValueRef pointer, LLVMValueRef value) const { LLVMBuildStore(*this, value, pointer); }

  /// Declares "llvm.<name>" for the given overloaded types.
  LLVMValueRef intrinsic(const std::string& name, List<LLVMTypeRef> overloads) const {
    const std::string full = "llvm." + name;
    const unsigned id = LLVMLookupIntrinsicID(full.data(), full.size());
    expect(id != 0, "an intrinsic that LLVM has");
    return LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  }

  LLVMValueRef call(LLVMValueRef function, Registers arguments) const {
    return LLVMBuildCall2(*this, LLVMGlobalGetValueType(function), function, arguments.data(), length(arguments), "");
  }

  /// Calls an intrinsic that is overloaded on the type of its first argument alone.
  LLVMValueRef call(const std::string& name, const Registers& arguments) const {
    return call(intrinsic(name, {LLVMTypeOf(arguments.front())}), arguments);
  }

  LLVMAttributeRef attribute(std::string_view name, std::uint64_t value = 0) const {
    return LLVMCreateEnumAttribute(context_, LLVMGetEnumAttributeKindForName(name.data(), name.size()), value);
  }

  LLVMMetadataRef node(List<LLVMMetadataRef> operands) const {
    return LLVMMDNodeInContext2(context_, operands.data(), operands.size());
  }

  void annotate(LLVMValueRef instruction, std::string_view kind, LLVMMetadataRef metadata) const {
    const unsigned id = LLVMGetMDKindIDInContext(context_, kind.data(), static_cast<unsigned>(kind.size()));
    LLVMSetMetadata(instruction, id, LLVMMetadataAsValue(context_, metadata));
  }

  /// Names an instruction or an argument that has no name yet.
  static void label(LLVMValueRef value, std::string_view name) {
    std::size_t old_length = 0;
    LLVMGetValueName2(value, &old_length);
    if (old_length != 0 || LLVMIsConstant(value)) return;
    const std::string safe = identifier(name);
    LLVMSetValueName2(value, safe.data(), safe.size());
  }

  LLVMBasicBlockRef current_block() const { return LLVMGetInsertBlock(*this); }

  LLVMBasicBlockRef new_block(const char* name) const {
    return LLVMAppendBasicBlockInContext(context_, LLVMGetBasicBlockParent(current_block()), name);
  }

  /// Continues in `block`, and keeps the function's blocks in the order in which they are written.
  void enter(LLVMBasicBlockRef block) const {
    LLVMMoveBasicBlockAfter(block, current_block());
    LLVMPositionBuilderAtEnd(*this, block);
  }

  static void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from) {
    LLVMAddIncoming(phi, &value, &from, 1);
  }

  /// Runs `body` only if `condition` holds. Gives its result, if it has one, or else `otherwise` or zero.
  LLVMValueRef when(LLVMValueRef condition, FunctionRef<LLVMValueRef()> body, LLVMValueRef otherwise = nullptr) const {
    LLVMBasicBlockRef before = current_block();
    LLVMBasicBlockRef taken = new_block("guarded");
    LLVMBasicBlockRef after = new_block("joined");
    LLVMBuildCondBr(*this, condition, taken, after);
    enter(taken);
    LLVMValueRef result = body();
    LLVMBasicBlockRef last = current_block();
    LLVMBuildBr(*this, after);
    enter(after);
    if (!result) return nullptr;
    LLVMValueRef merged = LLVMBuildPhi(*this, LLVMTypeOf(result), "");
    add_incoming(merged, result, last);
    add_incoming(merged, otherwise ? otherwise : LLVMConstNull(LLVMTypeOf(result)), before);
    return merged;
  }

  /// `when`, with the body laid out of the way, and registers given to the path that skips it.
  LLVMValueRef seldom(LLVMValueRef condition, LLVMValueRef otherwise, FunctionRef<LLVMValueRef()> body) const {
    constexpr std::string_view kind = "branch_weights";
    LLVMBasicBlockRef before = current_block();
    LLVMValueRef result = when(condition, body, otherwise);
    annotate(LLVMGetBasicBlockTerminator(before), "prof",
             node({LLVMMDStringInContext2(context_, kind.data(), kind.size()), LLVMValueAsMetadata(constant(1)),
                   LLVMValueAsMetadata(constant(2000))}));
    return result;
  }

private:
  LLVMModuleRef module_;
  LLVMContextRef context_;
  OwnedBuilder builder_;
  Architecture architecture_;
};

} // namespace weft::detail::cpu
