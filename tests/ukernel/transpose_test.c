// Transposes of arbitrary bits, from sources at any address.

#include "operands.h"

static void check_transpose(int rows, int columns, size_t shift) {
    begin_case("transpose of %d x %d, shifted by %zu bytes", rows, columns, shift);
    const int stride = draw_stride(columns);
    const size_t bytes = (size_t)((rows - 1) * stride + columns) * sizeof(float);
    unsigned char *x = (unsigned char *)guarded(bytes + shift) + (harness.at_start ? shift : 0);
    for (size_t i = 0; i < bytes; i++) {
        x[i] = (unsigned char)draw(0, 255);
    }
    matrix y = blank(columns, rows, shift ? draw_stride(rows) : rows);
    set->transpose((const lnr_loose_float *)x, stride, y.data, y.stride, rows, columns);
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            CHECK_THAT(bits_of(&AT(y, j, i)) == bits_of(x + (i * stride + j) * sizeof(float)),
                       "%s: [%d, %d] differs", harness.description, j, i);
        }
    }
    check_gaps(y);
}

static void test_transpose(void) {
    for (int rows = 1; rows <= 2 * set->lanes + 1; rows++) {
        for (int columns = 1; columns <= 2 * set->lanes + 1; columns++) {
            check_transpose(rows, columns, 0);
            check_transpose(rows, columns, (size_t)draw(1, 3));
        }
    }
    for (int size = 1; size <= longest(); size++) {
        check_transpose(size, longest() + 1 - size, (size_t)draw(0, 3));
    }
}

int main(void) {
    begin_tests();
    TRANSPOSE_KERNELS(TEST)
    return check_finish();
}
