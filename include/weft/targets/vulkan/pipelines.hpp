// Compute pipelines for the entry points of a module, and their launches.
#pragma once

#include "weft/targets/vulkan/queue.hpp"
#include "weft/targets/vulkan/spirv.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>
#include <string>
#include <utility>

namespace weft::detail::vulkan {

inline std::string format_operand(Type type, Bits bits) {
  if (type.is_signed()) return std::to_string(from_bits<std::int64_t>(bits));
  if (type.is_unsigned()) return std::to_string(bits);
  std::array<char, 32> digits{};
  if (type.bits == 32) std::snprintf(digits.data(), digits.size(), "%.9g", double{from_bits<float>(bits)});
  else std::snprintf(digits.data(), digits.size(), "%.17g", from_bits<double>(bits));
  return digits.data();
}

/// The text of the lines in a report.
inline std::string format_prints(const EntryPoint& entry, const Word* report) {
  std::string output;
  const Word lines = report[ReportLayout::lines];
  const Word* line = report + ReportLayout::first_line;
  for (Word kept = std::min(lines, ReportLayout::most_lines); kept > 0; --kept, line += entry.line_words()) {
    const Value& print = entry.prints.at(line[0]);
    const List<std::string>& pieces = subject<Operation>(print).pieces;
    for (std::size_t i = 0; i < print->operands.size(); ++i)
      output += pieces[i] + format_operand(print[i].type(), Bits{line[2 * i + 3]} << 32 | line[2 * i + 2]);
    output += pieces.back();
  }
  if (lines > ReportLayout::most_lines)
    output += text("weft: no room for {} more.\n", {counted(lines - ReportLayout::most_lines, "line")});
  return output;
}

/// A launch that is under way.
struct Running final : Completion {
  Running(const gpu::Code& pipelines, const EntryPoint& launched) : code(&pipelines), entry(launched) {}

  void run(const Context& context, const Recorder&) const override {
    if (!report) return;
    const auto* const words = reinterpret_cast<const Word*>(report->start.mapped);
    if (!entry.prints.empty()) {
      const std::string output = format_prints(entry, words);
      std::fwrite(output.data(), 1, output.size(), stdout);
    }
    if (words[ReportLayout::cut_short])
      fail("cannot run '{}' on lavapipe from {}: this driver silently ends a thread's loops after {} iterations in "
           "total. Use lavapipe 26.2 or later, or spread the work over more threads.",
           {entry.name, context.hardware.features.driver, lavapipe_iterations});
  }

  Ref<gpu::Code> code;
  const EntryPoint& entry;
  /// Each is null unless the entry point needs it.
  Ref<Region> arguments;
  Ref<Region> report;
};

class Pipelines final : public gpu::Code {
public:
  Pipelines(const Context& context, const List<Spirv>& modules) {
    for (const Spirv& spirv : modules) append(entry_points_, spirv.entry_points);
    layout_ = new_layout(context.device);
    for (const Spirv& spirv : modules) {
      vk::ShaderModuleCreateInfo info;
      info.codeSize = spirv.words.size() * sizeof(Word);
      info.pCode = spirv.words.data();
      const auto shader = create(context.device, &vk::Device::createShaderModule<Api>, info, "vkCreateShaderModule");
      for (const EntryPoint& entry : spirv.entry_points)
        pipelines_.push_back(new_pipeline(context.device, *shader, entry));
    }
  }

  void launch(const Queue& queue, std::size_t function, const gpu::Extents& blocks,
              std::span<const DevicePointer> buffers, std::span<const Bits> scalars) const override {
    const auto& target = static_cast<const CommandQueue&>(queue);
    const Heap& host_memory = target.context.host_memory;
    const EntryPoint& entry = entry_points_[function];
    Running running(*this, entry);

    Words block(entry.words);
    const auto put = [&](std::size_t first, Bits bits) {
      block[first] = static_cast<Word>(bits);
      block[first + 1] = static_cast<Word>(bits >> 32);
    };
    for (std::size_t i = 0; i < buffers.size(); ++i) put(2 * i, spot_of(buffers[i]).address);
    for (std::size_t i = 0; i < scalars.size(); ++i)
      if (entry.is_wide[i]) put(entry.scalars[i], scalars[i]);
      else block[entry.scalars[i]] = static_cast<Word>(scalars[i]);
    const std::size_t report_bytes = entry.reports() ? entry.report_words() * sizeof(Word) : 0;
    if (entry.reports()) {
      running.report = host_memory.allocate(report_bytes);
      std::memset(running.report->start.mapped, 0, ReportLayout::first_line * sizeof(Word));
      put(entry.report, running.report->start.address);
    }
    if (entry.is_indirect) {
      running.arguments = host_memory.allocate(block.size() * sizeof(Word));
      std::memcpy(running.arguments->start.mapped, block.data(), block.size() * sizeof(Word));
      put(0, running.arguments->start.address);
    }

    const auto work = [&](vk::CommandBuffer commands) {
      commands.bindPipeline(vk::PipelineBindPoint::eCompute, *pipelines_[function], api());
      if (const Word bytes = entry.pushed_bytes())
        commands.pushConstants(*layout_, vk::ShaderStageFlagBits::eCompute, 0, bytes, block.data(), api());
      commands.dispatch(static_cast<Word>(blocks[0]), static_cast<Word>(blocks[1]), static_cast<Word>(blocks[2]),
                        api());
    };
    target.submit(target.context.take_recorder(), work, share(std::move(running)), report_bytes);
  }

private:
  Handle<vk::PipelineLayout> new_layout(vk::Device device) const {
    vk::PushConstantRange range;
    range.stageFlags = vk::ShaderStageFlagBits::eCompute;
    for (const EntryPoint& entry : entry_points_) range.size = std::max(range.size, entry.pushed_bytes());
    vk::PipelineLayoutCreateInfo info;
    info.pushConstantRangeCount = range.size > 0 ? 1 : 0;
    info.pPushConstantRanges = &range;
    return create(device, &vk::Device::createPipelineLayout<Api>, info, "vkCreatePipelineLayout");
  }

  Handle<vk::Pipeline> new_pipeline(vk::Device device, vk::ShaderModule shader, const EntryPoint& entry) const {
    vk::ComputePipelineCreateInfo info;
    info.stage.stage = vk::ShaderStageFlagBits::eCompute;
    info.stage.module = shader;
    info.stage.pName = entry.name.c_str();
    if (entry.shuffles) info.stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
    info.layout = *layout_;
    vk::Pipeline pipeline;
    check(device.createComputePipelines(vk::PipelineCache(), 1, &info, nullptr, &pipeline, api()),
          "vkCreateComputePipelines");
    return {device, pipeline};
  }

  List<EntryPoint> entry_points_;
  Handle<vk::PipelineLayout> layout_;
  List<Handle<vk::Pipeline>> pipelines_;
};

} // namespace weft::detail::vulkan
