// From sums of products of codes to floats, or to codes again. Nothing here fuses a multiplication
// with an addition, so that every instruction set gives the same bits.

#include "ukernel/narrow/vector.h"

LNR_INLINE vf scaled(const lnr_rescaling *r, int64_t row, int at) {
    vf sums = vf_of(vi_load(r->sums + row * PANEL_WIDTH + at));
    return vf_add(vf_mul(sums, vf_load(r->scales + at)), vf_load(r->bias + at));
}

void UKERNEL(sums_to_floats)(const lnr_rescaling *rescaling) {
    const lnr_rescaling r = *rescaling; // A copy, which the stores cannot be thought to change.
    for (int64_t row = 0; row < r.rows; row++) {
        EACH_VECTOR(at, part, r.columns, {
            const int64_t offset = row * r.stride + at;
            vf value = scaled(&r, row, (int)at);
            if (r.residual) {
                value = vf_add(value, vf_load_part((const float *)r.residual + offset, part));
            }
            value = vf_clamp(value, vf_set(r.low), vf_set(r.high));
            vf_store_part((float *)r.y + offset, value, part);
        });
    }
}

// A store keeps only the low byte, where adding the flip is the same as toggling it.
LNR_INLINE void store_codes(uint8_t *y, const vi steps[TILE_VECTORS], lnr_coding coding,
                            int64_t columns) {
#ifdef HAS_PANEL_STORE
    if (columns == PANEL_WIDTH) {
        vi_store_panel(y, steps, (uint8_t)(coding.zero_point + coding.flip));
        return;
    }
#endif
    UNROLLED
    for (int at = 0; at < PANEL_WIDTH; at += LANES) {
        if (at < columns) {
            vi_store_bytes_part(y + at, steps[at / LANES] + (coding.zero_point + coding.flip),
                                columns - at);
        }
    }
}

LNR_INLINE void write_codes(const lnr_rescaling r, bool steps, bool adds, int64_t columns) {
    const float lowest = (float)-r.coding.zero_point, highest = lowest + UINT8_MAX;
    const vf low = vf_set(r.low > lowest ? r.low : lowest);
    const vf high = vf_set(r.high < lowest ? lowest : r.high < highest ? r.high : highest);
    for (int64_t row = 0; row < r.rows; row++) {
        vi rounded[TILE_VECTORS] = {0};
        UNROLLED
        for (int at = 0; at < PANEL_WIDTH; at += LANES) {
            if (at >= columns) {
                break;
            }
            const int64_t offset = row * r.stride + at;
            vf value = scaled(&r, row, at);
            if (steps) {
                value = vf_clamp(value, vf_set(r.step_low), vf_set(r.step_high));
                value = vf_mul(vf_of(vi_round(value)), vf_set(r.step));
            }
            if (adds) {
                const uint8_t *residual = (const uint8_t *)r.residual + offset;
                value = vf_add(value, vf_dequantize(r.residual_coding, residual, columns - at));
            }
            rounded[at / LANES] = vi_round(vf_clamp(value, low, high));
        }
        store_codes((uint8_t *)r.y + row * r.stride, rounded, r.coding, columns);
    }
}

LNR_INLINE void choose_steps(const lnr_rescaling *r, int64_t columns) {
    if (r->step != 0 && r->residual) {
        write_codes(*r, true, true, columns);
    } else if (r->step != 0 || r->residual) {
        write_codes(*r, r->step != 0, r->residual != NULL, columns);
    } else {
        write_codes(*r, false, false, columns);
    }
}

void UKERNEL(sums_to_codes)(const lnr_rescaling *rescaling) {
    if (rescaling->columns == PANEL_WIDTH) {
        choose_steps(rescaling, PANEL_WIDTH);
    } else {
        choose_steps(rescaling, rescaling->columns);
    }
}
