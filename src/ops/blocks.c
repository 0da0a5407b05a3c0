// Operators on weights that are quantised in blocks: ONNX Runtime's MatMulNBits and
// GatherBlockQuantized, and the engine's own form of the first.

#include "ops/blocks.h"

#include <inttypes.h>

#include "ir/packing.h"
#include "ops/expand.h"
#include "ops/families.h"
#include "ops/operand.h"

#define MOST_SIZE INT32_MAX

static lnr_status *check_bits(int64_t bits) {
    return bits == 2 || bits == 4 || bits == 8
               ? NULL
               : lnr_refuse("bits is %" PRId64 ", but must be 2, 4 or 8", bits);
}

static lnr_status *check_block_size(int64_t size) {
    return size >= 16 && size <= MOST_SIZE && (size & (size - 1)) == 0
               ? NULL
               : lnr_refuse("block_size is %" PRId64 ", but must be a power of two from 16", size);
}

// Products ----------------------------------------------------------------------------------------

lnr_blocking lnr_blocking_of(const lnr_node *node) {
    int64_t depth = lnr_node_int(node, "K"), size = lnr_node_int(node, "block_size");
    return (lnr_blocking){depth, lnr_node_int(node, "N"), (int)lnr_node_int(node, "bits"), size,
                          lnr_ceil_div(depth, size)};
}

float lnr_blocking_zero(const lnr_blocking *blocking, const lnr_view *zeros, int64_t column,
                        int64_t block) {
    if (!zeros) {
        return (float)(1 << (blocking->bits - 1));
    }
    if (zeros->dtype == LNR_UINT8) {
        int64_t start = column * lnr_packed_bytes(blocking->blocks, blocking->bits);
        return (float)lnr_code_at((const uint8_t *)zeros->data + start, block, blocking->bits);
    }
    lnr_element aligned;
    size_t size = lnr_dtype_size(zeros->dtype);
    memcpy(&aligned, (const char *)zeros->data + (size_t)(column * blocking->blocks + block) * size,
           size);
    return (float)lnr_load_float(zeros->dtype, &aligned, 0);
}

// Files give these operands several shapes, so only their counts are held to.
static lnr_status *check_count(const lnr_infer *infer, int index, int64_t count) {
    const lnr_type *type = infer->inputs[index];
    if (type && type->rank != LNR_UNKNOWN_RANK &&
        lnr_dim_provably_differs(lnr_type_span(type, 0, type->rank), lnr_dim_of(count))) {
        return lnr_refuse("%s has the shape %s, but must have %" PRId64 " elements",
                          lnr_node_formal(infer->node, index)->name, lnr_type_phrase(type).text,
                          count);
    }
    return NULL;
}

// `scales` is the index of that input, which the zero points and the indices follow.
static lnr_status *check_weights(const lnr_infer *infer, const lnr_blocking *b, int scales) {
    const lnr_type *zeros = infer->inputs[scales + 1];
    if (lnr_type_count(infer->inputs[1]) <= 0) {
        return NULL; // They are not read if B is empty, which it may yet turn out to be.
    }
    LNR_TRY(check_count(infer, 1, b->columns * lnr_blocking_column_bytes(b)));
    LNR_TRY(check_count(infer, scales, b->columns * b->blocks));
    if (zeros && zeros->dtype != LNR_UNKNOWN_DTYPE) {
        bool is_packed = zeros->dtype == LNR_UINT8;
        int64_t each = is_packed ? lnr_packed_bytes(b->blocks, b->bits) : b->blocks;
        LNR_TRY(check_count(infer, scales + 1, b->columns * each));
    }
    const lnr_type *indices = infer->inputs[scales + 2];
    bool is_padded = indices && lnr_type_count(indices) == b->blocks * b->block_size;
    return is_padded ? NULL : check_count(infer, scales + 2, b->depth);
}

static lnr_status *infer_product(lnr_infer *infer, int scales, int bias) {
    const lnr_node *node = infer->node;
    int64_t depth = lnr_node_int(node, "K"), columns = lnr_node_int(node, "N");
    LNR_TRY(check_bits(lnr_node_int(node, "bits")));
    LNR_TRY(check_block_size(lnr_node_int(node, "block_size")));
    if (lnr_min(depth, columns) < 0 || lnr_max(depth, columns) > MOST_SIZE) {
        return lnr_refuse("K is %" PRId64 " and N is %" PRId64 ", but each must be from 0 to %d",
                          depth, columns, MOST_SIZE);
    }
    lnr_blocking blocking = lnr_blocking_of(node);
    LNR_TRY(check_weights(infer, &blocking, scales));
    const lnr_type *a = infer->inputs[0];
    if (a->rank == LNR_UNKNOWN_RANK) {
        return lnr_infer_vector(infer, bias, lnr_dim_of(columns), "column");
    }
    if (a->rank == 0 || lnr_dim_provably_differs(a->shape[a->rank - 1], lnr_dim_of(depth))) {
        return lnr_refuse("A has the shape %s, but must end in K, which is %" PRId64,
                          lnr_type_phrase(a).text, depth);
    }
    lnr_infer_copy_shape(&infer->outputs[0], a);
    infer->outputs[0].shape[a->rank - 1] = lnr_dim_of(columns);
    return lnr_infer_vector(infer, bias, lnr_dim_of(columns), "column");
}

static lnr_status *infer_own(lnr_infer *infer) {
    LNR_TRY(infer_product(infer, LNR_BLOCK_SCALES_INPUT, LNR_BIAS_INPUT));
    return lnr_infer_matches(infer, LNR_RESIDUAL_INPUT, &infer->outputs[0]);
}

enum { A, B, SCALES, ZERO_POINTS, INDICES, BIAS };

static lnr_status *infer_nbits(lnr_infer *infer) {
    if (lnr_node_int(infer->node, "weight_prepacked")) {
        return lnr_fail(LNR_UNSUPPORTED, "weights that are prepacked for CUDA are not supported");
    }
    return infer_product(infer, SCALES, BIAS);
}

static void expand_nbits(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *y = lnr_expand_like(
        expansion, "lanner.BlockMatMul",
        LNR_INPUTS(lnr_node_input(node, A), lnr_node_input(node, B), lnr_node_input(node, BIAS),
                   NULL, lnr_node_input(node, SCALES), lnr_node_input(node, ZERO_POINTS),
                   lnr_node_input(node, INDICES)));
    lnr_expand_give(expansion, 0, y);
}

// GatherBlockQuantized ----------------------------------------------------------------------------

enum { DATA, PICKS };

// Gives `codes` the shape of the data, with every code counted where bytes hold several.
static lnr_status *infer_codes(const lnr_infer *infer, int gather_axis, int block_axis,
                               lnr_type *codes) {
    *codes = *infer->inputs[DATA];
    if (codes->dtype != LNR_UINT8) {
        return NULL;
    }
    int64_t bits = lnr_node_int(infer->node, "bits");
    LNR_TRY(check_bits(bits));
    if (gather_axis != 0 || (bits < 8 && (block_axis != codes->rank - 1 || block_axis == 0))) {
        return lnr_refuse("uint8 data must be gathered on its first axis, and if it is packed be "
                          "quantised on its last, which must be another");
    }
    lnr_dim *last = &codes->shape[codes->rank - 1];
    *last = lnr_dim_mul(*last, lnr_dim_of(8 / bits));
    return NULL;
}

static lnr_status *check_scales(const lnr_infer *infer, lnr_type blocks, int axis) {
    bool are_floats = lnr_dtype_in(blocks.dtype, LNR_NARROW_FLOATS);
    int64_t size = lnr_node_int(infer->node, "block_size");
    LNR_TRY(are_floats && size == 0 ? NULL : check_block_size(size));
    blocks.shape[axis] =
        size ? lnr_dim_ceil_div(blocks.shape[axis], lnr_dim_of(size)) : lnr_dim_of(1);
    if (are_floats) {
        return infer->inputs[ZERO_POINTS] ? lnr_refuse("floats of 8 or 4 bits take no zero points")
                                          : lnr_infer_stretches_to(infer, SCALES, &blocks);
    }
    LNR_TRY(lnr_infer_matches(infer, SCALES, &blocks));
    if (blocks.dtype == LNR_UINT8) {
        lnr_dim *last = &blocks.shape[blocks.rank - 1];
        *last = lnr_dim_ceil_div(*last, lnr_dim_of(8 / lnr_node_int(infer->node, "bits")));
    }
    return lnr_infer_matches(infer, ZERO_POINTS, &blocks);
}

static lnr_status *infer_gather(lnr_infer *infer) {
    const lnr_type *picks = infer->inputs[PICKS];
    int rank = infer->inputs[DATA]->rank, gather_axis, block_axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "gather_axis"), rank, &gather_axis));
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "quantize_axis"), rank, &block_axis));
    lnr_type codes, *y = &infer->outputs[0];
    LNR_TRY(infer_codes(infer, gather_axis, block_axis, &codes));
    if (codes.dtype == LNR_UNKNOWN_DTYPE) {
        return NULL;
    }
    LNR_TRY(check_scales(infer, codes, block_axis));
    if (picks->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    LNR_TRY(lnr_infer_rank(y, rank - 1 + picks->rank));
    for (int axis = 0; axis < y->rank; axis++) {
        int beyond = axis - gather_axis;
        y->shape[axis] = beyond < 0             ? codes.shape[axis]
                         : beyond < picks->rank ? picks->shape[beyond]
                                                : codes.shape[axis - picks->rank + 1];
    }
    return NULL;
}

// Rows --------------------------------------------------------------------------------------------

#define REALS (LNR_FLOATS & ~LNR_ONLY(LNR_FLOAT64))
#define PRODUCT_TYPES {REALS, LNR_ONLY(LNR_UINT8), REALS | LNR_ONLY(LNR_UINT8), LNR_ONLY(LNR_INT32)}
#define PRODUCT_PARAMETERS                                                                         \
    LNR_NEEDS("K", INT), LNR_NEEDS("N", INT), LNR_INT("bits", 4), LNR_NEEDS("block_size", INT),    \
        LNR_INT("accuracy_level", 0)
#define MAYBE(name, type) {name, type, LNR_OMISSIBLE}

const lnr_op lnr_block_ops[] = {
    {
        .name = "com.microsoft.MatMulNBits",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A"}, {"B", LNR_U}, {"scales"}, MAYBE("zero_points", LNR_V),
                              MAYBE("g_idx", LNR_W), MAYBE("bias", LNR_T)),
        .outputs = LNR_FORMALS({"Y"}),
        .types = PRODUCT_TYPES,
        .parameters = LNR_PARAMETERS(PRODUCT_PARAMETERS, LNR_INT("weight_prepacked", 0)),
        .infer = infer_nbits,
        .expand = expand_nbits,
    },
    {
        .name = "lanner.BlockMatMul",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A"}, {"B", LNR_U}, MAYBE("bias", LNR_T), MAYBE("residual", LNR_T),
                              {"scales"}, MAYBE("zero_points", LNR_V), MAYBE("g_idx", LNR_W)),
        .outputs = LNR_FORMALS({"Y"}),
        .types = PRODUCT_TYPES,
        .parameters =
            LNR_PARAMETERS(PRODUCT_PARAMETERS, LNR_FLOAT("alpha", 1), LNR_ACTIVATION_PARAMETERS),
        .infer = infer_own,
    },
    {
        .name = "com.microsoft.GatherBlockQuantized",
        .inputs = LNR_FORMALS({"data"}, {"indices", LNR_U}, {"scales", LNR_V},
                              MAYBE("zero_points", LNR_T)),
        .outputs = LNR_FORMALS({"output", LNR_V}),
        .types = {LNR_ONLY(LNR_INT4) | LNR_ONLY(LNR_UINT4) | LNR_ONLY(LNR_UINT8) |
                      LNR_ONLY(LNR_FLOAT8_E4M3FN) | LNR_ONLY(LNR_FLOAT8_E4M3FNUZ) |
                      LNR_ONLY(LNR_FLOAT8_E5M2) | LNR_ONLY(LNR_FLOAT8_E5M2FNUZ) |
                      LNR_ONLY(LNR_FLOAT4_E2M1),
                  LNR_INDICES, REALS},
        .parameters = LNR_PARAMETERS(LNR_INT("bits", 4), LNR_INT("block_size", 128),
                                     LNR_INT("gather_axis", 0), LNR_INT("quantize_axis", 1)),
        .infer = infer_gather,
    },
    {0},
};
