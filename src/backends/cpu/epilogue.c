// Translates a fused node's attributes for the micro-kernels.

#include "backends/cpu/epilogue.h"

#include <math.h>

lnr_unary lnr_unary_of(lnr_activation activation) {
    static const lnr_unary_kind kinds[] = {
        [LNR_CLIP] = LNR_UNARY_CLIP,
        [LNR_LEAKY_RELU] = LNR_UNARY_LEAKY_RELU,
        [LNR_ELU] = LNR_UNARY_ELU,
        [LNR_SIGMOID] = LNR_UNARY_SIGMOID,
        [LNR_HARD_SIGMOID] = LNR_UNARY_HARD_SIGMOID,
        [LNR_HARD_SWISH] = LNR_UNARY_HARD_SWISH,
        [LNR_SWISH] = LNR_UNARY_SWISH,
        [LNR_TANH] = LNR_UNARY_TANH,
        [LNR_GELU] = LNR_UNARY_GELU,
        [LNR_GELU_TANH] = LNR_UNARY_GELU_TANH,
    };
    return (lnr_unary){kinds[activation.kind], activation.alpha, activation.beta};
}

lnr_epilogue lnr_epilogue_with(lnr_activation activation) {
    lnr_epilogue epilogue = LNR_NO_EPILOGUE;
    if (activation.kind == LNR_CLIP) {
        epilogue.finish.low = activation.alpha;
        epilogue.finish.high = activation.beta;
    } else if (activation.kind != LNR_NO_ACTIVATION) {
        epilogue.has_activation = true;
        epilogue.activation = lnr_unary_of(activation);
    }
    return epilogue;
}

lnr_epilogue lnr_epilogue_of(const lnr_node *node) {
    const lnr_attribute *alpha = lnr_node_attribute(node, "alpha");
    lnr_epilogue epilogue = lnr_epilogue_with(lnr_fused_activation(node));
    epilogue.finish.alpha = alpha ? alpha->real : 1;
    return epilogue;
}

void lnr_epilogue_activate(const lnr_ukernels *ukernels, const lnr_epilogue *epilogue, float *block,
                           int64_t rows, int64_t columns, int64_t stride) {
    if (!epilogue->has_activation) {
        return;
    }
    if (columns == stride) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        ukernels->activate(epilogue->activation, block + row * stride, columns);
    }
}

void lnr_epilogue_apply(const lnr_ukernels *ukernels, const lnr_epilogue *epilogue,
                        const float *residual, float *sums, int64_t count) {
    const lnr_finish *finish = &epilogue->finish;
    if (residual) {
        ukernels->binary(LNR_BINARY_ADD, (lnr_rows){sums}, (lnr_rows){residual}, sums, 1, count);
    }
    if (finish->low > -INFINITY || finish->high < INFINITY) {
        ukernels->unary((lnr_unary){LNR_UNARY_CLIP, finish->low, finish->high}, sums, sums, count);
    }
    lnr_epilogue_activate(ukernels, epilogue, sums, 1, count, count);
}
