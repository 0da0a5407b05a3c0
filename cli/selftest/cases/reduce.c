// Reductions, positions of extremes and running totals.

#include "../case.h"

#define ALONG_MIDDLE "(T[3, n, m] x) => (y) <int64[1] a = {1}> { y = OP(x, a) }"
#define RUNNING "(T[2, n, m] x) => (y) <int64 a = {1}> { y = OP<exclusive = E, reverse = E>(x, a) }"

const test_case reduce_cases[] = {
    {ALONG_MIDDLE, "x: 0.5..1.5",
     "OP: ReduceSum | ReduceMean | ReduceProd | ReduceMax | ReduceMin | ReduceL1 | ReduceL2"
     " | ReduceSumSquare | ReduceLogSum | ReduceLogSumExp",
     .sizes = "n=22 m=1"},
    {ALONG_MIDDLE, .each = "OP: ReduceMean | ReduceProd | ReduceMax | ReduceLogSumExp",
     .sizes = "n=9 m=5 | n=0 m=2", .types = "float"},
    {ALONG_MIDDLE, "x: special", "OP: ReduceMax | ReduceMin | ReduceLogSumExp | ReduceL1",
     .sizes = "n=6 m=7", .types = "float"},
    {ALONG_MIDDLE, .each = "OP: ReduceSum", .sizes = "n=1201 m=1 | n=1 m=3 | n=33 m=37"},
    {"(T[2, 3, 1, 5, 2, 6] x) => (y) <int64[3] a = {AXES}> { y = ReduceMean<keepdims = 0>(x, a) }",
     .each = "AXES: 0, 3, -1 | 1, 2, 3"},
    {"(T[4, 7] x) => (y) { y = ReduceSumSquare<noop_with_empty_axes = N>(x) }", .each = "N: 0 | 1"},

    {ALONG_MIDDLE, "x: special",
     "OP: ReduceSum | ReduceMean | ReduceProd | ReduceMax | ReduceL1 | ReduceSumSquare",
     .sizes = "n=11 m=3", .types = INTEGERS},
    {ALONG_MIDDLE, .each = "OP: ReduceMax | ReduceMin", .sizes = "n=3 m=4 | n=0 m=1",
     .types = "bool | int8 | uint8 | uint32"},

    {"(T[3, n, m] x) => (y) { y = OP<axis = 1, select_last_index = L>(x) }",
     "x: -3..3 whole special", "OP: ArgMax | ArgMin; L: 0 | 1", .sizes = "n=70 m=1 | n=6 m=5",
     .types = FLOATS " | int64"},

    {RUNNING, .each = "OP: CumSum; E: 0 | 1", .sizes = "n=301 m=1 | n=7 m=3",
     .types = FLOATS " | " INTEGERS},
    {RUNNING, "x: 0.5..1.5", "OP: CumProd; E: 1", .sizes = "n=13 m=2"},
    {"(T[19, 2] x) => (y) { y = LogCumSumExp(x) }", "x: -90..90 masked"},
    {0},
};
