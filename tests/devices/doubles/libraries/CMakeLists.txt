# Adds the doubles of cuBLASLt and cuDNN, in doubles/libraries of the build folder.

if(NOT EXISTS ${LANNER_CUDA_INCLUDE_DIR}/cublasLt.h OR
   NOT EXISTS ${LANNER_CUDA_INCLUDE_DIR}/cudnn_graph.h)
    set(severity STATUS)
    if(LANNER_LIBRARIES STREQUAL "ON")
        set(severity FATAL_ERROR)
    endif()
    message(${severity} "The doubles of cuBLASLt and cuDNN need their headers beside CUDA's")
    return()
endif()

# The oldest cuBLASLt, which Lanner takes with any driver.
lanner_add_double(double_cublaslt libraries libcublasLt.so.12 cublaslt.c)
lanner_add_double(double_cudnn libraries libcudnn.so.9 cudnn_descriptors.c cudnn_engines.c)
foreach(double double_cublaslt double_cudnn)
    target_include_directories(${double} PRIVATE .. ${PROJECT_SOURCE_DIR}/include
                                                 ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${double} PRIVATE double_cuda lanner_parts)
endforeach()

foreach(part graph engines_precompiled engines_runtime_compiled heuristic)
    lanner_add_double(double_cudnn_${part} libraries libcudnn_${part}.so.9 cudnn_part.c)
endforeach()
