// Converts between double and every small float, by a table of their formats.

#include "ir/minifloat.h"

#include <math.h>
#include <string.h>

// The codes that are not numbers.
typedef enum specials {
    AS_IEEE,              // Those with the top exponent are infinity and NaN.
    NAN_IS_LARGEST,       // The largest magnitude is NaN.
    NAN_IS_NEGATIVE_ZERO, // So zero has one sign.
    NONE,
} specials;

typedef struct format {
    int exponent_bits, fraction_bits, bias;
    specials specials;
} format;

static const format formats[] = {
    [LNR_FLOAT16] = {5, 10, 15, AS_IEEE},
    [LNR_BFLOAT16] = {8, 7, 127, AS_IEEE},
    [LNR_FLOAT8_E4M3FN] = {4, 3, 7, NAN_IS_LARGEST},
    [LNR_FLOAT8_E4M3FNUZ] = {4, 3, 8, NAN_IS_NEGATIVE_ZERO},
    [LNR_FLOAT8_E5M2] = {5, 2, 15, AS_IEEE},
    [LNR_FLOAT8_E5M2FNUZ] = {5, 2, 16, NAN_IS_NEGATIVE_ZERO},
    [LNR_FLOAT6_E2M3] = {2, 3, 1, NONE},
    [LNR_FLOAT6_E3M2] = {3, 2, 3, NONE},
    [LNR_FLOAT4_E2M1] = {2, 1, 1, NONE},
};

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

// float8_e8m0fnu is an exponent alone, without a sign or a zero.
enum { POWER_BIAS = 127, POWER_NAN = 0xff };

static double double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double power_of_two(int exponent) {
    return double_of((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

static unsigned sign_bit(format form) {
    return 1U << (form.exponent_bits + form.fraction_bits);
}

// The code of the largest number. Infinity, if there is one, comes next.
static unsigned largest(format form) {
    unsigned reserved =
        form.specials == AS_IEEE ? 1U << form.fraction_bits : form.specials == NAN_IS_LARGEST;
    return sign_bit(form) - 1 - reserved;
}

// What a normal double's bits have over the code of the same number, shifted into line with them.
static uint64_t rebias(format form) {
    return (uint64_t)(DOUBLE_BIAS - form.bias) << DOUBLE_FRACTION_BITS;
}

static inline double decode(format form, unsigned code) {
    unsigned size = code & (sign_bit(form) - 1);
    bool negative = code & sign_bit(form);
    double magnitude;
    if (size > largest(form)) {
        magnitude = form.specials == AS_IEEE && size == largest(form) + 1 ? INFINITY : NAN;
    } else if (size >> form.fraction_bits) {
        int shift = DOUBLE_FRACTION_BITS - form.fraction_bits;
        magnitude = double_of(((uint64_t)size << shift) + rebias(form));
    } else if (form.specials == NAN_IS_NEGATIVE_ZERO && negative && size == 0) {
        return NAN;
    } else {
        magnitude = size * power_of_two(1 - form.bias - form.fraction_bits);
    }
    return double_of(bits_of(magnitude) | (uint64_t)negative << 63);
}

// The code of a magnitude that is not NaN, as if the exponent had no top.
static inline uint64_t round_magnitude(format form, double magnitude) {
    if (magnitude < power_of_two(1 - form.bias)) {
        return (uint64_t)llrint(magnitude * power_of_two(form.bias - 1 + form.fraction_bits));
    }
    // A carry out of the fraction lands in the exponent, as it should.
    int shift = DOUBLE_FRACTION_BITS - form.fraction_bits;
    uint64_t bits = bits_of(magnitude) - rebias(form);
    uint64_t under_half = ((uint64_t)1 << (shift - 1)) - 1;
    return (bits + under_half + (bits >> shift & 1)) >> shift;
}

static unsigned encode_nan(format form, unsigned sign) {
    switch (form.specials) {
    case AS_IEEE:
        return sign | (largest(form) + 1) | 1U << (form.fraction_bits - 1);
    case NAN_IS_LARGEST:
        return sign | (largest(form) + 1);
    case NAN_IS_NEGATIVE_ZERO:
        return sign_bit(form);
    default:
        return 0;
    }
}

static inline unsigned encode(format form, double value, bool overflows) {
    unsigned sign = signbit(value) ? sign_bit(form) : 0;
    if (isnan(value)) {
        return encode_nan(form, sign);
    }
    uint64_t size = round_magnitude(form, fabs(value));
    if (size <= largest(form)) {
        return size == 0 && form.specials == NAN_IS_NEGATIVE_ZERO ? 0 : sign | (unsigned)size;
    }
    if (!overflows || form.specials == NONE) {
        return sign | largest(form);
    }
    return form.specials == AS_IEEE ? sign | (largest(form) + 1) : encode_nan(form, sign);
}

static unsigned encode_power(double value, lnr_rounding rounding) {
    static const uint64_t one = (uint64_t)1 << DOUBLE_FRACTION_BITS;
    uint64_t carry = rounding.power == LNR_POWER_ABOVE     ? one - 1
                     : rounding.power == LNR_POWER_NEAREST ? one / 2
                                                           : 0;
    int64_t code = (int64_t)((bits_of(fabs(value)) + carry) / one) - DOUBLE_BIAS + POWER_BIAS;
    int64_t nearest = lnr_clamp(code, 0, POWER_NAN - 1);
    return isnan(value) || (rounding.overflows && code != nearest) ? POWER_NAN : (unsigned)nearest;
}

// Whole models are in the 16-bit types, so those two get copies with their formats as constants.

double lnr_minifloat_decode(lnr_dtype dtype, unsigned code) {
    switch (dtype) {
    case LNR_FLOAT16:
        return decode(formats[LNR_FLOAT16], code);
    case LNR_BFLOAT16:
        return decode(formats[LNR_BFLOAT16], code);
    case LNR_FLOAT8_E8M0:
        return code == POWER_NAN ? NAN : power_of_two((int)code - POWER_BIAS);
    default:
        return decode(formats[dtype], code);
    }
}

unsigned lnr_minifloat_encode(lnr_dtype dtype, double value, lnr_rounding rounding) {
    switch (dtype) {
    case LNR_FLOAT16:
        return encode(formats[LNR_FLOAT16], value, true);
    case LNR_BFLOAT16:
        return encode(formats[LNR_BFLOAT16], value, true);
    case LNR_FLOAT8_E8M0:
        return encode_power(value, rounding);
    default:
        return encode(formats[dtype], value, rounding.overflows);
    }
}
