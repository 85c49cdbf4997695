// A queue of launches that the caller does not wait for one by one, and points in it that can be timed.
#pragma once

#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/target.hpp"

#ifndef WEFT_COMPILE_ONCE
#include "weft/runtime/launch.hpp"
#endif

#include <utility>

namespace weft {

/// A point in a stream's work, timed by the device.
class Event {
public:
  Event() = default;

  /// Waits until the device has passed both points.
  double seconds_since(const Event& earlier, detail::Location where = detail::Location::current()) const {
    if (!time_ || !earlier.time_) detail::fail(where, "this event is empty. Assign it the result of stream.record().");
    if (device_ != earlier.device_) detail::fail(where, "cannot compare the times of events on different devices.");
    return detail::at_location(where, [&] { return time_->seconds_since(*earlier.time_); });
  }

private:
  friend class Stream;
  Event(detail::Ref<detail::Device> device, detail::Ref<detail::Timestamp> time)
      : device_(std::move(device)), time_(std::move(time)) {}

  detail::Ref<detail::Device> device_;
  detail::Ref<detail::Timestamp> time_;
};

/// Runs launches in order. Copies are the same stream, and any thread may use it. The last one to go waits for the
/// work, and drops its errors.
class Stream {
public:
  explicit Stream(const Target& target, detail::Location where = detail::Location::current()) {
    detail::at_location(where, [&] { state_ = detail::open_stream(device_ = device_of(target), {}); });
  }

  /// Launches on the caller's own stream or queue, which must outlive this one.
  template <detail::DeviceTarget T>
  Stream(const T& target, const typename detail::Backend<T>::NativeQueue& queue,
         detail::Location where = detail::Location::current()) {
    detail::at_location(where, [&] {
      state_ = detail::open_stream(device_ = detail::Backend<T>::device(target),
                                   detail::Backend<T>::wrap_queue(target, queue));
    });
  }

  // No moves, so that a stream is never empty.
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;
  ~Stream() = default;

  /// Returns when all the work so far is done. Throws the first error since the last wait; the launches that came
  /// after that one may not have run.
  void wait(detail::Location where = detail::Location::current()) const {
    detail::at_location(where, [&] { detail::wait_for(state_); });
  }

  /// The point after all the work so far.
  [[nodiscard]] Event record(detail::Location where = detail::Location::current()) const {
    return {device_, detail::at_location(where, [&] { return detail::record_time(state_); })};
  }

private:
  friend const detail::Ref<detail::StreamState>& state_of(const Stream& stream) { return stream.state_; }

  detail::Ref<detail::Device> device_;
  detail::Ref<detail::StreamState> state_;
};

} // namespace weft
