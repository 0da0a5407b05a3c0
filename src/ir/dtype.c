// The names and sizes of element types, and conversions between them.

#include "ir/dtype.h"

#include <math.h>
#include <string.h>

#include "ir/minifloat.h"

// Indexed by ONNX's number.
static const struct {
    const char *name;
    int bits;
} dtypes[] = {
    {"unknown", 0},
    {"float32", 32},
    {"uint8", 8},
    {"int8", 8},
    {"uint16", 16},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"string", 8 * sizeof(lnr_string)},
    {"bool", 8},
    {"float16", 16},
    {"float64", 64},
    {"uint32", 32},
    {"uint64", 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16},
    {"float8_e4m3fn", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e5m2", 8},
    {"float8_e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4_e2m1fn", 4},
    {"float8_e8m0fnu", 8},
    {"uint2", 2},
    {"int2", 2},
    {"float6_e2m3fn", 6},
    {"float6_e3m2fn", 6},
};

const char *lnr_dtype_name(lnr_dtype dtype) {
    static const char *const containers[] = {"sequence", "map", "optional"};
    if (lnr_dtype_in(dtype, LNR_CONTAINERS)) {
        return containers[dtype - LNR_SEQUENCE];
    }
    return dtypes[(size_t)dtype < LNR_COUNT(dtypes) ? dtype : 0].name;
}

int lnr_dtype_bits(lnr_dtype dtype) {
    if ((size_t)dtype < LNR_COUNT(dtypes)) {
        return dtypes[dtype].bits;
    }
    return lnr_dtype_in(dtype, LNR_CONTAINERS) ? 8 * sizeof(lnr_tensor *) : 0;
}

size_t lnr_dtype_size(lnr_dtype dtype) {
    return (size_t)(lnr_dtype_bits(dtype) + 7) / 8;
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

bool lnr_same_strings(const lnr_string *a, const lnr_string *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (a[i].size != b[i].size || (a[i].size && memcmp(a[i].data, b[i].data, a[i].size) != 0)) {
            return false;
        }
    }
    return true;
}

static int low_bits(lnr_dtype dtype, int64_t value) {
    return (int)(value & ((1 << dtypes[dtype].bits) - 1));
}

static int64_t load_narrow_int(lnr_dtype dtype, int code) {
    int sign = lnr_dtype_in(dtype, LNR_ANY_SIGNED) ? 1 << (dtypes[dtype].bits - 1) : 0;
    return (low_bits(dtype, code) ^ sign) - sign;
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
    case LNR_BFLOAT16:
        return lnr_minifloat_decode(dtype, ((const uint16_t *)array)[index]);
    case LNR_UINT64:
        return (double)((const uint64_t *)array)[index];
    default:
        return lnr_dtype_in(dtype, LNR_NARROW_FLOATS)
                   ? lnr_minifloat_decode(dtype, ((const uint8_t *)array)[index])
                   : (double)lnr_load_int(dtype, array, index);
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
        if (lnr_dtype_in(dtype, LNR_NARROW_INTEGERS)) {
            return load_narrow_int(dtype, ((const uint8_t *)array)[index]);
        }
        return lnr_dtype_in(dtype, LNR_ANY_FLOAT)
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
    case LNR_BFLOAT16:
        ((uint16_t *)array)[index] =
            (uint16_t)lnr_minifloat_encode(dtype, value, (lnr_rounding){0});
        break;
    case LNR_BOOL:
        ((uint8_t *)array)[index] = value != 0;
        break;
    default:
        if (lnr_dtype_in(dtype, LNR_NARROW_FLOATS)) {
            ((uint8_t *)array)[index] =
                (uint8_t)lnr_minifloat_encode(dtype, value, (lnr_rounding){0});
        } else if (lnr_dtype_in(dtype, LNR_NARROW_INTEGERS)) {
            // ONNX leaves a float out of range undefined. Its tests, like ml_dtypes, make it 0.
            int64_t whole = truncate_to_int(value, false);
            bool fits = load_narrow_int(dtype, low_bits(dtype, whole)) == whole;
            lnr_store_int(dtype, array, index, fits ? whole : 0);
        } else {
            lnr_store_int(dtype, array, index, truncate_to_int(value, dtype == LNR_UINT64));
        }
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
        if (lnr_dtype_in(dtype, LNR_NARROW_INTEGERS)) {
            ((uint8_t *)array)[index] = (uint8_t)low_bits(dtype, value);
        } else if (lnr_dtype_in(dtype, LNR_ANY_FLOAT)) {
            lnr_store_float(dtype, array, index, (double)value);
        }
    }
}

// NOLINTEND(misc-no-recursion)
