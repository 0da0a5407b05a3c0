// Lays the rows under a depthwise window side by side, so that one dot product takes four of them.

#include "ukernel/narrow/vector.h"

LNR_INLINE int32_t *fill(int32_t *quads, int64_t pixels, int64_t channels, vi padding) {
    for (; pixels > 0; pixels--, quads += PANEL_WIDTH) {
        for (int64_t at = 0; at < channels; at += LANES) {
            vi_store(quads + at, padding);
        }
    }
    return quads;
}

// A row of padding is read from another row, and its bytes are then not kept.
LNR_INLINE void weave(const lnr_interleaving own, const uint8_t *any, int count, int64_t channels,
                      int32_t *quads) {
    const uint8_t *rows[4];
    uint32_t kept = 0;
    UNROLLED
    for (int i = 0; i < count; i++) {
        rows[i] = own.rows[i] ? own.rows[i] : any;
        kept |= own.rows[i] ? 0xffU << 8 * i : 0;
    }
    const uint32_t toggled = (own.coding.flip * 0x01010101U & kept) |
                             ((uint32_t)own.coding.zero_point * 0x01010101U & ~kept);
    for (int64_t pixel = 0; pixel < own.pixels; pixel++, quads += PANEL_WIDTH) {
        UNROLLED
        for (int at = 0; at < PANEL_WIDTH; at += LANES) {
            if (at >= channels) {
                break;
            }
            vu bytes = {0};
            UNROLLED
            for (int i = 0; i < count; i++) {
                bytes |= (vu)vi_load_bytes_part(rows[i] + pixel * own.stride + at, channels - at)
                         << 8 * i;
            }
            vi_store(quads + at, (vi)((bytes & kept) ^ toggled));
        }
    }
}

void UKERNEL(interleave)(const lnr_interleaving *rows) {
    const vi padding = vi_set((int32_t)((uint32_t)rows->coding.zero_point * 0x01010101U));
    const uint8_t *any = NULL;
    for (int i = 0; i < 4; i++) {
        any = rows->rows[i] ? rows->rows[i] : any;
    }
    int32_t *quads = fill(rows->quads, rows->before, rows->channels, padding);
    if (!any) {
        fill(quads, rows->pixels, rows->channels, padding);
    } else if (rows->rows[3]) {
        weave(*rows, any, 4, rows->channels, quads);
    } else if (rows->channels == PANEL_WIDTH) {
        weave(*rows, any, 3, PANEL_WIDTH, quads);
    } else {
        weave(*rows, any, 3, rows->channels, quads);
    }
    fill(quads + rows->pixels * PANEL_WIDTH, rows->after, rows->channels, padding);
}
