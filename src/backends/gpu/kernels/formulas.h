// What each element-wise operator does to one element. The host reads only the names.
//
// A formula sees its operands as the words `a`, `b` and `c`, and the first two as the floats `x`
// and `y`. It is also given `type` and `source`, as in chain.h, the settings `alpha` and `beta`,
// and `faults`. The functions are those of formulas.cl.
//
// The interpreter has a copy of a SHORT formula for each lane, and loops over a LONG one.

#ifndef LNR_BACKENDS_GPU_KERNELS_FORMULAS_H
#define LNR_BACKENDS_GPU_KERNELS_FORMULAS_H

// clang-format off

// These give a float.
#define REAL_FORMULAS(F)                                                                           \
    F(add, SHORT, x + y)                                                                           \
    F(subtract, SHORT, x - y)                                                                      \
    F(multiply, SHORT, rounded_product(x, y))                                                      \
    F(divide, SHORT, x / y)                                                                        \
    F(average, LONG, x / alpha)                                                                    \
    F(remainder, LONG, fmod(x, y))                                                                 \
    F(modulus, LONG, real_modulus(x, y))                                                           \
    F(power, LONG, real_power(x, y))                                                               \
    F(least, SHORT, y < x || isnan(y) ? y : x)                                                     \
    F(greatest, SHORT, x < y || isnan(y) ? y : x)                                                  \
    F(raise, SHORT, x < y ? y : x)                                                                 \
    F(lower, SHORT, y < x ? y : x)                                                                 \
    F(prelu, SHORT, x < 0.0f ? x * y : x)                                                          \
    F(narrow, SHORT, narrowed(type, x))                                                            \
    F(count, SHORT, a ? 1.0f : 0.0f)                                                               \
    F(abs, SHORT, fabs(x))                                                                         \
    F(negate, SHORT, -x)                                                                           \
    F(sign, SHORT, isnan(x) ? x : (float)((x > 0.0f) - (x < 0.0f)))                                \
    F(floor, SHORT, floor(x))                                                                      \
    F(ceil, SHORT, ceil(x))                                                                        \
    F(round, SHORT, rint(x))                                                                       \
    F(sqrt, LONG, sqrt(x))                                                                         \
    F(reciprocal, LONG, 1.0f / x)                                                                  \
    F(exp, LONG, exp(x))                                                                           \
    F(log, LONG, log(x))                                                                           \
    F(expm1, LONG, expm1(x))                                                                       \
    F(log1p, LONG, log1p(x))                                                                       \
    F(erf, LONG, erf(x))                                                                           \
    F(sin, LONG, sin(x))                                                                           \
    F(cos, LONG, cos(x))                                                                           \
    F(tan, LONG, tan(x))                                                                           \
    F(asin, LONG, asin(x))                                                                         \
    F(acos, LONG, acos(x))                                                                         \
    F(atan, LONG, atan(x))                                                                         \
    F(sinh, LONG, sinh(x))                                                                         \
    F(cosh, LONG, cosh(x))                                                                         \
    F(asinh, LONG, asinh(x))                                                                       \
    F(acosh, LONG, acosh(x))                                                                       \
    F(atanh, LONG, atanh(x))                                                                       \
    F(relu, SHORT, clip(x, 0.0f, INFINITY))                                                        \
    F(thresholded_relu, SHORT, x > alpha ? x : 0.0f)                                               \
    F(shrink, LONG, x < -beta ? x + alpha : x > beta ? x - alpha : 0.0f)                           \
    F(leaky_relu, SHORT, activated(ACTIVATION_LEAKY_RELU, x, alpha, beta))                         \
    F(elu, LONG, activated(ACTIVATION_ELU, x, alpha, beta))                                        \
    F(selu, LONG, beta * activated(ACTIVATION_ELU, x, alpha, beta))                                \
    F(celu, LONG, x < 0.0f ? alpha * expm1(x / alpha) : x)                                         \
    F(sigmoid, LONG, sigmoid(x))                                                                   \
    F(hard_sigmoid, SHORT, activated(ACTIVATION_HARD_SIGMOID, x, alpha, beta))                     \
    F(hard_swish, LONG, activated(ACTIVATION_HARD_SWISH, x, alpha, beta))                          \
    F(swish, LONG, activated(ACTIVATION_SWISH, x, alpha, beta))                                    \
    F(tanh, LONG, tanh(x))                                                                         \
    F(gelu, LONG, activated(ACTIVATION_GELU, x, alpha, beta))                                      \
    F(gelu_tanh, LONG, activated(ACTIVATION_GELU_TANH, x, alpha, beta))                            \
    F(softplus, LONG, softplus(x))                                                                 \
    F(softsign, LONG, x / (1.0f + fabs(x)))                                                        \
    F(mish, LONG, x * tanh(softplus(x)))

// These give a word of any width.
#define WORD_FORMULAS(F)                                                                           \
    F(equal, SHORT, x == y)                                                                        \
    F(less, SHORT, x < y)                                                                          \
    F(at_most, SHORT, x <= y)                                                                      \
    F(greater, SHORT, x > y)                                                                       \
    F(at_least, SHORT, x >= y)                                                                     \
    F(is_nan, SHORT, isnan(x) != 0)                                                                \
    F(is_infinite, SHORT, isinf(x) && (x < 0.0f ? alpha : beta) != 0.0f)                           \
    F(is_not_zero, SHORT, x != 0.0f)                                                               \
    F(any_bit, SHORT, a != 0)                                                                      \
    F(no_bit, SHORT, a == 0)                                                                       \
    F(same_bits, SHORT, a == b)                                                                    \
    F(both, SHORT, a & b)                                                                          \
    F(either, SHORT, a | b)                                                                        \
    F(differ, SHORT, a ^ b)                                                                        \
    F(choose, SHORT, a ? b : c)

// These need words of 64 bits. An integer that they give is then wrapped to its type.
#define WHOLE_FORMULAS(F)                                                                          \
    F(whole_add, SHORT, a + b)                                                                     \
    F(whole_subtract, SHORT, a - b)                                                                \
    F(whole_multiply, SHORT, a * b)                                                                \
    F(whole_divide, LONG, quotient(type, a, b, faults))                                            \
    F(whole_remainder, LONG, a - quotient(type, a, b, faults) * b)                                 \
    F(whole_modulus, LONG, whole_modulus(type, a, b, faults))                                      \
    F(whole_power, LONG, whole_power(a, source, b))                                                \
    F(whole_least, SHORT, is_less(type, b, a) ? b : a)                                             \
    F(whole_greatest, SHORT, is_less(type, a, b) ? b : a)                                          \
    F(whole_prelu, LONG, is_negative(type, a) ? a * b : a)                                         \
    F(whole_less, SHORT, is_less(source, a, b))                                                    \
    F(whole_at_most, SHORT, !is_less(source, b, a))                                                \
    F(whole_greater, SHORT, is_less(source, b, a))                                                 \
    F(whole_at_least, SHORT, !is_less(source, a, b))                                               \
    F(whole_abs, LONG, magnitude(type, a))                                                         \
    F(whole_negate, SHORT, -a)                                                                     \
    F(whole_sign, LONG, is_negative(type, a) ? -1 : a != 0)                                        \
    F(whole_relu, LONG, is_negative(type, a) ? 0 : a)                                              \
    F(whole_erf, LONG, whole_erf(type, a))                                                         \
    F(whole_shrink, LONG, whole_shrink(type, a, alpha, beta))                                      \
    F(complement, SHORT, ~a)                                                                       \
    F(shift_left, LONG, b < 64 ? a << b : 0)                                                       \
    F(shift_right, LONG, shifted_right(type, a, b))                                                \
    F(wrap, SHORT, a)                                                                              \
    F(truncate, LONG, truncated(type, x))                                                          \
    F(convert, LONG, word_of(converted(type, source, a)))                                          \
    F(mixed_power, LONG, word_of(mixed_power(x, source, b)))

#define NUMBER_FORMULA_(name, length, expression) FORMULA_##name,

enum {
    FORMULA_NONE,
    FORMULA_LOAD, // Reads an input.
    REAL_FORMULAS(NUMBER_FORMULA_)
    WORD_FORMULAS(NUMBER_FORMULA_)
    WHOLE_FORMULAS(NUMBER_FORMULA_)
};

// clang-format on

#endif
