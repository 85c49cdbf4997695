// A non-owning reference to a callable, which keeps traversals out of templates.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <class Signature> class FunctionRef;

template <class Result, class... Parameters> class FunctionRef<Result(Parameters...)> {
public:
  template <class Callable>
    requires(!std::same_as<Callable, FunctionRef> && std::is_class_v<Callable>)
  [[gnu::always_inline]] FunctionRef(const Callable& callable) : callable_(&callable), call_(invoke<Callable>) {}

  Result operator()(Parameters... arguments) const { return call_(callable_, static_cast<Parameters&&>(arguments)...); }

private:
  template <class Callable> static Result invoke(const void* erased, Parameters... arguments) {
    return (*static_cast<const Callable*>(erased))(static_cast<Parameters&&>(arguments)...);
  }

  const void* callable_;
  Result (*call_)(const void*, Parameters...);
};

} // namespace weft::detail
