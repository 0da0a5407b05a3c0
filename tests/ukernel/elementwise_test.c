// Functions of one and of two elements, against the C library's on doubles. It prints the worst
// errors that it meets. An argument sets how many floats it tries each function on.

#include "operands.h"

enum { BATCH = 1024 };

static long samples = 32 * BATCH;

// Those that end in an exponential of a negative number give zero from e^-87 down.
#define FLUSHED 1.7e-38

static const struct {
    const char *name;
    bound allowed;
    float alpha, beta;
} functions[LNR_UNARY_KINDS] = {
    [LNR_UNARY_CLIP] = {"clip", {0}, -1.5F, 6},
    [LNR_UNARY_LEAKY_RELU] = {"leaky_relu", {0}, 0.01F},
    [LNR_UNARY_ELU] = {"elu", {3}, 1.3F},
    [LNR_UNARY_SIGMOID] = {"sigmoid", {3, FLUSHED}},
    [LNR_UNARY_HARD_SIGMOID] = {"hard_sigmoid", {1, 3e-8}, 0.2F, 0.5F},
    [LNR_UNARY_HARD_SWISH] = {"hard_swish", {3}},
    [LNR_UNARY_SWISH] = {"swish", {4, 50 * FLUSHED}, 2},
    [LNR_UNARY_TANH] = {"tanh", {3}},
    [LNR_UNARY_GELU] = {"gelu", {4, 1e-7}},
    [LNR_UNARY_GELU_TANH] = {"gelu_tanh", {4, 6e-8}},
    [LNR_UNARY_ABS] = {"abs", {0}},
    [LNR_UNARY_NEG] = {"neg", {0}},
    [LNR_UNARY_SQRT] = {"sqrt", {0}},
    [LNR_UNARY_RECIPROCAL] = {"reciprocal", {0}},
    [LNR_UNARY_SQUARE] = {"square", {0}},
    [LNR_UNARY_CUBE] = {"cube", {1.5}},
    [LNR_UNARY_EXP] = {"exp", {1.5}},
    [LNR_UNARY_LOG] = {"log", {1.5}},
    [LNR_UNARY_ERF] = {"erf", {3}},
    [LNR_UNARY_SIN] = {"sin", {3}},
    [LNR_UNARY_COS] = {"cos", {3}},
    [LNR_UNARY_ATAN] = {"atan", {3}},
    [LNR_UNARY_SIGN] = {"sign", {0}},
    [LNR_UNARY_SELU] = {"selu", {4}, 1.67F, 0.9F},
    [LNR_UNARY_SOFTSIGN] = {"softsign", {1.5}},
    [LNR_UNARY_SOFTPLUS] = {"softplus", {3, FLUSHED}},
    [LNR_UNARY_MISH] = {"mish", {6, 100 * FLUSHED}},
    [LNR_UNARY_ROUND] = {"round", {0}},
    [LNR_UNARY_FLOOR] = {"floor", {0}},
    [LNR_UNARY_CEIL] = {"ceil", {0}},
};

// With their negatives: the ends of the range, and where the functions change their ways.
static const float specials[] = {NAN,     INFINITY, 0,  FLT_TRUE_MIN, FLT_MIN / 2, FLT_MIN,
                                 FLT_MAX, 0.9F,     1,  1.41421356F,  2.5F,        3,
                                 6,       10,       20, 87,           87.4F,       88.72F,
                                 88.73F,  103.9F,   104};

enum { SPECIALS = 2 * LNR_COUNT(specials) };

static float special(int index) {
    return index % 2 ? -specials[index / 2] : specials[index / 2];
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double defined(lnr_unary function, double x) {
    switch (function.kind) {
    case LNR_UNARY_CLIP:
        return clamped(x, function.alpha, function.beta);
    case LNR_UNARY_LEAKY_RELU:
        return x < 0 ? function.alpha * x : x;
    case LNR_UNARY_ELU:
        return x < 0 ? function.alpha * expm1(x) : x;
    case LNR_UNARY_SIGMOID:
        return sigmoid(x);
    case LNR_UNARY_HARD_SIGMOID:
        return clamped(function.alpha * x + function.beta, 0, 1);
    case LNR_UNARY_HARD_SWISH:
        return x * clamped(x / 6 + 0.5, 0, 1);
    case LNR_UNARY_SWISH:
        return x * sigmoid(function.alpha * x);
    case LNR_UNARY_TANH:
        return tanh(x);
    case LNR_UNARY_GELU:
        return x * erfc(-x / M_SQRT2) / 2;
    case LNR_UNARY_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case LNR_UNARY_ABS:
        return fabs(x);
    case LNR_UNARY_NEG:
        return -x;
    case LNR_UNARY_SQRT:
        return sqrt(x);
    case LNR_UNARY_RECIPROCAL:
        return 1 / x;
    case LNR_UNARY_SQUARE:
        return x * x;
    case LNR_UNARY_CUBE:
        return x * x * x;
    case LNR_UNARY_EXP:
        return exp(x);
    case LNR_UNARY_LOG:
        return log(x);
    case LNR_UNARY_ERF:
        return erf(x);
    case LNR_UNARY_SIN:
        return sin(x);
    case LNR_UNARY_COS:
        return cos(x);
    case LNR_UNARY_ATAN:
        return atan(x);
    case LNR_UNARY_SIGN:
        return isnan(x) ? x : (x > 0) - (x < 0);
    case LNR_UNARY_SELU:
        return function.beta * (x < 0 ? function.alpha * expm1(x) : x);
    case LNR_UNARY_SOFTSIGN:
        return x / (1 + fabs(x));
    case LNR_UNARY_SOFTPLUS:
        return softplus(x);
    case LNR_UNARY_MISH:
        return x * tanh(softplus(x));
    case LNR_UNARY_ROUND:
        return rint(x);
    case LNR_UNARY_FLOOR:
        return floor(x);
    case LNR_UNARY_CEIL:
        return ceil(x);
    case LNR_UNARY_KINDS:
        break;
    }
    return NAN;
}

static lnr_unary function_of(int kind) {
    return (lnr_unary){(lnr_unary_kind)kind, functions[kind].alpha, functions[kind].beta};
}

// Notes in `worst` the errors that only one of the two bounds allows.
static void check_values(lnr_unary function, matrix x, bound *worst) {
    const bound allowed = functions[function.kind].allowed;
    matrix y = blank(1, x.columns, x.columns);
    set->unary(function, x.data, y.data, x.columns);
    for (int i = 0; i < x.columns; i++) {
        const double expected = defined(function, x.data[i]), error = error_of(y.data[i], expected);
        const bool keeps_sign = x.data[i] != 0 || !signbit(y.data[i]) == !signbit(expected);
        CHECK_THAT(is_within(y.data[i], expected, allowed) && keeps_sign,
                   "%s: %.9g gives %.9g, not %.9g", harness.description, x.data[i], y.data[i],
                   expected);
        if (error > allowed.absolute) {
            worst->ulps = fmax(worst->ulps, error / ulp_of(expected));
        } else if (error > 0 && error > allowed.ulps * ulp_of(expected)) {
            worst->absolute = fmax(worst->absolute, error);
        }
    }
}

// Half are spread evenly over all patterns of bits, and the rest lie where the functions bend.
static matrix batch_from(long first) {
    matrix x = fractions(1, BATCH, BATCH);
    for (int i = 0; i < BATCH; i += 4) {
        for (int j = i; j < i + 2; j++) {
            uint32_t bits = (uint32_t)(first + j) * UINT32_C(0x9e3779b1); // 2^32 / golden ratio.
            memcpy(&x.data[j], &bits, sizeof bits);
        }
        x.data[i + 2] *= 6.3F;
        x.data[i + 3] *= i % 8 ? 1.1F : 110;
    }
    return x;
}

static void check_accuracy(int kind) {
    const char *name = functions[kind].name;
    bound worst = {0};
    begin_case("%s of special values", name);
    matrix x = blank(1, SPECIALS, SPECIALS);
    for (int i = 0; i < SPECIALS; i++) {
        x.data[i] = special(i);
    }
    check_values(function_of(kind), x, &worst);
    for (long first = 0; first < samples; first += BATCH) {
        begin_case("%s", name);
        check_values(function_of(kind), batch_from(first), &worst);
    }
    if (worst.ulps > 0 || worst.absolute > 0) {
        printf("%-16s %-13s within %.2f ulps or %.2g\n", isa->name, name, worst.ulps,
               worst.absolute);
    }
}

static void unary_functions_are_accurate(void) {
    for (int i = 0; (isa = set_at(i)); i++) {
        set = isa->floats;
        for (int kind = 0; !repeats_floats(i) && kind < LNR_UNARY_KINDS; kind++) {
            if (CHECK_THAT(functions[kind].name, "function %d has no bound", kind)) {
                check_accuracy(kind);
            }
        }
    }
}

static void crossed_bounds_clip_to_the_upper(void) {
    begin_case("clip from 2 to 1");
    check_values((lnr_unary){LNR_UNARY_CLIP, 2, 1}, integers(1, 40, 40), &(bound){0});
}

// In any range, and in place, an element gets the bits that it gets alone.
static void test_unary(void) {
    for (int kind = 0; kind < LNR_UNARY_KINDS; kind++) {
        for (int count = 1; count <= longest(); count++) {
            begin_case("function %d of %d floats", kind, count);
            matrix x = multiples(1, count, count, 4000, 0.001F), alone = blank(1, count, count);
            for (int i = 0; i < count; i++) {
                set->unary(function_of(kind), &x.data[i], &alone.data[i], 1);
            }
            matrix y = blank(1, count, count);
            set->unary(function_of(kind), x.data, y.data, count);
            check_same_bits(y.data, alone.data, count);
            set->unary(function_of(kind), x.data, x.data, count);
            check_same_bits(x.data, alone.data, count);
        }
    }
}

static void check_activation(lnr_unary function, matrix x) {
    matrix y = copy_of(x), alone = copy_of(x);
    set->activate(function, y.data, x.columns);
    for (int i = 0; i < x.columns; i++) {
        const double size = isfinite(x.data[i]) ? fmax(1, fabsf(x.data[i])) : 0;
        check_element(y, 0, i, defined(function, x.data[i]), (bound){0, 3e-7 * size});
        set->activate(function, &alone.data[i], 1);
        CHECK_THAT(error_of(y.data[i], alone.data[i]) == 0, "%s: %.9g gives another result alone",
                   harness.description, x.data[i]);
    }
}

static void test_activate(void) {
    for (int kind = 0; kind <= LNR_UNARY_GELU_TANH; kind++) {
        begin_case("%s of special values", functions[kind].name);
        matrix x = blank(1, SPECIALS, SPECIALS);
        for (int i = 0; i < SPECIALS; i++) {
            x.data[i] = special(i);
        }
        check_activation(function_of(kind), x);
        for (long first = 0; first < samples / 4; first += BATCH) {
            begin_case("%s", functions[kind].name);
            check_activation(function_of(kind), batch_from(first));
        }
    }
}

// Its rows may be one element each, and may all be the same.
static matrix draw_operand(int rows, int columns, bool repeats) {
    columns = repeats ? 1 : columns;
    matrix m = draw(0, 2) ? integers(rows, columns, draw_stride(columns)) : integers(1, columns, 0);
    plant(m, special(draw(0, SPECIALS - 1)));
    return m;
}

static void check_binary(lnr_binary_kind kind, int columns, bool a_repeats, bool b_repeats) {
    const int rows = draw(1, 3);
    begin_case("binary %d of %d x %d, repeating %d and %d", kind, rows, columns, a_repeats,
               b_repeats);
    matrix a = draw_operand(rows, columns, a_repeats), b = draw_operand(rows, columns, b_repeats);
    matrix left = copy_of(a), right = copy_of(b), y = blank(rows, columns, columns);
    matrix reused = draw(0, 1) ? a : b;
    y = reused.columns == columns && reused.stride == columns ? reused : y;
    set->binary(kind, (lnr_rows){a.data, a.stride, a_repeats},
                (lnr_rows){b.data, b.stride, b_repeats}, y.data, rows, columns);
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            double expected =
                combined(kind, AT(left, i, a_repeats ? 0 : j), AT(right, i, b_repeats ? 0 : j));
            check_element(y, i, j, expected, EXACT);
        }
    }
}

static void check_special_pairs(lnr_binary_kind kind) {
    begin_case("binary %d of special values", kind);
    matrix x = blank(1, SPECIALS, SPECIALS), y = blank(SPECIALS, SPECIALS, SPECIALS);
    for (int i = 0; i < SPECIALS; i++) {
        x.data[i] = special(i);
    }
    set->binary(kind, (lnr_rows){x.data, 1, true}, (lnr_rows){x.data, 0, false}, y.data, SPECIALS,
                SPECIALS);
    for (int i = 0; i < SPECIALS; i++) {
        for (int j = 0; j < SPECIALS; j++) {
            check_element(y, i, j, combined(kind, special(i), special(j)), EXACT);
        }
    }
}

static void test_binary(void) {
    for (lnr_binary_kind kind = 0; kind < LNR_BINARY_KINDS; kind++) {
        for (int columns = 1; columns <= longest(); columns++) {
            for (int repeats = 0; repeats < 4; repeats++) {
                check_binary(kind, columns, repeats & 1, repeats & 2);
            }
        }
        check_special_pairs(kind);
    }
}

static void test_affine(void) {
    for (int trial = 0; trial < 8 * longest(); trial++) {
        const int rows = draw(1, 3), columns = 1 + trial / 8;
        begin_case("%d x %d, repeating %d", rows, columns, trial % 8);
        matrix x[3];
        lnr_rows operands[3];
        for (int k = 0; k < 3; k++) {
            bool repeats = trial >> k & 1;
            x[k] = draw_operand(rows, columns, repeats);
            operands[k] = (lnr_rows){x[k].data, x[k].stride, repeats};
        }
        const matrix y = blank(rows, columns, columns);
        set->affine(operands, (lnr_unary){LNR_UNARY_CLIP, -5, 9}, y.data, rows, columns);
        for (int i = 0; i < rows; i++) {
            for (int j = 0; j < columns; j++) {
                volatile float product = AT(x[0], i, operands[0].repeats ? 0 : j) *
                                         AT(x[1], i, operands[1].repeats ? 0 : j);
                float sum = product + AT(x[2], i, operands[2].repeats ? 0 : j);
                check_element(y, i, j, sum < -5 ? -5 : sum > 9 ? 9 : sum, EXACT);
            }
        }
    }
}

static void test_blend(void) {
    for (int trial = 0; trial < 200; trial++) {
        const int count = 1 + trial % longest(), terms = draw(0, LNR_MAX_BLENDED);
        begin_case("%d terms of %d", terms, count);
        const matrix y = blank(1, count, count);
        lnr_blend blend = {.terms = terms, .count = count, .y = y.data};
        for (int term = 0; term < terms; term++) {
            blend.x[term] = integers(1, count, count).data;
            blend.weights[term] = (float)draw(-8, 8) / 4;
        }
        set->blend(&blend);
        for (int i = 0; i < count; i++) {
            double sum = 0;
            for (int term = 0; term < terms; term++) {
                sum += blend.weights[term] * blend.x[term][i];
            }
            check_element(y, 0, i, sum, EXACT);
        }
    }
}

int main(int count, char **arguments) {
    samples = count > 1 ? atol(arguments[1]) : samples;
    begin_tests();
    ELEMENTWISE_KERNELS(TEST)
    RUN_ON_EACH_SET(crossed_bounds_clip_to_the_upper);
    RUN(unary_functions_are_accurate);
    return check_finish();
}
