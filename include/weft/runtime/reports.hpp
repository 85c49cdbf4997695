// Small places on a device where launches leave word of a failure. They come back to the host together, at the wait:
// a copy after each launch would make some drivers wait there and then.
#pragma once

#include "weft/runtime/device.hpp"
#include "weft/runtime/device_pool.hpp"
#include "weft/support/function_ref.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

struct Report {
  static constexpr std::int64_t bytes = 64;

  /// All zeros when the launch starts.
  DevicePointer on_device;
  /// Valid once the work is done.
  const std::uint32_t* on_host;
};

class Reports {
public:
  /// `take_block` supplies device memory.
  Report add(const Queue& queue, FunctionRef<PooledBlock(std::int64_t)> take_block) {
    constexpr std::int64_t later_reports = 256; // most calls wait at once, and need just one
    if (pages_.empty() || pages_.back().used == pages_.back().bytes()) {
      const std::int64_t bytes = Report::bytes * (pages_.empty() ? 1 : later_reports);
      const Page& page =
          pages_.emplace_back(Page{take_block(bytes), List<std::uint32_t>(static_cast<std::size_t>(bytes) / 4, 0)});
      queue.upload({page.block.allocation.get()}, page.words.data(), bytes);
    }
    Page& page = pages_.back();
    const std::int64_t offset = std::exchange(page.used, page.used + Report::bytes);
    return {{page.block.allocation.get(), offset}, page.words.data() + offset / 4};
  }

  void fetch(const Queue& queue) {
    for (Page& page : pages_)
      if (page.used > 0) queue.download(page.words.data(), {page.block.allocation.get()}, page.used);
  }

  /// The queue has been waited for.
  void release(List<PooledBlock>& spare) {
    for (Page& page : std::exchange(pages_, {})) spare.push_back(std::move(page.block));
  }

private:
  struct Page {
    PooledBlock block;
    List<std::uint32_t> words;
    std::int64_t used = 0;

    std::int64_t bytes() const { return static_cast<std::int64_t>(words.size() * sizeof(std::uint32_t)); }
  };

  List<Page> pages_;
};

} // namespace weft::detail
