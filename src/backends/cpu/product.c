// Blocks a matrix product for the caches. Within a task, a block of A's rows stays in level 2 while
// B's panels pass through level 1, each fetched from memory while the one before it is in use.

#include "backends/cpu/product.h"

enum {
    FEWEST_ROWS = 48,   // That are worth a pass over B.
    MOST_DEPTH = 512,   // In a strip.
    MOST_SEGMENTS = 64, // In a strip.
    BYTES_PER_CYCLE = 8 // From memory.
};

static int64_t taps_of(const lnr_product *product) {
    const int64_t *taps = product->taps;
    return lnr_max(taps[0], 1) * lnr_max(taps[1], 1) * lnr_max(taps[2], 1);
}

static int64_t depth_of(const lnr_product *product) {
    return taps_of(product) * product->run;
}

double lnr_product_cycles(const lnr_cpu *cpu, const lnr_product *product) {
    double weights = (double)depth_of(product) * (double)product->columns;
    double rows = (double)lnr_view_count(&product->rows);
    return weights * (rows / (2 * cpu->ukernels->lanes) + (double)sizeof(float) / BYTES_PER_CYCLE);
}

// A gemv is fastest when it reads several panels at once, but not if that leaves threads idle.
static int64_t column_unit(const lnr_ukernels *ukernels, const lnr_product *product, int threads) {
    int64_t several = 8 * ukernels->lanes;
    bool one_row = lnr_view_count(&product->rows) == 1 && !product->packing.kind;
    return one_row && product->columns >= 2 * several * threads ? several : ukernels->panel_width;
}

void lnr_product_split(const lnr_cpu *cpu, lnr_product *product, int64_t batch, int threads) {
    const lnr_ukernels *ukernels = cpu->ukernels;
    lnr_views_coalesce(&product->rows, 1);
    int64_t rows = lnr_view_count(&product->rows), depth = depth_of(product);
    product->column_unit = column_unit(ukernels, product, threads);
    int64_t units = lnr_ceil_div(product->columns, product->column_unit);
    int64_t cache = cpu->cache_size / (int64_t)sizeof(float);

    int64_t deepest = lnr_min(MOST_DEPTH, cache / 8 / ukernels->panel_width);
    product->depth_block = lnr_round_up(lnr_ceil_div(depth, lnr_ceil_div(depth, deepest)), 4);
    product->depth_block = product->packing.kind ? LNR_DEEPEST_BLOCK : product->depth_block;
    int64_t tallest = lnr_clamp(cache / 4 / product->depth_block, FEWEST_ROWS, LNR_MOST_BLOCK_ROWS);
    product->row_blocks = lnr_ceil_div(rows, tallest);
    // An activation, or a further block of depth, comes back to C and should find it in the cache.
    int64_t results = lnr_ceil_div(rows, product->row_blocks) * product->columns;
    product->column_blocks = lnr_min(lnr_ceil_div(results, cache / 2), units);

    // Each thread should read its own part of the larger operand, and share the smaller.
    product->by_columns = product->columns > rows / taps_of(product);
    if (threads > 1) {
        int64_t wanted = lnr_ceil_div((int64_t)threads * LNR_TASKS_PER_THREAD, batch);
        if (!product->by_columns) {
            int64_t blocks =
                lnr_round_up(lnr_max(product->row_blocks, wanted), batch > 1 ? 1 : threads);
            product->row_blocks = lnr_max(product->row_blocks, lnr_min(blocks, rows / FEWEST_ROWS));
        }
        int64_t blocks = lnr_max(product->column_blocks, lnr_ceil_div(wanted, product->row_blocks));
        if (product->by_columns && batch == 1) {
            blocks = lnr_round_up(blocks, threads);
        }
        product->column_blocks = lnr_min(blocks, units);
        product->row_blocks =
            lnr_max(product->row_blocks, lnr_min(lnr_ceil_div(wanted, product->column_blocks),
                                                 rows / ukernels->tile_rows / 2));
    }
}

// Part `index` of `parts` nearly equal ones, in whole units.
static lnr_span part_of(int64_t total, int64_t unit, int64_t parts, int64_t index) {
    if (parts == 1) {
        return (lnr_span){0, total};
    }
    int64_t units = lnr_ceil_div(total, unit), each = units / parts, extra = units % parts;
    int64_t begin = index * each + lnr_min(index, extra);
    return (lnr_span){begin * unit, lnr_min((begin + each + (index < extra)) * unit, total)};
}

lnr_product_block lnr_product_block_at(const lnr_cpu *cpu, const lnr_product *product,
                                       int64_t task) {
    int64_t inner = product->by_columns ? product->row_blocks : product->column_blocks;
    return (lnr_product_block){
        part_of(lnr_view_count(&product->rows), cpu->ukernels->tile_rows, product->row_blocks,
                product->by_columns ? task % inner : task / inner),
        part_of(product->columns, product->column_unit, product->column_blocks,
                product->by_columns ? task / inner : task % inner)};
}

void lnr_product_find_rows(const lnr_product *product, const void *a, int64_t size, lnr_span rows,
                           const void **pointers) {
    const lnr_view *starts = &product->rows;
    const int last = starts->rank - 1;
    const int64_t step = starts->strides[last] * size;
    for (int64_t row = rows.begin; row < rows.end;) {
        const char *first = (const char *)a + lnr_view_offset(starts, starts->rank, row) * size;
        int64_t count = lnr_min(rows.end - row, starts->shape[last] - row % starts->shape[last]);
        for (int64_t i = 0; i < count; i++) {
            *pointers++ = first + i * step;
        }
        row += count;
    }
}

int64_t lnr_product_tap_offset(const lnr_product *product, int64_t tap) {
    int64_t offset = 0;
    for (int axis = 0; tap > 0; tap /= product->taps[axis++]) {
        offset += tap % product->taps[axis] * product->tap_strides[axis];
    }
    return offset;
}

// Sets the strip to the next block of depth, from `done`: whole runs, or else part of one.
static void take_depth(const lnr_product *product, int64_t done, lnr_strip *strip,
                       int64_t *offsets) {
    int64_t tap = done / product->run, within = done % product->run;
    int64_t taps_left = taps_of(product) - tap;
    strip->run = lnr_min(product->run - within, product->depth_block);
    strip->segments =
        lnr_clamp(product->depth_block / product->run, 1, lnr_min(taps_left, MOST_SEGMENTS));
    for (int64_t i = 0; i < strip->segments; i++) {
        offsets[i] = within + lnr_product_tap_offset(product, tap + i);
    }
}

// The floats that so much depth takes in a panel.
static int64_t size_of_depth(const lnr_product *product, int64_t depth) {
    const lnr_packing *packing = &product->packing;
    return packing->kind ? lnr_ceil_div(depth, packing->block_size) * packing->block_bytes /
                               (int64_t)sizeof(float)
                         : depth * product->b_stride;
}

__attribute__((noinline)) static void multiply_narrow(const lnr_cpu *cpu,
                                                      const lnr_packing *packing, lnr_strip strip) {
    _Alignas(64) float widened[LNR_DEEPEST_BLOCK * LNR_WIDEST_PANEL];
    cpu->narrow->widen_panel(packing, strip.b, strip.segments * strip.run, strip.columns, widened);
    strip.b = widened;
    cpu->ukernels->gemm(&strip);
}

static void multiply_block(const lnr_cpu *cpu, const lnr_product *product,
                           const lnr_operands *operands, lnr_span rows, lnr_span columns) {
    const lnr_ukernels *ukernels = cpu->ukernels;
    const void *pointers[LNR_MOST_BLOCK_ROWS];
    int64_t offsets[MOST_SEGMENTS];
    lnr_product_find_rows(product, operands->a, sizeof(float), rows, pointers);
    lnr_strip strip = {.rows = rows.end - rows.begin,
                       .a = (const float *const *)pointers,
                       .offsets = offsets,
                       .b_stride = product->b_stride,
                       .c_stride = product->c_stride};
    const int64_t depth = depth_of(product), width = ukernels->panel_width;
    const int64_t first_panel = columns.begin / width * product->panel_stride;

    for (int64_t done = 0, next; done < depth; done = next) {
        take_depth(product, done, &strip, offsets);
        next = done + strip.segments * strip.run;
        strip.accumulate = done > 0;
        const int64_t passed = size_of_depth(product, done), reached = size_of_depth(product, next);
        strip.upcoming_bytes =
            lnr_min(reached - passed, (next - done) * width) * (int64_t)sizeof(float);
        int64_t panel = first_panel + passed;
        for (int64_t column = columns.begin; column < columns.end; column += width) {
            int64_t offset = rows.begin * product->c_stride + column;
            lnr_finish finish =
                lnr_epilogue_finish(&product->epilogue, lnr_floats_at(operands->bias, column),
                                    lnr_floats_at(operands->residual, offset));
            strip.finish = next == depth ? &finish : NULL;
            strip.columns = lnr_min(width, columns.end - column);
            strip.b = operands->b + panel;
            strip.c = operands->c + offset;

            // After the task's last strip comes the next task's first, most likely on this thread.
            panel += product->panel_stride;
            int64_t upcoming = column + width < columns.end ? panel
                               : next < depth               ? first_panel + reached
                                                            : panel - passed;
            strip.upcoming = (uintptr_t)operands->b + (uintptr_t)upcoming * sizeof(float);
            if (product->packing.kind) {
                multiply_narrow(cpu, &product->packing, strip);
            } else {
                ukernels->gemm(&strip);
            }
        }
    }
}

static void multiply_row(const lnr_cpu *cpu, const lnr_product *product,
                         const lnr_operands *operands, lnr_span columns) {
    lnr_finish finish =
        lnr_epilogue_finish(&product->epilogue, lnr_floats_at(operands->bias, columns.begin),
                            lnr_floats_at(operands->residual, columns.begin));
    const float *b =
        operands->b + columns.begin / cpu->ukernels->panel_width * product->panel_stride;
    lnr_row_product row = {columns.end - columns.begin,
                           product->run,
                           operands->a,
                           b,
                           product->b_stride,
                           product->panel_stride,
                           operands->c + columns.begin,
                           &finish};
    if (product->packing.kind) {
        cpu->narrow->narrow_gemv(&product->packing, &row);
    } else {
        cpu->ukernels->gemv(&row);
    }
}

void lnr_product_run(const lnr_cpu *cpu, const lnr_product *product, const lnr_operands *operands,
                     int64_t task) {
    const lnr_product_block block = lnr_product_block_at(cpu, product, task);
    const lnr_span rows = block.rows, columns = block.columns;
    if (lnr_view_count(&product->rows) == 1 && depth_of(product) == product->run) {
        multiply_row(cpu, product, operands, columns);
    } else {
        multiply_block(cpu, product, operands, rows, columns);
    }
    lnr_epilogue_activate(cpu->ukernels, &product->epilogue,
                          operands->c + rows.begin * product->c_stride + columns.begin,
                          rows.end - rows.begin, columns.end - columns.begin, product->c_stride);
}
