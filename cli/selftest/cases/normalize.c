// The norms and Softmax's kin. Sizes that are multiples of four take another path than the rest.

#include "../case.h"

const test_case normalize_cases[] = {
    {"(T[3, n, m] x) => (y) { y = OP<axis = 1>(x) }", "x: -9..9",
     "OP: Softmax | LogSoftmax | LpNormalization",
     .sizes = "n=1 m=1 | n=37 m=1 | n=300 m=1 | n=9 m=13"},
    {"(T[9, n] x) => (y) { y = OP(x) }", "x: special",
     "OP: Softmax | LogSoftmax | LpNormalization<p = 1>", .sizes = "n=5 | n=8"},
    {"(T[5, 12] x) => (y) { y = OP(x) }", "x: 1000..1040 masked", "OP: Softmax | LogSoftmax"},
    {"(float[2, 7] x) => (y) { y = LpNormalization(x) }", "x: RANGE", "RANGE: 0 | 1e30..1e31"},

    {"(T[3, n] x, T[n] s, T[n] b) => (y, mean, factor) {"
     " y, mean, factor = LayerNormalization(x, s, b) }",
     .sizes = "n=1 | n=35 | n=136"},
    {"(float[2, n] x, float[n] s) => (y) { y = LayerNormalization(x, s) }", "x: 10000..10001",
     .sizes = "n=67 | n=64"},
    {"(T[2, 3, 2, 4] x, T[SCALE] s, T[BIAS] b) => (y) { y = LayerNormalization<axis = 1>(x, s, b) "
     "}",
     .each = "SCALE: 3, 1, 4 | 1; BIAS: 2, 1, 2, 1 | 3, 2, 4"},
    {"(T[3, n] x, S[n] s) => (y) { y = RMSNormalization(x, s) }", .each = "S: float | float16",
     .sizes = "n=7 | n=72", .optimize = "none"},

    {"(T[2, 6, n] x, T[6] s, T[6] b) => (y) { y = OP(x, s, b) }", "x: 3..5",
     "OP: InstanceNormalization | GroupNormalization<num_groups = 2>", .sizes = "n=7 | n=20"},
    // Next to a layer that has its channels last.
    {"(T[2, 8, 4, 5] x, T[8] s, T[8] b) => (y) {"
     " p = MaxPool<kernel_shape = [2, 1]>(x) n = OP(p, s, b) y = Sigmoid(n) }",
     "s b: constant",
     "OP: InstanceNormalization | GroupNormalization<num_groups = 2>"
     " | GroupNormalization<num_groups = 4>"},

    {"(T[SHAPE] x, P[3] s, P[3] b, S[3] m, S[3] v) => (y) {"
     " y = BatchNormalization(x, s, b, m, v) }",
     "v: 0.1..2", "SHAPE: 2, 3, 5, 3; P: float | float16; S: float | float16", .optimize = "none"},
    {"(T[2, 7, 3, 2] x) => (y) { y = LRN<size = N, alpha = 0.5, beta = 0.6, bias = 2.0>(x) }",
     "x: -3..3", "N: 4 | 21"},
    {"(T[SHAPE] x, T[3] s, T[3] b, T[3] m, T[3] v) => (y) {"
     " y = BatchNormalization(x, s, b, m, v) }",
     "v: 0.1..2", "SHAPE: 4, 3 | 2, 3, 5 | 2, 3, 2, 1, 3", .optimize = "none"},
    {0},
};
