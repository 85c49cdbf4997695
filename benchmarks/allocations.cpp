// Stands in front of glibc's allocator, which catches operator new and generated code alike.
#include "allocations.hpp"

#include "workloads.hpp"

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace {

std::atomic<bool> counting;
std::atomic<std::size_t> total_count, total_bytes;

void note(std::size_t bytes) {
  if (!counting.load(std::memory_order_relaxed)) return;
  ++total_count;
  total_bytes += bytes;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-*): glibc's names
extern "C" {

void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t bytes) noexcept {
  note(bytes);
  return __libc_malloc(bytes);
}

void* calloc(std::size_t count, std::size_t each) noexcept {
  note(count * each);
  return __libc_calloc(count, each);
}

void* realloc(void* old, std::size_t bytes) noexcept {
  note(bytes);
  return __libc_realloc(old, bytes);
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  note(bytes);
  return __libc_memalign(alignment, bytes);
}

int posix_memalign(void** result, std::size_t alignment, std::size_t bytes) noexcept {
  *result = aligned_alloc(alignment, bytes);
  return *result ? 0 : ENOMEM;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-*)

namespace bench {
namespace {

Allocations count(const std::function<void()>& work) {
  total_count = total_bytes = 0;
  counting = true;
  work();
  counting = false;
  return {total_count, total_bytes};
}

} // namespace

Allocations allocations_during(const std::function<void()>& work) {
  Buffer<char> probe;
  require(count([&] { probe.resize(100); }).count == 1, "allocations cannot be counted with this C library");
  return count(work);
}

} // namespace bench
