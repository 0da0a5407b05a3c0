// Copies matrices of codes into panels, four rows at a time.

#include "backends/cpu/byte_panels.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/memory.h"

// Fewer codes than this are packed sooner than a sleeping thread wakes.
enum { WORTH_THREADS = 1 << 14 };

// Two weights that add up to no more, times any unsigned bytes, fit 16 bits.
enum { MILDEST_SUM = 128 };

static int64_t head_size(const lnr_byte_panels *panels) {
    return lnr_round_up((2 * panels->width + 2 + panels->most_spares) * (int64_t)sizeof(int32_t),
                        LNR_ALIGNMENT);
}

lnr_byte_panels lnr_byte_panels_of(const lnr_ukernels *ukernels, const lnr_byte_matrices *source) {
    const lnr_matrices *codes = &source->codes;
    lnr_byte_panels panels = {
        lnr_min(ukernels->panel_width, lnr_round_up(codes->columns, ukernels->lanes))};
    panels.count = lnr_ceil_div(codes->columns, panels.width);
    panels.depth = codes->taps * codes->depth / source->run * lnr_round_up(source->run, 4);
    panels.ones_size =
        source->has_zeros ? lnr_round_up(panels.depth * ukernels->lanes, LNR_ALIGNMENT) : 0;
    // A spare step for one pair in four still leaves half of the gain.
    const bool has_pairs = source->pairs_steps && lnr_round_up(source->run, 4) % 8 == 0;
    panels.most_spares = has_pairs ? lnr_min(lnr_ceil_div(panels.depth, 32), LNR_MOST_SPARES) : 0;
    panels.panel_size = head_size(&panels) + (panels.depth + 4 * panels.most_spares) * panels.width;
    panels.matrix_size = panels.count * panels.panel_size;
    panels.size = lnr_saturating_add(
        lnr_saturating_mul(lnr_view_count(&codes->starts), panels.matrix_size), panels.ones_size);
    return panels;
}

lnr_byte_panel lnr_byte_panel_at(const lnr_byte_panels *panels, const void *packed, int64_t index) {
    int8_t *start = (int8_t *)packed + panels->ones_size + index * panels->panel_size;
    int32_t *head = (int32_t *)start;
    int32_t *counts = head + 2 * panels->width;
    return (lnr_byte_panel){head,       head + panels->width, counts,
                            counts + 1, counts + 2,           start + head_size(panels)};
}

typedef struct packing {
    const lnr_byte_matrices *source;
    lnr_byte_panels panels;
    void *packed;
} packing;

// Finds the four rows that are packed from `first` on, and gives how many of them there are.
static int find_quad(const lnr_byte_matrices *source, int64_t first, int64_t offsets[4]) {
    const lnr_matrices *codes = &source->codes;
    int64_t padded = lnr_round_up(source->run, 4), within = first % padded;
    int count = (int)lnr_min(source->run - within, 4);
    for (int i = 0; i < 4; i++) {
        int64_t row = first / padded * source->run + within + lnr_min(i, count - 1);
        offsets[i] = row % codes->depth * codes->depth_stride + row / codes->depth;
    }
    return count;
}

static void pack_codes(const packing *all, const uint8_t *from, int64_t columns,
                       lnr_byte_panel to) {
    const int flip = all->source->codes.starts.dtype == LNR_UINT8 ? 128 : 0;
    const int64_t stride = all->source->codes.column_stride;
    bool is_mild = true;
    for (int64_t first = 0; first < all->panels.depth; first += 4) {
        int64_t offsets[4];
        const int count = find_quad(all->source, first, offsets);
        for (int64_t column = 0; column < columns; column++) {
            const uint8_t *own = from + column * stride;
            const int8_t quad[] = {(int8_t)(own[offsets[0]] ^ flip),
                                   (int8_t)(count > 1 ? own[offsets[1]] ^ flip : 0),
                                   (int8_t)(count > 2 ? own[offsets[2]] ^ flip : 0),
                                   (int8_t)(count > 3 ? own[offsets[3]] ^ flip : 0)};
            const int low = quad[0] + quad[1], high = quad[2] + quad[3];
            memcpy(to.codes + first * all->panels.width + 4 * column, quad, sizeof quad);
            to.totals[column] = (int32_t)((uint32_t)to.totals[column] +
                                          (uint32_t)(low + high - count * to.zeros[column]));
            is_mild &= (abs(low) <= MILDEST_SUM) & (abs(high) <= MILDEST_SUM);
        }
    }
    *to.mild_steps = is_mild;
}

static bool are_mild_together(const int8_t *first, int64_t size) {
    const int8_t *second = first + size;
    bool are_mild = true;
    for (int64_t i = 0; i < size; i += 2) {
        const int sum = first[i] + first[i + 1] + second[i] + second[i + 1];
        const int sizes = abs(first[i]) + abs(first[i + 1]) + abs(second[i]) + abs(second[i + 1]);
        are_mild &= abs(sum) + sizes <= 2 * MILDEST_SUM; // Twice the sum of those of one sign.
    }
    return are_mild;
}

// Where two mild steps are not so together, the second moves to the end and leaves zeros.
static void pair_steps(const lnr_byte_panels *panels, lnr_byte_panel panel) {
    const int64_t size = 4 * panels->width;
    int spares = 0;
    for (int64_t row = 0; row < panels->depth; row += 8) {
        if (!are_mild_together(panel.codes + row * panels->width, size)) {
            if (spares == panels->most_spares) {
                return;
            }
            panel.spare_rows[spares++] = (int32_t)row + 4;
        }
    }
    for (int i = 0; i < spares; i++) {
        int8_t *step = panel.codes + panel.spare_rows[i] * panels->width;
        memcpy(panel.codes + panels->depth * panels->width + i * size, step, (size_t)size);
        memset(step, 0, (size_t)size);
    }
    *panel.mild_steps = 2;
    *panel.spares = spares;
}

static void pack_panels(const void *job, int64_t begin, int64_t end) {
    const packing *all = job;
    const lnr_view *starts = &all->source->codes.starts, *zeros = all->source->zeros;
    const lnr_byte_panels *panels = &all->panels;
    for (int64_t index = begin; index < end; index++) {
        lnr_byte_panel to = lnr_byte_panel_at(panels, all->packed, index);
        int64_t matrix = index / panels->count, first = index % panels->count * panels->width;
        int64_t columns = lnr_min(panels->width, all->source->codes.columns - first);
        memset(to.totals, 0,
               (size_t)(columns < panels->width ? panels->panel_size : head_size(panels)));
        for (int64_t column = 0; column < columns; column++) {
            int64_t at = zeros && lnr_view_count(zeros) > 1
                             ? matrix * all->source->zeros_step + first + column
                             : 0;
            to.zeros[column] = (int32_t)(zeros ? lnr_load_int(zeros->dtype, zeros->data, at) : 0) -
                               (starts->dtype == LNR_UINT8 ? 128 : 0);
        }
        int64_t offset = lnr_view_offset(starts, starts->rank, matrix) +
                         first * all->source->codes.column_stride;
        pack_codes(all, (const uint8_t *)starts->data + offset, columns, to);
        if (*to.mild_steps && panels->most_spares && panels->depth <= INT32_MAX) {
            pair_steps(panels, to);
        }
    }
}

void lnr_pack_bytes(const lnr_ukernels *ukernels, int threads, const lnr_byte_matrices *source,
                    void *packed) {
    packing all = {source, lnr_byte_panels_of(ukernels, source), packed};
    memset(packed, 0, (size_t)all.panels.ones_size);
    for (int64_t first = 0; source->has_zeros && first < all.panels.depth; first += 4) {
        memset((char *)packed + first * ukernels->lanes, 1,
               (size_t)find_quad(source, first, (int64_t[4]){0}));
    }
    lnr_parallel_ranges(all.panels.size < WORTH_THREADS ? 1 : threads,
                        lnr_view_count(&source->codes.starts) * all.panels.count, pack_panels,
                        &all);
}

lnr_status *lnr_pack_byte_weights(lnr_preparation *preparation, const lnr_byte_matrices *source) {
    const lnr_ukernels *ukernels = lnr_cpu_of(preparation->backend)->ukernels;
    preparation->prepared = lnr_arena_allocate(
        preparation->arena, (size_t)lnr_byte_panels_of(ukernels, source).size, 1);
    if (!preparation->prepared) {
        return lnr_out_of_memory();
    }
    lnr_pack_bytes(ukernels, preparation->threads, source, preparation->prepared);
    preparation->absorbed = 1U << 1;
    return NULL;
}
