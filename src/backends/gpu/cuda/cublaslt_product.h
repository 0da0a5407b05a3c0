// A matrix product through cuBLASLt. Every function needs the device's context to be current.

#ifndef LNR_BACKENDS_GPU_CUDA_CUBLASLT_PRODUCT_H
#define LNR_BACKENDS_GPU_CUDA_CUBLASLT_PRODUCT_H

#include "backends/gpu/cuda/libraries.h"
#include "backends/gpu/product.h"

// How many of the library's suggestions can be chosen from.
#define LNR_CUBLASLT_CHOICES 4

typedef struct lnr_cublaslt_plan {
    const lnr_cublaslt *api;
    lnr_cublaslt_operation *operation;
    lnr_cublaslt_layout *a, *b, *y;
    lnr_cublaslt_algorithm algorithm;
    size_t workspace_size;
    int calls;
    int64_t a_step, b_step, y_step; // In elements, from one call to the next.
    float alpha;
    bool adds_bias, adds_residual;
} lnr_cublaslt_plan;

// Plans with the library's suggestion number `choice`, from 0, or with its last if it has fewer,
// and takes out of `product` the parts of the epilogue that the plan does. If the library will not
// take the product, it gives false and changes nothing. The plan starts as zeros.
bool lnr_cublaslt_plan_product(const lnr_task *task, lnr_cublaslt_plan *plan,
                               lnr_gpu_product *product, int choice);

// The workspace is the start of the task's scratch.
LNR_MUST_USE lnr_status *lnr_cublaslt_run(const lnr_task *task, const lnr_cublaslt_plan *plan,
                                          lnr_memory a, lnr_memory b);

// Leaves the plan as zeros.
void lnr_cublaslt_forget(lnr_cublaslt_plan *plan);

#endif
