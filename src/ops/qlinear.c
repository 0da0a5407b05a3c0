// Layers from quantised operands to a quantised result: QLinearConv and QLinearMatMul. Each expands
// into exact sums of integers, one multiplication by all three scales, and a rounding.

#include "ops/conv.h"
#include "ops/families.h"
#include "ops/heads.h"
#include "ops/steering.h"

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, Y_SCALE, Y_ZERO_POINT, BIAS };

// Applies the rule of an operator that takes just the two factors first.
static lnr_status *infer_as(const char *op_name, const lnr_infer *infer) {
    const lnr_type *factors[LNR_SECOND_ZERO_POINT + 1] = {infer->inputs[A], infer->inputs[B]};
    LNR_TRY(lnr_infer_scalar(infer, Y_SCALE));
    LNR_TRY(lnr_infer_scalar(infer, Y_ZERO_POINT));
    return lnr_op_find(op_name)->infer(
        &(lnr_infer){infer->node, factors, infer->outputs, infer->dims});
}

static lnr_value *input(const lnr_expansion *expansion, int index) {
    return lnr_node_input(expansion->node, index);
}

static lnr_value *float_input(lnr_expansion *expansion, int index) {
    return lnr_expand_cast(expansion, input(expansion, index), LNR_FLOAT32);
}

// What takes a sum of products to steps of the output.
static lnr_value *multiplier_of(lnr_expansion *expansion, lnr_value *a_scale, lnr_value *b_scale) {
    lnr_value *both = LNR_EXPAND(expansion, "Mul", a_scale, b_scale);
    return LNR_EXPAND(expansion, "Div", both,
                      lnr_expand_as_scalar(expansion, float_input(expansion, Y_SCALE)));
}

static void give_rounded(lnr_expansion *expansion, lnr_value *steps) {
    lnr_value *one = lnr_expand_scalar(expansion, LNR_FLOAT32, 1);
    lnr_expand_give(
        expansion, 0,
        LNR_EXPAND(expansion, "QuantizeLinear", steps, one, input(expansion, Y_ZERO_POINT)));
}

// QLinearConv -------------------------------------------------------------------------------------

static int64_t imply_conv_rank(const lnr_infer *infer, int index) {
    if (index != A && index != B) {
        return LNR_UNKNOWN_RANK;
    }
    int other = infer->inputs[index == A ? B : A]->rank;
    return other != LNR_UNKNOWN_RANK ? other : lnr_window_imply_rank(infer, 0);
}

static lnr_status *infer_conv(lnr_infer *infer) {
    LNR_TRY(infer_as("ConvInteger", infer));
    lnr_dim channels = infer->outputs[0].shape[1];
    LNR_TRY(lnr_infer_scalar(infer, A_SCALE));
    LNR_TRY(lnr_infer_scalar(infer, A_ZERO_POINT));
    LNR_TRY(lnr_infer_scalar_or_vector(infer, B_SCALE, channels, "output channel"));
    LNR_TRY(lnr_infer_scalar_or_vector(infer, B_ZERO_POINT, channels, "output channel"));
    return lnr_infer_vector(infer, BIAS, channels, "output channel");
}

// Gives one number, or one for each channel, as many axes as it needs to broadcast to the sums.
static lnr_value *for_channels(lnr_expansion *expansion, lnr_value *numbers) {
    if (!numbers) {
        return NULL;
    }
    lnr_value *kernel = lnr_expand(expansion, "Shape", LNR_INPUTS(input(expansion, B)),
                                   LNR_WITH(LNR_SET_INT("start", 2)));
    lnr_value *ones = LNR_EXPAND(expansion, "Expand", LNR_EXPAND_INTS(expansion, 1),
                                 LNR_EXPAND(expansion, "Shape", kernel));
    return LNR_EXPAND(expansion, "Reshape", numbers,
                      lnr_expand_join(expansion, LNR_EXPAND_INTS(expansion, -1), ones, 0));
}

static void expand_conv(lnr_expansion *expansion) {
    lnr_value *sums =
        lnr_expand_like(expansion, "ConvInteger",
                        LNR_INPUTS(input(expansion, A), input(expansion, B),
                                   input(expansion, A_ZERO_POINT), input(expansion, B_ZERO_POINT)));
    sums = lnr_expand_sum(expansion, sums, for_channels(expansion, input(expansion, BIAS)));
    sums = lnr_expand_cast(expansion, sums, LNR_FLOAT32);
    lnr_value *multiplier =
        multiplier_of(expansion, lnr_expand_as_scalar(expansion, input(expansion, A_SCALE)),
                      input(expansion, B_SCALE));
    give_rounded(expansion,
                 LNR_EXPAND(expansion, "Mul", sums, for_channels(expansion, multiplier)));
}

// QLinearMatMul -----------------------------------------------------------------------------------

static lnr_status *infer_matmul(lnr_infer *infer) {
    LNR_TRY(infer_as("MatMul", infer));
    LNR_TRY(lnr_infer_per_line(infer, A_SCALE, infer->inputs[A], true));
    LNR_TRY(lnr_infer_per_line(infer, A_ZERO_POINT, infer->inputs[A], true));
    LNR_TRY(lnr_infer_per_line(infer, B_SCALE, infer->inputs[B], false));
    return lnr_infer_per_line(infer, B_ZERO_POINT, infer->inputs[B], false);
}

// A scale or a zero point as a float that broadcasts against its factor. One of unknown rank could
// be meant in two ways, so it has to be a single number.
static lnr_value *lined_up(lnr_expansion *expansion, int index) {
    const lnr_type *type = &input(expansion, index)->type;
    lnr_value *value = float_input(expansion, index);
    if (type->rank == LNR_UNKNOWN_RANK || lnr_type_count(type) == 1) {
        return lnr_expand_as_scalar(expansion, value);
    }
    return index < B && type->rank == 1
               ? LNR_EXPAND(expansion, "Unsqueeze", value, LNR_EXPAND_INTS(expansion, 1))
               : value;
}

static lnr_value *centered(lnr_expansion *expansion, int factor, int zero_point) {
    lnr_value *values = float_input(expansion, factor);
    return LNR_EXPAND(expansion, "Sub", values, lined_up(expansion, zero_point));
}

static lnr_value *sums_of_products(lnr_expansion *expansion) {
    lnr_value *a = input(expansion, A), *b = input(expansion, B);
    if (lnr_dtype_in(a->type.dtype, LNR_QUANTIZED) && lnr_dtype_in(b->type.dtype, LNR_QUANTIZED)) {
        lnr_value *sums =
            LNR_EXPAND(expansion, "MatMulInteger", a, b, input(expansion, A_ZERO_POINT),
                       input(expansion, B_ZERO_POINT));
        return lnr_expand_cast(expansion, sums, LNR_FLOAT32);
    }
    a = centered(expansion, A, A_ZERO_POINT);
    b = centered(expansion, B, B_ZERO_POINT);
    return LNR_EXPAND(expansion, "MatMul", a, b);
}

// A factor that is a vector leaves the product without one axis, which the other's scales still
// have. So the sums are given it for the while.
static void expand_matmul(lnr_expansion *expansion) {
    lnr_value *sums = sums_of_products(expansion);
    lnr_value *a_scale = lined_up(expansion, A_SCALE), *b_scale = lined_up(expansion, B_SCALE);
    lnr_value *multiplier = multiplier_of(expansion, a_scale, b_scale);
    if (!multiplier || multiplier->type.rank == 0) {
        give_rounded(expansion, LNR_EXPAND(expansion, "Mul", sums, multiplier));
        return;
    }
    lnr_value *shape = LNR_EXPAND(expansion, "Shape", sums);
    if (input(expansion, B)->type.rank == 1) {
        sums = LNR_EXPAND(expansion, "Unsqueeze", sums, LNR_EXPAND_INTS(expansion, -1));
    }
    if (input(expansion, A)->type.rank == 1) {
        sums = LNR_EXPAND(expansion, "Unsqueeze", sums, LNR_EXPAND_INTS(expansion, -2));
    }
    lnr_value *steps = LNR_EXPAND(expansion, "Mul", sums, multiplier);
    give_rounded(expansion, lnr_expand_reshape(expansion, steps, shape));
}

#define FACTORS                                                                                    \
    (LNR_QUANTIZED | LNR_ONLY(LNR_FLOAT8_E4M3FN) | LNR_ONLY(LNR_FLOAT8_E4M3FNUZ) |                 \
     LNR_ONLY(LNR_FLOAT8_E5M2) | LNR_ONLY(LNR_FLOAT8_E5M2FNUZ))

const lnr_op lnr_qlinear_ops[] = {
    {
        .name = "QLinearConv",
        .since = 10,
        .inputs = LNR_FORMALS({"x"}, {"x_scale", LNR_W}, {"x_zero_point"}, {"w", LNR_U},
                              {"w_scale", LNR_W}, {"w_zero_point", LNR_U}, {"y_scale", LNR_W},
                              {"y_zero_point", LNR_V}, {"B", LNR_X, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"y", LNR_V}),
        .types = {LNR_QUANTIZED, LNR_QUANTIZED, LNR_QUANTIZED, LNR_ONLY(LNR_FLOAT32),
                  LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(LNR_CONV_PARAMETERS),
        .upgrade = lnr_window_upgrade,
        .imply_rank = imply_conv_rank,
        .infer = infer_conv,
        .expand = expand_conv,
    },
    {
        .name = "QLinearMatMul",
        .since = 10,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"a"}, {"a_scale", LNR_W}, {"a_zero_point"}, {"b", LNR_U},
                              {"b_scale", LNR_W}, {"b_zero_point", LNR_U}, {"y_scale", LNR_W},
                              {"y_zero_point", LNR_V}),
        .outputs = LNR_FORMALS({"y", LNR_V}),
        .types = {FACTORS, FACTORS, FACTORS, LNR_FLOATS & ~LNR_ONLY(LNR_FLOAT64)},
        .infer = infer_matmul,
        .expand = expand_matmul,
    },
    {0},
};
