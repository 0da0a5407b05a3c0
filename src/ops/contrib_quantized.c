// ONNX Runtime's layers with 8-bit weights, and its own names for the two conversions. Each expands
// into standard operators.

#include "ops/contrib_quantized.h"

#include "ops/families.h"
#include "ops/heads.h"
#include "ops/recurrent.h"

static lnr_value *input(const lnr_expansion *expansion, int index) {
    return lnr_node_input(expansion->node, index);
}

// Applies the rule of another operator to some of the inputs.
static lnr_status *infer_as(const char *op_name, const lnr_infer *infer,
                            const lnr_type *const *inputs) {
    return lnr_op_find(op_name)->infer(
        &(lnr_infer){infer->node, inputs, infer->outputs, infer->dims});
}

// Products ----------------------------------------------------------------------------------------

lnr_value *lnr_expand_scaled_product(lnr_expansion *expansion, lnr_coded a, lnr_coded b,
                                     lnr_dtype dtype) {
    lnr_value *sums =
        LNR_EXPAND(expansion, "MatMulInteger", a.codes, b.codes, a.zero_point, b.zero_point);
    lnr_value *a_scale = lnr_expand_cast(expansion, a.scale, LNR_FLOAT32);
    lnr_value *b_scale = lnr_expand_cast(expansion, b.scale, LNR_FLOAT32);
    lnr_value *scales = LNR_EXPAND(expansion, "Mul", a_scale, b_scale);
    sums = lnr_expand_cast(expansion, sums, LNR_FLOAT32);
    return lnr_expand_cast(expansion, LNR_EXPAND(expansion, "Mul", sums, scales), dtype);
}

static lnr_status *infer_product(lnr_infer *infer) {
    return infer_as("MatMul", infer, infer->inputs);
}

static void expand_to_float(lnr_expansion *expansion) {
    enum { A, B, A_SCALE, B_SCALE, A_ZERO_POINT, B_ZERO_POINT, BIAS };
    lnr_value *y = lnr_expand_scaled_product(
        expansion,
        (lnr_coded){input(expansion, A), input(expansion, A_SCALE), input(expansion, A_ZERO_POINT)},
        (lnr_coded){input(expansion, B), input(expansion, B_SCALE), input(expansion, B_ZERO_POINT)},
        expansion->node->outputs[0]->type.dtype);
    lnr_expand_give(expansion, 0, lnr_expand_sum(expansion, y, input(expansion, BIAS)));
}

static void expand_dynamic(lnr_expansion *expansion) {
    enum { A, B, B_SCALE, B_ZERO_POINT, BIAS };
    lnr_value *a[3];
    lnr_expand_several(expansion, "DynamicQuantizeLinear", LNR_INPUTS(input(expansion, A)), NULL, a,
                       3);
    lnr_value *y = lnr_expand_scaled_product(
        expansion, (lnr_coded){a[0], a[1], a[2]},
        (lnr_coded){input(expansion, B), input(expansion, B_SCALE), input(expansion, B_ZERO_POINT)},
        LNR_FLOAT32);
    lnr_expand_give(expansion, 0, lnr_expand_sum(expansion, y, input(expansion, BIAS)));
}

// QGemm -------------------------------------------------------------------------------------------

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, C, Y_SCALE, Y_ZERO_POINT };

static int64_t imply_gemm_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index == A || index == B ? 2 : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_gemm(lnr_infer *infer) {
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_both_or_neither(infer, Y_SCALE, Y_ZERO_POINT));
    const lnr_type *zero = infer->inputs[Y_ZERO_POINT];
    infer->outputs[0].dtype = zero ? zero->dtype : LNR_FLOAT32;
    LNR_TRY(
        infer_as("Gemm", infer, (const lnr_type *[]){infer->inputs[A], infer->inputs[B], NULL}));
    return lnr_infer_stretches_to(infer, C, &infer->outputs[0]);
}

static lnr_value *factor_of(lnr_expansion *expansion, int index, const char *flag) {
    return lnr_node_int(expansion->node, flag)
               ? lnr_expand(expansion, "Transpose", LNR_INPUTS(input(expansion, index)),
                            LNR_WITH(LNR_SET_INTS("perm", 1, 0)))
               : input(expansion, index);
}

static void expand_gemm(lnr_expansion *expansion) {
    lnr_value *a = factor_of(expansion, A, "transA"), *b = factor_of(expansion, B, "transB");
    lnr_value *sums = LNR_EXPAND(expansion, "MatMulInteger", a, b, input(expansion, A_ZERO_POINT),
                                 input(expansion, B_ZERO_POINT));
    sums = lnr_expand_cast(expansion, lnr_expand_sum(expansion, sums, input(expansion, C)),
                           LNR_FLOAT32);
    lnr_value *alpha =
        lnr_expand_scalar(expansion, LNR_FLOAT32, lnr_node_float(expansion->node, "alpha"));
    lnr_value *scales = LNR_EXPAND(expansion, "Mul", alpha, input(expansion, A_SCALE));
    scales = LNR_EXPAND(expansion, "Mul", scales, input(expansion, B_SCALE));
    if (!input(expansion, Y_SCALE)) {
        lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "Mul", sums, scales));
        return;
    }
    scales = LNR_EXPAND(expansion, "Div", scales, input(expansion, Y_SCALE));
    lnr_value *steps = LNR_EXPAND(expansion, "Mul", sums, scales);
    lnr_value *one = lnr_expand_scalar(expansion, LNR_FLOAT32, 1);
    lnr_expand_give(
        expansion, 0,
        LNR_EXPAND(expansion, "QuantizeLinear", steps, one, input(expansion, Y_ZERO_POINT)));
}

// DynamicQuantizeLSTM -----------------------------------------------------------------------------

// Its weights are an LSTM's with their last two axes swapped, and their scales and zero points
// follow the LSTM's inputs.
enum { LSTM_INPUTS = LNR_RECURRENT_PEEPHOLES + 1 };

LNR_DEFINE_RANKS(imply_lstm_rank, 3, 3, 3)

static lnr_status *infer_lstm(lnr_infer *infer) {
    LNR_TRY(lnr_infer_implied_ranks(infer));
    const lnr_type *inputs[LSTM_INPUTS];
    memcpy(inputs, infer->inputs, sizeof inputs);
    const lnr_dim *w = inputs[LNR_RECURRENT_W]->shape, *r = inputs[LNR_RECURRENT_R]->shape;
    inputs[LNR_RECURRENT_W] = LNR_SHAPED(w[0], w[2], w[1]);
    inputs[LNR_RECURRENT_R] = LNR_SHAPED(r[0], r[2], r[1]);
    return infer_as("LSTM", infer, inputs);
}

// A scale or a zero point is for a direction, or for a row of one.
static lnr_value *for_rows(lnr_expansion *expansion, int index) {
    lnr_value *reals = lnr_expand_cast(expansion, input(expansion, index), LNR_FLOAT32);
    return LNR_EXPAND(expansion, "Reshape", reals, LNR_EXPAND_INTS(expansion, 0, -1, 1));
}

static lnr_value *real_weights(lnr_expansion *expansion, int index, int scale) {
    lnr_value *weights = lnr_expand(expansion, "Transpose", LNR_INPUTS(input(expansion, index)),
                                    LNR_WITH(LNR_SET_INTS("perm", 0, 2, 1)));
    weights = lnr_expand_cast(expansion, weights, LNR_FLOAT32);
    weights = LNR_EXPAND(expansion, "Sub", weights, for_rows(expansion, scale + 1));
    return LNR_EXPAND(expansion, "Mul", weights, for_rows(expansion, scale));
}

// The layer is taken in float32, and so without the rounding of its inputs and states.
static void expand_lstm(lnr_expansion *expansion) {
    lnr_value *inputs[LSTM_INPUTS], *outputs[3];
    for (int i = 0; i < LSTM_INPUTS; i++) {
        inputs[i] = input(expansion, i);
    }
    inputs[LNR_RECURRENT_W] = real_weights(expansion, LNR_RECURRENT_W, LSTM_INPUTS);
    inputs[LNR_RECURRENT_R] = real_weights(expansion, LNR_RECURRENT_R, LSTM_INPUTS + 2);
    lnr_attribute attributes[LNR_MOST_SHARED + 1];
    lnr_expand_several(expansion, "LSTM", inputs, LSTM_INPUTS,
                       lnr_shared_attributes(expansion->node, "LSTM", attributes), outputs, 3);
    for (int i = 0; i < 3; i++) {
        lnr_expand_give(expansion, i, outputs[i]);
    }
}

// Conversions -------------------------------------------------------------------------------------

static const char *standard_name(const lnr_node *node) {
    return node->op_name + strlen("com.microsoft.");
}

static lnr_status *infer_conversion(lnr_infer *infer) {
    return infer_as(standard_name(infer->node), infer, infer->inputs);
}

static void expand_conversion(lnr_expansion *expansion) {
    lnr_expand_give(
        expansion, 0,
        lnr_expand_like(expansion, standard_name(expansion->node),
                        LNR_INPUTS(input(expansion, 0), input(expansion, 1), input(expansion, 2))));
}

// Rows --------------------------------------------------------------------------------------------

#define FLOAT LNR_ONLY(LNR_FLOAT32)
#define REALS (FLOAT | LNR_ONLY(LNR_FLOAT16))
#define CODES                                                                                      \
    (LNR_QUANTIZED | LNR_ONLY(LNR_INT16) | LNR_ONLY(LNR_UINT16) | LNR_ONLY(LNR_INT4) |             \
     LNR_ONLY(LNR_UINT4))
#define MAYBE(name, type) {name, type, LNR_OMISSIBLE}

const lnr_op lnr_contrib_quantized_ops[] = {
    {
        .name = "com.microsoft.MatMulIntegerToFloat",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A", LNR_U}, {"B", LNR_V}, {"a_scale"}, {"b_scale"},
                              MAYBE("a_zero_point", LNR_U), MAYBE("b_zero_point", LNR_V),
                              MAYBE("bias", LNR_T)),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {REALS, LNR_QUANTIZED, LNR_QUANTIZED},
        .infer = infer_product,
        .expand = expand_to_float,
    },
    {
        .name = "com.microsoft.DynamicQuantizeMatMul",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"A"}, {"B", LNR_U}, {"b_scale"}, MAYBE("b_zero_point", LNR_U),
                              MAYBE("bias", LNR_T)),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {FLOAT, LNR_QUANTIZED},
        .infer = infer_product,
        .expand = expand_dynamic,
    },
    {
        .name = "com.microsoft.QGemm",
        .inputs = LNR_FORMALS({"A", LNR_U}, {"a_scale"}, {"a_zero_point", LNR_U}, {"B", LNR_V},
                              {"b_scale"}, {"b_zero_point", LNR_V}, MAYBE("C", LNR_W),
                              MAYBE("y_scale", LNR_T), MAYBE("y_zero_point", LNR_X)),
        .outputs = LNR_FORMALS({"Y", LNR_Y}),
        .types = {FLOAT, LNR_QUANTIZED, LNR_QUANTIZED, LNR_ONLY(LNR_INT32), LNR_QUANTIZED,
                  LNR_QUANTIZED | FLOAT},
        .parameters =
            LNR_PARAMETERS(LNR_FLOAT("alpha", 1), LNR_INT("transA", 0), LNR_INT("transB", 0)),
        .imply_rank = imply_gemm_rank,
        .infer = infer_gemm,
        .expand = expand_gemm,
    },
    {
        .name = "com.microsoft.DynamicQuantizeLSTM",
        .inputs = LNR_FORMALS({"X"}, {"W", LNR_U}, {"R", LNR_U}, MAYBE("B", LNR_T),
                              MAYBE("sequence_lens", LNR_V), MAYBE("initial_h", LNR_T),
                              MAYBE("initial_c", LNR_T), MAYBE("P", LNR_T), {"W_scale"},
                              {"W_zero_point", LNR_U}, {"R_scale"}, {"R_zero_point", LNR_U}),
        .outputs = LNR_FORMALS(MAYBE("Y", LNR_T), MAYBE("Y_h", LNR_T), MAYBE("Y_c", LNR_T)),
        .types = {FLOAT, LNR_QUANTIZED, LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(LNR_RECURRENT_PARAMETERS, LNR_INT("input_forget", 0)),
        .imply_rank = imply_lstm_rank,
        .infer = infer_lstm,
        .expand = expand_lstm,
    },
    {
        .name = "com.microsoft.QuantizeLinear",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"x"}, {"y_scale"}, MAYBE("y_zero_point", LNR_U)),
        .outputs = LNR_FORMALS({"y", LNR_U}),
        .types = {REALS, CODES},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 1)),
        .infer = infer_conversion,
        .expand = expand_conversion,
    },
    {
        .name = "com.microsoft.DequantizeLinear",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"x", LNR_U}, {"x_scale"}, MAYBE("x_zero_point", LNR_U)),
        .outputs = LNR_FORMALS({"y"}),
        .types = {REALS, CODES | LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 1)),
        .infer = infer_conversion,
        .expand = expand_conversion,
    },
    {0},
};
