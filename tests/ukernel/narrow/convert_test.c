// Conversions between floats and codes, with ties, values out of range and NaN.

#include "codes.h"

static void test_quantize(void) {
    for (int count = 1; count <= longest(); count++) {
        begin_case("quantize of %d", count);
        lnr_coding coding = draw_coding();
        matrix x = multiples(1, count, count, 600, coding.scale / 2);
        plant(x, count % 2 ? NAN : INFINITY);
        uint8_t *y = random_bytes(count);
        isa->narrow->quantize(coding, x.data, y, count);
        for (int i = 0; i < count; i++) {
            double code = rint((double)x.data[i] / coding.scale) + coding.zero_point;
            int expected = (isnan(code) ? 0 : (int)clamped(code, 0, UINT8_MAX)) ^ coding.flip;
            CHECK_THAT(y[i] == expected, "%s: [%d] is %d, not %d", harness.description, i, y[i],
                       expected);
        }
    }
}

static void test_dequantize(void) {
    for (int count = 1; count <= longest(); count++) {
        begin_case("dequantize of %d", count);
        lnr_coding coding = draw_coding();
        const uint8_t *x = random_bytes(count);
        matrix y = blank(1, count, count);
        isa->narrow->dequantize(coding, x, y.data, count);
        for (int i = 0; i < count; i++) {
            int steps = (x[i] ^ coding.flip) - coding.zero_point;
            check_element(y, 0, i, steps * (double)coding.scale, EXACT);
        }
    }
}

static void test_extend_range(void) {
    for (int count = 1; count <= longest(); count++) {
        begin_case("extend_range of %d", count);
        matrix x = integers(1, count, count), range = multiples(1, 2, 2, 0, 0);
        plant(x, NAN);
        double lowest = 0, highest = 0;
        for (int i = 0; i < count; i++) {
            lowest = fmin(lowest, x.data[i]);
            highest = fmax(highest, x.data[i]);
        }
        isa->narrow->extend_range(x.data, count, range.data);
        check_element(range, 0, 0, lowest, EXACT);
        check_element(range, 0, 1, highest, EXACT);
    }
}

// Every pattern of bits, in runs of every length.
static void test_widen(void) {
    for (int first = 0, count = 1; first <= UINT16_MAX; first += count) {
        count = count % longest() + 1;
        for (lnr_weight_kind kind = LNR_HALVES; kind <= LNR_BRAINS; kind++) {
            begin_case("widen of %d from %#x, of kind %d", count, first, kind);
            uint16_t *x = guarded(2 * (size_t)count);
            for (int i = 0; i < count; i++) {
                x[i] = (uint16_t)(first + i);
            }
            matrix y = blank(1, count, count);
            isa->narrow->widen(kind, x, y.data, count);
            for (int i = 0; i < count; i++) {
                check_element(y, 0, i, lnr_load_float(dtype_of(kind), x, i), EXACT);
            }
        }
    }
}

// Half way between two neighbours, or a float away from there.
static float draw_near_tie(lnr_dtype dtype) {
    const uint16_t low = (uint16_t)draw(0, UINT16_MAX), pair[] = {low, (uint16_t)(low + 1)};
    const float tie =
        (float)((lnr_load_float(dtype, pair, 0) + lnr_load_float(dtype, pair, 1)) / 2);
    return draw(0, 1) ? tie : nextafterf(tie, draw(0, 1) ? 0 : 2 * tie);
}

static void test_shorten(void) {
    static const float edges[] = {65519.9F, 65520, -1e30F, FLT_MAX, 0x1p-25F, -0.0F, INFINITY, NAN};
    for (int trial = 0; trial < 8 * longest(); trial++) {
        const int count = trial % longest() + 1;
        const lnr_weight_kind kind = draw(0, 1) ? LNR_HALVES : LNR_BRAINS;
        begin_case("shorten of %d, of kind %d", count, kind);
        matrix x = blank(1, count, count);
        for (int i = 0; i < count; i++) {
            x.data[i] = draw_near_tie(dtype_of(kind));
        }
        plant(x, edges[trial % LNR_COUNT(edges)]);
        uint16_t *y = guarded(2 * (size_t)count), expected;
        isa->narrow->shorten(kind, x.data, y, count);
        for (int i = 0; i < count; i++) {
            lnr_store_float(dtype_of(kind), &expected, 0, x.data[i]);
            CHECK_THAT(
                isnan(x.data[i]) ? isnan(lnr_load_float(dtype_of(kind), y, i)) : y[i] == expected,
                "%s: %a became %#x, not %#x", harness.description, x.data[i], y[i], expected);
        }
    }
}

int main(void) {
    begin_tests();
    CONVERT_KERNELS(TEST_NARROW)
    return check_finish();
}
