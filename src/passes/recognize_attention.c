// Recognises attention without a mask, where it is long enough that its scores outgrow the cache.
//
//     y = MatMul(Softmax(MatMul(q, k)), v)   =>   y = Transpose(lanner.Attention(q, Transpose(k),
//     v))
//
// The three must have rank 4 and one batch and number of heads, the softmax must be over the keys,
// and nothing else may read the scores. A row of them that is all minus infinity, which takes an
// infinite q or k, then gives zeros and not NaN.

#include "ops/attention.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

// In one head. With fewer, two plain products are as quick.
#define FEWEST_SCORES (1 << 18)

static bool has_heads_of(const lnr_value *value, const lnr_value *q) {
    const lnr_type *type = &value->type;
    return type->rank == 4 && lnr_dim_equal(type->shape[0], q->type.shape[0]) &&
           lnr_dim_equal(type->shape[1], q->type.shape[1]);
}

void lnr_recognize_attention(lnr_editor *editor, lnr_node *node) {
    const lnr_node *softmax =
        lnr_node_is(node, "MatMul") ? lnr_match_inner(lnr_node_input(node, 0), "Softmax") : NULL;
    const lnr_node *product =
        softmax ? lnr_match_inner(lnr_node_input(softmax, 0), "MatMul") : NULL;
    if (!product || !lnr_is_float32_node(node) || lnr_axis(lnr_node_int(softmax, "axis"), 4) != 3) {
        return;
    }
    lnr_value *q = lnr_node_input(product, 0), *k = lnr_node_input(product, 1),
              *v = lnr_node_input(node, 1);
    if (q->type.rank != 4 || !has_heads_of(k, q) || !has_heads_of(v, q) ||
        !lnr_dim_provably_at_most(lnr_dim_of(FEWEST_SCORES),
                                  lnr_type_span(&product->outputs[0]->type, 2, 4))) {
        return;
    }
    lnr_permutation swap_last = lnr_permutation_moving(4, 3, 2),
                    swap_heads = lnr_permutation_moving(4, 1, 2);
    lnr_node *fused = lnr_edit_start(editor, node, "lanner.Attention", q,
                                     lnr_edit_transpose(editor, node, k, &swap_last));
    lnr_node_set_input(fused, LNR_ATTENTION_V, v);
    lnr_node_set_float(fused, "scale", 1);
    lnr_edit_replace(editor, node->outputs[0],
                     lnr_edit_transpose(editor, node, lnr_edit_finish(editor, fused), &swap_heads));
}
