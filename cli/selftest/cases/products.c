// Matrix products. Sizes that are multiples of 4 move whole quads and the others do not; a depth of
// 128 or more is also split; and more than 128 rows or columns take a second tile.

#include "../case.h"

const test_case products_cases[] = {
    {"(T[m, k] a, T[k, n] b) => (y) { y = MatMul(a, b) }",
     .sizes = "m=131 k=5 n=7 | m=3 k=20 n=132 | m=2 k=0 n=3"},

    // Every way that the operands can lie.
    {"(T[k, m] a, T[n, k] b, T[C] c) => (y) {"
     " y = Gemm<transA = 1, transB = 1, alpha = 0.5, beta = -2.0>(a, b, c) }",
     .each = "C: m, n | m, 1", .sizes = "m=8 k=12 n=4 | m=7 k=9 n=6", .optimize = "none"},
    {"(T[5, 3] a, T[3, 2] b, T[2] c) => (y) { y = Gemm<beta = 0.0>(a, b, c) }", "c: special",
     .types = "float", .optimize = "none"},
    {"(T[A] a, T[B] b) => (y) { y = MatMul(a, b) }", .each = "A: 7 | 2, 1, 3, 7; B: 7 | 3, 7, 2",
     .types = "float", .optimize = "none"},
    {"(T[2, 5, 2, d] q, T[2, 6, 2, d] k) => (y) {"
     " a = Transpose<perm = [0, 2, 1, 3]>(q) b = Transpose<perm = [0, 2, 3, 1]>(k)"
     " y = MatMul(a, b) }",
     .sizes = "d=8 | d=3"},

    // The epilogue. Convolutions share it, and try its activations at less cost.
    {"(T[6, 130] a, T[130, 5] b, T[5] c, T[6, 5] r) => (y) {"
     " p = Gemm(a, b, c) s = Add(p, r) y = Relu(s) }",
     "b c: constant; r: special"},
    {"(T[9, 3] a, T[3, 5] b) => (y) { y = MatMul(a, b) }", "a b: special", .optimize = "none"},
    {0},
};
