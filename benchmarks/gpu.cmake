# The GPU benchmark. It loads its peers at run time, so unlike the others it needs no option and no package.
weft_add_gpu_program(gpu_benchmark "${CMAKE_CURRENT_LIST_DIR}/gpu.cpp")
set_target_properties(gpu_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")
target_include_directories(gpu_benchmark PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(gpu_benchmark PRIVATE weft_cuda_compiled weft::cuda_headers)
target_compile_options(gpu_benchmark PRIVATE -O2)
