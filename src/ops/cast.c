// Operators that change the type of each element: Cast, CastLike and BitCast.

#include "ops/carry.h"
#include "ops/families.h"

static lnr_status *upgrade_cast_like(lnr_node *node, int64_t opset) {
    (void)opset;
    const lnr_value *target = lnr_node_input(node, 1);
    if (!target || node->input_count != 2) {
        return NULL; // The check says what is wrong.
    }
    if (target->type.dtype == LNR_UNKNOWN_DTYPE) {
        return NULL; // It can be inferred as it is, and cannot be run.
    }
    lnr_node_set_int(node, "to", target->type.dtype);
    lnr_node_set_input(node, 1, NULL);
    node->input_count = 1;
    node->op_name = "Cast";
    return NULL;
}

static lnr_status *infer_cast(lnr_infer *infer) {
    LNR_TRY(lnr_infer_dtype(lnr_node_int(infer->node, "to"), &infer->outputs[0].dtype));
    return lnr_infer_same_shape(infer);
}

static bool carry_cast(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *output = &infer->outputs[0];
    if (!lnr_carry_reshape(infer, elements)) {
        return false;
    }
    for (int64_t i = 0; i < lnr_type_count(output); i++) {
        if (output->dtype == LNR_BOOL && lnr_dim_provably_differs(elements[i], lnr_dim_of(0))) {
            elements[i] = lnr_dim_of(1);
        }
        if (output->dtype != infer->inputs[0]->dtype &&
            !lnr_carry_fits(elements[i], output->dtype)) {
            return false;
        }
    }
    return true;
}

static lnr_status *infer_bit_cast(lnr_infer *infer) {
    LNR_TRY(infer_cast(infer));
    lnr_dtype from = infer->inputs[0]->dtype, to = infer->outputs[0].dtype;
    if (from != LNR_UNKNOWN_DTYPE && to != LNR_STRING &&
        lnr_dtype_bits(from) != lnr_dtype_bits(to)) {
        return lnr_refuse("%s has %d bits and %s has %d, but the two must be equally wide",
                          lnr_dtype_name(from), lnr_dtype_bits(from), lnr_dtype_name(to),
                          lnr_dtype_bits(to));
    }
    return NULL;
}

#define CAST_TYPES (LNR_REALS | LNR_ONLY(LNR_STRING))

// These concern only 8-bit floats. The modes are in the order of `lnr_power_rounding`.
#define ROUNDING_PARAMETERS                                                                        \
    LNR_INT("saturate", 1), LNR_CHOICE("round_mode", "up", "down", "nearest")

static const lnr_formal cast_output[] = {{"Y", LNR_U}, {0}};

const lnr_op lnr_cast_ops[] = {
    {
        .name = "Cast",
        .since = 1,
        .flags = LNR_ELEMENTWISE | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = cast_output,
        .types = {CAST_TYPES, CAST_TYPES},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("to", INT), ROUNDING_PARAMETERS),
        .infer = infer_cast,
        .carry = carry_cast,
    },
    {
        .name = "CastLike",
        .since = 15,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"target_type", LNR_U, LNR_SHAPE_ONLY}),
        .outputs = cast_output,
        .types = {CAST_TYPES, CAST_TYPES},
        .parameters = LNR_PARAMETERS(ROUNDING_PARAMETERS),
        .upgrade = upgrade_cast_like,
        .infer = lnr_infer_same_shape,
    },
    {
        .name = "BitCast",
        .since = 26,
        .flags = LNR_ELEMENTWISE | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"input", LNR_T}),
        .outputs = cast_output,
        .types = {LNR_REALS | LNR_COMPLEX, LNR_REALS | LNR_COMPLEX},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("to", INT)),
        .infer = infer_bit_cast,
    },
    {0},
};
