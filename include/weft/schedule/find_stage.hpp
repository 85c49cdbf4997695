// `stage`: finds a producer that has no variable, such as an inner reduction or a stage inside a library function.
#pragma once

#include "weft/language/tensor.hpp"
#include "weft/schedule/record.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace weft {
namespace detail {

/// A producer, and the names that lead to it from where a search started.
struct Route {
  Ref<Stage> stage;
  std::string path;
};

inline std::string list_paths(const List<Route>& routes) {
  constexpr std::size_t most = 24;
  List<std::string> paths;
  for (std::size_t i = 0; i < routes.size() && i <= most; ++i)
    paths.push_back(i < most ? in_quotes(routes[i].path) : "and more");
  return join(paths);
}

/// The producer of `consumer` called `name` that is the fewest reads away.
inline Ref<Stage> nearest_producer(const Ref<Stage>& consumer, std::string_view name, const Location& where) {
  List<Route> passed;
  HashSet<const Stage*> seen;
  for (List<Route> level{{consumer, ""}}; !level.empty();) {
    List<Route> next;
    List<Route> matches;
    for (const Route& reader : level)
      for (const Ref<Stage>& producer : producers_of(reader.stage->definition)) {
        if (!seen.insert(producer.get())) continue;
        next.push_back(
            {producer, reader.stage == consumer ? producer->name : reader.stage->name + "/" + producer->name});
        if (producer->name == name) matches.push_back(next.back());
      }
    if (matches.size() == 1) return matches[0].stage;
    if (!matches.empty())
      fail(where, "'{}' has {} equally near producers named '{}': {}. Give a longer path, or distinct names.",
           {consumer->name, matches.size(), name, list_paths(matches)});
    append(passed, next);
    level = std::move(next);
  }
  fail(where, "'{}' has no producer named '{}'. {}.",
       {consumer->name, name, passed.empty() ? "It reads no tensor" : "Its producers are " + list_paths(passed)});
}

inline bool is_ordinal(std::string_view name) {
  return name.size() > 1 && name[0] == '#' && name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

/// `ordinal` is "#1" for the first tensor that `consumer` reads, and so on.
inline Ref<Stage> numbered_producer(const Ref<Stage>& consumer, std::string_view ordinal, const Location& where) {
  const Stages producers = producers_of(consumer->definition);
  for (std::size_t i = 0; i < producers.size(); ++i)
    if (ordinal == text("#{}", {i + 1})) return producers[i];
  fail(where, "'{}' has no producer {}: it reads {}, and the first is #1.",
       {consumer->name, ordinal, counted(producers.size(), "tensor")});
}

inline TensorHandle find_stage(TensorHandle tensor, std::string_view path, Type type, std::size_t rank,
                               const Location& where) {
  for (std::size_t start = 0; start <= path.size();) {
    const std::string_view name = path.substr(start, path.find('/', start) - start);
    tensor.stage = (is_ordinal(name) ? numbered_producer : nearest_producer)(tensor.stage, name, where);
    start += name.size() + 1;
  }
  const Stage& found = *tensor.stage;
  List<std::string> held;
  for (tensor.slot = 0; tensor.slot < found.types.size(); ++tensor.slot) {
    if (found.types[tensor.slot] == type && found.shape.size() == rank) return tensor;
    held.push_back(to_string(found.types[tensor.slot]));
  }
  fail(where, "stage '{}' holds {} and has rank {}, but {} of rank {} was asked for. Change the template arguments.",
       {path, join(held, " and "), found.shape.size(), to_string(type), rank});
}

} // namespace detail

/// `path` is one or more names with '/' between them. Each picks the nearest producer of that name, starting
/// from `output`, and "#2" picks the second tensor that a stage reads, whatever its name. Of a tuple, the result is the
/// first member of type `T`.
template <detail::Element T, std::size_t Rank, class U, std::size_t OutputRank>
[[nodiscard]] Tensor<T, Rank> stage(const Tensor<U, OutputRank>& output, std::string_view path,
                                    detail::Location where = detail::Location::current()) {
  return detail::as_tensor<T, Rank>(
      detail::find_stage(detail::located_handle(output, where), path, detail::type_of<T>, Rank, where));
}

} // namespace weft
