// The families of the operator table. Each is a file, and ends in a row without a name.

#ifndef LNR_OPS_FAMILIES_H
#define LNR_OPS_FAMILIES_H

#include "ops/op.h"

extern const lnr_op lnr_unary_ops[];
extern const lnr_op lnr_quantize_ops[];
extern const lnr_op lnr_qlinear_ops[];
extern const lnr_op lnr_integer_ops[];
extern const lnr_op lnr_block_ops[];
extern const lnr_op lnr_packed_ops[];
extern const lnr_op lnr_cast_ops[];
extern const lnr_op lnr_binary_ops[];
extern const lnr_op lnr_chain_ops[];
extern const lnr_op lnr_control_ops[];
extern const lnr_op lnr_dropout_ops[];
extern const lnr_op lnr_sequence_ops[];
extern const lnr_op lnr_reduce_ops[];
extern const lnr_op lnr_generate_ops[];
extern const lnr_op lnr_reshape_ops[];
extern const lnr_op lnr_strided_ops[];
extern const lnr_op lnr_gather_ops[];
extern const lnr_op lnr_rearrange_ops[];
extern const lnr_op lnr_matmul_ops[];
extern const lnr_op lnr_conv_ops[];
extern const lnr_op lnr_loss_ops[];
extern const lnr_op lnr_determinant_ops[];
extern const lnr_op lnr_signal_ops[];
extern const lnr_op lnr_einsum_ops[];
extern const lnr_op lnr_random_ops[];
extern const lnr_op lnr_recurrent_ops[];
extern const lnr_op lnr_pool_ops[];
extern const lnr_op lnr_normalize_ops[];
extern const lnr_op lnr_resize_ops[];
extern const lnr_op lnr_sample_ops[];
extern const lnr_op lnr_patches_ops[];
extern const lnr_op lnr_search_ops[];
extern const lnr_op lnr_attention_ops[];
extern const lnr_op lnr_flex_attention_ops[];
extern const lnr_op lnr_rotary_ops[];
extern const lnr_op lnr_cache_ops[];
extern const lnr_op lnr_stateful_ops[];
extern const lnr_op lnr_feed_forward_ops[];
extern const lnr_op lnr_contrib_fusion_ops[];
extern const lnr_op lnr_contrib_norm_ops[];
extern const lnr_op lnr_contrib_attention_ops[];
extern const lnr_op lnr_contrib_group_attention_ops[];
extern const lnr_op lnr_contrib_qlinear_ops[];
extern const lnr_op lnr_contrib_quantized_ops[];
extern const lnr_op lnr_lookup_ops[];
extern const lnr_op lnr_ml_score_ops[];
extern const lnr_op lnr_ml_forest_ops[];
extern const lnr_op lnr_ml_tree_ops[];
extern const lnr_op lnr_ml_linear_ops[];
extern const lnr_op lnr_ml_feature_ops[];
extern const lnr_op lnr_ml_category_ops[];
extern const lnr_op lnr_string_ops[];
extern const lnr_op lnr_ngram_ops[];
extern const lnr_op lnr_decode_ops[];
extern const lnr_op lnr_withdrawn_ops[];
extern const lnr_op lnr_transfer_ops[];

#endif
