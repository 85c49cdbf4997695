// oneDNN's primitives, through the API of its version 2 or 3.
#include "onednn.hpp"

#include <dnnl.hpp>

#include <unordered_map>
#include <utility>

extern "C" void omp_set_num_threads(int);

namespace bench::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;
using Order = memory::format_tag;

constexpr auto f32 = memory::data_type::f32;
constexpr auto inference = dnnl::prop_kind::forward_inference;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

template <class Primitive, class... Parts> auto describe(const dnnl::post_ops& after, const Parts&... parts) {
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
#if DNNL_VERSION_MAJOR >= 3
  return typename Primitive::primitive_desc(engine(), parts..., attributes);
#else
  return typename Primitive::primitive_desc(typename Primitive::desc(parts...), attributes, engine());
#endif
}

void append(dnnl::post_ops& after, algorithm function, float alpha = 0) {
#if DNNL_VERSION_MAJOR >= 3
  after.append_eltwise(function, alpha, 0);
#else
  after.append_eltwise(1, function, alpha, 0);
#endif
}

Work running(const dnnl::primitive& primitive, const Arguments& arguments) {
  return [primitive, arguments, stream = dnnl::stream(engine())]() mutable {
    primitive.execute(stream, arguments);
    stream.wait();
  };
}

Work copying(const memory& from, const memory& to) {
  return running(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

memory copied(const memory& from, const memory::desc& layout) {
  const memory to(layout, engine());
  copying(from, to)();
  return to;
}

memory over(float* data, const memory::dims& extents, Order order) { return {{extents, f32, order}, engine(), data}; }

memory over(const Matrices& matrices) {
  const auto& [data, rows, columns, row_stride, column_stride, batch, batch_stride] = matrices;
  const memory::desc one({rows, columns}, f32, memory::dims{row_stride, column_stride});
  const memory::desc several({batch, rows, columns}, f32, memory::dims{batch_stride, row_stride, column_stride});
  return {batch == 1 ? one : several, engine(), data};
}

} // namespace

std::string version() {
  const dnnl_version_t& found = *dnnl_version();
  return "oneDNN " + std::to_string(found.major) + "." + std::to_string(found.minor) + "." +
         std::to_string(found.patch);
}

void use_threads(int threads) { omp_set_num_threads(threads); }

Work matmul(const Matrices& a, const Matrices& b, const Matrices& c, const Extras& extras) {
  Arguments arguments{{DNNL_ARG_SRC, over(a)}, {DNNL_ARG_WEIGHTS, over(b)}, {DNNL_ARG_DST, over(c)}};
  dnnl::post_ops after;
  if (extras.scale != 1) append(after, algorithm::eltwise_linear, extras.scale);
  if (extras.gelu) append(after, algorithm::eltwise_gelu_erf);
  if (extras.addend) {
    arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(after.len()) | DNNL_ARG_SRC_1] = {over(c).get_desc(), engine(),
                                                                               extras.addend};
    after.append_binary(algorithm::binary_add, over(c).get_desc());
  }
  memory::desc bias;
  if (extras.bias) bias = (arguments[DNNL_ARG_BIAS] = over({extras.bias, 1, c.columns})).get_desc();
  const memory::desc right =
      extras.b_is_constant ? memory::desc({b.rows, b.columns}, f32, Order::any) : over(b).get_desc();
  const auto chosen = describe<dnnl::matmul>(after, over(a).get_desc(), right, bias, over(c).get_desc());
  if (extras.b_is_constant) arguments[DNNL_ARG_WEIGHTS] = copied(over(b), chosen.weights_desc());
  return running(dnnl::matmul(chosen), arguments);
}

Work sgemm(const Matrices& a, const Matrices& b, const Matrices& c) {
  const bool is_plain = b.column_stride == 1;
  return [=] {
    dnnl_sgemm('N', is_plain ? 'N' : 'T', c.rows, c.columns, a.columns, 1, a.data, a.row_stride, b.data,
               is_plain ? b.row_stride : b.column_stride, 0, c.data, c.row_stride);
  };
}

Work softmax(float* from, float* to, int rows, int columns) {
  const memory source = over({from, rows, columns});
  const memory::desc layout = source.get_desc();
#if DNNL_VERSION_MAJOR >= 3
  const auto chosen = describe<dnnl::softmax_forward>({}, inference, algorithm::softmax_accurate, layout, layout, 1);
#else
  const auto chosen = describe<dnnl::softmax_forward>({}, inference, layout, 1);
#endif
  return running(dnnl::softmax_forward(chosen), {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, over({to, rows, columns})}});
}

Work layer_norm(float* from, float* scale, float* shift, float* to, int rows, int columns, float epsilon) {
  using Norm = dnnl::layer_normalization_forward;
  const memory source = over({from, rows, columns});
  const auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
#if DNNL_VERSION_MAJOR >= 3
  const auto chosen = describe<Norm>({}, inference, source.get_desc(), source.get_desc(), epsilon, flags);
#else
  const auto chosen = describe<Norm>({}, inference, source.get_desc(), epsilon, flags);
#endif
  return running(Norm(chosen), {{DNNL_ARG_SRC, source},
                                {DNNL_ARG_SCALE, over(scale, {columns}, Order::a)},
                                {DNNL_ARG_SHIFT, over(shift, {columns}, Order::a)},
                                {DNNL_ARG_DST, over({to, rows, columns})}});
}

Work gelu(float* from, float* to, int rows, int columns) {
  const memory source = over({from, rows, columns});
  const memory::desc layout = source.get_desc();
#if DNNL_VERSION_MAJOR >= 3
  const auto chosen = describe<dnnl::eltwise_forward>({}, inference, algorithm::eltwise_gelu_erf, layout, layout);
#else
  const auto chosen = describe<dnnl::eltwise_forward>({}, inference, algorithm::eltwise_gelu_erf, layout);
#endif
  return running(dnnl::eltwise_forward(chosen), {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, over({to, rows, columns})}});
}

Staged convolution(const Convolution& shape, float* image, float* weights, float* bias, float* result) {
  const auto [batch, height, width, inputs, outputs, window] = shape;
  const memory::dims from{batch, inputs, height + window - 1, width + window - 1};
  const memory::dims filter{outputs, inputs, window, window};
  const memory::dims to{batch, outputs, height, width};
  const auto any = [](const memory::dims& extents) { return memory::desc(extents, f32, Order::any); };
  const memory offsets = over(bias, {outputs}, Order::a);
  dnnl::post_ops after;
  append(after, algorithm::eltwise_relu);
  const memory::dims strides{1, 1}, padding{0, 0};
  const auto chosen =
      describe<dnnl::convolution_forward>(after, inference, algorithm::convolution_auto, any(from), any(filter),
                                          offsets.get_desc(), any(to), strides, padding, padding);
  const memory own(chosen.dst_desc(), engine());
  return {running(dnnl::convolution_forward(chosen),
                  {{DNNL_ARG_SRC, copied(over(image, from, Order::nhwc), chosen.src_desc())},
                   {DNNL_ARG_WEIGHTS, copied(over(weights, filter, Order::hwio), chosen.weights_desc())},
                   {DNNL_ARG_BIAS, offsets},
                   {DNNL_ARG_DST, own}}),
          copying(own, over(result, to, Order::nhwc))};
}

} // namespace bench::onednn
