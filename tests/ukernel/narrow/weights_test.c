// Products with narrow weights. The numbers are so short that every sum is exact in any order.

#include "codes.h"

// Panels, and the [depth, columns] of reals that they stand for.
typedef struct weights {
    lnr_packing packing;
    void *data;
    int panel_bytes, blocks;
    matrix reals;
} weights;

static void fill_halves(weights *w) {
    const int width = set->panel_width, stride = (int)w->packing.column_stride;
    for (int i = 0; i < span_of(w->reals); i++) {
        const int k = i / w->reals.columns, column = i % w->reals.columns;
        w->reals.data[i] = (float)draw(-8, 8) / 4;
        lnr_store_float(dtype_of(w->packing.kind), w->data,
                        stride ? column * stride + k
                               : column / width * w->panel_bytes / 2 + k * width + column % width,
                        w->reals.data[i]);
    }
}

static void fill_block(weights *w, int column, int block) {
    const lnr_packing *packing = &w->packing;
    const int width = set->panel_width, lane = column % width;
    const int bits = packing->kind == LNR_NIBBLES ? 4 : 8, size = (int)packing->block_size;
    char *start = (char *)w->data + column / width * w->panel_bytes + block * packing->block_bytes;
    const float scale = ((float *)start)[lane] = (float)draw(-2, 2) / 2;
    float zero = (float)(packing->zeros ? draw(0, (1 << bits) - 1) : 1 << (bits - 1));
    if (packing->zeros == LNR_BYTE_ZEROS) {
        ((uint8_t *)start)[4 * width + lane] = (uint8_t)zero;
    } else if (packing->zeros == LNR_FLOAT_ZEROS) {
        ((float *)start)[width + lane] = zero += 0.5F;
    }
    uint32_t *words = (uint32_t *)(start + packing->block_bytes - size * bits / 8 * width);
    for (int i = 0; i < size; i++) {
        const uint32_t code = (uint32_t)draw(0, (1 << bits) - 1);
        words[i * bits / 32 * width + lane] |= code << i * bits % 32;
        if (block * size + i < w->reals.rows) {
            AT(w->reals, block * size + i, column) = ((float)code - zero) * scale;
        }
    }
}

static weights draw_weights(lnr_weight_kind kind, int depth, int columns) {
    const int width = set->panel_width;
    weights w = {{kind, .block_size = 1, .block_bytes = 2 * width}};
    if (kind >= LNR_NIBBLES) {
        w.packing.zeros = (lnr_zero_kind)draw(0, 2);
        w.packing.block_size = 16 << draw(0, 3);
        w.packing.block_bytes = width * (4 + (int[]){0, 1, 4}[w.packing.zeros] +
                                         w.packing.block_size / (kind == LNR_NIBBLES ? 2 : 1));
    } else if (draw(0, 1)) {
        w.packing.column_stride = draw_stride(depth);
    }
    w.blocks = (int)lnr_ceil_div(depth, w.packing.block_size);
    w.panel_bytes = w.blocks * (int)w.packing.block_bytes;
    const size_t size =
        (size_t)(w.packing.column_stride ? 2 * ((columns - 1) * w.packing.column_stride + depth)
                                         : lnr_ceil_div(columns, width) * w.panel_bytes);
    w.data = memset(guarded(size), 0, size);
    w.reals = blank(depth, columns, columns);
    if (kind < LNR_NIBBLES) {
        fill_halves(&w);
    }
    for (int i = 0; kind >= LNR_NIBBLES && i < columns * w.blocks; i++) {
        fill_block(&w, i % columns, i / columns);
    }
    return w;
}

static void check_product(matrix a, const weights *w, matrix c, const lnr_finish *finish) {
    for (int i = 0; i < c.rows * c.columns; i++) {
        const int row = i / c.columns, column = i % c.columns;
        double sum = 0;
        for (int k = 0; k < a.columns; k++) {
            sum += (double)AT(a, row, k) * AT(w->reals, k, column);
        }
        check_element(c, row, column, finished(finish, sum, column, row * c.stride + column),
                      EXACT);
    }
    check_gaps(c);
}

static void test_widen_panel(void) {
    for (int trial = 0; trial < 4 * set->panel_width; trial++) {
        const int columns = trial / 4 + 1, depth = draw(1, LNR_DEEPEST_BLOCK);
        begin_case("widen_panel of %d by %d, of kind %d", depth, columns, trial % 4 + 1);
        const weights w = draw_weights(LNR_HALVES + trial % 4, depth, columns);
        matrix y = blank(w.blocks * (int)w.packing.block_size, set->panel_width, set->panel_width);
        isa->narrow->widen_panel(&w.packing, w.data, depth, columns, y.data);
        for (int i = 0; i < depth * columns; i++) {
            check_element(y, i / columns, i % columns, w.reals.data[i], EXACT);
        }
    }
}

static void test_narrow_gemv(void) {
    for (int trial = 0; trial < 2 * longest(); trial++) {
        const int columns = trial / 2 + 1, depth = draw(1, 150), kind = draw(LNR_HALVES, LNR_BYTES);
        begin_case("narrow_gemv of %d by %d, of kind %d", depth, columns, kind);
        const weights w = draw_weights((lnr_weight_kind)kind, depth, columns);
        matrix a = integers(1, depth, depth), c = blank(1, columns, columns);
        lnr_finish finish = draw_finish(c, columns);
        isa->narrow->narrow_gemv(&w.packing,
                                 &(lnr_row_product){columns, depth, a.data, w.data, 0,
                                                    w.panel_bytes / 4, c.data, &finish});
        check_product(a, &w, c, &finish);
    }
}

// Each block has a 127, so that its codes are its numbers.
static matrix draw_codes(int rows, int depth, int block_size) {
    matrix a = multiples(rows, depth, depth, 20, 1);
    for (int i = 0; i < rows * depth; i++) {
        a.data[i] = i % depth % block_size ? a.data[i] : draw(0, 1) ? 127 : -127;
    }
    return a;
}

static void check_block(const lnr_packing *packing, const float *x, int count, const int8_t *y) {
    lnr_block_head head;
    memcpy(&head, y, sizeof head);
    float total = 0;
    for (int i = 0; i < packing->block_size; i++) {
        const int place = packing->kind == LNR_NIBBLES ? i / 8 * 8 + i % 2 * 4 + i % 8 / 2 : i;
        const float expected = i < count ? rintf(4 * x[i]) : 0;
        CHECK_THAT(y[sizeof head + (size_t)place] == expected, "%s: code %d is wrong",
                   harness.description, i);
        total += expected;
    }
    CHECK_THAT(head.scale == 0.25F && head.total == total, "%s: the head is %g and %g",
               harness.description, head.scale, head.total);
}

static void test_quantize_blocks(void) {
    for (int count = 1; count <= 150; count++) {
        const lnr_packing packing = {count % 2 ? LNR_NIBBLES : LNR_BYTES, 0, 16 << draw(0, 3)};
        const int size = (int)packing.block_size, step = (int)sizeof(lnr_block_head) + size;
        begin_case("quantize_blocks of %d, in %ds", count, size);
        matrix x = draw_codes(1, count, size);
        for (int i = 0; i < count; i++) {
            x.data[i] /= i % size ? 8 : 4;
        }
        int8_t *y = (int8_t *)random_bytes((int)lnr_ceil_div(count, size) * step);
        isa->narrow->quantize_blocks(&packing, x.data, count, y);
        for (int at = 0; at < count; at += size) {
            check_block(&packing, x.data + at, count - at, y + at / size * step);
        }

        lnr_block_head head;
        x.data[0] = NAN;
        isa->narrow->quantize_blocks(&packing, x.data, count, y);
        memcpy(&head, y, sizeof head);
        CHECK(isnan(head.scale));
    }
}

static void test_block_gemm(void) {
    for (int trial = 0; trial < 2 * set->panel_width; trial++) {
        const int columns = trial / 2 + 1, depth = draw(1, 150), rows = draw(1, 9);
        begin_case("block_gemm of %d by %d by %d", rows, depth, columns);
        const weights w = draw_weights(LNR_NIBBLES + trial % 2, depth, columns);
        const int row_bytes =
            w.blocks * (int)(sizeof(lnr_block_head) + (size_t)w.packing.block_size);
        matrix a = draw_codes(rows, depth, (int)w.packing.block_size);
        int8_t *codes = guarded((size_t)rows * (size_t)row_bytes);
        for (int row = 0; row < rows; row++) {
            isa->narrow->quantize_blocks(&w.packing, &AT(a, row, 0), depth,
                                         codes + row * row_bytes);
        }
        matrix c = blank(rows, columns, draw_stride(columns));
        lnr_finish finish = draw_finish(c, columns);
        isa->narrow->block_gemm(&w.packing, &(lnr_block_strip){rows, columns, w.blocks, codes,
                                                               w.data, c.data, c.stride, &finish});
        check_product(a, &w, c, &finish);
    }
}

int main(void) {
    begin_tests();
    WEIGHT_KERNELS(TEST_NARROW)
    return check_finish();
}
