// Convolutions, plain and transposed. At the level "none", one of float16 has its channels first.

#include "../case.h"

const test_case convolutions_cases[] = {
    // As products.
    {"(T[2, C, 5, 6] x, T[5, C, 3, 3] w, T[5] b) => (y) {"
     " y = Conv<pads = [1, 0, 2, 1], strides = [2, 1], dilations = [1, 2]>(x, w, b) }",
     "w b: constant", .each = "C: 3 | 16"},
    {"(T[1, 8, h, 3] x, T[8, 8, 1, 1] w, T[8] b) => (y) {"
     " c = Conv(x, w, b) s = Add(c, x) y = Relu(s) }",
     "w b: constant", .sizes = "h=1 | h=23"},
    {"(T[1, 24, 7] x, T[14, 12, 2] w, T[14] b) => (y) {"
     " y = Conv<group = 2, pads = [1, 1]>(x, w, b) }",
     .optimize = "all | none"},
    {"(T[1, 4, 3, 4, 3] x, T[3, 4, 2, 3, 2] w) => (y) {"
     " y = Conv<auto_pad = \"SAME_LOWER\", strides = [2, 1, 2]>(x, w) }",
     "w: constant", .types = "float"},

    // With small groups.
    {"(T[2, C, 5, 3] x, T[C, 1, 3, 3] w, T[C] b) => (y) {"
     " c = Conv<group = C, pads = [1, 1, 1, 1]>(x, w, b) s = Add(c, x) y = HardSwish(s) }",
     "w b: constant; x: special", .each = "C: 8 | 5"},
    {"(T[1, 6, 9] x, T[W, 3] w) => (y) { y = Conv<group = 3, strides = [2], dilations = [2]>(x, w) "
     "}",
     .each = "W: 9, 2 | 12, 2"},
    {"(T[1, 3, 3, 2, 4] x, T[6, 1, 2, 2, 3] w) => (y) {"
     " y = Conv<group = 3, pads = [1, 0, 1, 0, 1, 1]>(x, w) }",
     "w: constant"},
    {"(T[1, 3, 9] x, T[3, 1, 2] w) => (y) { c = Conv<group = 3>(x, w) y = OP(c) }",
     "w: constant; x: -4..4",
     .each = "OP: Relu | LeakyRelu | Elu | Sigmoid | HardSigmoid | HardSwish | Swish | Tanh | Gelu"
             " | Gelu<approximate = \"tanh\">",
     .types = "float"},

    // Transposed.
    {"(T[2, 4, 3, 2] x, T[4, C, 3, 2] w, T[C] b) => (y) {"
     " c = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 1], output_padding = [1, 0]>(x, w, b)"
     " y = LeakyRelu(c) }",
     "w b: constant", .each = "C: 4 | 3"},
    {"(T[1, 26, 5] x, T[26, 6, 3] w, T[12] b) => (y) {"
     " y = ConvTranspose<group = 2, strides = [2], dilations = [2]>(x, w, b) }",
     .optimize = "all | none"},
    {"(T[1, 4, 2, 3, 2] x, T[4, C, 2, 2, 3] w) => (y) {"
     " y = ConvTranspose<group = G, strides = [1, 2, 2], output_shape = [3, 5, 6]>(x, w) }",
     "w: constant", .each = "C: 1 | 4; G: 4 | 2"},
    {0},
};
