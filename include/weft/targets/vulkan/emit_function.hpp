// Translates a device function into an entry point.
#pragma once

#include "weft/targets/vulkan/emit_statement.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::vulkan {

class FunctionEmitter {
public:
  FunctionEmitter(Assembler& module, const gpu::DeviceFunction& function, std::string name)
      : module_(module), function_(function), survey_(function),
        entry_(plan_entry_point(std::move(name), function, survey_, module.features)) {}

  EntryPoint emit(Math math) && {
    read_arguments();
    find_position();
    if (module_.features.faults.uniform_loads && !survey_.loaded.empty()) value_.spread_loads_with(varying_word());
    body_.emit(function_.body);
    if (entry_.watches_loops && survey_.has_break) body_.probe_loop_limit();
    declare_modes(out_.finish(entry_.name), math);
    return std::move(entry_);
  }

private:
  struct Member {
    std::string name;
    Id type;
    Word first_word;
  };

  Id block_type(const std::string& name, const List<Member>& members) {
    Words types;
    for (const Member& member : members) types.push_back(member.type);
    const Id block = module_.new_type(SpvOpTypeStruct, types);
    module_.name(block, name);
    module_.decorate(block, {SpvDecorationBlock});
    for (Word i = 0; i < members.size(); ++i)
      module_.decorate_member(block, i, {SpvDecorationOffset, 4 * members[i].first_word});
    return block;
  }

  Words read_members(SpvStorageClass storage, Id block, const List<Member>& members) {
    Words values;
    for (const Member& member : members) {
      const Id pointer = out_.compute(SpvOpAccessChain, module_.pointer_to(storage, member.type),
                                      {block, module_.word(values.size())});
      const Word bytes = member.first_word % 2 == 0 ? 8 : 4;
      values.push_back(
          out_.compute(SpvOpLoad, member.type,
                       storage == global_storage ? Words{pointer, SpvMemoryAccessAlignedMask, bytes} : Words{pointer}));
      module_.name(values.back(), member.name);
    }
    return values;
  }

  Words read_pushed(const std::string& name, const List<Member>& members) {
    const Id block = out_.variable(SpvStorageClassPushConstant, block_type(name + "_block", members), name);
    return read_members(SpvStorageClassPushConstant, block, members);
  }

  Words read_block(const List<Member>& members) {
    if (members.empty()) return {};
    if (!entry_.is_indirect) return read_pushed("arguments", members);
    const Id pointer = module_.pointer_to(global_storage, block_type("arguments_block", members));
    return read_members(global_storage, read_pushed("pushed", {{"arguments", pointer, 0}})[0], members);
  }

  Place global_place(const Ref<Buffer>& buffer) const {
    const bool may_change = contains(function_.written, buffer) || contains(function_.aliased, buffer);
    const bool is_exchanged =
        survey_.has_barrier && (contains(survey_.loaded, buffer) || contains(function_.aliased, buffer));
    return {0, global_storage, buffer->element,
            !may_change    ? Use::read_only
            : is_exchanged ? Use::coherent
                           : Use::written};
  }

  /// Narrow scalars arrive as words, which spares the device a feature for them in push constants.
  static Type passed_as(Type type) { return type.bits < 32 ? word_type : type; }

  void read_arguments() {
    List<Member> members;
    for (const Ref<Buffer>& buffer : function_.buffers)
      members.push_back({buffer->name, global_array_type(module_, global_place(buffer), buffer->name),
                         static_cast<Word>(2 * members.size())});
    if (entry_.reports())
      members.push_back({"report", global_array_type(module_, body_.report, "report"), entry_.report});
    for (std::size_t i = 0; i < function_.scalars.size(); ++i) {
      const Value& scalar = function_.scalars[i];
      members.push_back({name_of(scalar), module_.type(passed_as(scalar.type())), entry_.scalars[i]});
    }
    if (module_.features.faults.any()) members.push_back({"opaque_zero", module_.type(word_type), entry_.zero});

    const Words values = read_block(members);
    const Id* next = values.begin();
    for (const Ref<Buffer>& buffer : function_.buffers) {
      Place place = global_place(buffer);
      place.type = members[static_cast<std::size_t>(next - values.begin())].type;
      place.base = *next++;
      value_.bind(buffer, place);
    }
    if (entry_.reports()) {
      body_.report.type = members[function_.buffers.size()].type;
      body_.report.base = *next++;
    }
    for (const Value& scalar : function_.scalars) {
      const Type type = scalar.type();
      const Type narrowed = type.is_float() && type.bits < 32 ? type_of<std::uint16_t> : type;
      out_.note(type);
      body_.define(scalar, emit_cast(out_, narrowed, passed_as(type), *next++));
    }
    if (module_.features.faults.any()) value_.hide_with(*next);
  }

  Id built_in(SpvBuiltIn which, Type type, const char* name) {
    const Id variable = out_.variable(SpvStorageClassInput, module_.type(type), name);
    module_.decorate(variable, {SpvDecorationBuiltIn, which});
    return out_.compute(SpvOpLoad, type, {variable});
  }

  void define_axes(const std::array<Value, 3>& indices, SpvBuiltIn which, const char* name) {
    if (!indices[0] && !indices[1] && !indices[2]) return;
    const Id all = built_in(which, word_type.with_lanes(3), name);
    for (Word axis = 0; axis < 3; ++axis)
      if (indices[axis]) body_.define(indices[axis], out_.compute(SpvOpCompositeExtract, word_type, {all, axis}));
  }

  void find_position() {
    define_axes(function_.block_index, SpvBuiltInWorkgroupId, "block");
    if (entry_.shuffles) number_threads_by_lane();
    else define_axes(function_.thread_index, SpvBuiltInLocalInvocationId, "thread");
  }

  /// Vulkan does not say which invocations share a subgroup, so a thread takes its position from its lane instead.
  /// That is one to one because the pipeline asks for full subgroups.
  void number_threads_by_lane() {
    const auto apply = [&](SpvOp opcode, Id a, Id b) { return out_.compute(opcode, word_type, {a, b}); };
    const Id subgroup = built_in(SpvBuiltInSubgroupId, word_type, "subgroup");
    const Id first = apply(SpvOpIMul, subgroup, module_.word(module_.features.subgroup));
    Id rest = apply(SpvOpIAdd, first, built_in(SpvBuiltInSubgroupLocalInvocationId, word_type, "lane"));
    std::int64_t threads = thread_count();
    expect(threads % module_.features.subgroup == 0, "a block that shuffles to be whole subgroups");
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const Id extent = module_.word(static_cast<Bits>(function_.threads[axis]));
      if (function_.thread_index[axis]) body_.define(function_.thread_index[axis], apply(SpvOpUMod, rest, extent));
      threads /= function_.threads[axis];
      if (threads > 1) rest = apply(SpvOpUDiv, rest, extent);
    }
  }

  /// In a block of one thread, the driver's compiler knows the thread's index.
  Id varying_word() {
    if (thread_count() > 1) return built_in(SpvBuiltInLocalInvocationIndex, word_type, "invocation");
    module_.require(SpvCapabilityGroupNonUniform);
    return built_in(SpvBuiltInSubgroupLocalInvocationId, word_type, "lane");
  }

  std::int64_t thread_count() const { return function_.threads[0] * function_.threads[1] * function_.threads[2]; }

  void declare_modes(Id function, Math math) {
    Words size{function, SpvExecutionModeLocalSize};
    for (const std::int64_t extent : entry_.shuffles ? gpu::Extents{thread_count(), 1, 1} : function_.threads)
      size.push_back(static_cast<Word>(extent));
    write(module_[Section::modes], SpvOpExecutionMode, size);

    const Features& features = module_.features;
    const bool has_float = out_.has_used(type_of<float>), has_double = out_.has_used(type_of<double>);
    const auto declare = [&](const FloatControl& control, SpvCapability capability, SpvExecutionMode mode) {
      for (const Word width : {16U, 32U, 64U}) {
        if (!(has_float && contains(control.for_float, width)) && !(has_double && contains(control.for_double, width)))
          continue;
        module_.require(capability);
        write(module_[Section::modes], SpvOpExecutionMode, {function, mode, width});
      }
    };
    declare(features.subnormals, SpvCapabilityDenormPreserve, SpvExecutionModeDenormPreserve);
    declare(features.nearest_even, SpvCapabilityRoundingModeRTE, SpvExecutionModeRoundingModeRTE);
    declare(features.special_values, SpvCapabilitySignedZeroInfNanPreserve, SpvExecutionModeSignedZeroInfNanPreserve);
    if (math == Math::fast) return;
    if (has_float && features.special_values.for_float.empty()) lack_special_values(32);
    if (has_double && features.special_values.for_double.empty()) lack_special_values(64);
  }

  [[noreturn]] void lack_special_values(int width) const {
    fail("'{}' lacks the Vulkan property shaderSignedZeroInfNanPreserveFloat{}, so it may lose NaN and infinity. "
         "Accept that with Math::fast, or use another device.",
         {module_.features.device, width});
  }

  Assembler& module_;
  const gpu::DeviceFunction& function_;
  Survey survey_;
  EntryPoint entry_;
  Callees callees_;
  BodyEmitter body_{module_, function_, entry_, callees_};
  Writer& out_ = body_.out;
  ExpressionEmitter& value_ = body_.value;
};

} // namespace weft::detail::vulkan
