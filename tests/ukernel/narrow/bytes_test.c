// Products of bytes and what becomes of their sums, which must be exact on every set.

#include "codes.h"

enum { MOST_ROWS = 13, MOST_SEGMENTS = 3, MOST_SPARES = 3, IMAGE_BYTES = 64 };

static int32_t *random_ints(int count, int most) {
    int32_t *ints = guarded((size_t)count * sizeof *ints);
    for (int i = 0; i < count; i++) {
        ints[i] = draw(-most, most);
    }
    return ints;
}

// Half are at an end of their range, where a sum that may not saturate would.
static int draw_extreme(int low, int high) {
    return draw(0, 1) ? draw(low, high) : draw(0, 1) ? low : high;
}

// Products ----------------------------------------------------------------------------------------

static void fill_operands(lnr_byte_strip *strip, int steps, int row_bytes, const void **rows) {
    static const int largest[] = {128, 64, 32};
    const int main_bytes = (int)(strip->segments * strip->run * strip->b_width);
    int8_t *b = guarded((size_t)steps * 4 * (size_t)strip->b_width);
    for (int i = 0; i < steps * 4 * strip->b_width; i++) {
        const int most = largest[i < main_bytes ? strip->mild_steps : 1];
        b[i] = (int8_t)draw_extreme(-most, (int)lnr_min(most, INT8_MAX));
    }
    uint8_t *a = guarded((size_t)(strip->rows * row_bytes));
    for (int i = 0; i < strip->rows * row_bytes; i++) {
        a[i] = (uint8_t)draw_extreme(0, UINT8_MAX);
    }
    for (int row = 0; row < strip->rows; row++) {
        rows[row] = a + row * row_bytes;
    }
    strip->a = rows;
    strip->b = b;
    strip->start = random_ints((int)strip->b_width, INT32_MAX);
    strip->b_zeros = random_ints((int)strip->b_width, 128);
    strip->row_sums = draw(0, 1) ? random_ints((int)strip->rows, 1 << 30) : NULL;
    strip->sums = random_ints((int)((strip->rows - 1) * set->panel_width + strip->b_width), 9);
}

static void check_sum(const lnr_byte_strip *strip, int row, int column, bool is_depthwise) {
    uint32_t sum = (uint32_t)strip->start[column];
    sum -= strip->row_sums ? (uint32_t)strip->row_sums[row] * (uint32_t)strip->b_zeros[column] : 0;
    const int64_t depth = strip->segments * strip->run;
    for (int64_t k = 0; k < depth + 4 * strip->spares; k++) {
        const int64_t at = k < depth ? strip->offsets[k / strip->run] + k % strip->run
                                     : strip->spare_offsets[(k - depth) / 4] + k % 4;
        const int code = ((const uint8_t *)strip->a[row])[at + (is_depthwise ? 4 * column : 0)];
        sum += (uint32_t)((code - isa->narrow->dot_offset) *
                          strip->b[(k / 4 * strip->b_width + column) * 4 + k % 4]);
    }
    const int32_t found = strip->sums[row * set->panel_width + column];
    CHECK_THAT(found == (int32_t)sum, "%s: [%d, %d] is %d, not %d", harness.description, row,
               column, found, (int32_t)sum);
}

static void try_strip(int columns, int mild_steps, bool is_depthwise) {
    int64_t offsets[MOST_SEGMENTS + MOST_SPARES];
    const void *rows[MOST_ROWS];
    lnr_byte_strip strip = {.rows = draw(1, MOST_ROWS),
                            .columns = columns,
                            .offsets = offsets,
                            .b_width = lnr_round_up(columns, set->lanes),
                            .mild_steps = mild_steps,
                            .spare_offsets = offsets + MOST_SEGMENTS};
    strip.segments = draw(1, MOST_SEGMENTS);
    strip.run = is_depthwise ? 4 : (mild_steps == 2 ? 8 : 4) * draw(1, 3);
    strip.spares = mild_steps == 2 && isa->narrow->likes_mild ? draw(0, MOST_SPARES) : 0;
    begin_case("%d rows by %d, with %d mild steps", (int)strip.rows, columns, mild_steps);
    for (size_t i = 0; i < LNR_COUNT(offsets); i++) {
        offsets[i] = draw(0, 1) ? IMAGE_BYTES : draw(0, IMAGE_BYTES);
    }
    fill_operands(&strip, (int)(strip.segments * strip.run / 4 + strip.spares),
                  IMAGE_BYTES + (int)(is_depthwise ? 4 * strip.b_width : strip.run), rows);
    (is_depthwise ? isa->narrow->byte_depthwise : isa->narrow->byte_gemm)(&strip);
    for (int i = 0; i < strip.rows * columns; i++) {
        check_sum(&strip, i / columns, i % columns, is_depthwise);
    }
}

static void test_byte_gemm(void) {
    for (int trial = 0; trial < 3 * set->panel_width; trial++) {
        try_strip(trial / 3 + 1, trial % 3, false);
    }
}

static void test_byte_depthwise(void) {
    for (int trial = 0; trial < 2 * set->panel_width; trial++) {
        try_strip(trial / 2 + 1, trial % 2, true);
    }
}

static void check_quads(const lnr_interleaving *in, int pixel) {
    const int inside = pixel - (int)in->before;
    for (int i = 0; i < 4 * in->channels; i++) {
        const uint8_t *row = inside >= 0 && inside < in->pixels ? in->rows[i % 4] : NULL;
        const int expected =
            row ? row[inside * in->stride + i / 4] ^ in->coding.flip : in->coding.zero_point;
        const int found = ((const uint8_t *)(in->quads + pixel * set->panel_width))[i];
        CHECK_THAT(found == expected, "%s: byte %d of pixel %d is %d, not %d", harness.description,
                   i, pixel, found, expected);
    }
}

static void test_interleave(void) {
    for (int trial = 0; trial < 4 * set->panel_width; trial++) {
        const int channels = trial / 4 + 1;
        begin_case("interleave of %d channels", channels);
        lnr_interleaving in = {.channels = channels, .coding = draw_coding()};
        in.before = draw(0, 2);
        in.pixels = draw(1, 4);
        in.after = draw(0, 2);
        in.stride = draw_stride(channels);
        for (int i = 0; i < 4; i++) {
            in.rows[i] =
                draw(0, 2) ? random_bytes((int)((in.pixels - 1) * in.stride) + channels) : NULL;
        }
        const int span = (int)(in.before + in.pixels + in.after);
        in.quads = random_ints(span * set->panel_width, 9);
        isa->narrow->interleave(&in);
        for (int pixel = 0; pixel < span; pixel++) {
            check_quads(&in, pixel);
        }
    }
}

// Rescaling ---------------------------------------------------------------------------------------

// Scales that are short fractions make many ties.
static lnr_rescaling draw_rescaling(int columns) {
    const int width = (int)lnr_round_up(columns, set->lanes);
    lnr_rescaling r = {.rows = draw(1, 3), .columns = columns};
    r.sums =
        random_ints((int)(r.rows - 1) * set->panel_width + width, draw(0, 3) ? 600 : INT32_MAX);
    r.scales =
        (draw(0, 1) ? multiples(1, width, width, 4, 0.125F) : fractions(1, width, width)).data;
    r.bias = integers(1, width, width).data;
    r.low = draw(0, 1) ? -INFINITY : -20;
    r.high = draw(0, 1) ? INFINITY : 30;
    r.stride = draw_stride(columns);
    return r;
}

// Each step is stored, so that no compiler fuses two.
static float scaled(const lnr_rescaling *r, int row, int column) {
    volatile float product = (float)r->sums[row * set->panel_width + column] * r->scales[column];
    return product + r->bias[column];
}

static void test_sums_to_floats(void) {
    for (int columns = 1; columns <= set->panel_width; columns++) {
        begin_case("sums_to_floats of %d", columns);
        lnr_rescaling r = draw_rescaling(columns);
        matrix y = blank((int)r.rows, columns, (int)r.stride);
        matrix residual = fractions(y.rows, columns, y.stride);
        r.residual = draw(0, 1) ? residual.data : NULL;
        r.y = y.data;
        isa->narrow->sums_to_floats(&r);
        for (int i = 0; i < y.rows * columns; i++) {
            const int row = i / columns, column = i % columns;
            const float sum =
                scaled(&r, row, column) + (r.residual ? AT(residual, row, column) : 0);
            check_element(y, row, column, clamped(sum, r.low, r.high), EXACT);
        }
        check_gaps(y);
    }
}

static int expected_code(const lnr_rescaling *r, int row, int column) {
    volatile float value = scaled(r, row, column);
    if (r->step != 0) {
        value = rintf((float)clamped(value, r->step_low, r->step_high)) * r->step;
    }
    if (r->residual) {
        const lnr_coding own = r->residual_coding;
        const int code = ((const uint8_t *)r->residual)[row * r->stride + column] ^ own.flip;
        volatile float added = (float)(code - own.zero_point) * own.scale;
        value += added;
    }
    const double code = rint(clamped(value, r->low, r->high)) + r->coding.zero_point;
    return (int)clamped(code, 0, UINT8_MAX) ^ r->coding.flip;
}

static void test_sums_to_codes(void) {
    for (int trial = 0; trial < 4 * set->panel_width; trial++) {
        const int columns = trial / 4 + 1;
        begin_case("sums_to_codes of %d, in form %d", columns, trial % 4);
        lnr_rescaling r = draw_rescaling(columns);
        const int span = (int)((r.rows - 1) * r.stride) + columns;
        r.coding = draw_coding();
        r.residual_coding = draw_coding();
        r.residual = trial & 1 ? random_bytes(span) : NULL;
        r.step = trial & 2 ? 0.75F : 0;
        r.step_low = -100;
        r.step_high = 155;
        uint8_t *y = r.y = memset(guarded((size_t)span), 7, (size_t)span);
        isa->narrow->sums_to_codes(&r);
        for (int i = 0; i < span; i++) {
            const int row = i / (int)r.stride, column = i % (int)r.stride;
            const int expected = column < columns ? expected_code(&r, row, column) : 7;
            CHECK_THAT(y[i] == expected, "%s: [%d, %d] is %d, not %d", harness.description, row,
                       column, y[i], expected);
        }
    }
}

int main(void) {
    begin_tests();
    BYTE_KERNELS(TEST_NARROW)
    return check_finish();
}
