// Conversions between floats and codes, with ties, values out of range and NaN.

#include "codes.h"

static void test_quantize(void) {
    for (int count = 1; count <= longest(); count++) {
        begin_case("quantize of %d", count);
        lnr_coding coding = draw_coding();
        matrix x = multiples(1, count, count, 600, coding.scale / 2);
        plant(x, count % 2 ? NAN : INFINITY);
        uint8_t *y = random_bytes(count);
        isa->integers->quantize(coding, x.data, y, count);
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
        isa->integers->dequantize(coding, x, y.data, count);
        for (int i = 0; i < count; i++) {
            int steps = (x[i] ^ coding.flip) - coding.zero_point;
            check_element(y, 0, i, steps * (double)coding.scale, EXACT);
        }
    }
}

int main(void) {
    begin_tests();
    CONVERT_KERNELS(TEST_INTEGERS)
    return check_finish();
}
