// Puts a SPIR-V module together: its ids, its sections, and each type and constant once.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/support/error.hpp"
#include "weft/support/hash_map.hpp"
#include "weft/targets/vulkan/features.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::vulkan {

using Word = std::uint32_t;
using Words = List<Word>;
using Id = Word;

inline constexpr Type word_type = type_of<Word>;

inline Words operator+(Words first, const Words& second) {
  append(first, second);
  return first;
}

/// A literal string: four characters to a word, and at least one zero at the end.
inline Words spelled(std::string_view string) {
  Words words(string.size() / 4 + 1);
  for (std::size_t i = 0; i < string.size(); ++i)
    words[i / 4] |= Word{static_cast<unsigned char>(string[i])} << (i % 4 * 8);
  return words;
}

/// Users' names are any bytes, but SPIR-V wants UTF-8 and bounds an instruction's length.
inline std::string printable(const std::string& name) {
  std::string result = name.substr(0, 100);
  for (char& character : result)
    if (character < ' ' || character > '~') character = '_';
  return result;
}

inline void write(Words& section, SpvOp opcode, const Words& operands) {
  section.push_back(static_cast<Word>(operands.size() + 1) << SpvWordCountShift | opcode);
  append(section, operands);
}

/// In the order in which a module has them.
enum class Section : std::uint8_t { entry_points, modes, names, decorations, declarations, functions };

class Assembler {
public:
  explicit Assembler(const Features& offered) : features(offered) {
    require(SpvCapabilityShader);
    require(SpvCapabilityPhysicalStorageBufferAddresses);
  }

  Id fresh() { return next_++; }

  Words& operator[](Section section) { return sections_[static_cast<std::size_t>(section)]; }

  void require(SpvCapability capability) {
    if (contains(capabilities_, capability)) return;
    if (const char* const feature = feature_behind(capability); feature && !contains(features.capabilities, capability))
      fail("this kernel needs the Vulkan feature {}, which '{}' lacks. Use other types, or another device.",
           {feature, features.device});
    capabilities_.push_back(capability);
    if (capability == SpvCapabilityDotProductKHR) extensions_.emplace_back("SPV_KHR_integer_dot_product");
  }

  /// The first name that an id gets stays.
  void name(Id id, const std::string& label) {
    if (named_.size() <= id) named_.resize(2 * std::size_t{id});
    if (!label.empty() && !std::exchange(named_[id], true))
      write((*this)[Section::names], SpvOpName, Words{id} + spelled(printable(label)));
  }

  void decorate(Id id, const Words& decoration) {
    write((*this)[Section::decorations], SpvOpDecorate, Words{id} + decoration);
  }

  void decorate_member(Id structure, Word member, const Words& decoration) {
    write((*this)[Section::decorations], SpvOpMemberDecorate, Words{structure, member} + decoration);
  }

  /// Instructions say whether an integer is signed, so there is one type for each width. It also holds 16-bit floats.
  Id type(Type of) {
    if (of.is_vector()) return once(SpvOpTypeVector, {type(of.scalar()), of.lanes});
    if (of == void_type) return once(SpvOpTypeVoid, {});
    if (of.is_bool()) return once(SpvOpTypeBool, {});
    if (of == type_of<double>) require(SpvCapabilityFloat64);
    if (of.is_float() && of.bits >= 32) return once(SpvOpTypeFloat, {of.bits});
    if (of.bits != 32)
      require(of.bits == 8 ? SpvCapabilityInt8 : of.bits == 16 ? SpvCapabilityInt16 : SpvCapabilityInt64);
    return once(SpvOpTypeInt, {of.bits, 0});
  }

  Id pointer_to(SpvStorageClass storage, Id pointee) { return once(SpvOpTypePointer, {storage, pointee}); }
  Id array_of(Id element, Word count) { return once(SpvOpTypeArray, {element, word(count)}); }
  Id pair_of(Id member) { return once(SpvOpTypeStruct, {member, member}); }
  Id function_type(Type result, const Words& parameters) {
    return once(SpvOpTypeFunction, Words{type(result)} + parameters);
  }

  /// A type that is distinct from its equals, so that it can have decorations of its own.
  Id new_type(SpvOp opcode, const Words& operands) {
    const Id id = fresh();
    write((*this)[Section::declarations], opcode, Words{id} + operands);
    return id;
  }

  Id constant(Type of, Bits bits) {
    if (of.is_bool()) return once(bits ? SpvOpConstantTrue : SpvOpConstantFalse, {}, type(of));
    const Bits pattern = wrap_to(of.with_category(Category::unsigned_integer), bits);
    Words halves{static_cast<Word>(pattern)};
    if (of.bits == 64) halves.push_back(static_cast<Word>(pattern >> 32));
    return once(SpvOpConstant, halves, type(of));
  }

  Id word(Bits number) { return constant(word_type, number); }

  Id glsl() { return glsl_ ? glsl_ : glsl_ = fresh(); }

  Words finish() const {
    constexpr Word version_1_5 = 0x1'05'00;
    Words module{SpvMagicNumber, version_1_5, 0, next_, 0};
    for (const SpvCapability capability : capabilities_) write(module, SpvOpCapability, {capability});
    for (const std::string& extension : extensions_) write(module, SpvOpExtension, spelled(extension));
    if (glsl_) write(module, SpvOpExtInstImport, Words{glsl_} + spelled("GLSL.std.450"));
    write(module, SpvOpMemoryModel, {SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelGLSL450});
    for (const Words& section : sections_) append(module, section);
    return module;
  }

  const Features& features;

private:
  /// Declares a type, or a constant of the type `of`, unless the module has it.
  Id once(SpvOp opcode, const Words& operands, Id of = 0) {
    const Words key = Words{opcode, of} + operands;
    Id& id = declared_[std::string(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(Word))];
    if (id) return id;
    id = fresh();
    write((*this)[Section::declarations], opcode, (of ? Words{of, id} : Words{id}) + operands);
    return id;
  }

  Id next_ = 1;
  Id glsl_ = 0;
  List<SpvCapability> capabilities_;
  List<std::string> extensions_;
  std::array<Words, static_cast<std::size_t>(Section::functions) + 1> sections_;
  HashMap<std::string, Id> declared_;
  List<bool> named_;
};

} // namespace weft::detail::vulkan
