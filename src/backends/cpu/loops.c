// The table of plain loops, each of which is one expression in the elements `a`, `b` and `c`.

#include "backends/cpu/loops.h"

#include <math.h>

// Elements as bits. Arithmetic on them wraps, as it is meant to for signed integers too.
typedef uint8_t __attribute__((may_alias)) bits8;
typedef uint16_t __attribute__((may_alias)) bits16;
typedef uint32_t __attribute__((may_alias)) bits32;
typedef uint64_t __attribute__((may_alias)) bits64;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.

// At -O2 a compiler vectorises only a loop that it knows to leave no elements over.
#define LOOP_OF(name, result_type, first_type, type, expression)                                   \
    static void name(void *restrict results, const void *restrict first,                           \
                     const void *restrict second, const void *restrict third, int64_t count) {     \
        result_type *y = results;                                                                  \
        const first_type *a = first;                                                               \
        const type *b = second, *c = third;                                                        \
        (void)b, (void)c;                                                                          \
        const int64_t whole = count & ~15;                                                         \
        for (int64_t i = 0; i < whole; i++) {                                                      \
            y[i] = (result_type)(expression);                                                      \
        }                                                                                          \
        for (int64_t i = whole; i < count; i++) {                                                  \
            y[i] = (result_type)(expression);                                                      \
        }                                                                                          \
    }

// NOLINTEND(bugprone-macro-parentheses)

#define LOOP(name, result_type, type, expression) LOOP_OF(name, result_type, type, type, expression)

#define COMPARISON_LOOPS(suffix, type)                                                             \
    LOOP(equal_##suffix, bits8, type, a[i] == b[i])                                                \
    LOOP(less_##suffix, bits8, type, a[i] < b[i])                                                  \
    LOOP(at_most_##suffix, bits8, type, a[i] <= b[i])

#define INTEGER_LOOPS(width)                                                                       \
    COMPARISON_LOOPS(int##width, int##width##_t)                                                   \
    LOOP(add_##width, bits##width, bits##width, a[i] + b[i])                                       \
    LOOP(subtract_##width, bits##width, bits##width, a[i] - b[i])                                  \
    LOOP(multiply_##width, bits##width, bits##width, a[i] * b[i])                                  \
    LOOP(negate_##width, bits##width, bits##width, -a[i])                                          \
    LOOP(quotient_##width, int##width##_t, int##width##_t, a[i] / b[i])                            \
    LOOP(modulus_##width, int##width##_t, int##width##_t,                                          \
         a[i] % b[i] + (a[i] % b[i] < 0 ? b[i] : 0))                                               \
    LOOP(least_##width, int##width##_t, int##width##_t, a[i] < b[i] ? a[i] : b[i])                 \
    LOOP(greatest_##width, int##width##_t, int##width##_t, a[i] < b[i] ? b[i] : a[i])

// Through a mask, because a branch on data is mispredicted.
#define SELECTION_LOOP(width)                                                                      \
    LOOP_OF(select_##width, bits##width, bits8, bits##width,                                       \
            c[i] ^ ((b[i] ^ c[i]) & -(bits##width)(a[i] != 0)))

#define CAST_LOOPS(suffix, type, real, whole_number)                                               \
    LOOP(suffix##_to_float, float, type, real)                                                     \
    LOOP(suffix##_to_bool, bits8, type, a[i] != 0)                                                 \
    LOOP(suffix##_to_8, bits8, type, whole_number)                                                 \
    LOOP(suffix##_to_32, bits32, type, whole_number)                                               \
    LOOP(suffix##_to_64, bits64, type, whole_number)

// NaN gives 0, and what is out of range the nearest int64.
static inline int64_t whole_part(float x) {
    return fabsf(x) < 0x1p63F ? (int64_t)x : isnan(x) ? 0 : x < 0 ? INT64_MIN : INT64_MAX;
}

// A uint64 goes on where an int64 ends.
static inline uint64_t unsigned_whole_part(float x) {
    return x >= 0x1p64F ? UINT64_MAX : x >= 0x1p63F ? (uint64_t)x : (uint64_t)whole_part(x);
}

// clang-format off
COMPARISON_LOOPS(float, float)
INTEGER_LOOPS(32)
INTEGER_LOOPS(64)
SELECTION_LOOP(8)
SELECTION_LOOP(16)
SELECTION_LOOP(32)
SELECTION_LOOP(64)
CAST_LOOPS(float, float, a[i], whole_part(a[i]))
CAST_LOOPS(bool, bits8, a[i] != 0, a[i] != 0)
CAST_LOOPS(uint8, uint8_t, a[i], a[i])
CAST_LOOPS(int32, int32_t, a[i], a[i])
CAST_LOOPS(int64, int64_t, a[i], a[i])
LOOP(float_to_uint64, bits64, float, unsigned_whole_part(a[i]))
LOOP(double_to_float, float, double, a[i])
LOOP(float_to_double, double, float, a[i])
LOOP(both, bits8, bits8, (a[i] != 0) & (b[i] != 0))
LOOP(either, bits8, bits8, (a[i] | b[i]) != 0)
LOOP(differ, bits8, bits8, (a[i] != 0) ^ (b[i] != 0))
LOOP(agree, bits8, bits8, (a[i] != 0) == (b[i] != 0))
LOOP(is_false, bits8, bits8, a[i] == 0)
LOOP(is_nan, bits8, float, isnan(a[i]) != 0)
LOOP(power, float, float, powf(a[i], b[i]))
LOOP(tangent, float, float, tanf(a[i]))

#define BOOL LNR_ONLY(LNR_BOOL)
#define FLOAT LNR_ONLY(LNR_FLOAT32)
#define DOUBLE LNR_ONLY(LNR_FLOAT64)
#define SIGNED(width) LNR_ONLY(LNR_INT##width)
#define INTEGER(width) (LNR_ONLY(LNR_INT##width) | LNR_ONLY(LNR_UINT##width))

#define COMPARISON_ROWS(suffix, dtypes)                                                            \
    {"Equal", 2, dtypes, BOOL, equal_##suffix},                                                    \
    {"Less", 2, dtypes, BOOL, less_##suffix},                                                      \
    {"LessOrEqual", 2, dtypes, BOOL, at_most_##suffix},                                            \
    {"Greater", 2, dtypes, BOOL, less_##suffix, .swapped = true},                                  \
    {"GreaterOrEqual", 2, dtypes, BOOL, at_most_##suffix, .swapped = true}

#define INTEGER_ROWS(width)                                                                        \
    COMPARISON_ROWS(int##width, SIGNED(width)),                                                    \
    {"Add", 2, INTEGER(width), INTEGER(width), add_##width},                                       \
    {"Sub", 2, INTEGER(width), INTEGER(width), subtract_##width},                                  \
    {"Mul", 2, INTEGER(width), INTEGER(width), multiply_##width},                                  \
    {"Neg", 1, SIGNED(width), SIGNED(width), negate_##width},                                      \
    {"Div", 2, SIGNED(width), SIGNED(width), quotient_##width, .divides = true},                   \
    {"Mod", 2, SIGNED(width), SIGNED(width), modulus_##width, .divides = true},                    \
    {"Min", 2, SIGNED(width), SIGNED(width), least_##width},                                       \
    {"Max", 2, SIGNED(width), SIGNED(width), greatest_##width}

#define SELECTION_ROW(width, others)                                                               \
    {"Where", 3, INTEGER(width) | (others), INTEGER(width) | (others), select_##width}

#define CAST_ROWS(suffix, dtypes)                                                                  \
    {"Cast", 1, dtypes, FLOAT, suffix##_to_float},                                                 \
    {"Cast", 1, dtypes, BOOL, suffix##_to_bool},                                                   \
    {"Cast", 1, dtypes, INTEGER(8), suffix##_to_8},                                                \
    {"Cast", 1, dtypes, INTEGER(32), suffix##_to_32},                                              \
    {"Cast", 1, dtypes, INTEGER(64), suffix##_to_64}

static const lnr_loop_row rows[] = {
    COMPARISON_ROWS(float, FLOAT),
    INTEGER_ROWS(32),
    INTEGER_ROWS(64),
    SELECTION_ROW(8, BOOL),
    SELECTION_ROW(16, LNR_ONLY(LNR_FLOAT16) | LNR_ONLY(LNR_BFLOAT16)),
    SELECTION_ROW(32, FLOAT),
    SELECTION_ROW(64, DOUBLE),
    {"Cast", 1, FLOAT, LNR_ONLY(LNR_UINT64), float_to_uint64},
    CAST_ROWS(float, FLOAT),
    CAST_ROWS(bool, BOOL),
    CAST_ROWS(uint8, LNR_ONLY(LNR_UINT8)),
    CAST_ROWS(int32, SIGNED(32)),
    CAST_ROWS(int64, SIGNED(64)),
    {"Cast", 1, DOUBLE, FLOAT, double_to_float},
    {"Cast", 1, FLOAT, DOUBLE, float_to_double},
    {"And", 2, BOOL, BOOL, both},
    {"Or", 2, BOOL, BOOL, either},
    {"Xor", 2, BOOL, BOOL, differ},
    {"Equal", 2, BOOL, BOOL, agree},
    {"Not", 1, BOOL, BOOL, is_false},
    {"IsNaN", 1, FLOAT, BOOL, is_nan},
    {"Pow", 2, FLOAT, FLOAT, power},
    {"Tan", 1, FLOAT, FLOAT, tangent},
};
// clang-format on

// A loop cannot fail, so it takes only divisors that are known to be positive.
static bool divides_safely(const lnr_node *node) {
    const lnr_type *divisors = &lnr_node_input(node, 1)->type;
    bool safe = divisors->data && !lnr_node_int(node, "fmod");
    for (int64_t i = 0; safe && i < lnr_type_count(divisors); i++) {
        safe = lnr_load_int(divisors->dtype, divisors->data, i) > 0;
    }
    return safe;
}

const lnr_loop_row *lnr_loop_find(const lnr_node *node) {
    const lnr_value *last = node->input_count ? lnr_node_input(node, node->input_count - 1) : NULL;
    for (const lnr_loop_row *row = rows; last && row < rows + LNR_COUNT(rows); row++) {
        if (row->operands == node->input_count && lnr_dtype_in(last->type.dtype, row->last_input) &&
            lnr_dtype_in(node->outputs[0]->type.dtype, row->output) && lnr_node_is(node, row->op)) {
            return !row->divides || divides_safely(node) ? row : NULL;
        }
    }
    return NULL;
}
