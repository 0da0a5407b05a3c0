// What the Cambricon plug-in's files share. It has been compiled against the headers of CNRT 6.14
// and CNNL 1.28, and has never run on hardware.

#ifndef CAMBRICON_H
#define CAMBRICON_H

// Three calls that CNNL 1.28 deprecates have no successor that would do. See where they are made.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#include <cnnl.h>

#include "steps/library.h"

// Each calls the vendor, and gives the result as a status that names the function.
#define CNNL(function, ...) check_cnnl(function(__VA_ARGS__), #function)
#define CNRT(function, ...) check_cnrt(function(__VA_ARGS__), #function)
lnr_status *check_cnnl(cnnlStatus_t result, const char *function);
lnr_status *check_cnrt(cnrtRet_t result, const char *function);

typedef struct stream {
    int device;
    cnrtQueue_t queue;
    cnnlHandle_t handle;
} stream;

// What a step needs of CNNL. Descriptors that it has no use for stay NULL.
typedef struct described {
    const step *call;
    cnnlHandle_t handle;
    cnnlTensorDescriptor_t y, x[MOST_OPERANDS];
    size_t workspace_size;

    cnnlActivationDescriptor_t activation;
    cnnlConvolutionDescriptor_t convolution;
    cnnlConvolutionForwardAlgo_t convolution_algorithm;
    cnnlDivDescriptor_t division;
    cnnlInterpDescriptor_t interpolation;
    cnnlMatMulDescriptor_t product;
    cnnlMatMulAlgo_t product_algorithm;
    cnnlMatMulHeuristicResult_t product_advice;
    cnnlNormDescriptor_t norm;
    cnnlOpTensorDescriptor_t arithmetic;
    cnnlPoolingDescriptor_t pool;
    cnnlReduceDescriptor_t reduction;
    cnnlTransposeDescriptor_t transpose;
    cnnlTrigonDescriptor_t trigonometry;
} described;

// How CNNL does one primitive.
typedef struct method {
    primitive what;
    lnr_status *(*plan)(described *it, int mode); // Optional. The tensors are described already.
    lnr_status *(*run)(const described *it, const addresses *at);
    int mode; // One of CNNL's constants, for `plan`.
} method;

// Each ends in a row without `run`.
extern const method elementwise_methods[], layer_methods[], move_methods[];

cnnlDataType_t type_of(lnr_dtype dtype);

// Makes a descriptor, in place of any that is there.
lnr_status *describe(cnnlTensorDescriptor_t *descriptor, cnnlTensorLayout_t layout, lnr_dtype dtype,
                     shape dims);

#endif
