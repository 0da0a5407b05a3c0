// Between floats and codes of 8 bits.

#include "ukernel/integer/vector.h"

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
    EACH_VECTOR(at, part, count, {
        vi steps = (vi_load_bytes_part(x + at, part) ^ coding.flip) - coding.zero_point;
        vf_store_part(y + at, vf_mul(vf_of(steps), vf_set(coding.scale)), part);
    });
}
