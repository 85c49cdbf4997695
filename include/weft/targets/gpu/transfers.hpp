// Puts a call's tensors where device functions can use them, and its outputs back where the caller wants them.
#pragma once

#include "weft/runtime/call_errors.hpp"
#include "weft/runtime/device_executable.hpp"
#include "weft/runtime/strided.hpp"
#include "weft/targets/gpu/device_code.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail::gpu {

/// Host data goes through a dense temporary on the device. So does device data with an inner stride other than 1 or
/// with a negative one, and an input that would be overwritten too early. The rest is used where it is.
class Transfers {
public:
  Transfers(const Signature& signature, const DeviceCode& code, Backlog& backlog, const Bits* given, const Home* homes)
      : pointers(signature.formals.size()), words(given, given + signature.total_words), signature_(signature),
        code_(code), backlog_(backlog), given_(given), homes_(homes) {}

  /// By position in `args`.
  List<DevicePointer> pointers;
  /// As the device sees the call: a temporary has strides of its own.
  List<Bits> words;

  void bring_in() {
    for (const Formal& formal : signature_.formals) {
      if (formal.direction == Direction::scalar || bytes_of(formal) == 0) continue;
      const DeviceMemory* const memory = memory_of(formal);
      if (memory && is_usable(formal)) {
        pointers[formal.position] = memory->first();
        continue;
      }
      make_temporary(formal);
      if (is_written(formal.direction)) outputs_.push_back(&formal);
      if (is_read(formal.direction)) {
        if (memory) code_.copy(backlog_.queue(), temporary(formal), {memory->first(), {formal, given_}});
        else upload(formal);
      }
      std::copy_n(given_ + formal.extent(0), formal.rank, words.data() + formal.extent(0));
    }
  }

  void take_out() {
    for (const Formal* formal : outputs_) {
      if (const DeviceMemory* const memory = memory_of(*formal))
        code_.copy(backlog_.queue(), {memory->first(), {*formal, given_}}, temporary(*formal));
      else download(*formal);
    }
  }

private:
  const DeviceMemory* memory_of(const Formal& formal) const {
    return homes_ ? homes_[formal.position].memory : nullptr;
  }
  Placed temporary(const Formal& formal) const { return {pointers[formal.position], {formal, words.data()}}; }

  std::int64_t bytes_of(const Formal& formal) const {
    return element_count(Strided(formal, words.data()).extents, formal.rank) *
           static_cast<std::int64_t>(formal.element_bytes);
  }

  bool is_usable(const Formal& formal) const {
    const Strided tensor(formal, given_);
    for (std::size_t axis = 0; axis < formal.rank; ++axis)
      if (tensor.extents[axis] > 1 && tensor.strides[axis] < 0) return false;
    return !homes_[formal.position].needs_copy;
  }

  /// An outer dimension of stride 0 keeps it, and has extent 1 until it is copied: a repeated row is sent once.
  void make_temporary(const Formal& formal) {
    Bits count = 1;
    for (std::size_t axis = formal.rank; axis-- > 0; count *= words[formal.extent(axis)]) {
      if (axis + 1 < formal.rank && given_[formal.stride(axis)] == 0 && given_[formal.extent(axis)] > 1)
        words[formal.extent(axis)] = 1;
      else words[formal.stride(axis)] = count;
    }
    const Bits slack = formal.alignment_mask < static_cast<Bits>(Storage::alignment) ? 0 : formal.alignment_mask;
    try {
      const Allocation* const memory = backlog_.borrow(bytes_of(formal) + static_cast<std::int64_t>(slack));
      pointers[formal.position] = {memory, static_cast<std::int64_t>((0 - memory->alignment_bits()) & slack)};
    } catch (const UnlocatedError& error) {
      reject(signature_, "{} needs a copy on the device: {}", {describe(formal), error.what()});
    }
  }

  /// Host memory that is laid out as the temporary is.
  void* make_host_copy(const Formal& formal) {
    void* const memory = backlog_.host_memory(static_cast<std::size_t>(bytes_of(formal)));
    words[formal.first] = reinterpret_cast<std::uintptr_t>(memory);
    return memory;
  }

  void upload(const Formal& formal) {
    const Strided tensor(formal, given_);
    const void* source = tensor.data();
    if (!is_dense(tensor)) {
      source = make_host_copy(formal);
      copy_elements({formal, words.data()}, tensor);
    }
    backlog_.queue().upload(pointers[formal.position], source, bytes_of(formal));
  }

  /// The bytes between an output's elements may be another thread's, so only the host scatters.
  void download(const Formal& formal) {
    const Strided tensor(formal, given_);
    const bool direct = is_dense(tensor);
    backlog_.queue().download(direct ? tensor.data() : make_host_copy(formal), pointers[formal.position],
                              bytes_of(formal));
    if (direct) return;
    backlog_.afterwards([&formal, to = List<Bits>(given_, given_ + signature_.given_words), from = words] {
      copy_elements({formal, to.data()}, {formal, from.data()});
    });
  }

  const Signature& signature_;
  const DeviceCode& code_;
  Backlog& backlog_;
  const Bits* given_;
  const Home* homes_;
  /// Those that have a temporary.
  List<const Formal*> outputs_;
};

} // namespace weft::detail::gpu
