// The list of loops in a schedule's type: what each directive makes of it, and what the C++ compiler rejects.
#pragma once

#include "weft/schedule/axis.hpp"
#include "weft/schedule/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft::detail {

enum class Fault : std::uint8_t {
  none,
  reported, ///< an earlier directive was rejected, so there is nothing more to say
  too_few_names,
  unknown_loop,
  duplicate_loop,
  reordered_twice,
  not_adjacent,
  mixed_roles,
  second_annotation,
  reshaped_annotation,
  parallel_reduction,
  bound_twice,
  block_reduction,
  cooperative_annotation,
  unknown_site,
  spatial_rfactor,
  tensorized_annotation,
  tensorized_rank,
};

/// The return type is not deduced, so a failure here leaves every caller well formed: one error, no cascade.
template <Fault Found> void report() {
  static_assert(Found != Fault::too_few_names,
                "weft: this schedule has fewer loop names than the tensor has dimensions. Name every spatial loop, "
                "then every reduction loop.");
  static_assert(Found != Fault::unknown_loop,
                "weft: this schedule has no such loop: it was never named, or a split, a fuse or tensorize has "
                "consumed it. Use one of the loops that remain.");
  static_assert(Found != Fault::duplicate_loop,
                "weft: two loops of this schedule would have the same name. Give each loop an axis of its own.");
  static_assert(Found != Fault::reordered_twice, "weft: reorder names a loop twice. Name each loop at most once.");
  static_assert(Found != Fault::not_adjacent,
                "weft: fuse needs adjacent loops, the outer one first. Reorder them before fusing.");
  static_assert(Found != Fault::mixed_roles,
                "weft: a spatial loop cannot be fused with a reduction loop. Fuse two loops of the same kind.");
  static_assert(Found != Fault::second_annotation,
                "weft: this loop already has an annotation (unroll, vectorize, parallel, bind or cooperative). Split "
                "it, and annotate each part.");
  static_assert(Found != Fault::reshaped_annotation,
                "weft: a loop that has an annotation (unroll, vectorize, parallel, bind or cooperative) cannot "
                "be split or fused. Annotate the resulting loops instead.");
  static_assert(Found != Fault::parallel_reduction,
                "weft: a reduction loop cannot be parallel, since its iterations update the same element. Use rfactor "
                "to make it a spatial loop first.");
  static_assert(Found != Fault::bound_twice,
                "weft: another loop of this schedule is already bound to this GPU index. Use another index, or fuse "
                "the two loops.");
  static_assert(Found != Fault::block_reduction,
                "weft: a reduction loop cannot be bound to blocks or virtual threads. Bind it to a thread index, or "
                "use rfactor to make it a spatial loop first.");
  static_assert(Found != Fault::cooperative_annotation,
                "weft: cooperative deals out all the spatial loops, so none may have an annotation and no loop may "
                "be bound. Drop either those or cooperative.");
  static_assert(Found != Fault::unknown_site,
                "weft: the consumer's schedule has no such loop to compute or store at. Use one of the loops that "
                "remain in it.");
  static_assert(Found != Fault::spatial_rfactor,
                "weft: rfactor needs a reduction loop, and this one is spatial. Pass the reduction loop to keep.");
  static_assert(Found != Fault::tensorized_annotation,
                "weft: tensorize replaces this loop and all inside it, so none of them may have an annotation. Drop "
                "it, or reorder that loop outside.");
  static_assert(Found != Fault::tensorized_rank,
                "weft: tensorize needs a spatial loop for each dimension of the microkernel's result, from this loop "
                "inwards. Reorder the loops, or name another.");
}

struct Requirement {
  bool holds;
  Fault otherwise;
};

constexpr Fault first_fault(std::initializer_list<Requirement> requirements) {
  for (const Requirement& requirement : requirements)
    if (!requirement.holds) return requirement.otherwise;
  return Fault::none;
}

template <class Label, LoopRole Role, LoopKind Annotation = LoopKind::serial, std::size_t Direction = 0>
struct NamedLoop {
  using Axis = Label;
  static constexpr std::size_t direction = Direction;
  static constexpr LoopRole role = Role;
  static constexpr LoopKind kind = Annotation;
};

/// The only loop of a rejected schedule, which accepts every further directive in silence.
using RejectedLoop = NamedLoop<void, LoopRole::spatial>;

template <class T, class... Others> inline constexpr std::size_t occurrences = (0U + ... + std::is_same_v<T, Others>);
template <class... Ts> inline constexpr bool all_distinct = (... && (occurrences<Ts, Ts...> == 1));

template <class... Loops> struct LoopList {
  static constexpr bool sound = occurrences<RejectedLoop, Loops...> == 0;

  template <class A> static constexpr bool has = occurrences<A, typename Loops::Axis...> != 0;
  template <class A, class L> static constexpr bool names = std::is_same_v<A, typename L::Axis>;
  template <class A> static constexpr bool reduces = (... || (names<A, Loops> && Loops::role == LoopRole::reduction));
  template <class A> static constexpr bool is_plain = (... && (!names<A, Loops> || Loops::kind == LoopKind::serial));
  template <class A> static constexpr LoopRole role = reduces<A> ? LoopRole::reduction : LoopRole::spatial;

  /// Whether `A` can name a new loop. It may be the name of a loop that is consumed to make it.
  template <class A, class... Consumed> static constexpr bool is_free = !has<A> || occurrences<A, Consumed...> != 0;

  template <class A> static constexpr std::size_t depth() {
    std::size_t outside = 0;
    static_cast<void>((... || (names<A, Loops> || (++outside, false))));
    return outside;
  }

  template <class A>
  static constexpr Fault find_fault = first_fault({{sound, Fault::reported}, {has<A>, Fault::unknown_loop}});

  template <class Whole, class Outer, class Inner>
  static constexpr Fault split_fault = first_fault(
      {{sound, Fault::reported},
       {has<Whole>, Fault::unknown_loop},
       {is_free<Outer, Whole> && is_free<Inner, Whole> && all_distinct<Outer, Inner>, Fault::duplicate_loop},
       {is_plain<Whole>, Fault::reshaped_annotation}});

  template <class Outer, class Inner, class Fused>
  static constexpr Fault fuse_fault = first_fault({{sound, Fault::reported},
                                                   {has<Outer> && has<Inner>, Fault::unknown_loop},
                                                   {is_free<Fused, Outer, Inner>, Fault::duplicate_loop},
                                                   {reduces<Outer> == reduces<Inner>, Fault::mixed_roles},
                                                   {depth<Outer>() + 1 == depth<Inner>(), Fault::not_adjacent},
                                                   {is_plain<Outer> && is_plain<Inner>, Fault::reshaped_annotation}});

  template <class... As>
  static constexpr Fault reorder_fault = first_fault({{sound, Fault::reported},
                                                      {(... && has<As>), Fault::unknown_loop},
                                                      {all_distinct<As...>, Fault::reordered_twice}});

  template <LoopKind Annotation, std::size_t Direction>
  static constexpr bool is_taken = (Annotation == LoopKind::gpu_block || Annotation == LoopKind::gpu_thread) &&
                                   (... || (Loops::kind == Annotation && Loops::direction == Direction));

  template <class A, LoopKind Annotation, std::size_t Direction>
  static constexpr Fault annotate_fault = first_fault(
      {{sound, Fault::reported},
       {has<A>, Fault::unknown_loop},
       {Annotation != LoopKind::parallel || !reduces<A>, Fault::parallel_reduction},
       {Annotation < LoopKind::gpu_block || Annotation == LoopKind::gpu_thread || !reduces<A>, Fault::block_reduction},
       {is_plain<A>, Fault::second_annotation},
       {!is_taken<Annotation, Direction>, Fault::bound_twice}});

  static constexpr Fault cooperative_fault =
      first_fault({{sound, Fault::reported},
                   {(... && (Loops::kind == LoopKind::serial ||
                             (Loops::role == LoopRole::reduction && Loops::kind < LoopKind::gpu_block))),
                    Fault::cooperative_annotation}});

  static auto cooperate() {
    return LoopList<
        std::conditional_t<Loops::role == LoopRole::spatial,
                           NamedLoop<typename Loops::Axis, LoopRole::spatial, LoopKind::gpu_cooperative>, Loops>...>{};
  }

  template <class A>
  static constexpr Fault site_fault = first_fault({{sound, Fault::reported}, {has<A>, Fault::unknown_site}});

  template <class A>
  static constexpr Fault rfactor_fault =
      first_fault({{sound, Fault::reported}, {has<A>, Fault::unknown_loop}, {reduces<A>, Fault::spatial_rfactor}});

  template <class A, class L> static constexpr bool encloses = depth<A>() <= depth<typename L::Axis>();

  template <class A, std::size_t Rank>
  static constexpr Fault tensorize_fault = first_fault(
      {{sound, Fault::reported},
       {has<A>, Fault::unknown_loop},
       {(... && (!encloses<A, Loops> || Loops::kind == LoopKind::serial)), Fault::tensorized_annotation},
       {(0U + ... + (encloses<A, Loops> && Loops::role == LoopRole::spatial)) == Rank, Fault::tensorized_rank}});

  template <class A> static auto outside() {
    return (LoopList<>{} + ... + std::conditional_t<encloses<A, Loops>, LoopList<>, LoopList<Loops>>{});
  }

  template <class... More> LoopList<Loops..., More...> operator+(LoopList<More...>) const { return {}; }

  /// The list with any number of loops in the place of `A`.
  template <class A, class... Replacements> static auto replace() {
    return (LoopList<>{} + ... + std::conditional_t<names<A, Loops>, LoopList<Replacements...>, LoopList<Loops>>{});
  }

  /// Where the loop at `place` comes from, once `As` are put in that order among their own places.
  template <class... As> static constexpr std::size_t source_of(std::size_t place) {
    const std::size_t moved[] = {depth<As>()...};
    std::size_t before = 0;
    bool moves = false;
    for (const std::size_t other : moved) {
      before += other < place ? 1 : 0;
      moves = moves || other == place;
    }
    return moves ? moved[before] : place;
  }

  template <class... As, std::size_t... Places> static auto reorder(std::index_sequence<Places...>) {
    return LoopList<std::tuple_element_t<source_of<As...>(Places), std::tuple<Loops...>>...>{};
  }
};

/// The loops of a stage of `Rank` dimensions, before any directive.
template <std::size_t Rank, class... As, std::size_t... Places> auto own_loops(std::index_sequence<Places...>) {
  return LoopList<NamedLoop<As, (Places < Rank ? LoopRole::spatial : LoopRole::reduction)>...>{};
}

} // namespace weft::detail
