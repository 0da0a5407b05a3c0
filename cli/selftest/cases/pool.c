// Pools, with their channels last at the highest level of optimisation, and first in float16 below.

#include "../case.h"

const test_case pool_cases[] = {
    {"(T[2, c, 7, 6] x) => (y) { y = OP<kernel_shape = [3, 2], WINDOW>(x) }",
     .each = "OP: MaxPool | AveragePool | LpPool;"
             "WINDOW: strides = [2, 3], pads = [1, 0, 2, 1], ceil_mode = 1"
             " | dilations = [2, 3], auto_pad = \"SAME_LOWER\"",
     .sizes = "c=3 | c=8", .optimize = "all | none"},
    {"(T[1, c, 9] x) => (y) { y = AveragePool<kernel_shape = [4], strides = [3], pads = [2, 1],"
     " ceil_mode = 1, count_include_pad = 1>(x) }",
     .sizes = "c=4 | c=1"},
    {"(T[1, c, 3, 4, 5] x) => (y) {"
     " y = OP<kernel_shape = [2, 3, 2], pads = [1, 0, 1, 0, 1, 0], strides = [2, 1, 2]>(x) }",
     "x: special", "OP: MaxPool | AveragePool", .sizes = "c=4 | c=2"},
    {"(T[2, 2, 3, 4, 5] x) => (y, i) {"
     " y, i = MaxPool<kernel_shape = [2, 2, 3], pads = [0, 1, 1, 1, 0, 1], storage_order = O>(x) }",
     "x: -2..2 whole special", "O: 0 | 1", .tolerance = EXACT},
    {"(T[1, 3, 8] x) => (y) { y = LpPool<kernel_shape = [3], p = P>(x) }", .each = "P: 1 | 3"},

    // A window that is the whole image.
    {"(T[2, 5, 7, 3] x) => (y) { y = OP<kernel_shape = [7, 3]>(x) }",
     .each = "OP: MaxPool | AveragePool | LpPool"},
    {"(T[SHAPE] x) => (y) { y = OP(x) }",
     .each =
         "OP: GlobalMaxPool | GlobalAveragePool | GlobalLpPool<p = 3>; SHAPE: 2, 3 | 1, 3, 9, 5"},
    {0},
};
