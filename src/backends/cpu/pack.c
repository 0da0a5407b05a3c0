// Copies matrices of any strides into panels.

#include "backends/cpu/pack.h"

#include "backends/cpu/quantize.h"
#include "base/checked.h"

// Fewer floats than this are packed sooner than a sleeping thread wakes.
enum { WORTH_THREADS = 1 << 16 };

enum {
    FEWEST_LANES = 4, // Every panel's width is a multiple of this.
    BUFFERED = 4096,  // The floats that are transposed at once, if they must then be reordered.
    BAND_ROWS = 8,    // The rows of a dense matrix that are read side by side,
    BAND_PANELS = 64, // for so many panels.
};

lnr_panels lnr_panels_of(const lnr_ukernels *ukernels, const lnr_matrices *source) {
    // A matrix of few columns, such as one group of a convolution, is not padded to a whole panel.
    lnr_panels panels = {
        lnr_min(ukernels->panel_width, lnr_round_up(source->columns, ukernels->lanes))};
    lnr_weight_kind kind = lnr_weight_kind_of(source->starts.dtype);
    if (kind) {
        panels.width = ukernels->panel_width;
        panels.packing = (lnr_packing){kind, .block_size = 1, .block_bytes = 2 * panels.width};
    }
    panels.count = lnr_ceil_div(source->columns, panels.width);
    panels.panel_size = source->taps * source->depth * panels.width / (kind ? 2 : 1);
    panels.matrix_size = panels.count * panels.panel_size;
    panels.size = lnr_saturating_mul(lnr_view_count(&source->starts), panels.matrix_size);
    return panels;
}

// For elements of `size` bytes.
static void gather(const lnr_matrices *source, const void *from, int64_t columns, void *to,
                   int64_t width, int64_t size) {
    for (int64_t k = 0; k < source->depth; k++) {
        for (int64_t tap = 0; tap < source->taps; tap++) {
            lnr_copy_row((char *)to + (tap * source->depth + k) * width * size, 1,
                         (const char *)from + (k * source->depth_stride + tap) * size,
                         source->column_stride, columns, size);
        }
    }
}

// A call of memcpy would cost more than such a short row.
static void copy_panel_row(float *to, const lnr_loose_float *from, int64_t width) {
    for (int64_t i = 0; i < width; i += FEWEST_LANES) {
        memcpy(to + i, from + i, FEWEST_LANES * sizeof *to);
    }
}

// For dense columns that have their taps innermost.
static void transpose_taps(const lnr_ukernels *ukernels, const lnr_matrices *source,
                           const lnr_loose_float *from, float *to, int64_t width) {
    float buffer[BUFFERED];
    int64_t rows = source->depth * source->taps, step = BUFFERED / width, k = 0, tap = 0;
    for (int64_t first = 0; first < rows; first += step) {
        int64_t count = lnr_min(step, rows - first);
        ukernels->transpose(from + first, source->column_stride, buffer, width, width, count);
        for (int64_t row = 0; row < count; row++) {
            copy_panel_row(to + (tap * source->depth + k) * width, buffer + row * width, width);
            if (++tap == source->taps) {
                tap = 0;
                k++;
            }
        }
    }
}

// Packs whole panels from dense rows. Going down one panel at a time would take a single line from
// each row, and wait for memory every time.
static void copy_bands(const lnr_matrices *source, const lnr_panels *panels,
                       const lnr_loose_float *from, int64_t count, float *to) {
    const int64_t width = panels->width, stride = source->depth_stride;
    for (int64_t first = 0; first < source->depth; first += BAND_ROWS) {
        const int64_t end = lnr_min(first + BAND_ROWS, source->depth);
        for (int64_t panel = 0; panel < count; panel++) {
            float *target = to + panel * panels->panel_size;
            for (int64_t k = first; k < end; k++) {
                copy_panel_row(target + k * width, from + panel * width + k * stride, width);
            }
        }
    }
}

void lnr_pack_panel(const lnr_ukernels *ukernels, const lnr_matrices *source,
                    const lnr_loose_float *start, int64_t panel, float *packed) {
    lnr_panels panels = lnr_panels_of(ukernels, source);
    int64_t columns = lnr_min(panels.width, source->columns - panel * panels.width);
    const lnr_loose_float *from = start + panel * panels.width * source->column_stride;
    if (columns < panels.width) {
        memset(packed, 0, (size_t)panels.panel_size * sizeof *packed);
    }
    if (source->taps == 1 && source->depth_stride == 1) {
        ukernels->transpose(from, source->column_stride, packed, panels.width, columns,
                            source->depth);
    } else if (source->depth_stride == source->taps && columns == panels.width) {
        transpose_taps(ukernels, source, from, packed, panels.width);
    } else {
        gather(source, from, columns, packed, panels.width, sizeof *packed);
    }
}

typedef struct packing {
    const lnr_ukernels *ukernels;
    const lnr_matrices *source;
    lnr_panels panels;
    float *packed;
} packing;

static void pack_panels(const void *job, int64_t begin, int64_t end) {
    const packing *all = job;
    const lnr_matrices *source = all->source;
    const lnr_panels *panels = &all->panels;
    bool has_dense_rows = source->taps == 1 && source->column_stride == 1;
    int64_t banded = has_dense_rows ? source->columns / panels->width : 0;
    for (int64_t index = begin; index < end;) {
        const lnr_loose_float *start = source->starts.data;
        start += lnr_view_offset(&source->starts, source->starts.rank, index / panels->count);
        float *packed = all->packed + index * panels->panel_size;
        int64_t panel = index % panels->count;
        int64_t count = lnr_min(lnr_min(banded - panel, end - index), BAND_PANELS);
        if (count > 0) {
            copy_bands(source, panels, start + panel * panels->width, count, packed);
        } else {
            lnr_pack_panel(all->ukernels, source, start, panel, packed);
        }
        index += lnr_max(count, 1);
    }
}

static void pack_halves(const void *job, int64_t begin, int64_t end) {
    const packing *all = job;
    const lnr_matrices *source = all->source;
    const lnr_panels *panels = &all->panels;
    for (int64_t index = begin; index < end; index++) {
        int64_t first = index % panels->count * panels->width;
        int64_t offset =
            lnr_view_offset(&source->starts, source->starts.rank, index / panels->count) +
            first * source->column_stride;
        float *packed = all->packed + index * panels->panel_size;
        if (source->columns - first < panels->width) {
            memset(packed, 0, (size_t)panels->panel_size * sizeof *packed);
        }
        gather(source, (const char *)source->starts.data + 2 * offset,
               lnr_min(panels->width, source->columns - first), packed, panels->width, 2);
    }
}

void lnr_pack(const lnr_ukernels *ukernels, int threads, const lnr_matrices *source,
              float *packed) {
    packing all = {ukernels, source, lnr_panels_of(ukernels, source), packed};
    lnr_parallel_ranges(threads, lnr_view_count(&source->starts) * all.panels.count,
                        all.panels.packing.kind ? pack_halves : pack_panels, &all);
}

static float *pack_for_good(const lnr_preparation *preparation, const lnr_matrices *source) {
    const lnr_ukernels *ukernels = lnr_cpu_of(preparation->backend)->ukernels;
    int64_t size = lnr_panels_of(ukernels, source).size;
    float *packed = LNR_ARENA_NEW(preparation->arena, float, (size_t)size);
    if (packed) {
        lnr_pack(ukernels, size < WORTH_THREADS ? 1 : preparation->threads, source, packed);
    }
    return packed;
}

// Layers that read one constant in one way, as the repeated layer of ALBERT does, share its panels.
static float *pack_once(const lnr_preparation *preparation, const lnr_matrices *source) {
    const lnr_value *weights = lnr_node_input(preparation->node, 1);
    if (weights->use_count == 1 || source->starts.data != weights->constant->view.data) {
        return pack_for_good(preparation, source);
    }
    const int64_t way[] = {weights->id,  source->depth,        source->columns,
                           source->taps, source->depth_stride, source->column_stride};
    float *packed = lnr_map_get(preparation->shared, way, sizeof way);
    if (packed) {
        return packed;
    }
    packed = pack_for_good(preparation, source);
    const void *key = lnr_arena_copy(preparation->arena, way, 1, sizeof way);
    return packed && key && lnr_map_put(preparation->shared, key, sizeof way, packed) ? packed
                                                                                      : NULL;
}

lnr_status *lnr_pack_weights(lnr_preparation *preparation, const lnr_matrices *source) {
    preparation->prepared = pack_once(preparation, source);
    preparation->absorbed = 1U << 1;
    return preparation->prepared ? NULL : lnr_out_of_memory();
}

const float *lnr_packed_weights(const lnr_call *call, const lnr_matrices *source, int64_t offset) {
    if (call->prepared) {
        return call->prepared;
    }
    lnr_matrices current = *source;
    current.starts.data = call->inputs[1]->data;
    float *packed = (float *)call->scratch + offset;
    lnr_pack(lnr_ukernels_of(call), call->threads, &current, packed);
    return packed;
}
