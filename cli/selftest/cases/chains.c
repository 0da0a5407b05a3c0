// Element-wise operators in chains, on tensors so large that a device may compile a kernel for
// each. That is slow, so a few long chains hold all the operators between them.

#include "../case.h"

#define ONLY_FLOAT .types = "float"

const test_case chains_cases[] = {
    // Functions of a float. Each is a term of a sum, which does not magnify errors.
    {"(T[515] x) => (y) {"
     " a = Sqrt(x) c = Exp(x) d = Log(x) e = Expm1(x) s = Sum(a, c, d, e)"
     " f = Log1p(x) g = Erf(x) h = Sin(x) i = Cos(x) j = Tan(x) t = Sum(s, f, g, h, i, j)"
     " k = Asin(x) l = Acos(x) m = Atan(x) n = Sinh(x) o = Cosh(x) u = Sum(t, k, l, m, n, o)"
     " p = Asinh(x) q = Atanh(x) r = Acosh(c) y = Mean(u, p, q, r) }",
     "x: 0.2..0.9", ONLY_FLOAT},
    {"(T[516] x) => (y) {"
     " a = Relu(x) b = LeakyRelu(x) c = ThresholdedRelu(x) d = Elu(x) s = Sum(a, b, c, d)"
     " e = Celu<alpha = 2.0>(x) f = Selu(x) g = Gelu(x) h = Gelu<approximate = \"tanh\">(x)"
     " t = Sum(s, e, f, g, h) i = Sigmoid(x) j = HardSigmoid(x) k = Swish(x) l = HardSwish(x)"
     " u = Sum(t, i, j, k, l) m = Softplus(x) n = Softsign(x) o = Mish(x) p = Tanh(x)"
     " q = Shrink<bias = 0.25>(x) y = Sum(u, m, n, o, p, q) }",
     "x: -4..4 special", ONLY_FLOAT},
    {"(T[5, 103] x, T[103] w, T low, T high) => (y) {"
     " a = Abs(x) b = Neg(w) c = Sign(x) d = Floor(x) s = Sum(a, b, c, d)"
     " e = Ceil(x) f = Round(x) g = Clip(x, low, high) h = PRelu(x, w) t = Sum(s, e, f, g, h)"
     " i = Div(x, w) j = Mod(x, w) k = Mod<fmod = 1>(x, w) p = Pow(w, x) l = Reciprocal(p)"
     " u = Sum(t, i, j, k, l) m = Min(x, w) n = Max(x, w) o = Mul(m, n) y = Sub(u, o) }",
     "x: -3..3; w: 0.5..2; low: -1; high: 2", ONLY_FLOAT},

    // Comparisons and logic.
    {"(T[517] x, T[517] w, bool[517] z) => (y) {"
     " a = Equal(x, w) b = Xor(a, z) c = Less(x, w) d = Equal(b, c) e = GreaterOrEqual(w, x)"
     " f = Xor(d, e) g = IsNaN(x) h = Or(f, g) i = IsInf(w) j = Not(i) k = And(h, j)"
     " l = Where(k, x, w) m = Greater(l, w) n = LessOrEqual(x, l) o = Xor(m, n)"
     " p = Cast<to = 9>(x) y = Xor(o, p) }",
     "x w: -2..2 whole special", .types = "float16"},

    // Integers.
    {"(T[4, 131] x, T[4, 131] w) => (y) {"
     " a = Div(x, w) b = Mod(x, w) c = Add(a, b) d = Mod<fmod = 1>(c, w) e = Sub(c, d)"
     " f = Abs(e) g = Sign(x) h = Mul(f, g) i = BitwiseNot(h) j = BitwiseXor(i, x)"
     " k = BitShift<direction = \"LEFT\">(w, w) l = BitShift<direction = \"RIGHT\">(j, w)"
     " m = BitwiseOr(k, l) n = Min(m, x) o = Max(m, w) p = BitwiseAnd(n, o) y = Add(p, j) }",
     "x: special; w: nonzero", .types = "int8 | uint64"},
    {"(T[513] x, T[513] w, float[513] r) => (y) {"
     " a = Pow(x, w) b = PRelu(a, w) c = Neg(b) d = Relu(x) e = Add(c, d) f = Erf(w)"
     " g = Shrink<bias = 1.0>(x) h = Less(x, w) i = Where(h, f, g) j = Greater(e, w)"
     " k = Where(j, i, e) l = LessOrEqual(k, x) m = GreaterOrEqual(x, w) n = Xor(l, m)"
     " o = Cast<to = 7>(n) p = Pow(r, w) q = Cast<to = 7>(p) s = Add(o, q) t = Add(s, k)"
     " y = Cast<to = 1>(t) }",
     "w: -2..3; r: -3..3 whole", .types = "int64", .tolerance = EXACT},

    // A Cast still rounds.
    {"(T[1032] x) => (y) { h = Cast<to = 10>(x) a = Cast<to = 1>(h) b = Cast<to = 16>(x)"
     " c = Cast<to = 1>(b) i = Cast<to = 2>(x) d = Cast<to = 1>(i) n = Cast<to = 9>(i)"
     " e = Cast<to = 1>(n) f = Sub(a, c) y = Sum(f, d, e) }",
     "x: -300..300", ONLY_FLOAT},

    // So does a Mul. Were it fused with the Sub, results would change with a tensor's size.
    {"(T[520] x, T[520] w, T[520] c) => (y) { p = Mul(x, w) y = Sub(p, c) }", ONLY_FLOAT,
     .tolerance = EXACT},

    // What models have: a gate, a mask, and a rotation of views.
    {"(T[2, n, 72] x, T[2, 1, 72] w) => (y) { s = Sigmoid(x) g = Mul(x, s) y = Mul(g, w) }",
     .sizes = "n=4 | n=2 | n=5"},
    {"(T[2, 3, 4, 27] x, int64[2, 1, 1, 27] mask, T one, T far) => (y) {"
     " m = CastLike(mask, x) off = Sub(one, m) bias = Mul(off, far) y = Add(x, bias) }",
     "mask: 0..1; one: constant 1; far: constant -8", .types = "float16"},
    {"(T[2, 5, 4, 32] x, T[5, 16] cos, T[5, 16] sin) => (y) {"
     " t = Transpose<perm = [0, 2, 1, 3]>(x) a, b = Split<axis = 3, num_outputs = 2>(t)"
     " c = Mul(a, cos) s = Mul(b, sin) y = Sub(c, s) }"},
    {"(T[23, 25] x, T[25, 1] w) => (y) { t = Transpose(x) y = Add(t, w) }", ONLY_FLOAT},
    {0},
};
