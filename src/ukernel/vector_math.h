// Exponentials, logarithms, sines and the functions made from them, on vectors. The polynomials are
// minimax fits on the stated intervals. Each function gives NaN for NaN, and is within 4 units in
// the last place; both Gelus of a negative number are within 1e-7.

#ifndef LNR_UKERNEL_VECTOR_MATH_H
#define LNR_UKERNEL_VECTOR_MATH_H

#include "ukernel/vector.h"

#define LOG2_E 1.44269504F

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

// Adding this rounds to an integer, and leaves that integer's biased exponent in the lowest bits.
#define ROUNDER (0x1.8p23F + 127)

// Coefficients from the constant term up.
#define POLYNOMIAL(x, ...)                                                                         \
    vf_polynomial(x, (const float[]){__VA_ARGS__}, LNR_COUNT(((const float[]){__VA_ARGS__})))

LNR_INLINE vf vf_polynomial(vf x, const float *coefficients, int count) {
    vf sum = vf_set(coefficients[count - 1]);
    UNROLLED
    for (int i = count - 2; i >= 0; i--) {
        sum = vf_fma(sum, x, vf_set(coefficients[i]));
    }
    return sum;
}

// Splits e^x into 2^n * (1 + result), and gives n with ROUNDER added.
LNR_INLINE vf vf_exp_parts(vf x, vf *rounded) {
    *rounded = vf_fma(x, vf_set(LOG2_E), vf_set(ROUNDER));
    vf n = vf_sub(*rounded, vf_set(ROUNDER));
    vf r = vf_fma(n, vf_set(-LN2_LOW), vf_fma(n, vf_set(-LN2_HIGH), x)); // Within ln(2)/2 of 0.
    return vf_mul(
        r, POLYNOMIAL(r, 1, 0.5F, 0.166665435F, 0.0416662805F, 0.00836657919F, 0.00139465032F));
}

// For x <= 0. A result too small to be normal is zero, which keeps denormals out of what follows.
LNR_INLINE vf vf_exp_negative(vf x) {
    vf rounded;
    vf excess = vf_exp_parts(vf_max(vf_set(-87.0F), x), &rounded);
    vf scale = vf_select(vf_less(x, vf_set(-87.0F)), vf_zero(), vf_to_exponent(rounded));
    return vf_fma(excess, scale, scale);
}

// e^x - 1 for x <= 0, without the cancellation near zero.
LNR_INLINE vf vf_expm1_negative(vf x) {
    vf rounded;
    vf excess = vf_exp_parts(vf_max(vf_set(-20.0F), x), &rounded);
    vf scale = vf_to_exponent(rounded);
    return vf_fma(excess, scale, vf_sub(scale, vf_set(1)));
}

LNR_INLINE vf vf_exp(vf x) {
    vf rounded;
    vf excess = vf_exp_parts(vf_clamp(x, vf_set(-104.0F), vf_set(89.0F)), &rounded);
    // 2^n is applied in two halves, since near both ends it is not a normal float itself.
    vf half = vf_fma(vf_sub(rounded, vf_set(ROUNDER)), vf_set(0.5F), vf_set(ROUNDER));
    vf rest = vf_add(vf_sub(rounded, half), vf_set(ROUNDER));
    vf scale = vf_to_exponent(half);
    return vf_mul(vf_fma(excess, scale, scale), vf_to_exponent(rest));
}

LNR_INLINE vf vf_log(vf x) {
    vm denormal = vf_less(x, vf_set(0x1p-126F));
    vf normal = vf_select(denormal, vf_mul(x, vf_set(0x1p24F)), x);
    // The exponent's bits, under those of 2^23, make a float that much larger.
    vf exponent = vf_sub(vf_or(vf_from_exponent(normal), vf_set(0x1p23F)),
                         vf_select(denormal, vf_set(0x1p23F + 127 + 24), vf_set(0x1p23F + 127)));
    vf mantissa = vf_or(vf_and(normal, vf_bits(0x007fffff)), vf_set(1));
    vm large = vf_less(vf_set(1.41421356F), mantissa);
    exponent = vf_select(large, vf_add(exponent, vf_set(1)), exponent);
    vf f = vf_sub(vf_select(large, vf_mul(mantissa, vf_set(0.5F)), mantissa), vf_set(1));

    // (ln(1 + f) - f) / f^2, for 1 + f within a factor of sqrt(2) of 1.
    vf curve = POLYNOMIAL(f, -0.499999881F, 0.333333075F, -0.250015229F, 0.200030163F,
                          -0.166111454F, 0.141634494F, -0.132088199F, 0.130049706F, -0.0782348439F);
    vf small = vf_fma(vf_mul(f, f), curve, vf_mul(exponent, vf_set(LN2_LOW)));
    vf result = vf_fma(exponent, vf_set(LN2_HIGH), vf_add(f, small));

    result = vf_select(vf_less(x, vf_set(INFINITY)), result, x);
    result = vf_select(vf_less(x, vf_zero()), vf_set(NAN), result);
    return vf_select(vf_equal(x, vf_zero()), vf_set(-INFINITY), result);
}

// 1 + e^-x, which divides whatever a sigmoid would multiply. It is infinite from x = -88.4 down.
LNR_INLINE vf vf_sigmoid_divisor(vf x) {
    vf rounded;
    vf excess =
        vf_exp_parts(vf_clamp(vf_xor(x, vf_set(-0.0F)), vf_set(-87.0F), vf_set(89.0F)), &rounded);
    return vf_fma(vf_add(excess, vf_set(1)), vf_to_exponent(rounded), vf_set(1));
}

LNR_INLINE vf vf_sigmoid(vf x) {
    return vf_div(vf_set(1), vf_sigmoid_divisor(x));
}

// Adding first makes the gate exactly zero at -3.
LNR_INLINE vf vf_hard_swish(vf x) {
    vf gate = vf_mul(vf_add(x, vf_set(3)), vf_set(1.0F / 6));
    return vf_mul(x, vf_clamp(gate, vf_zero(), vf_set(1)));
}

LNR_INLINE vf vf_tanh(vf x) {
    vf drop = vf_expm1_negative(vf_mul(vf_abs(x), vf_set(-2)));
    return vf_with_sign(vf_div(vf_abs(drop), vf_add(drop, vf_set(2))), x);
}

// The chance that a standard normal variable exceeds t >= 0, to within 1e-7. Past 6, where it is
// below 1e-9, it is zero, so that a product with a large t vanishes too.
LNR_INLINE vf vf_normal_tail(vf t) {
    vf power = POLYNOMIAL(vf_min(vf_set(6), t), -1, -1.15110874F, -0.459177732F, -0.0525898039F,
                          0.0071946336F, -0.000226778575F, -0.000158568932F, 3.8003207e-05F,
                          -3.85487647e-06F, 1.54130106e-07F); // Its logarithm to base 2.
    vf rounded = vf_add(power, vf_set(ROUNDER));
    vf r = vf_sub(power, vf_sub(rounded, vf_set(ROUNDER)));
    vf fraction =
        POLYNOMIAL(r, 1, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151392F, 0.00132647716F);
    return vf_select(vf_less(vf_set(6), t), vf_zero(), vf_mul(fraction, vf_to_exponent(rounded)));
}

LNR_INLINE vf vf_erf(vf x) {
    vf size = vf_abs(x);
    vf near = vf_mul(size, POLYNOMIAL(vf_mul(x, x), 1.12837911F, -0.376125336F, 0.112822302F,
                                      -0.0267819576F, 0.00501622865F, -0.000611129391F));
    vf far = vf_fma(vf_normal_tail(vf_mul(size, vf_set(1.41421356F))), vf_set(-2), vf_set(1));
    return vf_with_sign(vf_select(vf_less(size, vf_set(0.9F)), near, far), x);
}

// From the tail, not from 1 + erf, which cancels for negative x.
LNR_INLINE vf vf_gelu(vf x) {
    vf tail = vf_normal_tail(vf_abs(x));
    return vf_mul(x, vf_select(vf_less(x, vf_zero()), tail, vf_sub(vf_set(1), tail)));
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
LNR_INLINE vf vf_gelu_tanh(vf x) {
    const float factor = 1.59576912F; // 2 * sqrt(2 / pi).
    return vf_div(
        x, vf_sigmoid_divisor(vf_mul(x, POLYNOMIAL(vf_mul(x, x), factor, factor * 0.044715F))));
}

LNR_INLINE vf vf_softplus(vf x) {
    vf small = vf_exp_negative(vf_or(x, vf_set(-0.0F))), sum = vf_add(small, vf_set(1));
    // ln(1 + small) is the logarithm of the rounded sum, and what the rounding lost over that sum.
    vf lost = vf_sub(small, vf_sub(sum, vf_set(1)));
    return vf_add(vf_max(vf_zero(), x), vf_add(vf_log(sum), vf_div(lost, sum)));
}

// To the nearest integer, or of two to the even one. From 2^23 on, every float is one.
LNR_INLINE vf vf_round(vf x) {
    vf size = vf_abs(x), whole = vf_set(0x1p23F);
    return vf_select(vf_less(size, whole), vf_with_sign(vf_sub(vf_add(size, whole), whole), x), x);
}

LNR_INLINE vf vf_floor(vf x) {
    vf nearest = vf_round(x);
    return vf_select(vf_less(x, nearest), vf_sub(nearest, vf_set(1)), nearest);
}

// Past 1, it is pi/2 less the arc tangent of the reciprocal.
LNR_INLINE vf vf_atan(vf x) {
    vf size = vf_abs(x);
    vm steep = vf_less(vf_set(1), size);
    vf t = vf_select(steep, vf_div(vf_set(1), size), size), square = vf_mul(t, t);
    // (atan(t) - t) / t^3, for t from 0 to 1.
    vf curve = POLYNOMIAL(square, -0.333331525F, 0.199937731F, -0.142110556F, 0.106660038F,
                          -0.0755221248F, 0.0432118364F, -0.0163679123F, 0.0029206879F);
    vf angle = vf_fma(vf_mul(t, square), curve, t);
    return vf_with_sign(vf_select(steep, vf_sub(vf_set((float)M_PI_2), angle), angle), x);
}

// The sine or the cosine, by the C library, in the lanes that are not below `limit` in size.
__attribute__((noinline, unused)) static vf vf_far_wave(bool cosine, vf x, float limit, vf near) {
    float angles[LANES], results[LANES];
    vf_store(angles, x);
    vf_store(results, near);
    for (int i = 0; i < LANES; i++) {
        if (!(fabsf(angles[i]) < limit)) {
            results[i] = cosine ? cosf(angles[i]) : sinf(angles[i]);
        }
    }
    return vf_load(results);
}

// sin(x) is (-1)^n sin(x - n pi), and cos(x) is (-1)^n sin(x - (n - 1/2) pi).
LNR_INLINE vf vf_wave(bool cosine, vf x) {
    const float limit = 8192, rounder = 0x1.8p23F;
    const vf size = vf_abs(x), half = vf_set(cosine ? 0.5F : 0);
    vf rounded = vf_add(vf_fma(size, vf_set((float)M_1_PI), half), vf_set(rounder));
    vf n = vf_sub(vf_sub(rounded, vf_set(rounder)), half);
    // Pi in four parts, of which three have so few bits that their products with n are exact.
    vf r = vf_fma(n, vf_set(-0x1.92p1F), size);
    r = vf_fma(n, vf_set(-0x1.fb4p-11F), r);
    r = vf_fma(n, vf_set(-0x1.444p-23F), r);
    r = vf_fma(n, vf_set(-0x1.68c234p-38F), r);

    vf square = vf_mul(r, r); // (sin(r) - r) / r^3, for r within pi/2 of 0:
    vf curve = POLYNOMIAL(square, -0.166666597F, 0.00833306462F, -0.000198094393F, 2.60539946e-06F);
    vm even = vf_equal(vf_and(vf_to_exponent(rounded), vf_set(0x1p-126F)), vf_zero());
    vf sign = vf_select(even, vf_zero(), vf_set(-0.0F));
    sign = cosine ? sign : vf_xor(sign, vf_and(x, vf_set(-0.0F)));
    vf near = vf_xor(vf_fma(vf_mul(r, square), curve, r), sign);

    vf far = vf_select(vf_less(size, vf_set(limit)), vf_zero(), vf_set(1));
    return vf_sum(far) == 0 ? near : vf_far_wave(cosine, x, limit, near);
}

#endif
