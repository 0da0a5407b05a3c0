// What reductions and running totals accumulate: floats, or in the variant `integer`, longs.

#ifndef LNR_BACKENDS_GPU_KERNELS_TOTALS_CL
#define LNR_BACKENDS_GPU_KERNELS_TOTALS_CL

#include "reduce.h"

#ifdef VARIANT_integer
typedef long number;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#define is_nan(x) false
#else
typedef float number;
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define is_nan(x) isnan(x)
#endif

// For an extreme, `detail` settles ties: the least wins. For exponentials, `value` is the largest
// exponent, and `detail` has the bits of their sum in units of the largest.
typedef struct total {
    number value;
    int detail;
} total;

FUNCTION total total_of(number value, int detail) {
    total made = {value, detail};
    return made;
}

#ifdef VARIANT_integer

FUNCTION number read_number(reduce_recipe recipe, const GLOBAL real *x, int i) {
    switch (recipe.integer) {
    case INTEGER_INT64:
        return ((const GLOBAL long *)x)[i];
    case INTEGER_INT32:
        return ((const GLOBAL int *)x)[i];
    case INTEGER_UINT32:
        return ((const GLOBAL uint *)x)[i];
    case INTEGER_INT8:
        return ((const GLOBAL signed char *)x)[i];
    default:
        return ((const GLOBAL uchar *)x)[i];
    }
}

// Sums and products wrap, but the extreme of no elements is the type's own.
FUNCTION number fit(reduce_recipe recipe, number value, long low, long high) {
    return recipe.combine >= COMBINE_LARGEST ? clamp(value, low, high) : value;
}

FUNCTION void write_number(reduce_recipe recipe, GLOBAL real *y, int i, number value) {
    switch (recipe.integer) {
    case INTEGER_INT64:
        ((GLOBAL long *)y)[i] = value;
        break;
    case INTEGER_INT32:
        ((GLOBAL uint *)y)[i] = (uint)fit(recipe, value, INT_MIN, INT_MAX);
        break;
    case INTEGER_UINT32:
        ((GLOBAL uint *)y)[i] = (uint)fit(recipe, value, 0, UINT_MAX);
        break;
    case INTEGER_INT8:
        ((GLOBAL uchar *)y)[i] = (uchar)fit(recipe, value, -128, 127);
        break;
    default:
        ((GLOBAL uchar *)y)[i] =
            (uchar)fit(recipe, value, 0, recipe.integer == INTEGER_BOOL ? 1 : 255);
    }
}

FUNCTION number plus(number a, number b) {
    return (long)((ulong)a + (ulong)b);
}

FUNCTION number times(number a, number b) {
    return (long)((ulong)a * (ulong)b);
}

FUNCTION number take(reduce_recipe recipe, number x) {
    return recipe.take == TAKE_SQUARE               ? times(x, x)
           : recipe.take == TAKE_MAGNITUDE && x < 0 ? times(x, -1)
                                                    : x;
}

FUNCTION number give(reduce_recipe recipe, total all, int count) {
    return recipe.give == GIVE_MEAN && count > 0 ? all.value / count : all.value;
}

#else

#define read_number(recipe, x, i) load(x, i)
#define write_number(recipe, y, i, value) store(y, i, value)
#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))

FUNCTION number take(reduce_recipe recipe, number x) {
    if (recipe.take == TAKE_POWER) {
        return pow(fabs(x), recipe.power);
    }
    return recipe.take == TAKE_SQUARE ? x * x : recipe.take == TAKE_MAGNITUDE ? fabs(x) : x;
}

FUNCTION number give(reduce_recipe recipe, total all, int count) {
    if (recipe.combine == COMBINE_EXPONENTIALS) {
        return all.value + log(as_float(all.detail));
    }
    switch (recipe.give) {
    case GIVE_MEAN:
        return all.value / (float)count;
    case GIVE_SQUARE_ROOT:
        return sqrt(all.value);
    case GIVE_ROOT:
        return pow(all.value, 1.0f / recipe.power);
    case GIVE_LOGARITHM:
        return log(all.value);
    default:
        return all.value;
    }
}

#endif

// As in NumPy, NaN is both the largest and the smallest.
FUNCTION bool beats(int kind, number a, number b) {
    return is_nan(a) ? !is_nan(b) : kind == COMBINE_SMALLEST ? a < b : a > b;
}

FUNCTION total combine(int kind, total a, total b) {
    if (kind <= COMBINE_PRODUCT) {
        return total_of(kind == COMBINE_SUM ? plus(a.value, b.value) : times(a.value, b.value), 0);
    }
    bool b_wins =
        beats(kind, b.value, a.value) || (!beats(kind, a.value, b.value) && b.detail < a.detail);
    total best = b_wins ? b : a;
#ifndef VARIANT_integer
    if (kind == COMBINE_EXPONENTIALS) {
        // Equal infinities have no difference to take.
        total other = b_wins ? a : b;
        float ratio = a.value == b.value ? 1.0f : exp(other.value - best.value);
        best.detail = as_int(as_float(best.detail) + as_float(other.detail) * ratio);
    }
#endif
    return best;
}

FUNCTION total empty_total(int kind) {
    if (kind <= COMBINE_PRODUCT) {
        return total_of(kind == COMBINE_SUM ? 0 : 1, 0);
    }
    return total_of(kind == COMBINE_SMALLEST ? HIGHEST : LOWEST,
                    kind == COMBINE_EXPONENTIALS ? 0 : INT_MAX);
}

FUNCTION total add_element(reduce_recipe recipe, total all, number x, int position) {
    int detail = recipe.combine == COMBINE_EXPONENTIALS ? as_int(1.0f)
                 : recipe.give == GIVE_LAST_POSITION    ? -position
                                                        : position;
    return combine(recipe.combine, all, total_of(take(recipe, x), detail));
}

#endif
