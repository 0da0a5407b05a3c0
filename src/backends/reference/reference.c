// The reference back end: the list of its families.

#include "backends/reference/reference.h"

#include "backends/reference/families.h"

// clang-format off
static const lnr_kernel *const families[] = {
    lnr_reference_unary_kernels,
    lnr_reference_quantize_kernels,
    lnr_reference_block_kernels,
    lnr_reference_packed_kernels,
    lnr_reference_cast_kernels,
    lnr_reference_user_kernels,
    lnr_reference_binary_kernels,
    lnr_reference_chain_kernels,
    lnr_reference_reduce_kernels,
    lnr_reference_generate_kernels,
    lnr_reference_gather_kernels,
    lnr_reference_sequence_kernels,
    lnr_reference_rearrange_kernels,
    lnr_reference_matmul_kernels,
    lnr_reference_conv_kernels,
    lnr_reference_pool_kernels,
    lnr_reference_loss_kernels,
    lnr_reference_determinant_kernels,
    lnr_reference_filter_kernels,
    lnr_reference_fourier_kernels,
    lnr_reference_einsum_kernels,
    lnr_reference_random_kernels,
    lnr_reference_recurrent_kernels,
    lnr_reference_normalize_kernels,
    lnr_reference_resize_kernels,
    lnr_reference_search_kernels,
    lnr_reference_unique_kernels,
    lnr_reference_attention_kernels,
    lnr_reference_cache_kernels,
    lnr_reference_stateful_kernels,
    lnr_reference_feed_forward_kernels,
    lnr_reference_sample_kernels,
    lnr_reference_patches_kernels,
    lnr_reference_predict_kernels,
    lnr_reference_category_kernels,
    lnr_reference_string_kernels,
    lnr_reference_decode_kernels,
    NULL,
};
// clang-format on

const lnr_backend lnr_reference_backend = {.name = "reference", .families = families};
