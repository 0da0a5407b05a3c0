// Floats of 16 bits and fewer, which C has no types for.

#ifndef LNR_IR_MINIFLOAT_H
#define LNR_IR_MINIFLOAT_H

#include "ir/dtype.h"

#define LNR_MINIFLOATS (LNR_HALF_FLOATS | LNR_NARROW_FLOATS)

// How float8_e8m0fnu, which has only powers of two, takes a magnitude between two of them. Every
// other type rounds to the nearest, and to an even one from half way.
typedef enum lnr_power_rounding {
    LNR_POWER_ABOVE,
    LNR_POWER_BELOW,
    LNR_POWER_NEAREST,
} lnr_power_rounding;

// Cast's attributes. All zeros gives their defaults.
typedef struct lnr_rounding {
    // Whether an 8-bit float out of range becomes infinite or NaN, rather than the nearest number.
    // A wider one always does, and a narrower one cannot.
    bool overflows;
    lnr_power_rounding power;
} lnr_rounding;

double lnr_minifloat_decode(lnr_dtype dtype, unsigned code);

// Rounds once: going through float would round twice. A type without NaN takes it as zero.
unsigned lnr_minifloat_encode(lnr_dtype dtype, double value, lnr_rounding rounding);

#endif
