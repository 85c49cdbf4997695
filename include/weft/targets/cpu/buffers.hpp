// What all the functions of a module know about its buffers: which cannot overlap, and where the constants are.
#pragma once

#include "weft/ir/statement.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::cpu {

/// Of constants and temporaries: a cache line, and the widest vector.
inline constexpr unsigned buffer_alignment = 64;

class ModuleBuffers {
public:
  ModuleBuffers(const Writer& out, const Module& module) : out_(out), root_(out.node({string("weft buffers")})) {
    for (const auto& [first, second] : module.aliases) merge(*first, *second);
    for (const Function& function : module.functions) merge_tenants(function.body);
  }

  /// Each group of buffers that may share memory poses as one type in LLVM's type-based alias analysis.
  LLVMMetadataRef alias_tag(const Buffer& buffer) {
    const Buffer* group = leader(buffer);
    LLVMMetadataRef& tag = tags_[group];
    if (!tag) {
      LLVMMetadataRef offset = LLVMValueAsMetadata(out_.zero(index_type));
      LLVMMetadataRef type = out_.node({string(text("{}.{}", {identifier(group->name), tags_.size()})), root_, offset});
      tag = out_.node({type, type, offset});
    }
    return tag;
  }

  LLVMValueRef constant_data(const Buffer& buffer) {
    expect(buffer.role == BufferRole::constant, "a buffer that is in scope");
    LLVMValueRef& global = constants_[buffer.stage.get()];
    if (!global) {
      const List<std::byte>& data = buffer.stage->data;
      LLVMValueRef bytes =
          LLVMConstStringInContext2(out_.context(), reinterpret_cast<const char*>(data.data()), data.size(), 1);
      global = LLVMAddGlobal(out_.module(), LLVMTypeOf(bytes), ("constant." + identifier(buffer.name)).c_str());
      LLVMSetInitializer(global, bytes);
      LLVMSetGlobalConstant(global, 1);
      LLVMSetLinkage(global, LLVMPrivateLinkage);
      LLVMSetAlignment(global, buffer_alignment);
    }
    return global;
  }

private:
  LLVMMetadataRef string(std::string_view characters) const {
    return LLVMMDStringInContext2(out_.context(), characters.data(), characters.size());
  }

  const Buffer* leader(const Buffer& buffer) const {
    const Buffer* found = &buffer;
    while (merged_into_.contains(found)) found = merged_into_.at(found);
    return found;
  }

  void merge(const Buffer& first, const Buffer& second) {
    if (leader(first) != leader(second)) merged_into_.emplace(leader(second), leader(first));
  }

  void merge_tenants(const Block& block) {
    for (const Statement& statement : block) {
      if (const auto* allocate = statement.as<Allocate>()) {
        for (const Ref<Buffer>& tenant : allocate->tenants) merge(*allocate->tenants.front(), *tenant);
      } else if (const auto* loop = statement.as<Loop>()) {
        merge_tenants(loop->body);
      } else if (const auto* branch = statement.as<If>()) {
        merge_tenants(branch->then_block);
        merge_tenants(branch->else_block);
      }
    }
  }

  const Writer& out_;
  LLVMMetadataRef root_;
  HashMap<const Buffer*, const Buffer*> merged_into_;
  HashMap<const Buffer*, LLVMMetadataRef> tags_;
  HashMap<const Stage*, LLVMValueRef> constants_;
};

} // namespace weft::detail::cpu
