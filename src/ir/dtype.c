// The names and sizes of element types, and conversions between them.

#include "ir/dtype.h"

#include <math.h>

// Indexed by ONNX's number.
static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    {"unknown", 0},
    {"float32", 4},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"string", sizeof(lnr_string)},
    {"bool", 1},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4},
    {"uint64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"bfloat16", 2},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"uint4", 1},
    {"int4", 1},
    {"float4_e2m1fn", 1},
    {"float8_e8m0fnu", 1},
    {"uint2", 1},
    {"int2", 1},
    {"float6_e2m3fn", 1},
    {"float6_e3m2fn", 1},
};

const char *lnr_dtype_name(lnr_dtype dtype) {
    static const char *const containers[] = {"sequence", "map", "optional"};
    if (lnr_dtype_in(dtype, LNR_CONTAINERS)) {
        return containers[dtype - LNR_SEQUENCE];
    }
    return dtypes[(size_t)dtype < LNR_COUNT(dtypes) ? dtype : 0].name;
}

size_t lnr_dtype_size(lnr_dtype dtype) {
    if ((size_t)dtype < LNR_COUNT(dtypes)) {
        return dtypes[dtype].size;
    }
    return lnr_dtype_in(dtype, LNR_CONTAINERS) ? sizeof(lnr_tensor *) : 0;
}

lnr_phrase lnr_contents_phrase(lnr_dtype dtype, lnr_contents contents) {
    lnr_phrase phrase = {0};
    lnr_phrase_append(&phrase, "%s", lnr_dtype_name(dtype));
    for (size_t i = 0; i < LNR_COUNT(contents.dtypes) && contents.dtypes[i]; i++) {
        const char *joint = dtype == LNR_MAP                      ? "from"
                            : lnr_dtype_in(dtype, LNR_CONTAINERS) ? "of"
                                                                  : "to";
        dtype = contents.dtypes[i];
        lnr_phrase_append(&phrase, " %s %s", joint, lnr_dtype_name(dtype));
    }
    return phrase;
}

lnr_phrase lnr_dtypes_phrase(lnr_dtypes set) {
    lnr_phrase phrase = {0};
    while (set) {
        lnr_dtype dtype = lnr_dtypes_first(set);
        set &= set - 1;
        const char *joint = !phrase.text[0] ? "" : set ? ", " : " or ";
        lnr_phrase_append(&phrase, "%s%s", joint, lnr_dtype_name(dtype));
    }
    return phrase;
}

// The two 16-bit floats differ only in how many of their bits are the fraction.
enum { FLOAT16_FRACTION = 10, BFLOAT16_FRACTION = 7 };

static double widen(uint16_t bits, int fraction_bits) {
    int top_exponent = (1 << (15 - fraction_bits)) - 1;
    int exponent = bits >> fraction_bits & top_exponent;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude;
    if (exponent == top_exponent) {
        magnitude = fraction ? NAN : INFINITY;
    } else {
        int significand = exponent ? fraction + (1 << fraction_bits) : fraction;
        magnitude =
            ldexp(significand, (exponent ? exponent : 1) - top_exponent / 2 - fraction_bits);
    }
    return bits >> 15 ? -magnitude : magnitude;
}

// Rounds once, straight from double: going through float would round twice.
static uint16_t narrow(double value, int fraction_bits) {
    int top_exponent = (1 << (15 - fraction_bits)) - 1;
    int bias = top_exponent / 2;
    int64_t infinity = (int64_t)top_exponent << fraction_bits;
    int64_t bits = 0;
    if (isnan(value)) {
        bits = infinity | 1 << (fraction_bits - 1);
    } else if (isinf(value)) {
        bits = infinity;
    } else if (value != 0) {
        int exponent = (int)lnr_max(ilogb(value), 1 - bias);
        // The significand's leading one, or a carry out of it, lands in the exponent.
        int64_t significand = llrint(ldexp(fabs(value), fraction_bits - exponent));
        bits = lnr_min(((int64_t)(exponent + bias - 1) << fraction_bits) + significand, infinity);
    }
    return (uint16_t)(bits | (signbit(value) ? 0x8000 : 0));
}

// C leaves a conversion that is out of range undefined, so those are taken to the nearest end.
static int64_t truncate_to_int(double value, bool is_unsigned) {
    if (is_unsigned && value >= 0x1p63) {
        return (int64_t)(value < 0x1p64 ? (uint64_t)value : UINT64_MAX);
    }
    if (fabs(value) < 0x1p63) {
        return (int64_t)value;
    }
    return isnan(value) ? 0 : value < 0 ? INT64_MIN : INT64_MAX;
}

// NOLINTBEGIN(misc-no-recursion): each function hands the other kind of type over once.

double lnr_load_float(lnr_dtype dtype, const void *array, int64_t index) {
    switch (dtype) {
    case LNR_FLOAT32:
        return ((const float *)array)[index];
    case LNR_FLOAT64:
        return ((const double *)array)[index];
    case LNR_FLOAT16:
        return widen(((const uint16_t *)array)[index], FLOAT16_FRACTION);
    case LNR_BFLOAT16:
        return widen(((const uint16_t *)array)[index], BFLOAT16_FRACTION);
    case LNR_UINT64:
        return (double)((const uint64_t *)array)[index];
    default:
        return (double)lnr_load_int(dtype, array, index);
    }
}

int64_t lnr_load_int(lnr_dtype dtype, const void *array, int64_t index) {
    switch (dtype) {
    case LNR_INT64:
    case LNR_UINT64:
        return ((const int64_t *)array)[index];
    case LNR_INT32:
        return ((const int32_t *)array)[index];
    case LNR_UINT32:
        return ((const uint32_t *)array)[index];
    case LNR_INT16:
        return ((const int16_t *)array)[index];
    case LNR_UINT16:
        return ((const uint16_t *)array)[index];
    case LNR_INT8:
        return ((const int8_t *)array)[index];
    case LNR_UINT8:
        return ((const uint8_t *)array)[index];
    case LNR_BOOL:
        return ((const uint8_t *)array)[index] != 0;
    default:
        return lnr_dtype_in(dtype, LNR_FLOATS)
                   ? truncate_to_int(lnr_load_float(dtype, array, index), false)
                   : 0;
    }
}

void lnr_store_float(lnr_dtype dtype, void *array, int64_t index, double value) {
    switch (dtype) {
    case LNR_FLOAT32:
        ((float *)array)[index] = (float)value;
        break;
    case LNR_FLOAT64:
        ((double *)array)[index] = value;
        break;
    case LNR_FLOAT16:
        ((uint16_t *)array)[index] = narrow(value, FLOAT16_FRACTION);
        break;
    case LNR_BFLOAT16:
        ((uint16_t *)array)[index] = narrow(value, BFLOAT16_FRACTION);
        break;
    case LNR_BOOL:
        ((uint8_t *)array)[index] = value != 0;
        break;
    default:
        lnr_store_int(dtype, array, index, truncate_to_int(value, dtype == LNR_UINT64));
    }
}

void lnr_store_int(lnr_dtype dtype, void *array, int64_t index, int64_t value) {
    switch (dtype) {
    case LNR_INT64:
    case LNR_UINT64:
        ((int64_t *)array)[index] = value;
        break;
    case LNR_INT32:
    case LNR_UINT32:
        ((uint32_t *)array)[index] = (uint32_t)value;
        break;
    case LNR_INT16:
    case LNR_UINT16:
        ((uint16_t *)array)[index] = (uint16_t)value;
        break;
    case LNR_INT8:
    case LNR_UINT8:
        ((uint8_t *)array)[index] = (uint8_t)value;
        break;
    case LNR_BOOL:
        ((uint8_t *)array)[index] = value != 0;
        break;
    case LNR_FLOAT32:
        ((float *)array)[index] = (float)value; // Going through double would round twice.
        break;
    default:
        if (lnr_dtype_in(dtype, LNR_FLOATS)) {
            lnr_store_float(dtype, array, index, (double)value);
        }
    }
}

// NOLINTEND(misc-no-recursion)
