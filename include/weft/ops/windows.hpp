// Convolution and pooling: reductions over a window that slides across an image.
#pragma once

#include "weft/ops/positions.hpp"

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <type_traits>

namespace weft::ops {

enum class Layout : std::uint8_t {
  channels_first, ///< images are {batch, channel, y, x}, and weights {output, input, y, x}
  channels_last,  ///< images are {batch, y, x, channel}, and weights {y, x, input, output}
};

/// Padding that gives one output for each stride of the input. The two differ in which end gets an odd element.
enum class AutoPad : std::uint8_t { none, same_upper, same_lower };

struct Convolution {
  std::array<std::int64_t, 2> strides{1, 1};
  /// Top, left, bottom, right.
  std::array<std::int64_t, 4> pads{};
  std::array<std::int64_t, 2> dilations{1, 1};
  std::int64_t groups = 1;
  AutoPad auto_pad = AutoPad::none;
  Layout layout = Layout::channels_first;
};

struct Pooling {
  std::array<std::int64_t, 2> kernel_shape{};
  std::array<std::int64_t, 2> strides{1, 1};
  std::array<std::int64_t, 4> pads{};
  std::array<std::int64_t, 2> dilations{1, 1};
  /// Whether to keep a last window that hangs over the end.
  bool ceil_mode = false;
  /// Whether an average counts the padding.
  bool count_include_pad = false;
  AutoPad auto_pad = AutoPad::none;
  Layout layout = Layout::channels_first;
};

namespace detail {

/// The indices or the extents of an image, by what they mean.
struct Pixel {
  Index batch, channel, y, x;

  static Pixel from(const Position<4>& at, Layout layout) {
    return layout == Layout::channels_first ? Pixel{at[0], at[1], at[2], at[3]} : Pixel{at[0], at[3], at[1], at[2]};
  }

  Position<4> in(Layout layout) const {
    return layout == Layout::channels_first ? Position<4>{batch, channel, y, x} : Position<4>{batch, y, x, channel};
  }
};

/// How a window moves along one dimension.
struct Slide {
  Index extent, before, after, outputs;
  std::int64_t stride, dilation;
  ReduceAxis tap;

  /// The index in the input that `tap` stands on, for one output.
  Index operator()(const Index& output) const { return output * stride + tap * dilation - before; }

  /// Whether some window reaches outside the input.
  bool may_overhang = true;

  Expr<bool> is_inside(const Index& i) const { return may_overhang ? 0 <= i && i < extent : true; }
};

/// `d` is 0 for the slide down the rows, and 1 for that along the columns.
template <class T, class Attributes>
Slide slide(Tensor<T, 4>& x, std::size_t d, const Index& taps, const Attributes& attributes, const std::string& name,
            const Caller& caller) {
  const std::int64_t stride = attributes.strides[d], dilation = attributes.dilations[d];
  const Pixel size = Pixel::from(x.shape(), attributes.layout);
  const Index extent = d == 0 ? size.y : size.x, reach = (taps - 1) * dilation + 1;
  Index before = attributes.pads[d], after = attributes.pads[d + 2];
  x = require(stride > 0 && dilation > 0, x, name + " needs a positive stride and dilation, not {} and {}.", stride,
              dilation, caller);
  x = require(taps > 0, x, name + " needs a kernel of positive extents, not {}.", taps, 0, caller);
  x = require(before >= 0 && after >= 0, x, name + " cannot pad by {} and {}. Crop with pad.", before, after, caller);

  Index outputs;
  if (attributes.auto_pad != AutoPad::none) {
    x = require(before + after == 0, x, name + " takes pads or auto_pad, but not both.", 0, 0, caller);
    outputs = stride == 1 ? extent : ceildiv(extent, stride);
    const Index total = max((outputs - 1) * stride + reach - extent, 0);
    before = attributes.auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    after = total - before;
  } else {
    const Index padded = extent + before + after;
    outputs = floordiv(padded - reach, stride) + 1;
    if constexpr (requires { attributes.ceil_mode; })
      // The extra window must start before the padding at the end does.
      if (attributes.ceil_mode) outputs = min(ceildiv(padded - reach, stride) + 1, ceildiv(extent + before, stride));
    x = require(outputs >= 0, x, name + " cannot fit a window of {} in a padded extent of {}.", reach, padded, caller);
  }
  const bool fits = surely(before == 0 && (outputs - 1) * stride + reach <= extent);
  return {extent, before, after, outputs, stride, dilation, reduce_axis(taps, d == 0 ? "ky" : "kx"), !fits};
}

template <class T, class Wide>
inline constexpr bool fits_in =
    std::same_as<T, Wide> || (sizeof(T) < sizeof(Wide) && (std::integral<T> || !std::integral<Wide>));

/// `finish(sum, output channel)` for each element of a convolution.
template <class Result, class T, class W, class Finish>
Tensor<Result, 4> convolve(Tensor<T, 4> x, const Tensor<W, 4>& weights, const Convolution& attributes,
                           const Finish& finish, const Caller& caller) {
  const Layout layout = attributes.layout;
  const bool is_first = layout == Layout::channels_first;
  const std::int64_t groups = attributes.groups;
  const Shape<4> w = weights.shape();
  const Pixel size = Pixel::from(x.shape(), layout),
              filter = is_first ? Pixel{w[0], w[1], w[2], w[3]} : Pixel{w[3], w[2], w[0], w[1]};
  const Index filters = filter.batch;
  x = require(groups > 0 && filters % groups == 0, x, "conv2d cannot divide {} output channels into {} groups.",
              filters, groups, caller);
  x = require(size.channel == filter.channel * groups, x, "conv2d got {} input channels, but its weights are for {}.",
              size.channel, filter.channel * groups, caller);
  const Slide down = slide(x, 0, filter.y, attributes, "conv2d", caller);
  const Slide across = slide(x, 1, filter.x, attributes, "conv2d", caller);
  const auto c = reduce_axis(filter.channel, "c");

  const auto element = [&](const Position<4>& at) {
    const Pixel out = Pixel::from(at, layout);
    const Index channel = groups == 1 ? Index(c) : unchecked(out.channel / (filters / groups) * filter.channel + c);
    const Pixel in{out.batch, channel, down(out.y), across(out.x)};
    const auto pixel =
        cast<Working<Result>>(select(down.is_inside(in.y) && across.is_inside(in.x), read(x, in.in(layout)), 0));
    const auto& [ky, kx] = std::tie(down.tap, across.tap);
    const auto total = is_first ? sum(pixel * cast<Working<Result>>(weights(out.channel, c, ky, kx)), c, ky, kx)
                                : sum(pixel * cast<Working<Result>>(weights(ky, kx, c, out.channel)), ky, kx, c);
    return cast<Result>(finish(total, out.channel));
  };
  return generate(Shape<4>{Pixel{size.batch, filters, down.outputs, across.outputs}.in(layout)}, element, "conv2d",
                  caller);
}

/// `fold(element or else outside, down, across, output)` for each window.
template <class T, class Fold>
Tensor<T, 4> pool(Tensor<T, 4> x, const Pooling& attributes, const Expr<T>& outside, const Fold& fold,
                  const std::string& name, const Caller& caller) {
  const Layout layout = attributes.layout;
  const Pixel size = Pixel::from(x.shape(), layout);
  const Slide down = slide(x, 0, attributes.kernel_shape[0], attributes, name, caller);
  const Slide across = slide(x, 1, attributes.kernel_shape[1], attributes, name, caller);
  const auto element = [&](const Position<4>& at) {
    const Pixel out = Pixel::from(at, layout), in{out.batch, out.channel, down(out.y), across(out.x)};
    return fold(select(down.is_inside(in.y) && across.is_inside(in.x), read(x, in.in(layout)), outside), down, across,
                out);
  };
  return generate(Shape<4>{Pixel{size.batch, size.channel, down.outputs, across.outputs}.in(layout)}, element, name,
                  caller);
}

} // namespace detail

/// The correlation of each group of channels with its share of the filters. `conv2d<int>(x, w)` works in `int`.
template <class Result = void, class T, class W>
auto conv2d(const Tensor<T, 4>& x, const Tensor<W, 4>& weights, const Convolution& attributes = {},
            detail::Caller caller = detail::Caller::current()) {
  static_assert(!std::is_void_v<Result> || std::same_as<T, W>,
                "weft: conv2d's operands differ in type. Name the result's, as in conv2d<int>(x, w).");
  const auto as_it_is = [](const auto& total, const Index&) { return total; };
  return detail::convolve<std::conditional_t<std::is_void_v<Result>, T, Result>>(x, weights, attributes, as_it_is,
                                                                                 caller);
}

/// The same, plus one number for each output channel. The result has the type of those.
template <class T, class W, class Result>
Tensor<Result, 4> conv2d(const Tensor<T, 4>& x, const Tensor<W, 4>& weights, const Tensor<Result, 1>& bias,
                         const Convolution& attributes = {}, detail::Caller caller = detail::Caller::current()) {
  static_assert(
      detail::fits_in<T, Result> && detail::fits_in<W, Result>,
      "weft: conv2d works in its bias's type, which cannot hold these operands. Cast the bias to a wider one.");
  const Index filters = weights.shape()[attributes.layout == Layout::channels_first ? 0 : 3];
  const auto offsets = require(bias.shape()[0] == filters, bias, "conv2d got {} biases for {} output channels.",
                               bias.shape()[0], filters, caller);
  const auto biased = [&](const auto& total, const Index& channel) { return total + offsets[channel]; };
  return detail::convolve<Result>(x, weights, attributes, biased, caller);
}

/// Padding never wins.
template <class T>
Tensor<T, 4> max_pool(const Tensor<T, 4>& x, const Pooling& attributes,
                      detail::Caller caller = detail::Caller::current()) {
  using Limits = std::numeric_limits<detail::Working<T>>;
  const Expr<T> lowest = cast<T>(Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
  const auto greatest = [](const Expr<T>& element, const auto& down, const auto& across, const auto&) {
    return reduce_max(element, down.tap, across.tap);
  };
  return detail::pool(x, attributes, lowest, greatest, "max_pool", caller);
}

template <class T>
Tensor<T, 4> average_pool(const Tensor<T, 4>& x, const Pooling& attributes,
                          detail::Caller caller = detail::Caller::current()) {
  // How many taps of a window count. Those that ceil_mode puts beyond the padding never do.
  const auto count = [&](const detail::Slide& slide, const Index& output, std::int64_t taps) -> Index {
    if (!slide.may_overhang || (attributes.count_include_pad && !attributes.ceil_mode)) return taps;
    const Index low = attributes.count_include_pad ? -slide.before : 0;
    const Index high = attributes.count_include_pad ? slide.extent + slide.after : slide.extent;
    const Index start = output * slide.stride - slide.before;
    const auto taps_below = [&](const Index& limit) { return clamp(ceildiv(limit - start, slide.dilation), 0, taps); };
    return taps_below(high) - taps_below(low);
  };
  const auto mean = [&](const Expr<T>& element, const auto& down, const auto& across, const auto& out) {
    const Index taps =
        count(down, out.y, attributes.kernel_shape[0]) * count(across, out.x, attributes.kernel_shape[1]);
    return cast<T>(sum(cast<detail::Working<T>>(element), down.tap, across.tap) / cast<detail::Working<T>>(taps));
  };
  return detail::pool(x, attributes, Expr<T>(), mean, "average_pool", caller);
}

} // namespace weft::ops
