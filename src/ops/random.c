// Operators that draw random numbers.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/steering.h"

// The attribute `dtype`, or without one the input's type.
static lnr_status *infer_dtype(lnr_infer *infer) {
    const lnr_attribute *dtype = lnr_node_attribute(infer->node, "dtype");
    if (dtype) {
        return lnr_infer_dtype(dtype->integer, &infer->outputs[0].dtype);
    }
    infer->outputs[0].dtype = infer->inputs[0]->dtype;
    return NULL;
}

static lnr_status *infer_shaped(lnr_infer *infer) {
    lnr_ints shape = lnr_node_ints(infer->node, "shape");
    LNR_TRY(lnr_infer_rank(&infer->outputs[0], shape.count));
    for (int axis = 0; axis < shape.count; axis++) {
        if (shape.items[axis] < 0) {
            return lnr_refuse("shape holds %" PRId64 " for axis %d, but must not be negative",
                              shape.items[axis], axis);
        }
        infer->outputs[0].shape[axis] = lnr_dim_of(shape.items[axis]);
    }
    return infer_dtype(infer);
}

static lnr_status *infer_like(lnr_infer *infer) {
    LNR_TRY(lnr_infer_same_shape(infer));
    return infer_dtype(infer);
}

static int64_t imply_multinomial_rank(const lnr_infer *infer, int index) {
    (void)infer, (void)index;
    return 2;
}

static lnr_status *infer_multinomial(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    int64_t samples = lnr_node_int(infer->node, "sample_size");
    if (input->rank != 2 || lnr_dim_is(input->shape[1], 0)) {
        return lnr_refuse("the input has the shape %s, but must be [batch, classes], with at least "
                          "one class",
                          lnr_type_phrase(input).text);
    }
    if (samples < 0) {
        return lnr_refuse("sample_size is %" PRId64 ", but must not be negative", samples);
    }
    lnr_infer_copy_shape(&infer->outputs[0], input);
    infer->outputs[0].shape[1] = lnr_dim_of(samples);
    return infer_dtype(infer);
}

// clang-format off
#define SEED LNR_MAYBE("seed", FLOAT)
#define NORMAL LNR_FLOAT("mean", 0), LNR_FLOAT("scale", 1)
#define UNIFORM LNR_FLOAT("low", 0), LNR_FLOAT("high", 1)

#define SHAPED(op_name, ...)                                                                       \
    .name = (op_name), .since = 1, .flags = LNR_IMPURE, .outputs = LNR_FORMALS({"output"}),        \
    .types = {LNR_FLOATS}, .infer = infer_shaped,                                                  \
    .parameters = LNR_PARAMETERS(LNR_NEEDS("shape", INTS), LNR_INT("dtype", LNR_FLOAT32), SEED,    \
                                 __VA_ARGS__)

#define LIKE(op_name, ...)                                                                         \
    .name = (op_name), .since = 1, .flags = LNR_IMPURE | LNR_ANY_RANK,                             \
    .inputs = LNR_FORMALS({"input", LNR_T, LNR_SHAPE_ONLY}),                                       \
    .outputs = LNR_FORMALS({"output", LNR_U}), .types = {LNR_ANY_DTYPE, LNR_FLOATS},               \
    .parameters = LNR_PARAMETERS(LNR_MAYBE("dtype", INT), SEED, __VA_ARGS__), .infer = infer_like
// clang-format on

const lnr_op lnr_random_ops[] = {
    {SHAPED("RandomNormal", NORMAL)},
    {SHAPED("RandomUniform", UNIFORM)},
    {LIKE("RandomNormalLike", NORMAL)},
    {LIKE("RandomUniformLike", UNIFORM)},
    {
        .name = "Bernoulli",
        .since = 15,
        .flags = LNR_IMPURE | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"input"}),
        .outputs = LNR_FORMALS({"output", LNR_U}),
        .types = {LNR_FLOATS, LNR_NUMBERS | LNR_ONLY(LNR_BOOL)},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("dtype", INT), SEED),
        .infer = infer_like,
    },
    {
        .name = "Multinomial",
        .since = 7,
        .flags = LNR_IMPURE,
        .inputs = LNR_FORMALS({"input"}),
        .outputs = LNR_FORMALS({"output", LNR_U}),
        .types = {LNR_FLOATS, LNR_INDICES},
        .parameters = LNR_PARAMETERS(LNR_INT("dtype", LNR_INT32), LNR_INT("sample_size", 1), SEED),
        .imply_rank = imply_multinomial_rank,
        .infer = infer_multinomial,
    },
    {0},
};
