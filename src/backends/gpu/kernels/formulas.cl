// Makes a function, formula_<name>, of each line of formulas.h.

#include "activation.cl"
#include "fault.h"
#include "formulas.h"
#include "words.cl"

// Floats ------------------------------------------------------------------------------------------

FUNCTION float activated(int kind, float x, float alpha, float beta) {
    activation_settings with = {kind, alpha, beta};
    return activate(with, x);
}

// log(1 + exp(x)), in a form that cannot overflow.
FUNCTION float softplus(float x) {
    return clip(x, 0.0f, INFINITY) + log1p(exp(-fabs(x)));
}

// The remainder that has the sign of `y`.
FUNCTION float real_modulus(float x, float y) {
    float rest = fmod(x, y);
    if (rest == 0.0f) {
        return copysign(0.0f, y);
    }
    return (rest < 0.0f) != (y < 0.0f) ? rest + y : rest;
}

// Models nearly always square or cube, which `pow` takes dozens of times as long to do.
FUNCTION float real_power(float x, float y) {
    if (y == 2.0f || y == 3.0f) {
        return rounded_product(y == 2.0f ? x : x * x, x);
    }
    return pow(x, y);
}

// Integers ----------------------------------------------------------------------------------------

#ifdef VARIANT_integers

FUNCTION bool is_less(int type, word a, word b) {
    return type == TYPE_UINT64 ? a < b : (long)a < (long)b;
}

FUNCTION bool is_negative(int type, word a) {
    return is_less(type, a, 0);
}

// A comparison and a negation would become an intrinsic that Oclgrind lacks.
FUNCTION word magnitude(int type, word a) {
    return type == TYPE_UINT64 ? a : (word)max((long)a, (long)-a);
}

// Magnitudes are divided, so that the least integer over -1 wraps where it would have trapped.
FUNCTION word quotient(int type, word a, word b, GLOBAL int *faults) {
    if (b == 0) {
        atomic_max(faults, FAULT_DIVISION_BY_ZERO);
        return 0;
    }
    word size = magnitude(type, a) / magnitude(type, b);
    return is_negative(type, a) != is_negative(type, b) ? -size : size;
}

FUNCTION word whole_modulus(int type, word a, word b, GLOBAL int *faults) {
    word rest = a - quotient(type, a, b, faults) * b;
    return rest != 0 && is_negative(type, rest) != is_negative(type, b) ? rest + b : rest;
}

FUNCTION word whole_power(word base, int exponent_type, word exponent) {
    if (is_negative(exponent_type, exponent) && base != 1 && (long)base != -1) {
        return 0;
    }
    word result = 1;
    for (; exponent != 0; exponent >>= 1) {
        result *= exponent & 1 ? base : 1;
        base *= base;
    }
    return result;
}

// A float to the power of an integer, whose parity would not survive as a float.
FUNCTION float mixed_power(float x, int exponent_type, word exponent) {
    float size = (float)magnitude(exponent_type, exponent);
    float result = real_power(fabs(x), is_negative(exponent_type, exponent) ? -size : size);
    return exponent & 1 ? copysign(result, x) : result;
}

// A negative distance shifts every bit out, as one that is too long does.
FUNCTION word shifted_right(int type, word a, word distance) {
    word signs = is_negative(type, a) ? ~(word)0 : 0;
    return distance < 64 ? ((a ^ signs) >> distance) ^ signs : signs;
}

// Saturates at 64 bits, and takes NaN to 0.
FUNCTION word truncated(int type, float x) {
    const float two_to_63 = 9223372036854775808.0f;
    if (type == TYPE_UINT64 && x >= two_to_63) {
        return x < 2.0f * two_to_63 ? (word)x : ULONG_MAX;
    }
    if (fabs(x) < two_to_63) {
        return (word)(long)x;
    }
    return isnan(x) ? 0 : x < 0.0f ? (word)LONG_MIN : (word)LONG_MAX;
}

// An integer as a float of the given type.
FUNCTION float converted(int type, int source, word a) {
    word size = magnitude(source, a);
    float x = (float)size;
    // Rounding to float32 must not make a tie for bfloat16 of what was none.
    if (type == TYPE_BFLOAT16 && (as_uint(x) & 0xffff) == 0x8000 && (word)x != size) {
        x = as_float((word)x < size ? as_uint(x) + 1 : as_uint(x) - 1);
    }
    return narrowed(type, is_negative(source, a) ? -x : x);
}

// The result is truncated, and it is from 6 on that a double cannot tell it from 1.
FUNCTION word whole_erf(int type, word a) {
    return magnitude(type, a) < 6 ? 0 : is_negative(type, a) ? ~(word)0 : 1;
}

FUNCTION word whole_shrink(int type, word a, float bias, float threshold) {
    // An integer exceeds a float if it exceeds its floor.
    long bound = (long)truncated(TYPE_INT64, floor(threshold));
    long value = type == TYPE_UINT64 && (long)a < 0 ? LONG_MAX : (long)a;
    bool is_below = bound == LONG_MIN || value < -bound;
    if (isnan(threshold) || (!is_below && value <= bound)) {
        return 0;
    }
    float amount = is_below ? bias : -bias;
    word moved = a + truncated(TYPE_INT64, floor(amount));
    return moved + (amount != floor(amount) && (long)moved < 0);
}

#endif

// The formulas ------------------------------------------------------------------------------------

#define DEFINE_FORMULA(function, result)                                                           \
    FUNCTION word function(int type, int source, float alpha, float beta, GLOBAL int *faults,      \
                           word a, word b, word c) {                                               \
        float x = float_of(a), y = float_of(b);                                                    \
        (void)x, (void)y;                                                                          \
        return result;                                                                             \
    }

#define DEFINE_REAL(name, length, expression) DEFINE_FORMULA(formula_##name, word_of(expression))
#define DEFINE_WORD(name, length, expression) DEFINE_FORMULA(formula_##name, (word)(expression))
#define DEFINE_WHOLE(name, length, expression)                                                     \
    DEFINE_FORMULA(formula_##name, wrapped(type, expression))

REAL_FORMULAS(DEFINE_REAL)
WORD_FORMULAS(DEFINE_WORD)
#ifdef VARIANT_integers
WHOLE_FORMULAS(DEFINE_WHOLE)
#endif
