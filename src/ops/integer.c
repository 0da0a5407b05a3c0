// The rows of the engine's own operators on 8-bit codes. The rewrites that make them have checked
// the operands that the float layers lack.

#include "ops/integer.h"

#include "ops/conv.h"
#include "ops/families.h"
#include "ops/matmul.h"
#include "ops/operand.h"

lnr_recoding lnr_recoding_of(const lnr_node *node) {
    return (lnr_recoding){
        lnr_node_float(node, "zero_point"),
        lnr_node_float(node, "step"),
        lnr_node_float(node, "step_low"),
        lnr_node_float(node, "step_high"),
        {lnr_node_float(node, "residual_scale"), lnr_node_float(node, "residual_zero_point")},
    };
}

void lnr_recoding_set(lnr_node *node, const lnr_recoding *recoding) {
    lnr_node_set_float(node, "zero_point", recoding->zero_point);
    lnr_node_set_float(node, "step", recoding->step);
    lnr_node_set_float(node, "step_low", recoding->step_low);
    lnr_node_set_float(node, "step_high", recoding->step_high);
    lnr_node_set_float(node, "residual_scale", recoding->residual.scale);
    lnr_node_set_float(node, "residual_zero_point", recoding->residual.zero_point);
}

static void take_type(lnr_infer *infer) {
    infer->outputs[0].dtype = (lnr_dtype)lnr_node_int(infer->node, "to");
}

static lnr_status *infer_quantize(lnr_infer *infer) {
    take_type(infer);
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_matmul(lnr_infer *infer) {
    take_type(infer);
    return lnr_infer_fused_matmul(infer);
}

static lnr_status *infer_conv(lnr_infer *infer) {
    take_type(infer);
    return lnr_infer_fused_conv(infer);
}

#define FLOAT LNR_ONLY(LNR_FLOAT32)
#define CODING_PARAMETERS LNR_FLOAT("scale", 1), LNR_FLOAT("zero_point", 0)

static const lnr_formal layer_inputs[] = {
    {"X"},
    {"W", LNR_U},
    {"bias", LNR_V, LNR_OMISSIBLE},
    {"residual", LNR_X, LNR_OMISSIBLE | LNR_UNTIED},
    {"X_zero", LNR_T, LNR_OMISSIBLE},
    {"W_zero", LNR_U, LNR_OMISSIBLE},
    {"offsets", LNR_W, LNR_OMISSIBLE},
    {"scales", LNR_V, LNR_OMISSIBLE},
    {0},
};

#define LAYER(op_name, ...)                                                                        \
    .name = (op_name), .inputs = layer_inputs, .outputs = LNR_FORMALS({"Y", LNR_Y}),               \
    .types = {LNR_QUANTIZED,                                                                       \
              LNR_QUANTIZED,                                                                       \
              FLOAT,                                                                               \
              LNR_ONLY(LNR_INT32),                                                                 \
              LNR_QUANTIZED | FLOAT,                                                               \
              LNR_QUANTIZED | FLOAT | LNR_ONLY(LNR_INT32)},                                        \
    .parameters = LNR_PARAMETERS(__VA_ARGS__, LNR_ACTIVATION_PARAMETERS, LNR_INT("to", LNR_INT32), \
                                 LNR_MAYBE("zero_point", FLOAT), LNR_MAYBE("step", FLOAT),         \
                                 LNR_MAYBE("step_low", FLOAT), LNR_MAYBE("step_high", FLOAT),      \
                                 LNR_MAYBE("residual_scale", FLOAT),                               \
                                 LNR_MAYBE("residual_zero_point", FLOAT))

const lnr_op lnr_integer_ops[] = {
    {
        .name = "lanner.Quantize",
        .flags = LNR_ELEMENTWISE | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {FLOAT, LNR_QUANTIZED},
        .parameters = LNR_PARAMETERS(CODING_PARAMETERS, LNR_NEEDS("to", INT)),
        .infer = infer_quantize,
    },
    {
        .name = "lanner.Dequantize",
        .flags = LNR_ELEMENTWISE,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_QUANTIZED, FLOAT},
        .parameters = LNR_PARAMETERS(CODING_PARAMETERS),
        .infer = lnr_infer_same_shape,
    },
    {LAYER("lanner.IntegerMatMul", LNR_INT("transB", 0)), .infer = infer_matmul},
    {LAYER("lanner.IntegerConv", LNR_CONV_PARAMETERS), .infer = infer_conv},
    {0},
};
