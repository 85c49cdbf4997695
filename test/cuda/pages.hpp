// Memory between two pages that fault.
#pragma once

#include <cstddef>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

namespace stand_in {

class FencedPages {
public:
  explicit FencedPages(std::size_t bytes) : size_((bytes + page() - 1) / page() * page()) {
    void* const all = mmap(nullptr, size_ + 2 * page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED) throw std::bad_alloc();
    begin_ = static_cast<char*>(all) + page();
    mprotect(begin_, size_, PROT_READ | PROT_WRITE);
  }
  FencedPages(const FencedPages&) = delete;
  ~FencedPages() { munmap(begin_ - page(), size_ + 2 * page()); }

  char* begin() const { return begin_; }
  char* end() const { return begin_ + size_; }

private:
  static std::size_t page() { return static_cast<std::size_t>(getpagesize()); }

  std::size_t size_;
  char* begin_;
};

} // namespace stand_in
