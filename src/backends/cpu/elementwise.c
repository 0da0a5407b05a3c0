// Element-wise operators, with broadcasting.

#include "backends/cpu/epilogue.h"
#include "backends/cpu/formula.h"
#include "ops/integer.h"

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

static lnr_unary function_of(const lnr_kernel *kernel, const lnr_node *node) {
    const lnr_unary_kind *kind = kernel->detail;
    return kind ? (lnr_unary){*kind, lnr_node_float(node, "alpha"), lnr_node_float(node, "gamma")}
           : lnr_node_is(node, "Pow") ? (lnr_unary){power_of(node)}
                                      : lnr_unary_of(lnr_activation_of(node));
}

static lnr_status *resize_unary(lnr_call *call) {
    *(lnr_unary *)call->plan = function_of(call->kernel, call->node);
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
        lnr_parallel_broadcast(call, pair, 2, combine_block);
    }
    return NULL;
}

// Plain loops and conversions ---------------------------------------------------------------------

static bool has_loop(const lnr_node *node) {
    return lnr_loop_find(node) != NULL;
}

static lnr_status *prepare_loop(lnr_preparation *preparation) {
    lnr_instruction instruction;
    lnr_instruction_of(preparation->node, &instruction);
    preparation->prepared =
        lnr_formula_finish(preparation->arena, preparation->node->input_count, &instruction, 1);
    return preparation->prepared ? NULL : lnr_out_of_memory();
}

// The table ---------------------------------------------------------------------------------------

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
     .strides = {LNR_PLAIN_ROWS, LNR_PLAIN_ROWS},                                                  \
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
    {NULL, LNR_REALS, lnr_run_formula, .name = "convert", .accepts = lnr_node_is_conversion,
     .prepare = prepare_loop, .resize = lnr_resize_formula, .strides = {LNR_ANY_STRIDES}},
    {NULL, LNR_REALS, lnr_run_formula, .name = "loop", .accepts = has_loop, .prepare = prepare_loop,
     .resize = lnr_resize_formula, .strides = {LNR_ANY_STRIDES, LNR_ANY_STRIDES}},
    {0},
};

bool lnr_instruction_of(const lnr_node *node, lnr_instruction *instruction) {
    const lnr_kernel *const families[] = {lnr_cpu_elementwise_kernels, NULL};
    const lnr_kernel *kernel = lnr_backend_find(&(lnr_backend){.families = families}, node);
    *instruction = (lnr_instruction){.operand_count = node->input_count, .operands = {0, 1, 2}};
    if (!kernel) {
        return false;
    }
    if (kernel->run == run_unary) {
        instruction->form = LNR_UNARY_FORM;
        instruction->unary = function_of(kernel, node);
        instruction->operand_count = 1;
        return true;
    }
    if (kernel->run == run_binary) {
        instruction->form = LNR_BINARY_FORM;
        instruction->binary = *(const lnr_binary_kind *)kernel->detail;
        return node->input_count == 2;
    }
    if (lnr_node_is_conversion(node)) {
        instruction->form = LNR_CONVERSION_FORM;
        instruction->conversion =
            (lnr_conversion){lnr_node_input(node, 0)->type.dtype, node->outputs[0]->type.dtype,
                             lnr_quantization_of(node)};
        return true;
    }
    instruction->form = LNR_LOOP_FORM;
    instruction->loop = lnr_loop_find(node);
    return true;
}
