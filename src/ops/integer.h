// The engine's own operators on 8-bit codes, which only the host runs.
//
// lanner.Quantize, lanner.Dequantize (X) -> Y
//     QuantizeLinear to the type `to`, and DequantizeLinear, with float32 on the other side and one
//     positive `scale` and `zero_point` as attributes. That makes them element-wise.
//
// lanner.IntegerMatMul, lanner.IntegerConv
//         (X, W, bias?, residual?, X_zero?, W_zero?, offsets?, scales?) -> Y
//     lanner.MatMul and lanner.Conv for codes. `X_zero` has one element, and `W_zero`, `offsets`
//     and `scales` one or one for each channel. Y has the type `to`, and is one of these in turn:
//
//         sums  = (X - X_zero) @ (W - W_zero) + offsets                       int32, which wraps
//         reals = activation(step(sums * scales + bias) + residual)           float32
//         codes = saturate(rint(reals) + zero_point)                          int8 or uint8
//
//     Only for codes may there be a `step`, which makes v into rint(clamp(v, step_low, step_high))
//     * step. Their activation is at most a Clip, and their residual is in codes too, with
//     `residual_scale` and `residual_zero_point`. Each operation is rounded to float32.

#ifndef LNR_OPS_INTEGER_H
#define LNR_OPS_INTEGER_H

#include "ops/fused.h"
#include "ops/quantize.h"

// The inputs that follow those of a fused layer.
enum { LNR_X_ZERO_INPUT = 4, LNR_W_ZERO_INPUT, LNR_OFFSETS_INPUT, LNR_SCALES_INPUT };

// False for a NULL node.
static inline bool lnr_is_integer_layer(const lnr_node *node) {
    return lnr_node_is(node, "lanner.IntegerMatMul") || lnr_node_is(node, "lanner.IntegerConv");
}

// Of a lanner.Quantize or a lanner.Dequantize.
static inline lnr_quantization lnr_quantization_of(const lnr_node *node) {
    return (lnr_quantization){lnr_node_float(node, "scale"), lnr_node_float(node, "zero_point")};
}

static inline float lnr_lowest_code(lnr_dtype dtype) {
    return dtype == LNR_INT8 ? INT8_MIN : 0;
}

// The attributes by which an integer layer's sums become codes.
typedef struct lnr_recoding {
    float zero_point;
    float step, step_low, step_high;
    lnr_quantization residual;
} lnr_recoding;

lnr_recoding lnr_recoding_of(const lnr_node *node);
void lnr_recoding_set(lnr_node *node, const lnr_recoding *recoding);

#endif
