// Matrix products: MatMul, Gemm, MatMulInteger, and the engine's own fused one.

#include "ops/matmul.h"

#include "ops/families.h"
#include "ops/fused.h"
#include "ops/operand.h"
#include "ops/upgrade.h"

#define PRODUCT_TYPES (LNR_FLOATS | LNR_INDICES | LNR_ONLY(LNR_UINT32) | LNR_ONLY(LNR_UINT64))

static lnr_status *check_rank(const char *name, const lnr_type *operand, int least) {
    if (operand->rank != LNR_UNKNOWN_RANK && operand->rank < least) {
        return lnr_refuse("%s has rank %d, but needs at least %d", name, operand->rank, least);
    }
    return NULL;
}

// Gives `batch` the axes in front of the operand's matrices.
static void copy_batch(lnr_type *batch, const lnr_type *operand) {
    lnr_infer_copy_shape(batch, operand);
    batch->rank = (int)lnr_max(0, operand->rank - 2);
}

// NumPy's product, in which a vector has no rows or no columns, and transposing it does nothing.
static lnr_status *infer_product(lnr_infer *infer, bool transpose_a, bool transpose_b) {
    const lnr_type *a = infer->inputs[0], *b = infer->inputs[1];
    LNR_TRY(check_rank("A", a, 1));
    LNR_TRY(check_rank("B", b, 1));
    if (a->rank == LNR_UNKNOWN_RANK || b->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    lnr_dim a_columns = a->shape[a->rank > 1 && transpose_a ? a->rank - 2 : a->rank - 1];
    lnr_dim b_rows = b->shape[b->rank > 1 && !transpose_b ? b->rank - 2 : b->rank - 1];
    if (lnr_dim_provably_differs(a_columns, b_rows)) {
        return lnr_refuse("A has %s columns but B has %s rows: they are %s%s and %s%s",
                          lnr_dim_phrase(a_columns).text, lnr_dim_phrase(b_rows).text,
                          lnr_type_phrase(a).text, transpose_a ? " transposed" : "",
                          lnr_type_phrase(b).text, transpose_b ? " transposed" : "");
    }

    lnr_type *y = &infer->outputs[0];
    copy_batch(y, a);
    if (b->rank > 2) {
        lnr_type b_batch = {0};
        copy_batch(&b_batch, b);
        LNR_TRY(lnr_status_within(lnr_infer_broadcast(y, &b_batch), "the batches of A and B"));
    }
    if (a->rank > 1) {
        y->shape[y->rank++] = a->shape[transpose_a ? a->rank - 1 : a->rank - 2];
    }
    if (b->rank > 1) {
        y->shape[y->rank++] = b->shape[transpose_b ? b->rank - 2 : b->rank - 1];
    }
    return NULL;
}

static lnr_status *infer_matmul(lnr_infer *infer) {
    return infer_product(infer, false, false);
}

static lnr_status *infer_matmul_integer(lnr_infer *infer) {
    LNR_TRY(infer_matmul(infer));
    LNR_TRY(lnr_infer_per_line(infer, LNR_FIRST_ZERO_POINT, infer->inputs[0], true));
    return lnr_infer_per_line(infer, LNR_SECOND_ZERO_POINT, infer->inputs[1], false);
}

// Before opset 29, A is a matrix. Where its rank is unknown, a Transpose that moves nothing says
// so, and holds a run to it.
static lnr_status *upgrade_gemm(lnr_node *node, int64_t opset) {
    const lnr_value *a = lnr_node_input(node, 0);
    if (opset >= 29 || !a || a->type.rank != LNR_UNKNOWN_RANK) {
        return NULL;
    }
    lnr_node_set_ints(lnr_node_intercept(node, 0, "Transpose"), "perm", (int64_t[]){0, 1}, 2);
    return lnr_graph_status(node->graph);
}

static int64_t imply_gemm_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index == 1 ? 2 : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_gemm(lnr_infer *infer) {
    if (infer->inputs[1]->rank != 2) {
        return lnr_refuse("B has the shape %s, but must be a matrix",
                          lnr_type_phrase(infer->inputs[1]).text);
    }
    LNR_TRY(infer_product(infer, lnr_node_int(infer->node, "transA") != 0,
                          lnr_node_int(infer->node, "transB") != 0));
    return lnr_infer_stretches_to(infer, 2, &infer->outputs[0]);
}

lnr_status *lnr_infer_fused_matmul(lnr_infer *infer) {
    LNR_TRY(check_rank("A", infer->inputs[0], 2));
    LNR_TRY(check_rank("B", infer->inputs[1], 2));
    LNR_TRY(infer_product(infer, false, lnr_node_int(infer->node, "transB") != 0));
    const lnr_type *y = &infer->outputs[0];
    if (y->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    LNR_TRY(lnr_infer_vector(infer, LNR_BIAS_INPUT, y->shape[y->rank - 1], "column"));
    return lnr_infer_matches(infer, LNR_RESIDUAL_INPUT, y);
}

const lnr_op lnr_matmul_ops[] = {
    {
        .name = "MatMul",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A"}, {"B"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {PRODUCT_TYPES},
        .infer = infer_matmul,
    },
    {
        .name = "Gemm",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A"}, {"B"}, {"C", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {PRODUCT_TYPES},
        .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1), LNR_FLOAT("beta", 1),
                                     LNR_INT("transA", 0), LNR_INT("transB", 0)),
        .upgrade = upgrade_gemm,
        .imply_rank = imply_gemm_rank,
        .infer = infer_gemm,
    },
    {
        .name = "MatMulInteger",
        .since = 10,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A"}, {"B", LNR_U}, {"a_zero_point", LNR_T, LNR_OMISSIBLE},
                              {"b_zero_point", LNR_U, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y", LNR_V}),
        .types = {LNR_QUANTIZED, LNR_QUANTIZED, LNR_ONLY(LNR_INT32)},
        .infer = infer_matmul_integer,
    },
    {
        .name = "lanner.MatMul",
        .since = 1,
        .inputs = LNR_FORMALS({"A"}, {"B", LNR_T, LNR_UNTIED}, {"bias", LNR_T, LNR_OMISSIBLE},
                              {"residual", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters =
            LNR_PARAMETERS(LNR_FLOAT("alpha", 1), LNR_INT("transB", 0), LNR_ACTIVATION_PARAMETERS),
        .infer = lnr_infer_fused_matmul,
    },
    {0},
};
