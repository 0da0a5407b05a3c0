// Operators between real numbers and their quantised forms, by a scale and a zero point.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

enum { SCALE = 1, ZERO_POINT = 2 };

#define SINGLE_OR_HALF (LNR_FLOATS & ~LNR_ONLY(LNR_FLOAT64))
#define SCALES (SINGLE_OR_HALF | LNR_ONLY(LNR_FLOAT8_E8M0))
#define CODES                                                                                      \
    (LNR_QUANTIZED | LNR_ONLY(LNR_INT16) | LNR_ONLY(LNR_UINT16) | LNR_NARROW_INTEGERS |            \
     (LNR_NARROW_FLOATS & ~LNR_ONLY(LNR_FLOAT8_E8M0)))

static bool may_be_single(const lnr_type *type) {
    for (int axis = 0; axis < type->rank; axis++) {
        if (lnr_dim_provably_differs(type->shape[axis], lnr_dim_of(1))) {
            return false;
        }
    }
    return true;
}

// One scale serves the whole tensor, each index along an axis, or each block along it.
static lnr_status *check_granularity(const lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0], *scale = infer->inputs[SCALE];
    int64_t block_size = lnr_node_int(infer->node, "block_size");
    if (block_size < 0) {
        return lnr_refuse("block_size is %" PRId64 ", but cannot be negative", block_size);
    }
    if (x->rank == LNR_UNKNOWN_RANK || may_be_single(scale)) {
        return NULL;
    }
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), x->rank, &axis));
    if (block_size == 0) {
        return lnr_infer_vector(infer, SCALE, x->shape[axis], "index along the axis");
    }
    lnr_type blocks = *x;
    blocks.shape[axis] = lnr_dim_ceil_div(x->shape[axis], lnr_dim_of(block_size));
    return lnr_infer_matches(infer, SCALE, &blocks);
}

static lnr_status *infer_scaled(lnr_infer *infer) {
    const lnr_type *scale = infer->inputs[SCALE], *zero = infer->inputs[ZERO_POINT];
    LNR_TRY(check_granularity(infer));
    if (zero && !(may_be_single(scale) && may_be_single(zero))) {
        LNR_TRY(lnr_infer_matches(infer, ZERO_POINT, scale));
    }
    return lnr_infer_same_shape(infer);
}

// Leaves `dtype` as it is if the attribute is 0.
static lnr_status *read_dtype(const lnr_infer *infer, const char *name, lnr_dtype *dtype) {
    int64_t number = lnr_node_int(infer->node, name);
    return number ? lnr_status_within(lnr_infer_dtype(number, dtype), "%s", name) : NULL;
}

static lnr_status *infer_quantize(lnr_infer *infer) {
    const lnr_type *zero = infer->inputs[ZERO_POINT];
    lnr_dtype *dtype = &infer->outputs[0].dtype, precision = LNR_FLOAT32;
    *dtype = zero ? zero->dtype : LNR_UINT8;
    LNR_TRY(read_dtype(infer, "output_dtype", dtype));
    if (zero && zero->dtype != LNR_UNKNOWN_DTYPE && zero->dtype != *dtype) {
        return lnr_refuse("output_dtype is %s, but the zero point is %s", lnr_dtype_name(*dtype),
                          lnr_dtype_name(zero->dtype));
    }
    LNR_TRY(read_dtype(infer, "precision", &precision));
    if (!lnr_dtype_in(precision, LNR_FLOATS)) {
        return lnr_refuse("precision is %s, but must be %s", lnr_dtype_name(precision),
                          lnr_dtypes_phrase(LNR_FLOATS).text);
    }
    return infer_scaled(infer);
}

static lnr_status *infer_dequantize(lnr_infer *infer) {
    infer->outputs[0].dtype = infer->inputs[SCALE]->dtype;
    LNR_TRY(read_dtype(infer, "output_dtype", &infer->outputs[0].dtype));
    return infer_scaled(infer);
}

static lnr_status *infer_dynamic_quantize(lnr_infer *infer) {
    infer->outputs[SCALE].rank = infer->outputs[ZERO_POINT].rank = 0;
    return lnr_infer_same_shape(infer);
}

#define SCALING_PARAMETERS LNR_INT("axis", 1), LNR_INT("block_size", 0), LNR_INT("output_dtype", 0)

const lnr_op lnr_quantize_ops[] = {
    {
        .name = "QuantizeLinear",
        .since = 10,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"x"}, {"y_scale", LNR_U}, {"y_zero_point", LNR_V, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"y", LNR_V}),
        .types = {SINGLE_OR_HALF | LNR_ONLY(LNR_INT32), SCALES | LNR_ONLY(LNR_INT32), CODES},
        .parameters =
            LNR_PARAMETERS(SCALING_PARAMETERS, LNR_INT("precision", 0), LNR_INT("saturate", 1)),
        .infer = infer_quantize,
    },
    {
        .name = "DequantizeLinear",
        .since = 10,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"x"}, {"x_scale", LNR_U}, {"x_zero_point", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"y", LNR_V}),
        .types = {CODES | LNR_ONLY(LNR_INT32), SCALES, SINGLE_OR_HALF},
        .parameters = LNR_PARAMETERS(SCALING_PARAMETERS),
        .infer = infer_dequantize,
    },
    {
        .name = "DynamicQuantizeLinear",
        .since = 11,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"x"}),
        .outputs = LNR_FORMALS({"y", LNR_U}, {"y_scale"}, {"y_zero_point", LNR_U}),
        .types = {LNR_ONLY(LNR_FLOAT32), LNR_ONLY(LNR_UINT8)},
        .infer = infer_dynamic_quantize,
    },
    {0},
};
