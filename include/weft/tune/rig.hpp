// One call's arguments, on the target's device, with which candidates are checked and timed.
#pragma once

#include "weft/runtime/device_array.hpp"
#include "weft/runtime/kernel.hpp"
#include "weft/tune/count_flops.hpp"
#include "weft/tune/sample_data.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace weft::detail::tuning {

class Stopwatch {
public:
  /// It is never 0.
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count() + 1e-9; }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// It works on copies, so the caller's arguments stay as they are.
class Rig {
public:
  /// `reference` is the kernel of `program`, and defines the right outputs. With nothing `given`, it makes up inputs.
  Rig(const Target& target, const Program& program, Ref<Built> reference, std::span<const AnyArgument> given,
      std::optional<double> tolerance)
      : reference_(std::move(reference)), signature_(reference_->compiled.signature), device_(device_of(target)),
        stream_(target), outputs_(signature_.formals.size()) {
    if (!given.empty() && given.size() != outputs_.size())
      fail("TuneOptions has {}, but the kernel takes {}. Give those of a whole call, outputs included.",
           {counted(given.size(), "argument"), outputs_.size()});
    for (const Formal& formal : signature_.formals)
      arguments_.push_back(given.empty() ? make_up(formal, program.parameters[formal.position])
                                         : copy(formal, given[formal.position]));
    if (given.empty()) expect_of_samples(tolerance);
    else expect(tolerance);
    pack_words();
  }

  /// "64x32 32", with "-" for a tensor of rank 0.
  std::string shapes() const {
    List<std::string> all;
    for (const Formal& formal : signature_.formals) {
      List<std::string> extents;
      for (std::size_t axis = 0; axis < formal.rank; ++axis)
        extents.push_back(std::to_string(words_[formal.extent(axis)]));
      if (formal.direction != Direction::scalar) all.push_back(extents.empty() ? "-" : join(extents, "x"));
    }
    return all.empty() ? "-" : join(all, " ");
  }

  /// The dims and parameters of `kernel`, in this call.
  List<GivenSize> sizes(const Built& kernel) const {
    const Signature& signature = kernel.compiled.signature;
    List<Bits> words = words_;
    words.resize(signature.total_words);
    for (const TapeStep& step : signature.tape) {
      List<Bits> operands;
      for (const Word operand : step.operands) operands.push_back(words[operand]);
      words[step.result] = operands.empty() ? step.node->payload : value_of(step.node, operands);
    }
    List<GivenSize> found;
    for (const Unknown& unknown : signature.unknowns) found.emplace_back(unknown.variable, words[unknown.word]);
    return found;
  }

  struct Checked {
    /// What is wrong with the outputs, or nothing.
    std::string fault;
    double seconds = 0;
  };

  /// Runs `kernel` once. Throws if it fails, or takes other arguments than the reference.
  Checked check(const Built& kernel) {
    for (const Formal& formal : signature_.formals)
      if (is_written(formal.direction)) upload(arguments_[formal.position], outputs_[formal.position].start);
    const Stopwatch watch;
    call_erased(&kernel, arguments_);
    const double seconds = watch.seconds();
    for (const Formal& formal : signature_.formals) {
      if (!is_written(formal.direction)) continue;
      Output& output = outputs_[formal.position];
      download(arguments_[formal.position], output.actual);
      if (const std::string difference = output.expected.difference(output.actual); !difference.empty())
        return {text("'{}' {}.", {formal.name, difference}), seconds};
    }
    return {{}, seconds};
  }

  /// The mean of `runs` calls of a kernel that has passed `check`.
  double time(const Built& kernel, std::int64_t runs) const {
    if (!any_of(signature_.formals, is_in_out)) return time_in_a_row(kernel, runs);
    // What one call leaves behind may be quicker to work on, or be a position that has run off the end.
    constexpr double enough_seconds = 0.002;
    const Stopwatch watch;
    double total = 0;
    std::int64_t done = 0;
    for (; done < runs && (done == 0 || watch.seconds() < enough_seconds); ++done) {
      for (const Formal& formal : signature_.formals)
        if (is_in_out(formal)) upload(arguments_[formal.position], outputs_[formal.position].start);
      total += time_in_a_row(kernel, 1);
    }
    return total / static_cast<double>(done);
  }

  double reference_seconds() const { return reference_seconds_; }
  bool is_on_host() const { return !reference_->compiled.executable->on_device(); }

private:
  struct Output {
    /// What it holds before a call.
    Bytes start;
    ExpectedOutput expected;
    Bytes actual;
  };

  static std::size_t size_of(const AnyArgument& tensor) {
    const ErasedData& data = contents_of(tensor);
    return static_cast<std::size_t>(
        array_bytes({data.geometry.data(), data.actual.rank}, to_bits(data.actual.type.bytes())));
  }

  static bool is_in_out(const Formal& formal) { return formal.direction == Direction::in_out; }

  /// `bytes`, as a range of the elements that `tensor` has.
  static AnyArgument as_range(const AnyArgument& tensor, const Bytes& bytes) {
    const Type type = contents_of(tensor).actual.type;
    const auto count = static_cast<std::int64_t>(bytes.size()) / type.bytes();
    auto* const first = const_cast<unsigned char*>(bytes.data()); // only a download writes, and its bytes are not const
    return AnyArgument(ErasedData{{Form::range, type, 1, true}, false, first, {}, {count, 1}});
  }

  static void upload(const AnyArgument& tensor, const Bytes& bytes) {
    transfer(Transfer::upload, tensor, as_range(tensor, bytes));
  }

  static void download(const AnyArgument& tensor, Bytes& bytes) {
    bytes.resize(size_of(tensor));
    transfer(Transfer::download, tensor, as_range(tensor, bytes));
  }

  double time_in_a_row(const Built& kernel, std::int64_t runs) const {
    const Stopwatch watch;
    if (is_on_host()) {
      for (std::int64_t run = 0; run < runs; ++run) call_kernel(&kernel, words_.data());
    } else {
      for (std::int64_t run = 0; run < runs; ++run) launch_kernel(state_of(stream_), &kernel, arguments_);
      wait_for(state_of(stream_));
    }
    return watch.seconds() / static_cast<double>(runs);
  }

  /// Dense, and as aligned as `formal` promises.
  AnyArgument allocate(const Formal& formal, List<std::int64_t> geometry) const {
    const std::size_t rank = geometry.size();
    const std::int64_t bytes = array_bytes(geometry, formal.element_bytes);
    geometry.resize(2 * rank);
    std::int64_t stride = 1;
    for (std::size_t axis = rank; axis-- > 0; stride *= geometry[axis]) geometry[rank + axis] = stride;
    DeviceMemory memory = allocate_zeros(device_, bytes + static_cast<std::int64_t>(formal.alignment_mask));
    memory.offset = static_cast<std::int64_t>((0 - memory.address()) & formal.alignment_mask);
    return AnyArgument(
        ErasedData{{Form::resident, formal.type, rank, true}, false, nullptr, {}, std::move(geometry), memory});
  }

  AnyArgument make_up(const Formal& formal, const Parameter& parameter) const {
    const char* const advice = "Give TuneOptions the arguments of a typical call";
    if (formal.direction == Direction::scalar) fail("cannot make up a value for '{}'. {}.", {formal.name, advice});
    List<std::int64_t> extents;
    for (const Value& extent : parameter.stage->shape) {
      const auto size = as_integer(extent);
      if (!size) fail("the shape of '{}' is not fixed. {}.", {formal.name, advice});
      extents.push_back(static_cast<std::int64_t>(*size));
    }
    return allocate(formal, std::move(extents));
  }

  void fill(const Formal& formal, Signs signs) {
    Bytes bytes(size_of(arguments_[formal.position]));
    fill_with_samples(bytes, formal.type, signs, random_);
    upload(arguments_[formal.position], bytes);
    if (is_in_out(formal)) outputs_[formal.position].start = std::move(bytes);
  }

  /// One of the wrong kind stays as it is, for the call to reject.
  AnyArgument copy(const Formal& formal, const AnyArgument& given) {
    const ErasedData& data = contents_of(given);
    if (formal.direction == Direction::scalar ||
        mismatch({Direction::input, formal.type, formal.rank}, data.actual) != Mismatch::none)
      return given;
    AnyArgument tensor = allocate(formal, {data.geometry.begin(), data.geometry.begin() + formal.rank});
    if (!is_read(formal.direction)) return tensor;
    if (data.actual.form == Form::resident) {
      Bytes bytes;
      download(given, bytes);
      upload(tensor, bytes);
    } else {
      transfer(Transfer::upload, tensor, given);
    }
    if (is_written(formal.direction)) download(tensor, outputs_[formal.position].start);
    return tensor;
  }

  /// The root or the logarithm of a negative number makes a whole sum NaN, which a wrong candidate would give too.
  void expect_of_samples(std::optional<double> tolerance) try {
    for (const Signs signs : {Signs::mixed, Signs::positive}) {
      for (const Formal& formal : signature_.formals)
        if (is_read(formal.direction)) fill(formal, signs);
      expect(tolerance);
      if (!any_of(outputs_, [](const Output& output) { return output.expected.has_nan(); })) return;
    }
  } catch (const Error& error) {
    fail("the kernel fails on the inputs that tune made up. Give TuneOptions the arguments of a real call.\n{}",
         {error.what()});
  }

  void expect(std::optional<double> tolerance) {
    const Stopwatch watch;
    call_erased(reference_.get(), arguments_);
    reference_seconds_ = watch.seconds();
    for (const Formal& formal : signature_.formals)
      if (is_written(formal.direction)) expect_output(formal, tolerance.value_or(usual_tolerance(formal.type)));
  }

  void expect_output(const Formal& formal, double tolerance) {
    Output& output = outputs_[formal.position];
    download(arguments_[formal.position], output.actual);
    output.expected = ExpectedOutput(output.actual, formal.type, tolerance);
    if (!is_read(formal.direction)) output.start = output.expected.opposite();
  }

  /// As a typed call packs them, which takes less time than the smallest kernel.
  void pack_words() {
    words_.resize(signature_.given_words);
    for (const Formal& formal : signature_.formals) {
      const ErasedData& data = contents_of(arguments_[formal.position]);
      if (formal.direction == Direction::scalar) {
        for (std::size_t lane = 0; lane < formal.type.lanes; ++lane)
          words_[formal.first + lane] =
              convert_scalar(reference_.get(), formal.position, data.actual.type, data.lane(lane));
        continue;
      }
      words_[formal.first] = data.address();
      for (std::size_t i = 0; i < 2 * formal.rank; ++i) words_[formal.extent(0) + i] = to_bits(data.geometry[i]);
    }
  }

  Ref<Built> reference_;
  const Signature& signature_;
  Ref<Device> device_;
  Stream stream_;
  double reference_seconds_ = 0;
  Random random_{0};
  std::vector<AnyArgument> arguments_;
  /// By position. Those of inputs and scalars are empty.
  List<Output> outputs_;
  List<Bits> words_;
};

} // namespace weft::detail::tuning
