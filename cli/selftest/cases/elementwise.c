// Element-wise operators, one at a time. The tensors are small, so that no device compiles a kernel
// for each; chains.c has larger ones.

#include "../case.h"

#define UNARY "(T[3, 23] x) => (y) { y = OP(x) }"
#define BINARY "(T[5, 23] a, T[5, 23] b) => (y) { y = OP(a, b) }"

#define SIGNED "int8 | int16 | int32 | int64"
#define UNSIGNED "uint8 | uint16 | uint32 | uint64"
#define WHOLE SIGNED " | " UNSIGNED
#define EVERY_TYPE FLOATS " | bfloat16 | bool | " WHOLE

#define COMPARISONS "Equal | Less | LessOrEqual | Greater | GreaterOrEqual"
#define TARGETS "1 | 2 | 3 | 4 | 5 | 6 | 7 | 9 | 10 | 12 | 13 | 16"

// At level "all", float16 might be computed on as float32.
#define AS_WRITTEN .optimize = "none"

const test_case elementwise_cases[] = {
    // Functions of a float.
    {UNARY, "x: -3..3 special",
     "OP: Abs | Neg | Sign | Floor | Ceil | Round | Relu | ThresholdedRelu<alpha = 0.5> | IsNaN"
     " | IsInf | IsInf<detect_negative = 0> | IsInf<detect_positive = 0>",
     .types = FLOATS " | bfloat16", AS_WRITTEN, .tolerance = EXACT},
    {UNARY, "x: -9..9 special",
     "OP: Sqrt | Reciprocal | Exp | Log | Expm1 | Log1p | Erf | Sin | Cos | Tan | Atan | Sinh"
     " | Cosh | Tanh | Asinh | Acosh | Sigmoid | HardSwish | Softplus | Softsign | Mish | Gelu"
     " | Gelu<approximate = \"tanh\"> | LeakyRelu<alpha = 0.3> | Elu<alpha = 0.7>"
     " | Celu<alpha = 1.5> | Selu | Swish<alpha = 1.7> | HardSigmoid<alpha = 0.1, beta = 0.4>"
     " | Shrink<bias = 1.5, lambd = 2.5>",
     AS_WRITTEN, .tolerance = RELATIVE},
    {UNARY, "x: -1.2..1.2 special", "OP: Asin | Acos | Atanh", AS_WRITTEN, .tolerance = RELATIVE},
    {UNARY, "x: -200..200", "OP: Sigmoid | Tanh | Softplus | Mish | Gelu | Swish | Sin", AS_WRITTEN,
     .tolerance = RELATIVE},

    // Two floats.
    {BINARY, "a b: -4..4 special",
     "OP: Add | Sub | Mul | Div | Mod | Mod<fmod = 1> | PRelu | Sum | Mean", AS_WRITTEN,
     .tolerance = RELATIVE},
    {BINARY, "a b: -3..3 whole special", "OP: Min | Max | " COMPARISONS,
     .types = FLOATS " | bfloat16", AS_WRITTEN, .tolerance = EXACT},
    {BINARY, "a: -3..3 special; b: -3..3 KIND special", "OP: Pow; KIND: whole | nonzero",
     AS_WRITTEN, .tolerance = RELATIVE},
    {"(T[5, 23] a, U[23] b) => (y) { y = Pow(a, b) }", "a: -2..2 special; b: -4..4",
     "U: int8 | int64 | float16", AS_WRITTEN, .tolerance = RELATIVE},

    // Integers, which wrap.
    {UNARY, "x: special", "OP: Abs | Sign | BitwiseNot | Erf | Shrink<bias = 2.0, lambd = 3.5>",
     .types = WHOLE},
    {UNARY, .each = "OP: Shrink<bias = 4.5, lambd = 2.0>", .types = "int32 | uint8"},
    {UNARY, "x: special", "OP: Neg | Relu", .types = SIGNED},
    {BINARY, "a b: special",
     "OP: Add | Sub | Mul | Min | Max | BitwiseAnd | BitwiseOr | BitwiseXor | " COMPARISONS,
     .types = WHOLE},
    {BINARY, "a: special; b: nonzero", "OP: Div | Mod | Mod<fmod = 1>", .types = WHOLE},
    {BINARY, "a: special; b: -1", "OP: Div | Mod | Mod<fmod = 1>", .types = SIGNED},
    {BINARY, "b: 0", "OP: Div | Mod", .types = INTEGERS, .fails = true},
    {BINARY, "a: special; b: 0..70 special",
     "OP: BitShift<direction = \"LEFT\"> | BitShift<direction = \"RIGHT\">", .types = WHOLE},
    {BINARY, "a b: special", "OP: Pow | PRelu", .types = INTEGERS},

    // Logic and choices.
    {UNARY, .each = "OP: Not", .types = "bool"},
    {BINARY, .each = "OP: And | Or | Xor | Equal", .types = "bool"},
    {"(bool[3, 1, 7] c, T[2, 1] a, T[3, 2, 7] b) => (y) { y = Where(c, a, b) }",
     .types = EVERY_TYPE, AS_WRITTEN, .tolerance = EXACT},
    {"(T[3, 23] x, T low, T high) => (y) { y = Clip(BOUNDS) }", "x: 0..9 special; low: 2; high: 7",
     "BOUNDS: x | x, low | x, , high | x, high, low", .types = FLOATS " | int8 | int64 | uint64",
     AS_WRITTEN, .tolerance = EXACT},

    // Any number of inputs.
    {"(T[3, 1] a, T[7] b, T[3, 7] c) => (y) { y = OP(TERMS) }",
     .each = "OP: Sum | Mean | Min | Max; TERMS: a | a, b, c | a, b, b, a, b, a, a, b, c"
             " | c, a, b, c, a, b, c, a, b, c, a, b, c, a, b, b, b",
     AS_WRITTEN},

    // Casts.
    {"(T[3, 23] x) => (y) { y = Cast<to = TO>(x) }", "x: special", "TO: " TARGETS,
     .types = "bool | " WHOLE, AS_WRITTEN, .tolerance = EXACT},
    {"(T[3, 23] x) => (y) { y = Cast<to = TO>(x) }", "x: -70000..70000 special", "TO: " TARGETS,
     .types = FLOATS " | bfloat16", AS_WRITTEN, .tolerance = EXACT},
    {"(T[3, 23] x) => (y) { y = BitCast<to = 10>(x) }", "x: -30000..30000", .types = "int16",
     .tolerance = EXACT},
    {"(T[3, 23] x) => (y) { y = BitCast<to = 6>(x) }", .types = "float | uint32"},
    {"(T[3, 23] x) => (y) { y = BitCast<to = 9>(x) }", .types = "int8"},

    // Shapes and strides.
    {"(T[A] a, T[B] b) => (y) { y = Sub(a, b) }",
     .each = "A: 2, 3, 8 | 3, 1 | 1 | 2, 1, 1, 1; B: 8 | 2, 1, 8 | 2, 3, 1 | 1, 1",
     .types = FLOATS " | int8 | int64"},
    {"(T[2, 1, 2, 1, 2, 1, 2, 1, 2, 1] a, T[2, 1, 2, 1, 2, 1, 2, 1, 2] b) => (y) { y = Sub(a, b) }",
     .types = "float"},
    {"(T[n, k] a, T[k] b) => (y) { y = Mul(a, b) }",
     .sizes = "n=1 k=1 | n=0 k=3 | n=3 k=4 | n=3 k=131 | n=2 k=0"},
    {"(T[5, 8] a, T[8, 10] b) => (y) <int64[1] from = {-1}, int64[1] to = {-99},"
     " int64[1] axis = {1}, int64[1] step = {-2}> {"
     " t = Transpose(a) r = Slice(b, from, to, axis, step) y = Sub(t, r) }",
     .types = FLOATS " | int8 | int64"},
    {0},
};
