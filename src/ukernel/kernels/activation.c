// The activations that follow a sum of products. That sum's rounding errors are in proportion to
// its size, so these are judged by absolute error too, which allows shorter formulas than those of
// vector_math.h.

#include "ukernel/vector_math.h"

// Each formula is one long chain of dependent steps, longer than a CPU looks ahead. So several
// vectors take every step together.
enum { CHAINS = 4 };

#define EACH(i) UNROLLED for (int i = 0; i < count; i++)

// x / (1 + 2^power). For r within 1/2 of 0, 2^r is close to (even + r) / (even - r), and that
// division merges with the one that is needed anyway.
LNR_INLINE void gate(vf *x, const vf *power, int count) {
    vf rounded[CHAINS], r[CHAINS], even[CHAINS];
    EACH (i) {
        r[i] = vf_clamp(power[i], vf_set(-64), vf_set(128)); // 2^128 is infinity.
        rounded[i] = vf_add(r[i], vf_set(ROUNDER));
    }
    EACH (i) {
        r[i] = vf_sub(r[i], vf_sub(rounded[i], vf_set(ROUNDER)));
    }
    EACH (i) {
        even[i] = POLYNOMIAL(vf_mul(r[i], r[i]), 2.88540797F, 0.115236896F);
    }
    EACH (i) {
        vf below = vf_sub(even[i], r[i]), above = vf_add(even[i], r[i]);
        x[i] = vf_mul(x[i], vf_div(below, vf_fma(above, vf_to_exponent(rounded[i]), below)));
    }
}

// The chance that a standard normal variable exceeds t >= 0 is close to 1 / (2 p(t)^8), where p is
// a polynomial. It vanishes for a large t with no test.
LNR_INLINE void gelu(vf *x, int count) {
    static const float coefficients[] = {
        1.0F,           0.0997349769F,   0.0447691791F,    0.00864829775F, 0.000900798768F,
        0.00017195307F, 7.24334386e-05F, -1.13994593e-05F, 2.47876301e-06F};
    const vf half = vf_set(0.5F);
    vf p[CHAINS];
    EACH (i) {
        p[i] = vf_set(coefficients[LNR_COUNT(coefficients) - 1]);
    }
    UNROLLED
    for (int term = LNR_COUNT(coefficients) - 2; term >= 0; term--) {
        EACH (i) {
            p[i] = vf_fma(p[i], vf_abs(x[i]), vf_set(coefficients[term]));
        }
    }
    UNROLLED
    for (int squaring = 0; squaring < 3; squaring++) {
        EACH (i) {
            p[i] = vf_mul(p[i], p[i]);
        }
    }
    EACH (i) {
        x[i] = vf_mul(x[i], vf_add(half, vf_with_sign(vf_sub(half, vf_div(half, p[i])), x[i])));
    }
}

LNR_INLINE void apply(lnr_unary_kind kind, float alpha, vf *x, int count) {
    const float factor = -1.59576912F * LOG2_E; // As in vf_gelu_tanh.
    vf power[CHAINS];
    switch (kind) {
    case LNR_UNARY_HARD_SWISH:
        EACH (i) {
            x[i] = vf_hard_swish(x[i]);
        }
        break;
    case LNR_UNARY_SWISH:
        EACH (i) {
            power[i] = vf_mul(x[i], vf_set(-LOG2_E * alpha));
        }
        gate(x, power, count);
        break;
    case LNR_UNARY_GELU_TANH:
        EACH (i) {
            power[i] = vf_mul(x[i], POLYNOMIAL(vf_mul(x[i], x[i]), factor, factor * 0.044715F));
        }
        gate(x, power, count);
        break;
    default:
        gelu(x, count);
    }
}

LNR_INLINE void apply_to_all(lnr_unary_kind kind, float alpha, float *x, int64_t floats) {
    vf values[CHAINS];
    const int count = CHAINS;
    for (; floats >= CHAINS * LANES; floats -= CHAINS * LANES, x += CHAINS * LANES) {
        EACH (i) {
            values[i] = vf_load(x + i * LANES);
        }
        apply(kind, alpha, values, CHAINS);
        EACH (i) {
            vf_store(x + i * LANES, values[i]);
        }
    }
    for (int64_t i = 0; i < floats; i += LANES) {
        values[0] = vf_load_part(x + i, floats - i);
        apply(kind, alpha, values, 1);
        vf_store_part(x + i, values[0], floats - i);
    }
}

void UKERNEL(activate)(lnr_unary function, float *x, int64_t count) {
    switch (function.kind) {
    case LNR_UNARY_HARD_SWISH:
        apply_to_all(LNR_UNARY_HARD_SWISH, 0, x, count);
        break;
    case LNR_UNARY_SWISH:
        apply_to_all(LNR_UNARY_SWISH, function.alpha, x, count);
        break;
    case LNR_UNARY_GELU:
        apply_to_all(LNR_UNARY_GELU, 0, x, count);
        break;
    case LNR_UNARY_GELU_TANH:
        apply_to_all(LNR_UNARY_GELU_TANH, 0, x, count);
        break;
    default:
        UKERNEL(unary)(function, x, x, count);
    }
}
