// Our own declarations of cuDNN 9's graph API. tests/devices/library_declarations_test.c checks
// these against NVIDIA's header.

#ifndef LNR_BACKENDS_GPU_CUDA_CUDNN_H
#define LNR_BACKENDS_GPU_CUDA_CUDNN_H

#include <stddef.h>
#include <stdint.h>

struct cudnnContext;
struct CUstream_st;

// Each has LNR_ before NVIDIA's name.
// clang-format off
#define LNR_CUDNN_CONSTANTS(C)                                                                     \
    C(CUDNN_DATA_FLOAT, 0)                                                                         \
    C(CUDNN_DATA_HALF, 2)                                                                          \
    C(CUDNN_CROSS_CORRELATION, 1)                                                                  \
    C(CUDNN_POINTWISE_ADD, 0)                                                                      \
    C(CUDNN_POINTWISE_RELU_FWD, 100)                                                               \
    C(CUDNN_PROPAGATE_NAN, 1)                                                                      \
    C(CUDNN_HEUR_MODE_INSTANT, 0)                                                                  \
                                                                                                   \
    C(CUDNN_NUMERICAL_NOTE_TENSOR_CORE, 0)                                                         \
    C(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, 1)                                                 \
    C(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, 2)                                         \
    C(CUDNN_NUMERICAL_NOTE_FFT, 3)                                                                 \
    C(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, 4)                                                    \
    C(CUDNN_NUMERICAL_NOTE_WINOGRAD, 5)                                                            \
    C(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13, 8)                                                 \
    C(CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, 0)                                                  \
                                                                                                   \
    C(CUDNN_TYPE_HANDLE, 0)                                                                        \
    C(CUDNN_TYPE_DATA_TYPE, 1)                                                                     \
    C(CUDNN_TYPE_BOOLEAN, 2)                                                                       \
    C(CUDNN_TYPE_INT64, 3)                                                                         \
    C(CUDNN_TYPE_FLOAT, 4)                                                                         \
    C(CUDNN_TYPE_DOUBLE, 5)                                                                        \
    C(CUDNN_TYPE_VOID_PTR, 6)                                                                      \
    C(CUDNN_TYPE_CONVOLUTION_MODE, 7)                                                              \
    C(CUDNN_TYPE_HEUR_MODE, 8)                                                                     \
    C(CUDNN_TYPE_NAN_PROPOGATION, 10)                                                              \
    C(CUDNN_TYPE_NUMERICAL_NOTE, 11)                                                               \
    C(CUDNN_TYPE_POINTWISE_MODE, 14)                                                               \
    C(CUDNN_TYPE_BACKEND_DESCRIPTOR, 15)                                                           \
    C(CUDNN_TYPE_BEHAVIOR_NOTE, 19)                                                                \
                                                                                                   \
    C(CUDNN_BACKEND_POINTWISE_DESCRIPTOR, 0)                                                       \
    C(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1)                                                     \
    C(CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2)                                                          \
    C(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3)                                                       \
    C(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4)                                                      \
    C(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5)                                                  \
    C(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10)                                  \
    C(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, 13)                                            \
    C(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15)                                                 \
    C(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16)                                                   \
    C(CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17)                                                         \
                                                                                                   \
    C(CUDNN_ATTR_POINTWISE_MODE, 0)                                                                \
    C(CUDNN_ATTR_POINTWISE_MATH_PREC, 1)                                                           \
    C(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, 2)                                                     \
    C(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 3)                                                     \
    C(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, 4)                                                     \
    C(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 5)                                               \
    C(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100)                                                       \
    C(CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101)                                                       \
    C(CUDNN_ATTR_CONVOLUTION_DILATIONS, 102)                                                       \
    C(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103)                                                  \
    C(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104)                                                   \
    C(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105)                                                    \
    C(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106)                                                    \
    C(CUDNN_ATTR_ENGINEHEUR_MODE, 200)                                                             \
    C(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201)                                                  \
    C(CUDNN_ATTR_ENGINEHEUR_RESULTS, 202)                                                          \
    C(CUDNN_ATTR_ENGINECFG_ENGINE, 300)                                                            \
    C(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400)                                                       \
    C(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401)                                                \
    C(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402)                                               \
    C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700)                                         \
    C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701)                                          \
    C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702)                                     \
    C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703)                                             \
    C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704)                                             \
    C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705)                                             \
    C(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, 750)                                           \
    C(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, 751)                                                   \
    C(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, 752)                                                   \
    C(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, 753)                                                   \
    C(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 754)                                                  \
    C(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 755)                                                  \
    C(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800)                                                       \
    C(CUDNN_ATTR_OPERATIONGRAPH_OPS, 801)                                                          \
    C(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900)                                                       \
    C(CUDNN_ATTR_TENSOR_DATA_TYPE, 901)                                                            \
    C(CUDNN_ATTR_TENSOR_DIMENSIONS, 902)                                                           \
    C(CUDNN_ATTR_TENSOR_STRIDES, 903)                                                              \
    C(CUDNN_ATTR_TENSOR_UNIQUE_ID, 906)                                                            \
    C(CUDNN_ATTR_TENSOR_IS_VIRTUAL, 907)                                                           \
    C(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                                                    \
    C(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001)                                                 \
    C(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003)                                                     \
    C(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1303)                                                      \
    C(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, 1305)

// Each row has the result, our name, the symbol and the parameters. A status of zero is success,
// and a descriptor is a `void *`.
#define LNR_CUDNN_FUNCTIONS(F)                                                                     \
    F(size_t, toolkit_version, cudnnGetCudartVersion, void)                                        \
    F(const char *, status_name, cudnnGetErrorString, unsigned)                                    \
    F(unsigned, create, cudnnCreate, struct cudnnContext **)                                       \
    F(unsigned, destroy, cudnnDestroy, struct cudnnContext *)                                      \
    F(unsigned, set_stream, cudnnSetStream, struct cudnnContext *, struct CUstream_st *)           \
    F(unsigned, descriptor_create, cudnnBackendCreateDescriptor, unsigned, void **)                \
    F(unsigned, descriptor_destroy, cudnnBackendDestroyDescriptor, void *)                         \
    F(unsigned, set, cudnnBackendSetAttribute, void *, unsigned, unsigned, int64_t, const void *)  \
    F(unsigned, finalize, cudnnBackendFinalize, void *)                                            \
    F(unsigned, get, cudnnBackendGetAttribute, void *, unsigned, unsigned, int64_t, int64_t *,     \
      void *)                                                                                      \
    F(unsigned, execute, cudnnBackendExecute, struct cudnnContext *, void *, void *)
// clang-format on

#endif
