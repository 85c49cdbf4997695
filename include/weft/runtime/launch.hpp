// Calls that have tensors on a device, or that go on a stream.
#pragma once

#include "weft/runtime/backlog.hpp"
#include "weft/runtime/device_executable.hpp"
#include "weft/runtime/erased_call.hpp"
#include "weft/runtime/host_device.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <span>
#include <string>
#include <utility>

namespace weft::detail {

struct StreamState : Counted {
  StreamState(const Ref<Device>& place, const Ref<Queue>& queue) : device(place), backlog(*place, queue) {}

  Ref<Device> device;
  mutable std::mutex mutex;
  mutable Backlog backlog;
};

class DeviceCall {
public:
  DeviceCall(const Built* built, std::span<const AnyArgument> arguments)
      : built_(built), signature_(compiled_of(built).signature), executable_(built->compiled.executable->on_device()),
        arguments_(arguments), words_(ErasedCall(built).pack_all(arguments)) {}

  void run() {
    const bool any_resident = any_of(signature_.formals, [&](const Formal& formal) { return memory_of(formal); });
    if (any_resident) check_devices();
    if (!any_resident || !executable_) return call_kernel(built_, words_.data());
    at_location(signature_.where, [&] {
      Backlog backlog(*device());
      enqueue(backlog);
      backlog.wait();
    });
  }

  void launch(const StreamState& stream) {
    check_device(stream.device, "the stream");
    check_devices();
    for (const Formal& formal : signature_.formals)
      if (is_written(formal.direction) && argument(formal).transient)
        reject(signature_, "{} is a temporary, which would be gone before the launch wrote it.", {describe(formal)});
    Backlog& backlog = stream.backlog;
    at_location(signature_.where, [&] {
      if (executable_) return enqueue(backlog);
      keep_arguments(backlog);
      static_cast<const HostQueue&>(backlog.queue()).submit_call([built = built_, words = std::move(words_)] {
        call_kernel(built, words.data());
      });
    });
  }

private:
  const ErasedData& argument(const Formal& formal) const { return contents_of(arguments_[formal.position]); }

  const DeviceMemory* memory_of(const Formal& formal) const {
    return argument(formal).actual.form == Form::resident ? &argument(formal).memory : nullptr;
  }

  Ref<Device> device() const {
    return executable_ ? at_location(signature_.where, [&] { return executable_->device(); }) : host_device();
  }

  void check_device(const Ref<Device>& actual, const std::string& what) const {
    if (actual == device()) return;
    if (!actual) reject(signature_, "{} is a DeviceArray that was never given a target, or was moved from.", {what});
    reject(signature_, "{} is on another device ({}) than the kernel ({}). Make both with the same target.",
           {what, actual->name(), device()->name()});
  }

  void check_devices() const {
    const Ref<Device> own = device();
    for (const Formal& formal : signature_.formals)
      if (const DeviceMemory* memory = memory_of(formal); memory && memory->device != own)
        check_device(memory->device, describe(formal));
  }

  void enqueue(Backlog& backlog) {
    List<const void*> spaces;
    for (const Formal& formal : signature_.formals) {
      const DeviceMemory* const memory = memory_of(formal);
      spaces.push_back(memory && memory->allocation ? memory->allocation->space() : nullptr);
    }
    List<Survey> surveys(spaces.size());
    run_tape(signature_, words_.data());
    check_call(signature_, words_.data(), surveys.data(), spaces.data());

    // The host gathers and scatters out of turn, so it waits for the earlier launches that write what it touches.
    List<Home> homes;
    for (const Formal& formal : signature_.formals) {
      homes.push_back({memory_of(formal), surveys[formal.position].staged});
      if (!homes.back().memory) backlog.settle_writes_to(surveys[formal.position].footprint);
    }
    if (backlog.has_failed()) return;
    for (const Formal& formal : signature_.formals)
      if (is_written(formal.direction) && !memory_of(formal)) backlog.will_write(surveys[formal.position].footprint);
    keep_arguments(backlog);
    executable_->enqueue(backlog, words_.data(), homes.data());
  }

  void keep_arguments(Backlog& backlog) {
    backlog.keep(built_);
    for (const Formal& formal : signature_.formals) {
      const ErasedData& given = argument(formal);
      backlog.keep(given.memory.allocation.get());
      if (formal.direction == Direction::input && (given.transient || given.actual.form == Form::value))
        keep_copy(backlog, formal);
    }
  }

  /// Whatever owns its elements is dense.
  void keep_copy(Backlog& backlog, const Formal& formal) {
    const Strided tensor(formal, words_.data());
    const Bits bytes = to_bits(element_count(tensor.extents, formal.rank)) * formal.element_bytes;
    if (bytes == 0 || tensor.address == 0) return;
    // It keeps its place relative to the promised alignment, which may not have been checked yet.
    auto* copy = static_cast<std::byte*>(backlog.host_memory(bytes + formal.alignment_mask));
    copy += (tensor.address - reinterpret_cast<std::uintptr_t>(copy)) & formal.alignment_mask;
    words_[formal.first] = reinterpret_cast<std::uintptr_t>(std::memcpy(copy, tensor.data(), bytes));
  }

  const Built* built_;
  const Signature& signature_;
  const DeviceExecutable* executable_;
  std::span<const AnyArgument> arguments_;
  List<Bits> words_;
};

WEFT_ENTRY void call_erased(const Built* built, std::span<const AnyArgument> arguments) {
  DeviceCall(built, arguments).run();
}

WEFT_ENTRY Ref<StreamState> open_stream(const Ref<Device>& device, const Ref<Queue>& queue) {
  return Ref<StreamState>(new StreamState(device, queue));
}

WEFT_ENTRY void launch_kernel(const Ref<StreamState>& stream, const Built* built,
                              std::span<const AnyArgument> arguments) {
  const std::lock_guard lock(stream->mutex);
  stream->backlog.settle_if_long();
  if (stream->backlog.has_failed()) return;
  try {
    DeviceCall(built, arguments).launch(*stream);
  } catch (...) {
    stream->backlog.fail_later();
  }
}

WEFT_ENTRY Ref<Timestamp> record_time(const Ref<StreamState>& stream) {
  const std::lock_guard lock(stream->mutex);
  return stream->backlog.queue().record();
}

WEFT_ENTRY void wait_for(const Ref<StreamState>& stream) {
  const std::lock_guard lock(stream->mutex);
  stream->backlog.wait();
}

} // namespace weft::detail
