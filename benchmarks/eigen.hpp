// Eigen's reductions, as peers. Each splits its range evenly among threads that stay alive between runs.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace bench::eigen {

using Work = std::function<void()>;

Work sum(std::span<const float> x, float& result, int threads);
Work dot(std::span<const float> x, std::span<const float> y, float& result, int threads);
Work argmin(std::span<const float> x, std::int64_t& result, int threads);

} // namespace bench::eigen
