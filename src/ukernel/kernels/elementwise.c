// Functions of one and of two elements. The choice of function is made outside the loop.

#include "ukernel/vector_math.h"

LNR_INLINE vf elu(vf x, vf alpha) {
    return vf_select(vf_less(x, vf_zero()), vf_mul(alpha, vf_expm1_negative(vf_min(vf_zero(), x))),
                     x);
}

LNR_INLINE vf apply(lnr_unary_kind kind, vf x, vf alpha, vf beta) {
    switch (kind) {
    case LNR_UNARY_CLIP:
        return vf_clamp(x, alpha, beta);
    case LNR_UNARY_LEAKY_RELU:
        return vf_combine(LNR_BINARY_PRELU, x, alpha);
    case LNR_UNARY_ELU:
        return elu(x, alpha);
    case LNR_UNARY_SELU:
        return vf_mul(elu(x, alpha), beta);
    case LNR_UNARY_SIGMOID:
        return vf_sigmoid(x);
    case LNR_UNARY_HARD_SIGMOID:
        return vf_clamp(vf_fma(x, alpha, beta), vf_zero(), vf_set(1));
    case LNR_UNARY_HARD_SWISH:
        return vf_hard_swish(x);
    case LNR_UNARY_SWISH:
        return vf_div(x, vf_sigmoid_divisor(vf_mul(x, alpha)));
    case LNR_UNARY_TANH:
        return vf_tanh(x);
    case LNR_UNARY_GELU:
        return vf_gelu(x);
    case LNR_UNARY_GELU_TANH:
        return vf_gelu_tanh(x);
    case LNR_UNARY_ABS:
        return vf_abs(x);
    case LNR_UNARY_NEG:
        return vf_xor(x, vf_set(-0.0F));
    case LNR_UNARY_SQRT:
        return vf_sqrt(x);
    case LNR_UNARY_RECIPROCAL:
        return vf_div(vf_set(1), x);
    case LNR_UNARY_SQUARE:
        return vf_mul(x, x);
    case LNR_UNARY_CUBE:
        return vf_mul(vf_mul(x, x), x);
    case LNR_UNARY_EXP:
        return vf_exp(x);
    case LNR_UNARY_LOG:
        return vf_log(x);
    case LNR_UNARY_SIN:
    case LNR_UNARY_COS:
        return vf_wave(kind == LNR_UNARY_COS, x);
    case LNR_UNARY_ATAN:
        return vf_atan(x);
    case LNR_UNARY_SIGN:
        return vf_select(vf_less(vf_zero(), vf_abs(x)), vf_with_sign(vf_set(1), x), vf_abs(x));
    case LNR_UNARY_SOFTSIGN:
        return vf_div(x, vf_add(vf_abs(x), vf_set(1)));
    case LNR_UNARY_SOFTPLUS:
        return vf_softplus(x);
    case LNR_UNARY_MISH:
        return vf_mul(x, vf_tanh(vf_softplus(x)));
    case LNR_UNARY_ROUND:
        return vf_round(x);
    case LNR_UNARY_FLOOR:
        return vf_floor(x);
    case LNR_UNARY_CEIL:
        return vf_xor(vf_floor(vf_xor(x, vf_set(-0.0F))), vf_set(-0.0F));
    default:
        return vf_erf(x);
    }
}

void UKERNEL(unary)(lnr_unary function, const float *x, float *y, int64_t count) {
    const vf alpha = vf_set(function.alpha), beta = vf_set(function.beta);
    UNROLLED
    for (int kind = 0; kind < LNR_UNARY_KINDS; kind++) {
        if (function.kind == (lnr_unary_kind)kind) {
            for (int64_t i = 0; i < count; i += LANES) {
                vf value = vf_load_part(x + i, count - i);
                vf_store_part(y + i, apply((lnr_unary_kind)kind, value, alpha, beta), count - i);
            }
        }
    }
}

LNR_INLINE void combine_row(lnr_binary_kind kind, const float *a, bool a_repeats, const float *b,
                            bool b_repeats, float *y, int64_t count) {
    const vf first_a = vf_set(*a), first_b = vf_set(*b);
    EACH_VECTOR(i, part, count, {
        vf left = a_repeats ? first_a : vf_load_part(a + i, part);
        vf right = b_repeats ? first_b : vf_load_part(b + i, part);
        vf_store_part(y + i, vf_combine(kind, left, right), part);
    });
}

LNR_INLINE void combine_rows(lnr_binary_kind kind, lnr_rows a, lnr_rows b, float *y, int64_t rows,
                             int64_t columns) {
    for (int64_t row = 0; row < rows; row++, y += columns) {
        const float *left = a.data + row * a.stride, *right = b.data + row * b.stride;
        if (a.repeats || b.repeats) {
            combine_row(kind, left, a.repeats, right, b.repeats, y, columns);
        } else {
            combine_row(kind, left, false, right, false, y, columns);
        }
    }
}

void UKERNEL(binary)(lnr_binary_kind kind, lnr_rows a, lnr_rows b, float *y, int64_t rows,
                     int64_t columns) {
    UNROLLED
    for (int candidate = 0; candidate < LNR_BINARY_KINDS; candidate++) {
        if (kind == (lnr_binary_kind)candidate) {
            combine_rows((lnr_binary_kind)candidate, a, b, y, rows, columns);
        }
    }
}

void UKERNEL(blend)(const lnr_blend *blend) {
    const lnr_blend own = *blend;
    EACH_VECTOR(i, part, own.count, {
        vf sum = vf_zero();
        UNROLLED
        for (int term = 0; term < LNR_MAX_BLENDED; term++) {
            if (term < own.terms) {
                sum = vf_fma(vf_load_part(own.x[term] + i, part), vf_set(own.weights[term]), sum);
            }
        }
        vf_store_part(own.y + i, sum, part);
    });
}
