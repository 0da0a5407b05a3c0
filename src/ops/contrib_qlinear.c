// ONNX Runtime's operators from codes to codes. Each is a standard operator between
// DequantizeLinear and QuantizeLinear, which the rewrites then treat as any other such graph.

#include "ops/expand.h"
#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"
#include "ops/window.h"

// An operand is three inputs: its codes, its scale and its zero point. The result's are the last
// two, but in QLinearConcat the first.
enum { SCALE = 1, ZERO_POINT, OPERAND };

static const char *plain_name(const lnr_node *node) {
    return node->op_name + strlen("com.microsoft.QLinear");
}

static lnr_value *input(const lnr_expansion *expansion, int index) {
    return lnr_node_input(expansion->node, index);
}

static lnr_value *scalar_input(lnr_expansion *expansion, int index) {
    return input(expansion, index) ? lnr_expand_as_scalar(expansion, input(expansion, index))
                                   : NULL;
}

// Gives the operand at `first`, in units of `unit` if there is one.
static lnr_value *reals_of(lnr_expansion *expansion, int first, lnr_value *unit) {
    lnr_value *scale = scalar_input(expansion, first + SCALE);
    scale = unit ? LNR_EXPAND(expansion, "Div", scale, unit) : scale;
    return LNR_EXPAND(expansion, "DequantizeLinear", input(expansion, first), scale,
                      scalar_input(expansion, first + ZERO_POINT));
}

static void give_codes(lnr_expansion *expansion, lnr_value *reals, lnr_value *scale,
                       int zero_point) {
    lnr_dtype dtype = expansion->node->outputs[0]->type.dtype;
    lnr_value *zero = input(expansion, zero_point) ? scalar_input(expansion, zero_point)
                                                   : lnr_expand_scalar(expansion, dtype, 0);
    lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "QuantizeLinear", reals, scale, zero));
}

// For an operator with `count` operands, which come first.
static void give_result(lnr_expansion *expansion, lnr_value *reals, int count) {
    give_codes(expansion, reals, scalar_input(expansion, count * OPERAND), count * OPERAND + 1);
}

// Functions of elements ---------------------------------------------------------------------------

static void expand_unary(lnr_expansion *expansion) {
    lnr_value *x = reals_of(expansion, 0, NULL);
    give_result(expansion, lnr_expand_like(expansion, plain_name(expansion->node), LNR_INPUTS(x)),
                1);
}

static lnr_status *infer_binary(lnr_infer *infer) {
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[0]);
    return lnr_infer_broadcast(&infer->outputs[0], infer->inputs[OPERAND]);
}

// In steps of the result, as an integer layer adds its residual.
static void expand_add(lnr_expansion *expansion) {
    lnr_value *step = scalar_input(expansion, 2 * OPERAND);
    lnr_value *a = reals_of(expansion, 0, step), *b = reals_of(expansion, OPERAND, step);
    give_codes(expansion, LNR_EXPAND(expansion, "Add", a, b),
               lnr_expand_scalar(expansion, LNR_FLOAT32, 1), 2 * OPERAND + 1);
}

static void expand_mul(lnr_expansion *expansion) {
    lnr_value *a = reals_of(expansion, 0, NULL), *b = reals_of(expansion, OPERAND, NULL);
    give_result(expansion, LNR_EXPAND(expansion, "Mul", a, b), 2);
}

static lnr_status *infer_where(lnr_infer *infer) {
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[0]);
    LNR_TRY(lnr_infer_broadcast(&infer->outputs[0], infer->inputs[1]));
    return lnr_infer_broadcast(&infer->outputs[0], infer->inputs[1 + OPERAND]);
}

static void expand_where(lnr_expansion *expansion) {
    lnr_value *a = reals_of(expansion, 1, NULL), *b = reals_of(expansion, 1 + OPERAND, NULL);
    give_codes(expansion, LNR_EXPAND(expansion, "Where", input(expansion, 0), a, b),
               scalar_input(expansion, 1 + 2 * OPERAND), 2 + 2 * OPERAND);
}

// Along axes --------------------------------------------------------------------------------------

// Before opset 13, a softmax took all the axes from its own on.
static void expand_softmax(lnr_expansion *expansion) {
    lnr_value *x = reals_of(expansion, 0, NULL);
    if (lnr_node_int(expansion->node, "opset") >= 13) {
        give_result(expansion, lnr_expand_like(expansion, "Softmax", LNR_INPUTS(x)), 1);
        return;
    }
    lnr_value *rows = lnr_expand_like(expansion, "Flatten", LNR_INPUTS(x));
    rows = LNR_EXPAND(expansion, "Softmax", rows);
    give_result(expansion, lnr_expand_reshape(expansion, rows, LNR_EXPAND(expansion, "Shape", x)),
                1);
}

static lnr_status *infer_concat(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    if ((node->input_count - 2) % OPERAND != 0) {
        return lnr_refuse("it has %d inputs, but must have two and then three for each operand",
                          node->input_count);
    }
    lnr_type *y = &infer->outputs[0];
    lnr_infer_copy_shape(y, infer->inputs[2]);
    int axis = 0;
    LNR_TRY(y->rank < 0 ? NULL : lnr_infer_axis(lnr_node_int(node, "axis"), y->rank, &axis));
    for (int i = 2 + OPERAND; y->rank > 0 && i < node->input_count; i += OPERAND) {
        const lnr_type *part = infer->inputs[i];
        y->shape[axis] = part->rank == y->rank ? lnr_dim_add(y->shape[axis], part->shape[axis])
                                               : lnr_dim_unknown(infer->dims);
    }
    return NULL;
}

static void expand_concat(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    size_t count = (size_t)(node->input_count - 2) / OPERAND;
    lnr_value **parts = LNR_ARENA_NEW(&node->graph->arena, lnr_value *, count);
    for (size_t i = 0; parts && i < count; i++) {
        parts[i] = reals_of(expansion, 2 + (int)i * OPERAND, NULL);
    }
    give_codes(expansion, lnr_expand_like(expansion, "Concat", parts, count),
               scalar_input(expansion, 0), 1);
}

// Pools -------------------------------------------------------------------------------------------

static bool has_channels_last(const lnr_node *node) {
    return lnr_node_int(node, "channels_last") != 0;
}

// Gives the order that moves the channels from axis 1 to the last, or else back.
static void order_axes(int rank, bool to_last, int64_t *order) {
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = axis == 0 ? 0 : (axis - 1 + (to_last ? 1 : rank - 2)) % (rank - 1) + 1;
    }
}

static void move_channels(lnr_type *type, bool to_last) {
    const lnr_type old = *type;
    int64_t order[LNR_MAX_RANK];
    order_axes(old.rank, to_last, order);
    for (int axis = 0; axis < old.rank; axis++) {
        type->shape[axis] = old.shape[order[axis]];
    }
}

static lnr_status *infer_pool(lnr_infer *infer) {
    lnr_type x = *infer->inputs[0];
    if (x.rank < 3) {
        return lnr_refuse("X has the shape %s, but needs a batch, channels and positions",
                          lnr_type_phrase(&x).text);
    }
    if (has_channels_last(infer->node)) {
        move_channels(&x, false);
    }
    LNR_TRY(lnr_op_find(plain_name(infer->node))
                ->infer(&(lnr_infer){infer->node, (const lnr_type *[]){&x}, infer->outputs,
                                     infer->dims}));
    if (has_channels_last(infer->node)) {
        move_channels(&infer->outputs[0], true);
    }
    return NULL;
}

static lnr_value *with_channels(lnr_expansion *expansion, lnr_value *x, bool last) {
    if (!x || !has_channels_last(expansion->node)) {
        return x;
    }
    if (x->type.rank == LNR_UNKNOWN_RANK) {
        const char *equation = last ? "nc...->n...c" : "n...c->nc...";
        return lnr_expand(expansion, "Einsum", LNR_INPUTS(x),
                          LNR_WITH(LNR_SET_STRING("equation", equation)));
    }
    int64_t order[LNR_MAX_RANK];
    order_axes(x->type.rank, last, order);
    return lnr_expand(expansion, "Transpose", LNR_INPUTS(x),
                      LNR_WITH({"perm", LNR_ATTRIBUTE_INTS, x->type.rank, .integers = order}));
}

// A global pool is a reduction wherever its axes can be listed.
static void expand_pool(lnr_expansion *expansion) {
    static const int64_t positions[] = {2, 3, 4, 5, 6, 7, 8, 9};
    _Static_assert(LNR_COUNT(positions) == LNR_MAX_RANK - 2, "an image has other axes");
    const char *name = plain_name(expansion->node);
    lnr_value *x = with_channels(expansion, reals_of(expansion, 0, NULL), false);
    lnr_value *y = x && x->type.rank > 2 && strcmp(name, "GlobalAveragePool") == 0
                       ? LNR_EXPAND(expansion, "ReduceMean", x,
                                    lnr_expand_ints(expansion, positions, (size_t)x->type.rank - 2))
                       : lnr_expand_like(expansion, name, LNR_INPUTS(x));
    give_result(expansion, with_channels(expansion, y, true), 1);
}

// Rows --------------------------------------------------------------------------------------------

// clang-format off
#define CODING(name) {name "_scale", LNR_U}, {name "_zero_point", LNR_T, LNR_OMISSIBLE}
#define CODES(name) {name}, CODING(name)
// clang-format on

#define QLINEAR(op_name, ...)                                                                      \
    .name = "com.microsoft.QLinear" op_name, .inputs = LNR_FORMALS(__VA_ARGS__),                   \
    .outputs = LNR_FORMALS({"Y"}),                                                                 \
    .types = {LNR_QUANTIZED, LNR_ONLY(LNR_FLOAT32), LNR_ONLY(LNR_BOOL),                            \
              LNR_QUANTIZED | LNR_ONLY(LNR_FLOAT32)}
#define UNARY(op_name) QLINEAR(op_name, CODES("X"), CODING("Y"))

const lnr_op lnr_contrib_qlinear_ops[] = {
    {QLINEAR("Add", CODES("A"), CODES("B"), CODING("C")), .infer = infer_binary,
     .expand = expand_add},
    {QLINEAR("Mul", CODES("A"), CODES("B"), CODING("C")), .infer = infer_binary,
     .expand = expand_mul},
    {
        QLINEAR("Where", {"condition", LNR_V}, CODES("X"), CODES("Y"), CODING("Z")),
        .infer = infer_where,
        .expand = expand_where,
    },
    {UNARY("Sigmoid"), .infer = lnr_infer_same_shape, .expand = expand_unary},
    {
        UNARY("LeakyRelu"),
        .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 0.01f)),
        .infer = lnr_infer_same_shape,
        .expand = expand_unary,
    },
    {
        UNARY("Softmax"),
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1), LNR_NEEDS("opset", INT)),
        .infer = lnr_infer_same_shape,
        .expand = expand_softmax,
    },
    {
        QLINEAR("Concat", {"Y_scale", LNR_U}, {"Y_zero_point"},
                {"inputs", LNR_W, LNR_VARIADIC | LNR_UNTIED}),
        .flags = LNR_ANY_RANK,
        .parameters = LNR_PARAMETERS(LNR_NEEDS("axis", INT)),
        .infer = infer_concat,
        .expand = expand_concat,
    },
    {
        UNARY("AveragePool"),
        .parameters = LNR_PARAMETERS(LNR_WINDOW_PARAMETERS, LNR_NEEDS("kernel_shape", INTS),
                                     LNR_INT("ceil_mode", 0), LNR_INT("count_include_pad", 0),
                                     LNR_INT("channels_last", 0)),
        .upgrade = lnr_window_upgrade,
        .imply_rank = lnr_window_imply_rank,
        .infer = infer_pool,
        .expand = expand_pool,
    },
    {
        UNARY("GlobalAveragePool"),
        .parameters = LNR_PARAMETERS(LNR_INT("channels_last", 0)),
        .infer = infer_pool,
        .expand = expand_pool,
    },
    {0},
};
