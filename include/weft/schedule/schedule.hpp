// How a stage is computed: an immutable value whose type lists its loops, outermost first.
#pragma once

#include "weft/language/tensor.hpp"
#include "weft/schedule/axis.hpp"
#include "weft/schedule/loop_list.hpp"
#include "weft/schedule/microkernel.hpp"
#include "weft/schedule/record.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft {

template <class Scheduled, class... Loops> class Schedule;
class Schedules;

namespace detail {

/// What is inside schedules, for weft's own use.
struct ScheduleAccess {
  template <class Scheduled, class... Loops>
  static Schedule<Scheduled, Loops...> make(LoopList<Loops...>, const Scheduled& tensor, Plan plan) {
    return {tensor, std::move(plan)};
  }

  template <Fault Found, class Scheduled> static Schedule<Scheduled, RejectedLoop> reject(const Scheduled& tensor) {
    report<Found>();
    return {tensor, {}};
  }

  template <class S> static const auto& tensor(const S& schedule) { return schedule.tensor_; }
  template <class S> static const Plan& plan(const S& schedule) { return schedule.plan_; }
  template <class S> static const List<Plan>& plans(const S& schedules) { return schedules.plans_; }
};

template <class T> inline constexpr bool is_schedule = false;
template <class... Parts> inline constexpr bool is_schedule<Schedule<Parts...>> = true;

template <class T>
concept AnySchedule = is_schedule<std::remove_cvref_t<T>>;

template <class T>
concept ScheduleOrList = AnySchedule<T> || std::same_as<T, Schedules>;

/// Whether `T` is a schedule with a loop that only a CPU, or only a GPU, can run.
template <class T> inline constexpr bool needs_cpu = false;
template <class T> inline constexpr bool needs_gpu = false;
template <class Scheduled, class... Loops>
inline constexpr bool needs_cpu<Schedule<Scheduled, Loops...>> = (... || (Loops::kind == LoopKind::parallel));
template <class Scheduled, class... Loops>
inline constexpr bool needs_gpu<Schedule<Scheduled, Loops...>> = (... || (Loops::kind >= LoopKind::gpu_block));

template <AnySchedule S> const Plan& plan_of(const S& schedule) { return ScheduleAccess::plan(schedule); }

struct TensorCores {};

} // namespace detail

/// For `tensorize`: the matrix instructions of CUDA devices, for f16, bf16 and 8-bit integers.
inline constexpr detail::TensorCores tensor_cores{};

/// Made by `schedule`. Each directive returns a new schedule, and leaves this one as it was.
template <class Scheduled, class... Loops> class [[nodiscard]] Schedule {
  using Access = detail::ScheduleAccess;
  using Factor = detail::Factor;
  using Fault = detail::Fault;
  using Nest = detail::LoopList<Loops...>;
  using Location = detail::Location;
  using LoopKind = detail::LoopKind;
  template <class A, class Like, LoopKind Annotation = LoopKind::serial, std::size_t Direction = 0>
  using LoopLike = detail::NamedLoop<A, Nest::template role<Like>, Annotation, Direction>;

public:
  /// Any factor suits any extent. `parts(n)` in its place fixes the extent of `outer`.
  template <auto Whole, auto Outer, auto Inner>
  auto split(Axis<Whole> whole, Axis<Outer> outer, Axis<Inner> inner, Factor factor,
             Location where = Location::current()) const {
    using W = Axis<Whole>;
    constexpr Fault fault = Nest::template split_fault<W, Axis<Outer>, Axis<Inner>>;
    if constexpr (fault != Fault::none) return Access::reject<fault>(tensor_);
    else
      return Access::make(Nest::template replace<W, LoopLike<Axis<Outer>, W>, LoopLike<Axis<Inner>, W>>(), tensor_,
                          detail::record_split(plan_, whole.name(), outer.name(), inner.name(), factor, where));
  }

  /// Splits two loops, and orders the four that result as they are written here.
  template <auto Y, auto X, auto YOuter, auto XOuter, auto YInner, auto XInner>
  auto tile(Axis<Y> y, Axis<X> x, Axis<YOuter> y_outer, Axis<XOuter> x_outer, Axis<YInner> y_inner,
            Axis<XInner> x_inner, Factor y_factor, Factor x_factor, Location where = Location::current()) const {
    return split(y, y_outer, y_inner, y_factor, where)
        .split(x, x_outer, x_inner, x_factor, where)
        .reorder(y_outer, x_outer, y_inner, x_inner);
  }

  /// Makes one loop of two adjacent ones.
  template <auto Outer, auto Inner, auto Fused>
  auto fuse(Axis<Outer> outer, Axis<Inner> inner, Axis<Fused> fused, Location where = Location::current()) const {
    constexpr Fault fault = Nest::template fuse_fault<Axis<Outer>, Axis<Inner>, Axis<Fused>>;
    if constexpr (fault != Fault::none) return Access::reject<fault>(tensor_);
    else {
      using WithoutInner = decltype(Nest::template replace<Axis<Inner>>());
      return Access::make(WithoutInner::template replace<Axis<Outer>, LoopLike<Axis<Fused>, Axis<Outer>>>(), tensor_,
                          detail::record_fuse(plan_, outer.name(), inner.name(), fused.name(), where));
    }
  }

  /// Puts these loops in this order, outermost first, in the places that they hold now. The others stay.
  template <auto First, auto... Rest> auto reorder(Axis<First> first, Axis<Rest>... rest) const {
    constexpr Fault fault = Nest::template reorder_fault<Axis<First>, Axis<Rest>...>;
    if constexpr (fault != Fault::none) return Access::reject<fault>(tensor_);
    else
      return Access::make(Nest::template reorder<Axis<First>, Axis<Rest>...>(std::index_sequence_for<Loops...>{}),
                          tensor_, detail::record_reorder(plan_, {first.name(), rest.name()...}));
  }

  /// The loop needs a constant bound, as the inner loop of a split has.
  template <auto Label> auto unroll(Axis<Label> loop) const { return annotate<LoopKind::unrolled>(loop); }

  template <auto Label> auto vectorize(Axis<Label> loop) const { return annotate<LoopKind::vectorized>(loop); }

  template <auto Label> auto parallel(Axis<Label> loop, Distribution distribution = Distribution::chunked) const {
    return annotate<LoopKind::parallel>(loop, distribution);
  }

  /// Runs the loop across a GPU's blocks or threads. A thread loop needs a constant bound, and one of a reduction
  /// reduces across the threads.
  template <auto Label, LoopKind Kind, std::size_t Direction>
  auto bind(Axis<Label> loop, detail::GpuIndex<Kind, Direction>) const {
    return annotate<Kind, Direction>(loop);
  }

  /// Deals the stage's elements out to all the threads of a block, `lanes` neighbours at a time.
  template <detail::Integer Lanes = int> auto cooperative(Lanes lanes = 1, Location where = Location::current()) const {
    if constexpr (Nest::cooperative_fault != Fault::none) return Access::reject<Nest::cooperative_fault>(tensor_);
    else
      return Access::make(Nest::cooperate(), tensor_,
                          detail::record_cooperation(plan_, detail::saturated(lanes), where));
  }

  /// Leaves `elements` unused after each row of the stage's storage, which spreads a column over memory banks.
  template <detail::Integer Count> Schedule pad(Count elements, Location where = Location::current()) const {
    return {tensor_, detail::record_padding(plan_, detail::saturated(elements), where)};
  }

  /// Keeps two tiles in a GPU's shared memory, and fetches that of the next iteration while this one's is in use.
  Schedule double_buffer() const { return {tensor_, detail::record_double_buffer(plan_)}; }

  /// Puts a microkernel in the place of `loop` and all inside it. They may have any extents.
  template <auto Label, class Result, class... Operands>
  auto tensorize(Axis<Label> loop, const Microkernel<Result, Operands...>& microkernel,
                 Location where = Location::current()) const {
    constexpr Fault fault = Nest::template tensorize_fault<Axis<Label>, Result::rank>;
    if constexpr (fault != Fault::none) return Access::reject<fault>(tensor_);
    else
      return Access::make(Nest::template outside<Axis<Label>>(), tensor_,
                          detail::record_tensorization(plan_, loop.name(), detail::Access::inside(microkernel), where));
  }

  /// Has a warp run `loop` and the two inside it, a matrix product of any constant size, on tensor cores.
  template <auto Label>
  Schedule tensorize(Axis<Label> loop, detail::TensorCores, Location where = Location::current()) const {
    detail::report<Nest::template find_fault<Axis<Label>>>();
    return {tensor_, detail::record_tensor_cores(plan_, loop.name(), where)};
  }

  /// Computes, in each iteration of the consumer's `loop`, just what that iteration reads.
  template <class Consumer, class... Theirs, auto Label>
  Schedule compute_at(const Schedule<Consumer, Theirs...>& consumer, Axis<Label> loop,
                      Location where = Location::current()) const {
    return {tensor_, detail::record_placement(plan_, detail::Placement::at_site, site(consumer, loop, where))};
  }

  /// Computes the whole stage before its readers start. This is what a schedule does unless told otherwise.
  Schedule compute_root() const { return {tensor_, detail::record_placement(plan_, detail::Placement::root)}; }

  /// Computes each element where it is read, and stores none.
  Schedule compute_inline() const { return {tensor_, detail::record_placement(plan_, detail::Placement::inlined)}; }

  /// Keeps the storage across the loops inside `loop`, so that they can reuse what earlier iterations computed.
  template <class Consumer, class... Theirs, auto Label>
  Schedule store_at(const Schedule<Consumer, Theirs...>& consumer, Axis<Label> loop,
                    Location where = Location::current()) const {
    return {tensor_, detail::record_storage(plan_, site(consumer, loop, where))};
  }

  /// Keeps the storage across all loops.
  Schedule store_root() const { return {tensor_, detail::record_storage(plan_, {})}; }

  /// In each iteration of `loop`, asks the caches for the part of `tensor` that is read `distance` iterations later.
  /// For the scheduled tensor itself, that is the part that is written then.
  template <class T, std::size_t Rank, auto Label, detail::Integer Distance = int>
  Schedule prefetch(const Tensor<T, Rank>& tensor, Axis<Label> loop, Distance distance = 1,
                    Location where = Location::current()) const {
    detail::report<Nest::template find_fault<Axis<Label>>>();
    return {tensor_, detail::record_prefetch(plan_, detail::located_handle(tensor, where).stage, loop.name(),
                                             detail::saturated(distance), where)};
  }

  /// In each iteration of `loop`, copies what the loops inside it read of `tensor`, in the order in which they read it.
  /// The copy holds the result of whatever is done to those elements alone, such as a conversion.
  template <class T, std::size_t Rank, auto Label>
  Schedule pack(const Tensor<T, Rank>& tensor, Axis<Label> loop, Location where = Location::current()) const {
    detail::report<Nest::template find_fault<Axis<Label>>>();
    return {tensor_, detail::record_pack(plan_, detail::located_handle(tensor, where).stage, loop.name(), where)};
  }

  /// For a matrix product on a CPU whose sizes only the call knows: calls with a few rows or one column run loops of
  /// the automatic schedule instead, which read the large side in place. It does nothing to any other stage.
  Schedule skinny_cases() const {
    detail::Plan plan = plan_;
    plan.has_skinny_cases = true;
    return {tensor_, std::move(plan)};
  }

private:
  friend Access;

  Schedule(const Scheduled& tensor, detail::Plan plan) : tensor_(tensor), plan_(std::move(plan)) {}

  template <LoopKind Annotation, std::size_t Direction = 0, class A>
  auto annotate(const A& loop, Distribution distribution = Distribution::chunked) const {
    constexpr Fault fault = Nest::template annotate_fault<A, Annotation, Direction>;
    if constexpr (fault != Fault::none) return Access::reject<fault>(tensor_);
    else
      return Access::make(Nest::template replace<A, LoopLike<A, A, Annotation, Direction>>(), tensor_,
                          detail::record_style(plan_, loop.name(), {Annotation, distribution, {}, Direction}));
  }

  template <class Consumer, class... Theirs, class A>
  static detail::Site site(const Schedule<Consumer, Theirs...>& consumer, const A& loop, const Location& where) {
    detail::report<detail::LoopList<Theirs...>::template site_fault<A>>();
    return {detail::plan_of(consumer).stage, loop.name(), where};
  }

  Scheduled tensor_;
  detail::Plan plan_;
};

namespace detail {

template <class... As, class T, std::size_t Rank>
auto name_loops(const Tensor<T, Rank>& tensor, const Location& where) {
  constexpr Fault fault =
      first_fault({{sizeof...(As) >= Rank, Fault::too_few_names}, {all_distinct<As...>, Fault::duplicate_loop}});
  if constexpr (fault != Fault::none) return ScheduleAccess::reject<fault>(tensor);
  else
    return ScheduleAccess::make(own_loops<Rank, As...>(std::index_sequence_for<As...>{}), tensor,
                                record_loops(located_handle(tensor, where), {As::name()...}, where));
}

} // namespace detail

/// Names the loops of `tensor`: one for each dimension, then one for each axis of its reduction.
template <class T, std::size_t Rank, auto First, auto... Rest>
auto schedule(const Tensor<T, Rank>& tensor, Axis<First> first, Axis<Rest>...) {
  return detail::name_loops<Axis<First>, Axis<Rest>...>(tensor, location_of(first));
}

template <class T, std::size_t Rank>
auto schedule(const Tensor<T, Rank>& tensor, detail::Location where = detail::Location::current()) {
  return detail::name_loops<>(tensor, where);
}

/// Schedules of any types, for those that are chosen in a branch or a loop.
class Schedules {
public:
  template <detail::ScheduleOrList... Parts> Schedules(const Parts&... schedules) { (..., push_back(schedules)); }

  template <detail::AnySchedule S> void push_back(const S& schedule) { plans_.push_back(detail::plan_of(schedule)); }

  void push_back(Schedules more) {
    for (detail::Plan& plan : more.plans_) plans_.push_back(std::move(plan));
  }

  std::size_t size() const { return plans_.size(); }
  bool empty() const { return plans_.empty(); }

private:
  friend detail::ScheduleAccess;

  detail::List<detail::Plan> plans_;
};

namespace detail {

inline const List<Plan>& plans_of(const Schedules& schedules) { return ScheduleAccess::plans(schedules); }

} // namespace detail
} // namespace weft
