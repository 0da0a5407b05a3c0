// The operators that only move elements. Their shapes reach units of every width, and their tails.

#include "../case.h"

#define MOVES .types = EVERY_WIDTH, .tolerance = EXACT
#define MOVES_FLOAT .types = "float", .tolerance = EXACT

const test_case moves_cases[] = {
    // Copies of views.
    {"(T[a, b, c] x) => (y) { y = Transpose<perm = [ORDER]>(x) }",
     .each = "ORDER: 0, 2, 1 | 1, 0, 2 | 2, 1, 0",
     .sizes = "a=2 b=35 c=9 | a=9 b=8 c=2 | a=3 b=2 c=16 | a=1 b=0 c=3", MOVES},
    {"(T[2, 3, 2, 3, 2, 3, 2] x) => (y) { y = Transpose(x) }", MOVES_FLOAT},
    {"(T[3, n] x) => (y) <int64[1] s = {START}, int64[1] e = {99}, int64[1] a = {1}> {"
     " y = Slice(x, s, e, a) }",
     .each = "START: 1 | 4", .sizes = "n=7 | n=20", MOVES},
    {"(T[5, 8] x) => (y) <int64[2] s = {-1, -2}, int64[2] e = {-9, -9}, int64[2] a = {0, 1},"
     " int64[2] d = {-2, -3}> { y = Slice(x, s, e, a, d) }",
     MOVES},
    {"(T[3, n] x) => (y, z, w) { y, z, w = Split<axis = 1, num_outputs = 3>(x) }",
     .sizes = "n=5 | n=24", MOVES},
    {"(T[3, 1, n] x) => (y) <int64[4] s = {2, 1, 5, 8}> { y = Expand(x, s) }", .sizes = "n=1 | n=8",
     MOVES},
    {"(T[2, 8, 3, 9] x) => (y) { y = DepthToSpace<blocksize = 2, mode = \"MODE\">(x) }",
     .each = "MODE: DCR | CRD", MOVES_FLOAT},
    {"(T[2, 2, 6, 9] x) => (y) { y = SpaceToDepth<blocksize = 3>(x) }", MOVES_FLOAT},

    {"(T[3, a] x, T[3, b] v) => (y) { y = Concat<axis = -1>(x, v, x) }",
     .sizes = "a=1 b=1 | a=16 b=96 | a=0 b=3 | a=4 b=6", MOVES},
    {"(T[2, 1, 4] x, T[2, 3, 4] v) => (y) { y = Concat<axis = 1>(x, v, v, x, v, x, x, x, v, x, v) "
     "}",
     MOVES_FLOAT},
    {"(T[n, 9] x, T[9, 10] v) => (y) { t = Transpose(x) y = Concat<axis = 1>(v, t, v, v, t) }",
     .sizes = "n=2 | n=11", MOVES},

    // Gathers and scatters. The indices repeat, and the last update must win.
    {"(T[3, 5, n] x, I[2, 3] i) => (y) { y = Gather<axis = 1>(x, i) }", "i: -5..4",
     .each = "I: int32 | int64", .sizes = "n=1 | n=6 | n=48", MOVES},
    {"(T[4, 3] x, int64 i) => (y) { y = Gather<axis = AXIS>(x, i) }", "i: -3..2",
     .each = "AXIS: 0 | -1", MOVES_FLOAT},
    {"(T[4, 5, 6] x, int64[3, 4, 5] i) => (y) { y = GatherElements<axis = AXIS>(x, i) }",
     "i: -4..3", .each = "AXIS: 0 | 1 | 2", MOVES},
    {"(T[3, 4, 5, 4] x, int64[3, 2, n] i) => (y) { y = GatherND<batch_dims = BATCH>(x, i) }",
     "i: -3..2", .each = "BATCH: 0 | 1", .sizes = "n=1 | n=2 | n=3", MOVES_FLOAT},
    {"(T[4, 5] x, int32[n, 3] i, T[n, 3] u) => (y) { y = ScatterElements(x, i, u) }", "i: -4..3",
     .sizes = "n=6 | n=0", MOVES},
    {"(T[4, 3, n] x, int64[7, 2] i, T[7, n] u) => (y) { y = ScatterND(x, i, u) }", "i: -3..2",
     .sizes = "n=3 | n=8", MOVES},
    {"(T[4, 3] x, int64[2, 1] i) => (y) { y = OP(x, i) }", "i: BAD",
     .each = "OP: Gather | GatherElements | GatherND; BAD: 4 | -5 | 4294967296", .types = "float",
     .fails = true},
    {"(T[4, 3] x, int64[2, 1] i, T[2, 3] u) => (y) { y = ScatterND(x, i, u) }", "i: 4",
     .types = "float", .fails = true},

    // A decoder's cache.
    {"(T[2, 3, 6, n] x, T[2, 3, 2, n] u, int64[2] i) => (y) { y = TensorScatter(x, u, i) }",
     "i: 0..4", .sizes = "n=3 | n=8", MOVES},
    {"(T[5, 4] x, T[5, 3] u, int64[5] i) => (y) {"
     " y = TensorScatter<axis = 1, mode = \"circular\">(x, u, i) }",
     "i: 0..9", MOVES_FLOAT},
    {"(T[2, 4, 3] x, T[2, 2, 3] u, int64[2] i) => (y) { y = TensorScatter(x, u, i) }", "i: 3",
     .types = "float", .fails = true},
    {"(T[1, 2, 32] q, T[1, 2, 16] k, T[1, 2, 16] v, T[1, 1, n, 16] a, T[1, 1, n, 16] b,"
     " int32[1] last) => (y, c, d) <int32 total = {5}> {"
     " y, c, d = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>("
     "q, k, v, a, b, last, total) }",
     "last: 4", .sizes = "n=3 | n=7"},

    // Frames.
    {"(T[3, 4, n] x) => (y) <int64[6] p = {PADS}> { y = Pad<mode = \"MODE\">(x, p) }",
     .each = "MODE: constant | reflect | edge | wrap;"
             "PADS: 1, 2, 0, 0, 9, 0 | 0, -1, 4, -2, 1, 8 | 0, 0, -1, 0, 0, 3",
     .sizes = "n=3 | n=8", .types = "float16", .tolerance = EXACT},
    {"(T[3, n] x, T c) => (y) <int64[2] p = {PADS}, int64[1] a = {AXIS}> { y = Pad(x, p, c, a) }",
     .each = "PADS: 2, -1; AXIS: 0 | -1", .sizes = "n=5 | n=16", MOVES},
    {"(T[0, 3] x, T c) => (y) <int64[4] p = {1, 0, 1, 2}> { y = Pad(x, p, c) }", MOVES_FLOAT},
    {"(T[2, 3, n] x) => (y) <int64[3] r = {REPEATS}> { y = Tile(x, r) }",
     .each = "REPEATS: 2, 1, 3 | 1, 4, 1", .sizes = "n=1 | n=8", MOVES},
    {"(T[2, 5, 7] x, int64 k) => (y, z) { y = Trilu<upper = UP>(x, k) z = Trilu<upper = UP>(x) }",
     "k: -3..-1", .each = "UP: 0 | 1", MOVES},

    // Arrays from a few numbers. They are long, since short ones of integers count as shapes.
    {"(float[n, 9] x) => (y) { s = Shape(x) y = ConstantOfShape<value = T[1] {1}>(s) }",
     .sizes = "n=31 | n=32", .types = "bool | int16 | float | int64", .tolerance = EXACT},
    {"(T a, T b, T d) => (y) { y = Range(a, b, d) }", "a: 400; b: -500; d: -3",
     .types = "int16 | " INTEGERS, .tolerance = EXACT},
    {"(T a, T b, T d) => (y) { y = Range(a, b, d) }", "b: 20; d: 0.1..0.2"},

    // What a vendor's library takes in several calls, or only with constants.
    {"(T[n, 5, 3] x) => (y) <I[2, 2] i = {4, -5, -1, 2}> { y = Gather<axis = 1>(x, i) }",
     .each = "I: int32 | int64", .sizes = "n=1 | n=4", MOVES},
    {"(T[4, 1, 6] x) => (y) <int64[1] s = {-1}, int64[1] e = {-9}, int64[1] a = {2},"
     " int64[3] w = {4, 3, 1}> { r = Slice(x, s, e, a, s) g = Expand(r, w) y = Transpose(g) }",
     MOVES},
    {0},
};
