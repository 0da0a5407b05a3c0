// Operators that map each element of one tensor by itself.

#include "ops/carry.h"
#include "ops/families.h"

// Before opset 11 the bounds were attributes.
static lnr_status *upgrade_clip(lnr_node *node, int64_t opset) {
    const lnr_value *input = lnr_node_input(node, 0);
    if (opset >= 11 || !input) {
        return NULL;
    }
    LNR_TRY(lnr_node_attribute_to_input(node, "min", 1, input->type.dtype));
    return lnr_node_attribute_to_input(node, "max", 2, input->type.dtype);
}

static lnr_status *infer_clip(lnr_infer *infer) {
    LNR_TRY(lnr_infer_scalar(infer, 1));
    LNR_TRY(lnr_infer_scalar(infer, 2));
    return lnr_infer_same_shape(infer);
}

static bool carry_subtracted_from(int64_t minuend, const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *output = &infer->outputs[0];
    if (!lnr_carry_reshape(infer, elements)) {
        return false;
    }
    for (int64_t i = 0; i < lnr_type_count(output); i++) {
        elements[i] = lnr_dim_sub(lnr_dim_of(minuend), elements[i]);
        if (!lnr_carry_fits(elements[i], output->dtype)) {
            return false;
        }
    }
    return true;
}

static bool carry_neg(const lnr_infer *infer, lnr_dim *elements) {
    return carry_subtracted_from(0, infer, elements);
}

static bool carry_not(const lnr_infer *infer, lnr_dim *elements) {
    return carry_subtracted_from(1, infer, elements);
}

static const lnr_formal one_input[] = {{"X", LNR_T}, {0}};
static const lnr_formal same_output[] = {{"Y", LNR_T}, {0}};
static const lnr_formal other_output[] = {{"Y", LNR_U}, {0}};

// The start of a row whose output has the type and shape of its input.
#define MAP(op_name, opset, dtypes)                                                                \
    .name = (op_name), .since = (opset), .flags = LNR_ELEMENTWISE, .inputs = one_input,            \
    .outputs = same_output, .types = {dtypes}, .infer = lnr_infer_same_shape

// The start of a row that asks a question of each float.
#define PREDICATE(op_name, opset)                                                                  \
    .name = (op_name), .since = (opset), .flags = LNR_ELEMENTWISE, .inputs = one_input,            \
    .outputs = other_output, .types = {LNR_ANY_FLOAT, LNR_ONLY(LNR_BOOL)},                         \
    .infer = lnr_infer_same_shape

const lnr_op lnr_unary_ops[] = {
    {MAP("Abs", 1, LNR_NUMBERS)},
    {MAP("Neg", 1, LNR_FLOATS | LNR_SIGNED), .carry = carry_neg},
    {MAP("Sign", 9, LNR_NUMBERS)},
    {MAP("Not", 1, LNR_ONLY(LNR_BOOL)), .carry = carry_not},
    {MAP("BitwiseNot", 18, LNR_INTEGERS)},
    {MAP("Floor", 1, LNR_FLOATS)},
    {MAP("Ceil", 1, LNR_FLOATS)},
    {MAP("Round", 11, LNR_FLOATS)},
    {MAP("Sqrt", 1, LNR_FLOATS)},
    {MAP("Reciprocal", 1, LNR_FLOATS)},
    {MAP("Exp", 1, LNR_FLOATS)},
    {MAP("Log", 1, LNR_FLOATS)},
    {MAP("Expm1", 29, LNR_FLOATS)},
    {MAP("Log1p", 29, LNR_FLOATS)},
    {MAP("Erf", 9, LNR_NUMBERS)}, // Opset 9 allowed integers.
    {MAP("Sin", 7, LNR_FLOATS)},
    {MAP("Cos", 7, LNR_FLOATS)},
    {MAP("Tan", 7, LNR_FLOATS)},
    {MAP("Asin", 7, LNR_FLOATS)},
    {MAP("Acos", 7, LNR_FLOATS)},
    {MAP("Atan", 7, LNR_FLOATS)},
    {MAP("Sinh", 9, LNR_FLOATS)},
    {MAP("Cosh", 9, LNR_FLOATS)},
    {MAP("Tanh", 1, LNR_FLOATS)},
    {MAP("Asinh", 9, LNR_FLOATS)},
    {MAP("Acosh", 9, LNR_FLOATS)},
    {MAP("Atanh", 9, LNR_FLOATS)},
    {PREDICATE("IsNaN", 9)},
    {PREDICATE("IsInf", 10),
     .parameters = LNR_PARAMETERS(LNR_INT("detect_negative", 1), LNR_INT("detect_positive", 1))},
    {MAP("Relu", 1, LNR_FLOATS | LNR_SIGNED)},
    {MAP("LeakyRelu", 1, LNR_FLOATS), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 0.01F))},
    {MAP("ThresholdedRelu", 10, LNR_FLOATS), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1))},
    {MAP("Elu", 1, LNR_FLOATS), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1))},
    {MAP("Celu", 12, LNR_FLOATS), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1))},
    {MAP("Selu", 1, LNR_FLOATS), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1.67326319F),
                                                              LNR_FLOAT("gamma", 1.05070102F))},
    {MAP("Gelu", 20, LNR_FLOATS),
     .parameters = LNR_PARAMETERS(LNR_CHOICE("approximate", "none", "tanh"))},
    {MAP("Sigmoid", 1, LNR_FLOATS)},
    {MAP("HardSigmoid", 1, LNR_FLOATS),
     .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 0.2F), LNR_FLOAT("beta", 0.5F))},
    {MAP("Swish", 24, LNR_FLOATS), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1))},
    {MAP("HardSwish", 14, LNR_FLOATS)},
    {MAP("Softplus", 1, LNR_FLOATS)},
    {MAP("Softsign", 1, LNR_FLOATS)},
    {MAP("Mish", 18, LNR_FLOATS)},
    {MAP("Shrink", 9, LNR_NUMBERS),
     .parameters = LNR_PARAMETERS(LNR_FLOAT("bias", 0), LNR_FLOAT("lambd", 0.5F))},
    {
        .name = "Clip",
        .since = 1,
        .flags = LNR_ELEMENTWISE,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"min", LNR_T, LNR_OMISSIBLE},
                              {"max", LNR_T, LNR_OMISSIBLE}),
        .outputs = same_output,
        .types = {LNR_NUMBERS},
        .upgrade = upgrade_clip,
        .infer = infer_clip,
    },
    {0},
};
