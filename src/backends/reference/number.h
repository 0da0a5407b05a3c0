// A number of any element type, so that one loop serves them all.
//
// Floats are computed in double. Integers are computed exactly, and wrap at 64 bits; storing one
// wraps it further to its type. A bool is the integer 0 or 1.

#ifndef LNR_BACKENDS_REFERENCE_NUMBER_H
#define LNR_BACKENDS_REFERENCE_NUMBER_H

#include "ir/view.h"

// Only uint64 needs LNR_NATURAL: every other integer type fits int64.
typedef enum lnr_number_kind { LNR_REAL, LNR_INTEGER, LNR_NATURAL } lnr_number_kind;

typedef struct lnr_number {
    lnr_number_kind kind;
    union {
        double real;
        int64_t integer;
        uint64_t bits;
    };
} lnr_number;

// Unless one says otherwise, both operands are of one kind.
typedef lnr_number lnr_operation(lnr_number a, lnr_number b);

static inline lnr_number lnr_real(double value) {
    return (lnr_number){LNR_REAL, .real = value};
}

static inline lnr_number lnr_integer(int64_t value) {
    return (lnr_number){LNR_INTEGER, .integer = value};
}

static inline lnr_number_kind lnr_number_kind_of(lnr_dtype dtype) {
    if (lnr_dtype_in(dtype, LNR_ANY_FLOAT)) {
        return LNR_REAL;
    }
    return dtype == LNR_UINT64 ? LNR_NATURAL : LNR_INTEGER;
}

// An integer as a number of the given kind.
static inline lnr_number lnr_number_of(lnr_number_kind kind, int64_t value) {
    return kind == LNR_REAL ? lnr_real((double)value) : (lnr_number){kind, .integer = value};
}

static inline lnr_number lnr_number_load(const lnr_view *view, int64_t offset) {
    lnr_number_kind kind = lnr_number_kind_of(view->dtype);
    return kind == LNR_REAL ? lnr_real(lnr_load_float(view->dtype, view->data, offset))
                            : lnr_number_of(kind, lnr_load_int(view->dtype, view->data, offset));
}

// An array of complex numbers is one of twice as many floats. Any other element is its one part.
typedef struct lnr_parts {
    lnr_dtype dtype;
    int count;
} lnr_parts;

static inline lnr_parts lnr_parts_of(lnr_dtype dtype) {
    if (!lnr_dtype_in(dtype, LNR_COMPLEX)) {
        return (lnr_parts){dtype, 1};
    }
    return (lnr_parts){dtype == LNR_COMPLEX64 ? LNR_FLOAT32 : LNR_FLOAT64, 2};
}

// Converts as Cast does.
void lnr_number_store(const lnr_view *view, int64_t offset, lnr_number number);

double lnr_number_to_double(lnr_number number);

// The least and the greatest value of a type. For a float they are infinite.
lnr_number lnr_number_lowest(lnr_dtype dtype);
lnr_number lnr_number_highest(lnr_dtype dtype);

bool lnr_number_is_nan(lnr_number number);
bool lnr_number_is_negative(lnr_number number);
bool lnr_number_equal(lnr_number a, lnr_number b);
bool lnr_number_less(lnr_number a, lnr_number b);

lnr_number lnr_number_negate(lnr_number number);
lnr_number lnr_number_abs(lnr_number number);

lnr_operation lnr_number_add, lnr_number_subtract, lnr_number_multiply;

// NaN wins.
lnr_operation lnr_number_min, lnr_number_max;

// An integer divisor must not be zero. An integer quotient is truncated. The remainder has the sign
// of `a`, and the modulus that of `b`.
lnr_operation lnr_number_divide, lnr_number_remainder, lnr_number_modulus;

#endif
