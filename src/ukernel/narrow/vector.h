// The vector of integers that these micro-kernels are written over. C's operators work on its
// lanes. The header that the build names in LNR_NARROW_HEADER defines the rest:
//
//   vi_dot(sums, u, s)        adds to each lane the four products of its unsigned bytes in u, each
//                             less DOT_OFFSET, and its signed bytes in s
//   vi_dot_mild(sums, u, s)   the same, where no two neighbouring products sum to more than 16 bits
//   vi_load_bytes             LANES unsigned bytes, one to a lane
//   vi_store_bytes            the low byte of each lane
//   vi_load_words             LANES unsigned 16-bit words, at any address
//   vi_round                  floats that fit to the nearest integers, with ties to even
//   vf_load_halves            LANES float16s, at any address, and likewise vf_store_halves
//
// With HAS_MASKS it also has vi_load_few_bytes, vi_store_few_bytes and vf_of_nibbles, for which
// there are stand-ins below, and likewise with HAS_MILD_PAIRS vi_dot_mild_pair. With
// HAS_PANEL_STORE it has vi_store_panel. LNR_HAS_DOT says
// that the set has one instruction for `vi_dot`.

#ifndef LNR_UKERNEL_NARROW_VECTOR_H
#define LNR_UKERNEL_NARROW_VECTOR_H

#include "ukernel/narrow.h"
#include "ukernel/vector.h"

typedef int32_t vi __attribute__((vector_size(sizeof(vf))));
typedef uint32_t vu __attribute__((vector_size(sizeof(vf))));
typedef int16_t vi16 __attribute__((vector_size(sizeof(vf))));
typedef uint16_t vu16 __attribute__((vector_size(sizeof(vf))));
typedef uint16_t vwords __attribute__((vector_size(sizeof(vf) / 2)));

#include LNR_NARROW_HEADER

#define DECLARE(name, ...) void UKERNEL(name)(__VA_ARGS__);
LNR_NARROW_UKERNELS(DECLARE)
#undef DECLARE

// How far ahead of a stream of weights its lines are asked for. These were the fastest on Zen 3.
enum { CODES_LOOKAHEAD = 2048, HALVES_LOOKAHEAD = 1024, CACHE_LINE = 64 };

LNR_INLINE void prefetch_ahead(const void *stream, int bytes, uintptr_t lookahead) {
    UNROLLED
    for (int at = 0; at < bytes; at += CACHE_LINE) {
        __builtin_prefetch((const void *)((uintptr_t)stream + lookahead + (uintptr_t)at));
    }
}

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

LNR_INLINE vf vf_of(vi value) {
    return __builtin_convertvector(value, vf);
}

#ifdef HAS_MILD_PAIRS
enum { LIKES_MILD = true };
#else
enum { LIKES_MILD = false };

// Two steps that are mild together, as `lnr_byte_strip` says.
LNR_INLINE vi vi_dot_mild_pair(vi sums, const vi u[2], const vi s[2]) {
    return vi_dot_mild(vi_dot_mild(sums, u[0], s[0]), u[1], s[1]);
}
#endif

#ifndef HAS_MASKS

// The other lanes are zero.
LNR_INLINE vi vi_load_few_bytes(const uint8_t *from, int count) {
    uint8_t bytes[LANES] = {0};
    memcpy(bytes, from, (size_t)count % LANES);
    return vi_load_bytes(bytes);
}

LNR_INLINE void vi_store_few_bytes(uint8_t *to, vi value, int count) {
    uint8_t bytes[LANES];
    vi_store_bytes(bytes, value);
    memcpy(to, bytes, (size_t)count % LANES);
}

// The low four bits of each lane.
LNR_INLINE vf vf_of_nibbles(vi value) {
    return vf_of(value & 15);
}

#endif

// Loads `count` bytes, or LANES if that is fewer.
LNR_INLINE vi vi_load_bytes_part(const uint8_t *from, int64_t count) {
    return count >= LANES ? vi_load_bytes(from) : vi_load_few_bytes(from, (int)count);
}

LNR_INLINE void vi_store_bytes_part(uint8_t *to, vi value, int64_t count) {
    if (count >= LANES) {
        vi_store_bytes(to, value);
    } else {
        vi_store_few_bytes(to, value, (int)count);
    }
}

LNR_INLINE vf vf_dequantize(lnr_coding coding, const uint8_t *from, int64_t count) {
    vi steps = (vi_load_bytes_part(from, count) ^ coding.flip) - coding.zero_point;
    return vf_mul(vf_of(steps), vf_set(coding.scale));
}

// Loads `count` 16-bit floats from element `at` on, or LANES if that is fewer.
LNR_INLINE vf vf_widen(lnr_weight_kind kind, const void *array, int64_t at, int64_t count) {
    const void *from = (const char *)array + 2 * at;
    uint16_t few[LANES] = {0};
    if (count < LANES) {
        from = memcpy(few, from, 2 * ((size_t)count % LANES));
    }
    return kind == LNR_HALVES ? vf_load_halves(from) : (vf)((vu)vi_load_words(from) << 16);
}

#endif
