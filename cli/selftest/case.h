// How a case of `lanner selftest` is written. A case is a tiny model, which is run on the device
// and on the reference back end. It knows nothing of any device: whichever of its steps a device
// takes are tested, under each algorithm that they offer.

#ifndef CLI_SELFTEST_CASE_H
#define CLI_SELFTEST_CASE_H

#include <stdbool.h>

// How far a float may be from the reference's. Integers, booleans, NaNs and infinities always have
// to match. Where float32 is allowed 1e-5, float16 is allowed 2e-3: two units in its last place.
typedef enum tolerance {
    CLOSE,    // 1e-5 of the output's largest finite magnitude.
    EXACT,    // The same number, for what only moves, picks or rounds.
    RELATIVE, // 1e-5 of each element's own magnitude, or of 1 if that is more: for a wide range.
} tolerance;

#define FLOATS "float | float16"
#define INTEGERS "int32 | int64"
#define EVERY_WIDTH "bool | float16 | float | int64" // For kernels that only move bytes.

// Only `model` is required.
typedef struct test_case {
    // A graph in ONNX's textual syntax, without its name. Its outputs need no types. It may use the
    // newest standard operators and those of com.microsoft. The word T stands for each of `types`.
    //
    //     "(T[n, 5] x, T[5, 3] w) => (y) <int64[1] a = {1}> { p = MatMul(x, w) y = Squeeze(p, a) }"
    const char *model;

    // How inputs are seeded, as in "w b: constant; i: -4..3; x: 0.5..2 special". By default floats
    // are from -1 to 1, integers from -9 (or 0) to 9, and booleans either. After the names come:
    //
    //     LOW..HIGH  A range, with both its ends.
    //     NUMBER     That value throughout, which is also how to write a scalar of type T.
    //     whole      Floats are rounded to whole numbers, so that there are ties.
    //     nonzero    1 stands in for 0.
    //     special    One element in 8 is NaN, an infinity or a zero of either sign; or for
    //     integers,
    //                0 or the least or the greatest of the type.
    //     masked     One element in 4 is minus infinity.
    //     constant   It becomes an initializer, as a weight is. Its sizes must be numbers.
    const char *inputs;

    // More words that stand for each of several texts, in every combination, as in
    // "OP: Add | Sub | Mul; SHAPE: 3, 1 | 1, 7". They are replaced in `model`, `inputs` and
    // `sizes`.
    const char *each;

    // Values for the free sizes, as in "n=1 k=7 | n=33 k=2". One session runs each set in turn.
    const char *sizes;

    const char *types;    // FLOATS unless given, as in FLOATS " | int32". Unused without a T.
    const char *optimize; // "all" unless given, as in "all | none".
    tolerance tolerance;
    bool fails; // The data is bad, as with an index out of range, and the run must say so.
} test_case;

// Each family is a file in cases/, whose array NAME_cases ends in a case without a model.
// clang-format off
#define SELFTEST_FAMILIES(X)                                                                       \
    X(moves)                                                                                       \
    X(resizes)                                                                                     \
    X(layers)                                                                                      \
    X(elementwise)                                                                                 \
    X(chains)                                                                                      \
    X(products)                                                                                    \
    X(convolutions)                                                                                \
    X(fusions)                                                                                     \
    X(pool)                                                                                        \
    X(normalize)                                                                                   \
    X(reduce)                                                                                      \
    X(attention)                                                                                   \
    /* Each family has a line above. */
// clang-format on

#define DECLARE_FAMILY(name) extern const test_case name##_cases[];
SELFTEST_FAMILIES(DECLARE_FAMILY)
#undef DECLARE_FAMILY

#endif
