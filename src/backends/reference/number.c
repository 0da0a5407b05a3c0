// Arithmetic on numbers of any element type.

#include "backends/reference/number.h"

#include <math.h>

static lnr_number with_bits(lnr_number like, uint64_t bits) {
    return (lnr_number){like.kind, .bits = bits};
}

void lnr_number_store(const lnr_view *view, int64_t offset, lnr_number number) {
    if (number.kind == LNR_REAL) {
        lnr_store_float(view->dtype, view->data, offset, number.real);
    } else if (number.kind == LNR_NATURAL && lnr_dtype_in(view->dtype, LNR_ANY_FLOAT)) {
        // Going through double would round twice.
        double value = view->dtype == LNR_FLOAT32 ? (float)number.bits : (double)number.bits;
        lnr_store_float(view->dtype, view->data, offset, value);
    } else {
        lnr_store_int(view->dtype, view->data, offset, number.integer);
    }
}

double lnr_number_to_double(lnr_number number) {
    if (number.kind == LNR_REAL) {
        return number.real;
    }
    return number.kind == LNR_NATURAL ? (double)number.bits : (double)number.integer;
}

lnr_number lnr_number_highest(lnr_dtype dtype) {
    lnr_number_kind kind = lnr_number_kind_of(dtype);
    if (kind == LNR_REAL) {
        return lnr_real(INFINITY);
    }
    int width = dtype == LNR_BOOL ? 1 : lnr_dtype_bits(dtype);
    return (lnr_number){kind,
                        .bits = UINT64_MAX >> (64 - width + lnr_dtype_in(dtype, LNR_ANY_SIGNED))};
}

lnr_number lnr_number_lowest(lnr_dtype dtype) {
    lnr_number highest = lnr_number_highest(dtype);
    if (highest.kind == LNR_REAL) {
        return lnr_real(-INFINITY);
    }
    return with_bits(highest, lnr_dtype_in(dtype, LNR_ANY_SIGNED) ? ~highest.bits : 0);
}

bool lnr_number_is_nan(lnr_number number) {
    return number.kind == LNR_REAL && isnan(number.real);
}

bool lnr_number_is_negative(lnr_number number) {
    return lnr_number_less(number, lnr_number_of(number.kind, 0));
}

bool lnr_number_equal(lnr_number a, lnr_number b) {
    return a.kind == LNR_REAL ? a.real == b.real : a.bits == b.bits;
}

bool lnr_number_less(lnr_number a, lnr_number b) {
    if (a.kind == LNR_REAL) {
        return a.real < b.real;
    }
    return a.kind == LNR_NATURAL ? a.bits < b.bits : a.integer < b.integer;
}

lnr_number lnr_number_negate(lnr_number number) {
    return number.kind == LNR_REAL ? lnr_real(-number.real) : with_bits(number, -number.bits);
}

lnr_number lnr_number_abs(lnr_number number) {
    if (number.kind == LNR_REAL) {
        return lnr_real(fabs(number.real));
    }
    return lnr_number_is_negative(number) ? lnr_number_negate(number) : number;
}

lnr_number lnr_number_add(lnr_number a, lnr_number b) {
    return a.kind == LNR_REAL ? lnr_real(a.real + b.real) : with_bits(a, a.bits + b.bits);
}

lnr_number lnr_number_subtract(lnr_number a, lnr_number b) {
    return a.kind == LNR_REAL ? lnr_real(a.real - b.real) : with_bits(a, a.bits - b.bits);
}

lnr_number lnr_number_multiply(lnr_number a, lnr_number b) {
    return a.kind == LNR_REAL ? lnr_real(a.real * b.real) : with_bits(a, a.bits * b.bits);
}

lnr_number lnr_number_min(lnr_number a, lnr_number b) {
    return lnr_number_less(b, a) || lnr_number_is_nan(b) ? b : a;
}

lnr_number lnr_number_max(lnr_number a, lnr_number b) {
    return lnr_number_less(a, b) || lnr_number_is_nan(b) ? b : a;
}

lnr_number lnr_number_divide(lnr_number a, lnr_number b) {
    if (a.kind == LNR_REAL) {
        return lnr_real(a.real / b.real);
    }
    if (a.kind == LNR_NATURAL) {
        return with_bits(a, a.bits / b.bits);
    }
    // INT64_MIN / -1 would trap.
    return b.integer == -1 ? lnr_number_negate(a) : lnr_integer(a.integer / b.integer);
}

lnr_number lnr_number_remainder(lnr_number a, lnr_number b) {
    if (a.kind == LNR_REAL) {
        return lnr_real(fmod(a.real, b.real));
    }
    return lnr_number_subtract(a, lnr_number_multiply(lnr_number_divide(a, b), b));
}

lnr_number lnr_number_modulus(lnr_number a, lnr_number b) {
    lnr_number remainder = lnr_number_remainder(a, b);
    if (lnr_number_equal(remainder, lnr_number_of(a.kind, 0))) {
        return a.kind == LNR_REAL ? lnr_real(copysign(0, b.real)) : remainder;
    }
    bool opposed = lnr_number_is_negative(remainder) != lnr_number_is_negative(b);
    return opposed ? lnr_number_add(remainder, b) : remainder;
}
