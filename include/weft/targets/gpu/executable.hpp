// A launch plan, compiled by a driver and ready to run. Every GPU target shares it.
#pragma once

#include "weft/lower/gpu/lower.hpp"
#include "weft/runtime/device_executable.hpp"
#include "weft/support/stack.hpp"
#include "weft/targets/gpu/host_run.hpp"
#include "weft/targets/gpu/transfers.hpp"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace weft::detail::gpu {

class PlanExecutable final : public DeviceExecutable {
public:
  /// Needs `on_large_stack`. `run` takes all the words of a call, whatever `signature.entry` says.
  PlanExecutable(const Ref<Driver>& driver, LaunchPlan plan, Signature signature)
      : plan_(std::move(plan)), signature_(std::move(signature)), program_(translate_for_host(plan_)),
        code_(driver, plan_.functions) {
    for (std::size_t slot = 0; slot < plan_.host.module.functions.front().buffers.size(); ++slot)
      for (const Formal& formal : signature_.formals)
        if (formal.first == signature_.entry[slot]) tensors_.push_back(formal.position);
  }

  Ref<Device> device() const override { return code_.driver().device(); }

  void run(const Bits* words) const override {
    at_location(signature_.where, [&] {
      Backlog backlog(*device());
      enqueue(backlog, words, nullptr);
      backlog.wait();
    });
  }

  void enqueue(Backlog& backlog, const Bits* words, const Home* homes) const override {
    Transfers transfers(signature_, code_, backlog, words, homes);
    transfers.bring_in();
    HostRun host(plan_, program_, code_, backlog);
    for (std::size_t slot = 0; slot < tensors_.size(); ++slot) host.pointers[slot] = transfers.pointers[tensors_[slot]];
    for (std::size_t i = tensors_.size(); i < signature_.entry.size(); ++i)
      host.registers[i - tensors_.size()] = transfers.words[signature_.entry[i]];
    for (std::size_t i = 0; i < program_.constants.size(); ++i)
      host.pointers[program_.constants[i].first] = {constants()[i].get()};
    host.run();
    transfers.take_out();
    backlog.give_all_back();
  }

  std::string source() const override { return code_.source(); }

  std::string loops() const override {
    std::string result;
    on_large_stack([&] { result = to_string(plan_); });
    return result;
  }

private:
  /// Uploads them at the first call, and waits, since calls on other queues will read them too.
  const List<Ref<Allocation>>& constants() const {
    const std::lock_guard lock(mutex_);
    if (!constants_.empty()) return constants_;
    List<Ref<Allocation>> uploaded;
    Backlog backlog(*device());
    for (const auto& [slot, buffer] : program_.constants) {
      const List<std::byte>& data = buffer->stage->data;
      const auto bytes = static_cast<std::int64_t>(data.size());
      uploaded.push_back(bytes > 0 ? DevicePool::of(*device()).allocate(bytes) : Ref<Allocation>());
      if (bytes > 0) backlog.queue().upload({uploaded.back().get()}, data.data(), bytes);
    }
    backlog.wait();
    return constants_ = std::move(uploaded);
  }

  LaunchPlan plan_;
  Signature signature_;
  HostProgram program_;
  DeviceCode code_;
  /// For each buffer of the host function, its position in `args`.
  List<std::size_t> tensors_;
  mutable std::mutex mutex_;
  mutable List<Ref<Allocation>> constants_;
};

} // namespace weft::detail::gpu
