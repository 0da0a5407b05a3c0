// Element types: sets of them, and reading or writing one element of any type.

#ifndef LNR_IR_DTYPE_H
#define LNR_IR_DTYPE_H

#include "base/text.h"
#include "lanner/lanner.h"

// ONNX's numbers take the low bits of a set, and the containers the top three.
typedef uint64_t lnr_dtypes;

#define LNR_ONLY(dtype) ((lnr_dtypes)1 << (dtype) % 64)
#define LNR_FLOATS                                                                                 \
    (LNR_ONLY(LNR_FLOAT16) | LNR_ONLY(LNR_BFLOAT16) | LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_FLOAT64))
#define LNR_HALF_FLOATS (LNR_ONLY(LNR_FLOAT16) | LNR_ONLY(LNR_BFLOAT16))
#define LNR_INDICES (LNR_ONLY(LNR_INT32) | LNR_ONLY(LNR_INT64))
#define LNR_SIGNED (LNR_ONLY(LNR_INT8) | LNR_ONLY(LNR_INT16) | LNR_INDICES)
#define LNR_UNSIGNED                                                                               \
    (LNR_ONLY(LNR_UINT8) | LNR_ONLY(LNR_UINT16) | LNR_ONLY(LNR_UINT32) | LNR_ONLY(LNR_UINT64))
#define LNR_INTEGERS (LNR_SIGNED | LNR_UNSIGNED)
#define LNR_NUMBERS (LNR_FLOATS | LNR_INTEGERS)
#define LNR_NARROW_FLOATS                                                                          \
    (LNR_ONLY(LNR_FLOAT8_E4M3FN) | LNR_ONLY(LNR_FLOAT8_E4M3FNUZ) | LNR_ONLY(LNR_FLOAT8_E5M2) |     \
     LNR_ONLY(LNR_FLOAT8_E5M2FNUZ) | LNR_ONLY(LNR_FLOAT8_E8M0) | LNR_ONLY(LNR_FLOAT6_E2M3) |       \
     LNR_ONLY(LNR_FLOAT6_E3M2) | LNR_ONLY(LNR_FLOAT4_E2M1))
#define LNR_NARROW_INTEGERS                                                                        \
    (LNR_ONLY(LNR_INT4) | LNR_ONLY(LNR_UINT4) | LNR_ONLY(LNR_INT2) | LNR_ONLY(LNR_UINT2))
#define LNR_ANY_FLOAT (LNR_FLOATS | LNR_NARROW_FLOATS)
#define LNR_ANY_SIGNED (LNR_SIGNED | LNR_ONLY(LNR_INT4) | LNR_ONLY(LNR_INT2))
#define LNR_COMPLEX (LNR_ONLY(LNR_COMPLEX64) | LNR_ONLY(LNR_COMPLEX128))

// Those that the functions below can load and store.
#define LNR_REALS (LNR_NUMBERS | LNR_NARROW_FLOATS | LNR_NARROW_INTEGERS | LNR_ONLY(LNR_BOOL))

// Those of ONNX's tensors, and those of its other values.
#define LNR_ANY_DTYPE (LNR_REALS | LNR_COMPLEX | LNR_ONLY(LNR_STRING))
#define LNR_CONTAINERS (LNR_ONLY(LNR_SEQUENCE) | LNR_ONLY(LNR_MAP) | LNR_ONLY(LNR_OPTIONAL))
#define LNR_ANY_VALUE (LNR_ANY_DTYPE | LNR_CONTAINERS)

// Those whose elements point at memory elsewhere.
#define LNR_INDIRECT (LNR_CONTAINERS | LNR_ONLY(LNR_STRING))

static inline bool lnr_dtype_in(lnr_dtype dtype, lnr_dtypes set) {
    bool has_bit =
        (unsigned)dtype < LNR_SEQUENCE % 64 || (dtype >= LNR_SEQUENCE && dtype <= LNR_OPTIONAL);
    return has_bit && (set & LNR_ONLY(dtype));
}

// The lowest member of a set that is not empty.
static inline lnr_dtype lnr_dtypes_first(lnr_dtypes set) {
    int bit = __builtin_ctzll(set);
    return (lnr_dtype)(bit < LNR_SEQUENCE % 64 ? bit : LNR_SEQUENCE / 64 * 64 + bit);
}

// The type that a file names by its number. A container has none.
static inline lnr_dtype lnr_dtype_of_number(int64_t number) {
    return number > 0 && number < LNR_SEQUENCE ? (lnr_dtype)number : LNR_UNKNOWN_DTYPE;
}

// Room for one element of any type. All zeros is the number 0, or an empty string.
typedef union lnr_element {
    double complex128[2];
    lnr_string string;
    float float32;
    uint16_t float16;
    int32_t int32;
    int64_t int64;
} lnr_element;

// The bits that one element uses, which may not fill its bytes.
int lnr_dtype_bits(lnr_dtype dtype);

// What a container holds, as `lnr_port_item_dtype` describes it. All zeros is unknown.
typedef struct lnr_contents {
    lnr_dtype dtypes[3];
} lnr_contents;

// "float32", or "sequence of map from int64 to float32".
lnr_phrase lnr_contents_phrase(lnr_dtype dtype, lnr_contents contents);

// "float16, float32 or float64".
lnr_phrase lnr_dtypes_phrase(lnr_dtypes set);

// Whether two arrays of strings have the same characters.
bool lnr_same_strings(const lnr_string *a, const lnr_string *b, int64_t count);

// Element `index` of an array of one of LNR_REALS, converted as ONNX's Cast converts: floats round
// to the nearest, a float becomes an integer by truncation (NaN gives 0), integers wrap, and a bool
// is whether the value is not zero. A uint64 travels through int64_t with its bits unchanged.
// Any other type loads as 0, and is left as it is by a store.
double lnr_load_float(lnr_dtype dtype, const void *array, int64_t index);
int64_t lnr_load_int(lnr_dtype dtype, const void *array, int64_t index);
void lnr_store_float(lnr_dtype dtype, void *array, int64_t index, double value);
void lnr_store_int(lnr_dtype dtype, void *array, int64_t index, int64_t value);

#endif
