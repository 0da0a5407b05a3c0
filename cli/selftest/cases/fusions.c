// The forms of layer that vendors' libraries have one kernel for: even pads, channels that come in
// eights, and a bias with perhaps a residual and ReLU.

#include "../case.h"

const test_case fusions_cases[] = {
    {"(T[1, 8, 3, 4] x, T[8, 8, 3, 3] w, T[8] b) => (y) {"
     " c = Conv<pads = [1, 1, 1, 1]>(x, w, b) REST }",
     "w b: constant", .each = "REST: y = Identity(c) | y = Relu(c) | s = Add(c, x) y = Relu(s)"},
    {"(T[8, 16] a, T[16, 8] b, T[8] c) => (y) {"
     " p = Gemm(a, b, c) y = Gelu<approximate = \"tanh\">(p) }",
     "b c: constant", .types = "float16"},
    {0},
};
