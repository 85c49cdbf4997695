// oneDNN's primitives, as peers. Each function prepares one for the current number of threads, and returns what runs
// it.
#pragma once

#include <functional>
#include <string>

namespace bench::onednn {

using Work = std::function<void()>;

std::string version();
void use_threads(int threads);

/// `batch` matrices. Strides are in elements.
struct Matrices {
  float* data;
  int rows, columns;
  int row_stride = columns, column_stride = 1;
  int batch = 1, batch_stride = rows * columns;

  Matrices transposed() const { return {data, columns, rows, column_stride, row_stride, batch, batch_stride}; }
};

/// What a product does besides, in this order.
struct Extras {
  /// `b` is copied, once and for all, into the layout that oneDNN likes best.
  bool b_is_constant = false;
  float* bias = nullptr;
  float scale = 1;
  bool gelu = false;
  /// Laid out like the result.
  float* addend = nullptr;
};

Work matmul(const Matrices& a, const Matrices& b, const Matrices& c, const Extras& extras = {});
/// The BLAS-like function, which has other kernels than the primitive. Only `b` may be transposed.
Work sgemm(const Matrices& a, const Matrices& b, const Matrices& c);

/// Of each dense row.
Work softmax(float* from, float* to, int rows, int columns);
Work layer_norm(float* from, float* scale, float* shift, float* to, int rows, int columns, float epsilon);
/// The exact one, with `erf`.
Work gelu(float* from, float* to, int rows, int columns);

/// An unpadded convolution with a bias and a ReLU. `height` and `width` are those of the result.
struct Convolution {
  int batch, height, width, inputs, outputs, window;
};

/// It works in the layouts that oneDNN likes best. `fetch` copies its result out.
struct Staged {
  Work run;
  Work fetch;
};

/// Images have their channels last, and the weights are by row, column, input and output.
Staged convolution(const Convolution& shape, float* image, float* weights, float* bias, float* result);

} // namespace bench::onednn
