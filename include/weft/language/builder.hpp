// The statements of a procedure. Each member appends one, and they take effect in that order.
#pragma once

#include "weft/language/block_statements.hpp"
#include "weft/language/mutable.hpp"
#include "weft/language/operators.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// A condition that notes the caller's line, for a function that ends in a pack.
struct LocatedCondition {
  template <Operand X>
  LocatedCondition(const X& condition, Location caller = Location::current())
      : value(one_condition(condition)), where(caller) {}

  Value value;
  Location where;
};

template <class Signature> class Callee {
  static_assert(never<Signature>, "weft: give a subroutine's type as a signature, such as int(int, float).");
};

/// What `Builder::subroutine` returns. Calling it is a statement.
template <class Result, class... Parameters> class Callee<Result(Parameters...)> {
public:
  template <class Lambda>
  Callee(Recording recording, Lambda& body, const std::string& name, const Location& where)
      : recording_(std::move(recording)) {
    constexpr bool is_callable = std::is_invocable_v<Lambda&, const Expr<Parameters>&...>;
    report<unless(is_callable, Mistake::subroutine_parameters)>();
    if constexpr (is_callable) {
      const auto erased = [&](const Values& values) {
        return result_of(body, values, std::index_sequence_for<Parameters...>{});
      };
      operation_ = recording_->define_subroutine(name, {checked_type<Parameters>()...}, erased, where);
    }
  }

  template <Operand... Xs> auto operator()(const Xs&... operands) const {
    constexpr bool is_counted = sizeof...(Xs) == sizeof...(Parameters);
    report<unless(is_counted, Mistake::subroutine_parameters)>();
    Values values;
    if constexpr (is_counted) values = Values{value_as<Parameters>(operands)...};
    if constexpr (std::is_void_v<Result>) recording_->run(call(operation_, void_type, std::move(values)));
    else return as_expr<Result>(recording_->run(call(operation_, checked_type<Result>(), std::move(values))));
  }

private:
  template <class Lambda, std::size_t... Is>
  static Value result_of(Lambda& body, [[maybe_unused]] const Values& values, std::index_sequence<Is...>) {
    const auto run = [&] { return body(static_cast<const Expr<Parameters>&>(as_expr<Parameters>(values[Is]))...); };
    constexpr bool returns = !std::is_void_v<decltype(run())>;
    report<unless(returns != std::is_void_v<Result>, Mistake::subroutine_result)>();
    if constexpr (returns && !std::is_void_v<Result>) return value_as<Result>(run());
    else return run(), Value();
  }

  Recording recording_;
  Ref<Operation> operation_;
};

} // namespace detail

/// What the body of a `procedure` writes its statements with. Every lambda here runs once, before the member returns.
class Builder : public detail::BlockStatements {
  using Extent = detail::Extent;
  using Location = detail::Location;

public:
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() = default;

  /// Runs `body(i)` for each `i` in [begin, end), in order.
  template <class Lambda>
  void for_each(const Extent& begin, const Extent& end, Lambda&& body, Location where = Location::current()) {
    loop({}, begin, end, 0, body, where);
  }

  template <class Lambda> void for_each(const Extent& count, Lambda&& body, Location where = Location::current()) {
    loop({}, 0, count, 0, body, where);
  }

  /// Gives each iteration to a block, or to a thread of the block.
  template <detail::LoopKind Kind, std::size_t Direction, class Lambda>
  void for_each(const Extent& count, detail::GpuIndex<Kind, Direction>, Lambda&& body,
                Location where = Location::current()) {
    detail::report<detail::unless(Kind != detail::LoopKind::gpu_virtual, detail::Mistake::virtual_procedure)>();
    detail::allow_threads(inside_);
    loop({.kind = Kind, .axis = Direction}, 0, count, 0, body, where);
  }

  /// The iterations may run in any order, or at once.
  template <class Lambda>
  void parallel_for(const Extent& begin, const Extent& end, Lambda&& body, Location where = Location::current()) {
    loop({.kind = detail::LoopKind::parallel}, begin, end, 0, body, where);
  }

  template <class Lambda> void parallel_for(const Extent& count, Lambda&& body, Location where = Location::current()) {
    parallel_for(0, count, body, where);
  }

  /// Runs `lanes` iterations at a time as one vector. Those must not use one another's elements.
  template <class Lambda>
  void vector_for(const Extent& count, std::int64_t lanes, Lambda&& body, Location where = Location::current()) {
    loop({.kind = detail::LoopKind::vectorized}, 0, count, lanes, body, where);
  }

  /// `condition()` is evaluated before each iteration.
  template <class Condition, class Lambda>
  void while_loop(Condition&& condition, Lambda&& body, Location where = Location::current()) {
    using namespace detail;
    report<unless(std::is_invocable_v<Condition&>, Mistake::while_condition)>();
    if constexpr (std::is_invocable_v<Condition&>) {
      const auto iteration = [&](const Value&) {
        inside_->branch(one_condition(condition()), [] {}, [&] { break_loop(where); }, where);
        call_plainly(body);
      };
      inside_->loop({.is_endless = true}, index(0), index(INT64_MAX), 0, iteration, where);
    }
  }

  /// Leaves the nearest `for_each` or `while_loop`.
  void break_loop(Location where = Location::current()) { inside_->leave_loop(where); }

  template <detail::Operand X, class Then>
  void if_then(const X& condition, Then&& body, Location where = Location::current()) {
    if_then_else(condition, body, [] {}, where);
  }

  template <detail::Operand X, class Then, class Else>
  void if_then_else(const X& condition, Then&& body, Else&& otherwise, Location where = Location::current()) {
    inside_->branch(
        detail::one_condition(condition), [&] { call_plainly(body); }, [&] { call_plainly(otherwise); }, where);
  }

  /// It has the type of `initial`, unless `T` is given.
  template <class T = void, detail::Operand X>
  [[nodiscard]] auto variable(const X& initial, const std::string& name = "variable") {
    using namespace detail;
    using Held = std::conditional_t<std::is_void_v<T>, ElementOf<X>, ElementOr<T>>;
    if constexpr (!std::is_void_v<T>) checked_type<T>();
    return Access::make<Variable<Held>>(std::pair{inside_, inside_->declare_variable(value_as<Held>(initial), name)});
  }

  /// An array of zeros, which lasts until the end of the loop or branch that declares it.
  template <class T, std::size_t Rank>
  [[nodiscard]] Mutable<detail::ElementOr<T>, Rank>
  local(const Extent (&shape)[Rank], const std::string& name = "local", Location where = Location::current()) {
    return array<T, Rank>(Scope::local, detail::extents_of(shape), name, where);
  }

  template <class T, std::size_t Rank>
  [[nodiscard]] Mutable<detail::ElementOr<T>, Rank> local(const Shape<Rank>& shape, const std::string& name = "local",
                                                          Location where = Location::current()) {
    return array<T, Rank>(Scope::local, detail::extents_of(shape), name, where);
  }

  /// The same in a block's shared memory. Declare it inside the block loops, and outside the thread loops.
  template <class T, std::size_t Rank>
  [[nodiscard]] Mutable<detail::ElementOr<T>, Rank>
  shared(const Extent (&shape)[Rank], const std::string& name = "shared", Location where = Location::current()) {
    return shared<T>(detail::as_shape<Rank>(detail::extents_of(shape)), name, where);
  }

  template <class T, std::size_t Rank>
  [[nodiscard]] Mutable<detail::ElementOr<T>, Rank> shared(const Shape<Rank>& shape, const std::string& name = "shared",
                                                           Location where = Location::current()) {
    detail::allow_threads(inside_);
    return array<T, Rank>(Scope::shared, detail::extents_of(shape), name, where);
  }

  /// `first`, which is an element of any tensor, and those after it in its row.
  template <std::size_t Lanes, detail::Expression X> [[nodiscard]] auto load(const X& first) {
    using namespace detail;
    using Row = Vec<ScalarOf<X>, Lanes>;
    report<unless(Element<Row>, Mistake::element_type) | unless(lanes_of<X> == 1, Mistake::lane_count)>();
    return as_expr<ElementOr<Row>>(inside_->load_row(address_of_element(own_value(first), "load")[0], Lanes));
  }

  /// Stores the lanes of `vector` in `first` and the elements after it in its row.
  template <class T, detail::Operand X> void store(const detail::Place<T>& first, const X& vector) {
    using namespace detail;
    report<unless(lanes_of<T> == 1, Mistake::lane_count)>();
    if constexpr (lanes_of<T> == 1) inside_->store_row(first.element(), value_as<WithLanes<T, lanes_of<X>>>(vector));
  }

  /// Does `action` here.
  void run(const Action& action) { inside_->run(detail::Access::inside(action)); }

  /// Evaluates `expression` here and only here, whether or not its value is used.
  template <detail::Expression X> Expr<detail::ElementOf<X>> run(const X& expression) {
    return detail::as_expr<detail::ElementOf<X>>(inside_->run(detail::own_value(expression)));
  }

  /// Unless `condition` holds, the kernel stops and its call throws `message`, with up to two integers for its `{}`s.
  template <detail::Operand... Xs>
  void require(const detail::LocatedCondition& condition, const std::string& message, const Xs&... numbers) {
    using namespace detail;
    report<unless(sizeof...(Xs) <= 2, Mistake::required_numbers)>();
    inside_->require(condition.value, message, {index_value<Mistake::required_numbers>(numbers)...}, condition.where);
  }

  /// A function that is emitted once, however often it is called. `body` may use whatever is in scope here.
  template <class Signature, class Lambda>
  [[nodiscard]] detail::Callee<Signature> subroutine(Lambda&& body, const std::string& name = "subroutine",
                                                     Location where = Location::current()) {
    return {inside_, body, name, where};
  }

private:
  friend detail::Access;
  Builder(detail::Access, detail::Recording recording) : BlockStatements(std::move(recording)) {}

  template <class Lambda> static void call_plainly(Lambda& body) {
    detail::report<detail::unless(std::is_invocable_v<Lambda&>, detail::Mistake::statement_lambda)>();
    if constexpr (std::is_invocable_v<Lambda&>) body();
  }

  template <class Lambda>
  void loop(const detail::LoopStyle& style, const Extent& begin, const Extent& end, std::int64_t lanes, Lambda& body,
            const Location& where) {
    using namespace detail;
    constexpr bool is_callable = std::is_invocable_v<Lambda&, const Index&>;
    report<unless(is_callable, Mistake::statement_lambda)>();
    if constexpr (is_callable) {
      const auto erased = [&](const Value& counter) {
        body(static_cast<const Index&>(as_expr<std::int64_t>(counter)));
      };
      inside_->loop(style, begin.value, end.value, lanes, erased, where);
    }
  }

  template <class T, std::size_t Rank>
  Mutable<detail::ElementOr<T>, Rank> array(Scope scope, detail::Values extents, const std::string& name,
                                            const Location& where) {
    using namespace detail;
    Stage stage = given_stage(Source::array, checked_type<T>(), std::move(extents), name, where);
    stage.scope = scope;
    return Access::make<Mutable<ElementOr<T>, Rank>>(std::pair{inside_, inside_->declare_array(std::move(stage))});
  }
};

} // namespace weft
