// Finds operators in the table, and reads their rows.

#include "ops/families.h"

// clang-format off
static const lnr_op *const families[] = {
    lnr_quantize_ops,
    lnr_qlinear_ops,
    lnr_integer_ops,
    lnr_block_ops,
    lnr_packed_ops,
    lnr_cast_ops,
    lnr_binary_ops,
    lnr_generate_ops,
    lnr_reshape_ops,
    lnr_strided_ops,
    lnr_matmul_ops,
    lnr_conv_ops,
    lnr_gather_ops,
    lnr_rearrange_ops,
    lnr_unary_ops,
    lnr_chain_ops,
    lnr_reduce_ops,
    lnr_pool_ops,
    lnr_loss_ops,
    lnr_determinant_ops,
    lnr_signal_ops,
    lnr_einsum_ops,
    lnr_random_ops,
    lnr_control_ops,
    lnr_dropout_ops,
    lnr_sequence_ops,
    lnr_recurrent_ops,
    lnr_normalize_ops,
    lnr_resize_ops,
    lnr_sample_ops,
    lnr_patches_ops,
    lnr_search_ops,
    lnr_attention_ops,
    lnr_flex_attention_ops,
    lnr_rotary_ops,
    lnr_cache_ops,
    lnr_stateful_ops,
    lnr_feed_forward_ops,
    lnr_contrib_fusion_ops,
    lnr_contrib_norm_ops,
    lnr_contrib_attention_ops,
    lnr_contrib_group_attention_ops,
    lnr_contrib_qlinear_ops,
    lnr_contrib_quantized_ops,
    lnr_lookup_ops,
    lnr_ml_score_ops,
    lnr_ml_forest_ops,
    lnr_ml_tree_ops,
    lnr_ml_linear_ops,
    lnr_ml_feature_ops,
    lnr_ml_category_ops,
    lnr_string_ops,
    lnr_ngram_ops,
    lnr_decode_ops,
    lnr_withdrawn_ops,
    lnr_transfer_ops,
};
// clang-format on

const lnr_op *lnr_op_family(size_t index) {
    return index < LNR_COUNT(families) ? families[index] : NULL;
}

const lnr_op *lnr_op_find(const char *name) {
    for (size_t i = 0; i < LNR_COUNT(families); i++) {
        for (const lnr_op *op = families[i]; op->name; op++) {
            if (op->name[0] == name[0] && strcmp(op->name, name) == 0) {
                return op;
            }
        }
    }
    return NULL;
}

const lnr_op *lnr_node_find_op(const lnr_node *node) {
    return node->op && lnr_node_is(node, node->op->name) ? node->op : lnr_op_find(node->op_name);
}

int lnr_formal_count(const lnr_formal *formals) {
    int count = 0;
    while (formals && formals[count].name) {
        count++;
    }
    return count;
}

const lnr_formal *lnr_formal_at(const lnr_formal *formals, int index) {
    for (; index > 0 && formals[1].name; index--) {
        formals++;
    }
    return formals;
}

const lnr_formal *lnr_node_formal(const lnr_node *node, int index) {
    return lnr_formal_at(node->op->inputs, index);
}

int lnr_node_input_width(const lnr_node *node) {
    return (int)lnr_max(node->input_count, lnr_formal_count(node->op->inputs));
}

int lnr_node_output_width(const lnr_node *node) {
    return (int)lnr_max(node->output_count, lnr_formal_count(node->op->outputs));
}

const lnr_parameter *lnr_op_parameter(const lnr_op *op, const char *name) {
    for (const lnr_parameter *each = op->parameters; each && each->attribute.name; each++) {
        if (each->attribute.name[0] == name[0] && strcmp(each->attribute.name, name) == 0) {
            return each;
        }
    }
    return NULL;
}

bool lnr_node_is_foldable(const lnr_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && lnr_dtype_in(node->outputs[i]->type.dtype, LNR_INDIRECT)) {
            return false;
        }
    }
    return !(node->op->flags & (LNR_SIZED_BY_DATA | LNR_IMPURE));
}

int lnr_node_choice(const lnr_node *node, const char *name) {
    const lnr_parameter *parameter = lnr_op_parameter(node->op, name);
    const char *chosen = lnr_node_string(node, name);
    for (int i = 0; parameter && parameter->choices && parameter->choices[i]; i++) {
        if (strcmp(parameter->choices[i], chosen) == 0) {
            return i;
        }
    }
    return -1;
}
