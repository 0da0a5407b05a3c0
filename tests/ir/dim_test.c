// Dimensions: their canonical forms, and random expressions against plain arithmetic.

#include <inttypes.h>
#include <string.h>

#include "check.h"
#include "ir/dim.h"
#include "ir/view.h"

static lnr_dim_pool *pool;
static lnr_dim b, p, s, h, k;

static lnr_dim n(int64_t value) {
    return lnr_dim_of(value);
}

#define add lnr_dim_add
#define sub lnr_dim_sub
#define mul lnr_dim_mul
#define div lnr_dim_floor_div
#define ceil_div lnr_dim_ceil_div
#define min lnr_dim_min
#define max lnr_dim_max
#define broadcast lnr_dim_broadcast

#define CHECK_SAME(actual, expected)                                                               \
    CHECK_THAT(lnr_dim_equal(actual, expected), "%s is not %s", lnr_dim_phrase(actual).text,       \
               lnr_dim_phrase(expected).text)
#define CHECK_READS(dim, expected)                                                                 \
    CHECK_THAT(strcmp(lnr_dim_phrase(dim).text, expected) == 0, "%s", lnr_dim_phrase(dim).text)

static void renew_pool(void) {
    lnr_dim_pool_free(pool);
    pool = lnr_dim_pool_create();
    b = lnr_dim_named(pool, "b");
    p = lnr_dim_named(pool, "p");
    s = lnr_dim_named(pool, "s");
    h = lnr_dim_named(pool, "h");
    k = lnr_dim_named(pool, "k");
}

// Canonical forms ---------------------------------------------------------------------------------

static void integers_round_and_saturate(void) {
    CHECK_SAME(div(n(-7), n(2)), n(-4));
    CHECK_SAME(div(n(7), n(-2)), n(-4));
    CHECK_SAME(ceil_div(n(-7), n(2)), n(-3));
    CHECK_SAME(ceil_div(n(-7), n(-2)), n(4));
    CHECK_SAME(ceil_div(n(INT64_MAX), n(2)), n((int64_t)1 << 62));
    CHECK_SAME(div(n(7), n(0)), n(0));
    CHECK_SAME(ceil_div(n(7), n(0)), n(0));
    CHECK_SAME(div(n(INT64_MIN), n(-1)), n(INT64_MAX));
    CHECK_SAME(add(n(INT64_MAX), n(1)), n(INT64_MAX));
    CHECK_SAME(sub(n(0), n(INT64_MIN)), n(INT64_MAX));
    CHECK_SAME(mul(n(INT64_MAX), n(-2)), n(INT64_MIN));
}

static void polynomials_are_canonical(void) {
    CHECK_SAME(add(p, s), add(s, p));
    CHECK_SAME(sub(add(p, s), p), s);
    CHECK_SAME(sub(add(s, n(3)), s), n(3));
    CHECK_SAME(mul(add(p, s), sub(p, s)), sub(mul(p, p), mul(s, s)));
    CHECK_SAME(mul(s, n(0)), n(0));
}

static void common_factors_cancel(void) {
    lnr_dim tokens = mul(b, s), total = add(p, s);
    CHECK_SAME(div(mul(n(384), tokens), mul(n(32), tokens)), n(12));
    CHECK_SAME(div(mul(mul(n(64), total), b), total), mul(n(64), b));
    CHECK_SAME(div(mul(mul(n(576), total), b), mul(mul(n(64), total), b)), n(9));
    CHECK_SAME(div(mul(n(6), tokens), mul(n(4), mul(b, h))), div(mul(n(3), s), mul(n(2), h)));
    CHECK_SAME(div(mul(total, h), mul(total, n(2))), div(h, n(2)));
    CHECK_SAME(ceil_div(mul(total, h), total), h);
    CHECK_SAME(div(tokens, sub(n(0), s)), sub(n(0), b));
    CHECK_SAME(div(s, n(0)), n(0));
}

static void divisions_by_integers_merge(void) {
    lnr_dim half = div(add(h, n(1)), n(2));
    CHECK_SAME(div(add(half, n(1)), n(2)), div(add(h, n(3)), n(4)));
    CHECK_SAME(ceil_div(h, n(2)), half);
    CHECK_SAME(div(add(mul(n(4), h), add(s, n(9))), n(4)),
               add(add(h, n(2)), div(add(s, n(1)), n(4))));
    CHECK_SAME(div(add(mul(n(2), h), n(1)), n(4)), div(h, n(2)));
    CHECK_SAME(div(min(s, n(7)), n(8)), n(0));
}

static lnr_dim window_span(lnr_dim size, int64_t padding, int64_t dilation, lnr_dim kernel) {
    return sub(add(size, n(2 * padding - 1)), mul(n(dilation), sub(kernel, n(1))));
}

static void window_sizes_read_as_people_write_them(void) {
    CHECK_SAME(add(window_span(h, 0, 1, k), n(1)), sub(add(h, n(1)), k));
    CHECK_SAME(add(div(window_span(h, 1, 2, k), n(2)), n(1)),
               sub(add(div(add(h, n(3)), n(2)), n(1)), k));
    CHECK_SAME(add(div(window_span(h, 2, 2, n(3)), n(3)), n(1)),
               add(div(sub(h, n(1)), n(3)), n(1)));
    lnr_dim windows = add(ceil_div(window_span(h, 1, 2, n(3)), n(2)), n(1));
    lnr_dim starts_before_padding = ceil_div(add(h, n(1)), n(2));
    CHECK_SAME(min(windows, starts_before_padding), div(h, n(2)));
}

static void extremes_are_decided(void) {
    CHECK_SAME(min(s, n(INT64_MAX)), s);
    CHECK_SAME(min(mul(b, s), n(INT64_MAX)), mul(b, s));
    CHECK_SAME(min(s, n(INT64_MAX - 1)), s);
    CHECK_SAME(max(s, n(0)), s);
    CHECK_SAME(max(add(s, n(INT64_MIN)), n(0)), n(0));
    CHECK_SAME(max(add(s, n(-INT64_MAX)), n(-1)), n(-1));
    CHECK_SAME(max(add(p, s), s), add(p, s));
    CHECK_SAME(min(div(s, n(2)), s), div(s, n(2)));
    CHECK_SAME(max(sub(s, min(s, n(1))), n(0)), sub(s, min(s, n(1))));
    CHECK_SAME(min(min(s, n(9)), n(5)), min(n(5), s));
    CHECK_SAME(min(min(b, p), s), min(b, min(s, p)));
    CHECK_SAME(max(min(b, p), b), b);
}

static void broadcasts_are_sets(void) {
    CHECK_SAME(broadcast(s, n(1)), s);
    CHECK_SAME(broadcast(n(1), s), s);
    CHECK_SAME(broadcast(s, s), s);
    CHECK_SAME(broadcast(s, n(5)), n(5));
    CHECK_SAME(broadcast(n(0), broadcast(s, p)), n(0));
    CHECK_SAME(broadcast(broadcast(s, p), s), broadcast(p, s));
    CHECK_SAME(broadcast(broadcast(b, p), s), broadcast(b, broadcast(s, p)));
    CHECK(lnr_dim_evaluate(broadcast(b, p), (int64_t[]){1, 0}) == 0);
}

static void proofs_succeed(void) {
    CHECK(lnr_dim_provably_differs(s, add(s, n(2))));
    CHECK(lnr_dim_provably_differs(mul(n(2), s), add(mul(n(2), p), n(1))));
    CHECK(lnr_dim_provably_differs(mul(b, s), n(-1)));
    CHECK(lnr_dim_provably_less(s, add(add(p, s), n(1))));
    CHECK(lnr_dim_provably_at_most(div(add(h, n(1)), n(2)), add(div(h, n(2)), n(1))));
    CHECK(lnr_dim_provably_at_most(n(0), lnr_dim_unknown(pool)));
    CHECK(lnr_dim_provably_indivisible(add(mul(n(6), s), n(4)), 6));
    CHECK(lnr_dim_provably_indivisible(add(mul(n(4), s), n(1)), 6));
    CHECK(lnr_dim_zero_implies_zero(n(3), s));
    CHECK(lnr_dim_zero_implies_zero(mul(n(12), s), mul(b, s)));
    CHECK(lnr_dim_zero_implies_zero(add(p, s), mul(b, add(p, s))));
    CHECK(lnr_dim_zero_implies_zero(broadcast(b, s), broadcast(broadcast(b, p), s)));
    CHECK(!lnr_dim_zero_implies_zero(broadcast(b, s), broadcast(b, p)));
    CHECK(!lnr_dim_zero_implies_zero(mul(b, s), s));
    CHECK(!lnr_dim_zero_implies_zero(s, broadcast(add(s, n(1)), p)));
}

static void unknowns_equal_only_themselves(void) {
    lnr_dim unknown = lnr_dim_unknown(pool);
    CHECK(!lnr_dim_equal(unknown, lnr_dim_unknown(pool)));
    CHECK(!lnr_dim_provably_differs(unknown, lnr_dim_unknown(pool)));
    CHECK(!lnr_dim_is_evaluable(min(add(unknown, s), p)));
    CHECK_SAME(div(mul(unknown, s), unknown), s);
}

static void growth_is_capped_and_keeps_its_sign(void) {
    lnr_dim power = s, negative = sub(n(-1), s), nested = s;
    for (int i = 0; i < 1000; i++) {
        power = mul(power, add(p, s));
        negative = mul(negative, add(p, n(1)));
        nested = add(min(nested, p), max(nested, add(b, n(i))));
    }
    CHECK(!lnr_dim_is_evaluable(power) && !lnr_dim_is_evaluable(nested));
    CHECK(lnr_dim_provably_at_most(n(0), power));
    CHECK(lnr_dim_provably_less(negative, n(0)));
    lnr_dim overflowed = mul(mul(sub(s, p), n(INT64_MAX)), n(2));
    CHECK(!lnr_dim_is_evaluable(overflowed) && !lnr_dim_provably_at_most(n(0), overflowed));
    CHECK(!lnr_dim_pool_exhausted(pool));
}

static void evaluation_survives_large_terms(void) {
    int64_t symbols[] = {LNR_MAX_TENSOR_BYTES, LNR_MAX_TENSOR_BYTES - 3};
    CHECK(lnr_dim_evaluate(mul(sub(b, p), sub(b, p)), symbols) == 9);
    CHECK(lnr_dim_evaluate(mul(mul(sub(b, p), sub(b, p)), sub(b, p)), symbols) == 27);
    CHECK(lnr_dim_evaluate(mul(b, p), symbols) == INT64_MAX);
    CHECK(lnr_dim_evaluate(mul(mul(b, b), b), symbols) == INT64_MAX);
    CHECK(lnr_dim_evaluate(sub(n(0), mul(b, p)), symbols) == INT64_MIN);
}

static void phrases_keep_precedence(void) {
    CHECK_READS(add(mul(n(2), b), n(1)), "2*b + 1");
    CHECK_READS(sub(mul(b, s), p), "b*s - p");
    CHECK_READS(div(add(h, n(1)), n(2)), "(h + 1)//2");
    CHECK_READS(sub(n(0), div(h, n(2))), "-(h//2)");
    CHECK_READS(mul(n(3), div(h, mul(b, s))), "3*(h//(b*s))");
    CHECK_READS(min(n(512), broadcast(s, p)), "min(broadcast(p, s), 512)");
    CHECK_READS(n(INT64_MIN), "-9223372036854775808");
}

static lnr_dim named(const char *text) {
    return lnr_dim_named(pool, text);
}

static bool writes(lnr_dim dim, const char *expected) {
    char text[64];
    return lnr_dim_format(dim, text, sizeof text) == strlen(expected) && !strcmp(text, expected);
}

static void names_may_be_expressions(void) {
    CHECK_SAME(named("p + 1"), add(p, n(1)));
    CHECK_SAME(named("2*s-1"), sub(mul(n(2), s), n(1)));
    CHECK_SAME(named("(((h - 1)//2)) + 1"), div(add(h, n(1)), n(2)));
    CHECK_SAME(named("-h//2"), div(sub(n(0), h), n(2)));
    CHECK_SAME(named("max(b, min(s,p), 3)"), max(n(3), max(b, min(p, s))));
}

static void other_text_is_one_name(void) {
    static const char *const texts[] = {
        "-1",   "7",    "",      "?",       "batch size", "batch-size",
        "h/2",  "h +",  "(h",    "min(h,)", "f(h)",       "it's a \\",
        "x[0]", "h**2", "dim('", "min",     "2h",         "h + 99999999999999999999"};
    for (size_t i = 0; i < LNR_COUNT(texts); i++) {
        lnr_dim symbol = named(texts[i]), twice = add(symbol, symbol);
        CHECK_THAT(!lnr_dim_is_int(symbol) && writes(symbol, texts[i]), "%s", texts[i]);
        char text[64];
        lnr_dim_format(twice, text, sizeof text);
        CHECK_SAME(named(text), twice);
    }
    CHECK(writes(add(named("batch size"), n(1)), "dim('batch size') + 1"));

    char deep[4096] = "";
    memset(deep, '(', sizeof deep - 1);
    CHECK(lnr_dim_format(named(deep), NULL, 0) == sizeof deep - 1);
}

static void text_is_cut_to_fit(void) {
    char text[4];
    CHECK(lnr_dim_format(add(h, n(10)), text, sizeof text) == 6 && !strcmp(text, "h +"));
    CHECK(writes(add(lnr_dim_unknown(pool), h), "?"));
}

static void text_ignores_the_order_of_making(void) {
    lnr_dim_pool *other = lnr_dim_pool_create();
    const char *text = "b*s + p + h//2 + k//3 + min(b, s)";
    lnr_dim foreign = lnr_dim_named(other, "k//3 + min(s, b) + h//2 + p + s*b");
    CHECK(writes(foreign, text) && writes(named(text), text));
    CHECK(lnr_dim_belongs_to(foreign, other) && !lnr_dim_belongs_to(foreign, pool));
    lnr_dim_pool_free(other);
}

// Random expressions ------------------------------------------------------------------------------

enum { SYMBOLS = 3, POINTS = 24, SAMPLES = 28, ROUNDS = 600 };
enum operation { ADD, SUB, MUL, FLOOR_DIV, CEIL_DIV, MIN, MAX, BROADCAST };

// An expression, with what plain arithmetic gives for it at some values of the symbols.
typedef struct sample {
    lnr_dim dim;
    int64_t values[POINTS];
    bool defined[POINTS]; // No step overflowed, divided by zero or failed to broadcast.
} sample;

static int64_t points[POINTS][SYMBOLS];

static bool compute(enum operation operation, int64_t x, int64_t y, int64_t *result) {
    switch (operation) {
    case ADD:
        return !__builtin_add_overflow(x, y, result);
    case SUB:
        return !__builtin_sub_overflow(x, y, result);
    case MUL:
        return !__builtin_mul_overflow(x, y, result);
    case FLOOR_DIV:
    case CEIL_DIV:
        if (y == 0 || (x == INT64_MIN && y == -1)) {
            return false;
        }
        bool rounded_up = (x < 0) != (y < 0);
        *result = x / y + (x % y ? (operation == CEIL_DIV) - rounded_up : 0);
        return true;
    case BROADCAST:
        *result = x == 1 ? y : x;
        return x >= 0 && y >= 0 && (x == y || x == 1 || y == 1);
    default:
        *result = (x < y) == (operation == MIN) ? x : y;
        return true;
    }
}

static sample random_leaf(bool extreme) {
    static const int64_t extremes[] = {INT64_MAX, INT64_MIN, -INT64_MAX,      INT64_MAX / 2,
                                       INT32_MAX, 1 << 16,   (int64_t)1 << 46};
    int64_t symbol = check_random(0, SYMBOLS + 1), constant = check_random(-4, 8);
    if (extreme && check_random(0, 1)) {
        constant = extremes[check_random(0, LNR_COUNT(extremes) - 1)];
    }
    sample leaf = {symbol < SYMBOLS ? (lnr_dim[]){b, p, s}[symbol] : n(constant)};
    for (int i = 0; i < POINTS; i++) {
        leaf.values[i] = symbol < SYMBOLS ? points[i][symbol] : constant;
        leaf.defined[i] = true;
    }
    return leaf;
}

static sample random_combination(const sample *x, const sample *y) {
    static lnr_dim (*const build[])(lnr_dim, lnr_dim) = {add,      sub, mul, div,
                                                         ceil_div, min, max, broadcast};
    enum operation operation = (enum operation)check_random(ADD, BROADCAST);
    sample result = {build[operation](x->dim, y->dim)};
    for (int i = 0; i < POINTS; i++) {
        result.defined[i] = x->defined[i] && y->defined[i] &&
                            compute(operation, x->values[i], y->values[i], &result.values[i]);
    }
    return result;
}

// Each sample combines earlier ones, so they share parts as the sizes in a model do.
static void make_samples(sample samples[SAMPLES], bool extreme) {
    renew_pool();
    for (int i = 0; i < POINTS; i++) {
        for (int j = 0; j < SYMBOLS; j++) {
            points[i][j] = check_random(0, (int64_t[]){1, 3, 12, 1000}[i % 4]);
        }
    }
    for (int i = 0; i < SAMPLES; i++) {
        sample leaf = random_leaf(extreme);
        if (i < 4) {
            samples[i] = leaf;
            continue;
        }
        const sample *x = &samples[check_random(i / 2, i - 1)];
        const sample *y = check_random(0, 1) ? &leaf : &samples[check_random(0, i - 1)];
        samples[i] = check_random(0, 3) ? random_combination(x, y) : random_combination(y, x);
    }
}

static int compare_values(const sample *x) {
    int compared = 0;
    for (int i = 0; i < POINTS && lnr_dim_is_evaluable(x->dim); i++) {
        int64_t value = lnr_dim_evaluate(x->dim, points[i]);
        CHECK_THAT(!x->defined[i] || value == x->values[i],
                   "%s is %" PRId64 ", not %" PRId64 ", at %" PRId64 ", %" PRId64 ", %" PRId64,
                   lnr_dim_phrase(x->dim).text, value, x->values[i], points[i][0], points[i][1],
                   points[i][2]);
        compared += x->defined[i];
    }
    return compared;
}

static void simplifying_keeps_values(void) {
    int compared = 0;
    for (int round = 0; round < 8 * ROUNDS; round++) {
        sample samples[SAMPLES];
        make_samples(samples, round % 2);
        for (int i = 0; i < SAMPLES; i++) {
            compared += compare_values(&samples[i]);
        }
    }
    CHECK(compared > 8 * ROUNDS * SAMPLES * POINTS / 3);
}

static void compare_proofs(const sample *x, const sample *y) {
    int64_t divisor = check_random(1, 6);
    const struct {
        const char *name;
        bool proven;
    } claims[] = {{"equal", lnr_dim_equal(x->dim, y->dim)},
                  {"differs", lnr_dim_provably_differs(x->dim, y->dim)},
                  {"less", lnr_dim_provably_less(x->dim, y->dim)},
                  {"at most", lnr_dim_provably_at_most(x->dim, y->dim)},
                  {"indivisible", lnr_dim_provably_indivisible(x->dim, divisor)},
                  {"zero implies zero", lnr_dim_zero_implies_zero(x->dim, y->dim)}};
    for (int i = 0; i < POINTS; i++) {
        int64_t u = x->values[i], v = y->values[i];
        bool facts[] = {u == v, u != v, u < v, u <= v, u % divisor != 0, u != 0 || v == 0};
        for (size_t j = 0; x->defined[i] && y->defined[i] && j < LNR_COUNT(claims); j++) {
            CHECK_THAT(!claims[j].proven || facts[j],
                       "\"%s\" for %s = %" PRId64 " and %s = %" PRId64, claims[j].name,
                       lnr_dim_phrase(x->dim).text, u, lnr_dim_phrase(y->dim).text, v);
        }
    }
}

static void proofs_are_sound(void) {
    for (int round = 0; round < ROUNDS; round++) {
        sample samples[SAMPLES];
        make_samples(samples, round % 2);
        for (int i = 0; i < 8 * SAMPLES; i++) {
            compare_proofs(&samples[i % SAMPLES], &samples[check_random(0, SAMPLES - 1)]);
        }
    }
}

static void text_reads_back(void) {
    for (int round = 0; round < ROUNDS; round++) {
        sample samples[SAMPLES];
        make_samples(samples, false);
        for (int i = 0; i < SAMPLES; i++) {
            lnr_dim dim = samples[i].dim;
            if (!lnr_dim_is_int(dim) && lnr_dim_is_known(dim)) {
                lnr_text text = {0};
                lnr_dim_append(&text, dim);
                CHECK_SAME(named(text.characters), dim);
                lnr_text_release(&text);
            }
        }
    }
}

int main(void) {
    renew_pool();
    RUN(integers_round_and_saturate);
    RUN(polynomials_are_canonical);
    RUN(common_factors_cancel);
    RUN(divisions_by_integers_merge);
    RUN(window_sizes_read_as_people_write_them);
    RUN(extremes_are_decided);
    RUN(broadcasts_are_sets);
    RUN(proofs_succeed);
    RUN(unknowns_equal_only_themselves);
    RUN(growth_is_capped_and_keeps_its_sign);
    RUN(evaluation_survives_large_terms);
    RUN(phrases_keep_precedence);
    RUN(names_may_be_expressions);
    RUN(other_text_is_one_name);
    RUN(text_is_cut_to_fit);
    RUN(text_ignores_the_order_of_making);
    RUN(text_reads_back);
    RUN(simplifying_keeps_values);
    RUN(proofs_are_sound);
    lnr_dim_pool_free(pool);
    return check_finish();
}
