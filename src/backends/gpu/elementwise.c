// The GPU kernels for element-wise operators, each of which runs as a chain of one step.
//
// A Sum, Mean, Min or Max with more inputs than a chain can have takes several passes, which hand
// on what they have so far in scratch memory.

#include "backends/gpu/chain.h"
#include "base/memory.h"

// The passes --------------------------------------------------------------------------------------

enum { FRESH_INPUTS = LNR_CHAIN_INPUTS - 1 }; // Of a pass after the first.

static int count_passes(const lnr_task *task) {
    return (int)lnr_max(lnr_ceil_div(task->node->input_count - 1, FRESH_INPUTS), 1);
}

// Halves are not rounded between passes.
static lnr_dtype scratch_type(const lnr_task *task) {
    lnr_dtype dtype = task->outputs[0]->dtype;
    return dtype == LNR_FLOAT16 || dtype == LNR_BFLOAT16 ? LNR_FLOAT32 : dtype;
}

// What a pass reads and writes: its output, and then its inputs. NULL stands for the scratch.
typedef struct ports {
    int count;
    const lnr_operand *operands[1 + LNR_CHAIN_INPUTS];
} ports;

static ports ports_of(const lnr_task *task, int pass) {
    ports list = {1 + (pass > 0), {pass + 1 == count_passes(task) ? task->outputs[0] : NULL}};
    for (int i = pass * FRESH_INPUTS + (pass > 0);
         i < task->input_count && list.count <= LNR_CHAIN_INPUTS; i++) {
        if (task->inputs[i]) {
            list.operands[list.count++] = task->inputs[i];
        }
    }
    return list;
}

static void describe_pass(const lnr_task *task, int pass, lnr_chain *chain) {
    ports list = ports_of(task, pass);
    *chain = (lnr_chain){list.count - 1, 1, .steps = {lnr_chain_step_of(task->node)}};
    lnr_chain_step *step = &chain->steps[0];
    step->operand_count = chain->input_count;
    for (int i = 0; i < chain->input_count; i++) {
        chain->input_types[i] = list.operands[1 + i] ? step->dtype : scratch_type(task);
        step->operands[i] = i;
    }
    step->settings[0] = (float)(pass * FRESH_INPUTS);
    if (!list.operands[0]) {
        step->op = lnr_node_is(task->node, "Mean") ? lnr_op_find("Sum") : step->op;
        step->dtype = scratch_type(task);
    }
}

// Bits are moved as unsigned integers, which keeps even those of a NaN.
static void describe_bit_cast(lnr_chain *chain) {
    static const lnr_dtype unsigned_types[] = {
        [8] = LNR_UINT8, [16] = LNR_UINT16, [32] = LNR_UINT32, [64] = LNR_UINT64};
    lnr_chain_step *step = &chain->steps[0];
    step->op = lnr_op_find("Cast");
    if (lnr_dtype_in(step->dtype, LNR_NUMBERS)) {
        step->dtype = chain->input_types[0] = unsigned_types[lnr_dtype_bits(step->dtype)];
    }
}

static const char *translate_pass(const lnr_task *task, int pass, lnr_gpu_chain *translation) {
    lnr_chain chain;
    if (count_passes(task) > 1) {
        describe_pass(task, pass, &chain);
    } else {
        lnr_chain_read(task->node, &chain);
    }
    if (lnr_node_is(task->node, "BitCast")) {
        describe_bit_cast(&chain);
    }
    return lnr_gpu_chain_translate(&chain, translation);
}

// The life cycle ----------------------------------------------------------------------------------

typedef struct plan {
    lnr_gpu_chain_plan *passes;
} plan;

static const char *refuse(const lnr_task *task) {
    lnr_gpu_chain translation;
    return translate_pass(task, 0, &translation);
}

static lnr_status *prepare(lnr_task *task) {
    lnr_gpu_chain *chains = lnr_allocate_zeroed((size_t)count_passes(task), sizeof *chains);
    for (int pass = 0; chains && pass < count_passes(task); pass++) {
        translate_pass(task, pass, &chains[pass]);
    }
    task->prepared = chains;
    return chains ? NULL : lnr_out_of_memory();
}

static lnr_status *resize(lnr_task *task) {
    const lnr_gpu_chain *chains = task->prepared;
    int count = count_passes(task);
    lnr_gpu_chain_plan *passes = lnr_allocate_zeroed((size_t)count, sizeof *passes);
    ((plan *)task->plan)->passes = passes;
    if (!passes) {
        return lnr_out_of_memory();
    }
    lnr_view scratch = lnr_operand_view(task->outputs[0]);
    scratch.dtype = scratch_type(task);
    task->scratch_size = count > 1 ? lnr_view_bytes(&scratch) : 0;
    for (int pass = 0; pass < count; pass++) {
        ports list = ports_of(task, pass);
        lnr_view views[1 + LNR_CHAIN_INPUTS];
        for (int i = 0; i < list.count; i++) {
            views[i] = list.operands[i] ? lnr_operand_view(list.operands[i]) : scratch;
        }
        LNR_TRY(lnr_gpu_chain_plan_launch(task, &chains[pass], views, &passes[pass]));
    }
    return NULL;
}

static lnr_status *run(const lnr_task *task) {
    const lnr_gpu_chain *chains = task->prepared;
    const lnr_gpu_chain_plan *passes = ((const plan *)task->plan)->passes;
    for (int pass = 0; pass < count_passes(task); pass++) {
        ports list = ports_of(task, pass);
        lnr_memory buffers[CHAIN_INPUTS + 2] = {0}; // As CHAIN_KERNEL lists them.
        for (int i = 0; i < list.count; i++) {
            buffers[i] = list.operands[i] ? list.operands[i]->memory : task->scratch;
        }
        if (chains[pass].may_fault) {
            buffers[CHAIN_INPUTS + 1] = lnr_gpu_faults(task);
        }
        LNR_TRY(lnr_gpu_issue(task, &passes[pass].launch, buffers, LNR_COUNT(buffers),
                              &passes[pass].arguments, sizeof(chain_arguments)));
    }
    return NULL;
}

static void forget(void *opaque) {
    lnr_free(((plan *)opaque)->passes);
}

// The table ---------------------------------------------------------------------------------------

// clang-format off
#define ROW(op, ...)                                                                               \
    {op, refuse, prepare, resize, run, forget, lnr_free, sizeof(plan), .strided = 0xf,             \
     .in_place = true, .detail = __VA_ARGS__}
#define MAP(op, ...) ROW(op, &(const lnr_gpu_formulas){__VA_ARGS__})
#define REAL(op, formula) MAP(op, .real = {FORMULA_##formula})
#define WHOLE(op, formula) MAP(op, .whole = {FORMULA_##formula})
#define NUMBER(op, formula) MAP(op, {FORMULA_##formula}, {FORMULA_whole_##formula})
// clang-format on

const lnr_device_kernel lnr_gpu_elementwise_kernels[] = {
    ROW("lanner.Chain", NULL),
    ROW("Cast", NULL),
    ROW("BitCast", NULL),
    ROW("Clip", NULL),
    ROW("Where", NULL),
    NUMBER("Add", add),
    NUMBER("Sub", subtract),
    NUMBER("Mul", multiply),
    NUMBER("Div", divide),
    MAP("Mod", {FORMULA_modulus, FORMULA_remainder},
        {FORMULA_whole_modulus, FORMULA_whole_remainder}),
    NUMBER("Pow", power),
    NUMBER("PRelu", prelu),
    NUMBER("Min", least),
    NUMBER("Max", greatest),
    REAL("Sum", add),
    REAL("Mean", add),
    MAP("Equal", {FORMULA_equal}, {FORMULA_same_bits}),
    NUMBER("Less", less),
    NUMBER("LessOrEqual", at_most),
    NUMBER("Greater", greater),
    NUMBER("GreaterOrEqual", at_least),
    REAL("IsNaN", is_nan),
    REAL("IsInf", is_infinite),
    WHOLE("Not", no_bit),
    WHOLE("And", both),
    WHOLE("Or", either),
    WHOLE("Xor", differ),
    WHOLE("BitwiseNot", complement),
    WHOLE("BitwiseAnd", both),
    WHOLE("BitwiseOr", either),
    WHOLE("BitwiseXor", differ),
    MAP("BitShift", .whole = {FORMULA_shift_left, FORMULA_shift_right}),
    NUMBER("Abs", abs),
    NUMBER("Neg", negate),
    NUMBER("Sign", sign),
    NUMBER("Relu", relu),
    NUMBER("Erf", erf),
    NUMBER("Shrink", shrink),
    REAL("Floor", floor),
    REAL("Ceil", ceil),
    REAL("Round", round),
    REAL("Sqrt", sqrt),
    REAL("Reciprocal", reciprocal),
    REAL("Exp", exp),
    REAL("Log", log),
    REAL("Expm1", expm1),
    REAL("Log1p", log1p),
    REAL("Sin", sin),
    REAL("Cos", cos),
    REAL("Tan", tan),
    REAL("Asin", asin),
    REAL("Acos", acos),
    REAL("Atan", atan),
    REAL("Sinh", sinh),
    REAL("Cosh", cosh),
    REAL("Tanh", tanh),
    REAL("Asinh", asinh),
    REAL("Acosh", acosh),
    REAL("Atanh", atanh),
    REAL("LeakyRelu", leaky_relu),
    REAL("ThresholdedRelu", thresholded_relu),
    REAL("Elu", elu),
    REAL("Celu", celu),
    REAL("Selu", selu),
    MAP("Gelu", .real = {FORMULA_gelu, FORMULA_gelu_tanh}),
    REAL("Sigmoid", sigmoid),
    REAL("HardSigmoid", hard_sigmoid),
    REAL("Swish", swish),
    REAL("HardSwish", hard_swish),
    REAL("Softplus", softplus),
    REAL("Softsign", softsign),
    REAL("Mish", mish),
    {0},
};
