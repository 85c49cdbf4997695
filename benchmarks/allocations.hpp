// Counts what the whole process takes from the heap.
#pragma once

#include <cstddef>
#include <functional>

namespace bench {

struct Allocations {
  std::size_t count;
  std::size_t bytes;
};

Allocations allocations_during(const std::function<void()>& work);

} // namespace bench
