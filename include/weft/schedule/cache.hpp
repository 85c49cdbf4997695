// `cache_read` and `cache_write`: new stages that copy, and the redirections that put them in the program.
//
//   cache_read(A, scope, C):   A.local(i) = A(i),  and C reads A.local
//   cache_write(C):            C.acc(i) = what C(i) was,  C.out(i) = C.acc(i),  and C.out stands for C
#pragma once

#include "weft/language/tensor.hpp"
#include "weft/schedule/plan.hpp"
#include "weft/schedule/record.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

namespace weft {
namespace detail {

inline Stage derived_stage(const Ref<Stage>& origin, const char* suffix, Values shape, Definition definition,
                           const Location& where) {
  Stage stage(origin->name + "." + suffix, Source::computed, std::move(shape), where);
  stage.define(std::move(definition));
  stage.origin = origin;
  return stage;
}

inline const char* suffix_of(Scope scope) {
  return scope == Scope::global ? "global" : scope == Scope::shared ? "shared" : "local";
}

/// Copies every slot of `source`, wherever that is defined.
inline Definition copy_of(const Ref<Stage>& source) {
  Definition copy;
  copy.axes = source->is_computed() ? source->definition.axes : fresh_axes(source->shape.size());
  copy.guard = source->definition.guard;
  for (std::size_t slot = 0; slot < source->types.size(); ++slot) copy.values.push_back(read(source, slot, copy.axes));
  return copy;
}

inline Ref<Redirection> redirection(Redirection::Purpose purpose, Ref<Stage> original, Ref<Stage> replacement,
                                    Stages readers) {
  Redirection made;
  made.purpose = purpose;
  made.where = replacement->where;
  made.original = std::move(original);
  made.replacement = std::move(replacement);
  made.readers = std::move(readers);
  return share(std::move(made));
}

/// Handles on `helper` and `replacement`, which together take over from `tensor`.
inline std::pair<TensorHandle, TensorHandle> take_over(TensorHandle tensor, const Ref<Stage>& helper,
                                                       const Ref<Stage>& replacement) {
  tensor.carried.emplace_back(redirection(Redirection::Purpose::replace, tensor.stage, replacement, {}));
  return {{helper, tensor.slot, tensor.carried}, {replacement, tensor.slot, tensor.carried}};
}

inline TensorHandle make_read_cache(TensorHandle tensor, Scope scope, const List<TensorHandle>& readers,
                                    const Location& where) {
  Stages reading;
  for (const TensorHandle& reader : readers) {
    if (!reader.stage->is_computed())
      fail(where, "cannot cache '{}' for '{}', which is not computed and so reads nothing. List stages that read '{}'.",
           {tensor.stage->name, reader.stage->name, tensor.stage->name});
    reading.push_back(reader.stage);
    for (const Ref<Counted>& inherited : reader.carried)
      if (detail::find(tensor.carried.begin(), tensor.carried.end(), inherited) == tensor.carried.end())
        tensor.carried.push_back(inherited);
  }
  Stage copy = derived_stage(tensor.stage, suffix_of(scope), tensor.stage->shape, copy_of(tensor.stage), where);
  copy.scope = scope;
  const Ref<Stage> cache = share(std::move(copy));
  tensor.carried.emplace_back(redirection(Redirection::Purpose::cache, tensor.stage, cache, std::move(reading)));
  tensor.stage = cache;
  return tensor;
}

inline std::pair<TensorHandle, TensorHandle> make_write_cache(const TensorHandle& tensor, const Location& where) {
  const Ref<Stage>& stage = tensor.stage;
  if (stage->source == Source::result)
    fail(where,
         "cannot cache the writes of '{}': a procedure or a scatter makes them. Use a local array in a procedure.",
         {stage->name});
  if (!stage->is_computed())
    fail(where, "cannot cache the writes of '{}': it is not computed. Use cache_read to make a copy of it.",
         {stage->name});
  const Ref<Stage> accumulator = share(derived_stage(stage, "acc", stage->shape, stage->definition, where));
  const Ref<Stage> out = share(derived_stage(stage, "out", stage->shape, copy_of(accumulator), where));
  return take_over(tensor, accumulator, out);
}

} // namespace detail

/// A copy of `tensor` that `readers`, or all its readers if none are listed, read in its place. It takes effect
/// when a schedule of the copy reaches `build`.
template <class T, std::size_t Rank, class... Ts, std::size_t... Ranks>
[[nodiscard]] Tensor<T, Rank> cache_read(const Tensor<T, Rank>& tensor, detail::Located<Scope> scope,
                                         const Tensor<Ts, Ranks>&... readers) {
  return detail::as_tensor<T, Rank>(detail::make_read_cache(detail::located_handle(tensor, scope.where), scope.value,
                                                            {detail::located_handle(readers, scope.where)...},
                                                            scope.where));
}

/// `auto [acc, out] = cache_write(C);` where `acc` does the work of `C`, and `out` copies it into `C`. It takes
/// effect when a schedule of either reaches `build`.
template <class T, std::size_t Rank>
[[nodiscard]] std::pair<Tensor<T, Rank>, Tensor<T, Rank>>
cache_write(const Tensor<T, Rank>& tensor, detail::Location where = detail::Location::current()) {
  auto [accumulator, out] = detail::make_write_cache(detail::located_handle(tensor, where), where);
  return {detail::as_tensor<T, Rank>(std::move(accumulator)), detail::as_tensor<T, Rank>(std::move(out))};
}

} // namespace weft
