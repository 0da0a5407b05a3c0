// Words, in which a chain holds an element of any type while it computes.
//
// A float of any type is the bits of a float32, a bool is 0 or 1, and an integer is extended to 64
// bits. Without the variant "integers" there are none of those, and a word needs only 32.

#ifndef LNR_BACKENDS_GPU_KERNELS_WORDS_CL
#define LNR_BACKENDS_GPU_KERNELS_WORDS_CL

#include "chain.h"

#ifdef VARIANT_integers
typedef ulong word;

// Extends the low bits of an integer, and leaves any other type as it is.
FUNCTION word wrapped(int type, word a) {
    int spare = type <= TYPE_INT64 ? 64 - 8 * TYPE_SIZE(type) : 0;
    return type >= TYPE_INT8 ? (word)((long)(a << spare) >> spare) : a << spare >> spare;
}
#else
typedef uint word;
#define wrapped(type, a) (a)
#endif

FUNCTION float float_of(word a) {
    return as_float((uint)a);
}

FUNCTION word word_of(float x) {
    return as_uint(x);
}

// From an element as it is stored, which is in the low bits of `bits`.
FUNCTION word decoded(int type, word bits) {
    switch (type) {
    case TYPE_BOOL:
        return (bits & 0xff) != 0;
    case TYPE_FLOAT16:
        return word_of(half_to_float((half_bits)bits));
    case TYPE_BFLOAT16:
        return (uint)bits << 16;
    default:
        return wrapped(type, bits);
    }
}

// The reverse, which rounds to the nearest.
FUNCTION word encoded(int type, word a) {
    switch (type) {
    case TYPE_FLOAT16:
        return float_to_half(float_of(a));
    case TYPE_BFLOAT16:
        return isnan(float_of(a)) ? a >> 16 | 0x40 : (a + 0x7fff + (a >> 16 & 1)) >> 16;
    default:
        return a;
    }
}

// Rounds to a type of float.
FUNCTION float narrowed(int type, float x) {
    return float_of(decoded(type, encoded(type, word_of(x))));
}

#endif
