// OpenCL's C++ bindings, with each failure turned into an error that names it.
#pragma once

#include "weft/support/error.hpp"
#include "weft/support/function_ref.hpp"
#include "weft/targets/opencl/held.hpp"

// The bindings choose between the calls of 1.2 and later ones at run time. A user's own settings stand.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#ifdef CL_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#else
#define CL_HPP_TARGET_OPENCL_VERSION 300
#endif
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 110 // the bindings of 2023 do not compile with 120
#endif

#include <CL/opencl.hpp>

#include <exception>
#include <string>
#include <string_view>

namespace weft::detail::opencl {

inline std::string status_text(cl_int status) {
  switch (status) {
  case CL_DEVICE_NOT_AVAILABLE: return "the device is not available (CL_DEVICE_NOT_AVAILABLE)";
  case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler (CL_COMPILER_NOT_AVAILABLE)";
  case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory (CL_MEM_OBJECT_ALLOCATION_FAILURE)";
  case CL_OUT_OF_RESOURCES: return "the device is out of resources (CL_OUT_OF_RESOURCES)";
  case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory (CL_OUT_OF_HOST_MEMORY)";
  case CL_INVALID_CONTEXT: return "that is not a context (CL_INVALID_CONTEXT)";
  case CL_INVALID_COMMAND_QUEUE: return "the queue is not valid (CL_INVALID_COMMAND_QUEUE)";
  case CL_INVALID_MEM_OBJECT: return "that is not a buffer (CL_INVALID_MEM_OBJECT)";
  case CL_INVALID_OPERATION: return "the operation is not allowed (CL_INVALID_OPERATION)";
  case CL_INVALID_WORK_GROUP_SIZE:
    return "the kernel needs too much for so many threads in a block (CL_INVALID_WORK_GROUP_SIZE)";
  default: return text("the driver reports error {}", {status});
  }
}

/// `purpose` completes "OpenCL cannot". The bindings throw in place of returning a status if any file of the program
/// defines CL_HPP_ENABLE_EXCEPTIONS.
inline void check(std::string_view purpose, FunctionRef<cl_int()> call) {
  ExitWatch::start();
  cl_int status = CL_SUCCESS;
  try {
    status = call();
  } catch (const std::exception& error) {
    fail("OpenCL cannot {}: {} failed.", {purpose, error.what()});
  }
  if (status != CL_SUCCESS) fail("OpenCL cannot {}: {}.", {purpose, status_text(status)});
}

inline bool succeeds(FunctionRef<cl_int()> call) {
  try {
    return call() == CL_SUCCESS;
  } catch (const std::exception&) {
    return false;
  }
}

/// Constructs one of the bindings' objects, whose last parameter is for the status.
template <class Object, class... Arguments> Object create(std::string_view purpose, const Arguments&... arguments) {
  Object object;
  check(purpose, [&] {
    cl_int status = CL_SUCCESS;
    object = Object(arguments..., &status);
    return status;
  });
  return object;
}

template <class T, class Object> T query(const Object& object, cl_uint property) {
  T value{};
  check("read a property of a device, a queue or a buffer", [&] { return object.getInfo(property, &value); });
  return value;
}

} // namespace weft::detail::opencl
