// Element-wise operators, with broadcasting.

#include "backends/cpu/epilogue.h"
#include "backends/cpu/loops.h"
#include "backends/cpu/move.h"

// Functions of one element ------------------------------------------------------------------------

static bool is_activation(const lnr_node *node) {
    return lnr_activation_of(node).kind != LNR_NO_ACTIVATION;
}

// The function that a Pow with a constant exponent is, or LNR_UNARY_KINDS.
static lnr_unary_kind power_of(const lnr_node *node) {
    const lnr_type *exponent = &lnr_node_input(node, 1)->type;
    if (!exponent->data || lnr_type_count(exponent) != 1) {
        return LNR_UNARY_KINDS;
    }
    double value = lnr_load_float(exponent->dtype, exponent->data, 0);
    return value == 2    ? LNR_UNARY_SQUARE
           : value == 3  ? LNR_UNARY_CUBE
           : value == -1 ? LNR_UNARY_RECIPROCAL
                         : LNR_UNARY_KINDS;
}

static bool is_simple_power(const lnr_node *node) {
    return power_of(node) != LNR_UNARY_KINDS;
}

static lnr_status *resize_unary(lnr_call *call) {
    const lnr_unary_kind *kind = call->kernel->detail;
    lnr_unary *function = call->plan;
    *function = kind ? (lnr_unary){*kind, lnr_node_float(call->node, "alpha"),
                                   lnr_node_float(call->node, "gamma")}
                : lnr_node_is(call->node, "Pow") ? (lnr_unary){power_of(call->node)}
                                                 : lnr_unary_of(lnr_activation_of(call->node));
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), 6);
    return NULL;
}

static void map_range(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    lnr_ukernels_of(call)->unary(*(const lnr_unary *)call->plan, lnr_call_floats(call, 0) + begin,
                                 (float *)call->outputs[0]->data + begin, end - begin);
}

static lnr_status *run_unary(const lnr_call *call) {
    lnr_parallel_ranges(call->threads, lnr_view_count(call->outputs[0]), map_range, call);
    return NULL;
}

// Functions of several ----------------------------------------------------------------------------

static lnr_status *resize_broadcast(lnr_call *call) {
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), 3);
    return NULL;
}

// Walks the output, which is view 0, together with the given inputs.
static void walk(const lnr_call *call, const lnr_view *const *inputs, int count,
                 lnr_block_task *task) {
    lnr_view views[LNR_MAX_WALKED];
    views[0] = *call->outputs[0];
    for (int i = 0; i < count; i++) {
        views[i + 1] = lnr_view_broadcast(inputs[i], views);
    }
    lnr_views_coalesce(views, count + 1);
    lnr_parallel_blocks(call->threads, views, count + 1, task, call);
}

static lnr_rows rows_of(const lnr_block *block, int index) {
    return (lnr_rows){block->data[index], block->row_strides[index],
                      block->column_strides[index] == 0};
}

static void combine_block(const void *job, const lnr_block *block) {
    const lnr_call *call = job;
    lnr_ukernels_of(call)->binary(*(const lnr_binary_kind *)call->kernel->detail, rows_of(block, 1),
                                  rows_of(block, 2), block->data[0], block->rows, block->columns);
}

static bool has_several_inputs(const lnr_node *node) {
    return node->input_count > 1;
}

static lnr_status *run_binary(const lnr_call *call) {
    for (int i = 1; i < call->node->input_count; i++) {
        const lnr_view *pair[] = {i == 1 ? call->inputs[0] : call->outputs[0], call->inputs[i]};
        walk(call, pair, 2, combine_block);
    }
    return NULL;
}

// Plain loops -------------------------------------------------------------------------------------

static bool has_loop(const lnr_node *node) {
    return lnr_loop_find(node) != NULL;
}

static lnr_status *prepare_loop(lnr_preparation *preparation) {
    preparation->prepared = (void *)lnr_loop_find(preparation->node);
    return NULL;
}

static lnr_status *resize_loop(lnr_call *call) {
    lnr_call_spread(call, (double)lnr_view_count(call->outputs[0]));
    return NULL;
}

enum { STAGED = 512 };

// An operand whose rows are not dense is copied a piece at a time.
typedef struct stage {
    int64_t size;
    const char *source; // Of a repeated element that fills the buffer, as far as a row needs it.
    int64_t buffer[STAGED];
} stage;

static const void *densely(const lnr_block *block, int index, int64_t row, int64_t column,
                           stage *own) {
    int64_t stride = block->column_strides[index];
    const char *first = (char *)block->data[index] +
                        (row * block->row_strides[index] + column * stride) * own->size;
    if (stride == 1) {
        return first;
    }
    if (stride != 0) {
        lnr_copy_row(own->buffer, 1, first, stride, lnr_min(STAGED, block->columns - column),
                     own->size);
    } else if (own->source != first) {
        lnr_fill(own->buffer, first, lnr_min(STAGED, block->columns), own->size);
        own->source = first;
    }
    return own->buffer;
}

static void loop_block(const void *job, const lnr_block *block) {
    const lnr_call *call = job;
    const lnr_loop_row *how = call->prepared;
    stage stages[LNR_LOOP_OPERANDS];
    for (int i = 0; i < how->operands; i++) {
        stages[i].size = (int64_t)lnr_dtype_size(call->inputs[i]->dtype);
        stages[i].source = NULL;
    }
    int64_t size = (int64_t)lnr_dtype_size(call->outputs[0]->dtype);
    for (int64_t row = 0; row < block->rows; row++) {
        for (int64_t column = 0; column < block->columns; column += STAGED) {
            const void *operands[LNR_LOOP_OPERANDS] = {0};
            for (int i = 0; i < how->operands; i++) {
                operands[i ^ how->swapped] = densely(block, 1 + i, row, column, &stages[i]);
            }
            how->loop((char *)block->data[0] + (row * block->row_strides[0] + column) * size,
                      operands[0], operands[1], operands[2],
                      lnr_min(STAGED, block->columns - column));
        }
    }
}

static lnr_status *run_loop(const lnr_call *call) {
    walk(call, call->inputs, call->node->input_count, loop_block);
    return NULL;
}

#define UNARY_FIELDS                                                                               \
    .name = "unary", .resize = resize_unary, .plan_size = sizeof(lnr_unary), .in_place = true
#define UNARY(op_name, kind)                                                                       \
    {op_name, LNR_FLOAT32_ONLY, run_unary, &(const lnr_unary_kind){LNR_UNARY_##kind}, UNARY_FIELDS}
#define BINARY(op_name, kind)                                                                      \
    {op_name,                                                                                      \
     LNR_FLOAT32_ONLY,                                                                             \
     run_binary,                                                                                   \
     &(const lnr_binary_kind){LNR_BINARY_##kind},                                                  \
     "binary",                                                                                     \
     has_several_inputs,                                                                           \
     .resize = resize_broadcast,                                                                   \
     .strides = {LNR_DENSE_ROWS, LNR_DENSE_ROWS},                                                  \
     .in_place = true}

const lnr_kernel lnr_cpu_elementwise_kernels[] = {
    BINARY("Add", ADD),
    BINARY("Sum", ADD),
    BINARY("Sub", SUB),
    BINARY("Mul", MUL),
    BINARY("Div", DIV),
    BINARY("Max", MAX),
    BINARY("Min", MIN),
    BINARY("PRelu", PRELU),
    UNARY("Abs", ABS),
    UNARY("Neg", NEG),
    UNARY("Sqrt", SQRT),
    UNARY("Reciprocal", RECIPROCAL),
    UNARY("Exp", EXP),
    UNARY("Log", LOG),
    UNARY("Erf", ERF),
    UNARY("Sin", SIN),
    UNARY("Cos", COS),
    UNARY("Atan", ATAN),
    UNARY("Sign", SIGN),
    UNARY("Selu", SELU),
    UNARY("Softsign", SOFTSIGN),
    UNARY("Softplus", SOFTPLUS),
    UNARY("Mish", MISH),
    UNARY("Round", ROUND),
    UNARY("Floor", FLOOR),
    UNARY("Ceil", CEIL),
    {"Pow", LNR_FLOAT32_ONLY, run_unary, .accepts = is_simple_power, UNARY_FIELDS},
    {NULL, LNR_FLOAT32_ONLY, run_unary, .accepts = is_activation, UNARY_FIELDS},
    {NULL, LNR_REALS, run_loop, .name = "loop", .accepts = has_loop, .prepare = prepare_loop,
     .resize = resize_loop, .strides = {LNR_ANY_STRIDES, LNR_ANY_STRIDES}},
    {0},
};
