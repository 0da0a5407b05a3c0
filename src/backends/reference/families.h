// The families of the reference back end. Each is a file, and ends in a row without `run`.

#ifndef LNR_BACKENDS_REFERENCE_FAMILIES_H
#define LNR_BACKENDS_REFERENCE_FAMILIES_H

#include "backends/kernel.h"
#include "ops/fused.h"

extern const lnr_kernel lnr_reference_unary_kernels[];
extern const lnr_kernel lnr_reference_quantize_kernels[];
extern const lnr_kernel lnr_reference_block_kernels[];
extern const lnr_kernel lnr_reference_packed_kernels[];
extern const lnr_kernel lnr_reference_cast_kernels[];
extern const lnr_kernel lnr_reference_user_kernels[];
extern const lnr_kernel lnr_reference_binary_kernels[];
extern const lnr_kernel lnr_reference_chain_kernels[];
extern const lnr_kernel lnr_reference_reduce_kernels[];
extern const lnr_kernel lnr_reference_generate_kernels[];
extern const lnr_kernel lnr_reference_gather_kernels[];
extern const lnr_kernel lnr_reference_sequence_kernels[];
extern const lnr_kernel lnr_reference_rearrange_kernels[];
extern const lnr_kernel lnr_reference_matmul_kernels[];
extern const lnr_kernel lnr_reference_conv_kernels[];
extern const lnr_kernel lnr_reference_loss_kernels[];
extern const lnr_kernel lnr_reference_determinant_kernels[];
extern const lnr_kernel lnr_reference_filter_kernels[];
extern const lnr_kernel lnr_reference_fourier_kernels[];
extern const lnr_kernel lnr_reference_einsum_kernels[];
extern const lnr_kernel lnr_reference_random_kernels[];
extern const lnr_kernel lnr_reference_recurrent_kernels[];
extern const lnr_kernel lnr_reference_pool_kernels[];
extern const lnr_kernel lnr_reference_normalize_kernels[];
extern const lnr_kernel lnr_reference_resize_kernels[];
extern const lnr_kernel lnr_reference_search_kernels[];
extern const lnr_kernel lnr_reference_unique_kernels[];
extern const lnr_kernel lnr_reference_attention_kernels[];
extern const lnr_kernel lnr_reference_cache_kernels[];
extern const lnr_kernel lnr_reference_stateful_kernels[];
extern const lnr_kernel lnr_reference_feed_forward_kernels[];
extern const lnr_kernel lnr_reference_sample_kernels[];
extern const lnr_kernel lnr_reference_patches_kernels[];
extern const lnr_kernel lnr_reference_predict_kernels[];
extern const lnr_kernel lnr_reference_category_kernels[];
extern const lnr_kernel lnr_reference_string_kernels[];
extern const lnr_kernel lnr_reference_decode_kernels[];

// The activation that ends a fused operator, on one number.
double lnr_reference_activate(lnr_activation activation, double x);

#endif
