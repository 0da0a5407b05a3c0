// Several kernels in a row, as models have them: each reads what another left on the device.

#include "../case.h"

const test_case layers_cases[] = {
    {"(T[n, 7] x, T[7, 9] w, T[9] b) => (y) { p = Gemm(x, w, b) a = OP(p) y = Softmax(a) }",
     "w b: constant", .each = "OP: Relu | Tanh", .sizes = "n=1 | n=5 | n=0 | n=2"},
    {"(T[2, 3, 6, 5] x, T[4, 3, 3, 3] w) => (y) {"
     " c = Conv<pads = [1, 1, 1, 1]>(x, w) r = Relu(c) y = MaxPool<kernel_shape = [2, 2]>(r) }",
     "w: constant", .optimize = "all | none"},
    {"(T[11, 6] table, int64[2, n] i, T[6] scale) => (y) {"
     " e = Gather(table, i) y = LayerNormalization(e, scale) }",
     "table: constant; i: -11..10; scale: constant 0.5..2", .sizes = "n=3 | n=1"},
    {"(T[n, 5] x, T[5, 3] w, T[3] b) => (y) { p = MatMul(x, w) y = Add(p, b) }", "w b: constant",
     .sizes = "n=4 | n=1", .optimize = "none"},
    {0},
};
