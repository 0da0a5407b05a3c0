// Attention, as its own operator and spelled out.

#include "../case.h"

#define GROUPED "(T[b, 2, n, d] q, T[b, 1, m, d] k, T[b, 1, m, e] v"

const test_case attention_cases[] = {
    {GROUPED ") => (y) { y = Attention(q, k, v) }",
     .sizes = "b=1 n=1 m=70 d=8 e=4 | b=1 n=33 m=3 d=5 e=3 | b=1 n=2 m=5 d=68 e=67"
              " | b=2 n=1 m=0 d=4 e=4"},
    {GROUPED ", M[n, p] mask) => (y) { y = Attention<softcap = 0.5>(q, k, v, mask) }",
     "mask: masked", "M: bool | T", .sizes = "b=1 n=9 m=3 p=2 d=4 e=4"},
    {GROUPED ", int64[b] counts) => (y) {"
             " y = Attention<is_causal = 1, left_window_size = 4>(q, k, v, , , , counts) }",
     "counts: 66..69", .sizes = "b=2 n=5 m=69 d=4 e=4"},
    {GROUPED ", int64[b] counts) => (y) { y = Attention(q, k, v, , , , counts) }", "counts: N",
     "N: -1 | 4", .sizes = "b=1 n=1 m=3 d=4 e=4", .types = "float", .fails = true},

    // What a key has does not matter if no query sees it, as in the unused part of a cache.
    {"(T[1, 2, 6, 4] q, T[1, 1, 9, 4] k, T[1, 1, 6, 8] v, T[1, 1, 3, 8] unused) => (y) {"
     " all = Concat<axis = 2>(v, unused) y = Attention<is_causal = 1>(q, k, all) }",
     "unused: special", .types = "float"},

    {GROUPED ", T[m] mask) => (y, scores) { y, , , scores ="
             " Attention<is_causal = 1, softcap = 2.0, qk_matmul_output_mode = S>(q, k, v, mask) }",
     .each = "S: 0 | 1 | 2 | 3", .sizes = "b=1 n=3 m=5 d=3 e=2"},

    // Sinks.
    {"(T[1, 3, 16] q, T[1, 3, 8] k, T[1, 3, 8] v, T[2] sinks) => (y)"
     " <int32[1] last = {2}, int32 total = {3}> {"
     " y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>"
     "(q, k, v, , , last, total, , , , , sinks) }"},

    // The heads are views of the rows, and K is read down its columns.
    {"(T[2, 5, 8] q, T[2, 6, 8] k, T[2, 6, 12] v) => (y) {"
     " y = Attention<q_num_heads = 2, kv_num_heads = 2>(q, k, v) }"},
    {"(T[1, 2, 3, 4] q, T[1, 2, 4, 7] k, T[1, 2, 7, 4] v, T[3, 7] mask) => (y) {"
     " s = MatMul(q, k) m = Add(s, mask) p = Softmax(m) y = MatMul(p, v) }",
     "mask: masked"},
    {0},
};
