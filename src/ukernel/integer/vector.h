// The vector of integers that these micro-kernels are written over. C's operators work on its
// lanes. The header that the build names in LNR_INTEGER_HEADER defines the rest:
//
//   vi_dot(sums, u, s)        adds to each lane the four products of its unsigned bytes in u, each
//                             less DOT_OFFSET, and its signed bytes in s
//   vi_dot_quick(sums, u, s)  the same, where no two neighbouring products sum to more than 16 bits
//   vi_dot_pairs(sums, a, b)  the same for two signed 16-bit halves, with no offset
//   vi_load_bytes             LANES unsigned bytes, one to a lane
//   vi_store_bytes            of lanes that are from 0 to 255
//   vi_round                  floats that fit, to the nearest integers, and to even ones from half
//   way
//
// LNR_HAS_DOT says that the set has one instruction for `vi_dot`.

#ifndef LNR_UKERNEL_INTEGER_VECTOR_H
#define LNR_UKERNEL_INTEGER_VECTOR_H

#include "ukernel/integer.h"
#include "ukernel/vector.h"

typedef int32_t vi __attribute__((vector_size(sizeof(vf))));
typedef int16_t vi16 __attribute__((vector_size(sizeof(vf))));
typedef uint16_t vu16 __attribute__((vector_size(sizeof(vf))));

#include LNR_INTEGER_HEADER

#define DECLARE(name, ...) void UKERNEL(name)(__VA_ARGS__);
LNR_INTEGER_UKERNELS(DECLARE)
#undef DECLARE

LNR_INLINE vi vi_set(int32_t value) {
    return (vi){0} + value;
}

LNR_INLINE vi vi_load(const void *from) {
    vi value;
    memcpy(&value, from, sizeof value);
    return value;
}

LNR_INLINE void vi_store(void *to, vi value) {
    memcpy(to, &value, sizeof value);
}

// The same four bytes in every lane.
LNR_INLINE vi vi_set_four(const void *from) {
    int32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vi_set(bytes);
}

// Loads `count` bytes, or LANES if that is fewer. The other lanes are zero.
LNR_INLINE vi vi_load_bytes_part(const uint8_t *from, int64_t count) {
    if (count >= LANES) {
        return vi_load_bytes(from);
    }
    uint8_t bytes[LANES] = {0};
    memcpy(bytes, from, (size_t)count % LANES);
    return vi_load_bytes(bytes);
}

LNR_INLINE void vi_store_bytes_part(uint8_t *to, vi value, int64_t count) {
    if (count >= LANES) {
        vi_store_bytes(to, value);
        return;
    }
    uint8_t bytes[LANES];
    vi_store_bytes(bytes, value);
    memcpy(to, bytes, (size_t)count % LANES);
}

LNR_INLINE vf vf_of(vi value) {
    return __builtin_convertvector(value, vf);
}

#endif
