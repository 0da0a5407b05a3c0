// Between float32 and the codes of 8 bits or the floats of 16.

#include "ukernel/narrow/vector.h"

void UKERNEL(quantize)(lnr_coding coding, const float *x, uint8_t *y, int64_t count) {
    const vf scale = vf_set(coding.scale), lowest = vf_set((float)-coding.zero_point);
    const vf highest = vf_set((float)(UINT8_MAX - coding.zero_point));
    EACH_VECTOR(at, part, count, {
        vf steps = vf_div(vf_load_part(x + at, part), scale);
        steps = vf_min(highest, vf_select(vf_less(lowest, steps), steps, lowest));
        vi_store_bytes_part(y + at, (vi_round(steps) + coding.zero_point) ^ coding.flip, part);
    });
}

void UKERNEL(dequantize)(lnr_coding coding, const uint8_t *x, float *y, int64_t count) {
    EACH_VECTOR(at, part, count, vf_store_part(y + at, vf_dequantize(coding, x + at, part), part););
}

LNR_INLINE void include(vf x, vf *lowest, vf *highest) {
    *lowest = vf_select(vf_less(x, *lowest), x, *lowest);
    *highest = vf_select(vf_less(*highest, x), x, *highest);
}

void UKERNEL(extend_range)(const float *x, int64_t count, float range[2]) {
    enum { WAYS = 4 };
    vf lowest[WAYS], highest[WAYS];
    UNROLLED
    for (int way = 0; way < WAYS; way++) {
        lowest[way] = vf_set(range[0]);
        highest[way] = vf_set(range[1]);
    }
    for (; count >= WAYS * LANES; count -= WAYS * LANES, x += WAYS * LANES) {
        UNROLLED
        for (int way = 0; way < WAYS; way++) {
            include(vf_load(x + way * LANES), &lowest[way], &highest[way]);
        }
    }
    EACH_VECTOR(at, part, count,
                include(vf_keep(vf_load_part(x + at, part), part, NAN), lowest, highest););
    UNROLLED
    for (int way = 1; way < WAYS; way++) {
        *lowest = vf_min(*lowest, lowest[way]);
        *highest = vf_max(*highest, highest[way]);
    }
    range[0] = vf_fold(LNR_BINARY_MIN, *lowest);
    range[1] = vf_fold(LNR_BINARY_MAX, *highest);
}

void UKERNEL(widen)(lnr_weight_kind kind, const void *x, float *y, int64_t count) {
    if (kind == LNR_HALVES) {
        EACH_VECTOR(at, part, count,
                    vf_store_part(y + at, vf_widen(LNR_HALVES, x, at, part), part););
    } else {
        EACH_VECTOR(at, part, count,
                    vf_store_part(y + at, vf_widen(LNR_BRAINS, x, at, part), part););
    }
}

// Rounding could carry a NaN's bits into those of an infinity or a zero.
LNR_INLINE vwords brains_of(vf value) {
    vu bits = (vu)value, rounded = bits + 0x7fff + (bits >> 16 & 1);
    bits = (vu)vf_select(vf_equal(value, value), (vf)rounded, (vf)(bits | 0x400000));
    return __builtin_convertvector(bits >> 16, vwords);
}

void UKERNEL(shorten)(lnr_weight_kind kind, const float *x, void *y, int64_t count) {
    EACH_VECTOR(at, part, count, {
        vwords words;
        if (kind == LNR_HALVES) {
            vf_store_halves(&words, vf_load_part(x + at, part));
        } else {
            words = brains_of(vf_load_part(x + at, part));
        }
        memcpy((char *)y + 2 * at, &words, 2 * (size_t)part);
    });
}
